"""Rules, and what they find."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

NOT_CHECKED_NAME = "not-checked"
"""In place of a rule's name, where a problem has to be shown as a finding."""


class Severity(StrEnum):
    """What happens to the user: data is wrong or lost, data is doubtful, or nothing."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    def reaches(self, level: "Severity") -> bool:
        return _LEVELS[self] >= _LEVELS[level]


_LEVELS = {Severity.NOTE: 0, Severity.WARNING: 1, Severity.ERROR: 2}


class Safety(StrEnum):
    """A safe repair makes no measured value change, appear or go. An unsafe one may."""

    SAFE = "safe"
    UNSAFE = "unsafe"


class Viewer(StrEnum):
    """A program that a profile can be checked and repaired for."""

    PARAPROF = "paraprof"
    PPROF = "pprof"
    HATCHET = "hatchet"
    NSYS_UI = "nsys-ui"
    NVVP = "nvvp"
    PGPROF = "pgprof"
    PERFETTO = "perfetto"
    HTA = "hta"
    CUBE = "cube"


Damage = Literal["cut", "missing", "gpu", "timing", "fault", "values", "mixed"]
"""The kinds of damage that a message in a job's log can explain."""


class Symptom(NamedTuple):
    """How a rule's finding reads as the result of a cause in the job's log: "rank 3 is cut short"."""

    damage: Damage
    of_one: str
    of_several: str
    quotes_the_cause: bool = False
    """The finding can point at the very line of the cause, and is then not reported a second time."""


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One kind of defect. Its text feeds the report, `profrepair rules` and docs/rules.md."""

    name: str
    severity: Severity
    summary: str
    """One line, for the list of rules."""
    explanation: str
    """How the defect arises, how it is recognised, and what a repair does."""
    effect: str
    """What the user would see in a viewer."""
    remedy: str
    """What the user can do. The report adds the `fix` command where there is a repair."""
    fixes: tuple[Safety, ...] = ()
    breaks: tuple[Viewer, ...] = ()
    """Viewers for which `--for` makes this an error."""
    most_listed: int = 10
    """Findings in one file past this number are counted in the last one."""
    symptom: Symptom | None = None
    """Set where a message in the job's log can explain the defect."""
    means_lost_data: bool | None = None
    """Whether an error of this rule means that a loaded profile lacks data. None: only where its repair says so."""
    load_warns: bool = False
    """A loaded profile lacks what the file holds, so `load` warns of a warning too, and not only of an error."""
    spares_times: bool = False
    """The routines' and kernels' times are right, although an error of this rule may have no safe repair."""
    spoils_counters: bool = False
    """For a rule that `spares_times`: the totals of another metric are wrong."""
    concerns_whole_job: bool = False
    """It is reported once for a job, and holds for all the job's profiles."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One defect, at one place."""

    rule: str
    severity: Severity
    path: str
    """The file or folder. A member of an archive is `archive.tar.gz/member`."""
    line: int | None = None
    """Counts from 1."""
    message: str
    fix: Safety | None = None
    """The kind of repair that `fix` has for it, if any."""
    effect: str = ""
    """What a viewer would do."""
    remedy: str = ""
    excerpt: str | None = None
    details: tuple[str, ...] = ()
    """Further lines, such as the symptoms of a cause."""
    count: int = 1
    """How many places this finding stands for: many alike in one file are folded."""
    profile: str = ""
    """The path of the run or file that it belongs to."""
    archive: str | None = None
    """The archive on disk that holds `path`, if any."""
    needs_output: bool = False
    """The repair is never made in place: give `fix` an output folder."""
    rank: int | None = None
    """The rank that wrote `path`, in a run whose files are named after several ranks."""
