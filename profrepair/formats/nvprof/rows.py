"""The rows of nvprof's tables, and the groups that they belong to."""

from typing import NamedTuple

from profrepair.core.meaning import Kind
from profrepair.formats.nvprof.cells import Quantity

GPU, API, UNIFIED_MEMORY = "GPU activities", "API calls", "Unified Memory"
CPU, COUNTERS = "CPU samples", "Events and metrics"


class SummaryRow(NamedTuple):
    name: str
    calls: int
    time: Quantity
    average: Quantity
    minimum: Quantity
    maximum: Quantity


class CounterRow(NamedTuple):
    kernel: str
    name: str
    launches: int
    values: dict[str, Quantity]
    """By column: `Min`, `Max`, `Avg` and `Total`, as far as they are given."""
    instances: str
    """The cells of a counter that was not summed over the hardware's units."""
    sort: str = ""
    """`event` or `metric`, where the table says which."""


def kind_of_activity(name: str) -> Kind:
    """nvprof puts brackets around the name of whatever is no kernel."""
    if name.startswith(("[CUDA mem", "[Unified Memory Memcpy")):
        return Kind.COPY
    return Kind.EVENT if name.startswith("[") else Kind.KERNEL
