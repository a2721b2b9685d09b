"""What a reader must know beside the figures."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from profrepair.analysis.comparison.runs import ComparedRun
from profrepair.analysis.facts import label_text
from profrepair.core.comparison import Change
from profrepair.core.paths import base_name
from profrepair.core.text import duration, listed, plural, shorten
from profrepair.engine.load.soundness import JudgedRun
from profrepair.model import Profile, Side
from profrepair.names.identity import identity_of

# What profilers write where they do not know the model.
_NO_MODEL = re.compile(
    r"(?i)(?:|nvidia|radeon|unknown device|(?:\S*gpu|cuda device|opencl device)[ :]?\d*|\S*/device:.*)"
)
_LONGEST_NAME = 60
_MOST_RENAMES = 3


def names_of(rows: Sequence[Change] | Sequence[str]) -> str:
    return listed((shorten(row if isinstance(row, str) else row.name, _LONGEST_NAME) for row in rows), 4)


def differences(runs: Sequence[ComparedRun]) -> Iterator[str]:
    """`runs` has the new run first."""
    for subject, read in (("device", _devices), ("processor", _processors), ("executable", _executables)):
        new, *baselines = (read(run.profile) for run in runs)
        if new and (others := {name for each in baselines if each and not _are_alike(new, each) for name in each}):
            yield f"the {subject} differs: {listed(sorted(new), 3)}, and {listed(sorted(others), 3)} in the baseline"


def _are_alike(one: set[str], other: set[str]) -> bool:
    def plain(names: set[str]) -> set[str]:
        # nvprof puts a device's number after its name.
        return {re.sub(r"^nvidia | \(\d+\)$", "", name.lower()) for name in names}

    return plain(one) == plain(other)


def _devices(profile: Profile) -> set[str]:
    return {each.device for each in profile.threads if each.device and not _NO_MODEL.fullmatch(each.device)}


def _processors(profile: Profile) -> set[str]:
    return _recorded(profile, "CPU Type")


def _executables(profile: Profile) -> set[str]:
    named = _recorded(profile, "Executable", "executable", "program")
    commands = (command.strip().partition(" ")[0] for command in _recorded(profile, "Command", "command"))
    return set(map(base_name, named or commands))


def _recorded(profile: Profile, *keys: str) -> set[str]:
    places = (profile.metadata, *(thread.metadata for thread in profile.threads))
    return {metadata[key] for metadata in places for key in keys if metadata.get(key)}


def on_ranks_left_out(runs: Sequence[JudgedRun], left_out: dict[int, JudgedRun]) -> Iterator[str]:
    for run in (run for run in runs if run.has_accepted_loss):
        if ranks := [str(rank) for rank, lossy in left_out.items() if lossy is run]:
            which = f"rank {ranks[0]} is" if len(ranks) == 1 else f"ranks {listed(ranks)} are"
            yield f"{which} left out of every run, because {run.path} lost data there and that was accepted"
        elif not left_out:
            yield f"{run.path} lost data, which was accepted. No rank is known to be damaged, so none is left out"


def on_rows(changes: Sequence[Change], totals: Sequence[Change]) -> Iterator[str]:
    if ambiguous := [row for row in changes if row.is_ambiguous]:
        yield (
            f"ambiguous: the names under {names_of(ambiguous)} cannot be matched one to one, "
            f"so {'their sum is' if len(ambiguous) == 1 else 'their sums are'} compared"
        )
    if noisy := [row for row in (*totals, *changes) if row.is_noisy and row.verdict == "same"]:
        widest = max((row.baseline_highest or 0) / (row.baseline_lowest or float("nan")) for row in noisy)
        by = f", by up to {widest - 1:.0%}" if widest == widest else ""
        yield f"the baselines are too noisy to decide on {names_of(noisy)}: they differ among themselves{by}"
    for total in totals:
        if growth := unjudged_growth(total):
            yield (
                f"the {total.name} is less balanced: its maximum grew by {growth:.0%}. "
                f"Only its sum is judged, which changed by {total.growth / (total.baseline or 1):+.1%}"
            )


def unjudged_growth(total: Change) -> float | None:
    """By what share the slowest rank or thread grew, where the sum of all passes."""
    if total.verdict == "slower" or "less-balanced" not in total.causes or not total.baseline_maximum:
        return None
    growth = (total.new_maximum or 0) / total.baseline_maximum - 1
    return growth if growth >= 0.01 else None


def on_possible_renames(changes: Sequence[Change], totals: Sequence[Change], least: float) -> Iterator[str]:
    """An overload that went and one that came may be one routine. They count with the share `least` of the total."""
    wholes: dict[str, float] = {total.side: total.baseline or 0 for total in totals}
    groups: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for row in (row for row in changes if row.verdict in ("added", "removed")):
        groups[row.side, identity_of(row.full_name).code.stem].append(row)

    def described(rows: Sequence[Change]) -> str:
        value = sum(abs(row.growth) for row in rows)
        return f"{names_of(rows)} with {duration(value) if rows[0].unit == 'us' else f'{value:,.0f}'}"

    notes = []
    for (side, _), rows in groups.items():
        gone, new = ([row for row in rows if row.verdict == verdict] for verdict in ("removed", "added"))
        if gone and new and abs(rows[0].growth) >= least * wholes[side]:
            notes.append(
                f"the baseline has {described(gone)}, and the new run has {described(new)}. "
                "They may be the same code, but they are not matched, and count only through the total"
            )
    yield from notes[:_MOST_RENAMES]


def on_labels(runs: Sequence[ComparedRun]) -> Iterator[str]:
    """A generated profile must not pass for a profiler's own."""
    paths: dict[str, list[str]] = defaultdict(list)
    for run in runs:
        if label := label_text(run.profile):
            paths[label].append(run.path)
    for label, own in paths.items():
        yield f"the label of {'every run' if len(own) == len(runs) else listed(own, 3)}: {label.rstrip('.')}"


def on_longer_waits(gpu_calls: Sequence[Change]) -> Iterator[str]:
    if gpu_calls:
        names = names_of(gpu_calls)
        yield f"{names} took longer, but the host's total did not grow, so that counts as waiting for the GPU"


def on_unshared_kernels(names: Sequence[str], runs: Sequence[ComparedRun]) -> str:
    formats = listed(dict.fromkeys(run.profile.format for run in runs))
    rest = f"; left out: {plural(len(names), 'kernel')}, {names_of(names)}" if names else ""
    return f"the formats differ ({formats}), so only the kernels that both hold are compared{rest}"


def on_sides_left_out(runs: Sequence[ComparedRun], compared: Collection[Side]) -> Iterator[str]:
    for side, rows in ((Side.DEVICE, "kernels and copies"), (Side.HOST, "routines on the host")):
        if side not in compared and side in runs[0].sides and (runs[0].sides[side].exclusive > 0).any():
            yield f"the {rows} are not compared, because not every run has this metric for them"
