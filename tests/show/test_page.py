"""The page in real Chromium, with the network off. Each test ends by seeing that the console holds no error."""

import pytest

from tests.browser import chromium, tab
from tests.making import PGI, RECORDED, saved, tau_profile, trace_profile
from tests.support import run_cli, writable_copy

NAMES = "#routines tbody td:first-child"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser, tmp_path):
    with tab(browser, color_scheme="dark") as (page, troubles):

        def open_page(*arguments):
            done = run_cli("show", *arguments, "--html", tmp_path / "page.html")
            assert done.returncode == 0, done.stderr
            page.goto((tmp_path / "page.html").as_uri())
            return page

        yield open_page
        assert troubles == []


def names(page):
    return page.locator(NAMES).all_inner_texts()


def test_it_sorts_filters_and_drills_down(opened):
    page = opened(RECORDED / "callpath")
    assert names(page)[:2] == ["MPI_Init()", "MPI_Finalize()"]
    assert "1.859 s in all" in page.inner_text("#panel")
    page.click("#sort-total")
    assert names(page)[:2] == [".TAU application", "taupreload_main"]
    page.click("#sort-total")
    assert names(page)[-1] == ".TAU application"
    page.fill("#filter", "HEAT.c")
    assert names(page) == ["relax"]
    page.click(NAMES)
    assert page.inner_text("#detail h2") == "relax"
    page.click("#detail button:text-is('step')")
    assert page.inner_text("#detail h2") == "step"
    assert "MPI_Allreduce()" in page.inner_text("#detail")
    page.select_option("#thread", label="0.0.0")
    assert "435.3 ms" in page.inner_text("#routines tr:has-text('MPI_Init')")


def test_every_view_works_by_keyboard(opened):
    page = opened(RECORDED / "callpath")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("/", *"mpi_", *["Tab"] * 7, "ArrowDown")
    assert page.inner_text("#detail h2") == "MPI_Finalize()"
    page.focus("#tab-0")
    press("ArrowRight")
    page.wait_for_selector("#heat .slowest")
    press("Tab", "Tab", "Tab", "Tab", "ArrowRight")
    assert page.inner_text(".readout") == "MPI_Init() on rank 1: 438.3 ms, 1.14 × the mean"  # noqa: RUF001
    press("Enter")
    assert page.inner_text("#detail h2") == "MPI_Init()"
    page.focus("#tab-0")
    press("ArrowRight", "ArrowRight", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert page.inner_text(".readout").startswith("MPI_Finalize(): 54.45 ms")
    assert "MPI_Init()" not in page.inner_text("#flame")
    press("Escape")
    assert page.inner_text(".readout").startswith("rank 1: 520 ms")


def test_it_follows_the_systems_theme_and_can_switch(opened):
    page = opened(RECORDED / "flat")
    colours = [page.evaluate("getComputedStyle(document.body).backgroundColor")]
    page.click("#theme")
    colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(17, 21, 28)", "rgb(245, 246, 248)"]


def test_a_loss_stands_above_all_else(opened, tmp_path):
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path)
    run_cli("fix", "--unsafe", run)
    page = opened(run)
    assert "data-lost" in page.inner_text("#findings")
    assert "errors before you trust" in page.inner_text("#findings h2")


def test_cut_callpaths_are_labelled(opened):
    page = opened(RECORDED / "callpath2")
    page.click("#tabs >> text=Flame graph")
    assert "TAU_CALLPATH_DEPTH=2" in page.inner_text(".caution")
    assert page.inner_text("#flame .gap") == "[callers not recorded]"


def test_a_routine_opens_to_its_kernels_and_source(opened):
    page = opened(PGI / "pgprof-15.1", "--source", PGI / "src")
    page.click("button:text-is('Host')")
    page.click(f"{NAMES}:text-is('sub')")
    assert "time=3611564" in page.inner_text("#detail")
    assert "values = values * 0.9995" in page.inner_text("#detail .source")


def test_only_files_under_source_are_quoted(tmp_path):
    (tmp_path / "private.txt").write_text("not for the page\n")
    (tmp_path / "src").mkdir()
    profile = tau_profile({"f": 1})
    symbols = [profile.symbols[0].model_copy(update={"file": str(tmp_path / "private.txt"), "line": 1})]
    file = saved(profile.model_copy(update={"symbols": symbols}), tmp_path / "run.json")
    for folder, is_quoted in ((tmp_path / "src", False), (tmp_path, True)):
        run_cli("show", file, "--source", folder, "--html", tmp_path / "page.html")
        assert ("not for the page" in (tmp_path / "page.html").read_text()) is is_quoted
    assert run_cli("show", file, "--source", tmp_path, "--html", tmp_path / "private.txt").returncode == 2


def test_a_jobs_profiles_share_a_page_and_no_timeline_is_made_up(opened):
    page = opened(PGI / "kernel-time-wrong")
    assert "kernel-time-mismatch" in page.inner_text("#findings")
    assert page.locator("#tabs button").all_inner_texts() == ["Routines"]
    page.click("#profiles button:has-text('job.out')")
    assert "4.685 ms" in page.inner_text("#summary")


MARKUP = ["</script><script>document.title='run'</script>", "<img src=x onerror=f()>", "<b>bold</b> &amp; <!--"]


def test_names_stay_text_in_tables_and_the_heat_map(opened, tmp_path):
    rows = {name: 9 - at for at, name in enumerate(MARKUP)}
    page = opened(saved(tau_profile(*[{**rows, f"{MARKUP[1]} => {MARKUP[0]}": 9}] * 2), tmp_path / "run.json"))
    assert names(page) == MARKUP
    page.click("#tabs >> text=Flame graph")
    assert set(MARKUP) < set(page.locator("#flame button").all_inner_texts())
    page.click("#tabs >> text=Heat map")
    assert page.locator("#heat .name").all_text_contents() == MARKUP
    assert page.title().startswith(str(tmp_path))


def test_the_timeline_draws_and_zooms(opened, tmp_path):
    launches = [(MARKUP[2], 100, 50, 1), ("copy", 120, 80, 2)]
    page = opened(saved(trace_profile(launches), tmp_path / "trace.json"))
    page.click("#tabs >> text=Timeline")
    assert page.locator(".legend .code").all_text_contents() == ["copy", MARKUP[2]]
    page.click("text=Zoom in")
    assert "range=25000_75000" in page.url


def test_a_profile_with_no_threads_has_a_page(opened, tmp_path):
    assert "no timed routines" in opened(saved(tau_profile(), tmp_path / "run.json")).inner_text("#panel")
