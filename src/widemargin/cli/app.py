"""Each command's options and help.

Its work is in `commands/`, and is imported last. So --help is quick, and the libraries load while
other threads parse the data.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from .. import __version__
from ..io.data.options import Columns, Layout
from ..io.messages import InputError
from .flags import with_flags
from .loading import analysis_of, for_fitting
from .options import (
    POSITIVE_HELP,
    PROBABILITY_HELP,
    FoldOptions,
    ModelOptions,
    RecipeOptions,
    ShuffleOptions,
    check_output,
)
from .wording import Facts, json_text

Command = Callable[..., None]
Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="CSV, TSV, xlsx, Parquet, .npy, .npz or LIBSVM text.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of tables.")]
Probability = Annotated[bool, typer.Option("--probability", help=PROBABILITY_HELP)]
Experiment = Literal["proliferation", "implicit-bias", "perceptron", "soft-margin", "bilevel"]

# The options for which a hard margin has no use.
SOFT_MARGIN_ONLY = (
    "C",
    "Cs",
    "loss",
    "l1_ratio",
    "select",
    "n_features",
    "confounds",
    "epsilon",
    "class_weight",
    "sample_weight",
    "multi_class",
    "solver",
    "random_state",
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _command(without: Sequence[str] = (), needs_optimum: bool = True) -> Callable[[Command], None]:
    def register(function: Command) -> None:
        # Left to itself, the list of commands would cut each summary short.
        summary = str(function.__doc__).splitlines()[0]
        app.command(short_help=summary)(with_flags(function, without, needs_optimum))

    return register


def _show(facts: Facts, as_json: bool) -> None:
    if as_json:
        print(json_text(facts))
        return
    from .terminal_tables import print_tables  # whose library is slow to load

    print_tables(facts)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"widemargin {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """The linear support vector machine, solved exactly and proved on every fit.

    \b
    Examples:
      widemargin fit patients.csv --target diagnosis --model a.model
      widemargin predict a.model new.csv --output predictions.csv
      widemargin report patients.csv --target diagnosis --output a.html
    """
    # Arrow's own allocator reserves a gigabyte, which counts against a limit on memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


@_command()
def fit(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    layout: Layout,
    model: Annotated[Path | None, typer.Option(help="Where to save the model.")] = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Save only what predictions need, for a server.")
    ] = False,
    output: Annotated[Path | None, typer.Option(help="A CSV of each feature's weight.")] = None,
    probability: Probability = False,
    conformal: Annotated[
        bool, typer.Option("--conformal", help="Keep the folds' errors, for predict --coverage.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fit the recipe on all rows, print its certificate and its features, and save it.

    \b
    Examples:
      widemargin fit patients.csv --target diagnosis --model a.model
      widemargin fit train.svm --Cs 20 --model a.model
      widemargin fit genes.tsv --labels samples.csv --target tumour --log2 --n-features 20
    """
    check_output(model, data, columns.labels)
    check_output(output, data, columns.labels)
    if model and output and model.resolve() == output.resolve():
        raise InputError(f"--model and --output both name {model}. Give each its own file.")
    if compact and not model:
        raise InputError("--compact is about the saved model. Add --model, with a file for it.")
    settings.check_kind(probability=probability)
    analysis = analysis_of(data, columns, layout, recipe, settings, validation, probability)
    from .commands.fit import run

    _show(run(analysis, columns, conformal, model, compact, output, as_json), as_json)


