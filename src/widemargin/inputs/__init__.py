"""Checks what the caller passes, and translates it into one object: `data.CheckedData`."""
