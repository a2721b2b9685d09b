import pytest

import profrepair
from profrepair.formats.ddt.logbook import values_of
from tests.support import CORPUS, FIXTURES, every, load, needs_corpus, rules_of

DDT = FIXTURES / "ddt"
REAL = CORPUS / "ddt" / "eth-cscs+hpctools"
LAYOUTS = {"wave.html": "html", "wave-dump.txt": "dump"}


@pytest.mark.parametrize("name", LAYOUTS)
def test_messages_tracepoints_and_output_are_loaded(name):
    profile = load(DDT / name)
    report = profile.companion
    assert (profile.format, profile.layout, report.program) == ("ddt", LAYOUTS[name], "wave")
    assert [(each.seconds, each.processes, each.is_error) for each in report.messages] == [
        (0, None, False),
        (3.25, "0-3", False),
        (3.3, "0-3", False),
        (9, "0-3", False),
        (62.5, "3", True),
        (63, None, False),
    ]
    assert report.messages[2].text.split() == ["Add", "tracepoint", "for", "wave.c:41", "Vars:", "step,", "edge[0]@2"]
    assert [(each.seconds, each.processes, each.file, each.line, each.values) for each in report.tracepoints] == [
        (4.125, "0-3", "wave.c", 41, {"step": "1", "edge[0]@2": "{[0] = 0.5, [1] = 1}"}),
        (5.75, "0", "wave.c", 88, {"name": '"t: 2"'}),
        (6, "1-2", "wave.c", 41, {"step": "from 2 to 3"}),
    ]
    assert report.tracepoints[1].function == "main"
    assert report.output == ["step 1 took 41.5 s", "step 2 took 12.0 s"]


@pytest.mark.parametrize("name", [*LAYOUTS, "wave.txt"])
def test_a_fault_is_an_error_and_the_times_get_a_warning(name):
    error, warning = profrepair.check(DDT / name).findings
    assert (error.rule, warning.rule) == ("debugger-found-error", "timed-under-debugger")
    assert error.message.startswith("process 3")
    assert "SIGSEGV" in error.message


@pytest.mark.parametrize("name", [*LAYOUTS, "wave.txt", "job.out"])
def test_windows_line_ends_and_a_byte_order_mark_change_nothing(name, tmp_path):
    (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + (DDT / name).read_bytes().replace(b"\n", b"\r\n"))
    assert load(tmp_path / name).companion == load(DDT / name).companion


def test_a_jobs_output_gives_the_version_and_the_report():
    report = load(DDT / "job.out").companion
    assert (report.version, report.report_path) == ("23.1", "/scratch/run/wave.html")


@pytest.mark.parametrize(("name", "end"), [("wave.html", b"</html>"), ("wave-dump.txt", b"\nOutput")])
def test_every_cut_is_reported_and_invents_no_row(name, end, tmp_path):
    content, whole = (DDT / name).read_bytes(), load(DDT / name).companion
    cut = tmp_path / name
    for length in every(range(content.rindex(end) + len(end)), 11):
        cut.write_bytes(content[:length])
        try:
            profile = load(cut)
        except profrepair.ProfrepairError:
            assert length < 200
            continue
        assert "cut-short" in rules_of(profile)
        assert profile.companion.tracepoints == whole.tracepoints[: len(profile.companion.tracepoints)]
        assert profile.companion.messages == whole.messages[: len(profile.companion.messages)]


def test_another_logbook_is_not_ddts(tmp_path):
    (tmp_path / "a.html").write_text("<html><head><title>My logbook</title></head><body>Day 1</body></html>")
    (tmp_path / "a.txt").write_text("My logbook\n\nDebugging all day\nSprayed DDT\n")
    (tmp_path / "strings").write_text("[b'Offline log written to: ', b' DDT']\n")
    assert not profrepair.check(tmp_path).profiles


def test_values_are_split_only_outside_braces():
    assert values_of("box: {x: 1, y: {z: 2}} std::cout: 3") == {"box": "{x: 1, y: {z: 2}}", "std::cout": "3"}


@needs_corpus
def test_the_real_report_and_its_dump_agree():
    html, dump = (load(REAL / name) for name in ("rpt_tool.html", "rpt_tool.txt"))
    assert rules_of(html) == rules_of(dump) == {"timed-under-debugger"}
    assert (len(html.companion.messages), len(html.companion.tracepoints)) == (12, 6)
    for left, right in zip(html.companion.tracepoints, dump.companion.tracepoints, strict=True):
        assert left.model_dump(exclude={"function"}) == right.model_dump(exclude={"function"})
        assert left.function.replace(" ", "") == right.function.replace(" ", "")
        assert left.values == {"clist[27000-1]@3": "{[0] = 26999, [1] = 0, [2] = 0}", "clist": "0x2aaafab3ca00"}


@needs_corpus
def test_the_real_job_output_is_recognised():
    [output] = REAL.glob("*.out")
    assert load(output).companion.version == "20.0"
