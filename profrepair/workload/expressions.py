"""Fortran's array syntax in single precision. `values * 0.9995` only notes what to compute; a device computes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float32]
Buffer = Any
"""An array in a device's memory: CuPy's or NumPy's."""


class Operator(NamedTuple):
    ufunc: np.ufunc
    in_c: str


ADD = Operator(np.add, "({} + {})")
SUBTRACT = Operator(np.subtract, "({} - {})")
MULTIPLY = Operator(np.multiply, "({} * {})")
ABSOLUTE = Operator(np.absolute, "fabsf({})")


class Reducer(NamedTuple):
    ufunc: np.ufunc
    in_c: str
    identity_in_c: str


SUM = Reducer(np.add, "({} + {})", "0")
MAXVAL = Reducer(np.maximum, "max({}, {})", "-3.402823466e38f")


class Expression:
    def __add__(self, other: "Expression | float") -> "Expression":
        return Applied(ADD, (self, expression_of(other)))

    def __sub__(self, other: "Expression | float") -> "Expression":
        return Applied(SUBTRACT, (self, expression_of(other)))

    def __mul__(self, other: "Expression | float") -> "Expression":
        return Applied(MULTIPLY, (self, expression_of(other)))

    def __rmul__(self, other: float) -> "Expression":
        return Applied(MULTIPLY, (expression_of(other), self))

    def __abs__(self) -> "Expression":
        return Applied(ABSOLUTE, (self,))


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    value: np.float32


@dataclass(frozen=True, eq=False)
class Applied(Expression):
    operator: Operator
    operands: tuple[Expression, ...]


@dataclass(eq=False)
class Storage:
    """An array on the host, and its twin on the device while a data region holds it."""

    name: str
    host: Reals
    device: Buffer | None = None


@dataclass(frozen=True)
class Array(Expression):
    """An array of one or two dimensions, or a section of one. As in Fortran, the first index runs fastest."""

    storage: Storage
    section: tuple[slice, ...] = ()

    @classmethod
    def allocate(cls, name: str, *shape: int) -> "Array":
        return cls(Storage(name, np.empty(shape, np.float32, order="F")))

    def __getitem__(self, section: slice | tuple[slice, ...]) -> "Array":
        slices = section if isinstance(section, tuple) else (section,)
        if self.section or any(part.step for part in slices):
            raise ValueError("a section is taken from a whole array, with no stride")
        return Array(self.storage, slices)

    @property
    def host(self) -> Reals:
        return self.storage.host[self.section]

    @property
    def device(self) -> Buffer:
        if self.storage.device is None:
            raise ValueError(f"{self.storage.name} is not present on the device")
        return self.storage.device[self.section] if self.section else self.storage.device


def expression_of(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Constant(np.float32(value))


def arrays_in(expression: Expression) -> Iterator[Array]:
    if isinstance(expression, Array):
        yield expression
    elif isinstance(expression, Applied):
        for operand in expression.operands:
            yield from arrays_in(operand)
