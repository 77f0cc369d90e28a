"""Keeps a few cases of a large family in the quick suite, and marks the others as slow."""

import pytest


def slow(*values):
    """One slow case, with a value for each parameter."""
    return pytest.param(*values, marks=pytest.mark.slow)


def slow_after(count, cases):
    cases = list(cases)
    return cases[:count] + [slow(case) for case in cases[count:]]


def slow_except(quick, cases):
    assert set(quick) <= set(cases), "a quick case is not one of the cases"
    return [case if case in quick else slow(case) for case in cases]
