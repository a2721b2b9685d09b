"""`--select` and `--ignore` on a file with several faults give a repair, or a refusal that names a rule."""

import itertools

import pytest

import profrepair
from tests.support import FIXTURES

SOURCES = [
    "stored/accepted-version-1/run/profile.0.0.0",
    "cuda-log/constructed/counters.csv",
    "pgi/constructed/pgprof-15.1/pgprof.out",
]
FAULTS = {
    "ampersand": lambda content: content.replace(b"<value>", b"<value>&", 1),
    "cut": lambda content: content[:-9],
    "tail": lambda content: content + content[-60:],
    "hole": lambda content: content[:-90] + bytes(16) + content[-74:],
    "indent": lambda content: b"".join(b"  " + line for line in content.splitlines(keepends=True)),
}


@pytest.mark.parametrize("source", SOURCES)
def test_no_choice_of_rules_ends_in_a_fault_of_profrepair(source, tmp_path):
    path, tried = tmp_path / source.rpartition("/")[2], 0
    for faults in itertools.combinations(FAULTS.values(), 3):
        content = (FIXTURES / source).read_bytes()
        for fault in faults:
            content = fault(content)
        path.write_bytes(content)
        rules = {each.rule for each in profrepair.check(path).findings if each.fix}
        for option, rule in itertools.product(["select", "ignore"], sorted(rules) if len(rules) > 1 else ()):
            tried += 1
            for problem in profrepair.fix(path, diff=True, unsafe=True, **{option: [rule]}).problems:
                assert problem.message.endswith("Change --select or --ignore"), (option, rule, content)
    assert tried > 4
