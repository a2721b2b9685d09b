"""`convert`: writes the model in formats that other programs read."""
