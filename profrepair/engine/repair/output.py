"""Writes repaired runs, complete, into an output folder."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.repairs import Edit
from profrepair.engine.check.checking import ScannedInputs
from profrepair.engine.input.compression import without_suffix
from profrepair.engine.input.discovery import STANDARD_INPUT
from profrepair.engine.repair.changes import marks_files
from profrepair.engine.repair.patched_file import PatchedFile
from profrepair.engine.repair.planning import Plan
from profrepair.engine.system import disk


class OutputFolder:
    """Mirrors the folder that holds all that was named."""

    def __init__(self, folder: str, scan: ScannedInputs) -> None:
        self.folder = os.path.normpath(folder)
        roots = [root if root in scan.inventory.walked else paths.parent(root) for root in scan.inventory.roots]
        self._mirrored = os.path.commonpath(map(os.path.abspath, roots)) if roots else "."
        self._reads_standard_input = STANDARD_INPUT in scan.inventory.roots
        self._spool_folder = scan.reader.spool_folder

    def place_of(self, path: str) -> str:
        inner = paths.relative(path, self._mirrored)
        if self._reads_standard_input:
            inner = re.sub(r"(^|/)-(?=$|[/.])", r"\1stdin", inner, count=1) if path.startswith("-") else inner
        # The run of a MULTI__ folder that was named alone lies above what is mirrored.
        return self.folder if inner == "." or inner.split("/")[0] == ".." else paths.join(self.folder, inner)

    def write(self, plans: list[Plan], link_unchanged: bool) -> list[str]:
        """Write all or nothing, and never over a file that holds something else."""
        patched_files = {self.place_of(path): patched for path, patched in _patched_files(plans)}
        missing = {place: patched for place, patched in patched_files.items() if not self._is_there(place, patched)}
        with disk.Staging() as staging:
            staged = {}
            for place, patched in missing.items():
                if link_unchanged and isinstance(patched.base, str) and self._lasts_unchanged(patched.base, patched):
                    staging.make_folder(paths.parent(place))
                    os.symlink(os.path.abspath(patched.base), place)
                else:
                    staged[place] = staging.write(place, patched.stored(), mode=self._mode_of(patched))[0]
            # In reverse, so that marks are there before the files that they belong to.
            for place, hidden in reversed(staged.items()):
                os.replace(hidden, place)
        return list(patched_files)

    def _mode_of(self, patched: PatchedFile) -> int:
        """As with `cp`, the copy of a private file is private."""
        if isinstance(patched.base, bytes) or paths.parent(patched.base) == self._spool_folder:
            return 0o666
        return os.stat(patched.base).st_mode & 0o666 | 0o600

    def _lasts_unchanged(self, base: str, patched: PatchedFile) -> bool:
        return patched == PatchedFile(base, 0) and paths.parent(base) != self._spool_folder

    def _is_there(self, place: str, patched: PatchedFile) -> bool:
        if os.path.realpath(self.folder) not in paths.lineage(os.path.realpath(paths.parent(place))):
            raise ProfrepairError(f"nothing was written, because {paths.parent(place)} leads outside the folder")
        if not os.path.lexists(place):
            return False
        if not os.path.isfile(place) or disk.digest_of(place) != _digest(patched.stored()):
            raise ProfrepairError(f"nothing was written, because {place} is there already. Give an empty folder")
        return True


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _patched_files(plans: list[Plan]) -> Iterator[tuple[str, PatchedFile]]:
    extracted = {file.path: file.spans for plan in plans for file in plan.run.files if file.spans}
    # A profile with a job's messages among its rows belongs to two plans. Its own decides.
    repaired = {file.path for plan in plans for file in plan.run.files if not file.is_embedded}
    for plan in plans:
        for path, file in plan.files.items():
            if path in extracted and file.result and file.result.is_embedded:
                # The log that a profile was taken out of keeps the rest, for what that explains.
                yield without_suffix(path), plan.patched_of(path).edited([Edit(*span) for span in extracted[path]])
            elif file.result and file.result.is_embedded and path in repaired:
                continue
            elif file.patched:
                yield path, file.patched
            elif file.was:
                yield path, PatchedFile(plan.stored_at(file.was), 0)
        for path, content in marks_files(plan).items():
            if content:
                yield path, PatchedFile.of(content)
