"""What the commands and the report say about data, models and predictions."""

from collections.abc import Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np

from ..io.data.dataset import Dataset
from ..machine.arrays import Array
from .display import Facts
from .options import Validation
from .status import status_line

N_LEADING_FEATURES = 10
MOST_CONFUSION_CLASSES = 200  # beyond which the matrix is too large to read, and is left out


def of_data(data: Dataset) -> Facts:
    assert data.y is not None
    shape = {"n_samples": data.X.shape[0], "n_features": data.X.shape[1]}
    if data.is_regression:
        y = data.y
        spread = {"least": y.min(), "mean": y.mean(), "greatest": y.max(), "deviation": y.std()}
        return shape | {"target": spread}
    names = data.source.label_names
    if names:
        counts = data.y.sum(axis=0)
    else:
        classes, counts = np.unique(data.y, return_counts=True)
        names = classes.tolist()
    sizes = dict(zip(names, counts.tolist(), strict=True))
    return shape | {"classes": sizes}


def problem_names(classes: Sequence[Any], multi_class: str, label_names: Any) -> list[str]:
    """What each row of weights speaks for."""
    if label_names:
        return list(map(str, label_names))
    if len(classes) > 2 and multi_class != "ovo":
        return list(map(str, classes))
    return [f"{second} against {first}" for first, second in combinations(classes, 2)]


def problems_of(data: Dataset, multi_class: str, count: int) -> list[str]:
    """The same for a result that has no classes of its own."""
    assert data.y is not None
    if data.is_regression:
        return list(data.source.target)
    y = data.y if data.weights is None else data.y[data.weights > 0]
    names = problem_names(np.unique(y).tolist(), multi_class, data.source.label_names)
    if len(names) == count:
        return names
    return [f"problem {k + 1}" for k in range(count)]


def count_weights(W: Array) -> int:
    """The features that have a weight in any problem."""
    return int(np.atleast_2d(W).any(axis=0).sum())


def of_model(model: Any) -> Facts:
    certificate = model.certificate_
    margin = {"margin": model.margin_.min()} if hasattr(model, "margin_") else {}
    weights = {"n_weights": count_weights(model.coef_)} if model.l1_ratio else {}
    return {
        "C": model.C_ if hasattr(model, "C_") else model.C,
        "status": certificate.status,
        "gap": certificate.gap,
        "primal": certificate.primal,
        "dual": certificate.dual,
        "route": certificate.route,
        **margin,
        "n_support": len(model.support_),
        **weights,
    }


def fitted(svm: Any, data: Dataset) -> Any:
    groups = {"groups": data.groups} if hasattr(svm, "Cs") else {}
    with status_line(svm.verbose):
        return svm.fit(data.X, data.y, data.weights, **groups)


def _deviations(data: Dataset, columns: Array) -> Array:
    """The weighted standard deviations of these columns."""
    from ..design import as_design

    if len(columns) == 0:
        return np.zeros(0)
    weights = np.ones(data.X.shape[0]) if data.weights is None else data.weights
    rows = np.flatnonzero(weights)

    def of_all_columns(X: Any) -> Array:
        return as_design(X).rows(rows).column_deviations(weights[rows])

    # A sparse X may have millions of empty columns. A dense one may be too large to copy.
    is_sparse = hasattr(data.X, "nnz")
    if is_sparse:
        return of_all_columns(data.X[:, columns])
    return of_all_columns(data.X)[columns]


def leading_features(model: Any, data: Dataset) -> list[Facts]:
    """Ranked by weight times deviation, so that the features' units do not matter."""
    W = np.atleast_2d(model.coef_)
    used = np.flatnonzero(W.any(axis=0))
    effects = W[:, used] * _deviations(data, used)
    if data.is_regression:
        names = list(data.source.target)
    else:
        names = problem_names(model.classes_.tolist(), model.multi_class, data.source.label_names)
    strongest_problem = abs(effects).argmax(axis=0)
    ranking = np.argsort(-abs(effects).max(axis=0), kind="stable")
    return [
        {
            "feature": data.feature(used[j]),
            "for": names[strongest_problem[j]],
            "weight": W[strongest_problem[j], used[j]],
            "times_deviation": effects[strongest_problem[j], j],
        }
        for j in ranking[:N_LEADING_FEATURES]
    ]


