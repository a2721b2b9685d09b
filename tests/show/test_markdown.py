"""`show --format markdown`, read back by markdown-it with GitHub's tables."""

import lxml.html
import pytest
from markdown_it import MarkdownIt

from tests.making import RECORDED, saved, tau_profile
from tests.show.support import TRACES, shown, table
from tests.support import run_cli


def rendered(*arguments):
    text = shown(*arguments, "--format", "markdown")
    return lxml.html.fromstring(MarkdownIt("commonmark").enable("table").render(text))


def rows(page):
    """Those of the first table, without their bars."""
    cells = ([cell.text_content() for cell in row] for row in page.xpath("(//table)[1]/tbody/tr"))
    return [[name, own, *rest] for name, own, _, *rest in cells]


def test_it_has_the_figures_of_the_terminal_and_the_damage():
    page = rendered(run := RECORDED / "full-disk-rows")
    expected = [row for row in table(shown(run), "Host:") if len(row) > 1]
    assert [[row[0].removesuffix(" (waits)"), *row[1:]] for row in rows(page)] == expected
    assert page.xpath("//pre/code/text()") == [f"profrepair fix {run}\n"]
    assert "Damaged: rank 1 lost rows" in page.text_content()


def test_it_gives_the_idle_time():
    assert "The device ran nothing for 94.5%" in rendered(TRACES / "plain").text_content()


def test_names_stay_text(tmp_path):
    names = ["operator|(a, b)", "<img src=x>", "`a` **b** [c](d)", "@team #1", "a\\|b"]
    page = rendered(saved(tau_profile({name: 9 - at for at, name in enumerate(names)}), tmp_path / "run.json"))
    assert [row[0] for row in rows(page)] == names
    assert not page.xpath("//img | //a | //td//strong")


def test_many_profiles_are_listed():
    assert [f"{RECORDED}/gpu", "246.6 ms in 1,000 calls"] in [
        [row[0].text_content(), row[-1].text_content()] for row in rendered(RECORDED).xpath("//tbody/tr")
    ]


@pytest.mark.parametrize("flag", ["--html", "--routine"])
def test_it_is_only_the_overview(flag, tmp_path):
    done = run_cli("show", RECORDED / "flat", "--format", "markdown", flag, "x", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot go with {flag}" in done.stderr
