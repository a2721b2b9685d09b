"""Writing, then reading, gives the model back."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import profrepair
from profrepair.core.meaning import Kind
from profrepair.engine.repair.undoing import undo
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.pgprof.writer import tagged_bytes, text_bytes
from profrepair.model import MetricRole
from tests.support import load, measured_values

NAMES = st.from_regex(r"[a-z_][a-z_]{2,6}(<int>|::run|&)?", fullmatch=True)
# Each region holds the times of its kernels. Six digits survive the text layout.
REGIONS = st.lists(st.lists(st.integers(1, 9999), max_size=2), max_size=2)
ROUTINES = st.dictionaries(
    NAMES, st.tuples(st.integers(1, 10**9), st.integers(0, 999), REGIONS), min_size=1, max_size=4
)


def profile_of(routines, ranks):
    builder = ProfileBuilder()
    builder.metadata["label"] = 'generated -- by "profrepair"'
    metric = builder.metric("time", MetricRole.WALL_TIME)
    for rank in range(ranks):

        def add(name, kind, line, calls, time, tables=builder.thread(rank, 0, 0).tables, **place):  # noqa: B008
            symbol = builder.symbol(name, kind, file="a b/c.f90", line=line, **place)
            tables.add_timers([symbol], [metric], [calls, float("nan"), time, time])
            return symbol

        for index, (name, (calls, time, regions)) in enumerate(routines.items()):
            line = 20 * index + 1
            routine = add(name, Kind.ROUTINE, line, calls, time, line_count=18)
            for kernels in regions:
                line += 1
                region = add(
                    f"{name}:{line}", Kind.REGION, line, calls, sum(kernels) + 1, parent=routine, repeats=time > 0
                )
                for kernel in kernels:
                    line += 1
                    add(f"{name}_{line}_gpu", Kind.KERNEL, line, calls, kernel, parent=region, repeats=True)
    return builder.build("", "pgprof")


@pytest.mark.parametrize("write", [tagged_bytes, text_bytes])
@given(routines=ROUTINES, ranks=st.integers(1, 2))
def test_round_trip(write, routines, ranks):
    written = profile_of(routines, ranks)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "any.name")).write_bytes(write(written))
        read = profrepair.load(file)
    assert (read.findings, read.metadata["label"]) == ([], written.metadata["label"])
    assert read.symbols == written.symbols
    assert [(each.node, each.timers) for each in read.threads] == [(each.node, each.timers) for each in written.threads]
    assert write(read) == write(written)


@given(routines=ROUTINES, cut=st.floats(0.3, 1.5))
def test_a_safe_fix_moves_no_value_settles_and_is_undone(routines, cut):
    clean = tagged_bytes(profile_of(routines, 1))
    spoiled = re.sub(rb" *<linecount>.*\n", b"", clean).replace(b"<threadid>0", b"<threadid>1")
    spoiled = spoiled[: int(cut * len(spoiled))]
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "pgprof.out")).write_bytes(spoiled)
        before = measured_values(load(file))
        report = profrepair.fix(file)
        assert not report.problems
        assert measured_values(load(file)) == before
        assert not profrepair.fix(file).fixed
        if report.fixed:
            undo([str(file)])
        assert file.read_bytes() == spoiled
