"""The whole model, which `load` reads back. schemas/profile.schema.json describes it."""

from collections.abc import Iterator

import orjson

from profrepair.exports.conversion import Conversion


def to_json(conversion: Conversion) -> Iterator[bytes]:
    """One thread a line, so that a large run is never in memory a second time."""
    profile = conversion.profile
    head = orjson.dumps(profile.model_dump(mode="json", exclude={"threads"}))
    yield head.removesuffix(b"}") + b',"threads":['
    for index, thread in enumerate(profile.threads):
        yield (b",\n" if index else b"\n") + orjson.dumps(thread.model_dump(mode="json"))
    yield b"\n]}\n"
