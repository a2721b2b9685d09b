"""The tagged layout. Every file here is constructed, and spells the same two routines in its own way."""

import re
import shutil

import pytest

import profrepair
from profrepair.core import limits
from tests.support import FIXTURES, load, rules_of, writable_copy

CASES = FIXTURES / "pgi" / "constructed"
SOURCE = CASES / "src"
REPORTED = re.sub(
    r"\n *<linecount>9</linecount>", r"«\g<0>»", (CASES / "pgprof-13.10" / "pgprof.out").read_text()
).replace("<threadid>0", "<threadid>¤")
ONE_LINE = re.sub(r"\n *", "", REPORTED)
HEADER = "PROF NODALL 0 a.out 1458661002 0\nh node7 4678 0 1\n"


def two(routine, around="<p><threadid>¤</threadid><u><n>decay.f90</n>{}</u></p>\n"):
    """`init` begins on line 4 and has records on 8 and 9; `sub` is ten lines further on."""
    return around.format(
        routine.format(name="init", first=4, a=8, b=9, calls=1, time=1561, id=1)
        + routine.format(name="sub", first=14, a=18, b=19, calls=1000, time=3611564, id=2)
    )


def renamed(text, **tags):
    return re.sub(r"(</?)(\w+)", lambda tag: tag[1] + tags.get(tag[2], tag[2]), text)


COUNT = "«<linecount>9</linecount>»"
PLAIN = f"<r><n>{{name}}</n><at>{{first}}</at>{COUNT}<l><no>{{a}}</no></l><l><no>{{b}}</no></l></r>"
NAMED_PARTS = (
    f"<a><n>{{name}}</n><at>{{first}}</at>{COUNT}<b><n>{{name}}_r</n><at>{{a}}</at>"
    "<c><n>{name}_gpu</n><at>{b}</at><t>{time}</t></c></b></a>"
)

