"""Profile intervals: how far a parameter can go, the others refitted, before the fit is worse.

One parameter is held and the rest are refitted, in doubling strides, until the root of the rise in
deviance passes Student's t. Brent's method then finds the crossing.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from fitcore.arrays import Floats
from fitcore.progress import Progress, silent
from fitcore.solvers.model import Model
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution
from fitcore.solvers.nonlinear.multistart import ROUNDING
from fitcore.solvers.nonlinear.objective import Objective

if TYPE_CHECKING:
    from fitcore.statistics.estimate import Estimate

# Strides double, so a profile that is still flat after these is flat for 1e10 standard errors.
_MOST_STRIDES = 36
# An interval is clearly lopsided if one arm is so many times the other.
_LOPSIDED = 2.0
# No such interval has a profile within this share of a parabola's at both of the usual ends.
_BENT = 0.15
# With more rows times parameters, or more parameters, profiles take too long to be made unasked.
_MOST_CELLS, _MOST_PARAMETERS = 50_000, 12
# Of the solver, in all those profiles. Refits along a flat valley could take a minute.
_MOST_STEPS = 10_000


class OverBudget(Exception):
    """Ends the profiles that were not asked for."""


def _crossing(excess: Callable[[float], float], near: float, far: float, best: float) -> float:
    """Where `excess` passes 0. Refits need not repeat to the last digit, so each is made once."""
    from scipy.optimize import brentq

    once = cache(excess)
    # A refit from the other side of a kink may put the near end outside too. If that is the best
    # value itself, the model's rounding hides the profile.
    if once(near) >= 0:
        return far if near == best else near
    if once(far) < 0:
        return far
    return float(brentq(once, near, far, xtol=max(1e-6 * abs(far - near), 1e-300), disp=False))


@dataclass(frozen=True, eq=False)
class Profile:
    """`problem` has its least `cost` at `best`, and `minimum` finds that of a part of it."""

    estimate: Estimate
    problem: Objective
    best: Floats
    cost: Callable[[Objective, Floats], float]
    minimum: Callable[[Objective, Floats], Solution]

    @classmethod
    def of(cls, estimate: Estimate, curve: Model) -> Profile:
        noise = estimate.noise
        return cls(estimate, noise.objective(curve), curve.values, noise.cost, noise.minimum)

    @cached_property
    def _least(self) -> float:
        with np.errstate(all="ignore"):
            return self.cost(self.problem, self.best)

    @property
    def is_exact(self) -> bool:
        return self.estimate.rss <= (ROUNDING * self.problem.size) ** 2

    def _distance(self, cost: float, name: str) -> float:
        """In standard deviations. Noise that widens an error widens its profile as much."""
        estimate = self.estimate
        widening = estimate.interval_stderr[name] / (estimate.stderr[name] or math.nan)
        scale = estimate.residual_sd * (widening if widening > 0 else 1.0)
        return min(math.sqrt(max(cost - self._least, 0)) / scale, 1e6)

    def _held_at(self, at: int, value: float, start: Floats) -> tuple[float, Floats]:
        held = np.arange(len(start)) == at
        values = np.where(held, value, start)
        with np.errstate(all="ignore"):
            solution = self.minimum(self.problem.hold(held, values), values[~held])
        values[~held] = solution.values
        return self._distance(solution.cost, self.problem.free[at]), values

    def end(
        self, at: int, side: int, level: float, unit: float = 1.0, progress: Progress = silent
    ) -> float:
        """In the problem's coordinates, where a step of 1 moves the parameter by `unit`."""
        estimate, problem, name = self.estimate, self.problem, self.problem.free[at]
        inside, reach = self.best, estimate.multiplier(level)
        best, limit = float(inside[at]), float((problem.upper if side > 0 else problem.lower)[at])

        def excess(value: float, inside: Floats) -> tuple[float, Floats]:
            progress(0.5 + side / 4)
            distance, values = self._held_at(at, value, inside)
            return distance - reach, values

        near, stride = best, estimate.interval_stderr[name] / unit
        if not stride > 0:
            natural = estimate.unit_covariance.units[list(estimate.params).index(name)] / unit
            stride = 0.1 * abs(best) or float(natural) or 1e-3
        for _ in range(_MOST_STRIDES):
            far = near + side * stride
            # Zero is often a wall, such as a pole, and must be met rather than leapt over.
            if abs(near) > 1e-3 * abs(best) and far / near < 0.4:
                far, stride = 0.4 * near, abs(near)
            far = limit if side * (far - limit) >= 0 else far
            if not math.isfinite(far):
                break
            beyond, values = excess(far, inside)
            if beyond >= 0:
                return _crossing(lambda v, start=inside: excess(v, start)[0], near, far, best)  # type: ignore[misc]
            if far == limit:
                break
            near, inside, stride = far, values, stride * 2
        return limit

    def lopsided(self, level: float) -> dict[str, tuple[float, float]]:
        """The intervals that are clearly so, of those that the steps suffice for."""
        steps, found = itertools.count(), {}

        def meter(_share: float) -> None:
            if next(steps) > _MOST_STEPS:
                raise OverBudget

        metered = replace(self, minimum=partial(self.estimate.noise.minimum, progress=meter))
        with suppress(OverBudget):
            for name, ends in metered._lopsided(level):
                found[name] = ends
        return found

    def _lopsided(self, level: float) -> Iterator[tuple[str, tuple[float, float]]]:
        """Most are cleared without a refit."""
        problem = self.problem
        size = len(problem.free)
        if not 0 < size <= _MOST_PARAMETERS or size * len(problem) > _MOST_CELLS or self.is_exact:
            return
        reach = self.estimate.multiplier(level)
        with np.errstate(all="ignore"):
            ends, costs = self._linearised_ends(reach), np.full((size, 2), np.nan)
            inner = np.einsum("isi->si", ends)
            inside = ((problem.lower < inner) & (inner < problem.upper)).T
            costs[inside] = self.estimate.noise.costs(problem, ends[inside])
        for at, name in enumerate(problem.free):
            sides = (side for side in (0, 1) if inside[at, side])
            if self.estimate.interval_stderr[name] > 0 and any(
                self._is_bent(at, ends[at, side], costs[at, side], reach) for side in sides
            ):
                low, high = (self.end(at, side, level) for side in (-1, 1))
                short, long = sorted((self.best[at] - low, high - self.best[at]))
                if long >= _LOPSIDED * short:
                    yield name, (low, high)

    def _linearised_ends(self, reach: float) -> Floats:
        """All the values, by parameter and then by the end of its interval."""
        estimate, free = self.estimate, self.problem.free
        root = estimate.unit_covariance.root[[*map([*estimate.params].index, free)]]
        along = (root / np.abs(root).max(axis=1, keepdims=True, initial=0.0)) @ root.T
        arms = reach * np.array([estimate.interval_stderr[n] for n in free])
        steps = along / along.diagonal()[:, None] * arms[:, None]
        return np.asarray(self.best + steps[:, None] * [[-1.0], [1.0]])

    def _is_bent(self, at: int, values: Floats, cost: float, reach: float) -> bool:
        """Towards the linearised end that has these values and this cost."""
        problem = self.problem
        straight = self._distance(float(cost), problem.free[at])
        if not abs(straight / reach - 1) > _BENT / 2:
            return False
        start = values if straight < 3 * reach and problem.within_bounds(values) else self.best
        return abs(self._held_at(at, values[at], start)[0] / reach - 1) > _BENT
