"""Coordinate descent on the `BoxDual`, then an exact finish: the route for large sparse data.

It goes in rounds, each a scan of all the rows and then some work on those near the margin. The
`sweeps` find the free rows, and conjugate gradients solve their equations (`conjugate_finish`). In
all that is about a hundred passes over those rows. Where they are slow the sweeps go on, helped by
trades between `twins`. Where those crawl too, `pivot_finish` brings a good preconditioner.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from ...design.base import GramRoot
from ...machine.arrays import Array
from ...problem.proof.gap import certify_on_the_way
from ...problem.solution import Candidate
from ..budget import Job
from ..each_problem import for_each
from . import pivot_finish, twins
from .conjugate_finish import ConjugateFinish
from .partition import Partition, scan
from .point import Descent
from .sweeps import Sweeps
from .twins import Twins
from .working_set import WorkingSet

SETTLED_VIOLATION = 0.02  # of the scale. From here on few rows change sides
SLOW_SWEEPS = 50  # after which twins are worth looking for
FEWEST_SWEEPS = 100  # before their rate is judged
# The sweeps go on while they promise to finish within so many, which is what the pivots cost.
PIVOT_SWEEPS = 700
LONG_ROW = 80  # non-zeros. On such rows the pivots' dense part counts for little, so they go first
# Hasty pivots fail where the free rows are nearly dependent. So many sweeps then finish most fits.
MORE_SWEEPS = 3000
LONGEST_ROUND = 50  # in sweeps
SHORTEST_ROUND = 5  # as which any shorter one counts, for the sake of its scan
MOST_IDLE_ROUNDS = 30  # that are shorter still, since what is left is below their precision
# With such a gap, the classes may be inseparable. The multipliers then have to climb to C, in
# about the root of C |x|^2 sweeps, so beyond this value of that there is no hope.
HOPELESS_GAP = 0.5
HOPELESS_COST = 1e7
# A brief try ends unless its shortest round brings the violation below this, in units of the
# margin. The bound then halves with each round of so many sweeps.
CRAWLING = 2.0
HALVING_SWEEPS = 10
MOST_FREE_PER_COLUMN = 4  # with more free rows, a Newton matrix beats its conjugate gradients
ENTRIES_PER_ROW_READ = 20  # of X, for which its conjugate gradients may read one free row


class _Rounds:
    def __init__(self, descent: Descent, root: GramRoot, find_twins: Callable[[], Twins]) -> None:
        working_set = WorkingSet(descent, root)
        self.descent = descent
        self.root = root
        self.find_twins = find_twins
        self.sweeps = Sweeps(working_set)
        self.finish = ConjugateFinish(working_set)
        self.round_length = LONGEST_ROUND
        self.spent = 0  # in sweeps
        self.idle_rounds = 0  # in a row

    def _take_shortcuts(self, partition: Partition) -> Partition:
        """Make the long moves along which sweeps would creep."""
        descent = self.descent
        is_slow = self.spent >= SLOW_SWEEPS or self.finish.has_given_up
        if is_slow and not descent.problem.design.is_dense and len(self.find_twins().rows):
            twins.trade(descent, partition, self.find_twins(), self.root)
            partition = scan(descent)
        if not (partition.is_balanced or partition.can_balance):
            self.sweeps.shift_intercept(partition)
            partition = scan(descent)
        return partition

    def _run_one(self, partition: Partition) -> None:
        descent = self.descent
        partition = self._take_shortcuts(partition)
        settled = SETTLED_VIOLATION * partition.scale
        if partition.is_solved:
            return
        if not self.finish.has_given_up:
            if partition.violation < settled and partition.can_balance:
                self.finish.run_round(partition)
                self.sweeps.stand_still()
            else:
                self.sweeps.run_round(partition, settled, self.round_length)
        elif partition.violation <= partition.tolerance and partition.can_balance:
            descent.shed(partition.total)
        else:
            self.sweeps.run_round(partition, partition.tolerance, self.round_length)

    def run(self, is_worthwhile: Callable[[Partition], bool]) -> bool:
        """Whether the KKT conditions, or a loose `tol`, were met while that held."""
        descent, budget = self.descent, self.descent.budget
        self.sweeps.stand_still()
        while True:
            partition = scan(descent)
            if partition.is_solved:
                return True
            if budget.early_gap and budget.may_end_at(descent.problem, descent.point()):
                return True
            is_stuck = self.idle_rounds > MOST_IDLE_ROUNDS or partition.violation == math.inf
            if is_stuck or not (budget.allows() and is_worthwhile(partition)):
                return False
            before = budget.iterations
            self._run_one(partition)
            iterations = budget.iterations - before
            self.spent += max(iterations, SHORTEST_ROUND)
            self.idle_rounds = self.idle_rounds + 1 if iterations < SHORTEST_ROUND else 0

    def run_while_promising(self, most: int, fewest: int = 0) -> bool:
        """For as long as the sweeps' rate would finish the fit within so many more."""

        def is_promising(partition: Partition) -> bool:
            is_too_early = self.spent < FEWEST_SWEEPS and not self.finish.has_given_up
            if is_too_early or self.spent < fewest:
                return True
            return max(self.sweeps.still_needed(partition), self.spent / 2) < most

        return self.run(is_promising)


