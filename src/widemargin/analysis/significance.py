"""Which weights are larger than chance would make them."""

import warnings
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from ..estimators.study import Study, require_features, studying
from ..inputs import options
from ..machine.arrays import Array
from ..resampling import shuffles, weight_pvalues
from ..resampling.tasks import Fitter, Quality
from ..resampling.weight_pvalues import PValues, Statistic
from .relabellings import relabellings
from .results import WeightSignificance

TRUSTED_SHARE = 0.9  # of the rows on the margin: with fewer, the analytic method warns
TRIAL_FITS = 50  # relabelled fits by which it checks that
# The weights' sizes have no power if none passes at this level, while their length is less than
# under every relabelling, and at most this share of its median there.
USUAL_LEVEL = 0.05
SHRUNKEN_SHARE = 0.9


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
    pvalues = weight_pvalues.with_trial_fits(pvalues, fitter, study.codes, trials.maps, study.C)
    share = pvalues.support_share or 0.0
    if share < TRUSTED_SHARE:
        warnings.warn(
            "method='analytic' assumes that relabelled fits put every row on the margin, and here "
            f"they put {share:.0%} there, so its p-values may be wrong. Use method='permutation'.",
            stacklevel=3,
        )
    return pvalues


def _warn_if_powerless(pvalues: PValues, length: float) -> None:
    """It looks at the length of w alone, and not at what the other statistic would find."""
    null_lengths = pvalues.lengths
    assert null_lengths is not None
    could_pass = 1 / (1 + len(null_lengths)) <= USUAL_LEVEL
    if not could_pass or pvalues.familywise.min() <= USUAL_LEVEL:
        return
    usual_length = np.median(null_lengths)
    if 0 < length < min(null_lengths.min(), SHRUNKEN_SHARE * usual_length):
        warnings.warn(
            "statistic='weight' has no power here. The true labels are easier to fit, so their "
            f"weights are only {length / usual_length:.0%} of the size of relabelled ones, and no "
            "feature stands out. Use statistic='margin', which allows for that.",
            stacklevel=3,
        )


def _warn_if_by_margin(statistic: str) -> None:
    if statistic == "margin":
        warnings.warn(
            "statistic='margin' can have no power under an l1_ratio. A relabelled w may then be "
            "nearly 0, which makes its statistic huge. Use statistic='weight'.",
            stacklevel=3,
        )


def _check_analytic_applies(study: Study, shuffle: Any, blocks: Any, permutations: Any) -> None:
    recipe = study.recipe
    kind = study.coding.kind
    faults = {
        "regression": study.coding.is_regression,
        f"l1_ratio={study.svm.l1_ratio!r}": recipe.penalty.is_sparse,
        "groups": study.groups is not None,
        "blocks": blocks is not None,
        "permutations": permutations is not None,
        "shuffle": shuffle not in ("within", None),
        "fit_intercept=False": not recipe.fit_intercept,
        f"loss={recipe.loss.name!r}": recipe.loss.gives_log_odds,
        "confounds, or steps other than StandardScaler": not study.preparation.only_scales,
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
    confounds: Any = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> WeightSignificance:
    """A p-value for each weight, against the null that the labels have nothing to do with X.

    Parameters
    ----------
    svm, X, y, groups, sample_weight, n_permutations, shuffle, blocks, permutations, \\
random_state, confounds, n_jobs, verbose
        As in `permutation_test`.
    method : {"permutation", "analytic"}, default="permutation"
        "analytic" takes the null distribution of the minimum-norm interpolator, which is the
        SVM's on very wide data. It reports how far that holds, and refuses groups and blocks.
    statistic : {"weight", "margin"}, default="weight"
        ``|w_j|``, or ``|w_j| / |w|^2`` (Gaonkar and Davatzikos). Real labels widen the margin and
        so shrink all weights, so the first loses its power as the signal grows, and warns when it
        has none. Prefer "margin", unless there is an `l1_ratio`. Under `standardize` both are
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
    require_features(svm, "weight_significance")
    with studying(svm, X, y, sample_weight, groups, n_jobs, verbose, confounds) as study:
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
        if study.recipe.penalty.is_sparse:
            _warn_if_by_margin(statistic)
        elif statistic == "weight":
            _warn_if_powerless(pvalues, measure.lengths(true_fit.lines)[0])
        problems = study.plain_problems()
        uncorrected = pvalues.uncorrected[problems]
        return WeightSignificance(
            weights=true_fit.lines[0, problems, :-1],
            pvalues=uncorrected,
            pvalues_fwer=pvalues.familywise[problems],
            pvalues_fdr=false_discovery_control(uncorrected.ravel()).reshape(uncorrected.shape),
            support_share=pvalues.support_share,
            gap=study.review(true_fit.quality, Quality(pvalues.gap)),
            scale=study.reported_scale(measure.scale),
        )
