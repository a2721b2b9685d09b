"""The defects of TAU's merged, snapshot and packed files."""

from profrepair.core.findings import Rule, Safety, Severity

JUNK_BETWEEN_BLOCKS = Rule(
    name="junk-between-blocks",
    severity=Severity.ERROR,
    summary="There are extra bytes between the blocks of an XML file",
    explanation="TAU itself writes a stray byte with TAU_SUMMARY=1, and people add an XML declaration to stop an "
    "editor's warnings. The repair removes it. What ParaProf copes with, such as an added root element, is a warning.",
    effect="ParaProf loads nothing from the file.",
    remedy="Leave the file as TAU wrote it: it is not meant to be an XML document.",
    fixes=(Safety.SAFE,),
)
BROKEN_XML = Rule(
    name="broken-xml",
    severity=Severity.ERROR,
    summary="An element of an XML file is not well formed, or is cut short",
    explanation="The repair escapes bare `&` and `<`, and joins the tags of a declaration that a line break has split. "
    "Any other damage leaves a mark: the repair closes what is open, and keeps every attribute, definition and row "
    "that is whole. Rows after a large hole belong to no known thread, and dropping those is unsafe.",
    effect="ParaProf loads nothing from the file.",
    remedy="Compare with the original, if there is one.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
UNDECLARED_THREAD = Rule(
    name="undeclared-thread",
    severity=Severity.ERROR,
    summary="A profile belongs to a thread that is never declared",
    explanation="A thread's id is its node, context, thread and process id, so the repair declares it from that. "
    "Where the id is garbled too, the unsafe repair drops the element. Both mark the loss.",
    effect="ParaProf loads nothing from the file.",
    remedy="Keep the `<thread>` elements when editing the file.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    means_lost_data=True,
)
UNDEFINED_ID = Rule(
    name="undefined-id",
    severity=Severity.ERROR,
    summary="A row refers to a name that is never defined",
    explanation="The values are there and their name is gone. The repair defines a name such as "
    "`(undefined timer 7)`, and marks the loss.",
    effect="ParaProf prints one line, and drops the rest of that thread's rows.",
    remedy="Look for the name in another run of the same program.",
    fixes=(Safety.SAFE,),
)
STATISTICS_DISAGREE = Rule(
    name="statistics-disagree",
    severity=Severity.ERROR,
    summary="A merged file's statistics are not those of its threads",
    explanation="The derived blocks at the end hold totals, means and extremes over all threads. They disagree after "
    "rows or threads are lost or changed. The repair derives them again. It marks the loss, unless the stored totals "
    "or the stored means confirm the threads.",
    effect="ParaProf shows the stored means and totals, which do not match the threads.",
    remedy="Compare with the original, if there is one.",
    fixes=(Safety.SAFE,),
)
WRONG_LAST_LINE_END = Rule(
    name="wrong-last-line-end",
    severity=Severity.ERROR,
    summary="An XML file does not end with a plain line feed",
    explanation="ParaProf fails at the very end of a merged or snapshot file whose last line ends in CRLF, or has no "
    "line end. CRLF on the other lines does no harm, so the repair changes only the last one.",
    effect="ParaProf loads nothing from the file.",
    remedy="Copy the file in binary mode, and do not save it from an editor.",
    fixes=(Safety.SAFE,),
)
CONFLICTING_RECORDS = Rule(
    name="conflicting-records",
    severity=Severity.ERROR,
    summary="An XML file holds two versions of a row, a profile or the whole run",
    explanation="Two writes went to one file, or the bytes between two tables are gone. The versions are never added "
    "together. The unsafe repair keeps one, and marks the loss. Where the first write ended before its first row, "
    "dropping it is safe.",
    effect="ParaProf gives no warning, and shows a mixture of the two.",
    remedy="Give each run its own PROFILEDIR, and copy the file again from where it was written.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
MISSING_ROWS = Rule(
    name="missing-rows",
    severity=Severity.ERROR,
    summary="A snapshot or a summary lacks rows, as the rest of the file shows",
    explanation="Snapshots are cumulative, so each has the rows of the one before it. A summary has five or seven "
    "blocks of statistics. Nothing can bring back what is gone: the repair only marks the loss.",
    effect="ParaProf shows what is there as if it were all.",
    remedy="Compare with the original, if there is one.",
    fixes=(Safety.SAFE,),
)
NO_FINAL_SNAPSHOT = Rule(
    name="no-final-snapshot",
    severity=Severity.WARNING,
    summary="A snapshot file lacks the state at the program's end",
    explanation="When the program ends, TAU appends a snapshot called `final`, or writes the usual `profile.*` files "
    "beside the snapshots. Here it did neither: the program was killed or is still running, or the file was cut "
    "between two snapshots.",
    effect="ParaProf shows the last snapshot as if it were the whole run.",
    remedy="Let the program end normally.",
)
WRONG_COMPRESSION = Rule(
    name="wrong-compression",
    severity=Severity.ERROR,
    summary="A profile is not compressed as its viewer needs",
    explanation="Browsers and web servers unpack a `.ppk` during a download, or compress it again. The repair gzips it "
    "once, and restores the extension `.ppk`, which ParaProf needs. No viewer unpacks a text profile, which `fix "
    "--output` does. A run whose files are all compressed is reported only with `--for`.",
    effect="ParaProf loads nothing from the file.",
    remedy="Send such files inside a zip or a tar.",
    fixes=(Safety.SAFE,),
)
UNPACK_REMEDY = "Unpack it, or write a plain copy of the run with `fix --output DIR`."
BAD_CHECKSUM = Rule(
    name="bad-checksum",
    severity=Severity.ERROR,
    summary="A gzipped profile fails its checksum, or lacks it",
    explanation="At least one byte has changed, and there is no way to know which. The unsafe repair gzips what can be "
    "read, and leaves a mark that its values are in doubt. Where only the checksum itself is cut off, the repair is "
    "safe, and leaves a mark that the values could not be verified.",
    effect="ParaProf gives no warning, and may show wrong values.",
    remedy="Copy the file again from where it came.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
