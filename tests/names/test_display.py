import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from profrepair.names.display import bare, fitted, readable


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("_Z11step_kernelPiS_", "step_kernel(int*, int*)"),
        ("f", "f"),
        ("_Znonsense", "_Znonsense"),
        ("relax  [{heat.c} {10,1}-{10,120}]  ", "relax"),
        ("[SAMPLE] _Z1fi [{a.c} {3}]", "[SAMPLE] f(int)"),
        ("_Z6matvecRK6matrixRK6vectorS4__30_gpu", "matvec_30_gpu"),
        ("_Z1fi:47 copyin", "f:47 copyin"),
        ("sub_19_gpu", "sub_19_gpu"),
        ("getTime__Fv", "getTime()"),
        ("Scale__FPdN21", "Scale(double*, double*, double*)"),
        ("walk__FRC4vec3T1PUc", "walk(vec3 const&, vec3 const&, unsigned char*)"),
        ("__ct__4GridFi", "Grid::Grid(int)"),
        ("size__Q2_3sim4GridCFv", "sim::Grid::size() const"),
        ("solver__Factor", "solver__Factor"),
        ("kernel__2F1L30_", "kernel__2F1L30_"),
        ("red\x1b[31m", "red\\x1b[31m"),
    ],
)
def test_readable(name, expected):
    assert readable(name) == expected


def test_a_name_that_doubles_with_each_back_reference_gives_its_outline():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z4grow1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    assert readable(name) == "grow(…)"


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (60, "void solver::Stage<double>::apply(const Grid&, int)"),
        (46, "solver::Stage<double>::apply(const Grid&, int)"),
        (40, "solver::Stage<double>::apply(…)"),
        (26, "solver::Stage<…>::apply(…)"),
        (20, "…Stage<…>::apply(…)"),
    ],
)
def test_the_least_telling_parts_go_first(width, expected):
    assert fitted("void solver::Stage<double>::apply(const Grid&, int)", width) == expected


def test_an_openmp_loop_keeps_its_line():
    name = "parallelfor (loop body) [OpenMP location: file:/home/user/code/lattice.c <244, 385>]"
    assert fitted(name, 50) == "parallelfor (loop body) [lattice.c:244]"


def test_bare():
    assert bare("void sub_19_gpu<float>(float*, long)") == "sub_19_gpu"


@given(st.text("ab_Z19NSFP<>():[]{} /*漢", max_size=80), st.integers(2, 40))
def test_any_name_fits(name, width):
    assert cell_len(fitted(readable(name), width)) <= width
