"""Held-out accuracy of the hinge's codings, as the columns for each class grow in number."""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from widemargin import LinearSVM

COLUMNS_PER_CLASS = 0.5, 1, 2, 4, 6, 12
N_CLASSES = 10
N_ROWS = 1000
FEWEST_INFORMATIVE = 5  # columns, which can just hold a corner for each class
SPLITS = StratifiedShuffleSplit(3, train_size=0.7, random_state=0)
MODELS = {
    "LinearSVC": LinearSVC(random_state=0),
    "ovr": LinearSVM(multi_class="ovr"),
    "crammer_singer": LinearSVM(multi_class="crammer_singer"),
    "auto": LinearSVM(),
}

Data = tuple[np.ndarray, np.ndarray]


def digits(d: int) -> Data | None:
    """The leading principal components, if there are so many."""
    X, y = load_digits(return_X_y=True)
    if d > np.linalg.matrix_rank(X):
        return None
    return scale(PCA(d, random_state=0).fit_transform(X)), y


def clusters(d: int) -> Data:
    """Classes that overlap, in columns of which half are noise."""
    return make_classification(
        N_ROWS,
        d,
        n_informative=max(FEWEST_INFORMATIVE, d // 2),
        n_redundant=0,
        n_classes=N_CLASSES,
        n_clusters_per_class=1,
        random_state=0,
    )


def grades(d: int) -> Data:
    """Equal slices of one quantity, so that a middle class has others on both sides."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N_ROWS, d))
    quantity = X[:, :4].sum(axis=1) + rng.standard_normal(N_ROWS) / 2
    ranks = quantity.argsort().argsort()
    return X, ranks * N_CLASSES // N_ROWS


DATA: dict[str, Callable[[int], Data | None]] = {
    "digits": digits,
    "clusters": clusters,
    "grades": grades,
}


def accuracies(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):  # of w = 0, which the accuracy shows
        return {
            name: cross_val_score(model, X, y, cv=SPLITS).mean() for name, model in MODELS.items()
        }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.classes", description=__doc__)
    parser.add_argument("--data", nargs="+", choices=list(DATA), default=list(DATA))
    parser.add_argument("--columns-per-class", nargs="+", type=float, default=COLUMNS_PER_CLASS)
    options = parser.parse_args(arguments)

    print(f"| Data | Columns | {' | '.join(MODELS)} |")
    print("|---" * (2 + len(MODELS)) + "|")
    for name in options.data:
        for ratio in options.columns_per_class:
            d = round(ratio * N_CLASSES)
            data = DATA[name](d)
            if data is not None:
                cells = " | ".join(f"{value:.3f}" for value in accuracies(*data).values())
                print(f"| {name} | {d} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
