"""`fix` and `undo` as the manual describes them."""

import dataclasses
import itertools
import shutil
import subprocess
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import profrepair
from profrepair.core.repairs import Edit, safe
from profrepair.engine.repair.conflicts import compatible
from profrepair.engine.repair.patched_file import PatchedFile
from profrepair.engine.repair.undoing import undo
from profrepair.formats.tau import numbers
from tests.support import FIXTURES, rules_of, tree_of, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"


@pytest.fixture
def run(tmp_path):
    """It needs a safe repair, and then an unsafe one."""
    copy = writable_copy(RECORDED / "full-disk-rows", tmp_path)
    (copy / "profile.2.0.0").write_bytes(b"")
    return copy


def test_each_undo_takes_back_one_fix(run):
    states = [tree_of(run)]
    for unsafe in (False, True):
        assert len(profrepair.fix(run, unsafe=unsafe).backups) == 1
        states.append(tree_of(run))
    assert undo([str(run)]).earlier_fixes == 1
    assert tree_of(run) == states[1]
    undo([str(run)])
    assert tree_of(run) == states[0]
    assert "no backup" in undo([str(run)]).problems[0].message


def test_undo_of_a_folder_takes_back_only_its_latest_fix(run, tmp_path):
    other = writable_copy(RECORDED / "newline", tmp_path)
    before = tree_of(other)
    profrepair.fix(run)
    fixed = tree_of(run)
    profrepair.fix(other)
    undo([str(tmp_path)])
    assert (tree_of(run), tree_of(other)) == (fixed, before)


def test_undo_follows_a_run_that_was_moved(run, tmp_path):
    before = tree_of(run)
    profrepair.fix(run)
    moved = run.rename(tmp_path / "moved")
    undo([str(moved / "profile.1.0.0")])
    assert tree_of(moved) == before


def test_undo_refuses_a_file_that_has_changed_since(run):
    profrepair.fix(run, unsafe=True)
    (run / "profile.2.0.0").write_bytes(b"a new run")
    changed = tree_of(run)
    assert "has changed since the fix" in undo([str(run)]).problems[0].message
    assert tree_of(run) == changed


def test_undo_refuses_a_damaged_backup(run):
    (backup,) = profrepair.fix(run).backups
    with open(backup, "r+b") as file:
        file.seek(500)
        file.write(b"junk")
    fixed = tree_of(run)
    assert "damaged" in undo([str(run)]).problems[0].message
    assert tree_of(run) == fixed


def test_discard_drops_the_backups_and_keeps_marks_and_what_was_set_aside(tmp_path):
    writable_copy(RECORDED / "stale", tmp_path)
    writable_copy(FIXTURES / "pgi" / "constructed" / "pgprof-15.1", tmp_path)
    profrepair.fix(tmp_path, unsafe=True)
    assert len(undo([str(tmp_path)], discard=True).discarded) == 2
    assert not list(tmp_path.rglob("backups"))
    assert len(list(tmp_path.rglob("earlier.*"))) == 2
    assert rules_of(profrepair.check(tmp_path)) == {"estimated-linecount"}


def test_a_backup_folder_elsewhere_serves_several_runs(run, tmp_path):
    other = writable_copy(RECORDED / "newline", tmp_path)
    before, backups = tree_of(run), tmp_path / "backups"
    profrepair.fix([run, other], backup_dir=backups)
    assert not (run / ".profrepair").exists()
    assert "--backup-dir" in undo([str(run)]).problems[0].message
    undo([str(run)], backup_folder=str(backups))
    assert tree_of(run) == before
    assert profrepair.check(other).exit_status == 0


def test_the_originals_can_be_unzipped_by_hand(run):
    original = (run / "profile.1.0.0").read_bytes()
    with zipfile.ZipFile(profrepair.fix(run).backups[0]) as archive:
        assert archive.read("files/profile.1.0.0") == original


def test_what_version_1_stored_still_opens(tmp_path):
    """Never write this fixture anew: it stands for what users have on their disks."""
    stored = FIXTURES / "stored" / "version-1"
    job = shutil.copytree(stored / "fixed", tmp_path / "job")
    found = {(finding.path.rpartition("/")[2], finding.rule) for finding in profrepair.check(job).findings}
    assert found >= {
        (name, "data-lost") for name in ("profile.0.0.0", "tauprofile.xml", "run.ppk", "cuda_profile_0.log")
    }
    assert ("pgprof.out", "estimated-linecount") in found
    assert not undo([str(job)]).problems
    assert tree_of(job) == tree_of(stored / "original")


def test_output_holds_the_complete_run_and_leaves_the_input_alone(run, tmp_path):
    before, output = tree_of(run), tmp_path / "output"
    report = profrepair.fix(run, unsafe=True, output=output)
    assert tree_of(run) == before
    assert tree_of(output).keys() == before.keys()
    assert tree_of(output)["profile.0.0.0"] == before["profile.0.0.0"]
    assert report.findings == profrepair.check(output).findings
    assert not profrepair.fix(run, unsafe=True, output=output).problems


