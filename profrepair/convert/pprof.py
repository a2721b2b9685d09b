"""The gzipped profile.proto of Google's pprof, which has nothing to do with TAU's pprof."""

import zlib
from collections.abc import Iterator
from functools import cache

import numpy as np

from profrepair.analysis.stacks import Stacks
from profrepair.convert.conversion import Conversion, Part
from profrepair.convert.protobuf import LARGEST, integer, message, packed, string
from profrepair.core.errors import ProfrepairError
from profrepair.model.totals import Totals, usual_metric

# The fields of the message Profile. Those of the small messages are named where they are written.
_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING, _COMMENT, _DEFAULT_TYPE = 1, 2, 3, 4, 5, 6, 13, 14
_GZIP = 16 + zlib.MAX_WBITS


class _Strings(dict[str, int]):
    def __missing__(self, text: str) -> int:
        index = self[text] = len(self)
        return index


def to_pprof(conversion: Conversion) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP)
    yield b"".join(map(compressor.compress, _fields(conversion))) + compressor.flush()


def _fields(conversion: Conversion) -> Iterator[bytes]:
    profile, stacks, strings = conversion.profile, conversion.stacks(), _Strings({"": 0})
    usual = usual_metric(profile, Totals(profile).cells) if conversion.metric is None else conversion.metric
    # pprof's values are whole numbers, and a GPU's times are finer than a microsecond.
    types = [(metric.name, "nanoseconds" if metric.unit == "us" else "count") for metric in profile.metrics]
    types.append(("samples" if conversion.of_samples else "calls", "count"))
    for name, unit in types:
        yield message(_SAMPLE_TYPE, integer(1, strings[name]), integer(2, strings[unit]))
    yield integer(_DEFAULT_TYPE, strings[types[-1 if usual is None else usual][0]])
    yield from _samples(conversion, stacks, strings, [1000 if unit == "nanoseconds" else 1 for _, unit in types])
    # Fields 7 to 9 say that functions, files and lines are known, so that pprof looks for no binary.
    yield message(_MAPPING, integer(1, 1), *(integer(flag, 1) for flag in (7, 8, 9)))
    for number, frame in enumerate(stacks.frames, 1):
        identity, line = integer(1, number), frame.line or 0
        yield message(_LOCATION, identity, integer(2, 1), message(4, identity, integer(2, line)))
        names = integer(2, strings[frame.title]), integer(3, strings[frame.name])
        yield message(_FUNCTION, identity, *names, integer(4, strings[frame.file or ""]), integer(5, line))
    conversion.note_depth(stacks)
    conversion.leave_out("pprof's format", Part)
    for comment in filter(None, [conversion.doubts(), *conversion.notes]):
        yield integer(_COMMENT, strings[comment])
    yield b"".join(string(_STRING, text) for text in strings)


def _samples(conversion: Conversion, stacks: Stacks, strings: _Strings, scales: list[int]) -> Iterator[bytes]:
    @cache
    def locations(stack: int) -> bytes:
        return packed(1, (frame + 1 for frame in reversed(stacks.frames_of(stack))))

    path, count = conversion.profile.path, 0
    for thread in conversion.profile.threads:
        found = stacks.of(thread)
        if (np.abs(found.values) >= np.divide(LARGEST, scales)).any():
            raise ProfrepairError(f"{path}: a value is too large for the 64-bit integers of pprof; try --to json")
        places = {"rank": thread.node, "context": thread.context, "thread": thread.thread, "device": thread.device}
        labels = b"".join(
            message(3, integer(1, strings[key]), integer(2, strings[str(value)]))
            for key, value in places.items()
            if value is not None
        )
        rows = zip(found.stacks.tolist(), np.rint(found.values * scales).astype(np.int64).tolist(), strict=True)
        yield b"".join(message(_SAMPLE, locations(stack), packed(2, values), labels) for stack, values in rows)
        count += len(found.stacks)
    if not count:
        raise ProfrepairError(f"{path}: it has no measured values for pprof to show; try --to json")
