"""Merged, snapshot and packed files, the schemas of their XML, and the writer."""

import gzip
import re
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import profrepair
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.tau import meaning, names
from profrepair.formats.tau.text.writer import text_run
from profrepair.formats.textio import lines
from tests.support import CORPUS, FIXTURES, ROOT, load, measured_values, needs_corpus, rules_of, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"
CONSTRUCTED = FIXTURES / "tau" / "constructed"
MERGED = (RECORDED / "merged" / "tauprofile.xml").read_bytes()
BLOCK_SCHEMA = etree.XMLSchema(file=ROOT / "schemas" / "tau-block.xsd")
METADATA_SCHEMA = etree.XMLSchema(file=ROOT / "schemas" / "tau-metadata.xsd")


def faults_against_schemas(folder):
    elements = []
    for path in folder.rglob("*"):
        if path.is_file() and re.fullmatch(r"tauprofile.*\.xml|snapshot[.\d]+", path.name):
            blocks = re.findall(rb"<profile_xml>.*?</profile_xml>", path.read_bytes(), re.DOTALL)
            elements += [(BLOCK_SCHEMA, block) for block in blocks]
        elif re.fullmatch(r"profile[.\d]+", path.name):
            elements += [(METADATA_SCHEMA, each) for each in re.findall(rb"<metadata>.*</metadata>", path.read_bytes())]
    assert elements
    return [str(schema.error_log) for schema, text in elements if not schema.validate(etree.fromstring(text))]


@pytest.mark.parametrize(
    "run", sorted(path.name for path in RECORDED.iterdir() if path.is_dir() and path.name != "packed")
)
def test_recorded_runs_meet_the_schemas_once_repaired(run, tmp_path):
    profrepair.fix(RECORDED / run, unsafe=True, viewer="pprof" if run == "dump" else None, output=tmp_path)
    assert faults_against_schemas(tmp_path) == []


@needs_corpus
def test_the_corpus_meets_the_schemas():
    assert faults_against_schemas(CORPUS / "tau") == []


@pytest.mark.parametrize("damage", [(b' node="1"', b""), (b"<units>", b"<unit/><units>"), (b"0 1 45", b"0 NAN 45")])
def test_the_block_schema_can_fail(damage, tmp_path):
    (tmp_path / "tauprofile.xml").write_bytes(MERGED.replace(*damage, 1))
    assert faults_against_schemas(tmp_path)


def test_packed_loads_with_the_values_of_the_run_that_it_was_packed_from():
    assert measured_values(load(RECORDED / "packed")) == measured_values(load(RECORDED / "callpath"))


def test_every_snapshot_is_in_the_model_and_the_last_counts():
    thread = load(RECORDED / "snapshot").threads[0]
    assert [state.name for state in thread.states] == ["step"] * 4 + ["final"]
    assert thread.states[0].timers.calls.max() == 10
    assert thread.timers == thread.states[-1].timers


def test_a_summary_has_statistics_and_no_threads():
    profile = load(RECORDED / "summary")
    assert profile.threads == []
    assert [each.name for each in profile.statistics][:2] == ["total", "mean_all"]
    assert profile.metadata["Hostname"] == "vm"


