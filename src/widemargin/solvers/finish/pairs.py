"""The verdict on one-vs-one's pairs that were solved together, all at once on the caller's data."""

import numpy as np

from ...machine.arrays import Array
from ...problem.certificate import Certificate
from ...problem.pairs import PairProblems
from ...problem.proof.of_pairs import certify_pairs, score_errors
from ...problem.proof.stretch import clearing
from ...problem.solution import Candidate, Solution
from ..gram.pairs import PairAnswers
from .constant import MAYBE_FLAT
from .record import TIGHT_GAP, spare_gap


def proved_pairs(
    problems: PairProblems, point: Candidate, answers: PairAnswers, radius: float, tol: float
) -> dict[int, Solution]:
    """Those that are proved beyond doubt, and are not constant. No row is longer than `radius`."""
    stretches: Array = clearing(answers.errors + score_errors(problems, point, radius))
    W = point.w * stretches[:, None]
    b = point.b * stretches
    evidence = certify_pairs(problems, Candidate(W, b, point.beta), radius)
    is_tight = np.isfinite(answers.gaps) & (evidence.gaps <= min(tol, TIGHT_GAP))
    is_beyond_doubt = evidence.doubts <= spare_gap(evidence.gaps, tol)
    is_varying = evidence.spreads > MAYBE_FLAT
    solutions = {}
    for pair in np.flatnonzero(is_tight & is_beyond_doubt & is_varying).tolist():
        certificate = Certificate(
            status="optimal",
            gap=float(evidence.gaps[pair]),
            primal=float(evidence.primal[pair]),
            dual=float(evidence.dual[pair]),
            route="SMO, pivoting",
        )
        beta = point.beta[problems.pairs.entries(pair)]
        iterations = 1 + int(answers.pivots[pair])
        solutions[pair] = Solution(W[pair], b[pair], beta, certificate, iterations, cause="")
    return solutions
