"""Pairs the data of each metric with its index, and decides which of them can be read."""

import re
from collections.abc import Iterable

import numpy as np

from profrepair.core.findings import Rule
from profrepair.core.repairs import Edit, Mark, MarkKind, safe, unsafe
from profrepair.core.text import plural, shorten
from profrepair.formats.api.common_rules import CUT_SHORT, WRONG_COUNT
from profrepair.formats.cubex import meaning, rules
from profrepair.formats.cubex.anchor import Anchor, AnchorError, Indexes, Metric
from profrepair.formats.cubex.container import END_BYTES, Archive, Member, new_member
from profrepair.formats.cubex.defects import Defects
from profrepair.formats.cubex.rows import (
    PACKED_MAGIC,
    PLAIN_MAGIC,
    Index,
    PackedRows,
    PlainRows,
    Rows,
    is_understood,
    read_index,
    row_bytes,
)

_LOST_ROWS = re.compile(r"\(id (\d{1,10})\) lost \d+ of its \d+ rows$")


def metrics_with_lost_rows(marks: Iterable[Mark]) -> set[int]:
    """After a repair, only its mark tells a lost row from one that was left out because it is zero."""
    found = (_LOST_ROWS.search(mark.text) for mark in marks)
    return {int(each[1]) for each in found if each}


def title(metric: Metric) -> str:
    return f"the metric {shorten(metric.name, 60)}"


def title_in_a_mark(metric: Metric) -> str:
    """Names may be cut or alike, so the reader goes by the id."""
    return f"{title(metric)} (id {metric.id})"


