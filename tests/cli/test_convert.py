import csv
import gzip
import io
import json
import os
import resource

import pytest

import profrepair
from tests.making import PGI, RECORDED, converted, saved, tau_profile
from tests.packing import members_of, tar_of
from tests.support import CORPUS, FIXTURES, load, needs_corpus, rules_of, run_cli, tree_of, writable_copy

JOB = PGI / "kernel-time-right"


def test_a_name_like_a_formula_stays_text():
    names = ["=1+1", "+x", "-x", "@x", " =x", "a\nb", "plain"]
    content, _ = converted(tau_profile(dict.fromkeys(names, -1.5)), "csv")
    rows = list(csv.DictReader(io.StringIO(content.decode())))
    assert [row["name"] for row in rows] == ["'=1+1", "'+x", "'-x", "'@x", "' =x", "a\\nb", "plain"]
    assert {row["exclusive"] for row in rows} == {"-1.5"}


def test_damage_converts_as_far_as_it_is_whole_and_says_so():
    done = run_cli("convert", RECORDED / "full-disk-rows", "--to", "speedscope")
    assert done.returncode == 0
    assert "warning" in done.stderr
    assert "cut-short" in json.loads(done.stdout)["name"]
    assert len(json.loads(done.stdout)["profiles"]) == 4


def test_a_converted_run_does_not_hide_a_loss(tmp_path):
    run_cli("convert", RECORDED / "full-disk-rows", "--to", "tau", "-o", tmp_path / "run")
    assert "data-lost" in rules_of(profrepair.check(tmp_path / "run"))


@pytest.mark.parametrize(
    ("case", "is_loss"),
    [
        ("nul-bytes/cuda-log", True),
        ("wrong-count/tau-row-deleted", True),
        ("wrong-count/pgprof", True),
        ("statistics-disagree/rank-deleted", True),
        ("metrics-disagree/missing-file", True),
        ("garbage-event/text", False),
    ],
)
def test_a_converted_run_is_marked_by_what_the_damage_cost(case, is_loss, tmp_path):
    run_cli("convert", FIXTURES / "rules" / case, "--to", "tau", "-o", tmp_path / "run")
    report = profrepair.check(tmp_path / "run")
    assert (bool(report.profiles), "data-lost" in rules_of(report)) == (True, is_loss)


def test_ranks_that_went_with_the_end_of_an_archive_are_a_loss(tmp_path):
    whole = tar_of(members_of(RECORDED / "flat", "run/"))
    (tmp_path / "cut.tar").write_bytes(whole[: whole.index(b"run/profile.3.0.0")])
    done = run_cli("convert", "cut.tar", "--to", "tau", "-o", "run", cwd=tmp_path)
    assert "(damaged-archive)" in done.stderr
    assert rules_of(profrepair.check(tmp_path / "run")) == {"data-lost"}
    assert "1 error: damaged-archive" in run_cli("show", "cut.tar/run", cwd=tmp_path).stdout


