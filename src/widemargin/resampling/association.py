"""A p-value for each column's own correlation with the labels.

The correlation is partial: both sides are first regressed on the shuffle's strata and on the
confounds. All the relabellings are then one matrix product with X, and need no fit.

The family-wise p-values are Westfall and Young's (1993) step-down ones. A column is compared with
the largest relabelled correlation among those that are no stronger than it, so strong columns cost
weak ones no power. Where no relabelling of a column reaches it, its p-value comes from those of all
the columns together. Only so can a few among thousands pass the false discovery rate.
"""

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..problem.weighting import Weighting
from ..steps import covariates
from ..tasks.batches import progress
from ..tasks.fitter import WEIGHTS_PER_BATCH
from .shuffles.draw import Shuffles
from .weight_pvalues import PValues

TIE = 1e-9  # correlations this close are equal but for rounding
STRATA_AT_ONCE = 64  # whose means are one product with their own rows
EXPLAINED = 1e-9  # a column with this share of its variance left is among the covariates


class Correlations:
    """Of the columns of X with each problem's labels, under the sample weights."""

    def __init__(
        self, design: Design, weighting: Weighting, strata: Array, known: Array | None
    ) -> None:
        """`known` are the columns, beside the strata, that are regressed out."""
        n = design.shape[0]
        weights = np.ones(n) if weighting.sample_weight is None else weighting.sample_weight
        rows = np.flatnonzero(weights)
        self.weighting = weighting
        self.rows = rows
        self.shares = weights[rows] / weights.sum()
        self.strata = np.unique(strata[rows], return_inverse=True)[1]
        known = np.empty((len(rows), 0)) if known is None else known[rows]
        roots = np.sqrt(self.shares)[:, None]
        centred = covariates.centred_within(known, self.strata, self.shares)
        self.basis = covariates.orthonormal(centred * roots) / roots

        self.design, _ = (design if len(rows) == n else design.rows(rows)).centred()
        deviations = self.design.column_deviations(self.shares)
        to_unit_variance = 1 / np.where(deviations > 0, deviations, np.inf)
        unexplained = 1 - self._explained_shares(to_unit_variance)
        unexplained = np.where(unexplained > EXPLAINED, unexplained, np.inf)
        self.factors = to_unit_variance / np.sqrt(unexplained)

    def _explained_shares(self, to_unit_variance: Array) -> Array:
        """Of each column's variance, by the strata and the known columns."""
        design = self.design
        explained = np.zeros(design.shape[1])
        if self.basis.shape[1] > 0:
            projections = design.tdot(self.basis.T * self.shares) * to_unit_variance
            explained += (projections**2).sum(axis=0)
        totals = np.bincount(self.strata, self.shares)
        if len(totals) == 1:
            return explained
        means = design.tdot(self.shares)
        by_stratum = np.argsort(self.strata, kind="stable")
        size = int(np.clip(WEIGHTS_PER_BATCH // design.shape[1], 1, STRATA_AT_ONCE))
        for first in range(0, len(totals), size):
            some = np.arange(first, min(first + size, len(totals)))
            start, stop = self.strata[by_stratum].searchsorted([first, first + size])
            rows = np.sort(by_stratum[start:stop])
            members = (self.strata[rows] == some[:, None]) * self.shares[rows] / totals[some, None]
            offsets = (design.rows(rows).tdot(members) - means) * to_unit_variance
            explained += totals[some] @ offsets**2
        return explained

    def _contrasts(self, labellings: Array) -> Array:
        """(labellings, problems, rows): the targets, or the difference of the two sides' means."""
        coding = self.weighting.coding
        codes = labellings[:, self.rows]
        signs = coding.targets(codes)
        if coding.is_regression:
            return signs / (abs(signs).max() or 1)
        if self.weighting.has_weightless_class:
            weights = self.weighting.sample_weights(labellings, np.ones(labellings.shape))
            signs = signs * (weights[:, None, self.rows] > 0)
        contrasts = np.zeros(signs.shape)
        for sign in (1, -1):
            is_on_side = signs == sign
            total = (is_on_side @ self.shares)[..., None]
            contrasts += sign * is_on_side / np.where(total > 0, total, np.inf)
        return contrasts

    def of(self, labellings: Array) -> Array:
        """(labellings, problems, d)."""
        contrasts = self._contrasts(labellings)
        columns = contrasts.reshape(-1, len(self.rows)).T
        centred = covariates.centred_within(columns, self.strata, self.shares).T
        residuals = centred - (centred * self.shares) @ self.basis @ self.basis.T
        variances = residuals**2 @ self.shares
        varies = variances > EXPLAINED * (centred**2 @ self.shares)
        residuals /= np.sqrt(np.where(varies, variances, np.inf))[:, None]
        correlations = self.design.tdot(np.ascontiguousarray(residuals * self.shares))
        correlations *= self.factors
        return correlations.reshape(*contrasts.shape[:2], -1)


def pvalues_of(
    correlations: Correlations, codes: Array, drawn: Shuffles, problems: Array, verbose: bool
) -> tuple[Array, PValues]:
    """The true correlations of these problems, and their two-sided p-values."""
    true = correlations.of(codes[None])[0, problems]
    sizes = abs(true).ravel()
    weakest_first = np.argsort(sizes, kind="stable")
    thresholds = sizes[weakest_first] - TIE
    maps = drawn.null

    # Each has an entry for each statistic, in the order of `weakest_first`.
    reached_by_own = np.zeros(len(sizes), np.int64)
    reached_by_weaker = np.zeros(len(sizes), np.int64)
    reached_by_any = np.zeros(len(sizes), np.int64)
    numbers_each = correlations.weighting.coding.problems * max(true.shape[1], len(codes))
    size = max(1, WEIGHTS_PER_BATCH // numbers_each)
    with progress("Permutations", len(maps), verbose) as advance:
        for first in range(0, len(maps), size):
            null = correlations.of(codes[maps[first : first + size]])[:, problems]
            null = abs(null).reshape(len(null), -1).take(weakest_first, axis=1)
            reached_by_own += (null >= thresholds).sum(axis=0)
            reached_by_weaker += (np.maximum.accumulate(null, axis=1) >= thresholds).sum(axis=0)
            reached_by_any += null.size - np.sort(null, axis=None).searchsorted(thresholds)
            advance(len(null))

    uncorrected = (1 + reached_by_own) / (1 + len(maps))
    n_varying = len(problems) * np.count_nonzero(correlations.factors)
    pooled = (1 + reached_by_any) / (1 + len(maps) * n_varying)
    if not drawn.exhaustive:  # with every relabelling tried, a column's own p-value is exact
        uncorrected = np.where(reached_by_own == 0, np.minimum(uncorrected, pooled), uncorrected)
    stepped_down = (1 + reached_by_weaker) / (1 + len(maps))
    familywise = np.maximum.accumulate(stepped_down[::-1])[::-1]  # none beats a stronger one
    places = weakest_first.argsort().reshape(true.shape)
    return true, PValues(uncorrected[places], familywise[places])
