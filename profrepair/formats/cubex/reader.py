"""Reads a `.cubex`, which Score-P, Scalasca and Cube's tools write. docs/formats/cubex.md gives the layout.

Ignored: topologies, `remapping.spec`, the formulas of derived metrics, and values that are not single numbers.
"""

from functools import partial
from typing import BinaryIO

import numpy as np

from profrepair.core.repairs import Edit, safe
from profrepair.core.text import listed, plural
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.common_rules import CUT_SHORT, EMPTY_FILE, IMPOSSIBLE_VALUE
from profrepair.formats.api.format import Overview
from profrepair.formats.api.reading import Reading
from profrepair.formats.cubex import archive_checks, marks, meaning, rules
from profrepair.formats.cubex.anchor import Anchor, AnchorError, Indexes, parse_anchor, refuse_large_anchor
from profrepair.formats.cubex.archive_checks import ANCHOR_NAME
from profrepair.formats.cubex.container import END_BYTES, Archive, Member
from profrepair.formats.cubex.defects import Defects
from profrepair.formats.cubex.loading import Loader
from profrepair.formats.cubex.metric_checks import MetricMembers, metrics_with_lost_rows
from profrepair.formats.cubex.rows import Rows, is_understood
from profrepair.formats.cubex.values import ImpossibleValues, Kernels, Relations
from profrepair.formats.cubex.viewer_limits import check_viewers

_NO_REPAIR = "Check the job's time limit and disk quota. Nothing can be recovered without the names and the call tree."
_UNREADABLE = "ParaProf hangs, and pyCubexR raises ReadError."


def read_cubex(file: BinaryIO, reading: Reading) -> None:
    reading.summary = Overview()
    archive, defects = Archive(file), Defects()
    if not archive.size:
        reading.flag(EMPTY_FILE, "the file is empty")
        return
    by_name = archive_checks.current_members(archive, defects)
    reading.marks = marks.read_marks(archive)
    try:
        anchor = _read_anchor(archive, by_name.get(ANCHOR_NAME))
        members = MetricMembers(archive, anchor, by_name, defects)
    except AnchorError as error:
        _flag_anchor(archive, by_name.get(ANCHOR_NAME), error, reading)
        return
    reading.holds_no_records()
    reading.place_marks = partial(marks.place_marks, marks.free_name(archive), by_name[ANCHOR_NAME].start)
    # Damaged values overflow, and the findings say so.
    with np.errstate(all="ignore"):
        _Profile(archive, anchor, by_name, members, defects, reading).read()


def _read_anchor(archive: Archive, member: Member | None) -> Anchor:
    if member is None:
        raise AnchorError("is missing")
    refuse_large_anchor(member.present_bytes)
    anchor = parse_anchor(archive.content(member, member.size))
    # Only its last line end may be missing.
    if member.size - member.present_bytes > member.is_cut or (member.is_displaced and not anchor.ends_as_written):
        raise AnchorError("has lost or gained bytes")
    if not anchor.locations:
        raise AnchorError("has no locations")
    return anchor


def _flag_anchor(archive: Archive, member: Member | None, error: AnchorError, reading: Reading) -> None:
    last = archive.members[-1] if archive.members else None
    if member and member.is_cut:
        place = f"in {ANCHOR_NAME}"
    elif member is None and (last is None or archive.size < last.padded_end + END_BYTES):
        place = f"before {ANCHOR_NAME}"
    else:
        reading.flag(rules.BROKEN_ANCHOR, f"{ANCHOR_NAME} {error}")
        return
    message = f"it is cut short {place}, which holds all names and the call tree"
    reading.flag(CUT_SHORT, message, effect=_UNREADABLE, remedy=_NO_REPAIR)


