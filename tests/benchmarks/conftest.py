"""Benchmarks report figures and never fail on them. Run them with `pytest tests/benchmarks`."""

import pytest

_FIGURES = {}


@pytest.fixture(autouse=True)
def _keep_figures(request, benchmark):
    yield
    _FIGURES[request.node.name] = benchmark.extra_info


def pytest_terminal_summary(terminalreporter):
    for name, figures in _FIGURES.items():
        terminalreporter.write_line(f"{name}: " + "; ".join(f"{key}: {value}" for key, value in figures.items()))
