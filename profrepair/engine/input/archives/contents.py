"""Makes of an archive's members what a walk would make of the unpacked folder, whatever their order."""

import contextlib
import hashlib
import itertools
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from profrepair.core import limits, paths
from profrepair.core.errors import LOOP_CAUSE, ProfrepairError
from profrepair.core.findings import Severity
from profrepair.core.repairs import MARKS_FOLDER, TEMPORARY_SUFFIX
from profrepair.core.results import Problem
from profrepair.engine.config.patterns import Exclusions
from profrepair.engine.config.rules import DAMAGED_ARCHIVE, LINK_NOT_FOLLOWED
from profrepair.engine.input import stored_acceptances
from profrepair.engine.input.archives.members import Damage, Directory, File, Link, Member, Unreadable
from profrepair.engine.input.archives.tree import DeadEnd, Tree, inner_path, within_limits
from profrepair.engine.input.discovery import PASSED_OVER_FOLDERS, has_usual_name
from profrepair.engine.input.read_results import ReadResults
from profrepair.engine.input.sources import Sources
from profrepair.engine.input.stored_marks import decode_marks, marks_path
from profrepair.engine.input.streams import Expansion, StreamGoneError, chunks_of, stream_of
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import Run, RunKey

Members = Iterable[Member | Damage]


