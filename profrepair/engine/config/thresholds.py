"""What the user asked of `compare`."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from profrepair.core.errors import ArgumentTypeError, ProfrepairError
from profrepair.engine.config.patterns import Patterns

DEFAULT_MAX_SLOWDOWN = 10.0
DEFAULT_MIN_CHANGE = 2.0


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """What counts as slower in one profile."""

    max_slowdown: float = DEFAULT_MAX_SLOWDOWN
    """In percent of the row's baseline."""
    min_change: float = DEFAULT_MIN_CHANGE
    """In percent of the baseline's total."""
    ignore_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, value in (("max-slowdown", self.max_slowdown), ("min-change", self.min_change)):
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise ArgumentTypeError(f"{name} must be a number, in percent, not {value!r}")
            if not 0 <= value < math.inf:
                raise ProfrepairError(f"{name} must be a percentage of 0 or more, not {value:g}")

    def name_filter(self) -> Callable[[str], bool]:
        """Tells the names to ignore. Only `*` is special, because names are full of brackets."""
        if not self.ignore_names:
            return lambda name: False
        from fnmatch import translate

        escaped = (re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in self.ignore_names)
        patterns = re.compile("|".join(map(translate, escaped)))
        return lambda name: patterns.match(name) is not None


@dataclass(frozen=True, kw_only=True)
class PathThresholds:
    """Thresholds for some paths only. None leaves one as it is elsewhere."""

    paths: Patterns
    max_slowdown: float | None = None
    min_change: float | None = None
    ignore_names: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """How to compare: the flags, the arguments and the settings file together."""

    thresholds: Thresholds = field(default_factory=Thresholds)
    by_path: tuple[PathThresholds, ...] = ()
    metric: str | None = None
    scaling: bool = False

    def thresholds_at(self, paths: Iterable[str]) -> Thresholds:
        """`paths` are those of a new profile and of its baselines. A later table wins."""
        found, paths = self.thresholds, list(paths)
        for local in self.by_path:
            if any(local.paths.match(path, is_folder=True) for path in paths):
                found = replace(
                    found,
                    max_slowdown=found.max_slowdown if local.max_slowdown is None else local.max_slowdown,
                    min_change=found.min_change if local.min_change is None else local.min_change,
                    ignore_names=found.ignore_names + local.ignore_names,
                )
        return found
