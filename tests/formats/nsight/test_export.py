"""Whole exports: what is loaded, and which losses are found."""

import gzip
import io
import tarfile

import numpy as np
import pytest

import profrepair
from profrepair.formats.nsight.database import connection, contents
from tests.formats.nsight.samples import (
    CALLS,
    CONSTRUCTED,
    KERNELS,
    PLAIN_KERNELS,
    PLAIN_TOTAL,
    RECORDED,
    changed,
    export,
    kernel_total,
    named,
    query,
    sums,
)
from tests.support import FIXTURES, load, rules_of, run_cli, tree_of

PLAIN = RECORDED / "plain" / "report.sqlite"
LAUNCH = named("cudaLaunchKernel_v7000")
LOSE_FIVE = f"DELETE FROM {KERNELS} WHERE rowid > 106;"
NEW_DRIVER = """INSERT INTO DIAGNOSTIC_EVENT VALUES
    (0, 1, 1, 2, 'Installed CUDA driver version (13.0) is not supported by this build of Nsight Systems.', 5)"""
SECOND_PROCESS = f"""
    CREATE TEMP TABLE calls AS SELECT * FROM {CALLS};
    UPDATE calls SET globalTid = globalTid + (100 << 24);
    INSERT INTO {CALLS} SELECT * FROM calls;
"""
ITS_KERNELS = f"""
    CREATE TEMP TABLE kernels AS SELECT * FROM {KERNELS};
    UPDATE kernels SET globalPid = globalPid + (100 << 24), deviceId = rowid % 2;
    INSERT INTO {KERNELS} SELECT * FROM kernels;
"""


def messages(path):
    return {finding.rule: (finding.severity, finding.message) for finding in profrepair.check(path).findings}


def test_the_sums_are_those_that_nsys_stats_printed():
    profile, printed = load(PLAIN), load(RECORDED / "stats" / "plain-summaries.txt")
    assert kernel_total(profile) == (PLAIN_KERNELS, PLAIN_TOTAL)
    for kind in ("kernel", "copy", "routine", "region"):
        ours, theirs = sums(profile, kind), sums(printed, kind)
        assert ours
        assert ours == {name: pytest.approx(values) for name, values in theirs.items()}
    assert [thread.device for thread in profile.threads] == [None, "NVIDIA H200"]
    assert [metric.name for metric in profile.metrics] == ["time"]


