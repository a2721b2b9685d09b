"""`load`: read profiles into the model, as far as they are whole."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from profrepair import paths
from profrepair.engine import runs
from profrepair.engine.checking import take_survey
from profrepair.engine.intake import Intake
from profrepair.engine.options import Options
from profrepair.engine.runs import CheckedRun
from profrepair.engine.sources import Sources
from profrepair.errors import ProfrepairError
from profrepair.formats.base import Format, RunKey
from profrepair.formats.builder import ProfileBuilder
from profrepair.text import listed

if TYPE_CHECKING:
    from profrepair.model import Profile


class Loaded:
    """Everything under one path, read and ready to be built into models."""

    def __init__(self, path: str, options: Options) -> None:
        self._builders: dict[tuple[type[Format], RunKey], ProfileBuilder] = defaultdict(ProfileBuilder)
        intake = Intake(sources=Sources(options.source_folders), builder_for=self._builder_for)
        self._survey = take_survey([path], replace(options, jobs=1), intake)
        self.runs = self._survey.checked_runs()
        self.report = self._survey.report(self.runs)
        if self.report.problems:
            causes = [f"{problem.path}: {problem.message}" for problem in self.report.problems[:3]]
            if not self.runs:
                causes += [f"{finding.path}: {finding.message}" for finding in self.report.findings[:3]]
            raise ProfrepairError("; ".join(causes))
        self.path = self._survey.inventory.roots[0]

    def build(self, checked: CheckedRun) -> "Profile":
        run = checked.run
        own_paths = {run.key.path, *(file.path for file in run.files)}
        findings = [finding for finding in self.report.findings if own_paths & {finding.profile, finding.path}]
        builder = self._builders.pop((type(run.format), run.key))
        return builder.build(run.key.path, run.format.name, run.files[0].layout, findings)

    def candidates(self, format: str | None = None) -> list[CheckedRun]:
        """The profiles that the path most likely means. `format` is a format's name, or a layout's."""
        found = [each for each in self.runs if format in (None, each.run.format.name, each.run.files[0].layout)]
        if not found:
            held = listed(sorted({each.run.format.name for each in self.runs}))
            raise ProfrepairError(f"{self.path}: it holds no {format} profile, but {held}")
        found = [each for each in found if each.run.format.is_profile] or found
        found = [each for each in found if runs.folder_of(each.run) == self.path] or found
        # TAU can leave dumps and snapshots beside a run's final files.
        final = {(each.run.key.path, each.run.format.name) for each in found if not each.run.key.series}
        return [
            each for each in found if not each.run.key.series or (each.run.key.path, each.run.format.name) not in final
        ]

    def _builder_for(self, format: Format, path: str, name: str) -> ProfileBuilder:
        return self._builders[type(format), format.run_of(path, name)]


def load(path: str, options: Options, format: str | None = None) -> "Profile":
    loaded = Loaded(path, options)
    found = loaded.candidates(format)
    if len(found) > 1:
        names = (f"{paths.relative(each.run.key.path, loaded.path)} ({each.run.format.name})" for each in found)
        raise ProfrepairError(f"{path}: it holds several profiles, so name one or give its format: {listed(names)}")
    return loaded.build(found[0])
