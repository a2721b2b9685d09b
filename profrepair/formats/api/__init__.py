"""What a format implements, and what its reader is given."""