SAVED = {
    "gzipped": gzip.compress,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "without-nuls": lambda text: text.replace(b"\0", b""),
    "blank-lines": lambda text: re.sub(rb"(?<=[>\d ])\n(?=[<\d])", b"\n\n", text),
    "on-one-line": lambda text: text.replace(b"\n", b" "),
    "end-tag-in-cdata": lambda text: text.replace(b"<value>vm<", b"<value><![CDATA[</thread><profile_xml>]]><"),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("block_bytes", [50, 1 << 20])
def test_a_merged_file_as_people_save_it(how, block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    (tmp_path / "run.xml").write_bytes(SAVED[how](MERGED))
    profile = load(tmp_path)
    assert measured_values(profile) == measured_values(load(RECORDED / "merged"))
    assert not rules_of(profile, "warning")


def test_a_gzipped_merged_file_stays_gzipped(tmp_path):
    path = tmp_path / "tauprofile.xml.gz"
    path.write_bytes(gzip.compress(b'<?xml version="1.0"?>\n' + MERGED))
    assert profrepair.fix(path).exit_status == 0
    assert gzip.decompress(path.read_bytes()) == MERGED


def test_an_anonymised_run_and_its_key_are_healthy(tmp_path):
    key = MERGED[: MERGED.index(b"</profile_xml>") + len(b"</profile_xml>\n")]
    (tmp_path / "tau_anonymized_key.xml").write_bytes(key)
    (tmp_path / "tauprofile.xml").write_bytes(
        re.sub(rb'<event id="(\d+)"><name>.*?<', rb'<event id="\1"><name>FUNCTION_\1<', MERGED)
    )
    assert not rules_of(profrepair.check(tmp_path), "error", "warning")
    assert profrepair.load(tmp_path).symbols[0].name == "FUNCTION_0"


def test_entities_are_neither_expanded_nor_fetched(tmp_path):
    (tmp_path / "secret").write_text("the secret")
    declarations = f'<!DOCTYPE a [<!ENTITY x SYSTEM "file://{tmp_path}/secret"><!ENTITY y "expanded">]>\n'
    (tmp_path / "tauprofile.xml").write_bytes(declarations.encode() + MERGED.replace(b"<name>halo<", b"<name>&x;&y;<"))
    assert "&x;&y;" in [symbol.name for symbol in load(tmp_path).symbols]


def test_rows_after_a_hole_are_not_given_to_the_thread_before_it():
    profile = load(FIXTURES / "rules" / "broken-xml" / "hole-across-two-ranks")
    assert {thread.node: len(thread.timers) for thread in profile.threads} == {0: 3, 1: 2}


def test_an_open_root_gets_its_childrens_time_and_the_statistics_follow(tmp_path):
    run = writable_copy(FIXTURES / "rules" / "unclosed-timer" / "merged", tmp_path)
    assert rules_of(profrepair.fix(run, unsafe=True), "error", "warning") == {"estimated-values"}
    profile = load(run)
    root = profile.threads[1].timers
    assert (root.exclusive[0, 0], root.inclusive[0, 0]) == (0, 900)
    assert profile.statistics[0].timers.inclusive[0, 0] == 2900


def test_version_1_of_the_packed_format_is_read_and_can_be_marked(tmp_path):
    payload = gzip.decompress((CONSTRUCTED / "run.ppk").read_bytes())
    (header_length,) = struct.unpack_from(">i", payload, 14)
    path = tmp_path / "old.ppk"
    path.write_bytes(gzip.compress(payload[:6] + struct.pack(">3i", 1, 1, 0) + payload[18 + header_length : -10]))
    assert rules_of(profrepair.fix(path), "error") == {"data-lost"}
    assert len(load(path).threads) == 2


def test_a_later_packed_version_is_refused_by_name(tmp_path):
    (tmp_path / "new.ppk").write_bytes(gzip.compress(b"\0P\0P\0K" + struct.pack(">3i", 9, 9, 0)))
    assert "version 9" in profrepair.check(tmp_path).problems[0].message


TEXTS = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]), min_size=1, max_size=12)
NAMES = TEXTS.map(lambda text: names.tidy(text.encode()))
VALUES = st.floats(0, 1e300)


@given(
    st.lists(st.sampled_from(["TIME", "PAPI:A/B", "PAPI:A_B"]), min_size=1, unique=True),
    st.lists(NAMES, min_size=1, max_size=30, unique=True),
    st.dictionaries(TEXTS, st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.just("\n")), max_size=3),
    st.data(),
)
def test_writing_then_reading_gives_the_model_back(tmp_path_factory, metrics, timer_names, metadata, data):
    builder = ProfileBuilder()
    columns = [meaning.metric_index(builder, metric) for metric in metrics]
    symbols = [meaning.timer_symbol(builder, names.Name(name, "A|B")) for name in timer_names]
    thread = builder.thread(0, 0, 0)
    thread.metadata.update(metadata)
    size = len(symbols) * (2 + 2 * len(metrics))
    thread.tables.add_timers(symbols, columns, np.array(data.draw(st.lists(VALUES, min_size=size, max_size=size))))
    thread.tables.add_events([names.event_symbol(builder, timer_names[0])], [data.draw(st.tuples(*[VALUES] * 5))])
    profile, folder = builder.build("", "tau"), tmp_path_factory.mktemp("run")
    for name, content in text_run(profile):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    loaded = load(folder)
    assert measured_values(loaded) == measured_values(profile)
    assert loaded.symbols == profile.symbols
    assert metadata.items() <= loaded.threads[0].metadata.items()


def test_statistics_are_derived_again_even_where_their_blocks_are_broken(tmp_path):
    merged = (FIXTURES / "rules" / "unclosed-timer" / "merged" / "tauprofile.xml").read_bytes()
    (tmp_path / "tauprofile.xml").write_bytes(
        merged.replace(b'<profile_xml>\n<derivedentity id="mean_all"', b'<derivedentity id="mean_all"')
    )
    assert rules_of(profrepair.fix(tmp_path, unsafe=True), "error", "warning") == {"estimated-values"}
    assert [each.timers.exclusive[0, 0] for each in load(tmp_path).statistics[:2]] == [200, 200 / 3]


