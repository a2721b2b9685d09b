"""`accept`: record that the user knows of the losses in some runs, and of the log messages that explain them."""

import datetime
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.findings import Finding, Safety, Severity
from profrepair.core.results import AcceptReport, Problem
from profrepair.engine.check.acceptances import Acceptances, digest_of_names, is_loss, name_of, names_in
from profrepair.engine.check.checking import ScannedInputs, scan_inputs
from profrepair.engine.check.explaining_logs import explaining_errors
from profrepair.engine.check.runs import CheckedRun, folder_of
from profrepair.engine.config.options import Options
from profrepair.engine.config.rules import WRONG_RANK_COUNT
from profrepair.engine.input import stored_acceptances as stored
from profrepair.engine.input.read_results import Origin, Stamp
from profrepair.engine.input.reader import InputReader
from profrepair.engine.input.sources import Sources
from profrepair.engine.input.stored_acceptances import Acceptance, Loss
from profrepair.engine.repair import backups
from profrepair.engine.system import disk
from profrepair.formats.api.common_rules import EMPTY_FILE
from profrepair.formats.api.format import FileResult, Run

DigestOf = Callable[[str], str | None]

_LONGEST_REASON = 1000
_MOST_SAMPLES = 8
_USE_A_COPY = "Write a copy with `profrepair fix PATH --output DIR`, and accept the loss in that copy"


def accept(named_paths: Iterable[str], reason: str, options: Options) -> AcceptReport:
    reason = " ".join(reason.split())
    if not reason:
        # It is what a shell makes of a variable that was never set.
        raise ProfrepairError("the reason is empty; say why the loss does not matter")
    if len(reason) > _LONGEST_REASON:
        raise ProfrepairError(f"the reason has {len(reason):,} characters, and the limit is {_LONGEST_REASON:,}")
    # Only a reader that is repairing notes which files hold measured values.
    scan = scan_inputs(named_paths, options, InputReader(repairing=True, sources=Sources(options.source)))
    checked_runs = scan.checked_runs()
    acceptances = Acceptances(scan.read_results, options)
    chosen = list(_not_yet_accepted(checked_runs, acceptances, options))
    acceptance_id = backups.new_fix_id([], [folder_of(checked.run) for checked, _ in chosen])
    accepted: dict[Finding, None] = {}
    written = []
    for checked, errors in chosen:
        try:
            written.append(_record(checked, errors, scan, acceptances, acceptance_id, reason))
        except OSError as error:
            cause = f"nothing was accepted, because the record cannot be written: {cause_of(error)}. {_USE_A_COPY}"
            scan.read_results.problems.append(Problem(path=checked.run.key.path, message=cause))
        except ProfrepairError as error:
            scan.read_results.problems.append(Problem(path=checked.run.key.path, message=str(error)))
        else:
            accepted.update((replace(finding, profile=checked.run.key.path), None) for finding, _ in errors)
    return AcceptReport(**vars(scan.report(checked_runs)), accepted=tuple(accepted), written=tuple(written))


def _not_yet_accepted(
    checked_runs: list[CheckedRun], acceptances: Acceptances, options: Options
) -> Iterator[tuple[CheckedRun, list[tuple[Finding, Loss]]]]:
    coverage = acceptances.coverage(checked_runs)
    in_logs: dict[int, list[Finding]] = defaultdict(list)
    for checked, finding in explaining_errors(checked_runs):
        in_logs[id(checked)] += [] if coverage.is_accepted_for(checked.run, finding) else [finding]
    for checked in (checked for checked in checked_runs if checked.run.format.is_profile):
        findings = [each.finding for each in checked.diagnoses]
        embedded = {file.path for file in checked.run.files if file.is_embedded}
        # Viewers hang or crash on a file that is cut. Where a safe repair is at hand, a pass must not hide that.
        due = {id(each) for each in findings if each.fix is Safety.SAFE and not each.needs_output}
        losses = [each for each in findings if is_loss(each) and (id(each) not in due or each.path in embedded)]
        errors = [(finding, loss_of(finding, checked.run)) for finding in losses if not coverage.acceptance_of(finding)]
        waits_for_fix = any(map(is_loss, findings)) and not losses
        explaining = [] if waits_for_fix else in_logs[id(checked)]
        errors += [(each, replace(loss_of(each, checked.run), log_line=each.line)) for each in explaining]
        for finding, loss in _too_few_ranks(checked.run, options):
            errors += [] if coverage.acceptance_of(finding) else [(finding, loss)]
        if errors:
            yield checked, errors


