import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import profrepair
from profrepair.analysis.comparison import table
from profrepair.analysis.comparison.profiles import compare_runs
from profrepair.engine.config.options import Options
from profrepair.engine.config.thresholds import CompareOptions, Thresholds
from profrepair.engine.load.soundness import judge
from profrepair.show.comparison import wording
from tests.comparing import GENERATED, row, said, tau_run, tau_text, verdicts
from tests.making import tau_profile
from tests.support import writable_copy


@pytest.fixture
def compare(tmp_path):
    """Each run is the rows of one rank, or a list of ranks."""

    def compare(*runs, **options):
        ranks = [run if isinstance(run, list) else [run] for run in runs]
        new, *baselines = (tau_run(tmp_path / f"run{at}", *each) for at, each in enumerate(ranks))
        return profrepair.compare(new, baselines, **options)

    return compare


@pytest.mark.parametrize(
    ("new", "changes"),
    [
        ({"a": 3300, "b": 100}, {}),
        ({"a": 3301, "b": 100}, {"a": "slower"}),
        ({"a": 3000, "b": 299}, {}),
        ({"a": 3000, "b": 300}, {"b": "slower"}),
        ({"a": 2728, "b": 100}, {}),
        ({"a": 2727, "b": 100}, {"a": "faster"}),
    ],
)
def test_a_row_must_pass_both_thresholds(compare, new, changes):
    comparison = compare({**new, "rest": 6900}, {"a": 3000, "b": 100, "rest": 6900})
    assert (verdicts(comparison), comparison.exit_status) == (changes, int("slower" in changes.values()))


def test_the_thresholds_can_be_set(compare):
    new, old = {"a": 1060, "b": 9000}, {"a": 1000, "b": 9000}
    assert compare(new, old, max_slowdown=5).ok
    assert verdicts(compare(new, old, max_slowdown=5, min_change=0.5)) == {"a": "slower"}
    assert compare(old, old, max_slowdown=0, min_change=0).ok


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf"), "10", True])
def test_a_wrong_threshold_is_refused(compare, value):
    with pytest.raises(profrepair.ProfrepairError, match=r"max.slowdown"):
        compare({"a": 1}, {"a": 1}, max_slowdown=value)


def test_one_slower_row_fails_where_the_total_did_not_move(compare):
    comparison = compare({"a": 700, "b": 300}, {"a": 500, "b": 500})
    assert (comparison.exit_status, verdicts(comparison)) == (1, {"a": "slower", "b": "faster"})


def test_a_slower_total_fails_where_no_row_grew_enough(compare):
    comparison = compare({f"f{at}": 130 for at in range(50)}, {f"f{at}": 100 for at in range(50)})
    assert (comparison.exit_status, verdicts(comparison)) == (1, {"host total": "slower"})


def test_a_renamed_routine_passes(compare):
    comparison = compare({"a": 700, "c": 300}, {"a": 700, "b": 300})
    assert (comparison.exit_status, verdicts(comparison)) == (0, {"b": "removed", "c": "added"})
    assert (row(comparison, "b").new, row(comparison, "c").baseline) == (None, None)


@pytest.mark.parametrize(
    ("new", "causes"),
    [
        ([(20, 200), (20, 200)], ("more-calls",)),
        ([(10, 200), (10, 200)], ("slower-calls",)),
        ([(10, 100), (10, 300)], ("slower-calls", "less-balanced")),
        ([(5, 50), (15, 150)], ("less-balanced",)),
        ([(5, 50), (5, 50)], ("fewer-calls",)),
        ([(10.8, 116), (10.8, 116)], ("more-calls", "slower-calls")),
    ],
)
def test_the_causes_are_told_apart(compare, new, causes):
    old = [{"a": (1000, 10000), "b": 30000}] * 2
    found = row(compare([{"a": (round(calls * 100), time * 100), "b": 30000} for calls, time in new], old), "a")
    times = [time * 100 for _, time in new]
    assert (found.causes, found.new, found.new_mean, found.new_maximum) == (
        causes,
        sum(times),
        np.mean(times),
        max(times),
    )


def test_the_maximum_is_that_of_a_rank_with_all_its_names(compare, monkeypatch):
    ranks = [{"a": 5, "a [THROTTLED]": 4, "b": 1}, {"a": 7, "b": 2}]
    for most in (table._MOST_CELLS, 0):
        monkeypatch.setattr(table, "_MOST_CELLS", most)
        assert [row(compare(ranks, ranks), name).new_maximum for name in ("a", "b", "host total")] == [9, 2, 10]


def test_several_baselines_give_their_median_and_their_range(compare):
    baselines = [{"a": time, "b": 10_000} for time in (1000, 1500, 900)]
    inside = compare({"a": 1400, "b": 10_000}, *baselines)
    a = row(inside, "a")
    assert (inside.exit_status, a.baseline, a.baseline_lowest, a.baseline_highest) == (0, 1000, 900, 1500)
    assert "too noisy to decide on a: they differ among themselves, by up to 67%" in said(inside)
    outside = compare({"a": 1501, "b": 10_000}, *baselines)
    assert (verdicts(outside), said(outside)) == ({"a": "slower"}, "")


