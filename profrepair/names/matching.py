"""Finds the names that stand for the same code in several runs.

Where that cannot be told, the candidates become one match that is marked as ambiguous. Nothing is guessed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import combinations, takewhile
from typing import NamedTuple, TypeVar

from profrepair.core.paths import base_name
from profrepair.core.text import printable, shorten
from profrepair.names.display import readable
from profrepair.names.identity import Code, Identity, identity_of

# Nsight Systems writes T1 and T2 for the parameters that a template gives.
_PLACEHOLDER = re.compile(r"\bT\d{1,2}\b")
_TYPE = re.compile(r"[a-z].*(?<!:)|.*(?:[*&>]|::\w+)")
_WORD = re.compile(r"[A-Za-z_]\w{3,}")
_MOST_CANDIDATES = 300
_LONGEST_WHOLE_TITLE = 100
_LONGEST_TITLE = 4096
# Files are told apart folder by folder, with a nested call for each.
_LONGEST_FILE = 400

Key = TypeVar("Key", bound=Hashable)


class Name(NamedTuple):
    """A name as one run has it."""

    text: str
    group: str = ""
    """Names of different groups, such as a kernel and a routine, never match."""
    file: str | None = None
    line: int | None = None
    calls: float | None = None


class Match(NamedTuple):
    members: list[list[int]]
    """For each run, the indexes of its names that belong to it."""
    title: str
    """The shortest spelling that tells it from the other matches."""
    is_ambiguous: bool


class _Entry(NamedTuple):
    run: int
    place_in_run: int
    name: Name
    identity: Identity

    @property
    def file(self) -> str:
        return (self.identity.file or self.name.file or "")[-_LONGEST_FILE:].replace("\\", "/")

    @property
    def position(self) -> int:
        return self.identity.position or self.name.line or 0


class _Group(NamedTuple):
    entries: list[_Entry]
    is_ambiguous: bool = False


def match_names(runs: Sequence[Sequence[Name]], across_formats: bool = False) -> list[Match]:
    """Each name is in one match. Its title is taken from the first run that has the name."""
    entries = (
        _Entry(run, index, name, identity_of(name.text))
        for run, names in enumerate(runs)
        for index, name in enumerate(names)
    )
    by_code = _grouped(entries, lambda entry: (entry.name.group, entry.identity.code))
    groups = [
        part
        for group in _join_spellings(list(by_code.values()), len(runs), across_formats)
        for part in ([group] if group.is_ambiguous else _split_by_file(group.entries, 1))
    ]
    matches = []
    for group, title in zip(groups, _titles(groups), strict=True):
        members: list[list[int]] = [[] for _ in runs]
        for entry in group.entries:
            members[entry.run].append(entry.place_in_run)
        matches.append(Match(members, title, group.is_ambiguous))
    return matches


def _grouped(entries: Iterable[_Entry], key: Callable[[_Entry], Key]) -> dict[Key, list[_Entry]]:
    groups: dict[Key, list[_Entry]] = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return groups


def _runs_of(entries: Iterable[_Entry]) -> set[int]:
    return {entry.run for entry in entries}


def _joined(groups: Iterable[list[_Entry]]) -> list[_Entry]:
    return [entry for entries in groups for entry in entries]


def _join_spellings(groups: list[list[_Entry]], run_count: int, across_formats: bool) -> Iterator[_Group]:
    """One run may say `step` where another says `void step<float>(float*)`."""
    candidates: dict[tuple[str, str], list[list[_Entry]]] = defaultdict(list)
    for entries in groups:
        if len(_runs_of(entries)) == run_count:
            yield _Group(entries)
        else:
            candidates[entries[0].name.group, _loose_stem(entries[0].identity.code)].append(entries)
    if across_formats:
        _drop_module_names(candidates)
    for alike in candidates.values():
        for linked in _linked(alike, across_formats) if len(alike) <= _MOST_CANDIDATES else ([each] for each in alike):
            runs = [run for entries in linked for run in _runs_of(entries)]
            yield _Group(_joined(linked), is_ambiguous=len(runs) > len(set(runs)))


def _loose_stem(code: Code) -> str:
    """Fortran knows no case, and its compilers add underscores."""
    return code.stem.lower().rstrip("_")


def _drop_module_names(candidates: dict[tuple[str, str], list[list[_Entry]]]) -> None:
    """A Fortran kernel's name begins with that of its module, which an ACC_TIME report leaves out."""
    for group, stem in [key for key in candidates if "_*_gpu" in key[1]]:
        shorter = ((group, stem[found.end() :]) for found in re.finditer("_", stem.partition("_*_")[0]))
        key = next((key for key in shorter if key in candidates), None)
        if key and len(candidates[group, stem]) == 1:
            candidates[key] += candidates.pop((group, stem))


def _linked(groups: list[list[_Entry]], across_formats: bool) -> list[list[list[_Entry]]]:
    """Sorts groups into sets, such that two which may be the same code are in one."""
    runs, leader = list(map(_runs_of, groups)), list(range(len(groups)))
    for one, other in combinations(range(len(groups)), 2):
        codes = groups[one][0].identity.code, groups[other][0].identity.code
        if runs[one].isdisjoint(runs[other]) and _may_be_the_same(*codes, across_formats):
            old, new = leader[other], leader[one]
            leader = [new if each == old else each for each in leader]
    return [[group for group, own in zip(groups, leader, strict=True) if own == each] for each in dict.fromkeys(leader)]


