import gc
import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.workload.sets")

# A fault in a reader must fail a test with its traceback, not become a polite message.
os.environ["PROFREPAIR_DEBUG"] = "1"

settings.register_profile(
    "quick", max_examples=24, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile("quick")


def pytest_collection_finish():
    """Spares the garbage collector from searching thousands of collected tests again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail each test that is skipped, as before a release")


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[-1]}, and --no-skips forbids that"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def pytest_make_parametrize_id(val, argname):
    """A file's content makes a poor name for a test. Gzipped, it holds the time, and so differs between workers."""
    is_content = isinstance(val, bytes) and (len(val) > 60 or val.startswith(b"\x1f\x8b"))
    return argname if is_content else None
