"""What a format provides. docs/extending.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from profrepair.core.findings import Viewer
from profrepair.core.pickling import PickledByFields
from profrepair.core.repairs import Mark, MarkKind
from profrepair.formats.api.blocks import Block
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.causes import Cause
from profrepair.formats.api.collector import Collector, Diagnosis
from profrepair.formats.api.common_rules import flag_marks
from profrepair.formats.api.reading import PlaceMarks, Reading, Source, SourceFinder, WithSummary
from profrepair.formats.api.viewer import ViewerProgram


@dataclass(slots=True)
class FileResult(WithSummary, PickledByFields):
    """What is kept of a `Reading`: small, and fit to send between processes."""

    path: str
    name: str
    format: "Format"
    layout: str | None
    diagnoses: tuple[Diagnosis, ...]
    summary: object
    marks: tuple[Mark, ...]
    """Those in the file, and for the rules about a run also those under `.profrepair/`."""
    place_marks: PlaceMarks | None
    spans: list[tuple[int, int]] | None
    checksum: int | None
    is_embedded: bool = False
    """It stands in other text, or shares its file with a profile of another format."""
    digest: str | None = None
    """The file's SHA-256, for a format that keeps its marks aside."""

    @property
    def has_lost_records(self) -> bool:
        return any(each.is_loss for each in self.diagnoses) or any(mark.kind is MarkKind.LOST for mark in self.marks)


class SmallFile(NamedTuple):
    name: str
    content: bytes


@dataclass
class Folder:
    """The names in a folder."""

    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)


class RunKey(NamedTuple):
    path: str
    """What a user calls the run: its folder, or its only file."""
    series: str = ""
    """Tells apart runs of one format that share a folder."""


@dataclass
class Run:
    """The files that make up one profile."""

    key: RunKey
    format: "Format"
    files: list[FileResult]
    """In natural order of their paths."""
    folders: Mapping[str, Folder]
    """The listings of the run's folder and of those below it, by path, among others."""
    is_whole: bool
    """False where the user named only some of the run's files: nothing is missing then."""
    sources: SourceFinder
    beside: Sequence[FileResult] = ()
    """For a run with a series: the files of the run without one in the same folder, if they were read."""


class KernelTime(NamedTuple):
    """All launches of one kernel in one profile. Times are totals in microseconds."""

    name: str
    launches: int
    device_time: float | None
    elapsed_time: float | None = None
    device: str | None = None
    """The name of the device, where the profile gives it."""
    device_number: int | None = None
    line: int | None = None
    """Where the profile's file says so."""
    file: str | None = None
    """The source file of the kernel."""
    longest: float | None = None
    """The time of the longest launch: elapsed, where the profile has elapsed times."""
    grid_widths: tuple[int, int] | None = None
    """The least and the greatest x size of the grid, of all launches or of the first alone."""


@dataclass
class Overview:
    """A run in the terms that all formats share, for expectations and for comparing the profiles of a job."""

    kernels: list[KernelTime] = field(default_factory=list)
    ranks: int | None = None
    """How many processes it has, where the format knows of processes."""
    has_gpu_data: bool = False
    executable: str | None = None
    gpu_processes: int | None = None
    """For a format without `ranks`, of which a job leaves a file for each rank or node: those in this one."""
    may_lack_ranks: bool = False
    """A healthy job's other ranks may have printed nothing, or elsewhere. Another profile's count then wins."""


