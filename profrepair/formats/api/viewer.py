"""What a format says about a program that shows it. `profrepair.viewers` finds and starts that program."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from profrepair.core.findings import Rule, Viewer


class RepairedCopy(NamedTuple):
    """A profile that is ready for the viewer."""

    path: str
    """Absolute."""
    layout: str | None
    names: Sequence[str]
    """The sorted names in it, if it is a folder."""


@dataclass(frozen=True)
class Launch:
    """How to start a viewer."""

    arguments: Sequence[str]
    folder: str | None = None
    """Where to start it. By default that is the current folder, from which viewers look for source files."""
    links: Mapping[str, str] = field(default_factory=dict)
    """Start it in a new folder instead, which holds links with these names and targets."""
    advice: str = ""
    avoids: Set[Rule] = frozenset()
    """Rules about the whole run that do not matter when the viewer is started in this way."""


def _with_the_path(copies: Sequence[RepairedCopy]) -> Launch:
    return Launch([copies[0].path])


@dataclass(frozen=True)
class ViewerProgram:
    """A viewer, as one format uses it. Its program has its name, unless it has a `command` or a `python_module`."""

    viewer: Viewer
    launch: Callable[[Sequence[RepairedCopy]], Launch] = _with_the_path
    needs_a_screen: bool = True
    needs_a_folder: str = ""
    """If it shows only runs that are folders: what to say of any other."""
    takes_several_profiles: bool = False
    may_write: bool = False
    """It saves its own state in the profile, so it is given a copy even of a file that needs no repair."""
    python_module: str | None = None
    """It is a library, which runs in this Python. It is used only where the user asks for it."""
    command: str | None = None
    web_address: str | None = None
    """It runs in a browser. Where its program cannot hand it the one file, the copy is kept for the user to open."""
    signs_of_a_namesake: Sequence[bytes] = ()
    """A program whose first bytes hold one of these is another program with the same name."""
    default_environment: Mapping[str, str] = field(default_factory=dict)
    unset_environment: Set[str] = frozenset()
