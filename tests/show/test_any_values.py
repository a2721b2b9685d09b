"""A damaged file can hold any number. Every view and conversion gives a result or a clear refusal."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profrepair import ProfrepairError
from profrepair.convert import targets
from profrepair.reports.styled import plain_text
from profrepair.show.content import ShowContent
from profrepair.show.page import document
from profrepair.show.terminal import screen
from profrepair.show.terminal.layout import View
from tests.making import tau_profile, trace_profile

VALUES = st.sampled_from([0, 1, -1, 2.5, 1e-320, 1e308, -1e308, 1e19, float("inf"), float("-inf"), float("nan")])
NAMES = st.sampled_from(["a", "b", "", ".TAU application", "a => b", "=>", "[SAMPLE] s", "a => [SAMPLE] s", "MPI_Wait"])
RUNS = st.lists(st.dictionaries(NAMES, VALUES), max_size=3).map(lambda ranks: tau_profile({"a": 1}, *ranks))
TRACES = st.lists(st.tuples(NAMES, VALUES, VALUES, VALUES), max_size=4).map(
    lambda launches: trace_profile([("a", 0, 1, 1), *launches])
)


# The commands silence numpy's warnings of overflow.
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(RUNS | TRACES)
def test_any_values(profile):
    showing = ShowContent("run")
    showing.add([profile], (), None)
    text = plain_text([*screen.summary(showing, View()), *screen.inside(showing, "a", View())])
    assert not {"nan", "inf", "-inf"} & set(text.split())
    assert b'"name":"a"' in document.document(showing).content
    for target, write in [*targets.FILES.items(), ("tau", targets.to_tau)]:
        with contextlib.suppress(ProfrepairError):
            assert list(write(targets.prepare(profile, target, (), None, False)))
