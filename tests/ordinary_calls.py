"""Ordinary calls of every kind. Run as a program, it prints the kernels' signatures that they use.

With --compiled it prints only those that it had to compile, of which an installed wheel has none.
"""

import sys
import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from samples import clusters, gaussian, measurements, word_counts
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin.machine.native import dispatch

LOSSES = "hinge", "squared_hinge", "logistic"
TUBES = "epsilon_insensitive", "squared_epsilon_insensitive"


def with_wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def frozen(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def forms(X):
    """The ways in which users hold a matrix."""
    for dtype in np.float64, np.float32:
        typed = X.astype(dtype)
        if sp.issparse(X):
            yield from (typed, with_wide_indices(typed))
        else:
            yield from (typed, pd.DataFrame(np.asfortranarray(typed)))
    yield X.tocsc().astype(np.int64) if sp.issparse(X) else frozen(X + 100)


def one_fit(X, y, targets):
    for loss, classes in product(LOSSES, (y % 2, y)):
        wm.LinearSVM(loss=loss).fit(X, classes).predict(X)
    for loss in LOSSES:
        wm.LinearSVM(0.1, loss=loss, l1_ratio=1).fit(X, y % 2)
        wm.LinearSVM(0.1, loss=loss, multi_class="ovr", standardize=True).fit(X, y)
    for coding in "ovo", "crammer_singer":
        wm.LinearSVM(0.1, multi_class=coding, class_weight="balanced").fit(X, y)
    for loss in TUBES:
        wm.LinearSVR(0.1, loss=loss).fit(X, targets, sample_weight=frozen(1.0 + y)).predict(X)
    wm.LinearSVR(0.01, l1_ratio=0.5, fit_intercept=False).fit(X, targets)
    wm.MinNormClassifier().fit(X, y % 2)


def many_fits(X, y, targets):
    for loss, classes in product(LOSSES, (y % 2, y)):
        svm = wm.LinearSVM(loss=loss)
        wm.permutation_test(svm, X, classes, n_permutations=9)
        wm.leave_one_out(svm, X, classes)
    svm, y = wm.LinearSVM(), y % 2
    wm.cross_validate(wm.LinearSVM(standardize=True), X, y, scoring="roc_auc")
    wm.cross_validate(svm, X, y, confounds=targets, groups=np.arange(len(y)) % 6)
    wm.permutation_test(make_pipeline(SelectKBest(k=3), svm), X, y, n_permutations=9)
    wm.permutation_test(wm.MinNormClassifier(), X, y, n_permutations=9)
    wm.cross_validate(make_pipeline(PCA(2), svm), X, y)
    wm.searchlight(svm, X, y, neighborhoods=[[0, 1], [1, 2, 3]])
    wm.weight_significance(svm, X, y, n_permutations=9)
    wm.eliminate_features(svm, X, y, n_features=2)
    wm.activation_pattern(wm.LinearSVM().fit(X, y), X)
    wm.LinearSVMCV(3, probability=True).fit(X, y).predict_proba(X)
    wm.LinearSVMCV(3, l1_ratio=1).fit(X, y)
    wm.LinearSVRCV(3).fit(X, targets)


def on_hard_texts():
    X, y = word_counts(700, 5000)
    wm.LinearSVM(1e-4).fit(X, y)
    for many_classes in forms(word_counts(4000, 2000)[0]):
        wm.LinearSVM(0.01, loss="logistic", multi_class="ovr").fit(
            many_classes, np.arange(4000) % 32
        )
    wm.LinearSVM(100).fit(sp.vstack([X, X[:50]]), np.r_[y, 1 - y[:50]])


def the_rest():
    X, y = gaussian(60, 200, classes=3)
    for dtype in np.float64, np.float32:
        K = (X @ X.T).astype(dtype)
        wm.cross_validate(wm.LinearSVM(kernel="precomputed"), K, y)
        wm.LinearSVR(kernel="precomputed").fit(K, X[:, 0]).predict(K)
    wm.LinearSVR().fit(*measurements(600, 300))
    tall, classes = gaussian(1100, 12, classes=3)  # so that the kernel is not factored
    for dtype in np.float64, np.float32:
        K = rbf_kernel(tall).astype(dtype)
        wm.LinearSVR(100, kernel="precomputed").fit(K, tall[:, 0])
        for loss, labels in ("hinge", classes), ("logistic", classes), ("logistic", classes > 0):
            wm.cross_validate(wm.LinearSVM(loss=loss, kernel="precomputed"), K, labels, cv=2)
    wm.proliferation(X, y % 2)
    wm.LinearSVM(l1_ratio=1, standardize=True).fit(*word_counts(700, 5000))
    on_hard_texts()
    with tempfile.TemporaryDirectory() as folder:
        wm.save_model(wm.LinearSVM(np.inf).fit(X, y), Path(folder, "a.model"))
        wm.load_model(Path(folder, "a.model")).predict(X)


def run():
    small = [
        gaussian(60, 5, classes=3),
        gaussian(40, 300, classes=3),
        word_counts(60, 90, classes=3),
    ]
    large = [
        gaussian(400, 500, classes=3),
        gaussian(20_000, 4, classes=3),
        clusters(2400, 80, 12),
        word_counts(700, 5000, classes=3),
        word_counts(5000, 30, classes=3),
    ]
    for calls, data in (one_fit, small + large), (many_fits, small):
        for X, y in data:
            targets = y + np.random.default_rng(0).standard_normal(len(y))
            for form in forms(X):
                calls(form, y, targets)
    the_rest()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run()
    for signature in dispatch.COMPILED if "--compiled" in sys.argv else dispatch.LOADED:
        print(signature)
