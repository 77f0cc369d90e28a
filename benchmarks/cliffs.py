"""Cross kinds of data with kinds of work, and list the cells where widemargin is slow.

A cell is named by its shape, scaling, classes, size and work, such as tall/raw/10/1x/hinge.
"""

import argparse
import csv
import itertools
import math
import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC, LinearSVR

import widemargin as wm
from widemargin.machine.native.dispatch import COMPILED

from .cases import ARTICLES, MESSAGES, Data, correlated, documents

NOTICED = 1.0  # seconds, below which slow work bothers nobody
CLIFF = 2  # times the peer's time
BRIEF = 0.2  # seconds. Much of so short a first run goes on loading code, so a second one counts
TOL = 1e-8
SIZES = 1, 10
CLASSES = 2, 10
KERNEL_ROWS = 2000  # at most, at the usual size
GRID = np.geomspace(1e-2, 1e1, 4)  # of C


def _in_own_units(X: Any) -> Any:
    """Columns whose spreads differ by a factor of 100, each some spreads from 0."""
    rng = np.random.default_rng(1)
    d = X.shape[1]
    return (X + rng.uniform(0, 5, d)) * 10 ** rng.uniform(-1, 1, d)


def _table(n: float, d: float, classes: int) -> Data:
    return correlated(round(n), round(d), noise=0.3, classes=classes)


def _texts(n: int, words: int, style: Any, size: int, classes: int) -> Data:
    """The vocabulary grows as the root of the number of documents, as by Heaps' law."""
    return documents(n * size, round(words * size**0.5), classes, weighted=False, style=style)


class Shape(NamedTuple):
    draw: Callable[[int, int], Data]  # from the size, which multiplies the entries, and the classes
    scalings: dict[str, Callable[[Any], Any]]


OF_TABLES = {"raw": _in_own_units, "standard": scale}
OF_TEXT = {
    "raw": lambda X: X,
    "tfidf": lambda X: TfidfTransformer().fit_transform(X).sorted_indices(),
    "standard": partial(scale, with_mean=False),
}
SHAPES = {
    "wide": Shape(lambda size, k: _table(100 * size**0.5, 10_000 * size**0.5, k), OF_TABLES),
    "square": Shape(lambda size, k: _table(600 * size**0.5, 400 * size**0.5, k), OF_TABLES),
    "tall": Shape(lambda size, k: _table(10_000 * size, 30, k), OF_TABLES),
    "short_text": Shape(partial(_texts, 2000, 5000, MESSAGES), OF_TEXT),
    "long_text": Shape(partial(_texts, 1000, 20_000, ARTICLES), OF_TEXT),
}


def _as_drawn(X: Any, y: Any, _size: int) -> Data:
    return X, y


def _with_quantity(X: Any, y: Any, _size: int) -> Data:
    return X, scale(y) + np.random.default_rng(2).standard_normal(len(y)) / 2


def _radial_kernel(X: Any, y: Any, size: int) -> Data:
    """Its width is that of scikit-learn's gamma="scale", with each column's own mean."""
    rows = round(KERNEL_ROWS * size**0.5)
    X = X[:rows]
    squares = X.multiply(X) if sp.issparse(X) else X**2
    variance = squares.mean(axis=0).sum() - np.square(X.mean(axis=0)).sum()
    return rbf_kernel(X, gamma=1 / variance), y[:rows]


class Work(NamedTuple):
    ours: Callable[[Any, Any], float]  # returns its worst gap
    theirs: Callable[[Any, Any], Any]
    pose: Callable[[Any, Any, int], Data] = _as_drawn


def _fit(model: Any, X: Any, y: Any) -> float:
    model.fit(X, y)
    return max(model.certificate_.gap, getattr(model, "cv_gap_", 0))


def _fits(ours: Any, theirs: Any, pose: Any = _as_drawn) -> Work:
    return Work(partial(_fit, ours), theirs.fit, pose)


