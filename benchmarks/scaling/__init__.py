"""Fits on disk, on a Dask cluster and on a GPU."""
