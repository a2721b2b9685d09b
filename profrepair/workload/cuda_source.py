"""Turns array statements into CUDA C, and chooses how to launch them. Needs no GPU."""

from typing import NamedTuple

from profrepair.workload.choices import Launch
from profrepair.workload.device import Geometry
from profrepair.workload.expressions import Applied, Array, Constant, Expression, Reducer, arrays_in

_PGI_BLOCK = 128
_PGI_MOST_BLOCKS = 65535
"""CUDA's limit for the second dimension, which PGI kept to in the first as well."""
_TUNED_BLOCK = 256
_TUNED_COLUMNS_PER_THREAD = 8
_MOST_BLOCKS = 2**31 - 1
_JOINING = Geometry((1, 1), 256)

# Array k is the pointer a{k}, with s{k} values from one column to the next.
_EACH_ELEMENT = """\
  for (long long j = blockIdx.y; j < columns; j += gridDim.y)
    for (long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; i < rows; i += (long long)gridDim.x * blockDim.x)
"""  # noqa: E501
_ELEMENT = "a{k}[i + j * s{k}]"

# One load and one store of 16 bytes in each thread keep enough bytes in flight to fill the memory bus.
_FOUR_ELEMENTS = """\
  const long long four = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (4 * four + 3 < rows) {{
{loads}    ((float4*)a0)[four] = make_float4({lanes});
  }} else {{
    for (long long i = 4 * four; i < rows; i++) a0[i] = {rest};
  }}
"""
_JOIN_THREADS = """\
  __shared__ {real} found[{block}];
  found[threadIdx.x] = mine;
  for (int half = {block} / 2; half > 0; half /= 2) {{
    __syncthreads();
    if (threadIdx.x < half) found[threadIdx.x] = {joined};
  }}
  if (threadIdx.x == 0) results[blockIdx.x + blockIdx.y * (long long)gridDim.x] = found[0];
"""


class Kernel(NamedTuple):
    """Its parameters are `rows`, `columns`, a pointer and a stride for each array, and for a reduction `results`."""

    name: str
    source: str
    geometry: Geometry
    shape: tuple[int, int]
    arrays: list[Array]


def assignment_kernel(name: str, target: Array, value: Expression, launch: Launch) -> Kernel:
    arrays = _distinct([target, *arrays_in(value)])
    shape = _shape(target)
    # A section may begin anywhere, and a float4 must be aligned.
    if launch is Launch.TUNED and not any(array.section for array in arrays):
        shape = (shape[0] * shape[1], 1)
        geometry = Geometry((_blocks(shape[0], 4 * _TUNED_BLOCK), 1), _TUNED_BLOCK)
        read = sorted({arrays.index(array) for array in arrays_in(value)})
        body = _FOUR_ELEMENTS.format(
            loads="".join(f"    const float4 v{k} = ((const float4*)a{k})[four];\n" for k in read),
            lanes=", ".join(_in_c(value, arrays, "v{k}." + lane) for lane in "xyzw"),
            rest=_in_c(value, arrays, "a{k}[i]"),
        )
    else:
        geometry = _loop_geometry(shape, launch)
        body = f"{_EACH_ELEMENT}      {_in_c(target, arrays, _ELEMENT)} = {_in_c(value, arrays, _ELEMENT)};\n"
    return Kernel(name, _function(name, len(arrays), body), geometry, shape, arrays)


def reduction_kernels(
    names: tuple[str, str], reducer: Reducer, value: Expression, launch: Launch
) -> tuple[Kernel, Kernel]:
    """The first leaves a number for each of its blocks. The second takes those as its one array."""
    arrays = _distinct(list(arrays_in(value)))
    shape = _shape(arrays[0])
    geometry = _loop_geometry(shape, launch)
    first = _reducing(names[0], reducer, _in_c(value, arrays, _ELEMENT), "float", geometry, len(arrays))
    # One block adds up a great many numbers, which single precision would round away.
    second = _reducing(names[1], reducer, _ELEMENT.format(k=0), "double", _JOINING, 1)
    blocks = geometry.grid[0] * geometry.grid[1]
    return Kernel(names[0], first, geometry, shape, arrays), Kernel(names[1], second, _JOINING, (blocks, 1), [])


def _reducing(name: str, reducer: Reducer, element: str, real: str, geometry: Geometry, arrays: int) -> str:
    body = (
        f"  {real} mine = {reducer.identity_in_c};\n"
        f"{_EACH_ELEMENT}      mine = {reducer.in_c.format('mine', f'({real}){element}')};\n"
    ) + _JOIN_THREADS.format(
        real=real, block=geometry.block, joined=reducer.in_c.format("found[threadIdx.x]", "found[threadIdx.x + half]")
    )
    return _function(name, arrays, body, ", float* results")


def _function(name: str, arrays: int, body: str, more_parameters: str = "") -> str:
    parameters = "".join(f", float* a{k}, long long s{k}" for k in range(arrays)) + more_parameters
    return f'extern "C" __global__ void {name}(long long rows, long long columns{parameters}) {{\n{body}}}\n'


def _in_c(expression: Expression, arrays: list[Array], element: str) -> str:
    if isinstance(expression, Applied):
        return expression.operator.in_c.format(*(_in_c(operand, arrays, element) for operand in expression.operands))
    if isinstance(expression, Constant):
        return f"{float(expression.value):.9e}f"
    assert isinstance(expression, Array)
    return element.format(k=arrays.index(expression))


def _loop_geometry(shape: tuple[int, int], launch: Launch) -> Geometry:
    rows, columns = shape
    if launch is Launch.PGI:
        return Geometry((min(_blocks(rows, _PGI_BLOCK), _PGI_MOST_BLOCKS), min(columns, _PGI_MOST_BLOCKS)), _PGI_BLOCK)
    across = min(_blocks(columns, _TUNED_COLUMNS_PER_THREAD), _PGI_MOST_BLOCKS)
    return Geometry((min(_blocks(rows, _TUNED_BLOCK), _MOST_BLOCKS), across), _TUNED_BLOCK)


def _blocks(count: int, each: int) -> int:
    return -(-count // each)


def _shape(array: Array) -> tuple[int, int]:
    rows, *columns = array.host.shape
    return rows, columns[0] if columns else 1


def _distinct(arrays: list[Array]) -> list[Array]:
    # Slices cannot be hashed before Python 3.12.
    return [array for place, array in enumerate(arrays) if arrays.index(array) == place]
