"""Runs `show` in this process, which takes a twentieth of the time of a new one."""

import re

import numpy as np
from typer.testing import CliRunner

from profrepair.cli.app import app
from profrepair.show.content import ShowContent
from tests.support import FIXTURES

TRACES = FIXTURES / "trace" / "recorded"
NSIGHT = FIXTURES / "nsight" / "recorded"


def shown(*arguments):
    # The command turns numpy's warnings off for good.
    with np.errstate():
        done = CliRunner().invoke(app, ["show", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    assert not done.stderr or done.stderr.startswith("Wrote")
    return done.stdout


def content_of(profile):
    showing = ShowContent(profile.path)
    showing.add([profile], (), None)
    return showing


def table(text, title):
    """The rows under a heading, as lists of cells without their bars."""
    block = next(block for block in text.split("\n\n") if block.startswith(title))
    return [re.split(r" {2,}", re.sub("[▀-▟]", "", line).strip()) for line in block.splitlines()[1:]]
