"""`widemargin report`: a whole study on one page."""

from pathlib import Path

from ... import __version__
from ...io.data.options import Columns, Layout
from ...io.writing import replacing
from ..errors import shown_warnings
from ..flags import command_line
from ..options import DEFAULT_C, DEFAULT_EPSILON, ShuffleOptions
from ..recipe import Analysis
from ..report import page, sections
from ..wording import Facts


def _settings_in_force(analysis: Analysis, shuffling: ShuffleOptions) -> Facts:
    recipe, settings, validation = analysis.recipe, analysis.settings, analysis.validation
    in_force: Facts = {"C": None if settings.Cs else DEFAULT_C}
    for group in (recipe, settings, validation, shuffling):
        for name, value in vars(group).items():
            if value is not None and name != "verbose":
                in_force[name] = value
    if analysis.probability:
        in_force["probability"] = True
    if recipe.method:
        in_force["select"] = recipe.method
    in_force["loss"] = settings.loss_in_force
    in_force["shuffle_folds"] = validation.is_shuffled
    if settings.regression:
        in_force.setdefault("epsilon", DEFAULT_EPSILON)
    del in_force["multi_class" if settings.regression else "regression"]
    return in_force


def run(
    analysis: Analysis,
    shuffling: ShuffleOptions,
    data: Path,
    columns: Columns,
    layout: Layout,
    output: Path,
) -> Facts:
    headline, parts = sections.report(analysis, shuffling)
    words = ["widemargin", "report", str(data), "--output", str(output)]
    if analysis.probability:
        words.append("--probability")
    groups = columns, analysis.recipe, analysis.settings, analysis.validation, shuffling, layout
    parts["Settings"] = [
        page.paragraph(f"This command reproduces the page, with widemargin {__version__}."),
        page.code(command_line(words, *groups)),
        page.pairs(_settings_in_force(analysis, shuffling)),
    ]
    lead = [page.paragraph(sections.opening(headline))]
    lead += [page.paragraph(text, warning=True) for text in shown_warnings]
    method = "Support vector regression" if analysis.settings.regression else "Linear SVM"
    with replacing(output, "w", encoding="utf-8") as file:
        file.write(page.document(f"{method} on {data.name}", lead, parts))
    return headline | {"output": str(output)}
