"""`check` and `fix` of logs of 2,000,000 rows, beside mawk summing gputime by method."""

import random
import re
import shutil

import pytest

from tests.benchmarks.measure import ROUNDS, compare, installed, profrepair_command
from tests.support import CORPUS, needs_corpus

ROWS = 2_000_000
HEADER = "# CUDA_PROFILE_LOG_VERSION 2.0\n# CUDA_DEVICE 0 Tesla K40c\n# CUDA_CONTEXT 1\n"
REAL_LOGS = {
    "counters": "MichaelABarger+CUDAIDE/cudaide.log",
    "long-names": "abidrafique+MatrixPowers/cuda_profile_0.log",
    "csv-counters": "dbelll+pole/pole_profile_log@f1a970d.csv",
}
FAULTS = {
    "pasted": lambda number, row: f"{number:>9} {row}",
    "decimal-comma": lambda number, row: row.replace(".", ","),
    "program-output": lambda number, row: f"{row}step {number}: residual {1 / (number + 1):.3e}\n",
    "fused": lambda number, row: row[: 20 + number % 30] + row,
    "negative": lambda number, row: row.replace("gputime=[ ", "gputime=[ -"),
}


def launches(count, kernels=40):
    """Names, and durations in nanoseconds that spread over five orders of magnitude."""
    rng = random.Random(1)
    names = [f"_Z{rng.randrange(5, 30)}solve{'_pass' * rng.randrange(3)}{index}Pfi" for index in range(kernels)]
    for _ in range(count):
        name = rng.choice(names) if rng.random() < 0.8 else rng.choice(["memcpyHtoD", "memcpyDtoHasync"])
        yield name, 32 * int(10 ** rng.uniform(1.5, 6.5)), rng.uniform(3, 150)


def key_value_lines(count=ROWS, kernels=40, spoil=lambda number, row: row):
    yield HEADER + "method,gputime,cputime,occupancy\n"
    for number, (name, ns, cputime) in enumerate(launches(count, kernels)):
        occupancy = "occupancy=[ 0.750 ] " if name[0] == "_" else ""
        yield spoil(number, f"method=[ {name} ] gputime=[ {ns / 1000:.3f} ] cputime=[ {cputime:.3f} ] {occupancy}\n")


def csv_lines():
    yield HEADER + "# CUDA_PROFILE_CSV 1\ngpustarttimestamp,gpuendtimestamp,method,gputime,cputime,occupancy,streamid\n"
    clock = 0x13E224F5A60F82E0
    for name, ns, cputime in launches(ROWS):
        occupancy = "0.750" if name[0] == "_" else ""
        yield f"{clock:x},{clock + ns:x},{name},{ns / 1000:.3f},{cputime:.3f},{occupancy},1\n"
        clock += ns + 2048


def lines_like(real):
    """A real log's rows in random order, with new times and counters, and with rising timestamps."""
    rng = random.Random(1)
    lines = real.read_text().splitlines(keepends=True)
    first_row = next(index for index, line in enumerate(lines) if "method,gputime" in line) + 1
    yield from lines[:first_row]

    def anew(match):
        return f"{float(match[0]) * rng.lognormvariate(0, 1) + 1:.{3 if '.' in match[0] else 0}f}"

    has_timestamps = lines[first_row - 1].startswith("timestamp")
    rows = [line.partition(",")[2] if has_timestamps else line for line in lines[first_row:]]
    varied = [re.sub(r"(?<=[ ,])(?![01]\.)\d\d+(?:\.\d+)?", anew, rng.choice(rows)) for _ in range(100_000)]
    for number in range(ROWS):
        yield (f"{number * 31.5:.3f}," if has_timestamps else "") + rng.choice(varied)


@pytest.fixture
def written(tmp_path):
    path = tmp_path / "large.log"

    def write(lines):
        with path.open("w") as file:
            file.writelines(lines)
        return path

    yield write
    shutil.rmtree(tmp_path)


def mawk(path):
    with path.open() as file:
        columns = next(line for line in file if "method,gputime" in line).split(",")
        is_csv = "=[" not in next(file)
    name = columns.index("method") + 1
    separator, name, time = (",", name, name + 1) if is_csv else (" ", 2, 5)
    program = f"{{ sum[${name}] += ${time} }} END {{ for (name in sum) print name, sum[name] }}"
    return {"mawk": [installed("mawk"), "-F", separator, program, str(path)]}


def check(benchmark, path, **options):
    compare(benchmark, profrepair_command("check", path), mawk(path), **options)


@pytest.mark.parametrize("kernels", [40, 5000])
def test_check_key_value(benchmark, written, kernels):
    check(benchmark, written(key_value_lines(kernels=kernels)))


def test_check_ten_times_as_many_rows(benchmark, written):
    header, *rows = key_value_lines()
    check(benchmark, written([header, *["".join(rows)] * 10]), rounds=2)


def test_check_csv_with_clocks(benchmark, written):
    check(benchmark, written(csv_lines()))


@needs_corpus
@pytest.mark.parametrize("kind", REAL_LOGS)
def test_check_like_a_real_log(benchmark, written, kind):
    check(benchmark, written(lines_like(CORPUS / "cuda-log" / REAL_LOGS[kind])))


@pytest.mark.parametrize("fault", FAULTS)
def test_check_with_a_fault_in_every_row(benchmark, written, fault):
    check(benchmark, written(key_value_lines(spoil=FAULTS[fault])), statuses=(0, 1), rounds=2)


@pytest.mark.parametrize(
    ("spoil", "rounds"),
    [(lambda number, row: "step 1\n" + row if number == ROWS // 2 else row, ROUNDS), (FAULTS["program-output"], 1)],
    ids=["one-fault", "a-fault-in-every-row"],
)
def test_fix(benchmark, written, spoil, rounds):
    damaged = written(key_value_lines(spoil=spoil))
    copy = damaged.with_name("copy.log")
    peers = {"check": profrepair_command("check", damaged)}
    compare(
        benchmark,
        profrepair_command("fix", copy),
        peers,
        before_each=lambda: shutil.copyfile(damaged, copy),
        rounds=rounds,
    )
