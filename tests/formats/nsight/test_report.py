"""The containers of reports and streams, and when nsys is run."""

import os
import tarfile

import pytest

import profrepair
from tests.formats.nsight.samples import (
    CONSTRUCTED,
    PLAIN_KERNELS,
    PLAIN_TOTAL,
    RECORDED,
    export,
    exporting,
    fake_nsys,
    kernel_total,
    report,
    sections,
)
from tests.support import FIXTURES, load, rules_of, run_cli, tree_of, writable_copy

PLAIN = (RECORDED / "plain" / "report.nsys-rep").read_bytes()
TAU = FIXTURES / "tau" / "recorded" / "nan"

pytestmark = pytest.mark.usefixtures("no_nsys")


def test_a_report_alone_passes_with_a_note_that_its_events_were_not_seen(tmp_path):
    result = profrepair.check(report(tmp_path))
    assert (result.exit_status, rules_of(result), rules_of(result, "note")) == (0, *[{"events-not-checked"}] * 2)


@pytest.mark.parametrize("name", ["", "report.nsys-rep"])
def test_a_report_and_its_export_are_one_run(name):
    result = profrepair.check(RECORDED / "quit-early" / name)
    assert ([each.files for each in result.profiles], rules_of(result)) == ([2], {"kernels-dropped"})
    assert kernel_total(load(RECORDED / "plain" / name)) == (PLAIN_KERNELS, PLAIN_TOTAL)


def test_the_export_of_another_run_is_not_loaded_for_a_report(tmp_path):
    report(tmp_path)
    export(tmp_path, run="bad-launch")
    assert rules_of(profrepair.check(tmp_path)) == {"stale-export", "events-not-checked"}
    with pytest.raises(profrepair.ProfrepairError, match="nsys export"):
        load(tmp_path)


def test_any_cut_is_found_and_its_repair_keeps_every_byte(tmp_path):
    events = PLAIN.index(b"QDTEXT00")
    for size in [
        1,
        20,
        31,
        events,
        events + 7,
        *range(events + 8, len(PLAIN), 3001),
        *range(len(PLAIN) - 19, len(PLAIN)),
    ]:
        path = report(tmp_path / str(size), lambda data, size=size: data[:size])
        assert rules_of(profrepair.check(path)) == {"cut-short"}, size
        left, data = rules_of(profrepair.fix(path), "error"), path.read_bytes()
        if size < events + 8:
            assert (left, data) == ({"cut-short"}, PLAIN[:size])
        elif size > len(PLAIN) - 16:
            assert (left, data) == (set(), PLAIN)
        else:
            assert (left, data[:size]) == ({"data-lost"}, PLAIN[:size])
            assert sections(data)[b"Raw Sampling Data"] == PLAIN[events:size]
            assert sections(data)[b"Analysis Options Data"] == sections(PLAIN)[b"Analysis Options Data"]


def test_a_cut_report_whose_events_come_first_gets_one_section(tmp_path):
    path = report(tmp_path, lambda data: b"NVIDIA Tegra Profiler Report 1." + data[data.index(b"QDTEXT00") : 9000])
    profrepair.fix(path)
    assert list(sections(path.read_bytes())) == [b"Raw Sampling Data", b"profrepair marks"]


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"", b"\n"), (b"", bytes(3_000_000)), (b"\xef\xbb\xbf", b""), (b"--part\r\n\r\n", b"\r\n--part--\r\n")],
    ids=["line-end", "padding", "byte-order-mark", "multipart"],
)
def test_bytes_around_a_whole_report_go_without_a_mark(tmp_path, before, after):
    path = report(tmp_path, lambda data: before + data + after)
    assert rules_of(profrepair.check(path), "error") == {"bytes-around-report"}
    assert (profrepair.fix(path).exit_status, path.read_bytes()) == (0, PLAIN)


def test_the_remains_of_a_longer_report_leave_a_mark(tmp_path):
    longer = (RECORDED / "quit-early" / "report.nsys-rep").read_bytes()
    path = report(tmp_path, lambda data: data + longer[len(data) :])
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    assert sections(PLAIN).items() < sections(path.read_bytes()).items()


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"junk" + data[:5000] + data[5001:],
        lambda data: data[:5000] + data,
        lambda data: data[:5000] * 2,
    ],
)
def test_where_no_table_fits_nothing_is_changed(tmp_path, change):
    path = report(tmp_path, change)
    assert rules_of(profrepair.fix(path, unsafe=True)) == {"wrong-section-table"}
    assert path.read_bytes() == change(PLAIN)


def test_a_file_that_only_quotes_or_contains_a_report_is_none(tmp_path):
    (tmp_path / "notes.txt").write_text("It starts with NVIDIA Tegra Profiler Report 1. and goes on.\n")
    (tmp_path / "bundle.cpio").write_bytes(b"070701" + PLAIN + b"other members")
    result = profrepair.fix(tmp_path)
    assert (result.profiles, result.fixed) == ((), ())


def test_streams(tmp_path):
    whole = (CONSTRUCTED / "whole.qdstrm").read_bytes()
    assert rules_of(profrepair.check(RECORDED / "killed-collecting"), "error") == {"stream-unfinished"}
    (finding,) = profrepair.check(CONSTRUCTED / "whole.qdstrm").findings
    assert (finding.severity, "QdstrmImporter" in finding.remedy, "2025.3.1.0" in finding.remedy) == (
        "note",
        True,
        True,
    )
    with pytest.raises(profrepair.ProfrepairError, match="QdstrmImporter"):
        load(CONSTRUCTED / "whole.qdstrm")
    (tmp_path / "report.qdstrm").write_bytes(whole[:-1])
    assert rules_of(profrepair.fix(tmp_path, unsafe=True)) == {"cut-short"}
    (tmp_path / "report.qdstrm").write_bytes(whole)
    report(tmp_path)
    assert rules_of(profrepair.check(tmp_path)) == {"events-not-checked"}
    report(tmp_path, lambda data: data[:9000])
    assert rules_of(profrepair.check(tmp_path)) == {"cut-short", "stream-not-imported"}