def _is_hopeless(descent: Descent) -> bool:
    problem = descent.problem
    climbs_far = problem.costs.max() * descent.usual_norm > HOPELESS_COST
    if not (climbs_far or problem.design.is_dense):
        return False
    return certify_on_the_way(problem, descent.point()).gap > HOPELESS_GAP


def _descend(descent: Descent, rounds: _Rounds) -> bool:
    """Whether the KKT conditions were met."""
    design = descent.problem.design

    def sweep_on() -> bool:
        return not _is_hopeless(descent) and rounds.run_while_promising(MORE_SWEEPS, MORE_SWEEPS)

    if design.is_dense:
        return rounds.run_while_promising(PIVOT_SWEEPS) or sweep_on()

    has_long_rows = design.stored > LONG_ROW * design.shape[0]
    if rounds.run_while_promising(0 if has_long_rows else PIVOT_SWEEPS):
        return True
    if pivot_finish.finish(descent, is_patient=has_long_rows):
        return True
    return sweep_on() or (not has_long_rows and pivot_finish.finish(descent, is_patient=True))


def solve(jobs: Sequence[Job], norms: Array) -> list[Candidate]:
    """The problems differ only in their labels. `norms` holds the rows' squared lengths."""
    design = jobs[0].problem.design
    root = design.gram_root()
    find_twins = cache(partial(twins.find, design))

    def solve_one(job: Job) -> Candidate:
        job.budget.begin("coordinate descent")
        descent = Descent(job, norms)
        is_finished = _descend(descent, _Rounds(descent, root, find_twins))
        return descent.point()._replace(finished=is_finished)

    return for_each(design, solve_one, jobs)


def try_briefly(job: Job, norms: Array) -> Candidate:
    """For dense data, on which another route takes over unless the sweeps are quick."""
    design = job.problem.design
    job.budget.begin("coordinate descent")
    descent = Descent(job, norms)
    rounds = _Rounds(descent, design.gram_root(), partial(twins.find, design))
    rounds.round_length = SHORTEST_ROUND
    finish = rounds.finish

    def is_quick(partition: Partition) -> bool:
        if rounds.spent == 0:
            return True
        if finish.has_begun:
            return not finish.has_given_up and rounds.spent < FEWEST_SWEEPS
        rounds.round_length = HALVING_SWEEPS
        if partition.violation >= SETTLED_VIOLATION * partition.scale:
            halvings = (rounds.spent - SHORTEST_ROUND) / HALVING_SWEEPS
            return bool(partition.violation < CRAWLING / 2**halvings)
        free = 1 + int(np.count_nonzero(descent.room()))
        affordable = design.stored // (ENTRIES_PER_ROW_READ * free)
        finish.iterations_left = max(finish.iterations_left, affordable)
        return rounds.spent < FEWEST_SWEEPS and free <= MOST_FREE_PER_COLUMN * design.shape[1]

    is_finished = rounds.run(is_quick)
    return descent.point()._replace(finished=is_finished)
