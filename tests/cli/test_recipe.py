"""One recipe through cv, permute, path, fit, predict and report, against NumPy and scikit-learn."""

import base64
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from liblinear import liblinearutil
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold

import widemargin as wm

N, TRAINED, D = 60, 40, 30
RNG = np.random.default_rng(0)
SAMPLES = np.array([f"S{100 + i}" for i in range(N)])
GENES = np.array([f"g{j}" for j in range(D)])
Y = np.array(["normal", "tumour"])[np.arange(N) % 2]
AGES = RNG.uniform(30, 80, N).round(1)
SITES = np.array(["north", "south", "west"])[np.arange(N) % 3]
LOGS = (
    RNG.normal(8, 1, (N, D))
    + 0.03 * AGES[:, None]
    + 1.2 * np.outer(Y == "tumour", np.arange(D) < 4)
)
RAW = (2**LOGS - 1).round(3)
RAW[[3, 17, 22, 45], [0, 1, 20, 2]] = np.nan
CONFOUNDS = np.c_[AGES, SITES[:, None] == ["north", "south", "west"]]
TRAIN = "train.tsv --labels samples.csv --target group --log2 --missing mean"
SIGNATURE = f"{TRAIN} --standardize --select anova --n-features 5"
NEW = "a.model new.tsv --labels samples.csv"


def write(name, values, rows, genes=slice(None)):
    table = pd.DataFrame(values[rows].T, pd.Index(GENES, name="gene"), SAMPLES[rows])
    table.iloc[genes].to_csv(name, sep="\t", na_rep="NA")


@pytest.fixture(autouse=True)
def files(folder):
    write("train.tsv", RAW, slice(TRAINED))
    write("new.tsv", RAW, slice(TRAINED, N))
    labels = {
        "sample": SAMPLES,
        "group": Y,
        "age": AGES,
        "site": SITES,
        "dose": LOGS[:, 5].round(2),
    }
    pd.DataFrame(labels).to_csv("samples.csv", index=False)


def by_hand(train, test, select="anova", confounds=False, C=1.0, raw=RAW):
    """The test rows' decision values, the kept genes, and their two kinds of weight."""
    X = np.log2(raw + 1)
    X = np.where(np.isnan(X), np.nanmean(X[train], axis=0), X)
    if confounds:
        X = X - CONFOUNDS @ np.linalg.lstsq(CONFOUNDS[train], X[train])[0]
    deviations = X[train].std(axis=0)
    X = (X - X[train].mean(axis=0)) / deviations
    selector = (
        SelectKBest(k=5)
        if select == "anova"
        else RFE(wm.LinearSVM(C), n_features_to_select=5, step=0.1)
    )
    kept = selector.fit(X[train], Y[train]).get_support(True)
    model = wm.LinearSVM(C).fit(X[train][:, kept], Y[train])
    w = model.coef_[0]
    return model.decision_function(X[test][:, kept]), kept, w, w / deviations[kept]


def line_for(select, confounds):
    line = f"{TRAIN} --standardize --select {select} --n-features 5"
    return line + " --confounds age --confounds site" * confounds


MIXES = pytest.mark.parametrize(
    ("select", "confounds"), [(s, c) for s in ("anova", "rfe") for c in (False, True)]
)


