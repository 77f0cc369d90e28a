"""Data files in, and model files in and out. Nothing here needs compiled code."""
