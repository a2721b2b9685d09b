"""TAU's text layout: a file `profile.N.C.T` for each thread and metric."""
