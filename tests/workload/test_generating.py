"""Sets made on the CPU, clean and spoiled."""

import errno
import itertools
import os
import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import profrepair
from profrepair import ProfrepairError
from profrepair.workload import generating, jacobi, measuring
from profrepair.workload.choices import Defect, DeviceKind, Request, WorkloadName
from profrepair.workload.device import Interval
from profrepair.workload.generating import generate, write_set
from tests.support import FIXTURES, tree_of
from tests.workload.sets import assert_is_a_clean_set, complaints_about, digests_in, manifest_in

TINY = Request(device=DeviceKind.CPU, size=10, steps=2)
RULE_OF = {
    "stale-ranks": "stale-file",
    "nan-events": "misspelt-nan",
}


@cache
def measured(workload):
    size = {"decay": 4_000_000, "jacobi": 1000}[workload]
    return measuring.measure(Request(device=DeviceKind.CPU, workload=workload, size=size, steps=3))


def write_spoiled(folder, defects, workload=WorkloadName.DECAY):
    measurement = measured(workload)
    request = replace(measurement.request, defects=frozenset(defects))
    manifest = write_set(str(folder), replace(measurement, request=request))
    return {(finding.rule, finding.path) for finding in manifest.expected_findings}


def test_a_thousand_steps_give_the_value_of_the_bug_report(tmp_path):
    generate(str(tmp_path), Request(device=DeviceKind.CPU, size=1000))
    manifest = assert_is_a_clean_set(tmp_path)
    assert manifest["result"] == 0.7486508
    assert [(each["name"], each["launches"]) for each in manifest["kernels"]] == [
        ("init_9_gpu", 1),
        ("sub_19_gpu", 1000),
    ]
    assert " A(N)=   0.7486508\n" in (tmp_path / "job.out").read_text()
    assert "no GPU" in manifest["label"]
    assert (manifest["device"], manifest["timing"]) == ("cpu", "host-clock")


@pytest.mark.parametrize(("workload", "size"), [("decay", 1), ("jacobi", 3), ("jacobi", 131)])
@pytest.mark.parametrize("steps", [1, 40])
def test_any_size_gives_a_clean_set(tmp_path, workload, size, steps):
    generate(str(tmp_path), Request(device=DeviceKind.CPU, workload=WorkloadName(workload), size=size, steps=steps))
    assert_is_a_clean_set(tmp_path)


def test_the_csv_log_has_real_start_times_and_suits_nvvp(tmp_path):
    write_spoiled(tmp_path, [], WorkloadName.JACOBI)
    log = tmp_path / "csv" / "cuda_profile_0.log"
    assert not profrepair.check(log, viewer="nvvp").findings
    launches = profrepair.load(log).threads[0].launches
    starts = [launches.origin_ns + round(start * 1000) for start in launches.start]
    assert starts == [operation.device.start for operation in measured(WorkloadName.JACOBI).recording.operations]
    assert set(launches.columns["memtransferdir"][~np.isnan(launches.columns["memtransferdir"])]) == {1, 2}


@pytest.mark.parametrize("workload", WorkloadName)
@pytest.mark.parametrize("defect", Defect)
def test_each_defect_is_found_by_its_rule(tmp_path, defect, workload):
    expected = write_spoiled(tmp_path, [defect], workload)
    assert RULE_OF.get(defect, defect) in {rule for rule, _ in expected}
    assert complaints_about(tmp_path) == expected


OF_THE_TRACE = [Defect.CUT_SHORT, *list(Defect)[7:]]
PAIRS = [*itertools.combinations(list(Defect)[:7], 2), *itertools.combinations(OF_THE_TRACE, 2)]


@pytest.mark.parametrize("defects", [*PAIRS, tuple(Defect)], ids="+".join)
def test_one_defect_does_not_hide_another(tmp_path, defects):
    expected = write_spoiled(tmp_path, defects)
    assert complaints_about(tmp_path) == expected
    assert digests_in(tmp_path) == {file["path"]: file["sha256"] for file in manifest_in(tmp_path)["files"]}


@pytest.mark.parametrize("workload", WorkloadName)
@pytest.mark.parametrize(
    "defects",
    [[Defect.WRONG_THREADID], [Defect.MISSING_LINECOUNT], [Defect.WRONG_THREADID, Defect.MISSING_LINECOUNT]],
    ids="+".join,
)
def test_fix_turns_the_pgi_defects_back_into_the_clean_file(tmp_path, defects, workload):
    clean, spoiled = tmp_path / "clean", tmp_path / "spoiled"
    write_spoiled(clean, [], workload)
    write_spoiled(spoiled, defects, workload)
    assert (spoiled / "pgprof.out").read_bytes() != (clean / "pgprof.out").read_bytes()
    assert profrepair.fix(spoiled).exit_status == 0
    assert (spoiled / "pgprof.out").read_bytes() == (clean / "pgprof.out").read_bytes()
    assert digests_in(spoiled) == {file["path"]: file["clean_sha256"] for file in manifest_in(spoiled)["files"]}


