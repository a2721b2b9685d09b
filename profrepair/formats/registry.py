"""The list of formats. Each package has `FORMATS`, and a module `rules` whose `Rule` objects are its rules."""

from importlib import import_module
from types import ModuleType

from profrepair.core.findings import Rule
from profrepair.formats.api import common_rules
from profrepair.formats.api.format import Format
from profrepair.formats.api.reading import Source

# A file goes to the first format that recognises it.
_PACKAGES: dict[str, str] = {
    "tau": "TAU",
    "pgprof": "pgprof.out",
    "cuda_log": "CUDA and OpenCL logs",
    "trace": "Traces of PyTorch, JAX and rocprof",
    "cubex": "Score-P and Scalasca",
    "acc_time": "ACC_TIME reports",
    "nvprof": "nvprof",
    "nsight": "Nsight Systems and nvprof databases",
    "ddt": "DDT reports",
    "reframe": "ReFrame reports",
    "ptx": "Kept PTX",
    "job_log": "Job logs",
}


def rules_in(module: ModuleType) -> tuple[Rule, ...]:
    return tuple(value for value in vars(module).values() if isinstance(value, Rule))


def _rules_of(package: ModuleType) -> tuple[Rule, ...]:
    names = getattr(package, "RULE_MODULES", ["rules"])
    return tuple(rule for name in names for rule in rules_in(import_module(f"{package.__name__}.{name}")))


FORMATS: tuple[Format, ...] = tuple(
    format for package in _PACKAGES for format in import_module(f"profrepair.formats.{package}").FORMATS
)
PROFILE_FORMAT_NAMES = frozenset(format.name for format in FORMATS if format.is_profile)
"""The others are the files beside a profile, such as job logs."""
RULES_BY_TOPIC: dict[str, tuple[Rule, ...]] = {
    "Any format": rules_in(common_rules),
    **{topic: _rules_of(import_module(f"profrepair.formats.{package}")) for package, topic in _PACKAGES.items()},
}


def format_of(source: Source) -> Format | None:
    return next((format for format in FORMATS if format.recognises(source.name, source.head)), None)
