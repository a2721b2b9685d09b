"""How a text profile is recognised, and which run it belongs to."""

import re
from collections.abc import Callable, Sequence

from profrepair.core.findings import Viewer
from profrepair.core.text import listed
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import Folder, Run, RunKey, SmallFile
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau import container_rules, rules
from profrepair.formats.tau.base import TauFormat
from profrepair.formats.tau.facts import Place
from profrepair.formats.tau.file_names import FINAL_PREFIX, prefix_of, run_folder, split_name
from profrepair.formats.tau.text.grammar import FIRST_LINE, HEADING, MOST_LINES_ABOVE
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

_USUAL_PREFIX = re.compile(r"profile|(?:sel_)?dump(?:__.*__)?")
_RANK_FILE = re.compile(r"profile(?:\.(?:0|[1-9]\d{0,8})){3}", re.ASCII)
_TAG = b"templated_functions"
_START_OF_FIRST_LINE = re.compile(rb"\d{1,12}(?: ([^\n\0]*))?")
_FIRST_LINE_AFTER_NUL = re.compile(rb"\0" + FIRST_LINE.pattern)
_TIMER_ROW = re.compile(rb'^"[^\n]*" [\d. E+]+ GROUP="', re.MULTILINE)
_TRACE_FILE = re.compile(r"tautrace\.-?\d+\.\d+\.\d+\.trc|events\.-?\d+\.edf|tau\.(?:trc|edf|slog2)|traces\.otf2")


class TauText(TauFormat):
    prefixes_read_together = (f"{FINAL_PREFIX}.",)

    def recognises(self, name: str, head: bytes) -> bool:
        head = head.removeprefix(BYTE_ORDER_MARK)
        if FIRST_LINE.match(head):
            return True
        numbered = split_name(name)
        # A note that quotes a profile is no profile, so with other names only blank lines and a prompt may come first.
        lines_above = MOST_LINES_ABOVE if numbered else 0
        if _TAG in head:
            lines = head.lstrip(b"\0").split(b"\n", MOST_LINES_ABOVE + 1)[:-1]
            for index, line in enumerate(lines):
                if FIRST_LINE.fullmatch(line + b"\n"):
                    return index <= lines_above or _is_paste(lines[:index], b"".join(lines[index + 1 : index + 3]))
        if not self.has_usual_name(name):
            return False
        text = head.strip(b"\0")
        start = _START_OF_FIRST_LINE.fullmatch(text)
        is_stub = not text.strip() or (start is not None and _TAG.startswith((start[1] or b"")[: len(_TAG)]))
        # The reader takes what follows NUL bytes for a new line.
        has_first_line = _FIRST_LINE_AFTER_NUL.search(text) is not None
        return is_stub or has_first_line or b"\n" + HEADING in b"\n" + text or _TIMER_ROW.search(text) is not None

    def has_usual_name(self, name: str) -> bool:
        numbered = split_name(name)
        return numbered is not None and _USUAL_PREFIX.fullmatch(numbered[0]) is not None

    def run_of(self, path: str, name: str) -> RunKey:
        prefix = prefix_of(name)
        return RunKey(path) if prefix is None else RunKey(run_folder(path), "" if prefix == FINAL_PREFIX else prefix)

    def rank_of(self, name: str) -> int | None:
        numbered = split_name(name)
        return numbered[1].node if numbered else None

    def loads_in_parallel(self, name: str) -> bool:
        return _RANK_FILE.fullmatch(name) is not None

    def read(self, source: Source, reading: Reading) -> None:
        from profrepair.formats.tau.text.reader import read_text

        prefix, place = split_name(source.name) or ("", Place(0, 0, 0))
        reading.layout = "dump" if prefix.startswith(("dump", "sel_dump")) else "text"
        read_text(source, reading, place, is_final=prefix == FINAL_PREFIX)
        if source.packing.layers and prefix and reading.path.endswith(source.name):
            message, effect = "it is gzipped, though its name does not say so", "No viewer reads the file."
            reading.flag(
                container_rules.WRONG_COMPRESSION, message, effect=effect, remedy=container_rules.UNPACK_REMEDY
            )

    def parse_together(
        self, files: Sequence[SmallFile], viewer: Viewer | None
    ) -> Sequence[Callable[[Reading], None] | None]:
        from profrepair.formats.tau.text.many_files import parse_together

        # hatchet has limits of its own on the rows of each file.
        return super().parse_together(files, viewer) if viewer is Viewer.HATCHET else parse_together(files)

    def check_run(self, run: Run, findings: Collector) -> None:
        from profrepair.formats.tau.text.run_rules import TextRun

        super().check_run(run, findings)
        TextRun(run, findings).check()

    def explain_absence(self, path: str, folder: Folder, findings: Collector) -> None:
        if traces := sorted(filter(_TRACE_FILE.fullmatch, folder.files)):
            findings.flag(rules.ONLY_TRACES, f"it holds a TAU trace and no profile: {listed(traces, 3)}", path=path)


def _is_paste(above: list[bytes], below: bytes) -> bool:
    return (
        sum(bool(line.strip()) for line in above) <= 1 and HEADING in below and not b"".join(above).startswith(b"```")
    )
