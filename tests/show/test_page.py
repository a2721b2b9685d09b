"""The page in real Chromium, with the network off."""

import csv
import re

import numpy as np
import pytest

import profrepair
from profrepair.analysis import figures
from profrepair.model import Launches, Metric
from profrepair.show.page import timeline
from tests.making import PGI, REAL_LOG, RECORDED, saved, tau_profile, trace_profile
from tests.show.support import NSIGHT, TRACES, shown
from tests.support import FIXTURES, needs_corpus, run_cli, writable_copy

NAMES = "#routines tbody td:first-child"
TIMES = "\N{MULTIPLICATION SIGN}"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def is_in_view(page, selector):
    box, window = page.locator(selector).bounding_box(), page.viewport_size
    is_across = box["x"] >= 0 and box["x"] + box["width"] <= window["width"]
    return is_across and box["y"] >= -1 and box["y"] + box["height"] <= window["height"] + 1


def box_of(page, selector):
    page.locator(selector).scroll_into_view_if_needed()
    return page.locator(selector).bounding_box()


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
    press(page, "/", *"mpi_", *["Tab"] * 7, "ArrowDown")
    assert page.inner_text("#detail h2") == "MPI_Finalize()"
    page.focus("#tab-0")
    press(page, "ArrowRight")
    page.wait_for_selector("#heat .slowest")
    press(page, "Tab", "Tab", "Tab", "Tab", "ArrowRight")
    assert page.inner_text(".readout") == f"MPI_Init() on rank 1: 438.3 ms, 1.14 {TIMES} the mean"
    press(page, "Enter")
    assert page.inner_text("#detail h2") == "MPI_Init()"
    page.focus("#tab-0")
    press(page, "ArrowRight", "ArrowRight", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert page.inner_text(".readout").startswith("MPI_Finalize(): 54.45 ms")
    assert "MPI_Init()" not in page.inner_text("#flame")
    press(page, "Escape")
    assert page.inner_text(".readout").startswith("rank 1: 520 ms")


def test_it_follows_the_systems_theme_and_can_switch(opened):
    page = opened(RECORDED / "flat")
    colours = [page.evaluate("getComputedStyle(document.body).backgroundColor")]
    page.click("#theme")
    colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(17, 21, 28)", "rgb(245, 246, 248)"]


def test_a_loss_stands_above_all_else(opened, tmp_path):
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path)
    profrepair.fix(run, unsafe=True)
    page = opened(run)
    assert "Rank 1 lost rows" in page.inner_text("main > section:first-of-type")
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
        shown(file, "--source", folder, "--html", tmp_path / "page.html")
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


def test_a_lost_value_is_drawn_as_lost_and_left_out_of_the_mean(opened):
    page = opened(run := RECORDED / "full-disk-rows")
    assert page.inner_text("#damage code") == f"profrepair fix {run}"
    assert names(page)[:2] == ["MPI_Init()", "MPI_Finalize() *"]
    assert page.inner_text("#routines tr:has-text('MPI_Finalize') td:last-child") == "1.05"
    page.click(f"{NAMES}:has-text('MPI_Finalize')")
    assert page.locator("#detail .bars span").evaluate_all("all => all.map(bar => bar.className)") == [
        "",
        "lost",
        "",
        "",
    ]
    page.click("#tabs >> text=Heat map")
    page.focus("#heat")
    press(page, "ArrowDown", "ArrowRight")
    assert page.inner_text(".readout") == "MPI_Finalize() on rank 1: lost, so not known"
    assert "never ran" not in page.inner_text("#panel")
    press(page, "Enter")
    assert "On rank 1: lost, so not known." in page.inner_text("#detail")


def test_it_says_what_was_found_and_whose_time_a_caller_has(opened):
    page = opened(RECORDED / "callpath")
    assert page.inner_text("#findings h2").startswith("No errors or warnings found")
    assert "they are not the callers' time" in page.inner_text("#detail h3:text('Called by') + p")


