"""Traces that a script, a log or another run has changed."""

import json
import re

import pytest

import profrepair
from tests.formats.trace.judges import ask_perfetto, needs_perfetto, strict_json
from tests.formats.trace.samples import changed, complaints, kernel_time, kineto, saved, step
from tests.support import load

WHOLE = kineto()
ON_ONE_LINE = json.dumps({**json.loads(WHOLE), "INFO": ["done"]}).encode()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'GPU"}]', b'GPU"},]'),
        (b'GPU"}]', b'GPU",}]'),
        (b'GPU"}],', b'GPU"}], ,'),
        (b', "traceName"', b',, "traceName"'),
        (b'"done"]', b'"done",\n]'),
        (b'"done"]}', b'"done"],\n}\n'),
    ],
)
def test_a_surplus_comma_costs_no_metadata(tmp_path, old, new):
    path = saved(tmp_path, changed(ON_ONE_LINE, old, new))
    assert complaints(path) == {"misplaced-comma"}
    assert profrepair.fix(path).ok
    assert json.loads(path.read_bytes()) == json.loads(ON_ONE_LINE)


def test_an_event_with_a_surplus_comma_is_kept_with_a_mark(tmp_path):
    path = saved(tmp_path, changed(ON_ONE_LINE, b"7.75}", b"7.75,}"))
    profrepair.fix(path)
    assert (complaints(path), kernel_time(path)) == ({"data-lost"}, 600)


def test_a_log_line_in_the_name_of_a_kernel_does_not_pass(tmp_path):
    path = saved(tmp_path, changed(WHOLE, b"sgemm", b"sg[rank0]: WARNING step 10\nemm"))
    assert complaints(path) == {"stray-lines"}
    profrepair.fix(path)
    assert (complaints(path), kernel_time(path)) == ({"data-lost"}, 600)
    assert profrepair.fix(saved(tmp_path, changed(WHOLE, b"forward", b"two\nlines"), "label.json")).ok


def test_decimal_commas_everywhere_are_repaired_and_counted(tmp_path):
    whole = changed(kineto(12), b'"forward"', rb'"label \"dur\": 1,5}"')
    path = saved(tmp_path, re.sub(rb'("(?:ts|dur|blocks per SM)": \d+)\.', rb"\1,", whole))
    [finding] = profrepair.check(path).findings
    assert (finding.rule, finding.count) == ("decimal-comma", len(re.findall(rb'"ts": \d+\.', whole)))
    assert profrepair.fix(path).ok
    assert path.read_bytes() == whole


def edges(text):
    """`Ba1` is the B event of `a` at 1 µs, and `E_5` an E event with no name."""
    events = [{"ph": ph, "name": name, "ts": int(ts), "pid": 1, "tid": 1} for ph, name, ts in text.split()]
    return json.dumps([{key: each for key, each in event.items() if each != "_"} for event in events]).encode()


ORDERS = {
    "Bb5 Eb9 Ba1 Ea5": {"a": 4, "b": 4},
    "Bb5 E_9 Ba1 E_5": {"a": 4, "b": 4},
    "Ba1 Bb5 Ea5 Eb9": {"a": 4, "b": 4},
    "Bc7 Ec9 Bb5 Eb7 Ba1 Ea5": {"a": 4, "b": 2, "c": 2},
    "Bb1 E_3 Ba1 E_9": {"a": 8, "b": 2},
    "Bb1 Ba1 Eb3 Ea9": {"a": 8, "b": 2},
    "Ba1 Bb5 E_5 E_9": {"a": 8, "b": 0},
    "E_9 E_5 Bb2 Ba1": {"a": 8, "b": 3},
}


@pytest.mark.parametrize("order", ORDERS)
def test_begins_and_ends_of_one_time_find_their_partners(tmp_path, order):
    rows = load(saved(tmp_path, edges(order))).rows()
    assert {row.name: row.inclusive for row in rows if row.kind == "routine"} == ORDERS[order]


@needs_perfetto
def test_perfetto_pairs_them_alike_after_its_repair(tmp_path):
    paths = [saved(tmp_path, edges(order), f"{number}.json") for number, order in enumerate(ORDERS)]
    assert profrepair.fix(tmp_path, viewer="perfetto").ok
    errors = "select count(*) from stats where value > 0 and severity != 'info'"
    query = f"select json_array(json_group_object(name, dur / 1000), ({errors})) from slice"
    assert ask_perfetto(query, *paths) == [[times, 0] for times in ORDERS.values()]


def three_ranks(folder, middle):
    for rank in (0, 2):
        saved(folder, kineto(rank=rank, world_size=3), f"rank{rank}.json")
    return saved(folder, middle, "rank1.json")


@pytest.mark.parametrize(("seconds", "is_stale"), [(3600, True), (90, False)])
def test_a_middle_rank_is_stale_where_no_clock_explains_its_age(tmp_path, seconds, is_stale):
    path = three_ranks(tmp_path, kineto(rank=1, world_size=3, seconds_later=-seconds))
    assert complaints(tmp_path, expect_ranks=3) == {"stale-rank", *["wrong-rank-count"] * is_stale}
    assert kernel_time(tmp_path) == (1200 if is_stale else 1800)
    profrepair.fix(tmp_path, unsafe=True)
    assert path.exists() is not is_stale


def test_a_rank_without_gpu_events_is_named(tmp_path):
    path = three_ranks(tmp_path, kineto(0, rank=1, world_size=3, more=step(0, 101)[:2]))
    [finding] = profrepair.check(tmp_path).findings
    assert (finding.rule, finding.severity, finding.path) == ("missing-kernels", "warning", str(path))


def test_copies_are_no_gpu_data_where_every_kernel_is_missing(tmp_path):
    document = strict_json(saved(tmp_path, WHOLE))

    def without(*names):
        events = [event for event in document["traceEvents"] if event["name"] not in names]
        return saved(tmp_path, json.dumps({**document, "traceEvents": events}, default=float).encode())

    assert not complaints(without("sgemm", "cudaLaunchKernel"), expect_gpu=True)
    report = profrepair.check(without("sgemm"), expect_gpu=True)
    assert not report.ok
    assert "the kernel of no launch" in str(report.findings)
