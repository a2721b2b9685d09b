"""Archives that are cut, damaged, encrypted or past a limit."""

import bz2
import gzip
import io
import random
import resource
import struct
import tarfile
import zipfile

import pytest

import profrepair
from tests.packing import COMPRESSORS, members_of, saved, tar_of, zip_of
from tests.support import FIXTURES, is_thorough, rules_of, run_cli, writable_copy

RECORDED = FIXTURES / "tau/recorded"
FLAT = members_of(RECORDED / "flat", "run/")
FAULTY = members_of(RECORDED / "full-disk-rows", "run/")
NOISE = random.Random(0).randbytes(300_000)
SMALL = [(f"run/{name}", content[:700]) for name, content in members_of(RECORDED / "threads")[:2]]
MIB = 1 << 20


def check(tmp_path, content, name="artifact"):
    return profrepair.check(saved(tmp_path / name, content))


def damage_in(report):
    return [(finding.severity, finding.message) for finding in report.findings if finding.rule == "damaged-archive"]


def test_a_tar_cut_anywhere_before_its_end_mark_is_reported(tmp_path):
    content = tar_of(SMALL)
    end_mark = -(-len(content.rstrip(b"\0")) // 512) * 512 + 512
    for length in sorted({*range(263, end_mark, 37), *range(512, end_mark, 512)}):
        assert [severity for severity, _ in damage_in(check(tmp_path, content[:length]))] == ["error"], length
    assert not damage_in(check(tmp_path, content[:end_mark]))


@pytest.mark.parametrize(
    "content",
    [
        *(tar_of(SMALL, suffix) for suffix in COMPRESSORS if suffix),
        zip_of(SMALL),
        zip_of(SMALL, streamed=True),
        zip_of(SMALL, zipfile.ZIP_STORED, streamed=True, zip64=True),
    ],
    ids=["gz", "bz2", "xz", "zst", "zip", "streamed", "stored"],
)
def test_a_compressed_archive_cut_anywhere_is_reported(content, tmp_path):
    for length in {*range(10, len(content), 11), *range(len(content) - 25, len(content))}:
        assert [severity for severity, _ in damage_in(check(tmp_path, content[:length]))] == ["error"], length


@pytest.mark.parametrize(
    "pack",
    [
        tar_of,
        lambda members: tar_of(members, ".gz"),
        lambda members: tar_of(members, ".xz"),
        zip_of,
        lambda members: zip_of(members, zip64=True),
        lambda members: zip_of(members, streamed=True),
        lambda members: zip_of(members, zipfile.ZIP_STORED, streamed=True, zip64=True),
    ],
)
def test_a_cut_archive_gives_the_findings_for_what_is_there(pack, tmp_path):
    report = check(tmp_path, pack([*FAULTY, ("noise", NOISE)])[:-100_000])
    assert [profile.files for profile in report.profiles] == [4]
    assert rules_of(report) == {"cut-short", "damaged-archive"}
    assert damage_in(report)[0][1].endswith("in or after noise")
    assert report.exit_status == 1


def test_the_member_at_the_cut_keeps_its_whole_rows(tmp_path):
    content = tar_of(FLAT[:1])[: 512 + len(FLAT[0][1]) - 30]
    assert rules_of(check(tmp_path, content)) >= {"cut-short", "damaged-archive"}


def test_a_zip_cut_just_after_a_zip_in_it_is_not_taken_for_that_one(tmp_path):
    content = zip_of([*FAULTY, ("inner.zip", zip_of(FLAT)), ("noise", NOISE)], zipfile.ZIP_STORED)
    report = check(tmp_path, content[: content.index(NOISE)])
    assert (len(report.profiles), rules_of(report)) == (2, {"cut-short", "damaged-archive"})


def test_a_changed_digit_is_caught_by_the_checksum(tmp_path):
    plain = tar_of(FLAT)
    for content in (zip_of(FLAT, zipfile.ZIP_STORED), gzip.compress(plain, compresslevel=0)):
        report = check(tmp_path, content.replace(b"TAU Version", b"TAU Versiom", 1))
        assert (rules_of(report), [profile.files for profile in report.profiles]) == ({"damaged-archive"}, [4])


@pytest.mark.parametrize(("filler", "words"), [(b"\0", "but more members follow"), (b"x", "nothing can be read")])
def test_a_broken_header_is_not_taken_for_the_end(filler, words, tmp_path):
    content = tar_of(FLAT)
    start = content.index(b"run/profile.2.0.0")
    [(_, message)] = damage_in(check(tmp_path, content[:start] + filler * 512 + content[start + 512 :]))
    assert words in message


def test_a_cut_single_file(tmp_path):
    assert damage_in(check(tmp_path, gzip.compress(FLAT[0][1])[:-4], "profile.0.0.0.gz")) == [
        ("error", "it is cut short")
    ]


def encrypted(members):
    content = bytearray(zip_of(members))
    content[6] |= 1
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


def test_an_encrypted_member_is_a_problem_and_the_others_are_read(tmp_path):
    report = check(tmp_path, encrypted(FAULTY))
    assert [(each.path, each.message[:15]) for each in report.problems] == [
        (f"{tmp_path}/artifact/run/profile.0.0.0", "it is encrypted")
    ]
    assert "cut-short" in rules_of(report)


def test_a_walk_does_not_cry_wolf_over_unrelated_archives(tmp_path):
    writable_copy(RECORDED / "flat", tmp_path)
    unrelated = [("META-INF/MANIFEST.MF", b"Manifest-Version: 1.0\n"), ("A.class", NOISE)]
    saved(tmp_path / "whole.jar", zip_of(unrelated))
    saved(tmp_path / "secret.zip", encrypted(unrelated))
    saved(tmp_path / "one-line.json.gz", gzip.compress(b"[1.5]," * (3 * MIB)))
    assert (profrepair.check(tmp_path).findings, profrepair.check(tmp_path).exit_status) == ((), 0)
    saved(tmp_path / "cut.whl", zip_of(unrelated)[:1000])
    saved(tmp_path / "no-directory.zip", zip_of(unrelated)[:-10])
    saved(tmp_path / "._twin.zip", b"")
    report = profrepair.check(tmp_path, fail_on="warning")
    assert ([severity for severity, _ in damage_in(report)], report.exit_status) == (["note", "note"], 0)


@pytest.mark.parametrize(
    ("name", "content", "severity"),
    [
        ("run.tar.gz", b"", "error"),
        ("run.tar.bz2", tar_of(FLAT, ".bz2")[:-200], "error"),
        ("run.tgz", tar_of(FLAT, ".gz")[:60], "error"),
        ("run.tar", tar_of([("solver", NOISE), *FLAT])[:100_000], "warning"),
        ("run.zip", b"<html>403 Forbidden</html>", "warning"),
        ("run.zip", b"version https://git-lfs.github.com/spec/v1\n", "warning"),
    ],
    ids=["empty", "one block", "stump", "program first", "web page", "pointer"],
)
def test_a_walk_reports_an_archive_whose_profiles_may_all_be_lost(name, content, severity, tmp_path):
    saved(tmp_path / "whole.tgz", tar_of(FLAT, ".gz"))
    saved(tmp_path / name, content)
    assert [found for found, _ in damage_in(profrepair.check(tmp_path))] == [severity]


def test_a_walk_reports_a_cut_archive_of_profiles(tmp_path):
    saved(tmp_path / "runs.tar", tar_of([*FLAT, ("noise", NOISE)])[:-100_000])
    assert profrepair.check(tmp_path).exit_status == 1


@pytest.mark.parametrize(
    ("content", "words"), [(zip_of([]), "the archive is empty"), (tar_of([("a", b"b")]), "no profile was found")]
)
def test_an_archive_with_nothing_recognised_does_not_pass(content, words, tmp_path):
    report = check(tmp_path, content)
    assert report.exit_status == 2
    assert words in report.problems[0].message


def test_random_damage_gives_no_traceback(tmp_path):
    chance = random.Random(0)
    long_named = [("x" * 120 + name, content) for name, content in SMALL]
    samples = [tar_of(long_named), tar_of(long_named, format=tarfile.GNU_FORMAT), zip_of(SMALL, zipfile.ZIP_LZMA)]
    samples += [zip_of(SMALL), zip_of(SMALL, streamed=True, zip64=True), *(tar_of(SMALL, each) for each in COMPRESSORS)]
    for _ in range(600):
        content = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 4)):
            content[chance.randrange(len(content.rstrip(b"\0")))] = chance.choice([0, 0xFF, chance.randrange(256)])
        problems = check(tmp_path, bytes(content)).problems
        assert not [problem for problem in problems if "invalid argument" in problem.message]


