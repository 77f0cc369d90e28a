"""What the commands and the report say about data, models and predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..io.data.dataset import Dataset
from ..machine.arrays import Array
from .display import Facts

LEADING = 10
MOST_CONFUSED = 200  # classes


def of_data(data: Dataset) -> Facts:
    assert data.y is not None
    if names := data.source.label_names:
        counts = data.y.sum(axis=0)
    else:
        names, counts = (part.tolist() for part in np.unique(data.y, return_counts=True))
    sizes = dict(zip(names, counts, strict=True))
    return {"n_samples": data.X.shape[0], "n_features": data.X.shape[1], "classes": sizes}


def problem_names(classes: Sequence[Any], multi_class: str, label_names: Any) -> list[str]:
    """What each row of weights speaks for."""
    if label_names or (len(classes) > 2 and multi_class != "ovo"):
        return list(map(str, label_names or classes))
    return [
        f"{later} against {first}" for k, first in enumerate(classes) for later in classes[k + 1 :]
    ]


def problems_of(data: Dataset, multi_class: str, count: int) -> list[str]:
    """The same for a result that has no classes of its own."""
    assert data.y is not None
    live = data.y if data.weights is None else data.y[data.weights > 0]
    names = problem_names(np.unique(live).tolist(), multi_class, data.source.label_names)
    return names if len(names) == count else [f"problem {k + 1}" for k in range(count)]


def of_model(model: Any) -> Facts:
    certificate = model.certificate_
    return {
        "C": model.C_ if hasattr(model, "C_") else model.C,
        "status": certificate.status,
        "gap": certificate.gap,
        "primal": certificate.primal,
        "dual": certificate.dual,
        "route": certificate.route,
        "margin": model.margin_.min(),
        "n_support": len(model.support_),
    }


def fitted(svm: Any, data: Dataset) -> Any:
    groups = {"groups": data.groups} if hasattr(svm, "Cs") else {}
    return svm.fit(data.X, data.y, data.weights, **groups)


def leading_features(model: Any, data: Dataset) -> list[Facts]:
    """Ranked by weight times deviation, so that the features' units do not matter."""
    from ..design import as_design

    (used,) = model.coef_.any(axis=0).nonzero()
    X = data.X[:, used] if hasattr(data.X, "nnz") else data.X
    weights = np.ones(X.shape[0]) if data.weights is None else data.weights
    (live,) = weights.nonzero()
    spread = as_design(X).rows(live).column_deviations(weights[live]) if len(used) else np.zeros(0)
    effects = model.coef_[:, used] * (spread if len(spread) == len(used) else spread[used])
    names = problem_names(model.classes_.tolist(), model.multi_class, data.source.label_names)
    strongest = abs(effects).argmax(axis=0)
    return [
        {
            "feature": data.feature(used[j]),
            "for": names[strongest[j]],
            "weight": model.coef_[strongest[j], used[j]],
            "times_deviation": effects[strongest[j], j],
        }
        for j in np.argsort(-abs(effects).max(axis=0), kind="stable")[:LEADING]
    ]


def confusion(data: Dataset, predictions: Array) -> list[Facts]:
    """For each true class, how many of its rows got each prediction."""
    assert data.y is not None
    if names := data.source.label_names:
        cells = {"both": (1, 1), "missed": (1, 0), "added": (0, 1), "neither": (0, 0)}
        return [
            {"label": name} | {key: ((y == a) & (p == b)).sum() for key, (a, b) in cells.items()}
            for name, y, p in zip(names, data.y.T, predictions.T, strict=True)
        ]
    classes, true = np.unique(data.y, return_inverse=True)
    k, given = len(classes), np.searchsorted(classes, predictions)
    if k > MOST_CONFUSED:
        return []
    counts = np.bincount(k * true + given, minlength=k * k).reshape(k, k)
    return [
        {"true_class": label, "predicted": dict(zip(classes.tolist(), row, strict=True))}
        for label, row in zip(classes.tolist(), counts, strict=True)
    ]


def validated(svm: Any, data: Dataset, keywords: dict[str, Any], loo: bool, bars: bool) -> Any:
    """A result with a score, a gap, and out-of-fold values."""
    from .. import cross_validate, leave_one_out

    if not loo or keywords["n_features"] is not None:
        return cross_validate(svm, data.X, data.y, verbose=bars, **keywords)
    own = {name: keywords[name] for name in ("scoring", "sample_weight")}
    return leave_one_out(svm, data.X, data.y, verbose=bars, **own)


def of_folds(result: Any) -> Facts:
    """Whether the folds were scored together, and their scores. Leave-one-out has only the one."""
    if not hasattr(result, "scores"):
        return {"pooled": True}
    return {"pooled": result.pooled, "scores": result.scores}


def prediction_columns(
    data: Dataset, names: Sequence[Any], predictions: Array, decisions: Array
) -> list[tuple[str, Array]]:
    """`names` are the classes, or the labels of multilabel predictions."""
    if predictions.ndim == 2:
        chosen = (
            ",".join(str(n) for n, has in zip(names, row, strict=True) if has)
            for row in predictions
        )
        predictions = np.array(list(chosen), object)
    own = [("prediction", predictions)]
    if decisions.ndim == 1:
        own.append(("decision", decisions))
    else:
        own += [
            (f"decision_{name}", column) for name, column in zip(names, decisions.T, strict=True)
        ]
    taken = {name for name, _ in own}
    ids = [(name + "_id" * (name in taken), data.table.columns[name]) for name in data.table.ids]
    return ids + own
