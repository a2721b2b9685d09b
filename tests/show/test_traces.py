"""`show` of profiles with single events. The right values come from the files, by `json` and by SQL."""

import gzip
import json
import re
import sqlite3

import pytest

from profrepair.core.text import duration
from tests.making import saved, trace_profile
from tests.show.support import NSIGHT, TRACES, shown, table


def covered(spans):
    total, until = 0, float("-inf")
    for start, end in sorted(spans):
        total += max(end - max(start, until), 0)
        until = max(until, end)
    return total


def device_rows(text):
    return {row[1]: row[2] for row in table(text, "Host against device") if row[0] == "device"}


def test_a_pytorch_trace():
    events = json.loads(gzip.decompress((TRACES / "plain" / "trace.json.gz").read_bytes()))["traceEvents"]
    slices = [each for each in events if each["ph"] == "X" and each["cat"] != "Trace"]
    period = max(each["ts"] + each["dur"] for each in slices) - min(each["ts"] for each in slices)
    work = [each for each in slices if each["cat"] in ("kernel", "gpu_memcpy", "gpu_memset")]
    idle = period - covered((each["ts"], each["ts"] + each["dur"]) for each in work)
    text = shown(TRACES / "plain")
    assert f"traced for {duration(period)}" in text
    assert device_rows(text)["idle"] == duration(idle)
    assert device_rows(text)["kernels"] == duration(sum(each["dur"] for each in work if each["cat"] == "kernel"))
    assert f"The device ran nothing for {idle / period:.1%}" in text
    assert re.search("^Top kernel +sm80_xmma_gemm", text, re.MULTILINE)


def test_threads_with_different_jobs_are_no_imbalance():
    assert "Imbalance" not in shown(TRACES / "plain")
    assert "Imbalance: 3 ranks" in shown(TRACES / "ranks")


def test_a_regions_time_is_not_called_self():
    assert re.search("^Regions: time +total +calls", shown(TRACES / "plain"), re.MULTILINE)


@pytest.mark.parametrize("run", ["plain", "graph"])
def test_the_idle_time_of_an_nsight_export(run):
    database = sqlite3.connect(f"{(NSIGHT / run / 'report.sqlite').as_uri()}?immutable=1", uri=True)
    tables = {name.removeprefix("CUPTI_ACTIVITY_KIND_"): name for (name,) in database.execute(_TABLES)}
    spans = {kind: database.execute(f"SELECT start, end FROM {name}").fetchall() for kind, name in tables.items()}
    database.close()
    work = [span for kind in ("KERNEL", "MEMCPY", "MEMSET", "GRAPH_TRACE") for span in spans.get(kind, ())]
    times = [time for span in work + spans["RUNTIME"] for time in span]
    text = shown(NSIGHT / run / "report.sqlite")
    assert device_rows(text)["idle"] == duration((max(times) - min(times) - covered(work)) / 1000)
    assert re.search("^Top GPU call cudaStreamCreate", text, re.MULTILINE)


_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'CUPTI_ACTIVITY_KIND_%'"


def test_a_cuda_graph_can_be_the_hot_spot():
    text = shown(NSIGHT / "graph")
    assert re.search(r"^Hot spot +\[CUDA graph 1\]\n +5.55 ms in 25 calls", text, re.MULTILINE)
    assert "of the device's work outside graphs" in text
    assert device_rows(text)["graphs"] == "5.55 ms"


def test_dropped_kernels_are_not_idle_time():
    text = shown(NSIGHT / "quit-early" / "report.sqlite")
    assert "idle" not in device_rows(text)
    assert "idle or lost" in device_rows(text)
    assert "ran nothing for at most" in text


def test_a_printed_summary_that_lacks_kernels_is_too_low():
    assert table(shown(NSIGHT / "stats" / "job.out"), "Device:")[0][0].endswith(" *")


def test_streams_that_overlap_are_busy_once(tmp_path):
    launches = [("a", 0, 60, 1), ("b", 10, 20, 2), ("b", 50, 20, 2), ("a", 90, 10, 1)]
    text = shown(saved(trace_profile(launches), tmp_path / "trace.json"))
    assert table(text, "By activity")[:2] == [["kernels", "110 µs"], ["idle", "20 µs"]]
    assert "ran nothing for 20.0%" in text


def test_made_up_start_times_give_no_idle_time(tmp_path):
    profile = trace_profile([("a", 0, 1, 1), ("a", 90, 1, 1)], start_is_made_up=True)
    assert not re.search("idle|traced", shown(saved(profile, tmp_path / "trace.json")).partition("\n")[2])
