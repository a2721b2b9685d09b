"""The tables that `nsys stats` prints."""