def test_fix_turns_decimal_commas_back_into_the_clean_trace(tmp_path):
    write_spoiled(tmp_path, [Defect.DECIMAL_COMMA])
    assert profrepair.fix(tmp_path).exit_status == 0
    assert digests_in(tmp_path) == {file["path"]: file["clean_sha256"] for file in manifest_in(tmp_path)["files"]}


@pytest.mark.parametrize(
    "defect", [Defect.KERNEL_TIME_MISMATCH, Defect.STALE_RANKS, Defect.NAN_EVENTS, Defect.MISSING_KERNELS]
)
def test_a_file_with_made_up_values_says_so(tmp_path, defect):
    write_spoiled(tmp_path, [defect])
    changed = [file["path"] for file in manifest_in(tmp_path)["files"] if file["sha256"] != file["clean_sha256"]]
    assert changed
    assert all("Spoiled on purpose" in (tmp_path / path).read_text() for path in changed)


def test_a_mismatch_that_could_not_show_is_refused(tmp_path):
    measurement = measuring.measure(replace(TINY, defects=frozenset([Defect.KERNEL_TIME_MISMATCH])))
    for operation in measurement.recording.operations:
        operation.device = Interval(operation.device.start, operation.device.start + 2000)
    with pytest.raises(ProfrepairError, match="larger --size"):
        write_set(str(tmp_path), measurement)
    assert not tree_of(tmp_path)


def test_a_wrong_result_is_not_written(tmp_path, monkeypatch):
    def relax_with_a_wrong_index(acc, grid, fresh):
        with acc.routine("relax"), acc.kernels(line=10) as region:
            inner, shifted = np.s_[1:-1, 1:-1], grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[2:, 2:]
            region.assign(fresh[inner], 0.25 * shifted, line=11)
            change = region.maxval(abs(fresh[inner] - grid[inner]), line=13, joined_at=15)
            region.assign(grid[inner], fresh[inner], line=18)
        return change

    monkeypatch.setattr(jacobi, "relax", relax_with_a_wrong_index)
    with pytest.raises(ProfrepairError, match="differs from NumPy's reference"):
        generate(str(tmp_path), replace(TINY, workload=WorkloadName.JACOBI))
    assert not tree_of(tmp_path)


@pytest.mark.parametrize("name", ["pgprof.out", "decay.f90", "manifest.json", "tau", "csv"])
def test_nothing_is_written_over_and_the_run_is_not_begun(tmp_path, monkeypatch, name):
    (tmp_path / name).write_text("mine")
    monkeypatch.setattr(generating, "measure", lambda *_: pytest.fail("the workload ran"))
    with pytest.raises(ProfrepairError, match=f"{name} is there already"):
        generate(str(tmp_path), TINY)
    assert tree_of(tmp_path) == {name: b"mine"}


def test_a_file_that_appears_during_the_run_stays_and_the_set_is_taken_back(tmp_path):
    with pytest.raises(ProfrepairError, match=os.strerror(errno.EEXIST)):
        generate(str(tmp_path), TINY, lambda done, total: (tmp_path / "job.out").write_text("mine"))
    assert tree_of(tmp_path) == {"job.out": b"mine"}


def test_a_link_to_nothing_is_not_followed(tmp_path):
    (tmp_path / "job.out").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ProfrepairError, match="is there already"):
        generate(str(tmp_path), TINY)


def test_decay_has_the_layout_of_the_bug_report():
    reported = (FIXTURES / "pgi" / "constructed" / "src" / "decay.f90").read_text()
    assert measured(WorkloadName.DECAY).program.source().startswith(reported)


@pytest.mark.parametrize("workload", WorkloadName)
def test_every_recorded_line_is_the_right_one_in_the_source(workload):
    measurement = measured(workload)
    lines = ["", *(line.strip() for line in measurement.program.source().splitlines())]
    directives = {"compute region": "!$acc kernels", "data region": "!$acc data", "update directive": "!$acc update"}
    recorded = set()
    for routine in measurement.recording.routines:
        assert routine.name in lines[routine.line]
        assert lines[routine.line + routine.line_count - 1].split()[::2] == ["end", routine.name]
        for region in routine.regions.values():
            recorded.add(region.line)
            assert lines[region.line].startswith(directives[region.construct])
            for site in region.sites.values():
                assert (" = " if region.construct == "compute region" else "!$acc") in lines[site.line]
    assert recorded == {number for number, line in enumerate(lines) if line.startswith(tuple(directives.values()))}


@pytest.mark.skipif(not shutil.which("gfortran"), reason="no gfortran to compile the source with")
@pytest.mark.parametrize("workload", WorkloadName)
def test_the_fortran_computes_the_same(tmp_path, workload):
    manifest, _ = generate(str(tmp_path), Request(device=DeviceKind.CPU, workload=workload, size=20, steps=30))
    subprocess.run(["gfortran", "-fopenacc", "-foffload=disable", f"{workload}.f90"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout
    assert float(printed.split("=")[1]) == pytest.approx(manifest.result, abs=1e-6)
