"""The options that several commands take, and the checks that need no library."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ..io.messages import InputError
from ..io.writing import check_writable

DEFAULT_C = 1.0
DEFAULT_EPSILON = 0.1
DEFAULT_N_CS = 20  # values of C on a path
POSITIVE_HELP = "The class that sensitivity, recall and F1 are about. By default the later one."
PROBABILITY_HELP = "Calibrate probabilities on out-of-fold scores."

LossName = Literal[
    "hinge", "squared_hinge", "logistic", "epsilon_insensitive", "squared_epsilon_insensitive"
]
CodingName = Literal["auto", "ovr", "ovo", "crammer_singer", "multinomial"]


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Before the work, so that none of it is wasted."""
    if output is None:
        return
    for path in inputs:
        if path and path.exists() and output.exists() and output.samefile(path):
            raise InputError(
                f"Writing {output} would overwrite the input {path}. Name another file."
            )
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}. Name a file in a folder that exists.")
    try:
        check_writable(output)
    except OSError as error:
        raise InputError(
            f"Cannot write {output}: {error.strerror}. Name another file, or change the "
            "permissions."
        ) from None


@dataclass(frozen=True)
class RecipeOptions:
    """The steps before the model. The others are --confounds and --standardize."""

    log2: Annotated[bool, "Replace each value x by log2(x + 1)."] = False
    missing: Annotated[Literal["mean"] | None, "Fill a missing value with its training mean."] = (
        None
    )
    select: Annotated[
        Literal["anova", "rfe"] | None, "How to keep --n-features. By default rfe."
    ] = None
    n_features: Annotated[int | None, "Keep so many, chosen inside each training set."] = None

    @property
    def method(self) -> str | None:
        """Of selection, if there is any."""
        return None if self.n_features is None else self.select or "rfe"

    def check(self, n_features: int, is_multilabel: bool) -> None:
        """Against data with so many features."""
        if self.select and self.n_features is None:
            raise InputError(f"--select {self.select} needs --n-features, the number to keep.")
        if self.n_features is not None and not 1 <= self.n_features <= n_features:
            raise InputError(
                f"--n-features is {self.n_features}. Give a number of at least 1 and at most "
                f"{n_features}, which is how many the data has."
            )
        if self.method == "anova" and is_multilabel:
            raise InputError("--select anova needs one target. For several, use --select rfe.")


@dataclass(frozen=True)
class FoldOptions:
    cv: Annotated[str, "The number of folds; 'groups' or 'loo' leaves out each group or row."] = "5"
    scoring: Annotated[str, "A scikit-learn scorer. 'auto' is accuracy, or a regression's r2."] = (
        "auto"
    )
    repeats: Annotated[int, "Repeat the folds so many times, shuffled anew each time."] = 1
    shuffle_folds: Annotated[bool, "Draw the folds at random, and not in the rows' order."] = False
    rebalance: Annotated[
        bool | None, "Even out the training folds' classes. By default, where a score needs it."
    ] = None
    positive: Annotated[str | None, POSITIVE_HELP] = None

    @property
    def is_shuffled(self) -> bool:
        return self.shuffle_folds or self.repeats > 1


@dataclass(frozen=True)
class ShuffleOptions:
    n_permutations: Annotated[int, "If there are no more relabellings, all are tried."] = 1000
    shuffle: Annotated[
        Literal["auto", "within", "between", "stretches", "flip"],
        "Rows inside groups; whole groups; stretches of one label; or each group's class names.",
    ] = "auto"


@dataclass(frozen=True)
class ModelOptions:
    C: Annotated[float | None, "The cost of a violation, by default 1. inf is the hard margin."] = (
        None
    )
    Cs: Annotated[str | None, "Choose C among these, as 0.01,1, or among so many, as 20."] = None
    loss: Annotated[LossName, "With --regression, epsilon_insensitive by default."] = "hinge"
    regression: Annotated[bool, "The target is a number, and not a class."] = False
    epsilon: Annotated[float | None, "Half the width of a regression's tube, by default 0.1."] = (
        None
    )
    l1_ratio: Annotated[float, "The L1 share of the penalty, up to 1. It sets weights to 0."] = 0.0
    standardize: Annotated[bool, "Scale the features, inside each training set."] = False
    fit_intercept: Annotated[bool, "The intercept is never penalised."] = True
    class_weight: Annotated[str | None, "'balanced', or weights such as case=3,control=1."] = None
    multi_class: Annotated[
        CodingName, "For 3 or more classes. 'auto' goes by the loss and the number of features."
    ] = "auto"
    solver: Annotated[Literal["auto", "newton", "coordinate", "subgradient"], "The route."] = "auto"
    tol: Annotated[float, "The largest duality gap that is optimal."] = 1e-8
    max_iter: Annotated[int | None, "The most iterations for each problem."] = None
    max_time: Annotated[float | None, "The most seconds for each fit."] = None
    n_jobs: Annotated[int | None, "Threads. By default, all cores."] = None
    random_state: Annotated[int, "Seeds the permutations and the shuffled folds."] = 0
    verbose: Annotated[bool, "Show progress, even if standard error is not a terminal."] = False

    @property
    def shows_progress(self) -> bool:
        return self.verbose or sys.stderr.isatty()

    @property
    def loss_in_force(self) -> str:
        return "epsilon_insensitive" if self.regression and self.loss == "hinge" else self.loss

    def check_kind(self, positive: str | None = None, probability: bool = False) -> None:
        """Refuse the options of regression without it, and those of classes with it."""
        if self.C is not None and self.Cs is not None:
            raise InputError("--C fixes the cost, and --Cs chooses it. Pass one of them.")
        is_tube = self.loss_in_force.endswith("epsilon_insensitive")
        of_regression = {f"--loss {self.loss}": is_tube, "--epsilon": self.epsilon is not None}
        of_classes = {
            f"--loss {self.loss}": not is_tube,
            "--class-weight": self.class_weight is not None,
            "--multi-class": self.multi_class != "auto",
            "--probability": probability,
            "--positive": positive is not None,
        }
        for option, is_given in (of_classes if self.regression else of_regression).items():
            if is_given and self.regression:
                raise InputError(f"{option} is for classes, and does not go with --regression.")
            if is_given:
                raise InputError(f"{option} is for regression. Add --regression.")