def _gzip_bomb():
    return gzip.compress(b"a line\n" * (2 * MIB)) * 400


def _nested_too_deep():
    content = tar_of(FLAT)
    for _ in range(20):
        content = zip_of([("inner", content)])
    return content


def _zips_of_zips():
    content = zip_of([("zeros", bytes(16 * MIB))])
    for _ in range(4):
        content = zip_of([(f"{number}.zip", content) for number in range(16)])
    return content


def _bzip2_member():
    packed = bz2.compress(bytes(64 * MIB)) * 100
    return struct.pack("<4s2xHH4xIIIHH", b"PK\3\4", 0, 12, 0, len(packed), 0, 1, 0) + b"a" + packed


def _overlapping_members():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(64 * MIB))
        archive.filelist *= 1000
    return buffer.getvalue()


def _endless_members():
    return bz2.compress(tarfile.TarInfo("folder/" + "n" * 3000).tobuf(tarfile.GNU_FORMAT) * 2000) * 500


def _endless_directory():
    entry = struct.pack("<4s24xH16x", b"PK\1\2", 1) + b"a"
    count, start = 1_500_000, zip_of([("a", b"")])[:33]
    end = struct.pack("<4s4xHHII2x", b"PK\5\6", 0xFFFF, 0xFFFF, count * len(entry), len(start))
    return gzip.compress(gzip.compress(start + entry * count + end))


