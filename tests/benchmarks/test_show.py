"""`show` of 1,024 ranks: in the terminal beside `pprof -s`, and as a page in Chromium."""

import time

import pytest

from tests.benchmarks.inputs import write_tau_run
from tests.benchmarks.measure import ROUNDS, compare, cost_of, installed, profrepair_command
from tests.browser import chromium, tab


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
            heat_map.append(time.perf_counter() - started - usable[-1])
            assert not troubles

    with chromium() as browser:
        benchmark.pedantic(visit, [browser], rounds=ROUNDS)
    figures = {"MB": file.stat().st_size / 1e6, "seconds to write": writing.seconds}
    figures |= {"seconds until usable": min(usable), "seconds more for the heat map": min(heat_map)}
    benchmark.extra_info.update({name: round(value, 2) for name, value in figures.items()})