# ¤ is the threadid, and «» hold what PGI 15.1 leaves out.
SPELLINGS = {
    "as reported": REPORTED,
    "one line": ONE_LINE,
    "blanks between": re.sub(r"\n *", " ", REPORTED),
    "CRLF": REPORTED.replace("\n", "\r\n"),
    "tabs": REPORTED.replace("  ", "\t"),
    "no indents": re.sub(r"\n +", "\n", REPORTED),
    "blank lines around": f"\n\n{REPORTED}\n\n",
    "byte-order mark": "\ufeff" + REPORTED,
    "upper case": re.sub(r"</?\w+", lambda tag: tag[0].upper(), REPORTED),
    "camel case": renamed(REPORTED, threadid="ThreadId", linecount="LineCount", line="Line"),
    "snake case": renamed(REPORTED, threadid="thread_id", linecount="line_count"),
    "namespace": re.sub(r"(</?)(?=\w)", r"\1pgi:", REPORTED),
    "other tags": renamed(REPORTED, profile="x", file="y", routine="z", name="id", line="w", region="v", kernel="u"),
    "padded values": re.sub(r">([^<>\n«»]+)</", r"> \1 </", REPORTED),
    "prologue": '<?xml version="1.0"?>\n<!DOCTYPE profile [<!ENTITY a "]>">]>\n<!-- <threadid>1</threadid> -->\n'
    + REPORTED,
    "comments": REPORTED.replace("<region>", "<!-- <linecount>3</linecount> --><region>"),
    "CDATA": re.sub(r"<name>(.*?)</name>", r"<name><![CDATA[\1]]></name>", REPORTED),
    "attributes": REPORTED.replace("<routine>", '<routine lang="f90" id="3">').replace("<time>", '<time unit="us">'),
    "typed lines": REPORTED.replace("<line>", '<line type="int">'),
    "no root": REPORTED.replace("<profile>\n", "").replace("</profile>\n", ""),
    "after text records": HEADER + REPORTED,
    "among text records": f"{HEADER}t 1 1\np 0\n{REPORTED}f main.c\nr main 3 1 1 0.5 0.5 0 0\nl 3 0 1 0.5 0.5 1 0\nz\n",
    "file in a text record": two(PLAIN, f"{HEADER}f decay.f90\n<threadid>¤</threadid>\n{{}}\nz\n"),
    "own tag for lines": two(PLAIN),
    "named regions and kernels": two(NAMED_PARTS),
    "named regions, own tag for first line": two(NAMED_PARTS.replace("<at>{first}</at>", "<s>{first}</s>")),
    "lists": two(
        f"<r><n>{{name}}</n><at>{{first}}</at>{COUNT}<all><size>2</size><l><no>{{a}}</no></l><l><no>{{b}}</no></l></all></r>",
        "<p><threads><t><threadid>¤</threadid><us><u><n>decay.f90</n><rs>{}</rs></u></us></t></threads></p>",
    ),
    "bare line numbers": two(f"<r><n>{{name}}</n><at>{{first}}</at>{COUNT}<l>{{a}}</l><l>{{b}}</l></r>"),
    "lines in attributes": two(f'<r><n>{{name}}</n><at>{{first}}</at>{COUNT}<l no="{{a}}"/><l no="{{b}}" c="1"/></r>'),
    "count before line": two(f"<r><n>{{name}}</n><at>{{first}}</at>{COUNT}<l><c>{{calls}}</c><at>{{b}}</at></l></r>"),
    "count before line, own tag": two(
        f"<r><n>{{name}}</n><at>{{first}}</at>{COUNT}<l><c>{{calls}}</c><lineno>{{b}}</lineno></l></r>"
    ),
    "totals beside lines": two(PLAIN.replace("<l>", "<calls>{calls}</calls><sum><us>{time}</us></sum><l>", 1)),
    "serial number first": two(PLAIN.replace("<r>", "<r><id>{id}</id>")),
    "language after name": two(PLAIN.replace("<at>", "<lang>fortran</lang><at>")),
    "name in an attribute": two(PLAIN.replace("<r><n>{name}</n>", '<r n="{name}" id="{id}">')),
    "name as loose text": two(PLAIN.replace("<n>{name}</n>", "{name}")),
    "values in attributes": re.sub(r"<(\w+)>([^<>\n«»]+)</\1>", r'<\1 value="\2"/>', REPORTED),
    "threadid in an attribute": two(PLAIN, '<p threadid="¤"><u n="decay.f90">{}</u></p>'),
    "threadid last": two(PLAIN, "<p><u><n>decay.f90</n>{}</u><threadid>¤</threadid></p>"),
    "threadid in each routine": two(PLAIN.replace("<r>", "<r><threadid>¤</threadid>"), "<u><n>decay.f90</n>{}</u>"),
    "file in each routine": two(
        NAMED_PARTS.replace("<a><n>{name}</n>", "<a><n>{name}</n><f>decay.f90</f>"), "<p><threadid>¤</threadid>{}</p>"
    ),
    "file beside routines": two(PLAIN, "<p><threadid>¤</threadid><f>/home/user/decay.f90</f>{}</p>"),
    "file with a number": two(
        PLAIN, "<p><threadid>¤</threadid><u><n>decay.f90</n><lang>f90</lang><id>1</id>{}</u></p>"
    ),
    "headers with names and numbers": two(
        NAMED_PARTS,
        "<p><exe>decay</exe><np>1</np><host><n>node7</n><cpus>8</cpus><cpu><mhz>3191</mhz></cpu></host>"
        "<proc><n>decay</n><pid>2</pid><threadid>¤</threadid><u><n>decay.f90</n>{}</u></proc></p>",
    ),
    "no element around a routine": two(
        PLAIN.replace("<r>", "").replace("</r>", "").replace("<n>", "<m>").replace("</n>", "</m>")
    ),
    "heading apart from lines": two(
        f"<r><h><n>{{name}}</n><at>{{first}}</at>{COUNT}</h><all><l><no>{{a}}</no></l><l><no>{{b}}</no></l></all></r>"
    ),
    "one tag for all elements": renamed(REPORTED, profile="e", file="e", routine="e", region="e", kernel="e"),
    "function beside subroutine": REPORTED.replace("routine>", "function>", 2).replace("routine>", "subroutine>"),
    "linecount in one routine": REPORTED.replace("«", "", 1).replace("»", "", 1),
    "in a module": two(
        PLAIN.replace("<no>", "<at>").replace("</no>", "</at>"),
        "<p><threadid>¤</threadid><u><n>decay.f90</n><module><n>decay_steps</n><at>1</at>{}</module></u></p>",
    ),
    "a host's tags after another file's records": two(
        PLAIN,
        f"{HEADER}t 1 1\np 0\nf main.c\nr main 3 1 1 0.5 0.5 0 0\nl 3 0 1 0.5 0.5 1 0\nz\n"
        "<p><host>node7</host><pid>4678</pid><threadid>¤</threadid><u><n>decay.f90</n>{}</u></p>\n",
    ),
    "system time": REPORTED.replace(
        "  </file>", "<routine><name>[System_Time]</name><line>0</line><time>3</time></routine></file>"
    ),
}


