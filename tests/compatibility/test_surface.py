"""What a release made public stays. Each `released/VERSION.txt` was written by `surface.py` at that release."""

from pathlib import Path

import pytest

from tests.compatibility.surface import surface

RELEASES = sorted((Path(__file__).parent / "released").glob("*.txt"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_public_has_gone_and_nothing_new_is_required(release):
    then, now = set(release.read_text().splitlines()), surface()
    assert {fact for fact in then - now if not fact.startswith("required: ")} == set()
    known = {fact.removesuffix(" exists") for fact in then} | {fact.partition(" has ")[0] for fact in then}
    newly_required = {fact for fact in now - then if fact.startswith("required: ")}
    assert {fact for fact in newly_required if fact.removeprefix("required: ").rpartition(" ")[0] in known} == set()


def test_the_first_release_is_held():
    assert "rule wrong-threadid" in RELEASES[0].read_text().splitlines()