def test_a_row_that_only_some_baselines_have_counts_as_zero_in_the_others(compare):
    comparison = compare({"a": 100, "b": 1000}, {"b": 1000}, {"a": 100, "b": 1000}, {"b": 1000})
    assert (comparison.exit_status, row(comparison, "a").baseline, row(comparison, "a").is_noisy) == (0, 0, True)


def test_an_ambiguous_match_is_compared_as_a_sum_and_named(compare):
    comparison = compare({"s_21_gpu": 500, "s_30_gpu": 900, "b": 9000}, {"s_19_gpu": 1000, "b": 9000})
    assert (verdicts(comparison), row(comparison, "s_*_gpu").is_ambiguous) == ({"s_*_gpu": "slower"}, True)
    assert "ambiguous" in said(comparison)


def test_idle_time_is_never_a_regression(tmp_path):
    run = writable_copy(GENERATED / "before/tau", tmp_path)
    lines = (run / "profile.0.0.1").read_text().splitlines(keepends=True)
    (at,) = (at for at, line in enumerate(lines) if line.startswith('".TAU application" '))
    words = lines[at].split(" ")
    words[4:6] = [str(float(word) + 50_000) for word in words[4:6]]
    (run / "profile.0.0.1").write_text("".join([*lines[:at], " ".join(words), *lines[at + 1 :]]))
    comparison = profrepair.compare(run, GENERATED / "before/tau")
    assert comparison.ok
    assert all(each.growth == 0 for each in (*comparison.rows, *comparison.totals))


def test_ignored_names_leave_the_total_and_make_no_other_row_more_sensitive(compare):
    new, old = {"void io(int) [{a.c} {1,0}]": 20_000, "b": 150}, {"void io(int) [{a.c} {1,0}]": 9900, "b": 100}
    for pattern in ("io", "void io(*", "*[{a.c}*"):
        comparison = compare(new, old, ignore_names=[pattern])
        assert (comparison.exit_status, [each.name for each in comparison.rows]) == (0, ["b"])
        assert (row(comparison, "host total").new, said(comparison)) == (150, "ignored, also in the total: io")
    assert compare(new, old, ignore_names=["i", "[io]o", "i?"]).exit_status == 1


def test_programs_that_share_only_main_and_mpi_cannot_be_compared(compare):
    common = {".TAU application": 10, "main": 10, "MPI_Init()": 5000, "MPI_Finalize()": 10}
    comparison = compare({**common, "a": 100, "b": 100}, {**common, "c": 100, "d": 100})
    assert (comparison.exit_status, "share almost no name" in said(comparison)) == (2, True)
    assert compare(common, common).ok


def test_the_metric(tmp_path):
    for name, time, cycles in (("old", 100, 5000), ("new", 100, 9000)):
        tau_run(tmp_path / name / "MULTI__PAPI_TOT_CYC", {"a": cycles}, metric="PAPI_TOT_CYC")
        tau_run(tmp_path / name / "MULTI__CPU_TIME", {"a": cycles}, metric="CPU_TIME")
        tau_run(tmp_path / name / "MULTI__TIME", {"a": time})
    new, old = tmp_path / "new", tmp_path / "old"
    assert [(each.metric, each.verdict) for each in profrepair.compare(new, old).rows] == [("TIME", "same")]
    (cycles,) = profrepair.compare(new, old, metric="papi_tot_cyc").rows
    assert (cycles.new, cycles.unit, cycles.verdict) == (9000, "count", "slower")
    assert "do not share the metric x" in said(profrepair.compare(new, old, metric="x"))
    assert profrepair.compare(new, old, metric="x").exit_status == 2
    assert profrepair.compare(tau_run(tmp_path / "clock", {"a": 100}, metric="GET_TIME_OF_DAY"), old).ok
    cpu, wall = tau_run(tmp_path / "cpu", {"a": 100}, metric="CPU_TIME"), tau_run(tmp_path / "wall", {"a": 100})
    counts = tau_run(tmp_path / "counts", {"a": 100}, metric="PAPI_TOT_CYC")
    for runs in ((cpu, wall), (counts, wall), (counts, counts)):
        comparison = profrepair.compare(*runs)
        assert (comparison.exit_status, "share no metric" in said(comparison)) == (2, True)


def test_another_executable_is_named_and_another_folder_is_not(tmp_path):
    old, moved, other = (tau_run(tmp_path / at[1], {"a": 1}, Executable=at) for at in ("/a/heat", "/b/heat", "/c/wave"))
    assert said(profrepair.compare(moved, old)) == ""
    assert said(profrepair.compare(other, old)) == "the executable differs: wave, and heat in the baseline"


