"""The SQLite databases: an export of Nsight Systems, and what nvprof or a late pgprof writes with `-o`."""
