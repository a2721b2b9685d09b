"""Small constructed profiles, and the recorded ones."""

import math

import numpy as np

from profrepair.convert import targets
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.tau.meaning import timer_symbol
from profrepair.formats.tau.names import Name
from profrepair.model import Kind, Launches, MetricRole
from tests.support import CORPUS, FIXTURES

RECORDED = FIXTURES / "tau" / "recorded"
PGI = FIXTURES / "pgi" / "constructed"
REAL_PGPROF = CORPUS / "pgprof" / "SimVergara+AutomatedMandelbulbExplorer" / "pgprof.out"
REAL_LOG = CORPUS / "cuda-log" / "dbelll+pole" / "pole_profile_log.csv"


def tau_profile(*ranks):
    """Each rank is a dict of exclusive times by name. Every row has one call."""
    builder = ProfileBuilder()
    metric = builder.metric("TIME", MetricRole.WALL_TIME)
    for rank, rows in enumerate(ranks):
        tables = builder.thread(rank, 0, 0).tables
        for name, time in rows.items():
            tables.add_timers([timer_symbol(builder, Name(name))], [metric], [1, 0, time, time])
    return builder.build("run", "tau")


def trace_profile(launches, **fields):
    """Each launch is a name, a start, a duration and a stream."""
    builder = ProfileBuilder()
    metric, thread = builder.metric("gputime", MetricRole.DEVICE_TIME), builder.thread(0, 1, 0)
    names, starts, durations, streams = zip(*launches, strict=True)
    symbols = [builder.symbol(name, Kind.KERNEL) for name in names]
    thread.device = "Tesla"
    thread.tables.add_timers(symbols, [metric], [(1, math.nan, each, each) for each in durations])
    thread.launches = Launches(
        symbol=symbols,
        duration=durations,
        start=starts,
        columns={"streamid": streams},
        stream_column="streamid",
        **fields,
    )
    return builder.build("trace.log", "cuda-log")


def saved(profile, path):
    """Any model can reach the commands as JSON."""
    path.write_bytes(converted(profile, "json")[0])
    return path


def converted(profile, target, metric=None, samples=False):
    conversion = targets.prepare(profile, target, (), metric, samples)
    return b"".join(targets.FILES[target](conversion)), conversion.notes


def plain_total(profile, metric=0):
    name = profile.metrics[metric].name
    return np.sum([row.exclusive or 0 for row in profile.rows() if not row.repeats and row.metric == name])
