"""Works out the repaired state of one run, without touching it.

Each pass makes the repairs that fit together, reads the changed files again and checks the result, until
nothing is left to repair.
"""

import itertools
import os
import shutil
import tempfile
from collections import ChainMap, Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Finding, Safety
from profrepair.core.repairs import (
    SET_ASIDE_FOLDER,
    Convert,
    Create,
    Edit,
    Mark,
    MarkKind,
    Move,
    PackedEdits,
    Regzip,
    RemoveEmptyFolder,
    Repair,
    Rewrite,
)
from profrepair.core.results import Fixed
from profrepair.core.text import listed
from profrepair.engine.check import runs
from profrepair.engine.check.checking import ScannedInputs
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.options import FixOptions
from profrepair.engine.input.compression import without_suffix
from profrepair.engine.input.read_results import Origin, ReadResults
from profrepair.engine.input.reader import InputReader
from profrepair.engine.input.streams import stream_of
from profrepair.engine.repair.conflicts import compatible
from profrepair.engine.repair.patched_file import PatchedFile, keeping_only
from profrepair.engine.repair.verification import UnsoundRepairError, verify
from profrepair.engine.system import workers
from profrepair.formats.api.collector import Diagnosis
from profrepair.formats.api.format import FileResult, Folder

_MOST_PASSES = 12
_ARCHIVE_LOSS = Mark(MarkKind.LOST, "it was taken out of a damaged archive, so data of its job may be gone")


@dataclass
class PlannedFile:
    was: str | None
    """Its path before the fix; None for a new file."""
    result: FileResult | None
    """None once it has left the run, and for a new file until it is read."""
    patched: PatchedFile | None = None
    """None while its bytes are those at `was`."""
    pending_marks: list[Mark] = field(default_factory=list)
    embedded: list[FileResult] | None = None
    """What other formats find in its repaired bytes. None until these have been read."""


class _Offer(NamedTuple):
    finding: Finding
    repair: Repair
    places: int


class _Unread(NamedTuple):
    path: str
    patched: PatchedFile

    @property
    def size(self) -> int:
        return self.patched.size


