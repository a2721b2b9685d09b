import json
import math

import jsonschema
import pytest

import profrepair
from tests.making import PGI, RECORDED, saved
from tests.support import FIXTURES, ROOT, load, run_cli

STORED_LOG = FIXTURES / "saved" / "cuda-log-v1.json"
SCHEMA = json.loads((ROOT / "schemas" / "profile.schema.json").read_text())


@pytest.mark.parametrize(
    "path",
    [
        *(RECORDED / run for run in ("gpu-callpath", "multi", "nan", "latin1", "control", "snapshot", "summary")),
        *(PGI / "pgprof-15.1", PGI / "kernel-time-right" / "job.out", PGI / "kernel-time-right" / "cuda_profile_0.log"),
    ],
    ids=lambda path: path.name,
)
def test_json_is_valid_and_comes_back_the_same(path, tmp_path):
    profile = load(path)
    file = saved(profile, tmp_path / "saved.json")
    jsonschema.validate(json.loads(file.read_bytes()), SCHEMA)
    assert load(file) == profile


def test_stored_files_of_version_1_still_load():
    log = profrepair.load(STORED_LOG)
    assert log.threads[0].launches.duration.sum() == pytest.approx(15812, abs=3)
    with pytest.warns(profrepair.DamagedProfileWarning):
        run = profrepair.load(FIXTURES / "saved" / "tau-v1.json")
    assert [thread.node for thread in run.threads] == [0, 1]
    assert any(map(math.isnan, run.threads[1].events.mean))


def test_a_file_that_an_editor_or_jq_rewrote_loads(tmp_path):
    text = json.dumps(json.loads(STORED_LOG.read_text()), indent=2, sort_keys=True)
    (file := tmp_path / "pretty").write_text(f"\n{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    assert load(file) == load(STORED_LOG)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: '{"schema_version": 3, "other": []}', "schema version 3.*use a later profrepair"),
        (lambda text: text[: len(text) // 2], "cut or damaged"),
        (lambda text: text.replace('"symbol":[0,', '"symbol":[99,'), "not a valid saved profile.*symbol"),
        (lambda text: text.replace('"unit":"us"', '"unit":"s"'), "metrics.0.unit"),
        (lambda text: run_cli("check", PGI / "pgprof-13.10", "--format", "json").stdout, "report of `check`"),
        (lambda text: '{"name": "package"}', "not a profile"),
    ],
)
def test_other_json_gets_its_cause(change, message, tmp_path):
    (file := tmp_path / "other.json").write_text(change(STORED_LOG.read_text()))
    with pytest.raises(profrepair.ProfrepairError, match=message):
        load(file)


def test_check_says_what_a_saved_profile_is():
    assert "saved as JSON" in profrepair.check(STORED_LOG).problems[0].message


@pytest.mark.filterwarnings("ignore::profrepair.DamagedProfileWarning")
@pytest.mark.parametrize("run", ["full-disk-rows", "gpu-callpath"])
def test_stored_profiles_of_version_2_open_whole(run):
    stored, fresh = profrepair.load(FIXTURES / "saved" / f"tau-{run}-v2.json"), profrepair.load(RECORDED / run)
    assert stored.totals() == fresh.totals()
    assert [each.lost_rows for each in stored.threads] == [each.lost_rows for each in fresh.threads]
