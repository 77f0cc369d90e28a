"""The exact finish: the KKT equations of the face that the interior points approach.

A free entry's slack must come to 0, and any other's multiplier. The Newton equations ask just that
if the free entries have a large curvature and the others none. The curvature is finite, so that
dependent rows do no harm, and a few steps of refinement make up for it.
"""

import math

from ....machine.arrays import Array
from ....machine.compiled import compiled, inlined
from ....problem.dual import KKT_TOLERANCE, ROUNDING_BETA
from ....problem.problem import ADMITTED_TOTAL
from . import equations as newton
from .equations import Equations, Step
from .lists import Data, Point, find_leads, largest

# A free entry's curvature, times the square of a usual row. Under less the refinement is slow, and
# under more the penalty is lost in the matrix's rounding.
LEAST_STIFFNESS = 1e8
MOST_STIFFNESS = 1e10
LEAST_SLACK = 1e-12  # a curvature above multiplier / this would turn rounding into a large change
CLEAR_RATIO = 1e3  # of a multiplier, over the usual one, to its slack
MOST_REFINEMENTS = 12
SETTLED = 1e-12  # a change in the scores that ends the refinement
MOST_PARTITIONS = 3
MOST_MOVED = 20  # entries on the wrong side, beyond which another interior step does better


@inlined
def _free_curvature(data: Data, multiplier: float, slack: float) -> float:
    usual_square = 0.0
    for j in range(len(data.sizes)):
        usual_square += data.penalty[j] * data.sizes[j] * data.sizes[j]
    curvature = min(
        max(LEAST_STIFFNESS / usual_square, multiplier / slack), MOST_STIFFNESS / usual_square
    )
    return min(curvature, multiplier / LEAST_SLACK)


@inlined
def _partition(data: Data, point: Point, curvatures: Array) -> None:
    """An entry that is not clearly free is so if the last step lowered its slack the faster."""
    usual = _rivals_mass(data, point) / len(data.costs)
    for i in range(len(data.costs)):
        clear_curvature = CLEAR_RATIO * min(usual, data.costs[i])
        heaviest = largest(point.multipliers, point.starts[i], point.starts[i + 1])
        for e in range(point.starts[i], point.starts[i + 1]):
            multiplier, slack = point.multipliers[e], point.slacks[e]
            is_free = e == heaviest or multiplier > min(curvatures[e], clear_curvature) * slack
            curvatures[e] = _free_curvature(data, multiplier, slack) if is_free else 0.0


@inlined
def _refine(data: Data, face: Point, equations: Equations, step: Step) -> float:
    """One step towards the face's optimum. Returns about the largest change in a score."""
    for e in range(face.starts[-1]):
        curvature = equations.curvatures[e]
        equations.shifts[e] = -curvature * face.slacks[e] if curvature else -face.multipliers[e]
    newton.find_gradient(data, face, equations.gradient)
    newton.solve(data.X, face, equations, step)
    for e in range(face.starts[-1]):
        face.multipliers[e] += step.multipliers[e]
        face.slacks[e] += step.slacks[e]
    most = 0.0
    for c in range(len(face.W)):
        change = 0.0
        for j in range(face.W.shape[1]):
            face.W[c, j] += step.W[c, j]
            change += abs(step.W[c, j]) * data.sizes[j]
        most = max(most, change)
    return most


@inlined
def _rivals_mass(data: Data, face: Point) -> float:
    mass = 0.0
    for i in range(len(data.costs)):
        for e in range(face.starts[i], face.starts[i + 1]):
            mass += abs(face.multipliers[e]) if face.classes[e] != data.codes[i] else 0.0
    return mass


@inlined
def _repartition(data: Data, face: Point, curvatures: Array, usual: float) -> int:
    """Fix the negative multipliers and free the negative slacks. Returns how many changed sides."""
    moved = 0
    for i in range(len(data.costs)):
        size = min(usual, data.costs[i])
        for e in range(face.starts[i], face.starts[i + 1]):
            if curvatures[e] > 0 and face.multipliers[e] < -ROUNDING_BETA * size:
                curvatures[e] = 0.0
                moved += 1
            elif curvatures[e] == 0 and face.slacks[e] < -KKT_TOLERANCE:
                curvatures[e] = _free_curvature(data, size, 1.0)
                moved += 1
    return moved


@inlined
def _free_classes_lead(data: Data, face: Point, leads: Array) -> bool:
    """Among all the classes, listed or not."""
    find_leads(data, face.W, leads)
    for i in range(len(leads)):
        level = leads[i, largest(leads[i], 0, leads.shape[1])]
        for e in range(face.starts[i], face.starts[i + 1]):
            slack = level - leads[i, face.classes[e]]
            if face.multipliers[e] != 0 and not slack <= KKT_TOLERANCE:
                return False
    return True


@inlined
def _is_balanced(data: Data, gradient: Array, mass: float) -> bool:
    """Whether each class's multipliers sum to 0, if there is an intercept."""
    imbalance = 0.0
    for c in range(len(gradient)):
        imbalance = max(imbalance, abs(gradient[c, -1]))
    return data.penalty[-1] != 0 or imbalance <= ADMITTED_TOTAL * mass


@compiled
def finish(data: Data, face: Point, equations: Equations, step: Step, leads: Array) -> bool:
    """Move the point that a step has just reached to the optimum. If that fails, it is spoilt."""
    _partition(data, face, equations.curvatures)
    for _ in range(MOST_PARTITIONS):
        newton.factorise(data, face, equations)
        change = math.inf
        for _ in range(MOST_REFINEMENTS):
            last_change, change = change, _refine(data, face, equations, step)
            if change <= SETTLED or change > last_change / 2:
                break
        mass = _rivals_mass(data, face)
        moved = _repartition(data, face, equations.curvatures, mass / len(leads))
        if moved == 0:
            newton.find_gradient(data, face, equations.gradient)
            is_solved = change <= KKT_TOLERANCE and _is_balanced(data, equations.gradient, mass)
            return is_solved and _free_classes_lead(data, face, leads)
        if moved > MOST_MOVED:
            break
    return False
