"""A whole machine's ranks: ten times the files must take at most twelve times as long, in under 500 MB."""

import shutil

import pytest

from tests.benchmarks.inputs import metadata_of
from tests.benchmarks.measure import compare, profrepair_command
from tests.support import run_cli

FEW, MANY = 10_000, 100_000


def write_small_ranks(folder, ranks, is_cut):
    """Eight timers each, whose values and one of whose names differ from rank to rank."""
    folder.mkdir()
    for rank in range(ranks):
        names = ["MPI_Init()", "MPI_Allreduce()", "MPI_Finalize()", "halo", "smooth", "restrict", f"tile {rank % 977}"]
        times = [100 * (index + 1) + rank % 89 for index in range(len(names))]
        rows = [f'".TAU application" 1 7 500 {sum(times) + 500} 0 GROUP="TAU_DEFAULT" ']
        rows += [f'"{name}" 1 0 {time} {time} 0 GROUP="TAU_USER" ' for name, time in zip(names, times, strict=True)]
        heading = f"# Name Calls Subrs Excl Incl ProfileCalls # {metadata_of(rank)}"
        text = "\n".join([f"{len(rows)} templated_functions_MULTI_TIME", heading, *rows, "0 aggregates", ""])
        (folder / f"profile.{rank}.0.0").write_text(text[:-40] if is_cut else text)
    return folder


@pytest.mark.parametrize("is_cut", [False, True], ids=["healthy", "a fault in every file"])
def test_check_of_100_000_ranks(benchmark, is_cut, tmp_path):
    try:
        few, many = (write_small_ranks(tmp_path / str(ranks), ranks, is_cut) for ranks in (FEW, MANY))
        peers = {f"{FEW:,} ranks": profrepair_command("check", few)}
        compare(benchmark, profrepair_command("check", many), peers, statuses=(int(is_cut),), rounds=2)
        if is_cut:
            benchmark.extra_info["lines of report"] = run_cli("check", many, timeout=None).stdout.count("\n")
    finally:
        shutil.rmtree(tmp_path)