def test_output_never_writes_over_anything(run, tmp_path):
    before = tree_of(run)
    assert profrepair.fix(run, output=run).exit_status == 2
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "profile.3.0.0").write_text("precious")
    assert "is there already" in profrepair.fix(run, output=tmp_path / "used").problems[0].message
    assert (tree_of(run), tree_of(tmp_path / "used")) == (before, {"profile.3.0.0": b"precious"})


def test_a_change_of_format_is_never_made_in_place(tmp_path):
    run = writable_copy(RECORDED / "merged", tmp_path)
    before, report = tree_of(run), profrepair.fix(run, unsafe=True, viewer="pprof")
    assert (report.exit_status, tree_of(run)) == (1, before)
    assert report.findings[0].needs_output


@pytest.mark.skipif(not shutil.which("patch"), reason="patch is not installed")
@pytest.mark.parametrize("name", ["newline", "full-disk-rows", "full-disk-empty", "nan"])
def test_the_diff_is_what_fix_would_do(name, tmp_path, monkeypatch):
    run = writable_copy(RECORDED / name, tmp_path)
    monkeypatch.chdir(run)
    before, report = tree_of(run), profrepair.fix(".", unsafe=True, diff=True)
    assert (report.exit_status, tree_of(run)) == (1, before)
    profrepair.fix(".", unsafe=True, output=tmp_path / "output")
    subprocess.run(["patch", "-p0", "--fuzz=0"], input=report.diff, text=True, check=True)
    assert tree_of(run) == tree_of(tmp_path / "output")


def test_an_ignored_rule_is_not_repaired(run):
    report = profrepair.fix(run, unsafe=True, ignore=["cut-short"])
    assert {fixed.rule for fixed in report.fixed} == {"empty-file"}
    assert profrepair.check(run, ignore=["cut-short", "data-lost"]).exit_status == 0


def test_a_safe_repair_that_would_move_a_value_is_refused(tmp_path, monkeypatch):
    run = writable_copy(RECORDED / "nan", tmp_path)
    before = tree_of(run)
    monkeypatch.setattr(numbers, "spell", lambda value: b"0")
    assert "changes a measured value" in profrepair.fix(run).problems[0].message
    assert tree_of(run) == before


@st.composite
def edits_of(draw, size):
    bounds = sorted(draw(st.lists(st.integers(0, size), max_size=8)))
    return [
        Edit(start, end, draw(st.binary(max_size=3))) for start, end in zip(bounds[::2], bounds[1::2], strict=False)
    ]


def applied(content, edits):
    for start, end, text in reversed(edits):
        content = content[:start] + text + content[end:]
    return content


@given(st.binary(max_size=20), st.data())
def test_a_patched_gives_what_its_edits_give_in_turn(content, data):
    patched = PatchedFile.of(content)
    for _ in range(3):
        edits = data.draw(edits_of(len(content)))
        patched, content = patched.edited(edits), applied(content, edits)
        assert b"".join(patched.content()) == content


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 3), st.sampled_from([b"a", b"b"])), max_size=8))
def test_repairs_that_are_made_together_never_overlap(spans):
    repairs = [safe("", Edit(start, start + size, text)) for start, size, text in spans]
    repairs = [
        dataclasses.replace(each, operations=[*each.operations, Edit(20 + n % 3, 21 + n % 3)])
        for n, each in enumerate(repairs)
    ]
    chosen, edits = compatible(repairs)
    assert (0 in chosen) == bool(repairs)
    assert set(edits) == {edit for index in chosen for edit in repairs[index].operations}
    for first, second in itertools.pairwise(edits):
        assert first.end <= second.start
        assert not first.start == first.end == second.end


@pytest.mark.parametrize("newcomer", ["profile.-1.0.0", "profile.1.0.0"])
def test_a_name_that_one_repair_frees_can_be_taken_by_the_next(newcomer, tmp_path):
    case = FIXTURES / "rules" / "stale-file" / "higher-rank"
    shutil.copyfile(case / "profile.1.0.0", tmp_path / "profile.0.0.0")
    shutil.copyfile(case / "profile.0.0.0", tmp_path / newcomer)
    before = tree_of(tmp_path)
    assert rules_of(profrepair.fix(tmp_path, unsafe=True, viewer="pprof")) <= {"data-lost"}
    assert (tmp_path / ".profrepair" / "set-aside" / "earlier.0.0.0").read_bytes() == before["profile.0.0.0"]
    assert (tmp_path / "profile.0.0.0").read_bytes() != before["profile.0.0.0"]
    assert not undo([str(tmp_path)]).problems
    assert tree_of(tmp_path) == before
