"""Runs the real viewers without a screen, and gives what they made of a run."""

import itertools
import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest

from profrepair.formats.tau.names import SAMPLING_TAGS

needs_paraprof = pytest.mark.skipif(not shutil.which("paraprof"), reason="TAU's paraprof is not installed")


def has_taus_pprof():
    """Google's tools have the same name."""
    if not shutil.which("pprof"):
        return False
    usage = subprocess.run(["pprof", "-?"], capture_output=True, text=True, timeout=20)
    return "node numbers" in usage.stdout + usage.stderr


needs_pprof = pytest.mark.skipif(not has_taus_pprof(), reason="TAU's pprof is not installed")


def is_plain(name):
    return not any(tag in name for tag in ("=>", *SAMPLING_TAGS))


def own_totals(profile):
    """The exclusive values of the plain timers, summed for each thread that has any."""
    plain = np.array([is_plain(symbol.name) for symbol in profile.symbols], bool)
    totals = {
        (thread.node, thread.context, thread.thread): np.nansum(thread.timers.exclusive[plain[thread.timers.symbol]])
        for thread in profile.threads
    }
    return {place: total for place, total in totals.items() if total}


def paraprof(path, scratch):
    """Its complaints, and its totals by thread. It exits 0 even when it loads nothing."""
    table = scratch / "paraprof.tsv"
    table.unlink(missing_ok=True)
    done = subprocess.run(
        ["paraprof", "--text", table, path], capture_output=True, text=True, errors="replace", timeout=120
    )
    lines = (done.stdout + done.stderr).splitlines()
    complaints = [line for line in lines if line.strip() and not re.match(r"Loading data|Writing data|Picked up", line)]
    totals = Counter()
    text = table.read_text(errors="replace") if table.exists() else ""
    # It writes a line break in a name as it is.
    heading, *rows = (line.split("\t") for line in re.split(r"\n(?=-?\d+\t\d+\t|Node\t)", text))
    exclusive = [column for column, name in enumerate(heading) if name.startswith("Exclusive ")]
    for row in itertools.takewhile(lambda row: row[0] != "Node", rows):
        if is_plain(row[3]):
            totals[tuple(map(int, row[:3]))] += sum(float(row[column]) for column in exclusive)
    return complaints, {place: total for place, total in totals.items() if total}


def pprof(folder):
    """Its complaints, and its totals by thread."""
    done = subprocess.run(
        ["pprof", "-a", "-d"], cwd=folder, capture_output=True, text=True, errors="replace", timeout=20
    )
    complaints = [line for line in done.stderr.splitlines() if line.strip()] + [f"exit {done.returncode}"] * bool(
        done.returncode
    )
    totals = Counter()
    for found in re.finditer(r'^(\d+),(\d+),(\d+) \d+ "(.*)" excl (\S+)', done.stdout, re.MULTILINE):
        if is_plain(found[4]):
            totals[int(found[1]), int(found[2]), int(found[3])] += float(found[5])
    return complaints, {place: total for place, total in totals.items() if total}
