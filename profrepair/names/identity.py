"""Splits a name into what says which code it is, and what says only where that code happened to lie."""

import re
from functools import lru_cache
from typing import NamedTuple

from profrepair.names import kernels
from profrepair.names.cfront import demangle_cfront
from profrepair.names.mangling import demangled

_LONGEST = 8192
_MANGLED = re.compile(r"\b_Z\w+", re.ASCII)
_TAGS = re.compile(
    r" ?\[THROTTLED\]| ?\[clone [.\w]{1,40}\]|\.(?:constprop|isra|part|lto_priv|llvm)\.\d{1,20}|\.kd$|\[abi:\w{1,40}\]"
)
# Each Python object has another address, so a method of all of them is one routine.
_OBJECT_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{1,16}(?=>)")
_ADDRESS = re.compile(r"\b0x([0-9a-fA-F]{5,16})\b|(?<=addr=<)([0-9a-f]{1,16})(?=>)")
_FILE = r"(?P<file>[^\s()\[\]{}<>@:]{1,400}\.[A-Za-z]\w{0,3}|<[\w .-]{1,80}>)"
_PLACES = [
    re.compile(pattern)
    for pattern in (
        r" ?\[\{(?P<file>[^{}]{0,800})\} ?\{(?P<line>\d{1,9})?[^{}]{0,40}\}(?:-\{[^{}]{0,40}\})?\]",
        r"(?<=\[OpenMP) location: file:(?P<file>\S{1,400}) <(?P<line>\d{1,9}), \d{1,9}>",
        r" \((?P<file>[^()]{1,400}):(?P<line>\d{1,9})\)$",
        rf"^{_FILE}\((?P<line>\d{{1,9}})\): ",
        rf" ?\[{_FILE}:(?P<line>\d{{1,9}})\]",
        rf" ?@{_FILE}:(?P<line>\d{{1,9}})\b",
    )
]
_LINE_OF_ROUTINE = re.compile(r"^(\w{1,400}):(\d{1,9})(?= |$)")
_OFFLOADED = re.compile(r"__omp_offloading_[0-9a-f]+_[0-9a-f]+_(\w+)_l(\d{1,9})")
_MANGLED_OWNER = re.compile(r"(_Z\w+?)_(\d{1,9})_gpu(_{1,2}red)?", re.ASCII)
# A pgprof.out calls the second kernel of a line so. That is the last step of a reduction.
_SECOND_KERNEL = re.compile(r"(?<=\d_gpu)\.2$")
_FOLDERS = re.compile(r"(?<![\w.)>/])/(?:[^\s/]{1,200}/){1,40}")
_QUALIFIERS = re.compile(r"(?<=\))(?: ?(?:const|volatile|&|C))+$")
_START_OF_NAME = re.compile(r"[\w~]|\(anonymous")
_OPERATOR = re.compile(r"\boperator\b")
_SPELLINGS = [
    (re.compile(pattern), usual)
    for pattern, usual in (
        (r"\(bool\)1\b|\bbool=1\b", "true"),
        (r"\(bool\)0\b|\bbool=0\b", "false"),
        (r"(?:\((?:unsigned )?(?:int|long|short|char)\)|\b(?:unsigned )?(?:int|long|short|char)=)(?=-?\d)", ""),
        (r"\b(\d+)[ul]{1,3}\b", r"\1"),
        (r"\b(?:struct|class|enum) |\b(?:__)?restrict(?:__)?\b", ""),
        (r" (?=\W)|(?<=\W) ", ""),
    )
]
_CONST = re.compile(r"\bconst\b ?| const\b")


class Code(NamedTuple):
    """Which code a name stands for. None is a part that the name does not spell out."""

    stem: str
    """A function's name with its scope, or the whole of any other name. `*` stands for a line or an address."""
    template: str | None = None
    parameters: str | None = None
    prefix: str = ""
    """What stands before a function's name, which is mostly its return type."""


class Identity(NamedTuple):
    """A name, taken apart."""

    code: Code
    title: str
    """The whole name without its place."""
    file: str | None = None
    position: int | None = None
    """A line, or an address."""
    is_address: bool = False


