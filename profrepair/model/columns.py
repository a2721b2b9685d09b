"""numpy arrays as pydantic fields. JSON has no NaN or infinity, so those travel as strings."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, WithJsonSchema, model_validator

_NUMBER = {"anyOf": [{"type": "number"}, {"enum": ["NaN", "Infinity", "-Infinity"]}]}


def _array(values: Any, dtype: type, dimensions: int) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.asarray(values, dtype=dtype)
    except (TypeError, OverflowError) as error:
        raise ValueError(str(error)) from error
    if dimensions == 2 and array.shape == (0,):
        return array.reshape(0, 0)
    if array.ndim != dimensions:
        raise ValueError(f"expected {dimensions} dimension(s), not {array.ndim}")
    return array


def _indexes(values: Any) -> NDArray[np.int32]:
    if isinstance(values, np.ndarray) and values.dtype == np.int32:
        return _array(values, np.int32, 1)
    # numpy would cut 1.9 down to 1, and wrap a large number around.
    numbers = _array(values, np.float64, 1)
    if (wrong := numbers[~(np.abs(numbers) < 2**31) | (numbers != np.floor(numbers))]).size:
        raise ValueError(f"an index must be a whole number below 2**31, not {wrong[0]}")
    return numbers.astype(np.int32)


def _to_json(array: NDArray[Any]) -> Any:
    if np.isfinite(array).all():
        return array.tolist()
    cells = array.astype(object)
    cells[np.isnan(array)] = "NaN"
    cells[array == np.inf] = "Infinity"
    cells[array == -np.inf] = "-Infinity"
    return cells.tolist()


_AS_JSON = PlainSerializer(_to_json, when_used="json")

Indexes = Annotated[
    NDArray[np.int32],
    PlainValidator(_indexes),
    _AS_JSON,
    WithJsonSchema({"type": "array", "items": {"type": "integer", "minimum": 0}}),
]
Numbers = Annotated[
    NDArray[np.float64],
    PlainValidator(lambda values: _array(values, np.float64, 1)),
    _AS_JSON,
    WithJsonSchema({"type": "array", "items": _NUMBER}),
]
Matrix = Annotated[
    NDArray[np.float64],
    PlainValidator(lambda values: _array(values, np.float64, 2)),
    _AS_JSON,
    WithJsonSchema({"type": "array", "items": {"type": "array", "items": _NUMBER}}),
]


class Record(BaseModel):
    """The base of every class in the model."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)


class Table(Record):
    """Columns of one length, with a row for each entry of `symbol`."""

    symbol: Indexes
    """Indexes into the profile's `symbols`."""

    def __len__(self) -> int:
        return len(self.symbol)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _same(vars(self), vars(other))

    @model_validator(mode="after")
    def _columns_are_of_one_length(self) -> "Table":
        rows = len(self)
        for name, value in vars(self).items():
            for column in value.values() if isinstance(value, dict) else [value]:
                if isinstance(column, np.ndarray) and len(column) != rows:
                    raise ValueError(f"{name} has {len(column)} rows, and symbol has {rows}")
        return self


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, np.ndarray):
        return left.size == right.size == 0 or np.array_equal(left, right, equal_nan=True)
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    return bool(left == right)
