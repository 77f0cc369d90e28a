"""Time widemargin and its installed peers on the hinge loss, with the accuracy of each."""

import argparse
import json
import math
from pathlib import Path
from zipfile import BadZipFile

from widemargin import LinearSVM

from .cases import CASES, load
from .measure import Measurement, measure
from .peers import PEERS, suited
from .plot import gap_against_time


def _line(found: Measurement, ours: float) -> str:
    if found.note:
        return f"  {found.library:11} {found.note}"
    return (
        f"  {found.library:11} {1e3 * found.seconds:10.2f} ms {found.seconds / ours:8.1f}x"
        f"   gap {found.gap:7.1e}   weights off {found.distance:6.1%}"
        f"   training accuracy {found.accuracy:.3f}"
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    files = "files (.npz with arrays X and y, or LIBSVM text)"
    parser.add_argument("data", nargs="*", help=f"{files}, or any of: {', '.join(CASES)}")
    parser.add_argument("--C", type=float, default=1.0)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS)[1:], default=list(PEERS))
    parser.add_argument("--deadline", type=float, default=10, help="seconds for one fit")
    parser.add_argument("--defaults-only", action="store_true", help="skip the other tolerances")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="a folder")
    options = parser.parse_args(arguments)
    options.output.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[Measurement]] = {}
    for name in options.data or CASES:
        try:
            X, y = load(name)
            optimum = LinearSVM(options.C).fit(X, y)
        except (ValueError, OSError, EOFError, BadZipFile) as error:
            parser.error(f"cannot use {name}: {error}")
        print(f"{name}: {X.shape[0]} x {X.shape[1]}, {len(optimum.classes_)} classes", flush=True)
        results[name] = []
        for library in suited(X):
            if library == "widemargin" or library in options.peers:
                found = measure(library, X, y, optimum, not options.defaults_only, options.deadline)
                results[name] += found
                print(_line(found[0], results[name][0].seconds), flush=True)
        records = [
            {"case": case} | {k: v for k, v in m._asdict().items() if not _missing(v)}
            for case, measurements in results.items()
            for m in measurements
        ]
        (options.output / "results.json").write_text(json.dumps(records, indent=1))
    gap_against_time(results, options.output / "gap.png")
    print(f"Wrote results.json and gap.png in {options.output}")


def _missing(value: object) -> bool:
    return value == "" or (isinstance(value, float) and math.isnan(value))


if __name__ == "__main__":
    main()
