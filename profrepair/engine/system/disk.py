"""Writing files so that a crash at any moment leaves each one either old or new."""

import contextlib
import fcntl
import glob
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from types import TracebackType

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.repairs import TEMPORARY_SUFFIX


class Staging:
    """Hidden files beside their destinations, and the folders made for them. What is not put in place is removed."""

    def __init__(self) -> None:
        self._temporaries: list[str] = []
        self._made_folders: list[str] = []

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        for path in self._temporaries:
            with contextlib.suppress(OSError):
                os.unlink(path)
        for folder in reversed(self._made_folders):
            with contextlib.suppress(OSError):
                os.rmdir(folder)

    def make_folder(self, folder: str) -> None:
        for missing in reversed([above for above in paths.lineage(folder) if not os.path.isdir(above)]):
            os.makedirs(missing, exist_ok=True)
            self._made_folders.append(missing)

    def reserve(self, destination: str, mode: int = 0o666) -> str:
        folder = paths.parent(destination)
        self.make_folder(folder)
        path = os.path.join(folder, f".{secrets.token_hex(8)}{TEMPORARY_SUFFIX}")
        self._temporaries.append(path)
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
        return path

    def write(
        self, destination: str, pieces: Iterable[bytes], like: str | None = None, mode: int = 0o666
    ) -> tuple[str, str]:
        """The path of the hidden file, and its SHA-256. It gets the owner, group, mode and ACL of `like`."""
        path = self.reserve(destination, 0o600 if like else mode)
        digest = hashlib.sha256()
        with open(path, "wb") as file:
            for piece in pieces:
                digest.update(piece)
                file.write(piece)
            file.flush()
            os.fsync(file.fileno())
        if like:
            _copy_ownership(like, path)
        return path, digest.hexdigest()


def _copy_ownership(original: str, copy: str) -> None:
    status = os.stat(original)
    # Only root may give a file away, but anyone may choose among their own groups.
    for owner in (status.st_uid, -1):
        with contextlib.suppress(OSError):
            os.chown(copy, owner, status.st_gid)
            break
    # Some mounted file systems have no modes to set.
    with contextlib.suppress(OSError):
        shutil.copystat(original, copy)
        os.utime(copy)


def digest_of(path: str) -> str | None:
    """None where there is no such file."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def sync_folder(folder: str) -> None:
    """Make the renames in a folder last through a power cut, where the file system can."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def locked(folder: str, leftovers_in: Iterable[str] = ()) -> Iterator[None]:
    """Keep other profrepair processes out of a run, and clear away the hidden files of one that was killed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ProfrepairError("nothing was changed, because another profrepair is changing it now") from None
        except OSError:
            # NFS and Lustre may have no such locks. Files that change meanwhile are still noticed.
            leftovers_in = ()
        for place in set(leftovers_in):
            for leftover in glob.glob(f".*{TEMPORARY_SUFFIX}", root_dir=place):
                with contextlib.suppress(OSError):
                    os.unlink(os.path.join(place, leftover))
        yield
    finally:
        os.close(descriptor)


def writers_on_this_machine() -> dict[str, int]:
    """The files that are open for writing, with the id of a process that has each. Linux only."""
    writers = {}
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            # The link's own mode shows how the file was opened.
            if os.lstat(link).st_mode & 0o200:
                writers[os.readlink(link)] = int(link.split("/")[2])
    return writers