HINGE = LinearSVC(loss="hinge")
L1_SQUARED = LinearSVC(penalty="l1")  # also the nearest to the L1 hinge, which LIBLINEAR lacks
L1_LOGISTIC = OneVsRestClassifier(LogisticRegression(l1_ratio=1, solver="liblinear"))
NET_LOGISTIC = LogisticRegression(l1_ratio=0.5, solver="saga")
GIVEN = {"kernel": "precomputed"}
WORK = {
    "hinge": _fits(wm.LinearSVM(), HINGE),
    "squared_hinge": _fits(wm.LinearSVM(loss="squared_hinge"), LinearSVC()),
    "logistic": _fits(wm.LinearSVM(loss="logistic"), LogisticRegression()),
    "l1_hinge": _fits(wm.LinearSVM(l1_ratio=1), L1_SQUARED),
    "l1_squared_hinge": _fits(wm.LinearSVM(loss="squared_hinge", l1_ratio=1), L1_SQUARED),
    "l1_logistic": _fits(wm.LinearSVM(loss="logistic", l1_ratio=1), L1_LOGISTIC),
    "elastic_net": _fits(wm.LinearSVM(loss="logistic", l1_ratio=0.5), NET_LOGISTIC),
    "regression": _fits(wm.LinearSVR(), LinearSVR(epsilon=0.1), _with_quantity),
    "kernel": _fits(wm.LinearSVM(**GIVEN), SVC(**GIVEN), _radial_kernel),
    "choose_C": _fits(wm.LinearSVMCV(GRID), GridSearchCV(HINGE, {"C": GRID})),
    "folds": Work(
        ours=lambda X, y: wm.cross_validate(wm.LinearSVM(), X, y).gap,
        theirs=partial(cross_val_score, HINGE),
    ),
}


class Cell(NamedTuple):
    name: str
    seconds: float  # infinite if it was stopped, as is the peer's
    peer_seconds: float
    gap: float

    @property
    def is_cliff(self) -> bool:
        if math.isinf(self.seconds):
            return math.isfinite(self.peer_seconds)
        return self.seconds > max(NOTICED, CLIFF * self.peer_seconds)

    @property
    def is_unproved(self) -> bool:
        return math.isfinite(self.seconds) and not self.gap <= TOL

    def __str__(self) -> str:
        ours = "stopped" if math.isinf(self.seconds) else f"{self.seconds:.2f} s"
        theirs = "slower" if math.isinf(self.peer_seconds) else f"{self.peer_seconds:.2f} s"
        marks = "  CLIFF" * self.is_cliff + "  NOT PROVED" * self.is_unproved
        return f"{self.name:45} {ours:>9}, and the peer {theirs:>8}{marks}"


def _once(job: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    answer = job()
    return time.perf_counter() - began, answer


def _run(job: Callable[[], Any], pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    seconds, answer = _once(job)
    if seconds < BRIEF:
        seconds, answer = _once(job)
    pipe.send((seconds, answer if isinstance(answer, float) else math.nan, bool(COMPILED)))


def _timed(job: Callable[[], Any], deadline: float) -> tuple[float, float]:
    """(Seconds, any gap), from a child process. One that had to compile is timed again."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(job, theirs))
    process.start()
    theirs.close()
    try:
        if not ours.poll(deadline):
            return math.inf, math.nan
        seconds, gap, has_compiled = ours.recv()
    finally:
        process.kill()
        process.join()
    return _timed(job, deadline) if has_compiled else (seconds, gap)


def _warm_up() -> None:
    """Load the solvers, for the children to inherit."""
    _fit(wm.LinearSVM(), *correlated(20, 5, noise=0.3))
    COMPILED.clear()


def cells(patterns: list[str], deadline: float) -> Iterator[Cell]:
    """The peer is stopped once it is clearly the slower."""
    for size, (shape_name, shape), classes in itertools.product(SIZES, SHAPES.items(), CLASSES):
        for scaling, rescale in shape.scalings.items():
            names = {f"{shape_name}/{scaling}/{classes}/{size}x/{key}": WORK[key] for key in WORK}
            chosen = [name for name in names if any(fnmatch(name, one) for one in patterns)]
            if not chosen:
                continue
            X, y = shape.draw(size, classes)
            X = rescale(X)
            for name in chosen:
                work = names[name]
                data = work.pose(X, y, size)
                seconds, gap = _timed(partial(work.ours, *data), deadline)
                peer_deadline = min(max(seconds, 2 * BRIEF), deadline)
                peer_seconds, _ = _timed(partial(work.theirs, *data), peer_deadline)
                yield Cell(name, seconds, peer_seconds, gap)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("make cliffs", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'tall/*/1x/*'")
    parser.add_argument("--deadline", type=float, default=30, help="seconds for a cell")
    parser.add_argument("--times", type=Path, default=Path("build/cliffs.csv"))
    options = parser.parse_args(arguments)
    _warm_up()
    options.times.parent.mkdir(parents=True, exist_ok=True)
    found = []
    with options.times.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(Cell._fields)
        for cell in cells(options.patterns, options.deadline):
            print(cell, flush=True)
            table.writerow(cell)
            found.append(cell)
    if not found:
        parser.error("no cell has such a name")
    quicker = sum(cell.seconds < cell.peer_seconds for cell in found)
    cliffs = sum(cell.is_cliff for cell in found)
    print(f"Of {len(found)} cells, widemargin is the quicker in {quicker}, and {cliffs} are cliffs")


if __name__ == "__main__":
    main()
