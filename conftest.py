"""Divides the tests and the examples into the quick suite and the rest.

The quick suite is every test that is marked neither `slow` nor `optional`. Nothing here asks what
is installed, so outside the quick suite a missing package is an error and never a skip.
"""

import os

import pytest

# No test reaches the network.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", ORT_DISABLE_TELEMETRY="1")

# These import an optional package, so the quick suite does not open them. Their tests are marked
# `optional` from here. A test in any other file imports such a package inside a function.
OPTIONAL_FILES = (
    "docs/deployment.md",
    "docs/scaling.md",
    "docs/studies.md",
    "src/widemargin/design/chunked",
    "src/widemargin/design/device.py",
    "src/widemargin/io/models/onnx",
    "tests/estimators/test_brain_imaging.py",
    "tests/io/test_mlflow.py",
    "tests/io/test_onnx.py",
    "tests/scaling/test_cluster.py",
    "tests/scaling/test_device_arguments.py",
    "tests/scaling/test_remote.py",
    "tests/scaling/test_row_order.py",
)


def pytest_addoption(parser):
    parser.addoption(
        "--suite",
        choices=["quick", "rest", "all"],
        default="all",
        help="quick: neither slow nor in need of an optional package. rest: all the others.",
    )


def imports_an_optional_package(path, config):
    return any(path.is_relative_to(config.rootpath / name) for name in OPTIONAL_FILES)


def suite_of(item):
    if item.get_closest_marker("slow") or item.get_closest_marker("optional"):
        return "rest"
    return "quick"


def pytest_ignore_collect(collection_path, config):
    quick = config.getoption("suite") == "quick"
    if quick and imports_an_optional_package(collection_path, config):
        return True
    return None  # which leaves the choice to pytest


@pytest.hookimpl(tryfirst=True)  # so that `-m optional` sees these marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        if imports_an_optional_package(item.path, config):
            item.add_marker("optional")
    suite = config.getoption("suite")
    if suite != "all":
        left_out = [item for item in items if suite_of(item) != suite]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if suite_of(item) == suite]


@pytest.fixture
def kernels_seem_large(monkeypatch):
    """Even the smallest given kernel is left unfactored, as one of many rows and high rank is."""
    monkeypatch.setattr("widemargin.inputs.kernels.MOST_FACTORED_ROWS", 0)
    monkeypatch.setattr("widemargin.inputs.kernels.factored_if_of_low_rank", lambda _: None)
