"""Large, seeded TAU runs for the benchmarks."""

import itertools
import re
from xml.sax.saxutils import escape

import numpy as np

from tests.support import FIXTURES

NAMES = [
    f"void solver::Stage{n}<double>::apply(const Grid&, int) [{{src/stage{n % 40}.cpp}} {{{n + 10},1}}-{{{n + 42},1}}]"
    for n in range(999)
]


def write_tau_run(folder, ranks=1024, spoil=lambda row: row):
    """Each rank has the same 1,000 flat timers with values of its own: 138 KB a file."""
    random = np.random.default_rng(1)
    folder.mkdir(parents=True)
    for rank in range(ranks):
        calls, times = _values(random)
        rows = [f'".TAU application" 1 {sum(calls)} 500 {sum(times) + 500:.16G} 0 GROUP="TAU_DEFAULT" ']
        rows += [
            spoil(f'"{name}" {count} 0 {time:.16G} {time:.16G} 0 GROUP="TAU_USER" ')
            for name, count, time in zip(NAMES, calls, times, strict=True)
        ]
        events = ['"Message size for all-reduce" 40 8 8 8 2560']
        (folder / f"profile.{rank}.0.0").write_text(_text_file(metadata_of(rank), rows, events))
    return folder


def _values(random):
    calls = random.integers(1, 5000, len(NAMES))
    return calls.tolist(), (calls * random.integers(12, 4000, len(NAMES)) / 4).tolist()


def metadata_of(rank, more=None):
    attributes = {
        "Metric Name": "TIME",
        "Executable": "/home/user/solver",
        "Hostname": f"node{rank // 64:04}",
        "Starting Timestamp": 1_790_000_000_000_000 + rank * 97,
        "pid": 4000 + rank % 64,
        **{f"TAU_SETTING_{n}": "off" for n in range(70)},
        **(more or {}),
    }
    pairs = (f"<attribute><name>{name}</name><value>{value}</value></attribute>" for name, value in attributes.items())
    return f"<metadata>{''.join(pairs)}</metadata>"


def _text_file(metadata, rows, events):
    lines = [
        f"{len(rows)} templated_functions_MULTI_TIME",
        f"# Name Calls Subrs Excl Incl ProfileCalls # {metadata}",
        *rows,
        "0 aggregates",
        f"{len(events)} userevents",
        "# eventname numevents max min mean sumsqr",
        *events,
    ]
    return "\n".join(lines) + "\n"


def write_run_of_real_ranks(folder, real_files, total_bytes=141_000_000):
    """Real files in turn, as many as make up the size, so that neighbouring ranks share next to no timer."""
    contents = [_as_rank_of_one_run(path.read_bytes()) for path in real_files]
    folder.mkdir(parents=True)
    written = 0
    for rank, content in enumerate(itertools.cycle(contents)):
        if written >= total_bytes:
            break
        written += (folder / f"profile.{rank}.0.0").write_bytes(content)
    return folder


def _as_rank_of_one_run(content):
    content = re.sub(rb"_MULTI_.*", b"_MULTI_TIME", content, count=1)
    content = re.sub(rb"(Metric Name</name><value>)[^<]*", rb"\1TIME", content)
    content = re.sub(rb"(Executable</name><value>)[^<]*", rb"\1solver", content)
    return re.sub(rb"(Timestamp</name><value>)\d+", rb"\g<1>1790000000000000", content)


def write_run_of_real_rows(folder, real_files, ranks=1024, bytes_per_rank=138_000):
    """Each rank has its own random choice of the real timers, callpaths, samples and events, and real metadata."""
    random, headings, timers, events = np.random.default_rng(1), [], {}, {}
    for path in real_files:
        _, heading, *rows = _as_rank_of_one_run(path.read_bytes()).decode().splitlines()
        headings.append(heading.partition(" # ")[2] or metadata_of(0))
        for row in (row for row in rows if row.startswith('"') and not row.startswith('".TAU application" ')):
            (timers if ' GROUP="' in row else events)[row.rsplit('" ', 2)[0] if ' GROUP="' in row else row] = row
    timers, events = list(timers.values()), list(events.values())
    count = min(len(timers), bytes_per_rank * len(timers) // sum(map(len, timers)))
    folder.mkdir(parents=True)
    for rank in range(ranks):
        rows = [timers[index] for index in random.choice(len(timers), count * 9 // 10, replace=False)]
        some_events = [events[index] for index in random.choice(len(events), 40, replace=False)]
        (folder / f"profile.{rank}.0.0").write_text(_text_file(headings[rank % len(headings)], rows, some_events))
    return folder


def write_merged_file(path, ranks=1024):
    random = np.random.default_rng(1)
    events = "".join(
        f'<event id="{number}"><name>{escape(name)}</name><group>TAU_USER</group></event>\n'
        for number, name in enumerate([".TAU application", *NAMES])
    )
    with path.open("w") as file:
        metric = '<metric id="0"><name>TIME</name></metric>'
        file.write(f'<profile_xml>\n<definitions thread="*">\n{metric}\n{events}</definitions>\n</profile_xml>\n')
        for rank in [*range(1, ranks), 0]:
            calls, times = _values(random)
            rows = [f"0 1 {sum(calls)} 500 {sum(times) + 500:.16G} \n"]
            rows += [
                f"{n} {count} 0 {time:.16G} {time:.16G} \n"
                for n, (count, time) in enumerate(zip(calls, times, strict=True), 1)
            ]
            metadata = metadata_of(rank, {"TAU Profile Merge Time": "1 seconds"} if rank == 0 else {})
            file.write(
                f'<profile_xml>\n<thread id="{rank}.0.0.1" node="{rank}" context="0" thread="0">\n'
                f"{metadata}\n</thread>\n"
                f'<profile thread="{rank}.0.0.1">\n<interval_data metrics="0 ">\n{"".join(rows)}</interval_data>\n'
                "</profile>\n</profile_xml>\n\0"
            )
    return path


def write_ordinary_tau_run(folder, ranks=16_384):
    """Ranks of 31 timers, as most real ones are: the recorded ones in turn, each with its own times, host and pid."""
    recorded = [path.read_text() for path in sorted((FIXTURES / "tau" / "recorded" / "callpath").glob("profile.*"))]
    times = re.compile(r"(?<= )([\d.]+) ([\d.]+)(?= 0 GROUP)")
    folder.mkdir(parents=True)
    for rank, factor in enumerate(np.random.default_rng(1).integers(512, 1024, ranks) / 1024):
        text = times.sub(
            lambda found, factor=factor: " ".join(f"{float(each) * factor:.16G}" for each in found.groups()),
            recorded[rank % len(recorded)],
        )
        text = re.sub(r"(?<=id</name><value>)\d+", str(4000 + rank), text.replace(">vm<", f">node{rank // 64:04}<"))
        (folder / f"profile.{rank}.0.0").write_text(text)
    return folder