def _may_be_the_same(one: Code, other: Code, across_formats: bool) -> bool:
    prefixes = {one.prefix, other.prefix} - {""}
    if len(prefixes) > 1 and not all(map(_TYPE.fullmatch, prefixes)):
        return False
    if one.template is None or other.template is None:
        return True
    if one.template != other.template:
        return False
    if one.parameters is None or other.parameters is None or one.parameters == other.parameters:
        return True
    # Profilers print the parameters that depend on a template each in their own way.
    placeholders = {bool(_PLACEHOLDER.search(each)) for each in (one.parameters, other.parameters)}
    return bool(one.template) and (across_formats or len(placeholders) > 1)


def _split_by_file(entries: list[_Entry], depth: int) -> Iterator[_Group]:
    """Files count only where one run has the name in several, and then by as few of their folders as will do."""
    if len({(entry.run, entry.file) for entry in entries}) == len(runs := _runs_of(entries)):
        yield from _split_by_position(entries)
        return
    parts = _grouped(entries, lambda entry: tuple(entry.file.split("/")[-depth:])).values()
    unmatched = [part for part in parts if _runs_of(part) != runs]
    # One file went and another came, so either the code moved, or it is other code.
    is_unclear = any(
        one.isdisjoint(other) for one, other in combinations(set(map(frozenset, map(_runs_of, unmatched))), 2)
    )
    if is_unclear:
        yield _Group(_joined(unmatched), is_ambiguous=True)
    for part in parts:
        if not is_unclear or _runs_of(part) == runs:
            yield from _split_by_file(part, depth + 1)


def _split_by_position(entries: list[_Entry]) -> Iterator[_Group]:
    """Lines and addresses count only where one run has the name at several."""
    by_run = [
        _grouped(own, lambda entry: entry.position) for own in _grouped(entries, lambda entry: entry.run).values()
    ]
    if all(len(own) == 1 for own in by_run):
        yield _Group(entries)
        return
    positions = [sorted(own) for own in by_run]
    if len(set().union(*positions)) == max(map(len, positions)):
        yield from map(_Group, _grouped(entries, lambda entry: entry.position).values())
        return
    ordered = [[own[position] for position in sorted(own)] for own in by_run]
    if _only_moved(ordered):
        yield from (_Group(_joined(alike)) for alike in zip(*ordered, strict=True))
        return
    # What stands above the first edit has not moved.
    unmoved = len(list(takewhile(lambda alike: len(set(alike)) == 1, zip(*positions, strict=False))))
    yield from (_Group(_joined(own[index] for own in ordered)) for index in range(unmoved))
    rest = [[entry for alike in own[unmoved:] for entry in alike] for own in ordered]
    yield _Group(_joined(rest), is_ambiguous=any(len(own) > unmoved + 1 for own in ordered))


def _only_moved(ordered: list[list[list[_Entry]]]) -> bool:
    """Each run has as many places. They kept their distances, or in their order they have the same calls."""
    firsts = [[alike[0] for alike in own] for own in ordered]
    if len({tuple(entry.position - own[0].position for entry in own) for own in firsts}) == 1:
        return True
    calls = {tuple(entry.name.calls for entry in own) for own in firsts}
    return len(calls) == 1 and None not in calls.pop() and not firsts[0][0].identity.is_address


def _titles(groups: list[_Group]) -> list[str]:
    """Those that would be alike are spelt longer, step by step."""
    forms = [list(_forms(group)) for group in groups]
    titles = _with_telling_words([own[0] for own in forms], [own[1] for own in forms])
    for step in range(2, max(map(len, forms), default=0)):
        counts = Counter(titles)
        titles = [own[step] if counts[title] > 1 else title for own, title in zip(forms, titles, strict=True)]
    return [printable(shorten(title, _LONGEST_TITLE)) for title in titles]


def _with_telling_words(stems: list[str], wholes: list[str]) -> list[str]:
    """Long instances of one template would look alike once they are shortened. Each gets a word that only it has."""
    counts = Counter(stems)
    words = {at: dict.fromkeys(_WORD.findall(wholes[at])) for at, stem in enumerate(stems) if counts[stem] > 1}
    uses = Counter((stems[at], word) for at, own in words.items() for word in own)
    titles = stems.copy()
    for at, own in words.items():
        word = next((word for word in own if uses[stems[at], word] == 1), None)
        titles[at] = f"{stems[at]} [{word}]" if word and len(wholes[at]) > _LONGEST_WHOLE_TITLE else wholes[at]
    return titles


def _forms(group: _Group) -> Iterator[str]:
    first = min(group.entries, key=lambda entry: entry.run)
    identity, code = first.identity, first.identity.code
    is_one = not group.is_ambiguous and sum(entry.run == first.run for entry in group.entries) == 1
    whole = readable(first.name.text) if is_one and "*" in code.stem else identity.title or readable(first.name.text)
    has_signature = bool(code.parameters or code.template or code.prefix)
    is_function = has_signature and (not code.prefix or _TYPE.fullmatch(code.prefix) or code.prefix.isalnum())
    if not is_function:
        yield whole
    elif "*" in code.stem and is_one:
        yield code.stem.replace("_*_", f"_{first.position}_")
    else:
        yield code.stem
    yield whole
    line = f":{first.position}" if first.position and not identity.is_address else ""
    for file in (base_name(first.file), first.file):
        yield f"{whole} ({file or 'line'}{line})" if (file or line) and not group.is_ambiguous else whole
