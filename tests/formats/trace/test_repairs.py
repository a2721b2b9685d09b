"""Each way in which a writer misspells JSON, and each way in which a file loses bytes."""

import gzip
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

import profrepair
from profrepair.core import limits
from profrepair.formats.trace import event_array, window
from tests.formats.trace.judges import content_of, slices_in, strict_json
from tests.formats.trace.samples import CONSTRUCTED, RECORDED, changed, complaints, kernel_time, kineto, saved, step
from tests.support import every, load

TRACE = kineto()
TAU = (CONSTRUCTED / "tau" / "first.json").read_bytes()
ROCPROF = (CONSTRUCTED / "rocprof" / "results.json").read_bytes()


def repaired(tmp_path, content, rules, left=(), name="trace.json", **options):
    path = saved(tmp_path, content, name)
    assert complaints(path) == set(rules)
    assert not profrepair.fix(path, **options).problems
    assert complaints(path) == set(left)
    return path


@pytest.mark.parametrize(
    ("written", "meant", "rules"),
    [
        *[
            (label.encode(), label, ["bare-quote"])
            for label in ('say "hi"', '"', '5" disk', '{"a": "b", "name": "d"}', 'x["k"], y["l"]', '"é"', 'a "b" }')
        ],
        (rb"C:\Users\new", r"C:\Users\new", ["bare-backslash"]),
        (b"C:\\dir\\", "C:\\dir\\", ["bare-backslash"]),
        (rb"\\server\u.py", r"\\server\u.py", ["bare-backslash"]),
        (rb'"C:\x y"', r'"C:\x y"', ["bare-backslash", "bare-quote"]),
        (b"two\nlines\t\x00", "two\nlines\t\x00", ["unescaped-bytes"]),
        (b"caf\xe9 \xc3\xa9 \xff", r"caf\xe9 é \xff", ["unescaped-bytes"]),
        (b'\x90"\x1b', '\\x90"\x1b', ["unescaped-bytes", "bare-quote"]),
    ],
    ids=repr,
)
def test_a_label_is_kept_as_it_was_meant(tmp_path, written, meant, rules):
    content = TRACE.replace(b"forward", written)
    assert meant in {symbol.name for symbol in load(saved(tmp_path, content)).symbols}
    path = repaired(tmp_path, content, rules)
    assert strict_json(path) == strict_json(saved(tmp_path, TRACE.replace(b'"forward"', json.dumps(meant).encode())))


@pytest.mark.parametrize(
    ("written", "meant", "rule"),
    [
        (b"-nan", "-nan", "bare-value"),
        (b"N/A", "N/A", "bare-value"),
        (b"[1, Infinity, NaN]", [1, "Infinity", "NaN"], "bare-value"),
        (b"", None, "bare-value"),
        (b"1,5", 1.5, "decimal-comma"),
        (b'"a "b" c"', 'a "b" c', "bare-quote"),
        (b'"{"x": "y", "z": "w"}"', '{"x": "y", "z": "w"}', "bare-quote"),
        (b'["", "a"b"c", "d"]', ["", 'a"b"c', "d"], "bare-quote"),
    ],
    ids=repr,
)
def test_an_argument_is_kept_as_it_was_meant(tmp_path, written, meant, rule):
    path = repaired(tmp_path, changed(TRACE, b'"Ev Idx": 10', b'"option": %s, "Ev Idx": 10' % written), [rule])
    assert slices_in(strict_json(path))[1]["args"] == {"option": meant, "Ev Idx": 10}


@pytest.mark.parametrize(
    ("written", "meant", "rule"),
    [
        (b"{'lr': 0.1}", "{'lr': 0.1}", "metadata-not-json"),
        (b"{'a': 1,\n 'b': [True]}", "{'a': 1,\n 'b': [True]}", "metadata-not-json"),
        (b"plain words, and more", "plain words, and more", "metadata-not-json"),
        (b'"a /"b/" c"', 'a "b" c', "bare-quote"),
        (b'{"loss": NaN}', {"loss": "NaN"}, "bare-value"),
        (rb'"D:\runs\x"', r"D:\runs\x", "bare-backslash"),
    ],
    ids=repr,
)
def test_metadata_is_kept_as_it_was_meant(tmp_path, written, meant, rule):
    path = repaired(tmp_path, changed(TRACE, b'  "baseTime', b'  "note": %s,\n  "baseTime' % written), [rule])
    assert strict_json(path) == {**strict_json(saved(tmp_path, TRACE, "clean.json")), "note": meant}


def test_one_quote_before_a_word_costs_no_kernel(tmp_path):
    assert kernel_time(repaired(tmp_path, changed(TRACE, b"sgemm", b'5" disk'), ["bare-quote"])) == 600


