"""Cross-validation: draw the folds, refit on each, and score them one by one or pooled."""

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from plain.scores import MEANS_OVER_ROWS, OF_PROBABILITIES, OF_THE_MODEL, SCORES, Tested, pool


def folds_of(cv, X, y, groups):
    if groups is None:
        return list(check_cv(cv, y, classifier=True).split(X, y))
    if isinstance(cv, int):
        cv = GroupKFold(cv) if y.ndim == 2 else StratifiedGroupKFold(cv)
    return list(check_cv(cv).split(X, y, groups))


def tests_one_class(y, folds, weights):
    return any(len(np.unique(y[test[weights[test] > 0]], axis=0)) == 1 for _, test in folds)


def with_equal_class_counts(folds, y, weights):
    """Fold f drops each class's surplus, from place f of that class's seeded order onwards."""
    _, codes = np.unique(y, axis=0, return_inverse=True)
    trained = sorted({row for train, _ in folds for row in train if weights[row] > 0})
    in_order = np.random.default_rng(0).permutation(trained)
    dropped = [[] for _ in folds]
    for code in np.unique(codes[in_order]):
        members = in_order[codes[in_order] == code]
        turns = [np.roll(members, -f) for f in range(len(folds))]
        own = [turn[np.isin(turn, train)] for turn, (train, _) in zip(turns, folds, strict=True)]
        least = min(len(rows) for rows in own if len(rows) > 0)
        for rows, gone in zip(own, dropped, strict=True):
            gone.extend(rows[: max(0, len(rows) - least)])
    pairs = zip(folds, dropped, strict=True)
    return [(train[~np.isin(train, gone)], test) for (train, test), gone in pairs]


def rebalanced(folds, y, scoring, *, fit_weights, score_weights, pooled=None, rebalance=None):
    evened = with_equal_class_counts(folds, y, fit_weights)
    if rebalance is None:
        is_poolable = scoring not in MEANS_OVER_ROWS + OF_THE_MODEL and pooled is not False
        keeps_half = all(2 * len(a) >= len(b) for (a, _), (b, _) in zip(evened, folds, strict=True))
        rebalance = is_poolable and keeps_half and tests_one_class(y, folds, score_weights)
    return evened if rebalance else folds


def over_all_classes(values, known, classes, missing):
    """Spread columns for the `known` classes over all `classes`."""
    spread = np.full((len(values), len(classes)), missing)
    spread[:, np.searchsorted(classes, known)] = values
    return spread


def for_both_classes(values, multi_class):
    """A column for each class of a model that saw just two, on the scale of one that saw all."""
    both = np.column_stack([-values, values])
    if multi_class != "ovo":
        return both
    votes = np.column_stack([values <= 0, values > 0]).astype(float)
    return votes + both / (3 * (np.abs(both) + 1))  # SVC's fraction, which breaks ties


def decision_values_of(model, X, classes):
    values = model.decision_function(X)
    if len(classes) == 2:
        return values
    if values.ndim == 1:
        values = for_both_classes(values, model.multi_class)
    return over_all_classes(values, model.classes_, classes, missing=-np.inf)


def answers_of(model, X, y, weights, classes, scoring):
    probabilities = None
    if scoring in OF_PROBABILITIES:
        probabilities = over_all_classes(model.predict_proba(X), model.classes_, classes, 0.0)
    return Tested(
        classes=classes,
        y=y,
        weights=weights,
        predictions=model.predict(X),
        decision_values=decision_values_of(model, X, classes),
        probabilities=probabilities,
        coef=model.coef_,
    )


def refit(model, X, y, folds, scoring, *, fit_weights, score_weights, groups=None):
    """One `Tested` a fold, from a copy of the model that saw only the training rows."""
    classes = np.unique(y)
    answers = []
    for train, test in folds:
        train_groups = None if groups is None else groups[train]
        fitted = clone(model).fit(X[train], y[train], fit_weights[train], train_groups)
        answers.append(answers_of(fitted, X[test], y[test], score_weights[test], classes, scoring))
    return answers


def repeats_of(folds):
    """The folds' positions, in blocks that each test the same rows once; failing that, as one."""
    tested_rows = sorted({row for _, test in folds for row in test})
    repeats = []
    block = []
    for position in range(len(folds)):
        block.append(position)
        if sorted(row for k in block for row in folds[k][1]) == tested_rows:
            repeats.append(block)
            block = []
    if block:
        return [list(range(len(folds)))]
    return repeats


def needs_pooling(answers, scoring):
    if scoring in MEANS_OVER_ROWS or scoring in OF_THE_MODEL:
        return False
    return any(len(np.unique(tested.y, axis=0)) == 1 for tested in answers)


def scores_of(answers, folds, scoring, pooled=None):
    if pooled is None:
        pooled = needs_pooling(answers, scoring)
    if pooled:
        answers = [pool([answers[k] for k in repeat]) for repeat in repeats_of(folds)]
    return np.array([SCORES[scoring](tested) for tested in answers])
