"""Which features, or which of their weights, are beyond chance."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.base import clone

from ..inputs import options
from ..machine.arrays import Array
from ..model.fits import Quality
from ..model.steps import sources
from ..resampling import association, weight_pvalues
from ..resampling.fitters.assemble import fitter_for, prepared
from ..resampling.shuffles import uniform
from ..resampling.shuffles.draw import Shuffles
from ..resampling.weight_pvalues import PValues, Statistic
from ..steps import covariates
from ..steps.from_sklearn.unfitted import before_choosing_columns, parts_of
from ..tasks.fitter import Fitter
from .results import WeightSignificance
from .setup.keywords import ShuffleKeywords, with_shared_keywords
from .setup.relabellings import USUAL_LEVEL, relabellings
from .setup.study import Study, require_features, studying

TRUSTED_SHARE = 0.9  # of the rows on the margin: with fewer, the analytic method warns
TRIAL_FITS = 50  # relabelled fits by which it checks that
# The weights' sizes have no power if none passes at the usual level, while their length is less
# than under every relabelling, and at most this share of its median there.
SHRUNKEN_SHARE = 0.9


def _analytic_pvalues(
    study: Study, fitter: Fitter, statistic: Statistic, observed: Array, seed: int
) -> PValues:
    centred, _ = study.design.centred()
    design = centred.scaled(1 / statistic.scale)
    Y = study.coding.targets(study.codes)
    pvalues = weight_pvalues.analytically(design, Y, observed, statistic.by_margin)
    trials = uniform.random_sources(np.zeros(len(study.codes), np.intp), TRIAL_FITS, seed)
    pvalues = weight_pvalues.with_trial_fits(pvalues, fitter, study.codes, trials, study.C)
    share = pvalues.support_share or 0.0
    if share < TRUSTED_SHARE:
        warnings.warn(
            "method='analytic' assumes that relabelled fits put every row on the margin, and here "
            f"they put {share:.0%} there, so its p-values may be wrong. Use method='permutation'.",
            stacklevel=4,
        )
    return pvalues


def _by_association(study: Study, drawn: Shuffles, problems: Array) -> tuple[Array, PValues]:
    """Of the columns as the study's steps leave them. One that those drop has a p-value of 1."""
    n, d = study.design.shape
    stage = prepared(study.design, study.plan_at_fixed_C(), study.full_task())
    scheme = drawn.scheme
    strata = np.zeros(n, np.intp) if scheme is None else scheme.strata_of_rows
    confounds = study.preparation.confounds
    n_units = n if scheme is None else len(scheme.strata)
    known = None if confounds is None else covariates.of_confounds(confounds, n_units)
    weighting = study.data.weighting
    # A flip of two classes only turns each group's covariance round, whatever their sizes.
    if drawn.kept_rows is not None and not study.coding.is_binary:
        given = 1.0 if weighting.sample_weight is None else weighting.sample_weight
        weighting = replace(weighting, sample_weight=given * drawn.kept_rows)
    correlations = association.Correlations(stage.design, weighting, strata, known)
    true, pvalues = association.pvalues_of(
        correlations, study.codes, drawn, problems, study.verbose
    )
    columns = sources(stage.fitted_steps, np.arange(stage.design.shape[1]))

    def in_columns_of_X(values: Array, if_dropped: float) -> Array:
        wider = np.full((study.coding.problems, d), if_dropped)
        wider[np.ix_(problems, columns)] = values
        return wider

    uncorrected = in_columns_of_X(pvalues.uncorrected, 1.0)
    familywise = in_columns_of_X(pvalues.familywise, 1.0)
    return in_columns_of_X(true, 0.0), PValues(uncorrected, familywise)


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
            "The statistic 'weight' has no power here. The true labels are easier to fit, so their "
            f"weights are only {length / usual_length:.0%} of the size of relabelled ones, and no "
            "feature stands out. Set the statistic to 'association', or to 'margin', which allows "
            "for that.",
            stacklevel=4,
        )


def _one_vs_rest_if_auto(estimator: Any) -> Any:
    """That is the only coding that the analytic method describes."""
    if getattr(parts_of(estimator).model, "multi_class", None) != "auto":
        return estimator
    copy = clone(estimator)
    parts_of(copy).model.set_params(multi_class="ovr")
    return copy


