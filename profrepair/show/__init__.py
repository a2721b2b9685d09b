"""`show`: the terminal view and the page."""
