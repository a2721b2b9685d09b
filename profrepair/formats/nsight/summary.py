"""What is kept of a file for the rules about its run."""

from dataclasses import dataclass, field

from profrepair.formats.api.format import Overview

REPORT, STREAM, EXPORT, DATABASE = "report", "stream", "export", "database"


@dataclass
class Summary:
    overview: Overview = field(default_factory=Overview)
    has_events: bool = False
    """Its events were read. Those of a report are only after nsys has exported them."""
    is_incomplete: bool = False
    """Events are missing from it."""
    is_broken: bool = False
    """The file itself is damaged or unfinished, or was before a repair."""
    session: str | None = None
    """The UUID of the profiling session, which a report and its export share."""
    version: str | None = None
    """The release of nsys that wrote it, where the header says so."""
    export_failure: str | None = None
    """Why nsys gave no export of a report."""
