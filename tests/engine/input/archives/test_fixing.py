"""`fix ARCHIVE --output DIR`."""

import gzip
import lzma
import random

import pytest

import profrepair
from tests.packing import Link, members_of, outcome, saved, tar_of, zip_of
from tests.support import FIXTURES, is_thorough, rules_of, run_cli, tree_of, writable_copy

RECORDED = FIXTURES / "tau/recorded"
FLAT = members_of(RECORDED / "flat", "run/")
FAULTY = members_of(RECORDED / "full-disk-rows", "run/")


QUICK_FIXES = [(RECORDED, False, 1), (FIXTURES / "rules", True, 2)]
OTHER_FIXES = [(RECORDED, True, 2), (FIXTURES / "rules", False, 1)]


@pytest.mark.parametrize(("source", "unsafe", "jobs"), QUICK_FIXES + OTHER_FIXES * is_thorough())
def test_it_writes_what_the_folder_would_give(source, unsafe, jobs, tmp_path):
    expected = profrepair.fix(source, unsafe=unsafe, output=tmp_path / "expected", exclude=["damaged-archive/"])
    assert expected.fixed
    assert expected.written
    members = [member for member in members_of(source)[::-1] if not member[0].startswith("damaged-archive")]
    archive = saved(tmp_path / "a.tgz", tar_of(members, ".gz"))
    report = profrepair.fix([archive], unsafe=unsafe, output=tmp_path / "out", jobs=jobs)
    assert tree_of(tmp_path / "out") == tree_of(tmp_path / "expected")
    assert [line.replace(str(archive), str(source)) for line in outcome(report, tmp_path / "out")] == outcome(
        expected, tmp_path / "expected"
    )


def test_an_archive_is_never_edited(tmp_path):
    saved(tmp_path / "a.zip", zip_of(FAULTY))
    before = tree_of(tmp_path)
    done = run_cli("fix", "a.zip", cwd=tmp_path)
    assert (done.returncode, tree_of(tmp_path)) == (1, before)
    assert "profrepair fix a.zip --output repaired" in done.stdout


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_nothing_lands_outside_the_folder(pack, tmp_path):
    (tmp_path / "victim").mkdir()
    (tmp_path / "temporary").mkdir()
    names = ["../victim", f"{tmp_path}/victim", "door", "a/../../../victim/b"]
    members = [("door", Link(str(tmp_path / "victim"))), *((f"{name}/profile.0.0.0", FAULTY[1][1]) for name in names)]
    saved(tmp_path / "artifact", pack(members))
    before = tree_of(tmp_path)
    run_cli("fix", "artifact", "--output", "out", cwd=tmp_path, env={"TMPDIR": str(tmp_path / "temporary")})
    assert {name: content for name, content in tree_of(tmp_path).items() if not name.startswith("out")} == before
    assert len(list((tmp_path / "out").rglob("profile.0.0.0"))) == 4
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_symlink()]


def test_standard_input(tmp_path):
    profrepair.fix(RECORDED / "full-disk-rows", output=tmp_path / "expected")
    run_cli("fix", "-", "-o", tmp_path / "out", input=zip_of([("a.tar", tar_of(FAULTY))]), text=False)
    assert tree_of(tmp_path / "out/a.tar/run") == tree_of(tmp_path / "expected")
    run_cli("fix", "-", "-o", tmp_path / "one", input=FAULTY[1][1], text=False)
    assert tree_of(tmp_path / "one") == {"stdin": (tmp_path / "expected/profile.1.0.0").read_bytes()}


def test_single_compressed_files_come_out_as_viewers_read_them(tmp_path):
    profrepair.fix(RECORDED / "full-disk-rows", output=tmp_path / "expected")
    for number, (name, content) in enumerate(FAULTY):
        suffix, compress = (".gz", gzip.compress) if number % 2 else (".xz", lzma.compress)
        saved(tmp_path / f"{name}{suffix}", compress(content))
    report = profrepair.fix(tmp_path / "run", output=tmp_path / "out")
    assert tree_of(tmp_path / "out") == tree_of(tmp_path / "expected")
    assert [(finding.rule, finding.path) for finding in report.findings] == [
        ("data-lost", f"{tmp_path}/out/profile.1.0.0")
    ]


def test_marks_come_along(tmp_path):
    folder = writable_copy(FIXTURES / "pgi/constructed/pgprof-15.1", tmp_path)
    profrepair.fix(folder)
    profrepair.fix(saved(tmp_path / "a.zip", zip_of(members_of(folder))), output=tmp_path / "out")
    assert rules_of(profrepair.check(tmp_path / "out")) == {"estimated-linecount"}


@pytest.mark.parametrize("members", [FLAT, members_of(FIXTURES / "pgi/constructed/pgprof-13.10")])
def test_the_loss_in_a_cut_archive_is_not_hidden(members, tmp_path):
    content = tar_of([*members, ("noise", random.Random(0).randbytes(50_000))], ".gz")[:-20_000]
    report = profrepair.fix(saved(tmp_path / "a.tgz", content), output=tmp_path / "out")
    assert rules_of(report) == {"damaged-archive", "data-lost"}
    assert rules_of(profrepair.check(tmp_path / "out")) == {"data-lost"}


def test_a_zip_that_lacks_only_its_directory_has_lost_nothing(tmp_path):
    report = profrepair.fix(saved(tmp_path / "a.zip", zip_of(FLAT)[:-30]), output=tmp_path / "out")
    assert rules_of(report) == {"damaged-archive"}
    assert tree_of(tmp_path / "out/run") == tree_of(RECORDED / "flat")


def test_a_compressed_file_keeps_its_name_beside_an_original_that_was_not_named(tmp_path):
    packed = writable_copy(RECORDED / "packed/callpath.ppk", tmp_path)
    profrepair.fix(saved(tmp_path / "callpath.ppk.xz", lzma.compress(packed.read_bytes())), output=tmp_path / "out")
    assert list(tree_of(tmp_path / "out")) == ["callpath.ppk"]
    assert gzip.decompress((tmp_path / "out/callpath.ppk").read_bytes()) == gzip.decompress(packed.read_bytes())
