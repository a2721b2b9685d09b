"""Holds a repaired file, read again, against what it was before."""

from collections.abc import Iterator

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Safety, Severity
from profrepair.formats.api.format import FileResult


class UnsoundRepairError(ProfrepairError):
    def __init__(self, path: str, fault: str) -> None:
        super().__init__(
            f"nothing was changed, because the repair of {paths.base_name(path)} {fault}. "
            "This is a fault in profrepair: please report it"
        )


def verify(before: FileResult, after: FileResult, safety: Safety) -> None:
    if type(after.format) is not type(before.format):
        raise UnsoundRepairError(after.path, "gives a file of another format")
    if safety is Safety.SAFE and before.checksum is None:
        raise UnsoundRepairError(after.path, "cannot be verified, since its reader found no values to compare")
    if safety is Safety.SAFE and after.checksum != before.checksum:
        raise UnsoundRepairError(after.path, "should be safe, yet changes a measured value")
    if new_errors := set(_unrepairable_errors(after)) - {each.finding.rule for each in before.diagnoses}:
        raise UnsoundRepairError(after.path, f"raises {min(new_errors)}")


def _unrepairable_errors(result: FileResult) -> Iterator[str]:
    for diagnosis in result.diagnoses:
        if diagnosis.finding.severity is Severity.ERROR and diagnosis.finding.fix is None:
            yield diagnosis.finding.rule
