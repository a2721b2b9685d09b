"""`check` and `show` of an export with 2,000,000 kernels and their launches, beside `nsys stats`."""

import shutil
import sqlite3

import pytest

from tests.benchmarks.measure import compare, installed, profrepair_command
from tests.support import FIXTURES

KERNELS = 2_000_000


def write_export(path, kernels):
    """A recorded export, in which the kernels and their launches are repeated with later times and new ids."""
    shutil.copyfile(FIXTURES / "nsight/recorded/plain/report.sqlite", path)
    database = sqlite3.connect(path)
    database.execute("PRAGMA journal_mode = OFF")
    kernel_table = "CUPTI_ACTIVITY_KIND_KERNEL"
    (recorded,) = database.execute(f"SELECT count(*) FROM {kernel_table}").fetchone()
    database.execute(f"CREATE TEMP TABLE launched AS SELECT correlationId FROM {kernel_table}")
    steps = {"start": 10**7, "end": 10**7, "correlationId": 1000}
    for table in (kernel_table, "CUPTI_ACTIVITY_KIND_RUNTIME"):
        names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
        values = ", ".join(f"{name} + turn * {steps[name]}" if name in steps else name for name in names)
        database.execute(
            f"CREATE TEMP TABLE once AS SELECT * FROM {table} WHERE correlationId IN launched ORDER BY correlationId"
        )
        database.execute(
            "WITH RECURSIVE turns(turn) AS (SELECT 1 UNION ALL SELECT turn + 1 FROM turns) "
            f"INSERT INTO {table} SELECT {values} FROM turns CROSS JOIN once LIMIT {kernels - recorded}"
        )
        database.execute("DROP TABLE once")
    database.commit()
    database.close()


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("nsight") / "report.sqlite"
    write_export(path, KERNELS)
    yield path
    path.unlink()


@pytest.mark.parametrize("command", ["check", "show"])
def test_two_million_kernels(benchmark, export, command):
    stats = [installed("nsys"), "stats", "-r", "cuda_gpu_kern_sum,cuda_api_sum", str(export)]
    compare(benchmark, profrepair_command(command, export), {"nsys stats": stats}, rounds=3)
