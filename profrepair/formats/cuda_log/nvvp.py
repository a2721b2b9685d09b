"""What keeps nvvp from importing a sound log, as seen with nvvp 12.9."""

from collections.abc import Iterator, Sequence

from profrepair.formats.cuda_log import header
from profrepair.formats.cuda_log.columns import GPU_START, STREAM
from profrepair.formats.cuda_log.log import Log

PEER_COPY, DEVICE_COPY = "memcpyPtoP", "memcpyDtoD"
"""nvvp refuses a log that has the first."""


def obstacles(logs: Sequence[Log]) -> list[str]:
    return list(dict.fromkeys(obstacle for log in logs for obstacle in _obstacles(log)))


def to_make_up(logs: Sequence[Log]) -> list[str]:
    """What nvvp needs and no column or line of the logs gives."""
    logs = [log for log in logs if log.row_count]
    lacks = {
        "start times": any(not log.has_clocks and not log.has_timestamps for log in logs),
        "device line": any(header.DEVICE not in log.tags for log in logs),
    }
    return [what for what, is_lacking in lacks.items() if is_lacking]


def _obstacles(log: Log) -> Iterator[str]:
    if log.api == "OPENCL":
        yield "OpenCL tags"
    if log.layout == "key-value":
        yield "key/value rows"
    elif any(b"," in name and log.names.latest_width(name) for name in log.names.numbers):
        yield "commas in names"
    if any(log.names.latest_width(f"{PEER_COPY}{suffix}".encode()) for suffix in ("", "async")):
        yield f"{PEER_COPY} rows"
    if header.DEVICE not in log.tags:
        yield "no device line"
    if GPU_START not in log.columns or not log.has_clocks:
        yield f"no {GPU_START}"
    if STREAM not in log.columns or not log.has_streams:
        yield f"no {STREAM}"
    if starts_before_its_factor(log):
        yield f"rows that start before {header.FACTOR}"


def starts_before_its_factor(log: Log) -> bool:
    """nvvp drops such rows. Most logs have a factor with the top bit set, which is a negative number."""
    return log.earliest_clock < int(log.tags.get(header.FACTOR, "0"), 16) < 2**63
