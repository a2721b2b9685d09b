"""The targets of `convert`."""

from collections.abc import Callable, Iterator, Sequence

from profrepair.analysis import selection
from profrepair.convert.conversion import Conversion
from profrepair.convert.csv_export import to_csv
from profrepair.convert.json_export import to_json
from profrepair.convert.perfetto import to_perfetto
from profrepair.convert.pprof import to_pprof
from profrepair.convert.speedscope import to_speedscope
from profrepair.convert.tau import to_tau
from profrepair.core.errors import ProfrepairError
from profrepair.model import Profile
from profrepair.model.profile import summary_as_thread
from profrepair.model.totals import metric_named

__all__ = ["FILES", "prepare", "to_tau"]

FILES: dict[str, Callable[[Conversion], Iterator[bytes]]] = {
    "json": to_json,
    "csv": to_csv,
    "speedscope": to_speedscope,
    "pprof": to_pprof,
    "perfetto": to_perfetto,
}
"""Those that are one file."""


def prepare(profile: Profile, target: str, threads: Sequence[str], metric: str | None, of_samples: bool) -> Conversion:
    if metric is not None and target not in ("speedscope", "pprof"):
        raise ProfrepairError("--metric goes with speedscope and pprof; the other formats hold every metric")
    profile, notes = selection.with_threads(profile, threads), []
    if target != "json" and (summary := summary_as_thread(profile)):
        profile = summary
        notes.append(selection.ONLY_A_SUMMARY)
    if target == "csv" and not any(len(thread.timers) or len(thread.events) for thread in profile.threads):
        notes.append(f"{profile.path} holds no measurements, so there are no rows")
    return Conversion(profile, None if metric is None else metric_named(profile, metric), of_samples, notes)
