"""`widemargin path`: the model and its score as C varies."""

from dataclasses import replace
from typing import Any, NamedTuple

from ...io.data.options import Columns, Layout
from ..display import Facts, show
from ..options import DEFAULT_N_CS, AsJson, Data, Model, Validation


class PathStudy(NamedTuple):
    search: Any  # a fitted LinearSVMCV
    path: Any  # from regularization_path, at the same values of C
    facts: Facts


def along_C(data: Any, settings: Model, validation: Validation) -> PathStudy:
    from ... import regularization_path
    from ..facts import count_weights, fitted

    Cs = settings.Cs or str(DEFAULT_N_CS)
    settings = replace(settings, C=None, Cs=Cs, verbose=settings.shows_progress)
    search = fitted(settings.estimator(data, validation), data)
    svm = settings.at_one_C(data)
    path = regularization_path(svm, data.X, data.y, Cs=search.Cs_, sample_weight=data.weights)
    W = path.coefs if path.scale is None else path.coefs * path.scale
    weight_norms = (W**2).sum(axis=(1, 2)) ** 0.5
    rows = [
        {
            "C": C,
            "score": search.cv_results_["mean_test_score"][k],
            "deviation": search.cv_results_["std_test_score"][k],
            "n_support": path.n_support[k],
            "weight_norm": weight_norms[k],
        }
        for k, C in enumerate(path.Cs)
    ]
    if settings.l1_ratio:
        for row, coefs in zip(rows, path.coefs, strict=True):
            row["n_weights"] = count_weights(coefs)
    facts = {
        "scoring": validation.scoring,
        "best_C": search.C_,
        "gap": max(path.gap, search.cv_gap_),
        "path": rows,
    }
    return PathStudy(search, path, facts)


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

    dataset = for_fitting(data, columns, layout, settings.regression)
    validation = validation.suited_to(settings)
    study = along_C(dataset, settings, validation)
    show(of_data(dataset) | study.facts, as_json)
