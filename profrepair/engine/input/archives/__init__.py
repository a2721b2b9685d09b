"""Reads tar and zip archives as if they were folders, one member after another and without unpacking them."""
