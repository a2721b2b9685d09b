"""Draws conclusions from the model: hot spots, imbalance, stacks and timelines. It does no input or output."""
