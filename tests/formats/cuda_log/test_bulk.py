"""The bulk path and the line reader agree, on sound logs and on damaged ones."""

import io
import random
import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profrepair.core.repairs import unpacked
from profrepair.engine.input.log_scan import scan
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.cuda_log import FORMATS, reader
from profrepair.formats.cuda_log.grammar import Grammar
from profrepair.formats.textio import lines
from tests.formats.cuda_log.samples import LOGS, header_and_rows

NAMES = [b"k", b"k1", b"k2", b"memcopy", b"_ZN6thrust" + b"6detail" * 12, b"f<a<b> >", b"f(float (*) [3], int)", b"9k"]
JUNK = [
    b"",
    b"0",
    b"-",
    b".",
    b",",
    b" ",
    b"]",
    b"[",
    b">",
    b"\n",
    b"\r",
    b"\0",
    b"e",
    b"G",
    b":",
    b"\xc2\xa0",
    b"\xff",
]
STYLES = [
    lambda number, line: line,
    lambda number, line: line,
    lambda number, line: line.replace(b"\n", b"\r\n"),
    lambda number, line: b"%4d %b" % (number * 7, line),
    lambda number, line: b"> " + line.replace(b"[ ", b"[ > "),
    lambda number, line: line.replace(b".", b",") if number > 5 else line,
    lambda number, line: re.sub(rb"\.?0+(?=[,\n])", b"", line).replace(b",", b";").replace(b"\n", b";\n"),
    lambda number, line: b"step %d %b" % (number, line) if number > 8 else line,
]


def varied_row(rng, row):
    def number(match):
        whole = str(rng.randrange(10 ** rng.choice([1, 2, 4, 5, 9, 12, 18]))).encode()
        sign = b"-" if rng.random() < 0.01 else b""
        return b"nan" if rng.random() < 0.005 else sign + whole + (b".%03d" % rng.randrange(1000) if match[1] else b"")

    row = re.sub(rb"(?<![\w.])\d{1,8}(\.\d+)?(?![\w.])", number, row)
    row = re.sub(rb"\b13e2\w{12}", lambda _: b"%x" % rng.getrandbits(rng.choice([61, 61, 63, 30])), row)
    return re.sub(rb"_Z4stepPfi|relax", lambda match: rng.choice([match[0], *NAMES]), row)


def made_up_file(rng):
    style, text = rng.choice(STYLES), []
    for _ in range(rng.choice([1, 1, 2])):
        header, rows = header_and_rows(rng.choice(list(LOGS.values())))
        log = header.splitlines(keepends=True) + [varied_row(rng, rng.choice(rows)) for _ in range(rng.randrange(80))]
        text += [style(number, line) for number, line in enumerate(log)]
    content = bytearray(rng.choice([b"", b"", b"$ cat log\n"]) + b"".join(text))
    for _ in range(rng.choice([0, 3, 30])):
        place = rng.randrange(len(content))
        content[place : place + rng.choice([0, 1, 1, 30])] = rng.choice([*JUNK, b"\nstep 5\n", b"\n\n"])
    return bytes(content)


def joined(operations):
    """Single edits, in order. Removals that touch do the same as one."""
    edits = []
    for edit in sorted(unpacked(operations)):
        if edits and edits[-1].end == edit.start and not edits[-1].text + edit.text:
            edit = edits.pop()._replace(end=edit.end)
        edits.append(edit)
    return edits


def outcome(content, lines_before_bulk, block_bytes):
    (format,) = FORMATS
    builder = ProfileBuilder()
    source = Source("a.log", content, io.BytesIO(content))
    with (
        mock.patch.multiple(reader, SMALL_BLOCK_BYTES=0, LINES_BEFORE_BULK=lines_before_bulk),
        mock.patch.object(lines, "BLOCK_BYTES", block_bytes),
    ):
        owner = format if format.recognises(source.name, source.head) else None
        readings = scan(source, owner, lambda it: Reading("a.log", None, True, builder if it is format else None))
    if format not in readings:
        return None
    reading = readings[format]
    findings = [
        (each.finding, each.count, [(joined(repair.operations), repair.marks) for repair in each.repairs])
        for each in reading.diagnoses
    ]
    profile = builder.build("a.log", format.name)
    kernels = [(kernel.name, kernel.launches, kernel.line) for kernel in reading.summary.kernels]
    return (
        findings,
        reading.checksum,
        list(reading.spans),
        kernels,
        profile.symbols,
        [t.launches for t in profile.threads],
    )


@given(st.integers(0, 2**32), st.sampled_from([700, 1 << 20]))
def test_both_paths_give_the_same_values_findings_and_edits(seed, block_bytes):
    content = made_up_file(random.Random(seed))
    assert outcome(content, 2, block_bytes) == outcome(content, 10**9, block_bytes)


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize("style", STYLES[1:6])
def test_few_rows_of_a_long_log_are_read_line_by_line(log, style):
    header, rows = header_and_rows(LOGS[log])
    text = [*header.splitlines(keepends=True), *rows * 1000]
    content = b"".join(style(number, line) for number, line in enumerate(text))
    with mock.patch.object(Grammar, "read", autospec=True, side_effect=Grammar.read) as read:
        *_, (launches,) = outcome(content, reader.LINES_BEFORE_BULK, 1 << 20)
    assert len(launches) == 1000 * len(rows)
    assert read.call_count < 200


def test_many_names_are_told_apart():
    header, _ = header_and_rows(LOGS["counters.csv"])
    names = [b"k" * (1 + number % 90) + b"%d" % number for number in range(6000)]
    content = header + b"".join(b"%b,1.000,2.000,3,0.500,4\n" % name for name in names * 2)
    *_, symbols, (launches,) = outcome(content, reader.LINES_BEFORE_BULK, 1 << 20)
    assert [symbol.name.encode() for symbol in symbols] == names
    assert np.array_equal(launches.symbol, [*range(6000)] * 2)
