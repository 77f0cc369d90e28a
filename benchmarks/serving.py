"""The time of one call of `predict` beside scikit-learn's, and the size of each model's pickle."""

import argparse
import pickle
import timeit
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from widemargin import LinearSVM

BATCHES = 1, 32, 10_000
N_TOPICS = 50
WORDS_A_DOCUMENT = 12
SECONDS_A_TIMING = 0.05


def documents(n_rows: int, n_columns: int) -> tuple[Any, Any]:
    """Half of each one's words are common, and half belong to its topic."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % N_TOPICS
    words = rng.zipf(1.5, (n_rows, WORDS_A_DOCUMENT)) % 1000
    words[:, ::2] += 100 * y[:, None]
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    return HashingVectorizer(n_features=n_columns).transform(texts), y


def cases(n_rows: int, n_hashed: int) -> Iterator[tuple[str, str, Any, Any, Any]]:
    """Each has a name, a method, X, and the fitted models: ours and scikit-learn's."""
    X, y = documents(n_rows, n_hashed)
    yield "Hashed text", "predict", X, LinearSVM().fit(X, y), LinearSVC().fit(X, y)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 20))
    y = (X[:, :5] + rng.standard_normal((n_rows, 5))).argmax(axis=1)
    for name, table in ("An array", X), ("A DataFrame", pd.DataFrame(X).add_prefix("x")):
        ours = LinearSVM(loss="logistic").fit(table, y)
        yield name, "predict_proba", table, ours, LogisticRegression().fit(table, y)


def seconds(model: Any, method: str, X: Any) -> float:
    timer = timeit.Timer(lambda: getattr(model, method)(X))
    number = 1 + int(SECONDS_A_TIMING / timer.timeit(1))
    return min(timer.repeat(3, number)) / number


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--hashed-columns", type=int, default=2**18)
    options = parser.parse_args(arguments)
    print("Each cell has the model, and then its compact copy.")
    for name, method, X, ours, theirs in cases(options.rows, options.hashed_columns):
        models = ours, ours.compact()
        cells = []
        for batch in BATCHES:
            peer = seconds(theirs, method, X[:batch])
            ratios = (peer / seconds(model, method, X[:batch]) for model in models)
            cells.append(f"{batch:,} rows: " + ", ".join(f"{ratio:.1f}x" for ratio in ratios))
        sizes = (f"{len(pickle.dumps(model)) / 1000:,.1f}" for model in (*models, theirs))
        print(name, method, *cells, "kB: {}, {} (scikit-learn {})".format(*sizes), sep=" | ")


if __name__ == "__main__":
    main()
