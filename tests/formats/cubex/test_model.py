"""What `load` makes of healthy files."""

import csv
import gzip
import io
import lzma
import math
import tarfile
import zipfile

import numpy as np
import pytest

import profrepair
from profrepair.formats.cubex import limits
from tests.formats.cubex import judges, writing
from tests.formats.cubex.samples import HEALTHY, HEAT, WHOLE, changed
from tests.formats.cubex.writing import Call, archive, members
from tests.support import measured_values, rules_of, run_cli
from tests.viewers.real_viewers import needs_paraprof, paraprof


def totals(profile, metric="time"):
    return {each.name: each for each in profile.totals(metric)}


def rows_of(profile, name, metric="time"):
    return {(row.node, row.thread): row for row in profile.rows() if (row.name, row.metric) == (name, metric)}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_file_has_no_finding(name, saved):
    report = profrepair.check(saved(HEALTHY[name], "no-telling-name"))
    assert ([each.format for each in report.profiles], report.findings) == (["cubex"], ())


@pytest.mark.parametrize("metric", ["time", "bytes_sent"])
@pytest.mark.parametrize("name", ["heat", "compressed"])
def test_each_call_path_has_the_value_that_pycubexr_gives(name, metric, saved):
    path = saved(HEALTHY[name])
    judges.assert_same_times(judges.own_times(profrepair.load(path), metric), judges.pycubexr_times(path, metric))


def test_the_rows_of_one_call_path(saved):
    rows = rows_of(profrepair.load(saved(WHOLE)), "heat => main => solve => exchange")
    values = {place: (row.kind, row.calls, row.subcalls, row.exclusive, row.inclusive) for place, row in rows.items()}
    assert values == {(0, 0): ("callpath", 10, 30, 0.5e6, 2.75e6), (1, 0): ("callpath", 10, 30, 0.75e6, 1.375e6)}


def test_a_recursive_routine_counts_its_inclusive_time_once(saved):
    refine = totals(profrepair.load(saved(WHOLE)))["refine"]
    assert (refine.calls, refine.exclusive, refine.inclusive) == (8, 3e6, 3e6)


def test_a_worker_thread_has_rows_only_for_what_it_ran_and_the_callers_of_that(saved):
    profile = profrepair.load(saved(WHOLE))
    names = {row.name for row in profile.rows() if (row.node, row.thread, row.kind) == (1, 1, "routine")}
    assert names == {"heat", "main", "solve", "relax", "!$omp implicit barrier @heat.c:44"}


def test_each_of_many_ranks_keeps_the_call_paths_that_it_ran(saved):
    ran = np.random.default_rng(1).random((5, 37)) > 0.4
    calls = [Call(f"f{at}", own * 1, own * (np.arange(37) + 100 * at + 1)) for at, own in enumerate(ran)]
    profile = profrepair.load(saved(archive(members([Call("main", 1, 1, calls)], ranks=37))))
    for at, own in enumerate(ran):
        times = {rank: row.exclusive for (rank, _), row in rows_of(profile, f"main => f{at}").items()}
        assert times == {rank: (rank + 100 * at + 1) * 1e6 for rank in np.flatnonzero(own)}


def test_minima_and_maxima_do_not_add_up(saved):
    profile = profrepair.load(saved(WHOLE))
    assert [(each.name, each.unit, each.role) for each in profile.metrics] == [
        ("time", "us", "wall-time"),
        ("min_time", "us", "minimum-time"),
        ("max_time", "us", "maximum-time"),
        ("bytes_sent", "count", "bytes"),
    ]
    least, most = totals(profile, "min_time")["refine"], totals(profile, "max_time")["refine"]
    assert (least.exclusive, least.inclusive, most.exclusive, most.inclusive) == (None, 187_500, None, 2e6)
    assert totals(profile, "bytes_sent")["exchange"].inclusive == 4096 + 8192


def test_barriers_and_waits_are_waiting_and_never_the_hot_spot(saved):
    path = saved(WHOLE)
    symbols = {each.name: each for each in profrepair.load(path).symbols}
    waiting = {name for name, symbol in symbols.items() if symbol.role == "waiting"}
    assert waiting == {"!$omp implicit barrier @heat.c:44", "MPI_Waitall"}
    assert (symbols["heat"].category, symbols["MPI_Waitall"].category) == ("root", "mpi-call")
    assert (symbols["main"].file, symbols["main"].line, symbols["main"].line_count) == ("heat.c", 11, 8)
    shown = run_cli("show", path).stdout
    assert "Hot spot     relax" in shown
    assert "heat on n01" in shown


