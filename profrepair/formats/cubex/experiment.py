"""Score-P's experiment folder: `scorep.cfg` says which profile to expect, and the folder's name how the run ended."""

import re
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.findings import Severity
from profrepair.core.text import decode, listed, shorten
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileFormat, Folder, Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.cubex.rules import EXPERIMENT_WITHOUT_PROFILE

_SETTINGS_FILE = "scorep.cfg"
_SETTING = re.compile(rb"^SCOREP_(\w+)='?(.*?)'?\r?$", re.MULTILINE)
_PROFILE_NAME = re.compile(r"\.cubex(?:\.(?:gz|bz2|xz|zst))?$")
_CORE_NAME = re.compile(r"\.(\d+)\.\d+\.core$")
_UNFINISHED_NAME = re.compile(r"scorep-(?:measurement-tmp|(?P<moved>failed-\d{8}_\d+_\d+))")
_FINISHED_NAME = re.compile(r"scorep-\d{8}_\d+_\d+")
_FORMATS_WITHOUT_CUBE = ("none", "tau_snapshot")


class _Settings(NamedTuple):
    """Only these are kept, since the others hold paths and names of the user's."""

    profile_name: str
    why_no_profile: str | None


class ScorePSettings(FileFormat):
    name = "scorep-settings"
    is_profile = False
    added_in = (1, 1)

    def recognises(self, name: str, head: bytes) -> bool:
        """Score-P writes every setting under this name. A user's own list of a few settings is no sign of a run."""
        return name == _SETTINGS_FILE and head.startswith(b"SCOREP_") and b"SCOREP_PAGE_SIZE=" in head

    def read(self, source: Source, reading: Reading) -> None:
        settings = {decode(name): decode(value) for name, value in _SETTING.findall(source.head)}
        why_no_profile = None
        if settings.get("ENABLE_PROFILING") == "false":
            why_no_profile = "SCOREP_ENABLE_PROFILING is false"
        elif (format := settings.get("PROFILING_FORMAT", "").lower()) in _FORMATS_WITHOUT_CUBE:
            why_no_profile = f"SCOREP_PROFILING_FORMAT is {format}"
        reading.summary = _Settings(f"{settings.get('PROFILING_BASE_NAME') or 'profile'}.cubex", why_no_profile)

    def check_run(self, run: Run, findings: Collector) -> None:
        path = paths.parent(run.key.path)
        folder, settings = run.folders[path], run.files[0].summary_as(_Settings)
        if _has_profile(folder):
            return
        if settings.why_no_profile:
            message = f"the run wrote no .cubex, because {settings.why_no_profile}"
            remedy = "For a profile, run with SCOREP_ENABLE_PROFILING=true and SCOREP_PROFILING_FORMAT=cube4."
            findings.flag(EXPERIMENT_WITHOUT_PROFILE, message, severity=Severity.NOTE, remedy=remedy, effect="")
        else:
            _flag_absence(path, folder, shorten(settings.profile_name, 80), findings)

    def explain_absence(self, path: str, folder: Folder, findings: Collector) -> None:
        """With SCOREP_FORCE_CFG_FILES off, or on a full disk, only the folder's name is left."""
        if _UNFINISHED_NAME.fullmatch(paths.base_name(path)) and not _has_profile(folder):
            _flag_absence(path, folder, "profile", findings, place=path)

    def has_its_own_folder(self, run: Run) -> bool:
        return True


def lies_in_an_experiment(run: Run) -> bool:
    path = paths.parent(run.key.path)
    return _SETTINGS_FILE in run.folders[path].files or paths.base_name(path).startswith(("scorep-", "scorep_"))


def _has_profile(folder: Folder) -> bool:
    """Under any name, since people rename it."""
    return any(map(_PROFILE_NAME.search, folder.files))


def _flag_absence(path: str, folder: Folder, profile: str, findings: Collector, place: str | None = None) -> None:
    name, remedy = paths.base_name(path), None
    ranks = sorted({int(found[1]) for found in map(_CORE_NAME.search, folder.files) if found})
    if ranks:
        who = f"rank{'s' * (len(ranks) > 1)} {listed(map(str, ranks))}"
        why = f"Score-P aborted, because the profile of {who} became inconsistent"
        remedy = "The .core files show the open regions. Pair each enter of a region with its exit, and profile again."
    elif (unfinished := _UNFINISHED_NAME.fullmatch(name)) and unfinished["moved"]:
        why = "the run did not end cleanly, and the next run moved its folder aside"
    elif unfinished:
        why = "the folder still has its temporary name, so the program died or is still running"
    elif _FINISHED_NAME.fullmatch(name):
        why = "the folder's name shows a clean end, so the profile could not be written or was removed later"
    else:
        why = "the program died or is still running, or the profile was removed"
    findings.flag(EXPERIMENT_WITHOUT_PROFILE, f"there is no {profile}: {why}", path=place, remedy=remedy)
