"""What each function of many fits should give for a mix, under the keys of `calls`."""

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.model_selection import LeaveOneOut

from plain.folds import folds_of, rebalanced, refit, scores_of
from plain.models import TIE, Calibrated, Eliminated, Single, Tuned
from plain.preparation import Prepared
from plain.scores import pool


def estimator_of(mix, n_features=None):
    model = Single(mix.C, **mix.settings)
    if n_features is not None:
        model = Eliminated(model, n_features)
    if mix.tuning is not None:
        model = Tuned(model, mix.Cs, rebalance=mix.inner_rebalance, **mix.tuning)
    if mix.probability:
        model = Calibrated(model)
    return model


def prepared(mix, model):
    """The model after the mix's confounds and steps. It takes `table_of(mix)`."""
    if not mix.steps and mix.confounds is None:
        return model
    n_confounds = 0 if mix.confounds is None else mix.confounds.shape[1]
    return Prepared(mix.steps, n_confounds, model)


def model_of(mix):
    return prepared(mix, estimator_of(mix))


def table_of(mix, columns=slice(None)):
    """These columns of X, and then the confounds, which so stay with their rows."""
    X = mix.X[:, columns]
    return X if mix.confounds is None else np.hstack([X, mix.confounds])


def validate(model, mix, X, y, cv, pooled):
    folds = folds_of(cv, X, y, mix.groups)
    weights = {"fit_weights": mix.weights, "score_weights": np.ones(len(y))}
    folds = rebalanced(folds, y, mix.scoring, pooled=pooled, rebalance=mix.rebalance, **weights)
    answers = refit(model, X, y, folds, mix.scoring, groups=mix.groups, **weights)
    scores = scores_of(answers, folds, mix.scoring, pooled)
    result = {
        "score": scores.mean(),
        "scores": scores,
        "decision_values": None,
        "predictions": None,
    }
    tested_rows = np.concatenate([test for _, test in folds])
    if sorted(tested_rows) == list(range(len(y))):
        in_row_order = np.argsort(tested_rows)
        result["decision_values"] = pool(answers).decision_values[in_row_order]
        result["predictions"] = pool(answers).predictions[in_row_order]
    return result


def cross_validate(mix, y=None):
    model = estimator_of(mix, mix.n_features)
    y = mix.y if y is None else y
    return validate(prepared(mix, model), mix, table_of(mix), y, mix.cv, mix.pooled)


def leave_one_out(mix):
    folds = list(LeaveOneOut().split(mix.X))
    result = validate(model_of(mix), mix, table_of(mix), mix.y, folds, pooled=True)
    del result["scores"]
    return result


def pvalues_of(true, null, tie):
    as_good = np.count_nonzero(null >= true - tie, axis=0)
    return (1 + as_good) / (1 + len(null))


def permutation_test(mix):
    score = cross_validate(mix)["score"]
    null = np.array([cross_validate(mix, y)["score"] for y in mix.y[mix.permutations]])
    return {"score": score, "permutation_scores": null, "pvalue": pvalues_of(score, null, TIE)}


def statistic_of(model, statistic):
    sizes = np.abs(model.standardized_coef_)
    if statistic == "weight":
        return sizes
    squared_norms = (sizes**2).sum(axis=1, keepdims=True)
    return np.divide(sizes, squared_norms, out=np.zeros_like(sizes), where=squared_norms > 0)


def weight_significance(mix):
    def fit(y):
        return model_of(mix).fit(table_of(mix), y, mix.weights, mix.groups)

    model = fit(mix.y)
    true = statistic_of(model, mix.statistic)
    null = np.array([statistic_of(fit(y), mix.statistic) for y in mix.y[mix.permutations]])
    tie = TIE * true.max()
    pvalues = pvalues_of(true, null, tie)
    return {
        "coef": model.coef_,
        "pvalues": pvalues,
        "pvalues_fwer": pvalues_of(true, null.max(axis=(1, 2), keepdims=True), tie),
        "pvalues_fdr": false_discovery_control(pvalues.ravel()).reshape(pvalues.shape),
    }


def eliminate_features(mix):
    model = prepared(mix, Eliminated(estimator_of(mix), mix.n_features, mix.step))
    model.fit(table_of(mix), mix.y, mix.weights, mix.groups)
    if not isinstance(model, Prepared):
        return {"support": model.rfe_.support_, "ranking": model.rfe_.ranking_}
    ranking = model.in_first_columns(model.model_.rfe_.ranking_[None])[0].astype(int)
    ranking[ranking == 0] = ranking.max() + 1
    return {"support": ranking == 1, "ranking": ranking}


def searchlight(mix, y=None):
    y = mix.y if y is None else y
    results = [
        validate(model_of(mix), mix, table_of(mix, columns), y, mix.cv, mix.pooled)
        for columns in mix.neighborhoods
    ]
    return {"scores": np.array([result["score"] for result in results])}


def searchlight_test(mix):
    scores = searchlight(mix)["scores"]
    null = np.array([searchlight(mix, y)["scores"] for y in mix.y[mix.permutations]])
    return {
        "scores": scores,
        "pvalues": pvalues_of(scores, null, TIE),
        "pvalues_fwer": pvalues_of(scores, null.max(axis=1, keepdims=True), TIE),
        "null_maxima": null.max(axis=1),
    }


def regularization_path(mix):
    def fit(C):
        return prepared(mix, Single(C, **mix.settings)).fit(table_of(mix), mix.y, mix.weights)

    first = fit(mix.C)
    X = first.columns(table_of(mix)) if isinstance(first, Prepared) else mix.X
    Cs = Single(mix.C, **mix.settings).spread_of_Cs(mix.Cs, X, mix.y, mix.weights)
    models = [fit(C) for C in Cs]
    return {
        "Cs": Cs,
        "coef": np.array([model.coef_ for model in models]),
        "intercept": np.array([model.intercept_ for model in models]),
    }


def linear_svm_cv(mix):
    model = Tuned(Single(mix.C, **mix.settings), mix.Cs, mix.cv, mix.scoring, mix.rebalance)
    model.fit(mix.X, mix.y, mix.weights, mix.groups)
    return {
        "Cs": model.Cs_,
        "scores": model.means_,
        "C": model.C_,
        "coef": model.coef_,
        "intercept": model.intercept_,
    }


def cross_validated_svm(mix):
    return {"score": validate(model_of(mix), mix, mix.X, mix.y, mix.cv, pooled=None)["score"]}
