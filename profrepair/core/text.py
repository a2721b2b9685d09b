"""Text from a profile, made fit to show."""

import os
import shlex
from collections.abc import Iterable

EXCERPT_LENGTH = 160


def decode(raw: bytes) -> str:
    """Bytes that are not UTF-8 become `\\xe9`: no encoding is guessed."""
    return raw.decode("utf-8", "backslashreplace")


def printable(text: str) -> str:
    """Escape whatever a terminal would obey or hide, line breaks included."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def _escape(char: str) -> str:
    """Python holds a byte of a path that is not UTF-8 as a surrogate."""
    return f"\\x{ord(char) - 0xDC00:02x}" if "\udc80" <= char <= "\udcff" else ascii(char)[1:-1]


def shell_word(word: str) -> str:
    """Quoted so that a shell reads the same bytes from it, even where they cannot be printed."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = (
        char if char.isprintable() and char not in "\\'" else "".join(f"\\{byte:03o}" for byte in os.fsencode(char))
        for char in word
    )
    return f"$'{''.join(escaped)}'"


def shorten(text: str, length: int = EXCERPT_LENGTH) -> str:
    """Cut the middle out: a name's start and a row's numbers both matter."""
    if len(text) <= length:
        return text
    tail = (length - 3) // 2
    return f"{text[: length - 3 - tail]}...{text[len(text) - tail :]}"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(items: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def duration(microseconds: float) -> str:
    """A time in the unit that suits it."""
    for unit, size, least in (
        ("days", 864e8, 2),
        ("h", 36e8, 2),
        ("min", 6e7, 5),
        ("s", 1e6, 1),
        ("ms", 1e3, 1),
    ):
        if abs(microseconds) >= size * least:
            return f"{microseconds / size:,.4g} {unit}"
    return f"{microseconds:.4g} µs"
