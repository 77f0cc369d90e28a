"""The routines of SciPy's BLAS and LAPACK that compiled code calls."""

ROUTINES = {
    "scipy.linalg.cython_blas": ("dsyrk", "ssyrk", "dgemm", "sgemm", "dtrsv", "dtrsm"),
    "scipy.linalg.cython_lapack": ("dpotrf", "dlaqps"),
}


def symbol_of_routine(routine: str) -> str:
    """Code names it, since its address would differ in the next process."""
    return f"widemargin_{routine}"