def test_each_single_kernel_keeps_its_process_device_name_and_times(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_ROWS_AT_ONCE", 50)
    path = export(tmp_path, SECOND_PROCESS + ITS_KERNELS)
    profile = load(path)
    found = [
        (
            int(thread.metadata["pid"]),
            int(thread.metadata["device number"]),
            profile.symbols[symbol].name,
            launches.origin_ns + round(start * 1000),
            round(duration * 1000),
            stream,
            blocks,
        )
        for thread in profile.threads
        if thread.device and (launches := thread.launches)
        for symbol, start, duration, stream, blocks in zip(
            launches.symbol,
            launches.start,
            launches.duration,
            launches.columns["stream"],
            launches.columns["blocks"],
            strict=True,
        )
        if profile.symbols[symbol].kind == "kernel"
    ]
    columns = "globalPid >> 24 & 0xFFFFFF, deviceId, value, start, end - start, streamId, gridX * gridY * gridZ"
    assert sorted(found) == sorted(query(path, f"SELECT {columns} FROM {KERNELS} JOIN StringIds ON id = demangledName"))
    assert [(each.node, each.context) for each in profile.threads] == [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]
    assert not profile.findings


def test_past_the_limit_the_host_has_sums_and_no_single_calls(monkeypatch):
    assert len(load(PLAIN).threads[0].launches) == 237
    monkeypatch.setattr(contents, "MOST_HOST_EVENTS", 100)
    host, device = load(PLAIN).threads
    assert (host.launches, np.sum(host.timers.calls), len(device.launches)) == (None, 237, 113)


def test_ranges_have_their_domain_and_constructs_their_source_line(tmp_path):
    thread = f"(SELECT globalTid FROM {CALLS})"
    profile = load(
        export(
            tmp_path,
            f"""INSERT INTO StringIds VALUES (900, 'MPI_Send'), (901, 'Wait'), (902, 'jacobi.c');
            INSERT INTO NVTX_EVENTS (start, end, eventType, text, textId, domainId, globalTid) VALUES
                (1, NULL, 75, 'MPI', NULL, 1, {thread}), (1000, 4000, 59, NULL, 900, 1, {thread}),
                (1, NULL, 34, 'a mark', NULL, 0, {thread}), (900000000, 900007000, 60, 'last', NULL, 0, {thread}),
                (900002000, NULL, 59, 'open', NULL, 0, {thread});
            CREATE TABLE CUPTI_ACTIVITY_KIND_OPENACC_OTHER (lineNo, srcFile, nameId, globalTid, end, start);
            INSERT INTO CUPTI_ACTIVITY_KIND_OPENACC_OTHER VALUES (40, 902, 901, {thread}, 9000, 1000);""",
        )
    )
    regions = {name: values for name, values in sums(profile, "region").items() if name not in ("setup", "decay")}
    assert regions == {"MPI:MPI_Send": (1, 3), "last": (1, 7), "open": (1, 5), "Wait@jacobi.c:40": (1, 8)}
    assert [(each.file, each.line, each.repeats) for each in profile.symbols if each.file] == [("jacobi.c", 40, True)]


def test_a_call_that_is_listed_again_for_its_backtrace_counts_once(tmp_path):
    twice = f"""INSERT INTO StringIds VALUES (900, 'cudaLaunchKernel'); INSERT INTO {CALLS}
        SELECT start, end, 67, globalTid, correlationId, 900, 0, NULL FROM {CALLS} WHERE nameId = {LAUNCH};"""
    assert sums(load(export(tmp_path, twice)), "routine") == sums(load(PLAIN), "routine")
    assert messages(export(tmp_path, twice + LOSE_FIVE))["kernels-dropped"][1] == "5 of 111 launches have no kernel"


@pytest.mark.parametrize(
    ("run", "script", "message"),
    [
        ("quit-early", "", "987 of 991 launches have no kernel"),
        ("quit-early", "DROP TABLE DIAGNOSTIC_EVENT", "987 of 991 launches have no kernel"),
        ("plain", f"DROP TABLE {KERNELS}", "111 of 111 launches have no kernel"),
        ("plain", SECOND_PROCESS, "111 of 222 launches have no kernel"),
        ("plain", f"UPDATE {KERNELS} SET correlationId = NULL WHERE rowid = 3", "1 of 111 launches has no kernel"),
        ("bad-launch", f"DELETE FROM {KERNELS} WHERE rowid = 3", "1 of 23 launches has no kernel"),
        ("graph", f"DELETE FROM {KERNELS}", "1 of 1 launch has no kernel"),
    ],
)
def test_dropped_kernels_are_an_error(tmp_path, run, script, message):
    path = export(tmp_path, script, run)
    assert messages(path)["kernels-dropped"] == ("error", message)
    assert all(thread.lost_rows for thread in load(path).threads)


@pytest.mark.parametrize(
    ("run", "script"),
    [
        ("plain", ""),
        ("bad-launch", ""),
        ("graph", ""),
        ("graph", f"DELETE FROM {CALLS} WHERE nameId = {named('cudaStreamBeginCapture_v10000')}"),
        ("graph", f"DELETE FROM {CALLS} WHERE nameId = {named('cudaStreamEndCapture_v10000')}"),
        ("graph", f"DELETE FROM {CALLS} WHERE nameId IN (SELECT id FROM StringIds WHERE value LIKE '%Capture%')"),
        ("graph", f"UPDATE {CALLS} SET globalTid = globalTid + 1 WHERE correlationId = 133"),
        ("plain", f"DELETE FROM {CALLS} WHERE rowid < 50"),
        ("plain", LOSE_FIVE + "UPDATE META_DATA_EXPORT SET value = '[0,686000000]' WHERE name LIKE '%TIMES_TO_EXPORT'"),
        ("plain", f"DROP TABLE {KERNELS}; UPDATE META_DATA_EXPORT SET value = 'R' WHERE name LIKE '%TABLES_TO_EXPORT'"),
        ("plain", "INSERT INTO DIAGNOSTIC_EVENT VALUES (0, 1, 3, 2, 'Zero CUDA events were collected.', 5)"),
        (
            "plain",
            NEW_DRIVER,
        ),
    ],
)
def test_what_only_looks_wrong_passes(tmp_path, run, script):
    report = profrepair.check(export(tmp_path, script, run), fail_on="warning")
    assert (report.exit_status, len(report.profiles)) == (0, 1), report


@pytest.mark.parametrize(
    "kept", [("StringIds", CALLS), ("StringIds", KERNELS), (KERNELS,), ("StringIds", KERNELS, "ANALYSIS_DETAILS")]
)
def test_an_export_of_chosen_tables_passes(tmp_path, kept):
    tables = [name for (name,) in query(PLAIN, "SELECT name FROM sqlite_master") if name not in kept]
    path = export(tmp_path, "".join(f"DROP TABLE {name};" for name in tables))
    assert profrepair.check(path, fail_on="warning").exit_status == 0


def test_graphs_are_noted_and_stay_out_of_the_kernel_total():
    path = RECORDED / "graph" / "report.sqlite"
    ((count, time),) = query(path, "SELECT count(*), sum(end - start) / 1e3 FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE")
    assert kernel_total(load(path)) == (1, 40.703)
    assert sums(load(path), "region")["[CUDA graph 1]"] == (count, pytest.approx(time))
    assert messages(path)["kernels-in-graphs"][0] == "note"


@pytest.mark.parametrize(
    ("run", "script", "severity", "cause"),
    [
        ("host-only", "", "warning", "made no CUDA call"),
        ("host-only", "DROP TABLE DIAGNOSTIC_EVENT", "warning", "does not say why"),
        ("host-only", "DELETE FROM META_DATA_CAPTURE WHERE value = 'Cuda'", "note", "CUDA tracing was off"),
        ("killed-program", "", "warning", "killed"),
        (
            "killed-program",
            NEW_DRIVER,
            "warning",
            "driver (13.0) is newer",
        ),
    ],
)
def test_a_run_without_gpu_data_is_given_its_cause(tmp_path, run, script, severity, cause):
    path = export(tmp_path, script, run)
    ((found, message),) = messages(path).values()
    assert (found, cause in message) == (severity, True)
    assert "no-expected-gpu" in rules_of(profrepair.check(path, expect_gpu=True))


def test_an_export_that_stopped_before_its_names_keeps_its_times(tmp_path):
    path = export(tmp_path, "DROP TABLE META_DATA_EXPORT; DROP TABLE StringIds;" + LOSE_FIVE)
    assert {rule: severity for rule, (severity, _) in messages(path).items()} == {"export-stopped-early": "error"}
    assert kernel_total(load(path)) == query(path, f"SELECT count(*), sum(end - start) / 1e3 FROM {KERNELS}")[0]


@pytest.mark.parametrize("change", ["start = 0", "end = 0", "start = 0, end = 0", "end = start - 1", "end = 'x'"])
def test_a_kernel_with_an_impossible_time_is_reported_and_left_out(tmp_path, change):
    path = export(tmp_path, f"UPDATE {KERNELS} SET {change} WHERE rowid = 1")
    assert rules_of(profrepair.check(path), "error") == {"impossible-value"}
    assert kernel_total(load(path)) == (PLAIN_KERNELS - 1, round(PLAIN_TOTAL - 40.864, 3))


def test_an_unknown_layout_is_refused_and_not_taken_for_an_empty_one(tmp_path):
    (problem,) = profrepair.check(export(tmp_path, f"ALTER TABLE {KERNELS} RENAME start TO begun")).problems
    assert "no column start" in problem.message


def test_a_database_is_known_by_its_tables_and_not_by_its_name(tmp_path):
    changed(PLAIN, tmp_path / "odd ?#%name.nvvp")
    changed(CONSTRUCTED / "timeline.nvvp", tmp_path / "timeline.qdrep")
    other = tmp_path / "other.sqlite"
    other.touch()
    changed(other, tmp_path / "notes.sqlite", "CREATE TABLE notes (text); INSERT INTO notes VALUES ('TABLE StringIds')")
    report = profrepair.check(tmp_path)
    assert [(each.format, each.layout) for each in report.profiles] == [("nsight", "export"), ("nvprof", "database")]
    assert not report.findings
    assert "it is an SQLite database" in profrepair.check(tmp_path / "notes.sqlite").problems[0].message


def test_an_archive_a_compressed_file_and_a_pipe_read_as_the_file_does(tmp_path):
    with tarfile.open(tmp_path / "job.tar.gz", "w:gz") as archive:
        archive.add(RECORDED / "plain", "job")
    (tmp_path / "report.sqlite.gz").write_bytes(gzip.compress(PLAIN.read_bytes(), 1))
    for name in ("job.tar.gz", "report.sqlite.gz"):
        profile = load(tmp_path / name)
        assert (kernel_total(profile), profile.findings) == ((PLAIN_KERNELS, PLAIN_TOTAL), [])
    with io.FileIO(RECORDED / "quit-early" / "report.sqlite") as piped:
        assert "987 of 991" in run_cli("check", "-", stdin=piped).stdout


def test_a_false_acc_time_report_is_disproved_by_a_database(tmp_path):
    for source in (FIXTURES / "pgi" / "constructed" / "kernel-time-wrong").iterdir():
        if b"Accelerator Kernel Timing" in source.read_bytes():
            (tmp_path / source.name).write_bytes(source.read_bytes())
    changed(
        CONSTRUCTED / "first.sqlite",
        tmp_path / "report.sqlite",
        f"UPDATE StringIds SET value = 'sub_19_gpu' WHERE id = 2; UPDATE {KERNELS} SET end = start + 3562000",
    )
    assert "kernel-time-mismatch" in rules_of(profrepair.check(tmp_path), "error")


def test_reading_leaves_a_database_and_its_journal_alone(tmp_path):
    path = export(tmp_path, "PRAGMA journal_mode = WAL")
    path.with_name("report.sqlite-journal").write_bytes(bytes.fromhex("d9d505f920a163d7") + bytes(600))
    before, modified = tree_of(tmp_path), tmp_path.stat().st_mtime_ns
    assert profrepair.check(path).exit_status == profrepair.fix(path).exit_status == 0
    assert kernel_total(load(path)) == (PLAIN_KERNELS, PLAIN_TOTAL)
    assert (tree_of(tmp_path), tmp_path.stat().st_mtime_ns) == (before, modified)


def test_no_view_and_no_trigger_is_run(tmp_path):
    """Each of them would end in an overflow, which is an error in SQLite."""
    failing = "SELECT abs(-9223372036854775807 - 1) AS start, 2 AS end, 3 AS copyKind"
    path = export(
        tmp_path,
        f"""DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY; CREATE VIEW CUPTI_ACTIVITY_KIND_MEMCPY AS {failing};
        CREATE TRIGGER t AFTER INSERT ON {KERNELS} BEGIN {failing}; END;
        CREATE TABLE last (filler); INSERT INTO last VALUES (zeroblob(9000));""",
    )
    for data in (path.read_bytes(), path.read_bytes()[:-100]):
        path.write_bytes(data)
        assert not profrepair.fix(path).problems
        assert list(sums(load(path), "copy")) == ["[CUDA memset]"]
        assert kernel_total(load(path)) == (PLAIN_KERNELS, PLAIN_TOTAL)
    assert query(path, "SELECT name FROM sqlite_master WHERE type <> 'table'") == []


def test_expected_ranks_are_the_processes_with_gpu_work_in_all_files_of_a_folder(tmp_path):
    changed(PLAIN, tmp_path / "node0.sqlite", SECOND_PROCESS + ITS_KERNELS)
    changed(PLAIN, tmp_path / "node1.sqlite")
    assert profrepair.check(tmp_path, expect_ranks=3, expect_gpu=True, expect_format="nsight").exit_status == 0
    assert rules_of(profrepair.check(tmp_path, expect_ranks=4)) == {"wrong-rank-count"}


def test_sums_in_sql_equal_the_sums_of_the_single_events(tmp_path, monkeypatch):
    paths = [export(tmp_path, SECOND_PROCESS + ITS_KERNELS), CONSTRUCTED / "timeline.nvvp"]
    expected = [sorted(map(repr, load(path).rows())) for path in paths]
    for limit in ("MOST_HOST_EVENTS", "MOST_DEVICE_EVENTS"):
        monkeypatch.setattr(contents, limit, 0)
    assert [sorted(map(repr, load(path).rows())) for path in paths] == expected


def test_calls_that_are_summed_on_a_second_core_give_the_same(monkeypatch):
    path = RECORDED / "quit-early" / "report.sqlite"
    expected = load(path)
    monkeypatch.setattr(contents, "MOST_HOST_EVENTS", 10)
    monkeypatch.setattr("profrepair.formats.nsight.database.sums._MOST_CALLS_ON_ONE_CORE", 10)
    profile = load(path)
    assert (sums(profile, "routine"), profile.findings) == (sums(expected, "routine"), expected.findings)
