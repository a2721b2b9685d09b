"""ParaProf's packed layout, `.ppk`."""
