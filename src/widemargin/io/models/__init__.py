"""Model files: our own format, and the export to LIBLINEAR."""
