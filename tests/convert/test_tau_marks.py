"""A converted run says which of its ranks lost rows, and blames no other."""

import pytest

from tests.making import RECORDED
from tests.support import load, run_cli, writable_copy


@pytest.mark.parametrize(("name", "gone", "damaged"), [("full-disk-rows", None, {1}), ("flat", "profile.2.0.0", {2})])
def test_only_the_damaged_ranks_are_marked(name, gone, damaged, tmp_path):
    run = writable_copy(RECORDED / name, tmp_path)
    if gone:
        (run / gone).unlink()
    run_cli("convert", run, "--to", "tau", "-o", tmp_path / "converted")
    assert {thread.node for thread in load(tmp_path / "converted").threads if thread.lost_rows} == damaged
