"""What the layouts of a DDT report share: the rows, and how their cells are read."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_ERROR = (
    r"stopped (?:in|at) .{0,2000}with signal (?:SIG(?:SEGV|BUS|FPE|ILL|ABRT|SYS)|CUDA_EXCEPTION)"
    r"|^Memory error detected|^Error\b"
)
_STRING = r'(?<!\\)"(?>(?:[^"\\]|\\.){0,4000})"'
TIME = r"(?:\d{1,6}:){1,2}\d\d\.\d{1,6}"


class Row(NamedTuple):
    """The cells of a message or of a tracepoint."""

    line: int | None
    time: str
    processes: str
    text: str
    """The message, or the place of the tracepoint."""
    values: str = ""

    @property
    def is_error(self) -> bool:
        return re.search(_ERROR, " ".join(self.text[:4000].split())) is not None


@dataclass
class Logbook:
    program: str | None = None
    messages: list[Row] = field(default_factory=list)
    tracepoints: list[Row] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    cut: str | None = None
    """What shows that the report ends early."""


def seconds_of(time: str) -> float | None:
    if not re.fullmatch(TIME, time):
        return None
    return round(sum(float(part) * 60**power for power, part in enumerate(reversed(time.split(":")))), 6)


def place_of(text: str) -> tuple[str, str | None, int | None]:
    """The function, file and line of `main (wave.c:12)`."""
    function, _, place = " ".join(text.split()).rpartition("(")
    if match := re.fullmatch(r"(.+):(\d{1,9})\)", place):
        return function.strip(), match[1], int(match[2])
    return " ".join(text.split()), None, None


def values_of(text: str) -> dict[str, str]:
    """Split `n: 3 box: {x: 1}` at each expression that stands outside braces and strings."""
    values: dict[str, list[str]] = {}
    words: list[str] = []
    depth = 0
    for word in re.findall(rf"(?>(?:{_STRING}|\S)+)", text):
        if depth == 0 and word.endswith(":") and "{" not in word:
            words = values[word[:-1]] = []
        elif word != "Sparkline":
            words.append(word)
            unquoted = re.sub(_STRING, "", word)
            depth = max(depth + unquoted.count("{") - unquoted.count("}"), 0)
    return {name: " ".join(words) for name, words in values.items()}