@MIXES
def test_cv_evaluates_the_recipe_inside_repeated_folds(run, select, confounds):
    found = run.json(f"cv {line_for(select, confounds)} --cv 4 --repeats 2 --output o.csv")
    table = pd.read_csv("o.csv")
    cv = RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=0)
    counts = np.zeros(D, int)
    for number, (train, test) in enumerate(cv.split(RAW[:TRAINED], Y[:TRAINED])):
        decisions, kept, _, _ = by_hand(train, test, select, confounds)
        rows = table[(table.repeat == 1 + number // 4) & (table.fold == 1 + number % 4)]
        assert_array_equal(rows.id, SAMPLES[test])
        assert_array_equal(rows.group, Y[test])
        assert_allclose(rows.decision, decisions, atol=1e-7)
        counts[kept] += 1
    chosen = {row["feature"]: row["times_chosen"] for row in found["chosen_features"]}
    assert chosen == {GENES[j]: counts[j] for j in np.flatnonzero(counts)}
    assert found["score"] == pytest.approx((table.prediction == table.group).mean())
    assert found["sensitivity"] == (table.prediction[table.group == "tumour"] == "tumour").mean()


@MIXES
def test_fit_saves_it_and_predict_applies_it(run, select, confounds):
    found = run.json(f"fit {line_for(select, confounds)} --model a.model --output w.csv")
    decisions, kept, standardised, raw = by_hand(
        slice(TRAINED), slice(TRAINED, N), select, confounds
    )
    order = np.argsort(-abs(standardised))
    assert [row["feature"] for row in found["signature"]] == GENES[kept[order]].tolist()
    weights = pd.read_csv("w.csv")
    assert_allclose(weights.standardized_weight, standardised[order], atol=1e-7)
    assert_allclose(weights.raw_weight, raw[order], atol=1e-7)

    write("new.tsv", RAW, slice(TRAINED, N), genes=kept[::-1])
    run.json(f"predict {NEW} --output p.csv")
    assert_allclose(pd.read_csv("p.csv").decision, decisions, atol=1e-7)
    values = np.c_[RAW, CONFOUNDS] if confounds else RAW
    model = wm.load_model("a.model")
    frame = pd.DataFrame(values[TRAINED:], columns=model.feature_names_in_)
    assert_allclose(model.decision_function(frame), decisions, atol=1e-7)


@MIXES
def test_permute_and_path_evaluate_the_same_recipe(run, select, confounds):
    line = f"{line_for(select, confounds)} --cv 4"
    score = run.json(f"cv {line} --C 0.02")["score"]
    assert run.json(f"permute {line} --C 0.02 --n-permutations 3")["score"] == score
    row, _ = run.json(f"path {line} --Cs 0.02,1")["path"]
    assert row["score"] == score
    _, _, w, _ = by_hand(slice(TRAINED), slice(1), select, confounds, C=0.02)
    assert row["weight_norm"] == pytest.approx(np.linalg.norm(w))


@pytest.mark.parametrize("positive", ["tumour", "normal"])
def test_a_cohort_with_labels_gets_every_measure(run, positive):
    run.json(f"fit {SIGNATURE} --model a.model")
    found = run.json(f"predict {NEW} --positive {positive}")
    decisions, *_ = by_hand(slice(TRAINED), slice(TRAINED, N))
    true, predicted = Y[TRAINED:], np.where(decisions > 0, "tumour", "normal")
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(true, decisions))
    assert found["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(true, predicted)
    )
    for name, rows in ("sensitivity", true == positive), ("specificity", true != positive):
        test = binomtest(int((predicted == true)[rows].sum()), int(rows.sum()))
        assert found[name] == test.statistic
        assert_allclose(found[f"{name}_interval"], test.proportion_ci(method="wilson"))
    counts = [list(row["predicted"].values()) for row in found["confusion"]]
    assert counts == metrics.confusion_matrix(true, predicted).tolist()


@pytest.mark.parametrize("recipe", ["", "--select anova --n-features 5", "--l1-ratio 1"])
def test_a_lacking_gene_is_named_and_can_be_filled(run, recipe):
    complete = np.nan_to_num(RAW, nan=500)
    write("train.tsv", complete, slice(TRAINED))
    run.json(f"fit train.tsv --labels samples.csv --target group --log2 {recipe} --model a.model")
    write("new.tsv", complete, slice(TRAINED, N), genes=slice(1, None))
    assert re.search(r"lacks 1 .*'g0'.*--missing mean", run.error(f"predict {NEW}"))
    assert run.json(f"predict {NEW} --missing mean --output p.csv")["filled_features"] == 1
    complete[TRAINED:, 0] = 2 ** np.log2(complete[:TRAINED, 0] + 1).mean() - 1
    expected = wm.load_model("a.model").decision_function(pd.DataFrame(complete, columns=GENES))
    assert_allclose(pd.read_csv("p.csv").decision, expected[TRAINED:])


def test_a_missing_value_names_the_option_unless_its_gene_is_not_needed(run):
    assert re.search(
        r"row 2, column 'S103'.*--missing mean",
        run.error("cv train.tsv --labels samples.csv --target group"),
    )
    write("train.tsv", np.nan_to_num(RAW, nan=500), slice(TRAINED))
    run.json(
        "fit train.tsv --labels samples.csv --target group --log2 "
        "--select anova --n-features 5 --model a.model"
    )
    assert re.search(r"column 'S145', row 'g2'.*--missing mean", run.error(f"predict {NEW}"))
    assert run.json(f"predict {NEW} --missing mean")["filled_values"] == 1
    write("new.tsv", np.where(np.arange(D) == 2, 500, RAW), slice(20, 25))  # g20 has a gap
    assert run.json(f"predict {NEW}")["n_samples"] == 5


@pytest.mark.parametrize("is_logged_in_training", [True, False])
def test_a_cohort_on_another_scale_draws_a_warning(run, is_logged_in_training):
    trained, other = (LOGS, RAW) if is_logged_in_training else (RAW, LOGS)
    write("train.tsv", trained, slice(TRAINED))
    run.json("fit train.tsv --labels samples.csv --target group --missing mean --model a.model")
    for values, warns in (trained, False), (other, True):
        write("new.tsv", values, slice(TRAINED, N))
        assert ("far from the training" in run(f"predict {NEW}").stderr) == warns


def test_log2_names_a_value_that_it_cannot_take(run):
    write(
        "train.tsv",
        np.where(np.outer(np.arange(N) == 7, np.arange(D) == 9), -1, RAW),
        slice(TRAINED),
    )
    assert "column 'S107', row 'g9' is -1" in run.error(f"fit {TRAIN}")


def test_unlabelled_samples_are_left_out_only_on_request(run):
    labels = pd.read_csv("samples.csv")
    labels.loc[1, "group"] = None
    labels.drop(index=4).to_csv("samples.csv", index=False)
    assert re.search("'S104'.*--drop-unlabelled", run.error(f"fit {SIGNATURE}"))
    run.json(f"fit {SIGNATURE} --drop-unlabelled --output w.csv")
    _, _, w, _ = by_hand(np.delete(np.arange(TRAINED), [1, 4]), slice(1))
    assert_allclose(np.sort(pd.read_csv("w.csv").standardized_weight), np.sort(w), atol=1e-7)
    labels.to_csv("samples.csv", index=False)
    assert "--drop-unlabelled" in run.error(f"fit {SIGNATURE}")


def test_a_confound_must_be_known(run):
    run.json(f"fit {SIGNATURE} --confounds site --model a.model")
    pd.read_csv("samples.csv").replace("west", "east").to_csv("samples.csv", index=False)
    assert re.search("'site' has 'east'.*'west'", run.error(f"predict {NEW}"))
    assert re.search("'site' must come from.*--labels", run.error("predict a.model new.tsv"))


@pytest.mark.parametrize("scoring", ["recall", "f1", "average_precision"])
@pytest.mark.slow
def test_positive_is_what_a_score_is_about(run, scoring):
    found = run.json(f"cv {SIGNATURE} --cv 4 --scoring {scoring} --positive normal")
    metric = getattr(metrics, f"{scoring}_score")
    expected = []
    for train, test in StratifiedKFold(4).split(RAW[:TRAINED], Y[:TRAINED]):
        values = -by_hand(train, test)[0]
        expected.append(metric(Y[test] == "normal", values if "average" in scoring else values > 0))
    assert_allclose(found["scores"], expected)


def test_repeated_folds_keep_groups_whole(run):
    run.json(f"cv {TRAIN} --groups site --cv 3 --repeats 2 --output o.csv")
    table = pd.read_csv("o.csv").assign(site=np.tile(SITES[:TRAINED], 2))
    assert (table.groupby(["repeat", "site"]).fold.nunique() == 1).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--select anova", "needs --n-features"),
        ("--n-features 31", "at most 30"),
        ("--repeats 0", "from 1 up"),
        ("--cv loo --shuffle-folds", "one set of folds"),
        ("--positive ill", "'normal', 'tumour'"),
        ("--confounds weight", "no column 'weight'"),
    ],
)
def test_a_bad_option_is_named(run, options, words):
    assert words in run.error(f"cv {TRAIN} {options}")


