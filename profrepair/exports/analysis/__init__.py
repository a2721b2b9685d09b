"""What a profile says, worked out once for the terminal, the page and the conversions."""
