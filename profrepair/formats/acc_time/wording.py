"""The statements of a report, told by their words: pasting loses indents and line ends, and adds `>` and `*`."""

import re

_GAP = r"[\s>*]{0,40}"
_SPACE = r"[\s>*]{1,40}"
# The look-ahead keeps `1,2` or `1.5` from being read as 1.
_NUMBER = r"-?(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,20})(?![,.]?\d)"
_PLACE = r"(?<![\d-])(?P<line>-?\d{1,10}):" + _GAP
_COUNT = r"(?P<count>\d{1,20})"
_TIMES = rf"{_COUNT}{_SPACE}time"
_STATISTICS = _GAP + _SPACE.join(rf"{name}={_GAP}(?P<{name}>{_NUMBER})" for name in ("total", "max", "min", "avg"))
_OLD_FIELD = rf"(total|init|region|kernels|data)=(?:{_GAP}({_NUMBER})(?!:)|(?![^\s>*]))"

# Where several fit at one place, the first counts.
_STATEMENTS = {
    "title": r"(?<![\"'`])Accelerator Kernel Timing data(?=[\s>*]*$|\s+[/(]|\s+Timing may)",
    "notice": r"Timing may be affected by asynchronous behavior",
    "advice": r"set \w{1,20}_ACC_SYNCHRONOUS to 1 to disable async\(\) clauses",
    "routine": rf"(?<!\S)(?:thread=(?P<thread>\d{{1,9}}){_SPACE})?(?P<type>[A-Za-z]{{1,20}}){_SPACE}"
    r"devicenum=(?P<number>\d{1,9})(?![^\s>*])",
    "copy": rf"{_PLACE}data (?P<kind>copyin|copyout) (?:transfers:|reached){_GAP}{_COUNT}",
    "kernel": rf"{_PLACE}(?P<kind>(?:reduction )?kernel) launched{_SPACE}{_TIMES}",
    "old_region": rf"{_PLACE}region entered{_SPACE}{_TIMES}",
    "region": rf"{_PLACE}(?P<kind>[a-z]{{1,20}}(?: [a-z]{{1,20}}){{0,2}}) reached{_SPACE}{_TIMES}",
    "shape": rf"grid:{_GAP}\[(?P<grid>[\dx-]{{1,80}})\]{_GAP}block:{_GAP}\[(?P<block>[\dx-]{{1,80}})\]",
    "timing": rf"(?P<clock>device time\(us\)|elapsed time\(us\)|time\(us\)|w/o init):{_STATISTICS}",
    "old_times": rf"(?:time\(us\):{_GAP}|(?<!\S)(?=kernels=|data=))(?:{_OLD_FIELD}{_GAP}){{1,5}}"
    r"(?![\s>*]*m(?:ax?)?(?:=|$))",
    "total": rf"time\(us\):{_GAP}(?P<total>{_NUMBER})",
    "broken": r"time\(us\):|w/o init:|kernel launched|data copy(?:in|out) (?:transfers|reached)"
    r"|region (?:reached|entered)",
    "failure": r"Failing in Thread:|call to cu\w{1,60} returned error|Accelerator Fatal Error",
}

_FIELD_NAME = re.compile(r"\(\?P<[a-z]+>")

PATTERNS = {name: re.compile(pattern, re.ASCII) for name, pattern in _STATEMENTS.items()}
ANY = re.compile(
    "|".join(f"(?P<{name}>{_FIELD_NAME.sub('(?:', pattern)})" for name, pattern in _STATEMENTS.items()),
    re.ASCII,
)
"""Finds the next statement, whose name is the match's `lastgroup`. Its pattern in `PATTERNS` then gives the fields."""
OLD_FIELD = re.compile(_OLD_FIELD, re.ASCII)
_SOURCE = r"\.(?:[cCh]|cc|cpp|cxx|hpp|cuf?|[fF](?:\d\d|or)?)"
PATH = re.compile(rf"(?:/|\.\.?/|~/|[A-Za-z]:\\)\S.*|\(unknown\)|\S+{_SOURCE}")
SOURCE_PATH = re.compile(rf"/\S+{_SOURCE}")
OWN_START = re.compile(r"(?:\d+: ?)?(?:device|elapsed|reduction|compute|data)?")
"""What stands on a report's line before the words that show it to be `broken`."""
_UNFINISHED = re.compile(rb"\s*+(?:\d+:[a-z\d :]*|/\S*)|\s{2,}+\d+")
_FIRST_WORDS = (b"time(us):", b"device time", b"elapsed time", b"grid:", b"w/o init:", b"kernels=", b"data=")


def is_unfinished(line: bytes) -> bool:
    """Does it look like a line of a report whose end is gone?"""
    text = line.lstrip()
    return bool(_UNFINISHED.fullmatch(line)) or any(word.startswith(text[: len(word)]) for word in _FIRST_WORDS)


def number(text: str) -> int:
    return int(text.replace(",", ""))
