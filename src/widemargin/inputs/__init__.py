"""Checks what the caller passes, and translates it into one checked-data object."""
