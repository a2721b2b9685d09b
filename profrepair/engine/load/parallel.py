"""Loads the files of a large run in several processes, and gives the model that one process would."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from profrepair.core import paths
from profrepair.engine.config.options import Options
from profrepair.engine.input.compression import without_suffix
from profrepair.engine.input.discovery import Input
from profrepair.engine.input.read_results import ReadResults
from profrepair.engine.input.reader import InputReader
from profrepair.engine.system import workers
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.format import Format, RunKey
from profrepair.formats.registry import FORMATS

# Each batch has to learn the run's names anew, so there are only enough of them to keep all workers busy.
_BATCHES_PER_WORKER = 3


class Builders(defaultdict[tuple[type[Format], RunKey], ProfileBuilder]):
    """A builder for each run."""

    def for_file(self, format: Format, path: str, name: str) -> ProfileBuilder:
        return self[type(format), format.run_of(path, name)]


def read_inputs(builders: Builders, options: Options, reader: InputReader, inputs: Sequence[Input]) -> ReadResults:
    """What cannot be read in other processes is read here, into `builders`."""
    read_results = ReadResults()
    for format in FORMATS if options.jobs != 1 else ():
        if len(files := _independent_files(format, inputs)) < 2:
            continue
        read = partial(_read_batch, replace(reader, builder_for=None))
        batches = list(
            workers.read_in_batches(
                read, files, options, meanwhile=_prepare_model, batches_per_worker=_BATCHES_PER_WORKER
            )
        )
        # The names promised this format, but any file can hold any.
        if all(kind is type(format) for _, built in batches for kind, _ in built):
            for results, built in batches:
                read_results.merge(results)
                for key, builder in built.items():
                    builders[key].merge(builder)
            done = set(files)
            inputs = [file for file in inputs if file not in done]
    for results in workers.read_in_batches(reader.read_files, inputs, replace(options, jobs=1)):
        read_results.merge(results)
    return read_results


def _independent_files(format: Format, inputs: Sequence[Input]) -> list[Input]:
    """The files of those runs in which no two files hold the same thread."""
    if not any(format.loads_in_parallel(paths.base_name(file.path)) for file in inputs):
        return []
    runs: dict[RunKey, list[Input]] = defaultdict(list)
    for file in inputs:
        runs[format.run_of(file.path, paths.base_name(without_suffix(file.path)))].append(file)
    return [
        file
        for files in runs.values()
        if len({paths.parent(file.path) for file in files}) == 1
        and all(format.loads_in_parallel(paths.base_name(file.path)) and not file.is_stream for file in files)
        for file in files
    ]


def _prepare_model() -> None:
    """Importing pydantic and compiling the validators takes as long as reading a hundred ranks."""
    builder = ProfileBuilder()
    builder.thread(0, 0, 0)
    builder.build("", "")


def _read_batch(reader: InputReader, files: Sequence[Input]) -> tuple[ReadResults, Builders]:
    builders = Builders(ProfileBuilder)
    return replace(reader, builder_for=builders.for_file).read_files(files), builders
