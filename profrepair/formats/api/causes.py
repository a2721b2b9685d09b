"""What a log says went wrong, in the terms that the engine needs to connect it with the profiles beside it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from enum import Enum, auto

from profrepair.core.findings import Damage


class Impact(Enum):
    """What a message means for the profile. It decides the severity where no profile shows damage."""

    FAILURE = auto()
    POSSIBLE_FAILURE = auto()
    """Jobs can survive it, so it is no error on its own."""
    MEASUREMENTS_DROPPED = auto()
    NOTHING_PROFILED = auto()
    HARMLESS = auto()


@dataclass(frozen=True, kw_only=True)
class Cause:
    """One message in a log, with the later messages that result from it."""

    text: str
    impact: Impact
    explains: Set[Damage]
    lines: Set[int]
    """Those of the message and of its results."""
    ranks: Set[int]
    """The ranks that these messages name."""
    reported_by: Set[str]
    """Rules of other formats that report the same message where it stands in their own file."""
    without_profile: str | None
    """What to say where the job left no profile."""
    is_kernel_fault: bool
    is_abrupt: bool
    """A process was killed, so what it had not yet written is lost."""
    advice: Mapping[str, str]
    """By the name of a format: what to add to the remedy where the job has such a profile."""
