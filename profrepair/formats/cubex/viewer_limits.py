"""What ParaProf and hatchet cannot do with a valid `.cubex`. docs/formats/cubex.md says how each was seen."""

from collections import Counter
from collections.abc import Iterator

from profrepair.core.findings import Viewer
from profrepair.core.repairs import safe
from profrepair.core.text import plural, shorten
from profrepair.formats.api.collector import Collector
from profrepair.formats.cubex import meaning, rules
from profrepair.formats.cubex.anchor import Anchor
from profrepair.formats.cubex.container import Member
from profrepair.formats.cubex.rows import is_understood

_RULES = {Viewer.PARAPROF: rules.CUBEX_NOT_FOR_PARAPROF, Viewer.HATCHET: rules.CUBEX_NOT_FOR_HATCHET}
_FURTHER_TYPES_OF_PYCUBEXR = ("COMPLEX", "NDOUBLES", "RATE")
_TYPES_UNKNOWN_TO_PARAPROF = ("HISTOGRAM", "NDOUBLES", "SCALE_FUNC")


def check_viewers(anchor: Anchor, by_name: dict[str, Member], findings: Collector) -> None:
    if len(anchor.tree.roots) > 1:
        message = f"its call tree has {len(anchor.tree.roots):,} roots, and pyCubexR takes only one"
        findings.flag(rules.CUBEX_NOT_FOR_HATCHET, message)
    if findings.viewer is None or not (rule := _RULES.get(findings.viewer)):
        return
    if prefixed := [member for member in by_name.values() if member.plain_name not in (member.name, "")]:
        edits = (member.renamed(member.plain_name) for member in prefixed)
        repair = safe("took ./ off the names of members", *edits, proof="only names in tar headers change")
        remedy = "Pack the members by their bare names."
        findings.flag(rule, "the names of its members begin with ./", repair=repair, remedy=remedy)
    for message in _for_paraprof(anchor) if findings.viewer is Viewer.PARAPROF else _for_hatchet(anchor, by_name):
        findings.flag(rule, message)


def _for_paraprof(anchor: Anchor) -> Iterator[str]:
    if streams := sum(map(meaning.is_on_gpu, anchor.locations)):
        yield f"ParaProf leaves out its {plural(streams, 'GPU stream')}, and so all kernels"
    for metric in (each for each in anchor.metrics if each.value_type.startswith(_TYPES_UNKNOWN_TO_PARAPROF)):
        yield f"ParaProf fails on the type {shorten(metric.value_type, 40)} of a metric"


def _for_hatchet(anchor: Anchor, by_name: dict[str, Member]) -> Iterator[str]:
    if anchor.system_roots > 1:
        yield f"its system tree has {anchor.system_roots:,} roots, and pyCubexR takes only one"
    if len(anchor.locations) == 1 and len(anchor.tree) > len(anchor.tree.roots):
        yield "it has a single location, on which hatchet raises an AttributeError"
    if any(group.type != "process" for group in anchor.groups):
        yield "hatchet takes its GPU contexts for further ranks"
    elif len(set(Counter(location.group for location in anchor.locations).values())) > 1:
        yield "its ranks differ in their number of locations, so hatchet puts values on the wrong ranks"
    for metric in (each for each in anchor.metrics if not each.is_nested and f"{each.id}.index" in by_name):
        if not is_understood(metric) and not metric.value_type.startswith(_FURTHER_TYPES_OF_PYCUBEXR):
            yield f"pyCubexR does not know the type {shorten(metric.value_type, 40)} of a metric"
