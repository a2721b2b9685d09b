"""PGI's pgprof.out, in its text layout and its tagged one. docs/formats/pgprof.md says what is known of each."""

from profrepair.core.findings import Viewer
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileFormat, Overview, Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.api.viewer import ViewerProgram
from profrepair.formats.pgprof.recognition import USUAL_NAMES, is_pgprof


class Pgprof(FileFormat):
    name = "pgprof"
    viewers = (ViewerProgram(Viewer.PGPROF),)
    keeps_marks_aside = True

    def recognises(self, name: str, head: bytes) -> bool:
        return is_pgprof(name, head)

    def has_usual_name(self, name: str) -> bool:
        return name in USUAL_NAMES

    def read(self, source: Source, reading: Reading) -> None:
        # Imported late, so that checks of other formats start no slower.
        from profrepair.formats.pgprof.checking import check_file

        check_file(source, reading)

    def check_run(self, run: Run, findings: Collector) -> None:
        from profrepair.formats.pgprof.checking import check_marks

        for file in run.files:
            check_marks(file, run.sources, findings)

    def overview(self, run: Run) -> Overview:
        from profrepair.formats.pgprof.checking import Summary

        return run.files[0].summary_as(Summary).overview


FORMATS = (Pgprof(),)
