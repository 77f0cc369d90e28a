"""Held-out accuracy of the hinge's codings, as the columns for each class grow in number."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from widemargin import LinearSVM

from .cases import Data, load

COLUMNS_PER_CLASS = 1, 2, 4, 6, 12
MOST_TRAINING_ROWS = 2000
TRAINING_SHARE = 0.7
N_SPLITS = 3
N_CLASSES = 10  # of the generated data
N_ROWS = 1000
FEWEST_INFORMATIVE = 5  # columns, which can just hold a corner for each class
MODELS = {
    "ovr": LinearSVM(multi_class="ovr"),
    "crammer_singer": LinearSVM(multi_class="crammer_singer"),
    "LinearSVC": LinearSVC(random_state=0),
}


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


GENERATED = {"clusters": clusters, "grades": grades}


def with_columns(name: str, columns_per_class: float) -> Data | None:
    """Given data is cut to its leading principal components. None if it has too few."""
    if name in GENERATED:
        return GENERATED[name](round(columns_per_class * N_CLASSES))
    X, y = load(name)
    d = round(columns_per_class * len(np.unique(y)))
    if d >= min(X.shape):
        return None
    return scale(PCA(d, random_state=0).fit_transform(X)), y


def accuracies(X: np.ndarray, y: np.ndarray) -> list[float]:
    n_training = min(MOST_TRAINING_ROWS, int(TRAINING_SHARE * len(y)))
    splits = StratifiedShuffleSplit(N_SPLITS, train_size=n_training, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of w = 0, which the accuracy shows
        return [cross_val_score(model, X, y, cv=splits).mean() for model in MODELS.values()]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.classes", description=__doc__)
    parser.add_argument(
        "data",
        nargs="*",
        default=["digits", *GENERATED],
        help="clusters, grades, or a case or file that `python -m benchmarks` takes",
    )
    parser.add_argument("--columns-per-class", nargs="+", type=float, default=COLUMNS_PER_CLASS)
    options = parser.parse_args(arguments)

    print(f"| Data | Columns a class | {' | '.join(MODELS)} |")
    print("|---" * (2 + len(MODELS)) + "|")
    for name in options.data:
        for ratio in options.columns_per_class:
            data = with_columns(name, ratio)
            if data is not None:
                cells = " | ".join(f"{value:.3f}" for value in accuracies(*data))
                print(f"| {Path(name).stem} | {ratio:g} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
