"""What a workload provides."""

from abc import ABC, abstractmethod
from importlib import resources
from typing import ClassVar, NamedTuple

from profrepair.workload.acc import Accelerator
from profrepair.workload.choices import WorkloadName


class Result(NamedTuple):
    """What the program prints, and whether all that it computed agrees with plain NumPy."""

    value: float
    reference: float
    is_right: bool


class Memory(NamedTuple):
    """Bytes that a run touches."""

    host: int
    device: int


def source_name(workload: WorkloadName) -> str:
    return f"{workload}.f90"


class Program(ABC):
    """A Python twin of the Fortran in `fortran/NAME.f90`."""

    name: ClassVar[WorkloadName]
    default_size: ClassVar[int]
    least_size: ClassVar[int]
    default_steps: ClassVar[int]
    caption: ClassVar[str]
    """What the program prints before its result."""

    def __init__(self, size: int, steps: int) -> None:
        self.size = size
        self.steps = steps

    @property
    def file(self) -> str:
        return source_name(self.name)

    def source(self) -> str:
        template = resources.files(__package__).joinpath("fortran", self.file).read_text(encoding="utf-8")
        return template.replace("@SIZE@", str(self.size)).replace("@STEPS@", str(self.steps))

    @abstractmethod
    def memory(self) -> Memory: ...

    @abstractmethod
    def run(self, acc: Accelerator) -> None: ...

    @abstractmethod
    def result(self) -> Result:
        """Compare what `run` computed with NumPy. Apart from `run`, so that it is not timed."""
