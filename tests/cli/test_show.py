import re
import shlex
import subprocess

import pytest
from rich.cells import cell_len

import profrepair
from profrepair.core.text import duration
from tests.making import PGI, REAL_LOG, REAL_PGPROF, RECORDED, saved, tau_profile
from tests.show.support import shown, table
from tests.support import CORPUS, FIXTURES, needs_corpus, run_cli, writable_copy
from tests.viewers.real_viewers import is_plain, needs_pprof


def show(*arguments):
    text = shown(*arguments)
    # A command to copy is never cut.
    lines = [line for line in text.splitlines() if not re.search("profrepair (check|fix) ", line)]
    assert all(cell_len(line) <= 80 for line in lines)
    return text


@pytest.mark.parametrize(
    ("path", "name", "figures"),
    [
        (RECORDED / "gpu", "void sub_19_gpu<float>(float*, long)", "246.6 ms in 1,000 calls"),
        (RECORDED / "gpu-callpath", "void sub_19_gpu<float>(float*, long)", "246.6 ms in 1,000 calls"),
        (RECORDED / "sampled", "worker", "1.266 s in 2 calls"),
        (RECORDED / "threads", "worker", "in 2 calls"),
        (RECORDED / "summary", "MPI_Init()", "calls"),
        (FIXTURES / "saved" / "cuda-log-v1.json", "sub_19_gpu", "14.25 ms in 4 calls"),
        pytest.param(REAL_PGPROF, "MandelBulbDistanceEstimator(", "19.81 s in 17,821,957 calls", marks=needs_corpus),
        pytest.param(REAL_LOG, "pole_test_kernel(float*)", "2.072 s in 4 calls", marks=needs_corpus),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_hot_spot(path, name, figures):
    assert re.search(f"^Hot spot +{re.escape(name)}.*\n.*{figures}", show(path), re.MULTILINE)


@needs_pprof
@pytest.mark.parametrize("run", ["gpu", "sampled", "callpath"])
def test_the_figures_are_those_of_pprof(run):
    report = subprocess.run(["pprof", "-s"], cwd=RECORDED / run, capture_output=True, text=True, timeout=30).stdout
    rows = [line.split(None, 6) for line in report.split("(mean)")[0].splitlines() if re.match(r" *\d+\.\d ", line)]
    theirs = {row[6].strip(): row for row in rows}
    text = show(RECORDED / run, "--top", 0)
    ours = [row for title in ("Device:", "Host:") if title in text for row in table(text, title) if len(row) > 4]
    sizes = {"ns": 1e-3, "µs": 1, "ms": 1e3, "s": 1e6}
    assert len(ours) == len([name for name in theirs if is_plain(name)])
    # pprof adds the GPU's idle time to the host's root timer.
    for name, own, *_, calls, mean in (row for row in ours if (run, row[0]) != ("gpu", ".TAU application")):
        own, mean = (float(number) * sizes[unit] for number, unit in (own.split(), mean.split()))
        milliseconds = float(theirs[name][1].replace(",", ""))
        assert own / 1000 == pytest.approx(milliseconds, rel=3e-3, abs=1 if milliseconds >= 1 else 0)
        assert calls.replace(",", "") == theirs[name][3]
        assert mean == pytest.approx(float(theirs[name][5]), rel=1e-3, abs=0.5)


@pytest.mark.parametrize(("run", "total"), [("callpath", 1858587), ("sampled", 3515700)])
def test_callpaths_and_samples_are_not_in_the_total(run, total):
    assert table(show(RECORDED / run), "Host:")[-2][0].endswith(f"{duration(total)} in all")


def test_host_against_device():
    rows = table(show(RECORDED / "gpu"), "Host against device")
    assert ["device", "kernels", "246.7 ms"] in rows
    assert ["device", "idle", "173.2 ms"] in rows
    assert ["host", "GPU calls", "506.2 ms"] in rows


def test_imbalance_names_the_slow_rank_and_passes_over_an_empty_one(tmp_path):
    ranks = [{"even": 900, "uneven": 100}, {"even": 900, "uneven": 500}, {}, {"even": 900}]
    rows = table(show(saved(tau_profile(*ranks), tmp_path / "run.json")), "Imbalance: 3 ranks")
    assert rows == [["uneven", "200 µs", "500 µs", "2.50", "1"]]


def test_options_pick_thread_order_and_rows():
    rows = table(show(RECORDED / "callpath", "--thread", "0", "--sort", "total", "--top", "2"), "Host:")
    assert [row[:2] for row in rows[:2]] == [[".TAU application", "443 µs"], ["taupreload_main", "274 µs"]]
    assert rows[2][0].startswith("12 more")


def test_a_metric_is_picked_by_name():
    assert "Device: cputime" in show(PGI / "kernel-time-right" / "cuda_profile_0.log", "--metric", "CPUTIME")


@pytest.mark.parametrize(
    ("run", "verdict"), [("flat", "no errors or warnings found"), ("full-disk-rows", "1 error: cut-short")]
)
def test_it_says_what_a_check_found_and_no_more(run, verdict):
    text = show(RECORDED / run)
    assert re.search(f"^Checked +{verdict}", text, re.MULTILINE)
    assert "trust" not in text.lower()


def test_a_cut_rank_is_named_with_its_repair_and_left_out_of_means():
    text = show(run := RECORDED / "full-disk-rows")
    top = text.partition("Hot spot")[0]
    assert re.search("^Damaged +rank 1 lost rows\n.*rows marked \\*, may be too low", top, re.MULTILINE)
    assert re.search(f"^Repair +profrepair fix {run}$", top, re.MULTILINE)
    names = [row[0] for row in table(text, "Host:")]
    assert {"MPI_Init()", "MPI_Finalize() *"} < set(names)
    assert "MPI_Finalize()" not in [row[0] for row in table(text, "Imbalance")]
    assert table(show(run, "--routine", "MPI_Finalize"), "By rank")[0][3:] == ["1.05", "2", "?"]


@pytest.mark.parametrize("lose", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")])
def test_a_lost_rank_stays_lost_when_that_is_accepted(tmp_path, lose):
    lose((run := writable_copy(RECORDED / "flat", tmp_path)) / "profile.1.0.0")
    before = show(run)
    profrepair.accept(run, reason="known")
    after = show(run)
    assert "Checked      data is lost, and that was accepted" in after
    assert all("Damaged      rank 1 lost rows" in text for text in (before, after))
    assert table(after, "Host:") == table(before, "Host:")
    assert table(after, "Host:")[0][0] == "MPI_Init() *"


def test_the_repair_command_works_as_printed(tmp_path):
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path).rename(tmp_path / "my run")
    program, *arguments = shlex.split(re.search("^Repair +(.*)", show(run), re.MULTILINE)[1])
    assert program == "profrepair"
    run_cli(*arguments)
    assert re.search("^Checked +1 error: data-lost\nDamaged +rank 1 lost rows", show(run), re.MULTILINE)


def test_waiting_is_not_work(tmp_path):
    text = show(saved(tau_profile({"pthread_barrier_wait": 900, "work": 100}), tmp_path / "run.json"))
    assert re.search("^Hot spot +work\n.*\nLongest wait pthread_barrier_wait", text, re.MULTILINE)
    assert table(text, "By activity") == [["own work", "100 µs"], ["waiting", "900 µs"]]


@needs_corpus
def test_a_real_openmp_barrier_is_not_work():
    text = show(CORPUS / "tau" / "stevenpl98+ParallelFinalProject" / "multi-threads")
    assert "barrier" not in re.search("^Hot spot.*", text, re.MULTILINE)[0]
    assert [row for row in table(text, "By activity") if row[0] != "MPI calls"] == [
        ["own work", "2.386 h"],
        ["waiting", "11.93 h"],
    ]


def test_wall_time_comes_first_and_the_other_metrics_are_named():
    text = show(RECORDED / "multi")
    assert "Metric       TIME; --metric also takes CPU_TIME" in text
    assert table(text, "Host: TIME")[0][:2] == ["MPI_Init()", "781.2 ms"]


def test_a_maximum_has_no_total_and_no_hot_spot():
    path = FIXTURES / "cubex" / "constructed" / "heat.cubex"
    text = show(path, "--metric", "max_time")
    assert table(text, "Host: max_time")
    assert not re.search("Hot spot|in all|%|Imbalance", text)
    assert re.search("^Metric +time; --metric also takes .*max_time.*\n(.*\n)+Hot spot", show(path), re.MULTILINE)


def test_a_rank_that_is_no_profile_any_more_is_an_error(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    (run / "profile.3.0.0").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert re.search("^Checked +1 error", show(run), re.MULTILINE)


def test_the_routine_that_pgprof_cannot_open():
    text = show(PGI / "pgprof-15.1", "--routine", "sub", "--source", PGI / "src")
    assert re.search(r"sub:18\n +count=1000\n +sub_19_gpu\n +count=1000  time=3611564", text)
    assert re.search(r"19 +values = values \* 0.9995", text)


def test_raw_fields_keep_their_names():
    assert "count=1000  time=3611564" in show(PGI / "pgprof-13.10")


@needs_corpus
def test_the_lines_of_a_real_routine():
    rows = table(show(REAL_PGPROF, "--routine", "raymarch"), "Inside it")
    assert rows[2] == ["line 46", "1.152 s", "52.1%", "20.81 s", "16,419,073", "1.268 µs"]


def test_callers_and_callees():
    text = show(RECORDED / "callpath2", "--routine", "step")
    callers = [row[0] for row in table(text, "Called by")]
    assert callers[0] == "taupreload_main"
    assert callers[1].startswith("The figures are this routine's own")
    assert {row[0] for row in table(text, "Calls")} == {"relax", "halo", "MPI_Allreduce()"}


def test_a_misspelt_routine_gets_a_hint():
    done = run_cli("show", RECORDED / "flat", "--routine", "relaxx")
    assert (done.returncode, done.stdout) == (2, "")
    assert "the closest: relax" in done.stderr


def test_a_job_shows_each_profile_and_what_its_log_says(tmp_path):
    job = writable_copy(PGI / "kernel-time-wrong", tmp_path)
    writable_copy(RECORDED / "flat", job)
    (job / "slurm-1.out").write_text(
        "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2024-01-01T00:00:00 DUE TO TIME LIMIT ***\n"
    )
    text = show(job)
    assert text.count("Hot spot") == 3
    assert re.search("^Checked +1 error.*kernel-time-mismatch", text, re.MULTILINE)
    assert "slurm-1.out:1" in text
    assert show(job, "--from", "tau").count("Hot spot") == 1


def test_many_profiles_are_listed():
    assert re.search(r"recorded/gpu  tau\n  void sub_19_gpu.*246.6 ms", show(RECORDED))


def test_names_stay_text(tmp_path):
    names = {"[bold red]x[/] \x1b]0;title\x07": 3, "漢字" * 60: 2, "a\nHot spot": 1}
    text = show(saved(tau_profile(names), tmp_path / "run.json"))
    assert "[bold red]x[/] \\x1b]0;title\\x07" in text
    assert "\nHot spot" not in text.partition("Host:")[2]


def test_a_terminal_without_unicode_gets_ascii():
    text = run_cli("show", RECORDED / "gpu", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "######" in text
    assert "\\" not in text


def test_a_run_with_a_rank_that_cannot_be_read_has_an_error(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    (run / "profile.4.0.0").symlink_to("purged")
    done = run_cli("show", run)
    assert done.returncode == 2
    assert re.search("^Checked +1 error: not-checked", done.stdout, re.MULTILINE)
