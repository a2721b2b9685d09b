import pytest
from hypothesis import given
from hypothesis import strategies as st

from profrepair.names.matching import Name, match_names


def matched(*runs, **options):
    """Each match as the names of each run."""
    names = [[each if isinstance(each, Name) else Name(each) for each in run] for run in runs]
    return {
        tuple(tuple(run[at].text for at in own) for run, own in zip(names, match.members, strict=True)): match
        for match in match_names(names, **options)
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("void relax(Grid &) [{solver.cpp} {20,1}-{32,1}]", "void relax(Grid &) [{solver.cpp} {27,1}-{39,1}]"),
        ("main [{/home/a/b.c} {3,0}]", "main [{/builds/77/b.c} {9,0}]"),
        ("tiny [{a.c} {3,0}]", "tiny [{a.c} {3,0}] [THROTTLED]"),
        ("addr=<0x562b38bfcd03> [{(unknown)} {0,0}]", "addr=<0x55a000001d03> [{(unknown)} {0,0}]"),
        ("addr=<46d880> [{/proc/self/exe} {0,0}]", "addr=<46d990> [{/proc/self/exe} {0,0}]"),
        ("<built-in method items of dict object at 0x7f01cc38c1c0>", "<built-in method items of dict object at 0x7f9>"),
        (
            "do (loop body) [OpenMP location: file:/a/p.F95 <72, 150>]",
            "do (loop body) [OpenMP location: file:/b/p.F95 <75, 153>]",
        ),
        ("train.py(38): step", "src/train.py(41): step"),
        ("fib (/home/my work/m.py:8)", "fib (/builds/m.py:11)"),
        ("launch [/a/apex.cu:35]", "launch [/b/apex.cu:36]"),
        ("!$omp parallel @jacobi.c:12", "!$omp parallel @jacobi.c:15"),
        ("UNRESOLVED /opt/1/libm.so", "UNRESOLVED /opt/2/libm.so"),
        ("_Z5relaxR4Grid", "void relax(Grid &) [{solver.cpp} {20,1}-{32,1}]"),
        ("_Z8residualRK4Grid", "double residual(const Grid &)"),
        ("relax__FR4Grid", "relax(Grid&)"),
        ("_Z5scaleIfEvPT_lS0_", "void scale<float>(T1 *, long, T1)"),
        ("_Z3sumILj256EEvPf", "void sum<unsigned int=256>(float*)"),
        ("void sum<(unsigned int)256, (bool)1>(float *)", "void sum<256u, true>(float*)"),
        ("void <unnamed>::k(int)", "(anonymous namespace)::k(int)"),
        ("step", "void step<float>(float*)"),
        ("int main(int, char **) C [{a.c} {1,1}-{9,1}]", "main"),
        ("void relax(Grid &)", "int relax(Grid &)"),
        ("f(int) [clone .constprop.0]", "f(int)"),
        ("SOLVE [{s.f90} {1,1}]", "solve_"),
        ("sub_19_gpu", "sub_26_gpu"),
        ("sub_19_gpu_red", "sub_26_gpu.2"),
        ("_Z3subPf_19_gpu", "sub_21_gpu"),
        ("nvkernel_sub__F1L19_2", "nvkernel_sub__F1L23_4"),
        ("__omp_offloading_10302_5a1b_saxpy_l42", "__omp_offloading_803_77c_saxpy_l45"),
        ("decay:40 copyout", "decay:44 copyout"),
    ],
)
def test_the_same_code_matches(old, new):
    (match,) = matched([old], [new]).values()
    assert not match.is_ambiguous


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("void f(int)", "void f(double)"),
        ("_Z1fi", "f(double)"),
        ("f(int*)", "f(const int*)"),
        ("A::get()", "A::get() const"),
        ("A::get()", "B::get()"),
        ("void scale<float>(T1 *, long, T1)", "void scale<double>(T1 *, long, T1)"),
        ("void sub_19_gpu<float>(float*, long)", "void sub_19_gpu<double>(double*, long)"),
        ("void f<int>(int)", "void f(int)"),
        ("A::operator()(int)", "A::operator()(long)"),
        ("bool operator<(A, A)", "bool operator>(A, A)"),
        ("sub_19_gpu", "sub_19_gpu_red"),
        ("decay:40 copyout", "decay:40 copyin"),
        ("OpenMP_Work_Loop f(int)", "OpenMP_Parallel_Region f(int)"),
        ("do (loop body) [OpenMP location: file:a.c <1, 2>]", "do (barrier) [OpenMP location: file:a.c <1, 2>]"),
        ("loop [0]", "loop [1]"),
        ("CONV1/add", "CONV2/add"),
        ("k<0x10>(int)", "k<0x20>(int)"),
    ],
)
def test_other_code_stays_apart(one, other):
    assert set(matched([one], [other])) == {((one,), ()), ((), (other,))}
    both = matched([one, other], [other, one])
    assert set(both) == {((one,), (one,)), ((other,), (other,))}
    assert len({match.title for match in both.values()}) == 2


def test_a_kernel_never_matches_a_routine():
    assert len(matched([Name("step", "kernel")], [Name("step")])) == 2


def test_kernels_that_all_moved_match_in_order_even_onto_each_others_lines():
    found = matched(["sub_19_gpu", "sub_25_gpu"], ["sub_31_gpu", "sub_25_gpu"])
    assert set(found) == {(("sub_19_gpu",), ("sub_25_gpu",)), (("sub_25_gpu",), ("sub_31_gpu",))}
    assert [match.title for match in found.values()] == ["sub_19_gpu", "sub_25_gpu"]


