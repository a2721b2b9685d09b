"""Traces whose events begin late, as after a tool has sorted the keys."""

import gzip
import json

import pytest

import profrepair
from profrepair.formats.api.reading import HEAD_BYTES
from tests.formats.trace.samples import complaints, kernel_time, kineto, saved

WHOLE = kineto()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_events_after_long_metadata_are_found(tmp_path, pack):
    long = {"file_info": "x" * 5 * HEAD_BYTES}
    content = json.dumps({**long, "traceEvents": json.loads(WHOLE)["traceEvents"]}).encode()
    saved(tmp_path, pack(json.dumps({**long, "inner": json.loads(WHOLE)}).encode()), "other.json")
    assert kernel_time(saved(tmp_path, pack(content), "a.json")) == 600
    saved(tmp_path, pack(content[:-500]), "b.json")
    assert (len(profrepair.check(tmp_path).profiles), complaints(tmp_path)) == (2, {"cut-short"})
