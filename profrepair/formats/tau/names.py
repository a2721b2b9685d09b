"""What TAU's names mean. Everything else about a name is opaque."""

import re
from typing import NamedTuple

from profrepair.core.meaning import Kind
from profrepair.core.text import decode
from profrepair.formats.api.builder import ProfileBuilder

ROOT = ".TAU application"
PATH_ARROW = "=>"
SAMPLING_TAGS = ("[SAMPLE]", "[CONTEXT]", "[SUMMARY]", "[UNWIND]")
OLD_CONTEXT_TAG = "[INTERMEDIATE]"
GPU_SAMPLE_TAG = "[rocm sample]"
CALL_SITE_TAG = "[CALLSITE]"
THROTTLED_TAG = "[THROTTLED]"
PARAMETER_GROUP = "TAU_PARAM"
THREAD_STATE_GROUP = "TAU_OMP_STATE"
"""The sampler's sums of its samples by the state of the OpenMP thread."""
PHASE_GROUP = "TAU_PHASE"
KERNEL_GROUP = "TAU_GPU_KERNEL"
COPY_GROUP = "TAU_GPU_MEMORY_COPY"
GPU_INITIALS = (
    *("cuda", "cuLa", "cuMe", "cuGr", "CUre", "clEn", "cl_i", "hipL", "hipM", "hipE", "hipG", "zeCo"),
    *("Memo", "MEMO", "GPU:", "[L0]", "[ROC"),
)
"""On a host thread, only a name that begins so, or is in `KERNEL_GROUP`, tells of a GPU."""

# Traits of a timer, as bits.
IS_PATH = 1
OVERLAPS = 2
"""The row of a sample, a call site or a parameter: its time is in another timer's too."""
MAY_BE_GPU = 4
THROTTLED = 8
IS_PHASE = 16

TRAITS_OF_TAGS = {
    **dict.fromkeys((*SAMPLING_TAGS, OLD_CONTEXT_TAG, GPU_SAMPLE_TAG, CALL_SITE_TAG), OVERLAPS),
    THROTTLED_TAG: THROTTLED,
}
TRAITS_OF_GROUPS = {
    PARAMETER_GROUP: OVERLAPS,
    THREAD_STATE_GROUP: OVERLAPS,
    KERNEL_GROUP: MAY_BE_GPU,
    PHASE_GROUP: IS_PHASE,
}

_SIZE_EVENT = re.compile(
    r"Message size (?:for|sent to|received from) |(?:Bytes|Memory) copied from |Heap (?:Allocate|Free)(?:$| [<:])"
    r"|(?:Heap Memory Used|Memory Footprint \(VmRSS\)) \(KB\)(?:$| at E| :)"
)


class Name(NamedTuple):
    text: str
    group: str = ""


def tidy(raw: bytes) -> str:
    """Both viewers take names that differ only in their blanks for one."""
    return decode(b" ".join(raw.split())) or "(unnamed)"


def tidy_group(raw: bytes) -> str:
    return "|".join(filter(None, (decode(group.strip()) for group in raw.split(b"|"))))


def traits_of(name: Name) -> int:
    traits = IS_PATH * (PATH_ARROW in name.text) | MAY_BE_GPU * name.text.startswith(GPU_INITIALS)
    for words, text in ((TRAITS_OF_TAGS, name.text), (TRAITS_OF_GROUPS, name.group)):
        for word, trait in words.items():
            if word in text:
                traits |= trait
    return traits


def is_size(event: str) -> bool:
    """Is it one of TAU's own user events that count bytes? A program's own may rightly be negative."""
    return _SIZE_EVENT.match(event) is not None


def event_symbol(builder: ProfileBuilder, name: str) -> int:
    return builder.symbol(name, Kind.EVENT)
