"""Damages a healthy file, runs a safe `fix`, and holds the result against the original.

A format joins with a module in `readers/` that has `LAYOUTS`.
"""

import shutil
from collections import Counter
from enum import StrEnum
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from typing import NamedTuple

import profrepair
from tests.ground_truth.damage import DAMAGE, OUTPUT_LINES

LAYOUTS = {
    name: layout
    for module in sorted((Path(__file__).parent / "readers").glob("*.py"))
    for name, layout in import_module(f"tests.ground_truth.readers.{module.stem}").LAYOUTS.items()
}
LARGEST_FILE = 100_000


class Outcome(StrEnum):
    HARMLESS = "harmless"
    """`fix` changed nothing, the file passes, and its rows are the original's."""
    RESTORED = "restored"
    """`fix` changed it, it passes, and its rows are the original's."""
    MARKED = "marked"
    """`fix` changed it, and no error is left but `data-lost`."""
    WARNED = "warned"
    """No error is left, but there is a warning."""
    FAILS = "fails"
    """Another error is left, or the file is not recognised."""
    UNSEEN = "unseen"
    """`check` cannot see the damage: the file passes as it is, with other rows than the original's."""
    FALSE_PASS = "FALSE-PASS"
    INVENTED_ROW = "INVENTED-ROW"
    OWN_FAULT = "OWN-FAULT"
    UNSETTLED = "UNSETTLED"
    """A second `fix` would change it again, or a later `check` disagrees with what `fix` reported."""


FAULTS = {Outcome.FALSE_PASS, Outcome.INVENTED_ROW, Outcome.OWN_FAULT, Outcome.UNSETTLED}


class Trial(NamedTuple):
    """Its layout, kind of damage and seed make it again."""

    layout: str
    damage: str
    seed: int
    source: Path
    original: bytes
    other: bytes
    damaged: bytes


@cache
def _small_files(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and 1 < path.stat().st_size <= LARGEST_FILE)
    return {path: path.read_bytes() for path in paths}


def healthy_files(layout, folders, scratch):
    """The files of a layout that have rows and pass on their own, grouped by their folders."""
    groups = {}
    for folder in folders:
        for path, data in _small_files(folder).items():
            group = groups.get(path.parent, {})
            if len(group) < 4 and LAYOUTS[layout].is_one(data) and any(LAYOUTS[layout].rows(data)):
                report = profrepair.check(placed(layout, data, scratch).parent)
                if not report.problems and not _complaints(report):
                    groups[path.parent] = {**group, path: data}
    return list(groups.values())


def make_trial(layout, damage, seed, groups):
    random = Random(f"{layout} {damage} {seed}")
    group = random.choice(groups)
    source = random.choice(list(group))
    # Another rank of the same run where there is one, since that is the hardest to tell apart.
    others = [data for path, data in group.items() if path != source] or list(random.choice(groups).values())
    other = random.choice(others)
    return Trial(layout, damage, seed, source, group[source], other, DAMAGE[damage](group[source], other, random))


def placed(layout, data, scratch):
    folder = scratch / "run"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    path = folder / LAYOUTS[layout].file_name
    path.write_bytes(data)
    return path


def run_trial(trial, scratch):
    """The outcome, and what shows it. The repaired file stays in `scratch`."""
    path = placed(trial.layout, trial.damaged, scratch)
    report = profrepair.fix(path.parent)
    if own := [problem.message for problem in report.problems if "fault" in problem.message]:
        return Outcome.OWN_FAULT, own
    result = path.read_bytes()
    is_changed = result != trial.damaged
    if is_changed:
        later = profrepair.check(path.parent)
        if _complaints(later) != _complaints(report) or any(finding.fix == "safe" for finding in later.findings):
            return Outcome.UNSETTLED, later.findings
        if invented := _invented_rows(trial, result):
            return Outcome.INVENTED_ROW, invented
    complaints = _complaints(report)
    errors = {rule for rule, severity in complaints if severity == "error"}
    if report.problems or errors:
        return Outcome.MARKED if errors == {"data-lost"} and not report.problems else Outcome.FAILS, complaints
    if complaints:
        return Outcome.WARNED, complaints
    rows, original = _rows(trial, result), _rows(trial, trial.original)
    if rows in _right_results(trial):
        return Outcome.RESTORED if is_changed else Outcome.HARMLESS, None
    return Outcome.FALSE_PASS if is_changed else Outcome.UNSEEN, {"gone": original - rows, "new": rows - original}


def _complaints(report):
    return {(finding.rule, str(finding.severity)) for finding in report.findings if finding.severity != "note"}


def _right_results(trial):
    original, other = _rows(trial, trial.original), _rows(trial, trial.other)
    if trial.damaged == trial.original + trial.other:
        # Whole files joined with `cat` are valid in some formats.
        return [original + other]
    # A longer write over it leaves nothing of the original.
    return [original, other] if trial.other.startswith(trial.damaged) else [original]


def _invented_rows(trial, result):
    """A row that the damage itself left well formed is not one that `fix` invented."""
    known = _rows(trial, trial.original) + _rows(trial, trial.damaged)
    if trial.damage.startswith("written"):
        known += _rows(trial, trial.other)
    return [row for row in _rows(trial, result) if row not in known]


def _rows(trial, data):
    layout = LAYOUTS[trial.layout]
    rows = layout.rows(data)
    return Counter(row._replace(name=_joined(row.name)) if layout.names_hold_line_breaks else row for row in rows)


def _joined(name):
    """Without blanks, which stand for line breaks, and without a line of output that looks like part of it."""
    name = b"".join(name.split())
    for line in OUTPUT_LINES:
        name = name.replace(b"".join(line.split()), b"")
    return name
