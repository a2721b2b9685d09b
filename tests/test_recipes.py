"""Runs what users paste: the action's steps, the pre-commit hooks and the recipes in docs/recipes/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.comparing import TAU
from tests.packing import saved
from tests.support import FIXTURES, ROOT, environment_with, is_thorough, writable_copy

RECIPES = ROOT / "docs/recipes"
RECORDED = FIXTURES / "tau/recorded"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WHOLE_AND_CUT = pytest.mark.parametrize(("run_name", "status"), [("flat", 0), ("full-disk-rows", 1)])


def run(command, cwd, **environment):
    # Compiling every module of every package is most of pip's time.
    environment = {**os.environ, "PIP_COMPILE": "0", **{name: str(value) for name, value in environment.items()}}
    return subprocess.run(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900
    )


def program(path, body):
    saved(path, f"#!/bin/sh\n{body}\n".encode()).chmod(0o755)


def install_command(folder):
    """Gives a PATH on which `profrepair` is this checkout."""
    python_path = environment_with()["PYTHONPATH"]
    program(folder / "profrepair", f'PYTHONPATH="{python_path}" exec "{sys.executable}" -m profrepair "$@"')
    return f"{folder}:{os.environ['PATH']}"


def stand_in_for_tau(folder, run_name):
    program(folder / "tau_exec", f'cp "{RECORDED / run_name}"/profile.* "$PROFILEDIR"')


@pytest.mark.parametrize(
    ("schema", "path"),
    [
        ("github-actions", ROOT / "action.yml"),
        ("github-workflows", RECIPES / "github.yml"),
        ("github-workflows", RECIPES / "github-compare.yml"),
        ("gitlab-ci", RECIPES / "gitlab-ci.yml"),
        ("gitlab-ci", RECIPES / "gitlab-compare.yml"),
    ],
)
def test_it_is_valid_for_its_services_schema(schema, path):
    done = run([sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", path], ROOT)
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_passes_the_workflow_and_knows_the_actions_inputs(tmp_path):
    (tmp_path / ".git").mkdir()
    saved(tmp_path / "tools/profrepair/action.yml", (ROOT / "action.yml").read_bytes())
    workflow = saved(tmp_path / ".github/workflows/profiles.yml", (RECIPES / "github.yml").read_bytes())
    done = run(["actionlint"], tmp_path)
    assert done.returncode == 0, done.stdout
    workflow.write_text(workflow.read_text().replace("expect-ranks", "expect-rank"))
    assert '"expect-rank" is not defined' in run(["actionlint"], tmp_path).stdout


@pytest.fixture(scope="module")
def action(tmp_path_factory):
    """Runs the action's shell steps as a runner would. In a thorough run, the first use really installs profrepair."""
    temporary = tmp_path_factory.mktemp("runner")
    if not is_thorough():
        install_command(temporary / "profrepair/bin")

    def use(workspace, own_folder=ROOT, **given):
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()}
        inputs |= {"python": sys.executable, **{name.replace("_", "-"): text for name, text in given.items()}}
        files = {name: saved(temporary / name, b"") for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
            assert "${{" not in step["run"]
            variables = {name: inputs[re.search(r"inputs\.([\w-]+)", text)[1]] for name, text in step["env"].items()}
            variables |= {"RUNNER_TEMP": temporary, "GITHUB_WORKSPACE": workspace}
            variables["GITHUB_ACTION_PATH"] = own_folder if step.get("id") == "check" else ROOT
            script = saved(temporary / "step.sh", step["run"].encode())
            done = run(["bash", "--noprofile", "--norc", "-eo", "pipefail", script], workspace, **variables, **files)
            assert done.returncode == 0 or step.get("id") == "check", done.stdout
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        summary = files["GITHUB_STEP_SUMMARY"].read_text()
        if inputs["baseline"]:
            assert Path(outputs.pop("comparison")).read_text() in summary
        assert outputs == {"exit-status": str(done.returncode)}
        return done, summary

    return use


def test_the_actions_steps(action, tmp_path):
    writable_copy(RECORDED / "flat", tmp_path).rename(tmp_path / "run 1")
    writable_copy(RECORDED / "full-disk-rows", tmp_path).rename(tmp_path / "run ##[error]2")

    done, summary = action(tmp_path, paths="run 1", expect_ranks="4", expect_format="tau", fail_on="warning")
    assert (done.returncode, summary.splitlines()[0]) == (0, "## The check passed")

    done, summary = action(tmp_path, paths="  run *\n\n", args="--report 'sarif=a b.sarif'\n--ignore nul-bytes")
    assert (done.returncode, summary.splitlines()[0]) == (1, "## 1 profile has errors")
    assert (tmp_path / "a b.sarif").exists()
    obeyed = re.sub(r"::stop-commands::(\w{32})\n.*Checked 2 profiles.*::\1::\n", "", done.stdout, flags=re.DOTALL)
    assert obeyed.startswith("::error file=run ##[error]2/profile.1.0.0,line=")

    assert action(tmp_path, paths="run 1", expect_gpu="true")[0].returncode == 1
    assert action(tmp_path, paths="run 1\nabsent*")[0].returncode == 2
    assert action(tmp_path, paths="$(touch made)")[0].returncode == 2
    assert not (tmp_path / "made").exists()


def test_the_github_recipe_fetches_the_nights_that_the_action_compares_with(action, tmp_path):
    writable_copy(TAU / "slower", tmp_path).rename(tmp_path / "profiles")
    steps = yaml.safe_load((RECIPES / "github-compare.yml").read_text())["jobs"]["performance"]["steps"]
    (fetch,) = (step["run"] for step in steps if step.get("id") == "nights")
    listing = r"printf '3 schedule\n2 workflow_dispatch\n1 schedule\n'"
    program(tmp_path / "bin/gh", f'[ "$2" = list ] && exec {listing}\nmkdir -p "$7" && cp "{TAU}/before$3"/* "$7"')
    variables = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "GITHUB_OUTPUT": tmp_path / "outputs"}
    assert run(["bash", "-e", "-c", fetch], tmp_path, **variables).returncode == 0
    baseline = (tmp_path / "outputs").read_text().strip().removeprefix("baseline=")

    done, summary = action(tmp_path, paths="profiles", baseline=baseline, compare_args="--html 'a b.html'")
    assert (done.returncode, "the median of nights/2 and nights/3" in done.stdout) == (1, True)
    assert summary.index("## The check passed") < summary.index("## profrepair compare: slower")
    assert (tmp_path / "a b.html").exists()
    assert action(tmp_path, paths="profiles", baseline=baseline, max_slowdown="50")[0].returncode == 0
    assert action(tmp_path, paths="profiles", baseline="absent/*")[0].returncode == 2

    program(tmp_path / "bin/gh", '[ "$2" = list ]')
    done = run(["bash", "-e", "-c", fetch], tmp_path, **variables)
    assert (done.returncode, "there is no baseline yet" in done.stdout) == (1, True)


