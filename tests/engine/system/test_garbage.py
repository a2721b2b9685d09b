import gc

import pytest

import profrepair


@pytest.mark.parametrize("threshold", [0, 321, 1_000_000])
def test_a_failed_load_leaves_the_callers_setting(threshold, tmp_path):
    before = gc.get_threshold()
    gc.set_threshold(threshold)
    try:
        with pytest.raises(profrepair.ProfrepairError):
            profrepair.load(tmp_path)
        assert gc.get_threshold() == (threshold, *before[1:])
    finally:
        gc.set_threshold(*before)
