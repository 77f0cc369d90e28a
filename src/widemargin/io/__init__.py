"""Data files and model files. Nothing here compiles a kernel."""
