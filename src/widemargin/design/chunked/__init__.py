"""Dask arrays. Nothing here is imported until one is met.

`grid` is the storage, which makes a task for each chunk; `tiles` is what those tasks run.
"""
