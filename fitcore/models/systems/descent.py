"""Levenberg-Marquardt for values that are dear, a little noisy, and of unknown size.

Each parameter moves in asinh(value/unit): by ratios while it is large, and straight through zero
when it is small. The damping is the same in all those coordinates, so that a parameter with little
effect does not run off at once. Directions that the integrator cannot resolve are left alone, and
a step may lose as much as its errors explain. MINPACK can do neither, and takes about three times
as long; the batched solver needs a formula's tree. Callers set `np.errstate`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.solvers.linear.blocked_qr import SMALL_ROWS, reduce_blocks

Linearised: TypeAlias = Callable[[Floats], Floats | None]
"""The weighted [Jacobian, residual], transposed; None where the model cannot be worked out."""

# No step changes a large parameter by more than e to this power.
LONGEST_STEP = 2.0
# A descent has stalled when so many steps together gain next to nothing.
_STALL_STEPS = 6
# By then the damping has grown by ten powers of ten.
_MOST_REFUSALS = 7
# A step that gains these shares of its promise is good, and is fair.
_GOOD, _FAIR = 0.7, 0.3
# The integrator's errors are seldom aligned with the residuals by more than this cosine.
_ALIGNED = 0.2
# A failed integration counts 2, and each sound one takes 1 off. So many make a wall.
_WALL = 4
# A rival is out of reach if so many more stretches of steps at the present pace would not do.
_LOOKAHEAD = 5


@dataclass(frozen=True)
class Effort:
    """At most `steps` at the integrator's `tolerance`, until under a share `gain` of the cost is in
    reach. The first `damping` is a share of the largest curvature.
    """

    tolerance: float
    steps: int
    gain: float
    damping: float


@dataclass(frozen=True, eq=False)
class Space:
    """Where the parameters move. Below its `unit`, a parameter no longer moves by ratios."""

    units: Floats
    lower: Floats
    upper: Floats

    def scales(self, values: Floats) -> Floats:
        return np.asarray(np.hypot(values, self.units))

    def moved(self, values: Floats, step: Floats) -> Floats:
        new = np.where(
            step == 0, values, self.units * np.sinh(np.arcsinh(values / self.units) + step)
        )
        return np.asarray(np.minimum(np.maximum(new, self.lower), self.upper))

    def holding(self, held: Mask, values: Floats) -> "Space":
        return Space(self.units, *(np.where(held, values, end) for end in (self.lower, self.upper)))

    def held(self, values: Floats, pull: Floats) -> Mask:
        return np.asarray(np.where(pull > 0, values >= self.upper, values <= self.lower))


@dataclass(frozen=True, eq=False)
class Reached:
    """It is `creeping` if its steps ran out while nothing stood in their way."""

    values: Floats
    cost: float
    settled: bool = False
    matrix: Floats | None = None
    creeping: bool = False


class _Tangent:
    """The linear model at some values, in the directions that are resolved and free to move."""

    def __init__(self, values: Floats, matrix: Floats, space: Space, error: float) -> None:
        self.values, self.matrix, self.space = values, matrix, space
        if matrix.shape[1] > SMALL_ROWS:
            matrix = reduce_blocks(lambda rows: self.matrix[:, rows].copy(), matrix.shape[1], 0).T
        self.cost = float(matrix[-1] @ matrix[-1])
        slopes = matrix[:-1] * space.scales(values)[:, None]
        slopes[space.held(values, slopes @ matrix[-1])] = 0.0
        left, singular, right = np.linalg.svd(slopes, full_matrices=False)
        kept = singular > max(error, 1e-14 * singular.max(initial=0))
        self.directions = left[:, kept] * slopes.any(axis=1, keepdims=True)
        self.singular, self.along = singular[kept], right[kept] @ matrix[-1]
        self.reach = float(self.along @ self.along)

    def step(self, damping: float) -> tuple[Floats, float, float]:
        """New values, the gain that they promise, and the damping that kept the step short."""
        while True:
            shares = self.singular / (self.singular**2 + damping)
            step = self.directions @ (shares * self.along)
            if not np.abs(step).max() > LONGEST_STEP:
                break
            damping = max(3 * damping, self.singular[-1] ** 2)
        promised = float(self.along**2 @ (1 - (1 - shares * self.singular) ** 2))
        return self.space.moved(self.values, step), promised + 1e-300, damping


def descend(
    linearised: Linearised,
    values: Floats,
    space: Space,
    effort: Effort,
    error: float,
    to_beat: float = np.inf,
) -> Reached:
    """It also ends once `to_beat` is out of reach.

    `error` is the length of the integrator's errors in the weighted values.
    """

    def at(values: Floats) -> _Tangent | None:
        matrix = linearised(values)
        return None if matrix is None else _Tangent(values, matrix, space, error)

    if not (here := at(values)):
        return Reached(values, np.inf)
    damping = effort.damping * here.singular.max(initial=0) ** 2
    history, refusals, walls, settled = [here.cost], 0, 0, False
    for _ in range(effort.steps):
        if settled := here.reach <= effort.gain * here.cost + 1e-4 * error**2:
            break
        values, promised, damping = here.step(damping)
        trial, noise = at(values), error * (_ALIGNED * here.cost**0.5 + error)
        # A step along a bending valley ends on its side, and one more leads back to its floor.
        fair = here.cost - _FAIR * promised + noise * (promised < noise)
        if trial and trial.cost > fair > trial.cost - trial.reach:
            back = at(trial.step(10 * damping)[0])
            trial = back if back and back.cost < trial.cost else trial
        walls = walls + 2 if trial is None else max(walls - 1, 0)
        if trial and (trial.cost < here.cost or trial.cost < fair):
            gain = (here.cost - trial.cost) / promised if promised > noise else 1.0
            damping *= 0.1 if gain > _GOOD else 0.5 if gain > _FAIR else 2.0
            here, refusals = trial, 0
            history.append(here.cost)
        else:
            refusals += 1
            damping = max(damping, 1e-2 * here.singular[-1] ** 2) * 1.5 * 2**refusals
        pace = history[-_STALL_STEPS - 1] - here.cost if len(history) > _STALL_STEPS else np.inf
        if refusals >= _MOST_REFUSALS or pace <= max(10 * effort.gain * here.cost, noise):
            # Values that press against a failing integration are no minimum.
            settled = walls < _WALL
            break
        if here.cost - _LOOKAHEAD * pace > to_beat:
            break
    return Reached(here.values, here.cost, settled, here.matrix, not settled and not walls)
