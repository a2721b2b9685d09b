"""Reading many small files in one pass must give just what reading each of them alone gives."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profrepair.core.findings import Viewer
from profrepair.core.repairs import Mark, MarkKind
from profrepair.engine.input.discovery import Input
from profrepair.engine.input.reader import InputReader
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.format import SmallFile
from profrepair.formats.tau import metadata
from profrepair.formats.tau.metadata_templates import MetadataParser
from profrepair.formats.tau.text.many_files import parse_together
from tests.formats.tau.test_metadata import METADATA_TEXTS, metadata_of
from tests.ground_truth.damage import DAMAGE
from tests.support import CORPUS, FIXTURES, needs_corpus

WHOLE, OTHER = ((FIXTURES / "tau" / "recorded" / "callpath" / f"profile.{rank}.0.0").read_bytes() for rank in (0, 1))
SMALL = (FIXTURES / "tau" / "constructed" / "profile.0.0.0").read_bytes()
MARK = Mark(MarkKind.LOST, "gone")


def text_profiles(folder):
    paths = sorted(path for path in folder.rglob("profile.*[0-9]") if path.is_file())
    return [path.read_bytes() for path in paths if path.stat().st_size < 200_000]


def outcome(groups, **options):
    builder = ProfileBuilder()
    reader = InputReader(builder_for=lambda *_: builder, **options)
    seen = []
    for group in groups:
        found = reader.read_files(group)
        assert not found.problems
        for path, (result, *_) in found.results.items():
            marks = result.place_marks([MARK]) if reader.repairing and result.place_marks else None
            findings = [(each.finding, each.count) for each in result.diagnoses]
            seen.append((found.origins[path], result.layout, repr(result.summary), findings, result.checksum, marks))
    return seen, builder.build("", "tau")


def assert_both_ways_agree(contents, folder, **options):
    inputs = []
    for rank, content in enumerate(contents):
        path = folder / f"profile.{rank}.0.{rank % 2}"
        inputs.append(Input(str(path), path.write_bytes(content)))
    together, model = outcome([inputs], **options)
    alone, model_alone = outcome([[file] for file in inputs], **options)
    for one, other in zip(together, alone, strict=True):
        assert one == other
    assert model == model_alone


def are_taken(contents):
    return [fill is not None for fill in parse_together([SmallFile("profile.0.0.0", each) for each in contents])]


def test_one_bad_file_does_not_keep_the_others_from_the_shortcut():
    comma = WHOLE.replace(b" 0 GROUP", b",5 0 GROUP", 1)
    assert are_taken([WHOLE, OTHER, comma, WHOLE, WHOLE[:-9], OTHER]) == [True, True, False, True, False, True]


def test_a_surplus_in_one_file_does_not_make_up_for_a_loss_in_the_next():
    row = WHOLE.splitlines(keepends=True)[5]
    assert are_taken([WHOLE.replace(row, row * 2), WHOLE.replace(row, b"")]) == [False, False]


@pytest.mark.parametrize("options", [{"repairing": True}, {"viewer": Viewer.PPROF}], ids=["fix", "for pprof"])
def test_every_fixture(options, tmp_path):
    assert_both_ways_agree(text_profiles(FIXTURES), tmp_path, **options)


@needs_corpus
def test_every_real_file(tmp_path):
    assert_both_ways_agree(text_profiles(CORPUS), tmp_path, repairing=True)


def test_every_kind_of_damage(tmp_path):
    random = Random(1)
    damaged = [damage(WHOLE, OTHER, random) for damage in DAMAGE.values() for _ in range(5)]
    assert_both_ways_agree([each for content in damaged for each in (WHOLE, content)], tmp_path, repairing=True)


def test_each_number_made_wrong(tmp_path):
    numbers = re.finditer(rb"(?<= )[\d.]+(?=\s)", SMALL)
    wrong = (b"-1", b"0", b"1E30", b"1E999", b"NaN", b"1E-320")
    contents = [SMALL[: number.start()] + text + SMALL[number.end() :] for number in numbers for text in wrong]
    assert {*are_taken(contents)} == {True, False}
    assert_both_ways_agree(contents, tmp_path)


@given(st.lists(st.tuples(METADATA_TEXTS, METADATA_TEXTS, METADATA_TEXTS), max_size=4))
def test_a_template_gives_what_lxml_reads(later):
    parser = MetadataParser()
    for fixed, host, pid in [("a", "n1", "1"), ("a", "n2", "2"), *later, *(("a", *each[1:]) for each in later)]:
        raw = metadata_of([("Hostname", host), ("fixed", fixed), ("pid", pid)])
        assert parser.parse(raw) == metadata.parse_metadata(raw)
