"""C++ names as the Itanium ABI mangles them."""

import re

_LONGEST = 4096
_MOST_BACK_REFERENCES = 32
_IDENTIFIER = re.compile(r"L?([1-9]\d{0,2})")


def is_safe_to_demangle(name: str) -> bool:
    """Each back-reference can double the result, so that a short name could fill the memory."""
    return len(name) <= _LONGEST and len(re.findall(r"[ST][0-9A-Z]{0,3}_", name)) <= _MOST_BACK_REFERENCES


def demangled(name: str) -> str:
    """The name itself where it is not mangled, or where demangling it is not safe."""
    # pycxxfilt would take a plain `f` for the type `float`.
    if not name.startswith("_Z") or not is_safe_to_demangle(name):
        return name
    import pycxxfilt

    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name


def demangled_or_outlined(name: str) -> str:
    return demangled(name) if is_safe_to_demangle(name) else _outline(name)


def _outline(name: str) -> str:
    """The qualified name alone, which stands at the start of a mangled one."""
    is_nested = name.startswith("_ZN")
    parts: list[str] = []
    position = 3 if is_nested else 2
    while (is_nested or not parts) and (length := _IDENTIFIER.match(name, position)):
        position = length.end() + int(length[1])
        parts.append(name[length.end() : position])
    return f"{'::'.join(parts)}{'<…>' if name[position : position + 1] == 'I' else ''}(…)" if parts else name
