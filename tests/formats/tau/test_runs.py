"""The rules about a run: what they must find, and what they must leave alone."""

import gzip
import re
import shutil

import pytest

import profrepair
from tests.support import FIXTURES, load, measured_values, rules_of, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"
TEXT = (FIXTURES / "tau" / "constructed" / "profile.0.0.0").read_text()
START = 1790000000000000


def write_ranks(folder, *ranks):
    """Each rank is its host and how many seconds after the first it starts. It runs for a millisecond."""
    for rank, (host, seconds) in enumerate(ranks):
        text = (
            TEXT.replace("node1", host)
            .replace(str(START), str(START + int(seconds * 1e6)))
            .replace(">100<", f">{rank + 7}<")
        )
        (folder / f"profile.{rank}.0.0").write_text(text)


@pytest.mark.parametrize(
    ("ranks", "verdict"),
    [
        ([("a", 0), ("a", 1.5)], None),
        ([("a", 0), ("b", 40)], None),
        ([("a", 40), ("b", 0)], None),
        ([("a", 5), ("a", 0)], "error"),
        ([("a", 9000), ("b", 0)], "error"),
        ([("a", 0), ("b", 9000)], "warning"),
        ([("a", 9000), ("b", 0), ("c", 9000)], "warning"),
    ],
)
def test_a_gap_in_time_is_stale_only_where_clocks_cannot_explain_it(ranks, verdict, tmp_path):
    write_ranks(tmp_path, *ranks)
    findings = profrepair.check(tmp_path).findings
    assert {(finding.rule, finding.severity) for finding in findings} == (
        {("stale-file", verdict)} if verdict else set()
    )


def test_stale_files_are_kept_where_no_reader_finds_them(tmp_path):
    run = writable_copy(RECORDED / "stale", tmp_path)
    assert profrepair.fix(run).exit_status == 1
    assert profrepair.fix(run, unsafe=True).exit_status == 0
    assert sorted(path.name for path in run.rglob("profile.*")) == ["profile.0.0.0", "profile.1.0.0"]
    aside = run / ".profrepair" / "set-aside"
    assert (aside / "earlier.3.0.0").read_bytes() == (RECORDED / "stale" / "profile.3.0.0").read_bytes()


