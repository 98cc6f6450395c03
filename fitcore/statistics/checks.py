"""Signs that a curve does not describe its data. Each is worked out when it is first asked for.

The tests work on a leading axis of curves, here and in `residuals`, so that a batch makes the very
same ones. `Checks` puts them to one fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.formula.program import evaluate
from fitcore.notices import Notice
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.model import Model
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import assured_cost
from fitcore.solvers.nonlinear.cancellation import cancelling
from fitcore.solvers.nonlinear.objective import Objective, Traits
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.search.limits import Limit, limit_of
from fitcore.solvers.whiteness import STRUCTURE_LEVEL
from fitcore.statistics.criteria import f_test
from fitcore.statistics.estimate import Estimate
from fitcore.statistics.findings import Finding
from fitcore.statistics.pooled import PooledEstimate
from fitcore.statistics.residuals import EVERY_POINT, Residuals

# Four zooms of this grid place a pole to 1e-11 of the range, where it towers over the curve.
_POLE_GRID, _POLE_ZOOMS, _POLE_HEIGHT = 513, 4, 1e4
# Rounding is told of once it can reach the fourth digit of the sum of squares.
_LOST_DIGITS = 1e-3
# Sums of squares this close are one, but for rounding.
_EQUAL = 1e-9
# A curve must beat a constant at the usual level, or else leave at most this share of its rss.
_CHANCE_LEVEL, _UNEXPLAINED = 0.05, 0.5
# A free frequency can follow nearly all of a few points' noise.
UNEXPLAINED_BY_WAVES = 0.1
# A feature is real if it stands this many errors high, and spans this share of y's range.
_FEATURE_ERRORS, _FEATURE_SHARE = 2.0, 0.1
# 2 ln of the odds by which a missed curve must beat the noise, to be named first.
_LIKELY_MISFIT = 4.0
# On fewer rows than this, drift is no excuse for a pattern.
_FEWEST_TO_TELL_DRIFT = 40


@dataclass(frozen=True, eq=False)
class Checks:
    """`total` is the sum of squares of the best constant."""

    data: Dataset
    curve: Model
    estimate: Estimate
    unit_covariance: Covariance
    total: float

    @cached_property
    def problem(self) -> Objective:
        return self.curve.problem_of(self.data.variables, self.data.y, self.estimate.inverse_sigma)

    @cached_property
    def residuals(self) -> Residuals:
        data, estimate = self.data, self.estimate
        pooled = estimate if isinstance(estimate, PooledEstimate) else None
        return Residuals(
            columns=data.variables,
            y=data.y[None],
            inverse_sigma=estimate.inverse_sigma,
            absolute=estimate.absolute,
            numbers=lambda: data.rows,
            y_names=[data.y_axis.name],
            weighted=estimate.weighted_residuals[None],
            rss=np.array([pooled.pooled_rss if pooled else estimate.rss]),
            dof=estimate.dof,
            fitted=estimate.fitted_count,
            jacobians=lambda points: (
                self._jacobian if points is EVERY_POINT else self._jacobian_at(points)
            ),
            roots=self.unit_covariance.root[None],
            parameters=lambda _: (estimate.params, estimate.unit_covariance),
            own=~np.isin(self.curve.free, pooled.shared) if pooled else slice(None),
        )

    @cached_property
    def _jacobian(self) -> Floats:
        return self._jacobian_at(EVERY_POINT)

    def _jacobian_at(self, points: Any) -> Floats:
        gradient = self.curve.gradient({name: x[points] for name, x in self.data.variables.items()})
        if points is EVERY_POINT:
            return self.estimate.noise.whitened(gradient)[None]
        weights = self.estimate.inverse_sigma
        return (gradient if weights is None else gradient * weights[points])[None]

    @property
    def leverages(self) -> Floats:
        """Those of the whitened rows."""
        return np.asarray(((self.unit_covariance.root.T @ self._jacobian[0]) ** 2).sum(axis=0))

    def _standardised(self, whitened: bool) -> Residuals:
        """The residuals of a fit that is weighted by the noise which they show."""
        shown, plain = self.estimate.noise.shown, self.residuals
        assert shown
        basis, weighted = shown.standardised(whitened)
        size = len(basis)
        return replace(
            plain,
            inverse_sigma=self.estimate.noise.whitened(1 / shown.shape) / shown.fit.unit,
            absolute=False,
            weighted=weighted[None],
            rss=np.array([weighted @ weighted]),
            jacobians=lambda points: basis[None, :, points],
            roots=np.eye(size)[None],
        )

    @cached_property
    def is_exact(self) -> bool:
        with np.errstate(all="ignore"):
            return bool(self.residuals.exact[0])

    @cached_property
    def no_better_than_constant(self) -> bool:
        data, curve, estimate, total = self.data, self.curve, self.estimate, self.total
        rss = estimate.deviance
        if estimate.robustness:
            weights = estimate.robustness.weights * (
                1.0 if estimate.inverse_sigma is None else estimate.inverse_sigma**2
            )
            rss = float(weights @ estimate.residuals**2)
            total = float(weights @ (data.y - np.average(data.y, weights=weights)) ** 2)
        # A joint fit is judged as a whole, and may well hold a flat curve.
        if not estimate.dof or not total or isinstance(estimate, PooledEstimate):
            return False
        if rss >= total * (1 - _EQUAL):
            if self._is_one_feature_of_several():
                return False
            return not curve.is_polynomial or len(curve.free) > 1 or rss > total * (1 + _EQUAL)
        structure = None if estimate.linear else self.problem.structure
        return bool(could_be_chance(rss, total, len(data), estimate.fitted_count, structure))

    def _is_one_feature_of_several(self) -> bool:
        """One peak among others, fitted with no baseline, loses to a constant but is real."""
        estimate, y = self.estimate, self.data.y
        if estimate.linear or (structure := self.problem.structure).waves:
            return False
        amplitudes = (self.curve.free[at] for at in structure.amplitudes)
        seen = any(
            abs(estimate.params[name]) > _FEATURE_ERRORS * estimate.stderr[name]
            for name in amplitudes
        )
        return seen and bool(np.ptp(y - estimate.residuals) > _FEATURE_SHARE * np.ptp(y))

    @cached_property
    def leaves_pattern(self) -> bool:
        data, estimate, residuals = self.data, self.estimate, self.residuals
        if self.is_exact:
            return False
        if robustness := estimate.robustness:
            residuals = replace(residuals, weighted=residuals.weighted * robustness.weights)
        if data.x_sigma is not None and estimate.inverse_sigma is not None:
            # An error in x moves a point and its residual together, so its likeliest x is used.
            pull = self.curve.steepness(data) * (data.x_sigma * estimate.inverse_sigma) ** 2
            residuals = replace(residuals, columns={"x": data.x + estimate.residuals * pull})
        with np.errstate(all="ignore"):
            return bool(residuals.pattern_chances[0] < STRUCTURE_LEVEL)

    @cached_property
    def misses_something(self) -> bool:
        """Whether a pattern is left that no uneven or drifting noise explains."""
        if not (shown := self.estimate.noise.shown):
            return self.leaves_pattern
        if self.leaves_pattern and shown.missed > _LIKELY_MISFIT:
            return True
        # Replicates show the noise directly, so drift is no excuse for missing their means.
        data = self.data
        excused = bool(shown.rho) and len(data) >= _FEWEST_TO_TELL_DRIFT
        excused = excused and (len(data.variables) > 1 or bool(np.diff(data.x[data.order]).all()))
        with np.errstate(all="ignore"):
            residuals = self._standardised(excused)
            # Drift moves in small steps, and one leap is a jump that the model lacks.
            steps = np.abs(residuals.weighted[0])
            reach = -ndtri(STRUCTURE_LEVEL / 2 / len(steps)) * np.sqrt(np.mean(steps**2))
            if excused and self.leaves_pattern and steps.max() > reach:
                return True
            return bool(residuals.pattern_chances[0] < STRUCTURE_LEVEL)

    @cached_property
    def residual_notices(self) -> list[Notice]:
        least_squares = self.estimate.converged and not self.estimate.robustness
        # Whitened rows are no points of their own.
        least_squares &= self.data.noise != "correlated"
        patterned, shown = np.array([self.misses_something]), self.estimate.noise.shown
        with np.errstate(all="ignore"):
            found = self.residuals.notices(patterned, least_squares).get(0, [])
            if any(notice.code == Finding.RUNNING_TOTAL for notice in found):
                # The wandering of a total is a fault of the model, and no drift of the noise.
                uneven = bool(shown and shown.uneven)
                patterned |= self.leaves_pattern and not uneven
                found = self.residuals.notices(patterned, least_squares)[0]
            if not (shown and shown.uneven and found):
                return found
            # What uneven noise explains is dropped. The rest is told of the fit as it stands.
            again = self._standardised(False).notices(patterned, least_squares).get(0, [])
        return [notice for notice in found if notice.code in {each.code for each in again}]

    @cached_property
    def pole(self) -> float | None:
        return pole_inside(self.curve, *self.data.x_range)

    @cached_property
    def loose(self) -> tuple[str, ...]:
        """The parameters that neither the data, nor a bound or the user, hold."""
        estimate = self.estimate
        names = estimate.undetermined or estimate.barely_determined
        if not estimate.converged:
            errors = zip(estimate.params.items(), estimate.factored_covariance.stderr, strict=True)
            names = tuple(name for (name, value), error in errors if not error < abs(value))
        held = {*estimate.fixed, *estimate.at_bounds, *estimate.edges}
        return tuple(name for name in names if name not in held and not self._is_at_end(name))

    def _is_at_end(self, name: str) -> bool:
        """Of its bounds, or of the model's domain: an infinite slope hides that from the solver."""
        curve = self.curve
        if name not in curve.free or not np.isfinite(self.estimate.rss):
            return False
        chosen, values = np.array(curve.free) == name, curve.values
        beside = (np.where(chosen, np.nextafter(values, end), values) for end in (-np.inf, np.inf))
        return any(
            not self.problem.within_bounds(each)
            or np.isnan(curve.moved(each).value(self.data.variables)).any()
            for each in beside
        )

    @cached_property
    def limit(self) -> Limit | None:
        estimate, free = self.estimate, self.curve.free
        if estimate.linear or len(self.data.variables) > 1 or not estimate.dof or not self.loose:
            return None
        jumps = self.problem.structure.jumps
        if jumps or not np.isfinite(estimate.rss) or isinstance(estimate, PooledEstimate):
            return None
        with np.errstate(all="ignore"):
            found = limit_of(
                self.problem, self.curve.values, np.isin(free, self.loose), estimate.residual_sd**2
            )
        held = estimate.converged and not estimate.undetermined
        return None if found and found.near is not None and held else found

    @property
    def runs_off(self) -> bool:
        """Whether no finite values reach the minimum."""
        return bool(self.limit and (self.limit.near is not None or not self.estimate.converged))

    @cached_property
    def cancelling(self) -> tuple[str, ...]:
        """The amplitudes of terms that largely cancel."""
        if self.estimate.linear:
            return ()
        with np.errstate(all="ignore"):
            (found,) = cancelling(self.problem, self.curve.values[None])
        amplitudes = np.array(self.problem.structure.amplitudes, int)[found]
        return tuple(self.curve.free[at] for at in sorted(amplitudes))

    @cached_property
    def loses_digits(self) -> bool:
        # The solver keeps out of rounding errors, unless fixed values or the start put it there.
        forced = self.estimate.linear or self.curve.constants or self.loose
        problem = None if not forced or self.curve.is_polynomial else self.problem
        if not isinstance(problem, Problem) or self.is_exact:
            return False
        rss = np.array([self.estimate.rss])
        with np.errstate(all="ignore"):
            return bool(lose_digits(problem, self.curve.values[None], rss)[0])


