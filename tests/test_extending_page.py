"""docs/extending.md names real places, and its example of a format works as it is printed."""

import json
import re
import shutil

from tests.support import ROOT, environment_with, run_cli

PAGE = (ROOT / "docs" / "extending.md").read_text()


def test_the_places_in_the_pipeline_exist():
    places = re.findall(r"`((?:engine|formats|model|analysis)/[\w/]+\.py)`(?:: `(\w+)`)?", PAGE)
    assert len(places) > 10
    for path, name in places:
        source = (ROOT / "profrepair" / path).read_text()
        assert not name or re.search(rf"(def|class) {name}\b", source), (path, name)


def test_a_format_is_one_package_and_one_line(tmp_path):
    shutil.copytree(ROOT / "profrepair", tmp_path / "profrepair")
    for path, code in re.findall(r"^`(profrepair/\S+\.py)`.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE):
        file = tmp_path / path
        file.parent.mkdir(exist_ok=True)
        file.write_text(re.sub(r"_PACKAGES\b.* = \{", rf"\g<0>{code}", file.read_text()) if file.exists() else code)
    (profile := tmp_path / "times").write_bytes(b"STOPWATCH\nsolve 10 900\nwrite 0 100\nplot 2 4")

    def run(*arguments):
        return run_cli(*arguments, "times", cwd=tmp_path, env=environment_with(tmp_path)).stdout

    def rules_found():
        return {finding["rule"] for finding in json.loads(run("check", "--format", "json"))["findings"]}

    assert rules_found() == {"cut-short", "no-calls"}
    run("fix")
    assert profile.read_bytes() == b"STOPWATCH\nsolve 10 900\nwrite 0 100\nEND\n"
    assert rules_found() == {"data-lost", "no-calls"}
    assert "0,0,0,routine,solve,time,10,900,900" in run("convert", "--to", "csv")
    assert re.search(r"Hot spot +solve", run("show"))
    run("undo")
    assert profile.read_bytes().endswith(b"plot 2 4")