def test_a_stream_is_a_device_of_the_rank_that_made_it(saved):
    profile = profrepair.load(saved(HEALTHY["gpu"]))
    assert [(each.node, each.context, each.device) for each in profile.threads] == [(0, 0, None), (0, 1, "GPU")]
    kernel = totals(profile)["sub_19_gpu"]
    assert (kernel.side, kernel.kind, kernel.calls, kernel.share) == ("device", "kernel", 1000, 1)
    symbols = {each.name: each for each in profile.symbols}
    assert (symbols["COMPUTE IDLE"].role, symbols["cuLaunchKernel"].category) == ("idle", "gpu-call")


def test_call_paths_with_the_same_names_stay_apart(saved):
    calls = [Call("f", 1, 1, file="a.c"), Call("f", 1, 2, file="b.c"), Call("f", 1, 4, file="a.c", parameter=7)]
    profile = profrepair.load(saved(archive(members([Call("main", 1, 0, calls)]))))
    paths = {row.name: row.exclusive for row in profile.rows() if (row.kind, row.metric) == ("callpath", "time")}
    assert paths == {"main => f": 1e6, "main => f #2": 2e6, "main => f [n=7]": 4e6}


def test_several_roots_are_numbered_one_tree_after_the_other(saved):
    roots = [Call("init", 1, 1, [Call("a", 1, 2, [Call("b", 1, 4)]), Call("c", 1, 8)]), Call("main", 1, 16, [])]
    own = {name: each.exclusive / 1e6 for name, each in totals(profrepair.load(saved(archive(members(roots))))).items()}
    assert own == {"init": 1, "a": 2, "b": 4, "c": 8, "main": 16}


def test_the_negative_root_of_a_program_with_tasks_is_no_defect(saved):
    tasks = Call("TASKS", 0, 0, [Call("!$omp task", 5, 3, paradigm="openmp", role="task")], role="artificial")
    path = saved(archive(members([Call("a.out", 1, -3, [Call("main", 1, 4), tasks], role="artificial")])))
    assert not profrepair.check(path).findings


def test_rounding_leaves_no_negative_time(saved):
    found = members([Call("main", 1, 0, [Call("a", 1, 0.1), Call("b", 1, 0.2)])])
    times = writing.plain(np.array([np.nextafter(0.3, 0), 0.1, 0.2]))
    assert totals(profrepair.load(saved(changed({"1.data": times}, found))))["main"].exclusive == 0


def test_other_types_of_value(saved):
    tuples = np.zeros(4, [("n", "<u4"), ("min", "<f8"), ("max", "<f8"), ("sum", "<f8"), ("squares", "<f8")])
    tuples["sum"] = [1, 2, 3, 4]
    found = writing.with_metric(HEAT, 6, ("events", "EXCLUSIVE", "TAU_ATOMIC", "#"), writing.plain(tuples), [1])
    small = writing.plain(np.array([-1, 0, 0, -2], "<i4"))
    found = writing.with_metric(found, 7, ("change", "EXCLUSIVE", "INT32", "#"), small, [1])
    found = writing.with_metric(found, 8, ("sizes", "EXCLUSIVE", "HISTOGRAM(5)", "#"), b"CUBEX.DATA" + bytes(224), [1])
    profile = profrepair.load(path := saved(archive(found)))
    assert (totals(profile, "events")["main"].exclusive, totals(profile, "change")["main"].exclusive) == (10, -3)
    assert (profile.findings, profile.metadata["Metrics not read"]) == ([], "sizes (HISTOGRAM(5))")
    for viewer in ("paraprof", "hatchet"):
        assert rules_of(profrepair.check(path, viewer=viewer), "error") == {f"cubex-not-for-{viewer}"}


def test_a_dense_index_lists_no_rows(saved):
    dense = changed({"1.index": HEAT["1.index"][:17] + b"\0"})
    assert measured_values(profrepair.load(saved(dense))) == measured_values(profrepair.load(saved(WHOLE, "a.cubex")))


