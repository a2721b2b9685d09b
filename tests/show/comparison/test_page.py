"""The page of a comparison, in Chromium."""

import pytest

from profrepair.analysis.comparison import comparing
from profrepair.analysis.comparison.stacks import SMALLER, compared_stacks
from profrepair.engine.config.options import Options
from profrepair.engine.config.thresholds import CompareOptions
from profrepair.engine.load.pairing import pair_profiles
from profrepair.show.comparison.page import Page
from tests.browser import chromium, tab
from tests.comparing import tau_run

HOSTILE = "</script><img src=x onerror=alert(1)>"


def with_paths(line, **times):
    """`main` calls each of the others."""
    main = f"main [{{a.c}} {{{line},0}}]"
    return {main: 1000, **times, **{f"{main} => {name}": time for name, time in times.items()}}


@pytest.fixture
def pairing(tmp_path):
    tau_run(tmp_path / "old/heat", with_paths(3, solve=4000, halo=3000, io=2000, gone=500))
    tau_run(tmp_path / "new/heat", with_paths(9, solve=8000, halo=1500, io=2000))
    tau_run(tmp_path / "old/plain", {HOSTILE: 100})
    tau_run(tmp_path / "new/plain", {HOSTILE: 100})
    tau_run(tmp_path / "old/lost", {"a": 100})
    return pair_profiles(str(tmp_path / "new"), [str(tmp_path / "old")], Options())


@pytest.mark.parametrize("most", [100, 2])
def test_stacks_match_across_moved_lines_and_keep_all_the_time(pairing, most):
    found = []
    comparing.compare(pairing, CompareOptions(), lambda result: found.extend(compared_stacks(result, most)))
    (stacks,) = found
    values = {
        " ".join(stacks.frames[at] for at in path): pair
        for path, *pair in zip(stacks.stacks, stacks.baseline, stacks.new, strict=True)
    }
    assert (values["main solve"], sum(stacks.baseline), sum(stacks.new)) == ([4000, 8000], 10_500, 12_500)
    assert values.get(f"main {SMALLER}") == ([2500, 2000] if most == 2 else None)


def test_the_page(pairing, tmp_path):
    page = Page(len(pairing.pairs))
    (file := tmp_path / "page.html").write_bytes(
        page.document(comparing.compare(pairing, CompareOptions(), page.add), HOSTILE)
    )
    with chromium() as browser, tab(browser) as (window, troubles):
        window.goto(file.as_uri())
        assert "not complete" in window.inner_text("#verdict")
        assert "no profile for the baseline" in window.inner_text("#remarks")

        window.click("#profiles >> text=heat")
        assert window.locator("#changes td.code").all_inner_texts() == ["solve", "halo", "gone", "io", "main"]
        window.click("#changes td >> text=solve")
        assert "4 ms → 8 ms" in window.inner_text("tr.opened")
        window.click("#sort-Name")
        window.fill("#filter", "O")
        assert window.locator("#changes td.code").all_inner_texts() == ["gone", "halo", "io", "solve"]

        frames = {each.inner_text(): each.get_attribute("style") for each in window.locator("#flame button").all()}
        assert ("--hot" in frames["solve"], "--cold" in frames["halo"], "background" in frames["io"]) == (
            True,
            True,
            False,
        )
        assert "gone" not in frames
        window.click("#widths-1")
        assert "removed" in window.get_attribute("#flame >> text=gone", "aria-label")

        window.click("#profiles >> text=plain")
        assert (window.inner_text("#changes td.code"), window.locator("img, #flame").count()) == (HOSTILE, 0)
        assert "no flame graph" in window.inner_text("#paths")
        assert not troubles
