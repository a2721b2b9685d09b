"""A comparison for the terminal, for CI and as a page."""
