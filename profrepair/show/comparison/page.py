"""A comparison as one page that works offline. It shares its style and its flame graph with the page of `show`."""

from collections import Counter
from typing import Any

from profrepair.analysis.comparison.profiles import ProfileComparison
from profrepair.analysis.comparison.stacks import SMALLER, compared_stacks
from profrepair.analysis.stacks import GAP
from profrepair.core.comparison import Change, ComparedProfile, Comparison
from profrepair.core.text import printable, shorten
from profrepair.names.display import fitted
from profrepair.show.comparison import wording
from profrepair.show.comparison.wording import Section
from profrepair.show.page.document import SHARED, assemble

_OWN = "profrepair.show.comparison"
_SCRIPTS = (
    (SHARED, "dom"),
    (SHARED, "figures"),
    (SHARED, "flame_graph"),
    (_OWN, "changes"),
    (_OWN, "flame"),
    (_OWN, "main"),
)
# For the whole page. Each profile gets its part, and at least the lesser figure.
_MOST_ROWS, _LEAST_ROWS = 4_000, 50
_MOST_STACKS, _LEAST_STACKS = 3_000, 50
_LONGEST_NAME = 600


class Page:
    """Collects the flame graphs while the runs are in memory."""

    def __init__(self, profile_count: int) -> None:
        self._most_stacks = max(_MOST_STACKS // max(profile_count, 1), _LEAST_STACKS)
        self._most_rows = max(_MOST_ROWS // max(profile_count, 1), _LEAST_ROWS)
        self._flames: dict[str, list[dict[str, Any]]] = {}

    def add(self, result: ProfileComparison) -> None:
        self._flames[result.name] = [
            {
                **each._asdict(),
                "unit": result.runs[0].profile.metrics[result.metrics[each.side][0]].unit,
                "frames": [fitted(name, 120) for name in each.frames],
                "gaps": [at for at, name in enumerate(each.frames) if name in (GAP, SMALLER)],
                "note": printable(each.note),
            }
            for each in compared_stacks(result, self._most_stacks)
        ]

    def document(self, comparison: Comparison, title: str) -> bytes:
        sections = wording.sections(comparison)
        content = {
            "status": comparison.exit_status,
            "headline": list(map(printable, wording.headline(comparison, sections))),
            "problems": [printable(f"{each.path}: {each.message}") for each in comparison.problems],
            "profiles": list(map(self._profile, sections)),
        }
        return assemble(title, content, _OWN, _SCRIPTS)

    def _profile(self, section: Section) -> dict[str, Any]:
        profile, rows = section.profile, [*section.rows, *section.samples]
        counts = Counter(row.side for row in rows)
        return {
            "name": printable(profile.name),
            "verdict": profile.verdict,
            "outcome": wording.OUTCOMES[profile.verdict],
            "basis": printable(wording.basis(profile)),
            "rule": wording.rule_of(profile),
            "reasons": [printable(wording.sentence(reason)) for reason in profile.reasons],
            "notes": [printable(wording.sentence(note)) for note in profile.notes],
            "isScaling": bool(profile.scaling),
            "spreadOver": profile.spread_over,
            "maxSlowdown": profile.max_slowdown / 100,
            "minChange": profile.min_change / 100,
            "totals": [_row(total, profile) for total in section.totals],
            "sides": [
                {
                    "side": side,
                    "count": counts[side],
                    "rows": [_row(row, profile) for row in self._largest([row for row in rows if row.side == side])],
                    "remark": wording.SAMPLES_REMARK if side == "samples" and section.samples else "",
                }
                for side in sorted(counts, key=["device", "host", "samples"].index)
            ],
            "flames": self._flames.get(profile.name, []),
        }

    def _largest(self, rows: list[Change]) -> list[Change]:
        return sorted(rows, key=lambda row: row.verdict != "slower")[: self._most_rows]


def _row(change: Change, profile: ComparedProfile) -> dict[str, Any]:
    figures = {
        name: [getattr(change, f"{run}{suffix}") for run in ("baseline", "new")]
        for name, suffix in (
            ("value", ""),
            ("calls", "_calls"),
            ("perCall", "_per_call"),
            ("mean", "_mean"),
            ("maximum", "_maximum"),
        )
    }
    return {
        **figures,
        "name": shorten(change.name, _LONGEST_NAME),
        "fullName": printable(shorten(change.full_name, _LONGEST_NAME)),
        "side": change.side,
        "metric": printable(change.metric),
        "unit": change.unit,
        "verdict": wording.verdict_of(change),
        "change": wording.growth(change),
        "causes": wording.causes_of(change),
        "range": [change.baseline_lowest, change.baseline_highest],
        "isAmbiguous": change.is_ambiguous,
        "speedUp": change.speed_up,
        "efficiency": change.efficiency,
    }
