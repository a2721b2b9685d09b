"""A fix that was killed while it renamed files is finished by the next. Files of another process are never merged."""

import re
import shutil

import pytest

import profrepair
from profrepair.engine.repair.undoing import undo
from tests.engine.repair.test_faults import data_of, kill_steps, killed_at, restored
from tests.support import FIXTURES, rules_of, tree_of

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

RECORDED = FIXTURES / "tau" / "recorded"
METRICS = ("MULTI__TIME", "MULTI__CPU_TIME")


def write_threads(folder, start, threads=range(3), pid=b"19853", are_workers_named=True):
    folder.mkdir(parents=True, exist_ok=True)
    for thread in threads:
        content = (RECORDED / "threads" / f"profile.0.0.{thread}").read_bytes().replace(b">19853<", b">%s<" % pid)
        if thread and not are_workers_named:
            content = re.sub(rb"<metadata>.*</metadata>", b"", content)
        (folder / f"{start}.0.{thread}").write_bytes(content)


def without_process(folder):
    write_threads(folder, "profile.-1", are_workers_named=False)


def beside_another_process(folder):
    write_threads(folder, "profile.0", [0], pid=b"7")
    without_process(folder)


def dumps_of_two_metrics(folder):
    for metric in METRICS:
        shutil.copytree(RECORDED / "dump", folder / metric)


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (lambda run: write_threads(run, "profile.-1"), {}),
        (without_process, {}),
        (lambda run: [write_threads(run / metric, "profile.-1", [0, 1]) for metric in METRICS], {}),
        (beside_another_process, {"unsafe": True}),
        (lambda run: shutil.copytree(RECORDED / "dump", run), {"viewer": "pprof"}),
        (lambda run: write_threads(run, "dump.-1"), {"viewer": "pprof"}),
        (dumps_of_two_metrics, {"viewer": "pprof", "unsafe": True}),
    ],
    ids=["node", "unnamed-workers", "metrics", "set-aside", "dumps", "dumps-of-no-node", "dumps-of-metrics"],
)
def test_a_second_fix_finishes_the_first(write, options, tmp_path):
    run = tmp_path / "run"
    write(run)
    original = shutil.copytree(run, tmp_path / "original")
    whole = profrepair.fix(run, **options)
    repaired, states = data_of(run), set()
    for step in kill_steps():
        restored(run, original)
        if not killed_at(step, run, lambda: profrepair.fix(run, **options)):
            break
        states.add(frozenset(data_of(run)))
        second = profrepair.fix(run, **options)
        assert data_of(run) == repaired, step
        assert (second.exit_status, rules_of(second)) == (whole.exit_status, rules_of(whole)), step
        while not undo([str(run)]).problems:
            pass
        assert data_of(run) == data_of(original), step
    assert states - {frozenset(repaired), frozenset(data_of(original))}


@pytest.mark.parametrize(
    "unset",
    [{"threads": [1, 2], "pid": b"7"}, {"threads": [0, 1]}, {"threads": [2], "are_workers_named": False}],
    ids=["other-pid", "own-main-thread", "unnamed-after-a-gap"],
)
def test_threads_of_another_process_do_not_join_rank_0(unset, tmp_path):
    write_threads(tmp_path, "profile.0", [0])
    write_threads(tmp_path, "profile.-1", **unset)
    before = tree_of(tmp_path)
    assert "unset-node" in rules_of(profrepair.fix(tmp_path))
    assert tree_of(tmp_path) == before


def test_a_dump_does_not_join_the_final_profile_of_another_run(tmp_path):
    shutil.copyfile(RECORDED / "flat" / "profile.0.0.0", tmp_path / "profile.0.0.0")
    shutil.copyfile(RECORDED / "dump" / "dump.1.0.0", tmp_path / "dump.1.0.0")
    before = tree_of(tmp_path)
    profrepair.fix(tmp_path, viewer="pprof")
    assert tree_of(tmp_path) == before


@pytest.mark.parametrize(("start", "last_name"), [(b"1798220604", "profile.1.0.0"), (b"1798110604", "dump.1.0.0")])
def test_unmarked_dumps_follow_a_renamed_dump_of_their_own_run(start, last_name, tmp_path):
    first = (RECORDED / "dump" / "dump.0.0.0").read_bytes()
    (tmp_path / "profile.0.0.0").write_bytes(first.replace(b"1798220604", start))
    shutil.copyfile(RECORDED / "dump" / "dump.1.0.0", tmp_path / "dump.1.0.0")
    profrepair.fix(tmp_path, viewer="pprof")
    assert data_of(tmp_path).keys() == {"profile.0.0.0", last_name}
