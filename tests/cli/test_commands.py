"""Each command gives the library's own result."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from liblinear import liblinearutil
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut

import widemargin as wm

STUDIES = ["fit", "cv", "permute", "path", "diagnose", "report --output r.html"]


@pytest.fixture
def data(table):
    return table.iloc[:, 2:5].to_numpy(), table.kind.to_numpy()


def test_fit_takes_the_librarys_settings(run, data, table):
    found = run.json(
        "fit sites.csv --target kind --sample-weight site --C 0.3 --loss squared_hinge --model m "
        "--standardize --no-fit-intercept --class-weight ill=2"
    )
    settings = {"standardize": True, "fit_intercept": False, "class_weight": {"ill": 2}}
    model = wm.LinearSVM(0.3, loss="squared_hinge", **settings).fit(*data, table.site)
    assert_allclose(wm.load_model("m").coef_, model.coef_)
    assert (found["status"], found["gap"]) == ("optimal", wm.load_model("m").certificate_.gap)


def test_fit_chooses_C(run, data):
    assert run.json("fit a.csv --target kind --Cs 5 --cv 3")["C"] == pytest.approx(
        wm.LinearSVMCV(5, cv=3).fit(*data).C_
    )


def test_a_fit_that_falls_short_warns_beside_valid_json(run):
    assert run.json("fit a.csv --target kind --max-iter 1")["status"] == "iteration_limit"
    assert "Raise max_iter" in run("fit a.csv --target kind --max-iter 1").stderr


def test_cv(run, data, table):
    found = run.json("cv sites.csv --target kind --groups site --cv groups --output out.csv")
    expected = wm.cross_validate(wm.LinearSVM(), *data, cv=LeaveOneGroupOut(), groups=table.site)
    assert found["scores"] == expected.scores.tolist()
    assert pd.read_csv("out.csv").prediction.tolist() == expected.predictions.tolist()
    missed = (table.kind == "ill") & (expected.predictions == "well")
    assert found["confusion"][0]["predicted"]["well"] == missed.sum()
    assert (
        run.json("cv a.csv --target kind --cv loo")["score"]
        == wm.leave_one_out(wm.LinearSVM(), *data).score
    )


def test_permute(run, data, table):
    line = "permute sites.csv --target kind --groups site --n-permutations 30 --random-state 4"
    given = {"groups": table.site, "n_permutations": 30, "random_state": 4}
    expected = wm.permutation_test(wm.LinearSVM(), *data, **given)
    assert run.json(line, "--output", "out.csv", "--verbose")["pvalue"] == expected.pvalue
    assert_allclose(pd.read_csv("out.csv").permuted_score, expected.permutation_scores)
    found = {
        row["feature"]: row["pvalue_fwer"]
        for row in run.json(line, "--test", "weights")["leading_features"]
    }
    expected = wm.weight_significance(wm.LinearSVM(), *data, **given).pvalues_fwer[0]
    assert found == dict(zip(table.columns[2:5], expected, strict=True))
    rows = run.json(line, "--test", "weights", "--statistic", "margin")["leading_features"]
    expected = wm.weight_significance(wm.LinearSVM(), *data, statistic="margin", **given).pvalues
    assert sorted(row["pvalue"] for row in rows) == sorted(expected[0])


@pytest.mark.parametrize("more", ["", "--n-features 2 --standardize"])
@pytest.mark.slow
def test_cv_permute_and_report_give_one_score_under_leave_one_out(run, data, more):
    line = f"a.csv --target kind --cv loo --scoring balanced_accuracy {more}"
    score = run.json(f"cv {line} --output out.csv")["score"]
    assert score == pytest.approx(
        balanced_accuracy_score(data[1], pd.read_csv("out.csv").prediction)
    )
    test = run.json(f"permute {line} --n-permutations 4")
    page = run.json(f"report {line} --n-permutations 4 --output r.html")
    assert test["score"] == page["score"] == score
    assert test["pvalue"] == page["pvalue"]


def test_standardised_rankings_do_not_depend_on_units(run, table):
    table.drop(columns="site").assign(c=table.c * 1e6).to_csv("other.csv", index=False)

    def results(name):
        line = f"{name} --target kind --standardize"
        tested = run.json(f"permute {line} --test weights --n-permutations 3")["leading_features"]
        lengths = [row["weight_norm"] for row in run.json(f"path {line} --Cs 0.1,1")["path"]]
        return [row["feature"] for row in tested], np.round(lengths, 6).tolist()

    assert results("a.csv") == results("other.csv")


def test_path(run, data):
    rows = run.json("path a.csv --target kind --Cs 0.001,1")["path"]
    assert [row["n_support"] for row in rows] == [
        len(wm.LinearSVM(C).fit(*data).support_) for C in (0.001, 1)
    ]


def test_diagnose(run):
    text = "a,b,c,y\n0,7,0,p\n2,7,9000,q\n-0,7,0,p\n2,7,0,q\n"
    Path("d.csv").write_text(text)
    found = run.json("diagnose d.csv --target y")
    assert (found["separable"], found["margin"]) == (True, pytest.approx(1))
    assert (found["which_constant"], found["which_duplicate"]) == (["b"], ["row 2 = row 4"])
    assert "--standardize" in found["findings"][0]["finding"]
    Path("d.csv").write_text(text + "2,7,0,p")
    found = run.json("diagnose d.csv --target y --standardize")
    assert (found["separable"], found["which_contradictory"]) == (False, ["row 5 = row 6"])


@pytest.mark.slow
def test_the_report_is_whole_escaped_and_reproducible(run, table):
    table.kind = table.kind.map({"ill": "<script>x</script>", "well": "$\\bad{$ 細胞"})
    table.rename(columns={"c": '"><img src=x>'}).to_csv("my data.csv", index=False)
    found = run.json(
        "report --target kind --groups site --n-permutations 19 --output r.html", "my data.csv"
    )
    page = Path("r.html").read_text("utf-8")
    assert f"p = {found['pvalue']:.3g}" in page
    assert "&lt;script&gt;x" in page
    assert set(
        re.findall(r"<(?:script|link|img)\b[^>]*?src=.{11}|<script", re.sub(' alt=".*?"', "", page))
    ) == {'<img src="data:image'}
    Path("r.html").unlink()
    run.json("", *shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1]))[1:])
    assert Path("r.html").read_text("utf-8") == page


@pytest.mark.parametrize("command", STUDIES)
@pytest.mark.parametrize("labels", ["classes", "multilabel"])
@pytest.mark.slow
def test_tables_for_several_classes_or_labels(command, labels, run):
    X, y = gaussian(30, 40, classes=3)
    dump_svmlight_file(
        X, y if labels == "classes" else X[:, :3] > 0, "d.svm", multilabel=labels != "classes"
    )
    few = ["--n-permutations", "5"] * command.startswith(("permute", "report"))
    result = run(f"{command} d.svm", *few)
    assert (result.exit_code, result.stderr) == (0, "")
    assert re.search("duality gap +[0-9]|separable +yes", result.stdout)


def test_text_is_never_a_formula_or_a_control_code(run):
    Path("d.csv").write_text("id,x,y\n@a,0,=1+1\n-3,4,-ve\x1b[2J\n")
    assert "\x1b" not in run("fit d.csv --target y --model m").output
    run.json("predict m d.csv --output out.csv")
    assert pd.read_csv("out.csv").iloc[:, :2].to_numpy().tolist() == [
        ["'@a", "'=1+1"],
        ["-3", "'-ve\x1b[2J"],
    ]


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, ""),
        (2, "--loss logistic --standardize"),
        (4, "--multi-class ovr"),
        (3, "--multi-class crammer_singer"),
        (4, "--loss logistic"),
    ],
)
def test_liblinear_predicts_what_we_do(classes, options, run):
    X, y = gaussian(80, 6, classes=classes)
    dump_svmlight_file(X + 3, 7 - 5 * y, "d.svm", zero_based=False)
    run.json(f"fit d.svm --model m {options}")
    run.json("export m --format liblinear --output exported")
    problem = liblinearutil.svm_read_problem("d.svm")
    labels, _, values = liblinearutil.predict(*problem, liblinearutil.load_model("exported"), "-q")
    assert labels == wm.load_model("m").predict(X + 3).tolist()
    assert_allclose(np.squeeze(values), wm.load_model("m").decision_function(X + 3), atol=1e-12)


@pytest.mark.parametrize(("options", "has_note"), [("", True), ("--multi-class ovr", False)])
def test_the_export_says_if_liblinears_probabilities_differ(options, has_note, run):
    X, y = gaussian(80, 6, classes=4)
    dump_svmlight_file(X, y, "d.svm", zero_based=False)
    run.json(f"fit d.svm --model m --loss logistic {options}")
    assert ("probabilities" in run("export m --output exported").stderr) == has_note
    problem = liblinearutil.svm_read_problem("d.svm")
    *_, theirs = liblinearutil.predict(*problem, liblinearutil.load_model("exported"), "-q -b 1")
    assert np.allclose(theirs, wm.load_model("m").predict_proba(X)) != has_note


def test_what_liblinear_cannot_hold_is_refused(run):
    run.json("fit a.csv --target kind --model m")
    assert "'ill'" in run.error("export m --output exported")
    wm.save_model(wm.LinearSVM(multi_class="ovo").fit(*gaussian(30, 2, classes=3)), "m")
    assert "'ovo'" in run.error("export m --output exported")
    assert not Path("exported").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit a.csv --target kind --model ./a.csv", "would overwrite the input"),
        ("fit a.csv --target kind --labels sites.csv --model link", "would overwrite the input"),
        ("predict m a.csv --output m", "would overwrite the input"),
        ("report a.csv --target kind --output none/r.html", "a folder that exists"),
        ("fit none.csv --target kind", "No such file"),
        ("fit . --target kind", "a folder"),
        ("fit a.csv --target sort", "no column 'sort', only 'sample', 'größe'"),
        ("fit a.csv", "--target"),
        ("fit a.csv --target kind -C -1", "C=-1.0 is not valid"),
        ("fit a.csv --target kind -C 1 --Cs 3", "Pass one of them"),
        ("fit a.csv --target kind --class-weight sick=2", "'ill', 'well'"),
        ("fit a.csv --target kind --ignore c --ignore größe -C inf", "Use a finite C, such as 1"),
        ("cv a.csv --target kind --cv groups", "with --groups"),
        ("cv a.csv --target kind --scoring best", "best"),
        ("permute a.csv --target kind --shuffle between", "Give the groups"),
        ("predict a.csv a.csv", "not a widemargin model"),
    ],
)
def test_a_mistake_gets_one_message_and_loses_nothing(line, message, run):
    run.json("fit a.csv --target kind --model m")
    Path("link").symlink_to("sites.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run.error(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["", "predict", "export", *STUDIES])
def test_help_has_an_example(command, run):
    assert re.search(r"Examples?:\n +widemargin", run(command, "--help").stdout)


@pytest.mark.parametrize(
    "options",
    [
        "--target kind --ignore site --loss logistic",
        "--target kind --standardize --confounds site --n-features 2 --Cs 2 --probability",
        "--target kind --ignore site --l1-ratio 1 --C 0.05",
        "--target site --ignore kind --multi-class ovo",
        "--target c --ignore kind --regression",
    ],
)
def test_a_compact_model_gives_the_same_facts_and_predictions(run, options):
    facts = run.json(f"fit sites.csv {options} --model a.model")
    predicted = run.json("predict a.model sites.csv --output p.csv")
    whole, size = pd.read_csv("p.csv"), Path("a.model").stat().st_size
    assert run.json(f"fit sites.csv {options} --model a.model --compact") == facts
    assert Path("a.model").stat().st_size < size
    assert run.json("predict a.model sites.csv --output p.csv").keys() == predicted.keys()
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), whole, rtol=1e-12)


def test_a_compact_model_exports_every_column(run):
    Path("a.svm").write_text("1 2:1 90:1\n2 5:1 90:-1\n3 2:-1\n")
    for name, option in ("whole", ""), ("compact", "--compact"):
        run.json(f"fit a.svm --model a.model {option}")
        run.json(f"export a.model --output {name}")
    assert (np.loadtxt("compact", skiprows=6) == np.loadtxt("whole", skiprows=6)).all()


def test_compact_needs_a_model_file(run):
    assert "Add --model" in run.error("fit a.csv --target kind --compact")