def lose_digits(problem: Problem, values: Floats, rss: Floats) -> Mask:
    """For each row of values, whether the formula's rounding errors reach the residuals."""
    excess = assured_cost(problem, values, rss) - rss
    return np.asarray((excess > _LOST_DIGITS * np.sqrt(len(problem)) * rss) & (rss > 0))


def could_be_chance(rss: Any, total: Any, count: Any, fitted: int, searched: Traits | None) -> Any:
    """An F-test against a constant, for one curve or an array of them.

    A search over frequencies or positions finds something even in pure noise.
    """
    extra, dof = max(fitted - 1, 1), count - fitted
    tries, unexplained = 1.0, UNEXPLAINED_BY_WAVES if searched and searched.waves else _UNEXPLAINED
    if searched and searched.nonlinear:
        roams = len(searched.nonlinear) > 1 or searched.waves or searched.jumps
        tries = count / 2 if roams else 2
    chance = f_test(total - rss, extra, rss, dof).p
    return (rss > total * unexplained) & (chance * tries > _CHANCE_LEVEL)


def may_have_pole(problem: Problem, values: Floats) -> Mask:
    """For each curve of a stack, whether `pole_inside` could find one: a divisor changes sign."""
    found = np.zeros(len(values), bool)
    for divisor in problem.structure.divisors if len(problem.columns) == 1 else ():
        known = problem.environment(values.T[:, :, None])
        below = np.atleast_2d(evaluate(divisor, known))
        # Two zeros can hide between neighbours, but only where the divisor turns.
        steps = np.diff(below)
        if ((steps.min(axis=1) < 0) & (steps.max(axis=1) > 0)).any():
            ends = problem.x.min(axis=-1), problem.x.max(axis=-1)
            grid = dict.fromkeys(problem.columns, np.linspace(*ends, _POLE_GRID, axis=-1))
            below = evaluate(divisor, known | grid)
        found |= (below.min(axis=-1) < 0) & (below.max(axis=-1) > 0)
    return found


