"""The harness for every rule. A folder `fixtures/rules/RULE/CASE/` becomes these tests; see fixtures/README.md."""

import contextlib
import tomllib

import pytest

import profrepair
from profrepair.engine.config.options import Options
from profrepair.engine.config.rulebook import RULES
from profrepair.engine.load.loading import LoadedInputs
from profrepair.engine.repair.undoing import undo
from tests.support import FIXTURES, measured_values, rules_of, tree_of, writable_copy

CASES = sorted(path for path in (FIXTURES / "rules").glob("*/*") if path.is_dir())
MARKS = {"data-lost", "estimated-values", "estimated-linecount"}


class Case:
    def __init__(self, source, scratch):
        self.rule = source.parent.name
        self.folder = writable_copy(source, scratch)
        self.output = scratch / "output"
        settings = self.folder / "case.toml"
        self.settings = tomllib.loads(settings.read_text()) if settings.exists() else {}
        settings.unlink(missing_ok=True)
        for name in self.settings.get("empty-folders", []):
            (self.folder / name).mkdir()
        for name, target in self.settings.get("links", {}).items():
            (self.folder / name).symlink_to(target)
        for name in self.settings.get("programs", []):
            (self.folder / name).chmod(0o755)
        self.options = self.settings.get("options", {})
        with contextlib.chdir(self.folder):
            self.report = profrepair.check(self.folder, **self.options)
        self.findings = [finding for finding in self.report.findings if finding.rule == self.rule]
        self.needs_output = any(finding.needs_output for finding in self.report.findings)

    def fix(self, unsafe):
        """Repair, and give the report and the folder that holds the result."""
        output = self.output if self.needs_output else None
        with contextlib.chdir(self.folder):
            report = profrepair.fix(self.folder, unsafe=unsafe, output=output, **self.options)
        assert not report.problems
        return report, output or self.folder


@pytest.fixture(params=CASES, ids=lambda path: f"{path.parent.name}/{path.name}")
def case(request, tmp_path):
    return Case(request.param, tmp_path)


def values_under(folder, with_names):
    loaded = LoadedInputs(str(folder), Options())
    parts = [measured_values(loaded.build(checked), with_names) for checked in loaded.runs]
    return sorted(row for rows, _ in parts for row in rows), sorted(time for _, times in parts for time in times)


def test_every_rule_has_a_fixture_and_every_fixture_a_rule():
    assert {path.parent.name for path in CASES} == set(RULES)


def test_the_fixture_raises_its_rule(case):
    assert case.findings
    for finding in case.findings:
        assert finding.fix is None or finding.fix in RULES[case.rule].fixes
        assert finding.message
        assert finding.remedy or finding.severity == "note"


def test_fix_settles_and_raises_nothing_new(case):
    if not any(finding.fix for finding in case.report.findings):
        before = tree_of(case.folder)
        with contextlib.chdir(case.folder):
            assert not profrepair.fix(case.folder, unsafe=True, **case.options).fixed
        assert tree_of(case.folder) == before
        return
    report, repaired = case.fix(unsafe=True)
    with contextlib.chdir(case.folder):
        after = profrepair.check(repaired, **case.options)
        assert not [finding for finding in after.findings if finding.fix]
        assert rules_of(after) == rules_of(report), "fix must report just what a later check finds"
        assert rules_of(after) - rules_of(case.report) <= MARKS | set(case.settings.get("leaves", []))
        settled = tree_of(repaired)
        assert not profrepair.fix(repaired, unsafe=True, **case.options).fixed
    assert tree_of(repaired) == settled
    if "loses-data" in case.settings:
        assert ("data-lost" in rules_of(after)) == case.settings["loses-data"]


def test_a_safe_fix_moves_no_measured_value_and_undo_is_exact(case):
    if not any(finding.fix == "safe" for finding in case.report.findings):
        before = tree_of(case.folder)
        with contextlib.chdir(case.folder):
            profrepair.fix(case.folder, **case.options)
        assert tree_of(case.folder) == before
        return
    with_names = not case.settings.get("renames")
    before, values = tree_of(case.folder), values_under(case.folder, with_names)
    report, repaired = case.fix(unsafe=False)
    assert report.fixed
    assert values_under(repaired, with_names) == values
    if repaired == case.folder:
        assert tree_of(case.folder) != before
        assert not undo([str(case.folder)]).problems
    assert tree_of(case.folder) == before


def test_each_kind_of_repair_that_a_rule_declares_has_a_fixture(tmp_path_factory):
    seen = {
        (case.rule, finding.fix)
        for case in (Case(path, tmp_path_factory.mktemp("case")) for path in CASES)
        for finding in case.findings
    }
    assert {(rule.name, safety) for rule in RULES.values() for safety in rule.fixes} - seen == set()
