"""The command that a report suggests must work as it is pasted, and folders that are no folders are refused."""

import os
import subprocess

import pytest

import profrepair
from profrepair.core.text import printable, shell_word
from tests.support import FIXTURES, run_cli, writable_copy

CUT = FIXTURES / "tau" / "recorded" / "full-disk-rows"


@pytest.mark.parametrize(
    "name", [b"plain", b"it's [a] $run", b"caf\xe9 \\ 'x'", b"two\nlines\x1b1", "é\u200b".encode()]
)
def test_a_shell_reads_a_path_back_from_the_report(name):
    word = printable(shell_word(os.fsdecode(name)))
    assert subprocess.run(["bash", "-c", f"printf %s {word}"], capture_output=True).stdout == name


def test_a_byte_that_is_not_utf8_is_shown_as_itself():
    assert printable(os.fsdecode(b"caf\xe9")) == "caf\\xe9"


def test_the_command_after_a_diff_keeps_the_backup_folder(tmp_path):
    assert f"profrepair fix {CUT} --backup-dir saved" in run_cli("fix", CUT, "--diff", "--backup-dir", "saved").stdout


@pytest.mark.parametrize("flag", ["--output", "--backup-dir"])
@pytest.mark.parametrize(("folder", "cause"), [("", "is empty"), ("file", "not a folder")])
def test_an_unset_variable_or_a_file_is_no_folder(flag, folder, cause, tmp_path):
    run = writable_copy(CUT, tmp_path)
    (tmp_path / "file").touch()
    done = run_cli("fix", run, flag, folder, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert (len(list(tmp_path.iterdir())), len(list(run.iterdir()))) == (2, 4)


def test_the_copy_of_a_private_file_is_private(tmp_path):
    run = writable_copy(CUT, tmp_path)
    for file in run.iterdir():
        file.chmod(0o600)
    profrepair.fix(run, output=tmp_path / "out")
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "out").iterdir()} == {0o600}