class MetricMembers:
    def __init__(self, archive: Archive, anchor: Anchor, by_name: dict[str, Member], defects: Defects) -> None:
        self.readable: list[Rows] = []
        self.replaced: set[int] = set()
        """The starts of the members that a repair drops or rewrites."""
        self._archive, self._anchor, self._by_name, self._defects = archive, anchor, by_name, defects
        self._indexes = {
            metric: read_index(archive, member, len(anchor.tree))
            for metric in anchor.metrics
            if metric.is_stored and (member := self._index_member(metric))
        }
        self._refuse_foreign_anchor()
        for metric in (metric for metric in anchor.metrics if metric.is_stored):
            self._pair(metric)

    def check_presence(self, marks: Iterable[Mark]) -> None:
        """Score-P always writes these two. Any other metric may have no members."""
        is_explained = self._defects or any(mark.kind is not MarkKind.ESTIMATED for mark in marks)
        if is_explained or not self._anchor.is_from_score_p or not len(self._anchor.tree):
            return
        for metric in self._anchor.metrics:
            is_needed = metric.is_stored and (meaning.is_time(metric) or meaning.counts_calls(metric))
            if is_needed and metric not in self._indexes:
                self._defects.add(rules.BROKEN_MEMBER, f"the data and the index of {title(metric)} are missing")

    def check_rows(self, rows: Rows, whole: Indexes, repairing: bool) -> None:
        """`whole` holds the positions of the rows that could be read."""
        metric, member, declared = rows.metric, rows.member, len(rows.index.rows)
        index_member = self._index_member(metric)
        assert index_member is not None
        if not len(whole):
            message = f"{title(metric)} has no whole row" if declared else f"the index of {title(metric)} is empty"
            self._drop(metric, message, is_safe=member.size < rows.row_bytes + len(PLAIN_MAGIC) or member.is_cut)
        elif len(whole) < declared or member.present_bytes < member.size:
            index = Index(rows.index.byte_order, rows.index.rows[whole])
            edits = [*rows.keeping(whole), index_member.replaced(index.encoded())] if repairing else []
            lost = f"{title_in_a_mark(metric)} lost {declared - len(whole)} of its {declared} rows"
            repair = safe("kept the whole rows of a metric, and shortened its index", *edits, lost=lost)
            message = f"the index of {title(metric)} lists {plural(declared, 'row')}, but only {len(whole):,} are whole"
            self._defects.add(CUT_SHORT if member.is_cut else WRONG_COUNT, message, repair)
            self.replaced |= {member.start, index_member.start}
        elif (
            isinstance(rows, PackedRows)
            and not rows.is_in_order
            and not member.is_displaced
            and not (member.is_last and self._is_archive_cut)
        ):
            edits = rows.keeping(whole) if repairing else []
            repair = safe("stored the compressed rows in order", *edits, proof="every row passed its zlib checksum")
            self._defects.add(rules.UNORDERED_COMPRESSED_ROWS, f"the rows of {title(metric)} are out of order", repair)

    def _index_member(self, metric: Metric) -> Member | None:
        return self._by_name.get(f"{metric.stem}.index")

    def _data_member(self, metric: Metric) -> Member | None:
        return self._by_name.get(f"{metric.stem}.data")

    def _is_plain(self, data: Member) -> bool:
        return self._archive.content(data, len(PLAIN_MAGIC)) == PLAIN_MAGIC

    @property
    def _is_archive_cut(self) -> bool:
        return self._archive.size < self._archive.members[-1].padded_end + END_BYTES

    def _refuse_foreign_anchor(self) -> None:
        """Where all metrics agree on another number of locations, no row is missing: the anchor is the odd one."""
        widths = [
            (data.size - len(PLAIN_MAGIC)) / (len(index.rows) * row_bytes(metric, 1))
            for metric, index in self._indexes.items()
            if index and len(index.rows) and is_understood(metric)
            if (data := self._data_member(metric)) and self._is_plain(data)
        ]
        locations = len(self._anchor.locations)
        if len(widths) > 1 and len(set(widths)) == 1 and widths[0].is_integer() and widths[0] not in (0, locations):
            has = plural(locations, "location")
            raise AnchorError(f"has {has}, but all values are for {widths[0]:,.0f}, so it is that of another run")

    def _pair(self, metric: Metric) -> None:
        data, index, index_member = self._data_member(metric), self._indexes.get(metric), self._index_member(metric)
        if data is None:
            if index_member:
                self._drop(metric, f"{title(metric)} has an index and no data", is_safe=True)
        elif index is None:
            self._lacks_index(metric, data, index_member)
        elif not is_understood(metric):
            if data.is_displaced or data.is_cut:
                self._drop(metric, f"the data of {title(metric)} is not whole", is_safe=False)
        elif self._is_plain(data):
            self._add_plain(PlainRows(self._archive, metric, data, index, len(self._anchor.locations)))
        elif self._archive.content(data, len(PACKED_MAGIC)) == PACKED_MAGIC and (
            packed := PackedRows.of(Rows(self._archive, metric, data, index, len(self._anchor.locations)))
        ):
            self.readable.append(packed)
        else:
            self._drop(metric, f"the start of the data of {title(metric)} is damaged", is_safe=self._is_tiny(data))

    def _add_plain(self, rows: PlainRows) -> None:
        data, declared = rows.member, len(rows.index.rows)
        if data.is_displaced:
            message = f"bytes were lost or added in or after the data of {title(rows.metric)}"
            self._drop(rows.metric, f"{message}, so its values may have moved", is_safe=self._is_tiny(data))
        elif data.size > len(PLAIN_MAGIC) + declared * rows.row_bytes:
            message = f"{title(rows.metric)} has more values than the {plural(declared, 'row')} of its index"
            self._drop(rows.metric, message, is_safe=False, rule=WRONG_COUNT)
        else:
            self.readable.append(rows)

    def _lacks_index(self, metric: Metric, data: Member, index_member: Member | None) -> None:
        is_cut = self._is_archive_cut and (index_member or data).is_last and (not index_member or index_member.is_cut)
        if is_cut:
            self._drop(metric, f"it is cut short, in the members of {title(metric)}", is_safe=True, rule=CUT_SHORT)
            return
        message = f"the index of {title(metric)} is {'damaged' if index_member else 'missing'}"
        nodes, other = len(self._anchor.tree), next(filter(None, self._indexes.values()), None)
        has_every_row = (
            is_understood(metric)
            and self._is_plain(data)
            and not data.is_displaced
            and data.present_bytes == len(PLAIN_MAGIC) + nodes * row_bytes(metric, len(self._anchor.locations))
        )
        if not (has_every_row and other and nodes):
            self._drop(metric, message, is_safe=self._is_tiny(data))
            return
        content = Index(other.byte_order, np.arange(nodes)).encoded()
        if index_member:
            edit = index_member.replaced(content)
            self.replaced.add(index_member.start)
        else:
            edit = Edit(data.start, data.start, new_member(f"{metric.stem}.index", content))
        doubt = f"the index of {title_in_a_mark(metric)} was made anew, for rows in the usual order"
        self._defects.add(rules.BROKEN_MEMBER, message, unsafe("made a new index for a metric", edit, estimated=doubt))

    @staticmethod
    def _is_tiny(data: Member) -> bool:
        """All that it owns is too short for one value."""
        return data.end - data.offset <= len(PACKED_MAGIC) or (data.size <= len(PACKED_MAGIC) and not data.is_displaced)

    def _drop(self, metric: Metric, message: str, is_safe: bool, rule: Rule = rules.BROKEN_MEMBER) -> None:
        members = list(filter(None, (self._data_member(metric), self._index_member(metric))))
        self.replaced |= {member.start for member in members}
        # What follows a member up to the next header may be another metric, whose header is damaged.
        is_safe &= not any(member.end > member.padded_end + END_BYTES * member.is_last for member in members)
        edits, lost = (member.dropped() for member in members), f"the values of {title_in_a_mark(metric)} are gone"
        self._defects.add(rule, message, (safe if is_safe else unsafe)("dropped a metric", *edits, lost=lost))
