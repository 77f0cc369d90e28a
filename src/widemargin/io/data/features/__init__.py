"""Picks X and the other columns out of an opened data file."""
