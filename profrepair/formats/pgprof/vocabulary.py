"""The words that the readers and the writer share."""

UNKNOWN = "<unknown>"
"""PGI's name for a file or a routine that it cannot name."""

SOURCE_SUFFIX = r"\.(?:f(?:or|tn|pp|77|9[05]|0[38])?|cuf?|cuh|[ch](?:c|h|pp|xx|\+\+)?|inc|inl|tcc)"
"""A regular expression, to be matched in either case."""

TEXT_LABEL = "# label: "

OWN_ROOT = {"writer": "profrepair", "version": "1"}
"""The attributes of a root tag whose inner tags are profrepair's own, and so have a known meaning."""
OWN_METADATA = ("label", "executable")
OWN_VALUES = ("calls", "time_us", "cost_us")

# The order of the columns is PGI 10.9's. So are the first and the fourth label; the others follow their pattern.
REGION_COLUMNS = {
    "time": "DTA[][][Accelerator Region Time]",
    "init": "DFA[0][][Initialization Time (secs)]",
    "kernels": "DFA[0][][Kernel Time (secs)]",
    "data": "DFA[0][][Data Transfer Time (secs)]",
    "count": "LFA[0][][Count]",
    "max": "DFA[0][][Maximum Time (secs)]",
    "min": "DFA[0][][Minimum Time (secs)]",
    "avg": "DFA[0][][Average Time (secs)]",
}
KERNEL_COLUMNS = {
    "time": "DTA[][][Accelerator Kernel Time]",
    "count": "LFA[0][][Count]",
    "grid": "SFA[][][Grid Size]",
    "block": "SFA[][][Block Size]",
    "max": "DFA[0][][Maximum Time (secs)]",
    "min": "DFA[0][][Minimum Time (secs)]",
    "avg": "DFA[0][][Average Time (secs)]",
}
