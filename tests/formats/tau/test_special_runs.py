"""Healthy runs with GPU back ends, call sites, phases, derived metrics, throttling and snapshots."""

import shutil

import pytest

import profrepair
from profrepair.formats.tau import metrics
from tests.support import FIXTURES, load, rules_of, run_cli, writable_copy

SPECIAL = FIXTURES / "tau" / "special"
RECORDED = FIXTURES / "tau" / "recorded"
ROOT = ".TAU application"


def write_thread(folder, place, timers, attributes=None, group="TAU_USER", metric="TIME"):
    """A root of 1,000 µs around `timers`, which are exclusive times by name."""
    pairs = {"Metric Name": metric, "TAU Version": "2.35", **(attributes or {})}.items()
    metadata = "".join(f"<attribute><name>{name}</name><value>{value}</value></attribute>" for name, value in pairs)
    suffix = f' GROUP="{group}"' if group else ""
    root_group = suffix and ' GROUP="TAU_DEFAULT"'
    lines = [
        f"{len(timers) + 1} templated_functions_MULTI_{metric}",
        f"# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{metadata}</metadata>",
        f'"{ROOT}" 1 {len(timers)} {1000 - sum(timers.values())} 1000 0{root_group} ',
        *(f'"{name}" 1 0 {time} {time} 0{suffix} ' for name, time in timers.items()),
        "0 aggregates\n",
    ]
    folder.mkdir(exist_ok=True)
    (folder / f"profile.{place}").write_text("\n".join(lines))


def totals(profile, side):
    return {total.short_name: (total.kind, total.exclusive) for total in profile.totals() if total.side == side}


@pytest.mark.parametrize("run", sorted(SPECIAL.iterdir()), ids=lambda path: path.name)
def test_it_is_healthy(run):
    assert not rules_of(profrepair.check(run), "error", "warning")


def test_a_rocm_run_has_a_gpu_thread_and_one_kernel():
    assert profrepair.check(SPECIAL / "rocm", expect_gpu=True).exit_status == 0
    profile = load(SPECIAL / "rocm")
    assert [thread.device for thread in profile.threads] == [None, "ROCm device 0"]
    assert list(totals(profile, "device").values()) == [("kernel", 12672)]
    assert next(iter(totals(profile, "device"))).startswith("saxpy")
    assert sum(time for _, time in totals(profile, "host").values()) == 132415


ROCM, TASK = {"TAU_TASK_ID": 1, "ROCM_GPU_ID": 2}, {"TAU_TASK_ID": 1, "ROCM_THREAD_ID": 77}
LEVEL_ZERO = {"L0_GPU_ID": 0, "L0_GPU_NAME": "Intel(R) Data Center GPU Max 1550"}
KERNELS = "TAU_GPU_KERNEL"
BACK_ENDS = {
    "rocprofiler-sdk": (ROCM | TASK, "TAU_USER", "[ROCm Kernel] MemcpyLike", "kernel", "MemcpyLike"),
    "rocprofiler-sdk copies": (TASK, "TAU_USER", "MEMORY_COPY_HOST_TO_DEVICE", "copy", None),
    "rocprofiler 1": (ROCM, "TAU_USER", "saxpy", "kernel", None),
    "rocprofiler 2": (ROCM, "TAU_USER", "hipLaunchKernel saxpy", "kernel", "saxpy"),
    "rocprofiler 2 copies": (ROCM, "TAU_USER", "hipMemcpy", "copy", None),
    "roctracer": (ROCM, "TAU_USER", "KernelExecution saxpy", "kernel", "saxpy"),
    "roctracer copies": (ROCM, "TAU_USER", "CopyDeviceToHost", "copy", None),
    "level zero": (LEVEL_ZERO, "TAU_USER", "[L0] GPU: saxpy", "kernel", "saxpy"),
    "level zero copies": (LEVEL_ZERO, "TAU_USER", "zeCommandListAppendMemoryCopy(H2D)", "copy", None),
    "older level zero": ({}, "TAU_USER", "[L0] GPU: saxpy", "kernel", "saxpy"),
    "openmp target": ({}, KERNELS, "GPU: OpenMP Target Submit main", "kernel", "OpenMP Target Submit main"),
    "openmp copies": ({}, KERNELS, "GPU: OpenMP Target DataOp Xfer to Dev", "copy", "OpenMP Target DataOp Xfer to Dev"),
    "cuda without cupti": ({}, KERNELS, "saxpy", "kernel", None),
    "opencl": ({"OpenCL Device": 0}, KERNELS, "saxpy", "kernel", None),
}


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_gpu_work_is_never_host_time(tmp_path, back_end):
    attributes, group, name, kind, label = BACK_ENDS[back_end]
    write_thread(tmp_path / "run", "0.0.0", {"main": 900})
    write_thread(tmp_path / "run", "0.0.1", {name: 300}, attributes, group)
    assert not profrepair.check(tmp_path / "run", expect_gpu=True).findings
    if back_end in ("roctracer", "older level zero"):
        run_cli("convert", tmp_path / "run", "--to", "tau", "--output", tmp_path / "copy")
    for folder in tmp_path.iterdir():
        profile = load(folder)
        work = [(row.kind, row.exclusive) for row in profile.totals() if row.side == "device"]
        assert work == [(kind, 300)]
        assert [symbol.label for symbol in profile.symbols if symbol.name == name] == [label]
        assert totals(profile, "host") == {"main": ("routine", 900), ROOT: ("routine", 100)}


