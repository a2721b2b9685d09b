"""The relations that hold in a healthy profile. They rest on one real file, so each is applied only where it can."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from profrepair.core.text import duration, shorten
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import DOUBTFUL_VALUE, IMPOSSIBLE_VALUE, SUMS_DISAGREE
from profrepair.formats.pgprof import rules
from profrepair.formats.pgprof.records import Routine, RoutineKey, ThreadKey

# Times have six significant digits, and both a total and its parts are rounded.
_ROUNDING = 2e-5
# Constructors of static objects run outside main.
_OUTSIDE_MAIN = 0.01
_FEWEST_EXAMPLES = 3

SUMS_REMEDY = "Look for records that were deleted, repeated or edited."


class Shortfall(NamedTuple):
    """Parts that add up to less than their total. A known loss explains it."""

    line: int
    message: str


def check_values(routines: list[Routine], findings: Collector) -> list[Shortfall]:
    """Flag what is wrong in any case, and give what is wrong only if no record is known to be lost."""
    sound = [routine for routine in routines if _check_value_ranges(routine, findings) and not routine.is_tagged]
    for routine in sound:
        _check_order(routine, findings)
    _check_repeats(routines, findings)
    shortfalls = []
    sums = [found for routine in sound for found in _line_sums(routine)]
    for is_short, shortfall in sums or (_program_sums(sound) if len(sound) == len(routines) else ()):
        if is_short:
            shortfalls.append(shortfall)
        else:
            findings.flag(SUMS_DISAGREE, shortfall.message, line=shortfall.line, remedy=SUMS_REMEDY)
    _flag_unusual_routines([routine for routine in sound if lines_add_up(routine)], findings)
    return shortfalls


def ends_on_last_line(routine: Routine) -> bool:
    return routine.min_line_count == routine.line_count


def lines_add_up(routine: Routine) -> bool:
    return _has_timed_lines(routine) and not any(_line_sums(routine))


def has_room_for(routine: Routine, line: int, time: float) -> bool:
    """Could the routine's next line record have this line and time?"""
    if routine.line_count is not None and not 0 <= line - routine.key.line <= routine.line_count:
        return False
    last = routine.parts[-1] if routine.parts else None
    if not time or routine.has_accelerator_data:
        return True
    total = time + sum(each.time for each in routine.lines)
    return (last is None or line >= last.line) and (total <= routine.time or _agree(total, routine.time))


def are_of_one_run(routines: list[Routine]) -> bool:
    """No routine stands twice, and their times add up to the cost of `main`."""
    main, total = _main(routines), sum(routine.time for routine in routines)
    is_unique = len({routine.key for routine in routines}) == len(routines)
    return is_unique and main is not None and main.cost > 0 and _agree(total, main.cost)


def records_last_lines(routines: list[Routine]) -> bool:
    """Does this file, as `-Mprof=lines` does, have a record for the last line of every routine?"""
    examples = [each for each in routines if each.line_count and not each.is_tagged and lines_add_up(each)]
    ending_on_last_line = sum(map(ends_on_last_line, examples))
    ending_early = sum(each.min_line_count < (each.line_count or 0) for each in examples)
    return ending_on_last_line >= max(_FEWEST_EXAMPLES, 9 * ending_early)


def _agree(left: float, right: float, tolerance: float = _ROUNDING) -> bool:
    return math.isclose(left, right, rel_tol=tolerance, abs_tol=1e-9)


def _name(routine: Routine) -> str:
    return shorten(routine.key.name, 60)


def _check_value_ranges(routine: Routine, findings: Collector) -> bool:
    is_sound = True
    for record in routine.records:
        if 0 <= record.time <= record.cost < math.inf and 0 <= record.calls < math.inf:
            continue
        what = _name(routine) if isinstance(record, Routine) else f"line {record.line} of {_name(routine)}"
        values = {"count": record.calls, "time": record.time, "cost": record.cost}
        given = {name: value for name, value in values.items() if not (routine.is_tagged and math.isnan(value))}
        if impossible := [name for name, value in given.items() if not 0 <= value < math.inf]:
            fault = "negative" if given[impossible[0]] < 0 else "not finite"
            findings.flag(IMPOSSIBLE_VALUE, f"the {impossible[0]} of {what} is {fault}", line=record.profile_line)
            is_sound = False
        elif record.time > record.cost > 0 and not _agree(record.time, record.cost):
            # Sampling gives no cost, so a cost of 0 says nothing.
            message = f"the time of {what}, {duration(record.time)}, exceeds its cost, {duration(record.cost)}"
            findings.flag(DOUBTFUL_VALUE, message, line=record.profile_line)
    return is_sound