def _too_few_ranks(run: Run, options: Options) -> Iterator[tuple[Finding, Loss]]:
    expected = options.expect_ranks
    if expected and not run.key.series and (ranks := run.format.overview(run).ranks) and ranks < expected:
        message = f"the run has {ranks:,} of the {expected:,} ranks that were expected"
        finding = Finding(rule=WRONG_RANK_COUNT.name, severity=Severity.ERROR, path=run.key.path, message=message)
        yield finding, replace(loss_of(finding, run), expected_ranks=expected)


def loss_of(finding: Finding, run: Run) -> Loss:
    """Not yet tied to any bytes: `tied_to` does that."""
    return Loss(rule=finding.rule, path=paths.relative(finding.path, folder_of(run)), message=finding.message)


def _record(
    checked: CheckedRun,
    errors: list[tuple[Finding, Loss]],
    scan: ScannedInputs,
    acceptances: Acceptances,
    acceptance_id: int,
    reason: str,
) -> str:
    origins, folder = scan.read_results.origins, folder_of(checked.run)
    if any(origins[file.path].stamp is None for file in checked.run.files):
        raise ProfrepairError(f"nothing was accepted, because an archive or a pipe is never changed. {_USE_A_COPY}")
    earlier = acceptances.latest_of(checked.run)
    blank = Acceptance(
        id=acceptance_id,
        date=datetime.date.today().isoformat(),
        reason=reason,
        run="",
        file_names_sha256="",
        files=earlier.files if earlier else [],
        samples={},
        modified_ns={},
        losses=[loss for _, loss in errors],
    )
    path, content = stored.encode(tied_to(checked, blank, acceptances.digest_of, origins), folder)
    with disk.locked(folder, leftovers_in=[paths.parent(path)]), disk.Staging() as staging:
        # The bytes that were hashed must be those in which the loss was found.
        for changed in (each.path for each, _ in errors if each.path in origins):
            if Stamp.of(os.stat(changed)) != origins[changed].stamp:
                raise ProfrepairError(f"nothing was accepted, because {changed} has changed since it was read")
        os.replace(staging.write(path, [content])[0], path)
    disk.sync_folder(paths.parent(path))
    return path


def tied_to(
    checked: CheckedRun, acceptance: Acceptance, digest_of: DigestOf, origins: Mapping[str, Origin]
) -> Acceptance:
    """The acceptance, with the hashes of the run as it is now, and with its files added to those listed."""
    run, folder = checked.run, folder_of(checked.run)
    files = dict(zip(names_in(run), run.files, strict=True))
    empty = {each.finding.path for each in checked.diagnoses if each.finding.rule == EMPTY_FILE.name}
    with_values = dict.fromkeys(name for name, file in files.items() if _holds_values(file) and file.path not in empty)

    def tied(loss: Loss) -> Loss:
        if loss.path not in files and not loss.log_line:
            return loss
        sha256 = loss.sha256 if loss.log_line and loss.sha256 else digest_of(stored.place_of(loss.path, folder))
        if sha256 is None:
            raise ProfrepairError(f"nothing was accepted, because {loss.path} cannot be read again")
        return replace(loss, sha256=sha256, identifies_run=loss.path in with_values and not loss.log_line)

    stamps = {name: origins.get(files[name].path, Origin()).stamp for name in _spread(list(files))}
    return replace(
        acceptance,
        run=name_of(run),
        file_names_sha256=digest_of_names(run),
        files=list(dict.fromkeys([*acceptance.files, *files])),
        samples={name: digest_of(files[name].path) or "" for name in _spread(list(with_values))},
        modified_ns={name: stamp.modified_ns for name, stamp in stamps.items() if stamp and not with_values},
        losses=list(map(tied, acceptance.losses)),
    )


def _holds_values(file: FileResult) -> bool:
    """A format without repairs takes no checksum of its values."""
    return file.checksum != 0


def _spread(names: Sequence[str]) -> Sequence[str]:
    return names[:: len(names) // _MOST_SAMPLES + 1]
