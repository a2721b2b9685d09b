"""Small databases and reports for tests to vary. Nothing here uses the product."""

import contextlib
import shutil
import sqlite3
import struct

import pytest

from tests.support import CORPUS, FIXTURES

RECORDED = FIXTURES / "nsight" / "recorded"
CONSTRUCTED = FIXTURES / "nsight" / "constructed"
SHARED = CORPUS.parent / "nsight"
KERNELS, CALLS = "CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME"
PLAIN_KERNELS, PLAIN_TOTAL = 111, 6196.138
"""As `nsys stats` gives them."""

needs_nsys = pytest.mark.skipif(not shutil.which("nsys"), reason="nsys is not installed")
needs_nvprof = pytest.mark.skipif(not shutil.which("nvprof"), reason="nvprof is not installed")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="no real Nsight files beside the corpus")


def changed(source, target, script=""):
    """A copy of a database, after some SQL."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database:
        database.executescript(script)
    return target


def export(folder, script="", run="plain"):
    return changed(RECORDED / run / "report.sqlite", folder / "report.sqlite", script)


def report(folder, change=lambda data: data, run="plain"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.nsys-rep").write_bytes(change((RECORDED / run / "report.nsys-rep").read_bytes()))
    return folder / "report.nsys-rep"


def query(path, text):
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(text).fetchall()


def named(name):
    """SQL for the id of a string of an export."""
    return f"(SELECT id FROM StringIds WHERE value = '{name}')"


def sums(profile, kind):
    """The calls and microseconds of each name."""
    found = {}
    for row in profile.rows():
        if row.kind == kind:
            calls, time = found.get(row.name, (0, 0))
            found[row.name] = calls + row.calls, time + row.exclusive
    return found


def kernel_total(profile):
    rows = sums(profile, "kernel").values()
    return sum(calls for calls, _ in rows), round(sum(time for _, time in rows), 3)


def sections(data):
    """The sections of a report by name, or None where it has no trailer."""
    if len(data) < 16 or not data.endswith(b"U3w[END]"):
        return None
    position, found = struct.unpack("<Q", data[-16:-8])[0], {}

    def number():
        nonlocal position
        value = shift = 0
        while True:
            value, shift, position = value | (data[position] & 127) << shift, shift + 7, position + 1
            if data[position - 1] < 128:
                return value

    while position < len(data) - 16:
        size = [number() for _ in range(4)][-1]
        name, position = data[position : position + size], position + size
        _, start, _, length = (number() for _ in range(4))
        found[name] = data[start : start + length]
    return found


def fake_nsys(folder, script):
    """A stand-in for nsys that logs its calls. The export that it must write is `$5`, and the report is `$6`."""
    folder.mkdir(exist_ok=True)
    program = folder / "nsys"
    program.write_text(f'#!/bin/sh\nPATH=/usr/bin:/bin\necho "$PWD $*" >> "{folder}/calls"\n{script}\n')
    program.chmod(0o755)
    return program


def exporting(run):
    return f'cp "{RECORDED / run / "report.sqlite"}" "$5"'
