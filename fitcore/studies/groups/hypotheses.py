"""What it costs to make groups agree, and the intervals that follow from that.

The gain comes from a refit with the parameters tied, so an interval is a profile. Where a refit
cannot be had or would add nothing, it comes from the linearised model: Wald's test, with Fieller's
interval for a ratio. A derived quantity is linearised, on a log scale if it is positive throughout.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.formula.calculus import without_overflow
from fitcore.models.curve import Curve
from fitcore.models.estimated import Estimated
from fitcore.statistics.noise import Noise
from fitcore.studies.groups.contrasts import Spread, Test, Yardstick
from fitcore.studies.groups.tied import Member, Tied

# With more points a refit agrees with the linearised model, and with more unknowns it is slow.
_MOST_POINTS, _MOST_UNKNOWNS = 20_000, 160
# A tied fit starts from the values of so many groups, besides the linearised answer.
_STARTS = 4
# A profile that has not risen enough after so many doublings of its step sets no limit.
_DOUBLINGS = 12
# Of the distance from the estimate to an end of its interval.
_END_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """`values` holds what is compared, by group, and `slopes` its derivatives by the parameters.

    `tied` marks the parameters that it consists of, and is None for a derived quantity.
    """

    fits: Sequence[Estimated]
    shared: tuple[str, ...]
    spread: Spread
    values: Floats
    slopes: Floats
    tied: Mask | None

    @cached_property
    def _curves(self) -> list[Any]:
        return [getattr(fit, "curve", None) for fit in self.fits]

    @cached_property
    def refits(self) -> bool:
        first = self._curves[0]
        return (
            self.tied is not None
            and sum(len(fit.data) for fit in self.fits) <= _MOST_POINTS
            and all(type(c) is Curve and c.free == first.free for c in self._curves)
            and len(first.free) * len(self.fits) <= _MOST_UNKNOWNS
            and not any(fit.data.x_sigma is not None for fit in self.fits)
            and not any(
                each.linear or each.robustness or each.edges
                for each in (fit.estimate for fit in self.fits)
            )
        )

    @cached_property
    def _members(self) -> list[Member]:
        members = []
        for fit, curve, scale in zip(self.fits, self._curves, self.spread.scales, strict=True):
            noise = fit.estimate.noise
            # One curve of a joint fit refuses to be refitted, but here all of them are.
            noise = getattr(noise, "own", Noise(noise.data)) if self.shared else noise
            # A tied slope often runs to infinity, and must get there.
            steep = replace(curve, tree=without_overflow(curve.tree))
            members.append(Member(noise, noise.objective(steep), 1 / scale))
        return members

    @cached_property
    def _free(self) -> Mask:
        return np.isin(self._curves[0].names, self._curves[0].free)

    @cached_property
    def _logs(self) -> bool:
        return self.tied is None and bool((self.values > 0).all())

    def agree(self, groups: Sequence[int], refit: bool = True) -> Test:
        """The test that these groups have the same value."""
        chosen = np.array(groups)
        values, slopes = self.values[chosen], self.slopes[chosen]
        if self._logs:
            values, slopes = np.log(values), slopes / values[:, :, None]
        against_last = np.eye(len(chosen))[:-1] - np.eye(len(chosen))[-1]
        contrast = np.einsum("cg,gvp->cvgp", against_last, slopes)
        stick = self.spread.yardstick(
            chosen, contrast.reshape(-1, *contrast.shape[2:]), (against_last @ values).ravel()
        )
        if not (refit and self.refits):
            return stick.test(stick.gain)
        assert self.tied is not None
        tied, fitted = self.tied[self._free], np.array([curve.values for curve in self._curves])
        ranked = chosen[np.argsort(values[:, 0])]
        starts = []
        for group in np.unique(ranked[np.linspace(0, len(chosen) - 1, _STARTS).astype(int)]):
            starts.append(fitted.copy())
            starts[-1][np.ix_(chosen, tied)] = fitted[group, tied]
        return stick.test(self._gain(chosen, stick, starts)[0])

    def _gain(
        self,
        groups: Ints,
        stick: Yardstick,
        starts: Sequence[Floats],
        factor: float = 1.0,
        shift: float = 0.0,
    ) -> tuple[float, Floats]:
        """With the first group's value at `factor` times the others' plus `shift`."""
        assert self.tied is not None
        fitted = np.array([curve.values for curve in self._curves])
        ties, tied = np.arange(fitted.size).reshape(fitted.shape), self.tied[self._free]
        common = np.isin(self._curves[0].free, self.shared)
        ties[:, common], ties[np.ix_(groups, tied)] = ties[0, common], ties[groups[0], tied]
        factors, shifts = np.ones(fitted.shape), np.zeros(fitted.shape)
        factors[groups[0], tied], shifts[groups[0], tied] = factor, shift
        # Without shared parameters, the other groups stay as they are.
        moving = np.arange(len(fitted)) if self.shared else groups
        members = [self._members[at] for at in moving]
        problem = Tied.of(members, ties[moving], factors[moving], shifts[moving])
        linearised = fitted + (self.spread.unit @ stick.step)[:, self._free]
        with np.errstate(all="ignore"):
            least = sum(self._members[at].cost(fitted[at]) for at in moving)
        cost, fitted[moving] = problem.lowest([each[moving] for each in (linearised, *starts)])
        return cost - least, fitted

    def _between(self, pair: Ints, factor: float, shift: float) -> Yardstick:
        contrast = self.slopes[pair, 0] * [[1], [-factor]]
        miss = self.values[pair[0]] - factor * self.values[pair[1]] - shift
        return self.spread.yardstick(pair, contrast[None], miss)

    def _covariance(self, pair: Ints, factor: float = 1.0) -> Floats:
        spread = self.spread.for_contrast(pair, (self.slopes[pair, 0] * [[1], [-factor]])[None])
        root = np.vecmat(self.slopes[pair, 0], spread.real[pair])
        return np.asarray(root @ root.T)

    def difference(self, pair: Ints, level: float, refit: bool) -> tuple[float, float, float]:
        """The first less the second, and the ends of its interval."""
        value = float(self.values[pair, 0] @ [1, -1])
        error = math.sqrt(max(float(np.vdot(self._covariance(pair), [[1, -1], [-1, 1]])), 0))
        reach = error * self._between(pair, 1, value).multiplier(level)
        if not (refit and self.refits):
            return value, value - reach, value + reach
        step = reach if 0 < reach < math.inf else float(np.abs(self.values[pair]).max()) or 1.0
        low, high = (
            self._end(pair, level, lambda t, s=side: (1, value + s * t)) for side in (-step, step)
        )
        return value, value - low * step, value + high * step

    def ratio(self, pair: Ints, level: float, refit: bool) -> tuple[float, float, float]:
        """The first over the second, and the ends of its interval. NaN unless their signs agree."""
        first, second = self.values[pair, 0]
        if np.sign(first) * np.sign(second) <= 0:
            return math.nan, math.nan, math.nan
        value = float(first / second)
        multiplier = self._between(pair, value, 0).multiplier(level)
        relative = (
            self._covariance(pair, value)
            / np.outer([first, second], [first, second])
            * multiplier**2
        )
        (own, both), (_, other) = relative
        reach = math.sqrt(max(own + other - 2 * both, 0))
        low = high = 1.0
        if refit and self.refits:
            reach = min(reach, 1.0) or 1.0
            low, high = (
                self._end(pair, level, lambda t, s=side: (value * np.exp(s * min(t, 600)), 0))
                for side in (-reach, reach)
            )
        elif not self._logs:
            if other >= 1:
                return value, -math.inf, math.inf
            width = math.sqrt(max(reach**2 + both**2 - own * other, 0))
            low, high = (value * (1 - both + side) / (1 - other) for side in (-width, width))
            return value, low, high
        with np.errstate(over="ignore"):
            return value, value * float(np.exp(-low * reach)), value * float(np.exp(high * reach))

    def _end(self, pair: Ints, level: float, tie: Callable[..., tuple[float, float]]) -> float:
        """How many steps from the estimate the profile crosses its limit. `tie` gives the factor
        and the shift for a number of steps.
        """
        from scipy.optimize import brentq

        inside = np.array([curve.values for curve in self._curves])
        known = {0.0: -1.0}

        def excess(steps: float) -> float:
            nonlocal inside
            if steps not in known:
                stick = self._between(pair, *tie(steps))
                gain, values = self._gain(pair, stick, [inside], *tie(steps))
                known[steps] = min(math.sqrt(stick.test(gain).f) / stick.multiplier(level), 9) - 1
                inside = values if known[steps] < 0 else inside
            return known[steps]

        near = 0.0
        for far in 2.0 ** np.arange(_DOUBLINGS):
            if excess(far) >= 0:
                return float(brentq(excess, near, far, xtol=1e-12, rtol=_END_TOLERANCE))
            near = far
        return math.inf
