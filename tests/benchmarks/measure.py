"""Times whole processes beside a peer, turn by turn, so that both meet the same load on the machine."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import COMMAND, environment_with

ROUNDS = 3


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""


def profrepair_command(*arguments):
    return [*COMMAND, *map(str, arguments)]


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def counting_grep(arguments):
    # With its output on /dev/null, grep would stop at the first match.
    return {"grep": f"LC_ALL=C {installed('grep')} -cF {arguments} | cat"}


def cost_of(command, cwd=None, statuses=(0,)):
    """`command` is a list of words, or a line for the shell."""
    words = ["sh", "-c", command] if isinstance(command, str) else command
    # A child of this process would count this process's memory as its own peak. GNU time's child does not.
    with tempfile.NamedTemporaryFile() as memory:
        started = time.perf_counter()
        done = subprocess.run(
            [installed("time"), "-f", "%M", "-o", memory.name, *words],
            cwd=cwd,
            env={**os.environ, **environment_with()},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        seconds = time.perf_counter() - started
        assert done.returncode in statuses, done.stderr.decode()
        return Cost(seconds, int(Path(memory.name).read_text().split()[-1]) / 1024)


def compare(benchmark, command, peers=None, cwd=None, statuses=(0,), before_each=None, rounds=ROUNDS):
    """Benchmark `command`, and record its best time, its memory and its ratio to each peer's best time."""
    peers = peers or {}
    costs, peer_costs = [], {name: [] for name in peers}

    def take_turn():
        if before_each:
            before_each()
        for name, peer in peers.items():
            peer_costs[name].append(cost_of(peer, cwd, statuses=(0, 1)))

    benchmark.pedantic(lambda: costs.append(cost_of(command, cwd, statuses)), setup=take_turn, rounds=rounds)
    best = min(cost.seconds for cost in costs)
    benchmark.extra_info.update({"seconds": round(best, 2), "MB": round(max(cost.megabytes for cost in costs))})
    for name, measured in peer_costs.items():
        peer_best = min(cost.seconds for cost in measured)
        benchmark.extra_info[name] = f"{best / peer_best:.2f} x {peer_best:.2f} s"
