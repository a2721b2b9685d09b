"""The OpenACC-like layer, on NumPy and with both launches on a GPU."""

import numpy as np
import pytest

from profrepair.workload.acc import Accelerator
from profrepair.workload.choices import Launch
from profrepair.workload.cpu import Cpu
from profrepair.workload.cuda_source import assignment_kernel
from profrepair.workload.device import Work
from profrepair.workload.expressions import Array

SOURCE = "program main\nend program main\n"


def random_array(name, *shape):
    array = Array.allocate(name, *shape)
    array.host[...] = np.random.default_rng([*name.encode(), *shape]).uniform(-2, 1, shape)
    return array


# Around the ends of a float4, a block and PGI's grid.
@pytest.mark.parametrize("shape", [(1,), (3,), (4,), (1025,), (65535 * 128 + 7,), (5, 3), (300, 17), (2, 70000)])
def test_every_element_is_computed_as_numpy_does(device, shape):
    a, b, c = (random_array(name, *shape) for name in "abc")
    acc = Accelerator(device, "main.f90", SOURCE)
    with acc.routine("main"), acc.data(line=1, end=8, copyin=[a, b], copyout=[c]), acc.kernels(line=2) as region:
        region.assign(c, abs(a * 0.9995 - b) + a * b, line=3)
        largest = region.maxval(a - 5, line=4, joined_at=5)
        total = region.sum(abs(b), line=6, joined_at=7)
    acc.finish()
    assert np.array_equal(c.host, abs(a.host * np.float32(0.9995) - b.host) + a.host * b.host)
    assert largest == (a.host - 5).max()
    assert total == pytest.approx(abs(b.host).sum(dtype=float), rel=1e-5)


def test_a_section_leaves_the_rest_alone(device):
    a, b = random_array("a", 37, 21), random_array("b", 40, 19)
    expected = a.host.copy()
    expected[1:-1, 3:] = b.host[5:, :-1]
    acc = Accelerator(device, "main.f90", SOURCE)
    with acc.routine("main"), acc.data(line=1, end=4, copyin=[a, b], copyout=[a]), acc.kernels(line=2) as region:
        region.assign(a[1:-1, 3:], b[5:, :-1], line=3)
    assert np.array_equal(a.host, expected)


def test_only_what_is_asked_for_is_copied(device):
    a = random_array("a", 10)
    before = a.host.copy()
    acc = Accelerator(device, "main.f90", SOURCE)
    with acc.routine("main"), acc.data(line=1, end=8, create=[a]):
        with acc.data(line=2, end=6, copyin=[a], copyout=[a]), acc.kernels(line=3, present=[a]) as region:
            region.assign(a, 7, line=4)
        acc.update_host(a[-2:], line=7)
    operations = acc.finish().operations
    assert a.host.tolist() == [*before[:-2], 7, 7]
    assert [(each.task.work, each.task.name, each.task.bytes) for each in operations] == [
        (Work.KERNEL, "main_4_gpu", 0),
        (Work.COPY_OUT, "", 8),
    ]
    assert operations[0].device.start < operations[0].device.end <= operations[1].device.start


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda acc, region, a, b: region.assign(a, b, line=3), "b is not present"),
        (lambda acc, region, a, b: acc.data(line=3, end=4, present=[b]).__enter__(), "b is not present"),
        (lambda acc, region, a, b: region.assign(a[1:], a[:-1], line=3), "would race"),
        (lambda acc, region, a, b: region.assign(a[1:], b, line=3), "differ in shape"),
        (lambda acc, region, a, b: acc.update_host(a[1:, 1:], line=3), "has gaps"),
        (lambda acc, region, a, b: a[::2], "no stride"),
    ],
)
def test_what_a_gpu_would_get_wrong_is_refused(mistake, message):
    a, b = random_array("a", 4, 4), random_array("b", 4, 4)
    acc = Accelerator(Cpu(), "main.f90", SOURCE)
    with (
        acc.routine("main"),
        acc.data(line=1, end=4, copyin=[a]),
        acc.kernels(line=2) as region,
        pytest.raises(ValueError, match=message),
    ):
        mistake(acc, region, a, b)


@pytest.mark.parametrize(("size", "blocks"), [(100_000_000, 65535), (1_000_000, 7813), (1, 1)])
def test_the_pgi_launch_is_that_of_real_reports(size, blocks):
    values = Array.allocate("values", size)
    assert assignment_kernel("sub_19_gpu", values, values * 2, Launch.PGI).geometry == ((blocks, 1), 128)
