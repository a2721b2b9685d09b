"""Names the profiles that were recognised and not read, so that a pass never covers them in silence."""

import os
from collections import defaultdict
from collections.abc import Mapping

from profrepair.core import paths
from profrepair.core.text import listed, plural
from profrepair.engine.input.foreign_profiles import ForeignProfile
from profrepair.engine.input.read_results import ReadResults
from profrepair.formats.api.collector import Collector, Diagnosis
from profrepair.formats.api.common_rules import UNREAD_PROFILE
from profrepair.formats.api.format import Folder


def notes(read_results: ReadResults) -> list[Diagnosis]:
    """One for each format in each folder. A file that was named is a problem instead."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in sorted(read_results.unread.keys() - read_results.unrecognised.keys(), key=paths.natural_order):
        alike[paths.parent(path), read_results.unread[path].description].append(path)
    findings = Collector(".")
    for (_, description), (first, *others) in alike.items():
        more = f"the same holds for {plural(len(others), 'more file')} in this folder"
        details = [f"{more}: {listed(map(paths.base_name, others), 4)}"] if others else []
        findings.flag(UNREAD_PROFILE, f"this is {description}", path=first, count=1 + len(others), details=details)
    return findings.diagnoses


def held_instead(root: str, unread: Mapping[str, ForeignProfile]) -> str:
    """The end of a message that a folder holds no profile."""
    real_root = os.path.realpath(root)
    held = {(paths.parent(path), profile.description): None for path, profile in sorted(unread.items())}
    found = dict.fromkeys(text for folder, text in held if real_root in paths.lineage(os.path.realpath(folder)))
    return "".join(f". {'Another' if index else 'One'} file in it is {text}" for index, text in enumerate(found))


def without_other_tools_files(path: str, folder: Folder, format: str, unread: Mapping[str, ForeignProfile]) -> Folder:
    """A format that goes by names must not claim a file whose bytes show that another tool wrote it."""
    if not unread:
        return folder
    known = {name: unread.get(paths.join(path, name)) for name in folder.files}
    return Folder({name for name, each in known.items() if each is None or each.written_by == format}, folder.folders)
