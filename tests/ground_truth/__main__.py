"""A long run of the trials, on the fixtures and the corpus. It prints the outcomes by layout and kind of damage."""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.ground_truth.damage import DAMAGE
from tests.ground_truth.trials import FAULTS, LAYOUTS, Outcome, healthy_files, make_trial, run_trial
from tests.support import CORPUS, HEALTHY_FIXTURE_FOLDERS


def parse_arguments():
    parser = argparse.ArgumentParser("python -m tests.ground_truth", description=__doc__)
    parser.add_argument("--layout", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--damage", nargs="+", choices=DAMAGE, default=list(DAMAGE))
    parser.add_argument("--seeds", type=int, default=50, help="trials for each layout and kind of damage")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the files of the trials that have --kept outcomes")
    parser.add_argument("--kept", nargs="+", type=Outcome, choices=list(Outcome), default=FAULTS)
    return parser.parse_args()


def keep(trial, evidence, repaired, folder):
    shutil.copytree(repaired, folder / "repaired", dirs_exist_ok=True)
    for name in ("original", "damaged"):
        (folder / name).mkdir(exist_ok=True)
        (folder / name / LAYOUTS[trial.layout].file_name).write_bytes(getattr(trial, name))
    (folder / "evidence.txt").write_text(f"{trial.source}\n{evidence}\n")


def print_table(counts):
    columns = [outcome for outcome in Outcome if any(row[outcome] for row in counts.values())]
    print("".ljust(40), *(f"{column:>12}" for column in columns))
    for name, row in {**counts, "all": sum(counts.values(), Counter())}.items():
        print(name.ljust(40), *(f"{row[column]:>12}" for column in columns))


def main(arguments, scratch):
    counts = defaultdict(Counter)
    for layout in arguments.layout:
        groups = healthy_files(layout, [*HEALTHY_FIXTURE_FOLDERS, CORPUS], scratch)
        for damage in arguments.damage:
            for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
                trial = make_trial(layout, damage, seed, groups)
                outcome, evidence = run_trial(trial, scratch)
                counts[f"{layout} {damage}"][outcome] += 1
                if arguments.keep and outcome in arguments.kept:
                    keep(trial, evidence, scratch / "run", arguments.keep / outcome / f"{layout}-{damage}-{seed}")
    print_table(counts)
    return any(FAULTS & row.keys() for row in counts.values())


if __name__ == "__main__":
    os.environ.pop("PROFREPAIR_DEBUG", None)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(parse_arguments(), Path(scratch)))