def _check_analytic_applies(study: Study, statistic: str) -> None:
    shuffle = study.keywords["shuffle"]
    formulation = study.formulation
    kind = study.coding.kind
    faults = {
        "regression": study.coding.is_regression,
        f"l1_ratio={study.svm.l1_ratio!r}": formulation.penalty.is_sparse,
        "groups": study.groups is not None,
        "blocks": study.keywords["blocks"] is not None,
        "permutations": study.keywords["permutations"] is not None,
        "shuffle": shuffle not in ("auto", "within", None),
        "neighbouring rows that are alike": shuffle == "auto" and study.row_order.keeps_stretches,
        "statistic='association'": statistic == "association",
        "fit_intercept=False": not formulation.fit_intercept,
        f"loss={formulation.loss.name!r}": formulation.loss.gives_log_odds,
        "confounds, or steps other than StandardScaler": not study.preparation.only_scales,
        f"multi_class={kind!r}": kind in ("ovo", "crammer_singer"),
        "weights of zero": not formulation.sample_weights(study.full_task()).all(),
    }
    for fault, is_present in faults.items():
        if is_present:
            raise ValueError(
                "method='analytic' describes the interpolator with an intercept, under free "
                f"permutations of all rows, so it is wrong with {fault}. Use method='permutation'."
            )


@with_shared_keywords
def weight_significance(
    svm: Any,
    X: Any,
    y: Any,
    *,
    method: str = "permutation",
    statistic: str | None = None,
    **keywords: Unpack[ShuffleKeywords],
) -> WeightSignificance:
    """A p-value for each feature: does it differ with the labels?

    Parameters
    ----------
    svm, X, y
        As in `cross_validate`.
    method : {"permutation", "analytic"}, default="permutation"
        "analytic" takes the null distribution of the minimum-norm interpolator, which is the
        SVM's on very wide data. It reports how far that holds, and refuses groups and blocks.
        It takes ``multi_class="auto"`` for one-vs-rest.
    statistic : {"association", "weight", "margin"}, default="association"
        "association" is the feature's own correlation with the labels, given the groups and the
        confounds. It says whether the feature differs, and not whether the model needs it. A
        Pipeline's steps come first, up to any that selects by the labels or mixes the columns.
        The others are ``|w_j|`` and ``|w_j| / |w|^2`` (Gaonkar and Davatzikos), in standardised
        units under `standardize`. They test only the null that no feature has any signal. Under
        ``method="analytic"`` the default is "weight".
    **keywords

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
    if statistic is None:
        statistic = "weight" if method == "analytic" else "association"
    options.one_of("statistic", statistic, ("association", "weight", "margin"))
    require_features(svm, "weight_significance")
    if method == "analytic":
        svm = _one_vs_rest_if_auto(svm)
    with studying(svm, X, y, keywords) as study:
        drawn = None
        if method == "analytic":
            _check_analytic_applies(study, statistic)
        else:
            drawn = relabellings(study)
            if drawn.kept_rows is not None and statistic != "association":
                raise ValueError(
                    f"The shuffle 'flip' changes the classes' sizes, which differ within these "
                    f"groups, and with them the statistic {statistic!r}. Set the statistic to "
                    "'association'."
                )
        fitter = fitter_for(study.design, study.plan())
        task = study.full_task()
        true_fit = fitter.fit(task, with_coef=True)
        problems = study.plain_problems()
        measure = Statistic(fitter.column_scale(task), by_margin=statistic == "margin")
        observed = measure.of(true_fit.coef[0])
        correlations = None
        if drawn is None:
            seed = options.seed_from(study.keywords["random_state"])
            pvalues = _analytic_pvalues(study, fitter, measure, observed, seed)
        elif statistic == "association":
            first_steps = before_choosing_columns(svm)
            opened: AbstractContextManager[Study] = nullcontext(study)
            if first_steps is not svm:
                opened = studying(first_steps, X, y, keywords, warns=False)
            with opened as unchosen:
                correlations, pvalues = _by_association(unchosen, drawn, problems)
        else:
            pvalues = weight_pvalues.by_permutation(
                fitter, study.codes, drawn.null, study.C, measure, observed, study.verbose
            )
        is_sparse = study.formulation.penalty.is_sparse
        if statistic == "margin" and is_sparse:
            warnings.warn(
                "The statistic 'margin' can have no power under an L1 penalty. A relabelled w may "
                "then be nearly 0, which makes its statistic huge. Set the statistic to "
                "'association' or 'weight'.",
                stacklevel=3,
            )
        if statistic == "weight" and not is_sparse:
            _warn_if_powerless(pvalues, measure.lengths(true_fit.coef)[0])
        uncorrected = pvalues.uncorrected[problems]
        return WeightSignificance(
            weights=true_fit.coef[0, problems],
            pvalues=uncorrected,
            pvalues_fwer=pvalues.familywise[problems],
            pvalues_fdr=false_discovery_control(uncorrected.ravel()).reshape(uncorrected.shape),
            support_share=pvalues.support_share,
            gap=study.review(true_fit.quality, Quality(pvalues.gap)),
            scale=study.reported_scale(measure.scale),
            statistic=statistic,
            correlations=None if correlations is None else correlations[problems],
            shuffle=None if drawn is None else drawn.kind,
            conditional=drawn is not None and drawn.conditional,
            multi_class=study.reported_coding(true_fit.crammer_singer),
        )
