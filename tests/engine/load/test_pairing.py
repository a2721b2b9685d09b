import gzip
import json
import shutil

import pytest

import profrepair
from tests.comparing import GENERATED, TAU, said, tau_run
from tests.making import saved
from tests.support import load

FAST, SLOW = {"a": 100, "b": 100}, {"a": 200, "b": 100}


def jobs(folder, **runs):
    for name, rows in runs.items():
        tau_run(folder / name / "tau", rows)
    return folder


def outcomes(comparison):
    return comparison.exit_status, {each.name: each.verdict for each in comparison.profiles}


def packed(folder, kind="gztar", with_top=True):
    return shutil.make_archive(str(folder), kind, *((folder.parent, folder.name) if with_top else (folder,)))


def test_jobs_pair_by_their_relative_paths(tmp_path):
    old, new = jobs(tmp_path / "old", x=FAST, y=SLOW), jobs(tmp_path / "new", x=SLOW, y=SLOW, z=SLOW)
    assert outcomes(profrepair.compare(new, old)) == (1, {"x/tau": "slower", "y/tau": "same", "z/tau": "skipped"})


def test_a_baseline_with_no_new_profile_never_passes(tmp_path):
    new, both = jobs(tmp_path / "new", x=FAST), jobs(tmp_path / "both", x=FAST, y=FAST)
    for baselines in ([both], [new, both]):
        comparison = profrepair.compare(new, baselines)
        assert outcomes(comparison) == (2, {"x/tau": "same", "y/tau": "not-comparable"})
        assert f"no profile for the baseline {both}/y/tau" in said(comparison)
    assert profrepair.compare(new, jobs(tmp_path / "other", y=FAST)).exit_status == 2
    assert "in only 1 of the 2 baselines" in said(profrepair.compare(both, [new, both]))


@pytest.mark.parametrize("with_top", [False, True])
def test_archives_pair_whatever_their_top_folder_is_called(tmp_path, with_top):
    old, new = jobs(tmp_path / "monday", x=FAST, y=FAST), jobs(tmp_path / "tuesday", x=SLOW, y=FAST)
    old_archive, new_archive = packed(old, with_top=with_top), packed(new, "zip")
    for runs in ((new, old_archive), (new_archive, old), (new_archive, old_archive)):
        assert [each.verdict for each in profrepair.compare(*runs).profiles] == ["slower", "same"]
    assert profrepair.compare(new / "x/tau", packed(old / "x/tau", with_top=with_top)).exit_status == 1


def test_a_damaged_archive_among_the_baselines_never_passes(tmp_path):
    old, new = jobs(tmp_path / "old", x=FAST), jobs(tmp_path / "new", x=FAST)
    (old / "y.tar.gz").write_bytes(gzip.compress(b"x" * 5000)[:20])
    comparison = profrepair.compare(new, old)
    assert (comparison.exit_status, "damaged-archive" in said(comparison)) == (2, True)


def test_saved_profiles_serve_as_either_run(tmp_path):
    old, new = (saved(load(TAU / name), tmp_path / f"{name}.json") for name in ("before1", "slower"))
    expected = [
        (each.name, each.baseline, each.new) for each in profrepair.compare(TAU / "slower", TAU / "before1").rows
    ]
    for runs in ((TAU / "slower", old), (new, old), (new, TAU / "before1")):
        assert [(each.name, each.baseline, each.new) for each in profrepair.compare(*runs).rows] == expected


def test_a_folder_of_saved_profiles_pairs_with_a_folder_of_jobs(tmp_path):
    new, old = jobs(tmp_path / "new", x=SLOW, y=FAST), tmp_path / "new/baseline"
    (old / "y").mkdir(parents=True)
    saved(load(new / "y"), old / "x.json")
    (old / "y/tau.json").write_text(json.dumps(json.loads((old / "x.json").read_text()), indent=2, sort_keys=True))
    (old / "notes.json").write_text('{"schema_version": 3}')
    assert outcomes(profrepair.compare(new, old)) == (1, {"x/tau": "slower", "y/tau": "same"})
    (old / "x.json").rename(old / "z.json")
    assert outcomes(profrepair.compare(new, old))[1]["z"] == "not-comparable"
    (old / "z.json").write_bytes((old / "z.json").read_bytes()[:200])
    assert "cut or damaged" in said(profrepair.compare(new, old))


def test_a_saved_copy_beside_its_run_is_no_second_baseline(tmp_path):
    old, new = jobs(tmp_path / "old", x=FAST, y=FAST), jobs(tmp_path / "new", x=FAST, y=FAST)
    for place in ("x/tau/model.json", "x/tau.json"):
        saved(load(old / "y"), old / place)
    assert profrepair.compare(new, old).ok


def test_the_only_file_of_its_format_in_a_job_may_have_any_name(tmp_path):
    for run, number in (("before", 17), ("slower", 18)):
        jobs(tmp_path / run, x=FAST)
        shutil.copyfile(GENERATED / run / "job.out", tmp_path / run / f"x/slurm-{number}.out")
    assert outcomes(profrepair.compare(tmp_path / "slower", tmp_path / "before"))[1]["x/slurm-18.out"] == "slower"
    shutil.copyfile(GENERATED / "before/job.out", tmp_path / "before/x/slurm-16.out")
    assert profrepair.compare(tmp_path / "slower", tmp_path / "before").exit_status == 2


def test_a_named_file_picks_its_like_from_a_job():
    comparison = profrepair.compare(GENERATED / "slower/csv/cuda_profile_0.log", GENERATED / "before")
    assert (comparison.exit_status, comparison.profiles[0].baselines) == (
        1,
        (f"{GENERATED}/before/csv/cuda_profile_0.log",),
    )
    assert "several profiles, so name one" in said(profrepair.compare(GENERATED / "same/job.out", TAU))


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "no such file"), ("empty", "empty"), ("notes.txt", "not a profile")]
)
def test_a_path_without_a_profile_never_passes(tmp_path, name, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("words\n")
    for new, baselines in ((tmp_path / name, [TAU / "same"]), (TAU / "same", [TAU / "before1", tmp_path / name])):
        comparison = profrepair.compare(new, baselines)
        assert (comparison.exit_status, [each.path for each in comparison.problems]) == (2, [str(tmp_path / name)])
        assert cause in said(comparison)
    with pytest.raises(profrepair.ProfrepairError):
        profrepair.compare(TAU / "same", [])


def test_settings_hold_by_path_and_arguments_win(tmp_path):
    old, new = (jobs(tmp_path / name, x=rows, y=rows, z=rows) for name, rows in (("old", FAST), ("new", SLOW)))
    (settings := tmp_path / "profrepair.toml").write_text(
        'max-slowdown = 150\n[[by-path]]\npaths = ["x/", "y/"]\nmax-slowdown = 5\n'
        '[[by-path]]\npaths = ["new/y/"]\nignore-names = ["a"]\n'
    )
    comparison = profrepair.compare(new, old, settings=settings)
    assert [(each.max_slowdown, each.verdict) for each in comparison.profiles] == [
        (5, "slower"),
        (5, "same"),
        (150, "same"),
    ]
    assert profrepair.compare(new, old, settings=settings, max_slowdown=100).ok
    settings.write_text("min-change = -1")
    with pytest.raises(profrepair.ProfrepairError, match="min-change"):
        profrepair.compare(new, old, settings=settings)
