"""Why a fit is not certified, and what to do about it."""

CAUSES = {
    "iteration_limit": "it reached max_iter. Raise max_iter, or leave it unset",
    "time_limit": "it reached max_time. Raise max_time, or leave it unset",
    "subgradient": (
        "its epochs ran out, and subgradients close the gap slowly. Raise tol to 1e-2 or so, raise "
        "max_iter, or set the solver to 'auto'"
    ),
    "offset": (
        "the columns' offsets are so large beside their spread that float64 cannot hold the "
        "intercept. The weights are right. Subtract each column's mean from X"
    ),
    "target_offset": (
        "the targets lie so far from 0 beside their spread that float64 cannot hold the intercept. "
        "The weights are right. Subtract their mean from y"
    ),
    "full_tube": (
        "the tube is exactly as wide as the targets' range, so w and the objective are 0 but for "
        "rounding. Lower epsilon"
    ),
    "range": (
        "at the scale of X and C the objective or the multipliers lie outside float64's range. "
        "Rescale X, or turn on standardize"
    ),
    "tol": "tol is below what rounding in float64 allows on this data. Raise tol",
    "rounding": (
        "C times the squared scale of X is so large that rounding in float64 hides the rest. "
        "Lower C, or turn on standardize"
    ),
    "kernel_rounding": (
        "C times the kernel's values is so large that their rounding hides the rest. Use a smaller "
        "C, or compute the kernel in float64 from standardised features"
    ),
}
