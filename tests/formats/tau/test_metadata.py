import pytest
from hypothesis import given
from hypothesis import strategies as st

from profrepair.formats.tau import metadata


@pytest.mark.parametrize(
    ("children", "expected"),
    [
        ("<name>a</name><value>1 &lt; 2</value>", {"a": "1 < 2"}),
        ("<name>a</name><value/>", {"a": ""}),
        ("<name>a</name>", {"a": ""}),
        ("<value>1</value><name>a</name>", {"a": "1"}),
        ("<name>a</name><value><![CDATA[<b>]]></value>", {"a": "<b>"}),
        (
            "<name>a</name><value><array_element>1</array_element><array_element>2</array_element></value>",
            {"a": "1, 2"},
        ),
        (
            "<name>a</name><timer_context>main </timer_context><call_number>3</call_number><value>1</value>",
            {"a [main, call 3]": "1"},
        ),
    ],
)
def test_each_shape_of_attribute(children, expected):
    assert metadata.parse_metadata(f"<metadata><attribute>{children}</attribute></metadata>".encode()) == expected


def test_control_bytes_are_the_characters_that_xml_forbids():
    found = {
        code for code in [*range(0x100), *range(0xFFF0, 0x10001)] if metadata.has_control_bytes(chr(code).encode())
    }
    assert found == {*range(0x20), 0xFFFE, 0xFFFF} - set(b"\t\n\r")


METADATA_TEXTS = st.lists(
    st.sampled_from(["a", " ", "]]", ">", "<", "&amp;", "é", "\t", "<name>", "</name><value>", "</value></attribute>"]),
    max_size=3,
).map("".join)


def metadata_of(pairs):
    attributes = (f"<attribute><name>{name}</name><value>{value}</value></attribute>" for name, value in pairs)
    return f"<metadata>{''.join(attributes)}</metadata>".encode()


@given(st.lists(st.tuples(METADATA_TEXTS, METADATA_TEXTS), max_size=3))
def test_metadata_that_the_shortcut_takes_is_what_lxml_reads(pairs):
    assert metadata.parse_plain(metadata_of(pairs)) in (None, metadata.parse_metadata(metadata_of(pairs)))


@given(st.lists(st.tuples(*[st.text("ab >\"'/=")] * 2), min_size=1))
def test_the_shortcut_takes_all_metadata_with_nothing_escaped(pairs):
    assert metadata.parse_plain(metadata_of(pairs)) == dict(pairs) == metadata.parse_metadata(metadata_of(pairs))
