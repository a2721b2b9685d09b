"""`accept` on every format that can lose data."""

import gzip
import os
import shutil

import pytest

import profrepair
from tests.support import FIXTURES, rules_of, tree_of, writable_copy

REASON = "the disk was full"
SOURCES = [
    "cuda-log/constructed/key-value.log",
    "cuda-log/constructed/nvvp.csv",
    "pgi/constructed/pgprof-13.10/pgprof.out",
    "pgi/constructed/text-lines/pgprof.out",
    "tau/recorded/merged/tauprofile.xml",
    "trace/constructed/ranks/rank0.pt.trace.json",
    "trace/recorded/cpu-only/trace.json.gz",
    "nsight/constructed/second.sqlite",
    "nsight/constructed/timeline.nvvp",
    "nsight/recorded/plain/report.nsys-rep",
    "nvprof/constructed/summary.txt",
    "acc-time/constructed/new.out",
    "cubex/constructed/heat.cubex",
]


def cut(source, folder, share):
    content = (FIXTURES / source).read_bytes()
    if source.endswith(".gz"):
        content = gzip.compress(gzip.decompress(content), mtime=0)
    path = folder / os.path.basename(source)
    path.write_bytes(content[: int(len(content) * share)])
    return profrepair.fix(folder, unsafe=True)


def reasons(path):
    report = profrepair.check(path)
    assert (report.ok, rules_of(report, "error")) == (True, set())
    return {each.message.rpartition(": ")[2] for each in report.findings if each.rule == "accepted-loss"}


@pytest.mark.parametrize("source", SOURCES)
def test_a_loss_is_accepted_travels_is_undone_and_the_next_one_fails(source, tmp_path):
    (run := tmp_path / "run").mkdir()
    assert cut(source, run, 0.7).exit_status == 1
    before = tree_of(run)
    assert profrepair.accept(run, REASON).accepted
    copies = [writable_copy(run, tmp_path / "copy"), shutil.make_archive(tmp_path / "packed", "zip", run)]
    assert profrepair.fix(copies[1], output=tmp_path / "out").ok
    assert [reasons(path) for path in (run, *copies, tmp_path / "out")] == [{REASON}] * 4
    # Nearly half of the CSV log is its header, and a cut there is only a warning.
    other_share = 0.93 if source.endswith(".csv") else 0.45
    assert cut(source, copies[0], other_share).exit_status == profrepair.check(copies[0]).exit_status == 1
    assert profrepair.undo(run).withdrawn
    assert (tree_of(run), profrepair.check(run).exit_status) == (before, 1)


@pytest.mark.parametrize("source", ["trace/recorded/full-disk", "nsight/recorded/full-disk"])
def test_recorded_full_disks_pass_once_accepted(source, tmp_path):
    run = writable_copy(FIXTURES / source, tmp_path)
    assert profrepair.fix(run).exit_status == 1
    profrepair.accept(run, REASON)
    assert reasons(run) == {REASON}


def test_one_rank_of_a_set_of_traces(tmp_path):
    run = writable_copy(FIXTURES / "trace" / "constructed" / "ranks", tmp_path)
    cut("trace/constructed/ranks/rank1.pt.trace.json", run, 0.8)
    assert profrepair.accept(run, REASON).ok
    report = cut("trace/constructed/ranks/rank0.pt.trace.json", run, 0.8)
    assert [os.path.basename(each.path) for each in report.findings if each.severity == "error"] == [
        "rank0.pt.trace.json"
    ]


@pytest.mark.parametrize("how", ["in place", "output", "diff"])
def test_a_repair_that_loses_more_in_an_accepted_file_fails_at_once(how, tmp_path):
    run = writable_copy(FIXTURES / "rules" / "broken-xml" / "hole-across-two-ranks", tmp_path)
    profrepair.fix(run)
    assert profrepair.accept(run, REASON).accepted
    report = profrepair.fix(run, unsafe=True, diff=how == "diff", output=tmp_path / "out" if how == "output" else None)
    assert rules_of(report, "error") == {"data-lost"}


def test_a_run_with_no_values_travels_only_with_the_times_of_its_files(tmp_path):
    (run := tmp_path / "run").mkdir()
    (run / "profile.0.0.0").write_bytes(b"")
    os.utime(run / "profile.0.0.0", (1e9 + 0.5, 1e9 + 0.5))
    profrepair.accept(run, REASON)
    assert reasons(shutil.copytree(run, tmp_path / "kept")) == {REASON}
    os.utime(tmp_path / "kept" / "profile.0.0.0", (1e9, 1e9))
    assert reasons(tmp_path / "kept") == {REASON}
    (finding,) = profrepair.check(writable_copy(run, tmp_path / "new")).findings
    assert (finding.severity, "the same times" in finding.details[-1]) == ("error", True)
    repaired = profrepair.fix(run, unsafe=True, output=tmp_path / "out")
    assert repaired.exit_status == profrepair.check(tmp_path / "out").exit_status == 1
