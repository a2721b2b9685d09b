"""What `convert` and `compare` make of a `.cubex`."""

import pytest

from tests.formats.cubex.samples import with_value
from tests.formats.cubex.writing import archive, gpu_members
from tests.support import load, run_cli


def test_idle_time_is_no_work_in_a_converted_run(saved, tmp_path):
    assert run_cli("convert", saved(archive(gpu_members())), "--to", "tau", "-o", tmp_path / "tau").returncode == 0
    totals = (each for each in load(tmp_path / "tau").totals("time") if each.side == "device" and each.role != "idle")
    assert {each.name: each.exclusive for each in totals if each.exclusive} == {"sub_19_gpu": pytest.approx(3_562_000)}


@pytest.mark.parametrize(
    ("member", "options", "status"), [("5.data", [], 0), ("5.data", ["--metric", "bytes_sent"], 2), ("0.data", [], 2)]
)
def test_a_wrapped_counter_stops_only_its_own_comparison(saved, member, options, status):
    path = saved(with_value(member, 0, "<q", -2))
    assert run_cli("compare", path, "--baseline", path, *options).returncode == status
