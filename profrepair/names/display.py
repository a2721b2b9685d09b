"""Names from a profile, made fit to read: demangled, without their location, and shortened part by part."""

import re
from collections.abc import Iterator
from functools import lru_cache

from profrepair.core.text import printable, shorten
from profrepair.names.cfront import demangle_cfront
from profrepair.names.mangling import demangled_or_outlined

_LOCATION = re.compile(r"\[\{[^{}]*\} ?\{[^{}]*\}(?:-\{[^{}]*\})?\]")
_MANGLED = re.compile(r"\b_Z\w+", re.ASCII)
_PART_OF_ROUTINE = re.compile(r"(\w+?)(_\d{1,9}_gpu\w{0,9}|:\d{1,9}\b.*)", re.ASCII)
_OPENMP_LOCATION = re.compile(r"\[OpenMP location: file:(\S{1,400}) <(\d+), \d+>\]")
_FOLDERS = re.compile(r"(?<=[\[ ])/(?:[^\s/]+/)+")
_LEADING_TYPE = re.compile(r"(?:[\w:<>…*&]+ ){1,6}[*&]*(?=[\w:~<>…]+\()")
_LONGEST = 4096


@lru_cache(maxsize=1 << 16)
def readable(name: str) -> str:
    """Demangled, without a place in the source or runs of blanks."""
    text = " ".join(_LOCATION.sub("", name).split())
    # PGI names a kernel or a region by its routine's mangled name and a line.
    if len(text) <= _LONGEST and (part := _PART_OF_ROUTINE.fullmatch(text)) and (owner := _plain(part[1])) != part[1]:
        text = bare(owner) + part[2]
    text = _plain(text)
    return printable(shorten(text, _LONGEST)) or printable(name.strip()) or "(no name)"


def _plain(text: str) -> str:
    return demangle_cfront(text) or _MANGLED.sub(lambda found: demangled_or_outlined(found[0]), text)


def bare(name: str) -> str:
    """A function's name as people say it: no return type, template arguments or parameters."""
    collapsed = _without_leading_type(_collapsed(_collapsed(name, "()"), "<>"))
    return re.split(r"(?<=\S)\(", collapsed, maxsplit=1)[0].replace("<…>", "").strip() or name


def fitted(name: str, width: int) -> str:
    """The most telling form of a readable name that takes no more than `width` columns."""
    from rich.cells import cell_len

    form = name
    for form in _shorter_forms(name):
        if cell_len(form) <= width:
            return form
    return clipped(form, width)


def clipped(text: str, width: int) -> str:
    """Cut the middle out, counting columns as a terminal does."""
    from rich.cells import cell_len, set_cell_size

    if cell_len(text) <= width:
        return text
    tail = (width - 1) // 3
    return f"{set_cell_size(text, width - 1 - tail)}…{set_cell_size(text[::-1], tail)[::-1]}"


def _shorter_forms(name: str) -> Iterator[str]:
    yield name
    yield (name := _FOLDERS.sub("", _OPENMP_LOCATION.sub(r"[\1:\2]", name)))
    yield _without_leading_type(name)
    yield _without_leading_type(name := _collapsed(name, "()"))
    yield (name := _without_leading_type(_collapsed(name, "<>")))
    while scope := re.match(r"(?:[\w<>…]+|\([\w ]+\))::", name):
        yield "…" + (name := name[scope.end() :])
    if "(…)" in name:
        yield name.replace("(…)", "")


def _without_leading_type(name: str) -> str:
    found = _LEADING_TYPE.match(name)
    # "OpenMP loop main()" has no return type, and loses its meaning without its first words.
    is_type = found and re.match(r"[a-z][a-z0-9]*(?:_t)?[ *&]|[\w<>…]+::", name) and "operator" not in found[0]
    return name[found.end() :] if found and is_type else name


def _collapsed(name: str, brackets: str) -> str:
    """Put an ellipsis for what stands inside each outermost pair of brackets."""
    kept, depth, start = [], 0, 0
    for found in re.finditer(f"[{brackets}]", name):
        if found[0] == brackets[0]:
            # After a blank come words, as in "for (loop body)", and no parameters.
            if not depth and name[found.start() - 1 : found.start()] in ("", " "):
                continue
            if not depth:
                kept.append(name[start : found.end()])
                start = found.end()
            depth += 1
        elif depth:
            depth -= 1
            if not depth and found.start() > start:
                kept.append("…")
                start = found.start()
    return "".join(kept) + name[start:]
