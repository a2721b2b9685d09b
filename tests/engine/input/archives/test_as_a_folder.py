"""An archive gives what its unpacked folder gives."""

import contextlib
import gzip
import json
import random
import shutil
import subprocess
import tarfile
import zipfile

import pytest

import profrepair
from tests.packing import COMPRESSORS, Link, members_of, outcome, saved, tar_of, zip_of
from tests.support import FIXTURES, load, measured_values, rules_of, run_cli, writable_copy

RECORDED = FIXTURES / "tau/recorded"
FLAT = members_of(RECORDED / "flat", "run/")
RANK_0, RANK_1 = FLAT[0][1], FLAT[1][1]
CUT_RANK = (RECORDED / "full-disk-rows/profile.1.0.0").read_bytes()

PACKERS = {
    **{f"tar{suffix}": lambda members, suffix=suffix: tar_of(members, suffix) for suffix in COMPRESSORS},
    "gnu tar": lambda members: tar_of(members, format=tarfile.GNU_FORMAT),
    "zip": zip_of,
    "stored zip": lambda members: zip_of(members, zipfile.ZIP_STORED),
    "bzip2 zip": lambda members: zip_of(members, zipfile.ZIP_BZIP2),
    "lzma zip": lambda members: zip_of(members, zipfile.ZIP_LZMA),
    "streamed zip64": lambda members: zip_of(members, streamed=True, zip64=True),
    "gzipped zip": lambda members: gzip.compress(zip_of(members)),
}


@pytest.fixture(scope="module")
def as_folder():
    report = profrepair.check(RECORDED)
    assert len(report.profiles) > 20
    assert len(rules_of(report)) > 3
    return outcome(report, RECORDED)


def check(tmp_path, content, **options):
    return profrepair.check(saved(tmp_path / "artifact", content), **options)


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_every_kind_of_archive_with_its_members_in_any_order(pack, as_folder, tmp_path):
    members = members_of(RECORDED)
    random.Random(0).shuffle(members)
    report = check(tmp_path, pack(members))
    assert outcome(report, tmp_path / "artifact") == as_folder
    assert {finding.archive for finding in report.findings} == {str(tmp_path / "artifact")}
    assert all(finding.needs_output for finding in report.findings if finding.fix)


def test_a_zip_of_a_tarball(as_folder, tmp_path):
    report = check(tmp_path, zip_of([("runs.tar.gz", tar_of(members_of(RECORDED, "./"), ".gz"))], streamed=True))
    assert outcome(report, tmp_path / "artifact/runs.tar.gz") == as_folder
    assert {finding.archive for finding in report.findings} == {str(tmp_path / "artifact")}


@pytest.mark.parametrize(
    "command", ["tar -czf {0} .", "tar --format=v7 -cf {0} .", "tar --format=posix -cf {0} .", "zip -qr - . | cat >{0}"]
)
def test_what_the_usual_programs_write(command, as_folder, tmp_path):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    subprocess.run(command.format(tmp_path / "packed"), shell=True, cwd=RECORDED, check=True)
    assert outcome(profrepair.check(tmp_path / "packed"), tmp_path / "packed") == as_folder


def test_every_rule_fixture(tmp_path):
    folder = writable_copy(FIXTURES / "rules", tmp_path)
    shutil.rmtree(folder / "damaged-archive")
    expected = outcome(profrepair.check(folder), folder)
    assert outcome(check(tmp_path, tar_of(members_of(folder)[::-1])), tmp_path / "artifact") == expected


@pytest.mark.parametrize("kind", ["tar.zst", "zip"])
def test_standard_input(kind, tmp_path):
    content = PACKERS[kind](members_of(RECORDED))
    piped = run_cli("check", "-", "--format", "json", "--jobs", "2", input=content, text=False)
    saved(tmp_path / "A", content)
    from_file = run_cli("check", "A", "--format", "json", cwd=tmp_path)
    assert piped.returncode == from_file.returncode == 1
    expected = json.loads(from_file.stdout.replace('"A"', '"-"').replace('"A/', '"-/'))
    # Naming lost timers needs a second reading, which a pipe does not allow.
    for finding in expected["findings"]:
        finding["details"] = [text for text in finding["details"] if not text.startswith("probably lost")]
    assert json.loads(piped.stdout) == expected


def test_one_profile_on_standard_input():
    report = json.loads(run_cli("check", "-", "--format", "json", input=CUT_RANK, text=False).stdout)
    assert [(each["rule"], each["path"], each["needs_output"]) for each in report["findings"]] == [
        ("cut-short", "-", True)
    ]


