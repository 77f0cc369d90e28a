"""The problems of classes and of regression again, under a penalty with an L1 part."""

import numpy as np
import scipy.sparse as sp

from . import judge as classes_judge, problems, regression


def _with_twin_columns(draw, X):
    """At l1_ratio=1, the weight of a column may then be split with its twin in any way."""
    d = X.shape[1]
    columns = np.r_[:d, draw.rng.integers(d, size=1 + d // draw.pick(1, 10))]
    signs = np.where(draw.rng.random(len(columns)) < 0.5, 1, -1).astype(X.dtype)
    return sp.csr_array(X[:, columns] * signs) if sp.issparse(X) else X[:, columns] * signs


def case(seed, scale=1):
    drawn = (regression if seed % 3 == 0 else problems).case(seed, scale)
    draw = problems.Draw([seed, 1])
    tiny = 10 ** draw.rng.uniform(-8, -1)
    ratio = draw.pick(1.0, 1.0, 1.0, 1.0, 0.5, draw.rng.random(), tiny, 1 - tiny)
    settings = drawn.settings | {"l1_ratio": ratio, "solver": "auto"}
    if settings.get("multi_class") in ("crammer_singer", "multinomial"):
        settings["multi_class"] = "ovr"
    X = _with_twin_columns(draw, drawn.X) if draw.chance(0.25) else drawn.X
    shape = drawn.family.partition(",")[0]
    family = f"{shape}, {settings['loss']}, {'L1' if ratio == 1 else 'net'}"
    return drawn._replace(X=X, settings=settings, family=family)


def judge(case):
    return (regression if "epsilon" in case.settings else classes_judge).judge(case)