def test_scaling(compare):
    four, two = [{"a": 550, "MPI_Allreduce()": 75}] * 4, [{"a": 980, "MPI_Allreduce()": 20}] * 2
    refused = compare(four, two)
    assert (refused.exit_status, "--scaling" in said(refused)) == (2, True)
    scaled = compare(four, two, scaling=True)
    total = row(scaled, "host total")
    assert (scaled.exit_status, total.speed_up, total.efficiency) == (0, 1.6, 0.8)
    assert (scaled.profiles[0].scaling, row(scaled, "a").speed_up) == ("from 2 to 4 ranks", 980 / 550)


def test_scaling_fails_only_where_the_run_both_takes_longer_and_costs_more(tmp_path):
    two, four = tau_run(tmp_path / "2", *[{"a": 1000}] * 2), tau_run(tmp_path / "4", *[{"a": 600}] * 4)
    assert profrepair.compare(two, four, scaling=True).ok
    assert profrepair.compare(tau_run(tmp_path / "8", *[{"a": 700}] * 8), four, scaling=True).exit_status == 1


def in_memory(*runs):
    judged = [judge(tau_profile(*ranks), "run", Options()) for ranks in runs]
    with np.errstate(all="ignore"):
        result = compare_runs("run", judged, Thresholds(), CompareOptions())
    return {each.name: each for each in (*result.rows, *result.totals)}


RANK = st.fixed_dictionaries({"a": st.integers(1, 10**9)}, optional=dict.fromkeys("bcd", st.integers(0, 10**9)))
RUNS = st.integers(1, 3).flatmap(lambda count: st.tuples(*[st.lists(RANK, min_size=count, max_size=count)] * 2))
FEWER = settings(max_examples=settings.default.max_examples // 2)
SWAPPED = {"slower": "faster", "faster": "slower", "added": "removed", "removed": "added"}


@FEWER
@given(RUNS)
def test_a_run_equals_itself(runs):
    assert {each.verdict for each in in_memory(runs[0], runs[0], runs[0]).values()} == {"same"}


@FEWER
@given(RUNS)
def test_swapping_the_runs_swaps_the_verdicts(runs):
    one, other = in_memory(*runs), in_memory(*runs[::-1])
    largest = max(one["host total"].baseline, one["host total"].new)
    for name, change in one.items():
        low, high = sorted([change.baseline or 0, change.new or 0])
        if high > 1.2 * low and high - low > 0.03 * largest:
            assert other[name].verdict == SWAPPED[change.verdict]


@pytest.mark.parametrize(("own_work", "status"), [(100, 0), (400, 1)], ids=["a faster host", "the same host"])
def test_a_longer_gpu_call_fails_only_with_the_hosts_total(tmp_path, own_work, status):
    for name, rows in {"old": (400, 600), "new": (own_work, 900)}.items():
        tau_run(tmp_path / name, dict(zip(["prepare", "cudaLaunchKernel"], rows, strict=True)))
        (tmp_path / name / "profile.0.0.1").write_bytes(tau_text({"relax": 1000}, **{"CUDA Device": 0}))
    comparison = profrepair.compare(tmp_path / "new", tmp_path / "old")
    assert (comparison.exit_status, "waiting for the GPU" in said(comparison)) == (status, not status)


def test_to_ignore_every_row_is_no_pass(compare):
    comparison = compare({"a": 900}, {"a": 100}, ignore_names=["*"])
    assert (comparison.exit_status, "no row to compare" in said(comparison)) == (2, True)


def test_the_first_line_tells_of_one_slow_rank(compare):
    comparison = compare([{"a": 2100}] + [{"a": 1100}] * 15, [{"a": 1100}] * 16)
    line = "".join(wording.headline(comparison, wording.sections(comparison)))
    assert (comparison.exit_status, line) == (0, "Nothing is slower in sum, but the slowest rank takes 91% longer.")
    assert "changed by +5.7%" in said(comparison)


def test_another_number_of_threads_says_nothing_of_the_balance(tmp_path):
    one, two = tau_run(tmp_path / "one", {"a": 2500}), tau_run(tmp_path / "two", {"a": 1500})
    (two / "profile.0.0.1").write_bytes(tau_text({"a": 500}))
    for comparison in (profrepair.compare(one, two), profrepair.compare(two, one)):
        assert [each.causes for each in comparison.totals] == [()]


def test_a_changed_signature_gets_a_note_and_no_match(compare):
    comparison = compare({"void halo(Grid &, int)": 1400, "a": 9000}, {"void halo(Grid &)": 700, "a": 9000})
    assert sorted(verdicts(comparison).values()) == ["added", "removed"]
    assert "halo(Grid &) with 700 µs, and the new run has" in said(comparison)
    assert said(compare({"void f(int)": 1400, "a": 9000}, {"void g(int)": 700, "a": 9000})) == ""


def test_a_generated_profile_keeps_its_label():
    assert "Generated by profrepair" in said(profrepair.compare(GENERATED / "same/tau", GENERATED / "before/tau"))