def test_empty_standard_input_does_not_pass():
    done = run_cli("check", "-", input="")
    assert done.returncode == 2
    assert "-: not a profile: it is an empty file" in done.stderr


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_single_compressed_files_make_a_run(suffix, tmp_path):
    for name, content in members_of(RECORDED / "full-disk-rows"):
        saved(tmp_path / f"{name}{suffix}", COMPRESSORS[suffix](content))
    report = profrepair.check(tmp_path)
    assert [profile.files for profile in report.profiles] == [4]
    cut = str(tmp_path / f"profile.1.0.0{suffix}")
    assert [(each.rule, each.path, each.archive) for each in report.findings] == [("cut-short", cut, cut)]


def test_rules_about_a_run_see_empty_folders(tmp_path):
    folder = writable_copy(RECORDED / "multi", tmp_path)
    (folder / "MULTI__PAPI_L1_DCM").mkdir()
    expected = profrepair.check(folder)
    assert expected.findings
    assert outcome(check(tmp_path, tar_of(members_of(folder))), tmp_path / "artifact") == outcome(expected, folder)


def test_an_archive_of_traces_is_explained(tmp_path):
    report = check(tmp_path, zip_of([("run/tautrace.0.0.0.trc", b"\1\2\3")]))
    assert (rules_of(report), report.exit_status) == ({"only-traces"}, 2)


@pytest.mark.parametrize("order", [1, -1])
def test_marks_count_and_backups_do_not(order, tmp_path):
    folder = writable_copy(FIXTURES / "pgi/constructed/pgprof-15.1", tmp_path)
    profrepair.fix(folder)
    saved(folder / ".profrepair/set-aside/profile.0.0.0", CUT_RANK)
    expected = profrepair.check(folder)
    assert rules_of(expected) == {"estimated-linecount"}
    report = check(tmp_path, tar_of(members_of(folder)[::order]))
    assert outcome(report, tmp_path / "artifact") == outcome(expected, folder)


def test_source_in_the_archive_is_found(tmp_path):
    folder = writable_copy(FIXTURES / "pgi/constructed/pgprof-15.1", tmp_path)
    without_source = outcome(profrepair.check(folder), folder)
    writable_copy(FIXTURES / "pgi/constructed/src/decay.f90", folder)
    expected = outcome(profrepair.check(folder), folder)
    assert expected != without_source
    for order in (1, -1):
        assert outcome(check(tmp_path, tar_of(members_of(folder)[::order])), tmp_path / "artifact") == expected
    profrepair.fix(tmp_path / "artifact", output=tmp_path / "out")
    right = FIXTURES / "pgi/constructed/pgprof-13.10/pgprof.out"
    assert (tmp_path / "out/pgprof.out").read_bytes() == right.read_bytes()


@pytest.mark.parametrize("prefix", ["./", "/", "../../", ".//x/../"])
def test_names_stay_inside(prefix, tmp_path):
    report = check(tmp_path, tar_of([(prefix + name, content) for name, content in FLAT]))
    assert [(profile.path, profile.files) for profile in report.profiles] == [(f"{tmp_path}/artifact/run", 4)]


def test_a_zip_from_powershell(tmp_path):
    report = check(tmp_path, zip_of([(name.replace("/", "\\"), content) for name, content in FLAT]))
    assert [profile.path for profile in report.profiles] == [f"{tmp_path}/artifact/run"]


def test_what_macos_adds_is_passed_over(tmp_path):
    attributes = b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(200)
    extras = ["run/._profile.0.0.0", "run/._x.ppk", "__MACOSX/run/MULTI__TIME/._profile.0.0.0"]
    report = check(tmp_path, zip_of([*FLAT, *((name, attributes) for name in extras)]))
    assert (report.findings, report.exit_status) == ((), 0)


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_of_two_members_of_one_name_counts(pack, tmp_path):
    assert not check(tmp_path, pack([("run/profile.1.0.0", CUT_RANK), *FLAT])).findings
    assert measured_values(load(tmp_path / "artifact")) == measured_values(load(RECORDED / "flat"))
    assert "cut-short" in rules_of(check(tmp_path, pack([*FLAT, ("run/profile.1.0.0", CUT_RANK)])))


LINKED = [
    ("run/profile.0.0.0", Link("../latest/a")),
    (".git/objects/a", RANK_0),
    ("latest", Link(".git/objects")),
    ("store/profile.1.0.0", RANK_1[:-40]),
    ("run/profile.1.0.0", Link("store/profile.1.0.0", is_hard=True)),
    ("run/loop", Link("loop")),
    ("run/up", Link("..")),
    ("run/dangling", Link("nowhere")),
]


