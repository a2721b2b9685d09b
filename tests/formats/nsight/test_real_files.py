"""Real files, read in place, and NVIDIA's own programs as judges of the repairs."""

import csv
import shutil
import subprocess

import pytest

import profrepair
from tests.formats.nsight.samples import (
    KERNELS,
    PLAIN_KERNELS,
    PLAIN_TOTAL,
    RECORDED,
    SHARED,
    kernel_total,
    needs_nsys,
    needs_nvprof,
    needs_shared,
    query,
    report,
    sums,
)
from tests.support import index_rows, load, rules_of, tree_of, writable_copy

# The other rows are of job logs, and of formats that are not read.
ROWS = [row for row in index_rows(SHARED / "index.tsv") if row["verdict"] not in ("not-a-profile", "explains")]
NVPROF_DATABASES = [row["path"] for row in ROWS if "nvprof-db" in row["path"]]


def output_of(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=100)


@needs_shared
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_verdict_and_total(row, tmp_path):
    path = writable_copy(SHARED / row["path"], tmp_path)
    before, result = tree_of(tmp_path), profrepair.check(path)
    errors, warnings = rules_of(result, "error"), rules_of(result, "warning")
    holds = {"healthy": not errors | warnings, "harmless": not errors, "damaged": errors}
    assert holds.get(row["verdict"], errors | warnings), result
    assert (len(result.profiles), result.problems) == (1, ())
    if row["total"]:
        assert kernel_total(load(path))[1] == pytest.approx(float(row["total"]), abs=0.001)
    if row["verdict"] == "healthy":
        profrepair.fix(path, unsafe=True)
        assert tree_of(tmp_path) == before


@needs_nsys
def test_nsys_recovers_the_kernels_of_a_repaired_report(tmp_path):
    path = report(tmp_path, run="full-disk")
    exported = tmp_path / "exported.sqlite"
    assert "magic number mismatch" in output_of("nsys", "export", "-t", "sqlite", "-o", exported, path).stderr
    assert kernel_total(load(path)) == (3090, 171318.404)
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    output_of("nsys", "export", "-t", "sqlite", "-f", "true", "-o", exported, path)
    assert query(exported, f"SELECT count(*), sum(end - start) FROM {KERNELS}") == [(3090, 171318404)]


@needs_nsys
def test_nsys_gives_every_kernel_of_a_report_that_was_cut_after_its_events(tmp_path):
    path = report(tmp_path, lambda data: data[:-300])
    assert rules_of(profrepair.fix(path, nsys="nsys")) == {"data-lost"}
    assert kernel_total(load(path)) == (PLAIN_KERNELS, PLAIN_TOTAL)


@needs_nsys
def test_nsys_finds_what_the_container_cannot_show(tmp_path):
    assert rules_of(profrepair.check(report(tmp_path, run="quit-early"), nsys="nsys")) == {"kernels-dropped"}
    path = report(tmp_path, lambda data: data[:20000] + bytes(4096) + data[24096:], run="quit-early")
    assert (profrepair.check(path).exit_status, profrepair.check(path, nsys="nsys").exit_status > 0) == (0, True)


@needs_nsys
def test_nsys_stats_reads_a_repaired_export(tmp_path):
    path = tmp_path / "cut.sqlite"
    data = (RECORDED / "plain" / "report.sqlite").read_bytes()
    path.write_bytes(data[: len(data) * 6 // 10])
    stats = ("nsys", "stats", "-q", "-f", "csv", "-r", "cuda_gpu_kern_sum", path)
    assert "scale" not in output_of(*stats).stdout
    profrepair.fix(path)
    rows = list(csv.DictReader(output_of(*stats).stdout.strip().splitlines()))
    printed = {row["Name"]: (int(row["Instances"]), int(row["Total Time (ns)"]) / 1000) for row in rows}
    assert printed == sums(load(RECORDED / "plain"), "kernel")


@needs_shared
@needs_nvprof
@pytest.mark.parametrize("name", NVPROF_DATABASES)
def test_nvprof_prints_the_same_sums_and_reads_a_repaired_database(tmp_path, name):
    path, printed = tmp_path / "timeline.nvvp", tmp_path / "printed.csv"
    shutil.copyfile(SHARED / name, path)

    def by_nvprof():
        output_of("nvprof", "-i", path, "--csv", "-u", "ns", "--log-file", printed)
        return load(printed)

    ours, theirs = load(path), by_nvprof()
    for kind in ("kernel", "copy", "routine"):
        assert sums(ours, kind) == {name: pytest.approx(each) for name, each in sums(theirs, kind).items()}
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    assert not sums(by_nvprof(), "kernel")
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    assert sums(by_nvprof(), "kernel") == sums(theirs, "kernel")
