"""The gzip wrapping of a packed or merged file."""

from dataclasses import replace

from profrepair.core.repairs import Mark, MarkKind, Regzip, safe, unsafe
from profrepair.formats.api.reading import Packing, Reading
from profrepair.formats.tau import container_rules


def check_compression(packing: Packing, reading: Reading, must_be_gzipped: bool, is_content_cut: bool) -> None:
    """Call it last, when the stream has been read to its end."""
    if packing.layers > 1 or (must_be_gzipped and not packing.layers):
        message = f"it is gzipped {packing.layers} times" if packing.layers else "it is not gzipped, as a .ppk must be"
        reading.flag(container_rules.WRONG_COMPRESSION, message, repair=safe("gzipped the file once", Regzip()))
    if packing.damage == "cut" and not is_content_cut:
        # Other bytes after a cut can unpack to the last few bytes of the data, so a whole structure proves nothing.
        doubt = "its gzip checksum was cut off, so its values could not be verified"
        repair = replace(safe("wrote the end of the gzip stream", Regzip()), marks=(Mark(MarkKind.ESTIMATED, doubt),))
        message, effect = (
            "the data is whole, but its gzip checksum is cut off",
            "ParaProf opens it; gzip reports an error.",
        )
        reading.flag(container_rules.BAD_CHECKSUM, message, repair=repair, effect=effect)
    elif packing.damage in ("checksum", "corrupt"):
        doubt = "the file failed its gzip checksum, so any value in it may differ from what was measured"
        repair = unsafe("gzipped the file again, with the data that can be read", Regzip(), estimated=doubt)
        # Any other repair gzips the file anew too, and must not hide this.
        for diagnosis in reading.diagnoses:
            diagnosis.repairs = [replace(each, marks=each.marks + repair.marks) for each in diagnosis.repairs]
        message = "its gzip checksum is wrong" if packing.damage == "checksum" else "its gzip stream is corrupt"
        reading.flag(container_rules.BAD_CHECKSUM, message, repair=repair)
