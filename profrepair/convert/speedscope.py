"""speedscope's own file format: one sampled profile for each thread, in which a stack's weight is its value."""

from collections.abc import Iterator

import orjson

from profrepair.analysis.selection import label_of
from profrepair.analysis.stacks import Frame
from profrepair.convert.conversion import Conversion, Part
from profrepair.core.errors import ProfrepairError
from profrepair.core.text import listed, printable
from profrepair.core.version import __version__
from profrepair.model.totals import Totals, usual_metric

# speedscope recognises its files by this string, and fetches nothing from it.
_SCHEMA = "https://www.speedscope.app/file-format-schema.json"


def to_speedscope(conversion: Conversion) -> Iterator[bytes]:
    profile, stacks = conversion.profile, conversion.stacks()
    metric = usual_metric(profile, Totals(profile).cells) if conversion.metric is None else conversion.metric
    weighed = [] if metric is None else [(thread, stacks.of(thread)) for thread in profile.threads]
    if metric is None or not any((found.values[:, metric] > 0).any() for _, found in weighed):
        raise ProfrepairError(f"{profile.path}: it has no measured values for speedscope to draw; try --to json")
    name, unit = profile.metrics[metric].name, profile.metrics[metric].unit
    if others := [each.name for each in profile.metrics if each.name != name and not each.role.is_extreme]:
        conversion.notes.append(f"speedscope shows one metric, here {name}; --metric picks {listed(others)} instead")
    if any((found.values[:, metric] < 0).any() for _, found in weighed):
        conversion.notes.append("negative values are left out, because speedscope refuses them")
    conversion.note_depth(stacks)
    conversion.leave_out("speedscope", Part, "numbers of calls")
    head = {
        "$schema": _SCHEMA,
        "exporter": f"profrepair {__version__}",
        "name": printable(" - ".join(filter(None, [profile.path, conversion.doubts()]))),
        "shared": {"frames": list(map(_frame, stacks.frames))},
    }
    yield orjson.dumps(head).removesuffix(b"}") + b',"profiles":['
    separator = b"\n"
    for thread, found in weighed:
        if (drawn := found.values[:, metric] > 0).any():
            weights = found.values[drawn, metric].tolist()
            yield separator + orjson.dumps(
                {
                    "type": "sampled",
                    "name": printable(f"{name}, thread {label_of(thread)}"),
                    "unit": "microseconds" if unit == "us" else "none",
                    "startValue": 0,
                    "endValue": sum(weights),
                    "samples": list(map(stacks.frames_of, found.stacks[drawn].tolist())),
                    "weights": weights,
                }
            )
            separator = b",\n"
    yield b"\n]}\n"


def _frame(frame: Frame) -> dict[str, str | int]:
    fields = {"name": frame.title, "file": frame.file and printable(frame.file), "line": frame.line}
    return {key: value for key, value in fields.items() if value}
