"""Marks kept under `.profrepair/`, for formats that cannot be trusted to tolerate one in the file.

They are filed under the SHA-256 of the repaired bytes, so they follow a rename and lapse with a new run.
"""

import json
import os
from collections.abc import Iterable

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.repairs import MARKS_FOLDER, Mark, MarkKind

FORMAT_VERSION = 1


def marks_path(profile_path: str, digest: str) -> str:
    return paths.join(paths.parent(profile_path), f"{MARKS_FOLDER}/{digest}.json")


def encode_marks(marks: Iterable[Mark]) -> bytes:
    document = {"format_version": FORMAT_VERSION, "marks": [mark._asdict() for mark in marks]}
    return json.dumps(document, indent=2).encode() + b"\n"


def decode_marks(content: bytes, path: str) -> list[Mark]:
    try:
        document = json.loads(content)
        if document["format_version"] != FORMAT_VERSION:
            raise ProfrepairError(f"its marks in {path} were written by a later profrepair; upgrade to read them")
        return [Mark(MarkKind(mark["kind"]), str(mark["text"]), str(mark["subject"])) for mark in document["marks"]]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ProfrepairError(f"its marks in {path} are damaged, so an earlier loss may be hidden") from error


def read_marks(profile_path: str, digest: str) -> list[Mark]:
    for path in (marks_path(profile_path, digest), marks_path(os.path.realpath(profile_path), digest)):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return decode_marks(file.read(), path)
    return []
