"""Loads the ranks of a large TAU run in several processes, and gives the model that one process would."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from profrepair import paths
from profrepair.engine import workers
from profrepair.engine.discovery import Input
from profrepair.engine.harvest import Harvest
from profrepair.engine.intake import Intake
from profrepair.engine.options import Options
from profrepair.formats.base import Format, RunKey
from profrepair.formats.builder import ProfileBuilder

Builders = dict[tuple[type[Format], RunKey], ProfileBuilder]

_RANK = re.compile(r"profile(?:\.(?:0|[1-9]\d{0,8})){3}", re.ASCII)
_OWN_BUILDERS: Builders = defaultdict(ProfileBuilder)
"""A worker's, kept from batch to batch so that it learns each name once."""


def read_inputs(builders: Builders, options: Options, intake: Intake, inputs: Sequence[Input]) -> Harvest:
    """Only files that are each a thread of their own can be read apart. All else is read here, into `builders`."""
    ranks = [file for file in inputs if paths.base_name(file.path).startswith("profile.")]
    are_apart = len({paths.parent(file.path) for file in ranks}) == 1 and all(
        _RANK.fullmatch(paths.base_name(file.path)) and not file.is_stream for file in ranks
    )
    harvest = Harvest()
    if options.jobs != 1 and are_apart and len(ranks) > 1:
        try:
            read = partial(_read_apart, replace(intake, builder_for=None))
            apart = workers.read_all(read, ranks, options, meanwhile=_prepare_model)
        finally:
            _OWN_BUILDERS.clear()
        if _are_plain(apart):
            _merge(apart, builders)
            harvest, inputs = apart, [file for file in inputs if not paths.base_name(file.path).startswith("profile.")]
    harvest.absorb(workers.read_all(intake.read_files, inputs, replace(options, jobs=1)))
    return harvest


def _prepare_model() -> None:
    """Importing pydantic and compiling the validators takes as long as reading a hundred ranks."""
    builder = ProfileBuilder()
    builder.thread(0, 0, 0)
    builder.build("", "")


def _read_apart(intake: Intake, files: Sequence[Input]) -> Harvest:
    def builder_for(format: Format, path: str, name: str) -> ProfileBuilder:
        return _OWN_BUILDERS[type(format), format.run_of(path, name)]

    harvest = replace(intake, builder_for=builder_for).read_files(files)
    harvest.handovers += [(os.getpid(), key, builder.hand_over()) for key, builder in _OWN_BUILDERS.items()]
    return harvest


def _are_plain(harvest: Harvest) -> bool:
    """A file of such a name can hold any format, and the others have more to them than tables."""
    kinds = {(result.format.name, result.layout) for results in harvest.results.values() for result in results}
    return kinds <= {("tau", "text")}


def _merge(harvest: Harvest, builders: Builders) -> None:
    indexes: dict[object, list[int]] = defaultdict(list)
    for worker, key, handover in harvest.handovers:
        builders[key].take_over(handover, indexes[worker, key])
    harvest.handovers.clear()
