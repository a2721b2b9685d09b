"""What the readers state about rows, metrics and threads, and the totals that follow from it."""

import pydantic
import pytest

from profrepair.analysis.figures import amount
from profrepair.model import Metric, Symbol, Timers
from tests.making import PGI, RECORDED
from tests.support import FIXTURES, load, run_cli


def test_the_root_timer_is_idle_time_only_on_a_gpu():
    profile = load(RECORDED / "gpu")
    roles = {
        (thread.device is not None, profile.symbols[index].role)
        for thread in profile.threads
        for index in thread.timers.symbol
        if profile.symbols[index].category == "root"
    }
    assert roles == {(False, "work"), (True, "idle")}


def test_a_call_path_names_plain_rows():
    for profile in (load(RECORDED / "callpath"), load(RECORDED / "sampled")):
        routines = {symbol.call_path[-1] for symbol in profile.symbols if symbol.kind != "callpath"}
        paths = [symbol.call_path for symbol in profile.symbols if symbol.callers]
        assert paths
        assert {name for path in paths for name in path} <= routines


def test_only_samples_have_the_role_of_one():
    symbols = [symbol for symbol in load(RECORDED / "sampled").symbols if symbol.kind == "sample"]
    assert {(symbol.name.split()[0], symbol.role) for symbol in symbols} == {
        ("[SAMPLE]", "sample"),
        ("[CONTEXT]", "repeat"),
    }


@pytest.mark.parametrize(
    ("path", "roles"),
    [
        (RECORDED / "multi", {"TIME": "wall-time", "CPU_TIME": "cpu-time"}),
        (PGI / "kernel-time-right" / "cuda_profile_0.log", {"gputime": "device-time", "cputime": "launch-time"}),
        (PGI / "kernel-time-right" / "job.out", {"device_time": "device-time", "elapsed_time": "wall-time"}),
    ],
)
def test_the_roles_of_metrics(path, roles):
    assert roles.items() <= {metric.name: metric.role for metric in load(path).metrics}.items()


def test_only_the_cut_rank_has_lost_rows():
    assert [thread.lost_rows for thread in load(RECORDED / "full-disk-rows").threads] == [False, True, False, False]
    assert not any(thread.lost_rows for thread in load(RECORDED / "flat").threads)


@pytest.mark.parametrize("run", ["flat", "gpu-callpath", "sampled", "summary"])
def test_totals_are_the_figures_of_show(run):
    shown = run_cli("show", RECORDED / run, "--top", 0).stdout.splitlines()
    totals = load(RECORDED / run).totals()
    assert totals
    for total in (total for total in totals if len(total.short_name) < 20):
        figure = amount(total.exclusive, Metric(name="", unit=total.unit))
        assert any(total.short_name in line and figure in line for line in shown), total


def test_totals_of_a_chosen_metric():
    hottest = load(RECORDED / "multi").totals("CPU_TIME")[0]
    assert (hottest.metric, hottest.unit, hottest.side) == ("CPU_TIME", "us", "host")


def test_a_profile_prints_in_one_line():
    profile = load(RECORDED / "flat")
    assert repr(profile).endswith("flat' (tau, text): 4 threads, 16 names, metrics 'TIME'>")
    assert len(repr(profile.threads)) < 300


@pytest.mark.parametrize("index", [1.9, float("nan"), 2**32])
def test_an_index_must_be_a_whole_number(index):
    with pytest.raises(pydantic.ValidationError, match="whole number"):
        Timers(symbol=[index], calls=[1], subcalls=[0], exclusive=[[1]], inclusive=[[1]])


def test_role_and_repeats_follow_each_other():
    assert Symbol(name="a", kind="line", repeats=True).role == "repeat"
    assert Symbol(name="a", kind="sample", role="sample").repeats
    assert Metric(name="t", unit="us").role == "wall-time"


@pytest.mark.parametrize("run", ["gpu-callpath", "sampled", "full-disk-rows"])
def test_json_of_version_1_gets_the_meaning_that_the_reader_gives(run):
    def meaning(profile):
        return (
            [(total.side, total.name, total.short_name, total.exclusive) for total in profile.totals()],
            {(each.call_path, each.sampled_in, each.role.repeats, each.role == "idle") for each in profile.symbols},
            [thread.lost_rows for thread in profile.threads],
            profile.metrics,
            profile.call_path_limit,
        )

    old = load(FIXTURES / "saved" / f"tau-{run}-v1.json")
    assert old.schema_version == 2
    assert meaning(old) == meaning(load(RECORDED / run))
