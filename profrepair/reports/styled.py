"""Lines of text with styles, which are never markup: a profile's names are full of brackets."""

from collections.abc import Iterable
from dataclasses import dataclass

from profrepair.core.text import printable

Span = str | tuple[str, str]
"""Text, or text and the name of a rich style."""


@dataclass(init=False)
class Line:
    spans: list[tuple[str, str]]
    indent: int
    wraps: bool
    """False for what must stay in one piece, such as a command to copy."""

    def __init__(self, *spans: Span, indent: int = 0, wraps: bool = True) -> None:
        pairs = ((span, "") if isinstance(span, str) else span for span in spans)
        self.spans = [(printable(text), style) for text, style in pairs]
        self.indent, self.wraps = indent, wraps


def plain_text(lines: Iterable[Line]) -> str:
    return "".join(f"{' ' * line.indent}{''.join(text for text, _ in line.spans)}\n" for line in lines)