@pytest.mark.parametrize(
    ("attributes", "group", "name"),
    [
        (TASK, "TAU_USER", "hipMalloc"),
        (TASK | {"ROCM_RCCL_ID": 0}, "TAU_USER", "ncclAllReduce"),
        ({"NCCL_RANK_ID": 0}, "TAU_USER", "ncclProfileColl AllReduce"),
        (ROCM, "TAU_USER", "hipStreamSynchronize"),
        (ROCM | {"ROCM_CU_ID": 3}, "TAU_USER", "[rocm sample] v_add_f32"),
        ({}, KERNELS, "OpenACC compute construct"),
    ],
)
def test_calls_and_samples_on_a_thread_that_tau_made_add_no_time(tmp_path, attributes, group, name):
    write_thread(tmp_path, "0.0.0", {"main": 900})
    write_thread(tmp_path, "0.0.1", {name: 300}, attributes, group)
    assert not profrepair.check(tmp_path).findings
    assert sum(total.exclusive for total in load(tmp_path).totals()) == 1000


def test_a_worker_thread_that_calls_the_gpu_is_a_host_thread(tmp_path):
    write_thread(tmp_path, "0.0.0", {"main": 900})
    write_thread(tmp_path, "0.0.1", {"cudaMemcpy": 300}, group="TAU_GPU_MEMORY_COPY")
    assert [thread.device for thread in load(tmp_path).threads] == [None, None]


@pytest.mark.parametrize(
    ("call", "option"),
    [
        ("hipLaunchKernel", "-rocm"),
        ("hipModuleLaunchKernel", "-rocm"),
        ("hipExtModuleLaunchKernel", "-rocm"),
        ("hipGraphLaunch", "-rocm"),
        ("hipMemcpyAsync", "-rocm"),
        ("zeCommandListAppendLaunchKernel", "-l0"),
        ("zeCommandListAppendMemoryCopy", "-l0"),
        ("cl_int clEnqueueNDRangeKernel(cl_command_queue) C", "-opencl"),
        ("cudaLaunchKernel", "-cupti"),
        ("hipGetDeviceCount", None),
        ("hipLaunchHostFunc", None),
        ("zeCommandListCreate", None),
    ],
)
def test_a_launch_without_gpu_data(tmp_path, call, option):
    write_thread(tmp_path, "0.0.0", {call: 900})
    findings = profrepair.check(tmp_path).findings
    assert [(each.rule, f"tau_exec {option}" in each.remedy) for each in findings] == [("no-gpu-data", True)] * bool(
        option
    )
    assert [symbol.category for symbol in load(tmp_path).symbols if symbol.name == call] == ["gpu-call"]


