"""Numbers as TAU's writers spell them."""

import math
import re
import struct
from enum import Enum, auto

import numpy as np
import orjson

from profrepair.formats.api.builder import Floats

PLAIN = rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_PLAIN = re.compile(PLAIN + rb"|[-+]?(?:NaN|Infinity)")
_WITH_COMMA = re.compile(rb"-?\d+,\d+(?:[eE][-+]?\d+)?")
# As glibc, AIX and Windows print them.
_NOT_A_NUMBER = re.compile(rb"[-+]?(?:nan[qs]?(?:\(\w*\))?|1\.#(?:qnan|snan|ind)0*)", re.IGNORECASE)
_INFINITE = re.compile(rb"[-+]?(?:inf(?:inity)?|1\.#inf0*)", re.IGNORECASE)

# Blanks and line ends part the numbers, NULs are padding, and any other byte must make the JSON fail.
_AS_JSON = bytes(
    byte if byte in b"0123456789.eE+-" else ord({0: " ", 10: ",", 32: ","}.get(byte, "x")) for byte in range(256)
)


class Spelling(Enum):
    SOUND = auto()
    DECIMAL_COMMA = auto()
    NON_FINITE = auto()
    """In a way that Java cannot read."""


def parse_number(token: bytes) -> tuple[float, Spelling] | None:
    if _PLAIN.fullmatch(token):
        return float(token), Spelling.SOUND
    if _WITH_COMMA.fullmatch(token):
        return float(token.replace(b",", b".")), Spelling.DECIMAL_COMMA
    if _NOT_A_NUMBER.fullmatch(token):
        return math.nan, Spelling.NON_FINITE
    if _INFINITE.fullmatch(token):
        return -math.inf if token.startswith(b"-") else math.inf, Spelling.NON_FINITE
    return None


def parse_many(text: bytes) -> Floats | None:
    """Numbers that each end in one blank or line end, or None if any needs a closer look.

    A JSON parser is the fastest exact reader of decimals that Python has: three times as fast as numpy's.
    """
    try:
        numbers = orjson.loads(b"[%b0]" % text.translate(_AS_JSON))
    except orjson.JSONDecodeError:
        return None
    values = np.empty(len(numbers))
    struct.pack_into(f"{len(numbers)}d", values.data, 0, *numbers)
    return values[:-1]


def spell(value: float) -> bytes:
    """The shortest text that gives the very same value, in the spelling that ParaProf reads."""
    if not math.isfinite(value):
        return b"NaN" if math.isnan(value) else b"Infinity" if value > 0 else b"-Infinity"
    return b"%d" % value if value == int(value) and abs(value) < 1e16 else repr(float(value)).upper().encode()
