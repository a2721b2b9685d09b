"""Finds inputs, checks them, applies repairs and keeps backups."""
