"""Check and repair HPC and GPU profiles.

The names here and in `profrepair.model` are public, and keep working in every later release. All else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from profrepair.core.errors import DamagedProfileWarning, ProfrepairError, SeveralProfilesWarning
from profrepair.core.findings import Finding, Safety, Severity, Viewer
from profrepair.core.results import AcceptReport, CheckedProfile, Fixed, FixReport, Problem, Report, UndoReport
from profrepair.core.version import __version__

__all__ = [
    "AcceptReport",
    "Change",
    "CheckedProfile",
    "ComparedProfile",
    "Comparison",
    "DamagedProfileWarning",
    "Finding",
    "FixReport",
    "Fixed",
    "Problem",
    "Profile",
    "ProfrepairError",
    "Report",
    "Safety",
    "SeveralProfilesWarning",
    "Severity",
    "UndoReport",
    "Viewer",
    "__version__",
    "accept",
    "check",
    "compare",
    "fix",
    "load",
    "undo",
]

if TYPE_CHECKING:
    from profrepair.api import accept, check, compare, fix, load, undo
    from profrepair.core.comparison import Change, ComparedProfile, Comparison
    from profrepair.model import Profile
else:
    # numpy and pydantic take longer to import than most checks take, so they wait until they are needed.
    _HOMES = {
        **dict.fromkeys(["accept", "check", "compare", "fix", "load", "undo"], "api"),
        **dict.fromkeys(["Change", "ComparedProfile", "Comparison"], "core.comparison"),
        "Profile": "model",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'profrepair' has no attribute {name!r}")
        return getattr(import_module(f"profrepair.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
