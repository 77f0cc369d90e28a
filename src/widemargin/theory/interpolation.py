"""Whether the hard-margin SVM of a data set is its minimum-norm interpolator."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..design import Design
from ..estimators.margins import ON_THE_EDGE
from ..estimators.min_norm import MinNormClassifier
from ..inputs import options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..solvers.gram.tableau import inverse_gram
from .dimensions import estimated_dimensions
from .geometry import angle, checked, hard_margin

TIE = 1e-9  # a leave-one-out margin this close to 1 is 1 but for rounding


@dataclass(frozen=True, eq=False)
class Proliferation:
    """The result of `proliferation`. What the data leaves undefined is None.

    With more than two classes it describes each class against the rest.

    Attributes
    ----------
    holds : bool
        Whether every row is a support vector of the hard-margin SVM, which is then the
        interpolator. For dependent rows, whether all lie on its margin.
    loo_margins : ndarray of shape (n_samples,) or (n_samples, n_classes), or None
        Each row's margin under the interpolator of the others. It needs independent rows.
    breaking_rows : ndarray or None
        The rows with such a margin of 1 or more. They are not the same as the rows that fail to
        be support vectors.
    d_2, d_inf : float or None
        Estimates of the effective dimensions of the rows' distribution, from 4 rows up. n rows
        cannot show that the top eigenvalue is very small, so `d_inf` errs low.
    n_log_n : float
    support_share : float or None
        The share of the rows that lie on the SVM's margin, averaged over the classes.
    angle : float or None
        Between the SVM and the interpolator, in degrees: the largest over the classes.
    shape : tuple
        That of X.
    n_classes : int
    """

    holds: bool
    loo_margins: Array | None
    breaking_rows: Array | None
    d_2: float | None
    d_inf: float | None
    n_log_n: float
    support_share: float | None
    angle: float | None
    shape: tuple[int, int]
    n_classes: int

    def __repr__(self) -> str:
        return "\n".join(textwrap.fill(part, 88, subsequent_indent="  ") for part in self._parts())

    def _parts(self) -> list[str]:
        (n, d), parts = self.shape, []
        if self.n_classes > 2:
            parts.append(f"Each of the {self.n_classes} classes is taken against the rest.")
        if self.holds:
            parts.append(
                f"Proliferation holds: all {n} rows are support vectors, so the hard-margin SVM is "
                "the minimum-norm interpolator."
            )
        elif self.support_share is None:
            parts.append(
                "Proliferation does not hold: no hyperplane separates the classes, so there is no "
                "hard-margin SVM, no share of support vectors and no angle."
            )
        else:
            fit = "interpolator" if self.loo_margins is not None else "least-squares fit"
            away = (
                ""
                if self.angle is None
                else f", and the SVM is {self.angle:.3g} degrees from the {fit}"
            )
            parts.append(
                f"Proliferation does not hold: {self.support_share:.1%} of the {n} rows are "
                f"support vectors{away}."
            )
        if self.loo_margins is None or self.breaking_rows is None:
            cause = f"{n} rows in {d} columns are" if n > d else "rows, to rounding, are"
            parts.append(f"Leave-one-out margins are not defined, because the {cause} dependent.")
        else:
            count = len(self.breaking_rows)
            parts.append(
                f"It needs every leave-one-out margin below 1. The largest is "
                f"{self.loo_margins.max():.3g}"
                + f", and {count} of the rows reach{'es' * (count == 1)} 1" * (count > 0)
                + "."
            )
        if self.d_2 is None or self.d_inf is None:
            return [*parts, "The rows are too few, or too alike, to estimate effective dimensions."]
        return [
            *parts,
            f"The effective dimensions are about {self.d_2:,.0f} (d_2) and {self.d_inf:,.0f} "
            "(d_inf, which errs low). Proliferation is likely once d_inf is well above "
            f"n log n = {self.n_log_n:,.0f}.",
        ]


def _posed(design: Design, fit_intercept: bool) -> Design:
    """The same geometry, centred if that is free, and of a size that cannot overflow."""
    design = design.centred()[0] if fit_intercept else design
    return design.scaled(2.0 ** design.unit_exponent())


def _against_svm(
    X: Any, codes: Array, Y: Array, fit_intercept: bool
) -> tuple[float | None, float | None]:
    """(The share of rows on the SVM's margin, its angle to the interpolator)."""
    svm = hard_margin(X, codes, fit_intercept)
    if svm is None:
        return None, None
    margins = svm.decision_function(X).T * Y
    least = MinNormClassifier(fit_intercept=fit_intercept).fit(X, codes)
    widest = float(np.max([angle(u, v) for u, v in zip(svm.coef_, least.coef_, strict=True)]))
    return float(np.mean(margins <= 1 + ON_THE_EDGE)), None if math.isnan(widest) else widest


def proliferation(X: Any, y: Any, *, fit_intercept: bool = True) -> Proliferation:
    """Whether every row is a support vector, so that the SVM is the minimum-norm interpolator.

    With H the inverse Gram matrix, row i's margin under the interpolator of the other rows is
    ``1 - y_i (H y)_i / H_ii``, and proliferation holds exactly when all of these are below 1.

    Parameters
    ----------
    X, y
        As in `LinearSVM.fit`.
    fit_intercept : bool, default=True

    Returns
    -------
    Proliferation
        Its ``repr`` says what it means.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import proliferation
    >>> X, y = np.random.default_rng(0).standard_normal((30, 1000)), np.arange(30) % 2
    >>> proliferation(X, y).holds, proliferation(X[:, :40], y).holds
    (True, False)
    """
    options.check_flag("fit_intercept", fit_intercept)
    with thread_budget(None):
        X, data = checked(X, y)
        design, Y, (n, d) = _posed(data.design, fit_intercept), np.array(data.signs()), X.shape
        K = design.gram() if n <= d + 1 else None
        H = None if K is None else inverse_gram(K, fit_intercept)
        loo = breaking = None
        if H is not None:
            loo = 1 - Y * (Y @ H) / H.diagonal()
            breaking = np.flatnonzero((loo >= 1 - TIE).any(axis=0))
            loo = loo[0] if len(loo) == 1 else loo.T
        share, widest = _against_svm(X, data.codes, Y, fit_intercept)
        d_2, d_inf = estimated_dimensions(design, K, fit_intercept)
    holds = share == 1 if breaking is None else len(breaking) == 0
    facts = d_2, d_inf, n * math.log(n), share, widest, (n, d), len(data.classes)
    return Proliferation(holds, loo, breaking, *facts)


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
        (n, d), k = X.shape, len(data.classes)
        H = inverse_gram(_posed(data.design, False).gram(), False) if n <= d else None
    if H is None:
        raise ValueError(
            f"The condition needs independent rows, and these {n} rows of {d} columns are "
            "dependent or nearly so. Drop duplicate rows, or use no more rows than columns."
        )
    Z = np.eye(k)[data.codes] - 1 / k
    return bool((Z * (H @ Z) > 0).all())
