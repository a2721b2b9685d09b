from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profrepair.analysis.stacks import GAP, Stacks
from tests.making import RECORDED, plain_total, tau_profile
from tests.support import load

ROOT = ".TAU application"


def folded(profile, of_samples=False):
    stacks, found = Stacks(profile, of_samples), Counter()
    for thread in profile.threads:
        for stack, values in zip(*stacks.of(thread), strict=True):
            found[tuple(stacks.frames[frame].title for frame in stacks.frames_of(stack))] += values[0]
    return dict(found)


@pytest.mark.parametrize(
    "run", ["flat", "callpath", "callpath2", "gpu-callpath", "sampled", "threads", "full-disk-rows"]
)
def test_nothing_counts_twice(run):
    profile = load(RECORDED / run)
    assert sum(folded(profile).values()) == pytest.approx(plain_total(profile), rel=1e-12)


def test_whole_callpaths_begin_at_the_root():
    stacks = folded(load(RECORDED / "callpath"))
    assert {stack[0] for stack in stacks} == {ROOT}
    assert stacks[ROOT, "taupreload_main", "step", "halo", "MPI_Sendrecv()"] == 22482


def test_cut_callpaths_stand_under_a_gap():
    stacks = folded(load(RECORDED / "callpath2"))
    assert (GAP, "halo", "MPI_Sendrecv()") in stacks
    assert {stack for stack in stacks if stack[0] != GAP} == {(ROOT,), (ROOT, "taupreload_main")}


def test_cut_callpaths_are_told_without_a_root_timer():
    profile = tau_profile({"main": 1, "a": 2, "b": 4, "main => a": 2, "a => b": 4})
    assert folded(profile) == {("main",): 1, ("main", "a"): 2, (GAP, "a", "b"): 4}


def test_a_throttled_timer_keeps_its_callpaths():
    profile = tau_profile({ROOT: 1, "tiny [THROTTLED]": 5, f"{ROOT} => tiny": 5})
    assert folded(profile) == {(ROOT,): 1, (ROOT, "tiny [THROTTLED]"): 5}


def test_plain_rows_decide_where_callpaths_disagree():
    profile = tau_profile(
        {ROOT: 1, "less": 5, "more": 5, f"{ROOT} => less": 3, f"{ROOT} => more": 9, f"{ROOT} => x": 2}
    )
    assert folded(profile) == {(ROOT,): 1, (ROOT, "less"): 3, (GAP, "less"): 2, (GAP, "more"): 5}


def test_samples_are_a_set_of_their_own():
    stacks = folded(load(RECORDED / "sampled"), of_samples=True)
    assert {stack[:2]: value for stack, value in stacks.items()} == {
        (GAP, "worker"): 1171889,
        (GAP, "tiny [THROTTLED]"): 1140031,
    }


NAMES = st.lists(st.sampled_from([ROOT, "a", "b", "[SAMPLE] s", "[CONTEXT] a"]), min_size=1, max_size=3).map(
    " => ".join
)


@given(st.lists(st.dictionaries(NAMES, st.integers(0, 100), min_size=1), min_size=1, max_size=3))
def test_any_rows_add_up_to_the_plain_ones(ranks):
    profile = tau_profile(*ranks)
    assert sum(folded(profile).values()) == pytest.approx(plain_total(profile))


@given(st.lists(st.dictionaries(NAMES, st.integers(0, 100)), min_size=1, max_size=4))
def test_threads_in_a_batch_do_not_affect_each_other(ranks):
    profile = tau_profile(*ranks)
    stacks = Stacks(profile)
    ((owners, together),) = stacks.of_threads(profile.threads)
    for index, alone in enumerate(map(stacks.of, profile.threads)):
        assert together.stacks[owners == index].tolist() == alone.stacks.tolist()
        assert together.values[owners == index].tolist() == alone.values.tolist()
