"""Constructed inputs and damaged fixtures, like those on which the fuzzer made a repair fail its verification."""

import re

import pytest

import profrepair
from tests.support import FIXTURES, load, rules_of

ROW = re.compile(rb"(?m)^\d+ \d.*")
CSV_ROW = b"13e224f5a6%d11680,step,%d.184,12.550,0.750,1\n"


def repaired(path, content, **options):
    path.write_bytes(content)
    assert not profrepair.fix(path, **options).problems
    return path.read_bytes()


def test_rows_after_a_cut_header_get_no_made_up_column_names(tmp_path):
    header = b"# CUDA_PROFILE_LOG_VERSION 2.0\ngpustarttimestamp,method,gputime,cputime,occupancy,streamid\n"
    log = tmp_path / "cuda_profile_0.log"
    content = repaired(log, header + CSV_ROW % (1, 10) + b"# CUDA_NV_Warning: 1\n" + CSV_ROW % (2, 20))
    assert content.count(b"gputime") == 1
    assert load(log).threads[0].launches.duration.tolist() == [10.184, 20.184]
    assert "data-lost" in rules_of(profrepair.check(log))


def test_a_broken_record_does_not_make_the_width_of_another_usual(tmp_path):
    head = b"PROF NODALL 0 a.out 1798230666 0\nt 1 1\np 0\nf solve.c\nr setup 5 2 1 0.25 0.25 0 0\n"
    broken, fused = b"l 6 0 1 0.OF NODALL 0 a.out 17 0 1 0.25 0.2\n", b"l 2 0 1 0.25 0.25 23 0 1 0.25 0.25 3 0\n"
    assert repaired(tmp_path / "pgprof.out", head + broken + fused + b"z\n", unsafe=True) == head + b"z\n"
    assert "data-lost" in rules_of(profrepair.check(tmp_path))


def test_a_broken_first_write_is_still_a_profile_without_the_second(tmp_path):
    start = b"1 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
    first = b"junk\0\0" + start + b'"main" 1 0 100 100 0\xf7 GROUP="TAU_DEFAULT"\n0 aggregates\n'
    second = start + b'"solve" 1 0 600 600 0 GROUP="TAU_USER" \n0 aggregates\n2 userev'
    repaired(tmp_path / "profile.0.0.0", first + second, unsafe=True)
    assert (tmp_path / ".profrepair" / "set-aside" / "tail-of-profile.0.0.0.txt").read_bytes() == second
    assert "data-lost" in rules_of(profrepair.check(tmp_path))


def test_a_first_line_after_nul_bytes_is_still_a_profile_without_the_second_write(tmp_path):
    first_line = b"3 templated_functions_MULTI_TIME\n"
    repaired(tmp_path / "profile.0.0.0", b"junk\0" + first_line + first_line, unsafe=True)
    assert (tmp_path / ".profrepair" / "set-aside" / "tail-of-profile.0.0.0.txt").read_bytes() == first_line
    assert "data-lost" in rules_of(profrepair.check(tmp_path))


@pytest.mark.parametrize("cut", [b"<t", b"<e><line>2</line>"])
def test_two_repairs_together_do_not_empty_a_file(cut, tmp_path):
    assert repaired(tmp_path / "pgprof.out", b"<p\0\n" + cut, unsafe=True) == cut
    assert "cut-short" in rules_of(profrepair.check(tmp_path), "error")


def test_marks_do_not_make_a_declaration_look_like_a_second_write(tmp_path):
    content = (FIXTURES / "tau/constructed/snapshot.0.0.0").read_bytes()
    opening = re.search(rb'<thread id=("[^"]+")[^>]*>', content)
    cut_declaration = b'<thread id=%b node="0" context="0" thr>\n' % opening[1]
    remains = b"<profile_xml>\n%b<profile thread=%b>\n<name>step</name>\n" % (cut_declaration, opening[1])
    after = repaired(tmp_path / "snapshot.0.0.0", remains + content[opening.start() :])
    assert rules_of(profrepair.check(tmp_path / "snapshot.0.0.0"), "error") == {"data-lost"}
    assert ROW.findall(after) == ROW.findall(content) != []


def test_a_summary_without_its_thread_gets_names_for_undefined_ids(tmp_path):
    summary = FIXTURES / "tau/recorded/summary/tauprofile.xml"
    content = re.sub(rb'(?s)<thread .*?</thread>|<event id="9">.*?</event>', b"", summary.read_bytes())
    after = repaired(tmp_path / "tauprofile.xml", content)
    assert rules_of(profrepair.check(tmp_path), "error") == {"data-lost"}
    assert b'<event id="9"><name>(undefined timer 9)</name>' in after
    assert ROW.findall(after) == ROW.findall(summary.read_bytes()) != []


def test_every_short_count_is_reported_and_corrected_at_once(tmp_path):
    run = b"PROF NODALL 0 a.out %d 0\nt 1 %d\np 0\nf solve.c\nr setup 5 2 1 0.25 0.25 0 0\nz\n"
    profile = tmp_path / "pgprof.out"
    profile.write_bytes(b"".join(run % (1798230666 + index, 2) for index in range(20)))
    assert sum(each.count for each in profrepair.check(profile).findings if each.rule == "wrong-count") == 20
    assert repaired(profile, profile.read_bytes()) == b"".join(run % (1798230666 + index, 1) for index in range(20))


def test_no_line_is_dropped_after_broken_tags(tmp_path):
    content = b"<routine><linecount </routine></e>\0\n<e><time>1</time>"
    assert repaired(tmp_path / "pgprof.out", content, unsafe=True) == content


def test_a_first_timer_with_metadata_in_its_name_is_a_timer(tmp_path):
    head = b"1 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
    content = head + b'"size<metadata>()" 1 0 100 100 0 GROUP="TAU_DEFAULT" \n0 aggregates\n'
    assert repaired(tmp_path / "profile.0.0.0", content, unsafe=True) == content
    assert not rules_of(profrepair.check(tmp_path), "error", "warning")
    assert b'"%b"' % load(tmp_path).symbols[0].name.encode() in content


def test_a_surplus_before_a_second_write_leaves_every_byte(tmp_path):
    head = b"1 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
    rows = b'"main" 1 1 9 13 0 GROUP="TAU_USER" \n"solve" 1 0 4 4 0 GROUP="TAU_USER" \n0 aggregates\n'
    content = head + rows + b"\0" + head
    assert repaired(tmp_path / "profile.0.0.0", content, unsafe=True) == content
    assert rules_of(profrepair.check(tmp_path), "error") == {"wrong-count", "leftover-tail"}


def test_a_damaged_id_does_not_become_that_of_another_rank(tmp_path):
    content = (FIXTURES / "tau/constructed/tauprofile.xml").read_bytes()
    damaged = re.sub(rb'(?s)<profile thread="1\.(.*?)</profile>', rb'<profile thread="1,0.\1', content, count=1)
    assert damaged != content
    assert b'"10.0.' not in repaired(tmp_path / "tauprofile.xml", damaged)
    assert "undeclared-thread" in rules_of(profrepair.check(tmp_path), "error")


@pytest.mark.parametrize("blank", [b" ", b" \n"])
def test_a_row_on_the_line_of_its_tag_survives_a_cut(blank, tmp_path):
    content = b'<profile_xml><profile thread="0.0.0">\xc1<interval_data%b>*\n1 1 0 6 6\n' % blank
    assert b"1 1 0 6 6\n" in repaired(tmp_path / "snapshot.0.0.0", content)
    assert rules_of(profrepair.check(tmp_path), "error") == {"data-lost"}