def test_kernels_that_moved_apart_match_only_where_their_calls_agree():
    old = [Name("s_19_gpu", calls=100), Name("s_25_gpu", calls=1)]
    assert len(matched(old, [Name("s_21_gpu", calls=100), Name("s_40_gpu", calls=1)])) == 2
    (match,) = matched(old, [Name("s_21_gpu", calls=1), Name("s_40_gpu", calls=100)]).values()
    assert (match.title, match.is_ambiguous) == ("s_*_gpu", True)


def test_a_new_kernel_beside_unmoved_ones_is_added():
    assert ((), ("s_22_gpu",)) in matched(["s_19_gpu", "s_25_gpu"], ["s_19_gpu", "s_22_gpu", "s_25_gpu"])


def test_a_new_kernel_among_moved_ones_is_not_guessed():
    found = matched(["s_10_gpu", "s_19_gpu"], ["s_10_gpu", "s_21_gpu", "s_30_gpu"])
    assert {names: match.is_ambiguous for names, match in found.items()} == {
        (("s_10_gpu",), ("s_10_gpu",)): False,
        (("s_19_gpu",), ("s_21_gpu", "s_30_gpu")): True,
    }


def test_a_bare_name_is_not_given_to_one_of_two_instances():
    (match,) = matched(["scale"], ["void scale<float>(float*)", "void scale<double>(double*)"]).values()
    assert match.is_ambiguous


def test_addresses_match_across_a_shift_and_no_further():
    old = [Name("addr=<0x500010>", calls=1), Name("addr=<0x500090>", calls=1)]
    assert len(matched(old, [Name("addr=<0x7f0010>", calls=1), Name("addr=<0x7f0090>", calls=1)])) == 2
    (match,) = matched(old, [Name("addr=<0x7f0010>", calls=1), Name("addr=<0x7f0200>", calls=1)]).values()
    assert match.is_ambiguous


def test_routines_of_one_name_match_by_their_files():
    def run(top, line):
        return [f"init [{{{top}/{file}}} {{{line},0}}]" for file in ("io.c", "a/util.c", "b/util.c")]

    old, new = run("/home/me/src", 5), run("/builds/12", 9)
    found = matched(old, new[::-1])
    assert set(found) == {((one,), (other,)) for one, other in zip(old, new, strict=True)}
    assert len({match.title for match in found.values()}) == 3
    assert matched(old[:2], [old[0], "init [{c.c} {1,0}]"])[(old[1],), ("init [{c.c} {1,0}]",)].is_ambiguous


def test_the_place_can_come_from_the_model():
    old = [Name("init", file="a.c", line=1), Name("init", file="b.c", line=1)]
    assert [match.members for match in match_names([old, old[::-1]])] == [[[0], [1]], [[1], [0]]]


def test_a_modules_name_may_be_missing_only_in_another_format():
    assert len(matched(["physics_sub_19_gpu"], ["sub_19_gpu"], across_formats=True)) == 1
    assert len(matched(["physics_sub_19_gpu"], ["sub_19_gpu"])) == 2


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("void relax(Grid &) [{solver.cpp} {20,1}-{32,1}]", "relax"),
        ("char **ns::get(t *, int) C", "ns::get"),
        ("void sub_19_gpu<float>(float*, long)", "sub_19_gpu"),
        ("MPI_Barrier()", "MPI_Barrier()"),
        ("OpenMP_Work_Loop f(int)", "OpenMP_Work_Loop f(int)"),
        ("[CUDA memset]", "[CUDA memset]"),
        ("decay:40 copyout", "decay:40 copyout"),
        ("a\x1b[31m", "a\\x1b[31m"),
    ],
)
def test_titles(name, title):
    assert [match.title for match in matched([name], [name]).values()] == [title]


PIECES = ["f", "_19_gpu", "_Z1fi", "(", ")", "<", ">", " ", "int", " [{a.c} {1,0}]", " [{x/a.c} {2,0}]", "0x12345", "*"]
NAMES = st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join).map(Name), max_size=6)


@given(NAMES, NAMES)
def test_every_name_is_in_one_match_and_a_run_matches_itself(one, other):
    matches = match_names([one, other, one])
    for at, run in enumerate([one, other]):
        assert sorted(index for match in matches for index in match.members[at]) == list(range(len(run)))
    assert all(match.members[0] == match.members[2] for match in matches)
    assert not any(match.is_ambiguous for match in match_names([one, one]))


@pytest.mark.parametrize("piece", ["&", "(", ")", "<", "/a", " const", "_1_gpu", "[{", "a.c:"])
def test_long_repeats_in_a_name_or_a_file_are_matched(piece):
    names = [Name(f"f(){piece * 1200}x", file=f"{top}{'/a' * 3000}") for top in "xy"]
    assert [match.members for match in match_names([names, names])] == [[[0, 1], [0, 1]]]


def test_long_instances_of_a_template_are_titled_by_a_word_of_their_own():
    names = [
        f"void at::kernel<4, at::{word}<float>, {'std::array<char*, 2ul>, ' * 4}int>(int)" for word in ("Gelu", "Relu")
    ]
    assert [match.title for match in matched(names, names).values()] == ["at::kernel [Gelu]", "at::kernel [Relu]"]
