"""Names as cfront mangled them, which PGI's C++ compiler long did too. No kept library reads them."""

import re

_BASIC = {
    "b": "bool",
    "c": "char",
    "d": "double",
    "e": "...",
    "f": "float",
    "i": "int",
    "l": "long",
    "L": "long long",
    "r": "long double",
    "s": "short",
    "v": "void",
    "w": "wchar_t",
}
_PREFIXES = {"U": "unsigned ", "S": "signed "}
_SUFFIXES = {"P": "*", "R": "&", "C": " const", "V": " volatile"}
_OPERATORS = {"pl": "+", "mi": "-", "ml": "*", "dv": "/", "as": "=", "eq": "==", "ne": "!=", "vc": "[]", "cl": "()"}
_NAME = re.compile(r"(\w+?)__(?=[FQ1-9])(\w+)", re.ASCII)
_LENGTH = re.compile(r"[1-9]\d{0,2}")
_LONGEST = 400


def demangle_cfront(name: str) -> str | None:
    """None unless the whole name makes sense: Fortran names hold double underscores too."""
    if len(name) > _LONGEST or not (parts := _NAME.fullmatch(name)):
        return None
    try:
        return _Signature(parts[2]).of(parts[1])
    except (LookupError, ValueError):
        return None


class _Signature:
    """A recursive-descent parser of the encoded types in a name."""

    def __init__(self, text: str) -> None:
        self._rest = text

    def of(self, function: str) -> str:
        owner = "" if self._rest[0] == "F" else self._class()
        qualifier = " const" if self._skip("C") else ""
        self._skip("S")
        if not self._skip("F") or not self._rest:
            raise ValueError
        own_name = owner.rpartition("::")[2]
        special = {"__ct": own_name, "__dt": f"~{own_name}"}
        special |= {f"__{code}": f"operator{sign}" for code, sign in _OPERATORS.items()}
        scope = f"{owner}::" if owner else ""
        return f"{scope}{special.get(function, function)}({', '.join(self._arguments())}){qualifier}"

    def _arguments(self) -> list[str]:
        types: list[str] = []
        while self._rest:
            if self._rest[0] in "TN":
                times = int(self._take(1)) if self._take(1) == "N" else 1
                types += [types[int(self._take(1)) - 1]] * times
            else:
                types.append(self._type())
        return [] if types == ["void"] else types

    def _type(self) -> str:
        if self._rest[0] == "Q" or self._rest[0].isdigit():
            return self._class()
        code = self._take(1)
        if code in _SUFFIXES:
            return self._type() + _SUFFIXES[code]
        return _PREFIXES[code] + self._type() if code in _PREFIXES else _BASIC[code]

    def _class(self) -> str:
        if self._skip("Q"):
            depth = int(self._take(1))
            self._skip("_")
            return "::".join(self._class() for _ in range(depth))
        if not (length := _LENGTH.match(self._rest)):
            raise ValueError
        self._take(length.end())
        return self._take(int(length[0]))

    def _skip(self, code: str) -> bool:
        return self._rest.startswith(code) and bool(self._take(1))

    def _take(self, length: int) -> str:
        if len(self._rest) < length:
            raise ValueError
        taken, self._rest = self._rest[:length], self._rest[length:]
        return taken
