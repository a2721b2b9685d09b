import subprocess
import sys

import pytest

from profrepair.workload.choices import Defect
from tests.support import ROOT, environment_with, run_cli
from tests.workload.sets import manifest_in

SMALL = ["--device", "cpu", "--size", 100, "--steps", 2]
NO_DRIVER = """
from types import SimpleNamespace as Names
def fail():
    raise RuntimeError("cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version")
cuda = Names(runtime=Names(getDeviceCount=fail))
"""


def test_it_writes_a_set_and_says_what_to_do_next(tmp_path):
    folder = tmp_path / "new" / "my set"
    done = run_cli("generate", folder, *SMALL, "--defect", "wrong-threadid", "--defect", "nan-events")
    assert (done.returncode, done.stderr) == (0, "")
    assert "no GPU" in done.stdout
    assert f"profrepair check '{folder}'" in done.stdout
    assert manifest_in(folder)["defects"] == ["wrong-threadid", "nan-events"]
    assert run_cli("check", folder).returncode == 1


def test_defects_can_be_listed_with_commas(tmp_path):
    done = run_cli("generate", tmp_path, *SMALL, "--defect", "bare-quote, cut-short", "--defect", "nan-events")
    assert done.returncode == 0
    assert manifest_in(tmp_path)["defects"] == ["cut-short", "nan-events", "bare-quote"]


def test_help_lists_the_defects():
    text = run_cli("generate", "--help", env={"COLUMNS": "200"}).stdout
    assert all(f"{defect}: " in text for defect in Defect)


@pytest.mark.parametrize(
    ("cupy", "words"),
    [
        ("raise ModuleNotFoundError(name='cupy')", ["CuPy is not installed", "[cuda12] or [cuda13]"]),
        ("raise ImportError('\\n=====') from OSError('libcudart.so.12: no such file')", ["libcudart.so.12"]),
        (NO_DRIVER, ["no driver", "cudaErrorInsufficientDriver"]),
    ],
    ids=["absent", "broken", "no-driver"],
)
def test_with_no_gpu_it_does_not_fall_back(tmp_path, cupy, words):
    (tmp_path / "cupy.py").write_text(cupy)
    done = run_cli("generate", tmp_path / "set", env=environment_with(tmp_path))
    assert (done.returncode, done.stdout) == (2, "")
    assert all(word in done.stderr for word in [*words, "--device cpu"]), done.stderr
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--size", 0], "at least 1"),
        (["--workload", "jacobi", "--size", 2], "at least 3"),
        (["--steps", 0], "from 1 to 100,000"),
        (["--steps", 10**9], "from 1 to 100,000"),
        (["--size", 10**400], "too little memory"),
        (["--launch", "tuned"], "for a GPU"),
        (["--timing", "cupti"], "for a GPU"),
        (["--defect", "rust"], "rust"),
        (["--defect", "cut-short,rust"], "'rust'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_argument_is_named(tmp_path, options, words):
    done = run_cli("generate", tmp_path / "set", *SMALL, *options)
    assert done.returncode == 2
    assert words in done.stderr
    assert not (tmp_path / "set").exists()


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    done = run_cli("generate", tmp_path / "file", *SMALL)
    assert done.returncode == 2
    assert "file is no folder" in done.stderr


def test_other_commands_load_nothing_of_the_workloads():
    code = "import sys, profrepair.cli.app; print(*(m for m in sys.modules if 'workload.' in m or 'cupy' in m))"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["profrepair.workload.choices"]
