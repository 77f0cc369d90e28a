"""The data: generated for each shape, bundled with scikit-learn, or the user's own."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_breast_cancer, load_digits, load_svmlight_file
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer

Data = tuple[Any, Any]  # X and y

FACTORS = 12
FAMILY = 5  # classes
STOP_WORDS = 20  # the commonest words, which every class uses alike
VOCABULARY_SHIFT = 997  # columns between one class's own words and the next's


class Style(NamedTuple):
    log_length: float  # of a usual document, in words
    topical_share: float  # of its words


ARTICLES = Style(log_length=4, topical_share=0.1)
MESSAGES = Style(log_length=2, topical_share=0.6)


def correlated(n: int, d: int, noise: float, classes: int = 2) -> Data:
    """Rows that share a few factors, which also decide their labels."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((n, FACTORS))
    X = rng.standard_normal((n, d)) + factors @ rng.standard_normal((FACTORS, d)) / 3
    evidence = factors[:, :classes] + noise * rng.standard_normal((n, classes))
    return X, evidence.argmax(axis=1)


def documents(n: int, words: int, classes: int, weighted: bool, style: Style = ARTICLES) -> Data:
    """Words drawn by Zipf's law, some of them from a vocabulary that is the class's own."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    lengths = 5 + rng.lognormal(style.log_length, 0.8, n).astype(int)
    rows = np.repeat(np.arange(n), lengths)
    ranks = (words ** rng.random(len(rows))).astype(int)
    topical = (rng.random(len(rows)) < style.topical_share) & (ranks > STOP_WORDS)
    shifts = np.where(topical, (1 + y[rows]) * VOCABULARY_SHIFT, 0)
    columns = (ranks + shifts) % words
    X = sp.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(n, words))
    if weighted:
        X = TfidfTransformer().fit_transform(X).sorted_indices()
    return X, y


def discussions(n: int, words: int) -> Data:
    """Raw counts, of which a third also quote another document, whatever its class."""
    rng = np.random.default_rng(0)
    X, y = documents(n, words, classes=2, weighted=False)
    replies = rng.choice(n, n // 3, replace=False)
    quoted = rng.integers(n, size=len(replies))
    quotes = sp.csr_matrix((np.ones(len(replies)), (replies, quoted)), shape=(n, n))
    return (X + quotes @ X).sorted_indices(), y


def embeddings(n: int, d: int, classes: int) -> Data:
    """Rows of length 1 in float32, with a falling spectrum. The classes come in close families."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    families = rng.standard_normal((classes, d))[np.arange(classes) // FAMILY]
    centres = rng.standard_normal(d) + families + 0.6 * rng.standard_normal((classes, d))
    X = (centres[y] + 1.5 * rng.standard_normal((n, d))) / np.sqrt(1 + np.arange(d))
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def components(n: int, d: int, classes: int) -> Data:
    """The embeddings' leading principal components, standardised. The classes overlap."""
    X, y = embeddings(n, 384, classes)
    return PCA(d, whiten=True, svd_solver="covariance_eigh").fit_transform(X.astype(float)), y


def scans(n: int, side: int) -> tuple[Any, Any, Any]:
    """(Images of a cube of voxels, its mask, labels). One corner responds to the labels."""
    from nibabel import Nifti1Image

    rng = np.random.default_rng(0)
    y = np.arange(n) % 2
    voxels = rng.standard_normal((side, side, side, n))
    voxels[:2, :2, :2] += y
    mask = np.ones((side, side, side), np.uint8)
    return Nifti1Image(voxels, np.eye(4)), Nifti1Image(mask, np.eye(4)), y


CASES: dict[str, Callable[[], Data]] = {
    "wide_small": lambda: correlated(100, 10_000, 0.3),
    "wide_large": lambda: correlated(1000, 20_000, 0.3),
    "square": lambda: correlated(2000, 2500, 0.3),
    "square_classes": lambda: correlated(1500, 800, 0.1, classes=10),
    "breast_cancer": lambda: load_breast_cancer(return_X_y=True),
    "digits": lambda: load_digits(return_X_y=True),
    "tall": lambda: correlated(100_000, 50, 0.5),
    "text_tfidf": lambda: documents(20_000, 100_000, 4, weighted=True),
    "text_counts": lambda: documents(5000, 30_000, 2, weighted=False),
    "text_replies": lambda: discussions(20_000, 100_000),
    "embeddings": lambda: embeddings(10_000, 384, 77),
    "few_columns": lambda: components(10_000, 16, 77),
}
OTHER_PROBLEMS = {  # that a case is given after the hinge
    "wide_small": ("squared_hinge", "logistic"),
    "square_classes": ("squared_hinge", "logistic", "multinomial", "crammer_singer"),
    "tall": ("squared_hinge", "logistic"),
    "text_tfidf": ("squared_hinge", "logistic", "multinomial", "crammer_singer"),
    "text_replies": ("squared_hinge", "logistic"),
    "embeddings": ("squared_hinge", "logistic", "multinomial", "ovo", "crammer_singer"),
    "few_columns": ("crammer_singer",),
}


def load(name: str) -> Data:
    """A case by name, or a file: .npz with arrays X and y, or else LIBSVM text."""
    if name in CASES:
        return CASES[name]()
    if not Path(name).is_file():
        raise ValueError(f"it is neither a file nor one of {', '.join(CASES)}")
    if Path(name).suffix.lower() == ".npz":
        with np.load(name) as arrays:
            if not {"X", "y"} <= set(arrays):
                raise ValueError(f"it holds {', '.join(arrays)}, and needs arrays named X and y")
            return arrays["X"].astype(float), arrays["y"]
    X, y = load_svmlight_file(name)
    # The peers take only 32-bit indices, which this constructor chooses where they fit.
    return sp.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape), y
