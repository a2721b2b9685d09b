"""What Nsight Systems writes and prints, and the databases of nvprof, which hold the same CUPTI records."""

from profrepair.formats.nsight.format import Nsight, NsysStats, NvprofDatabase

FORMATS = (Nsight(), NvprofDatabase(), NsysStats())
