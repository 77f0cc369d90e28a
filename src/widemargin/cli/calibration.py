"""Probabilities for a recipe that selects features."""

from typing import Any

import numpy as np

from .. import cross_validate
from ..model.probabilities import calibrate
from .recipe import Analysis


def recalibrate(analysis: Analysis, model: Any) -> None:
    """On the out-of-fold scores of the whole recipe, at the model's C.

    The model's own folds came after the selection, which saw their test rows. Their scores would
    make it confident even of noise.
    """
    svm = analysis.pipeline(analysis.at_one_C(model.C_))
    keywords = analysis.keywords()
    del keywords["scoring"]  # which may itself need probabilities
    tested = cross_validate(svm, analysis.X, analysis.y, **keywords)._tested_rows()
    given = analysis.data.weights
    weights = np.ones(len(tested.values.rows)) if given is None else given[tested.values.rows]
    has_weight = weights > 0
    codes = tested.codes[tested.values.rows[has_weight]]
    scores = tested.values.scores[:, has_weight]
    coding = tested.coding
    if not coding.multilabel:  # the model lacks any class without weight
        is_present = np.isin(np.arange(coding.n_classes), codes)
        coding, problems = coding.among(is_present)
        codes, scores = (is_present.cumsum() - 1)[codes], scores[problems]
    log_weights = model._calibration.log_weights
    model._calibration = calibrate(coding, scores, codes, weights[has_weight], log_weights)
