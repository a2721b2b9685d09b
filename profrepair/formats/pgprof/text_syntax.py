"""What a whole record of the text layout looks like, and what a piece of one looks like.

The reader accepts more than this, since other versions of PGI may write other fields. A repair that claims to lose
nothing rests only on these strict forms.
"""

import re

from profrepair.formats.pgprof import vocabulary

NUMBER = re.compile(rb"[-+]?(?:\d++(?:[.,]\d*+)?(?:[eE][-+]?\d++)?|(?i:nan|inf))\Z")
_COLUMN = rb"[A-Z]{3}\[[^\[\]]*+\]\[[^\[\]]*+\]\[[^\[\]]*+\]"
COLUMN = re.compile(rb"(?<!\S)" + _COLUMN)

_PARTS = {
    b"int": rb"(?:0|[1-9]\d*+)",
    b"real": rb"\d++(?:[.,]\d++)?(?:e[-+]\d\d++)?",
    b"fixed": rb"\d++[.,]\d{6}",
    b"size": rb"(?:\[[-\dx]++\]|N/A)",
    b"column": _COLUMN,
    b"source": vocabulary.SOURCE_SUFFIX.encode(),
}
_FORMS = {
    b"PROF": rb" [A-Z]++ \d++ \S++ \d++ \d++",
    b"h": rb" \S++ \d++(?: \d++ \d++)?",
    b"I": rb" \d++(?: \S+)* %(real)b",
    b"t": rb" \d++ \d++",
    b"p": rb" \d++",
    b"f": rb" (?:.+(?i:%(source)b)|<unknown>)",
    b"r": rb" \D.*? \d++ \d++ \d++ %(real)b %(real)b %(int)b %(int)b",
    b"l": rb" \d++ (?:0 0 0 0 0|\d++ \d++ %(real)b %(real)b %(int)b %(int)b)",
    b"G": rb" \d++(?>(?: %(column)b)+)",
    b"K": rb" \d++(?>(?: %(column)b)+)",
    b"g": rb"(?: %(fixed)b){4} (?:0 0 0 0|\d++(?: %(fixed)b){3})",
    b"k": rb" %(fixed)b \d++ %(size)b %(size)b (?:0 0 0|%(fixed)b %(fixed)b %(fixed)b)",
    b"z": rb"",
}
_WHOLE = {letter: re.compile(letter + form % _PARTS) for letter, form in _FORMS.items()}
RECORD_TYPES = frozenset(_FORMS)

_PIECE_OF_VALUES = re.compile(rb"[-+.,\deEx\[\]NA/\s]+\Z")
_PIECE_OF_NAME = re.compile(rb"\S*(?i:%(source)b)\Z|.*\]\[|[^\[]*\]\Z" % _PARTS)


def is_whole_record(text: bytes) -> bool:
    words = text.split()
    form = _WHOLE.get(words[0]) if words else None
    if form is None or not form.fullmatch(b" ".join(words)):
        return False
    if words[0] == b"I":
        return words[1] == b"%d" % (len(words) - 2)
    return words[0] not in (b"G", b"K") or words[1] == b"%d" % len(COLUMN.findall(text))


def may_be_piece_of_record(text: bytes, line_before: bytes) -> bool:
    """Could this line, which is no record, be the start or the end of one?"""
    words, text = text.split(), text.strip()
    if not words:
        return False
    ends_in_numbers = len(words) > 1 and all(map(NUMBER.match, words[-2:]))
    return (
        ends_in_numbers
        or (len(words) == 1 and words[0] in RECORD_TYPES)
        or bool(_PIECE_OF_VALUES.match(text) and re.search(rb"\d", text))
        or bool(_PIECE_OF_NAME.match(text))
        or (bool(line_before.strip()) and is_whole_record(line_before.rstrip(b"\r\n") + text))
    )
