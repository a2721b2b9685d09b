"""A TAU text run, so that ParaProf opens a profile of any format."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from profrepair.analysis.losses import with_damage
from profrepair.analysis.selection import place_of
from profrepair.convert.conversion import Conversion, Part
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Severity
from profrepair.core.repairs import Mark, MarkKind
from profrepair.core.text import listed
from profrepair.engine.check.acceptances import is_loss
from profrepair.engine.config.rulebook import RULES
from profrepair.formats.api.common_rules import ACCEPTED_LOSS, DATA_LOST, ESTIMATED_VALUES
from profrepair.formats.tau.text.writer import IDLE_TIMER, text_run
from profrepair.model import Kind, Profile, Role, Symbol
from profrepair.names.display import readable


def to_tau(conversion: Conversion) -> Iterator[tuple[str, bytes]]:
    """The path of each file within the run, and its content."""
    extremes = [metric.name for metric in conversion.profile.metrics if metric.role.is_extreme]
    profile = _without_extremes(conversion.profile) if extremes else conversion.profile
    tables = [thread.timers for thread in profile.threads]
    if not any(np.isfinite(table.exclusive).any() or np.isfinite(table.inclusive).any() for table in tables):
        raise ProfrepairError(f"{profile.path}: it has no measured values for ParaProf to show; try --to json")
    if any(np.isnan(column).any() for table in tables for column in (table.calls, table.exclusive)):
        conversion.notes.append("TAU cannot leave a value out, so those that the profile does not give are 0")
    if profile.format != "tau":
        if any(symbol.repeats and symbol.parent is not None for symbol in profile.symbols):
            conversion.notes.append("the parts of a routine are written as its callpaths, so that they count once")
        if any(map(_is_annotation, profile.symbols)):
            conversion.notes.append("annotations have only their inclusive values, so that nothing counts twice")
            profile = _with_empty_annotations(profile)
        profile = profile.model_copy(update={"symbols": _as_timers(profile.symbols)})
    conversion.leave_out("TAU", [Part.LAUNCHES, Part.SNAPSHOTS, Part.STATISTICS, Part.RAW_FIELDS], *extremes)
    if doubts := conversion.doubts():
        profile = profile.model_copy(update={"metadata": {**profile.metadata, "Before conversion": doubts}})
    marks = list(_marks(profile, conversion.losses))
    others = [mark for mark in marks if mark.kind is not MarkKind.LOST]
    profile, whole = _with_losses_placed(profile, conversion.losses) if marks != others else (profile, set())
    yield from text_run(profile, lambda thread: others if place_of(thread) in whole else marks)


def _with_losses_placed(profile: Profile, repaired_with_loss: frozenset[str]) -> tuple[Profile, set[tuple[int, ...]]]:
    """The profile, with an empty thread for each one that is gone; and the places of those that lost nothing."""
    completed, damage = with_damage(profile)
    if damage.unplaced:
        return profile, set()
    losses = [
        each for each in profile.findings if is_loss(each) or each.rule in repaired_with_loss | {ACCEPTED_LOSS.name}
    ]
    ranks = {each.rank for each in losses} - {thread.node for thread in completed.threads if thread.lost_rows}
    whole = [thread for thread in completed.threads if not thread.lost_rows and thread.node not in ranks]
    return (completed, set(map(place_of, whole))) if len(whole) < len(completed.threads) else (profile, set())


def _without_extremes(profile: Profile) -> Profile:
    """TAU's viewers add up every metric, which gives nonsense for minima and maxima."""
    kept = [column for column, metric in enumerate(profile.metrics) if not metric.role.is_extreme]
    threads = []
    for thread in profile.threads:
        timers = thread.timers
        columns = {"exclusive": timers.exclusive[:, kept], "inclusive": timers.inclusive[:, kept]}
        threads.append(thread.model_copy(update={"timers": timers.model_copy(update=columns)}))
    return profile.model_copy(update={"metrics": [profile.metrics[column] for column in kept], "threads": threads})


def _is_annotation(symbol: Symbol) -> bool:
    return symbol.kind is Kind.REGION and symbol.repeats and symbol.parent is None


def _with_empty_annotations(profile: Profile) -> Profile:
    """ParaProf would rank them above the work that they enclose."""
    is_annotation = np.array(list(map(_is_annotation, profile.symbols)))
    threads = []
    for thread in profile.threads:
        timers = thread.timers
        inclusive = np.where(np.isnan(timers.inclusive), timers.exclusive, timers.inclusive)
        columns = {
            "exclusive": np.where(is_annotation[timers.symbol, None], 0, timers.exclusive),
            "inclusive": inclusive,
        }
        threads.append(thread.model_copy(update={"timers": timers.model_copy(update=columns)}))
    return profile.model_copy(update={"threads": threads})


def _as_timers(symbols: list[Symbol]) -> list[Symbol]:
    """ParaProf demangles nothing, finds a routine's source by its name, and adds up timers of one name."""
    seen: Counter[tuple[str, int | None]] = Counter()
    timers = []
    for symbol in symbols:
        # Only a callpath may have an arrow in its name, and it must keep them, or its time counts twice.
        parts = symbol.call_path if symbol.callers else [symbol.name]
        name, place = " => ".join(readable(part).replace("=>", "= >") for part in parts), ""
        if symbol.role is Role.IDLE:
            name = IDLE_TIMER
        elif symbol.kind is Kind.LINE and symbol.line:
            name = f"line {symbol.line}"
        elif symbol.kind is Kind.ROUTINE and symbol.file and symbol.line:
            place = f" [{{{symbol.file}}} {{{symbol.line},1}}-{{{symbol.line + (symbol.line_count or 1) - 1},1}}]"
        key = (name + place, symbol.parent if symbol.repeats else None)
        seen[key] += 1
        number = f" #{seen[key]}" if seen[key] > 1 else ""
        timers.append(symbol.model_copy(update={"name": name + number + place}))
    return timers


def _marks(profile: Profile, repaired_with_loss: frozenset[str]) -> Iterator[Mark]:
    """The new run is well formed, which must not hide that the old one was not whole. TAU's own marks carry over."""
    errors = {finding.rule for finding in profile.findings if finding.severity is Severity.ERROR}
    is_foreign = profile.format != "tau"
    if any(finding.rule == ACCEPTED_LOSS.name for finding in profile.findings):
        yield Mark(MarkKind.LOST, "converted from a profile with a loss that had been accepted")
    lossy = {rule.name for rule in RULES.values() if rule.means_lost_data}
    lossy |= {name for name in repaired_with_loss if RULES[name].means_lost_data is None}
    if losses := errors & (lossy | {DATA_LOST.name} if is_foreign else lossy):
        yield Mark(MarkKind.LOST, f"converted from a profile that was not whole: {listed(sorted(losses))}")
    if is_foreign and any(finding.rule == ESTIMATED_VALUES.name for finding in profile.findings):
        yield Mark(MarkKind.ESTIMATED, "converted from a profile in which a repair had estimated values")
