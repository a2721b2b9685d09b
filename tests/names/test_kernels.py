import pytest

from profrepair.names.kernels import KernelName, parse


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("sub_19_gpu", KernelName("sub", 19)),
        ("conv_2_19_gpu", KernelName("conv_2", 19)),
        ("sub_19_gpu_red", KernelName("sub", 19, True)),
        ("sub_19_gpu__red", KernelName("sub", 19, True)),
        ("_8layers_c_pool_forward_401_gpu__red", KernelName("pool_forward", 401, True, "layers_c")),
        ("nvkernel_main_F1L88_2", KernelName("main", 88)),
        ("nvkernel_heat_relax__F1L9_2_", KernelName("heat_relax", 9)),
        ("void sub_19_gpu<float>(float*, long)", KernelName("sub", 19)),
        ("_Z10sub_19_gpuIfEvPT_l", KernelName("sub", 19)),
        ("_Z6matvecRK6matrix_32_gpu", KernelName("matvec", 32)),
        ("matvec_32_gpu(matrix const &)", KernelName("matvec", 32)),
        ("grid<double>::step(int, int) const_7_gpu", KernelName("step", 7)),
        ("void (anonymous namespace)::add<std::pair<int, int> >(int*) [clone .kd]", KernelName("add")),
        ("_Z7add_gpuiPfS_f", KernelName("add_gpu")),
        ("f", KernelName("f")),
        ("_Z", KernelName("_Z")),
        ("_Z3a\0b", KernelName("_Z3a\0b")),
        ("(unknown)_4_gpu", KernelName("(unknown)", 4)),
    ],
)
def test_each_spelling_of_a_kernel(name, meaning):
    assert parse(name) == meaning


def test_a_name_that_would_fill_the_memory_stays_mangled():
    name = "_Z1f1a" + "St4pairIS_S_E" * 40
    assert parse(name) == KernelName(name)
