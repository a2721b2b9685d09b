"""Runs the program that alone can decode a format, such as nsys. It only ever sees a temporary copy."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator

from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.text import decode
from profrepair.formats.api.reading import Decoded, DecoderCall

_KEPT_OUTPUT_BYTES = 4096


def find_program(name: str) -> str | None:
    """`name` is a path, or a name on the PATH."""
    found = shutil.which(name)
    return found and os.path.abspath(found)


@contextlib.contextmanager
def run_decoder(program: str, call: DecoderCall, content: Iterable[bytes]) -> Iterator[Decoded]:
    """The files have fixed names in a private folder, so nothing from the input reaches the command line."""
    with tempfile.TemporaryDirectory(prefix="profrepair-") as folder:
        with open(os.path.join(folder, call.input_name), "wb") as copy:
            copy.writelines(content)
        try:
            done = subprocess.run(
                [program, *call.arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise ProfrepairError(f"{program} cannot be run: {cause_of(error)}") from error
        output = os.path.join(folder, call.output_name)
        yield Decoded(
            done.returncode, decode(done.stdout[-_KEPT_OUTPUT_BYTES:]), output if os.path.isfile(output) else None
        )
