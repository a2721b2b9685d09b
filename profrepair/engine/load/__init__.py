"""Reads profiles into the model."""
