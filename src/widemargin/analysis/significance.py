"""Which weights are larger than chance would make them."""

import warnings
from typing import Any

from scipy.stats import false_discovery_control

from ..estimators.study import Study, studying
from ..inputs import options
from ..machine.arrays import Array
from ..problem.coding import MULTI_CLASS
from ..resampling import shuffles, significance
from ..resampling.tasks import Quality
from .results import WeightSignificance

TRUSTED_SHARE = 0.9
TRIAL_FITS = 50  # relabelled fits by which the analytic method checks its assumption


def _analytic(
    study: Study, observed: Array, scale: Array, by_margin: bool, seed: int
) -> significance.PValues:
    design = study.design.centred()[0].scaled(1 / scale)
    Y = study.coding.signs(study.codes)
    single, familywise = significance.analytically(design, Y, observed, by_margin)
    maps = shuffles.draw(study.codes, None, None, "within", TRIAL_FITS, seed).maps
    share, gap = significance.support_share(study.fitter(), study.codes, maps, study.C)
    if share < TRUSTED_SHARE:
        warnings.warn(
            "method='analytic' assumes that relabelled fits put every row on the margin, and here "
            f"they put {share:.0%} there, so its p-values may be wrong. Use method='permutation'.",
            stacklevel=3,
        )
    return significance.PValues(single, familywise, gap, share)


def _refuse_analytic(study: Study, design: dict[str, Any]) -> None:
    weights = study.recipe.own_weights(study.task())
    faults = [name for name, value in design.items() if value is not None]
    faults += ["fit_intercept=False"] * (not study.recipe.fit_intercept)
    faults += ["loss='logistic'"] * (not study.recipe.loss.has_margin)
    faults += [f"multi_class={study.coding.kind!r}"] * (study.coding.kind in MULTI_CLASS[1:])
    faults += ["weights of zero"] * (not weights.all())
    if faults:
        raise ValueError(
            "method='analytic' describes the interpolator with an intercept, under free "
            f"permutations of all rows, so it is wrong with {faults[0]}. Use method='permutation'."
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
            between = None if shuffle == "within" else shuffle
            design = {
                "groups": groups,
                "blocks": blocks,
                "permutations": permutations,
                "shuffle": between,
            }
            _refuse_analytic(study, design)
        else:
            maps = study.shuffles(n_permutations, shuffle, blocks, permutations, random_state).null
        fitter, task, by_margin = study.fitter(), study.task(), statistic == "margin"
        true = fitter.fit(task, lines=True)
        scale = fitter.units(task)
        observed = significance.statistic(true.lines[0], scale, by_margin)
        problems = study.problems()
        if method == "analytic":
            found = _analytic(study, observed, scale, by_margin, options.seed_from(random_state))
        else:
            units = scale, by_margin
            found = significance.by_permutation(
                fitter, study.codes, maps, study.C, observed, units, study.verbose
            )
        single, familywise = found.single[problems], found.familywise[problems]
        discovery = false_discovery_control(single.ravel()).reshape(single.shape)
        return WeightSignificance(
            weights=true.lines[0, problems, :-1],
            pvalues=single,
            pvalues_fwer=familywise,
            pvalues_fdr=discovery,
            support_share=found.support_share,
            gap=study.review(true.quality, Quality(found.gap)),
            scale=scale if svm.standardize else None,
        )
