import re

import pytest

import profrepair
from profrepair.formats.textio import embedded, lines
from tests.support import CORPUS, FIXTURES, every, index_rows, load, measured_values, needs_corpus, rules_of

NEW = (FIXTURES / "acc-time/constructed/new.out").read_bytes()
OLD = (FIXTURES / "acc-time/constructed/old.out").read_bytes()
REPORT = NEW[NEW.index(b"Accelerator") :]
BOTH = pytest.mark.parametrize("content", [NEW, OLD], ids=["new", "old"])


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "job.out").write_bytes(content)
        return load(tmp_path / "job.out", format="acc-time")

    return read


def times(profile, metric="device_time"):
    return {row.name: (row.calls, row.exclusive) for row in profile.rows() if row.metric == metric and not row.repeats}


def each_line(content, change):
    return b"".join(change(line) + b"\n" for line in content.splitlines())


def without(content, words):
    assert words in content
    return b"".join(line for line in content.splitlines(True) if words not in line)


def test_the_new_layout(read):
    profile = read(NEW)
    assert (profile.layout, profile.findings) == ("new", [])
    assert times(profile) == {
        "relax_23_gpu": (100, 1_250_400),
        "relax_23_gpu__red": (100, 1130),
        "relax:30 copyout": (100, 1600),
        "main:48 copyin": (4, 9000),
    }
    assert times(profile, "elapsed_time") == {"relax_23_gpu": (100, 1_253_000), "relax_23_gpu__red": (100, 3200)}
    routine, region, kernel = profile.symbols[:3]
    assert (routine.name, routine.kind, routine.file) == ("relax", "routine", "/home/user/heat/heat.c")
    assert (region.kind, region.line, region.parent, kernel.line, kernel.parent) == ("region", 21, 0, 23, 1)
    assert {row.name: row.inclusive for row in profile.rows() if row.kind == "routine"}["relax"] == 1_253_130
    fields = {field.name: field.value for field in profile.threads[0].raw_fields if field.symbol == 2}
    assert fields.items() >= {"grid": "16-20x4", "block": "32x4", "device_time max": "12900"}.items()


def test_the_old_layout(read):
    profile = read(OLD)
    assert (profile.layout, profile.findings) == ("old", [])
    assert times(profile) == {"relax_23_gpu": (4, 8200), "relax:21 data": (None, 1900), "heat:48 data": (None, 12000)}
    assert [row.inclusive for row in profile.rows() if row.kind == "region"] == [910_500, 930_000]


AS_PEOPLE_HAVE_IT = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "carriage returns": lambda text: text.replace(b"\n", b"\r"),
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "no last line end": lambda text: text.rstrip() if b"devicenum" in text else text,
    "trailing blanks": lambda text: each_line(text, lambda line: line + b" \t") + b"  ",
    "blank lines": lambda text: text.replace(b"\n", b"\n\n"),
    "single blanks": lambda text: each_line(text, lambda line: b" ".join(line.split())),
    "no-break spaces": lambda text: text.replace(b"  ", " \xa0".encode()),
    "quoted": lambda text: each_line(text, lambda line: b"> " + line),
    "bold": lambda text: re.sub(rb"=([\d,]+)(?= max)", rb"=> \1 >", text),
    "comments": lambda text: re.sub(rb"(avg=[\d,]+)", rb"\1   <-- slow", text),
    "no commas": lambda text: text.replace(b",", b""),
    "no title": lambda text: without(text, b"Accelerator"),
    "no paths": lambda text: without(text, b"/home/"),
    "one line": lambda text: b" ".join(text.split()) + b"\n",
    "colours": lambda text: each_line(text, lambda line: b"\x1b[31m" + line + b"\x1b[0m"),
    "timestamps": lambda text: each_line(text, lambda line: b"2025-03-01T10:00:00.1234567Z " + line),
    "labelled": lambda text: each_line(text, lambda line: b" 21: " + line),
    "other output": lambda text: re.sub(rb"(avg=.*\n)", rb"\1step 7: data=3 time(us): none\n", text),
}


