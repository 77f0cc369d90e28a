"""Relabellings given the confounds (Berrett, Wang, Barber and Samworth, 2020).

A free shuffle also breaks the labels' tie to the confounds, so whatever their removal leaves in X
passes for signal. Here the label is modelled on the confounds, and random pairs of units swap their
labels as that model's likelihood says. A walk leads from the true labels to a hub, and the same
walk backwards from the hub to each copy. The true labels are then one more copy, however little
the walk has mixed.

Under each model, the log-likelihood of unit i with the label of unit j is parameters[i] . labels[j]
plus terms that no swap changes.
"""

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import GammaRegressor, LogisticRegression

from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ...problem.coding import Coding
from ...steps import covariates
from .scheme import Scheme

SWEEPS = 30  # in each of which every unit meets another. More did not add power
# Prior variances of the log-odds. That of all the confounds together grows with the units: on few,
# an overfitted model leaves only a few relabellings likely, and so the test without power. On many,
# shrinking it would loosen the tie that it is there to keep.
CONFOUNDS_VARIANCE_PER_UNIT = 0.2
STRATUM_VARIANCE = 2.0
SPREAD_VARIANCE = 1.0  # the same, of the logarithm of a regression's variance
MOST_ITERATIONS = 10_000  # of a model's fit, which takes some tens
LEAST_UNEXPLAINED = 1e-12  # share of a target's variance, for one that is among the confounds
NUMBERS_AT_ONCE = 2**18


def _log_odds(basis: Array, strata: Array, classes: Array) -> Array:
    """(units, classes - 1): of each class against the first. Each stratum has its intercept."""
    n_units, width = basis.shape
    unit_variance = basis * np.sqrt(n_units)
    slopes = unit_variance * np.sqrt(CONFOUNDS_VARIANCE_PER_UNIT * n_units / width)
    columns = sp.hstack([slopes, covariates.indicators(strata) * np.sqrt(STRATUM_VARIANCE)], "csr")
    model = LogisticRegression(max_iter=MOST_ITERATIONS).fit(columns, classes)
    logits = slopes @ model.coef_[:, :width].T
    if logits.shape[1] > 1:
        logits = logits[:, 1:] - logits[:, :1]
    # An intercept for m units makes the slopes too steep by about m / (m - 1): twice, for pairs.
    return logits * (1 - 1 / np.bincount(strata))[strata, None]


def _gaussian_parameters(basis: Array, strata: Array, targets: Array) -> Array:
    """Those of the target and of its square. Both its mean and its variance follow the basis."""
    centred = covariates.centred_within(targets, strata)
    residuals = centred - basis @ (basis.T @ centred)
    n_units, width = basis.shape
    degrees = max(1, n_units - width - (strata.max() + 1))
    squares = residuals[:, 0] ** 2 * n_units / degrees + LEAST_UNEXPLAINED
    columns = basis * np.sqrt(n_units)
    penalty = width / (n_units * SPREAD_VARIANCE)
    spread = GammaRegressor(alpha=penalty, max_iter=MOST_ITERATIONS).fit(columns, squares)
    variances = spread.predict(columns)[:, None]
    return np.hstack([targets - residuals, np.full_like(targets, -1 / 2)]) / variances


def _model(scheme: Scheme, basis: Array, codes: Array, coding: Coding) -> tuple[Array, Array]:
    """The units' parameters and their labels, with as many columns in each."""
    units = scheme.units
    if coding.is_regression:
        targets = units.means(covariates.standardised(coding.targets(codes).T))
        return _gaussian_parameters(basis, scheme.strata, targets), np.hstack([targets, targets**2])
    own_codes = codes[units.first_rows]
    if not coding.multilabel:
        labels = own_codes[:, None] == np.unique(own_codes)[1:]
        return _log_odds(basis, scheme.strata, own_codes), labels.astype(float)
    labels = np.array([own for own in coding.targets(own_codes) > 0 if 0 < own.mean() < 1])
    parameters = np.hstack([_log_odds(basis, scheme.strata, own) for own in labels])
    return parameters, labels.T.astype(float)


def _pairs(strata: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Disjoint pairs of units, at random within each stratum."""
    shuffled = np.argsort(strata + rng.random(len(strata)))
    in_order = strata[shuffled]
    place_in_stratum = np.arange(len(strata)) - in_order.searchsorted(in_order)
    has_partner = (place_in_stratum[:-1] % 2 == 0) & (in_order[:-1] == in_order[1:])
    (places,) = np.nonzero(has_partner)
    return shuffled[places], shuffled[places + 1]


def _walk(
    sources: Array,
    sweeps: list[tuple[Array, Array]],
    parameters: Array,
    labels: Array,
    rng: np.random.Generator,
) -> None:
    """`sources` has a column for each copy, and is changed in place."""
    for first, second in sweeps:
        checkpoint()
        at_first = sources[first]
        at_second = sources[second]
        differences = labels.take(at_second, axis=0) - labels.take(at_first, axis=0)
        log_odds = np.einsum("pck,pk->pc", differences, parameters[first] - parameters[second])
        swaps = np.tanh(log_odds / 2) > rng.uniform(-1, 1, log_odds.shape)  # with those odds
        moves = swaps * (at_second - at_first)
        sources[first] = at_first + moves
        sources[second] = at_second - moves


def basis_for(scheme: Scheme, confounds: Array) -> Array:
    """Orthonormal columns for the units' confounds, as far as those vary within the strata."""
    columns = scheme.units.means(covariates.of_confounds(confounds, len(scheme.strata)))
    return covariates.orthonormal(covariates.centred_within(columns, scheme.strata))


def sources(
    scheme: Scheme, basis: Array, codes: Array, coding: Coding, count: int, seed: int
) -> Array:
    """(count, units)."""
    parameters, labels = _model(scheme, basis, codes, coding)
    rng = np.random.default_rng(seed)
    sweeps = [_pairs(scheme.strata, rng) for _ in range(SWEEPS)]
    hub = np.arange(len(labels), dtype=np.int32)[:, None]
    _walk(hub, sweeps, parameters, labels, rng)
    copies = np.empty((count, len(labels)), np.int32)
    for some in np.array_split(copies, min(count, 1 + count * labels.size // NUMBERS_AT_ONCE)):
        walked = hub.repeat(len(some), axis=1)
        _walk(walked, sweeps[::-1], parameters, labels, rng)
        some[:] = walked.T
    return copies
