"""Held-out accuracy of each loss at each C, and the log loss of each way to probabilities."""

import argparse
from pathlib import Path
from typing import Any

from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from widemargin import LinearSVM, LinearSVMCV

from .cases import Data, load

CS = 0.1, 1.0, 10.0, 100.0
MOST_TRAINING_ROWS = 5000
TRAINING_SHARE = 0.7
N_FOLDS = 3  # on which the scores are calibrated
LOSSES = "hinge", "squared_hinge", "logistic"


def split(X: Any, y: Any) -> tuple[Data, Data]:
    n_training = min(MOST_TRAINING_ROWS, int(TRAINING_SHARE * len(y)))
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=n_training, stratify=y, random_state=0
    )
    return (X_train, y_train), (X_test, y_test)


def scores(loss: str, C: float, training: Data, test: Data) -> str:
    """The accuracy, and the log loss. A hinge has probabilities only once it is calibrated."""
    if loss == "logistic":
        model = LinearSVM(C, loss=loss)
    else:
        model = LinearSVMCV([C], loss=loss, cv=N_FOLDS, probability=True)
    model.fit(*training)
    X, y = test
    return f"{model.score(X, y):.3f}, {log_loss(y, model.predict_proba(X)):.2f}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.losses", description=__doc__)
    parser.add_argument(
        "data",
        nargs="*",
        default=["embeddings", "text_tfidf"],
        help="a case or file that `python -m benchmarks` takes",
    )
    parser.add_argument("--losses", nargs="+", choices=LOSSES, default=LOSSES)
    parser.add_argument("--Cs", nargs="+", type=float, default=CS)
    options = parser.parse_args(arguments)

    print(f"| Data | Loss | {' | '.join(f'C = {C:g}' for C in options.Cs)} |")
    print("|---" * (2 + len(options.Cs)) + "|")
    for name in options.data:
        training, test = split(*load(name))
        for loss in options.losses:
            cells = " | ".join(scores(loss, C, training, test) for C in options.Cs)
            print(f"| {Path(name).stem} | {loss} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