def test_one_named_rank_lacks_nothing_but_a_shells_glob_is_the_run(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    (run / "profile.1.0.0").unlink()
    assert profrepair.check(run / "profile.3.0.0").findings == ()
    assert profrepair.check([run / "profile.0.0.0", run / "profile.3.0.0"]).findings == ()
    assert rules_of(profrepair.check(run.glob("profile.*"))) == {"missing-rank"}


def test_a_rank_that_is_no_profile_is_not_missing_as_well(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    (run / "profile.1.0.0").write_bytes(bytes(range(256)) * 4)
    assert rules_of(profrepair.check(run)) == {"not-a-profile"}


def test_a_cut_in_one_metric_explains_the_disagreement_before_and_after_its_repair(tmp_path):
    run = writable_copy(RECORDED / "multi", tmp_path)
    path = run / "MULTI__TIME" / "profile.1.0.0"
    path.write_bytes(path.read_bytes()[:-500])
    assert rules_of(profrepair.check(run), "error", "warning") == {"cut-short"}
    assert rules_of(profrepair.fix(run), "error", "warning") == {"data-lost"}


def test_an_empty_file_takes_the_metric_of_its_folder(tmp_path):
    run = writable_copy(RECORDED / "multi", tmp_path)
    (run / "MULTI__CPU_TIME" / "profile.1.0.0").write_bytes(b"")
    profrepair.fix(run, unsafe=True)
    assert (
        (run / "MULTI__CPU_TIME" / "profile.1.0.0").read_bytes().startswith(b"0 templated_functions_MULTI_CPU_TIME\n")
    )


def test_files_copied_up_from_a_metric_folder_do_not_count_twice(tmp_path):
    run = writable_copy(RECORDED / "multi", tmp_path)
    shutil.copytree(run / "MULTI__TIME", run, dirs_exist_ok=True)
    assert measured_values(load(run)) == measured_values(load(RECORDED / "multi"))


def test_pprof_is_satisfied_inside_one_metrics_folder():
    assert "MULTI__TIME" in profrepair.check(RECORDED / "multi", viewer="pprof").findings[0].remedy
    assert profrepair.check(RECORDED / "multi" / "MULTI__TIME", viewer="pprof").exit_status == 0


def test_a_run_that_lost_its_gpu_thread_gets_the_likely_causes(tmp_path):
    run = writable_copy(RECORDED / "gpu", tmp_path)
    (run / "profile.0.0.4").unlink()
    (finding,) = profrepair.check(run.glob("profile.*")).findings
    assert (finding.rule, finding.severity) == ("no-gpu-data", "warning")
    assert all(cause in finding.remedy for cause in ("cudaDeviceReset()", "cudaThreadExit()", "tau_exec"))
    assert [each.severity for each in profrepair.check(RECORDED / "gpu-nocupti").findings] == ["note"]


def test_a_query_about_devices_is_no_gpu_work(tmp_path):
    (tmp_path / "profile.0.0.0").write_text(TEXT.replace("solve", "cudaGetDeviceCount"))
    assert profrepair.check(tmp_path).findings == ()


def test_kernels_and_copies_are_told_from_the_hosts_calls():
    kinds = {symbol.name: symbol.kind for symbol in load(RECORDED / "gpu").symbols}
    assert kinds["void sub_19_gpu<float>(float*, long)"] == "kernel"
    assert kinds["Memory copy Device to Host"] == "copy"
    assert kinds["cudaMemcpy"] == kinds[".TAU application"] == "routine"


def test_a_putty_key_is_no_broken_packed_profile(tmp_path):
    (tmp_path / "profile.0.0.0").write_text(TEXT)
    (tmp_path / "cluster.ppk").write_text("PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\n")
    assert profrepair.check(tmp_path).findings == ()


def test_workers_that_record_no_start_are_as_stale_as_their_process(tmp_path):
    write_ranks(tmp_path, ("a", 9000), ("a", 0))
    for rank in (0, 1):
        (tmp_path / f"profile.{rank}.0.1").write_text(re.sub("<metadata>.*</metadata>", "", TEXT))
    report = profrepair.fix(tmp_path, unsafe=True)
    assert not report.findings
    assert sorted(path.name for path in tmp_path.glob("profile.*")) == ["profile.0.0.0", "profile.0.0.1"]


def test_a_damaged_file_is_set_aside_as_it_was(tmp_path):
    run = writable_copy(RECORDED / "stale", tmp_path)
    cut = (run / "profile.3.0.0").read_bytes()[:-500]
    (run / "profile.3.0.0").write_bytes(cut)
    assert {fixed.rule for fixed in profrepair.fix(run, unsafe=True).fixed} == {"stale-file"}
    assert (run / ".profrepair" / "set-aside" / "earlier.3.0.0").read_bytes() == cut


def test_a_link_is_not_moved(tmp_path):
    run = writable_copy(RECORDED / "stale", tmp_path)
    (run / "profile.3.0.0").rename(tmp_path / "elsewhere")
    (run / "profile.3.0.0").symlink_to("../elsewhere")
    (problem,) = profrepair.fix(run, unsafe=True).problems
    assert "is a link" in problem.message
    assert len(list(run.iterdir())) == 4
    assert profrepair.fix(run, unsafe=True, output=tmp_path / "out").exit_status == 0


@pytest.mark.parametrize(
    ("ranks", "suffix", "viewer", "severity"),
    [
        ([1], ".gz", None, "warning"),
        ([1], "", None, "error"),
        (range(4), ".gz", None, None),
        (range(4), ".gz", "paraprof", "error"),
    ],
)
def test_no_viewer_unpacks_text(ranks, suffix, viewer, severity, tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    for rank in ranks:
        content = (run / f"profile.{rank}.0.0").read_bytes()
        (run / f"profile.{rank}.0.0").unlink()
        (run / f"profile.{rank}.0.0{suffix}").write_bytes(gzip.compress(content))
    found = {(finding.rule, finding.severity) for finding in profrepair.check(run, viewer=viewer).findings}
    assert found == ({("wrong-compression", severity)} if severity else set())
    assert not profrepair.fix(run, viewer=viewer, output=tmp_path / "out").findings


def test_contexts_are_a_limit_of_hatchet(tmp_path):
    for context in (0, 1):
        (tmp_path / f"profile.0.{context}.0").write_text(TEXT)
    assert any("contexts" in finding.message for finding in profrepair.check(tmp_path, viewer="hatchet").findings)


def test_the_report_of_an_output_is_not_about_files_that_stayed_behind(tmp_path):
    run = writable_copy(RECORDED / "callpath", tmp_path)
    (run / "profile.0.0.0.json").write_text("{}")
    assert profrepair.fix(run, unsafe=True, viewer="hatchet", output=tmp_path / "out").exit_status == 0


def test_a_spare_file_beside_a_run_does_not_keep_it_from_loading(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    for name in ("profile.Mean", "profile.0.0.0~"):
        shutil.copyfile(run / "profile.0.0.0", run / name)
    assert measured_values(load(run)) == measured_values(load(RECORDED / "flat"))


def test_a_rule_that_is_left_out_is_named_where_a_mark_needs_it(tmp_path):
    path = tmp_path / "profile.0.0.0"
    path.write_text(cut := TEXT.replace("</metadata>", "&</metadata>").partition("0 aggregates")[0])
    (problem,) = profrepair.fix(path, select=["cut-short"]).problems
    assert "without a repair of broken-metadata" in problem.message
    assert path.read_text() == cut
