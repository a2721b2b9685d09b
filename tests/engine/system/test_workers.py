"""However the work is spread, the output is the same; and a worker that dies is never a pass."""

import concurrent.futures.process
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import profrepair
from tests.packing import members_of, saved, tar_of
from tests.support import COMMAND, FIXTURES, environment_with, run_cli, tree_of, writable_copy

RECORDED = FIXTURES / "tau/recorded"
ENVIRONMENT = {**os.environ, **environment_with()}

# Runs the command with a reader that does something else on meeting one file.
_WITH_ACCIDENT = """
import os, sys, time
from profrepair.cli import main
from profrepair.engine.input.reader import InputReader

new_reading = InputReader._new_reading
def read_or_not(self, format, path, name):
    if path.endswith("stale/profile.2.0.0"):
        {accident}
    return new_reading(self, format, path, name)
InputReader._new_reading = read_or_not
main()
"""


def with_accident(accident, *arguments):
    return [sys.executable, "-c", _WITH_ACCIDENT.format(accident=accident), *map(str, arguments)]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = writable_copy(RECORDED, tmp_path_factory.mktemp("inputs"))
    writable_copy(FIXTURES / "pgi", folder)
    saved(folder / "again.tgz", tar_of(members_of(RECORDED), ".gz"))
    return folder


@pytest.fixture
def pools(monkeypatch):
    """The size of each pool that is started."""
    sizes, real = [], concurrent.futures.process.ProcessPoolExecutor
    monkeypatch.setattr(
        concurrent.futures.process, "ProcessPoolExecutor", lambda size, *rest: sizes.append(size) or real(size, *rest)
    )
    return sizes


def test_any_number_of_jobs_gives_the_same_report(inputs, pools):
    assert profrepair.check(inputs, jobs=2) == profrepair.check(inputs, jobs=1)
    assert pools == [2]


def test_a_small_input_starts_no_pool(pools):
    profrepair.check(RECORDED, jobs=None)
    profrepair.check(RECORDED / "flat", jobs=8)
    assert pools == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has CPU affinity")
@pytest.mark.parametrize(("cores", "expected"), [(1, []), (2, [2]), (128, [3])])
def test_the_default_follows_the_affinity_and_the_input(cores, expected, pools, tmp_path, monkeypatch):
    for number in range(600):
        saved(tmp_path / f"{number}.txt", b"")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
    profrepair.check(tmp_path, jobs=None)
    assert pools == expected


def test_where_no_pool_can_start_the_work_is_still_done(inputs, monkeypatch):
    def refuse():
        raise BlockingIOError(11, "Resource temporarily unavailable")

    expected = profrepair.check(inputs)
    monkeypatch.setattr(os, "fork", refuse)
    assert profrepair.check(inputs, jobs=2) == expected


def test_a_worker_that_dies_is_exit_2_in_every_report(inputs, tmp_path):
    report = saved(tmp_path / "report.json", b"an earlier run's report")
    command = with_accident("os.kill(os.getpid(), 9)", "check", inputs, "-j2", f"--report=json={report}")
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=120)
    assert done.returncode == json.loads(report.read_text())["exit_status"] == 2
    assert "a worker process died" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_command(blow, inputs):
    command = with_accident("print(os.getpid(), flush=True); time.sleep(100)", "check", inputs, "-j2")
    with subprocess.Popen(
        command,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        worker = Path(f"/proc/{int(parent.stdout.readline())}")
        parent.send_signal(blow)
        # The pipe ends only once every process that holds it has.
        started = time.monotonic()
        parent.stdout.read()
    assert time.monotonic() - started < 90, worker
    assert parent.returncode in (-signal.SIGKILL, 130)


@pytest.fixture
def mpiexec():
    pytest.importorskip("mpi4py")
    # The one that the mpich package installs belongs to the library that mpi4py will load.
    program = shutil.which("mpiexec", path=os.path.dirname(sys.executable)) or shutil.which("mpiexec")
    program = program or pytest.skip("mpiexec is not installed")
    # Open MPI would refuse to run as root, or with more ranks than cores.
    leave = ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"]
    environment = {
        **ENVIRONMENT,
        **dict.fromkeys(leave, "1"),
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }

    def run(ranks, command, **options):
        words = [program, "-n", str(ranks), *map(str, command)]
        return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=240, **options)

    return run


@pytest.mark.parametrize(("ranks", "form"), [(3, "json"), (1, "text")])
def test_mpi_gives_the_serial_output(ranks, form, mpiexec, inputs):
    serial = run_cli("check", inputs, "--format", form, "--jobs", 1)
    spread = mpiexec(ranks, [*COMMAND, "check", inputs, "--format", form, "--mpi"])
    assert (spread.returncode, spread.stdout) == (1, serial.stdout)


def test_under_mpi_other_ranks_do_the_reading(mpiexec, inputs):
    accident = "from mpi4py import MPI; print('rank', MPI.COMM_WORLD.Get_rank(), file=sys.stderr)"
    assert "rank 1\n" in mpiexec(2, with_accident(accident, "check", inputs, "--mpi")).stderr


def test_mpi_repairs_once(mpiexec, inputs, tmp_path):
    profrepair.fix(inputs, output=tmp_path / "serial")
    done = mpiexec(3, [*COMMAND, "fix", inputs, "--mpi", "--output", tmp_path / "spread"])
    assert (done.returncode, done.stdout.count("Wrote ")) == (1, 1)
    assert tree_of(tmp_path / "spread") == tree_of(tmp_path / "serial")


def test_under_mpi_a_mistake_is_told_once_and_ends_every_rank(mpiexec):
    done = mpiexec(2, [*COMMAND, "check", RECORDED, "--mpi", "--ignore", "nonsense"])
    assert (done.returncode, done.stderr.count("no rule named")) == (2, 1)


def test_a_rank_that_dies_is_no_pass(mpiexec, inputs):
    done = mpiexec(2, with_accident("os.kill(os.getpid(), 9)", "check", inputs, "--mpi", "--select", "nul-bytes"))
    assert done.returncode not in (0, 1)
    assert "Checked" not in done.stdout


def test_ranks_that_do_not_see_each_other_refuse(mpiexec):
    done = run_cli("check", RECORDED, "--mpi", env={"SLURM_STEP_NUM_TASKS": "4"})
    assert done.returncode == 2
    assert "4 ranks were launched, but MPI sees only one" in done.stderr


def test_without_mpi4py(tmp_path):
    saved(tmp_path / "mpi4py.py", b"raise ModuleNotFoundError('mpi4py')")
    done = run_cli("check", RECORDED, "--mpi", env=environment_with(tmp_path))
    assert done.returncode == 2
    assert "--mpi needs mpi4py" in done.stderr
