"""The text report on a terminal."""

import contextlib
import os
import pty
import subprocess

import pytest

from tests.support import COMMAND, FIXTURES, environment_with


def on_a_terminal(**variables):
    reader, terminal = pty.openpty()
    environment = {**os.environ, **environment_with(), "TERM": "xterm", "NO_COLOR": "", **variables}
    command = [*COMMAND, "check", FIXTURES / "tau" / "recorded" / "nan"]
    with subprocess.Popen(command, stdout=terminal, env=environment) as child:
        os.close(terminal)
        output = b""
        with contextlib.suppress(OSError):
            while piece := os.read(reader, 4096):
                output += piece
    os.close(reader)
    return child.returncode, output


@pytest.mark.parametrize(("no_color", "has_escapes"), [("", True), ("1", False)])
def test_no_color_leaves_no_escape(no_color, has_escapes):
    status, output = on_a_terminal(NO_COLOR=no_color)
    assert (status, b"\x1b" in output) == (1, has_escapes)


def test_a_terminal_narrower_than_the_indent_gets_the_report():
    status, output = on_a_terminal(COLUMNS="4")
    assert (status, b"misspelt-nan" in output) == (1, True)
