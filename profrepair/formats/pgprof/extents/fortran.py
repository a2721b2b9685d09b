"""Fortran's routines. fparser joins the lines into statements; its grammar is not used, as it rejects CUDA Fortran."""

import io
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from fparser.common.readfortran import FortranReaderError, FortranStringReader, Line
from fparser.common.sourceinfo import FortranFormat

from profrepair.core.text import decode
from profrepair.formats.pgprof.extents.definition import Definition

# The reader logs what it finds odd, and a source is not ours to comment on.
logging.getLogger("fparser").addHandler(logging.NullHandler())

_NAME = r"[a-z][\w$]*+"
_STRING = re.compile(r"'[^']*+'|\"[^\"]*+\"")
_BRACKETS = re.compile(r"\([^()]*+\)")
# These match statements without their blanks, and with `@` for what stood in brackets.
_PREFIX = (
    r"(?:recursive|non_recursive|pure|impure|elemental|module|attributes@|launch_bounds@|(?:type|class)@"
    r"|(?:integer|real|complex|logical|character|double(?:precision|complex)|byte)(?:\*\d++|\*?@)?)*"
)
_ROUTINE = re.compile(
    rf"{_PREFIX}(?:subroutine({_NAME})@?|function({_NAME})@)(?>(?:result@|bind@)*)\Z|program({_NAME})\Z"
    rf"|moduleprocedure({_NAME})\Z"
)
_MODULE = re.compile(rf"(?:sub)?module@?({_NAME})\Z")
_INTERFACE = re.compile(rf"(?:abstract)?interface(?:{_NAME}@?)?\Z")
_END = re.compile(rf"end(?:(subroutine|function|program|procedure|(?:sub)?module|interface)(?:({_NAME})@?)?)?\Z")
# Without its blanks, `real functions(3)` reads as the heading of a function `s`.
_DECLARATION = re.compile(r".*\bfunction\w")


@dataclass
class _Scope:
    kind: str
    headings: list[tuple[str, range]] = field(default_factory=list)
    """Several where the preprocessor chooses between them."""
    has_contains: bool = False


def definitions(content: bytes, is_free: bool) -> Iterator[Definition]:
    text = decode(content).removeprefix("\ufeff")
    # Compiler flags can override the form that the suffix implies.
    return iter(list(_routines(text, is_free)) or _routines(text, not is_free))


def _statements(text: str, is_free: bool) -> Iterator[tuple[str, range]]:
    lines = [
        "" if line.lstrip().startswith("#") else line for line in io.StringIO(text, newline=None).read().split("\n")
    ]
    if not is_free:
        lines = [_fixed_columns(line) for line in lines]
    reader = FortranStringReader("\n".join(lines) + "\n")
    reader.set_format(FortranFormat(is_free, False))
    reader.exit_on_error = False
    try:
        # Unlike iteration, this never opens the file of an INCLUDE line.
        while (item := reader.get_source_item()) is not None:
            if isinstance(item, Line):
                for statement in _STRING.sub("''", item.line.lower()).split(";"):
                    yield statement.strip(), range(item.span[0], item.span[1] + 1)
    except (FortranReaderError, AssertionError, ValueError, IndexError, RecursionError):
        return


def _fixed_columns(line: str) -> str:
    """Spell out DEC's tab format, and drop a card's sequence number."""
    line = re.sub(r"\A {0,5}\t[1-9]", "     +", line)
    line = re.sub(r"\A([ \d]{0,5})\t", lambda label: label[1].ljust(6), line)
    return line[:72] if re.fullmatch(r"[\w .]{0,7}\d\s*", line[72:]) else line


def _bare(statement: str) -> str:
    bare = "".join(statement.split())
    for _ in range(8):
        bare = _BRACKETS.sub("@", bare)
    return bare


def _routines(text: str, is_free: bool) -> Iterator[Definition]:
    scopes: list[_Scope] = []
    for statement, lines in _statements(text, is_free):
        bare = _bare(statement)
        if end := _END.match(bare):
            yield from _closed(scopes, end, lines[-1])
        elif bare == "contains" and scopes:
            scopes[-1].has_contains = True
        elif _INTERFACE.match(bare):
            scopes.append(_Scope("interface"))
        elif not scopes and (module := _MODULE.match(bare)):
            scopes.append(_Scope("module", [(module[1], lines)]))
        elif routine := _ROUTINE.match(bare):
            _open(scopes, routine, lines, is_declaration=bool(_DECLARATION.match(statement)))


def _open(scopes: list[_Scope], routine: re.Match[str], lines: range, is_declaration: bool) -> None:
    heading = (routine[routine.lastindex or 0], lines)
    outer = scopes[-1] if scopes else None
    if outer and outer.kind == "interface":
        if not routine[4]:
            scopes.append(_Scope("declared", [heading]))
    elif outer is None or outer.has_contains:
        scopes.append(_Scope("program" if routine[3] else "routine", [heading]))
    elif outer.kind != "module" and heading[0] == outer.headings[0][0]:
        outer.headings.append(heading)
    elif not is_declaration:
        # The routine before it has no END that was understood.
        scopes[-1] = _Scope("routine", [heading])


def _closed(scopes: list[_Scope], end: re.Match[str], last_line: int) -> Iterator[Definition]:
    if not scopes or (end[1] == "interface") != (scopes[-1].kind == "interface"):
        return
    scope = scopes.pop()
    names = [name for name, _ in scope.headings]
    # An END that names something else shows that a statement was misread, so nothing is claimed.
    if scope.kind not in ("routine", "program") or (end[2] and end[2] not in names) or "module" in (end[1] or ""):
        return
    if any(outer.kind == "interface" for outer in scopes):
        return
    hosts = tuple(name for outer in scopes for name, _ in outer.headings)
    for name, lines in scope.headings:
        yield Definition(lines[:1], last_line, partial(_matches_name, name, hosts, scope.kind == "program"))


def _matches_name(name: str, hosts: tuple[str, ...], is_program: bool, recorded: str) -> bool:
    """Compilers add underscores, and the names of the module and the host routine."""
    recorded = recorded.lower().rstrip("_")
    qualifiers = "".join(rf"(?:{re.escape(host)}(?:_mod_|_mp_|::|[_.]+))?" for host in hosts[-3:])
    return bool(re.fullmatch(rf"_*{qualifiers}{re.escape(name.rstrip('_'))}", recorded)) or (
        is_program and recorded == "main"
    )