def healthy(spelling):
    return spelling.replace("¤", "0").replace("«", "").replace("»", "").encode()


def spoiled(spelling):
    return re.sub("«[^»]*»", "", spelling).replace("¤", "1").encode()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pgprof.out"


@pytest.fixture(params=SPELLINGS.values(), ids=SPELLINGS)
def spelling(request):
    return request.param


def routines_of(path):
    return {s.name: (s.line, s.line_count) for s in load(path).symbols if s.kind == "routine" and s.name != "main"}


def test_a_healthy_file_is_silent_under_any_name(spelling, tmp_path):
    for name in ("pgprof.out", "saved.xml"):
        (tmp_path / name).write_bytes(healthy(spelling))
    report = profrepair.check(tmp_path, viewer="pgprof")
    assert [(each.format, each.layout) for each in report.profiles] == [("pgprof", "tagged")] * 2
    assert report.findings == ()


def test_fix_with_the_source_gives_the_healthy_bytes(spelling, file):
    file.write_bytes(spoiled(spelling))
    found = sorted(finding.rule for finding in profrepair.check(file).findings)
    assert found == ["missing-linecount"] * spelling.count("«") + ["wrong-threadid"]
    assert profrepair.fix(file, source=SOURCE).findings == ()
    assert file.read_bytes() == healthy(spelling)


def test_a_lower_bound_is_marked_and_made_exact_later(spelling, file):
    file.write_bytes(spoiled(spelling))
    assert profrepair.fix(file).exit_status == 0
    assert routines_of(file)["sub"] == (14, 6)
    assert rules_of(profrepair.check(file)) == {"estimated-linecount"}
    profrepair.fix(file, source=SOURCE)
    assert file.read_bytes() == healthy(spelling)
    assert profrepair.check(file).findings == ()


def test_the_reported_cases(tmp_path):
    expected = {"13.10": set(), "14.9": {"missing-linecount"}, "15.1": {"missing-linecount", "wrong-threadid"}}
    for version, rules in expected.items():
        folder = writable_copy(CASES / f"pgprof-{version}", tmp_path)
        assert rules_of(profrepair.check(folder)) == rules
        report = profrepair.fix(folder, source=SOURCE)
        assert (folder / "pgprof.out").read_bytes() == healthy(REPORTED)
        assert any("may remain" in each.description for each in report.fixed) == (version == "14.9")


def test_a_lower_bound_that_was_exact_loses_its_mark(file):
    file.write_bytes(spoiled(REPORTED).replace(b">9<", b">12<").replace(b">19<", b">22<"))
    profrepair.fix(file)
    estimated = file.read_bytes()
    assert profrepair.fix(file, source=SOURCE).fixed
    assert file.read_bytes() == estimated
    assert profrepair.check(file).findings == ()


def test_the_source_is_found_at_the_recorded_path(file):
    file.write_bytes(spoiled(REPORTED.replace("decay.f90", str(SOURCE / "decay.f90"))))
    assert profrepair.fix(file).findings == ()
    assert routines_of(file) == {"init": (4, 9), "sub": (14, 9)}


