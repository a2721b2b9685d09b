"""`generate`, from the request to the files on disk."""

import contextlib
import os
from collections.abc import Mapping
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.engine.system.disk import Staging
from profrepair.workload import file_set
from profrepair.workload.choices import Request
from profrepair.workload.defects import spoil
from profrepair.workload.manifest import Manifest, manifest_of
from profrepair.workload.measuring import Measurement, Progress, measure


class Generated(NamedTuple):
    manifest: Manifest
    why_not_cupti: str | None


def generate(folder: str, request: Request, progress: Progress | None = None) -> Generated:
    """Write all of a set or nothing, and never over a file."""
    if not folder:
        raise ProfrepairError("no folder was given")
    _require_room(folder, request)
    measurement = measure(request, progress)
    return Generated(write_set(folder, measurement), measurement.why_not_cupti)


def write_set(folder: str, measurement: Measurement) -> Manifest:
    clean = file_set.clean_files(measurement)
    files, expected = spoil(measurement, clean)
    manifest = manifest_of(measurement, files, clean, expected)
    # The manifest comes last, so that a set which has one is whole.
    _write_new(folder, {**files, file_set.MANIFEST: manifest.model_dump_json(indent=2).encode() + b"\n"})
    return manifest


def _require_room(folder: str, request: Request) -> None:
    """Say before the run, not after it, that its files cannot be written."""
    for name in file_set.top_names(request):
        if os.path.lexists(path := os.path.join(folder, name)):
            raise ProfrepairError(f"nothing was written, because {path} is there already. Give a new or empty folder")
    try:
        with Staging() as staging:
            staging.reserve(os.path.join(folder, file_set.MANIFEST))
    except OSError as error:
        cause = f"{error.filename} is no folder" if isinstance(error, FileExistsError) else error.strerror
        raise ProfrepairError(f"{folder}: nothing can be written there: {cause}") from None


def _write_new(folder: str, files: Mapping[str, bytes]) -> None:
    with Staging() as staging, contextlib.ExitStack() as taking_back:
        for name, content in files.items():
            path = os.path.join(folder, name)
            try:
                staging.make_folder(paths.parent(path))
                with open(path, "xb") as file:
                    taking_back.callback(os.unlink, path)
                    file.write(content)
            except OSError as error:
                raise ProfrepairError(f"nothing was written, because of {path}: {error.strerror}") from None
        taking_back.pop_all()
