"""When SMO should hand over to the active-set method. Work is counted in the entries read."""

import math

from ...problem.dual import KKT_TOLERANCE

SMO_GOAL = KKT_TOLERANCE / 2
PASSES_PER_UPDATE = 5  # over a vector with an entry for each row
FLOPS_PER_ENTRY = 12  # that a factorisation makes in the time of reading one
PIVOTS_PER_PUSH = 4  # that share one update of the residuals, which reads the free rows of K
ROUNDS_PER_SWEEP = 4  # which together make as many updates as there are rows
# SMO crawls, once it has taken so many rounds and the time of so many factorisations besides.
MOST_ROUNDS = 12 * ROUNDS_PER_SWEEP
MOST_FACTORS = 3


def _factor_work(free: int) -> float:
    return free**3 / 3 / FLOPS_PER_ENTRY


class Handover:
    def __init__(self, rows: int, width: int) -> None:
        """For a problem of so many rows, on a K of this width."""
        self.width = width
        self.updates_per_round = math.ceil(rows / ROUNDS_PER_SWEEP)
        self.round_work = self.updates_per_round * PASSES_PER_UPDATE * width
        self.violations: list[float] = []  # the largest, after each round

    def is_cheap(self, free: int) -> bool:
        """Whether so many free rows are factored in the time of a round."""
        return _factor_work(free) <= self.round_work

    def _rounds_left(self) -> float:
        """Until SMO ends, at the rate of the later half of its rounds."""
        later = self.violations[(len(self.violations) - 1) // 2 :]
        progress = math.log(later[0] / later[-1])
        if not progress > 0:
            return math.inf
        return (len(later) - 1) * math.log(later[-1] / SMO_GOAL) / progress

    def is_due(self, violation: float, free: int, freed_or_fixed: int) -> bool:
        """After a round. Each row that it has freed or fixed would have been a pivot."""
        if not math.isfinite(violation):
            return True
        self.violations.append(max(violation, SMO_GOAL))
        factor_work = _factor_work(free)
        if len(self.violations) > MOST_ROUNDS + MOST_FACTORS * factor_work / self.round_work:
            return True
        pivot_work = 2 * free**2 + (free / PIVOTS_PER_PUSH + PASSES_PER_UPDATE) * self.width
        ends_sooner = self._rounds_left() * self.round_work < factor_work
        return not (ends_sooner or freed_or_fixed * pivot_work > self.round_work)
