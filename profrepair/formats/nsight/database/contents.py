"""All that is taken from a database. Nothing is reported before the last query has succeeded."""

from dataclasses import dataclass

from profrepair.core.meaning import Kind
from profrepair.formats.api.format import KernelTime, Overview
from profrepair.formats.nsight.database import export, nvprof
from profrepair.formats.nsight.database.connection import Database
from profrepair.formats.nsight.database.matching import Launched, count_repeats, match_launches
from profrepair.formats.nsight.database.schema import Schema
from profrepair.formats.nsight.database.sums import Sums, sum_up
from profrepair.formats.nsight.summary import EXPORT

MOST_DEVICE_EVENTS, MOST_HOST_EVENTS = 20_000_000, 500_000
"""Past these, the model has the sums of that side and not its single events."""
_MOST_ROWS_CHECKED_TWICE = 100_000


@dataclass
class Contents:
    schema: Schema
    sums: list[Sums]
    launched: Launched
    repeats: int
    """The GPU events that are copies of others."""

    @classmethod
    def of(cls, database: Database, layout: str, is_partial: bool, keeps_events: bool) -> "Contents":
        """In a database that `is_partial`, launches and kernels were lost independently, so they are not matched."""
        schema = (export if layout == EXPORT else nvprof).schema_of(database)
        sums = [Sums(each, database.value(f"SELECT count(*) FROM {each.table}")) for each in schema.activities]
        for is_on_device, most in ((True, MOST_DEVICE_EVENTS), (False, MOST_HOST_EVENTS)):
            side = [each for each in sums if each.activity.is_on_device == is_on_device]
            for each in side:
                each.keeps_events = keeps_events and sum(each.rows for each in side) <= most
        sum_up(database, sums)
        is_whole = not (is_partial or schema.stopped_early or schema.selection)
        launched = match_launches(database, sums) if is_whole else Launched()
        suspects = (each for each in sums if not is_partial and _may_hold_repeats(each, launched))
        return cls(schema, sums, launched, sum(count_repeats(database, each.activity) for each in suspects))

    @property
    def on_device(self) -> list[Sums]:
        return [sums for sums in self.sums if sums.activity.is_on_device]

    @property
    def gpu_processes(self) -> set[int]:
        return {key[0] for sums in self.on_device for key in sums.by_key}

    def tables_proven_sound(self) -> set[str]:
        """SQLite's own check takes as long as all the sums. A large table needs none if all of it made sense."""
        if self.launched.without_kernel or self.repeats or any(sums.untimed for sums in self.sums):
            return set()
        return {sums.activity.table for sums in self.sums if sums.rows > _MOST_ROWS_CHECKED_TWICE}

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


def _may_hold_repeats(sums: Sums, launched: Launched) -> bool:
    """The search sorts the table, which a large one with a kernel for each launch is spared."""
    is_matched = sums.activity.kind is Kind.KERNEL and sums.events == launched.total
    return sums.activity.is_on_device and not (is_matched and sums.rows > _MOST_ROWS_CHECKED_TWICE)
