"""`open`, the CI reports and the pre-commit hooks on traces."""

import json
import re

import pytest
import yaml
from lxml import etree

from tests.cli.test_open import Machine
from tests.formats.trace.judges import content_of, strict_json
from tests.formats.trace.samples import RECORDED, complaints
from tests.support import ROOT, run_cli, tree_of


def test_open_keeps_a_repaired_copy_for_the_browser(tmp_path):
    machine = Machine(tmp_path)
    machine.install("perfetto", "open_trace_in_ui")
    run = machine.copy(RECORDED / "quotes")
    before, done = tree_of(run), machine.open(run, display="")
    (copy,) = machine.temporary.rglob("trace.json.gz")
    assert (done.returncode, tree_of(run)) == (0, before)
    assert "https://ui.perfetto.dev" in done.stdout
    assert str(copy) in done.stdout
    assert strict_json(copy)["traceEvents"]
    assert not complaints(copy, viewer="perfetto")


def test_open_names_the_original_where_nothing_needs_repair(tmp_path):
    machine = Machine(tmp_path)
    done = machine.open(RECORDED / "graph")
    assert (done.returncode, list(machine.temporary.iterdir())) == (0, [])
    assert str(RECORDED / "graph" / "trace.json") in done.stdout


def test_open_starts_the_script_of_perfetto_where_it_is_installed(tmp_path):
    machine = Machine(tmp_path)
    machine.install("open_trace_in_ui")
    assert machine.open(machine.copy(RECORDED / "quotes"), display=":0").returncode == 0
    assert (machine.seen["arguments"], machine.seen["files"]) == (["-i", "trace.json"], {"trace.json": True})
    assert not list(machine.temporary.iterdir())


def test_the_ci_reports_name_the_rule_and_the_line(tmp_path):
    reports = [f"--report={kind}={tmp_path / kind}" for kind in ("junit", "sarif")]
    assert run_cli("check", "examples/job/torch", *reports, cwd=ROOT).returncode == 1
    (result,) = json.loads((tmp_path / "sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    line = content_of(ROOT / place["artifactLocation"]["uri"]).splitlines()[place["region"]["startLine"] - 1]
    assert result["ruleId"] == "bare-quote"
    assert b'"load "train" split"' in line
    assert b"bare-quote" in etree.tostring(etree.parse(tmp_path / "junit").find(".//failure"))


@pytest.mark.parametrize(
    ("name", "is_taken"),
    [
        *[(name, True) for name in ("trace.json", "a/node_1.17.pt.trace.json.gz", "trace.json.tmp")],
        *[(name, True) for name in ("a/host.trace.json.gz", "trace_events.3.json.gz", "a/b.pt.trace.json.gz.tmp")],
        *[(name, False) for name in ("package.json", "stack_trace.json", "trace.json.md")],
    ],
)
def test_the_hooks_take_traces_by_their_usual_names(name, is_taken):
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
        assert bool(re.search(hook["files"], name)) == is_taken