def test_figures_are_rounded_as_in_the_terminal(opened):
    halves = [(number + 0.5) * 10.0**power for number in range(1000, 9999, 97) for power in range(-8, 15)]
    values = [0, -1.5, 999.96, 999_960, 1e300, 1e-300, *halves, *np.geomspace(1e-6, 1e13, 999).tolist()]
    shares = [number / 2000 for number in range(2100)] + [0.99999, 1e-9]
    page, time = opened(RECORDED / "flat"), Metric(name="time", unit="us")
    assert page.evaluate("all => all.map(duration)", values) == [figures.amount(value, time) for value in values]
    assert page.evaluate("all => all.map(count)", values) == list(map(figures.count, values))
    assert page.evaluate("all => all.map(percent)", shares) == list(map(figures.percent, shares))
    assert page.evaluate("all => all.map(factor)", shares) == list(map(figures.factor, shares))


def test_every_card_and_view_follows_the_chosen_thread_or_says_that_it_does_not(opened):
    page = opened(RECORDED / "multi")
    assert page.inner_text("#metric option:checked") == "TIME"
    page.select_option("#thread", label="0.0.0")
    assert re.match(r"HOT SPOT\s*rank 0\s+MPI_Init\(\)\s+226.5 ms", page.inner_text("#summary .card"))
    assert "226.5 ms" in page.inner_text("#routines tbody tr")
    assert page.locator("#summary h2 .covers").all_inner_texts() == ["rank 0", "all threads", "rank 0"]
    page.click("#tabs >> text=Heat map")
    assert page.inner_text("#panel .covers") == "all threads"
    box = box_of(page, "#heat canvas >> nth=0")
    page.mouse.click(box["x"] + box["width"] * 0.75, box["y"] + 5)
    assert re.search(r"On rank 1\s+Self\s+554.7 ms", page.inner_text("#detail"))
    page.select_option("#metric", label="CPU_TIME")
    assert page.inner_text("#detail dd") in page.inner_text("#summary .card")
    assert "554.7 ms" not in page.inner_text("main")


@pytest.fixture(scope="module")
def many_ranks():
    """More routines than the page holds for every rank. One that is cold in the sum is the hottest on rank 700."""
    times = np.random.default_rng(1).integers(1000, 1400, (1024, 90)).tolist()
    ranks = [{**{f"f{at}": time for at, time in enumerate(row)}, "rare": 10, "local": 5} for row in times]
    ranks[700]["rare"], ranks[3]["local"] = 9000, 1450
    return tau_profile(*ranks)


def test_the_most_uneven_routine_can_be_followed_to_its_rank(opened, many_ranks):
    page = opened(many_ranks)
    page.click("#summary .card:has-text('Most uneven') button")
    assert page.inner_text("#detail h2") == "rare"
    assert page.locator("#detail .bars span").count() == 128
    page.click("#detail button:text-is('rank 700')")
    assert page.inner_text("#routines tbody tr").split()[:3] == ["rare", "9", "ms"]
    for rank in (5, 1023):
        page.select_option("#thread", label=f"{rank}.0.0")
        timers = many_ranks.threads[rank].timers
        hottest = np.sort(timers.exclusive[:, 0])[::-1][:10]
        listed = page.locator("#routines tbody td:nth-child(2)").all_inner_texts()[:10]
        assert listed == [figures.amount(value, many_ranks.metrics[0]) for value in hottest]


@pytest.mark.parametrize("width", [1280, 390])
def test_the_heat_map_of_many_ranks(opened, many_ranks, width):
    page = opened(many_ranks, view="Heat map", width=width)
    rows = page.locator("#heat .name").count()
    assert page.locator("#heat .slowest").count() == rows > 30
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    box = box_of(page, row := ".heat-row:has(.name:text-is('rare')) .strip")
    assert box["width"] > 0.5 * width
    assert is_in_view(page, ".readout")
    # Every second pixel, since a real pointer would take minutes.
    pointed = page.locator(row).evaluate("""strip => {
        const [box, found] = [strip.getBoundingClientRect(), new Set()];
        for (let x = Math.ceil(box.left); x < box.right; x += 2) {
            for (let y = Math.ceil(box.top) + 1; y < box.bottom; y += 4) {
                strip.onpointermove({ clientX: x, clientY: y, pointerType: "touch" });
                found.add(document.querySelector(".readout").textContent.match(/rank (\\d+)/)?.[1]);
            }
        }
        return [...found].filter(Boolean).map(Number);
    }""")
    assert set(pointed) == set(range(1024))
    mark = page.locator(f"{row} .slowest").bounding_box()
    page.mouse.move(round(mark["x"] + mark["width"] / 2), round(mark["y"] + mark["height"] / 2))
    assert page.inner_text(".readout").startswith("rare on rank 700: 9 ms")
    page.mouse.move(0, 0)
    page.focus("#heat")
    press(page, *["ArrowDown"] * 29, "End", "ArrowLeft")
    assert " on rank 1022: " in page.inner_text(".readout")
    assert is_in_view(page, ".readout")
    assert is_in_view(page, "#heat .cursor")


