"""`open`, through real child processes. The viewers are stand-ins that write down how they were started."""

import json
import shutil
import sys

import pytest

import profrepair
from tests.support import FIXTURES, run_cli, tree_of, writable_copy
from tests.viewers.real_viewers import needs_pprof

RECORDED = FIXTURES / "tau" / "recorded"
TIME_LIMIT = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T10:00:00 DUE TO TIME LIMIT ***\n"
STAND_IN = """#!{python}
import json, os, pathlib, sys
target = pathlib.Path(sys.argv[-1] if os.path.exists(sys.argv[-1]) else ".")
files = sorted(target.iterdir()) if target.is_dir() else [target]
seen = {{"viewer": os.path.basename(sys.argv[0]), "arguments": sys.argv[1:], "folder": os.getcwd()}}
seen["files"] = {{file.name: file.is_symlink() for file in files}}
print({complaint!r}, end="", file=sys.stderr)
pathlib.Path({record!r}).write_text(json.dumps(seen))
sys.exit({status})
"""


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.programs, self.temporary = folder / "my programs", folder / 'it\'s "temporary"'
        self.programs.mkdir()
        self.temporary.mkdir()

    def install(self, *viewers, status=0, comment="", complaint=""):
        record = str(self.folder / "seen.json")
        for viewer in viewers:
            script = STAND_IN.format(python=sys.executable, record=record, status=status, complaint=complaint)
            (self.programs / viewer).write_text(script + comment)
            (self.programs / viewer).chmod(0o755)

    def copy(self, source):
        return shutil.copytree(source, self.folder / 'Ann\'s "best" run; $(touch x)')

    def open(self, *arguments, display=":0"):
        environment = {
            "PATH": str(self.programs),
            "TMPDIR": str(self.temporary),
            "DISPLAY": display,
            "WAYLAND_DISPLAY": "",
        }
        return run_cli("open", *arguments, env=environment)

    @property
    def seen(self):
        return json.loads((self.folder / "seen.json").read_text())


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_the_viewer_gets_a_repaired_copy_with_links_and_the_original_stays(machine):
    machine.install("paraprof", "pprof")
    run = machine.copy(RECORDED / "full-disk-empty")
    before, done = tree_of(run), machine.open(run)
    assert (done.returncode, done.stderr, tree_of(run)) == (0, "", before)
    assert machine.seen["viewer"] == "paraprof"
    assert machine.seen["files"] == {f"profile.{rank}.0.0": rank != 1 for rank in range(4)}
    assert "fixed empty-file" in done.stdout
    assert "data-lost" in done.stdout
    assert not list(machine.temporary.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a screen")
def test_without_a_screen_pprof_comes_first_and_gets_text(machine):
    machine.install("paraprof", "pprof")
    assert machine.open(machine.copy(RECORDED / "merged"), display="").returncode == 0
    assert machine.seen["viewer"] == "pprof"
    assert machine.seen["files"] == {f"profile.{rank}.0.0": False for rank in range(4)}


def test_pprof_is_started_inside_the_folder_of_wall_time(machine):
    machine.install("pprof")
    assert machine.open(machine.copy(RECORDED / "multi")).returncode == 0
    assert machine.seen["folder"].endswith("/MULTI__TIME")


def test_pgprof_gets_the_repaired_file(machine):
    machine.install("pgprof")
    done = machine.open(machine.copy(FIXTURES / "pgi" / "constructed" / "pgprof-15.1"))
    assert machine.seen["files"] == {"pgprof.out": False}
    assert "estimated-linecount" in done.stdout


def test_nvvp_gets_a_converted_log_and_the_user_is_told_what_is_made_up(machine):
    machine.install("nvvp")
    done = machine.open(machine.copy(FIXTURES / "pgi" / "constructed" / "kernel-time-right"))
    assert (done.returncode, machine.seen["viewer"]) == (0, "nvvp")
    assert "estimated-values" in done.stdout
    assert machine.seen["files"] == {"profile.csv": True}


def test_with_no_viewer_it_names_those_that_would_do(machine):
    machine.install("pprof", comment="# Copyright Google Inc.\n")
    done = machine.open(machine.copy(RECORDED / "flat"))
    assert done.returncode == 2
    assert all(word in done.stderr for word in ("paraprof", "pprof", "profrepair fix", "--output"))


def test_a_viewer_that_does_not_fit_or_fails_is_status_2(machine):
    machine.install("nvvp", "paraprof", status=3)
    assert "nvvp does not read tau" in machine.open(RECORDED / "flat", "--viewer", "nvvp").stderr
    done = machine.open(RECORDED / "flat")
    assert (done.returncode, done.stderr) == (2, "profrepair: paraprof ended with status 3\n")


def test_several_runs_need_a_choice(machine):
    machine.install("paraprof")
    assert "several profiles" in machine.open(RECORDED).stderr


@needs_pprof
def test_real_pprof_shows_every_rank_of_a_run_that_would_hang_it():
    done = run_cli("open", RECORDED / "full-disk-metadata", "--viewer", "pprof")
    assert done.returncode == 0
    assert "NODE 3;CONTEXT 0;THREAD 0" in done.stdout


def test_pprof_gets_the_metric_that_was_named(machine):
    machine.install("pprof")
    run = machine.copy(RECORDED / "multi")
    assert "not-for-pprof" not in machine.open(run).stdout
    assert machine.open(run / "MULTI__CPU_TIME").returncode == 0
    assert machine.seen["files"] == {"profile.0.0.0": True, "profile.1.0.0": True}
    assert "MULTI__TIME" not in machine.seen["folder"]


@pytest.mark.parametrize("run", ["flat", "gpu-callpath"])
def test_real_hatchet_prints_the_tree(run):
    pytest.importorskip("hatchet", reason="hatchet is not installed")
    done = run_cli("open", RECORDED / run, "--viewer", "hatchet")
    assert (done.returncode, done.stderr) == (0, "")
    assert "taupreload_main" in done.stdout


def test_a_spare_file_beside_a_run_is_no_second_choice(machine, tmp_path):
    machine.install("paraprof")
    run = writable_copy(RECORDED / "flat", tmp_path)
    shutil.copyfile(run / "profile.0.0.0", run / "profile.0.0.0~")
    assert machine.open(run).returncode == 0
    assert "profile.3.0.0" in machine.seen["files"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a screen")
@pytest.mark.parametrize("flags", [[], ["--viewer", "paraprof"]])
def test_with_no_display_a_viewer_that_needs_one_is_not_started(machine, flags):
    machine.install("paraprof")
    done = machine.open(RECORDED / "flat", *flags, display="")
    assert (done.returncode, (machine.folder / "seen.json").exists()) == (2, False)
    assert all(words in done.stderr for words in ("needs a display", "ssh -X", "profrepair show"))


def test_a_display_that_the_viewer_cannot_reach_is_status_2_with_no_java_trace(machine):
    trace = "java.awt.AWTError: Can't connect to X11 window server using 'localhost:10.0'\n\tat sun.awt.X11\n"
    machine.install("paraprof", complaint=f"Picked up _JAVA_OPTIONS\n{trace}")
    done = machine.open(RECORDED / "flat")
    first, second = done.stderr.splitlines()
    assert (done.returncode, first) == (2, "Picked up _JAVA_OPTIONS")
    assert "paraprof could not open the display (DISPLAY=:0)" in second


@pytest.mark.parametrize("log_folder", [".", ".."])
def test_the_cause_in_the_jobs_log_is_shown_once(machine, log_folder):
    machine.install("paraprof")
    (job := machine.folder / "job").mkdir()
    (writable_copy(RECORDED / "full-disk-rows", job) / log_folder / "slurm-7.out").write_text(TIME_LIMIT)
    done = machine.open(job)
    assert (done.returncode, done.stdout.count("error job-killed")) == (0, 1)
    assert "time limit" in done.stdout


def test_with_nothing_to_open_the_cause_is_in_the_refusal(machine):
    (job := machine.folder / "job").mkdir()
    (job / "slurm-7.out").write_text(TIME_LIMIT)
    done = machine.open(job)
    assert (done.returncode, "slurm-7.out:1: the job hit its time limit" in done.stderr) == (2, True)


def test_it_names_the_profiles_that_it_does_not_open_and_shows_an_accepted_loss(machine):
    machine.install("paraprof")
    run = writable_copy(RECORDED / "full-disk-empty", machine.folder)
    writable_copy(FIXTURES / "cuda-log" / "constructed" / "key-value.log", run)
    (run / "perf.data").write_bytes(b"PERFILE2h\0")
    profrepair.accept(run, "the node was rebooted")
    done = machine.open(run)
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("Not opened: "))
    assert ("key-value.log (cuda-log" in line, "perf.data" in line, "(tau" in line) == (True, True, False)
    assert "the node was rebooted" in done.stdout
