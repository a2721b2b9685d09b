"""Reads a pgprof.out of either layout, and reports the damage to its bytes."""

from collections import defaultdict

from profrepair.formats.api.reading import Reading
from profrepair.formats.pgprof import counts, cuts, line_repairs
from profrepair.formats.pgprof.document import Document
from profrepair.formats.pgprof.records import Contents
from profrepair.formats.pgprof.scanning import Scan
from profrepair.formats.pgprof.tagged import TaggedReader


def read_contents(document: Document, reading: Reading) -> Contents:
    scan = Scan(document)
    _checksum_text_records(scan.contents, reading)
    reading.layout = "tagged" if scan.has_tags or document.data.lstrip()[:1] == b"<" else "text"
    if scan.has_tags:
        TaggedReader(document, scan.contents, reading).read(scan.blocks, scan.strays)
    line_repairs.flag_lines(scan, reading)
    cuts.flag_later_profiles(scan, reading)
    cuts.flag_end(scan, reading)
    counts.check_counts(scan.text, scan.contents, reading)
    return scan.contents


def _checksum_text_records(contents: Contents, reading: Reading) -> None:
    if not reading.repairing:
        return
    # Equal records count once, since a repeat may show only after other damage has been removed.
    rows: dict[str, set[tuple[float, ...]]] = defaultdict(set)
    for routine in contents.routines:
        first = routine.key.line
        rows["routine"].add((first, routine.calls, routine.time, routine.cost))
        for part in routine.parts:
            # With the routine's first line, so that a record that moves to another routine counts as changed.
            rows[part.kind].add((first, part.line, part.calls, part.time, part.cost))
    for kind, values in rows.items():
        reading.checksum_values(list(values), kind)
    if not rows:
        reading.holds_no_records()
