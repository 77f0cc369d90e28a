"""Which weights are larger than chance would make them."""

import warnings
from typing import Any

from scipy.stats import false_discovery_control

from ..estimators.study import Study, studying
from ..inputs import options
from ..machine.arrays import Array
from ..resampling import shuffles, weight_pvalues
from ..resampling.tasks import Fitter, Quality
from ..resampling.weight_pvalues import PValues, Statistic
from .relabellings import relabellings
from .results import WeightSignificance

TRUSTED_SHARE = 0.9  # of the rows on the margin: with fewer, the analytic method warns
TRIAL_FITS = 50  # relabelled fits by which it checks that


def _analytic_pvalues(
    study: Study, fitter: Fitter, statistic: Statistic, observed: Array, seed: int
) -> PValues:
    centred, _ = study.design.centred()
    design = centred.scaled(1 / statistic.scale)
    Y = study.coding.signs(study.codes)
    pvalues = weight_pvalues.analytically(design, Y, observed, statistic.by_margin)
    trials = shuffles.draw(
        study.codes, groups=None, blocks=None, shuffle="within", count=TRIAL_FITS, seed=seed
    )
    share, gap = weight_pvalues.support_share(fitter, study.codes, trials.maps, study.C)
    if share < TRUSTED_SHARE:
        warnings.warn(
            "method='analytic' assumes that relabelled fits put every row on the margin, and here "
            f"they put {share:.0%} there, so its p-values may be wrong. Use method='permutation'.",
            stacklevel=3,
        )
    return pvalues._replace(gap=gap, support_share=share)


def _check_analytic_applies(study: Study, shuffle: Any, blocks: Any, permutations: Any) -> None:
    recipe = study.recipe
    kind = study.coding.kind
    faults = {
        "groups": study.groups is not None,
        "blocks": blocks is not None,
        "permutations": permutations is not None,
        "shuffle": shuffle not in ("within", None),
        "fit_intercept=False": not recipe.fit_intercept,
        f"loss={recipe.loss.name!r}": not recipe.loss.has_margin,
        f"multi_class={kind!r}": kind in ("ovo", "crammer_singer"),
        "weights of zero": not recipe.sample_weights(study.full_task()).all(),
    }
    for fault, is_present in faults.items():
        if is_present:
            raise ValueError(
                "method='analytic' describes the interpolator with an intercept, under free "
                f"permutations of all rows, so it is wrong with {fault}. Use method='permutation'."
            )


def weight_significance(
    svm: Any,
    X: Any,
    y: Any,
    *,
    method: str = "permutation",
    statistic: str = "weight",
    groups: Any = None,
    sample_weight: Any = None,
    n_permutations: int = 1000,
    shuffle: str = "within",
    blocks: Any = None,
    permutations: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> WeightSignificance:
    """A p-value for each weight, against the null that the labels have nothing to do with X.

    Parameters
    ----------
    svm, X, y, groups, sample_weight, n_permutations, shuffle, blocks, permutations, \\
random_state, n_jobs, verbose
        As in `permutation_test`.
    method : {"permutation", "analytic"}, default="permutation"
        "analytic" takes the null distribution of the minimum-norm interpolator, which is the
        SVM's on very wide data. It reports how far that holds, and refuses groups and blocks.
    statistic : {"weight", "margin"}, default="weight"
        ``|w_j|``, or ``|w_j| / |w|^2`` (Gaonkar and Davatzikos). Real labels widen the margin and
        so shrink all weights, which makes the first conservative. Under `standardize` both are
        taken in standardised units.

    Returns
    -------
    WeightSignificance

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import LinearSVM, weight_significance
    >>> X, y = np.random.default_rng(0).standard_normal((40, 500)), np.arange(40) % 2
    >>> X[:, 7] += 3 * y
    >>> np.flatnonzero(weight_significance(LinearSVM(), X, y).pvalues_fwer < 0.05)
    array([7])
    """
    options.one_of("method", method, ("permutation", "analytic"))
    options.one_of("statistic", statistic, ("weight", "margin"))
    with studying(svm, X, y, sample_weight, groups, n_jobs, verbose) as study:
        if method == "analytic":
            _check_analytic_applies(study, shuffle, blocks, permutations)
        else:
            drawn = relabellings(study, n_permutations, shuffle, blocks, permutations, random_state)
        fitter = study.fitter()
        task = study.full_task()
        true_fit = fitter.fit(task, lines=True)
        measure = Statistic(fitter.column_scale(task), by_margin=statistic == "margin")
        observed = measure.of(true_fit.lines[0])
        if method == "analytic":
            seed = options.seed_from(random_state)
            pvalues = _analytic_pvalues(study, fitter, measure, observed, seed)
        else:
            pvalues = weight_pvalues.by_permutation(
                fitter, study.codes, drawn.null, study.C, measure, observed, study.verbose
            )
        problems = study.plain_problems()
        uncorrected = pvalues.uncorrected[problems]
        return WeightSignificance(
            weights=true_fit.lines[0, problems, :-1],
            pvalues=uncorrected,
            pvalues_fwer=pvalues.familywise[problems],
            pvalues_fdr=false_discovery_control(uncorrected.ravel()).reshape(uncorrected.shape),
            support_share=pvalues.support_share,
            gap=study.review(true_fit.quality, Quality(pvalues.gap)),
            scale=measure.scale if svm.standardize else None,
        )
