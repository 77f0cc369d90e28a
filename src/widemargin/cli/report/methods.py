"""A paragraph on what was done, in the words of a paper's methods."""

from typing import Any

from ... import __version__
from ...fitting.recipe import FittedRecipe
from ..recipe import Analysis

CODINGS = {
    "ovr": "one-vs-rest",
    "ovo": "one-vs-one",
    "crammer_singer": "Crammer-Singer",
    "multinomial": "multinomial",
}
FOLDS = {
    "groups": " that kept each group whole",
    "stretches": " that kept each stretch of neighbouring samples with one label whole",
    "dealt": ", to which the samples were dealt in the order of their targets",
}


def _in_a_list(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _steps(analysis: Analysis) -> list[str]:
    """Those that are learnt in each training set."""
    recipe = analysis.recipe
    steps = []
    if analysis.has_missing:
        steps.append("missing values were replaced by the feature's mean")
    if analysis.levels:
        steps.append(f"each feature was linearly adjusted for {_in_a_list(list(analysis.levels))}")
    if analysis.settings.standardize:
        steps.append("the features were scaled to unit variance")
    if recipe.method == "anova":
        statistic = "univariate regression" if analysis.data.is_regression else "ANOVA"
        steps.append(f"the {recipe.n_features:,} with the largest {statistic} F were kept")
    if recipe.method == "rfe":
        steps.append(
            f"{recipe.n_features:,} features were kept by recursive elimination, which dropped a "
            "tenth of the original number at a time"
        )
    return steps


def _model(analysis: Analysis, fitted: FittedRecipe) -> str:
    settings, model = analysis.settings, fitted.estimator
    ratio = settings.l1_ratio
    penalty = {0.0: "an L2 penalty", 1.0: "an L1 penalty"}.get(ratio)
    loss = model.loss.replace("epsilon_", "epsilon-").replace("_", " ")
    details = [
        f"the {loss} loss",
        penalty or f"an elastic-net penalty with an L1 share of {ratio:g}",
        "an unpenalised intercept" if settings.fit_intercept else "no intercept",
    ]
    if settings.regression:
        details.append(f"epsilon = {model.epsilon:g}")
    elif model.multi_class_ in CODINGS:
        details.append(f"{CODINGS[model.multi_class_]} coding")
    if settings.class_weight is not None:
        details.append(f"class weights ({settings.class_weight})")
    if analysis.data.weights is not None:
        details.append("sample weights")
    kind = "regression" if settings.regression else "machine"
    text = f"A linear support vector {kind} was fitted with {_in_a_list(details)}"
    if settings.Cs is None:
        return f"{text}, at C = {analysis.at_one_C().C:g}."
    return (
        f"{text}. C was chosen among {len(model.Cs_)} values by an inner cross-validation of all "
        f"these steps in each training set, and was {model.C_:.3g} on all samples."
    )


def _folds(analysis: Analysis, test: Any) -> str:
    validation = analysis.validation
    if validation.cv in ("loo", "groups"):
        return f"leave-one-{'' if validation.cv == 'loo' else 'group-'}out cross-validation"
    text = f"{validation.cv}-fold cross-validation"
    if analysis.classes:
        text = f"stratified {text}"
    if validation.repeats > 1:
        text += f", repeated {validation.repeats} times with shuffled folds"
    elif validation.shuffle_folds:
        text += " with shuffled folds"
    else:
        text += " with unshuffled folds"
    return text + FOLDS.get(test.folds, "")


def _permutations(analysis: Analysis, test: Any) -> str:
    count = len(test.permutation_scores)
    text = (
        f"all {count:,} distinct relabellings" if test.exact else f"{count:,} random relabellings"
    )
    if test.shuffle == "stretches":
        text += " of whole stretches of neighbouring samples"
    if test.shuffle == "flip":
        text += ", in which each group's classes were renamed independently"
        return text + (", on equal class counts in each group" if test.rebalanced else "")
    if analysis.data.groups is not None:
        text += " between groups" if test.shuffle == "between" else " within groups"
    if analysis.data.blocks is not None:
        text += ", in whole blocks"
    if test.conditional:
        text += ", drawn given the confounds as in a conditional permutation test"
    return text


def null_hypothesis(analysis: Analysis, test: Any) -> str:
    """What the test was of, and so what a small p-value shows."""
    target = "target" if analysis.data.is_regression else "labels"
    beyond = " beyond the confounds" if test.conditional else ""
    null = f"the features carry no information about the {target}{beyond}"
    if test.shuffle == "flip":
        null = (
            "the groups have no pattern in common that tells the classes apart, although each may "
            "have its own, so that the model would be at chance in a new group"
        )
    elif test.shuffle == "between":
        null += " from one group to another"
    elif analysis.data.groups is not None:
        null += " in any group. Rejecting it does not show that the model holds in a new group"
    return f"The null hypothesis was that {null}."


def _calibration(fitted: FittedRecipe) -> str:
    if not getattr(fitted.estimator, "probability", False):
        return ""
    return "Its probabilities were calibrated by an inner cross-validation in each training set."


def paragraph(
    analysis: Analysis, fitted: FittedRecipe, is_rebalanced: bool, test: Any, gap: float
) -> str:
    """`is_rebalanced` is of the folds whose score is reported."""
    n, d = analysis.X.shape
    steps = _steps(analysis)
    units = "groups" if analysis.data.groups is not None else "samples"
    if test.folds == "stretches":
        units = "stretches"
    sentences = [
        f"The data comprised {n:,} samples of {d:,} features.",
        "Each value x was replaced by log2(x + 1)." if analysis.recipe.log2 else "",
        f"Using the training samples alone, {_in_a_list(steps)}." if steps else "",
        _model(analysis, fitted),
        _calibration(fitted),
        f"Performance ({analysis.validation.scoring}) was estimated by {_folds(analysis, test)}.",
        "The training sets were subsampled to equal class counts." if is_rebalanced else "",
        f"Its 95% confidence interval treats the {units} as independent, and doubles their "
        "variance to allow for the overlap of the training sets.",
        "Significance was assessed by repeating the whole procedure under "
        f"{_permutations(analysis, test)} (seed {analysis.settings.random_state}).",
        null_hypothesis(analysis, test),
        "The final model was fitted in the same way on all samples.",
        f"The analysis used widemargin {__version__}, and the largest relative duality gap of any "
        f"fit was {gap:.0e}.",
    ]
    return " ".join(filter(None, sentences))