def test_an_edited_source_gives_no_count_and_no_alarm(file, tmp_path):
    (tmp_path / "decay.f90").write_text("! a new first line\n" + (SOURCE / "decay.f90").read_text())
    file.write_bytes(healthy(REPORTED))
    assert profrepair.check(file).findings == ()
    file.write_bytes(spoiled(REPORTED))
    assert rules_of(profrepair.fix(file)) == {"estimated-linecount"}
    assert routines_of(file) == {"init": (4, 6), "sub": (14, 6)}


def test_sources_of_one_name_that_disagree_give_no_count(file, tmp_path):
    for folder in ("new", "old"):
        shutil.copytree(SOURCE, tmp_path / folder, copy_function=shutil.copyfile)
    source = tmp_path / "new" / "decay.f90"
    source.write_text(source.read_text().replace("  end subroutine sub", "\n  end subroutine sub"))
    file.write_bytes(spoiled(REPORTED))
    profrepair.fix(file, source=tmp_path)
    assert routines_of(file) == {"init": (4, 9), "sub": (14, 6)}


def test_a_routine_without_line_records_spans_at_least_one_line(file):
    file.write_bytes(spoiled(re.sub("<region>.*?</region>", "", REPORTED, count=1, flags=re.S)))
    profrepair.fix(file)
    assert routines_of(file) == {"init": (4, 1), "sub": (14, 6)}


def test_without_any_line_record_only_the_source_shows_what_is_a_routine(file):
    spelling = two(f"<r><n>{{name}}</n><at>{{first}}</at>{COUNT}<c>{{calls}}</c></r>")
    file.write_bytes(spoiled(spelling))
    assert "ambiguous-structure" in rules_of(profrepair.fix(file))
    assert file.read_bytes() == spoiled(spelling)
    profrepair.fix(file, source=SOURCE)
    assert file.read_bytes() == healthy(spelling)


@pytest.mark.parametrize("routine", [PLAIN, NAMED_PARTS, NAMED_PARTS.replace("<at>{first}</at>", "<s>{first}</s>")])
@pytest.mark.parametrize(
    "around",
    [
        "<p><threadid>¤</threadid>{}</p>",
        "<threadid>¤</threadid>{}",
        "<p><exe>decay</exe><np>1</np><threadid>¤</threadid>{}</p>",
        "<p><exe>decay</exe><pid>4678</pid><t><threadid>¤</threadid>{}</t></p>",
        "<p><threadid>¤</threadid><u><n>decay</n><id>1</id>{}</u></p>",
        "<p><threadid>¤</threadid><gpu><n>Titan</n><id>0</id><clock><mhz>876</mhz></clock></gpu>{}</p>",
    ],
)
def test_routines_under_no_source_file(file, routine, around):
    file.write_bytes(spoiled(two(routine, around)))
    profrepair.fix(file)
    assert file.read_bytes() == healthy(two(routine, around).replace(">9</linecount>", ">6</linecount>"))


@pytest.mark.parametrize("count", ["<linecount/>", "<linecount></linecount>", "<linecount>0</linecount>"])
def test_an_empty_linecount_is_filled(file, count):
    file.write_bytes(healthy(REPORTED.replace("<linecount>9</linecount>", count)))
    profrepair.fix(file, source=SOURCE)
    assert file.read_bytes() == healthy(REPORTED)


def threads(*numbers):
    return f"<all>{''.join(REPORTED.replace('¤', str(number)) for number in numbers)}</all>"


@pytest.mark.parametrize("numbers", [(0, 1), (1, 0), (0, 1, 2, 3)])
def test_real_threads_are_healthy(file, numbers):
    file.write_bytes(healthy(threads(*numbers)))
    profile = profrepair.load(file)
    assert profile.findings == []
    assert [(thread.thread, len(thread.timers)) for thread in profile.threads] == [(n, 6) for n in sorted(numbers)]


@pytest.mark.parametrize("numbers", [(1, 2), (7,), ("x",)])
def test_other_numberings_are_left_alone(file, numbers):
    file.write_bytes(healthy(threads(*numbers)))
    report = profrepair.fix(file, unsafe=True)
    assert (rules_of(report), report.fixed) == ({"no-threadid-zero"}, ())


