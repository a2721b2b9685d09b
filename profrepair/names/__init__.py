"""Demangles, shortens and matches the names of routines and kernels."""
