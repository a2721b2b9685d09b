"""The real programs read each export, and find profrepair's totals."""

import base64
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import profrepair
from tests.browser import chromium, tab
from tests.making import PGI, REAL_LOG, REAL_PGPROF, RECORDED, converted, plain_total, trace_profile
from tests.support import load, needs_corpus, rules_of, run_cli
from tests.viewers.real_viewers import needs_paraprof, paraprof

INPUTS = [
    RECORDED / "callpath",
    RECORDED / "callpath2",
    RECORDED / "gpu-callpath",
    RECORDED / "sampled",
    RECORDED / "multi",
    PGI / "kernel-time-right" / "job.out",
    pytest.param(REAL_PGPROF, marks=needs_corpus),
    pytest.param(REAL_LOG, marks=needs_corpus),
]
each_input = pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.name)


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def google_pprof(file, *options):
    command = [program("go"), "tool", "pprof", "-symbolize=none", *options, file]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env={**os.environ, "CGO_ENABLED": "0"})
    assert done.returncode == 0, done.stderr
    return done.stdout


@each_input
def test_google_pprof(path, tmp_path):
    profile, file = load(path), tmp_path / "profile.pb.gz"
    file.write_bytes(converted(profile, "pprof")[0])
    for index, metric in enumerate(profile.metrics):
        report = google_pprof(file, "-top", "-unit=ns", f"-sample_index={metric.name}")
        total = float(re.search(r"of ([\d.]+)\w* total", report)[1])
        assert total == pytest.approx(plain_total(profile, index) * 1000, rel=1e-9, abs=20)


def test_google_pprof_picks_a_rank_by_its_label(tmp_path):
    file = tmp_path / "profile.pb.gz"
    file.write_bytes(converted(load(RECORDED / "callpath"), "pprof")[0])
    report = google_pprof(file, "-top", "-unit=us", "-tagfocus=rank=^0$", "-nodefraction=0")
    assert re.search(r"^ *221us .* 20753us .* step$", report, re.MULTILINE)


@pytest.fixture(scope="module")
def browser():
    program("speedscope")
    with chromium() as started:
        yield started


@each_input
def test_speedscope(path, browser, tmp_path):
    """The file is handed over as speedscope's own command does it, and the Sandwich view's figures are read."""
    profile = load(path)
    first = profile.model_copy(update={"threads": profile.threads[:1]})
    encoded = base64.b64encode(converted(profile, "speedscope")[0]).decode()
    (loader := tmp_path / "profile.js").write_text(f'speedscope.loadFileFromBase64("profile.json", "{encoded}")')
    application = Path(program("speedscope")).resolve().parent.parent / "dist" / "release" / "index.html"
    with tab(browser) as (page, _):
        page.set_viewport_size({"width": 1000, "height": 1200})
        page.goto(f"{application.as_uri()}#localProfilePath={loader}&view=sandwich")
        page.wait_for_selector("tr td:visible")
        cells = page.locator("tr td:nth-child(2):visible").all_inner_texts()
    sizes = {"ns": 1e-3, "µs": 1, "ms": 1e3, "s": 1e6}
    shown = [float(number) * sizes[unit] for cell in cells for number, unit in re.findall(r"^([\d.]+)(\w+)", cell)]
    metric = [each.name for each in profile.metrics].index(profile.totals()[0].metric)
    assert sum(shown) == pytest.approx(plain_total(first, metric), rel=0.005)


@needs_paraprof
@each_input
def test_paraprof(path, tmp_path):
    profile, run = load(path), tmp_path / "run"
    assert run_cli("convert", path, "--to", "tau", "--output", run).returncode == 0
    complaints, totals = paraprof(run, tmp_path)
    assert complaints == []
    assert sum(totals.values()) == pytest.approx(sum(plain_total(profile, at) for at in range(len(profile.metrics))))


@each_input
def test_a_tau_run_is_healthy_and_keeps_its_totals(path, tmp_path):
    profile, run = load(path), tmp_path / "run"
    assert run_cli("convert", path, "--to", "tau", "--output", run).returncode == 0
    assert rules_of(profrepair.check(run), "error", "warning") == set()
    again = load(run)
    totals = [{each.name: plain_total(it, at) for at, each in enumerate(it.metrics)} for it in (again, profile)]
    assert totals[0] == pytest.approx(totals[1])


def perfetto_slices(content):
    """The name of its track, its own name, its start, its length and its arguments, for each slice."""
    classes = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    trace = classes.Trace.FromString(content)
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    tracks, begun, slices = {}, {}, []
    for packet in trace.packet:
        event = packet.track_event
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor.name
        elif event.type == classes.TrackEvent.TYPE_SLICE_BEGIN:
            assert event.track_uuid not in begun
            begun[event.track_uuid] = packet
        else:
            assert event.type == classes.TrackEvent.TYPE_SLICE_END
            first = begun.pop(event.track_uuid)
            arguments = {each.name: each.int_value or each.double_value for each in first.track_event.debug_annotations}
            length = packet.timestamp - first.timestamp
            slices.append((tracks[event.track_uuid], first.track_event.name, first.timestamp, length, arguments))
    assert not begun
    return slices


def test_perfetto_keeps_real_times_and_parts_what_overlaps():
    launches = [("_Z1ai", 10, 5, 1), ("b", 12, 5.5, 1), ("c", 11, 1, 2), ("c", 20, 0.001, 1)]
    content, notes = converted(trace_profile(launches, origin_ns=2**63), "perfetto")
    assert perfetto_slices(content) == [
        ("stream 1", "a(int)", 0, 5000, {"streamid": 1}),
        ("stream 1", "c", 10000, 1, {"streamid": 1}),
        ("stream 1, overlap 1", "b", 2000, 5500, {"streamid": 1}),
        ("stream 2", "c", 1000, 1000, {"streamid": 2}),
    ]
    assert notes == []


@needs_corpus
def test_perfetto_of_a_real_log_with_timestamps():
    profile = load(REAL_LOG)
    tracks, _, _, lengths, _ = zip(*perfetto_slices(converted(profile, "perfetto")[0]), strict=True)
    assert not any("made-up" in track for track in tracks)
    assert (len(lengths), sum(lengths)) == (48, 3726642844)


def test_perfetto_labels_made_up_starts():
    profile = load(PGI / "kernel-time-right" / "cuda_profile_0.log")
    content, notes = converted(profile, "perfetto")
    tracks, _, _, lengths, _ = zip(*perfetto_slices(content), strict=True)
    assert all("made-up start times" in track for track in tracks)
    assert "made up" in notes[0]
    assert sum(lengths) == pytest.approx(plain_total(profile) * 1000, abs=1)


def test_perfetto_labels_starts_that_a_repair_made_up():
    content, _ = converted(trace_profile([("a", 0, 5, 1)], start_is_made_up=True), "perfetto")
    assert perfetto_slices(content)[0][0] == "stream 1 (made-up start times)"