def test_diagnose_counts_missing_values_and_suggests_the_logarithm(run):
    line = "diagnose train.tsv --labels samples.csv --target group"
    found = run.json(line)
    assert (found["missing_values"], found["which_missing"]) == (3, ["g0", "g1", "g20"])
    assert re.search("--missing mean.*--log2", str(found["findings"]))
    assert run.json(f"{line} --log2 --missing mean")["findings"] == []


def test_diagnose_looks_at_the_data_of_a_regression(run):
    found = run.json("diagnose train.tsv --labels samples.csv --target dose --regression")
    assert (found["missing_values"], found["target"]["least"]) == (
        3,
        LOGS[:TRAINED, 5].round(2).min(),
    )
    assert "separable" not in found


def test_diagnose_does_not_count_the_rest_of_a_list_that_it_cut_short(run):
    X = RNG.normal(size=(10, 150))
    X[0] = np.nan
    pd.DataFrame(X).add_prefix("x").assign(y=np.arange(10) % 2).to_csv("x.csv", index=False)
    text = run("diagnose x.csv --target y").stdout
    assert re.search("features with missing +150", text)
    assert "88 more" not in text


@pytest.mark.slow
def test_the_study_in_the_manual_runs(run):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    section = manual.split("## A gene study")[1].partition("\n## ")[0]
    lines = re.findall("^widemargin (.*)", section, re.MULTILINE)
    write("genes.tsv", RAW, slice(TRAINED))
    write("cohort.tsv", RAW, slice(TRAINED, N), genes=slice(1, None))
    labels = pd.DataFrame({"sample": SAMPLES, "tumour": Y})
    labels[:TRAINED].to_csv("samples.csv", index=False)
    labels[TRAINED:].to_csv("cohort.csv", index=False)
    diagnose, report, fit, predict = lines
    assert run.json(diagnose)["missing_values"] == 3
    assert run.json(f"{report} --n-permutations 19")["pvalue"] == 0.05
    assert re.search("shuffle folds</td><td>yes", Path("study.html").read_text())
    assert len(run.json(fit)["signature"]) == 20
    assert run.json(predict)["filled_features"] == 1


