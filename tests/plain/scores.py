"""What a model says of its test rows, and each score of that, by scikit-learn's metrics."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn import metrics


@dataclass
class Tested:
    """Test rows and a model's answers. Columns of values follow `classes`, which are all of y's."""

    classes: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    predictions: np.ndarray
    decision_values: np.ndarray
    probabilities: np.ndarray | None
    coef: np.ndarray | None


def pool(folds):
    """The test rows of several folds as one set, which has no one model and so no `coef`."""
    probabilities = None
    if folds[0].probabilities is not None:
        probabilities = np.concatenate([fold.probabilities for fold in folds])
    return Tested(
        classes=folds[0].classes,
        y=np.concatenate([fold.y for fold in folds]),
        weights=np.concatenate([fold.weights for fold in folds]),
        predictions=np.concatenate([fold.predictions for fold in folds]),
        decision_values=np.concatenate([fold.decision_values for fold in folds]),
        probabilities=probabilities,
        coef=None,
    )


def positive_class(classes):
    return 1 if 1 in classes.tolist() else classes[-1]


def of_predictions(metric, tested, **options):
    return metric(tested.y, tested.predictions, sample_weight=tested.weights, **options)


def of_the_positive_class(metric, tested):
    positive = positive_class(tested.classes)
    truth = tested.y == positive
    return metric(truth, tested.predictions == positive, sample_weight=tested.weights)


def of_the_ranking(metric, tested):
    positive = positive_class(tested.classes)
    sign = 1 if positive == tested.classes[1] else -1
    return metric(tested.y == positive, sign * tested.decision_values, sample_weight=tested.weights)


def top_k_accuracy(tested):
    finite = np.nan_to_num(tested.decision_values)
    return metrics.top_k_accuracy_score(
        tested.y, finite, labels=tested.classes, sample_weight=tested.weights
    )


def neg_log_loss(tested):
    return -metrics.log_loss(
        tested.y, tested.probabilities, labels=tested.classes, sample_weight=tested.weights
    )


def neg_brier_score(tested):
    truth = tested.y[:, None] == tested.classes
    squared_errors = ((tested.probabilities - truth) ** 2).sum(axis=1)
    if len(tested.classes) == 2:
        squared_errors /= 2  # scikit-learn counts only the positive class's column
    return -np.average(squared_errors, weights=tested.weights)


def lowest_recall(y, predictions, sample_weight):
    recalls = metrics.recall_score(
        y, predictions, labels=np.unique(y), average=None, sample_weight=sample_weight
    )
    return recalls.min()


def worst_recall(model, X, y, sample_weight=None):
    """A user's own scorer, which is no mean over rows."""
    return lowest_recall(y, model.predict(X), sample_weight)


def shortness(model, X, y, sample_weight=None):
    """A user's own scorer that reads the weights, and so cannot be pooled."""
    return -np.linalg.norm(model.coef_)


SCORES = {
    None: partial(of_predictions, metrics.accuracy_score),
    "accuracy": partial(of_predictions, metrics.accuracy_score),
    "balanced_accuracy": partial(of_predictions, metrics.balanced_accuracy_score),
    "matthews_corrcoef": partial(of_predictions, metrics.matthews_corrcoef),
    "f1_macro": partial(of_predictions, metrics.f1_score, average="macro"),
    "f1_micro": partial(of_predictions, metrics.f1_score, average="micro"),
    "f1": partial(of_the_positive_class, metrics.f1_score),
    "recall": partial(of_the_positive_class, metrics.recall_score),
    "precision": partial(of_the_positive_class, metrics.precision_score),
    "jaccard": partial(of_the_positive_class, metrics.jaccard_score),
    "roc_auc": partial(of_the_ranking, metrics.roc_auc_score),
    "average_precision": partial(of_the_ranking, metrics.average_precision_score),
    "top_k_accuracy": top_k_accuracy,
    "neg_log_loss": neg_log_loss,
    "neg_brier_score": neg_brier_score,
    worst_recall: lambda tested: lowest_recall(tested.y, tested.predictions, tested.weights),
    shortness: lambda tested: -np.linalg.norm(tested.coef),
}
MEANS_OVER_ROWS = [None, "accuracy", "top_k_accuracy", "neg_log_loss", "neg_brier_score"]
OF_PROBABILITIES = ["neg_log_loss", "neg_brier_score"]
OF_RANKINGS = ["roc_auc", "average_precision"]
OF_THE_MODEL = [shortness]
