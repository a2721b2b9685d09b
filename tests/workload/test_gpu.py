"""These need a GPU, and skip without one. How near the times are is a benchmark's business."""

import pytest

from tests.support import environment_with, run_cli
from tests.workload.sets import assert_is_a_clean_set, complaints_about, kernel_named, manifest_in

pytestmark = pytest.mark.usefixtures("needs_gpu")


@pytest.mark.parametrize("timing", ["cupti", "events"])
@pytest.mark.parametrize("workload", [["decay"], ["jacobi", "--size", 515, "--steps", 20]], ids=lambda words: words[0])
@pytest.mark.parametrize("launch", ["pgi", "tuned"])
def test_a_set_is_clean(tmp_path, timing, workload, launch):
    if timing == "cupti":
        pytest.importorskip("cupti", reason="cupti-python is not installed")
    done = run_cli("generate", tmp_path, "--timing", timing, "--launch", launch, "--workload", *workload)
    assert (done.returncode, done.stderr) == (0, "")
    manifest = assert_is_a_clean_set(tmp_path)
    assert (manifest["device"], manifest["timing"], manifest["launch"]) == ("gpu", timing, launch)
    assert (manifest["bandwidth"] is not None) == (workload == ["decay"] and launch == "tuned")
    if workload == ["decay"]:
        kernel = kernel_named(manifest, "sub_19_gpu")
        assert manifest["result"] == 0.7486508
        assert ((kernel["grid"], kernel["block"]) == ([65535, 1], 128)) == (launch == "pgi")


def test_a_wrong_report_is_found(tmp_path):
    assert run_cli("generate", tmp_path, "--steps", 10, "--defect", "kernel-time-mismatch").returncode == 0
    assert complaints_about(tmp_path) == {("kernel-time-mismatch", "job.out")}


@pytest.fixture
def without_cupti(tmp_path):
    """The environment of a machine whose cupti-python cannot find its library."""
    (tmp_path / "cupti.py").write_text("raise ImportError('libcupti.so: cannot open shared object file')")
    return environment_with(tmp_path)


def test_events_stand_in_for_cupti_and_that_is_said(tmp_path, without_cupti):
    done = run_cli("generate", tmp_path / "set", "--steps", 2, env=without_cupti)
    assert "libcupti.so" in done.stderr
    assert "timed by CUDA events" in done.stdout
    assert manifest_in(tmp_path / "set")["timing"] == "events"


def test_events_do_not_stand_in_where_cupti_was_asked_for(tmp_path, without_cupti):
    done = run_cli("generate", tmp_path / "set", "--timing", "cupti", env=without_cupti)
    assert done.returncode == 2
    assert "--timing events" in done.stderr


@pytest.mark.parametrize(
    ("options", "environment", "words"),
    [
        (["--size", 10**12], {}, ["too little memory", "4,000,000 MB", "smaller --size"]),
        ([], {"CUPY_GPU_MEMORY_LIMIT": "1000000"}, ["ran out of memory", "smaller --size"]),
        ([], {"CUDA_VISIBLE_DEVICES": ""}, ["no GPU", "--device cpu"]),
    ],
)
def test_what_cannot_run_gets_its_cause_and_remedy(tmp_path, options, environment, words):
    done = run_cli("generate", tmp_path / "set", *options, env=environment)
    assert done.returncode == 2
    assert all(word in done.stderr for word in words), done.stderr
    assert not (tmp_path / "set").exists()
