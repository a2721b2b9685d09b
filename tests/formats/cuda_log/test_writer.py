import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import profrepair
from profrepair.core.meaning import Kind
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.cuda_log.writer import write_log
from profrepair.model import Launches
from tests.formats.cuda_log.samples import COUNTERS, KEY_VALUE, NVVP, faults_in, saved
from tests.support import load

TIMES = st.integers(1, 10**12).map(lambda ns: ns / 1000)
NAMES = st.text("aZ_09$.", max_size=40).map("k{}".format)
ROWS = st.tuples(NAMES, TIMES, TIMES, TIMES, st.none() | st.integers(0, 2**53))


def profile_of(rows, origin_ns=0):
    names, durations, cputimes, starts, counts = zip(*rows, strict=True)
    builder = ProfileBuilder()
    counters = {} if set(counts) == {None} else {"l2_read_misses": np.array(counts, float)}
    builder.thread(0, 1, 0).launches = Launches(
        symbol=[builder.symbol(name, Kind.KERNEL) for name in names],
        duration=durations,
        start=np.round(np.array(starts) - min(starts), 3),
        origin_ns=origin_ns,
        columns={"cputime": cputimes, **counters},
    )
    return builder.build("", "cuda-log")


@given(st.lists(ROWS, min_size=1, max_size=8), st.integers(0, 2**63), st.sampled_from(["csv", "key-value"]))
def test_writing_then_reading_gives_the_launches_back(tmp_path_factory, rows, origin_ns, layout):
    profile = profile_of(rows, origin_ns)
    again = load(saved(tmp_path_factory.getbasetemp(), write_log(profile, layout)))
    assert (again.layout, again.threads[0].launches) == (layout, profile.threads[0].launches)
    assert [symbol.name for symbol in again.symbols] == [symbol.name for symbol in profile.symbols]


@pytest.mark.parametrize(("log", "layout"), [(KEY_VALUE, "key-value"), (NVVP, "csv"), (COUNTERS, "csv")])
def test_it_writes_as_the_driver_does(tmp_path, log, layout):
    assert write_log(load(saved(tmp_path, log)), layout) == log


def test_the_label_is_kept_and_raises_nothing(tmp_path):
    path = saved(tmp_path, write_log(load(saved(tmp_path, NVVP)), "csv", generated="by a\ntest"))
    assert load(path).threads[0].metadata["warnings"] == "profrepair: generated: by a test"
    assert faults_in(profrepair.check(path, viewer="nvvp")) == set()


def test_a_name_that_would_break_a_row_is_refused():
    with pytest.raises(profrepair.ProfrepairError, match="cannot hold the name"):
        write_log(profile_of([("two\nlines", 1, 1, 1, None)]))
