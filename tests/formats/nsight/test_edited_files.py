"""Files that are whole to SQLite or to the disk, after a script or a transfer has changed them."""

import pytest

import profrepair
from tests.formats.nsight.samples import KERNELS, PLAIN_KERNELS, export, report

COPIES = "CUPTI_ACTIVITY_KIND_MEMCPY"


@pytest.mark.parametrize(
    ("script", "rule", "words"),
    [
        (f"INSERT INTO {KERNELS} SELECT * FROM {KERNELS}", "repeated-records", f"{PLAIN_KERNELS} GPU events"),
        (f"INSERT INTO {COPIES} SELECT * FROM {COPIES} LIMIT 1", "repeated-records", "1 GPU event"),
        ("DELETE FROM StringIds", "damaged-database", "names"),
        ("DROP TABLE StringIds", "damaged-database", "names"),
        (f"UPDATE {KERNELS} SET demangledName = 99999 WHERE rowid = 1", "damaged-database", "1 kernel"),
    ],
)
def test_repeated_events_and_lost_names_are_errors(tmp_path, script, rule, words):
    [finding] = profrepair.check(export(tmp_path, script)).findings
    assert (finding.rule, finding.severity) == (rule, "error")
    assert words in finding.message


def test_kernels_that_start_together_are_no_repeats(tmp_path):
    script = (
        f"INSERT INTO {KERNELS} SELECT * FROM {KERNELS} LIMIT 1; UPDATE {KERNELS} SET streamId = 99 WHERE rowid = 1"
    )
    assert not profrepair.check(export(tmp_path, script)).findings


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data.replace(b"\n", b"\r\n"), "too damaged for nsys.*as binary data"),
        (lambda data: data[:-3], "lacks the last 3 bytes.*profrepair fix"),
    ],
)
def test_loading_a_broken_report_names_the_damage(tmp_path, monkeypatch, change, words):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(profrepair.ProfrepairError, match=words):
        profrepair.load(report(tmp_path, change))