@dataclass
class Contents:
    """Reads the members of one archive, and resolves its links and replaced members."""

    path: str
    is_named: bool
    read_member: Callable[[str, BinaryIO], ReadResults]
    exclusions: Exclusions
    sources: Sources
    expansion: Expansion
    depth: int
    """That of the members."""
    _tree: Tree = field(default_factory=Tree)
    _files: dict[str, int] = field(default_factory=dict)
    """The place of each file among the members. A later member of the same name replaces it, as in tar."""
    _batch_results: dict[str, ReadResults] = field(default_factory=dict)
    _passed_over: set[int] = field(default_factory=set)
    _linked: dict[str, tuple[str, int | None]] = field(default_factory=dict)
    """For each link to a file, the file's name and place."""
    _asked_for: dict[str, list[str]] = field(default_factory=dict)
    """The paths of the source files that each profile looked for."""
    _marks: dict[str, bytes] = field(default_factory=dict)
    _acceptance_records: dict[str, bytes] = field(default_factory=dict)
    _unreadable: dict[str, str] = field(default_factory=dict)
    _damage: list[Damage] = field(default_factory=list)
    _suspects: list[str] = field(default_factory=list)
    """The files that were read last before a loss."""
    _last_markable: str | None = None
    _shows_a_profile: bool = False

    def read(self, members: Members, members_again: Callable[[], Members]) -> ReadResults:
        """A link or a profile can refer to a member that has gone by. Only then is `members_again` called."""
        places = itertools.count()
        for member in members:
            if isinstance(member, Damage):
                self._note(member)
            else:
                self._take(next(places), member)
        total = ReadResults()
        findings = Collector(self.path)
        self._resolve_links(findings, total.problems)
        self._read_links(members_again, total.problems)
        for inner in self._batch_results:
            self._add_marks(inner)
        self._read_with_sources(members_again, total.sources)
        self._hash_accepted_files(members_again, total)
        for inner in sorted(self._batch_results, key=paths.natural_order):
            total.merge(self._batch_results.pop(inner))
        self._report_damage(findings, total)
        total.diagnoses += findings.diagnoses
        total.folders.update({self._outer(inner): folder for inner, folder in self._tree.folders.items()})
        total.archives.add(self.path)
        return total

    def _outer(self, inner: str) -> str:
        return self.path if inner == "." else f"{self.path}/{inner}"

    def _note(self, damage: Damage) -> None:
        self._damage.append(damage)
        if damage.loses_data and self._last_markable:
            self._suspects.append(self._last_markable)

    def _take(self, place: int, member: Member) -> None:
        inner = inner_path(member.name)
        is_folder = isinstance(member, Directory) or inner == "."
        is_wanted = self._enter(inner, is_folder)
        # tar writes a file that it is given twice as a link to itself.
        if is_folder or (isinstance(member, Link) and member.is_hard and inner_path(member.target) == inner):
            return
        for known in (
            self._files,
            self._batch_results,
            self._tree.links,
            self._linked,
            self._asked_for,
            self._unreadable,
        ):
            known.pop(inner, None)
        match member:
            case File():
                self._files[inner] = place
                self._take_file(inner, place, member, is_wanted)
            case Link(is_hard=False):
                self.expansion.count_member(self.depth, within_limits(member.target))
                self._tree.links[inner] = member.target
            case Link():
                self._take_hard_link(inner, inner_path(member.target))
            case Unreadable() if is_wanted:
                self._tree.list_file(inner)
                self._unreadable[inner] = member.cause

    def _enter(self, inner: str, is_folder: bool) -> bool:
        """Make the folders that a member needs, and say whether a walk would come to it."""
        folder = inner if is_folder else paths.parent(inner)
        if folder not in self._tree.folders:
            reached = next(above for above in paths.lineage(folder) if self._is_walked(above))
            for new in self._tree.add_folder(reached):
                self.expansion.count_member(self.depth, new)
        self.expansion.count_member(self.depth, inner)
        if is_folder or not self._is_wanted(inner):
            return False
        self._shows_a_profile |= has_usual_name(paths.base_name(inner))
        return True

    def _is_walked(self, folder: str) -> bool:
        return folder in self._tree.folders or not (
            PASSED_OVER_FOLDERS.intersection(folder.split("/")) or self.exclusions.cover(self._outer(folder), True)
        )

    def _is_listed(self, inner: str) -> bool:
        name = paths.base_name(inner)
        # macOS keeps a file's attributes in a twin of this name.
        return paths.parent(inner) in self._tree.folders and not (
            name.startswith("._") or name.endswith(TEMPORARY_SUFFIX)
        )

    def _is_wanted(self, inner: str) -> bool:
        return self._is_listed(inner) and not self.exclusions.cover(self._outer(inner))

    def _take_file(self, inner: str, place: int, member: File, is_wanted: bool) -> None:
        self.expansion.announce(self.depth, member.size)
        stream = stream_of(self.expansion.counted(self.depth, member.pieces))
        if self._is_listed(inner):
            self._tree.list_file(inner)
        if is_wanted:
            self._read(inner, stream)
            return
        self._passed_over.add(place)
        if f"/{paths.parent(inner)}".endswith(f"/{MARKS_FOLDER}"):
            self._marks[inner] = stream.read(limits.MEMBER_HEADER_BYTES)
        elif stored_acceptances.is_record(inner):
            self._acceptance_records[inner] = stream.read(limits.WHOLE_FILE_BYTES)

    def _take_hard_link(self, inner: str, target: str) -> None:
        if target in self._tree.links:
            self._tree.links[inner] = self._tree.links[target]
            return
        if target in self._marks:
            self._marks[inner] = self._marks[target]
        if target in self._files:
            self._files[inner] = self._files[target]
        self._linked[inner] = target, self._files.get(target)

    def _read(self, inner: str, stream: BinaryIO) -> None:
        with self._noting_sources(inner):
            read_results = self.read_member(self._outer(inner), stream)
        if read_results:
            self._batch_results[inner] = read_results
        for path, results in read_results.results.items():
            self._shows_a_profile |= any(result.format.is_profile for result in results)
            if any(not each.is_embedded and (each.place_marks or each.digest) for each in results):
                self._last_markable = path

    @contextlib.contextmanager
    def _noting_sources(self, inner: str) -> Iterator[None]:
        with self.sources.noting_requests() as asked:
            yield
        if inside := [path for path in asked if path.startswith(f"{self.path}/")]:
            self._asked_for[inner] = [*self._asked_for.get(inner, ()), *inside]

    def _resolve_links(self, findings: Collector, problems: list[Problem]) -> None:
        for inner in sorted(filter(self._is_wanted, self._tree.links), key=paths.natural_order):
            target, path = self._tree.resolve(inner), self._outer(inner)
            if target is DeadEnd.LOOP and has_usual_name(paths.base_name(inner)):
                problems.append(Problem(path=path, message=LOOP_CAUSE))
            elif target is DeadEnd.LOOP:
                findings.flag(LINK_NOT_FOLLOWED, LOOP_CAUSE, path=path)
            elif target is DeadEnd.OUTSIDE:
                self._linked[inner] = self._tree.links[inner], None
            elif target not in self._tree.folders:
                self._linked[inner] = target, self._files.get(target)
            elif target in paths.lineage(inner):
                findings.flag(LINK_NOT_FOLLOWED, "the link points to a folder above it, which makes a loop", path=path)

    def _read_links(self, members_again: Callable[[], Members], problems: list[Problem]) -> None:
        wanted: dict[int, list[str]] = defaultdict(list)
        for inner, (target, place) in self._linked.items():
            if not self._is_wanted(inner):
                continue
            is_usual = has_usual_name(paths.base_name(inner))
            if place is not None:
                self._tree.list_file(inner)
                self._files[inner] = place
                if is_usual or target in self._batch_results or place in self._passed_over:
                    wanted[place].append(inner)
            elif is_usual:
                message = f"it is a link to {target}, which is not in the archive; pack it with tar --dereference"
                problems.append(Problem(path=self._outer(inner), message=message))
        try:
            for inner, stream in self._targets(wanted, members_again):
                self._read(inner, stream)
        except StreamGoneError as error:
            message = f"it is a link to another member, and {error}"
            problems += [
                Problem(path=self._outer(inner), message=message) for each in wanted.values() for inner in each
            ]

    def _read_with_sources(self, members_again: Callable[[], Members], found: dict[str, bytes]) -> None:
        """Read again the profiles whose source code turns out to be in the archive."""
        sources: dict[int, list[str]] = defaultdict(list)
        profiles: dict[int, list[str]] = defaultdict(list)
        for inner, asked in self._asked_for.items():
            targets = {path: self._tree.resolve(path.removeprefix(f"{self.path}/")) for path in asked}
            held = {path: self._files[to] for path, to in targets.items() if isinstance(to, str) and to in self._files}
            for path, place in held.items():
                sources[place].append(path)
            if held:
                profiles[self._files[inner]].append(inner)
        # Where the members cannot be read twice, the profile's findings say that its source was not found.
        with contextlib.suppress(StreamGoneError):
            for path, stream in self._targets(sources, members_again):
                found[path] = self.sources.unpacked[path] = stream.read(limits.WHOLE_FILE_BYTES)
            for inner, stream in self._targets(profiles, members_again):
                self._read(inner, stream)
                self._add_marks(inner)

    def _hash_accepted_files(self, members_again: Callable[[], Members], total: ReadResults) -> None:
        """Only an archive with a record of `accept` pays for a second pass."""
        names: set[str] = set()
        for inner, content in self._acceptance_records.items():
            total.acceptance_records[self._outer(inner)] = content
            folder = stored_acceptances.run_folder_of(inner)
            # The check says why a record cannot be used.
            with contextlib.suppress(ProfrepairError):
                hashed = stored_acceptances.decode(content).hashed_files()
                names.update(stored_acceptances.place_of(name, folder) for name in hashed)
        wanted: dict[int, list[str]] = defaultdict(list)
        for name in sorted(names.intersection(self._files)):
            wanted[self._files[name]].append(name)
        # Where the members cannot be read twice, the losses stay errors.
        with contextlib.suppress(StreamGoneError):
            for name, stream in self._targets(wanted, members_again):
                digest = hashlib.sha256()
                for chunk in chunks_of(stream):
                    digest.update(chunk)
                total.digests[os.path.normpath(self._outer(name))] = digest.hexdigest()

    def _targets(
        self, wanted: dict[int, list[str]], members_again: Callable[[], Members]
    ) -> Iterator[tuple[str, BinaryIO]]:
        """Each name that `wanted` gives for a place, with the content of the member there."""
        members = members_again() if wanted else ()
        for place, member in enumerate(each for each in members if not isinstance(each, Damage)):
            if isinstance(member, File) and place in wanted:
                with tempfile.SpooledTemporaryFile(limits.SPOOL_MEMORY_BYTES) as copy:
                    for piece in self.expansion.counted(self.depth, member.pieces):
                        copy.write(piece)
                    size = copy.tell()
                    for inner in wanted.pop(place):
                        self.expansion.count(self.depth, size)
                        copy.seek(0)
                        yield inner, cast(BinaryIO, copy)
                if not wanted:
                    return

    def _add_marks(self, inner: str) -> None:
        read_results = self._batch_results[inner]
        beside = [inner, self._linked[inner][0]] if inner in self._linked else [inner]
        for result in read_results.results.get(self._outer(inner), ()):
            places = (marks_path(each, result.digest) for each in beside if result.digest)
            if place := next((place for place in places if place in self._marks), None):
                try:
                    result.marks += tuple(decode_marks(self._marks[place], self._outer(place)))
                except ProfrepairError as error:
                    read_results.problems.append(Problem(path=result.path, message=str(error)))
                # The rules about marks may want the source too, and by then the archive is closed.
                run = Run(RunKey(result.path), result.format, [result], {}, is_whole=False, sources=self.sources)
                with self._noting_sources(inner):
                    result.format.check_run(run, Collector(result.path))

    def _report_damage(self, findings: Collector, total: ReadResults) -> None:
        """An archive that a walk only came across, and that shows no profile, may be somebody else's business."""
        if self.is_named or self._shows_a_profile:
            for damage in self._damage:
                findings.flag(DAMAGED_ARCHIVE, damage.message)
            total.problems += [Problem(path=self._outer(name), message=why) for name, why in self._unreadable.items()]
        elif self._damage:
            message = f"{self._damage[0].message}; the part that can be read holds no profile"
            if not paths.has_archive_suffix(self.path) or not any(each.loses_data for each in self._damage):
                findings.flag(DAMAGED_ARCHIVE, message, severity=Severity.NOTE, remedy="")
            elif self._files:
                findings.flag(DAMAGED_ARCHIVE, message, severity=Severity.WARNING)
            else:
                findings.flag(DAMAGED_ARCHIVE, f"{self._damage[0].message}; no file in it can be read")
        if not self._suspects and self._last_markable and any(damage.loses_data for damage in self._damage):
            self._suspects.append(self._last_markable)
        for path in total.origins.keys() & self._suspects:
            total.origins[path] = total.origins[path]._replace(is_after_loss=True)
