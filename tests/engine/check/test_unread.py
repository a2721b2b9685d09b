"""A pass names the profiles that it did not read. The samples are constructed: the first bytes of each format."""

import gzip
import shutil
import sqlite3
import struct

import pytest

import profrepair
from tests.support import CORPUS, FIXTURES, rules_of, writable_copy

REST = bytes(range(256))
OTF2 = b"\x03BOTF2\0\x03\x02\x03\x02\0" + bytes(40)
NCU_HEADER = b'"ID","Process ID","Process Name","Host Name","Kernel Name"\n'
SAMPLES = [
    ("Nsight Compute", "ncu", "a.ncu-rep", b"NVR\0\x02\0\0\0\x08\x07"),
    ("Nsight Compute", "spreadsheet", "ncu.csv", b"==PROF== Connected to process 1\n" + NCU_HEADER),
    ("Nsight Compute", "editor", "ncu.txt", b'step 1\n==PROF== Profiling "relax" - 0: 0%....100% - 8 passes\n'),
    ("rocprof", "spreadsheet", "results.stats.csv", b'"Name","Calls","TotalDurationNs","AverageNs"\n"k",1,2,2\n'),
    ("rocprof", "spreadsheet", "results.csv", b"\xef\xbb\xbfIndex,KernelName,gpu-id,queue-id\r\n0,k,0,0\r\n"),
    ("rocprof", "spreadsheet", "results_v2.csv", b"Dispatch_ID,GPU_ID,Queue_ID,PID\n"),
    ("rocprof", "spreadsheet", "1_kernel_trace.csv", b'"Kind","Agent_Id","Queue_Id","Kernel_Id"\n'),
    ("rocprof", "spreadsheet", "1_memory_copy_trace.csv", b'"Kind","Direction","Stream_Id","Source_Agent_Id"\n'),
    ("rocprof", "spreadsheet", "1_hip_api_trace.csv", b'"Domain","Function","Process_Id","Thread_Id"\n'),
    ("rocprof", "spreadsheet", "1_counter_collection.csv", b'"Correlation_Id","Dispatch_Id","Agent_Id"\n'),
    ("OTF2", "Vampir", "traces.otf2", OTF2 + b"Score-P 7.1\0"),
    ("Caliper", "cali-query", "a.cali", b"__rec=node,id=12,attr=10,data=64,parent=3\n"),
    (
        "Caliper",
        "Hatchet",
        "a.json",
        b'{\n  "data": [\n    [ 0, 0.5 ]\n  ],\n  "columns": [],\n  "column_metadata": []',
    ),
    ("HPCToolkit", "hpcprof", "a-000000-000.hpcrun", b"HPCRUN-profile____04.00b" + REST),
    ("HPCToolkit", "hpcviewer", "meta.db", b"HPCTOOLKITmeta\x04\0" + REST),
    ("HPCToolkit", "hpcviewer", "experiment.xml", b'<?xml version="1.0"?>\n<!DOCTYPE HPCToolkitExperiment [\n'),
    ("Darshan", "darshan-parser", "a.darshan", b"3.21\0\0\0\0" + struct.pack("<q", 6567223) + REST),
    ("Darshan", "darshan-parser", "power.darshan", b"2.06\0\0\0\0" + struct.pack(">q", 6567223) + REST),
    ("XPlane", "XProf", "host.xplane.pb", b"\n\x0b\x12\t/host:CPU"),
    ("gprof", "`gprof`", "gmon.out", b"gmon\x01\0\0\0" + REST),
    ("gprof", "editor", "analysis.txt", b"Flat profile:\n\nEach sample counts as 0.01 seconds.\n"),
    ("gprof", "editor", "graph.txt", b"\t\t\tCall graph\n\n\ngranularity: each sample hit covers 2 byte(s)\n"),
    ("perf", "perf report", "perf.data", b"PERFILE2h\0\0\0\0\0\0\0" + REST),
]
each_sample = pytest.mark.parametrize(("tool", "viewer", "name", "content"), SAMPLES, ids=[each[2] for each in SAMPLES])


@pytest.fixture
def run(tmp_path):
    return writable_copy(FIXTURES / "tau" / "recorded" / "flat", tmp_path)


def notes(path):
    report = profrepair.check(path)
    assert report.ok
    return [each for each in report.findings if each.rule == "unread-profile"]


@each_sample
def test_a_pass_names_it_in_a_note(run, tool, viewer, name, content):
    # Only an XPlane profile has no signature.
    path = run / (name if tool == "XPlane" else "renamed")
    path.write_bytes(content)
    (note,) = notes(run)
    what, _, advice = note.message.partition(", which profrepair does not read; open it with ")
    assert (note.severity, note.path, tool in what, viewer in advice) == ("note", str(path), True, True)


