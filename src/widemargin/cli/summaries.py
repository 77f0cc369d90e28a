"""What the commands and the report say about data, models and predictions."""

from collections.abc import Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np

from ..io.data.dataset import Dataset
from ..machine.arrays import Array
from .wording import Facts

N_LEADING_FEATURES = 10


def data_summary(data: Dataset) -> Facts:
    assert data.y is not None
    shape = {"n_samples": data.X.shape[0], "n_features": data.X.shape[1]}
    if data.is_regression:
        y = data.y
        spread = {"least": y.min(), "mean": y.mean(), "greatest": y.max(), "deviation": y.std()}
        return shape | {"target": spread}
    names = data.source.label_names
    if names:  # y has a column of 0 and 1 for each label
        counts = data.y.sum(axis=0)
    else:
        names, counts = data.classes.tolist(), data.class_sizes
    sizes = dict(zip(names, counts.tolist(), strict=True))
    return shape | {"classes": sizes}


def problems_of(data: Dataset, multi_class: str, count: int) -> list[str]:
    """What each of `count` rows of weights speaks for."""
    assert data.y is not None
    if data.is_regression:
        return list(data.source.target)
    classes = data.classes if data.weights is None else np.unique(data.y[data.weights > 0])
    if data.source.label_names:
        names = list(map(str, data.source.label_names))
    elif len(classes) > 2 and multi_class != "ovo":
        names = list(map(str, classes.tolist()))
    else:
        names = [f"{second} against {first}" for first, second in combinations(classes.tolist(), 2)]
    return names if len(names) == count else [f"problem {k + 1}" for k in range(count)]


def count_weights(W: Array) -> int:
    """The features that have a weight in any problem."""
    return int(np.atleast_2d(W).any(axis=0).sum())


def of_coding(multi_class: str | None) -> Facts:
    """Nothing, unless there are three or more classes."""
    return {} if multi_class in (None, "binary", "multilabel") else {"multi_class": multi_class}


def of_model(model: Any) -> Facts:
    certificate = model.certificate_
    margin = {"margin": model.margin_.min()} if hasattr(model, "margin_") else {}
    weights = {"n_weights": count_weights(model.coef_)} if model.l1_ratio else {}
    return {
        "C": model.C_ if hasattr(model, "C_") else model.C,
        **of_coding(getattr(model, "multi_class_", None)),
        "status": certificate.status,
        "gap": certificate.gap,
        "primal": certificate.primal,
        "dual": certificate.dual,
        "route": certificate.route,
        **margin,
        "n_support": len(model.support_),
        **weights,
    }


def of_folds(result: Any) -> Facts:
    return {"folds": result.folds, "rebalanced": result.rebalanced}


def of_shuffle(result: Any) -> Facts:
    return {"shuffle": result.shuffle, "conditional": result.conditional}


def joined_labels(names: Sequence[Any], indicators: Array) -> Array:
    """Each row's labels as one text, such as "3,7"."""
    texts = [",".join(map(str, compress(names, row))) for row in indicators]
    return np.array(texts, object)


def columns_by_class(prefix: str, names: Sequence[Any], values: Array) -> list[tuple[str, Array]]:
    return [(f"{prefix}_{name}", column) for name, column in zip(names, values.T, strict=True)]


def result_columns(
    names: Sequence[Any], predictions: Array, decisions: Array | None
) -> list[tuple[str, Array]]:
    """`names` are the classes, or the labels of multilabel predictions.

    A regression has neither those nor `decisions`.
    """
    if predictions.ndim == 2:
        predictions = joined_labels(names, predictions)
    results = [("prediction", predictions)]
    if decisions is not None and decisions.ndim == 1:
        results.append(("decision", decisions))
    elif decisions is not None:
        results += columns_by_class("decision", names, decisions)
    return results


def id_columns(data: Dataset, results: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
    """Under headings that the results do not have."""
    taken = dict(results)
    return [
        (f"{name}_id" if name in taken else name, data.table.columns[name])
        for name in data.table.ids
    ]