@pytest.mark.parametrize("shape", [(200, 200_000), (200_000, 200)])
@pytest.mark.slow
def test_saving_and_applying_a_model_copy_no_mapped_file(run, shape):
    y = np.arange(shape[0]) % 2
    X = np.random.default_rng(0).standard_normal(shape, np.float32)
    X[:, 0] += 5 * y
    np.save("X.npy", X)
    np.save("y.npy", y)
    for line in "fit X.npy --labels y.npy --model a.model", "predict a.model X.npy":
        run.json(line)  # which loads the code
        tracemalloc.start()
        run.json(line)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < X.nbytes / 2


def test_a_sample_without_any_value_is_named(run):
    run.json(f"fit {SIGNATURE} --model a.model")
    assert "no values" not in run(f"predict {NEW}").stderr
    raw = RAW.copy()
    raw[[1, TRAINED]] = np.nan
    write("train.tsv", raw, slice(TRAINED))
    write("new.tsv", raw, slice(TRAINED, N))
    assert re.search("have no values.*S101", run(f"cv {SIGNATURE}").stderr)
    assert re.search("have no values.*S140", run(f"predict {NEW}").stderr)


@pytest.mark.parametrize("options", ["", "--missing mean", "--missing mean --confounds age"])
def test_anova_never_prefers_a_constant_gene(run, options):
    y = np.arange(21) % 3 == 0
    X = np.c_[LOGS[:21, 5] + 1.5 * y, np.tile(np.linspace(7, 8, 40), (21, 1))]
    if options:
        X[y, 1:] = np.nan
    pd.DataFrame(X).add_prefix("x").assign(y=y, age=AGES[:21]).to_csv("x.csv", index=False)
    ignored = "" if "age" in options else "--ignore age"
    line = f"x.csv --target y --select anova --n-features 1 {options} {ignored}"
    assert run.json(f"fit {line}")["signature"][0]["feature"] == "x0"
    found = run.json(f"cv {line}")
    assert found["chosen_features"] == [{"feature": "x0", "times_chosen": 5, "share": 1}]
    without = " ".join(f"--ignore x{j}" for j in range(1, 41))
    assert found["scores"] == run.json(f"cv {line} {without}")["scores"]


