"""Finds an installed viewer, repairs a copy for it, and starts it."""