def errors(y: Array, predictions: Array) -> Facts:
    """Of a regression, over all these rows together. What is undefined is None."""
    residuals = y - predictions
    mean_square = float(np.mean(residuals**2))
    targets_vary = np.ptp(y) > 0
    both_vary = targets_vary and np.ptp(predictions) > 0
    return {
        "mean_absolute_error": abs(residuals).mean(),
        "root_mean_squared_error": mean_square**0.5,
        "r2": 1 - mean_square / y.var() if targets_vary else None,
        "correlation": np.corrcoef(y, predictions)[0, 1] if both_vary else None,
    }


def _confusion_of_label(name: str, y: Array, predictions: Array) -> Facts:
    is_true = y == 1
    is_predicted = predictions == 1
    return {
        "label": name,
        "both": (is_true & is_predicted).sum(),
        "missed": (is_true & ~is_predicted).sum(),
        "added": (~is_true & is_predicted).sum(),
        "neither": (~is_true & ~is_predicted).sum(),
    }


def confusion(data: Dataset, predictions: Array) -> list[Facts]:
    """For each true class, how many of its rows got each prediction."""
    assert data.y is not None
    if data.source.label_names:
        return [
            _confusion_of_label(name, data.y[:, k], predictions[:, k])
            for k, name in enumerate(data.source.label_names)
        ]
    classes, true_codes = np.unique(data.y, return_inverse=True)
    if len(classes) > MOST_CONFUSION_CLASSES:
        return []
    predicted_codes = np.searchsorted(classes, predictions)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (true_codes, predicted_codes), 1)
    return [
        {"true_class": label, "predicted": dict(zip(classes.tolist(), row, strict=True))}
        for label, row in zip(classes.tolist(), counts, strict=True)
    ]


def validated(svm: Any, data: Dataset, validation: Validation, progress: bool) -> Any:
    """A result with a score, a gap, and out-of-fold values."""
    from .. import cross_validate, leave_one_out

    keywords = validation.keywords(data)  # which also checks --cv
    if validation.cv == "loo" and validation.n_features is None:
        return leave_one_out(
            svm,
            data.X,
            data.y,
            scoring=validation.scoring,
            sample_weight=data.weights,
            verbose=progress,
        )
    return cross_validate(svm, data.X, data.y, verbose=progress, **keywords)


def of_folds(result: Any) -> Facts:
    """Whether the folds were scored together, and their scores. Leave-one-out has only the one."""
    if not hasattr(result, "scores"):
        return {"pooled": True}
    return {"pooled": result.pooled, "scores": result.scores}


def _joined_labels(names: Sequence[Any], indicators: Array) -> Array:
    """Each row's labels as one text, such as "3,7"."""
    texts = [",".join(map(str, compress(names, row))) for row in indicators]
    return np.array(texts, object)


def columns_by_class(prefix: str, names: Sequence[Any], values: Array) -> list[tuple[str, Array]]:
    return [(f"{prefix}_{name}", column) for name, column in zip(names, values.T, strict=True)]


def prediction_columns(
    data: Dataset, names: Sequence[Any], predictions: Array, decisions: Array | None
) -> list[tuple[str, Array]]:
    """`names` are the classes, or the labels of multilabel predictions.

    A regression has neither those nor `decisions`.
    """
    if predictions.ndim == 2:
        predictions = _joined_labels(names, predictions)
    results = [("prediction", predictions)]
    if decisions is not None and decisions.ndim == 1:
        results.append(("decision", decisions))
    elif decisions is not None:
        results += columns_by_class("decision", names, decisions)
    taken = {name for name, _ in results}
    ids = []
    for name in data.table.ids:
        heading = f"{name}_id" if name in taken else name
        ids.append((heading, data.table.columns[name]))
    return ids + results
