import json
import re
import subprocess
import sys
import tomllib

import jsonschema
import pytest

import profrepair
from profrepair.engine.config.settings import find_settings
from tests.support import FIXTURES, ROOT, environment_with, run_cli, tree_of, writable_copy

RECORDED = FIXTURES / "tau/recorded"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A healthy run, and a cut one in each of two folders."""
    for folder in ("old", "new", ".git"):
        (tmp_path / folder).mkdir()
    writable_copy(RECORDED / "flat", tmp_path / "new")
    writable_copy(RECORDED / "full-disk-rows", tmp_path / "new").rename(tmp_path / "new/cut")
    writable_copy(RECORDED / "full-disk-rows", tmp_path / "old").rename(tmp_path / "old/cut")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def check(project, settings, path=".", **arguments):
    (project / "profrepair.toml").write_bytes(settings if isinstance(settings, bytes) else settings.encode())
    return profrepair.check(path, settings=project / "profrepair.toml", **arguments)


def faulty(report):
    return sorted({finding.profile for finding in report.findings})


@pytest.mark.parametrize(
    ("settings", "arguments", "left"),
    [
        ("", {}, ["new/cut", "old/cut"]),
        ('ignore = ["cut-short"]', {}, []),
        ('select = ["nul-bytes"]', {}, []),
        ('exclude = ["old"]', {}, ["new/cut"]),
        ('exclude = ["./old/"]', {}, ["new/cut"]),
        ('exclude = ["cut", "!new/cut"]', {}, ["new/cut"]),
        ('exclude = ["profile.1.*"]', {}, []),
        ('[[by-path]]\npaths = ["old/**"]\nignore = ["cut-short"]', {}, ["new/cut"]),
        ('[[by-path]]\npaths = ["new"]\nselect = ["nul-bytes"]', {}, ["old/cut"]),
        ('select = ["nul-bytes"]\n[[by-path]]\npaths = ["new"]\nselect = []', {}, ["new/cut"]),
        (
            'ignore = ["cut-short"]\nexpect-ranks = 4\n[[by-path]]\npaths = ["flat/"]\nexpect-ranks = 8',
            {},
            ["new/flat"],
        ),
        (
            'ignore = ["cut-short"]\nexpect-gpu = true\n[[by-path]]\npaths = ["new"]\nexpect-gpu = false',
            {},
            ["old/cut"],
        ),
        ('ignore = ["cut-short"]\nexpect-format = ["pgprof"]', {}, ["."]),
        # Flags win.
        ('ignore = ["cut-short"]', {"select": "cut-short"}, ["new/cut", "old/cut"]),
        ('select = ["cut-short"]', {"ignore": "cut-short"}, []),
        ('[[by-path]]\npaths = ["old"]\nignore = ["cut-short"]', {"select": "cut-short"}, ["new/cut", "old/cut"]),
        ('exclude = ["old"]', {"exclude": "new/cut"}, []),
        ('ignore = ["cut-short"]\n[[by-path]]\npaths = ["*"]\nexpect-ranks = 8', {"expect_ranks": 4}, []),
        ('ignore = ["cut-short"]\nexpect-gpu = true', {"expect_gpu": False}, []),
        ('ignore = ["cut-short"]\nexpect-format = ["pgprof"]', {"expect_format": "tau"}, []),
        (b'\xef\xbb\xbf\r\nignore = ["cut-short"]  \r\n\r\n', {}, []),
    ],
)
def test_what_is_left(project, settings, arguments, left):
    report = check(project, settings, **arguments)
    assert (faulty(report), report.problems) == (left, ())


def test_fail_on(project):
    settings = 'fail-on = "warning"'
    path = FIXTURES / "rules/maybe-cut"
    assert check(project, "", path).exit_status == 0
    assert check(project, settings, path).exit_status == 1
    assert check(project, settings, path, fail_on="error").exit_status == 0


def test_for(project):
    assert check(project, "", RECORDED / "merged").exit_status == 0
    assert check(project, 'for = "pprof"', RECORDED / "merged").exit_status == 1
    assert check(project, 'for = "pprof"', RECORDED / "merged", viewer="paraprof").exit_status == 0


def test_source_is_relative_to_the_file(project, monkeypatch):
    writable_copy(FIXTURES / "pgi/constructed/src", project)
    run = writable_copy(FIXTURES / "pgi/constructed/pgprof-15.1", project / "new")
    (project / "profrepair.toml").write_text('source = ["src"]')
    assert run_cli("fix", ".", cwd=run).returncode == 0
    assert (run / "pgprof.out").read_bytes() == (FIXTURES / "pgi/constructed/pgprof-13.10/pgprof.out").read_bytes()


def test_what_is_named_is_checked_even_if_it_is_excluded(project):
    assert faulty(check(project, 'exclude = ["old"]', "old/cut")) == ["old/cut"]
    assert faulty(check(project, 'exclude = ["old"]', "old/cut/profile.1.0.0")) == ["old/cut"]


def test_fix_leaves_alone_what_is_excluded_or_ignored(project):
    before = tree_of(project)
    (project / "profrepair.toml").write_text('exclude = ["old"]\n[[by-path]]\npaths = ["new"]\nignore = ["cut-short"]')
    assert not profrepair.fix(".", settings="profrepair.toml").fixed
    (project / "profrepair.toml").unlink()
    assert tree_of(project) == before


def test_the_command_takes_the_nearest_file_with_patterns_from_its_folder(project):
    (project / "pyproject.toml").write_text('[tool.profrepair]\nexclude = ["new/cut"]')
    (project / "new/pyproject.toml").write_text("[tool.other]\nnot even TOML")
    assert run_cli("check", ".", cwd=project / "new").returncode == 0
    assert run_cli("check", ".", "--no-settings", cwd=project / "new").returncode == 1
    (project / "other.toml").write_text("")
    assert run_cli("check", ".", "--settings", "../other.toml", cwd=project / "new").returncode == 1


def test_the_search_prefers_its_own_file_and_ends_at_the_repository(project, monkeypatch):
    (project / "pyproject.toml").write_text("[tool.profrepair]")
    assert find_settings() == "pyproject.toml"
    (project / "profrepair.toml").write_text("")
    monkeypatch.chdir("new")
    assert find_settings() == "../profrepair.toml"
    (project / "new/.git").mkdir()
    assert find_settings() is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('fail_on = "note"', "there is no setting named 'fail_on'; did you mean fail-on?"),
        ('ignor = ["data-lost"]', "did you mean ignore?"),
        ('ignore = ["data-lots"]', "ignore: there is no rule named 'data-lots'; did you mean data-lost?"),
        (
            '[[by-path]]\npaths = ["a"]\nselect = ["cutshort"]',
            "number 1: select: there is no rule named 'cutshort'; did",
        ),
        ('[[by-path]]\npath = ["a"]', "did you mean paths?"),
        ('[[by-path]]\npaths = ["a"]\nfail-on = "note"', "put it above the first [[by-path]]"),
        ('[by-path]\npaths = ["a"]', "each headed [[by-path]]"),
        ("[tool.profrepair]", "belongs in pyproject.toml"),
        ('ignore = "data-lost"', 'ignore must be a list, such as ["data-lost"]'),
        ('fail-on = "fatal"', "fail-on: input should be 'error', 'warning' or 'note', not 'fatal'"),
        ("expect-ranks = 0", "expect-ranks: input should be greater than or equal to 1"),
        ("expect-ranks = true", "expect-ranks: input should be a valid integer"),
        ('expect-format = ["pgporf"]', "did you mean pgprof?"),
        ('exclude = ["[z-a]"]', "not a valid pattern"),
        ("format-version = 2\nnovelty = 1", "its format-version is 2, which needs a later profrepair"),
        ("ignore = [", "it is not valid TOML"),
        ("a = " + "[" * 5000, "it is not valid TOML"),
        ('ignore = ["data-lost"]'.encode("utf-16"), "it is not UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_is_named(project, settings, words):
    with pytest.raises(profrepair.ProfrepairError, match=re.escape(words)) as refusal:
        check(project, settings)
    assert str(refusal.value).startswith(f"{project}/profrepair.toml: ")


def test_the_examples_in_the_manual_are_valid_for_pydantic_and_for_the_schema(project):
    (project / "src").mkdir()
    schema = json.loads((ROOT / "schemas/settings.schema.json").read_text())
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        jsonschema.validate(tomllib.loads(example), schema)
        assert check(project, example).profiles
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"ignore": ["data-lots"]}, schema)


def test_pydantic_is_imported_only_for_a_settings_file(project):
    # Not through the command, since some releases of typer import pydantic themselves.
    script = (
        "import sys, profrepair; from profrepair.engine.config.settings import find_settings;"
        "profrepair.check('new/flat', settings=find_settings()); print('pydantic' in sys.modules)"
    )

    def is_imported():
        return subprocess.check_output([sys.executable, "-c", script], env=environment_with()) == b"True\n"

    (project / "pyproject.toml").write_text('[project]\ndependencies = ["profrepair"]')
    assert not is_imported()
    (project / "profrepair.toml").write_text("")
    assert is_imported()