class Format(ABC):
    """One kind of file. It holds no state, and knows nothing of the disk, the terminal or another format."""

    name: ClassVar[str]
    """As in reports and `--expect-format`. The layouts of one producer share it."""
    is_profile: ClassVar[bool] = True
    """False for what lies beside a profile, such as a job log."""
    gzipped: ClassVar[bool] = False
    """A gzipped file of this format is a profile, and is repaired in place. Any other is an archive."""
    keeps_marks_aside: ClassVar[bool] = False
    """Its marks go under `.profrepair/`."""
    is_tar: ClassVar[bool] = False
    """Its files are tar files. One that it `recognises` is given to it whole, and not unpacked as an archive."""
    is_json: ClassVar[bool] = False
    """Where no format knows the head of a JSON object, `recognises` is asked again, with `LONG_HEAD_BYTES` of it."""
    needs_path: ClassVar[bool] = False
    """Its reader is given `Source.path`, a real file on disk. What is packed or piped is copied there first."""
    is_binary: ClassVar[bool] = False
    """`fix --diff` shows none of its bytes, which mean nothing to a reader and may hold secrets."""
    decoder: ClassVar[str | None] = None
    """The program that alone can read the values of some of its files. See `Reading.decode`."""
    summarises: ClassVar[str | None] = None
    """The format whose printout it is. Where one profile must be picked from a folder, that one wins."""
    added_in: ClassVar[tuple[int, int]] = (1, 0)
    """The release that first read it. Where one profile must be picked from a folder, an older format wins."""
    may_understate_kernels: ClassVar[bool] = False
    """Its kernel times come from a host's clock, so the other profiles of a job can prove them wrong."""
    shows_its_end: ClassVar[bool] = True
    """False for a file that grows while the program runs and has no end marker: it looks whole after a kill."""
    viewers: ClassVar[Sequence[ViewerProgram]] = ()
    """The best first."""
    interim_layouts: ClassVar[Sequence[str]] = ()
    """Layouts that hold a run's state before its end. A viewer is given the final profile beside them."""

    @abstractmethod
    def recognises(self, name: str, head: bytes) -> bool:
        """Is this such a file from its start? `name` counts only where the content is too short to tell."""

    def confirms(self, source: Source) -> bool:
        """For a format that `needs_path`, where the start is not enough: is the file that it `recognises` its own?"""
        return True

    def has_usual_name(self, name: str) -> bool:
        """Is a file of this name surely meant to be one? A walk reports it if it is something else."""
        return False

    def run_of(self, path: str, name: str) -> RunKey:
        return RunKey(path)

    def runs_among(self, files: Sequence[FileResult]) -> Mapping[RunKey, list[FileResult]]:
        """Sort files into runs, keeping their order. By default `run_of` decides; here the content can.

        Files that `run_of` keeps apart are loaded apart, so those that are joined here must share no thread.
        """
        runs: dict[RunKey, list[FileResult]] = {}
        for file in files:
            runs.setdefault(self.run_of(file.path, file.name), []).append(file)
        return runs

    def names_in_the_same_run(self, file: FileResult) -> Sequence[str]:
        """The files beside this one that are read with it, even where the user names only this one."""
        return ()

    def files_to_load(self, run: Run) -> Sequence[FileResult]:
        """Those whose values make up the model."""
        return run.files

    def why_not_loadable(self, run: Run) -> str | None:
        """Where no file gave the run's values: what the user can do. The engine first tries the `decoder`."""
        return None

    def rank_of(self, name: str) -> int | None:
        """The MPI rank that wrote a file, where its name says so."""
        return None

    def is_part_of_a_run(self, folder_name: str) -> bool:
        """Does a folder of this name hold a part of the run above it, which a viewer can show on its own?"""
        return False

    def has_its_own_folder(self, run: Run) -> bool:
        """Did the profiler make the folder of this file? The job's log and other profiles then lie one folder up."""
        return False

    def loads_in_parallel(self, name: str) -> bool:
        """Does a file of this name hold only threads that no other such file in its folder has?"""
        return False

    def check_run(self, run: Run, findings: Collector) -> None:
        """Apply the rules that need more than one file, or the marks under `.profrepair/`."""
        for file in run.files:
            flag_marks(file.path, file.marks, findings)

    def explain_absence(self, path: str, folder: Folder, findings: Collector) -> None:  # noqa: B027
        """Say what a folder holds instead. Called only where a walk found no profile of this format."""

    def overview(self, run: Run) -> Overview:
        return Overview()

    def finish_model(self, run: Run, builder: ProfileBuilder) -> None:
        """Add what is known only when all files are read. By default, a loss in any file concerns every thread."""
        if any(file.has_lost_records for file in run.files):
            for thread in builder.threads.values():
                thread.lost_rows = True

    def causes(self, file: FileResult) -> Sequence[Cause]:
        """For a log: what it says went wrong. There is one cause for each of the file's findings, in their order."""
        return ()

    def tells_of_a_job(self, file: FileResult) -> bool:
        """False where a folder with only such files has nothing worth a report."""
        return True

    def advise_on_kernel_fault(self, runs: Sequence[Run], place: str, findings: Collector) -> None:  # noqa: B027
        """The job's log tells of a kernel fault at `place`. What is flagged replaces the findings of these runs."""


class FileFormat(Format):
    """A format whose files hold nothing else."""

    prefixes_read_together: ClassVar[tuple[str, ...]] = ()
    """Small files whose names begin so are first offered to `parse_together`."""

    def parse_together(
        self, files: Sequence[SmallFile], viewer: Viewer | None
    ) -> Sequence[Callable[[Reading], None] | None]:
        """A shortcut for runs of many small files. For each, a function that gives its reading all that `read` would.

        None leaves a file to be recognised and read in the usual way.
        """
        return [None] * len(files)

    @abstractmethod
    def read(self, source: Source, reading: Reading) -> None:
        """Read to the end, whatever the damage. Raises only `ProfrepairError`, for a refusal."""


class Hit(NamedTuple):
    """A place in a block where one of a format's key strings stands."""

    key: int
    """An index into `LogFormat.keys`."""
    position: int


class LogReader(Protocol):
    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        """Read the next block, and say whether all of it was this format's, so that no other need look.

        The reader whose format `recognises` the file is fed first, before any search, with None for `hits`.
        """

    def finish(self) -> bool:
        """Say whether the file held this format after all. If not, the reading is dropped."""


class LogFormat(Format):
    """A format that can stand anywhere in other text. All of them share one pass over a file.

    A reader starts at the block before the first that holds one of `keys`, and is fed each one from there on.
    """

    keys: ClassVar[Sequence[bytes]]
    most_hits: ClassVar[int | None] = None
    """Its reader is given only the first so many hits of each key in a block. Making millions takes seconds."""

    def key_strings(self) -> Sequence[bytes]:
        """A format whose keys are costly to load gives them here, not in `keys`."""
        return self.keys

    def recognises(self, name: str, head: bytes) -> bool:
        return False

    @abstractmethod
    def reader(self, source: Source, reading: Reading) -> LogReader:
        """Start a reader, which must leave `source.stream` alone."""
