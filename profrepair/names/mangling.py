"""C++ names as the Itanium ABI mangles them."""

import re

_LONGEST = 4096
_MOST_BACK_REFERENCES = 32


def is_safe_to_demangle(name: str) -> bool:
    """Each back-reference can double the result, so that a short name could fill the memory."""
    return len(name) <= _LONGEST and len(re.findall(r"[ST][0-9A-Z]{0,3}_", name)) <= _MOST_BACK_REFERENCES
