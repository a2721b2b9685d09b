import pytest

import profrepair
from profrepair.core import limits
from profrepair.formats.textio import lines
from tests.support import CORPUS, FIXTURES, ROOT, index_rows, load, needs_corpus, rules_of, run_cli

MESSAGES = FIXTURES / "job-log" / "messages"
TIME_LIMIT = "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2024-05-06T07:08:09 DUE TO TIME LIMIT ***\n"
FAULT = "call to cuStreamSynchronize returned error 700: Illegal address during kernel execution\n"


def log_of(*names):
    return "".join((MESSAGES / f"{name}.log").read_text() for name in names)


def findings_in(folder, text, name="job.out"):
    (folder / name).write_text(text, newline="")
    return profrepair.check(folder).findings


def test_symptoms_stand_under_their_cause(tmp_path):
    [finding] = findings_in(tmp_path, FAULT + log_of("nvprof-not-flushed", "nvprof-exit-code"))
    assert (finding.rule, finding.line) == ("gpu-call-failed", 1)
    assert finding.details[:2] == (
        "as a result, line 3: the program ended before the profiler's data was flushed",
        "as a result, line 5: the program exited with status 2 under the profiler",
    )


def test_advisors_errors_lead_back_to_the_failed_program(tmp_path):
    names = ["advisor-exit-code", "advisor-no-samples", "advisor-loading-failed", "advisor-no-data"]
    findings_in(tmp_path, log_of(*names))
    [message] = load(tmp_path).companion.messages
    assert [message.name, *(symptom.name for symptom in message.symptoms)] == names


def test_unrelated_causes_stay_apart(tmp_path):
    findings = findings_in(tmp_path, log_of("tau-unknown-metric") + TIME_LIMIT)
    assert [finding.rule for finding in findings] == ["measurements-dropped", "job-killed"]


def test_the_lines_after_a_message_are_shown(tmp_path):
    [finding] = findings_in(tmp_path, log_of("openacc-call-failed"))
    assert finding.details[0] == "the log goes on: File: /src/wave.f90; Function: step:12; Line: 31"


def test_other_wordings_of_one_message_are_listed(tmp_path):
    [finding] = findings_in(tmp_path, "".join(f"TAU: Error: Unknown metric: {name}\n" for name in "ABAB"))
    assert finding.count == 4
    assert finding.details[0] == "also: TAU does not know the metric B, and did not measure it"


@pytest.mark.parametrize("repeats", [2, 199, 200, 2001, 40_000])
def test_repeats_are_counted_exactly_and_hide_no_other_message(repeats, tmp_path):
    text = "".join(f"{rank % 100}: {FAULT}" for rank in range(repeats)) + log_of("openacc-out-of-memory")
    findings = findings_in(tmp_path, text)
    assert [(finding.line, finding.count) for finding in findings] == [(1, repeats), (repeats + 2, 1)]


@pytest.mark.parametrize("repeats", [3, 150, 5000])
def test_a_message_with_no_line_end_is_counted_each_time(repeats, tmp_path):
    [finding] = findings_in(tmp_path, log_of("tau-records-dropped").splitlines()[1] * repeats)
    assert finding.count == repeats


def test_output_with_no_line_end_may_stand_before_a_message(tmp_path):
    [finding] = findings_in(tmp_path, f" 40%|####      | 4/10 [00:04<00:06, 1.0it/s]{TIME_LIMIT}")
    assert finding.rule == "job-killed"


