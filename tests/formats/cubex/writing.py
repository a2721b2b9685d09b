"""Writes `.cubex` files with made-up values, in the layout of real ones. It shares no code with the reader."""

import gzip
import struct
import tarfile
import zlib
from dataclasses import dataclass, field
from xml.sax.saxutils import escape, quoteattr

import numpy as np

END = bytes(1024)
SCORE_P_METRICS = [
    ("visits", "EXCLUSIVE", "UINT64", "occ"),
    ("time", "INCLUSIVE", "DOUBLE", "sec"),
    ("min_time", "EXCLUSIVE", "MINDOUBLE", "sec"),
    ("max_time", "EXCLUSIVE", "MAXDOUBLE", "sec"),
    ("bytes_put", "EXCLUSIVE", "UINT64", "bytes"),
    ("bytes_sent", "EXCLUSIVE", "UINT64", "bytes"),
]
CODES = {"UINT64": "u8", "INT64": "i8", "INT32": "i4", "DOUBLE": "f8", "MINDOUBLE": "f8", "MAXDOUBLE": "f8"}


@dataclass(eq=False)
class Call:
    """A node of the call tree. `visits`, `own` (seconds) and `sent` are one number, or one for each location."""

    name: str
    visits: object
    own: object
    children: list = field(default_factory=list)
    sent: object = 0
    paradigm: str = "compiler"
    role: str = "function"
    file: str = "heat.c"
    parameter: int | None = None

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def siblings_first(self):
        yield from self.children
        for child in self.children:
            yield from child.siblings_first()

    def inclusive(self):
        return np.asarray(self.own, float) + sum(child.inclusive() for child in self.children)


def system(ranks, threads, streams=0):
    """Score-P 8 and later give the streams of a rank a group of their own."""
    groups, location = [], 0
    for number in range(ranks * (2 if streams else 1)):
        is_process = number < ranks
        kind, count = ("thread", threads) if is_process else ("accelerator stream", streams)
        inner = "".join(
            f'<location Id="{location + at}">\n<name>{kind} {at}</name>\n<rank>{at}</rank>\n<type>{kind}</type>\n'
            "</location>\n"
            for at in range(count)
        )
        location += count
        creator = f'<attr key="Creating location group" value="MPI Rank {number - ranks}"/>\n'
        name, kind = (f"MPI Rank {number}", "process") if is_process else ("CUDA Context", "accelerator")
        groups.append(
            f'<locationgroup Id="{number}">\n<name>{name}</name>\n<rank>{number}</rank>\n<type>{kind}</type>\n'
            f"{'' if is_process else creator}{inner}</locationgroup>\n"
        )
    node = f'<systemtreenode Id="0">\n<name>node n01</name>\n<class>node</class>\n{"".join(groups)}</systemtreenode>\n'
    return f"<system>\n{node}<topologies>\n</topologies>\n</system>\n", location


def metric_xml(number, name, kind, value_type, unit, more=""):
    return (
        f'<metric id="{number}" type="{kind}"{more}>\n<disp_name>{name}</disp_name>\n<uniq_name>{name}</uniq_name>\n'
        f"<dtype>{value_type}</dtype>\n<uom>{unit}</uom>\n<url></url>\n<descr></descr>\n</metric>\n"
    )


def anchor(roots, system_xml, creator="Score-P 8.4"):
    calls = [call for root in roots for call in root.walk()]
    regions = {(call.name, call.file): call for call in calls}
    numbers = {key: number for number, key in enumerate(regions)}
    ids = {call: number for number, call in enumerate(calls)}

    def cnode(call):
        parameter = f'<parameter partype="numeric" parkey="n" parvalue="{call.parameter}"/>\n'
        inner = "".join([parameter * (call.parameter is not None), *map(cnode, call.children)])
        return f'<cnode id="{ids[call]}" calleeId="{numbers[call.name, call.file]}">\n{inner}</cnode>\n'

    parts = [
        f'<?xml version="1.0" encoding="UTF-8"?>\n\n<cube version="4.4">\n<attr key="Creator" value="{creator}"/>\n',
        "<doc>\n<mirrors>\n</mirrors>\n</doc>\n<metrics>\n",
        *(metric_xml(number, *metric) for number, metric in enumerate(SCORE_P_METRICS)),
        "</metrics>\n<program>\n",
        *(
            f'<region id="{number}" mod={quoteattr(call.file)} begin="{10 * number + 1}" end="{10 * number + 8}">\n'
            f"<name>{escape(call.name)}</name>\n<paradigm>{call.paradigm}</paradigm>\n<role>{call.role}</role>\n"
            "<url></url>\n<descr></descr>\n</region>\n"
            for number, call in enumerate(regions.values())
        ),
        *map(cnode, roots),
        f"</program>\n{system_xml}</cube>\n",
    ]
    return "".join(parts).encode()


def index(rows, order="<"):
    return b"CUBEX.INDEX" + struct.pack(f"{order}IHBI{len(rows)}I", 1, 0, 1, len(rows), *rows)


def plain(values):
    return b"CUBEX.DATA" + values.tobytes()


def packed(values, order="<", backwards=False):
    blocks = [zlib.compress(row.tobytes()) for row in values]
    stored = list(range(len(blocks)))[:: -1 if backwards else 1]
    starts = dict(zip(stored, np.cumsum([0, *(len(blocks[row]) for row in stored)]).tolist(), strict=False))
    table = [number for row, block in enumerate(blocks) for number in (row * values[0].nbytes, starts[row], len(block))]
    return b"".join(
        [b"ZCUBEX.DATA", struct.pack(f"{order}{len(table) + 1}Q", len(blocks), *table), *(blocks[at] for at in stored)]
    )