def _check_order(routine: Routine, findings: Collector) -> None:
    lines = routine.lines
    for before, line in pairwise(lines):
        if (line.line, line.statement) <= (before.line, before.statement) and not routine.has_accelerator_data:
            fault = "is repeated" if line.line == before.line else f"comes after line {before.line}"
            findings.flag(DOUBTFUL_VALUE, f"line {line.line} of {_name(routine)} {fault}", line=line.profile_line)
            return
    seen = set()
    for line in lines:
        if (block := dict(line.raw).get("block")) in seen:
            findings.flag(
                DOUBTFUL_VALUE, f"two lines of {_name(routine)} have the same block number", line=line.profile_line
            )
            return
        seen |= {block} - {None}


def _check_repeats(routines: list[Routine], findings: Collector) -> None:
    """A function of a header may stand twice in a healthy file, but not with the very same measurements."""
    last: dict[tuple[ThreadKey, RoutineKey], Routine] = {}
    for routine in routines:
        before = last.get((routine.thread, routine.key))
        if before and _are_equal(before, routine):
            findings.flag(DOUBTFUL_VALUE, f"routine {_name(routine)} is repeated", line=routine.profile_line)
        last[routine.thread, routine.key] = routine


def _are_equal(first: Routine, second: Routine) -> bool:
    if first.is_tagged or second.is_tagged:
        return [each.raw for each in first.records] == [each.raw for each in second.records]
    is_measured = bool(second.time) or second.has_accelerator_data
    return is_measured and (first.calls, first.time, first.cost) == (second.calls, second.time, second.cost)


def _has_timed_lines(routine: Routine) -> bool:
    return any(line.time or line.cost for line in routine.lines)


def _line_sums(routine: Routine) -> Iterator[tuple[bool, Shortfall]]:
    if not _has_timed_lines(routine):
        return
    lines = routine.lines
    for name, parts, total in (
        ("time", sum(line.time for line in lines), routine.time),
        ("cost", sum(line.cost for line in lines), routine.cost),
    ):
        if not _agree(parts, total) and parts:
            message = f"the lines of {_name(routine)} add up to {parts / 1e6:g} s, and its {name} is {total / 1e6:g} s"
            yield parts < total, Shortfall(routine.profile_line, message)
            return


def _main(routines: list[Routine]) -> Routine | None:
    return next((routine for routine in routines if routine.key.name in ("main", "MAIN", "MAIN_")), None)


def _program_sums(routines: list[Routine]) -> Iterator[tuple[bool, Shortfall]]:
    threads: dict[ThreadKey, list[Routine]] = defaultdict(list)
    for routine in routines:
        threads[routine.thread].append(routine)
    for members in threads.values():
        main, total = _main(members), sum(routine.time for routine in members)
        if main and main.cost and not _agree(total, main.cost, _OUTSIDE_MAIN):
            message = f"the routines' times add up to {duration(total)}, and main's cost is {duration(main.cost)}"
            yield total < main.cost, Shortfall(main.profile_line, message)


def _flag_unusual_routines(routines: list[Routine], findings: Collector) -> None:
    patterns: dict[str, Callable[[Routine], bool]] = {
        "the first line record of {} does not count its calls": lambda each: each.lines[0].calls == each.calls,
        "{} has no record for its last line": lambda each: each.min_line_count >= (each.line_count or 0),
    }
    for message, holds in patterns.items():
        exceptions = [routine for routine in routines if not holds(routine)]
        if len(routines) >= 10 * len(exceptions):
            for routine in exceptions:
                findings.flag(rules.UNUSUAL_LINES, message.format(_name(routine)), line=routine.profile_line)