def test_call_sites_repeat_time():
    profile = load(SPECIAL / "callsite")
    assert sum(total.exclusive for total in profile.totals()) == 145_114
    sites = [symbol for symbol in profile.symbols if "[CALLSITE]" in symbol.name]
    assert {(symbol.kind, symbol.role, symbol.callers) for symbol in sites} == {("callpath", "repeat", ())}


@pytest.mark.parametrize(("name", "group"), [("OMP_WORKING", "TAU_OMP_STATE"), ("[INTERMEDIATE] main", "TAU_USER")])
def test_the_samplers_other_sums_repeat_time(tmp_path, name, group):
    write_thread(tmp_path, "0.0.0", {"main": 900})
    file = tmp_path / "profile.0.0.0"
    file.write_text("3" + file.read_text()[1:].replace("0 agg", f'"{name}" 9 0 900 900 0 GROUP="{group}" \n0 agg'))
    assert not profrepair.check(tmp_path).findings
    assert sum(total.exclusive for total in load(tmp_path).totals()) == 1000


@pytest.mark.parametrize("sign", [b"", b"-PROFILEPHASE", b"|TAU_PHASE"])
def test_a_phase_is_no_caller(tmp_path, sign):
    """Either of the two signs is enough."""
    file = writable_copy(SPECIAL / "phases", tmp_path) / "profile.0.0.0"
    file.write_bytes(file.read_bytes().replace(sign, b""))
    profile = load(file.parent)
    assert not any(symbol.callers for symbol in profile.symbols)
    assert [row.exclusive for row in profile.rows() if row.name == "iter 0 => leaf"] == [91524]
    assert sum(total.exclusive for total in profile.totals()) == pytest.approx(351909, abs=100)


@pytest.mark.parametrize(
    ("metric", "role"),
    [
        ("TIME", "wall-time"),
        ("P_VIRTUAL_TIME", "cpu-time"),
        ("PAPI_NATIVE_perf::CACHE-MISSES", "count"),
        ("PAPI_NATIVE_perf::cpu/event=0x3c/", "count"),
        ("PAPI_FP_OPS / TIME", "ratio"),
        ("TIME / PAPI_FP_OPS", "ratio"),
        ("(PAPI_FP_OPS/P_WALL_CLOCK_TIME)", "ratio"),
        ('"PAPI_L1_DCM"/"PAPI_L1_DCA"', "ratio"),
        ("PAPI_FP_OPS/TIME", "ratio"),
        ("TIME * TIME", "ratio"),
        ("TIME + 5.0", "ratio"),
        ("1.0 / TIME", "ratio"),
        ("TIME / 1000000.0", "count"),
        ("(TIME*1.0E-6)", "count"),
        ("PAPI_L1_DCA - PAPI_L1_DCM", "count"),
        ("TIME - CPU_TIME", "derived-time"),
        ("(TIME-CPU_TIME)", "derived-time"),
    ],
)
def test_the_role_of_a_metric(metric, role):
    assert metrics.role_of(metric) == role


def test_a_derived_ratio_is_no_time_in_any_layout(tmp_path):
    assert run_cli("convert", SPECIAL / "derived", "--to", "tau", "--output", tmp_path / "text").returncode == 0
    for run in (SPECIAL / "derived", tmp_path / "text"):
        assert not rules_of(profrepair.check(run), "error", "warning")
        ratios = [(metric.name, metric.unit) for metric in load(run).metrics if metric.role == "ratio"]
        assert ratios == [("LOGICAL_CLOCK / TIME", "count")]


@pytest.mark.parametrize(("metric", "rules"), [("TIME - CPU_TIME", set()), ("TIME", {"impossible-value"})])
def test_only_a_derived_value_may_be_negative(tmp_path, metric, rules):
    write_thread(tmp_path, "0.0.0", {"main": -5}, metric=metric)
    assert rules_of(profrepair.check(tmp_path), "error") == rules


