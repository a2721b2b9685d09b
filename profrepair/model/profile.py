"""The typed profile: a table of names, and arrays of values for each thread."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import model_validator

from profrepair.core.findings import Finding
from profrepair.core.text import listed, plural
from profrepair.model.columns import Record, Table
from profrepair.model.companions import Companion
from profrepair.model.parts import CallPathLimit, Metric, Row, State, Statistic, Symbol, Thread, Timers
from profrepair.model.rows import data_frame, plain_rows
from profrepair.model.totals import Total, Totals, metric_named
from profrepair.model.version1 import upgraded_fields

if TYPE_CHECKING:
    import pandas


class Profile(Record):
    """One run or file, of any format."""

    schema_version: Literal[1, 2] = 2
    """A profile of version 1 becomes one of version 2 as it is read."""
    path: str
    format: str
    layout: str | None = None
    metadata: dict[str, str] = {}
    metrics: list[Metric]
    symbols: list[Symbol]
    threads: list[Thread]
    statistics: list[Statistic] = []
    call_path_limit: CallPathLimit | None = None
    companion: Companion | None = None
    """Set for a file that lies beside a profile, which has no threads."""
    findings: list[Finding] = []
    """What `check` says of it. Values are those of whole records only."""

    def rows(self) -> Iterator[Row]:
        """A typed row for each thread, name and metric. For bulk work, use the threads' arrays."""
        for values in plain_rows(self):
            yield Row(**dict(zip(Row.model_fields, values, strict=True)))

    def to_pandas(self) -> "pandas.DataFrame":
        """The same rows as a data frame. It needs the extra `pandas`.

        It has a column for each field of `Row`, then `run`, `unit`, `role`, `device`, `short_name` and `metric_role`.
        """
        return data_frame(self)

    def totals(self, metric: str | None = None) -> list[Total]:
        """Each name's values, summed over the threads, as `show` lists them.

        The device's rows come first, then the host's, the samples and the regions; each with the largest self time
        first. Without a `metric`, each of them is measured by the one that `show` picks.
        """
        index = None if metric is None else metric_named(self, metric)
        return Totals(summary_as_thread(self) or self).listed(index)

    def __repr__(self) -> str:
        kind = ", ".join(filter(None, [self.format, self.layout]))
        sizes = [plural(len(self.threads), "thread"), plural(len(self.symbols), "name")]
        sizes += [f"metrics {listed(repr(metric.name) for metric in self.metrics)}"] * bool(self.metrics)
        sizes += [plural(len(self.findings), "finding")] * bool(self.findings)
        return f"<Profile {self.path!r} ({kind}): {', '.join(sizes)}>"

    __str__ = __repr__

    @model_validator(mode="after")
    def _check_indexes_and_upgrade(self) -> "Profile":
        for index, symbol in enumerate(self.symbols):
            if symbol.parent is not None and not 0 <= symbol.parent < index:
                raise ValueError(f"the parent of symbol {index} does not come before it")
        tables = [table for table in self._tables() if table.symbol.size]
        used = np.concatenate([table.symbol for table in tables]) if tables else None
        if used is not None and not 0 <= used.min() <= used.max() < len(self.symbols):
            raise ValueError("a table refers to a symbol that is not there")
        matrices = (each for table in tables if type(table) is Timers for each in (table.exclusive, table.inclusive))
        if any(matrix.shape[1] != len(self.metrics) for matrix in matrices):
            raise ValueError("a table does not have one column for each metric")
        for field in (field for thread in self.threads for field in thread.raw_fields):
            if field.symbol is not None and not 0 <= field.symbol < len(self.symbols):
                raise ValueError("a raw field refers to a symbol that is not there")
        if self.schema_version == 1:
            vars(self).update(upgraded_fields(self, self.metadata, self.findings))
        return self

    def _tables(self) -> Iterator[Table]:
        states = [state for thread in self.threads for state in thread.states]
        holders: list[Thread | State | Statistic] = [*self.threads, *states, *self.statistics]
        for holder in holders:
            yield from (holder.timers, holder.events)
        yield from (thread.launches for thread in self.threads if thread.launches is not None)


def summary_as_thread(profile: Profile) -> Profile | None:
    """Where the writer kept only statistics, a profile whose one thread holds the total."""
    total = next((statistic for statistic in profile.statistics if statistic.name == "total"), None)
    if total is None or any(len(thread.timers) for thread in profile.threads):
        return None
    metadata = profile.threads[0].metadata if profile.threads else {}
    thread = Thread(node=0, context=0, thread=0, metadata=metadata, timers=total.timers, events=total.events)
    return profile.model_copy(update={"threads": [thread], "statistics": []})
