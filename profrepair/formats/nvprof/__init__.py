"""What nvprof, and the pgprof of PGI 16 and later that is built on it, print to the console."""

from profrepair.formats.api.format import LogFormat, LogReader, Overview, Run
from profrepair.formats.api.reading import Reading, Source


class Nvprof(LogFormat):
    name = "nvprof"
    keys = (
        b"PROF is profiling process",
        b"== Profiling application:",
        b"== Profiling result:",
        b"CPU profiling result (",
        # Tables are often pasted without the lines above them.
        b"Time(%)",
        b"Start  Duration",
        b'"Start","Duration"',
        b"Metric Description",
        b"Event Name  ",
        b'"Event Name"',
        b"Avg Size",
    )

    def reader(self, source: Source, reading: Reading) -> LogReader:
        # Imported late, because its patterns take time to compile.
        from profrepair.formats.nvprof.reader import Reader

        return Reader(source, reading)

    def overview(self, run: Run) -> Overview:
        return run.files[0].summary_as(Overview)


FORMATS = (Nvprof(),)
