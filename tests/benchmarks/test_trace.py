"""A PyTorch trace of 490 MB and 2 million events, beside Python's json."""

import re
import shutil
import sys

import numpy as np
import pytest

from profrepair.engine.repair.undoing import undo
from tests.benchmarks.measure import compare, profrepair_command
from tests.formats.trace.judges import content_of
from tests.formats.trace.samples import RECORDED

JSON_LOAD = {"json.load": [sys.executable, "-c", "import json; json.load(open('trace.json'))"]}
STEPS = {b"ts": 50_000, b"id": 10_000, b"correlation": 10_000, b"External id": 10_000}
"""What each repeat adds to these fields."""


def write_trace(folder, repeats=2500, spoil=lambda events, repeat: events):
    """The events of a recorded trace again and again, each time later and with new numbers."""
    content = content_of(RECORDED / "plain" / "trace.json.gz")
    head, opening, rest = content.partition(b'"traceEvents": [')
    events, first_name, tail = rest.partition(b'\n  {\n    "name": "process_name"')
    field = re.compile(rb'"(%b)": (\d+)' % b"|".join(STEPS))
    numbers, steps = np.array([(int(number), STEPS[key]) for key, number in field.findall(events)]).T
    pattern = field.sub(rb'"\1": %d', events.replace(b"%", b"%%"))
    end = int(re.search(rb'"Record Window End".*?"ts": (\d+)', tail, re.DOTALL)[1])
    folder.mkdir()
    with (folder / "trace.json").open("wb") as file:
        file.write(head + opening)
        file.writelines(spoil(pattern % tuple((numbers + at * steps).tolist()), at) for at in range(repeats))
        file.write(first_name + tail.replace(b"%d" % end, b"%d" % (end + repeats * STEPS[b"ts"])))
    return folder


def with_a_quote(events, repeat):
    return events.replace(b'"name": "step"', b'"name": "a "b""', 1) if repeat == 1250 else events


def with_decimal_commas(events, repeat):
    return re.sub(rb'("dur": \d+)\.', rb"\1,", events)


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "run"
    shutil.rmtree(tmp_path)


def test_check_of_a_trace(benchmark, folder):
    compare(benchmark, profrepair_command("check", "."), JSON_LOAD, cwd=write_trace(folder), rounds=3)


def test_fix_of_one_fault_in_a_trace(benchmark, folder):
    check = {"check": profrepair_command("check", write_trace(folder, spoil=with_a_quote))}
    compare(benchmark, profrepair_command("fix", folder), check, before_each=lambda: undo([str(folder)]), rounds=2)


def test_check_of_a_tenth_of_a_trace_with_a_fault_in_every_slice(benchmark, folder):
    write_trace(folder, 250, with_decimal_commas)
    compare(benchmark, profrepair_command("check", "."), cwd=folder, statuses=(1,), rounds=1)


@pytest.mark.parametrize("command", [["show", "."], ["convert", ".", "--to", "perfetto"]], ids=["show", "convert"])
def test_loading_a_trace(benchmark, folder, command):
    compare(benchmark, profrepair_command(*command), cwd=write_trace(folder), rounds=1)
