"""What the elements of one XML file say: its threads, their definitions, and their values."""

import re
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from profrepair.core.findings import Severity
from profrepair.core.repairs import Edit, safe, unsafe
from profrepair.core.text import decode, listed, shorten
from profrepair.formats.api.builder import Floats, Tables
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import container_rules, meaning, metadata
from profrepair.formats.tau.definitions import Definitions
from profrepair.formats.tau.facts import Place, ThreadFacts, ThreadSort
from profrepair.formats.tau.names import Name
from profrepair.formats.tau.values import ThreadAudit, flag_garbage
from profrepair.formats.tau.xml import elements
from profrepair.formats.tau.xml.elements import Parsed, ProfileParts
from profrepair.formats.tau.xml.rows import XmlRows, flag_repeats, parse_rows
from profrepair.formats.tau.xml.scanner import Piece
from profrepair.formats.tau.xml.states import Snapshot, States, adds_up
from profrepair.formats.tau.xml.statistics import Statistics

SHARED = b"*"

_THREAD_ID = re.compile(rb"(-1|\d{1,9})\.(\d{1,9})\.(\d{1,9})(?:\.\w+)?")
_RAW_BREAK_IN_A_NAME = re.compile(rb"<name>\s*(?:(?!</name>)\S)(?:(?!</name>).)*\n\s*(?!</name>)\S.*")
_PLACEHOLDERS = {"metric": "metric", "event": "timer", "userevent": "user event"}
# All that the rules about values need. A file may have a hundred thousand threads.
_KEPT_ATTRIBUTES = ("TAU Version", "TAU_COMPENSATE")


def _new_scope() -> dict[str, Definitions]:
    return {tag: Definitions() for tag in _PLACEHOLDERS}


@dataclass
class _Thread:
    declared: ThreadFacts
    """What its metadata says."""
    scope: dict[str, Definitions]
    metadata: dict[str, str] = field(default_factory=dict)
    latest: ThreadFacts | None = None
    latest_name: str = ""


