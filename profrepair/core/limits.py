"""Limits on input, set well above real use. docs/limits.md states them."""

MIB = 1 << 20

LINE_BYTES = 16 * MIB
"""The longest line. The longest in a real profile is 70 KB."""

WHOLE_FILE_BYTES = 256 * MIB
"""The largest file of a format that is read in one piece, and the largest source file."""

TAG_DEPTH = 200
"""How deep tags may nest."""

TAGS = 1_000_000
"""The opening tags, closing tags and attributes of a pgprof.out, whose tree is held in memory."""

ARCHIVE_DEPTH = 8
"""Archives and compressed files, one inside another. A zip of a gzipped tar counts three."""

EXPANSION_RATIO = 500
EXPANSION_FLOOR_BYTES = 1024 * MIB
"""A packed input may grow to this many times its size, or to the floor if that is more."""

MEMBER_BYTES = 4096
"""What each file and folder in an archive adds to its unpacked size, as a block on disk would."""

MEMBER_HEADER_BYTES = MIB
MEMBER_NAME_BYTES = 4096
MEMBER_FOLDERS = 100
"""The largest header and the longest name of a member, and the most folders in that name."""

REPLAY_BYTES = 256 * MIB
"""How much of a tar in a pipe or in another archive is kept, still packed, in case a link in it points back."""

SPOOL_MEMORY_BYTES = 8 * MIB
"""What is kept of a stream goes from memory to the temporary folder at this size."""

REPORT_ENTRIES = 100_000
"""The regions, kernels and copies of one routine in an ACC_TIME report, and the kernels kept for comparing a job."""
