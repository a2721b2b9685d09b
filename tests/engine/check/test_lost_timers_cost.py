"""Importing the model takes as long as a quarter of a small check, so `check` does it only to name a lost timer."""

import subprocess
import sys

from tests.support import FIXTURES, writable_copy

PROGRAM = """
import sys, profrepair
for path in sys.argv[1:]:
    print(profrepair.check(path).ok, "profrepair.model" in sys.modules)
"""


def test_the_model_is_imported_only_where_a_timer_is_missing(tmp_path):
    paths = []
    for name, victim, end in [
        ("flat", "profile.2.0.0", -20),
        ("merged", "tauprofile.xml", -200),
        ("flat", "profile.2.0.0", 0),
    ]:
        (folder := tmp_path / str(end)).mkdir()
        paths.append(run := writable_copy(FIXTURES / "tau" / "recorded" / name, folder))
        (run / victim).write_bytes((run / victim).read_bytes()[:end])
    command = [sys.executable, "-c", PROGRAM, *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, cwd=FIXTURES.parent).stdout
    assert printed.splitlines() == ["False False", "False False", "False True"]
