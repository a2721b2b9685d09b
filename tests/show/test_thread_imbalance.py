import pytest

from tests.making import RECORDED
from tests.support import run_cli


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_heading_counts_the_threads_that_the_mean_is_over(form):
    text = run_cli("show", RECORDED / "threads", "--format", form).stdout
    assert "Imbalance: 2 of 3 threads" in text
    assert "never ran a routine are left out" in text