class Plan:
    """The files of one run as they will be after the repair."""

    def __init__(self, checked: CheckedRun, scan: ScannedInputs, fix_options: FixOptions, spool_folder: str) -> None:
        self.run = checked.run
        self.files = {file.path: PlannedFile(file.path, file) for file in checked.run.files}
        """By the path that each will have."""
        self.removed_folders: list[str] = []
        self.listings: dict[str, Folder] = {}
        """The folders whose names change."""
        self.acceptance_records: dict[str, bytes] = {}
        """The records of `accept` that the repaired run needs, by path."""
        self.digests: dict[str, str] = {}
        """The SHA-256 of the repaired files that those records name."""
        self._diagnoses = checked.diagnoses
        self._scan = scan
        self._fix_options = fix_options
        self._spool_folder = spool_folder
        self._made: Counter[tuple[str, str, Safety, str]] = Counter()
        self._unread: dict[str, Safety] = {}

    @property
    def fixed(self) -> list[Fixed]:
        return [
            Fixed(rule=rule, path=path, profile=self.run.key.path, safety=safety, description=text, count=count)
            for (rule, path, safety, text), count in self._made.items()
        ]

    def work_out(self) -> None:
        """Raises `ProfrepairError` where the result cannot be trusted."""
        found_at_first = self._diagnoses
        try:
            self._repair_until_settled()
        except UnsoundRepairError as error:
            # Repairs are designed to be made together. One may need a part of the file that only another can mend.
            found_last = [each for file in self.files.values() if file.result for each in file.result.diagnoses]
            findings = (each.finding for each in (*found_at_first, *found_last))
            if left_out := {each.rule for each in findings if each.fix and not self._scan.options.wants(each)}:
                raise ProfrepairError(
                    "nothing was changed, because the selected repairs cannot be made safely "
                    f"without a repair of {listed(sorted(left_out))}. Change --select or --ignore"
                ) from error
            raise

    def _repair_until_settled(self) -> None:
        if self._fix_options.output is not None:
            self._unwrap()
            self._extract()
        for _ in range(_MOST_PASSES):
            if self._unread:
                self._read_again()
            offers = self._offers()
            if not offers and not any(file.pending_marks for file in self.files.values()):
                return
            for path in dict.fromkeys([*offers, *(path for path, file in self.files.items() if file.pending_marks)]):
                self._repair(path, offers[path])
            self._diagnoses = self._check() if not self._unread else []
        raise UnsoundRepairError(self.run.key.path, "does not settle")

    def patched_of(self, path: str) -> PatchedFile:
        file = self.files[path]
        if file.patched is not None:
            return file.patched
        assert file.was is not None
        origin = self._scan.read_results.origins[file.was]
        size = origin.stamp.size if origin.stamp else 0
        return PatchedFile(
            origin.copy or file.was, size, origin.wrappers + origin.gzip_layers, gzip=origin.gzip_layers > 0
        )

    def stored_at(self, was: str) -> str:
        """Where on disk the bytes are that a file had before the fix."""
        return self._scan.read_results.origins[was].copy or was

    def _unwrap(self) -> None:
        """Take a profile out of compression that no viewer reads, and carry over a loss in its archive."""
        for path, file in list(self.files.items()):
            origin, result = self._scan.read_results.origins[path], file.result
            if result is None or result.is_embedded or not result.format.is_profile:
                continue
            if origin.is_after_loss and (result.place_marks or result.format.keeps_marks_aside):
                file.pending_marks.append(_ARCHIVE_LOSS)
            if origin.wrappers:
                unwrapped = PlannedFile(None, None, self.patched_of(path), [*result.marks, *file.pending_marks])
                del self.files[path]
                self._listing(paths.parent(path)).files.discard(paths.base_name(path))
                # `gzip -k` leaves the original beside it, which is in the way only if it is written too.
                plain = without_suffix(path)
                self._add(self._free_path(plain) if plain in self._scan.read_results.results else plain, unwrapped)

    def _extract(self) -> None:
        """Take a profile out of the text that it stands in."""
        for path, file in list(self.files.items()):
            if file.result and file.result.spans:
                patched = replace(self.patched_of(path).edited(keeping_only(file.result.spans)), gzip=False)
                stem, _ = os.path.splitext(path)
                del self.files[path]
                self._add(self._free_path(f"{stem}.{file.result.format.name}.txt"), PlannedFile(None, None, patched))

    def _offers(self) -> dict[str, list[_Offer]]:
        offers: dict[str, list[_Offer]] = defaultdict(list)
        for diagnosis in filter(self._may_repair, self._diagnoses):
            for index, repair in enumerate(diagnosis.repairs):
                # A finding may stand for more places than it has repairs.
                count = 1 if index else diagnosis.count - len(diagnosis.repairs) + 1
                offers[diagnosis.finding.path].append(_Offer(diagnosis.finding, repair, count))
        return offers

    def _may_repair(self, diagnosis: Diagnosis) -> bool:
        finding = diagnosis.finding
        if finding.fix is None or not self._scan.options.wants(finding):
            return False
        if finding.fix is Safety.UNSAFE and not self._fix_options.unsafe:
            return False
        file = self.files.get(finding.path)
        if file and file.result and file.result.is_embedded:
            return False
        return self._fix_options.output is not None or not finding.needs_output

    def _repair(self, path: str, offers: list[_Offer]) -> None:
        # A file that leaves the run is kept as it was, since it can get no mark there.
        offers = [offer for offer in offers if _sets_aside(offer.repair)][:1] or offers
        chosen, edits = compatible([offer.repair for offer in offers])
        made = [offers[index] for index in sorted(chosen)]
        for finding, repair, count in made:
            self._made[finding.rule, path, repair.safety, repair.description] += count
        if path in self.files:
            edits = self._with_marks(self.files[path], [offer.repair for offer in made], edits)
        safety = Safety.UNSAFE if any(offer.repair.safety is Safety.UNSAFE for offer in made) else Safety.SAFE
        operations = [op for offer in made for op in offer.repair.operations if not isinstance(op, Edit | PackedEdits)]
        if edits or Regzip() in operations:
            patched = self.patched_of(path).edited(edits)
            self.files[path].patched = replace(patched, gzip=patched.gzip or Regzip() in operations)
            self._unread[path] = safety
        for operation in operations:
            match operation:
                case Rewrite():
                    self._rewrite(path, operation)
                    self._unread[path] = safety
                case Create():
                    self._add(self._claim(operation.path), PlannedFile(None, None, PatchedFile.of(operation.content)))
                case Move():
                    self._move(path, self._claim(operation.to))
                case RemoveEmptyFolder():
                    self.removed_folders.append(path)
                    self._listing(paths.parent(path)).folders.discard(paths.base_name(path))
                case Convert():
                    self._convert(path, operation)

    def _with_marks(
        self, file: PlannedFile, repairs: list[Repair], edits: list[Edit | PackedEdits]
    ) -> list[Edit | PackedEdits]:
        """Add the edits that leave the marks, if they can be made in this pass."""
        if file.result is None:
            return edits
        marks = dict.fromkeys([*file.pending_marks, *(mark for repair in repairs for mark in repair.marks)])
        file.pending_marks = [mark for mark in marks if mark not in file.result.marks]
        if file.result.format.keeps_marks_aside:
            cleared = {mark for repair in repairs for mark in repair.clears}
            kept = [mark for mark in file.result.marks if mark not in cleared or mark in marks]
            file.result, file.pending_marks = replace(file.result, marks=(*kept, *file.pending_marks)), []
        elif file.pending_marks and file.result.place_marks and (edits or not repairs):
            marking = file.result.place_marks(file.pending_marks)
            chosen, together = compatible([Repair(Safety.SAFE, "", edits), Repair(Safety.SAFE, "", marking)])
            if len(chosen) == 2:
                # They stay pending until a reading has shown them to be there.
                return together
        return edits

    def _move(self, path: str, to: str) -> None:
        patched = self.files[path].patched
        file = self.files.pop(path)
        self._listing(paths.parent(path)).files.discard(paths.base_name(path))
        if _is_set_aside(to):
            file.pending_marks = []
        file.result, file.patched = None, patched
        self._add(to, file)

    def _rewrite(self, path: str, operation: Rewrite) -> None:
        patched = self.patched_of(path)
        with tempfile.NamedTemporaryFile(dir=self._spool_folder) as copy:
            source = patched.base
            if isinstance(source, bytes) or patched.layers or patched.edits:
                copy.writelines(patched.content())
                copy.flush()
                source = copy.name
            # In a folder of its own it keeps its mode in the output: the new file is as private as the old one.
            target = os.path.join(tempfile.mkdtemp(dir=self._spool_folder), "rewritten")
            with open(target, "xb"):
                shutil.copymode(source, target)
                os.chmod(target, os.stat(target).st_mode | 0o600)
            operation.write(source, target)
        self.files[path].patched = PatchedFile(target, os.path.getsize(target), gzip=patched.gzip)

    def _convert(self, path: str, operation: Convert) -> None:
        patched, file = self.patched_of(path), self.files.pop(path)
        assert file.result is not None
        self._listing(paths.parent(path)).files.discard(paths.base_name(path))
        converted = {}
        for name, pieces in operation.write(file.result.name, stream_of(patched.content())):
            with tempfile.NamedTemporaryFile(dir=self._spool_folder, delete=False) as spool:
                spool.writelines(pieces)
                converted[name] = PatchedFile(spool.name, spool.tell())
        folder = paths.parent(path)
        if any(self._is_taken(paths.join(folder, name)) for name in converted):
            folder = self._free_path(f"{path}.converted")
        for index, (name, patched) in enumerate(converted.items()):
            # One mark for each is enough for a later check to report it.
            marks = [] if index else [*file.result.marks, *file.pending_marks]
            self._add(paths.join(folder, name), PlannedFile(None, None, patched, marks))

    def _add(self, path: str, file: PlannedFile) -> None:
        self.files[path] = file
        if not _is_set_aside(path):
            self._listing(paths.parent(path)).files.add(paths.base_name(path))
            self._unread[path] = Safety.UNSAFE

    def _listing(self, path: str) -> Folder:
        if path not in self.listings:
            folder = self._scan.inventory.folders[path]
            self.listings[path] = Folder(set(folder.files), set(folder.folders))
        return self.listings[path]

    def _is_taken(self, path: str) -> bool:
        if _is_set_aside(path):
            return path in self.files or os.path.lexists(path)
        listing = self._listing(paths.parent(path))
        return paths.base_name(path) in listing.files or paths.base_name(path) in listing.folders

    def _free_path(self, path: str) -> str:
        candidates = itertools.chain([path], (f"{path}~{number}" for number in itertools.count(2)))
        return next(candidate for candidate in candidates if not self._is_taken(candidate))

    def _claim(self, path: str) -> str:
        if _is_set_aside(path):
            return self._free_path(path)
        if self._is_taken(path):
            raise ProfrepairError(f"nothing was changed, because the repair would write over {path}")
        return path

    def _as_written(self, path: str) -> PatchedFile:
        """A file that is only moved is not gzipped anew, and keeps any fault of its compression."""
        patched = self.patched_of(path)
        return patched if self.files[path].patched else PatchedFile(patched.base, patched.size)

    def _read_again(self) -> None:
        unread = [_Unread(path, self._as_written(path)) for path in self._unread]
        options = replace(self._scan.options, progress=None, executor=None)
        read_results = ReadResults.merged(
            workers.read_in_batches(partial(_read_patched_files, self._scan.reader), unread, options)
        )
        for path, safety in self._unread.items():
            file = self.files[path]
            results = [result for result in read_results.results.get(path, ()) if not result.is_embedded]
            if not results:
                raise UnsoundRepairError(path, "gives a file that is no profile")
            if file.result:
                verify(file.result, results[0], safety)
                if file.result.format.keeps_marks_aside:
                    results[0].marks = file.result.marks
            file.result = results[0]
            file.embedded = [result for result in read_results.results[path] if result.is_embedded]
            file.pending_marks = [mark for mark in file.pending_marks if mark not in file.result.marks]
        self._unread = {}
        self._diagnoses = self._check()

    def _check(self) -> list[Diagnosis]:
        return [diagnosis for checked in self.checked_runs() for diagnosis in checked.diagnoses]

    def checked_runs(self) -> list[CheckedRun]:
        """The run as it is planned so far. A repair can split it."""
        results = [file.result for file in self.files.values() if file.result]
        folders = ChainMap(self.listings, self._scan.inventory.folders)
        found = runs.gather(results, folders, frozenset(), self._scan.reader)
        return [runs.check_run(replace(run, is_whole=self.run.is_whole), self._scan.reader) for run in found]


def _is_set_aside(path: str) -> bool:
    return f"/{SET_ASIDE_FOLDER}/" in f"/{path}"


def _sets_aside(repair: Repair) -> bool:
    return any(isinstance(operation, Move) and _is_set_aside(operation.to) for operation in repair.operations)


def _read_patched_files(reader: InputReader, patched_files: Sequence[_Unread]) -> ReadResults:
    read_results = ReadResults()
    for path, patched in patched_files:
        reader.read_stream(path, stream_of(patched.stored()), read_results, Origin(), named=True)
    return read_results
