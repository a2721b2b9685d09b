"""Compares a new run with its baselines. docs/compare.md states the rules."""
