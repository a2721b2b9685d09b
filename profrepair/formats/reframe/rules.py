"""What a report of the test framework ReFrame can show."""

from profrepair.core.findings import Rule, Severity

TEST_FAILED = Rule(
    name="test-failed",
    severity=Severity.ERROR,
    summary="A ReFrame test failed or was aborted",
    explanation="The finding gives the phase and the reason where the report has them. Of a test that was retried, "
    "only the last try counts. With --reruns or --duration, a failure in any run counts, as it does for ReFrame.",
    effect="The test's values are missing, or outside their reference.",
    remedy="Look at the job's output in the test's stage folder, which ReFrame keeps after a failure.",
)
IMPOSSIBLE_METRIC = Rule(
    name="impossible-metric",
    severity=Severity.ERROR,
    summary="A ReFrame test that did not fail reports a value that cannot have been measured",
    explanation="A size or a rate is negative, or a time is -1: tests return that when their pattern finds nothing. "
    "ReFrame passes any value that has no bounds. Another negative time, or -1 in another unit, may be a "
    "difference, and is a warning. A metric with a negative reference is left alone.",
    effect="The test passes, and the value goes into the performance log as if it had been measured.",
    remedy="Check the pattern that extracts this metric against the job's output, and give the metric bounds.",
)
MISSING_METRIC = Rule(
    name="missing-metric",
    severity=Severity.WARNING,
    summary="A ReFrame test that did not fail has a metric with no value",
    explanation="The value is empty, `None`, NaN or infinite.",
    effect="The test passes although this metric was not measured.",
    remedy="Check the pattern that extracts this metric against the job's output.",
)
