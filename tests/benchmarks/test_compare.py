"""`compare`: its time on 1,024 ranks beside a program that only loads them, and its mistakes on real repeats."""

import shutil
import sys

import pytest

import profrepair
from tests.benchmarks.inputs import write_tau_run
from tests.benchmarks.measure import compare, profrepair_command
from tests.comparing import REPEATS, slowed_row

LOAD_BOTH = "import profrepair; runs = [profrepair.load(name) for name in ('new', 'old')]"
COMPARE = "import profrepair; assert profrepair.compare('new', 'old').ok"


def test_two_runs_of_1024_ranks(benchmark, tmp_path):
    shutil.copytree(write_tau_run(tmp_path / "old"), tmp_path / "new")
    peers = {"load of both": [sys.executable, "-c", LOAD_BOTH], "profrepair.compare": [sys.executable, "-c", COMPARE]}
    compare(benchmark, profrepair_command("compare", "new", "--baseline", "old"), peers, tmp_path)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("series", ["gpu", "gpu-long-first", "gpu-long", "long", "short", "short-both-cores"])
def test_repeats(benchmark, tmp_path, series, count):
    """The baselines are each `count` consecutive runs in turn. Every other run is compared with them."""
    shutil.unpack_archive(REPEATS / f"{series}.tar.gz", tmp_path)
    same, slower = (sorted(tmp_path.glob(f"{kind}-*")) for kind in ("same", "slower"))
    choices = [(same * 2)[start : start + count] for start in range(len(same))]

    def measure():
        alarms = [profrepair.compare(run, old).exit_status for old in choices for run in same if run not in old]
        found = [slowed_row(profrepair.compare(run, old)).verdict for old in choices for run in slower]
        assert set(alarms) <= {0, 1}
        benchmark.extra_info["false alarms"] = f"{sum(alarms)} of {len(alarms)}"
        benchmark.extra_info["slowdowns found"] = f"{found.count('slower')} of {len(found)}"

    benchmark.pedantic(measure, rounds=1)
