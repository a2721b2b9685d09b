"""Makes archives for tests, and compares what is found in them with what is found in a folder."""

import bz2
import dataclasses
import gzip
import io
import lzma
import sys
import tarfile
import zipfile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd.compress}


@dataclasses.dataclass
class Link:
    target: str
    is_hard: bool = False


def members_of(folder, prefix=""):
    """Names with their bytes; None for a folder."""
    return [
        (f"{prefix}{path.relative_to(folder)}", path.read_bytes() if path.is_file() else None)
        for path in sorted(folder.rglob("*"))
    ]


def tar_of(members, compression="", format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for name, content in members:
            header = tarfile.TarInfo(name)
            if content is None:
                header.type = tarfile.DIRTYPE
            elif isinstance(content, Link):
                header.type, header.linkname = tarfile.LNKTYPE if content.is_hard else tarfile.SYMTYPE, content.target
            else:
                header.size = len(content)
            archive.addfile(header, io.BytesIO(content) if header.size else None)
    return COMPRESSORS[compression](buffer.getvalue())


class _Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def zip_of(members, method=zipfile.ZIP_DEFLATED, streamed=False, zip64=False):
    """A streamed zip has each member's size after its data, as CI services write them."""
    buffer = _Pipe() if streamed else io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members:
            info = zipfile.ZipInfo(f"{name}/" if content is None else name)
            info.compress_type = method
            if isinstance(content, Link):
                info.external_attr, content = 0o120777 << 16, content.target.encode()
            with archive.open(info, "w", force_zip64=zip64) as member:
                member.write(content or b"")
    return buffer.getvalue()


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def outcome(report, root):
    """All of a report that must not depend on where the files are, or on how they are packed."""
    findings = [dataclasses.replace(finding, archive=None, needs_output=False) for finding in report.findings]
    records = [*report.profiles, *findings, *report.problems, report.exit_status]
    return [repr(record).replace(str(root), "ROOT") for record in records]