def test_an_endless_progress_bar_does_not_hide_the_end_of_the_log(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(limits, "LINE_BYTES", 10_000)
    [finding] = findings_in(tmp_path, "start\n" + "working 10 %\r" * 10_000 + TIME_LIMIT)
    assert (finding.rule, finding.line) == ("job-killed", 2)


def test_a_cut_at_any_byte_gives_no_fault(tmp_path):
    text = log_of("openacc-call-failed", "open-mpi-rank-killed")
    counts = [len(findings_in(tmp_path, text[:length])) for length in range(len(text) + 1)]
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("watch.py", f'EXAMPLE = """\n{TIME_LIMIT}"""\n'),
        ("watch", f"#!/bin/sh\ncat <<END\n{TIME_LIMIT}END\n"),
        ("trouble.md", f"# Trouble\n\n{TIME_LIMIT}"),
        ("README", f"Trouble\n\n    {TIME_LIMIT}"),
        ("srun.1", f".TH srun 1\n.nf\n{TIME_LIMIT}"),
        ("notes.txt", f"We got:\n```\n{TIME_LIMIT}```\n"),
    ],
)
def test_a_walk_passes_over_code_and_documents_but_a_named_one_is_read(name, text, tmp_path):
    assert not findings_in(tmp_path, text, name)
    assert rules_of(profrepair.check(tmp_path / name)) == {"job-killed"}


def test_a_log_may_begin_with_its_script(tmp_path):
    assert findings_in(tmp_path, f"#!/bin/bash\nsrun ./wave\n{TIME_LIMIT}", "slurm-1.out")


def test_a_report_of_lsf_is_a_log_under_any_name(tmp_path):
    assert findings_in(tmp_path, "Sender: LSF System <lsf@n1>\n" + log_of("lsf-time-limit"), "run.md")


def test_the_projects_own_files_raise_nothing():
    report = profrepair.check([ROOT / "profrepair", ROOT / "docs", ROOT / "tests"])
    assert not [each.path for each in report.profiles if each.format in ("job-log", "ddt", "reframe", "ptx")]


@pytest.mark.parametrize("format", ["text", "json", "junit", "sarif", "github", "gitlab", "markdown"])
def test_a_saved_report_raises_nothing(format, tmp_path):
    for index, log in enumerate(MESSAGES.iterdir()):
        # The text report shows only a few profiles for each rule, but all causes of one.
        with (tmp_path / f"{index % 4}.out").open("a") as file:
            file.write(log.read_text())
    done = run_cli("check", tmp_path, FIXTURES / "ddt", FIXTURES / "reframe", "--format", format)
    assert done.returncode == 1
    (tmp_path / "saved").mkdir()
    assert not findings_in(tmp_path / "saved", done.stdout, "report.log")


@needs_corpus
@pytest.mark.parametrize(
    "row",
    [row for row in index_rows(CORPUS / "index.tsv") if row["path"].startswith("job-logs/")],
    ids=lambda row: row["path"],
)
def test_real_logs_get_their_verdicts(row):
    report = profrepair.check(CORPUS / row["path"])
    is_explained = row["verdict"] in ("explains", "incomplete")
    assert bool(rules_of(report, "error", "warning")) == is_explained
    walked = profrepair.check((CORPUS / row["path"]).parent)
    assert rules_of(report) <= rules_of(walked)


@pytest.mark.parametrize("unfinished", ["# step 10", '{"step": 12, "los', "| 12 | 0.3", "- it's 50%"])
def test_slurm_may_write_into_the_middle_of_any_line(unfinished, tmp_path):
    [finding] = findings_in(tmp_path, unfinished + TIME_LIMIT)
    assert finding.rule == "job-killed"


@pytest.mark.parametrize("quotation", ['text = "step\\n', "      | 0.3", "+ echo 0.3"])
def test_a_quotation_of_such_a_line_raises_nothing(quotation, tmp_path):
    assert findings_in(tmp_path, quotation + TIME_LIMIT) == ()


def test_hdf5_puts_the_systems_words_in_quotes(tmp_path):
    line = (
        "  #005: file write failed: filename = 'a.h5', errno = 122, error message = 'Disk quota exceeded', buf = 0x1\n"
    )
    [finding] = findings_in(tmp_path, line)
    assert finding.rule == "write-failed"


def test_a_log_is_not_counted_as_a_profile(tmp_path):
    (tmp_path / "job.out").write_text(TIME_LIMIT)
    done = run_cli("check", tmp_path)
    assert (done.returncode, "Checked 0 profiles and 1 related file: 1 error." in done.stdout) == (1, True)