def test_only_the_greatest_value_has_the_top_colour(opened):
    page = opened(tau_profile(*({"f": time} for time in [1] * 29 + [40, 60, 80])), view="Heat map")
    colours = page.locator("#heat canvas").evaluate("""canvas => [29, 30, 31].map(
        rank => String(canvas.getContext("2d").getImageData(canvas.width * (rank + 0.5) / 32, 3, 1, 1).data))""")
    assert len(set(colours)) == 3


def test_a_narrow_window_shows_whole_labels_and_a_tapped_rows_details(opened):
    page = opened(RECORDED / "callpath", view="Heat map", width=390)
    assert page.locator("#heat .name").evaluate_all("all => all.every(name => name.scrollWidth <= name.clientWidth)")
    assert box_of(page, "#heat canvas >> nth=0")["width"] > 300
    page.click("#tabs >> text=Routines")
    page.tap(f"{NAMES}:text-is('relax')")
    assert page.inner_text("#detail h2") == "relax"
    assert is_in_view(page, "#detail")
    page.click("#detail .close")
    assert not page.is_visible("#detail .close")


def test_the_flame_graph_names_idle_time_and_accounts_for_narrow_frames(opened):
    page = opened(RECORDED / "gpu-callpath", view="Flame graph")
    assert page.inner_text("#flame .idle") == "idle"
    assert "246.7 ms work and 174.3 ms idle" in page.inner_text(".readout")
    page.hover("#flame button:has-text('sub_19_gpu')")
    assert "99.9% of the device's work" in page.inner_text(".readout")
    assert "99.9% of the device's work" in page.inner_text("#summary .card")
    page.click("#narrow-frames summary:has-text('2 frames with 95.75 µs in all are too narrow')")
    page.click("#narrow-frames button >> nth=0")
    assert "init_9_gpu" in page.inner_text("#flame")


def test_the_tab_selection_zoom_and_theme_survive(opened):
    page = opened(TRACES / "plain")
    page.click(f"{NAMES}:text-is('aten::mm')")
    page.click("#tabs >> text=Flame graph")
    page.click("#flame button:text-is('aten::to') >> nth=0")
    zoomed = page.inner_text("#flame")
    page.click("#tabs >> text=Timeline")
    page.focus("#timeline")
    press(page, "ArrowRight", "ArrowRight", "Enter")
    page.mouse.move(0, 0)

    def seen():
        return page.inner_text(".readout"), page.evaluate("state.range")

    chosen = seen()
    assert chosen[1]
    page.click("#theme")
    theme = page.get_attribute("html", "data-theme")
    assert seen() == chosen
    page.reload()
    assert (seen(), page.get_attribute("html", "data-theme")) == (chosen, theme)
    page.evaluate("history.back()")
    page.wait_for_selector("#flame")
    assert (page.inner_text("#flame"), page.get_attribute("html", "data-theme")) == (zoomed, theme)
    page.evaluate("history.back()")
    assert page.inner_text("#detail h2") == "aten::mm"


def readout_at(page, time, lane=0):
    """Points at a time, in microseconds after the first start."""
    box, (end, top) = (
        box_of(page, "#timeline canvas"),
        page.evaluate("lane => [state.profile.timeline.end, state.profile.timeline.lanes[lane].top]", lane),
    )
    page.mouse.move(round(box["x"] + box["width"] * time * 1000 / end), round(box["y"] + top + 10))
    return page.inner_text(".readout")


def test_pointing_at_any_part_of_a_long_bar_names_it(opened):
    page = opened(trace_profile([("before", 0, 5, 1), ("long", 5, 600, 1), ("after", 605, 5, 1), ("last", 990, 10, 1)]))
    page.click("#tabs >> text=Timeline")
    assert [readout_at(page, time) for time in (125, 485)] == ["long: 600 µs, from 5 µs"] * 2
    assert readout_at(page, 800) == "No bar is here."