@BOTH
@pytest.mark.parametrize("change", AS_PEOPLE_HAVE_IT)
def test_a_pasted_report_has_the_same_values(read, content, change):
    expected = times(read(content))
    profile = read(AS_PEOPLE_HAVE_IT[change](content))
    assert (times(profile), profile.findings) == (expected, [])


@pytest.mark.parametrize("report", [REPORT, without(REPORT, b"Accelerator")], ids=["titled", "untitled"])
@pytest.mark.parametrize("between", [0, embedded.MAX_GAP_LINES + 50])
def test_each_report_of_a_file_is_a_node(read, report, between):
    profile = read((report + b"output\n" * between) * 3)
    assert ([thread.node for thread in profile.threads], profile.findings) == ([0, 1, 2], [])
    assert profile.threads[0].timers == profile.threads[2].timers


def test_each_device_is_a_context(read):
    profile = read(REPORT + without(REPORT, b"Accelerator").replace(b"devicenum=0", b"devicenum=1"))
    assert [(thread.node, thread.context) for thread in profile.threads] == [(0, 0), (0, 1)]


@pytest.mark.parametrize("label", [b"%d: ", b"[1,%d]<stderr>:", b"[%d] "])
def test_labelled_ranks_may_be_mixed(read, label):
    profile = read(each_line(REPORT, lambda line: label % 0 + line + b"\n" + label % 1 + line))
    assert (len(profile.threads), profile.findings) == (2, [])
    assert profile.threads[0].timers == profile.threads[1].timers == read(REPORT).threads[0].timers


def test_mixed_ranks_without_labels_are_reported(read):
    assert "lost-lines" in rules_of(read(each_line(REPORT, lambda line: line + b"\n" + line)), "error")


@pytest.mark.parametrize("size", [1, 30, 70, 200])
def test_blocks_may_end_anywhere(read, monkeypatch, size):
    content = b"output\n" * 40 + without(NEW, b"Accelerator")
    expected = read(content)
    monkeypatch.setattr(lines, "BLOCK_BYTES", size)
    assert read(content) == expected


@BOTH
def test_no_line_with_a_time_or_a_count_goes_missing_unseen(read, content):
    # Only an old region's last `data=`, and a heading between two others, are in no sum.
    needed = rb"time\(us\)|launched|transfers|devicenum|w/o|kernels=|21: compute|48: data region"
    rows = content.splitlines(True)
    for index in (index for index, row in enumerate(rows) if re.search(needed, row)):
        found = rules_of(read(b"".join(rows[:index] + rows[index + 1 :]) + b"done\n"))
        assert found == {"lost-lines"}, rows[index]


@BOTH
def test_a_cut_at_any_byte_is_reported_or_leaves_a_whole_report(tmp_path, read, content):
    whole = times(read(content))
    for size in every(range(content.index(b"data\n") + 5, len(content)), 3):
        profile = read(content[:size])
        left = content[:size].rstrip()
        if not rules_of(profile) & {"cut-short", "maybe-cut"}:
            assert re.search(rb"avg=(16|2,250|2,050)$|(930|12),000$", left), left[-60:]
            assert not profile.findings
        assert rules_of(profile, "error") <= {"cut-short"}, left[-60:]
        for name, (calls, time) in times(profile).items():
            assert (calls, time) == whole[name] or "maybe-cut" in rules_of(profile), left[-60:]
    assert not profrepair.fix(tmp_path, unsafe=True).fixed


@pytest.mark.parametrize(
    ("content", "right", "wrong", "rule"),
    [
        (NEW, b"avg=12,504", b"avg=12,505", "wrong-arithmetic"),
        (NEW, b"max=12,900", b"max=12,400", "wrong-arithmetic"),
        (NEW, b"max=2,400", b"max=2,900", "wrong-arithmetic"),
        (NEW, b"transfers: 4", b"transfers: 0", "wrong-arithmetic"),
        (NEW, b"min=28", b"min=-28", "impossible-value"),
        (NEW, b"total=3,200 max=60 min=28 avg=32", b"total=900 max=12 min=8 avg=9", "doubtful-value"),
        (NEW, b"1,253,130", b"1,253,131", "lost-lines"),
        (NEW, b"total=1,600 max", b"total=1,6 max", "lost-lines"),
        (OLD, b"init=900,000", b"init=800,000", "wrong-arithmetic"),
        (OLD, b"data=1,900", b"data=2,900", "wrong-arithmetic"),
        (OLD, b"kernels=8,200", b"kernels=8,300", "lost-lines"),
    ],
)
def test_a_changed_number_is_found(read, content, right, wrong, rule):
    assert rules_of(read(content.replace(right, wrong))) == {rule}