def test_check_runs_nsys_only_when_told_to_and_only_on_a_copy(tmp_path, monkeypatch):
    nsys = fake_nsys(tmp_path / "bin", exporting("quit-early") + '; cmp "$6" "$ORIGINAL" && echo spoilt > "$6"')
    path = report(tmp_path / "job", run="quit-early")
    monkeypatch.setenv("PATH", str(nsys.parent))
    monkeypatch.setenv("ORIGINAL", str(path))
    before = tree_of(path.parent)
    assert rules_of(profrepair.check(path)) == rules_of(profrepair.fix(path)) == {"events-not-checked"}
    assert not (nsys.parent / "calls").exists()
    done = run_cli("check", path.parent, "--nsys", "nsys")
    assert (done.returncode, "987 of 991" in done.stdout, "events-not-checked" in done.stdout) == (1, True, False)
    folder, *arguments = (nsys.parent / "calls").read_text().split()
    assert arguments == ["export", "--type", "sqlite", "--output", "report.sqlite", "report.nsys-rep"]
    assert (os.path.exists(folder), tree_of(path.parent)) == (False, before)


def test_fix_checks_the_events_of_what_it_has_repaired(tmp_path):
    nsys = fake_nsys(tmp_path / "bin", exporting("quit-early"))
    path = report(tmp_path / "job", lambda data: data + b"\n", run="quit-early")
    result = profrepair.fix(path, nsys=nsys)
    assert (len(result.fixed), rules_of(result)) == (1, {"kernels-dropped"})


@pytest.mark.parametrize("name", ["profrepair.toml", "pyproject.toml"])
def test_no_settings_file_can_name_the_program(tmp_path, name):
    nsys = fake_nsys(tmp_path / "bin", exporting("plain"))
    report(tmp_path)
    (tmp_path / name).write_text("[tool.profrepair]\n" * (name == "pyproject.toml") + f'nsys = "{nsys}"\n')
    done = run_cli("check", ".", cwd=tmp_path)
    assert (done.returncode, "no setting named 'nsys'" in done.stderr) == (2, True)
    assert not (nsys.parent / "calls").exists()


def test_loading_uses_the_nsys_on_the_path_or_gives_the_command(tmp_path, monkeypatch):
    path = report(tmp_path / "job")
    with tarfile.open(tmp_path / "job.tar", "w") as archive:
        archive.add(path.parent, "job")
    for command in (["show"], ["convert", "--to", "csv"]):
        done = run_cli(*command, "job/report.nsys-rep", cwd=tmp_path)
        assert (done.returncode, done.stdout) == (2, "")
        assert "--output job/report.sqlite job/report.nsys-rep" in " ".join(done.stderr.split())
    monkeypatch.setenv("PATH", str(fake_nsys(tmp_path / "bin", exporting("plain")).parent))
    for each in (path, tmp_path / "job.tar"):
        profile = load(each)
        assert (kernel_total(profile), profile.findings) == ((PLAIN_KERNELS, PLAIN_TOTAL), [])


def test_nsys_is_not_run_where_another_file_gives_the_profile(tmp_path, monkeypatch):
    run = writable_copy(TAU, tmp_path)
    report(run)
    assert run_cli("show", run).returncode == 0
    monkeypatch.setenv("PATH", str(fake_nsys(tmp_path / "bin", "exit 1").parent))
    with pytest.warns(profrepair.SeveralProfilesWarning):
        assert load(run).format == "tau"
    assert load(RECORDED / "plain").format == "nsight"
    assert not (tmp_path / "bin" / "calls").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'Version number is invalid'; exit 1", "a later nsys"),
        ("exit 0", "left no events"),
        ('echo x > "$5"; exit 3', "status 3"),
    ],
)
def test_an_export_that_fails_is_no_pass(tmp_path, script, cause):
    result = profrepair.check(report(tmp_path / "job"), nsys=fake_nsys(tmp_path / "bin", script))
    assert (result.exit_status, cause in result.problems[0].message) == (2, True)


def test_a_program_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(profrepair.ProfrepairError, match="no such program"):
        profrepair.check(report(tmp_path), nsys="nsys")


def test_open_gives_the_viewer_a_copy_even_of_a_healthy_report(tmp_path):
    path = report(tmp_path / "job")
    viewer = fake_nsys(tmp_path / "bin", f'cmp "$1" "{path}" && echo state >> "$1"')
    viewer.rename(viewer.with_name("nsys-ui"))
    done = run_cli("open", path, env={"PATH": str(viewer.parent), "DISPLAY": ":0"})
    assert (done.returncode, path.read_bytes()) == (0, PLAIN), done.stderr
    assert (viewer.parent / "calls").read_text().endswith("report.nsys-rep\n")


def test_events_that_were_not_read_meet_no_expectation_and_fail_none_that_was_met(tmp_path):
    report(tmp_path / "nsys")
    assert rules_of(profrepair.check(tmp_path, expect_gpu=True), "error") == {"no-expected-gpu"}
    (tmp_path / "log").mkdir()
    writable_copy(FIXTURES / "pgi" / "constructed" / "kernel-time-right", tmp_path / "log")
    assert profrepair.check(tmp_path, expect_gpu=True).exit_status == 0
