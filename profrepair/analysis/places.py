"""A symbol's place in the source, as it is shown."""

from profrepair.core.paths import base_name
from profrepair.core.text import printable
from profrepair.model import Symbol


def location_of(symbol: Symbol, is_brief: bool = False) -> str:
    file = printable(base_name(symbol.file or "") if is_brief else symbol.file or "")
    if not symbol.line:
        return file
    return f"{file}:{symbol.line}" if file else f"line {symbol.line}"