@_command(without=["groups", "blocks", "sample_weight", "confounds"])
def predict(
    model: ModelFile,
    data: Data,
    columns: Columns,
    layout: Layout,
    missing: Annotated[
        Literal["mean"] | None,
        typer.Option(help="Fill a missing value, or a missing feature, with its training mean."),
    ] = None,
    positive: Annotated[str | None, typer.Option(help=POSITIVE_HELP)] = None,
    coverage: Annotated[
        float | None,
        typer.Option(help="Add sets of classes, or intervals, that cover this share, such as 0.9."),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The CSV file to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row, and say how well it went if the targets are there.

    Columns are matched by name, and only those that the model uses are needed. The output has any
    ids, the prediction, the decision values, and probabilities if the model has them.

    \b
    Examples:
      widemargin predict a.model new.csv --output predictions.csv
      widemargin predict a.model cohort.tsv --labels samples.csv --missing mean
      widemargin predict a.model new.csv --coverage 0.9 --output predictions.csv
    """
    check_output(output, model, data, columns.labels)
    from .commands.predict import run

    _show(run(model, data, columns, layout, bool(missing), positive, coverage, output), as_json)


@_command()
def cv(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    layout: Layout,
    output: Annotated[Path | None, typer.Option(help="A CSV of out-of-fold predictions.")] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate. Every step, and the choice of C, happens inside each training fold.

    \b
    Examples:
      widemargin cv patients.csv --target diagnosis --standardize --cv 10 --repeats 5
      widemargin cv scans.parquet --target picture --groups run --cv groups
      widemargin cv brains.csv --target age --regression --standardize
    """
    check_output(output, data, columns.labels)
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from .commands.cv import run

    _show(run(analysis, output), as_json)


@_command()
def permute(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    shuffling: ShuffleOptions,
    layout: Layout,
    test: Annotated[
        Literal["score", "weights"],
        typer.Option(help="The cross-validated score, or each feature."),
    ] = "score",
    statistic: Annotated[
        Literal["association", "weight", "margin"],
        typer.Option(help="For --test weights: each feature's own correlation, or its weight."),
    ] = "association",
    output: Annotated[Path | None, typer.Option(help="A CSV of every score or weight.")] = None,
    as_json: AsJson = False,
) -> None:
    """Test against relabelled data, with labels that move as the study's design allows.

    \b
    Examples:
      widemargin permute patients.csv --target diagnosis --standardize
      widemargin permute scans.csv --target picture --groups run
      widemargin permute scans.csv --target picture --groups subject --shuffle flip
      widemargin permute genes.csv --target tumour --test weights --output p.csv
    """
    check_output(output, data, columns.labels)
    if test == "score" and statistic != "association":
        raise InputError("--statistic is for the test of each weight. Add --test weights.")
    if test == "weights" and recipe.n_features:
        raise InputError("--test weights tests every feature, so it takes no --n-features.")
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from .commands.permute import run

    _show(run(analysis, shuffling, test, statistic, output), as_json)


@_command(without=["C"])
def path(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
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
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from .commands.path import run

    _show(run(analysis), as_json)


@_command(without=SOFT_MARGIN_ONLY, needs_optimum=False)
def diagnose(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    layout: Layout,
    as_json: AsJson = False,
) -> None:
    """Say whether the classes are separable and by what margin, and what looks wrong in the data.

    With more than two classes, each is taken against the rest. Missing values are counted,
    and then stand at their features' means. With --regression only the data is looked at.

    \b
    Example:
      widemargin diagnose patients.csv --target diagnosis
    """
    dataset = for_fitting(data, columns, layout, settings.regression, keeps_missing=True)
    from .commands.diagnose import run

    _show(run(dataset, recipe, settings, as_json), as_json)


@_command()
def report(
    data: Data,
    output: Annotated[Path, typer.Option(help="The HTML file to write.")],
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    shuffling: ShuffleOptions,
    layout: Layout,
    probability: Probability = False,
    as_json: AsJson = False,
) -> None:
    """Write one page with the score, its p-value, the ROC curve, the features and the methods.

    \b
    Example:
      widemargin report patients.csv --target diagnosis --output a.html
    """
    check_output(output, data, columns.labels)
    settings.check_kind(probability=probability)
    analysis = analysis_of(data, columns, layout, recipe, settings, validation, probability)
    from .commands.report import run

    _show(run(analysis, shuffling, data, columns, layout, output), as_json)


@_command()
def export(
    model: ModelFile,
    output: Annotated[Path, typer.Option(help="The file to write.")],
    format: Annotated[
        Literal["liblinear", "onnx"], typer.Option(help="Whose format.")
    ] = "liblinear",
    as_json: AsJson = False,
) -> None:
    """Write a model for ONNX Runtime, or for LIBLINEAR's `predict`.

    An ONNX graph holds the whole recipe, and takes raw values as doubles. LIBLINEAR needs integer
    labels, and cannot hold one-against-one or multilabel models, or a recipe with --log2, --missing
    or --confounds. Both take the features in the order that `fit` read them.

    \b
    Examples:
      widemargin export a.model --format onnx --output a.onnx
      widemargin export a.model --format liblinear --output a.liblinear
    """
    check_output(output, model)
    from .commands.export import run

    _show(run(model, format, output), as_json)


@_command(needs_optimum=False)
def demo() -> None:
    """Fit a hard margin, a soft margin beside LinearSVC, and a wide problem."""
    from .commands.demo import run

    run()


@_command(needs_optimum=False)
def compile() -> None:
    """Compile every solver now, so that no later call waits for one.

    A wheel comes with them. This is for an editable install, another Numba or an old processor.
    """
    from .commands.compile import run

    run()


@_command(needs_optimum=False)
def experiment(
    name: Annotated[Experiment, typer.Argument(help="The study to run.", metavar="NAME")],
    output: Annotated[Path, typer.Option(help="The folder for NAME.png and NAME.csv.")] = Path(),
    random_state: Annotated[int, typer.Option(min=0, help="Seeds the data.")] = 0,
    quick: Annotated[
        bool, typer.Option("--quick", help="Use tiny sizes, for a first look.")
    ] = False,
) -> None:
    """Run a study of the theory, and write its figure and a CSV of its numbers.

    \b
    proliferation  When every row is a support vector, against d = 2 n log n
    implicit-bias  Gradient descent turning towards the SVM or the interpolator
    perceptron     Its mistakes and its margin, beside the bound
    soft-margin    The street, the support vectors and the slacks as C grows
    bilevel        Where classification generalises and regression does not

    \b
    Example:
      widemargin experiment proliferation --output figures
    """
    from .commands.experiment import run

    run(name, output, random_state, quick)