def test_backslashes_that_parse_are_doubled_only_where_the_writer_escapes_none(tmp_path):
    content = changed(changed(TRACE, b"aten::copy_", rb"torch\nn"), b"sgemm", rb"torch\cuda")
    names = {event["name"] for event in slices_in(strict_json(repaired(tmp_path, content, ["bare-backslash"])))}
    assert {r"torch\nn", r"torch\cuda"} <= names
    content = changed(content, b"aten::linear", rb"say \"hi\"")
    names = {event["name"] for event in slices_in(strict_json(repaired(tmp_path, content, ["bare-backslash"])))}
    assert {"torch\nn", r"torch\cuda", 'say "hi"'} <= names


@pytest.mark.parametrize(
    ("content", "rule"),
    [
        (re.sub(rb"(?<=\d)\.(?=\d)", b",", TRACE), "decimal-comma"),
        (b"\xef\xbb\xbf" + TRACE, "byte-order-mark"),
        (b"$ cat trace.json\n" + TRACE, "stray-lines"),
        (changed(TRACE, b"  },\n", b"  },\nEpoch 3, loss 0.25\n"), "stray-lines"),
        (changed(TRACE, b"  },\n", b"  },,\n"), "misplaced-comma"),
        (changed(TRACE, b"  }\n  ]", b"  },\n  ]"), "misplaced-comma"),
        (TRACE + bytes(5000), "leftover-after-end"),
        (TRACE + b"Job done\n", "leftover-after-end"),
        (gzip.compress(gzip.compress(TRACE)), "damaged-gzip"),
        (gzip.compress(TRACE)[:-3], "damaged-gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_loses_nothing_is_restored_with_no_mark(tmp_path, content, rule):
    assert strict_json(repaired(tmp_path, content, [rule])) == strict_json(saved(tmp_path, TRACE, "clean.json"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"aten::linear"', b'"aten::lime": "aten::addmm"'),
        (b'"aten::linear"', b'"aten::li"aten::addmm"'),
        (b'"aten::linear"', b'"aten::li' + bytes(16) + b'r"'),
        (b'"tid": 100,', b'"tid": 100,250,'),
        (b'"Ev Idx": 200', b'"Ev Idx": '),
        (b'"cat": "kernel"', b'"cat": "ker\nnel"'),
    ],
    ids=repr,
)
def test_lost_bytes_that_look_like_a_writers_mistake_leave_a_mark(tmp_path, old, new):
    path = saved(tmp_path, changed(TRACE, old, new))
    profrepair.fix(path)
    assert complaints(path) == {"data-lost"}
    known = {
        (each["name"], each["ts"], each["dur"], each["tid"])
        for each in slices_in(strict_json(saved(tmp_path, TRACE, "a")))
    }
    assert {(each["name"], each["ts"], each["dur"], each["tid"]) for each in slices_in(strict_json(path))} <= known


def whole_events(content, length):
    """How many events of a healthy trace end within this length."""
    decoder, text, count = json.JSONDecoder(), content.decode(), 0
    position = text.index("[", text.find('"traceEvents"') + 1) + 1
    while found := re.compile(r"[\s,]*(?=\{)").match(text, position):
        position = decoder.raw_decode(text, found.end())[1]
        count += position <= length
    return count


@pytest.mark.parametrize(
    ("content", "stride"),
    [(kineto(0, more=step(0, 100)[5::4]), 1), (ROCPROF, 7)],
    ids=["kineto", "rocprof"],
)
def test_a_cut_at_every_byte_keeps_the_whole_events_and_marks_any_loss(tmp_path, content, stride):
    original = json.loads(content)["traceEvents"]
    lengths = every(range(content.index(b"[") + 1, len(content.rstrip()), stride), 3)
    cuts = {length: saved(tmp_path / "cuts", content[:length], f"{length}.json") for length in lengths}
    report = profrepair.fix(tmp_path / "cuts", unsafe=True, output=tmp_path / "out", jobs=1)
    safeties, left = defaultdict(set), defaultdict(set)
    for fixed in report.fixed:
        safeties[Path(fixed.path).name].add(fixed.safety)
    for finding in (each for each in report.findings if each.severity != "note"):
        left[Path(finding.path).name].add(finding.rule)
    for length, path in cuts.items():
        whole = whole_events(content, length)
        assert safeties[path.name] == {"safe" if whole else "unsafe"}, length
        assert json.loads((tmp_path / "out" / path.name).read_bytes())["traceEvents"] == original[:whole], length
        assert left[path.name] == {"data-lost"} or whole == len(original), length


def test_a_cut_gzip_stream_keeps_the_whole_events(tmp_path):
    packed = (RECORDED / "plain" / "trace.json.gz").read_bytes()
    path = repaired(tmp_path, packed[: len(packed) * 3 // 4], ["cut-short"], ["data-lost"], "trace.json.gz")
    kept, original = (strict_json(each)["traceEvents"] for each in (path, RECORDED / "plain" / "trace.json.gz"))
    assert path.read_bytes().startswith(b"\x1f\x8b")
    assert 300 < len(kept) < len(original)
    assert kept == original[: len(kept)]


def test_no_repair_of_a_garbled_gzip_stream_is_safe(tmp_path):
    packed = gzip.compress(changed(TRACE, b"7.75", b"7,75"))
    rules = ["damaged-gzip", "decimal-comma"]
    path = repaired(tmp_path, packed[:-8] + bytes(4) + packed[-4:], rules, rules)
    profrepair.fix(path, unsafe=True)
    assert complaints(path) == {"estimated-values"}


def test_events_after_a_hole_are_kept_in_a_file_of_many_chunks(tmp_path, monkeypatch):
    for module in (window, event_array):
        monkeypatch.setattr(module, "CHUNK_BYTES", 32 * 1024)
        monkeypatch.setattr(module, "HISTORY_BYTES", 4096)
    whole = content_of(RECORDED / "plain" / "trace.json.gz")
    content = bytes(900) + whole[900:20_000] + bytes(70_000) + whole[90_000:].replace(b"Optimizer.step", b'"step"')
    path = repaired(tmp_path, content, ["nul-bytes", "bare-quote"], ["data-lost"])
    ends = [found.span() for found in re.finditer(rb"\n  \{\n.*?\n  \}", whole, re.DOTALL)]
    intact = [span for span in ends if span[0] > 900 and (span[1] <= 20_000 or span[0] + 3 >= 90_000)]
    assert len(strict_json(path)["traceEvents"]) == len(intact)
    assert kernel_time(path) == pytest.approx(1002.303)


def test_a_block_that_was_written_twice_doubles_no_event(tmp_path):
    path = repaired(tmp_path, TRACE[:3000] + TRACE[1000:], ["unreadable-row"], ["data-lost"])
    assert kernel_time(path) == 600


def test_an_open_array_stays_open_until_a_viewer_needs_it_closed(tmp_path):
    path = repaired(tmp_path, TAU[:-20], ["cut-short"], ["data-lost"])
    assert path.read_bytes().endswith(b"},\n")
    profrepair.fix(path, viewer="hta")
    assert len([event for event in strict_json(path)["traceEvents"] if event["ph"] != "M"]) == 49
    assert complaints(path) == {"data-lost"}


def test_a_second_loss_adds_its_mark(tmp_path):
    path = repaired(tmp_path, TRACE[:3000], ["cut-short"], ["data-lost"])
    content = path.read_bytes()
    repaired(tmp_path, content[:900] + bytes(64) + content[964:], ["nul-bytes", "data-lost"], ["data-lost"])
    assert len(strict_json(path)["profrepair"]) == 2


@pytest.mark.parametrize("first", [TRACE, TRACE[:2500]], ids=["whole", "cut"])
def test_two_writes_are_never_added_together(tmp_path, first):
    path = repaired(tmp_path, first + kineto(pid=200), ["mixed-traces"], ["mixed-traces"])
    profrepair.fix(path, unsafe=True)
    assert complaints(path) == {"data-lost"}
    assert {event["pid"] for event in slices_in(strict_json(path))} == {0, 100}


def test_interleaved_writes_are_repaired_only_with_unsafe(tmp_path):
    rules = ["mixed-traces", "unreadable-row"]
    path = repaired(tmp_path, TRACE[:2000] + kineto(rank=1)[2000:], rules, rules)
    profrepair.fix(path, unsafe=True)
    assert complaints(path) == {"data-lost"}


def test_a_temporary_file_gets_its_name_only_where_that_is_free(tmp_path):
    saved(tmp_path, TRACE)
    for name in ("trace.json.tmp", "other.json.tmp"):
        saved(tmp_path, TRACE[:3000], name)
    saved(tmp_path, TRACE, "whole.json.tmp")
    profrepair.fix(tmp_path)
    names = {path.name for path in tmp_path.glob("*.json*")}
    assert names == {"trace.json", "trace.json.tmp", "other.json", "whole.json.tmp"}
    assert (tmp_path / "trace.json").read_bytes() == TRACE


def test_an_event_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_FILE_BYTES", limits.MIB)
    path = saved(tmp_path, changed(TRACE, b'"Ev Idx": 10', b'"long": "%s"' % (b"x" * 3_000_000)))
    assert "is over 1 MiB, which is the limit" in profrepair.check(path).problems[0].message


def test_json_that_nests_too_deeply_is_refused(tmp_path):
    path = saved(tmp_path, changed(TRACE, b'"Ev Idx": 10', b'"a": ' + b"[" * 100_000))
    assert "levels deep, which is the limit" in profrepair.check(path).problems[0].message
