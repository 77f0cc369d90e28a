"""Seeded random mixes of data and settings, for the functions of many fits.

`draw(seed)` picks every choice at random, among those that make sense beside the earlier ones.
`draw(seed, loss="hinge")` holds a choice fixed. The data is continuous, so that ties are rare.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from plain.scores import OF_PROBABILITIES, OF_RANKINGS, OF_THE_MODEL, shortness, worst_recall
from sklearn import model_selection
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, SelectPercentile, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import Normalizer, RobustScaler, StandardScaler

SHAPES = {"wide": (21, 60), "square": (24, 24), "tall": (36, 5), "rare positives": (56, 3)}
FEWEST_SELECTED = 12
RARE_SHARE = 1 / 8
TARGETS = 3 * ["two classes"] + 2 * ["three classes"] + ["multilabel"]
NAMES = {
    2: [(0, 1), (1, -1), (2, 1), (7, 3), ("control", "tumour"), ("well", "ill")],
    3: [(0, 1, 2), (5, -1, 1), ("setosa", "virginica", "hybrid")],
}
FOLDS = [
    "integer",
    "stratified",
    "plain",
    "repeated",
    "shuffle-split",
    "leave-one-out",
    "mixed groups",
    "one-class groups",
]


@dataclass
class Mix:
    """The arguments of any function of many fits. `choices` says how they were drawn."""

    choices: dict
    X: np.ndarray
    sparse: bool
    y: np.ndarray
    sample_weight: np.ndarray | None
    groups: np.ndarray | None
    C: float
    settings: dict  # the other arguments of LinearSVM
    Cs: Any
    tuning: dict | None  # `cv` and `scoring` of a nested LinearSVMCV
    probability: bool
    n_features: int | None
    step: float
    cv: Any
    scoring: Any
    pooled: bool | None
    neighborhoods: list
    permutations: np.ndarray
    statistic: str
    steps: list = field(default_factory=list)  # those of a Pipeline, before the model
    confounds: np.ndarray | None = None
    rebalance: bool | None = None
    inner_rebalance: bool | None = None  # of a nested LinearSVMCV

    @property
    def weights(self):
        """`sample_weight`, with ones for None."""
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    def __str__(self):
        return "\n".join(f"{name} = {value!r}" for name, value in self.choices.items())


class Chooser:
    """Picks among options, unless the choice is fixed, and keeps a record."""

    def __init__(self, seed, fixed):
        self.rng = np.random.default_rng(seed)
        self.fixed = fixed
        self.choices = {"seed": seed}

    def pick(self, name, options):
        drawn = options[self.rng.integers(len(options))]
        self.choices[name] = self.fixed.get(name, drawn)
        return self.choices[name]

    def __getitem__(self, name):
        return self.choices[name]


def draw(seed, **fixed):
    chooser = Chooser(seed, fixed)
    X, codes = draw_data(chooser)
    y = draw_labels(chooser, codes)
    sample_weight = draw_weights(chooser, len(y))
    cv, groups = draw_folds(chooser, codes)
    settings = draw_settings(chooser, y)
    tuning = draw_tuning(chooser, groups)
    n_features = draw_n_features(chooser, X.shape[1])
    scoring, pooled = draw_scoring(chooser)
    mix = Mix(
        choices=chooser.choices,
        X=X,
        sparse=chooser["sparse"],
        y=y,
        sample_weight=sample_weight,
        groups=groups,
        C=chooser.pick("C", [0.003, 0.1, 1.0, 20.0]),
        settings=settings,
        Cs=chooser.pick("Cs", [[0.01, 1.0], [0.003, 0.1, 5.0], [2.0, 0.02], 3]),
        tuning=tuning,
        probability=chooser["probability"],
        n_features=n_features,
        step=chooser.pick("step", [0.1, 0.3, 2]),
        cv=cv,
        scoring=scoring,
        pooled=pooled,
        neighborhoods=draw_neighborhoods(chooser, X.shape[1]),
        permutations=np.array([chooser.rng.permutation(len(y)) for _ in range(2)]),
        statistic=chooser.pick("statistic", ["weight", "margin"]),
    )
    if chooser.pick("prepared", [False]):  # only a test that asks for it gets one
        draw_preparation(chooser, mix)
    mix.rebalance = chooser.pick("rebalance", [None, None, None, False, True])
    mix.inner_rebalance = chooser.pick("inner rebalance", [None, None, None, False])
    assert fixed.keys() <= chooser.choices.keys(), "a fixed choice is not one that is drawn"
    return mix


def draw_data(chooser):
    """X, in columns of unlike units, and the classes as 0, 1, ... or as a matrix of labels."""
    rng = chooser.rng
    n, d = SHAPES[chooser.pick("shape", list(SHAPES))]
    if chooser["shape"] == "rare positives":  # with no signal, so that the hinge's w is often 0
        chooser.pick("targets", ["two classes"])
        codes = np.where(rng.permutation(n) < RARE_SHARE * n, 1, 0)
        signal = np.zeros((n, d))
    elif chooser.pick("targets", TARGETS) == "multilabel":
        codes = np.column_stack([rng.permutation(n) % 2 for _ in range(3)])
        signal = codes @ rng.standard_normal((3, d))
    else:
        shares = [0, 1, 0, 1, 0] if chooser["targets"] == "two classes" else [0, 1, 2, 0, 1, 2, 0]
        codes = rng.permutation(np.resize(shares, n))
        signal = rng.standard_normal((3, d))[codes]
    X = rng.standard_normal((n, d)) + signal * d**-0.25
    X += chooser.pick("offset", [0, 0, 3])
    if chooser.pick("sparse", [False, False, True]):
        zero = rng.random((n, d)) < 0.5
        zero[:, ::2] = False  # rows of nothing but zeros would tie
        X[zero] = 0
    return X * 10 ** rng.uniform(-1, 1, d), codes


def draw_labels(chooser, codes):
    if chooser["targets"] == "multilabel":
        return codes
    names = chooser.pick("names", NAMES[codes.max() + 1])
    return np.array(names)[codes]


def draw_weights(chooser, n):
    rng = chooser.rng
    kind = chooser.pick("weights", [None, None, "whole", "real"])
    if kind is None:
        return None
    weights = rng.integers(1, 5, n) if kind == "whole" else 10 ** rng.uniform(-1, 1, n)
    if chooser.pick("zero weights", [False, True]):
        weights[rng.choice(n, size=3, replace=False)] = 0
    return weights.astype(float)


def draw_folds(chooser, codes):
    """`cv` and `groups`."""
    n = len(codes)
    multilabel = chooser["targets"] == "multilabel"
    kinds = list(FOLDS)
    if multilabel:
        kinds.remove("stratified")
        kinds.remove("one-class groups")
    if chooser["targets"] == "three classes":
        kinds.append("a class in one group")
    kind = chooser.pick("folds", kinds)
    state = int(chooser.rng.integers(1000))

    if kind == "integer":
        return 3, None
    if kind == "stratified":
        return model_selection.StratifiedKFold(3, shuffle=True, random_state=state), None
    if kind == "plain":
        n_splits = chooser.pick("n_splits", [4, 7])
        return model_selection.KFold(n_splits, shuffle=True, random_state=state), None
    if kind == "repeated":
        return model_selection.RepeatedKFold(n_splits=5, n_repeats=2, random_state=state), None
    if kind == "shuffle-split":
        test_size = chooser.pick("test_size", [3, 0.3])
        return model_selection.ShuffleSplit(6, test_size=test_size, random_state=state), None
    if kind == "leave-one-out":
        return model_selection.LeaveOneOut(), None
    if kind == "mixed groups":
        cv = chooser.pick("group splitter", [3, model_selection.LeaveOneGroupOut()])
        return cv, chooser.rng.permutation(n) % 5
    groups = np.empty(n, dtype=int)
    for code in np.unique(codes):
        rows = np.flatnonzero(codes == code)
        groups[rows] = 3 * code + np.arange(len(rows)) % 3
    if kind == "a class in one group":  # so that one training fold lacks it
        groups[codes == 1] = 3
    return model_selection.LeaveOneGroupOut(), groups


def draw_settings(chooser, y):
    loss = chooser.pick("loss", ["hinge", "hinge", "squared_hinge", "logistic"])
    codings = ["auto"]
    if chooser["targets"] == "three classes":
        codings += ["ovr", "ovo"]
        if loss == "logistic":
            codings.append("multinomial")
        has_many_columns = chooser["shape"] != "tall" and "prepared" not in chooser.fixed
        if loss == "hinge" and has_many_columns:  # see `draw_neighborhoods`
            codings += 2 * ["crammer_singer"]
    classes = np.unique(y).tolist()
    class_weights = [None, None, "balanced", {classes[0]: 2.3}]
    if chooser["targets"] == "three classes" and chooser["folds"] != "a class in one group":
        class_weights.append({classes[1]: 0.0, classes[2]: 0.7})
    multi_class = chooser.pick("multi_class", codings)
    # On a few columns, Crammer and Singer's optimum often gives two classes the same weight in one.
    # Without intercepts they then tie on a row whose other columns are 0.
    may_be_joint = (chooser["targets"], loss, multi_class) == ("three classes", "hinge", "auto")
    needs_intercept = may_be_joint and chooser["sparse"]
    return {
        "loss": loss,
        "multi_class": multi_class,
        "fit_intercept": chooser.pick("fit_intercept", [True, True, True, needs_intercept]),
        "standardize": chooser.pick("standardize", [False, True]),
        "class_weight": chooser.pick("class_weight", class_weights),
    }


def draw_tuning(chooser, groups):
    # Choosing C again for every row left out is slow, so it is drawn less often.
    odds_against = 7 if chooser["folds"] == "leave-one-out" else 2
    nested = chooser.pick("nested", [True] + odds_against * [False])
    can_calibrate = nested and chooser["targets"] != "multilabel"
    chooser.pick("probability", [False, True] if can_calibrate else [False])
    if not nested:
        return None
    if groups is None:
        splitters = [2, 3, model_selection.KFold(3, shuffle=True, random_state=0)]
    else:
        splitters = [2, model_selection.LeaveOneGroupOut()]
    options = scorings(chooser, calibrated=False)
    if chooser["probability"]:  # calibration follows the choice of C, and has no part in it
        options = [scoring for scoring in options if scoring not in OF_PROBABILITIES]
    return {
        "cv": chooser.pick("inner cv", splitters),
        "scoring": chooser.pick("inner scoring", options),
    }


def draw_n_features(chooser, d):
    """So many that two steps of elimination reach it, the second perhaps a short one."""
    slow = chooser["nested"] and chooser["folds"] == "leave-one-out"
    # test_around_a_selection.py has the reference for probabilities under elimination.
    options = [False] if slow or chooser["probability"] else [False, False, True]
    if not chooser.pick("eliminate", options):
        return None
    step = max(1, d // 10)
    return max(2, d - step - int(chooser.rng.integers(1, step + 1)))


def scorings(chooser, calibrated):
    if chooser["targets"] == "multilabel":
        return [None, "f1_macro", "f1_micro"]
    if calibrated:
        return OF_PROBABILITIES
    options = [None, "accuracy", "balanced_accuracy", "matthews_corrcoef", "f1_macro"]
    options += [worst_recall, shortness]
    if chooser["targets"] == "two classes":
        options += ["f1", "recall", "precision", "jaccard", *OF_RANKINGS, *OF_RANKINGS]
    else:
        options += ["top_k_accuracy"]
    if chooser["loss"] == "logistic":
        options += 3 * OF_PROBABILITIES
    return options


def draw_scoring(chooser):
    """`scoring` and `pooled`."""
    pooled = chooser.pick("pooled", [None, None, True, False])
    # Pooled rows have no one model, and a fold of one class has no ranking to score.
    unfit = {None: [], True: OF_THE_MODEL, False: OF_RANKINGS}[pooled]
    if "prepared" in chooser.fixed:  # a Pipeline has no `coef_`
        unfit = unfit + OF_THE_MODEL
    options = scorings(chooser, calibrated=chooser["probability"])
    return chooser.pick("scoring", [option for option in options if option not in unfit]), pooled


def draw_neighborhoods(chooser, d):
    """A small set of columns and a large one. Both hold column 0, which has no zeros."""
    large = max(2, 2 * d // 3)
    # On a few columns, Crammer and Singer's optimum often gives two classes one w, so they tie.
    small = d // 2 if chooser["multi_class"] == "crammer_singer" else 1
    others = [chooser.rng.choice(np.arange(1, d), size, replace=False) for size in (small, large)]
    return [[*columns.tolist(), 0] for columns in others]


def draw_preparation(chooser, mix):
    """Confounds, missing values, and a Pipeline's steps in any order."""
    rng = chooser.rng
    n, d = mix.X.shape
    if chooser.pick("confounds", [False, True]):
        mix.confounds = rng.standard_normal((n, 2)) * [1, 30] + [0, 50]
    is_dense = not mix.sparse or mix.confounds is not None
    options = {
        "scale": StandardScaler(with_mean=is_dense and bool(rng.integers(2))),
        "robust": RobustScaler(with_centering=False),
    }
    if d > FEWEST_SELECTED:
        options["normalize"] = Normalizer(["l1", "l2", "max"][rng.integers(3)])
        options["variance"] = VarianceThreshold(1e-4)
    if d > FEWEST_SELECTED and chooser["targets"] != "multilabel":
        options["best"] = SelectKBest(k=FEWEST_SELECTED)
        options["percentile"] = SelectPercentile(percentile=70)
    if chooser.pick("may mix columns", [True]) and is_dense:
        options["pca"] = PCA(0.99, whiten=bool(rng.integers(2)), svd_solver="full")
    names = [name for name in rng.permutation(list(options)).tolist() if rng.random() < 0.4]
    if "pca" in names:  # it leaves too few columns for the steps that choose among them
        names = names[: names.index("pca") + 1] + ["scale"] * ("scale" in names)
    mix.steps = [options[name] for name in chooser.pick("steps", [names])]
    if not mix.sparse and chooser.pick("missing", [False, False, True]):
        mix.X[rng.random((n, d)) < 0.05] = np.nan
        mix.steps.insert(0, SimpleImputer(strategy=["mean", "median"][rng.integers(2)]))
    if mix.n_features is not None:
        mix.n_features = min(mix.n_features, 4)
    mix.neighborhoods = [np.sort(rng.permutation(d)[: d - 1]).tolist(), list(range(d))]
