"""Large, healthy, seeded TAU runs for the benchmarks."""

import numpy as np

TIMERS = 1000


def write_tau_run(folder, ranks=1024):
    """Each rank has the same 1,000 flat timers with values of its own: 138 KB a file."""
    random = np.random.default_rng(1)
    names = [
        f"void solver::Stage{n}<double>::apply(const Grid&, int) "
        f"[{{src/stage{n % 40}.cpp}} {{{n + 10},1}}-{{{n + 42},1}}]"
        for n in range(TIMERS - 1)
    ]
    folder.mkdir(parents=True)
    for rank in range(ranks):
        calls = random.integers(1, 5000, len(names))
        times = calls * random.integers(12, 4000, len(names)) / 4
        rows = [f'".TAU application" 1 {calls.sum()} 500 {times.sum() + 500:.16G} 0 GROUP="TAU_DEFAULT" ']
        rows += [
            f'"{name}" {count} 0 {time:.16G} {time:.16G} 0 GROUP="TAU_USER" '
            for name, count, time in zip(names, calls.tolist(), times.tolist(), strict=True)
        ]
        events = ['"Message size for all-reduce" 40 8 8 8 2560']
        (folder / f"profile.{rank}.0.0").write_text(_text_file(rank, rows, events))
    return folder


def metadata_of(rank):
    attributes = {
        "Metric Name": "TIME",
        "Executable": "/home/user/solver",
        "Hostname": f"node{rank // 64:04}",
        "Starting Timestamp": 1_790_000_000_000_000 + rank * 97,
        "pid": 4000 + rank % 64,
        **{f"TAU_SETTING_{n}": "off" for n in range(70)},
    }
    pairs = (f"<attribute><name>{name}</name><value>{value}</value></attribute>" for name, value in attributes.items())
    return f"<metadata>{''.join(pairs)}</metadata>"


def _text_file(rank, rows, events):
    lines = [
        f"{len(rows)} templated_functions_MULTI_TIME",
        f"# Name Calls Subrs Excl Incl ProfileCalls # {metadata_of(rank)}",
        *rows,
        "0 aggregates",
        f"{len(events)} userevents",
        "# eventname numevents max min mean sumsqr",
        *events,
    ]
    return "\n".join(lines) + "\n"
