"""`fix` and `undo` when things go wrong: each file must be the old one or the new one, and a rerun must finish."""

import errno
import fcntl
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile

import pytest

import profrepair
from profrepair.engine.repair import in_place
from profrepair.engine.repair.undoing import undo
from profrepair.engine.system import disk
from tests.support import COMMAND, FIXTURES, ROOT, is_thorough, rules_of, tree_of, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"
STEPS = ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.chown", "os.utime")


@pytest.fixture
def job(tmp_path):
    """Its repair edits, moves and creates files, stores marks aside and removes a folder."""
    folder = tmp_path / "job"
    shutil.copytree(FIXTURES / "rules" / "stale-file" / "metric-folder", folder / "stale")
    shutil.copytree(FIXTURES / "rules" / "leftover-tail" / "whole-rows", folder / "tail")
    shutil.copyfile(FIXTURES / "pgi" / "constructed" / "pgprof-15.1" / "pgprof.out", folder / "pgprof.out")
    (folder / "unset").mkdir()
    (folder / "unset" / "profile.-1.0.0").write_bytes((folder / "tail" / "profile.0.0.0").read_bytes()[:400])
    return folder


def data_of(folder):
    """The user's own files."""
    files = {name: content for name, content in tree_of(folder).items() if content is not None}
    return {name: content for name, content in files.items() if "/backups/" not in name and "-tmp" not in name}


def kill_steps():
    return itertools.count(1, 1 if is_thorough() else 2)


def killed_at(step, folder, action):
    """Run `action` in a child that is killed at its `step`th touch of the folder. Says whether it got that far."""
    child = os.fork()
    if child == 0:
        touches = itertools.count(1)

        def kill_in_time(event, arguments):
            is_change = event in STEPS and (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR))
            if is_change and str(folder) in str(arguments[0]) and next(touches) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(kill_in_time)
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def restored(folder, copy):
    shutil.rmtree(folder)
    shutil.copytree(copy, folder)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fix_killed_at_any_step(job, tmp_path):
    original = shutil.copytree(job, tmp_path / "original")
    old = data_of(job)
    profrepair.fix(job, unsafe=True)
    new = data_of(job)
    for step in kill_steps():
        restored(job, original)
        if not killed_at(step, job, lambda: profrepair.fix(job, unsafe=True)):
            break
        contents = set(data_of(job).values())
        assert contents <= {*old.values(), *new.values()}, step
        assert len([name for name in data_of(job) if ".0.0" in name and "tail-of" not in name]) == 4, step
        assert not profrepair.fix(job, unsafe=True).problems, step
        # What was set aside just before the kill is set aside once more.
        assert {name.removesuffix("~2"): content for name, content in data_of(job).items()} == new, step
        while not undo([str(job)]).problems:
            pass
        assert tree_of(job) == tree_of(original), step
    assert step > 40


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_undo_killed_at_any_step(job, tmp_path):
    old = data_of(job)
    profrepair.fix(job, unsafe=True)
    new, fixed = data_of(job), shutil.copytree(job, tmp_path / "fixed")
    for step in kill_steps():
        restored(job, fixed)
        if not killed_at(step, job, lambda: undo([str(job)])):
            break
        assert set(data_of(job).values()) <= {*old.values(), *new.values()}, step
        undo([str(job)])
        assert data_of(job) == old, step
        assert not list(job.rglob("*-tmp")), step
    assert step > 20


def on_a_disk_that_fills_at(write, monkeypatch):
    writes, real_fsync = itertools.count(1), os.fsync

    def fsync(descriptor):
        if not os.path.isdir(f"/dev/fd/{descriptor}") and next(writes) >= write:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("write", [1, 2, 3])
def test_a_full_disk_changes_nothing(write, tmp_path, monkeypatch):
    run = writable_copy(RECORDED / "newline", tmp_path)
    before = tree_of(run)
    with monkeypatch.context() as patch:
        on_a_disk_that_fills_at(write, patch)
        (problem,) = profrepair.fix(run).problems
    assert "no space left on device" in problem.message
    assert "--output" in problem.message
    assert tree_of(run) == before
    assert profrepair.fix(run).exit_status == 0
    fixed = tree_of(run)
    with monkeypatch.context() as patch:
        on_a_disk_that_fills_at(min(write, 2), patch)
        assert undo([str(run)]).problems
    assert tree_of(run) == fixed
    assert not undo([str(run)]).problems
    assert tree_of(run) == before


