"""`load` of a `.cubex` with 10,000 call paths and 1,024 locations, beside pyCubexR. Both times include the imports."""

import sys

import numpy as np
import pytest

from tests.benchmarks.measure import compare, profrepair_command
from tests.formats.cubex import writing

CALL_PATHS, ROUTINES, LOCATIONS = 10_000, 500, 1024
LOAD = "import sys, profrepair; profrepair.load(sys.argv[1])"
# As pyCubexR's README reads a file. It gives less than `load`: no sums by routine, and no names of call paths.
PYCUBEXR = """
import sys
from pycubexr import CubexParser
with CubexParser(sys.argv[1]) as cube:
    for name in sys.argv[2:]:
        values = cube.get_metric_values(cube.get_metric_by_name(name))
        exclusive = [values.cnode_values(node, convert_to_exclusive=True) for node in cube.all_cnodes()]
"""


def large_profile():
    random = np.random.default_rng(1)
    calls = []
    for number in range(CALL_PATHS):
        visits = random.integers(1, 1000, LOCATIONS)
        calls.append(writing.Call(f"routine_{random.integers(ROUTINES)}", visits, random.random(LOCATIONS)))
        if number:
            calls[random.integers(number)].children.append(calls[-1])
    return writing.archive(writing.members(calls[:1], ranks=LOCATIONS))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("cubex") / "profile.cubex"
    path.write_bytes(large_profile())
    yield path
    path.unlink()


def pycubexr(path):
    pytest.importorskip("pycubexr")
    command = [sys.executable, "-c", PYCUBEXR, path, "time"]
    return {"pycubexr, all metrics": [*command, "visits", "min_time", "max_time"], "pycubexr, time only": command}


def test_load(benchmark, path):
    compare(benchmark, [sys.executable, "-c", LOAD, path], pycubexr(path))


@pytest.mark.parametrize("command", ["check", "show"])
def test_command(benchmark, path, command):
    compare(benchmark, profrepair_command(command, path), rounds=3)