def members(roots, ranks=1, threads=1, streams=0, order="<", compress=False, backwards=False, creator="Score-P 8.4"):
    """Each member's content by its name, in the order in which Score-P writes them."""
    system_xml, locations = system(ranks, threads, streams)
    in_order = [call for root in roots for call in root.walk()]
    by_siblings = [call for root in roots for call in (root, *root.siblings_first())]

    def table(calls, value):
        return np.array([np.broadcast_to(value(call), locations) for call in calls])

    visits = table(in_order, lambda call: call.visits)
    mean = table(in_order, Call.inclusive) / np.maximum(visits, 1) * (visits > 0)
    spread = np.where(visits > 1, 0.25, 0)
    tables = {
        1: table(by_siblings, Call.inclusive),
        3: mean * (1 + spread),
        2: mean * (1 - spread),
        0: visits,
        5: table(in_order, lambda call: call.sent),
    }
    found = {}
    for number, values in tables.items():
        rows = np.flatnonzero(values.any(axis=1)) if number == 5 else np.arange(len(values))
        if len(rows):
            values = values[rows].astype(order + CODES[SCORE_P_METRICS[number][2]])
            found[f"{number}.data"] = packed(values, order, backwards and number == 1) if compress else plain(values)
            found[f"{number}.index"] = index(rows.tolist(), order)
    text = anchor(roots, system_xml, creator)
    return {**found, "anchor.xml": gzip.compress(text, mtime=0) if compress else text}


def with_metric(found, number, declaration, data, rows, more=""):
    """With one more metric. The members of a hidden one come after the anchor, as Cube's tools write them."""
    text = found["anchor.xml"].replace(b"</metrics>", metric_xml(number, *declaration, more).encode() + b"</metrics>")
    stem = f"ghost_{number}" if "GHOST" in more else number
    added = {f"{stem}.data": data, f"{stem}.index": index(rows)}
    return {**found, "anchor.xml": text, **added} if "GHOST" in more else {**added, **found, "anchor.xml": text}


def member(name, content, checksum_error=0):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    header = info.tobuf(tarfile.USTAR_FORMAT)
    header = header[:148] + b"%06o" % (int(header[148:154], 8) + checksum_error) + header[154:]
    return header + content + bytes(-len(content) % 512)


def archive(found, checksum_error=0):
    return b"".join(member(name, content, checksum_error) for name, content in found.items()) + END


def heat(scale=1):
    """For 2 ranks with 2 threads each. Its two row orders differ, and `refine` is recursive."""

    def main_threads(first, second):
        return np.array([first, 0, second, 0])

    def mpi(name, visits, own, role, sent=0):
        return Call(name, main_threads(visits, visits), own, sent=sent, paradigm="mpi", role=role, file="MPI")

    once, often = main_threads(1, 1), main_threads(10, 10)
    barrier = Call("!$omp implicit barrier @heat.c:44", 10, [9, 8, 9, 7], paradigm="openmp", role="implicit barrier")
    relax = Call("relax", 10, np.array([4, 5, 4.5, 6]) * scale, [barrier])
    send = mpi("MPI_Isend", 20, main_threads(0.25, 0.5), "point2point", main_threads(4096, 8192))
    wait = mpi("MPI_Waitall", 10, main_threads(2, 0.125), "point2point")
    exchange = Call("exchange", often, main_threads(0.5, 0.75), [send, wait])
    solve = Call("solve", once, main_threads(1, 1.5), [relax, exchange])
    refine = Call("refine", once, main_threads(0.5, 0.25), [Call("refine", 3 * once, main_threads(1.5, 0.75))])
    main = Call("main", once, once / 8, [solve, refine, mpi("MPI_Ibarrier", 1, once / 64, "barrier")])
    return [Call("heat", once, once / 32, [main], paradigm="measurement", role="artificial", file="")]


def heat_members(scale=1, **options):
    return members(heat(scale), ranks=2, threads=2, **options)


def summary_members():
    """As Cube's tools leave a profile: with no creator, and a hidden metric after the anchor."""
    received = plain(np.array([[512, 0, 256, 0], [64, 0, 32, 0]], "<i8"))
    declaration = ("bytes_received", "EXCLUSIVE", "INT64", "bytes")
    return with_metric(heat_members(creator=""), 6, declaration, received, [6, 7], ' viztype="GHOST"')


def gpu_members(launch_seconds=3562e-6, kernel="sub_19_gpu"):
    """One rank with one thread and one stream."""
    cuda = {"paradigm": "cuda", "file": "CUDA"}
    launch = Call("cuLaunchKernel", [1000, 0], [0.005, 0], role="wrapper", **cuda)
    kernels = Call("KERNELS", 0, 0, [Call(kernel, [0, 1000], [0, 1000 * launch_seconds], **cuda)], role="artificial")
    idle = Call("COMPUTE IDLE", [0, 1001], [0, 0.5], role="artificial", **cuda)
    main = Call("main", [1, 0], [4, 0], [launch])
    root = Call("a.out", [1, 0], 0, [main, idle, kernels], paradigm="measurement", role="artificial")
    return members([root], streams=1)


SETTINGS = """SCOREP_ENABLE_PROFILING=true
SCOREP_ENABLE_TRACING=false
SCOREP_TOTAL_MEMORY=16000K
SCOREP_PAGE_SIZE=8K
SCOREP_EXPERIMENT_DIRECTORY=''
SCOREP_PROFILING_MAX_CALLPATH_DEPTH=100
SCOREP_PROFILING_BASE_NAME='profile'
SCOREP_PROFILING_FORMAT='cube4'
"""
