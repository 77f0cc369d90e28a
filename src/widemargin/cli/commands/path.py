"""`widemargin path`: the model and its score as C varies."""

from dataclasses import replace
from typing import Any

from ...io.data.options import Columns, Layout
from ..display import Facts, show
from ..options import AsJson, Data, Model, Validation


def along_C(data: Any, settings: Model, validation: Validation) -> tuple[Any, Any, Facts]:
    """The fitted search, the path, and their facts."""
    from ... import LinearSVM, regularization_path
    from ..facts import fitted

    ranged = replace(settings, C=None, Cs=settings.Cs or "20", verbose=settings.bars)
    search, svm = (
        fitted(ranged.estimator(data, validation), data),
        LinearSVM(**ranged.settings(data)),
    )
    path = regularization_path(svm, data.X, data.y, Cs=search.Cs_, sample_weight=data.weights)
    scores = (search.cv_results_[f"{part}_test_score"] for part in ("mean", "std"))
    W = path.coefs if path.scale is None else path.coefs * path.scale
    lengths = (W**2).sum(axis=(1, 2)) ** 0.5
    rows = zip(path.Cs, *scores, path.n_support, lengths, strict=True)
    names = "C", "score", "deviation", "n_support", "weight_norm"
    facts = {
        "scoring": validation.scoring,
        "best_C": search.C_,
        "gap": max(path.gap, search.cv_gap_),
        "path": [dict(zip(names, row, strict=True)) for row in rows],
    }
    return search, path, facts


def path(
    data: Data,
    columns: Columns,
    settings: Model,
    validation: Validation,
    layout: Layout,
    as_json: AsJson = False,
) -> None:
    """Show the cross-validated score and the support vectors at each value of C.

    The best of these scores is optimistic. `cv --Cs 20` scores the choice of C honestly.

    \b
    Examples:
      widemargin path patients.csv --target diagnosis --standardize
      widemargin path train.svm --Cs 0.01,0.1,1,10
    """
    from ...io.data.dataset import for_fitting
    from ..facts import of_data

    found = for_fitting(data, columns, layout)
    show(of_data(found) | along_C(found, settings, validation)[2], as_json)
