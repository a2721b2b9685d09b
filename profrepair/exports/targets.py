"""The targets of `convert`."""

from collections.abc import Callable, Iterator, Sequence

from profrepair.errors import ProfrepairError
from profrepair.exports.analysis import choosing
from profrepair.exports.conversion import Conversion
from profrepair.exports.csv_export import to_csv
from profrepair.exports.json_export import to_json
from profrepair.exports.perfetto import to_perfetto
from profrepair.exports.pprof import to_pprof
from profrepair.exports.speedscope import to_speedscope
from profrepair.exports.tau import to_tau
from profrepair.model import Profile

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
    profile, notes = choosing.with_threads(profile, threads), []
    if target != "json" and (summary := choosing.summary_as_thread(profile)):
        profile = summary
        notes.append(choosing.ONLY_A_SUMMARY)
    if target == "csv" and not any(len(thread.timers) or len(thread.events) for thread in profile.threads):
        notes.append(f"{profile.path} holds no measurements, so there are no rows")
    return Conversion(profile, None if metric is None else choosing.metric_named(profile, metric), of_samples, notes)
