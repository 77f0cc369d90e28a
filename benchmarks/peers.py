"""One adapter a library. Unless the problem says otherwise, each class stands against the rest."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from widemargin import LinearSVM


class Model(NamedTuple):
    W: Any  # a row of weights for each binary problem
    b: Any


LOSSES = "hinge", "squared_hinge", "logistic"
LOSS_OF_CODING = {"ovo": "hinge", "crammer_singer": "hinge", "multinomial": "logistic"}
CODINGS = tuple(LOSS_OF_CODING)


class Problem(NamedTuple):
    name: str  # one of LOSSES or CODINGS
    C: float

    @property
    def loss(self) -> str:
        return LOSS_OF_CODING.get(self.name, self.name)

    @property
    def multi_class(self) -> str:
        return self.name if self.name in CODINGS else "ovr"

    def estimator(self, **settings: Any) -> LinearSVM:
        return LinearSVM(self.C, loss=self.loss, multi_class=self.multi_class, **settings)


class Peer(NamedTuple):
    fit: Callable[..., Model]  # (X, y, problem, **settings)
    efforts: list[dict[str, Any]]  # settings for the plot of gap against time, loosest first
    module: str = "sklearn"
    most_rows: float = np.inf  # beyond this its quadratic cost only runs into the deadline
    sparse: bool = True
    problems: tuple[str, ...] = ("hinge",)


def signs(y: Any) -> list[Any]:
    """The labels of each binary problem, as +1 and -1."""
    classes = np.unique(y)
    positives = classes[1:] if len(classes) == 2 else classes
    return [np.where(y == positive, 1.0, -1.0) for positive in positives]


def _model_of(estimator: Any) -> Model:
    coef = estimator.coef_
    W = coef.toarray() if sp.issparse(coef) else np.asarray(coef)
    return Model(W, estimator.intercept_)


def _each_class(make_estimator: Callable[[], Any], X: Any, y: Any) -> Model:
    """One against the rest, with a new binary estimator for each class."""
    models = [_model_of(make_estimator().fit(X, labels)) for labels in signs(y)]
    weights, intercepts = zip(*models, strict=True)
    return Model(np.vstack(weights), np.hstack(intercepts))


def widemargin(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    return _model_of(problem.estimator(**settings).fit(X, y))


def linear_svc(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    settings |= {"loss": problem.loss, "multi_class": problem.multi_class}
    return _model_of(LinearSVC(C=problem.C, random_state=0, **settings).fit(X, y))


def logistic(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    make = partial(LogisticRegression, C=problem.C, random_state=0, **settings)
    if problem.multi_class == "multinomial":
        return _model_of(make().fit(X, y))
    return _each_class(make, X, y)


def svc(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    make = partial(SVC, C=problem.C, kernel="linear", **settings)
    if problem.multi_class == "ovr" or len(np.unique(y)) == 2:
        return _each_class(make, X, y)
    W, b = _model_of(make().fit(X, y))
    return Model(-W, -b)  # its pairs have the earlier class positive


def gram_svc(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    K = X @ X.T
    betas = []
    intercepts = []
    for labels in signs(y):
        estimator = SVC(C=problem.C, kernel="precomputed", **settings).fit(K, labels)
        beta = np.zeros(len(labels))
        beta[estimator.support_] = estimator.dual_coef_[0]
        betas.append(beta)
        intercepts.append(estimator.intercept_)
    return Model(np.vstack(betas) @ X, np.hstack(intercepts))


def onedal(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    make = import_module("sklearnex.svm").SVC
    return _each_class(lambda: make(C=problem.C, kernel="linear", **settings), X, y)


def rehline(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    make = import_module("rehline").plq_Ridge_Classifier
    return _each_class(lambda: make(loss={"name": "svm"}, C=problem.C, **settings), X, y)


def snapml(X: Any, y: Any, problem: Problem, **settings: Any) -> Model:
    make = import_module("snapml").SupportVectorMachine
    settings |= {"regularizer": 1 / problem.C, "fit_intercept": True}
    return _each_class(lambda: make(**settings), X, y)


_TOLERANCES = [{"tol": tol} for tol in (1e-1, 1e-3, 1e-5, 1e-8)]
_SWEEPS = [{"tol": 1e-12, "max_iter": count} for count in (10, 100, 1000, 10_000)]
PEERS = {
    "widemargin": Peer(widemargin, _TOLERANCES, problems=LOSSES + CODINGS),
    "LinearSVC": Peer(linear_svc, _SWEEPS, problems=("hinge", "squared_hinge", "crammer_singer")),
    "L-BFGS": Peer(logistic, _SWEEPS, problems=("logistic", "multinomial")),
    "LIBLINEAR": Peer(partial(logistic, solver="liblinear"), _TOLERANCES, problems=("logistic",)),
    "SVC": Peer(svc, _TOLERANCES, most_rows=12_000, problems=("hinge", "ovo")),
    "Gram+SVC": Peer(gram_svc, _TOLERANCES, most_rows=6000, sparse=False),
    "oneDAL": Peer(onedal, _TOLERANCES, "sklearnex"),
    "ReHLine": Peer(rehline, _SWEEPS, "rehline", sparse=False),
    "SnapML": Peer(snapml, _SWEEPS, "snapml"),
}


def _can_take(peer: Peer, X: Any, problem: Problem) -> bool:
    if problem.name not in peer.problems or (sp.issparse(X) and not peer.sparse):
        return False
    return X.shape[0] <= peer.most_rows


def suited(X: Any, problem: Problem) -> list[str]:
    """The installed libraries that can take this data and this problem."""
    installed = [name for name, peer in PEERS.items() if find_spec(peer.module)]
    return [name for name in installed if _can_take(PEERS[name], X, problem)]
