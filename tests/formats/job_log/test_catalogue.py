"""Every entry is raised by its fixture, and by nothing that only resembles or quotes it."""

import re

import pytest

import profrepair
from profrepair.engine.config.rulebook import RULES
from profrepair.formats.job_log.catalogue import entries, key_strings
from profrepair.formats.job_log.folding import STAGES
from profrepair.formats.registry import PROFILE_FORMAT_NAMES
from tests.support import FIXTURES, load

MESSAGES = FIXTURES / "job-log" / "messages"
NEAR_MISSES = FIXTURES / "job-log" / "near-misses.log"
ENTRIES = entries()

each_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


def lines_of(entry):
    return [line for line in (MESSAGES / f"{entry.name}.log").read_text().splitlines() if entry.key in line]


def test_every_entry_has_a_fixture_and_every_fixture_an_entry():
    assert {path.stem for path in MESSAGES.iterdir()} == set(ENTRIES)


def test_the_keys_that_are_searched_for_are_those_of_the_entries():
    assert set(key_strings()) == {entry.key.encode() for entry in ENTRIES.values()}


@each_entry
def test_the_fixture_raises_its_entry_and_no_other(entry):
    [message] = load(MESSAGES / f"{entry.name}.log", format="job-log").companion.messages
    assert (message.name, message.line, message.count) == (entry.name, 2, len(lines_of(entry)))
    assert not message.symptoms
    assert "{" not in message.cause
    assert all([message.cause, message.remedy, message.source])


@each_entry
def test_a_folder_with_only_this_log_never_passes(entry, tmp_path):
    (tmp_path / "job.out").write_text("\n".join(lines_of(entry)) + "\n")
    report = profrepair.check(tmp_path)
    assert entry.remedy in [finding.remedy for finding in report.findings]
    assert report.exit_status == (2 if entry.rule.name in ("profiler-notice", "memory-limit-reached") else 1)


@each_entry
def test_a_launcher_may_put_something_before_it(entry, tmp_path):
    prefixes = ["  3: ", "[1,3]<stderr>:", "2024-05-06T07:08:09Z node07: ", "50%\r", "\x1b[31m"]
    for index, prefix in enumerate(prefixes):
        (tmp_path / f"{index}.out").write_text(f"{prefix}{lines_of(entry)[0]}\r\n", newline="")
    assert [finding.remedy for finding in profrepair.check(tmp_path).findings] == [entry.remedy] * len(prefixes)


@each_entry
def test_a_line_that_quotes_it_raises_nothing(entry, tmp_path):
    forms = ['printf("%s\\n");', "+ echo %s", "++ grep '%s' log", "// %s", "> %s", "see `%s`", "If you see %s, ask."]
    (tmp_path / "job.out").write_text("".join(form % line + "\n" for form in forms for line in lines_of(entry)))
    assert not profrepair.check(tmp_path).profiles


def test_near_misses_raise_nothing():
    text = NEAR_MISSES.read_text()
    assert [entry.name for entry in ENTRIES.values() if entry.key not in text] == []
    assert "job-log" not in [profile.format for profile in profrepair.check(NEAR_MISSES).profiles]


@each_entry
def test_the_names_that_an_entry_refers_to_exist(entry):
    assert set(entry.symptom_of) <= {*ENTRIES, *RULES, *STAGES}
    assert entry.stage in ("", *STAGES)
    assert set(entry.remedy_for) <= PROFILE_FORMAT_NAMES
    assert set(entry.told_by) <= set(RULES)
    assert set(re.findall(r"\{(\w+)\}", entry.cause)) <= set(entry.expression.groupindex)


def test_no_message_is_a_symptom_of_itself_by_any_path():
    left = set(ENTRIES.values())
    while roots := {entry for entry in left if not any(entry.may_follow(other) for other in left)}:
        left -= roots
    assert not {entry.name for entry in left}
