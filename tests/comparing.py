"""Runs to compare: the recorded ones, and TAU files written by hand."""

from tests.packing import saved
from tests.support import FIXTURES

COMPARE = FIXTURES / "compare"
TAU, NSYS, GENERATED, REPEATS = (COMPARE / name for name in ("tau", "nsys", "generated", "repeats"))


def tau_text(rows, metric="TIME", **metadata):
    """`rows` gives each name's self time, or its calls and its self time."""
    values = {name: value if isinstance(value, tuple) else (1, value) for name, value in rows.items()}
    attributes = "".join(
        f"<attribute><name>{key}</name><value>{text}</value></attribute>" for key, text in metadata.items()
    )
    lines = [
        f"{len(rows)} templated_functions_MULTI_{metric}",
        f"# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{attributes}</metadata>",
        *(
            f'"{name}" {calls} 0 {time} {time} 0 GROUP="{"TAU_CALLPATH" if "=>" in name else "TAU_DEFAULT"}" '
            for name, (calls, time) in values.items()
        ),
        "0 aggregates",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def tau_run(folder, *ranks, **options):
    for rank, rows in enumerate(ranks):
        saved(folder / f"profile.{rank}.0.0", tau_text(rows, **options))
    return folder


def verdicts(comparison):
    """Those that are not `same`, by name."""
    return {each.name: each.verdict for each in (*comparison.rows, *comparison.totals) if each.verdict != "same"}


def row(comparison, name):
    (found,) = (each for each in (*comparison.rows, *comparison.totals) if each.name == name)
    return found


def slowed_row(comparison):
    """The routine or the kernel that has more work in the `slower` runs of `REPEATS`."""
    (found,) = (each for each in comparison.rows if each.name == "precondition" or "Gelu" in each.name)
    return found


def said(comparison):
    """All notes, reasons and problems."""
    lines = [line for each in comparison.profiles for line in (*each.reasons, *each.notes)]
    return "\n".join([*lines, *(f"{each.path}: {each.message}" for each in comparison.problems)])
