"""The model, in formats that other programs read."""
