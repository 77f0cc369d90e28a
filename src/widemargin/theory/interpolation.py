"""Whether the hard-margin SVM of a data set is its minimum-norm interpolator."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..inputs import options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..model.margins import ON_THE_EDGE
from ..solvers.gram.tableau import inverse_gram
from .dimensions import estimated_dimensions
from .geometry import angle, checked, hard_margin, interpolator_weights, well_scaled

TIE = 1e-9  # a leave-one-out margin this close to 1 is 1 but for rounding
LINE_WIDTH = 88  # of the printed result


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
        paragraphs = [self._verdict(), self._about_loo_margins(), self._about_dimensions()]
        if self.n_classes > 2:
            paragraphs.insert(0, f"Each of the {self.n_classes} classes is taken against the rest.")
        return "\n".join(
            textwrap.fill(paragraph, LINE_WIDTH, subsequent_indent="  ") for paragraph in paragraphs
        )

    def _verdict(self) -> str:
        n = self.shape[0]
        if self.holds:
            return (
                f"Proliferation holds: all {n} rows are support vectors, so the hard-margin SVM is "
                "the minimum-norm interpolator."
            )
        if self.support_share is None:
            return (
                "Proliferation does not hold: no hyperplane separates the classes, so there is no "
                "hard-margin SVM, no share of support vectors and no angle."
            )
        verdict = (
            f"Proliferation does not hold: {self.support_share:.1%} of the {n} rows are "
            "support vectors"
        )
        if self.angle is None:
            return f"{verdict}."
        fit = "least-squares fit" if self.loo_margins is None else "interpolator"
        return f"{verdict}, and the SVM is {self.angle:.3g} degrees from the {fit}."

    def _about_loo_margins(self) -> str:
        if self.loo_margins is None or self.breaking_rows is None:
            n, d = self.shape
            rows = f"{n} rows in {d} columns" if n > d else "rows, to rounding,"
            return f"Leave-one-out margins are not defined, because the {rows} are dependent."
        condition = (
            "It needs every leave-one-out margin below 1. "
            f"The largest is {self.loo_margins.max():.3g}"
        )
        count = len(self.breaking_rows)
        if count == 0:
            return f"{condition}."
        verb = "reaches" if count == 1 else "reach"
        return f"{condition}, and {count} of the rows {verb} 1."

    def _about_dimensions(self) -> str:
        if self.d_2 is None or self.d_inf is None:
            return "The rows are too few, or too alike, to estimate effective dimensions."
        return (
            f"The effective dimensions are about {self.d_2:,.0f} (d_2) and {self.d_inf:,.0f} "
            "(d_inf, which errs low). Proliferation is likely once d_inf is well above "
            f"n log n = {self.n_log_n:,.0f}."
        )


def _compare_with_svm(
    X: Any, codes: Array, Y: Array, fit_intercept: bool
) -> tuple[float | None, float | None]:
    """The hard-margin SVM's share of support vectors, and its angle to the interpolator."""
    svm = hard_margin(X, codes, fit_intercept)
    if svm is None:
        return None, None
    margins = svm.decision_function(X).T * Y
    support_share = float(np.mean(margins <= 1 + ON_THE_EDGE))
    interpolators = interpolator_weights(X, codes, fit_intercept)
    angles = [angle(u, v) for u, v in zip(svm.coef_, interpolators, strict=True)]
    has_zero_weights = np.isnan(angles).any()
    return support_share, None if has_zero_weights else max(angles)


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
        n, d = X.shape
        design = well_scaled(data.design, fit_intercept)
        Y = np.array(data.targets())  # a row of +1 and -1 for each binary problem
        may_be_independent = n <= d + 1  # an intercept counts as one more column
        K = design.gram() if may_be_independent else None
        H = None if K is None else inverse_gram(K, fit_intercept)
        support_share, largest_angle = _compare_with_svm(X, data.codes, Y, fit_intercept)
        d_2, d_inf = estimated_dimensions(design, K, centred=fit_intercept)
    if H is None:  # the rows are dependent
        loo_margins = breaking_rows = None
        holds = support_share == 1
    else:
        margins = 1 - Y * (Y @ H) / H.diagonal()
        loo_margins = margins[0] if len(Y) == 1 else margins.T
        breaking_rows = np.flatnonzero(margins.max(axis=0) >= 1 - TIE)
        holds = len(breaking_rows) == 0
    return Proliferation(
        holds=holds,
        loo_margins=loo_margins,
        breaking_rows=breaking_rows,
        d_2=d_2,
        d_inf=d_inf,
        n_log_n=n * math.log(n),
        support_share=support_share,
        angle=largest_angle,
        shape=(n, d),
        n_classes=len(data.classes),
    )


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
