"""Where `convert` and `show --html` write: whole or not at all, and never over a profile."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.repairs import TEMPORARY_SUFFIX
from profrepair.engine.check.checking import scan_inputs
from profrepair.engine.config.options import Options
from profrepair.engine.input.discovery import has_usual_name
from profrepair.engine.input.reader import InputReader
from profrepair.engine.system.disk import Staging


def check_file(destination: str, inputs: Iterable[str]) -> None:
    """An earlier conversion may be replaced. An input may not, nor any other profile or job log."""
    if os.path.isdir(destination) or not paths.base_name(destination):
        raise ProfrepairError(f"{destination}: name a file to write, not a folder")
    if not os.path.isfile(destination):
        return
    if any(os.path.exists(path) and os.path.samefile(path, destination) for path in inputs):
        raise ProfrepairError(f"{destination}: it is an input, so it was not written over")
    real_path = os.path.realpath(destination)
    read_results = scan_inputs([real_path], Options(), InputReader()).read_results
    if read_results.results or has_usual_name(paths.base_name(real_path)):
        raise ProfrepairError(f"{destination}: it holds a profile or a job's log, so it was not written over")
    if not os.access(destination, os.R_OK | os.W_OK):
        raise ProfrepairError(f"{destination}: it is protected, so it was not written over")


def check_folder(destination: str) -> None:
    """Files left in a folder would pass for ranks of the new run."""
    with _explained(destination):
        if os.path.lexists(destination) and (not os.path.isdir(destination) or os.listdir(destination)):
            raise ProfrepairError(f"{destination}: it is in use; a run goes into a new or empty folder")


def write_file(destination: str, pieces: Iterable[bytes]) -> None:
    with _explained(destination):
        if os.path.exists(destination) and not os.path.isfile(destination):
            with open(destination, "wb") as pipe:
                pipe.writelines(pieces)
            return
        real_path = os.path.realpath(destination)
        with Staging() as staging:
            temporary, _ = staging.write(real_path, pieces, like=real_path if os.path.exists(real_path) else None)
            os.replace(temporary, real_path)


def write_folder(destination: str, files: Iterable[tuple[str, bytes]]) -> None:
    """`files` holds each file's path within the folder, and its content."""
    real_path = os.path.realpath(destination)
    # A folder that exists may be someone's working folder, or a mount point: it is filled, not replaced.
    is_new = not os.path.isdir(real_path)
    home = paths.parent(real_path) if is_new else real_path
    temporary = os.path.join(home, f".{secrets.token_hex(8)}{TEMPORARY_SUFFIX}")
    with _explained(destination), Staging() as staging:
        try:
            staging.make_folder(home)
            os.mkdir(temporary)
            for name, content in files:
                os.makedirs(paths.parent(path := os.path.join(temporary, name)), exist_ok=True)
                with open(path, "xb") as file:
                    file.write(content)
            for name in () if is_new else os.listdir(temporary):
                os.rename(os.path.join(temporary, name), os.path.join(real_path, name))
            if is_new:
                os.rename(temporary, real_path)
        finally:
            shutil.rmtree(temporary, ignore_errors=True)


@contextlib.contextmanager
def _explained(destination: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ProfrepairError(f"{destination}: it could not be written: {cause_of(error)}") from None