def test_every_thread_gets_the_same_lower_bound(file):
    file.write_bytes(spoiled(threads(0, 1)).replace(b"<line>19<", b"<line>21<", 1))
    profrepair.fix(file)
    assert re.findall(r"<linecount>(\d+)", file.read_text()) == ["6", "8", "6", "8"]


AMBIGUOUS = {
    "no routine": "<p><threadid>1</threadid><v>init</v></p>",
    "calls before the first line": two(NAMED_PARTS.replace("<at>{first}", "<c>{time}</c><at>{first}")),
    "serial number before the first line": two(NAMED_PARTS.replace("<at>{first}", "<id>{id}</id><at>{first}")),
    "first line before the name": two("<r><at>{first}</at><n>{name}</n><l><at>{a}</at></l></r>"),
    "modules like routines": REPORTED.replace("<routine>", "<mod><name>m</name><line>1</line><routine>").replace(
        "</routine>", "</routine></mod>"
    ),
    "regions beside routines": two(
        "<a><n>{name}</n><at>{first}</at></a><b><n>{name}_r</n><at>{a}</at><c><at>{b}</at></c></b>"
    ),
    "a routine without its first line": REPORTED.replace("<line>14</line>", ""),
}


@pytest.mark.parametrize("text", AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_ambiguous_structure_is_reported_and_nothing_changes(file, text):
    file.write_bytes(spoiled(text))
    assert "ambiguous-structure" in rules_of(profrepair.fix(file, unsafe=True, source=SOURCE))
    assert file.read_bytes() == spoiled(text)


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("</region>", "", "broken-tags"),
        ("<kernel>", "", "broken-tags"),
        ("<region>", "<!-- <region>", "broken-tags"),
        ("<count>", "\0\0\0\0\0\0\0", "nul-bytes"),
    ],
)
def test_tags_that_do_not_pair_up_are_left_alone(file, old, new, rule):
    file.write_bytes(damaged := spoiled(REPORTED.replace(old, new, 1)))
    assert rule in rules_of(profrepair.fix(file, unsafe=True), "error")
    assert file.read_bytes() == damaged


def test_values_under_unknown_tags_are_raw_fields(file):
    file.write_bytes(healthy(REPORTED.replace("<file>", "<host><os>linux</os></host><file>")))
    profile = profrepair.load(file)
    names = {None: None, **{index: symbol.name for index, symbol in enumerate(profile.symbols)}}
    fields = [(names[each.symbol], each.name, each.value) for each in profile.threads[0].raw_fields]
    assert (None, "profile/host/os", "linux") in fields
    assert fields[-3:] == [
        ("sub:18", "count", "1000"),
        ("sub_19_gpu", "count", "1000"),
        ("sub_19_gpu", "time", "3611564"),
    ]
    assert [symbol.parent for symbol in profile.symbols] == [None, 0, 1, None, 3, 4]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("<unknown>", "<unknown>"),
        ("sum<double>", "sum<double>"),
        ("operator<", "operator<"),
        (".omp_outlined.", ".omp_outlined."),
        ("a&lt;b&#62;", "a<b>"),
    ],
)
def test_odd_names(file, written, name):
    file.write_bytes(healthy(REPORTED.replace(">init<", f">{written}<")))
    assert routines_of(file) == {name: (4, 9), "sub": (14, 9)}


def test_entities_stay_as_they_are_written(file, tmp_path):
    (tmp_path / "other").write_text("content")
    entities = f'<!ENTITY e0 SYSTEM "{tmp_path}/other">' + "".join(
        f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12)
    )
    file.write_bytes(
        healthy(f"<!DOCTYPE p [{entities}]>" + REPORTED.replace(">init<", ">&e0;<").replace(">sub<", ">&e12;<"))
    )
    assert set(routines_of(file)) == {"&e0;", "&e12;"}


def test_nesting_is_limited(file):
    for depth, refusals in ((limits.TAG_DEPTH - 10, 0), (100_000, 1)):
        file.write_bytes(b"<a>" * depth + healthy(REPORTED) + b"</a>" * depth)
        problems = profrepair.check(file).problems
        assert ["nest deeper" in problem.message for problem in problems] == [True] * refusals


