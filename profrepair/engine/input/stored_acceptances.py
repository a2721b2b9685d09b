"""The records that `accept` leaves under `.profrepair/accepted/`: one JSON file for each run and call.

Their paths are relative to the run's folder, so a record travels with a copy of that folder.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.repairs import STATE_FOLDER

FORMAT_VERSION = 1
ACCEPTED_FOLDER = f"{STATE_FOLDER}/accepted"
_SUFFIX = ".json"


@dataclass(frozen=True, slots=True, kw_only=True)
class Loss:
    """One error that was accepted."""

    rule: str
    path: str
    message: str
    """For a person who reads the record. It is never compared, since wording changes between releases."""
    sha256: str | None = None
    """Of the file at `path`. None for what the run as a whole lacks, such as a rank."""
    log_line: int | None = None
    """Set for a message in a job's log."""
    expected_ranks: int | None = None
    """Set where it covers `--expect-ranks` with this number."""
    identifies_run: bool = False
    """The file holds measured values, so no other job leaves the same bytes. Every job leaves the same empty file."""


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    """What one call of `accept` accepted in one run."""

    format_version: int = FORMAT_VERSION
    id: int
    """Counted with the ids of fixes, so that `undo` can tell which came last."""
    date: str
    reason: str
    run: str
    """Tells apart the runs of one folder."""
    file_names_sha256: str
    """Of the files that the run had then. Changes when it gains or loses one."""
    files: list[str]
    """Those files, and those that were gone since an earlier record. Nothing else shows that the last rank is gone."""
    samples: dict[str, str]
    """The SHA-256 of a few files with measured values. They tell this run from the next one in the same folder."""
    modified_ns: dict[str, int]
    """The times of a few files. They take the place of `samples` where no file of the run holds a value."""
    losses: list[Loss]

    def hashed_files(self) -> set[str]:
        return {*self.samples, *(loss.path for loss in self.losses if loss.sha256)}


def is_record(path: str) -> bool:
    """macOS keeps a file's attributes in a twin whose name begins with a dot."""
    return f"/{paths.parent(path)}".endswith(f"/{ACCEPTED_FOLDER}") and id_of(path) is not None


def id_of(path: str) -> int | None:
    name = paths.base_name(path)
    digits = name.partition("-")[0]
    return int(digits) if digits.isdecimal() and name.endswith(_SUFFIX) else None


def run_folder_of(record_path: str) -> str:
    return paths.parent(paths.parent(paths.parent(record_path)))


def place_of(name: str, run_folder: str) -> str:
    """The path that a record means by `name`."""
    return os.path.normpath(os.path.join(run_folder, name))


def records_on_disk(run_folder: str) -> list[str]:
    folder = paths.join(run_folder, ACCEPTED_FOLDER)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return list(filter(is_record, (paths.join(folder, name) for name in sorted(names))))


def encode(acceptance: Acceptance, run_folder: str) -> tuple[str, bytes]:
    """The record's path and its content."""
    document = asdict(acceptance)
    document["losses"] = [{name: value for name, value in loss.items() if value} for loss in document["losses"]]
    content = json.dumps(document, indent=1).encode() + b"\n"
    name = f"{acceptance.id}-{hashlib.sha256(content).hexdigest()[:12]}{_SUFFIX}"
    return paths.join(run_folder, f"{ACCEPTED_FOLDER}/{name}"), content


def decode(content: bytes) -> Acceptance:
    from pydantic import TypeAdapter

    try:
        document = json.loads(content)
        if document["format_version"] > FORMAT_VERSION:
            raise ProfrepairError("it was written by a later profrepair; upgrade to use it")
        return TypeAdapter(Acceptance).validate_python(document)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ProfrepairError("it is damaged; delete it, and run `profrepair accept` again") from error
