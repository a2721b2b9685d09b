"""`manifest.json`: how a set was made, and what is true of it. It names no folder and no host."""

import hashlib
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from profrepair.core.version import __version__
from profrepair.model.columns import Record
from profrepair.workload.choices import Defect, DeviceKind, Launch, WorkloadName
from profrepair.workload.device import TimingMethod
from profrepair.workload.measuring import Measurement
from profrepair.workload.recording import Routine, Site


class KernelEntry(Record):
    """All launches of one kernel."""

    name: str
    routine: str
    line: int
    launches: int
    grid: tuple[int, int] | None
    block: int | None
    total_us: float
    """Device time, as every file of a clean set has it."""
    mean_us: float
    independent_mean_us: float | None
    """On a GPU: a launch's share of the host's time for a burst of them, with the device idle before and after."""


class Bandwidth(Record):
    """GB/s, of bytes read plus bytes written. All three are timed in bursts, as `independent_mean_us` is."""

    kernel: float
    device_copy: float
    cupy_multiply: float
    """CuPy's own `*=`."""


class FileEntry(Record):
    """A file of the set."""

    path: str
    """From the manifest's folder."""
    sha256: str
    clean_sha256: str | None
    """What it would be with no defect. None where a clean set has no such file."""


class ExpectedFinding(Record):
    """An error or a warning that `profrepair check` gives for the set."""

    rule: str
    path: str
    """From the manifest's folder."""


class Manifest(Record):
    """One run of `profrepair generate`."""

    schema_version: Literal[1] = 1
    label: str
    created: datetime
    versions: dict[str, str]
    workload: WorkloadName
    size: int
    steps: int
    device: DeviceKind
    device_name: str
    launch: Launch | None
    timing: TimingMethod
    result: float
    """What the program prints. The set is written only if it agrees with `reference`."""
    reference: float
    """The same from plain NumPy."""
    kernels: list[KernelEntry]
    bandwidth: Bandwidth | None
    """For `decay` with the tuned launch."""
    defects: list[Defect]
    expected_findings: list[ExpectedFinding]
    """All of them: what follows from the defects, and not what a check has said."""
    files: list[FileEntry]


def manifest_of(
    measurement: Measurement,
    files: Mapping[str, bytes],
    clean_files: Mapping[str, bytes],
    expected: Iterable[ExpectedFinding],
) -> Manifest:
    request, program, recording = measurement.request, measurement.program, measurement.recording
    kernels = [
        _kernel_entry(measurement, routine, site)
        for routine in recording.routines
        for site in routine.sites()
        if not site.task.work.is_copy
    ]
    return Manifest(
        label=measurement.label,
        created=datetime.fromtimestamp(recording.started // 10**9, UTC),
        versions={
            "profrepair": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            **measurement.versions,
        },
        workload=program.name,
        size=program.size,
        steps=program.steps,
        device=request.device,
        device_name=measurement.device,
        launch=request.launch if request.device is DeviceKind.GPU else None,
        timing=measurement.timing,
        result=_single(measurement.result.value),
        reference=_single(measurement.result.reference),
        kernels=kernels,
        bandwidth=_bandwidth(measurement, kernels[-1]),
        defects=[defect for defect in Defect if defect in request.defects],
        expected_findings=list(expected),
        files=[
            FileEntry(
                path=path,
                sha256=_digest(content),
                clean_sha256=_digest(clean_files[path]) if path in clean_files else None,
            )
            for path, content in files.items()
        ],
    )


def _kernel_entry(measurement: Measurement, routine: Routine, site: Site) -> KernelEntry:
    times, geometry = site.device_times(), site.task.geometry
    independent = measurement.second_opinions.get(site.task.name)
    return KernelEntry(
        name=site.task.name,
        routine=routine.name,
        line=site.line,
        launches=len(times),
        grid=geometry.grid if geometry else None,
        block=geometry.block if geometry else None,
        total_us=round(times.sum(), 3),
        mean_us=round(times.mean(), 3),
        independent_mean_us=None if independent is None else round(independent, 3),
    )


def _bandwidth(measurement: Measurement, multiplying: KernelEntry) -> Bandwidth | None:
    if not measurement.yardsticks:
        return None
    times = (measurement.second_opinions[multiplying.name], *measurement.yardsticks)
    kernel, copy, cupy = (round(8 * measurement.program.size / time / 1000, 3) for time in times)
    return Bandwidth(kernel=kernel, device_copy=copy, cupy_multiply=cupy)


def _single(value: float) -> float:
    """The shortest decimal that gives the same number in single precision."""
    return float(str(np.float32(value)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