UNRELATED = {
    "pom": "<project><name>app</name><version>4</version><dependencies><dependency><name>a</name><version>5</version>"
    "</dependency></dependencies></project>",
    "junit": '<testsuite name="a" tests="1"><testcase name="b" file="a.c" line="4" threadid="1"/></testsuite>',
    "coverage": '<coverage><class filename="a.c"><method name="f" line="4" linecount="9"><lines><line number="5"/>'
    "</lines></method></class></coverage>",
    "stack trace": "<valgrindoutput><error><threadid>1</threadid><stack><frame><fn>main</fn><file>a.c</file>"
    "<line>4</line></frame></stack></error></valgrindoutput>",
    "log": "<log><record><logger>app</logger><level>3</level><threadid>1</threadid><at><ms>17</ms></at></record></log>",
    "metrics": "<metrics><file><name>a.c</name><function><name>f</name><line>4</line><linecount>9</linecount>"
    "</function></file></metrics>",
    "settings": "<settings><threadid>1</threadid><linecount>20</linecount></settings>",
    "notes": "# What pgprof writes\n\n```xml\n" + spoiled(REPORTED).decode() + "```\n",
}


@pytest.mark.parametrize("text", UNRELATED.values(), ids=UNRELATED)
def test_other_xml_is_no_profile(tmp_path, text):
    for name in ("other.xml", "job.out", "pgprof.md"):
        (tmp_path / name).write_text(text)
    report = profrepair.check(tmp_path)
    assert (report.profiles, report.findings) == ((), ())


def test_other_xml_under_the_usual_name_is_reported(file):
    file.write_text(UNRELATED["pom"])
    assert rules_of(profrepair.check(file.parent)) == {"not-a-profile"}


def only_sub(records):
    return f"<p><threadid>¤</threadid><u><n>decay.f90</n><r><n>sub</n><at>14</at>{COUNT}{records}</r></u></p>"


CALLS = "<sum><c>1000</c></sum>"
CALLS_OR_LINE = "<l><c>1000</c><no>19</no></l>"


@pytest.mark.parametrize("records", [CALLS, CALLS + "<l><no>19</no></l>", CALLS_OR_LINE])
def test_a_count_is_not_reported_as_a_line_outside_its_routine(file, records):
    file.write_bytes(healthy(only_sub(records)))
    assert profrepair.check(file).findings == ()


def test_a_count_does_not_raise_the_lower_bound(file):
    file.write_bytes(spoiled(only_sub(CALLS + "<l><no>19</no></l>")))
    profrepair.fix(file)
    assert routines_of(file) == {"sub": (14, 6)}


def test_the_source_overrules_a_number_that_only_passes_for_a_line(file):
    file.write_bytes(spoiled(only_sub(CALLS)))
    assert profrepair.fix(file, source=SOURCE).findings == ()
    assert file.read_bytes() == healthy(only_sub(CALLS))


def test_a_record_with_two_possible_lines_is_ambiguous(file):
    file.write_bytes(spoiled(only_sub(CALLS_OR_LINE)))
    assert "ambiguous-structure" in rules_of(profrepair.fix(file))
    assert file.read_bytes() == spoiled(only_sub(CALLS_OR_LINE))


def test_too_many_tags_are_refused_unread(file):
    file.write_bytes(healthy(REPORTED) + b"<a/>" * limits.TAGS)
    [problem] = profrepair.check(file).problems
    assert "more tags and attributes than the limit" in problem.message


def test_a_damaged_line_is_not_dropped_where_nothing_else_tells_the_format(tmp_path):
    content = b"<Pr\0\0\x8d <threadid>1</threadid>\n<file>\n"
    content += b"<routine>\n<name> </kernel>\n</routine>\n</file>\n</profile>\n"
    (tmp_path / "pgprof.out").write_bytes(content)
    assert profrepair.fix(tmp_path, unsafe=True).exit_status == 1
    assert (tmp_path / "pgprof.out").read_bytes() == content
