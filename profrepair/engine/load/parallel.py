"""Loads the ranks of a large TAU run in several processes, and gives the model that one process would."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from profrepair.core import paths
from profrepair.engine.config.options import Options
from profrepair.engine.input.discovery import Input
from profrepair.engine.input.read_results import ReadResults
from profrepair.engine.input.reader import InputReader
from profrepair.engine.system import workers
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.format import Format, RunKey

Builders = dict[tuple[type[Format], RunKey], ProfileBuilder]

_RANK = re.compile(r"profile(?:\.(?:0|[1-9]\d{0,8})){3}", re.ASCII)
_OWN_BUILDERS: Builders = defaultdict(ProfileBuilder)
"""A worker's, kept from batch to batch so that it learns each name once."""


def read_inputs(builders: Builders, options: Options, reader: InputReader, inputs: Sequence[Input]) -> ReadResults:
    """Only files that are each a thread of their own can be read apart. All else is read here, into `builders`."""
    ranks = [file for file in inputs if paths.base_name(file.path).startswith("profile.")]
    are_apart = len({paths.parent(file.path) for file in ranks}) == 1 and all(
        _RANK.fullmatch(paths.base_name(file.path)) and not file.is_stream for file in ranks
    )
    read_results = ReadResults()
    if options.jobs != 1 and are_apart and len(ranks) > 1:
        try:
            read = partial(_read_apart, replace(reader, builder_for=None))
            apart = workers.read_all(read, ranks, options, meanwhile=_prepare_model)
        finally:
            _OWN_BUILDERS.clear()
        if _are_plain(apart):
            _merge(apart, builders)
            read_results, inputs = (
                apart,
                [file for file in inputs if not paths.base_name(file.path).startswith("profile.")],
            )
    read_results.merge(workers.read_all(reader.read_files, inputs, replace(options, jobs=1)))
    return read_results


def _prepare_model() -> None:
    """Importing pydantic and compiling the validators takes as long as reading a hundred ranks."""
    builder = ProfileBuilder()
    builder.thread(0, 0, 0)
    builder.build("", "")


def _read_apart(reader: InputReader, files: Sequence[Input]) -> ReadResults:
    def builder_for(format: Format, path: str, name: str) -> ProfileBuilder:
        return _OWN_BUILDERS[type(format), format.run_of(path, name)]

    read_results = replace(reader, builder_for=builder_for).read_files(files)
    read_results.handovers += [(os.getpid(), key, builder.hand_over()) for key, builder in _OWN_BUILDERS.items()]
    return read_results


def _are_plain(read_results: ReadResults) -> bool:
    """A file of such a name can hold any format, and the others have more to them than tables."""
    kinds = {(result.format.name, result.layout) for results in read_results.results.values() for result in results}
    return kinds <= {("tau", "text")}


def _merge(read_results: ReadResults, builders: Builders) -> None:
    indexes: dict[object, list[int]] = defaultdict(list)
    for worker, key, handover in read_results.handovers:
        builders[key].take_over(handover, indexes[worker, key])
    read_results.handovers.clear()
