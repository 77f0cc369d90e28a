"""Time widemargin and its installed peers, with the accuracy of each."""

import argparse
import json
import math
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from widemargin import LinearSVM

from .cases import CASES, OTHER_PROBLEMS, load
from .measure import Measurement, measure
from .peers import CODINGS, LOSSES, PEERS, Problem, suited
from .plot import gap_against_time


def _line(found: Measurement, our_seconds: float) -> str:
    if found.note:
        return f"  {found.library:11} {found.note}"
    return (
        f"  {found.library:11} {1e3 * found.seconds:10.2f} ms {found.seconds / our_seconds:8.1f}x"
        f"   gap {found.gap:7.1e}   weights off {found.distance:6.1%}"
        f"   training accuracy {found.accuracy:.3f}"
    )


def _missing(value: object) -> bool:
    return value == "" or (isinstance(value, float) and math.isnan(value))


def _write_json(results: dict[str, list[Measurement]], path: Path) -> None:
    records = []
    for case, measurements in results.items():
        for measurement in measurements:
            fields = measurement._asdict().items()
            known = {name: value for name, value in fields if not _missing(value)}
            records.append({"case": case} | known)
    path.write_text(json.dumps(records, indent=1))


def _compare(
    X: Any, y: Any, problem: Problem, optimum: LinearSVM, options: argparse.Namespace
) -> list[Measurement]:
    """Measures widemargin and then each chosen peer, and prints their default runs."""
    measurements: list[Measurement] = []
    for library in suited(X, problem):
        if library == "widemargin" or library in options.peers:
            found = measure(library, X, y, optimum, not options.defaults_only, options.deadline)
            measurements += found
            print(_line(found[0], our_seconds=measurements[0].seconds), flush=True)
    return measurements


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    files = "files (.npz with arrays X and y, or LIBSVM text)"
    parser.add_argument("data", nargs="*", help=f"{files}, or any of: {', '.join(CASES)}")
    parser.add_argument("--C", type=float, default=1.0)
    usual = "by default the hinge, and for some cases more"
    parser.add_argument("--problems", nargs="+", choices=LOSSES + CODINGS, help=usual)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS)[1:], default=list(PEERS))
    parser.add_argument("--deadline", type=float, default=10, help="seconds for one fit")
    parser.add_argument("--defaults-only", action="store_true", help="skip the other tolerances")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="a folder")
    return parser


def _runs(options: argparse.Namespace) -> list[tuple[str, Problem]]:
    return [
        (name, Problem(problem, options.C))
        for name in options.data or CASES
        for problem in options.problems or ("hinge", *OTHER_PROBLEMS.get(name, ()))
    ]


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    options.output.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[Measurement]] = {}
    for name, problem in _runs(options):
        try:
            X, y = load(name)
            optimum = problem.estimator().fit(X, y)
        except (ValueError, OSError, EOFError, BadZipFile) as error:
            parser.error(f"cannot use {name}: {error}")
        title = name if problem.name == "hinge" else f"{name}, {problem.name}"
        print(f"{title}: {X.shape[0]} x {X.shape[1]}, {len(optimum.classes_)} classes", flush=True)
        results[title] = _compare(X, y, problem, optimum, options)
        _write_json(results, options.output / "results.json")
    gap_against_time(results, options.output / "gap.png")
    print(f"Wrote results.json and gap.png in {options.output}")


if __name__ == "__main__":
    main()
