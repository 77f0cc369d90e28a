"""`widemargin compile`: every kernel that the installation lacks, into the cache."""

from typer import echo

from ...io.messages import InputError
from ...machine import progress
from ...machine.native import ahead, cache

NO_FOLDER = "The compiled solvers could not be kept. Set NUMBA_CACHE_DIR to a folder with room."


def run() -> None:
    missing = ahead.missing()
    if not missing:
        echo("Every solver is compiled already.")
        return
    folder = cache.writable_folder()
    if folder is None:
        raise InputError(NO_FOLDER)
    show = progress.watcher()
    done = 0
    for count in ahead.into_cache(missing):
        done += count
        if show:
            show(f"{done} of {len(missing)} kernels")
    if ahead.missing():
        raise InputError(NO_FOLDER)
    echo(f"Compiled {done} kernels into {folder}")
