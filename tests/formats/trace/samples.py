"""Small traces with invented times, and ways to look at what profrepair makes of them."""

import profrepair
from profrepair.formats.trace.writer import Slice, trace_bytes
from tests.support import CORPUS, FIXTURES, load

RECORDED = FIXTURES / "trace" / "recorded"
CONSTRUCTED = FIXTURES / "trace" / "constructed"
PUBLIC = CORPUS.parent / "trace" / "public"
BASE_NS = 1_790_000_000 * 10**9
START_NS = 5_000_000 * 10**9
STEP_NS = 1_000_000


def step(number, pid):
    """Within its 1,000 µs, the host works for 500 and waits for 300, and the GPU works for 350."""
    start = START_NS + number * STEP_NS

    def at(category, name, first, length, **arguments):
        place = (0, 7) if category.startswith(("kernel", "gpu")) else (pid, pid)
        return Slice(category, name, *place, start + first * 1000 + pid, length * 1000, arguments or {"Ev Idx": first})

    copy, product = 2 * number + 1, 2 * number + 2
    return [
        at("user_annotation", "forward", 0, 1000),
        at("cpu_op", "aten::copy_", 10, 100),
        at("cuda_runtime", "cudaMemcpyAsync", 20, 30, correlation=copy),
        at("cpu_op", "aten::linear", 200, 400),
        at("cpu_op", "aten::addmm", 250, 300),
        at("cuda_runtime", "cudaLaunchKernel", 300, 20, correlation=product),
        at("cuda_runtime", "cudaDeviceSynchronize", 650, 300),
        at("gpu_user_annotation", "forward", 100, 600),
        at("gpu_memcpy", "Memcpy HtoD", 100, 50, stream=7, correlation=copy, bytes=4096),
        at("kernel", "sgemm", 400, 300, stream=7, correlation=product, **{"blocks per SM": 7.75}),
    ]


def kineto(steps=2, rank=None, world_size=2, seconds_later=0, more=(), pid=None, **header):
    pid = pid or 100 + (rank or 0)
    if rank is not None:
        header["distributedInfo"] = {"backend": "nccl", "rank": rank, "world_size": world_size}
    header = {
        "deviceProperties": [{"id": 0, "name": "Made-up GPU"}],
        **header,
        "baseTimeNanoseconds": BASE_NS + seconds_later * 10**9,
    }
    slices = [*(each for number in range(steps) for each in step(number, pid)), *more]
    return trace_bytes(header, slices, {pid: "python", 0: "GPU 0"}, START_NS + (steps + 1) * STEP_NS)


def saved(folder, content, name="trace.json"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return folder / name


def changed(content, old, new, count=1):
    assert old in content
    return content.replace(old, new, count)


def complaints(path, **options):
    report = profrepair.check(path, **options)
    assert not report.problems
    return {finding.rule for finding in report.findings if finding.severity != "note"}


def kernel_time(path):
    return sum(row.exclusive for row in load(path).rows() if row.kind == "kernel")
