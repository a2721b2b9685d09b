"""Options, settings files, and the list of all rules."""