def _endless_header():
    header = tarfile.TarInfo("pax")
    header.type, header.size = tarfile.XHDTYPE, 4096 * MIB
    return gzip.compress(header.tobuf(tarfile.GNU_FORMAT)) + gzip.compress(b"1" * (16 * MIB)) * 256


# Each has to be unpacked up to the limit, which takes about ten seconds.
_SLOW_BOMBS = (_zips_of_zips, _bzip2_member, _overlapping_members, _endless_members)


def _capped():
    resource.setrlimit(resource.RLIMIT_AS, (700 * MIB, 700 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (_gzip_bomb, "500 times its size, which is the limit"),
        (_nested_too_deep, "more than 8 levels deep"),
        *((make, "500 times its size") for make in _SLOW_BOMBS if is_thorough()),
        (_endless_directory, "500 times its size"),
        (_endless_header, "damaged before its first member"),
        (lambda: tar_of([("a/" * 5000 + "b", b"")]), "a member's name has over"),
    ],
)
def test_past_a_limit_comes_a_refusal_within_a_cap_on_memory_and_time(make, words, tmp_path):
    done = run_cli("check", saved(tmp_path / "artifact", make()), RECORDED / "flat", preexec_fn=_capped)
    assert done.returncode == 2
    assert words in done.stderr + done.stdout
    assert "Checked 1 profile" in done.stdout


def _zeros_in_a_tar(stated_size, real_size):
    header = tarfile.TarInfo("zeros")
    header.size = stated_size
    return gzip.compress(header.tobuf()) + gzip.compress(bytes(16 * MIB)) * (real_size // (16 * MIB))


def test_a_stated_size_refuses_a_bomb_long_before_the_limit(tmp_path):
    [problem] = check(tmp_path, _zeros_in_a_tar(4096 * MIB, 32 * MIB)).problems
    assert "500 times its size" in problem.message


def test_a_large_member_that_is_cut_is_no_bomb(tmp_path):
    header = tarfile.TarInfo("checkpoint")
    header.size = 4096 * MIB
    whole = b"".join(gzip.compress(part) for part in (_without_end(tar_of(FLAT)), header.tobuf(), NOISE))
    assert (rules_of(check(tmp_path, whole)), check(tmp_path, whole).problems) == ({"damaged-archive"}, ())


def _without_end(tar):
    return tar[: -(-len(tar.rstrip(b"\0")) // 512) * 512]


def test_profiles_behind_a_file_of_zeros_are_read(tmp_path):
    report = check(tmp_path, _zeros_in_a_tar(96 * MIB, 96 * MIB) + tar_of(FAULTY, ".gz"))
    assert (rules_of(report), report.problems) == ({"cut-short"}, ())
