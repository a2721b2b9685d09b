"""TAU runs of 141 MB, beside pprof, ParaProf and `cat`. Put TAU's `pprof` and `paraprof` on the PATH for those."""

import re
import shutil
import sys

import pytest

from profrepair.engine.repair.undoing import undo
from tests.benchmarks import inputs
from tests.benchmarks.measure import compare, installed, profrepair_command
from tests.support import CORPUS, FIXTURES, index_rows, needs_corpus
from tests.viewers.real_viewers import has_taus_pprof

FAULTS = {
    "decimal-comma": lambda row: re.sub(r"(?<=\d)\.(?=\d)", ",", row),
    "misspelt-nan": lambda row: re.sub(r"\S+ 0 GROUP", "NAN 0 GROUP", row),
    "negative": lambda row: row.replace(" 0 ", " 0 -", 1),
    "line-break": lambda row: row.replace("::apply", "\n::apply"),
    "program-output": lambda row: f"{row}\nstep done",
}


def peers():
    return {"cat": "cat profile.* | wc -l", **({"pprof": ["pprof", "-s"]} if has_taus_pprof() else {})}


def real_files():
    healthy = (row["path"] for row in index_rows(CORPUS / "index.tsv") if row["verdict"] == "healthy")
    return [path for run in healthy if run.startswith("tau/") for path in sorted((CORPUS / run).glob("profile.*[0-9]"))]


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "run"
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = inputs.write_tau_run(tmp_path_factory.mktemp("tau") / "run")
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("jobs", [[], ["--jobs", "1"]], ids=["default", "one-process"])
def test_check(benchmark, run, jobs):
    compare(benchmark, profrepair_command("check", ".", *jobs), peers(), cwd=run)


@pytest.fixture(scope="module")
def ordinary_run(tmp_path_factory):
    folder = inputs.write_ordinary_tau_run(tmp_path_factory.mktemp("tau") / "run")
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("work", ["check", "show", "load"])
def test_ordinary_ranks(benchmark, ordinary_run, work):
    load = [sys.executable, "-c", "import profrepair; profrepair.load('.')"]
    compare(benchmark, load if work == "load" else profrepair_command(work, "."), peers(), cwd=ordinary_run)


@needs_corpus
@pytest.mark.parametrize(
    "write", [inputs.write_run_of_real_rows, inputs.write_run_of_real_ranks], ids=["rows", "files"]
)
def test_check_of_ranks_that_differ(benchmark, folder, write):
    write(folder, real_files())
    compare(benchmark, profrepair_command("check", "."), peers(), cwd=folder, statuses=(0, 1), rounds=3)


@pytest.mark.parametrize("fault", FAULTS)
def test_check_with_a_fault_in_every_row(benchmark, folder, fault):
    inputs.write_tau_run(folder, spoil=FAULTS[fault])
    compare(benchmark, profrepair_command("check", "."), cwd=folder, statuses=(1,), rounds=2)


def test_check_of_ten_times_the_ranks(benchmark, run, folder):
    inputs.write_tau_run(folder, ranks=10_240)
    compare(benchmark, profrepair_command("check", folder), {"a tenth": profrepair_command("check", run)}, rounds=2)


def test_fix_of_one_cut_file(benchmark, folder):
    victim = inputs.write_tau_run(folder) / "profile.500.0.0"
    victim.write_bytes(victim.read_bytes()[:70_000])
    check = {"check": profrepair_command("check", folder)}
    compare(benchmark, profrepair_command("fix", folder), check, statuses=(1,), before_each=lambda: undo([str(folder)]))


def test_fix_of_a_fault_in_every_row(benchmark, folder):
    inputs.write_tau_run(folder, spoil=FAULTS["decimal-comma"])
    check = {"check": profrepair_command("check", folder)}
    compare(benchmark, profrepair_command("fix", folder), check, before_each=lambda: undo([str(folder)]), rounds=1)


def test_load(benchmark, run):
    compare(benchmark, [sys.executable, "-c", "import profrepair; profrepair.load('.')"], peers(), cwd=run)


def test_check_of_a_merged_file(benchmark, folder):
    folder.mkdir()
    path = inputs.write_merged_file(folder / "tauprofile.xml")
    # --oss loads the file and prints one short table.
    paraprof = {"ParaProf": [installed("paraprof"), "--oss", "--summary", str(path)]}
    compare(benchmark, profrepair_command("check", path), paraprof)


@pytest.mark.parametrize("name", ["tau/constructed/profile.0.0.0", "pgi/constructed/pgprof-13.10/pgprof.out"])
def test_check_of_one_small_file(benchmark, name):
    imports = [sys.executable, "-c", "import typer, rich.console, lxml.etree, numpy; from pydantic import BaseModel"]
    bare = [sys.executable, "-c", "import typer, rich, lxml, pydantic, numpy"]
    compare(
        benchmark, profrepair_command("check", FIXTURES / name), {"imports": imports, "bare imports": bare}, rounds=15
    )
