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
from ..options import AsJson, Data, Model, Shuffling, Validation, check_output
from ..wrapper import flag, reworded
from .path import along_C
from .permute import of_test


def _command_line(data: Path, output: Path, *groups: Any) -> str:
    words = ["widemargin", "report", str(data), "--output", str(output)]
    for group in groups:
        for field in fields(group):
            value, name = getattr(group, field.name), field.name
            if value == field.default and name != "random_state":
                continue
            if isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            else:
                for item in value if isinstance(value, list) else [value]:
                    words += [flag(name), str(item)]
    return shlex.join(words)


def _confusion(rows: list[Facts]) -> str:
    from .. import page

    if not (rows and "predicted" in rows[0]):
        return page.records(rows)
    header = ["true class", *(f"predicted {label}" for label in rows[0]["predicted"])]
    return page.table(header, ([row["true_class"], *row["predicted"].values()] for row in rows))


def _study(
    data: Any, settings: Model, validation: Validation, shuffling: Shuffling
) -> tuple[Facts, dict[str, list[str]]]:
    """The headline facts, and the page's sections."""
    from ... import permutation_test, plots
    from .. import facts, page

    svm, keywords = settings.estimator(data, validation), validation.keywords(data)
    scored = facts.validated(svm, data, keywords, validation.cv == "loo", settings.bars)
    keywords |= shuffling.keywords(data, settings)
    test = permutation_test(svm, data.X, data.y, verbose=settings.bars, **keywords)
    search, path, along = along_C(data, settings, validation)
    model = facts.fitted(svm, data)
    names = [data.feature(j) for j in range(data.X.shape[1])]
    first = facts.problems_of(data, settings.multi_class, path.coefs.shape[1])[0]
    folds = facts.of_folds(scored)
    sections = {
        "Data": [page.pairs(facts.of_data(data))],
        "Cross-validated score": [
            page.pairs({validation.scoring: scored.score} | folds | {"gap": scored.gap})
        ],
        "Confusion matrix": [
            page.paragraph("Each row was predicted by the model that did not see it."),
            _confusion(facts.confusion(data, scored.predictions)),
        ],
        "Permutation test": [
            page.paragraph("The whole cross-validation was repeated on relabelled data."),
            page.figure("The scores of relabelled data", plots.null_distribution, test),
            page.pairs(of_test(test)),
        ],
        "C path": [
            page.paragraph(
                f"The score peaks at C = {along['best_C']:.3g}, and that peak is optimistic. The "
                f"weights are those for {first}."
            ),
            page.figure("The score against C", plots.validation_curve, search),
            page.figure(
                "The weights against C", plots.regularization_path, path, feature_names=names
            ),
        ],
        "Margins": [
            page.paragraph("From here on the model is the one fitted on all rows and features."),
            page.figure("The rows' margins", plots.margins, model, data.X, data.y),
        ],
        "Leading features": [
            page.paragraph("A weight can be large because its feature cancels another's noise."),
            page.records(facts.leading_features(model, data)),
        ],
        "Certificate": [
            page.paragraph("The optimal objective lies between the dual and the primal."),
            page.pairs(facts.of_model(model)),
        ],
    }
    headline = {"scoring": validation.scoring, "score": scored.score, "pvalue": test.pvalue}
    gap = max(scored.gap, test.gap, along["gap"], model.certificate_.gap)
    return headline | {"status": model.certificate_.status, "gap": gap}, sections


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

    check_output(output, data, columns)
    said: dict[str, None] = {}
    say = warnings.showwarning

    def keep(message: Any, *rest: Any, **more: Any) -> None:
        said[reworded(message)] = None
        say(message, *rest, **more)

    warnings.showwarning = keep  # `command` restores it
    facts, sections = _study(for_fitting(data, columns, layout), settings, validation, shuffling)
    every = {"C": None if settings.Cs else 1.0} | {
        name: value
        for group in (settings, validation, shuffling)
        for name, value in vars(group).items()
        if value is not None and name != "verbose"
    }
    sections["Settings"] = [
        page.paragraph(f"This command reproduces the page, with widemargin {__version__}."),
        page.code(_command_line(data, output, columns, settings, validation, shuffling, layout)),
        page.pairs(every),
    ]
    summary = "Cross-validated {scoring} is {score:.3f}, with p = {pvalue:.3g}.".format(**facts)
    lead = [page.paragraph(summary), *(page.paragraph(text, warning=True) for text in said)]
    with replacing(output, "w", encoding="utf-8") as file:
        file.write(page.document(f"Linear SVM on {data.name}", lead, sections))
    show(facts | {"output": str(output)}, as_json)
