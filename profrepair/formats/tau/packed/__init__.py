"""ParaProf's packed layout, `.ppk`."""

MAGIC = b"\0P\0P\0K"