def pole_inside(curve: Model, low: float, high: float) -> float | None:
    """An x between `low` and `high` where a divisor passes zero and the curve blows up.

    Only a formula shows its divisors.
    """
    if len(curve.variables) > 1 or curve.is_polynomial:
        return None
    (name,) = curve.variables
    problem = curve.problem_of({name: np.empty(0)}, np.empty(0), None)
    if not isinstance(problem, Problem):
        return None
    known = problem.environment(curve.values)
    for divisor in problem.structure.divisors:
        x = np.linspace(low, high, _POLE_GRID)
        for zoom in range(_POLE_ZOOMS):
            signs = np.sign(evaluate(divisor, {**known, name: x}))
            flips = np.flatnonzero((signs[1:] * signs[:-1] <= 0) & (signs[1:] != signs[:-1]))
            if not zoom:
                flips = flips[signs[flips] != 0]
                usual = np.median(np.abs(np.nan_to_num(curve.value({name: x}))))
            if not flips.size:
                break
            x = np.linspace(x[flips[0]], x[flips[0] + 1], _POLE_GRID)
        else:
            # A zero above the line may cancel it, as in sin(x)/x.
            if np.fmax.reduce(np.abs(curve.value({name: x}))) / _POLE_HEIGHT > usual:
                return float(x[0])
    return None
