import contextlib
import io
import struct
import zlib

from tests.ground_truth.layout import Layout, Row, numbers


def payload(data):
    """As much as can be decompressed."""
    unzip, pieces = zlib.decompressobj(31), []
    with contextlib.suppress(zlib.error):
        for at in range(0, len(data), 16):
            pieces.append(unzip.decompress(data[at : at + 16]))
    return b"".join(pieces)


def rows(data):
    stream = io.BytesIO(payload(data))

    def take(form):
        return struct.unpack(f">{form}", stream.read(struct.calcsize(f">{form}")))

    def each(read):
        return [read() for _ in range(*take("i"))]

    def text():
        return stream.read(*take("H"))

    with contextlib.suppress(struct.error, IndexError):
        stream.read(take("6xiii")[2])
        metrics, _groups = each(text), each(text)
        timers = each(lambda: (text(), each(lambda: take("i")))[0])
        events = each(text)
        for _ in range(*take("i")):
            thread = b"%d.%d.%d:" % take("iii")
            for kind, names, form in (("timer", timers, f"i{2 + 2 * len(metrics)}d"), ("event", events, "ii4d")):
                for _ in range(*take("i")):
                    index, *values = take(form)
                    yield Row(kind, thread + names[index], numbers(values))


LAYOUTS = {"tau-packed": Layout("run.ppk", lambda data: payload(data[:512]).startswith(b"\0P\0P\0K"), rows)}
