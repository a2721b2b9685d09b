"""Packed edits must do just what their single edits do."""

import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from profrepair.core.repairs import Edit, PackedEdits, safe, unpacked
from profrepair.engine.repair.conflicts import compatible
from profrepair.engine.repair.patched_file import PatchedFile, apply_edits
from profrepair.formats.textio.packing import removals_of, same_edit_at

ORIGINAL = bytes(range(256))
STARTS = np.arange(20, 220, 5)
SINGLE_EDITS = st.builds(lambda start, size: Edit(start, start + size, b"?"), st.integers(0, 250), st.integers(0, 5))


def applied(repairs):
    chosen, edits = compatible(repairs)
    return chosen, b"".join(apply_edits(io.BytesIO(ORIGINAL), edits))


@given(st.integers(0, 3), st.sampled_from([b"", b"."]), st.lists(SINGLE_EDITS, max_size=2), st.integers(0, 2))
def test_they_clash_and_apply_as_single_edits_do(size, text, others, position):
    packed = same_edit_at(STARTS, STARTS + size, text)
    assert [type(each) for each in packed] == [PackedEdits]
    singles = [Edit(start, start + size, text) for start in STARTS.tolist()]
    assert list(unpacked(packed)) == singles
    before, after = ([safe("", edit) for edit in part] for part in (others[:position], others[position:]))
    assert applied([*before, safe("", *packed), *after]) == applied([*before, safe("", *singles), *after])


def test_a_later_pass_can_edit_their_result():
    patched = PatchedFile.of(b"a,b " * 40).edited(same_edit_at(np.arange(1, 160, 4), np.arange(2, 160, 4), b"--"))
    assert b"".join(patched.edited([Edit(0, 7, b"!")]).content()) == b"!-b " + b"a--b " * 38


def test_lines_in_a_row_are_removed_as_one():
    assert removals_of(np.array([0, 4, 9]), np.array([4, 6, 12])) == [Edit(0, 6), Edit(9, 12)]
