"""Whether the Crammer-Singer SVM of a data set interpolates its one-hot labels."""

from typing import Any

import numpy as np

from ..machine.threads import thread_budget
from ..solvers.gram.tableau import inverse_gram
from .geometry import checked, well_scaled


def multiclass_condition(X: Any, y: Any) -> bool:
    """Whether the hard Crammer-Singer SVM through the origin interpolates the one-hot labels.

    With Z the one-hot labels less 1 / k, the condition is that ``Z * (K^-1 Z)`` is positive in
    every entry (Wang, Muthukumar and Thrampoulidis, 2021). The solution is then ``X' K^-1 Z``.

    Parameters
    ----------
    X, y
        As in `LinearSVM.fit`. The rows must be independent.

    Returns
    -------
    bool

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import theory
    >>> theory.multiclass_condition(np.eye(6), [0, 0, 1, 1, 2, 2])
    True
    """
    with thread_budget(None):
        X, data = checked(X, y)
        n, d = X.shape
        K_inverse = None
        if n <= d:
            K = well_scaled(data.design, fit_intercept=False).gram()
            K_inverse = inverse_gram(K, fit_intercept=False)
    if K_inverse is None:
        raise ValueError(
            f"The condition needs independent rows, and these {n} rows of {d} columns are "
            "dependent or nearly so. Drop duplicate rows, or use no more rows than columns."
        )
    k = len(data.classes)
    one_hot = np.eye(k)[data.codes]
    Z = one_hot - 1 / k
    return bool((Z * (K_inverse @ Z) > 0).all())