@each_sample
def test_it_says_the_same_when_the_file_or_its_folder_is_named(tmp_path, tool, viewer, name, content):
    (tmp_path / name).write_bytes(content)
    for path in (tmp_path / name, tmp_path):
        report = profrepair.check(path)
        (problem,) = report.problems
        assert (report.exit_status, rules_of(report, "error", "warning")) == (2, set())
        assert all(words in problem.message for words in (tool, "which profrepair does not read", viewer))


@pytest.mark.parametrize("name", ["a.ncu-rep", "traces.otf2", "a.darshan_partial", "a.xplane.pb", "perf.data"])
@pytest.mark.parametrize("content", [b"", bytes(64) + REST], ids=["empty", "zeroed"])
def test_one_that_has_lost_its_start_is_known_by_its_name(run, name, content):
    (run / name).write_bytes(content)
    (note,) = notes(run)
    assert note.message.endswith("it is empty or damaged")


def test_a_database_of_rocprofv3_is_not_taken_for_one_of_nsight(run):
    database = sqlite3.connect(run / "1_results.db")
    database.execute('CREATE TABLE IF NOT EXISTS\n    "rocpd_metadata_00a1" ("id" INTEGER)')
    database.close()
    assert ["rocprofv3" in note.message for note in notes(run)] == [True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("guide.md", b"Its output:\n\n" + NCU_HEADER),
        ("notes.txt", b'```\n==PROF== Profiling "relax"\n```\n'),
        ("parse.py", b'SAMPLE = """\n' + NCU_HEADER),
        ("table.csv", b"Name,Calls,Time\n"),
        ("model.pb", b"\n\x0b\x12\t/host:CPU"),
        ("frame.json", b'{\n  "data": [\n    [ 0, 0.5 ]\n  ],\n  "columns": []}'),
        ("perf.data", b"# threads seconds\n1 2.5\n"),
        ("._a.ncu-rep", b""),
    ],
)
def test_other_files_get_no_note(run, name, content):
    (run / name).write_bytes(content)
    assert notes(run) == []


def test_the_formats_that_are_read_get_no_note():
    folders = [FIXTURES / "nsight" / "constructed", FIXTURES / "trace" / "constructed"]
    assert "unread-profile" not in rules_of(profrepair.check(folders))


def test_files_of_one_format_share_a_note_also_in_an_archive(run, tmp_path):
    for rank in range(12):
        (run / f"{rank}.cali.gz").write_bytes(gzip.compress(b"__rec=node,id=12\n"))
    for path in (run, shutil.make_archive(tmp_path / "job", "gztar", run)):
        (note,) = notes(path)
        assert (note.count, "11 more files" in note.details[0]) == (12, True)


@pytest.mark.parametrize(("creator", "is_taus"), [(b"TAU", True), (b"Score-P 7.1", False), (b"", False)])
def test_an_otf2_trace_is_called_taus_only_if_tau_wrote_it(tmp_path, creator, is_taus):
    (tmp_path / "traces.otf2").write_bytes(OTF2 + creator + b"\0\0")
    report = profrepair.check(tmp_path)
    assert ("only-traces" in rules_of(report), "TAU" in report.problems[0].message) == (is_taus, is_taus)


def test_a_failed_job_is_not_said_to_have_left_no_profile_beside_one(tmp_path):
    (tmp_path / "job.out").write_text("srun: error: n1: task 0: Segmentation fault\n")
    (tmp_path / "a.ncu-rep").write_bytes(b"NVR\0")
    (failure,) = (each for each in profrepair.check(tmp_path).findings if each.severity == "error")
    assert failure.details == ("this job left no profile that profrepair reads in this folder",)


def test_load_says_what_it_is(tmp_path):
    (tmp_path / "gmon.out").write_bytes(b"gmon\x01\0\0\0")
    for path in (tmp_path, tmp_path / "gmon.out"):
        with pytest.raises(profrepair.ProfrepairError, match="a gprof profile, which profrepair does not read"):
            profrepair.load(path)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("nsight/public/ncu/*/*.csv", "Nsight Compute"),
        ("nsight/public/ncu/*/*_2D.txt", "Nsight Compute"),
        ("nsight/public/rocprof/*/*.csv", "rocprof"),
        ("faults/reading/otf2", "is an OTF2 trace, which"),
    ],
)
def test_real_files(pattern, words):
    found = list(CORPUS.parent.glob(pattern))
    if not found:
        pytest.skip("no corpus of real files: set PROFREPAIR_CORPUS")
    assert [words in problem.message for problem in profrepair.check(found).problems] == [True] * len(found)
