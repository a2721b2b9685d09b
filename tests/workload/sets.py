"""What must hold of any generated set, wherever it ran."""

import hashlib
import json
import os

import jsonschema
import pytest

import profrepair
from tests.support import ROOT

PROFILES = ["pgprof.out", "text/pgprof.out", "cuda_profile_0.log", "csv/cuda_profile_0.log", "job.out", "tau"]
"""Those of a set from release 1.0.0, which has no trace."""


def manifest_in(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    jsonschema.validate(manifest, json.loads((ROOT / "schemas" / "manifest.schema.json").read_text()))
    return manifest


def digests_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".profrepair" not in path.parts)
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
        if path.name != "manifest.json"
    }


def complaints_about(folder):
    report = profrepair.check(folder)
    assert not report.problems
    return {(each.rule, os.path.relpath(each.path, folder)) for each in report.findings if each.severity != "note"}


def kernel_times(path):
    """Launches and total device time, in order of size: the text pgprof.out has no names for kernels."""
    profile = profrepair.load(path)
    rows = [row for row in profile.rows() if row.kind == "kernel" and row.metric not in ("cputime", "elapsed_time")]
    return sorted((row.calls, row.inclusive) for row in rows)


def assert_is_a_clean_set(folder, profiles=(*PROFILES, "trace.json")):
    manifest = manifest_in(folder)
    assert digests_in(folder) == {file["path"]: file["sha256"] for file in manifest["files"]}
    assert manifest["expected_findings"] == []
    assert complaints_about(folder) == set()
    assert {os.path.relpath(each.path, folder) for each in profrepair.check(folder).profiles} == set(profiles)
    for file in manifest["files"]:
        assert manifest["label"] in (folder / file["path"]).read_text()
    true_times = sorted((kernel["launches"], kernel["total_us"]) for kernel in manifest["kernels"])
    for name in profiles:
        # These two hold whole microseconds.
        tolerance = 0.501 if name in ("text/pgprof.out", "job.out") else 0.001
        assert kernel_times(folder / name) == [pytest.approx(each, abs=tolerance) for each in true_times], name
    tagged = profrepair.load(folder / "pgprof.out")
    raw = {
        tagged.symbols[each.symbol].name: each.value for each in tagged.threads[0].raw_fields if each.name == "time_us"
    }
    for kernel in manifest["kernels"]:
        assert float(raw[kernel["name"]]) == pytest.approx(kernel["total_us"], abs=0.001)
    return manifest


def kernel_named(manifest, name):
    return next(kernel for kernel in manifest["kernels"] if kernel["name"] == name)
