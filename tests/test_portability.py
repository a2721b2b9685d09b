import re

from tests.support import ROOT


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, such as Debian 12's, matches those wrongly. An atomic group does the same job."""
    sources = {path: path.read_text(encoding="utf-8") for path in (ROOT / "profrepair").rglob("*.py")}
    possessive_group = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    assert [path.name for path, text in sources.items() if possessive_group.search(text)] == []
