"""The studies on random ensembles."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .. import plots, theory
from ..plots.style import BLUE, COLOURS, GREEN, GREY, ORANGE, axes, legend

Table = list[dict[str, Any]]


def proliferation(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    ns, ds = np.arange(10, 101, 30 if quick else 5), np.arange(50, 1501, 200 if quick else 50)
    sweep = theory.svp_sweep(
        ns, ds, trials=20 if quick else 400, random_state=seed, verbose=verbose
    )
    guess = theory.svp_approximation(ns[:, None], ds)
    left, right = figure.subplots(1, 2)
    plots.phase_diagram(sweep, ax=left).set_title("Isotropic Gaussian rows")
    axes(right, "d / (2 n log n)", "chance that every row is a support vector")
    for i, colour, marker in zip(
        np.linspace(len(ns) // 5, len(ns) - 1, 3).astype(int), COLOURS, "os^", strict=False
    ):
        x, p = ds / theory.svp_threshold(ns[i]), sweep.probability[i]
        errors = p - sweep.low[i], sweep.high[i] - p
        right.errorbar(x, p, errors, fmt=marker, markersize=3, color=colour, label=f"n = {ns[i]}")
        fine = np.linspace(0.05, 3, 300)
        right.plot(
            fine,
            theory.svp_approximation(ns[i], fine * theory.svp_threshold(ns[i])),
            color=colour,
            linewidth=0.8,
        )
    right.axvline(1, color=GREY, linestyle="--", linewidth=0.8)
    legend(right).set(xlim=(0, 3), title="Simulated (points) and approximated (lines)")
    return [
        {
            "n": n,
            "d": d,
            "probability": sweep.probability[i, j],
            "low": sweep.low[i, j],
            "high": sweep.high[i, j],
            "approximation": guess[i, j],
        }
        for i, n in enumerate(ns)
        for j, d in enumerate(ds)
    ]


def bilevel(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    n, p, r = 40 if quick else 600, 3, 0.3
    qs = np.linspace(0.1, 2.5, 5 if quick else 25).round(2).tolist()
    runs = [
        theory.bilevel_errors(n, p, q, r, trials=2 if quick else 10, random_state=seed) for q in qs
    ]
    left, right = figure.subplots(1, 2)
    axes(left, "q", "test error").set_title(f"n = {n}, p = {p}, r = {r}: what generalises")
    left.plot(
        qs,
        [run.regression_error for run in runs],
        "s-",
        color=GREEN,
        markersize=3,
        label="regression",
    )
    left.plot(
        qs,
        [run.interpolator_error for run in runs],
        color=ORANGE,
        linewidth=3,
        label="classification: interpolator",
    )
    left.plot(
        qs,
        [run.svm_error for run in runs],
        "o--",
        color=BLUE,
        markersize=3,
        label="classification: SVM",
    )
    edges = 0, 1 - r, (p + 1) / 2 - r, p - r
    for low, high, name in zip(
        edges, edges[1:], ("both", "classification", "neither"), strict=False
    ):
        left.text((low + high) / 2, 1.07, name, ha="center")
    legend(left, loc="center right", bbox_to_anchor=(1, 0.65)).set(ylim=(-0.03, 1.15))
    axes(right, "q", "share of rows that are support vectors").set(
        ylim=(0, 1.05), title="The hard-margin SVM"
    )
    right.plot(qs, [run.support_share for run in runs], "o-", color=BLUE, markersize=3)
    for ax in left, right:
        ax.set_xlim(edges[0], edges[3])
        for edge in edges[1:3]:
            ax.axvline(edge, color=GREY, linestyle=":")
    return [{"n": n, "p": p, "q": q, "r": r} | vars(run) for q, run in zip(qs, runs, strict=True)]
