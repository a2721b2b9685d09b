"""What holds for every format that is only read: any cut is survived, and a margin changes no value."""

import contextlib

import pytest

import profrepair
from tests.support import FIXTURES, every, load, measured_values, rules_of

TABLES = [*sorted(FIXTURES.glob("acc-time/constructed/*")), *sorted(FIXTURES.glob("nvprof/constructed/*"))]
REFRAME = sorted(FIXTURES.glob("reframe/*.txt"))
RUN_REPORT = (
    b'{"session_info": {"data_version": "4.1", "version": "4.8.0", "num_cases": 1}, "runs": [{"testcases": '
    b'[{"name": "Stream", "system": "generic", "environ": "gnu", "result": "pass", '
    b'"perfvalues": {"generic:default:copy": [1.5, 0, null, null, "MB/s"]}}]}]}\n'
)
SMALL = {
    **{f"{path.parent.parent.name}-{path.name}": path.read_bytes() for path in TABLES},
    **{f"ddt-{name}": (FIXTURES / "ddt" / name).read_bytes() for name in ("job.out", "wave.txt")},
    "reframe.txt": (FIXTURES / "reframe" / "brackets.txt").read_bytes(),
    "reframe.json": RUN_REPORT,
}


def with_margin(path, margin, folder):
    lines = path.read_text().splitlines(True)
    (folder / "job.out").write_text("".join(margin.format(number) + line for number, line in enumerate(lines, 1)))
    return load(folder / "job.out")


@pytest.mark.parametrize("name", SMALL)
def test_a_cut_at_any_byte_from_the_first_gives_a_report(name, tmp_path):
    file, content = tmp_path / name, SMALL[name]
    for size in every(range(len(content) + 1), 17):
        file.write_bytes(content[:size])
        report = profrepair.check(file)
        assert report.profiles or report.exit_status == 2
        assert not any("fault of its own" in problem.message for problem in report.problems), size
        with contextlib.suppress(profrepair.ProfrepairError):
            load(file)
    assert report.profiles


@pytest.mark.parametrize("margin", ["[12:00:01] ", "12:00:01 ", "{:6}\t", "> ", "\t"])
@pytest.mark.parametrize("path", TABLES, ids=lambda path: path.name)
def test_a_margin_changes_no_time(path, margin, tmp_path):
    clean, profile = load(path), with_margin(path, margin, tmp_path)
    assert (measured_values(profile), rules_of(profile)) == (measured_values(clean), rules_of(clean))


@pytest.mark.parametrize("margin", ["[12:00:01] ", "2024-03-01T05:11:11.1234567Z ", "1: "])
@pytest.mark.parametrize("path", REFRAME, ids=lambda path: path.name)
def test_reframe_is_read_in_the_log_of_a_ci_server(path, margin, tmp_path):
    assert with_margin(path, margin, tmp_path).companion == load(path).companion


def test_an_indented_ddt_dump_is_whole(tmp_path):
    dump = FIXTURES / "ddt" / "wave-dump.txt"
    assert with_margin(dump, "    ", tmp_path).companion == load(dump).companion
