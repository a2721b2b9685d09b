"""Cut and corrupt databases. SQLite's reading of the original is the judge."""

import contextlib
import gzip
import os
import sqlite3
from collections import Counter

import pytest

import profrepair
from profrepair.formats.nsight.database import contents
from tests.formats.nsight.samples import CONSTRUCTED, KERNELS, RECORDED, changed, kernel_total, query, report
from tests.ground_truth.readers.nsight import database_rows
from tests.support import load, rules_of, tree_of

PLAIN = RECORDED / "plain" / "report.sqlite"


def written(folder, data, name="report.sqlite"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(data)
    return folder / name


@pytest.mark.parametrize(
    "source", [PLAIN, CONSTRUCTED / "first.sqlite", CONSTRUCTED / "timeline.nvvp"], ids=lambda path: path.name
)
def test_after_any_cut_the_repair_has_every_row_that_sqlite_finds_and_no_other(tmp_path, source):
    original, repaired = source.read_bytes(), 0
    every_row = Counter(database_rows(original))
    for size in [*range(len(original) // 4, len(original), len(original) // 17), len(original) - 1]:
        path = written(tmp_path / str(size), original[:size], source.name)
        assert rules_of(profrepair.check(path)) == {"cut-short"}, size
        if not profrepair.fix(path).fixed:
            assert path.read_bytes() == original[:size]
            assert not any(row.kind.startswith("CUPTI") for row in database_rows(original[:size]))
            continue
        repaired += 1
        assert query(path, "PRAGMA integrity_check") == [("ok",)]
        assert Counter(database_rows(original[:size])) <= Counter(database_rows(path.read_bytes())) <= every_row
        assert rules_of(profrepair.check(path)) == {"data-lost"}
        assert all(thread.lost_rows for thread in load(path).threads)
        assert not profrepair.undo(path).problems
        assert path.read_bytes() == original[:size]
    assert repaired >= 8


def test_the_rows_after_a_hole_are_kept(tmp_path):
    source = CONSTRUCTED / "first.sqlite"
    data = bytearray(source.read_bytes())
    data[20 * 1024 : 22 * 1024] = bytes(2048)
    path = written(tmp_path, data)
    before = kernel_total(load(path))
    assert [each.rule for each in profrepair.fix(path).fixed] == ["damaged-database"]
    ids = [each for (each,) in query(path, f"SELECT correlationId FROM {KERNELS}")]
    assert (ids[0], ids[-1], 330 < len(ids) < 400) == (100, 499, True)
    assert before == kernel_total(load(path))


def test_pages_that_have_moved_are_salvaged_only_on_request(tmp_path):
    data = (CONSTRUCTED / "first.sqlite").read_bytes()
    path = written(tmp_path, data[: 20 * 1024] + data[21 * 1024 :])
    assert not profrepair.fix(path).fixed
    assert rules_of(profrepair.fix(path, unsafe=True)) == {"data-lost"}
    assert Counter(database_rows(path.read_bytes())) < Counter(database_rows(data))


def test_values_of_every_type_and_size_survive(tmp_path):
    numbers = [sign * (1 << bits) for bits in (0, 7, 15, 23, 31, 47, 62) for sign in (1, -1)]
    values = [
        *numbers,
        0,
        "NULL",
        1.5,
        "''",
        "'µ' || char(0) || 'x'",
        "x'00ff'",
        "hex(randomblob(5000))",
        "randomblob(991)",
    ]
    script = 'CREATE TABLE "odd ""name" (id INTEGER PRIMARY KEY, value); '
    script += "".join(f'INSERT INTO "odd ""name" VALUES ({5 - 3 * at}, {each});' for at, each in enumerate(values))
    script += "CREATE TABLE last (filler); INSERT INTO last VALUES (randomblob(9000))"
    whole = changed(CONSTRUCTED / "first.sqlite", tmp_path / "whole.sqlite", script)
    path = written(tmp_path / "cut", whole.read_bytes()[:-10])
    assert profrepair.fix(path).fixed
    assert query(path, 'SELECT * FROM "odd ""name"') == query(whole, 'SELECT * FROM "odd ""name"')
    assert query(path, "SELECT * FROM last") == []


def test_a_killed_export_is_explained_and_its_report_is_pointed_to(tmp_path):
    path = written(tmp_path, bytes(4096) + PLAIN.read_bytes()[4096:100_000])
    report(tmp_path)
    found = {each.rule: each for each in profrepair.check(path).findings}
    assert (found["damaged-database"].fix, "killed" in found["damaged-database"].message) == (None, True)
    assert f"--output {path} {tmp_path}/report.nsys-rep" in found["export-again"].remedy
    with pytest.raises(profrepair.ProfrepairError, match="none of its tables"):
        load(path)


def test_a_second_database_in_the_file_is_not_passed_over(tmp_path):
    path = written(tmp_path, (CONSTRUCTED / "first.sqlite").read_bytes() * 2)
    assert rules_of(profrepair.fix(path, unsafe=True), "error") == {"damaged-database"}


def test_output_repairs_a_packed_database_and_keeps_a_private_one_private(tmp_path):
    cut = (CONSTRUCTED / "first.sqlite").read_bytes()[:30_000]
    written(tmp_path / "job", gzip.compress(cut), "packed.sqlite.gz")
    written(tmp_path / "job", cut).chmod(0o600)
    before = tree_of(tmp_path / "job")
    assert rules_of(profrepair.fix(tmp_path / "job", output=tmp_path / "out")) == {"data-lost"}
    packed, plain = sorted((tmp_path / "out").rglob("*.sqlite"))
    assert packed.read_bytes() == plain.read_bytes()
    assert (os.stat(plain).st_mode & 0o777, tree_of(tmp_path / "job")) == (0o600, before)


@pytest.mark.parametrize("size", [64, 512, 4096])
def test_a_hole_is_found_in_a_table_that_is_too_large_for_sqlites_own_check(tmp_path, monkeypatch, size):
    monkeypatch.setattr(contents, "_MOST_ROWS_CHECKED_TWICE", 10)
    monkeypatch.setattr("profrepair.formats.nsight.database.sums._MOST_CALLS_ON_ONE_CORE", 10)
    data = (CONSTRUCTED / "second.sqlite").read_bytes()
    for start in range(9 * 4096, 16 * 4096, 1500):
        damaged = data[:start] + bytes(size) + data[start + size :]
        if list(database_rows(damaged)) != list(database_rows(data)):
            assert rules_of(profrepair.check(written(tmp_path, damaged))) == {"damaged-database"}, start


def test_a_column_that_was_added_later_and_text_that_is_not_utf8_are_no_damage(tmp_path):
    script = f"""ALTER TABLE {KERNELS} ADD COLUMN name TEXT;
        UPDATE {KERNELS} SET name = CAST(x'e9ff' AS TEXT) WHERE rowid = 7;
        CREATE TABLE last (filler); INSERT INTO last VALUES (randomblob(9000))"""
    whole = changed(CONSTRUCTED / "first.sqlite", tmp_path / "whole.sqlite", script)
    path = written(tmp_path / "cut", whole.read_bytes()[:-10])
    assert [each.rule for each in profrepair.fix(path).fixed] == ["cut-short"]
    kernels = f"SELECT start, end, hex(name), typeof(name) FROM {KERNELS}"
    assert query(path, kernels) == query(whole, kernels)


@pytest.mark.parametrize("missing", [3, 8, 12])
def test_output_that_fills_up_a_cut_page_is_not_taken_for_values(tmp_path, missing):
    data = (CONSTRUCTED / "first.sqlite").read_bytes()
    path = written(tmp_path, data[: 22 * 1024 - missing] + b"slurmstepd: error: JOB CANCELLED\n")
    assert profrepair.fix(path).fixed
    assert Counter(database_rows(path.read_bytes())) < Counter(database_rows(data))


FIRST_START = 1 << 60


def grown(path, tables):
    """Tables of three levels of pages. The bytes of a row's `start` show which row of which table it is."""
    columns = "start INT NOT NULL, end INT NOT NULL, demangledName INT NOT NULL, filler TEXT NOT NULL"
    script = "PRAGMA page_size = 512;" + "".join(f"CREATE TABLE {table} ({columns});" for table in tables)
    script += "CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value); BEGIN;"
    for row in range(1200 * len(tables)):
        table, start = tables[row % len(tables)], FIRST_START + row
        script += f"INSERT INTO {table} VALUES ({start}, {start + 1000}, 1, '{'x' * 20}');"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script + "COMMIT")
    return path


def salvaged_starts(path):
    result = profrepair.fix(path)
    assert (rules_of(result) <= {"cut-short", "data-lost"}, result.problems) == (True, ())
    return {start for (start,) in query(path, f"SELECT start FROM {KERNELS}")} if result.fixed else set()


@pytest.mark.parametrize("pages", [30, 60, 95, 110])
def test_rows_are_kept_where_the_cut_took_the_page_that_leads_to_them(tmp_path, pages):
    whole = grown(tmp_path / "whole.sqlite", [KERNELS])
    data = whole.read_bytes()[: pages * 512]
    leaves = b"".join(data[at : at + 512] for at in range(0, len(data), 512) if data[at] == 13)
    rows = query(whole, f"SELECT * FROM {KERNELS}")
    present = [row for row in rows if row[0].to_bytes(8) + row[1].to_bytes(8) in leaves]
    path = written(tmp_path / "cut", data)
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    assert (query(path, f"SELECT * FROM {KERNELS}"), len(present) > 200) == (present, True)


def test_a_page_that_could_be_of_two_tables_is_given_to_neither(tmp_path):
    data = grown(tmp_path / "whole.sqlite", [KERNELS, "TWIN"]).read_bytes()
    for pages in (60, 120, 200):
        path = written(tmp_path / str(pages), data[: pages * 512])
        # The second table is known in the one file, and its definition is broken in the other.
        unknown = written(tmp_path / f"{pages}-unknown", data[: pages * 512].replace(b"TABLE TWIN", b"TABLE ????"))
        for each in (path, unknown):
            assert all(start % 2 == 0 for start in salvaged_starts(each))


def test_rows_that_were_deleted_do_not_come_back(tmp_path):
    whole = grown(tmp_path / "whole.sqlite", [KERNELS])
    script = f"PRAGMA secure_delete = OFF; DELETE FROM {KERNELS} WHERE rowid BETWEEN 100 AND 300"
    trimmed = changed(whole, tmp_path / "trimmed.sqlite", script)
    path = written(tmp_path / "cut", trimmed.read_bytes()[: 60 * 512])
    assert salvaged_starts(path).isdisjoint(range(FIRST_START + 99, FIRST_START + 300))
