"""A hash of all that a map's result depends on, by which a checkpoint knows its own run."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Number
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
import scipy.sparse as sp
from sklearn.frozen import FrozenEstimator

from ..design import Design

EDITION = 3  # raise it when a release would give other numbers, or lays its checkpoint out anew
ENTRIES_AT_ONCE = 2**20
NO_EFFECT = ("n_jobs", "verbose", "memory")  # the settings that cannot change a result


def _of_function(function: FunctionType) -> list[Any]:
    """Its code, what it has captured, and the plain values that it reads from its module."""
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    read = [function.__globals__.get(name) for name in function.__code__.co_names]
    return [
        function.__qualname__,
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        [value for value in captured if value is not function],
        [value for value in read if isinstance(value, Number | str | np.ndarray)],
    ]


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, Design):
        n, d = value.shape
        for rows in np.array_split(np.arange(n), min(n, 1 + value.stored // ENTRIES_AT_ONCE)):
            yield from _pieces([d, value.rows(rows).array()])
    elif sp.issparse(value):
        yield from _pieces([value.data, value.indices.astype(int), value.indptr.astype(int)])
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype} {value.shape}".encode()
        yield value.tobytes()
    elif isinstance(value, list | tuple):
        yield f"{len(value)} items".encode()
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, Mapping):
        yield from _pieces(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, FunctionType):
        yield from _pieces(_of_function(value))
    elif isinstance(value, CodeType):
        yield from _pieces([value.co_code, value.co_consts, value.co_names])
    elif isinstance(value, partial):
        yield from _pieces([value.func, value.args, value.keywords])
    elif isinstance(value, FrozenEstimator):  # which keeps what it has learnt
        yield from _pieces([value.estimator, vars(value.estimator)])
    elif hasattr(value, "get_params") and not isinstance(value, type):
        settings = value.get_params(deep=False)
        settings = {name: settings[name] for name in settings if name not in NO_EFFECT}
        yield from _pieces([type(value).__qualname__, settings])
    elif hasattr(value, "_score_func"):  # from `make_scorer`
        yield from _pieces(vars(value))
    else:
        yield joblib.hash(value).encode()


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    for piece in _pieces([EDITION, *values]):
        digest.update(piece)
    return digest.hexdigest()