def test_a_real_limit_on_file_size_changes_nothing(tmp_path):
    run = writable_copy(RECORDED / "newline", tmp_path)
    before = tree_of(run)
    limited = ["sh", "-c", 'ulimit -f 20; exec "$@"', "sh", *COMMAND, "fix", run]
    done = subprocess.run(
        limited, capture_output=True, text=True, cwd=ROOT, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert (done.returncode, tree_of(run)) == (2, before)
    assert "file too large" in done.stderr


def test_a_run_that_another_fix_holds_is_left_alone(tmp_path):
    run = writable_copy(RECORDED / "newline", tmp_path)
    before, descriptor = tree_of(run), os.open(run, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert "another profrepair" in profrepair.fix(run).problems[0].message
    os.close(descriptor)
    assert tree_of(run) == before


def test_several_fixes_at_once_repair_it_once(tmp_path):
    run = writable_copy(RECORDED / "newline", tmp_path)
    before = tree_of(run)
    children = [subprocess.Popen([*COMMAND, "fix", run], cwd=ROOT, stdout=subprocess.DEVNULL) for _ in range(4)]
    statuses = [child.wait() for child in children]
    assert 0 in statuses
    assert set(statuses) <= {0, 2}
    assert profrepair.check(run).exit_status == 0
    undo([str(run)])
    assert tree_of(run) == before


@pytest.mark.skipif(sys.platform != "linux", reason="open files are found through /proc")
def test_a_file_that_is_open_for_writing_is_left_alone(tmp_path):
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path)
    before = tree_of(run)
    with open(run / "profile.1.0.0", "ab"):
        assert f"process {os.getpid()} is still writing" in profrepair.fix(run).problems[0].message
    assert tree_of(run) == before
    with open(run / "profile.1.0.0", "rb"):
        assert not profrepair.fix(run).problems


def test_a_file_that_grows_during_the_fix_is_left_alone(tmp_path, monkeypatch):
    """As one does whose writer is on another node."""
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path)
    path, real_sync = run / "profile.1.0.0", disk.sync_folder
    grown = path.read_bytes() + b"I_Sendrecv"

    def grow(folder):
        path.write_bytes(grown)
        real_sync(folder)

    monkeypatch.setattr(in_place.disk, "sync_folder", grow)
    assert "has changed since it was read" in profrepair.fix(run).problems[0].message
    assert path.read_bytes() == grown
    assert not (run / ".profrepair").exists()


def test_modes_groups_and_links_are_kept(tmp_path):
    run = writable_copy(RECORDED / "newline", tmp_path)
    first, second, elsewhere = run / "profile.0.0.0", run / "profile.1.0.0", tmp_path / "elsewhere"
    first.chmod(0o640)
    os.chown(first, -1, 4321 if os.geteuid() == 0 else os.getgroups()[-1])
    os.link(first, tmp_path / "hard-link")
    second.rename(elsewhere)
    second.symlink_to(elsewhere)
    before, original = first.stat(), elsewhere.read_bytes()
    (backup,) = profrepair.fix(run).backups
    assert (first.stat().st_mode, first.stat().st_gid) == (before.st_mode, before.st_gid)
    assert os.stat(backup).st_mode & 0o007 == 0
    assert second.is_symlink()
    assert elsewhere.read_bytes() != original
    assert rules_of(profrepair.check(tmp_path / "hard-link")) == {"line-break-in-name"}
    undo([str(run)])
    assert (first.stat().st_mode, first.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert second.is_symlink()
    assert elsewhere.read_bytes() == original


def test_a_file_that_is_reached_twice_through_a_link_is_repaired_once(tmp_path):
    run = writable_copy(RECORDED / "newline", tmp_path)
    (tmp_path / "view").mkdir()
    for path in run.iterdir():
        (tmp_path / "view" / path.name).symlink_to(path)
    report = profrepair.fix(tmp_path)
    assert (report.exit_status, len(report.backups)) == (0, 1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("locked", "mode", "cause"), [(".", 0o555, "permission denied"), ("profile.0.0.0", 0o444, "read-only")]
)
def test_what_is_read_only_is_refused_and_output_is_suggested(locked, mode, cause, tmp_path):
    # All imports must be done while Python's own files can still be read.
    profrepair.fix(writable_copy(RECORDED / "nan", tmp_path))
    run = writable_copy(RECORDED / "newline", tmp_path)
    for path in (run, *run.iterdir()):
        path.chmod(0o777)
    (run / locked).chmod(mode)
    before, (reader, writer) = tree_of(run), os.pipe()
    if os.fork() == 0:
        try:
            # root may write anywhere.
            if os.geteuid() == 0:
                tmp_path.chmod(0o777)
                os.chroot(tmp_path)
                os.chdir("/")
                os.setuid(65534)
                tempfile.tempdir, run = "/", f"/{run.name}"
            os.write(writer, profrepair.fix(run).problems[0].message.encode())
        finally:
            os._exit(0)
    os.close(writer)
    message = os.read(reader, 1000).decode()
    os.wait()
    assert cause in message
    assert "--output" in message
    assert tree_of(run) == before


@pytest.mark.parametrize("name", ["../outside", "/outside", "link/outside"])
def test_a_backup_never_leads_undo_outside_its_run(name, tmp_path):
    run = writable_copy(RECORDED / "newline", tmp_path)
    (backup,) = profrepair.fix(run).backups
    (run / "link").symlink_to(tmp_path)
    with zipfile.ZipFile(backup) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    name = f"{tmp_path}{name}" if name.startswith("/") else name
    members["manifest.json"] = members["manifest.json"].replace(
        b'"path": "profile.0.0.0"', b'"path": "%b"' % name.encode()
    )
    with zipfile.ZipFile(backup, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    assert "outside" in undo([str(run)]).problems[0].message
    assert not (tmp_path / "outside").exists()
