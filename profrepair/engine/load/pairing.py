"""Gives each new profile its baselines."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from profrepair.core import paths
from profrepair.core.results import Problem
from profrepair.core.text import listed
from profrepair.engine.config.options import Options
from profrepair.engine.load.listing import ListedProfile, Listing, list_profiles, without_top_folder

Key = Callable[[ListedProfile], Hashable]

_BY_PATH: Sequence[Key] = (
    lambda each: (each.name, each.format, each.layout, each.series),
    lambda each: (each.name, each.format),
    # A file's name may hold a job's number or the time. It is enough that each folder has one of the format.
    lambda each: (each.folder, each.format),
)
_BY_FORMAT: Sequence[Key] = (
    lambda each: (each.format, each.layout),
    lambda each: each.format,
    lambda each: (each.folder, each.format),
)


@dataclass
class Pair:
    name: str
    new: ListedProfile | None
    baselines: list[ListedProfile] = field(default_factory=list)


@dataclass
class Pairing:
    pairs: list[Pair]
    problems: list[Problem]
    baseline_count: int


def pair_profiles(new_path: str, baseline_paths: Sequence[str], options: Options) -> Pairing:
    # The baselines may lie within the new folder, as in `compare . --baseline baseline`.
    folders = [path for path in (new_path, *baseline_paths) if os.path.isdir(path)]
    options = replace(options, own_files=(*options.own_files, *folders))
    new, *baselines = listings = [list_profiles(path, options) for path in (new_path, *baseline_paths)]
    problems = list(dict.fromkeys(problem for listing in listings for problem in listing.problems))
    if not all(listing.profiles for listing in listings):
        return Pairing([], problems, len(baselines))
    pairs = [Pair(each.path if each.name == "." else each.name, each) for each in new.profiles]
    missing: dict[tuple[str, str], Pair] = {}
    for baseline in baselines:
        partners = _partners(new, baseline)
        if not partners and not (new.is_folder and baseline.is_folder):
            problems.append(_no_partner(new, baseline))
        for index, old in enumerate(baseline.profiles):
            if index in partners:
                pairs[partners[index]].baselines.append(old)
            elif new.is_folder and baseline.is_folder:
                missing.setdefault((old.name, old.format), Pair(old.name, None)).baselines.append(old)
    pairs = sorted([*pairs, *missing.values()], key=lambda pair: paths.natural_order(pair.name))
    _make_names_distinct(pairs)
    return Pairing(pairs, problems, len(baselines))


def _partners(new: Listing, baseline: Listing) -> dict[int, int]:
    """By the index of a baseline's profile, that of the new one."""
    forms = ([listing.profiles, *filter(None, [without_top_folder(listing)])] for listing in (new, baseline))
    keys = _BY_PATH if new.is_folder and baseline.is_folder else _BY_FORMAT
    return max((_matched(own, old, keys) for own, old in product(*forms)), key=len)


def _matched(new: list[ListedProfile], old: list[ListedProfile], keys: Sequence[Key]) -> dict[int, int]:
    # Two jobs of different names are not the same job, even where each is the only one.
    if len(new) == len(old) == 1 and "." in (new[0].folder, old[0].folder) and not _are_named_copies(new[0], old[0]):
        return {0: 0}
    partners: dict[int, int] = {}
    for key in keys:
        taken, in_old = set(partners.values()), _unique_by(key, old)
        for value, index in _unique_by(key, new).items():
            if index not in taken and value in in_old:
                partners.setdefault(in_old[value], index)
    # A saved profile may be named after the job that holds the run.
    for at, saved in ((at, each) for at, each in enumerate(old) if each.is_saved and at not in partners):
        within = [
            index
            for index, each in enumerate(new)
            if each.format == saved.format and each.name.startswith(f"{saved.name}/")
        ]
        if len(within) == 1 and within[0] not in partners.values():
            partners[at] = within[0]
    return partners


def _are_named_copies(new: ListedProfile, old: ListedProfile) -> bool:
    """In a folder, a saved profile's name is that of its job."""
    return any(one.is_saved and one.name != "." and other.folder != "." for one, other in ((new, old), (old, new)))


def _unique_by(key: Key, profiles: list[ListedProfile]) -> dict[Hashable, int]:
    counts = Counter(map(key, profiles))
    return {key(each): index for index, each in enumerate(profiles) if counts[key(each)] == 1}


def _no_partner(new: Listing, baseline: Listing) -> Problem:
    several = max(new, baseline, key=lambda listing: len(listing.profiles))
    names = listed(f"{each.path} ({each.format})" for each in several.profiles)
    return Problem(path=several.path, message=f"it holds several profiles, so name one: {names}")


def _make_names_distinct(pairs: list[Pair]) -> None:
    """One file can hold reports of two formats."""
    for detail in ("format", "layout", "series", "path"):
        counts = Counter(pair.name for pair in pairs)
        for pair in (pair for pair in pairs if counts[pair.name] > 1):
            if word := getattr(pair.new or pair.baselines[0], detail):
                pair.name += f" ({word})"
