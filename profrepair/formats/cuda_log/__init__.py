"""Logs of the command-line profiler in NVIDIA's CUDA and OpenCL drivers, versions 1.4 to 2.0.

A log is warnings, `#` lines, a line of column names, and a row for each kernel launch or copy. Rows are
`key=[ value ]` pairs or CSV. There is no trailer and no count. `TIMESTAMPFACTOR` is kept and never used.
"""

from profrepair.formats.cuda_log.format import CudaLog

FORMATS = (CudaLog(),)