def test_what_the_log_of_the_job_says_is_a_warning(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    (run / "job.log").write_text(
        "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-01-01T00:00:00 DUE TO TIME LIMIT ***\n"
    )
    assert "(job-killed)" in run_cli("convert", run, "--to", "csv").stderr


@pytest.mark.parametrize(
    ("run", "target", "words"),
    [
        ("callpath2", "speedscope", "cut short (TAU_CALLPATH_DEPTH=2)"),
        ("callpath2", "pprof", "cut short"),
        ("flat", "pprof", "user events"),
        ("multi", "speedscope", "--metric picks"),
        ("sampled", "pprof", "--samples"),
        ("snapshot", "csv", "earlier snapshots"),
        ("summary", "csv", "only a summary"),
    ],
)
def test_a_conversion_says_what_it_leaves_out(run, target, words):
    assert words in "\n".join(converted(load(RECORDED / run), target)[1])


def test_whole_callpaths_get_no_such_note():
    content, notes = converted(load(RECORDED / "callpath"), "pprof")
    assert "cut short" not in "".join(notes)
    assert b"cut short" not in gzip.decompress(content)


def test_speedscope_takes_a_metric_a_thread_and_samples():
    done = run_cli("convert", RECORDED / "sampled", "--to=speedscope", "--metric=time", "--thread=0.0.1", "--samples")
    assert [each["weights"] for each in json.loads(done.stdout)["profiles"]] == [[1171889]]


def test_one_of_several_profiles_is_picked_by_format():
    refused = run_cli("convert", JOB, "--to", "csv")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert all(word in refused.stderr for word in ("--from", "job.out", "cuda_profile_0.log"))
    assert ",gputime," in run_cli("convert", JOB, "--to", "csv", "--from", "cuda-log").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--to", "perfetto", "-o", "out"], "no single launches"),
        (["--to", "tau"], "--output"),
        (["--to", "pprof", "--samples", "-o", "out"], "no samples"),
        (["--to", "speedscope", "--metric", "FLOPS", "-o", "new/out"], "no metric FLOPS, but TIME"),
        (["--to", "csv", "--thread", "9"], "no thread 9"),
        (["--to", "csv", "-o", "."], "not a folder"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(arguments, words, tmp_path):
    done = run_cli("convert", RECORDED / "flat", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, tree_of(tmp_path)) == (2, "", {})
    assert words in done.stderr


@pytest.mark.parametrize(
    "command", [["convert", "--to", "csv", "-o"], ["convert", "--to", "tau", "-o"], ["show", "--html"]]
)
@pytest.mark.parametrize(
    ("source", "destination"),
    [("flat", "flat/profile.1.0.0"), ("flat", "link"), ("flat", "job.out"), ("saved.json", "./saved.json")],
)
def test_no_profile_is_written_over(command, source, destination, tmp_path):
    saved(load(writable_copy(RECORDED / "flat", tmp_path)), tmp_path / "saved.json")
    writable_copy(JOB / "job.out", tmp_path)
    (tmp_path / "link").symlink_to("flat/profile.0.0.0")
    before = tree_of(tmp_path)
    assert run_cli(command[0], source, *command[1:], destination, cwd=tmp_path).returncode == 2
    assert tree_of(tmp_path) == before


@pytest.mark.parametrize(
    "command", [["convert", "--to", "json", "-o"], ["convert", "--to", "csv", "-o"], ["show", "--html"]]
)
def test_an_output_beside_its_input_can_be_replaced_and_is_no_profile(command, tmp_path):
    (tmp_path / "job.out").write_text("libcupti.so not found\n" + (JOB / "job.out").read_text())
    before = profrepair.check(tmp_path)
    for _ in range(2):
        assert run_cli(command[0], tmp_path, *command[1:], tmp_path / "out").returncode == 0
    assert profrepair.check(tmp_path) == before


@pytest.mark.parametrize("target", ["json", "tau"])
def test_a_write_that_fails_leaves_what_was_there(target, tmp_path):
    if target == "json":
        (tmp_path / "out").write_text("earlier")
    before = tree_of(tmp_path)
    done = run_cli(
        *("convert", RECORDED / "flat", "--to", target, "-o", tmp_path / "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, tree_of(tmp_path)) == (2, before)
    assert "could not be written" in done.stderr


def test_a_run_goes_into_an_empty_folder(tmp_path):
    assert run_cli("convert", RECORDED / "callpath2", "--to", "tau", "-o", ".", cwd=tmp_path).returncode == 0
    assert sorted(tree_of(tmp_path)) == ["profile.0.0.0", "profile.1.0.0"]


@pytest.mark.parametrize("target", ["json", "csv", "speedscope", "pprof", "tau"])
def test_a_path_that_is_not_utf8(target, tmp_path):
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path).rename(tmp_path / os.fsdecode(b"caf\xe9"))
    assert run_cli("convert", run, "--to", target, "-o", tmp_path / "out").returncode == 0


def test_callpaths_that_a_cut_took_are_not_blamed_on_the_depth(tmp_path):
    file = writable_copy(RECORDED / "callpath", tmp_path) / "profile.2.0.0"
    content = file.read_bytes()
    file.write_bytes(content[: content.index(b"=> descend")])
    notes = run_cli("convert", file.parent, "--to", "speedscope").stderr
    assert ("not whole" in notes, "TAU_CALLPATH_DEPTH" in notes) == (True, False)


@needs_corpus
@pytest.mark.parametrize("name", ["pgprof.out", "pgprof.multi.out"])
def test_callpaths_of_another_format_count_once_in_a_tau_run(name, tmp_path):
    source = CORPUS / "pgprof" / "junqjr+OpenACC" / name
    run_cli("convert", source, "--to", "tau", "-o", tmp_path / "run")
    before, after = (load(path).to_pandas() for path in (source, tmp_path / "run"))
    assert (after.kind == "callpath").any()
    assert after[~after.repeats].exclusive.sum() == pytest.approx(before[~before.repeats].exclusive.sum())
