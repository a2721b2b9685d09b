"""The marks of repairs: a top-level key, or for a bare array a metadata event. Every viewer passes over both."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from profrepair.core.repairs import Edit, Mark, MarkKind
from profrepair.formats.trace.document import Document, Shape
from profrepair.formats.trace.events import MARK_NAME


class _Form(Enum):
    NEW_KEY = auto()
    ITEMS = auto()
    EVENTS = auto()


@dataclass(frozen=True)
class MarkPlace:
    position: int
    form: _Form
    has_successor: bool = True
    """Something follows in the same array, so a comma is needed."""

    def __call__(self, marks: Sequence[Mark]) -> list[Edit]:
        texts = [f"{mark.kind}: {mark.text}" for mark in marks]
        if self.form is _Form.NEW_KEY:
            text = f'"{MARK_NAME}": {json.dumps(texts)},\n  '
        else:
            events = [{"ph": "M", "name": MARK_NAME, "pid": 0, "args": {"name": text}} for text in texts]
            text = json.dumps(events if self.form is _Form.EVENTS else texts)[1:-1] + "," * self.has_successor
        return [Edit(self.position, self.position, text.encode())]


def place_for_marks(document: Document) -> MarkPlace | None:
    if document.events_at is None:
        return None
    if document.shape is not Shape.OBJECT:
        return MarkPlace(document.events_at + 1, _Form.EVENTS, document.events.count > 0)
    if isinstance(texts := document.metadata.get(MARK_NAME), list):
        return MarkPlace(document.value_spans[MARK_NAME][0] + 1, _Form.ITEMS, bool(texts))
    return MarkPlace(document.events_at, _Form.NEW_KEY)


def marks_in(document: Document) -> list[Mark]:
    listed = document.metadata.get(MARK_NAME)
    texts: Iterable[object] = [*(listed if isinstance(listed, list) else ()), *document.events.mark_texts]
    parts = (text.partition(": ") for text in texts if isinstance(text, str) and text.isascii())
    return [Mark(MarkKind(kind), text) for kind, _, text in parts if kind in list(MarkKind)]