def test_the_gitlab_recipe_compares_with_last_night_and_posts_the_summary(tmp_path):
    writable_copy(TAU / "before1", tmp_path).rename(tmp_path / "profiles")
    artifacts = shutil.make_archive(tmp_path / "artifacts", "zip", tmp_path, "profiles")
    shutil.copyfile(TAU / "slower/profile.0.0.0", tmp_path / "profiles/profile.0.0.0")
    path = install_command(tmp_path / "bin")
    program(
        tmp_path / "bin/curl",
        f'case "$*" in *body@compare.md*) cat compare.md ;; *) cp "{artifacts}" last-night.zip ;; esac',
    )
    job = yaml.safe_load((RECIPES / "gitlab-compare.yml").read_text())["compare"]
    assert run(["sh", "-ec", "\n".join(job["script"])], tmp_path, PATH=path).returncode == 1
    assert "`relax`" in run(["sh", "-ec", job["after_script"][0]], tmp_path, PATH=path).stdout
    assert all(
        (tmp_path / name).exists() for name in (*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"])
    )


@pytest.mark.parametrize("place", ["tools/profrepair", "#a [b]*/!c"])
def test_the_action_passes_over_its_own_broken_files(place, action, tmp_path):
    shutil.copytree(RECORDED / "full-disk-rows", tmp_path / place / "fixtures")
    writable_copy(RECORDED / "flat", tmp_path)
    done, _ = action(tmp_path, own_folder=f"{tmp_path}/./{place}")
    assert (done.returncode, "Checked 1 profile" in done.stdout) == (0, True)
    shutil.copytree(RECORDED / "full-disk-rows", tmp_path / "results" / place)
    assert action(tmp_path, own_folder=f"{tmp_path}/./{place}")[0].returncode == 1


def test_no_action_that_is_used_runs_on_node_20():
    # From the `runs.using` of each release's action.yml.
    first_on_node_24 = {"actions/checkout": 5, "actions/setup-python": 6, "actions/upload-artifact": 6}
    text = (ROOT / "action.yml").read_text() + "".join(each.read_text() for each in RECIPES.glob("github*.yml"))
    used = re.findall(r"uses: (\S+)@v(\d+)", text)
    assert {name for name, major in used if int(major) >= first_on_node_24[name]} == {name for name, _ in used} != set()


def test_pre_commit_runs_the_hooks(tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    hooks, project = tmp_path / "hooks", tmp_path / "project"
    shutil.copytree(ROOT / "profrepair", hooks / "profrepair", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "schemas", hooks / "schemas")
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copyfile(ROOT / name, hooks / name)
    project.mkdir()
    writable_copy(RECORDED / "flat", project)
    broken = writable_copy(FIXTURES / "pgi/constructed/pgprof-15.1", project) / "pgprof.out"
    saved(project / "notes.txt", b"no profile\n")
    for folder in (hooks, project):
        for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)

    command = [sys.executable, "-m", "pre_commit", "try-repo", hooks, "--all-files"]
    done = run(command, project, PRE_COMMIT_HOME=tmp_path / "cache")
    assert re.search(r"profrepair check\.+Failed.*wrong-threadid.*Checked 2 profiles", done.stdout, re.S), done.stdout
    assert re.search(r"profrepair fix\.+Failed.*files were modified by this hook", done.stdout, re.S)
    assert b"<linecount>" in broken.read_bytes()


def test_the_hooks_take_profiles_by_their_usual_names():
    pattern = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]["files"]
    taken = ["profile.0.0.0", "a/dump.12.0.3", "a/tauprofile.xml.gz", "pgprof.out", "cuda_profile_0.log", "a/b.ppk"]
    taken += ["a/job7-tauprofile.xml", "dump__Sat-Dec-5-09:30:00-2026__.0.0.0", "sel_dump.1.0.0", "pgpacc.out"]
    taken += ["a/sel_dump__Sat-Dec-5-09:30:00-2026__.-1.0.2", "snapshot.0.0.0"]
    left = [
        "mytauprofile.xml",
        "dump__a/b__.0.0.0",
        "profile.py",
        "my_profile.0.0.0",
        "pgprof.out.md",
        "job.log",
        "ppk",
    ]
    assert [name for name in taken + left if re.search(pattern, name)] == taken