def packed_again(form, prefix):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=form) as tar:
        if prefix:
            folder = tarfile.TarInfo(".")
            folder.type = tarfile.DIRTYPE
            tar.addfile(folder)
        for name, content in reversed(HEAT.items()):
            info = tarfile.TarInfo(prefix + name)
            info.size, info.mtime = len(content), 1.5
            tar.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("scorep-20260105_1000_1/profile.cubex", content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pax.cubex", packed_again(tarfile.PAX_FORMAT, "")),
        ("gnu.cubex", packed_again(tarfile.GNU_FORMAT, "./")),
        ("macos.cubex", archive({"._1.data": b"\0\5\26\7", **HEAT})),
        ("nested.cubex", archive({"run/profile.cubex": WHOLE})),
        ("profile.cubex.gz", gzip.compress(WHOLE)),
        ("profile.cubex.xz", lzma.compress(WHOLE)),
        ("job.tar.gz", gzip.compress(archive({"scorep_heat_sum/profile.cubex": WHOLE}))),
        ("job.zip", zipped(WHOLE)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_packing_changes_nothing(name, content, saved):
    profile = profrepair.load(saved(content, name))
    assert not profile.findings
    assert measured_values(profile) == measured_values(profrepair.load(saved(WHOLE)))


def test_a_tar_of_other_files_with_such_names_is_an_archive(saved):
    report = profrepair.check(saved(archive({"1.data": b"0.5 0.25\n", "profile.cubex": WHOLE}), "inputs.tar"))
    assert [each.path.rpartition("/")[2] for each in report.profiles] == ["profile.cubex"]


def test_every_export_adds_up_to_the_total(saved, tmp_path):
    path = saved(WHOLE)
    total = float(writing.heat()[0].inclusive().sum()) * 1e6
    rows = csv.DictReader(io.StringIO(run_cli("convert", path, "--to", "csv").stdout))
    own = [float(row["exclusive"]) for row in rows if (row["kind"], row["metric"]) == ("routine", "time")]
    assert math.fsum(own) == total
    assert run_cli("convert", path, "--to", "tau", "--output", tmp_path / "tau").returncode == 0
    converted = profrepair.load(tmp_path / "tau")
    assert not rules_of(converted, "error", "warning")
    assert {metric.name for metric in converted.metrics} == {"time", "bytes_sent"}
    assert sum(each.exclusive for each in converted.totals("time")) == total
    assert run_cli("convert", path, "--to", "json", "--output", tmp_path / "model.json").returncode == 0
    assert profrepair.load(tmp_path / "model.json").totals("max_time") == profrepair.load(path).totals("max_time")


def test_a_maximum_is_not_drawn_as_stacks(saved):
    done = run_cli("convert", saved(WHOLE), "--to", "speedscope", "--metric", "max_time")
    assert (done.returncode, "max_time does not add up" in done.stderr) == (2, True)


def test_the_stacks_are_whole(saved):
    from profrepair.analysis.stacks import Stacks

    profile = profrepair.load(saved(WHOLE))
    stacks = Stacks(profile)
    found = stacks.of(profile.threads[0])
    times = {
        ";".join(stacks.frames[frame].name for frame in stacks.frames_of(stack)): value
        for stack, value in zip(found.stacks, found.values[:, 0], strict=True)
    }
    assert (times["heat"], times["heat;main;refine;refine"], stacks.is_cut) == (31_250, 1.5e6, False)


@needs_paraprof
def test_paraprof_sees_the_kernels_after_a_conversion(saved, tmp_path):
    assert run_cli("convert", saved(HEALTHY["gpu"]), "--to", "tau", "--output", tmp_path / "tau").returncode == 0
    complaints, by_thread = paraprof(tmp_path / "tau", tmp_path)
    assert (complaints, by_thread[0, 1, 0]) == ([], pytest.approx(3.562e6 + 0.5e6))


def nested(depth):
    nodes = b'<cnode id="0" calleeId="0">' * depth + b"</cnode>" * depth
    before, _, rest = HEAT["anchor.xml"].partition(b"<cnode")
    return archive({"anchor.xml": before + nodes + rest[rest.index(b"</program>") :]})


@pytest.mark.parametrize("depth", [limits.CALL_DEPTH + 1, 100_000])
def test_a_tree_that_is_too_deep_is_refused(depth, saved):
    [problem] = profrepair.check(saved(nested(depth))).problems
    assert "2,000 deep, which is the limit" in problem.message


def test_a_tree_at_the_limit_is_loaded(saved):
    with pytest.warns(profrepair.DamagedProfileWarning):
        assert len(profrepair.load(saved(nested(limits.CALL_DEPTH))).symbols) == limits.CALL_DEPTH


@pytest.mark.parametrize(
    ("limit", "value", "is_checked"),
    [
        ("MEMBERS", 5, False),
        ("ANCHOR_BYTES", 3000, False),
        ("LOADED_VALUES", 100, True),
        ("LOADED_NAME_CHARACTERS", 100, True),
    ],
)
def test_input_past_a_limit_is_refused(limit, value, is_checked, saved, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    path = saved(HEALTHY["compressed"])
    assert profrepair.check(path).exit_status == (0 if is_checked else 2)
    with pytest.raises(profrepair.ProfrepairError, match="which is the limit"):
        profrepair.load(path)


def test_an_entity_in_the_anchor_is_not_expanded(saved):
    secret = saved("a secret", "secret.txt")
    doctype = b'<!DOCTYPE cube [<!ENTITY e SYSTEM "%b">]>\n<cube ' % secret.as_uri().encode()
    text = HEAT["anchor.xml"].replace(b"<cube ", doctype).replace(b"<name>relax", b"<name>relax&e;")
    assert "a secret" not in profrepair.load(saved(changed({"anchor.xml": text}))).model_dump_json()
