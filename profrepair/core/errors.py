"""What profrepair raises and warns of."""

import errno
import os
import traceback

LOOP_CAUSE = "its symbolic links lead in a loop"


class ProfrepairError(Exception):
    """The work cannot be done. The message names the cause, and is fit to show to a user."""


class ArgumentTypeError(ProfrepairError, TypeError):
    """A function was given an argument of the wrong type."""


class LimitError(ProfrepairError):
    """The input is past one of the limits in `limits.py`."""


class ExpansionError(ProfrepairError):
    """An archive is past one of the limits on packing. This ends the reading of all of it, not only of one member."""


class NotLoadableError(ProfrepairError):
    """A profile can be checked, but not loaded as it is. The message says what to do first."""


class DamagedProfileWarning(UserWarning):
    """`load` gave only the part of a profile that is whole."""


class SeveralProfilesWarning(UserWarning):
    """`load` gave one of several profiles under its path."""


def describe_fault(error: Exception) -> str:
    """One line about an exception that nothing expected. With PROFREPAIR_DEBUG set, it is raised instead."""
    if os.environ.get("PROFREPAIR_DEBUG"):
        raise error
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"profrepair failed, by a fault of its own; please report it: {error!r} at {place}"


def cause_of(error: OSError) -> str:
    if error.errno == errno.ELOOP:
        return LOOP_CAUSE
    return (error.strerror or str(error)).lower()
