"""All that is taken from a database. Nothing is reported before the last query has succeeded."""

from dataclasses import dataclass

from profrepair.core.meaning import Kind
from profrepair.formats.api.format import KernelTime, Overview
from profrepair.formats.nsight.database import export, nvprof
from profrepair.formats.nsight.database.activities import Sums, sums_of
from profrepair.formats.nsight.database.connection import Database
from profrepair.formats.nsight.database.matching import Launched, match_launches
from profrepair.formats.nsight.database.schema import Schema
from profrepair.formats.nsight.summary import EXPORT


@dataclass
class Contents:
    schema: Schema
    sums: list[Sums]
    launched: Launched

    @classmethod
    def of(cls, database: Database, layout: str, is_partial: bool) -> "Contents":
        """In a database that `is_partial`, launches and kernels were lost independently, so they are not matched."""
        schema = (export if layout == EXPORT else nvprof).schema_of(database)
        sums = [sums_of(database, activity) for activity in schema.activities]
        is_whole = not (is_partial or schema.stopped_early or schema.selection)
        return cls(schema, sums, match_launches(database, sums) if is_whole else Launched())

    @property
    def on_device(self) -> list[Sums]:
        return [sums for sums in self.sums if sums.activity.is_on_device]

    @property
    def gpu_processes(self) -> set[int]:
        return {key[0] for sums in self.on_device for key in sums.by_key}

    def overview(self) -> Overview:
        kernels = [
            KernelTime(sums.names[key], int(count), time / 1000, None, self.schema.device_name(*key[:2]), key[1])
            for sums in self.sums
            if sums.activity.kind is Kind.KERNEL
            for key, (count, time) in sums.by_key.items()
        ]
        programs = {self.schema.programs.get(process) for process in self.gpu_processes}
        processes, executable = len(self.gpu_processes), programs.pop() if len(programs) == 1 else None
        return Overview(kernels, has_gpu_data=processes > 0, executable=executable, gpu_processes=processes)
