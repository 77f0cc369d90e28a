"""Reads data files. Start at `dataset.py`; `registry.py` lists the formats."""
