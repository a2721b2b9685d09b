import pytest

from profrepair.engine.config.options import Options
from profrepair.engine.load.loading import load
from profrepair.engine.system import workers
from tests.making import RECORDED
from tests.support import writable_copy


@pytest.fixture(autouse=True)
def _one_file_a_batch(monkeypatch):
    monkeypatch.setattr(workers, "_BYTES_PER_BATCH", 1)


@pytest.mark.parametrize("jobs", [None, 3])
@pytest.mark.parametrize("run", ["callpath", "gpu-callpath", "sampled", "multi", "full-disk-rows", "stale", "nan"])
def test_processes_give_the_model_that_one_does(run, jobs):
    assert load(str(RECORDED / run), Options(jobs=jobs)) == load(str(RECORDED / run), Options(jobs=1))


def test_ranks_of_other_metrics_and_formats(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    (run / "profile.1.0.0").write_bytes((run / "profile.1.0.0").read_bytes().replace(b"TIME", b"PAPI_FP_OPS"))
    for _ in range(2):
        assert load(str(run), Options(jobs=3), "text") == load(str(run), Options(jobs=1), "text")
        (run / "profile.2.0.0").write_bytes((RECORDED / "merged" / "tauprofile.xml").read_bytes())
