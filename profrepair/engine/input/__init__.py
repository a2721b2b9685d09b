"""Finds the inputs, unpacks them, and hands each file to its format."""
