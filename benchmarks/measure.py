"""Times a library in a process of its own, which can be stopped if it never returns."""

import copy
import multiprocessing
import time
import warnings
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from widemargin import LinearSVM

from .peers import PEERS, Model, Problem

# A fit is repeated until a second has passed, and its best time counts.
ENOUGH_SECONDS = 1
MOST_REPEATS = 15
LOSS_VALUES = {
    "hinge": lambda margins: np.maximum(0, 1 - margins),
    "squared_hinge": lambda margins: np.maximum(0, 1 - margins) ** 2,
    "logistic": lambda margins: np.logaddexp(0, -margins),
}


class Measurement(NamedTuple):
    library: str
    settings: str  # "default", or what was changed
    seconds: float
    gap: float = np.nan  # (objective - the certified lower bound) / objective, over all classes
    distance: float = np.nan  # of the weights from the optimal ones, relative to their length
    accuracy: float = np.nan  # on the training rows
    note: str = ""


class _Fit(NamedTuple):
    seconds: float
    model: Model


def _timed_fit(library: str, X: Any, y: Any, problem: Problem, settings: dict[str, Any]) -> _Fit:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        model = PEERS[library].fit(X, y, problem, **settings)
        times.append(time.perf_counter() - start)
    return _Fit(min(times), model)


def _work(
    pipe: Connection, library: str, X: Any, y: Any, problem: Problem, efforts: list[Any]
) -> None:
    """Sends None when it is ready, and then a `_Fit` for each effort. A string is a failure."""
    warnings.simplefilter("ignore")
    try:
        four_points = np.array([[0.0], [1], [2], [3]]), np.array([0, 0, 1, 1])
        PEERS[library].fit(*four_points, problem)  # imports
        pipe.send(None)
        for settings in efforts:
            pipe.send(_timed_fit(library, X, y, problem, settings))
    except Exception as error:  # one library's failure is a result, not the end of the run
        pipe.send(f"failed: {error}")


def _receive(pipe: Connection, optimum: LinearSVM, deadline: float) -> _Fit | str:
    """The next fit from `_work`, or why there is none."""
    if not pipe.poll(deadline):
        return f"over {deadline:g} s"
    answer = pipe.recv()
    if isinstance(answer, _Fit) and answer.model.W.shape != optimum.coef_.shape:
        return "failed: weights of the wrong shape"
    return answer


def _losses(model: LinearSVM, X: Any, y: Any) -> Any:
    if model.multi_class_ == "multinomial":
        return -model.predict_log_proba(X)[y[:, None] == model.classes_]
    margins = model.margins(X, y).margins
    margins = margins[~np.isnan(margins)]  # a pair has none for the other classes' rows
    return LOSS_VALUES[model.loss](margins)


def _judge(model: Model, optimum: LinearSVM, X: Any, y: Any) -> dict[str, float]:
    """The gap, the distance and the accuracy of a `Measurement`."""
    W, b = model
    judged = copy.copy(optimum)
    judged.coef_, judged.intercept_ = W, np.asarray(b)
    objective = (W**2).sum() / 2 + optimum.C * _losses(judged, X, y).sum()
    bound = sum(certificate.dual for certificate in optimum.certificates_)
    distance = np.linalg.norm(W - optimum.coef_) / np.linalg.norm(optimum.coef_)
    return {
        "gap": abs(1 - bound / objective),
        "distance": float(distance),
        "accuracy": judged.score(X, y),
    }


def measure(
    library: str, X: Any, y: Any, optimum: LinearSVM, curve: bool, deadline: float
) -> list[Measurement]:
    """The library at its defaults and, for a `curve`, at each effort up to the deadline."""
    efforts: list[dict[str, Any]] = [{}]
    if curve:
        efforts += PEERS[library].efforts
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    name = optimum.loss if optimum.multi_class == "ovr" else optimum.multi_class
    arguments = theirs, library, X, y, Problem(name, optimum.C), efforts
    process = context.Process(target=_work, args=arguments)
    process.start()
    theirs.close()
    found = []
    try:
        failure_to_start = ours.recv()
        for settings in efforts:
            label = " ".join(f"{name}={value:g}" for name, value in settings.items()) or "default"
            answer = failure_to_start or _receive(ours, optimum, deadline)
            if isinstance(answer, str):
                found.append(Measurement(library, label, np.nan, note=answer))
                break
            quality = _judge(answer.model, optimum, X, y)
            found.append(Measurement(library, label, answer.seconds, **quality))
    except EOFError:
        found.append(Measurement(library, "default", np.nan, note="failed: the process died"))
    finally:
        process.kill()
        process.join()
    return found