def test_throttled_timers_get_one_note_for_the_run(tmp_path):
    for rank in range(4):
        write_thread(tmp_path, f"{rank}.0.0", {"tiny [THROTTLED]" if rank % 2 else "tiny": 10})
    (finding,) = profrepair.check(tmp_path).findings
    assert (finding.rule, finding.severity) == ("throttled-timer", "note")
    assert finding.message.startswith('TAU throttled "tiny" on ranks 1 and 3: ')
    assert "charged to the caller" in finding.message


def test_snapshots_need_a_final_profile_of_their_own_process(tmp_path):
    run = writable_copy(SPECIAL / "snapshot-beside-text", tmp_path)
    final = run / "profile.0.0.0"
    assert "no-final-snapshot" not in rules_of(profrepair.check(run / "snapshot.0.0.0"))
    (run / "MULTI__TIME").mkdir()
    shutil.move(final, run / "MULTI__TIME")
    assert "no-final-snapshot" not in rules_of(profrepair.check(run))
    shutil.rmtree(run / "MULTI__TIME")
    assert "no-final-snapshot" in rules_of(profrepair.check(run))
    shutil.copyfile(SPECIAL / "phases" / "profile.0.0.0", final)
    assert "no-final-snapshot" in rules_of(profrepair.check(run))


def test_many_short_attributes_are_made_to_fit_pprof(tmp_path):
    write_thread(tmp_path, "0.0.0", {"main": 900}, {f"VAR_{index}": "x" * 200 for index in range(300)} | ROCM)
    assert rules_of(profrepair.check(tmp_path, viewer="pprof"), "error") == {"too-long-for-pprof"}
    assert profrepair.fix(tmp_path, viewer="pprof").exit_status == 0
    assert max(map(len, (tmp_path / "profile.0.0.0").read_bytes().splitlines())) < 64 * 1024
    profile = load(tmp_path)
    assert (profile.threads[0].device, [row.exclusive for row in profile.rows()]) == ("ROCm device 2", [100, 900])


@pytest.mark.parametrize(
    ("groups", "crashes"), [(("", "TAU_USER"), True), (("TAU_USER", ""), False), (("", ""), False)]
)
def test_first_files_without_groups_get_them_for_pprof(tmp_path, groups, crashes):
    for rank, group in enumerate(groups):
        write_thread(tmp_path, f"{rank}.0.0", {f"step{rank}": 900}, group=group)
        file = tmp_path / f"profile.{rank}.0.0"
        # Only converters leave the groups out.
        file.write_bytes(file.read_bytes().replace(b"TAU Version", b"Converter"))
    before = [(row.name, row.exclusive) for row in load(tmp_path).rows()]
    assert not rules_of(profrepair.check(tmp_path), "error", "warning")
    assert rules_of(profrepair.check(tmp_path, viewer="pprof"), "error") == ({"not-for-pprof"} if crashes else set())
    assert not profrepair.fix(tmp_path, viewer="pprof").findings
    assert (b"GROUP" in (tmp_path / "profile.0.0.0").read_bytes()) == any(groups)
    assert [(row.name, row.exclusive) for row in load(tmp_path).rows()] == before


def test_an_otf2_trace_of_another_tool_is_not_called_taus(tmp_path):
    (tmp_path / "traces.otf2").write_bytes(b"\x03BOTF2\0\x03\x02\x03\x02".ljust(72, b"\0"))
    report = profrepair.check(tmp_path)
    (finding,) = report.findings
    assert (finding.rule, report.exit_status) == ("unread-profile", 2)
    assert "an OTF2 trace," in finding.message


def test_a_finding_names_the_rank_of_its_file():
    (finding,) = profrepair.check(RECORDED / "full-disk-rows").findings
    assert finding.rank == 1
    assert "profile.1.0.0:11: rank 1: " in run_cli("check", RECORDED / "full-disk-rows").stdout
