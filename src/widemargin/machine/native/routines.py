"""The routines of SciPy's BLAS and LAPACK that compiled code calls."""

ROUTINES = {
    "scipy.linalg.cython_blas": (
        *("dsyrk", "dgemm", "dtrsv", "dtrsm"),
        *("ssyrk", "sgemm", "strsv", "strsm"),
    ),
    "scipy.linalg.cython_lapack": ("dpotrf", "spotrf", "dlaqps"),
}


def symbol_of_routine(routine: str) -> str:
    """Code names it, since its address would differ in the next process."""
    return f"widemargin_{routine}"
