"""The files of a set: where each one goes, and which format's writer writes it."""

from profrepair.formats.acc_time import writer as acc_time
from profrepair.formats.cuda_log.writer import write_log
from profrepair.formats.pgprof.writer import tagged_bytes, text_bytes
from profrepair.formats.tau.text.writer import text_run
from profrepair.model import Profile
from profrepair.workload.choices import Request
from profrepair.workload.log_profile import log_profile
from profrepair.workload.measuring import Measurement
from profrepair.workload.pgi_profiles import acc_time_profile, pgprof_profile
from profrepair.workload.program import source_name
from profrepair.workload.tau_profile import tau_profile
from profrepair.workload.trace_file import trace_file

Files = dict[str, bytes]

MANIFEST = "manifest.json"
TAGGED = "pgprof.out"
# Viewers know these by name, so a second layout goes into a folder of its own.
TEXT = "text/pgprof.out"
LOG = "cuda_profile_0.log"
CSV_LOG = "csv/cuda_profile_0.log"
JOB_OUTPUT = "job.out"
TAU_RUN = "tau"
TRACE = "trace.json"


def top_names(request: Request) -> list[str]:
    """The files and folders that a set has at its top."""
    names = (MANIFEST, source_name(request.workload), TAGGED, TEXT, LOG, CSV_LOG, JOB_OUTPUT, TAU_RUN, TRACE)
    return [name.partition("/")[0] for name in names]


def clean_files(measurement: Measurement) -> Files:
    label, program = measurement.label, measurement.program
    pgprof = pgprof_profile(measurement)
    return {
        # At the end, where it moves no line.
        program.file: f"{program.source()}\n! {label}\n".encode(),
        TAGGED: tagged_bytes(pgprof),
        TEXT: text_bytes(pgprof),
        LOG: write_log(log_profile(measurement, in_full=False), "key-value", generated=label),
        CSV_LOG: write_log(log_profile(measurement, in_full=True), "csv", generated=label),
        JOB_OUTPUT: job_output(measurement, acc_time_profile(measurement)),
        **tau_files(tau_profile(measurement)),
        TRACE: trace_file(measurement),
    }


def job_output(measurement: Measurement, report: Profile, *remarks: str) -> bytes:
    """What the program prints, and then its ACC_TIME report."""
    lines = [measurement.label, *remarks, f" {measurement.program.caption}{measurement.result.value:12.7f}"]
    return "".join(f"{line}\n" for line in lines).encode() + acc_time.write(report)


def tau_files(profile: Profile) -> Files:
    return {f"{TAU_RUN}/{name}": content for name, content in text_run(profile)}
