"""A package for each producer: how to recognise, read, check, repair and write its files."""
