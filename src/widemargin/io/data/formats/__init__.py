"""One file a format, each with an `open_file`. `opening.py` chooses among them."""
