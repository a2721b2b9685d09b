"""PGI's pgprof.out."""