@pytest.mark.parametrize("options", ["--select anova", "--loss logistic", "--Cs 3"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_signature_of_noise_is_not_confident(run, options, n_classes):
    noise = np.random.default_rng(0).standard_normal((260, 1000))
    np.savez("x.npz", X=noise[:60], y=np.arange(60) % n_classes)
    np.savez("new.npz", X=noise[60:])
    run.json(f"fit x.npz --n-features 20 --probability {options} --model a.model")
    run.json("predict a.model new.npz --output p.csv")
    confidence = pd.read_csv("p.csv").filter(like="probability").max(axis=1)
    assert confidence.mean() < 1 / n_classes + 0.15


@pytest.mark.parametrize("names", [GENES, np.arange(1, D + 1)])
@pytest.mark.parametrize("labels", ["", "--labels samples.csv"])
def test_a_genes_row_is_not_taken_for_the_header(run, names, labels):
    counts = np.round(LOGS * 2).astype(object)  # whole numbers, which some genes are called too
    counts[-1, ::2] = np.nan
    table = pd.DataFrame(counts.T, pd.Index(names, name="gene"), SAMPLES).astype("Int64")
    table.iloc[:, :TRAINED].to_csv("train.tsv", sep="\t", na_rep="NA")
    table.iloc[:, -4:].to_csv("new.tsv", sep="\t", na_rep="NA")
    run.json("fit train.tsv --labels samples.csv --target group --missing mean --model a.model")
    run.json(f"predict a.model new.tsv {labels} --output p.csv")
    expected = wm.load_model("a.model").decision_function(
        pd.DataFrame(counts[-4:].astype(float), columns=names.astype(str))
    )
    assert_allclose(pd.read_csv("p.csv").decision, expected)


def test_numbered_batches_are_not_silently_a_slope(run):
    labels = pd.read_csv("samples.csv").assign(batch=np.arange(N) // 2 % 4)
    labels.to_csv("samples.csv", index=False)
    assert "taken as categories" in run(f"fit {TRAIN} --confounds batch --model a.model").stderr
    run.json(f"predict {NEW} --output numbers.csv")
    score = run.json(f"cv {TRAIN} --confounds batch --scoring roc_auc")["score"]
    labels.assign(batch=labels.batch.map("b{}".format)).to_csv("samples.csv", index=False)
    run.json(f"fit {TRAIN} --confounds batch --model a.model")
    run.json(f"predict {NEW} --output words.csv")
    assert_allclose(pd.read_csv("numbers.csv").decision, pd.read_csv("words.csv").decision)
    assert run.json(f"cv {TRAIN} --confounds batch --scoring roc_auc")["score"] == score
    labels.assign(batch=np.arange(N) % 15).to_csv("samples.csv", index=False)
    assert "'batch' is taken as a quantity" in run(f"fit {TRAIN} --confounds batch").stderr
    assert "quantity" not in run(f"fit {TRAIN} --confounds age").stderr
    labels.replace({"batch": {3: "X"}}).to_csv("samples.csv", index=False)
    assert re.search("also 'X'.*as words", run.error(f"fit {TRAIN} --confounds batch"))


def test_the_last_step_of_a_recipe_can_be_saved_alone(run):
    run.json(f"fit {SIGNATURE} --model a.model")
    recipe = wm.load_model("a.model")
    assert "array" not in repr(recipe)
    wm.save_model(recipe[-1], "b.model")
    np.save("x.npy", LOGS[:, :5])
    run.json("predict b.model x.npy --output p.csv")
    assert_allclose(pd.read_csv("p.csv").decision, recipe[-1].decision_function(LOGS[:, :5]))
    wm.save_model(recipe, "a.model")
    write("new.tsv", LOGS, slice(TRAINED, N))
    assert "far from" in run(f"predict {NEW}").stderr


@pytest.mark.slow
def test_positive_picks_one_of_several_classes_for_a_score(run):
    line = "cv train.tsv --labels samples.csv --target site --log2 --missing mean --positive south"
    found = run.json(f"{line} --scoring recall --output o.csv")
    south = pd.read_csv("o.csv").query("site == 'south'")
    assert_allclose(found["scores"], (south.prediction == "south").groupby(south.fold).mean())


@pytest.mark.slow
def test_a_class_without_weight_is_left_out_of_a_report_and_of_the_probabilities(run):
    labels = pd.read_csv("samples.csv").assign(weight=1.0 * (SITES != "north"))
    labels.to_csv("samples.csv", index=False)
    line = f"{SIGNATURE.replace('group', 'site')} --sample-weight weight"
    assert run.json(f"report {line} --n-permutations 3 --output a.html")["status"] == "optimal"
    run.json(f"fit {line} --probability --model a.model")
    run.json("predict a.model new.tsv --output p.csv")
    assert pd.read_csv("p.csv").filter(like="probability").shape[1] == 2


def test_repeated_folds_of_groups_are_saved_without_a_warning(run):
    result = run(f"fit {TRAIN} --groups site --cv 3 --repeats 2 --Cs 2 --model a.model")
    assert "cannot hold" not in result.stderr
    assert wm.load_model("a.model")[-1].cv == 3


def test_export_folds_a_selection_in_and_refuses_the_rest(run):
    pd.DataFrame(LOGS, columns=GENES).assign(y=np.arange(N) % 2).to_csv("x.csv", index=False)
    run.json("fit x.csv --target y --n-features 5 --standardize --model a.model")
    run.json("export a.model --output a.liblinear")
    theirs = liblinearutil.load_model("a.liblinear")
    _, _, values = liblinearutil.predict([], LOGS.tolist(), theirs, "-q")
    expected = wm.load_model("a.model").decision_function(pd.DataFrame(LOGS, columns=GENES))
    assert_allclose(np.ravel(values), expected)
    run.json("fit x.csv --target y --log2 --model a.model")
    assert "--log2" in run.error("export a.model --output a.liblinear")


def figures_of(page):
    found = re.findall(r'alt="([^"]*)" src="data:image/svg\+xml;base64,([^"]*)"', page)
    return {name: base64.b64decode(content).decode() for name, content in found}


@pytest.mark.slow
def test_every_part_of_the_report_is_of_the_one_recipe(run):
    line = f"{TRAIN} --standardize --n-features 8 --C 0.3"
    found = run.json(f"report {line} --n-permutations 9 --output a.html")
    page = Path("a.html").read_text()
    assert found["score"] == run.json(f"cv {line}")["score"]
    assert found["interval"][0] < found["score"] < found["interval"][1]
    signature = [row["feature"] for row in run.json(f"fit {line}")["signature"]]
    assert re.findall(r"<td>(g\d+)</td>", page) == signature
    figures = figures_of(page)
    assert re.findall(r">(g\d+)<", figures["The weights against C"]) == signature[:6]
    assert "used: C = 0.3" in figures["The score against C"]
    assert ">tumour<" in figures["The ROC curve"]
    for words in "log2(x + 1)", "8 features were kept by recursive elimination", "at C = 0.3":
        assert words in page.partition("Methods")[2]


@pytest.mark.parametrize("last_index", [4, 10_000], ids=["full", "mostly empty"])
def test_a_sparse_files_weights_are_standardised_by_each_columns_deviation(run, last_index):
    X = LOGS[:, :4] * (LOGS[:, 4:8] > 9)
    rows = zip(Y == "tumour", X, strict=True)
    lines = [f"{y:d} 1:{a} 2:{b} 3:{c} {last_index}:{d}\n" for y, (a, b, c, d) in rows]
    Path("a.svm").write_text("".join(lines))
    run.json("fit a.svm --loss logistic --output w.csv")
    weights = pd.read_csv("w.csv").sort_values("feature")
    assert_allclose(weights.standardized_weight, weights.raw_weight * X.std(axis=0))


@pytest.mark.parametrize("select", ["anova", "rfe"])
def test_C_is_chosen_around_every_step_and_what_is_evaluated_is_saved(run, select):
    line = (
        f"{TRAIN} --confounds age --confounds site --standardize --select {select} --n-features 5"
    )
    Cs = [0.003, 0.05, 10]

    def best_C(rows):
        folds = [(rows[a], rows[b]) for a, b in StratifiedKFold(4).split(rows, Y[rows])]
        scores = [
            np.mean([roc_auc(b, by_hand(a, b, select, True, C)[0]) for a, b in folds]) for C in Cs
        ]
        return Cs[np.argmax(np.round(scores, 12))], scores

    def roc_auc(rows, values):
        return metrics.roc_auc_score(Y[rows], values)

    line += " --Cs 0.003,0.05,10 --cv 4 --scoring roc_auc"
    every_row = np.arange(TRAINED)
    C, scores = best_C(every_row)
    assert_allclose([row["score"] for row in run.json(f"path {line}")["path"]], scores)
    assert run.json(f"fit {line} --model a.model")["C"] == C
    assert_allclose(wm.load_model("a.model")[-1].cv_results_["mean_test_score"], scores)
    run.json(f"predict {NEW} --output p.csv")
    expected = by_hand(every_row, np.arange(TRAINED, N), select, True, C)[0]
    assert_allclose(pd.read_csv("p.csv").decision, expected, atol=1e-6)

    run.json(f"cv {line} --output folds.csv")
    decisions = pd.read_csv("folds.csv").decision
    for train, test in StratifiedKFold(4).split(every_row, Y[every_row]):
        expected = by_hand(train, test, select, True, best_C(train)[0])[0]
        assert_allclose(decisions[test], expected, atol=1e-6)


@pytest.mark.slow
def test_sparse_data_stays_sparse_under_confounds(run):
    n, d = 300, 200_000  # which would be 480 MB as an array
    X = sp.random_array((n, d), density=1e-3, format="csr", rng=np.random.default_rng(0))
    y, ages = np.arange(n) % 2, np.random.default_rng(1).uniform(30, 80, n)
    dump_svmlight_file(X, y, "x.svm", zero_based=False)
    pd.DataFrame({"y": y, "age": ages}).to_csv("y.csv", index=False)
    line = "x.svm --labels y.csv"
    run.json(f"fit {line} --target y --confounds age")  # so that nothing is compiled below
    tracemalloc.start()
    run.json(f"fit {line} --target y --confounds age --model a.model")
    run.json(f"predict a.model {line} --output p.csv")
    model = wm.load_model("a.model")
    used = X[:, : model.n_features_in_ - 1]  # the file ends at the last column that has a value
    in_python = model.decision_function(sp.hstack([used, ages[:, None]]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < n * d * 8 / 4

    Z = np.c_[np.ones(n), ages]
    residuals = np.eye(n) - Z @ np.linalg.pinv(Z)
    K = residuals @ (X @ X.T).toarray() @ residuals
    expected = wm.LinearSVM(kernel="precomputed").fit(K, y).decision_function(K)
    assert_allclose(pd.read_csv("p.csv").decision, expected, atol=1e-6)
    assert_allclose(in_python, expected, atol=1e-6)


@pytest.mark.parametrize("select", ["anova", "rfe"])
def test_a_row_without_weight_is_no_row(run, select):
    kept = np.flatnonzero(np.arange(TRAINED) % 5 > 1)
    labels = pd.read_csv("samples.csv")
    labels.assign(weight=1 * labels.index.isin(kept)).to_csv("samples.csv", index=False)
    line = f"{TRAIN} --sample-weight weight --standardize --select {select} --n-features 5"
    run.json(f"fit {line} --model a.model")
    run.json(f"predict {NEW} --output p.csv")
    expected = by_hand(kept, np.arange(TRAINED, N), select)[0]
    assert_allclose(pd.read_csv("p.csv").decision, expected, atol=1e-6)


def test_a_site_without_weight_keeps_its_offset_in_the_saved_model(run):
    labels = pd.read_csv("samples.csv")
    labels.assign(weight=1 * (labels.site != "west")).to_csv("samples.csv", index=False)
    run.json(f"fit {TRAIN} --sample-weight weight --confounds site --model a.model")
    table = pd.DataFrame(np.c_[RAW, CONFOUNDS[:, 1:]][:TRAINED])
    model = wm.load_model("a.model")
    residuals = model[0].transform(table.set_axis(model.feature_names_in_, axis=1))
    X, is_west = np.log2(RAW[:TRAINED] + 1), SITES[:TRAINED] == "west"
    means = np.nanmean(X[~is_west], axis=0)
    assert_allclose(residuals[is_west], np.nan_to_num(X - means)[is_west], atol=1e-9)
