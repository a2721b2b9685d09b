"""What the Python functions do that the commands do not."""

import contextlib
import multiprocessing
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import profrepair
from profrepair.engine.system import workers
from tests.support import FIXTURES, ROOT, tree_of, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_load_gives_one_model_however_many_processes_read(monkeypatch):
    monkeypatch.setattr(workers, "_BYTES_PER_BATCH", 1)
    assert profrepair.load(RECORDED / "callpath", jobs=2) == profrepair.load(RECORDED / "callpath", jobs=1)


def test_no_worker_is_forked_unasked_from_a_thread_or_a_pool():
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(workers.can_fork).result()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert not pool.apply(workers.can_fork)


def test_load_warns_of_damage_and_gives_what_is_whole():
    with pytest.warns(profrepair.DamagedProfileWarning, match="cut-short"):
        profile = profrepair.load(RECORDED / "full-disk-rows")
    assert [len(thread.timers) for thread in profile.threads] == [14, 8, 14, 14]


@pytest.mark.parametrize("arguments", [{"ignore": ["cut-shrot"]}, {"viewer": "vi"}, {"fail_on": "fatal"}, {"jobs": 0}])
def test_a_wrong_argument_raises(arguments):
    with pytest.raises(profrepair.ProfrepairError):
        profrepair.check(RECORDED / "flat", **arguments)


def test_no_path_is_no_pass():
    with pytest.raises(profrepair.ProfrepairError, match="no path"):
        profrepair.check(RECORDED.glob("nothing*"))


def test_load_of_a_list_says_what_to_do():
    with pytest.raises(profrepair.ProfrepairError, match="one path, not a list") as raised:
        profrepair.load([RECORDED / "flat", RECORDED / "gpu"])
    assert isinstance(raised.value, TypeError)


@pytest.mark.filterwarnings("ignore::profrepair.DamagedProfileWarning")
def test_load_warns_when_it_picks_one_of_several_profiles():
    with pytest.warns(profrepair.SeveralProfilesWarning, match=r"passed over .*\(tau, text\)"):
        assert profrepair.load(ROOT / "examples" / "job").format != "tau"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("run", ["flat", "multi", "dump"])
def test_load_does_not_warn_of_one_run(run):
    assert profrepair.load(RECORDED / run).threads


def test_a_report_says_whether_it_passes():
    assert profrepair.check(RECORDED / "flat").ok
    assert not profrepair.check(RECORDED / "full-disk-rows").ok
    assert not profrepair.check(RECORDED / "nowhere").ok


def test_undo_takes_back_a_fix(tmp_path):
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path)
    before = tree_of(run)
    profrepair.fix(run, backup_dir=tmp_path / "backups")
    assert not profrepair.undo(run).ok
    undone = profrepair.undo(run, backup_dir=tmp_path / "backups")
    assert undone.ok
    assert undone.restored == [str(run / "profile.1.0.0")]
    assert tree_of(run) == before


def _run_example(sign):
    namespace = {}
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    with contextlib.chdir(ROOT):
        exec(next(code for code in examples if sign in code), namespace)
    return namespace


def test_the_first_example_of_the_manual_runs(capsys):
    _run_example("totals()")
    assert re.search(r" us \d+%\n$", capsys.readouterr().out)


@pytest.mark.parametrize("run", ["gpu-callpath", "multi"])
def test_the_pandas_recipe_adds_no_metric_to_another_and_no_idle_time(run, monkeypatch):
    profile = profrepair.load(RECORDED / run)
    monkeypatch.setattr(profrepair, "load", lambda _: profile, raising=False)
    times = _run_example("to_pandas()")["times"]
    expected = Counter()
    for path in (RECORDED / run).rglob("profile.*"):
        text = path.read_text()
        metric, is_gpu = re.match(r"\d+ templated_functions_MULTI_(\w+)", text)[1], "<name>CUDA Device<" in text
        for name, time in re.findall(r'^"(.*)" \S+ \S+ (\S+) \S+ 0 GROUP', text, re.MULTILINE):
            is_idle = is_gpu and name == ".TAU application"
            expected[metric, is_gpu] += 0 if "=>" in name or is_idle else float(time)
    found = Counter()
    for (metric, device, _), time in times.items():
        found[metric, device != "host"] += time
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda run: profrepair.undo(run, discard="no"), "discard must be True or False"),
        (lambda run: profrepair.fix(run, unsafe="no"), "unsafe must be True or False"),
        (lambda run: profrepair.fix(run, output=3), "output must be a path"),
        (lambda run: profrepair.check(run, expect_ranks="4"), "expect_ranks must be a number"),
        (lambda run: profrepair.load(run, jobs="2"), "jobs must be a number"),
        (lambda run: profrepair.load(run).totals(0), "by its name"),
        (lambda run: profrepair.check(3), "a string or a path"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, words, tmp_path):
    with pytest.raises(profrepair.ProfrepairError, match=words):
        call(writable_copy(FIXTURES / "tau" / "recorded" / "flat", tmp_path))
