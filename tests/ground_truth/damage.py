"""The ordinary ways in which a file gets damaged. Each takes its bytes, another file's, and a random generator."""

import textwrap
from functools import partial

OUTPUT_LINES = [
    b"Writing restart file\n",
    b"Iteration 120 residual 3.5e-07\n",
    b"slurmstepd: error: *** JOB 4242 ON node7 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***\n",
    b"step 7, dt = 0.25, energy = 1042.5\n",
    b"17 0.5 0.25\n",
]


def _place(data, random):
    return random.randrange(1, len(data))


def cut(data, other, random):
    return data[: _place(data, random)]


def cut_then_line_end(data, other, random):
    return cut(data, other, random) + b"\n"


def cut_then_output(data, other, random):
    return cut(data, other, random) + random.choice(OUTPUT_LINES)


def _block(size, data, random):
    """A file system loses aligned blocks; a copy or an editor loses any."""
    start = random.randrange(len(data))
    start -= start % size if random.random() < 0.5 else 0
    return start, min(start + size, len(data))


def zeroed(size, data, other, random):
    start, end = _block(size, data, random)
    return data[:start] + bytes(end - start) + data[end:]


def lost(size, data, other, random):
    start, end = _block(size, data, random)
    return data[:start] + data[end:]


def twice(size, data, other, random):
    start, end = _block(size, data, random)
    return data[:end] + data[start:]


def _lines(data):
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + [rest] * bool(rest)


def _with_a_line_replaced(replacement, data, random):
    lines = _lines(data)
    at = random.randrange(len(lines))
    return b"".join([*lines[:at], replacement(lines[at]), *lines[at + 1 :]])


def line_lost(data, other, random):
    return _with_a_line_replaced(lambda line: b"", data, random)


def line_doubled(data, other, random):
    return _with_a_line_replaced(lambda line: line * 2, data, random)


def written_over(data, other, random):
    """A second writer starts at the beginning without truncating, and may be stopped early."""
    written = other if len(other) < len(data) and random.random() < 0.5 else other[: _place(other, random)]
    return written + data[len(written) :]


def written_after(data, other, random):
    """The first write is whole, cut at a line end, or cut anywhere."""
    lines = _lines(data)
    return random.choice([data, b"".join(lines[: random.randint(1, len(lines))]), cut(data, other, random)]) + other


def output_between_rows(data, other, random):
    return _with_a_line_replaced(lambda line: line + random.choice(OUTPUT_LINES), data, random)


def output_inside_a_row(data, other, random):
    at = _place(data, random)
    return data[:at] + random.choice(OUTPUT_LINES) + data[at:]


def line_break(data, other, random):
    at = _place(data, random)
    return data[:at] + b"\n" + data[at:]


def wrapped_at_a_column(data, other, random):
    """As a terminal or `fold` wraps."""
    width = random.randint(72, 100)
    lines = data.split(b"\n")
    return b"\n".join(line[at : at + width] for line in lines for at in range(0, len(line) or 1, width))


def wrapped_at_blanks(data, other, random):
    """As a mail program wraps."""
    wrapper = textwrap.TextWrapper(random.randint(72, 100), break_long_words=False, break_on_hyphens=False)
    wrapper.expand_tabs = wrapper.replace_whitespace = False
    lines = data.decode("latin-1").split("\n")
    return "\n".join(wrapper.fill(line) if len(line) > wrapper.width else line for line in lines).encode("latin-1")


DAMAGE = {
    **{kind.__name__: kind for kind in (cut, cut_then_line_end, cut_then_output)},
    **{f"{kind.__name__}_{size}": partial(kind, size) for kind in (zeroed, lost, twice) for size in (16, 512, 4096)},
    **{
        kind.__name__: kind
        for kind in (
            line_lost,
            line_doubled,
            written_over,
            written_after,
            output_between_rows,
            output_inside_a_row,
            line_break,
            wrapped_at_a_column,
            wrapped_at_blanks,
        )
    },
}
