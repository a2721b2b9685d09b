"""TAU's XML layouts: `tauprofile.xml`, which holds a whole run, and `snapshot.N.C.T`."""
