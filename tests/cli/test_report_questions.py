"""What the report says of doubtful labels, of probabilities, and of its null hypothesis."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow


def report(run, table, options):
    """Its sections, by their headings. The lead is under ""."""
    table.to_csv("b.csv", index=False)
    run.json(f"report b.csv --n-permutations 3 --output a.html {options}")
    lead, *parts = re.split("<h2>(.*?)</h2>", Path("a.html").read_text())
    return {"": lead} | dict(zip(parts[::2], parts[1::2], strict=True))


def rows_of(section):
    rows = re.findall("<tr>(.*?)</tr>", section)
    return [list(map(unescape, re.findall("<t[dh]>(.*?)</t[dh]>", row))) for row in rows]


def clusters(n_classes, count=48):
    y = np.arange(count) % n_classes
    X = np.random.default_rng(0).standard_normal((count, 3)) + 9 * np.eye(3)[y]
    table = pd.DataFrame(X, columns=list("abc"))
    return table.assign(id=[f"<s{k}>" for k in range(count)], kind=np.array(list("xyz"))[y])


@pytest.mark.parametrize(("n_classes", "options"), [(2, "--repeats 2"), (3, "--multi-class ovr")])
def test_swapped_samples_are_listed_by_id(run, n_classes, options):
    table = clusters(n_classes)
    table.loc[[6, 7], "kind"] = ["y", "x"]
    section = report(run, table, f"--target kind --C 0.05 {options}")["Labels that look wrong"]
    header, *rows = rows_of(section)
    assert header == ["id", "label", "predicted", "margin"]
    assert sorted(row[:3] for row in rows) == [["<s6>", "y", "x"], ["<s7>", "x", "y"]]
    assert "<s6>" not in section


def test_without_ids_a_sample_is_named_by_its_place(run):
    table = clusters(2).drop(columns=["id", "kind"])
    table["age"] = table.a + 40 * (table.index == 4)
    section = report(run, table, "--target age --regression")["Targets that look wrong"]
    assert rows_of(section)[1][0] == "row 6"


def test_several_labels_are_listed_together(run):
    table = clusters(3).drop(columns="kind")
    table = table.assign(p=(table.a > 4) * 1, q=(table.b > 4) * 1)
    table.loc[3, "q"] = 1
    sections = report(run, table, "--target p --target q --C 0.1 --loss logistic")
    assert [row[:3] for row in rows_of(sections["Labels that look wrong"])[1:]] == [
        ["<s3>", "p,q", "p"]
    ]
    assert "Calibration" in sections


def test_predictive_values_are_those_of_the_confusion_matrix(run, table):
    sections = report(run, table, "--target kind --id sample --ignore site --positive ill")
    (_, hit, missed), (_, false, rejected) = rows_of(sections["Confusion matrix"])[1:]
    hit, missed, false, rejected = map(int, (hit, missed, false, rejected))
    scores = {row[0]: row[1] for row in rows_of(sections["Cross-validated score"]) if row}
    assert scores["positive predictive value"] == f"{hit / (hit + false):.3f}"
    assert scores["negative predictive value"] == f"{rejected / (rejected + missed):.3f}"
    assert "Calibration" not in sections


def test_probabilities_bring_a_calibration_curve(run):
    sections = report(run, clusters(3), "--target kind --probability")
    assert "<img" in sections["Calibration"]
    assert "No sample is contradicted" in sections["Labels that look wrong"]
    assert "probabilities were calibrated" in sections["Methods"]
    assert "--probability" in sections["Settings"]


@pytest.mark.parametrize(
    ("options", "null"),
    [
        ("--ignore site", "no information about the labels."),
        ("--groups site", "about the labels in any group."),
        ("--groups site --shuffle flip", "the groups have no pattern in common"),
        ("--confounds site", "beyond the confounds."),
    ],
)
def test_the_methods_name_the_null(run, options, null):
    table = clusters(2).assign(site=np.arange(48) // 7)
    sections = report(run, table, f"--target kind {options}")
    assert null in sections["Methods"]
    assert ("On equal class counts in each group" in sections[""]) == ("flip" in options)