def test_links_are_followed_as_on_disk(tmp_path):
    archive = saved(tmp_path / "links.tar", tar_of(LINKED))
    (tmp_path / "unpacked").mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path / "unpacked"], check=True)
    expected = profrepair.check(tmp_path / "unpacked")
    assert {"cut-short", "link-not-followed"} <= rules_of(expected)
    assert outcome(profrepair.check(archive), archive) == outcome(expected, tmp_path / "unpacked")
    # Padding makes the inner archive too large to be held whole by the look at its head.
    padded = tar_of([*LINKED, ("noise", random.Random(0).randbytes(600_000))], ".gz")
    report = check(tmp_path, zip_of([("inner.tgz", padded)]))
    assert outcome(report, tmp_path / "artifact/inner.tgz") == outcome(expected, tmp_path / "unpacked")


def test_a_link_in_a_stream_that_is_too_long_to_keep_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("profrepair.core.limits.REPLAY_BYTES", 1 << 20)
    report = check(tmp_path, zip_of([("inner.tar", tar_of([*LINKED, ("noise", b"\1" * (3 << 20))]))]))
    assert report.exit_status == 2
    assert [problem.path.rpartition("/")[2] for problem in report.problems] == ["profile.0.0.0", "profile.1.0.0"]
    assert "read only once" in report.problems[0].message


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_a_link_never_leads_to_the_disk(pack, tmp_path):
    outside = saved(tmp_path / "outside/profile.0.0.0", RANK_0)
    report = check(tmp_path, pack([("a/profile.0.0.0", Link(str(outside))), ("profile.0.0.0", Link("../outside/x"))]))
    assert not report.profiles
    assert ["which is not in the archive" in problem.message for problem in report.problems] == [True, True]


def test_a_file_that_tar_was_given_twice(tmp_path):
    report = check(tmp_path, tar_of([*FLAT, ("run/profile.0.0.0", Link("run/profile.0.0.0", is_hard=True))]))
    assert ([profile.files for profile in report.profiles], report.exit_status) == ([4], 0)


def test_a_sparse_member(tmp_path):
    folder = writable_copy(RECORDED / "flat", tmp_path)
    with open(folder / "profile.1.0.0", "r+b") as file:
        file.truncate(1 << 20)
    expected = profrepair.check(folder)
    assert "nul-bytes" in rules_of(expected)
    subprocess.run(["tar", "--sparse", "-cf", tmp_path / "sparse.tar", "."], cwd=folder, check=True)
    assert outcome(profrepair.check(tmp_path / "sparse.tar"), tmp_path / "sparse.tar") == outcome(expected, folder)


def test_exclusions_reach_into_an_archive(tmp_path):
    saved(tmp_path / "a.zip", zip_of([*FLAT, ("old/profile.0.0.0", CUT_RANK)]))
    with contextlib.chdir(tmp_path):
        assert profrepair.check("a.zip").exit_status == 1
        for pattern in ("old", "old/", "a.zip/old/*"):
            assert [profile.path for profile in profrepair.check("a.zip", exclude=[pattern]).profiles] == ["a.zip/run"]


def test_load_reads_an_archive(tmp_path):
    expected = load(RECORDED / "multi")
    archive = saved(tmp_path / "a.zip", zip_of([("a.tar.xz", tar_of(members_of(RECORDED / "multi")[::-1], ".xz"))]))
    loaded = load(archive)
    assert list(loaded.rows()) == list(expected.rows())
    assert loaded.path == f"{archive}/a.tar.xz"


def test_a_gzipped_profile_is_no_archive(tmp_path):
    packed = writable_copy(RECORDED / "packed/callpath.ppk", tmp_path)
    merged = gzip.compress((RECORDED / "full-disk-merged/tauprofile.xml").read_bytes())
    report = profrepair.check([packed, saved(tmp_path / "tauprofile.xml.gz", merged)])
    assert len(report.profiles) == 2
    assert {finding.archive for finding in report.findings} == {None}


def test_a_path_in_an_archive_can_be_named_as_reports_spell_it(tmp_path):
    archive = saved(tmp_path / "a.zip", zip_of([("b.tar", tar_of(members_of(RECORDED))), ("notes", b"text")]))
    top = archive / "b.tar"
    for names in (["stale"], ["flat", "multi"], ["merged/tauprofile.xml"], ["full-disk-rows/profile.1.0.0"]):
        expected = outcome(profrepair.check([RECORDED / name for name in names]), RECORDED)
        assert outcome(profrepair.check([top / name for name in names]), top) == expected
    assert profrepair.check([top / "flat", archive]).profiles == profrepair.check(archive).profiles
    assert list(load(top / "gpu").rows()) == list(load(RECORDED / "gpu").rows())
    profrepair.fix(top / "flat", output=tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [f"profile.{n}.0.0" for n in range(4)]
    for wrong in (top / "absent", archive / "notes", RECORDED / "flat/profile.0.0.0/x"):
        report = profrepair.check(wrong)
        assert (report.profiles, [problem.path for problem in report.problems]) == ((), [str(wrong)])
