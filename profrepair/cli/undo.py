"""`undo`."""

from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.cli.flags import BackupFolder
from profrepair.core.text import listed, plural
from profrepair.reports.styled import Line


def undo(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="The runs or files that were fixed or accepted.", show_default=False),
    ],
    discard: Annotated[bool, typer.Option("--discard", help="Keep the repairs, and delete all their backups.")] = False,
    backup_folder: BackupFolder = None,
) -> None:
    """Undo the latest fix or accept. The files are restored exactly."""
    from profrepair.engine.repair import undoing

    undone = undoing.undo(paths, discard, backup_folder)
    console.complain_of(undone.problems)
    lines = []
    if undone.restored:
        lines.append(Line(f"Restored {plural(len(undone.restored), 'file')}: {listed(undone.restored, 4)}"))
    if undone.removed:
        lines.append(Line(f"Removed {plural(len(undone.removed), 'file')} that the fix had made."))
    if undone.withdrawn:
        records = plural(len(undone.withdrawn), "record")
        lines.append(Line(f"Removed {records} of accepted losses. Those losses are errors again."))
    if undone.discarded:
        lines.append(Line(f"Deleted {plural(len(undone.discarded), 'backup')}. The repairs stay."))
    if not lines and not undone.problems:
        lines.append(Line("Everything is as it was before the fix."))
    if undone.earlier_fixes and not undone.problems:
        lines.append(Line(f"{plural(undone.earlier_fixes, 'earlier fix', 'earlier fixes')} can be undone too."))
    console.say(lines)
    raise typer.Exit(2 if undone.problems else 0)
