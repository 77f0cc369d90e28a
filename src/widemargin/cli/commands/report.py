"""`widemargin report`: a whole study on one page."""

import shlex
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from ... import __version__
from ...io.data.options import Columns, Layout
from ..display import Facts
from ..loading import analysis_of
from ..options import (
    DEFAULT_C,
    DEFAULT_EPSILON,
    AsJson,
    Data,
    FoldOptions,
    ModelOptions,
    RecipeOptions,
    ShuffleOptions,
    check_output,
)
from ..output import show
from ..wording import flag, one_line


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


def _settings_in_force(
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    shuffling: ShuffleOptions,
) -> Facts:
    in_force: Facts = {"C": None if settings.Cs else DEFAULT_C}
    for group in (recipe, settings, validation, shuffling):
        for name, value in vars(group).items():
            if value is not None and name != "verbose":
                in_force[name] = value
    if recipe.method:
        in_force["select"] = recipe.method
    in_force["loss"] = settings.loss_in_force
    in_force["shuffle_folds"] = validation.is_shuffled
    if settings.regression:
        in_force.setdefault("epsilon", DEFAULT_EPSILON)
    del in_force["multi_class" if settings.regression else "regression"]
    return in_force


def _record_warnings() -> list[str]:
    """A list that fills as warnings are shown, until `wrapper.command` restores their handler."""
    texts: list[str] = []
    show_warning = warnings.showwarning

    def record_and_show(message: Any, *arguments: Any, **keywords: Any) -> None:
        text = one_line(message)
        if text not in texts:
            texts.append(text)
        show_warning(message, *arguments, **keywords)

    warnings.showwarning = record_and_show
    return texts


def report(
    data: Data,
    output: Annotated[Path, typer.Option(help="The HTML file to write.")],
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    shuffling: ShuffleOptions,
    layout: Layout,
    as_json: AsJson = False,
) -> None:
    """Write one page with the score, its p-value, the ROC curve, the features and the methods.

    \b
    Example:
      widemargin report patients.csv --target diagnosis --output a.html
    """
    check_output(output, data, columns.labels)
    warning_texts = _record_warnings()
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from ...io.writing import replacing
    from ..report import page, sections

    facts, summary, parts = sections.report(analysis, shuffling)
    groups = recipe, settings, analysis.validation, shuffling
    parts["Settings"] = [
        page.paragraph(f"This command reproduces the page, with widemargin {__version__}."),
        page.code(_command_line(data, output, columns, *groups, layout)),
        page.pairs(_settings_in_force(*groups)),
    ]
    lead = [page.paragraph(summary)]
    lead += [page.paragraph(text, warning=True) for text in warning_texts]
    with replacing(output, "w", encoding="utf-8") as file:
        method = "Support vector regression" if settings.regression else "Linear SVM"
        file.write(page.document(f"{method} on {data.name}", lead, parts))
    show(facts | {"output": str(output)}, as_json)
