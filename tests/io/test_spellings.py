"""A whole number is one label however it is written, and a name is never taken for a number."""

import numpy as np
import pytest

from widemargin.io.data.cells.spellings import SAMPLE_SPELLINGS, matched
from widemargin.io.data.labels.categories import KnownLabels, categories


def read(*cells):
    return categories(np.array(cells, object), "y", str).tolist()


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1.000000000000000000e+00", 1),
        ("-1.500000000000000000e+01", -15),
        ("-0.000000e+00", 0),
        ("1.000", 1),
        ("1E0", 1),
        ("1e+05", 100_000),
        ("1,00E+00", 1),
        ("9.007199254740993000e+15", 2**53 + 1),
    ],
)
def test_whole_numbers(cell, number):
    assert read(cell, str(number), "7") == [number, number, 7]


@pytest.mark.parametrize(
    "cells",
    [
        ("1E5", "10E4", "100000"),
        ("12E3", "1E0", "1F3", "1"),
        ("01", "1"),
        ("1.5", "1,000", "1e+9999"),
        (str(10**30), str(10**30 + 1)),
    ],
)
def test_names_stay_as_they_are(cells):
    assert read(*cells) == list(cells)


def test_a_class_that_was_saved_as_text_is_found_by_its_closest_spelling():
    known = KnownLabels(["-1.000000000000000000e+00", "1", "1.0e+00", "2E0"])
    cells = "-1", "1", "1.0e+00", "2", "02"
    assert [known.position(cell) for cell in cells] == [0, 1, 2, 3, None]


@pytest.mark.parametrize(
    ("name", "partner"),
    [
        ("s1", "S1"),
        ("1E5", "100000"),
        ("X7", "7"),
        ("X_a.b", "_a b"),
        ("é.1", "é-1"),
        ("bam/S1.sorted.bam", "S1"),
        ("bam/1-T.bam", "X1.T"),
        ("star/S1/Aligned.out.bam", "S1"),
    ],
)
def test_a_sample_is_found_in_each_spelling_among_plain_names(name, partner):
    assert matched([name, "g1", "12"], [partner, "S2", "13"], SAMPLE_SPELLINGS) == {name: partner}