class _Profile:
    """The reading of a file whose anchor is whole."""

    def __init__(
        self,
        archive: Archive,
        anchor: Anchor,
        by_name: dict[str, Member],
        members: MetricMembers,
        defects: Defects,
        reading: Reading,
    ) -> None:
        self._archive, self._anchor, self._by_name = archive, anchor, by_name
        self._members, self._defects, self._reading = members, defects, reading
        self._relations, self._kernels = Relations(anchor), Kernels(anchor)
        self._impossible: list[ImpossibleValues] = []
        self._loader = Loader(anchor, [rows.metric for rows in members.readable]) if reading.builder else None

    def read(self) -> None:
        anchor, reading = self._anchor, self._reading
        lost_rows = metrics_with_lost_rows(reading.marks)
        for rows in sorted(self._members.readable, key=lambda rows: not meaning.counts_calls(rows.metric)):
            whole = self._read_rows(rows)
            self._members.check_rows(rows, whole, reading.repairing)
            if len(whole) < len(rows.index.rows):
                lost_rows.add(rows.metric.id)
            if self._loader:
                self._loader.end_metric(rows.metric, rows.metric.id in lost_rows)
        self._check_archive()
        # Last, so that where two repairs rewrite one member, that of its structure is made first.
        for impossible in self._impossible:
            impossible.flag(reading)
        # A known loss breaks the relations too, and has been reported.
        if not lost_rows and not reading.marks and not reading.has_flagged(IMPOSSIBLE_VALUE):
            self._relations.flag(reading)
        self._note_collapse()
        check_viewers(anchor, self._by_name, reading)
        reading.summary = Overview(
            kernels=list(self._kernels.times()),
            ranks=len({group.rank for group in anchor.groups if group.type == "process"}),
            has_gpu_data=bool(self._kernels.regions),
            executable=meaning.executable_of(anchor),
        )
        if reading.builder and self._loader:
            self._loader.finish(reading.builder, self._kernels.regions)
            self._add_metadata(reading.builder)

    def _read_rows(self, rows: Rows) -> Indexes:
        """Gives the positions of the whole rows."""
        metric, reading = rows.metric, self._reading
        nodes_of_positions = self._anchor.tree.nodes_of_rows(metric)[rows.index.rows]
        impossible = ImpossibleValues(self._anchor, rows, reading.repairing)
        whole = [np.empty(0, np.intp)]
        for batch in rows.batches():
            nodes = nodes_of_positions[batch.positions]
            whole.append(batch.positions)
            impossible.feed(nodes, batch)
            self._relations.feed(metric, nodes, batch)
            self._kernels.feed(metric, nodes, batch)
            if self._loader:
                self._loader.feed(metric, nodes, batch)
            if reading.repairing:
                reading.checksum_values(np.column_stack([nodes, batch.values]), f"metric {metric.id}")
        self._impossible.append(impossible)
        return np.concatenate(whole)

    def _check_archive(self) -> None:
        archive, defects, last = self._archive, self._defects, self._archive.members[-1]
        kept = [member for member in self._by_name.values() if member.start not in self._members.replaced]
        if (anchor_member := self._by_name[ANCHOR_NAME]).is_cut:
            kept.remove(anchor_member)
            ending = Edit(archive.size, archive.size, b"\n")
            repair = safe("added the last line end of the anchor", ending, proof="the anchor's XML is whole")
            defects.add(rules.MISSING_TAR_END, f"it ends right after the last tag of {ANCHOR_NAME}", repair)
        archive_checks.check_gaps(archive, kept, defects)
        if last in kept and not last.is_cut:
            archive_checks.check_end(archive, self._anchor, self._by_name, defects)
        self._members.check_presence(self._reading.marks)
        archive_checks.check_checksums(archive, defects)
        defects.flag(self._reading)

    def _note_collapse(self) -> None:
        regions = self._anchor.regions
        collapsed = {at for at, each in enumerate(regions) if each.name == meaning.COLLAPSE and each.role != "function"}
        if count := sum(region in collapsed for region in self._anchor.tree.regions) if collapsed else 0:
            where = plural(count, "place")
            message = f"the calls below SCOREP_PROFILING_MAX_CALLPATH_DEPTH were merged into COLLAPSE, in {where}"
            self._reading.flag(rules.COLLAPSED_CALL_PATHS, message)

    def _add_metadata(self, builder: ProfileBuilder) -> None:
        anchor = self._anchor
        builder.metadata.update(anchor.attributes)
        if executable := meaning.executable_of(anchor):
            builder.metadata["Executable"] = executable
        unread = [
            f"{each.name} ({each.value_type if each.is_stored else 'derived'})"
            for each in anchor.metrics
            if not each.is_stored or (not is_understood(each) and f"{each.stem}.data" in self._by_name)
        ]
        if unread:
            builder.metadata["Metrics not read"] = listed(unread, len(unread))
