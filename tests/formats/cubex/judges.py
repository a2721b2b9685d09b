"""What programs that share no code with profrepair make of a `.cubex`. Each gives exclusive microseconds."""

import shutil
import subprocess
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.support import FIXTURES


def own_times(profile, metric="time"):
    """By rank and call path, from the model. A root's is what the call paths leave of its routine's."""
    column = [each.name for each in profile.metrics].index(metric)
    times = Counter()
    for thread in profile.threads:
        for number, value in zip(thread.timers.symbol, thread.timers.exclusive[:, column], strict=True):
            path = profile.symbols[number].call_path
            times[thread.node, path] += value
            if len(path) > 1:
                times[thread.node, path[-1:]] -= value
    return times


def pycubexr_times(path, metric="time"):
    pycubexr = pytest.importorskip("pycubexr")
    times = Counter()
    with pycubexr.CubexParser(path) as cube:
        ranks = dict(_ranks_of_locations(cube._anchor_result.system_tree_nodes[0]))
        declared = cube.get_metric_by_name(metric)
        values = cube.get_metric_values(declared)
        waiting = [(root, ()) for root in cube.get_root_cnodes()]
        while waiting:
            node, callers = waiting.pop()
            call_path = (*callers, cube.get_region(node).name)
            row = np.asarray(values.cnode_values(node, convert_to_exclusive=True), float)
            for location, value in enumerate(row * (1e6 if declared.units == "sec" else 1)):
                times[ranks[location], call_path] += value
            waiting += [(child, call_path) for child in node.get_children()]
    return times


def _ranks_of_locations(node):
    for group in node._location_group_children:
        yield from ((location.id, int(group.rank)) for location in group.all_locations())
    for child in node._system_tree_node_children:
        yield from _ranks_of_locations(child)


def _paraprof_table(path):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.tsv"
        subprocess.run(["paraprof", "--text", table, path], capture_output=True, timeout=60)
        return [line.split("\t") for line in table.read_text().splitlines()] if table.exists() else []


@cache
def _has_cube_reader():
    return bool(shutil.which("paraprof") and _paraprof_table(FIXTURES / "cubex" / "constructed" / "heat.cubex"))


def paraprof_times(path):
    """ParaProf reads the file with CubeReader.jar. Its rows for roots also hold those routines' other calls."""
    if not _has_cube_reader():
        pytest.skip("TAU's paraprof is not installed, or lacks CubeReader.jar")
    heading, *rows = _paraprof_table(path)
    column = [name.lower() for name in heading].index("exclusive time")
    times = Counter()
    for row in (row for row in rows if row[0].isdigit() and " => " in row[3]):
        times[int(row[0]), tuple(row[3].split(" => "))] += float(row[column])
    return times


def tar_names(path):
    if not shutil.which("tar"):
        pytest.skip("tar is not installed")
    done = subprocess.run(["tar", "tf", path], capture_output=True, text=True, timeout=60)
    return None if done.returncode or done.stderr else done.stdout.split()


def assert_same_times(ours, theirs, with_roots=True):
    keys = [key for key in {*ours, *theirs} if with_roots or len(key[1]) > 1]
    assert keys
    slack = 1e-11 * sum(abs(theirs[key]) for key in keys)
    np.testing.assert_allclose([ours[key] for key in keys], [theirs[key] for key in keys], rtol=1e-9, atol=slack)
