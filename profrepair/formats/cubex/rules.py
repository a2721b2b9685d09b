"""The rules of `.cubex` files and of Score-P's experiment folders."""

from profrepair.core.findings import Rule, Safety, Severity, Symptom, Viewer

WRONG_TAR_CHECKSUM = Rule(
    name="wrong-tar-checksum",
    severity=Severity.ERROR,
    summary="The tar headers of a .cubex have wrong checksums",
    explanation="Some versions of Cube's writer make every checksum 32 too low. The values are intact, and the safe "
    "repair rewrites the checksums. It does the same where all are wrong in one way and every member is whole. "
    "Otherwise the file was damaged later, so the repair is unsafe and leaves a mark.",
    effect="tar and Python's tarfile refuse the file. ParaProf and pyCubexR 2.1 read it.",
    remedy="Rewrite the checksums, or copy the file again from where it was written.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
MISSING_TAR_END = Rule(
    name="missing-tar-end",
    severity=Severity.ERROR,
    summary="A .cubex lacks the zeros that end a tar archive",
    explanation="The file was cut after its last member. The repair adds the padding and the end blocks. It leaves "
    "a mark only where further members may have followed.",
    effect="ParaProf may hang, and pyCubexR may raise ReadError.",
    remedy="Add the end, and check the disk quota.",
    fixes=(Safety.SAFE,),
    symptom=Symptom("cut", "is cut short", "are cut short"),
)
BYTES_AFTER_TAR_END = Rule(
    name="bytes-after-tar-end",
    severity=Severity.WARNING,
    summary="Other bytes follow the last member of a .cubex",
    explanation="A program's output went into the file, or the file was written over a longer one. The repair puts "
    "the end blocks in their place. It is safe for plain text. Anything else may be part of a profile, so dropping "
    "it is unsafe and leaves a mark.",
    effect="Readers ignore what follows the end blocks, and may fail on what stands in their place.",
    remedy="Keep other output out of the profile's file.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
BROKEN_ANCHOR = Rule(
    name="broken-anchor",
    severity=Severity.ERROR,
    summary="The anchor.xml of a .cubex is missing, damaged or from another run",
    explanation="This member holds all names, the call tree and the locations. Without it the values cannot be "
    "assigned to anything, so there is no repair. The anchor of another run does not help: it numbers the call paths "
    "in its own order.",
    effect="No viewer opens the file.",
    remedy="Copy the file again from where it was written, or profile again.",
    means_lost_data=True,
)
BROKEN_MEMBER = Rule(
    name="broken-member",
    severity=Severity.ERROR,
    summary="The data or the index of a metric is missing or damaged",
    explanation="Each metric of a .cubex has a member with its values, and an index that assigns them to call paths. "
    "One of the two is gone, does not fit the other, or lost or gained bytes. The repair drops what cannot be used, "
    "keeps the other metrics and leaves a mark. It is unsafe where it drops values that may be right, and where it "
    "makes a new index for data that has a row for every call path.",
    effect="ParaProf shows zeros or wrong values for the metric, or hangs. pyCubexR raises an exception.",
    remedy="Copy the file again from where it was written.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    symptom=Symptom("cut", "has lost a metric", "have lost a metric"),
    means_lost_data=True,
)
WRAPPED_COUNTER = Rule(
    name="wrapped-counter",
    severity=Severity.ERROR,
    summary="A counter in a .cubex has negative values, which are stored as huge ones",
    explanation="A hardware counter that goes backwards leaves a value of 2^63 or more. Times and calls are not "
    "affected, so `compare` takes the profile, except with `--metric`. The unsafe repair sets such a value to 0, and "
    "leaves the mark that `estimated-values` reports.",
    effect="Every total of this metric that includes them is wrong.",
    remedy="Distrust this metric. The others are not affected.",
    fixes=(Safety.UNSAFE,),
    symptom=Symptom("values", "has impossible values", "have impossible values"),
    means_lost_data=False,
    spares_times=True,
    spoils_counters=True,
)
UNORDERED_COMPRESSED_ROWS = Rule(
    name="unordered-compressed-rows",
    severity=Severity.WARNING,
    summary="The compressed rows of a metric are not stored in order",
    explanation="Score-P 1.2 can write them so. The file is valid, because a table gives the place of each row, but "
    "ParaProf and pyCubexR ignore that table. The repair stores the same compressed rows in order.",
    effect="ParaProf and hatchet fail, or put values on the wrong call paths with no warning.",
    remedy="Repair the file before you open it in anything but Cube.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.PARAPROF, Viewer.HATCHET),
)
COLLAPSED_CALL_PATHS = Rule(
    name="collapsed-call-paths",
    severity=Severity.NOTE,
    summary="Score-P merged the call paths below its depth limit",
    explanation="All calls deeper than SCOREP_PROFILING_MAX_CALLPATH_DEPTH are counted under a routine named COLLAPSE. "
    "The total is right, but the routines that ran down there seem cheaper than they are.",
    effect="Viewers show a routine COLLAPSE that the program does not have.",
    remedy="Raise SCOREP_PROFILING_MAX_CALLPATH_DEPTH, or filter out the recursive routine.",
)
CUBEX_NOT_FOR_PARAPROF = Rule(
    name="cubex-not-for-paraprof",
    severity=Severity.NOTE,
    summary="ParaProf cannot load all of a valid .cubex",
    explanation="ParaProf knows the format by the ending .cubex, does not unpack a compressed file, fails on some "
    "types of value, and leaves out the GPU's streams. This is reported only with `--for paraprof`. "
    "The repair mends the names.",
    effect="ParaProf loads nothing, or only part of the profile.",
    remedy="Write a run that ParaProf loads whole with `profrepair convert --to tau`.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.PARAPROF,),
)
CUBEX_NOT_FOR_HATCHET = Rule(
    name="cubex-not-for-hatchet",
    severity=Severity.NOTE,
    summary="hatchet or pyCubexR cannot read a valid .cubex",
    explanation="hatchet reads the format through pyCubexR, which needs a call tree with one root and knows only some "
    "types of value. hatchet itself needs two or more locations, and the same number of them in every rank. Several "
    "roots are always reported, the rest only with `--for hatchet`. The repair mends the names of members.",
    effect="hatchet raises an exception, or puts values on the wrong ranks.",
    remedy="Write a TAU run with `profrepair convert --to tau`, and repair that with `fix --unsafe --for hatchet`.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.HATCHET,),
)
EXPERIMENT_WITHOUT_PROFILE = Rule(
    name="experiment-without-profile",
    severity=Severity.ERROR,
    summary="A Score-P experiment folder has no profile",
    explanation="Score-P makes the folder and its scorep.cfg when the program starts, and writes the profile only at "
    "a clean end. The folder's name and any core files tell what happened. Where scorep.cfg asks for no profile in "
    "Cube's format, this is a note.",
    effect="There is nothing to open.",
    remedy="Look for the cause in the job's log, and profile again. Nothing can be recovered.",
    symptom=Symptom("missing", "has no profile beside it", "have no profile beside them"),
)
