"""The routes for many problems at once. One that they leave unproved gets a plain fit."""

from collections.abc import Callable
from typing import NamedTuple

from ...design import Design
from ...machine.arrays import Array
from ...problem.coding import Coding
from ...problem.losses import BoxLoss, Logistic, Loss, SquaredError
from ...problem.pairs import PairProblems
from ...problem.penalty import Penalty
from ..budget import Budget, Settings
from ..crammer_singer.interior import solve as interior
from ..gram import pairs as gram_pairs, size_limits
from ..multinomial import axes


class PairsRoute(NamedTuple):
    name: str
    pays: Callable[[PairProblems, Settings], bool]
    run: Callable[[PairProblems, Array, Budget], gram_pairs.PairAnswers]


# Each entry of K is formed once, and all the pairs share the proof's passes over X.
# Saves 1.5 times on 45 pairs, and 3 times on 300.
PAIRS_ON_GRAM_BLOCKS = PairsRoute("pairs on blocks of K", gram_pairs.pays, gram_pairs.solve)


class ManyFits(NamedTuple):
    """Folds and relabellings of one design."""

    design: Design
    loss: Loss
    coding: Coding
    penalty: Penalty
    settings: Settings
    are_neighbours: bool  # whether they differ in few rows


class ManyFitsRoute(NamedTuple):
    """`resampling.fitters` has a fitter for each."""

    name: str
    pays: Callable[[ManyFits], bool]


def _can_share_work(fits: ManyFits) -> bool:
    return fits.settings.exact and fits.design.gram_is_kernel


def _can_share_gram(fits: ManyFits) -> bool:
    is_out_of_reach = fits.penalty.is_sparse or fits.coding.is_joint
    return _can_share_work(fits) and not is_out_of_reach


def _shared_active_set_pays(fits: ManyFits) -> bool:
    limits = size_limits.NEIGHBOURS if fits.are_neighbours else size_limits.MANY_FITS
    return isinstance(fits.loss, BoxLoss) and _can_share_gram(fits) and limits.pays(fits.design)


def _shared_newton_pays(fits: ManyFits) -> bool:
    limits = size_limits.MANY_LOGISTIC_FITS
    return isinstance(fits.loss, Logistic) and _can_share_gram(fits) and limits.pays(fits.design)


def _shared_axes_pay(fits: ManyFits) -> bool:
    return fits.coding.is_multinomial and _can_share_work(fits) and axes.pays(fits.design)


def _interior_points_pay(fits: ManyFits) -> bool:
    k = fits.coding.n_classes
    return fits.coding.is_crammer_singer and _can_share_work(fits) and interior.pays(fits.design, k)


# One n x n matrix, and an m x m solve for a fold of m rows.
# Saves 5 to 30 times on relabellings.
HELD_OUT_LEAST_SQUARES = ManyFitsRoute(
    "held-out least squares", lambda fits: isinstance(fits.loss, SquaredError)
)
# n^2 d for K, and then n^2 a pivot. Fits that are alike try `gram.tableau` first, and on tall data
# they start from `gram.admm`. Saves 20 to 25 times on relabellings and on a searchlight.
ACTIVE_SET_ON_SHARED_GRAM = ManyFitsRoute("active set on a shared K", _shared_active_set_pays)
# n^2 d for K, and then a few factorisations for each fit. Saves 20 times on relabellings.
NEWTON_ON_SHARED_GRAM = ManyFitsRoute("Newton on a shared K", _shared_newton_pays)
# One eigendecomposition, and then about a hundred compiled passes over the axes for each fit.
MULTINOMIAL_ON_SHARED_AXES = ManyFitsRoute("multinomial on shared axes", _shared_axes_pay)
# One dense copy of X, and then each fit's interior points without Python.
CRAMMER_SINGER_IN_BATCHES = ManyFitsRoute("Crammer-Singer in batches", _interior_points_pay)
# Each from a neighbouring fit, if there is one.
PLAIN_FITS = ManyFitsRoute("plain fits", lambda _: True)
MANY_FITS_ROUTES = (
    HELD_OUT_LEAST_SQUARES,
    ACTIVE_SET_ON_SHARED_GRAM,
    NEWTON_ON_SHARED_GRAM,
    MULTINOMIAL_ON_SHARED_AXES,
    CRAMMER_SINGER_IN_BATCHES,
    PLAIN_FITS,
)


def route_of_many_fits(fits: ManyFits) -> ManyFitsRoute:
    return next(route for route in MANY_FITS_ROUTES if route.pays(fits))
