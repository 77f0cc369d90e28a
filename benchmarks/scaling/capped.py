"""Runs `widemargin WORDS...` under a cap on its memory, and counts what the fit reads."""

import resource
import sys
from collections.abc import Callable
from typing import Any

from widemargin.cli.app import app
from widemargin.cli.recipe import Analysis
from widemargin.design.host.dense import DenseDesign

READERS = (
    *("dot", "tdot", "scan", "gram", "add_moments", "squared_norms", "gathered"),
    *("column_sums", "ranges", "precise_products"),
)


def main(cap: str, *words: str) -> None:
    """The last line of output is the number of entries that the fit read from a mapped file."""
    read, of_fit, fit = [], [], Analysis.fitted

    def counted(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(design: DenseDesign, *arguments: Any, **keywords: Any) -> Any:
            read.append(design.stored * (design.copy_limit < float("inf")))
            return method(design, *arguments, **keywords)

        return call

    def fitted(*arguments: Any) -> Any:
        model = fit(*arguments)
        of_fit.append(sum(read))
        return model

    for name in READERS:
        setattr(DenseDesign, name, counted(getattr(DenseDesign, name)))
    Analysis.fitted = fitted
    # This limit counts all that the process allocates, and not the pages of a file that it reads.
    resource.setrlimit(resource.RLIMIT_DATA, (int(cap), int(cap)))
    if app(words, standalone_mode=False):
        sys.exit(1)
    print(of_fit[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