@pytest.mark.parametrize(
    "content", [NEW.replace(b"time(us): 9,000", b"time(us): 8,000"), without(NEW, b"48: data copyin")]
)
def test_a_fault_in_the_files_last_routine_is_not_always_a_cut(read, content):
    assert rules_of(read(content)) == {"lost-lines"}


def test_a_blank_init_time_is_worked_out(read):
    (finding,) = read(OLD.replace(b"init=900,000", b"init=")).findings
    assert (finding.severity, finding.message.rpartition("; ")[2]) == ("note", "it is 900,000 µs")


def test_kernels_without_device_time_are_one_finding_with_an_upper_bound(read):
    content = without(without(NEW, b"1,250,400"), b"total=1,130").replace(b"1,253,130", b"1,600")
    (finding,) = read(content).findings
    assert (finding.rule, finding.line) == ("no-device-time", 8)
    assert finding.message.endswith("2 kernels; by the host's clock the kernels took at most 1.256 s")
    assert "relax_23_gpu" not in times(read(content))


def test_the_zeros_of_a_dying_program_are_not_loaded():
    profile = load(FIXTURES / "rules/unfinished-kernel/zeros/job.out", format="acc-time")
    assert [(row.calls, row.exclusive) for row in profile.rows() if row.kind == "kernel"] == [(2, None)]


def test_a_failure_just_after_a_report_shows_a_dying_program(read):
    assert "unfinished-kernel" in rules_of(read(NEW + b"Failing in Thread:1\n"))
    assert "unfinished-kernel" not in rules_of(read(NEW + b"second run\nFailing in Thread:1\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", b"Accelerator Kernel Timing data\n"),
        ("notes.txt", b"Accelerator Kernel Timing data\n\nstands above the report.\n"),
        ("notes.txt", b"Look for\n  main  NVIDIA  devicenum=0\nand\n    25: region entered 6 times\n"),
        ("notes.md", without(NEW, b"total=1,600")),
        ("README.rst", without(NEW, b"total=1,600")),
        ("parse.py", b'"""\n' + NEW + b'"""\n'),
    ],
)
def test_a_walk_passes_over_quotations(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    report = profrepair.check(tmp_path)
    assert (report.profiles, report.findings) == ((), ())


def test_a_whole_report_in_a_document_is_read_and_a_named_file_always(tmp_path):
    (tmp_path / "notes.md").write_bytes(b"# Results\n```\n" + NEW + b"```\n")
    assert [profile.format for profile in profrepair.check(tmp_path).profiles] == ["acc-time"]
    (tmp_path / "notes.md").write_bytes(without(NEW, b"total=1,600"))
    assert rules_of(profrepair.check(tmp_path / "notes.md")) == {"lost-lines"}


def test_the_forum_case_reads_the_same_when_pasted():
    printed, pasted = (load(FIXTURES / f"pgi/constructed/kernel-time-{case}/job.out") for case in ("wrong", "pasted"))
    assert measured_values(pasted) == measured_values(printed)
    assert times(pasted) == {"sub_19_gpu": (1000, 4685)}


@needs_corpus
def test_real_reports_load_to_the_totals_that_they_state():
    paths = [CORPUS / row["path"] for row in index_rows(CORPUS / "index.tsv") if row["path"].startswith("acc-time/")]
    assert paths
    for path in paths:
        stated = re.findall(rb"(?:time\(us\): |kernels=|data=)([\d,]+)", path.read_bytes())
        rows = load(path, format="acc-time").rows()
        loaded = sum(row.exclusive for row in rows if row.metric == "device_time" and not row.repeats)
        assert loaded == sum(int(number.replace(b",", b"")) for number in stated), path
