import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.workload.sets")

# A fault in a reader must fail a test with its traceback, not become a polite message.
os.environ["PROFREPAIR_DEBUG"] = "1"

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile("quick")
