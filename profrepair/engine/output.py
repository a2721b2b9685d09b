"""Writes repaired runs, complete, into an output folder."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator

from profrepair import paths
from profrepair.engine import disk
from profrepair.engine.changes import marks_files
from profrepair.engine.checking import Survey
from profrepair.engine.compression import without_suffix
from profrepair.engine.discovery import STANDARD_INPUT
from profrepair.engine.drafts import Draft
from profrepair.engine.planning import Plan
from profrepair.errors import ProfrepairError
from profrepair.repairs import Edit


class OutputFolder:
    """Mirrors the folder that holds all that was named."""

    def __init__(self, folder: str, survey: Survey) -> None:
        self.folder = os.path.normpath(folder)
        roots = [root if root in survey.inventory.walked else paths.parent(root) for root in survey.inventory.roots]
        self._mirrored = os.path.commonpath(map(os.path.abspath, roots)) if roots else "."
        self._reads_standard_input = STANDARD_INPUT in survey.inventory.roots
        self._spool_folder = survey.intake.spool_folder

    def place_of(self, path: str) -> str:
        inner = paths.relative(path, self._mirrored)
        if self._reads_standard_input:
            inner = re.sub(r"(^|/)-(?=$|[/.])", r"\1stdin", inner, count=1) if path.startswith("-") else inner
        # The run of a MULTI__ folder that was named alone lies above what is mirrored.
        return self.folder if inner == "." or inner.split("/")[0] == ".." else paths.join(self.folder, inner)

    def write(self, plans: list[Plan], link_unchanged: bool) -> list[str]:
        """Write all or nothing, and never over a file that holds something else."""
        drafts = {self.place_of(path): draft for path, draft in _drafts(plans)}
        missing = {place: draft for place, draft in drafts.items() if not self._is_there(place, draft)}
        with disk.Staging() as staging:
            staged = {}
            for place, draft in missing.items():
                if link_unchanged and isinstance(draft.base, str) and self._lasts_unchanged(draft.base, draft):
                    staging.make_folder(paths.parent(place))
                    os.symlink(os.path.abspath(draft.base), place)
                else:
                    staged[place] = staging.write(place, draft.stored(), mode=self._mode_of(draft))[0]
            # In reverse, so that marks are there before the files that they belong to.
            for place, hidden in reversed(staged.items()):
                os.replace(hidden, place)
        return list(drafts)

    def _mode_of(self, draft: Draft) -> int:
        """As with `cp`, the copy of a private file is private."""
        if isinstance(draft.base, bytes) or paths.parent(draft.base) == self._spool_folder:
            return 0o666
        return os.stat(draft.base).st_mode & 0o666 | 0o600

    def _lasts_unchanged(self, base: str, draft: Draft) -> bool:
        return draft == Draft(base, 0) and paths.parent(base) != self._spool_folder

    def _is_there(self, place: str, draft: Draft) -> bool:
        if os.path.realpath(self.folder) not in paths.lineage(os.path.realpath(paths.parent(place))):
            raise ProfrepairError(f"nothing was written, because {paths.parent(place)} leads outside the folder")
        if not os.path.lexists(place):
            return False
        if not os.path.isfile(place) or disk.digest_of(place) != _digest(draft.stored()):
            raise ProfrepairError(f"nothing was written, because {place} is there already. Give an empty folder")
        return True


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _drafts(plans: list[Plan]) -> Iterator[tuple[str, Draft]]:
    extracted = {file.path: file.spans for plan in plans for file in plan.run.files if file.spans}
    # A profile with a job's messages among its rows belongs to two plans. Its own decides.
    repaired = {file.path for plan in plans for file in plan.run.files if not file.is_embedded}
    for plan in plans:
        for path, file in plan.files.items():
            if path in extracted and file.result and file.result.is_embedded:
                # The log that a profile was taken out of keeps the rest, for what that explains.
                yield without_suffix(path), plan.draft_of(path).edited([Edit(*span) for span in extracted[path]])
            elif file.result and file.result.is_embedded and path in repaired:
                continue
            elif file.draft:
                yield path, file.draft
            elif file.was:
                yield path, Draft(plan.stored_at(file.was), 0)
        for path, content in marks_files(plan).items():
            if content:
                yield path, Draft.of(content)
