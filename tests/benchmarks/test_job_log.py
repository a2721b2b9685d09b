"""`check` of a 1 GB job log, beside `grep -cF -f` with the catalogue's key strings."""

import random

import pytest

from profrepair.formats.job_log import catalogue
from tests.benchmarks.measure import compare, counting_grep, profrepair_command

SIZE = 10**9
KILLED = b"slurmstepd: error: *** JOB 4711 ON node07 CANCELLED AT 2024-05-06T07:08:09 DUE TO TIME LIMIT ***\n"


def solver_line(draw, step):
    rank = draw.randrange(512)
    if step % 20_000 == 0:
        return f"{rank}: TAU: Error: Unknown metric: CYCLES\n"
    if step % 10 == 0:
        return f"{rank}: Warning: time step reduced to {draw.random():.3e}, the CFL condition was violated\n"
    return f"{rank}: step {step} time {draw.random() * 1e3:.4f} residual {draw.random():.6e} Error norm converged\n"


def fault_line(draw, _):
    addresses = f"host={draw.getrandbits(28):#x}, dev={draw.getrandbits(44):#x}, size=4000"
    return (
        f"{draw.randrange(512)}: copyout Memcpy ({addresses}) FAILED: 700(an illegal memory access was encountered)\n"
    )


@pytest.mark.parametrize("line_for", [solver_line, fault_line], ids=["few-messages", "a-message-on-every-line"])
def test_check_of_a_gigabyte(benchmark, tmp_path, line_for):
    draw = random.Random(1)
    piece = "".join(line_for(draw, step) for step in range(100_000)).encode()
    log = tmp_path / "job.out"
    with log.open("wb") as file:
        while file.tell() < SIZE:
            file.write(piece)
        file.write(KILLED)
    (tmp_path / "keys").write_bytes(b"".join(key + b"\n" for key in catalogue.key_strings()))
    grep = counting_grep("-f keys job.out")
    try:
        compare(benchmark, profrepair_command("check", log), grep, tmp_path, statuses=(1,), rounds=3)
    finally:
        log.unlink()
