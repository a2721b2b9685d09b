"""How many lines a routine spans in its source: Fortran, CUDA Fortran, C and C++."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from profrepair.core.text import shorten
from profrepair.formats.api.reading import SourceCode, SourceFinder
from profrepair.formats.pgprof.extents.definition import Definition
from profrepair.formats.pgprof.records import RoutineKey

_FIXED_FORM = {".f", ".for", ".ftn", ".fpp", ".f77"}
_FREE_FORM = {".f90", ".f95", ".f03", ".f08", ".cuf"}
_C_FAMILY = {".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl", ".tcc"}

_ByLine = dict[int, list[Definition]]


class Extents:
    """Each source file is parsed once, and only when a count is needed."""

    def __init__(self, sources: SourceFinder, profile_path: str) -> None:
        self._sources, self._profile_path = sources, profile_path
        self._files: dict[str, list[tuple[str, _ByLine]]] = {}

    def line_count(self, key: RoutineKey, minimum: int) -> tuple[int | None, str]:
        """The count and the file that gives it, or why there is none. `least` is what the recorded lines span."""
        if key.file is None:
            return None, "the profile names no source file"
        files = self._parsed(key.file)
        if not files:
            return None, f"{shorten(key.file, 60)} was not found"
        counts = {
            definition.last_line - key.line + 1: path
            for path, by_line in reversed(files)
            for definition in by_line.get(key.line, ())
            if definition.matches_name(key.name) and definition.last_line - key.line + 1 >= minimum
        }
        if not counts:
            return None, f"{files[0][0]} has no such routine at line {key.line} that holds its recorded lines"
        closest = {count: path for count, path in counts.items() if _is_at(path, key.file)} or counts
        if len(closest) > 1:
            return None, f"{' and '.join(sorted(closest.values())[:2])} give different counts"
        return next(iter(closest.items()))

    def _parsed(self, file: str) -> list[tuple[str, _ByLine]]:
        if file not in self._files:
            # A profile may name any path, and only source files are worth opening.
            suffix = posixpath.splitext(file)[1].lower()
            is_source = suffix in _FIXED_FORM | _FREE_FORM | _C_FAMILY | {".inc"}
            found = self._sources.find(file, self._profile_path) if is_source else ()
            self._files[file] = [(source.path, _by_line(_definitions(source, suffix))) for source in found]
        return self._files[file]


def _is_at(path: str, recorded: str) -> bool:
    """Is it in a folder of the name that the profile records?"""
    tail = recorded.replace("\\", "/").split("/")[-2:]
    return path.split("/")[-len(tail) :] == tail


def _definitions(source: SourceCode, suffix: str) -> Iterator[Definition]:
    # The parsers take long to import, and most checks need none.
    if suffix in _C_FAMILY:
        from profrepair.formats.pgprof.extents import c_family

        return c_family.definitions(source.content, is_c=source.path.endswith(".c"))
    from profrepair.formats.pgprof.extents import fortran

    return fortran.definitions(source.content, is_free=suffix not in _FIXED_FORM)


def _by_line(definitions: Iterator[Definition]) -> _ByLine:
    by_line: _ByLine = defaultdict(list)
    for definition in definitions:
        for line in definition.first_lines:
            by_line[line].append(definition)
    return by_line
