"""`show` of 1,024 ranks: in the terminal beside `pprof -s`, and as a page in Chromium. Also a long timeline."""

import time

import numpy as np
import pytest

from tests.benchmarks.inputs import write_tau_run
from tests.benchmarks.measure import ROUNDS, compare, cost_of, installed, profrepair_command
from tests.browser import chromium, tab
from tests.making import saved, trace_profile

# The second frame begins when the first has been painted.
_PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    write_tau_run(folder := tmp_path_factory.mktemp("show") / "run")
    return folder


def test_terminal(benchmark, run):
    compare(benchmark, profrepair_command("show", run), {"pprof -s": ["timeout", "300", installed("pprof"), "-s"]}, run)


def test_page(benchmark, run):
    """Usable: from opening the file until the table has answered a filter."""
    file, usable, heat_map = run.parent / "page.html", [], []
    writing = cost_of(profrepair_command("show", run, "--html", file))

    def visit(browser):
        with tab(browser) as (page, troubles):
            started = time.perf_counter()
            page.goto(file.as_uri())
            page.fill("#filter", "no such name")
            page.wait_for_selector("text=Nothing matches")
            usable.append(time.perf_counter() - started)
            page.click("text=Heat map")
            page.wait_for_selector("#heat .slowest")
            page.evaluate(_PAINTED)
            heat_map.append(time.perf_counter() - started - usable[-1])
            assert not troubles

    with chromium() as browser:
        benchmark.pedantic(visit, [browser], rounds=ROUNDS)
    figures = {"MB": file.stat().st_size / 1e6, "seconds to write": writing.seconds}
    figures |= {"seconds until usable": min(usable), "seconds more for the heat map": min(heat_map)}
    benchmark.extra_info.update({name: round(value, 2) for name, value in figures.items()})


def test_timeline_of_a_million_bars(benchmark, tmp_path):
    lengths = np.random.default_rng(1).integers(1, 20, 1_000_000).tolist()
    launches = [(f"kernel {at % 50}", at * 5, length, at % 4) for at, length in enumerate(lengths)]
    model, file = saved(trace_profile(launches), tmp_path / "trace.json"), tmp_path / "page.html"
    writing, steps = cost_of(profrepair_command("show", model, "--html", file)), []

    def visit(browser):
        with tab(browser) as (page, troubles):
            times = [time.perf_counter()]
            for step in (
                lambda: page.goto(file.as_uri()),
                lambda: page.click("#tab-1"),
                lambda: page.click("text=Zoom in"),
            ):
                step()
                page.evaluate(_PAINTED)
                times.append(time.perf_counter())
            steps.append(np.diff(times))
            assert "1,000,000 bars" in page.inner_text("#panel")
            assert not troubles

    with chromium() as browser:
        benchmark.pedantic(visit, [browser], rounds=3)
    figures = {"MB": file.stat().st_size / 1e6, "seconds to write": writing.seconds}
    figures |= zip(
        ["seconds to open", "seconds for the timeline", "seconds to zoom"], np.min(steps, axis=0), strict=True
    )
    benchmark.extra_info.update({name: round(float(value), 2) for name, value in figures.items()})
