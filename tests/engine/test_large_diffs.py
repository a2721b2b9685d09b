"""A diff stays short where a repair drops megabytes."""

import tracemalloc

import profrepair
from tests.support import FIXTURES

PROFILE = (FIXTURES / "tau" / "recorded" / "flat" / "profile.0.0.0").read_bytes()


def diff_with(tail, folder):
    (folder / "profile.0.0.0").write_bytes(PROFILE + tail)
    return profrepair.fix(folder, diff=True).diff


def test_a_hole_is_counted_and_not_spelled_out(tmp_path):
    diff_with(bytes(100), tmp_path)
    size = 8_000_000
    tracemalloc.start()
    try:
        diff = diff_with(bytes(size), tmp_path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "\n-<8,000,000 NUL bytes>\n" in diff
    assert len(diff) < 2 * len(PROFILE) + 1000
    assert peak < 10 * size


def test_a_few_nuls_are_shown(tmp_path):
    assert "\n-\\x00\\x00\\x00\n" in diff_with(bytes(3), tmp_path)


def test_of_other_junk_the_beginning_is_shown(tmp_path):
    diff = diff_with(b"word " * 600_000 + b"\n", tmp_path)
    assert "\n-word word" in diff
    assert "more bytes are not shown\n" in diff
    assert len(diff) < 1_100_000
