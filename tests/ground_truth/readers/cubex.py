"""A row of a `.cubex` is the values of one metric under one row number, or one call path or location of its anchor."""

import contextlib
import gzip
import re
import struct
import zlib
from xml.etree import ElementTree

from tests.ground_truth.layout import Layout, Row


def members(data):
    """Whatever follows a header, wherever that stands."""
    for found in re.finditer(rb"ustar", data):
        start = found.start() - 257
        with contextlib.suppress(ValueError):
            size = int(data[start + 124 : start + 135], 8)
            yield data[start : start + 100].partition(b"\0")[0], data[start + 512 : start + 512 + size]


def anchor_of(content):
    with contextlib.suppress(ElementTree.ParseError, OSError, EOFError, zlib.error, LookupError, ValueError):
        return ElementTree.fromstring(gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content)


def call_paths(element, names, above=""):
    for cnode in element.findall("cnode"):
        yield (path := f"{above}/{names.get(cnode.get('calleeId'))}")
        yield from call_paths(cnode, names, path)


def value_rows(index, data, row_bytes):
    order = "<" if index[11:12] == b"\1" else ">"
    with contextlib.suppress(struct.error):
        numbers = struct.unpack_from(f"{order}{struct.unpack_from(f'{order}I', index, 18)[0]}I", index, 22)
        for position, number in enumerate(numbers):
            row = data[10 + position * row_bytes :][:row_bytes] if data.startswith(b"CUBEX.DATA") else b""
            if data.startswith(b"ZCUBEX.DATA"):
                (count,) = struct.unpack_from(f"{order}Q", data, 11)
                _, start, size = struct.unpack_from(f"{order}3Q", data, 19 + 24 * position)
                with contextlib.suppress(zlib.error):
                    row = zlib.decompress(data[19 + 24 * count + start :][:size])
            if len(row) == row_bytes:
                yield number, row


def rows(data):
    found = dict(members(data))
    anchor = anchor_of(found.get(b"anchor.xml", b""))
    if anchor is None or (program := anchor.find("program")) is None:
        return
    names = {region.get("id"): region.findtext("name") for region in program.iter("region")}
    yield from (Row("call path", path.encode(), (at,)) for at, path in enumerate(call_paths(program, names)))
    locations = [f"{each.findtext('name')} {each.findtext('rank')}" for each in anchor.iter("location")]
    yield from (Row("location", name.encode(), (at,)) for at, name in enumerate(locations))
    for metric in anchor.iter("metric"):
        stem = f"{'ghost_' * (metric.get('viztype') == 'GHOST')}{metric.get('id')}".encode()
        index, values = found.get(stem + b".index", b""), found.get(stem + b".data", b"")
        for number, row in value_rows(index, values, 8 * len(locations)):
            yield Row("values", f"{metric.findtext('uniq_name')} {number}".encode(), (row,))


def is_one(data):
    return data.startswith(b"ustar", 257) and b"CUBEX.INDEX" in data


LAYOUTS = {"cubex": Layout("profile.cubex", is_one, rows)}
