import sys

import pytest

import profrepair
from profrepair.model import Row
from tests.making import PGI, RECORDED, tau_profile
from tests.support import load


@pytest.mark.parametrize(
    "path",
    [RECORDED / "multi", RECORDED / "nan", PGI / "pgprof-13.10", PGI / "kernel-time-right" / "job.out"],
    ids=lambda path: path.name,
)
def test_the_frame_holds_the_typed_rows(path):
    profile = load(path)
    frame = profile.to_pandas()[list(Row.model_fields)]
    assert frame.exclusive.dtype == "float64"
    assert frame.astype(object).where(frame.notna(), None).to_dict("records") == [dict(row) for row in profile.rows()]


def test_a_profile_with_no_threads_gives_the_columns():
    frame = tau_profile().to_pandas()
    assert (len(frame), list(frame)) == (
        0,
        [*Row.model_fields, "run", "unit", "role", "device", "short_name", "metric_role"],
    )


def test_without_pandas_the_message_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(profrepair.ProfrepairError, match="pip install pandas"):
        tau_profile().to_pandas()


def test_the_further_columns_of_the_frame():
    frame = load(RECORDED / "gpu").to_pandas()
    kernel = frame[frame.kind == "kernel"].iloc[0]
    assert (kernel.run, kernel.unit, kernel.role) == (str(RECORDED / "gpu"), "us", "work")
    assert "H200" in kernel.device
    assert frame[frame.role == "idle"].short_name.tolist() == [".TAU application"]
    assert frame[frame.kind == "event"].unit.isna().all()
