"""Real repeats and real slowdowns, whose right results are known."""

import itertools
import shutil

import pytest

import profrepair
from tests.comparing import GENERATED, NSYS, REPEATS, TAU, row, said, slowed_row, verdicts
from tests.making import RECORDED, plain_total
from tests.support import load

CHOICES = [choice for size in (1, 2, 3) for choice in itertools.combinations("123", size)]
DEVICE_FILES = ["cuda_profile_0.log", "csv/cuda_profile_0.log", "job.out", "pgprof.out", "text/pgprof.out", "tau"]


@pytest.mark.parametrize(
    ("new", "status", "changes"),
    [
        ("same", 0, {}),
        ("moved-lines", 0, {}),
        ("slower", 1, {"relax": "slower", "host total": "slower"}),
        ("faster", 0, {"relax": "faster", "host total": "faster"}),
        ("new-routine", 1, {"check_bounds": "added", "host total": "slower"}),
    ],
)
def test_tau(new, status, changes):
    for choice in CHOICES:
        comparison = profrepair.compare(TAU / new, [TAU / f"before{each}" for each in choice])
        assert (comparison.exit_status, verdicts(comparison), said(comparison)) == (status, changes, "")


def test_the_figures_are_those_in_the_files():
    relax = row(profrepair.compare(TAU / "slower", TAU / "before1"), "relax")
    assert (relax.kind, relax.baseline, relax.new, relax.new_calls) == ("routine", 451504, 632837, 200)
    assert (relax.new_per_call, relax.causes) == (632837 / 200, ("slower-calls",))
    assert row(profrepair.compare(TAU / "faster", TAU / "before1"), "relax").new / 451504 == pytest.approx(
        0.6, abs=0.01
    )


@pytest.mark.parametrize("choice", ["1", "2", "3", "123"])
def test_nsight(choice):
    baselines = [NSYS / f"before{each}.sqlite" for each in choice]
    assert profrepair.compare(NSYS / "same.sqlite", baselines).ok
    comparison = profrepair.compare(NSYS / "slower.sqlite", baselines)
    total = row(comparison, "device total")
    assert (comparison.exit_status, total.verdict, total.new / total.baseline) == (
        1,
        "slower",
        pytest.approx(2.3, abs=0.06),
    )
    slower = [each.name for each in comparison.rows if each.kind == "kernel" and each.verdict != "same"]
    assert slower == ["void scale<float>(T1 *, long, T1)"]


@pytest.mark.parametrize("series", ["gpu", "gpu-long-first", "gpu-long"])
def test_twenty_nights_on_a_gpu(series, tmp_path):
    shutil.unpack_archive(REPEATS / f"{series}.tar.gz", tmp_path)
    same, slower = (sorted(tmp_path.glob(f"{kind}-*")) for kind in ("same", "slower"))
    for night in range(20):
        baselines = [same[night - back] for back in (1, 2, 3)]
        assert profrepair.compare(same[night], baselines).ok
        assert slowed_row(profrepair.compare(slower[night], baselines)).verdict == "slower"


def test_each_generated_file_with_device_times():
    same, slower = (profrepair.compare(GENERATED / name, GENERATED / "before") for name in ("same", "slower"))
    assert (same.exit_status, verdicts(same), slower.exit_status) == (0, {}, 1)
    kernels = [each for each in slower.rows if each.side == "device" and each.verdict != "same"]
    found = {each.profile: (each.name, each.verdict, round(each.new / each.baseline, 2)) for each in kernels}
    assert found == dict.fromkeys(DEVICE_FILES, ("sub_19_gpu", "slower", 1.18))


@pytest.mark.parametrize(
    ("new", "old"), list(itertools.combinations(["cuda_profile_0.log", "job.out", "pgprof.out", "tau"], 2))
)
def test_across_formats_the_kernels_are_compared(new, old):
    assert profrepair.compare(GENERATED / "same" / new, GENERATED / "before" / old).ok
    comparison = profrepair.compare(GENERATED / "slower" / new, GENERATED / "before" / old)
    assert verdicts(comparison) == {"sub_19_gpu": "slower", "device total": "slower"}
    assert {each.name for each in comparison.rows} == {"sub_19_gpu", "init_9_gpu"}
    assert "only the kernels that both hold" in said(comparison)
    assert "device differs" not in said(comparison)


def test_a_cuda_log_against_an_nsight_export(tmp_path):
    rows = [("_Z5scaleIfEvPT_lS0_", 70.0)] * 100 + [("_Z5scaleIdEvPT_lS0_", 26.0)] * 10 + [("_Z5otherv", 9000.0)]
    lines = ["# CUDA_PROFILE_LOG_VERSION 2.0", "# CUDA_DEVICE 0 Tesla K20c", "method,gputime,cputime"]
    lines += [f"method=[ {name} ] gputime=[ {time:.3f} ] cputime=[ 5.000 ] " for name, time in rows]
    (log := tmp_path / "cuda_profile_0.log").write_text("\n".join(lines) + "\n")
    comparison = profrepair.compare(log, NSYS / "before1.sqlite")
    assert [(each.new, round(each.baseline), each.verdict) for each in comparison.rows] == [
        (7000, 5500, "slower"),
        (260, 266, "same"),
    ]
    assert row(comparison, "device total").new == 7260
    assert "the device differs: Tesla K20c, and NVIDIA H200 in the baseline" in said(comparison)
    assert "left out: 2 kernels" in said(comparison)


@pytest.mark.parametrize(
    ("new", "old", "reason"),
    [
        (TAU / "same", RECORDED / "gpu-callpath", "none"),
        (TAU / "same", NSYS / "same.sqlite", "only kernels can be compared"),
        (GENERATED / "same/pgprof.out", NSYS / "same.sqlite", "share almost no name"),
    ],
)
def test_other_programs_cannot_be_compared(new, old, reason):
    comparison = profrepair.compare(new, old)
    assert (comparison.exit_status, comparison.rows) == (2, ())
    assert reason in said(comparison)


def test_every_recorded_run_equals_itself_or_has_a_reason():
    comparison = profrepair.compare(RECORDED, RECORDED)
    assert verdicts(comparison) == {}
    assert all(each.baseline == each.new and not each.is_ambiguous for each in (*comparison.rows, *comparison.samples))
    with_errors = {finding.profile for finding in profrepair.check(RECORDED).findings if finding.severity == "error"}
    assert {each.path for each in comparison.profiles if each.verdict != "same"} <= with_errors
    assert sum(each.verdict == "same" for each in comparison.profiles) > 15


def test_call_paths_and_samples_never_count_twice():
    for run in (RECORDED / "callpath", RECORDED / "sampled"):
        comparison = profrepair.compare(run, run)
        assert {each.kind for each in comparison.rows} == {"routine"}
        assert sum(each.new for each in comparison.rows) == pytest.approx(plain_total(load(run)))
        assert [each.new for each in comparison.totals] == [pytest.approx(plain_total(load(run)))]
    assert comparison.samples
