"""What the model says of a trace, and what the other commands make of it."""

import itertools
import json
import tarfile

import pytest

import profrepair
from profrepair.analysis.stacks import Stacks
from tests.formats.trace.judges import ask_perfetto, needs_perfetto, slices_in, strict_json
from tests.formats.trace.samples import CONSTRUCTED, RECORDED, kernel_time, kineto, saved
from tests.support import load, run_cli


def values_in(profile, *kinds):
    return {row.name: (row.calls, row.exclusive, row.inclusive) for row in profile.rows() if row.kind in kinds}


def of_slices(tmp_path, *slices):
    events = [{"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur} for name, ts, dur in slices]
    return load(saved(tmp_path, json.dumps(events).encode()))


def test_the_rows_of_a_small_trace(tmp_path):
    profile = load(saved(tmp_path, kineto()))
    assert [metric.name for metric in profile.metrics] == ["time"]
    assert [thread.device for thread in profile.threads] == [None, "Made-up GPU"]
    assert values_in(profile, "routine") == {
        "aten::copy_": (2, 140, 200),
        "cudaMemcpyAsync": (2, 60, 60),
        "aten::linear": (2, 200, 800),
        "aten::addmm": (2, 560, 600),
        "cudaLaunchKernel": (2, 40, 40),
        "cudaDeviceSynchronize": (2, 600, 600),
        "GPU idle": (None, 1300, 2000),
    }
    assert values_in(profile, "kernel", "copy") == {"sgemm": (2, 600, 600), "Memcpy HtoD": (2, 100, 100)}
    assert values_in(profile, "region") == {"forward": (2, 2000, 2000), "forward (on the GPU)": (2, 1200, 1200)}
    meanings = {symbol.name: (symbol.role, symbol.category) for symbol in profile.symbols}
    assert meanings["cudaDeviceSynchronize"] == ("waiting", "gpu-call")
    assert meanings["GPU idle"] == ("idle", None)
    assert meanings["forward"] == ("repeat", None)
    launches = profile.threads[1].launches
    assert launches.duration.tolist() == [50, 300, 50, 300]
    assert launches.start.tolist() == [100, 400, 1100, 1400]
    assert launches.columns["stream"].tolist() == [7] * 4
    assert launches.columns["bytes"][0] == 4096


def test_a_kernel_stands_under_the_calls_that_launched_it(tmp_path):
    profile = load(saved(tmp_path, kineto()))
    (path,) = (symbol.call_path for symbol in profile.symbols if symbol.routine == "sgemm")
    assert path == ("[thread]", "aten::linear", "aten::addmm", "cudaLaunchKernel", "sgemm")


@pytest.mark.parametrize("name", ["stack", "ranks", "compiled-graphs"])
def test_all_stacks_are_whole_and_add_up_to_the_self_times(name):
    profile = load(RECORDED / name)
    stacks = Stacks(profile)
    in_stacks = sum(stacks.of(thread).values[:, 0].sum() for thread in profile.threads)
    assert in_stacks == pytest.approx(sum(row.exclusive for row in profile.rows() if not row.repeats))
    assert not stacks.is_cut


def test_each_moment_counts_once_where_slices_recurse_or_cross(tmp_path):
    profile = of_slices(tmp_path, ("f", 0, 100), ("f", 10, 50), ("g", 20, 10), ("h", 55, 20), ("i", 90, 30))
    assert values_in(profile, "routine") == {"f": (2, 60, 100), "g": (1, 10, 10), "h": (1, 20, 20), "i": (1, 30, 30)}


def test_deep_recursion_keeps_its_time(tmp_path):
    profile = of_slices(tmp_path, *(("f", depth, 10_000 - 2 * depth) for depth in range(5000)))
    assert values_in(profile, "routine") == {"f": (5000, 10_000, 10_000)}
    assert max(len(symbol.callers) for symbol in profile.symbols) == 256


def test_a_gpu_is_idle_only_while_no_stream_works():
    events = [each for each in slices_in(strict_json(RECORDED / "graph" / "trace.json")) if each["pid"] == 0]
    moments = sorted({time for each in events for time in (each["ts"], each["ts"] + each["dur"])})
    busy = sum(
        end - start
        for start, end in itertools.pairwise(moments)
        if any(each["ts"] <= start < each["ts"] + each["dur"] for each in events)
    )
    _, idle, whole = values_in(load(RECORDED / "graph"), "routine")["GPU idle"]
    assert whole - idle == pytest.approx(float(busy), abs=0.001)


def test_rocprof_and_tau():
    assert values_in(load(CONSTRUCTED / "rocprof"), "kernel", "copy") == {
        "saxpy(float*, int)": (1, 250, 250),
        "CopyHostToDevice": (1, 40, 40),
    }
    assert values_in(load(CONSTRUCTED / "tau" / "first.json"), "routine") == {
        ".TAU application": (1, 1700, 12_500),
        "solve": (12, 7602, 10_800),
        "MPI_Allreduce()": (12, 3198, 3198),
    }


def test_ranks_in_an_archive_are_one_run(tmp_path):
    with tarfile.open(tmp_path / "job.tar.gz", "w:gz") as archive:
        archive.add(RECORDED / "ranks", "ranks")
    assert [profile.files for profile in profrepair.check(tmp_path / "job.tar.gz").profiles] == [3]
    assert kernel_time(tmp_path / "job.tar.gz") == pytest.approx(2043.041)


@pytest.mark.parametrize("target", ["json", "tau"])
def test_a_conversion_keeps_the_kernel_total(tmp_path, target):
    assert run_cli("convert", RECORDED / "ranks", "--to", target, "--output", tmp_path / "out").returncode == 0
    assert kernel_time(tmp_path / "out") == pytest.approx(2043.041)
    assert not [finding for finding in load(tmp_path / "out").findings if finding.severity != "note"]


@needs_perfetto
def test_the_conversion_for_perfetto_has_every_slice_of_the_host_and_every_kernel(tmp_path):
    assert run_cli("convert", RECORDED / "stack", "--to", "perfetto", "--output", tmp_path / "out").returncode == 0
    query = "select json_array(count(*), sum(dur), max(depth)) from slice"
    ((count, time, depth),) = ask_perfetto(query, tmp_path / "out")
    left_out = ("Trace", "overhead", "gpu_user_annotation")
    slices = [each for each in slices_in(strict_json(RECORDED / "stack/trace.json.gz")) if each["cat"] not in left_out]
    assert (count, time) == (len(slices), 1000 * sum(each["dur"] for each in slices))
    assert depth > 8
