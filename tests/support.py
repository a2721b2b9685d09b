"""What tests of every part share."""

import csv
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import profrepair
from tests.command_server import run_forked

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
CORPUS = Path(os.environ.get("PROFREPAIR_CORPUS", ROOT.parent / "shared" / "corpus"))
HEALTHY_FIXTURE_FOLDERS = [
    folder for pattern in ("*/recorded", "*/constructed", "generated") for folder in sorted(FIXTURES.glob(pattern))
]
"""Most files in them are healthy."""
COMMAND = [sys.executable, "-m", "profrepair"]
_READ_AFTER_THE_IMPORTS = {"PATH", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY"}

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus of real files: set PROFREPAIR_CORPUS")


def environment_with(*modules):
    """The variables that make a child process import from these folders first, then this checkout, then as we do."""
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*map(str, modules), str(ROOT), os.environ.get("PYTHONPATH")]))}


def is_thorough():
    return settings.get_current_profile_name() == "thorough"


def every(places, step):
    """All of them in a thorough run. A quick run takes each `step`th, and the last few."""
    places = list(places)
    return places if is_thorough() else [*places[:-3:step], *places[-3:]]


def run_cli(*arguments, env=None, **options):
    """Run the real command in a child process. In a quick run, an ordinary call saves the imports by a fork."""
    environment = {**os.environ, **environment_with(), **(env or {})}
    is_ordinary = (env or {}).keys() <= _READ_AFTER_THE_IMPORTS and options.keys() <= {"cwd", "text", "timeout"}
    if is_ordinary and not is_thorough() and sys.platform == "linux":
        options = {"cwd": None, "text": True, "timeout": 120, **options}
        return run_forked(ROOT, list(map(str, arguments)), environment, **options)
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    return subprocess.run([*COMMAND, *map(str, arguments)], env=environment, **options)


def writable_copy(source, folder):
    """Copy a file or a folder into `folder`, and give the copy's path."""
    target = Path(folder) / source.name
    if source.is_dir():
        shutil.copytree(source, target, copy_function=shutil.copyfile, symlinks=True)
        for inner, _, _ in os.walk(target):
            os.chmod(inner, 0o755)
    else:
        shutil.copyfile(source, target)
    return target


def tree_of(folder):
    """Every name under a folder, with each file's bytes."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in Path(folder).rglob("*")
    }


def rules_of(report, *severities):
    return {finding.rule for finding in report.findings if not severities or finding.severity in severities}


def load(path, **options):
    """`profrepair.load`, for a test that expects damage."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", profrepair.DamagedProfileWarning)
        return profrepair.load(path, **options)


def measured_values(profile, with_names=True):
    """All that was measured, in a form that ignores order, paths and the numbering of threads."""
    fields = ["kind", "metric", "calls", "exclusive", "inclusive", "minimum", "maximum", "mean", *["name"] * with_names]
    rows = [[getattr(row, field) for field in fields] for row in profile.rows()]
    durations = [thread.launches.duration for thread in profile.threads if thread.launches is not None]
    return sorted(map(repr, rows)), np.sort(np.concatenate([[], *durations])).tolist()


def index_rows(index):
    """The rows of an index.tsv, or none where it is absent."""
    if not index.exists():
        return []
    with index.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def corpus_stand_in(arguments=1):
    """Where the corpus is absent: one skipped case in place of those that its index would give."""
    return [] if CORPUS.is_dir() else [pytest.param(*[None] * arguments, id="corpus", marks=needs_corpus)]