@needs_corpus
def test_pointing_at_the_longest_bar_of_a_real_log(opened):
    launches = profrepair.load(REAL_LOG).threads[0].launches
    longest, page = launches.duration.argmax(), opened(REAL_LOG, view="Timeline")
    for part in (0.2, 0.8):
        time = launches.start[longest] - launches.start.min() + part * launches.duration[longest]
        assert re.match(r"pole_test_kernel\(float\*\): (gputime )?609", readout_at(page, time))


def test_the_keyboard_reaches_a_launch_and_its_value_in_the_chosen_metric(opened):
    log = FIXTURES / "generated" / "csv" / "cuda_profile_0.log"
    launch = list(csv.DictReader(line for line in log.read_text().splitlines()[1:] if line[0] != "#"))[1]
    gputime, cputime = launch["gputime"], launch["cputime"]
    page, time = opened(log, view="Timeline"), Metric(name="time", unit="us")
    page.focus("#timeline")
    press(page, "ArrowRight", "ArrowRight")
    assert f": {figures.amount(float(gputime), time)}, from" in page.inner_text(".readout")
    page.select_option("#metric", label="cputime")
    assert f": cputime {figures.amount(float(cputime), time)};" in page.inner_text(".readout")


def test_each_generated_profile_has_its_label(opened):
    page = opened(FIXTURES / "generated")
    for button in page.locator("#profiles button, #profiles option").all():
        if button.evaluate("node => node.tagName") == "BUTTON":
            button.click()
        else:
            page.select_option("#profile", label=button.inner_text())
        assert page.inner_text("#label").startswith("Generated by profrepair"), button.inner_text()
    assert page.locator("#profiles button, #profiles option").count() > 5


def test_a_trace_has_host_tracks_and_its_idle_time(opened):
    page = opened(TRACES / "plain", view="Timeline")
    assert "The device ran nothing for 94.5%" in page.inner_text("#summary")
    assert readout_at(page, 2000, lane=1).startswith("step: 12.")
    assert readout_at(page, 2000, lane=4).startswith("aten::copy_: ")
    page.mouse.down()
    page.mouse.up()
    page.click(".pinned button:text-is('Open')")
    assert page.inner_text("#detail h2") == "aten::copy_"


def test_a_cuda_graph_opens_from_its_card_and_idle_time_is_the_same_for_its_device(opened):
    page = opened(NSIGHT / "graph")
    assert page.inner_text("#detail h2") == "[CUDA graph 1]"
    page.select_option("#thread", index=2)
    assert "ran nothing for 96.8%" in page.inner_text("#summary")


def test_a_dense_lane_shows_how_busy_it_is_and_a_long_trace_says_where_it_ends(opened, monkeypatch):
    monkeypatch.setattr(timeline, "_MOST_SLICES", 20_000)
    profile, lengths = trace_profile([("k", 0, 1, 1)]), np.repeat([10, 1, 1], 10_000)
    launches = Launches(symbol=np.zeros(30_000), start=np.arange(30_000) * 10, duration=lengths)
    threads = [profile.threads[0].model_copy(update={"launches": launches})]
    page = opened(profile.model_copy(update={"threads": threads}), view="Timeline")
    assert "20,000 of 30,000 bars. Those that start after 200 ms are left out" in page.inner_text(".caution")
    heights = page.locator("#timeline canvas").evaluate("""canvas => [0.27, 0.77].map(part => {
        const { top } = state.profile.timeline.lanes[0];
        const { data } = canvas.getContext("2d").getImageData(Math.round(canvas.width * part), top, 1, 20);
        return data.filter((alpha, at) => at % 4 === 3 && alpha > 0).length;
    })""")
    assert heights == [18, 4]


def test_an_address_that_does_not_fit_the_data_is_passed_over(opened):
    page = opened(TRACES / "plain")
    wrong = "profile=9&metric=9&side=x&scope=99&row=9999&cell=99_99&frames=7_7&range=9_1&slice=99_99"
    for view, selector in (
        ("Heat+map", "#heat"),
        ("Flame+graph", "#flame"),
        ("Timeline", "#timeline"),
        ("x", "#routines"),
    ):
        page.evaluate("address => location.hash = address", f"tab={view}&{wrong}")
        page.wait_for_selector(selector)
