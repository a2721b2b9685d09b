"""Keeps text from being obeyed as a command by the CI runner that logs it.

GitHub's runner reads standard output and standard error alike. It obeys `::name::` at the start of a line, after any
blanks, and `##[name]` anywhere in a line (ActionCommand.cs in actions/runner). Azure's agent obeys `##vso[name]`.
The environment is not asked whether a runner is there: a container or a batch job does not inherit it.
"""

import re

_BRACKET = re.compile(r"(##(?:vso)?)\[")
_COLONS = re.compile(r"((?:^|(?<=[\r\n]))[^\S\r\n]*:):(?=[^\r\n]*::)")


def without_commands(text: str) -> str:
    """For text that people read: a blank breaks up the start of each command."""
    return _with_colons_as(" :", with_brackets_as(" [", text))


def xml_without_commands(document: str) -> str:
    """A parser reads the same text from it."""
    return _with_colons_as("&#58;", with_brackets_as("&#91;", document))


def with_brackets_as(spelling: str, text: str) -> str:
    """For JSON and shell words, which have another way to write the same bracket."""
    return _BRACKET.sub(lambda found: found[1] + spelling, text)


def _with_colons_as(spelling: str, text: str) -> str:
    return _COLONS.sub(lambda found: found[1] + spelling, text) if "::" in text else text