@WHOLE_AND_CUT
def test_the_commands_of_gitlab_and_jenkins_write_the_reports_that_they_declare(run_name, status, tmp_path):
    writable_copy(RECORDED / run_name, tmp_path).rename(tmp_path / "profiles")
    path = install_command(tmp_path / ".venv/bin")
    job = yaml.safe_load((RECIPES / "gitlab-ci.yml").read_text())["profiles"]
    jenkinsfile = (RECIPES / "Jenkinsfile").read_text()
    for command, reports in [
        (job["script"][0], job["artifacts"]["reports"].values()),
        (re.findall(r"sh '(.*)'", jenkinsfile)[-1], re.findall(r"junit '(.*)'", jenkinsfile)),
    ]:
        assert run(["sh", "-c", command], tmp_path, PATH=path).returncode == status
        for report in reports:
            (tmp_path / report).unlink()


@WHOLE_AND_CUT
def test_the_slurm_script(run_name, status, tmp_path):
    stand_in_for_tau(tmp_path / "bin", run_name)
    program(tmp_path / "bin/srun", 'exec "$@"')
    path = install_command(tmp_path / "bin")
    done = run(["bash", RECIPES / "slurm.sh"], tmp_path, PATH=path, SLURM_JOB_ID=7, SLURM_NTASKS=4)
    assert (done.returncode, "Checked 1 profile" in done.stdout) == (status, True)


@WHOLE_AND_CUT
def test_reframe_runs_its_recipe(run_name, status, tmp_path):
    stand_in_for_tau(tmp_path / "bin", run_name)
    recipe = writable_copy(RECIPES / "reframe_test.py", tmp_path)
    command = [Path(sys.executable).with_name("reframe"), "-c", recipe, "--run", "--nocolor"]
    done = run(command, tmp_path, PATH=install_command(tmp_path / "bin"), HOME=tmp_path, TMPDIR=tmp_path)
    assert done.returncode == status, done.stdout
    assert ("sanity error" if status else "[  PASSED  ] Ran 1/1") in done.stdout
