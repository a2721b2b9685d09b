import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import profrepair
from profrepair.formats.acc_time.records import Operation, Region, Routine, Timing
from profrepair.formats.acc_time.writer import render, write
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.model import Kind, Launches, MetricRole
from tests.support import CORPUS, FIXTURES, load, needs_corpus


def timing_of(times):
    return Timing(sum(times), max(times), min(times), sum(times) // len(times))


@st.composite
def operations(draw):
    kind = draw(st.sampled_from(["kernel", "reduction kernel", "copyin", "copyout"]))
    times = draw(st.lists(st.integers(0, 10**10), min_size=1, max_size=4))
    operation = Operation(kind, draw(st.integers(1, 9)), len(times), timing_of(times))
    if operation.is_kernel:
        operation.grid, operation.block = draw(st.sampled_from([("128", "32x4"), ("16-20", "1")]))
        operation.elapsed = timing_of([time + 7 for time in times])
    return operation


regions = st.builds(
    Region,
    st.sampled_from(["compute region", "data region", "update directive", "upload", "download"]),
    st.integers(1, 9),
    st.integers(1, 10**6),
    st.lists(operations(), max_size=3),
)
routines = st.builds(
    Routine,
    st.sampled_from(["main", "_Z4stepPdi", "(unknown)", "grid<double>::step(int, int)", "data"]),
    st.sampled_from([None, "/src/a.f90", "/my work/b.c"]),
    device_number=st.integers(0, 1),
    regions=st.lists(regions, min_size=1, max_size=3),
)


def reread(content, folder):
    (folder / "job.out").write_bytes(content)
    return load(folder / "job.out", format="acc-time")


def described(profile):
    """The model without its numbering of symbols, which follows the order of the file."""
    fields = [
        (thread.node, thread.context, profile.symbols[field.symbol].name, field.name, field.value)
        for thread in profile.threads
        for field in thread.raw_fields
    ]
    return sorted(map(repr, profile.rows())), sorted(fields)


@given(st.lists(st.lists(routines, min_size=1, max_size=3), min_size=1, max_size=2))
def test_what_is_written_is_clean_and_reads_back(tmp_path_factory, reports):
    folder = tmp_path_factory.mktemp("report")
    profile = reread(b"".join(map(render, reports)), folder)
    assert not profile.findings
    total = sum(each.device.total for report in reports for routine in report for each in routine.operations())
    assert sum(row.exclusive for row in profile.rows() if row.metric == "device_time" and not row.repeats) == total
    assert {row.name for row in profile.rows() if row.kind == "routine"} == {r.name for each in reports for r in each}
    again = reread(write(profile), folder)
    assert not again.findings
    assert described(again) == described(profile)


def test_a_report_is_written_as_the_runtime_prints_it():
    path = FIXTURES / "pgi/constructed/kernel-time-wrong/job.out"
    written = write(profrepair.load(path))
    assert written.count(b"\n") == 11
    assert written in path.read_bytes()


@needs_corpus
def test_a_real_report_is_written_back_byte_for_byte():
    path = CORPUS / "acc-time/junqjr+OpenACC/sources/TP_GoL/optm/step-3/gol.err"
    assert write(profrepair.load(path)) == path.read_bytes()


def profile_of_launches(durations, parent=True):
    builder = ProfileBuilder()
    routine = builder.symbol("sub", Kind.ROUTINE, file="/src/a.f90", repeats=True)
    region = builder.symbol("loop", Kind.REGION, line=18, parent=routine, repeats=True)
    kernel = builder.symbol("sub_19_gpu", Kind.KERNEL, line=19, parent=region if parent else None)
    thread = builder.thread(0, 0, 0)
    rows = [[3, np.nan, np.nan, np.nan], [3, np.nan, 31.5, 31.5]]
    thread.tables.add_timers([region, kernel], [builder.metric("device_time", MetricRole.DEVICE_TIME)], rows)
    thread.launches = Launches(symbol=[kernel] * len(durations), duration=durations)
    return builder.build("made", "acc-time")


def test_extremes_come_from_launches():
    assert b"device time(us): total=30 max=11 min=9 avg=10\n" in write(profile_of_launches([9.9, 10.4, 11.2]))


def test_nothing_is_made_up():
    with pytest.raises(profrepair.ProfrepairError, match="minimum and maximum time of sub_19_gpu"):
        write(profile_of_launches([9.9]))
    with pytest.raises(profrepair.ProfrepairError, match="part of no region"):
        write(profile_of_launches([9.9, 10.4, 11.2], parent=False))
