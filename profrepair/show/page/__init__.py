"""`show --html`: one file that works offline."""