class Content:
    def __init__(self, reading: Reading, is_snapshot: bool) -> None:
        self.statistics = Statistics(is_writable=reading.repairing)
        self.derived: dict[str, XmlRows | None] = {}
        """Only the timers of the total and of the mean over all threads are kept."""
        self.mean_events: XmlRows | None = None
        self.has_merge_time = False
        self.announces_statistics = False
        self._states: dict[Place, States] = {}
        self._reading = reading
        self._is_snapshot = is_snapshot
        self._orphaned = _new_scope()
        """For statistics whose shared definitions are gone."""
        self._summary: list[Floats] = []
        self._shared: dict[str, Definitions] | None = None
        self._threads: dict[bytes, _Thread] = {}
        self._early_metadata: dict[Place, dict[str, str]] = {}
        """When loading: the metadata of threads that have had no profile yet."""
        self.first_metadata: dict[str, str] = {}

    @property
    def shares_definitions(self) -> bool:
        return self._shared is not None

    @property
    def has_threads(self) -> bool:
        return bool(self._threads)

    @property
    def measured(self) -> list[ThreadFacts]:
        return [thread.latest for thread in self._threads.values() if thread.latest]

    @property
    def last_state_names(self) -> set[str]:
        return {thread.latest_name for thread in self._threads.values()}

    def has_state(self, piece: Piece) -> bool:
        thread = self._threads.get(piece.attribute(b"thread"))
        return thread is not None and thread.latest is not None

    def note_cut_in(self, piece: Piece) -> None:
        thread = self._threads.get(piece.attribute(b"thread"))
        if thread and thread.latest:
            thread.latest.is_partial = True

    def declare_thread(self, piece: Piece, parsed: Parsed) -> bool:
        """Returns whether the thread could be identified."""
        identity = piece.attribute(b"id")
        numbers = _THREAD_ID.fullmatch(b".".join(map(piece.attribute, (b"node", b"context", b"thread"))))
        if numbers is None:
            return False
        thread = self._threads.get(identity) or self._add_thread(identity, numbers)
        attributes = {
            name: value
            for each in parsed.element.iterchildren("metadata")
            for name, value in metadata.attributes_of(each)
        }
        self.has_merge_time |= "TAU Profile Merge Time" in attributes
        self.announces_statistics |= attributes.get("TAU_PRECOMPUTE") == "on"
        self._reading.marks += [mark for mark in metadata.marks_in(attributes) if mark not in self._reading.marks]
        # Thread 0 is declared again after the merge, and the first declaration is the one from its run.
        if not thread.declared.started:
            thread.declared.note_metadata(attributes)
            thread.metadata = {name: attributes[name] for name in _KEPT_ATTRIBUTES if name in attributes}
        if self._reading.builder:
            self._load_metadata(thread, attributes)
        closing = piece.text.rfind(metadata.CLOSING)
        if self._reading.place_marks is None and not parsed.proof:
            # A broken declaration may have to wait for --unsafe. Its mending keeps each whole attribute.
            start = piece.offset + len(piece.opening)
            site = (Edit(start, start), b"\n") if parsed.mending else _mark_site(piece, closing)
            self._reading.place_marks = partial(metadata.insert_marks, *site, len(self._reading.marks))
        return True

    def define(self, piece: Piece, parsed: Parsed) -> None:
        if piece.attribute(b"thread") == SHARED:
            scope = self._shared = self._shared or _new_scope()
        elif thread := self._thread_of(piece):
            scope = thread.scope
        else:
            return
        has_line_breaks = False
        for tag, number, name, has_line_break in elements.definitions_in(parsed.element):
            scope[tag].define(number, name)
            has_line_breaks |= has_line_break
        if has_line_breaks and (found := _RAW_BREAK_IN_A_NAME.search((parsed.mending or piece).text)):
            self._reading.flag(
                container_rules.BROKEN_XML,
                "a name has a bare line break, which TAU never writes: it was wrapped, or other output ran into it",
                line=piece.line + found.string.count(b"\n", 0, found.start()),
                excerpt=found[0],
                severity=Severity.WARNING,
                effect="ParaProf shows the damaged name.",
            )

    def add_profile(self, piece: Piece, parts: ProfileParts) -> None:
        thread = self._thread_of(piece)
        if thread is None:
            return
        timers, events = self._rows(piece, parts, thread.scope, is_derived=False)
        states = self._states_of(piece, thread)
        if states.is_repeat(piece, parts.name, parts.timestamp, [timers, events], self._reading):
            return
        metrics = [thread.scope["metric"].names[number].text for number in parts.metrics]
        facts = thread.declared.with_no_rows(metrics[0] if metrics else None)
        where = f'snapshot "{shorten(parts.name, 40)}": ' if self._is_snapshot else f"{facts.place.in_words}: "
        audit = ThreadAudit(facts, thread.metadata, self._reading, where, metrics)
        if timers:
            self._reading.checksum_values(timers.values, "timer")
            audit.add_timers(timers)
        if events:
            self._reading.checksum_values(events.values, "event")
            for row in audit.add_events(events):
                flag_garbage(
                    self._reading, events.name(row).text, events.line(row), events.excerpt(row), events.dropped(row)
                )
        # A merged file's statistics show whether rows are missing. A snapshot has only its own sums.
        is_complete = self._shared is not None or adds_up(timers)
        for rows in filter(None, (timers, events)):
            flag_repeats(rows, self._reading, is_complete)
        self.statistics.is_known &= thread.latest is None
        if self._shared:
            self.statistics.add(timers, events, parts.metrics, facts.place.thread == 0 and not audit.corrects_values)
        elif self._is_snapshot:
            states.check_nothing_vanished(Snapshot(timers, events, is_complete), where, piece, self._reading)
            is_final = parts.name == "final" and "TAU Version" in thread.metadata
            if is_final and not self._reading.diagnoses and not self._reading.marks:
                audit.check_sums()
        thread.latest, thread.latest_name = facts, parts.name
        if builder := self._reading.builder:
            loaded = builder.thread(*facts.place)
            loaded.device, loaded.tables = facts.device, self._tables(timers, events, metrics, facts.sort)
            loaded.metadata = loaded.metadata or self._early_metadata.pop(facts.place, {})
            if self._is_snapshot:
                loaded.states.append((parts.name, parts.timestamp, loaded.tables))

    def add_derived(self, piece: Piece, parts: ProfileParts) -> None:
        name, scope = decode(piece.attribute(b"derivedentity")), self._shared or self._orphaned
        timers, events = self._rows(piece, parts, scope, is_derived=True)
        is_kept = name in ("total", "mean_all") and parts.metrics == self.statistics.metrics
        self.derived[name] = timers if is_kept else None
        if name == "mean_all":
            self.mean_events = events
        for rows in filter(None, (timers, events)):
            flag_repeats(rows, self._reading, is_proven=True, can_be_derived_again=bool(self._states))
            if not self._states:
                self._summary.append(rows.values)
        if builder := self._reading.builder:
            metrics = [scope["metric"].names.get(number, Name("(undefined)")).text for number in parts.metrics]
            builder.statistics[name] = self._tables(timers, events, metrics, sort=ThreadSort())

    def finish(self) -> None:
        if not self.measured:
            # With TAU_SUMMARY the statistics are all the measurements there are.
            for values in self._summary:
                self._reading.checksum_values(values, "statistics")
        if self._reading.checksum is None:
            self._reading.holds_no_records()

    def _states_of(self, piece: Piece, thread: _Thread) -> States:
        identity, place = piece.attribute(b"thread"), thread.declared.place
        states = self._states.get(place) or self._states.setdefault(place, States(identity))
        if states.identity != identity:
            lost = "two processes had a profile of the same thread, and the second was dropped"
            repair = unsafe("kept the first process of each thread", Edit(piece.offset, piece.end), lost=lost)
            message = f'thread {place} already has a profile, from "{shorten(decode(states.identity), 40)}"'
            self._reading.flag(container_rules.CONFLICTING_RECORDS, message, line=piece.line, repair=repair)
            return States(identity)
        return states

    def _add_thread(self, identity: bytes, numbers: re.Match[bytes]) -> _Thread:
        place = Place(*map(int, numbers.groups()))
        thread = self._threads[identity] = _Thread(ThreadFacts(place), self._shared or _new_scope())
        return thread

    def _load_metadata(self, thread: _Thread, attributes: dict[str, str]) -> None:
        """A thread enters the model only with its first profile."""
        builder = self._reading.builder
        assert builder is not None
        attributes = metadata.shared_strings(attributes, builder)
        if thread.latest:
            builder.thread(*thread.declared.place).metadata.update(attributes)
        else:
            self._early_metadata.setdefault(thread.declared.place, {}).update(attributes)
        if len(self._threads) == 1 and not self._is_snapshot:
            self.first_metadata = attributes

    def _thread_of(self, piece: Piece) -> _Thread | None:
        identity = piece.attribute(b"thread")
        if identity in self._threads:
            return self._threads[identity]
        numbers = _THREAD_ID.fullmatch(identity)
        lost = "an element that belongs to no known thread had to be dropped"
        repair = unsafe("dropped data that belongs to no known thread", Edit(piece.offset, piece.end), lost=lost)
        if numbers:
            declaration = _declaration_of(numbers)
            lost = "the declaration of a thread was gone, with its metadata and whatever came before it"
            repair = safe("declared the thread, from its id", Edit(piece.offset, piece.offset, declaration), lost=lost)
        message = f'the thread "{shorten(decode(identity), 40)}" is never declared'
        self._reading.flag(
            container_rules.UNDECLARED_THREAD, message, line=piece.line, excerpt=piece.opening, repair=repair
        )
        return self._add_thread(identity, numbers) if numbers else None

    def _rows(
        self, piece: Piece, parts: ProfileParts, scope: dict[str, Definitions], is_derived: bool
    ) -> tuple[XmlRows | None, XmlRows | None]:
        """None for a table with no row."""
        can_be_derived_again = is_derived and bool(self._states)
        if can_be_derived_again and self._shared is None:
            return None, None
        found = {}
        for tag, text, width in (("event", parts.timers, 2 + 2 * len(parts.metrics)), ("userevent", parts.events, 5)):
            rows = parse_rows(text, width, scope[tag], self._reading) if text else None
            found[tag] = rows if rows and len(rows.ids) else None
        if can_be_derived_again:
            return self._of_defined_ids(found["event"]), self._of_defined_ids(found["userevent"])
        used = {"metric": np.array(parts.metrics, np.intp), **{tag: rows.ids for tag, rows in found.items() if rows}}
        undefined = [(tag, number) for tag, ids in used.items() for number in scope[tag].undefined_among(ids)]
        if undefined:
            self._define_placeholders(piece, undefined, scope, is_derived)
        return found["event"], found["userevent"]

    def _of_defined_ids(self, rows: XmlRows | None) -> XmlRows | None:
        """Statistics of a name that no thread has are junk."""
        undefined = rows.definitions.undefined_among(rows.ids) if rows else []
        if rows is None or not undefined:
            return rows
        places = np.flatnonzero(np.isin(rows.ids, undefined)).tolist()
        lost = "its statistics had rows of names that the file does not define"
        repair = safe("dropped statistics of ids that have no definition", *map(rows.dropped, places), lost=lost)
        message = f"these statistics use ids that have no definition: {listed(map(str, undefined))}"
        self._reading.flag(container_rules.UNDEFINED_ID, message, line=rows.line(places[0]), repair=repair)
        return None

    def _define_placeholders(
        self, piece: Piece, undefined: list[tuple[str, int]], scope: dict[str, Definitions], is_derived: bool
    ) -> None:
        definitions = []
        for tag, number in undefined:
            name = Name(f"(undefined {_PLACEHOLDERS[tag]} {number})", "TAU_DEFAULT" if tag == "event" else "")
            scope[tag].define(number, name)
            group = f"<group>{name.group}</group>" if name.group else ""
            definitions.append(f'<{tag} id="{number}"><name>{name.text}</name>{group}</{tag}>\n')
        declaration = b""
        if not self._threads and scope is self._shared:
            # A summary has lost its only thread.
            numbers = _THREAD_ID.fullmatch(b"0.0.0.0")
            assert numbers is not None
            self._add_thread(numbers[0], numbers)
            declaration = _declaration_of(numbers)
        sharers = (identity for identity, thread in self._threads.items() if thread.scope is scope)
        # Definitions for "*" would make ParaProf forget all the earlier ones, so they go under some thread's id.
        owner = next(sharers, SHARED) if is_derived else piece.attribute(b"thread")
        text = b'%b<definitions thread="%b">\n%b</definitions>\n' % (declaration, owner, "".join(definitions).encode())
        lost = "some names were never defined; their values are under names such as (undefined timer 7)"
        repair = safe("gave undefined ids a name", Edit(piece.offset, piece.offset, text), lost=lost)
        message = f"it uses ids that have no definition: {listed(f'{_PLACEHOLDERS[tag]} {n}' for tag, n in undefined)}"
        self._reading.flag(container_rules.UNDEFINED_ID, message, line=piece.line, repair=repair)

    def _tables(self, timers: XmlRows | None, events: XmlRows | None, metrics: list[str], sort: ThreadSort) -> Tables:
        builder, tables = self._reading.builder, Tables()
        assert builder is not None
        columns = [meaning.metric_index(builder, metric) for metric in metrics]
        if timers:
            tables.add_timers(timers.definitions.timer_symbols(timers.ids, builder, sort), columns, timers.values)
        if events:
            tables.add_events(events.definitions.event_symbols(events.ids, builder), events.values)
        return tables


def _declaration_of(numbers: re.Match[bytes]) -> bytes:
    return b'<thread id="%b" node="%b" context="%b" thread="%b">\n</thread>\n' % (numbers[0], *numbers.groups())


def _mark_site(piece: Piece, closing: int) -> tuple[Edit, bytes]:
    """Where marks go in a thread's declaration, with the text that must come before and after them."""
    if closing >= 0:
        return Edit(piece.offset + closing, piece.offset + closing), b"\n"
    if piece.text.endswith(b"/>"):
        return Edit(piece.end - 2, piece.end, b">" + metadata.OPENING), metadata.CLOSING + b"</thread>"
    end = piece.end - len(b"</thread>")
    return Edit(end, end, metadata.OPENING), metadata.CLOSING + b"\n"
