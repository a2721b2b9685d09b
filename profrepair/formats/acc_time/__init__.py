"""The timing report of PGI's and NVIDIA's OpenACC runtimes."""

from profrepair.formats.api.format import LogFormat, LogReader, Overview, Run
from profrepair.formats.api.reading import Reading, Source


class AccTime(LogFormat):
    name = "acc-time"
    may_understate_kernels = True
    keys = (b"Accelerator Kernel Timing data", b"devicenum=", b": region entered ")

    def reader(self, source: Source, reading: Reading) -> LogReader:
        # Imported late, because its patterns take time to compile.
        from profrepair.formats.acc_time.reader import Reader

        return Reader(source, reading)

    def overview(self, run: Run) -> Overview:
        return run.files[0].summary_as(Overview)


FORMATS = (AccTime(),)
