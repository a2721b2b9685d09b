"""Reports the files that a run has lost since `accept` listed them.

A run that lacks its last rank, its last thread or a whole metric looks complete, so no rule of a format can see this.
"""

import os

from profrepair.core import paths
from profrepair.core.text import listed, plural
from profrepair.engine.check.acceptances import Acceptances, is_loss, names_in
from profrepair.engine.check.runs import CheckedRun, folder_of
from profrepair.engine.input.stored_acceptances import place_of
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import DATA_LOST
from profrepair.formats.api.format import Run


def flag_lost_files(checked: CheckedRun, acceptances: Acceptances) -> None:
    run = checked.run
    if not (run.is_whole and run.key.path == folder_of(run) and acceptances.may_have_lost_files(run)):
        return
    if not (record := acceptances.latest_of(run)):
        return
    # A file that was compressed since has one more suffix.
    present = {form for name in names_in(run) for form in (name, name.rpartition(".")[0])}
    gone = [name for name in record.files if name not in present and not _exists(name, run)]
    if gone := _not_yet_reported(gone, checked):
        findings = Collector(run.key.path)
        findings.flag(
            DATA_LOST,
            f"the run lacks {plural(len(gone), 'file')} that it had when a loss was first accepted: {listed(gone, 4)}",
            effect="A viewer shows the rest as if it were the whole run.",
            remedy="Copy the files back, or accept this loss too with `profrepair accept PATH --reason TEXT`.",
        )
        checked.diagnoses = [*findings.diagnoses, *checked.diagnoses]


def _exists(name: str, run: Run) -> bool:
    """It may have been left out of the check."""
    path = place_of(name, folder_of(run))
    listing = run.folders.get(paths.parent(path))
    return os.path.exists(path) or (listing is not None and paths.base_name(path) in listing.files)


def _not_yet_reported(gone: list[str], checked: CheckedRun) -> list[str]:
    """The format itself reports a gap in the ranks."""
    run = checked.run
    if not any(is_loss(each.finding) and each.finding.path == run.key.path for each in checked.diagnoses):
        return gone
    ranks = {rank for file in run.files if (rank := run.format.rank_of(file.name)) is not None}
    highest = max(ranks, default=0)
    gone_ranks = {name: run.format.rank_of(paths.base_name(name)) for name in gone}
    return [name for name, rank in gone_ranks.items() if rank is None or rank in ranks or rank > highest]
