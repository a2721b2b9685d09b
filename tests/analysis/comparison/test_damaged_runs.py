"""A run that lost data looks faster, and must never pass."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import profrepair
from tests.comparing import GENERATED, NSYS, row, said, tau_run, tau_text, verdicts
from tests.making import RECORDED, saved
from tests.support import FIXTURES, load, rules_of, writable_copy

RANKS = [{"a": 1000 * (rank + 1), "b": 500, "c": 200} for rank in range(4)]


def cut(file, rows=1):
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[: 2 + rows]))


@pytest.fixture
def runs(tmp_path):
    return tau_run(tmp_path / "new", *RANKS), tau_run(tmp_path / "old", *RANKS)


def test_a_cut_rank_is_refused_on_either_side_and_after_its_repair(runs):
    new, old = runs
    cut(new / "profile.1.0.0")
    for comparison in (
        profrepair.compare(new, old),
        profrepair.compare(old, [old, new]),
        profrepair.compare(new, old, scaling=True),
    ):
        assert (comparison.exit_status, comparison.rows, comparison.totals) == (2, (), ())
        assert "profile.1.0.0:4: the file ends after 1 of its 3 timers" in said(comparison)
        assert f"profrepair fix {new} && profrepair accept {new}" in said(comparison)
    profrepair.fix(new)
    assert "(data-lost)" in said(profrepair.compare(new, old))
    assert profrepair.compare(saved(load(new), new.parent / "new.json"), old).exit_status == 2


@pytest.mark.parametrize("unsafe", [False, True])
@pytest.mark.parametrize(
    ("rank", "damage"),
    [(0, cut), (1, cut), (1, Path.unlink), (0, Path.unlink), (3, lambda file: file.write_bytes(b""))],
)
def test_an_accepted_loss_leaves_the_rank_out_of_both_runs(runs, rank, damage, unsafe):
    new, old = runs
    damage(new / f"profile.{rank}.0.0")
    profrepair.fix(new, unsafe=unsafe)
    assert profrepair.compare(new, old).exit_status == 2
    profrepair.accept(new, "the node died")
    for comparison in (
        profrepair.compare(new, old),
        profrepair.compare(old, saved(load(new), new.parent / "new.json")),
    ):
        assert (comparison.exit_status, comparison.profiles[0].ranks_left_out) == (0, (rank,))
        assert row(comparison, "a").baseline == row(comparison, "a").new == 10_000 - 1000 * (rank + 1)
        assert f"rank {rank} is left out" in said(comparison)


def test_a_slowdown_is_found_beside_an_accepted_loss(runs):
    new, old = runs
    cut(new / "profile.3.0.0", 0)
    tau_run(new, {**RANKS[0], "b": 1000})
    profrepair.fix(new, unsafe=True)
    profrepair.accept(new, "known")
    assert verdicts(profrepair.compare(new, old)) == {"b": "slower"}


def test_an_accepted_loss_covers_no_other(runs):
    new, old = runs
    cut(new / "profile.1.0.0")
    (new / "profile.3.0.0").unlink()
    profrepair.fix(new)
    profrepair.accept(new, "the cut")
    assert "has 2 ranks" in said(profrepair.compare(new, old))
    profrepair.accept(new, "the last rank", expect_ranks=4)
    comparison = profrepair.compare(new, old)
    assert (comparison.exit_status, comparison.profiles[0].ranks_left_out) == (0, (1, 3))


def test_an_accepted_loss_of_the_only_rank_leaves_nothing_to_compare(tmp_path):
    new, old = tau_run(tmp_path / "new", RANKS[0]), tau_run(tmp_path / "old", RANKS[0])
    cut(new / "profile.0.0.0")
    profrepair.fix(new, unsafe=True)
    profrepair.accept(new, "known")
    comparison = profrepair.compare(new, old)
    assert (comparison.exit_status, "no rank" in said(comparison)) == (2, True)


def test_to_ignore_a_loss_accepts_it_and_to_select_other_rules_does_not(runs, tmp_path):
    new, old = runs
    cut(new / "profile.1.0.0")
    profrepair.fix(new)
    (settings := tmp_path / "profrepair.toml").write_text('select = ["wrong-threadid"]')
    assert profrepair.compare(new, old, settings=settings).exit_status == 2
    settings.write_text('ignore = ["data-lost"]')
    comparison = profrepair.compare(new, old, settings=settings)
    assert (comparison.exit_status, comparison.profiles[0].ranks_left_out) == (0, (1,))


def test_errors_that_leave_the_times_right_do_not_stop_it(tmp_path):
    whole = GENERATED / "before/pgprof.out"
    content = re.sub(rb" *<linecount>.*\n", b"", whole.read_bytes()).replace(b"<threadid>0", b"<threadid>1")
    (tmp_path / "pgprof.out").write_bytes(content)
    assert rules_of(profrepair.check(tmp_path), "error") == {"wrong-threadid", "missing-linecount"}
    comparison = profrepair.compare(tmp_path, whole)
    assert (comparison.exit_status, verdicts(comparison)) == (0, {})


def test_damaged_user_events_do_not_stop_it():
    for case in (FIXTURES / "rules/garbage-event").iterdir():
        assert not profrepair.check(case).ok
        assert profrepair.compare(case, case).ok


@pytest.mark.parametrize(
    "rule", ["unclosed-timer", "stale-file", "kernel-time-mismatch", "wrong-arithmetic", "kernels-dropped"]
)
def test_errors_that_make_the_times_wrong_do(rule):
    cases = [case for case in (FIXTURES / "rules" / rule).iterdir() if not profrepair.check(case, select=[rule]).ok]
    assert cases
    for case in cases:
        comparison = profrepair.compare(case, case)
        assert (comparison.exit_status, f"({rule})" in said(comparison)) == (2, True)


def test_a_lost_last_thread_is_refused(runs, tmp_path):
    new, old = runs
    (old / "profile.2.0.1").write_bytes(tau_text({"a": 3000}))
    comparison = profrepair.compare(new, old)
    assert (comparison.exit_status, "1 host thread fewer" in said(comparison)) == (2, True)
    assert profrepair.compare(new, old, scaling=True).profiles[0].scaling == "from 5 to 4 threads"
    (writable_copy(GENERATED / "before/tau", tmp_path) / "profile.0.0.1").unlink()
    assert profrepair.compare(tmp_path / "tau", GENERATED / "before/tau").exit_status == 2


def test_baselines_of_different_sizes_are_refused(runs, tmp_path):
    comparison = profrepair.compare(runs[0], [runs[1], tau_run(tmp_path / "small", *RANKS[:3])], scaling=True)
    assert (comparison.exit_status, "the baselines differ" in said(comparison)) == (2, True)


def test_a_log_that_is_cut_at_the_end_of_a_line_is_told_from_a_shorter_run(tmp_path):
    lines = (GENERATED / "same/cuda_profile_0.log").read_bytes().splitlines(keepends=True)
    log, old = tmp_path / "cuda_profile_0.log", GENERATED / "before/cuda_profile_0.log"
    log.write_bytes(b"".join(lines[:60]))
    assert profrepair.check(log).ok
    comparison = profrepair.compare(log, old)
    assert (comparison.exit_status, "may be cut short" in said(comparison)) == (2, True)
    log.write_bytes(b"".join([*lines[:60], lines[-1]]))
    assert row(profrepair.compare(log, old), "sub_19_gpu").causes == ("fewer-calls",)
    assert profrepair.compare(log, old).ok


@pytest.mark.parametrize(
    ("whole", "kept"),
    [
        (GENERATED / "before/job.out", lambda lines: lines[:12]),
        (FIXTURES / "nvprof/constructed/summary.txt", lambda lines: lines[:6] + lines[7:]),
        (FIXTURES / "nvprof/constructed/trace.txt", lambda lines: lines[:7]),
    ],
)
def test_a_printed_report_that_lost_rows_does_not_pass(whole, kept, tmp_path):
    (part := tmp_path / whole.name).write_bytes(b"".join(kept(whole.read_bytes().splitlines(keepends=True))))
    assert profrepair.check(part).ok
    assert profrepair.compare(whole, whole).ok
    assert profrepair.compare(part, whole).exit_status == 2


def test_lost_rows_count_where_a_saved_profile_has_no_finding(runs, tmp_path):
    new, old = runs
    cut(new / "profile.1.0.0")
    part = saved(load(new).model_copy(update={"findings": []}), tmp_path / "new.json")
    assert "lost rows" in said(comparison := profrepair.compare(part, old))
    assert comparison.exit_status == 2


def test_a_summary_says_that_it_cannot_count_ranks():
    assert "only the sum of all ranks" in said(profrepair.compare(RECORDED / "summary", RECORDED / "merged"))


def test_a_dump_with_fewer_calls_does_not_pass_for_the_final_profile(tmp_path):
    old = tau_run(tmp_path / "old", {"a": (10, 1000)})
    (tau_run(tmp_path / "new", {"a": (6, 600)}) / "profile.0.0.0").rename(tmp_path / "new/dump.0.0.0")
    comparison = profrepair.compare(tmp_path / "new", old)
    assert (comparison.exit_status, "may lack data" in said(comparison)) == (2, True)
    assert profrepair.compare(tmp_path / "new", tmp_path / "new").ok


def values(path):
    return sorted(
        (each.name, each.calls or 0, each.exclusive or 0) for each in load(path).totals() if each.role != "repeat"
    )


WHOLE = [RECORDED / "flat", RECORDED / "merged", GENERATED / "before/tau", NSYS / "before1.sqlite"]
WHOLE += [
    GENERATED / "before" / name
    for name in ("cuda_profile_0.log", "csv/cuda_profile_0.log", "pgprof.out", "text/pgprof.out")
]


@settings(max_examples=settings.default.max_examples // 2)
@given(st.sampled_from(WHOLE), st.data())
def test_a_run_that_lost_rows_or_ranks_never_passes(whole, data):
    with tempfile.TemporaryDirectory() as folder:
        run = writable_copy(whole, folder)
        file = data.draw(st.sampled_from(sorted(run.iterdir()))) if run.is_dir() else run
        content = file.read_bytes()
        line_ends = [at + 1 for at, byte in enumerate(content[:20_000]) if byte == 10]
        size = data.draw(st.integers(0, len(content) - 1) | st.sampled_from(line_ends) | st.none())
        file.unlink() if size is None else file.write_bytes(content[:size])
        if data.draw(st.booleans()):
            profrepair.fix(run, unsafe=data.draw(st.booleans()))
        if profrepair.compare(run, whole).ok:
            assert values(run) == values(whole)


@pytest.mark.parametrize("baseline", ["tau", "job.out", "pgprof.out"])
def test_a_cut_log_does_not_pass_against_another_format(baseline, tmp_path):
    lines = (GENERATED / "slower/csv/cuda_profile_0.log").read_bytes().splitlines(keepends=True)
    for count in (7, 80):
        (log := tmp_path / "cut.log").write_bytes(b"".join(lines[:count]))
        comparison = profrepair.compare(log, GENERATED / "before" / baseline)
        assert (comparison.exit_status, "may be cut short" in said(comparison)) == (2, True)


def test_a_log_of_fewer_steps_passes_against_another_format(tmp_path):
    lines = (GENERATED / "same/cuda_profile_0.log").read_bytes().splitlines(keepends=True)
    (log := tmp_path / "short.log").write_bytes(b"".join([*lines[:60], lines[-1]]))
    assert profrepair.compare(log, GENERATED / "before/tau").ok


def test_lost_user_events_are_not_called_wrong_totals():
    text = said(profrepair.compare(RECORDED / "full-disk-events", RECORDED / "flat"))
    assert ("is not whole" in text, "totals" in text) == (True, False)
