"""A loss names the timers that the other ranks have and the damaged one lacks."""

import re
import shutil

import pytest

import profrepair
from tests.support import FIXTURES, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"


def cut_before(path, last):
    """Cuts the last timers off, and gives their names."""
    lines = path.read_text().splitlines(keepends=True)
    end = 2 + int(lines[0].split()[0])
    path.write_text("".join(lines[: end - last]) + '"MP')
    return {line.split('"')[1].strip() for line in lines[end - last : end]}


def named(path):
    remarks = [text for each in profrepair.check(path).findings for text in each.details if "probably lost" in text]
    return [(int(re.search(r"from rank (\d+)", text)[1]), set(re.findall('"(.*?)"', text))) for text in remarks]


@pytest.fixture
def run(tmp_path):
    return writable_copy(RECORDED / "flat", tmp_path)


def test_the_cut_names_them_and_so_do_its_mark_its_accepted_note_and_an_archive(run, tmp_path):
    lost = [(1, cut_before(run / "profile.1.0.0", 3))]
    assert named(run) == lost
    profrepair.fix(run)
    assert named(run) == lost
    profrepair.accept(run, "known")
    assert named(run) == named(shutil.make_archive(tmp_path / "job", "gztar", run)) == lost


def test_a_timer_that_only_some_ranks_have_is_not_named(run):
    first, *_ = lost = sorted(cut_before(run / "profile.1.0.0", 3))
    other = run / "profile.3.0.0"
    other.write_text(other.read_text().replace(f'"{first}', '"another'))
    assert named(run) == [(1, set(lost[1:]))]


def test_a_damaged_rank_is_no_witness_for_another(run):
    lost = [(rank, cut_before(run / f"profile.{rank}.0.0", last)) for rank, last in ((1, 2), (2, 4))]
    assert named(run) == lost


def test_nothing_is_named_without_a_sibling_or_without_a_lost_timer(run):
    whole = (run / "profile.2.0.0").read_bytes()
    (run / "profile.2.0.0").write_bytes(whole[:-20])
    assert not profrepair.check(run).ok
    assert named(run) == []
    cut_before(run / "profile.1.0.0", 3)
    assert named(run / "profile.1.0.0") == []


def test_the_ranks_in_one_merged_file_are_siblings(tmp_path):
    path = writable_copy(RECORDED / "merged" / "tauprofile.xml", tmp_path)
    content = path.read_bytes()
    start = [found.end() for found in re.finditer(rb"<interval_data[^>]*>\n", content)][2]
    path.write_bytes(content[: content.index(b"</interval_data>", start) - 60])
    ((_, names),) = named(path)
    assert 1 <= len(names) <= 4


def test_an_empty_file_has_lost_them_all_as_its_placeholder_has(run):
    (run / "profile.1.0.0").write_bytes(b"")
    ((rank, names),) = before = named(run)
    profrepair.fix(run, unsafe=True)
    assert (rank, "relax" in names, named(run)) == (1, True, before)
