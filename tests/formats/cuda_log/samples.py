"""What the tests of CUDA logs share."""

import shutil

from tests.support import FIXTURES, load

FOLDER = FIXTURES / "cuda-log" / "constructed"
LOGS = {path.name: path.read_bytes() for path in sorted(FOLDER.iterdir())}
KEY_VALUE, NVVP, COUNTERS, OPENCL = (LOGS[name] for name in ("key-value.log", "nvvp.csv", "counters.csv", "opencl.log"))


def header_and_rows(log):
    lines = log.splitlines(keepends=True)
    first_row = next(index for index, line in enumerate(lines) if b"method,gputime" in line) + 1
    return b"".join(lines[:first_row]), lines[first_row:]


def saved(folder, content, name="cuda_profile_0.log"):
    shutil.rmtree(folder / ".profrepair", ignore_errors=True)
    path = folder / name
    path.write_bytes(content)
    return path


def launches_in(path):
    """Every value of every row, as text, so that NaN equals NaN."""
    profile, rows = load(path), []
    for launches in (thread.launches for thread in profile.threads):
        for index, symbol in enumerate(launches.symbol):
            cells = {name: float(values[index]) for name, values in launches.columns.items()}
            start = None if launches.start is None else launches.origin_ns + round(launches.start[index] * 1000)
            given = sorted((name, value) for name, value in cells.items() if value == value)
            rows.append((profile.symbols[symbol].name, repr(float(launches.duration[index])), start, given))
    return rows


def faults_in(report):
    """The rules of all findings but notes."""
    assert not report.problems
    return {finding.rule for finding in report.findings if finding.severity != "note"}
