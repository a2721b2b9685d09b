"""Rules about inputs as a whole, which no format owns."""

from profrepair.core.findings import Rule, Severity

LINK_NOT_FOLLOWED = Rule(
    name="link-not-followed",
    severity=Severity.NOTE,
    summary="A link points out of the folder, or makes a loop",
    explanation="In a folder, links to files are followed, but links to folders are not: `fix` would otherwise change "
    "files far from the folder that it was given. A link to a folder that is checked anyway is not reported.",
    effect="",
    remedy="To check what is behind a link, name it on the command line.",
)
DAMAGED_ARCHIVE = Rule(
    name="damaged-archive",
    severity=Severity.ERROR,
    summary="An archive or a compressed file is cut or damaged",
    explanation="An upload or a download was interrupted, or the disk was full while it was packed. The members that "
    "are there are checked as usual, but any number may be missing. `fix --output` takes out what is left, and "
    "leaves the mark that `data-lost` reports in the last profile before the damage. A damaged tar or zip "
    "in a folder is a warning if only unrelated files can be read from it. A damaged jar or wheel is a note.",
    effect="tar and unzip fail on it, or leave files out.",
    remedy="Download or pack it again.",
    means_lost_data=True,
)
WRONG_RANK_COUNT = Rule(
    name="wrong-rank-count",
    severity=Severity.ERROR,
    summary="A run has more or fewer ranks than `--expect-ranks` says",
    explanation="A run whose last ranks wrote nothing can look whole, and so can one that was launched on too few. "
    "With `--expect-ranks N`, each profile that records its ranks must have exactly N. The check also fails if no "
    "profile under a path records them. ACC_TIME reports, and formats that are new "
    "since 1.0.0, fail it only under a path with no TAU, pgprof or nvprof profile.",
    effect="A viewer shows the ranks that are there as the whole job.",
    remedy="Look in the job's log for ranks that died, and check how it was launched and what was copied.",
)
NO_EXPECTED_GPU = Rule(
    name="no-expected-gpu",
    severity=Severity.ERROR,
    summary="A job has no GPU data, though `--expect-gpu` asks for it",
    explanation="A profile of a job that never reached the GPU, or whose profiler did not record it, is well formed. "
    "With `--expect-gpu`, each profile must hold GPU data, or be in the same folder as a profile that does.",
    effect="A viewer shows only the host's side of the job.",
    remedy="Check that the job ran on a GPU, and that the profiler was set to record it.",
)
NO_EXPECTED_FORMAT = Rule(
    name="no-expected-format",
    severity=Severity.ERROR,
    summary="A format that `--expect-format` names was not found",
    explanation="A job that should leave two kinds of profile and leaves one would pass. With `--expect-format F`, "
    "each folder and archive on the command line must hold a profile of format F. Single files count together.",
    effect="There is nothing of this format to open.",
    remedy="Check that the profiler ran, and where it wrote its output.",
)
KERNEL_TIME_MISMATCH = Rule(
    name="kernel-time-mismatch",
    severity=Severity.ERROR,
    summary="An ACC_TIME report gives a kernel far less time than another profile of the job measured",
    explanation="Another profile gives one launch ten or more times what the report gives it even as elapsed time, "
    "and nothing shows that they come from different programs or devices. `--kernel-error-ratio` sets the factor. "
    "PGI 14.7 and 14.9 print such reports, and their sums are right. With a later compiler, the two profiles may be of "
    "different runs. Believe the other profile: its times are the device's own. "
    "There is no repair, because a true time cannot be written into a false report.",
    effect="The report's time(us) is false, and the kernel looks too quick to matter.",
    remedy="Use the other profile's times, and check that both are of one run. Only with PGI 14.7 or 14.9: "
    "CUDA_PROFILE=1 makes the report's times right.",
)
KERNEL_TIME_GAP = Rule(
    name="kernel-time-gap",
    severity=Severity.WARNING,
    summary="Two profiles of one job give a kernel different times",
    explanation="One launch takes at least twice as long, and 5 µs more, in one format's profile as in another's. "
    "`--kernel-warning-ratio` sets the factor. This is a note from a factor of 1.5, and where the slower profile may "
    "hold only the other's longest launches. Two profiles of one format are never compared.",
    effect="The kernel's share of the run depends on which profile is opened.",
    remedy="Check that both profiles are of the same run, input and launches. Keep those of other runs in folders "
    "of their own.",
)