@pytest.mark.parametrize(
    "content",
    [b"\n" * 10 + MERGED, MERGED.replace(b"<profile_xml>", b"  <profile_xml>")],
    ids=["blank lines", "indented"],
)
def test_a_merged_file_must_begin_as_paraprof_expects(content, tmp_path):
    path = tmp_path / "tauprofile.xml"
    path.write_bytes(content)
    assert rules_of(profrepair.check(path), "error") == {"junk-between-blocks"}
    assert profrepair.fix(path).exit_status == 0
    assert path.read_bytes() == content.lstrip()


@pytest.mark.parametrize(
    ("name", "is_gzipped_again", "viewer"),
    [("a.ppk.gz", True, None), ("a.ppk.gz", False, None), ("a", False, "paraprof")],
)
def test_a_packed_file_gets_back_the_ending_that_paraprof_needs(name, is_gzipped_again, viewer, tmp_path):
    packed = next((RECORDED / "packed").glob("*.ppk")).read_bytes()
    (tmp_path / name).write_bytes(gzip.compress(packed) if is_gzipped_again else packed)
    assert profrepair.fix(tmp_path / name, viewer=viewer).exit_status == 0
    assert [path.name for path in tmp_path.glob("a*")] == ["a.ppk"]
    assert gzip.decompress((tmp_path / "a.ppk").read_bytes()) == gzip.decompress(packed)


@pytest.mark.parametrize("name", ["a.ppk", "tauprofile.xml.gz"])
def test_nuls_in_place_of_the_end_of_a_gzip_stream_are_not_unpacked(name, tmp_path):
    packed = next((RECORDED / "packed").glob("*.ppk")).read_bytes() if name == "a.ppk" else gzip.compress(MERGED)
    path = tmp_path / name
    path.write_bytes(packed)
    whole = measured_values(load(path))
    path.write_bytes(packed + bytes(512))
    assert profrepair.check(path).exit_status == 0
    for size in range(len(packed) - 900, len(packed) - 20, 37):
        path.write_bytes(packed[:size] + bytes(512))
        assert profrepair.check(path).exit_status == 1
        assert set(measured_values(load(path))[0]) <= set(whole[0])


def test_rows_that_a_deletion_has_run_into_a_declaration_are_not_dropped_as_safe(tmp_path):
    merged = (CONSTRUCTED / "tauprofile.xml").read_bytes()
    (tmp_path / "tauprofile.xml").write_bytes(
        merged[: merged.index(b"</metadata>")] + merged[merged.index(b"0 1 11") :]
    )
    assert "unsafe" in {finding.fix for finding in profrepair.check(tmp_path).findings if finding.rule == "broken-xml"}
    assert "data-lost" in rules_of(profrepair.fix(tmp_path, unsafe=True))


def test_escaping_a_byte_in_a_tag_adds_no_metric(tmp_path):
    (tmp_path / "tauprofile.xml").write_bytes(MERGED.replace(b"metrics=", b"me\xc9trics=", 1))
    assert not profrepair.fix(tmp_path).problems
    assert measured_values(load(tmp_path)) == measured_values(load(RECORDED / "merged"))


def test_one_ranks_snapshot_under_another_name_lacks_no_ranks(tmp_path):
    (tmp_path / "mine.xml").write_bytes((RECORDED / "snapshot" / "snapshot.1.0.0").read_bytes())
    assert not rules_of(profrepair.check(tmp_path), "error", "warning")


def test_statistics_that_stand_before_the_threads_are_no_measurements(tmp_path):
    merged = (CONSTRUCTED / "tauprofile.xml").read_bytes()
    threads, total = merged.index(b"<profile_xml>\n<thread"), merged.index(b"<profile_xml>\n<derivedentity")
    moved = merged[:threads] + merged[merged.rindex(b"<profile_xml>") :] + merged[threads:total] + merged[total:]
    (tmp_path / "tauprofile.xml").write_bytes(moved.replace(b"0 3 33 ", b"0 2 22 "))
    assert profrepair.fix(tmp_path).exit_status == 0


def test_a_summary_that_has_lost_its_definitions_keeps_its_values(tmp_path):
    summary = (RECORDED / "summary" / "tauprofile.xml").read_bytes()
    (tmp_path / "tauprofile.xml").write_bytes(summary.replace(b'<definitions thread="*">', b"<definitions>"))
    assert rules_of(profrepair.fix(tmp_path, unsafe=True), "error") == {"data-lost"}
    assert load(tmp_path).statistics[0].timers == load(RECORDED / "summary").statistics[0].timers
