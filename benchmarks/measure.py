"""Times a library in a process of its own, which can be stopped if it never returns."""

import multiprocessing
import time
import warnings
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from widemargin import LinearSVM

from .peers import PEERS, Model, signs


class Measurement(NamedTuple):
    library: str
    settings: str  # "default", or what was changed
    seconds: float
    gap: float = np.nan  # (objective - the certified lower bound) / objective, over all classes
    distance: float = np.nan  # of the weights from the optimal ones, relative to their length
    accuracy: float = np.nan  # on the training rows
    note: str = ""


def _work(pipe: Connection, library: str, X: Any, y: Any, C: float, efforts: list[Any]) -> None:
    warnings.simplefilter("ignore")
    try:
        PEERS[library].fit(np.array([[0.0], [1], [2], [3]]), np.array([0, 0, 1, 1]), C)  # imports
        pipe.send(None)
        for settings in efforts:
            times: list[float] = []
            while len(times) < 15 and sum(times) < 1:
                start = time.perf_counter()
                model = PEERS[library].fit(X, y, C, **settings)
                times.append(time.perf_counter() - start)
            pipe.send((min(times), model))
    except Exception as error:  # one library's failure is a result, not the end of the run
        pipe.send(f"failed: {error}")


def _judge(model: Model, optimum: LinearSVM, X: Any, y: Any) -> tuple[float, float, float]:
    W, b = model
    Y, scores = np.transpose(signs(y)), X @ W.T + b
    objective = (W**2).sum() / 2 + optimum.C * np.maximum(0, 1 - Y * scores).sum()
    bound = sum(certificate.dual for certificate in optimum.certificates_)
    right = Y[:, 0] * scores[:, 0] > 0 if len(W) == 1 else Y.argmax(1) == scores.argmax(1)
    distance = np.linalg.norm(W - optimum.coef_) / np.linalg.norm(optimum.coef_)
    return abs(1 - bound / objective), float(distance), float(right.mean())


def measure(
    library: str, X: Any, y: Any, optimum: LinearSVM, curve: bool, deadline: float
) -> list[Measurement]:
    """The library at its defaults and, for a `curve`, at each effort up to the deadline."""
    efforts = [{}, *PEERS[library].efforts * curve]
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(theirs, library, X, y, optimum.C, efforts))
    process.start()
    theirs.close()
    found = []
    try:
        answer = ours.recv()
        for settings in efforts:
            label = " ".join(f"{name}={value:g}" for name, value in settings.items()) or "default"
            if not isinstance(answer, str):
                answer = ours.recv() if ours.poll(deadline) else f"over {deadline:g} s"
            if not isinstance(answer, str) and answer[1][0].shape != optimum.coef_.shape:
                answer = "failed: weights of the wrong shape"
            if isinstance(answer, str):
                return [*found, Measurement(library, label, np.nan, note=answer)]
            found.append(Measurement(library, label, answer[0], *_judge(answer[1], optimum, X, y)))
    except EOFError:
        found.append(Measurement(library, "default", np.nan, note="failed: the process died"))
    finally:
        process.kill()
        process.join()
    return found
