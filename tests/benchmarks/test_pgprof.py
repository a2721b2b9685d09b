"""`check` of a tagged pgprof.out of 1.7 MB, beside `check` of a small one, which is all start-up time."""

import re

import pytest

from tests.benchmarks.measure import compare, profrepair_command
from tests.support import FIXTURES

SIZE = 1_700_000
SAMPLES = {
    "own-tags": FIXTURES / "generated" / "pgprof.out",
    "unknown-tags": FIXTURES / "pgi" / "constructed" / "pgprof-13.10" / "pgprof.out",
    "no-linecounts": FIXTURES / "pgi" / "constructed" / "pgprof-15.1" / "pgprof.out",
}


def enlarged(text):
    """The file with its routines repeated, each time with other names and 50 lines further on."""
    before, routines, after = re.fullmatch(r"(.*?\n)( *<routine>.*</routine>\n)(.*)", text, re.S).groups()

    def copy(number):
        renamed = routines.replace("<name>", f"<name>n{number}_")
        return re.sub(r"(?<=<line>)\d+", lambda line: str(int(line[0]) + 50 * number), renamed)

    return before + "".join(map(copy, range(SIZE // len(copy(1000))))) + after


@pytest.mark.parametrize("sample", SAMPLES)
def test_check_of_a_large_tagged_file(benchmark, tmp_path, sample):
    (file := tmp_path / "pgprof.out").write_text(enlarged(SAMPLES[sample].read_text()))
    peers = {"a small file": profrepair_command("check", SAMPLES[sample])}
    compare(benchmark, profrepair_command("check", file), peers, statuses=(int(sample == "no-linecounts"),))