@lru_cache(maxsize=1 << 16)
def identity_of(name: str) -> Identity:
    if len(name) > _LONGEST:
        return Identity(Code(name), name)
    text, file, position = _without_place(_TAGS.sub("", " ".join(name.split())))
    if owner := _MANGLED_OWNER.fullmatch(text):
        function = _code_of(demangled(owner[1]))
        code = function._replace(stem=_kernel_stem(function.stem, bool(owner[3])))
        return Identity(code, code.stem, file, int(owner[2]))
    if part := _LINE_OF_ROUTINE.match(text) or _OFFLOADED.fullmatch(text):
        text = f"{demangled(part[1])}:*{text[part.end() :]}"
        return Identity(Code(text), text, file, int(part[2]))
    text = demangle_cfront(text) or _TAGS.sub("", _MANGLED.sub(lambda found: demangled(found[0]), text))
    text = _FOLDERS.sub("", _OBJECT_ADDRESS.sub("*", text)).replace("<unnamed>::", "(anonymous namespace)::")
    if address := _ADDRESS.search(text):
        text = _ADDRESS.sub("*", text)
        return Identity(Code(text), text, file, int(address[1] or address[2], 16), is_address=True)
    code = _code_of(text)
    is_made_by_compiler = "_gpu" in code.stem or code.stem.startswith("nvkernel_")
    if is_made_by_compiler and (kernel := kernels.parse(_SECOND_KERNEL.sub("_red", code.stem))).line is not None:
        stem = _kernel_stem(kernel.routine, kernel.is_reduction)
        return Identity(code._replace(stem=stem), text.replace(code.stem, stem), file, kernel.line)
    return Identity(code, text, file, position)


def _kernel_stem(routine: str, is_reduction: bool) -> str:
    return f"{routine}_*_gpu{'_red' * is_reduction}"


def _without_place(text: str) -> tuple[str, str | None, int | None]:
    for pattern in _PLACES:
        if found := pattern.search(text):
            return pattern.sub("", text).strip() or text, found["file"] or None, int(found["line"] or 0) or None
    return text, None, None


def _code_of(text: str) -> Code:
    qualifiers = _QUALIFIERS.search(text)
    head, parameters = _split_last(text[: qualifiers.start()] if qualifiers else text, "()")
    # The last brackets of `operator()` or `operator->` are its name.
    head, template = (head, None) if _OPERATOR.search(head[-12:]) else _split_last(head, "<>")
    if (parameters is None and template is None) or not _START_OF_NAME.match(head, start := _start_of_name(head)):
        return Code(text)
    if parameters is not None:
        parameters = _spelt_alike("" if parameters == "void" else parameters)
        parameters += qualifiers[0].replace("C", "").replace(" ", "") if qualifiers else ""
        template = template or ""
    return Code(
        head[start:].replace("> >", ">>"), template and _spelt_alike(template), parameters, head[:start].strip()
    )


def _split_last(text: str, brackets: str) -> tuple[str, str | None]:
    """What stands before and within the brackets that end a name. After a blank they hold words, and stay."""
    depth = 0
    for index in range(len(text) - 1, 0, -1) if text.endswith(brackets[1]) else ():
        depth += (text[index] == brackets[1]) - (text[index] == brackets[0])
        if not depth:
            return (text[:index], text[index + 1 : -1].strip()) if text[index - 1] not in " =" else (text, None)
    return text, None


def _start_of_name(head: str) -> int:
    operator = _OPERATOR.search(head, max(len(head) - 40, 0))
    depth = 0
    for index in reversed(range(operator.start() if operator else len(head))):
        depth += (head[index] in ">)") - (head[index] in "<(")
        if not depth and head[index] in " *&":
            return index + 1
    return 0


def _spelt_alike(types: str) -> str:
    """Each demangler has its own blanks, its own place for `const` and its own way to write a number's type."""
    for pattern, usual in _SPELLINGS:
        types = pattern.sub(usual, types)
    return ",".join(_CONST.sub("", part).strip() + "!" * len(_CONST.findall(part)) for part in types.split(","))
