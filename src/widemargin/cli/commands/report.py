"""`widemargin report`: a whole study on one page."""

import shlex
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from ... import __version__
from ...io.data.options import Columns, Layout
from ..display import Facts, show
from ..options import DEFAULT_C, AsJson, Data, Model, Shuffling, Validation, check_output
from ..wording import flag, reworded
from .path import along_C
from .permute import of_test


def _option_words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    items = value if isinstance(value, list) else [value]
    words = []
    for item in items:
        words += [flag(name), str(item)]
    return words


def _command_line(data: Path, output: Path, *groups: Any) -> str:
    """With the options that are not at their defaults, and always the seed."""
    words = ["widemargin", "report", str(data), "--output", str(output)]
    for group in groups:
        for field in fields(group):
            value = getattr(group, field.name)
            if value != field.default or field.name == "random_state":
                words += _option_words(field.name, value)
    return shlex.join(words)


def _settings_in_force(settings: Model, validation: Validation, shuffling: Shuffling) -> Facts:
    in_force: Facts = {"C": None if settings.Cs else DEFAULT_C}
    for group in (settings, validation, shuffling):
        for name, value in vars(group).items():
            if value is not None and name != "verbose":
                in_force[name] = value
    in_force["loss"] = settings.loss_in_force
    del in_force["multi_class" if settings.regression else "regression"]
    return in_force


def _record_warnings() -> list[str]:
    """A list that fills as warnings are shown, until `wrapper.command` restores their handler."""
    texts: list[str] = []
    show_warning = warnings.showwarning

    def record_and_show(message: Any, *arguments: Any, **keywords: Any) -> None:
        text = reworded(message)
        if text not in texts:
            texts.append(text)
        show_warning(message, *arguments, **keywords)

    warnings.showwarning = record_and_show
    return texts


def _confusion(rows: list[Facts]) -> str:
    from .. import page

    is_matrix = bool(rows) and "predicted" in rows[0]  # and not a record for each of several labels
    if not is_matrix:
        return page.records(rows)
    header = ["true class", *(f"predicted {label}" for label in rows[0]["predicted"])]
    return page.table(header, ([row["true_class"], *row["predicted"].values()] for row in rows))


def _predictions(data: Any, scored: Any) -> dict[str, list[str]]:
    from ...plots.predictions import predicted_against_true
    from .. import facts, page

    lead = page.paragraph("Each row was predicted by the model that did not see it.")
    if not data.is_regression:
        return {"Confusion matrix": [lead, _confusion(facts.confusion(data, scored.predictions))]}
    pair = data.y, scored.predictions
    figure = page.figure("The predictions against the targets", predicted_against_true, *pair)
    return {"Errors": [lead, figure, page.pairs(facts.errors(*pair))]}


def _margins(model: Any, data: Any) -> dict[str, list[str]]:
    from ... import plots
    from .. import page

    lead = page.paragraph("From here on the model is the one fitted on all rows and features.")
    return {
        "Margins": [lead, page.figure("The rows' margins", plots.margins, model, data.X, data.y)]
    }


def _study(
    data: Any, settings: Model, validation: Validation, shuffling: Shuffling
) -> tuple[Facts, dict[str, list[str]]]:
    """The headline facts, and the page's sections."""
    from ... import permutation_test, plots
    from .. import facts, page

    svm = settings.estimator(data, validation)
    scored = facts.validated(svm, data, validation, settings.shows_progress)
    keywords = validation.keywords(data) | shuffling.keywords(data, settings)
    test = permutation_test(svm, data.X, data.y, verbose=settings.shows_progress, **keywords)
    search, path, path_facts = along_C(data, settings, validation)
    model = facts.fitted(svm, data)
    names = [data.feature(j) for j in range(data.X.shape[1])]
    n_problems = path.coefs.shape[1]
    first_problem = facts.problems_of(data, settings.multi_class, n_problems)[0]
    folds = facts.of_folds(scored)
    sections = {
        "Data": [page.pairs(facts.of_data(data))],
        "Cross-validated score": [
            page.pairs({validation.scoring: scored.score} | folds | {"gap": scored.gap})
        ],
        **_predictions(data, scored),
        "Permutation test": [
            page.paragraph("The whole cross-validation was repeated on relabelled data."),
            page.figure("The scores of relabelled data", plots.null_distribution, test),
            page.pairs(of_test(test)),
        ],
        "C path": [
            page.paragraph(
                f"The score peaks at C = {search.C_:.3g}, and that peak is optimistic. The "
                f"weights are those for {first_problem}."
            ),
            page.figure("The score against C", plots.validation_curve, search),
            page.figure(
                "The weights against C", plots.regularization_path, path, feature_names=names
            ),
        ],
        **({} if data.is_regression else _margins(model, data)),
        "Leading features": [
            page.paragraph(
                "These are of the model that is fitted on all rows and features. A weight can be "
                "large because its feature cancels another's noise."
            ),
            page.records(facts.leading_features(model, data)),
        ],
        "Certificate": [
            page.paragraph("The optimal objective lies between the dual and the primal."),
            page.pairs(facts.of_model(model)),
        ],
    }
    headline = {
        "scoring": validation.scoring,
        "score": scored.score,
        "pvalue": test.pvalue,
        "status": model.certificate_.status,
        "gap": max(scored.gap, test.gap, path_facts["gap"], model.certificate_.gap),
    }
    return headline, sections


def report(
    data: Data,
    output: Annotated[Path, typer.Option(help="The HTML file to write.")],
    columns: Columns,
    settings: Model,
    validation: Validation,
    shuffling: Shuffling,
    layout: Layout,
    as_json: AsJson = False,
) -> None:
    """Write one page with the score, its p-value, the C path, the margins and the features.

    \b
    Example:
      widemargin report patients.csv --target diagnosis --output a.html
    """
    from ...io.data.dataset import for_fitting
    from ...io.writing import replacing
    from .. import page

    check_output(output, data, columns.labels)
    warning_texts = _record_warnings()
    dataset = for_fitting(data, columns, layout, settings.regression)
    validation = validation.suited_to(settings)
    facts, sections = _study(dataset, settings, validation, shuffling)
    sections["Settings"] = [
        page.paragraph(f"This command reproduces the page, with widemargin {__version__}."),
        page.code(_command_line(data, output, columns, settings, validation, shuffling, layout)),
        page.pairs(_settings_in_force(settings, validation, shuffling)),
    ]
    summary = "Cross-validated {scoring} is {score:.3f}, with p = {pvalue:.3g}.".format(**facts)
    lead = [page.paragraph(summary)]
    lead += [page.paragraph(text, warning=True) for text in warning_texts]
    with replacing(output, "w", encoding="utf-8") as file:
        method = "Support vector regression" if settings.regression else "Linear SVM"
        file.write(page.document(f"{method} on {data.name}", lead, sections))
    show(facts | {"output": str(output)}, as_json)
