"""What the Python functions do that the commands do not."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

import profrepair
from profrepair.engine.system import workers
from tests.support import FIXTURES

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
