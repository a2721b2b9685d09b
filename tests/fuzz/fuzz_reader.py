"""Fuzzes one reader with atheris, outside CI. Each find belongs in a small test of that format.

    pip install atheris
    python -m tests.fuzz.fuzz_reader READER CORPUS_FOLDER [-max_total_time=600 ...]

The folder is seeded with the reader's fixtures. An input must give no exception and no hang in `check`, `load`
and `fix`, and no repair that the engine has to refuse.
"""

import contextlib
import gzip
import hashlib
import os
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

os.environ["PROFREPAIR_DEBUG"] = "1"

with atheris.instrument_imports(include=["profrepair"]):
    import profrepair
    from profrepair.core.errors import NotLoadableError
    from profrepair.engine.load import loading  # noqa: F401
    from profrepair.formats import registry

    # The readers are imported late, and must be instrumented too.
    for _module in sorted(Path(registry.__file__).parent.glob("*/**/*.py")):
        __import__(
            ".".join(_module.with_suffix("").parts[_module.parts.index("formats") - 1 :]).removesuffix(".__init__")
        )

FIXTURES = Path(__file__).parents[2] / "fixtures"
LARGEST_SEED = 48_000 if {"nsight-export", "nvprof-database", "cubex"}.intersection(sys.argv) else 6000
READERS = {
    "tau-text": ("profile.0.0.0", "tau", "text"),
    "tau-merged": ("tauprofile.xml", "tau", "merged"),
    "tau-snapshot": ("snapshot.0.0.0", "tau", "snapshot"),
    "tau-packed": ("run.ppk", "tau", "packed"),
    "pgprof-text": ("pgprof.out", "pgprof", "text"),
    "pgprof-tagged": ("pgprof.out", "pgprof", "tagged"),
    "trace": ("trace.json", "trace", None),
    "cuda-log": ("cuda_profile_0.log", "cuda-log", None),
    "nsight-report": ("report.nsys-rep", "nsight", "report"),
    "nsight-stream": ("report.qdstrm", "nsight", "stream"),
    "nsight-export": ("report.sqlite", "nsight", "export"),
    "nvprof-database": ("timeline.nvvp", "nvprof", "database"),
    "nsys-stats": ("job.out", "nsys-stats", None),
    "cubex": ("profile.cubex", "cubex", None),
    **{name: ("job.out", name, None) for name in ("acc-time", "nvprof", "job-log", "ddt", "reframe", "ptx")},
}


def seed(folder, format, layout):
    for path in FIXTURES.rglob("*"):
        if path.is_file() and path.stat().st_size <= LARGEST_SEED:
            found = profrepair.check(path).profiles
            if any(each.format == format and layout in (None, each.layout) for each in found):
                content = path.read_bytes()
                if layout == "packed" and path.parent.name == "constructed":
                    content = gzip.decompress(content)
                (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


def try_input(path, content):
    path.write_bytes(content)
    report = profrepair.check(path)
    if report.problems:
        return
    for format in {profile.format for profile in report.profiles}:
        with contextlib.suppress(NotLoadableError):
            profrepair.load(path, format=format)
    if any(finding.fix for finding in report.findings):
        assert not profrepair.fix(path, unsafe=True, diff=True).problems


def main(program, reader, corpus, *flags):
    name, format, layout = READERS[reader]
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", profrepair.DamagedProfileWarning)
    if not Path(corpus).exists():
        Path(corpus).mkdir(parents=True)
        seed(Path(corpus), format, layout)
    with tempfile.TemporaryDirectory() as folder:
        arguments = [program, corpus, "-timeout=20", f"-max_len={LARGEST_SEED}", *flags]
        atheris.Setup(arguments, lambda content: try_input(Path(folder) / name, content))
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv)
