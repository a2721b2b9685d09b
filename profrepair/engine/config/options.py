"""What the user asked for."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Finding, Severity, Viewer
from profrepair.engine.config.patterns import Exclusions, Patterns
from profrepair.engine.config.rulebook import format_named, rule_named
from profrepair.engine.config.rules import NO_EXPECTED_FORMAT, NO_EXPECTED_GPU, WRONG_RANK_COUNT

if TYPE_CHECKING:
    from concurrent.futures import Executor

Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""

# Stating an expectation selects its rule.
_ALWAYS_SELECTED = frozenset({WRONG_RANK_COUNT.name, NO_EXPECTED_GPU.name, NO_EXPECTED_FORMAT.name})


@dataclass(frozen=True, kw_only=True)
class PathOptions:
    """Options for some paths only. None leaves an option as it is elsewhere."""

    paths: Patterns
    select: frozenset[str] | None = None
    ignore: frozenset[str] = frozenset()
    expect_ranks: int | None = None
    expect_gpu: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to check: the flags, the arguments and the settings file together."""

    select: frozenset[str] = frozenset()
    """Empty for all rules."""
    ignore: frozenset[str] = frozenset()
    fail_on: Severity = Severity.ERROR
    viewer: Viewer | None = None
    source: tuple[str, ...] = ()
    """Folders of the program's source."""
    nsys: str | None = None
    """The program that may export Nsight reports. No settings file can name it: one may come with the profiles."""
    exclusions: Exclusions = field(default_factory=Exclusions)
    own_files: tuple[str, ...] = ()
    """Where reports go. They quote job logs, so a later walk must not take them for such."""
    expect_ranks: int | None = None
    expect_gpu: bool = False
    expect_format: tuple[str, ...] = ()
    kernel_warning_ratio: float = 2
    kernel_error_ratio: float = 10
    """How far apart two profiles of a job must put a kernel's time. docs/kernel-times.md has the conditions."""
    by_path: tuple[PathOptions, ...] = ()
    jobs: int | None = 1
    """None lets the size of the input decide."""
    executor: "Executor | None" = None
    """Reads the files on other nodes, in place of `jobs` processes on this one."""
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for name in sorted(self.select | self.ignore):
            rule_named(name)
        for name in self.expect_format:
            format_named(name)
        for folder in self.source:
            if not os.path.isdir(folder):
                raise ProfrepairError(f"{folder}: there is no such folder of source code")
        if self.nsys is not None and not shutil.which(self.nsys):
            raise ProfrepairError(f"{self.nsys}: there is no such program to run as nsys")
        if self.jobs is not None and self.jobs < 1:
            raise ProfrepairError("the number of jobs must be at least 1")
        if self.expect_ranks is not None and self.expect_ranks < 1:
            raise ProfrepairError("the number of expected ranks must be at least 1")
        for level, ratio in (("warning", self.kernel_warning_ratio), ("error", self.kernel_error_ratio)):
            if not ratio > 1:
                raise ProfrepairError(f"the kernel {level} ratio must be more than 1, not {ratio:g}")

    @property
    def decoders(self) -> dict[str, str]:
        """The programs that the user allows to be run, by the `decoder` of a format."""
        return {"nsys": self.nsys} if self.nsys else {}

    def options_at(self, path: str) -> list[PathOptions]:
        """Those that apply to a file or a folder. A later one wins."""
        return [each for each in self.by_path if each.paths.match(path, is_folder=True)]

    def wants(self, finding: Finding) -> bool:
        """A finding that is not wanted is neither reported nor repaired."""
        select, ignore = self.select, self.ignore
        for local in self.options_at(finding.path):
            select, ignore = select if local.select is None else local.select, ignore | local.ignore
        return finding.rule not in ignore and (not select or finding.rule in select or finding.rule in _ALWAYS_SELECTED)


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    """What `fix` takes beside the options of `check`."""

    unsafe: bool = False
    diff: bool = False
    output: str | None = None
    backup_folder: str | None = None
    link_unchanged: bool = False
    """Put links into `output` for the files that need no repair, not copies."""
