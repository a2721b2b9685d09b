"""Worker processes, MPI, and atomic writes to disk."""
