"""Limits on a `.cubex`, set well above real use. docs/formats/cubex.md states them."""

from profrepair.core.limits import MIB, WHOLE_FILE_BYTES

MEMBERS = 100_000
"""Each metric has two."""

ANCHOR_BYTES = WHOLE_FILE_BYTES
"""Of `anchor.xml`, unpacked."""

CALL_DEPTH = 2_000
"""Score-P keeps 100 levels unless it is told otherwise. The XML parser stops at 2,048."""

LOADED_VALUES = 1 << 30
"""Rows x locations x columns of the model, at 8 bytes each. A small file can declare any number of zeros."""

LOADED_NAME_CHARACTERS = 1024 * MIB
"""Of the names of all call paths together. Each repeats the names of its callers."""
