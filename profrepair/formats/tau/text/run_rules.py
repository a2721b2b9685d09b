"""The rules about a folder of text profiles."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace
from itertools import takewhile

from profrepair.core import paths
from profrepair.core.findings import Safety, Severity, Viewer
from profrepair.core.repairs import (
    STATE_FOLDER,
    Create,
    Edit,
    Mark,
    MarkKind,
    Move,
    RemoveEmptyFolder,
    Repair,
    for_viewer,
    safe,
    unsafe,
)
from profrepair.core.text import listed, plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileResult, Run
from profrepair.formats.tau import container_rules, processes, rules
from profrepair.formats.tau.facts import FileFacts, Place, ThreadFacts, threads_of
from profrepair.formats.tau.file_names import FINAL_PREFIX, METRIC_FOLDER_PREFIX, split_name
from profrepair.formats.tau.metrics import is_time, rank_as_clock
from profrepair.formats.tau.numbering import check_numbering
from profrepair.formats.tau.stale import check_stale, ran_together, set_aside
from profrepair.formats.tau.text.writer import empty_profile

Members = dict[Place, tuple[FileResult, ThreadFacts]]

_DUMP_PREFIX = "dump"
_DUMP_MARK = Mark(MarkKind.ESTIMATED, "these values are a dump from before the program ended")


class TextRun:
    def __init__(self, run: Run, findings: Collector) -> None:
        self._run, self._findings = run, findings
        self._prefix = run.key.series or FINAL_PREFIX
        self._folders: dict[str, Members] = defaultdict(dict)
        """The files of the latest run, by the folder of their metric."""
        self._prefixes = {self._prefix, FINAL_PREFIX} if self._are_dumps_being_renamed() else {self._prefix}

    def check(self) -> None:
        run, findings = self._run, self._findings
        stale = check_stale(run, findings)
        threads = [(file, thread) for file, thread in threads_of(run) if file.path not in stale]
        for member in threads:
            self._folders[paths.parent(member[0].path)][member[1].place] = member
        for folder, members in self._folders.items():
            self._check_stubs(folder, members)
            self._check_one_metric(members)
            self._check_groups(members)
        processes.check_throttling(run, threads, findings)
        if run.key.path == run.files[0].path:
            return
        self._check_compressed()
        renamed = self._check_unset_node()
        processes.check_rank_zero(threads, findings)
        if not run.is_whole:
            return
        self._check_dumps()
        self._check_metric_folders()
        check_numbering(renamed.union(self._unread_places(), *self._folders.values()), findings, self._fill)
        if not run.key.series:
            processes.check_gpu_data(threads, findings)
        if findings.viewer is Viewer.HATCHET and not run.key.series:
            self._check_what_hatchet_opens()

    def _metric_of(self, folder: str) -> str:
        metrics = Counter(thread.metric for _, thread in self._folders[folder].values() if thread.metric)
        name = paths.base_name(folder)
        fallback = name.removeprefix(METRIC_FOLDER_PREFIX) if name.startswith(METRIC_FOLDER_PREFIX) else "TIME"
        return metrics.most_common(1)[0][0] if metrics else fallback

    def _places_in(self, folder: str, prefix: str | None = None) -> set[Place]:
        """By the names in the folder, whether or not they could be read."""
        return _places_among(self._run.folders[folder].files, {prefix} if prefix else self._prefixes)

    def _are_dumps_being_renamed(self) -> bool:
        """A fix marks all dumps before it renames the first, so dumps with the mark are left from a killed fix."""
        if self._prefix != _DUMP_PREFIX or not (
            all(_DUMP_MARK in file.marks for file in self._run.files) or self._are_finals_renamed_dumps()
        ):
            return False
        return not any(map(self._has_dump_and_final, {paths.parent(file.path) for file in self._run.files}))

    def _are_finals_renamed_dumps(self) -> bool:
        """Release 1.0.0 marked each dump only after it had renamed it. A dump records no end."""
        finals = self._run.beside
        both = replace(self._run, files=[*self._run.files, *finals])
        if not finals or any(thread.ended for file in finals for thread in file.summary_as(FileFacts).threads):
            return False
        return len({thread.executable for _, thread in threads_of(both)} - {None}) <= 1 and ran_together(both)

    def _has_dump_and_final(self, folder: str) -> bool:
        """Does any thread have both?"""
        return not self._places_in(folder, _DUMP_PREFIX).isdisjoint(self._places_in(folder, FINAL_PREFIX))

    def _unread_places(self) -> set[Place]:
        listings = (self._run.folders[folder].files for folder in self._folders)
        others = (names.difference(file.name for file in self._run.files) for names in listings)
        places = {place for names in others for place in _places_among(names, self._prefixes)}
        return places and places.difference(thread.place for _, thread in threads_of(self._run))

    def _check_stubs(self, folder: str, members: Members) -> None:
        stubs = [(file, stub) for file, _ in members.values() if (stub := file.summary_as(FileFacts).stub)]
        content = empty_profile(self._metric_of(folder)) if stubs else b""
        for file, (fault, size) in stubs:
            lost = "the file held no whole record: all of this thread's data is gone"
            repair = unsafe(
                "replaced a file that had no whole row with a placeholder", Edit(0, size, content), lost=lost
            )
            effect = "ParaProf shows the thread with no data; pprof prints an error, stops there, and exits 0."
            if fault == "cut":
                rule, message = common_rules.CUT_SHORT, "the file ends inside its first line"
            else:
                rule, message = (
                    common_rules.EMPTY_FILE,
                    "the file is empty" if fault == "empty" else "the file is all NULs or blanks",
                )
            self._findings.flag(rule, message, path=file.path, repair=repair, effect=effect)

    def _check_one_metric(self, members: Members) -> None:
        metrics = Counter(thread.metric.lower() for _, thread in members.values() if thread.metric and thread.timers)
        if len(metrics) < 2:
            return
        usual = next(
            t.metric for _, t in members.values() if t.metric and t.metric.lower() == metrics.most_common(1)[0][0]
        )
        for file, thread in members.values():
            if thread.metric and thread.timers and thread.metric.lower() != usual.lower():
                # Two clocks both give microseconds, as on ranks with and without a GPU.
                is_harmless = is_time(usual) and is_time(thread.metric)
                self._findings.flag(
                    rules.MIXED_METRICS,
                    f"it measures {thread.metric}, and the files beside it {usual}",
                    path=file.path,
                    repair=None if is_harmless else set_aside(self._run, file, "other-metric"),
                    severity=Severity.NOTE if is_harmless else None,
                )

    def _check_groups(self, members: Members) -> None:
        """pprof crashes if the files that it reads first have no GROUP, and a later one has."""
        files = [file for file, thread in map(members.__getitem__, sorted(members)) if thread.timers]
        first = list(takewhile(lambda file: not file.summary_as(FileFacts).has_groups, files))
        for file in first if len(first) < len(files) else ():
            # The places of its rows hold only once its other faults are repaired.
            repair = None if any(each.repairs for each in file.diagnoses) else file.summary_as(FileFacts).group_repair
            message = "its timers have no GROUP, though those of later files have"
            self._findings.flag(rules.NOT_FOR_PPROF, message, path=file.path, repair=repair, effect="pprof crashes.")

    def _check_compressed(self) -> None:
        """A run that is compressed whole is only in storage. One that is so in part opens, and lacks those files."""
        if all(paths.base_name(file.path) == file.name for file in self._run.files):
            return
        plain = {file.path for file in self._run.files if paths.base_name(file.path) == file.name}
        for file in self._run.files if plain or self._findings.viewer else ():
            if paths.join(paths.parent(file.path), file.name) not in plain:
                self._findings.flag(
                    container_rules.WRONG_COMPRESSION,
                    "it is compressed, and no viewer unpacks a text profile",
                    path=file.path,
                    severity=Severity.WARNING,
                    effect="Viewers leave this thread out without a warning.",
                    remedy=container_rules.UNPACK_REMEDY,
                    breaks=list(Viewer),
                )

    def _check_unset_node(self) -> set[Place]:
        """Gives the places that the files of node -1 are to have."""
        unset = [member for members in self._folders.values() for place, member in members.items() if place.node < 0]
        if not unset:
            return set()
        on_disk = {place for folder in self._folders for place in self._places_in(folder)}
        has_rank_zero = any(place.node == 0 for members in self._folders.values() for place in members)
        is_free = not any(place.node == 0 for place in on_disk) or self._is_node_half_renamed()
        # The name comes free once the earlier run's rank 0 has been moved out.
        is_awaited = not is_free and not has_rank_zero and self._run.is_whole
        for file, _ in unset:
            repair = None
            if is_free:
                to = paths.join(paths.parent(file.path), paths.base_name(file.path).replace(".-1.", ".0."))
                repair = safe("renamed node -1 to node 0", Move(to))
            elif not is_awaited:
                repair = set_aside(self._run, file, "unset-node")
            message = "its node was never set" + ("" if is_free else ", and there is a rank 0 beside it")
            self._findings.flag(rules.UNSET_NODE, message, path=file.path, repair=repair)
        return {thread.place._replace(node=0) for _, thread in unset} if is_free or is_awaited else set()

    def _is_node_half_renamed(self) -> bool:
        """Did the files of node 0 get that name from a fix that was killed before it had renamed the others?"""
        threads = []
        for folder, members in self._folders.items():
            on_disk = self._places_in(folder)
            if any(place._replace(node=0) in on_disk for place in on_disk if place.node < 0):
                return False
            # A file that was not read, or is from an earlier run, may be of any process.
            if any(place.node == 0 for place in self._places_in(folder, self._prefix) - members.keys()):
                return False
            threads += [thread for _, thread in members.values()]
        others = [thread for thread in threads if thread.place.node >= 0]
        if FINAL_PREFIX in self._prefixes - {self._prefix} and not any(thread.place.node == 0 for thread in others):
            return True
        return processes.are_one_process([thread for thread in threads if thread.place.node < 0], others)

    def _check_dumps(self) -> None:
        if not self._prefix.startswith(("dump", "sel_dump")):
            return
        if FINAL_PREFIX not in self._prefixes and any(self._places_in(each, FINAL_PREFIX) for each in self._folders):
            return
        is_in_folders = self._run.key.path not in self._folders
        breaks = [Viewer.PPROF, Viewer.HATCHET, *([Viewer.PARAPROF] if is_in_folders else [])]
        for file in self._run.files:
            to = paths.join(paths.parent(file.path), paths.base_name(file.path).replace(self._prefix, FINAL_PREFIX, 1))
            repair = Repair(
                Safety.SAFE, "gave dumps the names of final profiles", [Move(to)], (_DUMP_MARK,), viewer_only=True
            )
            message = "there is only this dump, and no final profile"
            can_rename = self._prefix == _DUMP_PREFIX
            self._findings.flag(
                rules.ONLY_DUMPS, message, path=file.path, repair=repair if can_rename else None, breaks=breaks
            )

    def _check_metric_folders(self) -> None:
        run = self._run
        metric_folders = [folder for folder in self._folders if folder != run.key.path]
        if not metric_folders:
            return
        for name in sorted(run.folders[run.key.path].folders) if not run.key.series else ():
            folder = paths.join(run.key.path, name)
            if name.startswith(METRIC_FOLDER_PREFIX) and not self._places_in(folder):
                is_empty = not run.folders[folder].files and not run.folders[folder].folders
                repair = safe("removed the empty metric folder", RemoveEmptyFolder()) if is_empty else None
                self._findings.flag(
                    rules.EMPTY_METRIC_FOLDER, "this folder holds no profile", path=folder, repair=repair
                )
        shown = listed(map(paths.base_name, metric_folders), 3)
        for file, _ in self._folders.get(run.key.path, {}).values():
            message = f"it is next to {shown}, which ParaProf then ignores"
            self._findings.flag(
                rules.SHADOWED_METRICS, message, path=file.path, repair=set_aside(run, file, "shadowing")
            )
        if len(metric_folders) > 1:
            best = max(metric_folders, key=lambda folder: rank_as_clock(self._metric_of(folder)))
            remedy = (
                f"Run pprof, and `profrepair check --for pprof`, inside one of them, such as {paths.base_name(best)}."
            )
            self._findings.flag(
                rules.NOT_FOR_PPROF, f"pprof reads one metric, and does not enter {shown}", remedy=remedy
            )
            self._compare_metric_folders(metric_folders)

    def _compare_metric_folders(self, folders: list[str]) -> None:
        everywhere = {place for folder in folders for place in self._folders[folder]}
        for folder in folders:
            if missing := sorted(everywhere - self._places_in(folder)):
                files = listed(f"{self._prefix}.{place} (rank {place.node})" for place in missing)
                message = f"it lacks {plural(len(missing), 'file')} that another metric has: {files}"
                repair = self._fill(missing, True, [folder])
                self._findings.flag(rules.METRICS_DISAGREE, message, path=folder, repair=repair, breaks=[Viewer.PPROF])
        for place in sorted(everywhere):
            copies = [self._folders[folder][place] for folder in folders if place in self._folders[folder]]
            whole = [(file, thread) for file, thread in copies if not thread.is_partial and not file.marks]
            for file, thread in whole[1:]:
                first_file, first = whole[0]
                if (thread.timers, thread.calls) != (first.timers, first.calls):
                    # TAU writes one metric after another, while other threads run on. CUPTI's counters skip rows.
                    is_possible = place.thread > 0 or self._run.key.series or "CUDA" in f"{first.metric}{thread.metric}"
                    message = (
                        f"it has {plural(thread.timers, 'timer')} and {thread.calls:,.0f} calls, but the same file in "
                        f"{paths.base_name(paths.parent(first_file.path))} has {first.timers:,} and {first.calls:,.0f}"
                    )
                    severity = Severity.WARNING if is_possible else None
                    self._findings.flag(rules.METRICS_DISAGREE, message, path=file.path, severity=severity)

    def _check_what_hatchet_opens(self) -> None:
        places = {place for members in self._folders.values() for place in members}
        if len({(place.node, place.thread) for place in places}) < len(places):
            remedy = "Give it a folder with the files of one context."
            self._findings.flag(rules.NOT_FOR_HATCHET, "hatchet cannot tell contexts apart", remedy=remedy)
        if len(places) > 1:
            message = "with pandas 3, hatchet raises a TypeError where threads differ or names have source locations"
            remedy = "Use pandas 2, or first call `pandas.set_option('future.infer_string', False)`."
            self._findings.flag(rules.NOT_FOR_HATCHET, message, remedy=remedy, breaks=[])
        own = {file.path for file in self._run.files}
        waiting, others = [self._run.key.path], []
        while waiting:
            folder = waiting.pop()
            listing = self._run.folders[folder]
            waiting += [paths.join(folder, name) for name in listing.folders if name != STATE_FOLDER]
            others += [paths.join(folder, name) for name in listing.files if name.startswith(f"{FINAL_PREFIX}.")]
        if others := sorted(paths.relative(path, self._run.key.path) for path in others if path not in own):
            remedy = "Move them out of the run's folder, or give the run's own files to `fix --output`."
            message = f"hatchet also opens {listed(others, 3)}, and reads them as part of this run"
            self._findings.flag(rules.NOT_FOR_HATCHET, message, remedy=remedy)

    def _fill(self, places: list[Place], are_lost: bool, folders: list[str] | None = None) -> Repair | None:
        if self._findings.viewer is not Viewer.PPROF or self._findings.has_flagged(rules.UNSET_NODE):
            return None
        if are_lost:
            mark = Mark(MarkKind.LOST, "this thread's file was missing, and this empty one is a placeholder")
        else:
            mark = Mark(MarkKind.ESTIMATED, "this empty profile fills a gap in the numbering, and lowers the means")
        operations = []
        for folder in folders or self._folders:
            content, taken = empty_profile(self._metric_of(folder), mark), self._places_in(folder)
            if not self._run.key.series and any(_DUMP_MARK in file.marks for file in self._run.files):
                # The rest of the dumps are still to be renamed.
                taken |= self._places_in(folder, _DUMP_PREFIX)
            operations += [
                Create(paths.join(folder, f"{self._prefix}.{place}"), content) for place in places if place not in taken
            ]
        return (
            for_viewer(unsafe("filled gaps in the numbering with empty profiles", *operations)) if operations else None
        )


def _places_among(names: Iterable[str], prefixes: Set[str]) -> set[Place]:
    found = filter(None, (split_name(name.removesuffix(".gz")) for name in names))
    return {place for prefix, place in found if prefix in prefixes}
