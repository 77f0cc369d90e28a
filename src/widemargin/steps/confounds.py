"""`confounds`: each column is regressed on them in the training rows, and that fit is taken off.

The training rows may leave the fit open on the others, as on a site that they lack. Of all the fits
that are equally good, the one nearest to the training mean on those other rows is taken. That
depends only on the span of the confounds, and so not on how their categories are coded.
"""

import numpy as np

from ..design import Design, as_design
from ..design.low_rank import LessLowRank, TextLessLowRank
from ..machine.arrays import EPSILON, Array
from ..model.steps import Residuals
from .covariates import orthonormal, standardised
from .step import Fold, Step, Transformed, step_error

COPIED_WHOLE = 2**18  # entries up to which the residuals are formed, and not kept as X - Z B
# A confound that the others explain but for this share of its length adds nothing to them.
DEPENDENT = 1e-10
# Residuals this small, beside their column's values, are the rounding of a perfect fit.
EXPLAINED = 1e4 * EPSILON
# A combination of the confounds with less of its square on the training rows is 0 on them.
UNSEEN = 1e-12


def _pseudoinverse(Z: Array, weights: Array) -> Array:
    """(k, n): what turns a column into its coefficients under weighted least squares."""
    roots = np.sqrt(weights / weights.sum())
    return np.linalg.pinv(Z * roots[:, None], rcond=DEPENDENT) * roots


def _units(confounds: Array, weights: Array) -> tuple[Array, Array]:
    """Each confound's centre in the training rows; and its factor, which is 0 if it is constant."""
    trained = confounds[weights > 0]
    centre = np.average(confounds, axis=0, weights=weights)
    sizes = np.where(np.ptp(trained, axis=0) > 0, abs(trained - centre).max(axis=0), np.inf)
    return centre, 1 / sizes


def span_of(confounds: Array) -> Array:
    """An orthonormal basis of the confounds and a constant, over all the rows."""
    return orthonormal(np.column_stack([np.ones(len(confounds)), standardised(confounds)]))


def unseen_effects(span: Array, weights: Array) -> Array:
    """An orthonormal basis of the part of the span that is 0 on the training rows."""
    trained = span[weights > 0]
    squares, directions = np.linalg.eigh(trained.T @ trained)
    effects = span @ directions[:, squares < UNSEEN]
    effects[weights > 0] = 0
    return effects


def _basis(confounds: Array, weights: Array) -> Array:
    """A constant, and the confounds that vary in the training rows, standardised there."""
    centre, factors = _units(confounds, weights)
    scaled = (confounds - centre) * factors
    return np.column_stack([np.ones(len(weights)), scaled[:, factors > 0]])


def _settled_basis(confounds: Array, span: Array, weights: Array) -> Array:
    """`_basis`, less what the training rows leave open."""
    Z = _basis(confounds, weights)
    unseen = unseen_effects(span, weights)
    Z[:, 1:] -= unseen @ (unseen.T @ Z[:, 1:])
    return Z


class ConfoundRegression:
    """On one task's training rows. Any design that it is applied to gets its own coefficients."""

    def __init__(self, step: "RemoveConfounds", weights: Array) -> None:
        """`weights` are 0 outside the training rows."""
        self.step = step
        self.weights = weights
        self.Z = _settled_basis(step.confounds, step.span, weights)
        self.pseudoinverse = _pseudoinverse(self.Z, weights)

    def residuals(self, design: Design) -> Design:
        if self.step.has_missing:
            return as_design(self._residuals_of_observed(design.panel(0, design.shape[1])))
        centred, offsets = design.centred()
        B = centred.tdot(self.pseudoinverse)
        residuals = LessLowRank(centred, self.Z, B)
        is_explained = self._is_explained(centred, offsets, B)
        if is_explained.any():  # or a later scaling would blow their rounding up
            residuals = residuals.scaled(np.where(is_explained, 0.0, 1.0))
        if residuals.stored <= COPIED_WHOLE:
            return residuals.gathered()
        if TextLessLowRank.suits(centred):
            as_text = TextLessLowRank(residuals.X, residuals.Z, residuals.B)
            if as_text.keeps_digits(self.weights):
                return as_text
        return residuals

    def _is_explained(self, centred: Design, offsets: Array, B: Array) -> Array:
        """The mask of the columns that are the confounds' own combinations, in training."""
        rows = np.flatnonzero(self.weights)
        probe = np.zeros(len(self.weights))  # a random mean of the rows rules most columns out
        probe[rows] = np.random.default_rng(0).standard_normal(len(rows)) / len(rows)
        residual_sizes = abs(centred.tdot(probe) - probe @ self.Z @ B)
        sizes = abs(offsets) + abs(B).sum(axis=0)
        (suspects,) = np.nonzero((residual_sizes <= EXPLAINED * sizes) & (sizes > 0))
        is_explained = np.zeros(len(sizes), bool)
        if len(suspects):
            theirs = LessLowRank(centred.columns(suspects), self.Z, B[:, suspects])
            low, high = theirs.rows(rows).column_ranges()
            is_explained[suspects] = np.maximum(-low, high) <= EXPLAINED * sizes[suspects]
        return is_explained

    def _residuals_of_observed(self, X: Array) -> Array:
        """A column is regressed on the rows in which it has a value. What is missing stays so."""
        is_missing = np.isnan(X)
        filled = np.where(is_missing, 0, X)
        fitted = self.Z @ (self.pseudoinverse @ filled)
        for j in np.flatnonzero(is_missing[self.weights > 0].any(axis=0)):
            weights = self.weights * ~is_missing[:, j]
            if weights.any():
                Z = _settled_basis(self.step.confounds, self.step.span, weights)
                fitted[:, j] = Z @ (_pseudoinverse(Z, weights) @ filled[:, j])
        return X - fitted

    def fitted(self, design: Design) -> Residuals:
        """Each column's intercept, and its slope on each confound in the confound's own units."""
        confounds = self.step.confounds
        every_row = np.ones(len(confounds))  # as Z has been settled on those without weight too
        Z_from_basis = _pseudoinverse(_basis(confounds, every_row), every_row) @ self.Z
        coefficients = Z_from_basis @ design.tdot(self.pseudoinverse)
        centre, factors = _units(confounds, every_row)
        varies = factors > 0
        slopes = np.zeros((len(factors), design.shape[1]))
        slopes[varies] = coefficients[1:] * factors[varies, None]
        return Residuals(intercepts=coefficients[0] - centre @ slopes, slopes=slopes)


class RemoveConfounds(Step):
    reads_labels = False

    def __init__(self, confounds: Array, has_missing: bool = False) -> None:
        """`has_missing` says whether X holds NaN, for a later step to fill."""
        self.confounds = confounds
        self.span = span_of(confounds)
        self.has_missing = has_missing

    def fit(self, fold: Fold) -> Transformed:
        regression = ConfoundRegression(self, fold.weights)
        rank = round(np.vecdot(regression.pseudoinverse.T, regression.Z).sum())
        if rank >= len(fold.rows):
            fault = f"they explain all {len(fold.rows)} rows exactly. Use fewer confounds."
            raise step_error("Removing the confounds", fold.task.name(0), fault)
        design = fold.design
        return Transformed(
            design=regression.residuals(design),
            fitted=lambda: [regression.fitted(design)],
            copies=self.has_missing,
            transfer=regression.residuals,
        )
