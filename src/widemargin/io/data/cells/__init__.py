"""What the text of one cell means: a name, a number or a label."""
