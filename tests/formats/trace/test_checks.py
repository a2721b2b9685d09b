"""What a valid trace lacks, what only looks wrong, and which files are traces of one run."""

import gzip
import json
import random

import pytest

import profrepair
from profrepair.formats.trace.writer import Slice
from tests.formats.trace.judges import content_of, in_perfetto, needs_perfetto, slices_in, strict_json
from tests.formats.trace.samples import RECORDED, START_NS, changed, complaints, kernel_time, kineto, saved, step
from tests.support import FIXTURES, load, rules_of, run_cli, writable_copy

PLAIN = json.loads(content_of(RECORDED / "plain" / "trace.json.gz"))


def without_kernels(chosen):
    kernels = sorted((event for event in PLAIN["traceEvents"] if event.get("cat") == "kernel"), key=lambda e: e["ts"])
    gone = set(map(id, kernels[chosen]))
    return json.dumps(
        {**PLAIN, "traceEvents": [each for each in PLAIN["traceEvents"] if id(each) not in gone]}
    ).encode()


@pytest.mark.parametrize(
    ("chosen", "count", "words"),
    [(slice(-20, None), 20, "ended early"), (slice(5), 5, "began late"), (slice(1, None, 11), 6, "spread")],
)
def test_launches_without_their_kernels_are_counted(tmp_path, chosen, count, words):
    (finding,) = profrepair.check(saved(tmp_path, without_kernels(chosen))).findings
    assert (finding.rule, finding.severity) == ("missing-kernels", "warning")
    assert finding.message.startswith(f"{count} of 66 ")
    assert words in finding.details[0]
    assert [thread.lost_rows for thread in load(tmp_path).threads] == [False, False, True]


def test_missing_kernels_are_joined_to_their_cause_in_the_log(tmp_path):
    writable_copy(RECORDED / "cpu-only" / "trace.json.gz", tmp_path)
    writable_copy(RECORDED / "under-ncu" / "job.out", tmp_path)
    (finding,) = (each for each in profrepair.check(tmp_path).findings if each.rule == "missing-kernels")
    assert any("likely cause" in detail and "job.out" in detail for detail in finding.details)


@pytest.mark.parametrize("calls", [["Begin", None, "End"], [None, "End"], ["Begin", None], ["Begin", "End", None]])
def test_launches_during_a_capture_need_no_kernel(tmp_path, calls):
    names = [f"cudaStream{call}Capture" if call else "cudaLaunchKernel" for call in calls]
    more = [
        Slice("cuda_runtime", name, 100, 100, START_NS + 960_000 + 2000 * at, 1000, {"correlation": 50 + at})
        for at, name in enumerate(names)
    ]
    is_after_it = calls[1:] == ["End", None]
    assert complaints(saved(tmp_path, kineto(1, more=more))) == ({"missing-kernels"} if is_after_it else set())


@pytest.mark.parametrize(
    "times", [b'0, "dur": 0', b'-7.5, "dur": 300', b'5000000000400, "dur": -3', b'5000000000400, "dur": 9e8']
)
def test_an_impossible_time_is_dropped_only_with_unsafe(tmp_path, times):
    path = saved(tmp_path, changed(kineto(), b'5000000000400.100, "dur": 300.000', times))
    assert "impossible-value" in rules_of(profrepair.fix(path), "error")
    assert rules_of(profrepair.fix(path, unsafe=True), "error") == {"data-lost"}
    assert len(slices_in(strict_json(path))) == 19
    assert kernel_time(path) == 300


@pytest.mark.parametrize(("count", "rules"), [(10**6, {"events-dropped"}), (10**6 + 1, set())])
def test_a_million_events_of_jax_are_its_limit(tmp_path, count, rules):
    start = b'{"traceEvents":[{"ph":"M","pid":1,"name":"process_name","args":{"name":"/host:CPU"}},'
    assert complaints(saved(tmp_path, start + b'{"ph":"X","ts":1,"dur":0},' * count + b"{}]}")) == rules


@needs_perfetto
def test_random_crossings_are_those_that_perfetto_drops(tmp_path):
    paths, counts = [], []
    for seed in range(4):
        draw = random.Random(seed).randrange
        events = [
            {"ph": "X", "name": "a", "pid": 1, "tid": draw(3), "ts": draw(40), "dur": draw(1, 12)} for _ in range(30)
        ]
        paths.append(saved(tmp_path, json.dumps(events).encode(), f"{seed}.json"))
        counts.append(int(profrepair.check(paths[-1]).findings[0].message.split()[0]))
    assert [30 - shown.slices for shown in in_perfetto(*paths)] == counts
    assert not profrepair.fix(tmp_path, viewer="perfetto").findings
    assert {shown.slices for shown in in_perfetto(*paths)} == {30}


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: json.dumps(json.loads(content), sort_keys=True, separators=(",", ":")).encode(),
        lambda content: json.dumps(json.loads(content)["traceEvents"], indent="\t").encode(),
        lambda content: changed(content, b'"Ev Idx": 10', b'"list": [{"name": 1}, {"ph": "X", "pid": "}, {"}]'),
        lambda content: content.replace(b'"name": "aten::copy_"', rb'"name": "half \ud800", "s": null'),
        lambda content: content.replace(b'{\n      "Ev Idx": 10\n    }', b"[1]"),
        lambda content: changed(content, b'  "baseTime', b'  "long": "%s",\n  "baseTime' % (b"x" * 3_000_000)),
        lambda content: changed(content, b'"Ev Idx": 10', b'"long": "%s"' % (b"x" * 3_000_000)),
        lambda content: json.dumps(
            {**json.loads(content), "displayTimeUnit": "ms", "groups": list(range(30_000))}, sort_keys=True
        ).encode(),
        gzip.compress,
    ],
)
def test_any_valid_spelling_is_healthy_under_any_name(tmp_path, change):
    path = saved(tmp_path, change(kineto()), "out.dat")
    assert not profrepair.check(path).findings
    assert kernel_time(path) == 600


