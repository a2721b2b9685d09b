"""A log of 1 GB that holds an ACC_TIME report, and nvprof traces of that size."""

import random

import pytest

from tests.benchmarks.measure import compare, counting_grep, profrepair_command
from tests.support import FIXTURES

SIZE = 1 << 30
ROWS_AT_A_TIME = 50_000


def write_log(path, head, rows, tail=b""):
    piece = "".join(rows).encode()
    with path.open("wb") as file:
        file.write(head)
        for _ in range(SIZE // len(piece) + 1):
            file.write(piece)
        file.write(tail)


def launches():
    choose = random.Random(1)
    for number in range(ROWS_AT_A_TIME):
        yield number, choose.randrange(40), choose.lognormvariate(3, 1.5)


def text_rows():
    for number, kernel, time in launches():
        yield (
            f"{1 + number / 1e4:.5f}s  {f'{time:#.5g}':>6}us  {f'({kernel * 97 + 1} 1 1)':>19}       (128 1 1)"
            f"        26        0B        0B         -           -           -           -  Tesla V100-SXM2"
            f"         1         7  step_{kernel}(float*, int) [{number}]\n"
        )


def csv_rows():
    for number, kernel, time in launches():
        yield (
            f'{1 + number / 1e4:.6f},{time:.6f},{kernel * 97 + 1},1,1,128,1,1,26,0.000000,0,,,,,"Tesla V100 (0)",'
            f'"1","7","step_{kernel}(float*, int)",{number}\n'
        )


def measure(benchmark, path):
    grep = counting_grep(f"Warning: {path.name}")
    compare(benchmark, profrepair_command("check", path), grep, path.parent, rounds=2)
    path.unlink()


def test_check_a_log_with_reports_at_both_ends(benchmark, tmp_path):
    report = (FIXTURES / "acc-time/constructed/new.out").read_bytes()
    rows = (f"step {number}: residual {time:.6e}, {kernel} iterations\n" for number, kernel, time in launches())
    write_log(tmp_path / "job.out", report, rows, report)
    measure(benchmark, tmp_path / "job.out")


@pytest.mark.parametrize(("name", "head_lines", "rows"), [("trace.txt", 5, text_rows), ("trace.csv", 6, csv_rows)])
def test_check_a_trace(benchmark, tmp_path, name, head_lines, rows):
    head = b"".join((FIXTURES / "nvprof/constructed" / name).read_bytes().splitlines(True)[:head_lines])
    write_log(tmp_path / name, head, rows())
    measure(benchmark, tmp_path / name)
