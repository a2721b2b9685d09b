import numpy as np
import pytest

import profrepair
from tests.formats.cuda_log.samples import (
    COUNTERS,
    KEY_VALUE,
    NVVP,
    OPENCL,
    faults_in,
    header_and_rows,
    launches_in,
    saved,
)
from tests.support import CORPUS, index_rows, load, measured_values, needs_corpus, rules_of

REAL_LOGS = [row["path"] for row in index_rows(CORPUS / "index.tsv") if row["path"].startswith("cuda-log/")]


def converted(folder, content, **options):
    report = profrepair.fix(saved(folder, content), viewer="nvvp", output=folder / "out", **options)
    assert not report.problems
    return sorted((folder / "out").glob("*.csv"))


def test_the_limits_are_one_note_until_nvvp_is_named(tmp_path):
    path = saved(tmp_path, KEY_VALUE)
    for viewer, expected in ((None, ("note", None)), ("nvvp", ("error", "unsafe"))):
        assert [(each.severity, each.fix) for each in profrepair.check(path, viewer=viewer).findings] == [expected]


def test_it_never_happens_in_place(tmp_path):
    path = saved(tmp_path, KEY_VALUE)
    assert not profrepair.fix(path, viewer="nvvp", unsafe=True).fixed
    assert path.read_bytes() == KEY_VALUE


def test_made_up_starts_need_unsafe_and_are_marked(tmp_path_factory):
    assert not converted(tmp_path_factory.mktemp("safe"), KEY_VALUE)
    (path,) = converted(tmp_path_factory.mktemp("unsafe"), KEY_VALUE, unsafe=True)
    launches = load(path).threads[0].launches
    assert (launches.start_is_made_up, launches.start.tolist()) == (True, [0, 3.68, 1564.864, 3127.296])
    assert b"TIMESTAMPFACTOR" not in path.read_bytes(), "nvvp drops the rows that start before it"
    assert launches.duration.tolist() == [3.68, 1561.184, 1562.432, 4.096]
    assert faults_in(profrepair.check(path, viewer="nvvp")) == {"estimated-values"}


def test_starts_from_the_timestamp_column_are_safe(tmp_path):
    (path,) = converted(tmp_path, OPENCL)
    launches = load(path).threads[0].launches
    assert (launches.start_is_made_up, launches.start.tolist()) == (False, [0, 32.5, 617])
    assert launches.columns["gridsizeX"][1] == 512
    assert not profrepair.check(path, viewer="nvvp").findings


def test_device_clocks_stay_as_they_are(tmp_path):
    (path,) = converted(tmp_path, NVVP.replace(b"CUDA_", b"OPENCL_"))
    assert path.read_bytes() == NVVP


def test_a_made_up_device_line_is_marked(tmp_path):
    (path,) = converted(tmp_path, b"".join(header_and_rows(OPENCL)[1]), unsafe=True)
    assert [each.message for each in profrepair.check(path, viewer="nvvp").findings] == ["the device line is made up"]


def test_each_joined_log_gets_a_file_with_its_own_marks_and_every_loss(tmp_path):
    first, second = converted(tmp_path, OPENCL + COUNTERS[:-5], unsafe=True)
    assert faults_in(profrepair.check(first, viewer="nvvp")) == {"data-lost"}
    assert faults_in(profrepair.check(second, viewer="nvvp")) == {"data-lost", "estimated-values"}


def test_it_hides_no_damage_that_was_not_repaired(tmp_path_factory):
    header, rows = header_and_rows(OPENCL)
    fused = header + rows[0] + rows[1][:50] + rows[2]
    assert not converted(tmp_path_factory.mktemp("safe"), fused)
    (path,) = converted(tmp_path_factory.mktemp("ignored"), fused, unsafe=True, ignore=["fused-rows"])
    assert "data-lost" in rules_of(profrepair.check(path))
    (path,) = converted(tmp_path_factory.mktemp("cut"), NVVP.replace(b"CUDA_", b"OPENCL_")[:-1], unsafe=True)
    assert "estimated-values" in rules_of(profrepair.check(path))


@pytest.mark.parametrize(
    ("name", "accepted"), [("step(float*, int)", "step(float*; int)"), ("memcpyPtoPasync", "memcpyDtoDasync")]
)
def test_a_name_that_nvvp_refuses_is_from_spreadsheet(tmp_path, name, accepted):
    (path,) = converted(tmp_path, NVVP.replace(b"memcpyHtoD", name.encode()))
    assert launches_in(path)[0][0] == accepted


@needs_corpus
@pytest.mark.parametrize("name", REAL_LOGS)
def test_every_real_log_converts_with_its_values(tmp_path, name):
    report = profrepair.fix(CORPUS / name, viewer="nvvp", unsafe=True, output=tmp_path / "out")
    assert rules_of(report, "error") <= {"data-lost"}
    before, after = load(CORPUS / name), load(tmp_path / "out")
    assert measured_values(after) == measured_values(before)
    assert np.array_equal(after.threads[0].launches.duration, before.threads[0].launches.duration)
