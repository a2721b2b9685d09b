"""A short, seeded run of the trials. `python -m tests.ground_truth` makes a long one."""

from collections import Counter

import pytest

from tests.ground_truth.damage import DAMAGE
from tests.ground_truth.trials import FAULTS, LAYOUTS, Outcome, healthy_files, make_trial, run_trial
from tests.support import HEALTHY_FIXTURE_FOLDERS, is_thorough


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_safe_fix_invents_nothing_and_hides_nothing(layout, tmp_path):
    groups = healthy_files(layout, HEALTHY_FIXTURE_FOLDERS, tmp_path)
    outcomes = Counter()
    for damage in DAMAGE:
        for seed in range(20 if is_thorough() else 1):
            outcome, evidence = run_trial(make_trial(layout, damage, seed, groups), tmp_path)
            assert outcome not in FAULTS, (damage, seed, evidence)
            outcomes[outcome] += 1
    assert outcomes[Outcome.MARKED], "refusing everything is no solution"