@pytest.mark.parametrize(
    "content",
    [
        b'{"schemaVersion": 1, "name": "image", "fsLayers": []}',
        b'[{"name": "water", "ph": 7.0, "pid": 3}]',
        b'{"report": {"traceEvents": [{"ph": "X", "pid": 1}]}}',
        b'{"text": "\\"traceEvents\\": ["}',
        b"{}",
        b"[]",
    ],
)
def test_other_json_is_passed_over(tmp_path, content):
    saved(tmp_path, kineto())
    saved(tmp_path, content, "stack_trace.json")
    report = profrepair.check(tmp_path)
    assert (len(report.profiles), report.findings, report.problems) == (1, (), ())


@pytest.mark.parametrize("content", [b"", gzip.compress(b"")])
def test_an_empty_trace_is_known_by_its_name(tmp_path, content):
    saved(tmp_path, content, "node_1.17.pt.trace.json" + ".gz" * bool(content))
    assert complaints(tmp_path) == {"empty-file"}


def ranks_in(folder, traces):
    for name, content in traces.items():
        saved(folder, content, name)
    return sorted(profile.files for profile in profrepair.check(folder).profiles)


def test_some_ranks_of_a_job_are_one_healthy_run(tmp_path):
    assert ranks_in(
        tmp_path, {"a.json": kineto(rank=0, world_size=128), "b.json": kineto(rank=34, world_size=128)}
    ) == [2]
    assert not complaints(tmp_path, expect_ranks=2, expect_gpu=True)
    assert complaints(tmp_path, expect_ranks=128) == {"wrong-rank-count"}
    assert {thread.node for thread in load(tmp_path).threads} == {0, 34}


def test_unrelated_traces_stay_apart(tmp_path):
    traces = {
        "a.json": kineto(),
        "b.json": kineto(),
        "c.json": kineto(rank=0),
        "d.json": kineto(rank=1, seconds_later=900),
    }
    assert ranks_in(tmp_path, traces) == [1, 1, 1, 1]
    assert not complaints(tmp_path)


def test_each_window_is_a_run_and_the_folder_means_the_latest(tmp_path):
    traces = {f"r{rank}.{at}.pt.trace.json": kineto(at, rank, seconds_later=at) for rank in (0, 1) for at in (1, 2, 3)}
    assert ranks_in(tmp_path, traces) == [2, 2, 2]
    assert not complaints(tmp_path, expect_ranks=2)
    assert kernel_time(tmp_path) == 2 * 3 * 300


def test_stale_ranks_are_left_out_and_set_aside(tmp_path):
    ranks_in(tmp_path, {f"rank{rank}.json": kineto(1, rank, 4, -3600) for rank in range(4)})
    assert ranks_in(tmp_path, {f"rank{rank}.json": kineto(1, rank, 2) for rank in range(2)}) == [4]
    assert complaints(tmp_path, expect_ranks=2) == {"stale-rank"}
    assert kernel_time(tmp_path) == 600
    assert not profrepair.fix(tmp_path, unsafe=True).findings
    assert sorted(path.name for path in tmp_path.glob("*.json")) == ["rank0.json", "rank1.json"]


def test_a_rank_that_was_cut_or_left_empty_stays_in_its_run(tmp_path):
    traces = {"rank0.trace.json": kineto(rank=0), "rank1.trace.json.tmp": kineto(rank=1)[:300], "rank2.trace.json": b""}
    assert ranks_in(tmp_path, traces) == [3]
    assert {(thread.node, thread.lost_rows) for thread in load(tmp_path).threads} == {(0, False), (1, True), (2, True)}


def test_other_json_is_not_searched_for_messages(tmp_path):
    log = (RECORDED / "under-ncu" / "job.out").read_bytes()
    for name in ("data.json", "job.out"):
        saved(tmp_path, b'{"lr": 0.1}\n' + log, name)
    assert [profile.path for profile in profrepair.check(tmp_path).profiles] == [str(tmp_path / "job.out")]


@pytest.mark.parametrize("older", ["job.out", "tau"])
def test_traces_of_other_ranks_fail_no_expectation_that_passed(tmp_path, older):
    writable_copy(FIXTURES / "generated" / older, tmp_path)
    format = load(tmp_path).format
    for rank in (0, 1):
        saved(tmp_path, kineto(0, rank=rank, more=step(0, 100)[:2]), f"rank{rank}.json")
    assert profrepair.check(tmp_path, expect_ranks=1, expect_gpu=True).ok
    assert run_cli("convert", tmp_path, "--to", "json").stdout.count(f'"format":"{format}"') == 1


def test_a_trace_beside_an_older_profile_breaks_no_script(tmp_path):
    folder = writable_copy(FIXTURES / "generated" / "tau", tmp_path)
    for rank in (0, 1):
        saved(folder, kineto(rank=rank), f"rank{rank}.json")
    writable_copy(RECORDED / "nan", folder)
    assert not complaints(folder, expect_ranks=1, expect_gpu=True)
    assert complaints(folder, expect_ranks=1, expect_format=["trace"]) == {"wrong-rank-count"}
    with pytest.warns(profrepair.SeveralProfilesWarning):
        assert profrepair.load(folder).format == "tau"
