"""One adapter a library. Each fits the hinge loss, one class against the rest."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.svm import SVC, LinearSVC

from widemargin import LinearSVM

Model = tuple[Any, Any]  # the weights and the intercepts


class Peer(NamedTuple):
    fit: Callable[..., Model]  # (X, y, C, **settings)
    efforts: list[dict[str, Any]]  # settings for the plot of gap against time, loosest first
    module: str = "sklearn"
    most_rows: float = np.inf  # beyond this its quadratic cost only runs into the deadline
    sparse: bool = True


def signs(y: Any) -> list[Any]:
    classes = np.unique(y)
    return [np.where(y == c, 1.0, -1.0) for c in (classes[1:] if len(classes) == 2 else classes)]


def _line(model: Any) -> Model:
    w = model.coef_.toarray() if sp.issparse(model.coef_) else np.asarray(model.coef_)
    return w, model.intercept_


def _each_class(fit: Callable[[Any], Model], y: Any) -> Model:
    weights, intercepts = zip(*map(fit, signs(y)), strict=True)
    return np.vstack(weights), np.hstack(intercepts)


def widemargin(X: Any, y: Any, C: float, **settings: Any) -> Model:
    return _line(LinearSVM(C, **settings).fit(X, y))


def linear_svc(X: Any, y: Any, C: float, **settings: Any) -> Model:
    return _line(LinearSVC(C=C, loss="hinge", random_state=0, **settings).fit(X, y))


def svc(X: Any, y: Any, C: float, **settings: Any) -> Model:
    return _each_class(lambda t: _line(SVC(C=C, kernel="linear", **settings).fit(X, t)), y)


def gram_svc(X: Any, y: Any, C: float, **settings: Any) -> Model:
    K = X @ X.T

    def fit(t: Any) -> Model:
        model, beta = SVC(C=C, kernel="precomputed", **settings).fit(K, t), np.zeros(len(t))
        beta[model.support_] = model.dual_coef_[0]
        return beta, model.intercept_

    betas, intercepts = _each_class(fit, y)
    return betas @ X, intercepts


def onedal(X: Any, y: Any, C: float, **settings: Any) -> Model:
    make = import_module("sklearnex.svm").SVC
    return _each_class(lambda t: _line(make(C=C, kernel="linear", **settings).fit(X, t)), y)


def rehline(X: Any, y: Any, C: float, **settings: Any) -> Model:
    make = import_module("rehline").plq_Ridge_Classifier
    return _each_class(lambda t: _line(make(loss={"name": "svm"}, C=C, **settings).fit(X, t)), y)


def snapml(X: Any, y: Any, C: float, **settings: Any) -> Model:
    make = import_module("snapml").SupportVectorMachine
    settings |= {"regularizer": 1 / C, "fit_intercept": True}
    return _each_class(lambda t: _line(make(**settings).fit(X, t)), y)


_TOLERANCES = [{"tol": tol} for tol in (1e-1, 1e-3, 1e-5, 1e-8)]
_SWEEPS = [{"tol": 1e-12, "max_iter": count} for count in (10, 100, 1000, 10_000)]
PEERS = {
    "widemargin": Peer(widemargin, _TOLERANCES),
    "LinearSVC": Peer(linear_svc, _SWEEPS),
    "SVC": Peer(svc, _TOLERANCES, most_rows=12_000),
    "Gram+SVC": Peer(gram_svc, _TOLERANCES, most_rows=6000, sparse=False),
    "oneDAL": Peer(onedal, _TOLERANCES, "sklearnex"),
    "ReHLine": Peer(rehline, _SWEEPS, "rehline", sparse=False),
    "SnapML": Peer(snapml, _SWEEPS, "snapml"),
}


def suited(X: Any) -> list[str]:
    """The installed libraries that can take this data."""
    return [
        name
        for name, peer in PEERS.items()
        if find_spec(peer.module) and X.shape[0] <= peer.most_rows
        if peer.sparse or not sp.issparse(X)
    ]
