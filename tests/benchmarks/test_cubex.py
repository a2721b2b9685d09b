"""`load` of a `.cubex` with 10,000 call paths and 1,024 locations, beside pyCubexR."""

import sys
import time

import numpy as np
import pytest

import profrepair
from tests.benchmarks.measure import ROUNDS, compare, profrepair_command
from tests.formats.cubex import writing

CALL_PATHS, ROUTINES, LOCATIONS = 10_000, 500, 1024
METRICS = ["time", "visits", "min_time", "max_time"]
LOAD = "import sys, profrepair; profrepair.load(sys.argv[1])"
# As pyCubexR's README reads a file. It gives less than `load`: no sums by routine, and no names of call paths.
PYCUBEXR = """
from pycubexr import CubexParser
with CubexParser(path) as cube:
    for name in metrics:
        values = cube.get_metric_values(cube.get_metric_by_name(name))
        exclusive = [values.cnode_values(node, convert_to_exclusive=True) for node in cube.all_cnodes()]
"""
PEERS = {
    "pycubexr, exclusive values": PYCUBEXR,
    "pycubexr, exclusive and inclusive": PYCUBEXR
    + "        inclusive = [values.cnode_values(node, convert_to_inclusive=True) for node in cube.all_cnodes()]\n",
}


def large_profile(share_left_out):
    """Each location leaves out its own choice of the innermost calls."""
    random = np.random.default_rng(1)
    calls = []
    for number in range(CALL_PATHS):
        visits = random.integers(1, 1000, LOCATIONS)
        calls.append(writing.Call(f"routine_{random.integers(ROUTINES)}", visits, random.random(LOCATIONS)))
        if number:
            calls[random.integers(number)].children.append(calls[-1])
    for call in (call for call in calls if not call.children):
        ran = random.random(LOCATIONS) >= share_left_out
        call.visits, call.own = call.visits * ran, call.own * ran
    return writing.archive(writing.members(calls[:1], ranks=LOCATIONS))


@pytest.fixture(scope="module", params=[0, 0.2], ids=["alike", "different"])
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("cubex") / "profile.cubex"
    path.write_bytes(large_profile(request.param))
    yield path
    path.unlink()


def test_load_call(benchmark, path):
    """In this process, so the best turn of each leaves out the imports."""
    pytest.importorskip("pycubexr")
    peer_seconds = {name: [] for name in PEERS}

    def take_turn():
        for name, program in PEERS.items():
            started = time.perf_counter()
            exec(program, {"path": path, "metrics": METRICS})
            peer_seconds[name].append(time.perf_counter() - started)

    benchmark.pedantic(lambda: profrepair.load(path).format, setup=take_turn, rounds=ROUNDS)
    best = benchmark.extra_info["seconds"] = round(benchmark.stats.stats.min, 2)
    benchmark.extra_info.update(
        {name: f"{best / min(each):.2f} x {min(each):.2f} s" for name, each in peer_seconds.items()}
    )


def test_load_process(benchmark, path):
    pytest.importorskip("pycubexr")
    start = f"path, metrics = {str(path)!r}, {METRICS}"
    peers = {name: [sys.executable, "-c", start + program] for name, program in PEERS.items()}
    compare(benchmark, [sys.executable, "-c", LOAD, path], peers)


@pytest.mark.parametrize("command", ["check", "show"])
def test_command(benchmark, path, command):
    compare(benchmark, profrepair_command(command, path), rounds=3)
