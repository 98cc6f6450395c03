"""The estimate that every kind of fit shares, and its statistics."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, stdtr, stdtrit

from fitcore.arrays import Floats, Mask
from fitcore.errors import InputError
from fitcore.notices import Notice, listed, warnings_first
from fitcore.results.rounding import with_error
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.discontinuities.intervals import edges_at
from fitcore.solvers.linear.blocked_qr import norms
from fitcore.solvers.model import Model, Solved
from fitcore.solvers.robust import Robustness
from fitcore.statistics.findings import estimate_notices
from fitcore.statistics.noise import Noise
from fitcore.statistics.profile import Profile

DOWN_WEIGHTED = 0.5
_JUDGED_AT = 0.95
# An error of so many times its value is far past where a linearised model holds.
_FLAT_VALLEY = 100.0
# The other parameters inflate an error by this much at a multiple correlation of 0.995.
_TRADE_OFF = 10.0


@dataclass(frozen=True, eq=False)
class Estimate:
    """Parameter values, with all that is needed to judge them.

    `unit_covariance` covers every parameter, for weighted residuals of unit variance. `residuals`
    are unweighted. `edges` gives the range of each parameter that places a jump. `findings` are the
    notices that only the fit's maker can give. The errors of a `linear` model are exact however
    large they are. With `origin_too_far`, the fit failed only because x is so far from zero.
    No interval leaves the `bounds`. A lopsided one is the profile of the `profiled` curve.
    """

    params: dict[str, float]
    unit_covariance: Covariance
    residuals: Floats
    noise: Noise
    converged: bool = True
    fixed: tuple[str, ...] = ()
    at_bounds: tuple[str, ...] = ()
    edges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    robustness: Robustness | None = None
    findings: tuple[Notice, ...] = ()
    linear: bool = False
    shrinkage: int = 0
    origin_too_far: bool = False
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    profiled: Model | None = None

    @classmethod
    def of(
        cls,
        solved: Solved,
        free: tuple[str, ...],
        params: dict[str, float],
        noise: Noise,
        robustness: Robustness | None,
        jacobian: Floats | None = None,
        **others: Any,
    ) -> Self:
        """`jacobian` leads from the `free` coordinates to `params`, where those differ."""
        solution = solved.solution
        held = (name for name, is_held in zip(free, solution.held, strict=True) if is_held)
        return cls(
            params,
            solution.covariance if jacobian is None else solution.covariance.mapped(jacobian),
            solved.residuals,
            noise,
            solution.converged and (robustness is None or robustness.converged),
            at_bounds=tuple(name for name in held if name not in solution.edges),
            edges=solution.edges,
            robustness=robustness,
            shrinkage=solution.shrinkage,
            **others,
        )

    @property
    def inverse_sigma(self) -> Floats | None:
        return self.noise.data.inverse_sigma

    @property
    def absolute(self) -> bool:
        """Whether the size of the noise is known, and not estimated from the scatter."""
        return self.noise.data.absolute

    @property
    def n(self) -> int:
        return len(self.residuals)

    @property
    def fitted_count(self) -> int:
        """How many independent numbers were fitted."""
        return self.unit_covariance.rank + len(self.at_bounds) + len(self.edges) - self.shrinkage

    @property
    def dof(self) -> int:
        return max(self.n - self.fitted_count, 0)

    @cached_property
    def weighted_residuals(self) -> Floats:
        return self.noise.whitened(self.residuals)

    @cached_property
    def rss(self) -> float:
        """The weighted sum of squares, which is χ² where sigma is given."""
        with np.errstate(over="ignore"):
            return float(self.weighted_residuals @ self.weighted_residuals)

    @cached_property
    def deviance(self) -> float:
        return self.noise.deviance(self.residuals)

    @cached_property
    def rmse(self) -> float:
        """sqrt(rss / n)."""
        length = (
            math.sqrt(self.rss)
            if 1e-280 < self.rss < 1e280
            else float(norms(self.weighted_residuals))
        )
        return length / math.sqrt(self.n)

    @cached_property
    def residual_sd(self) -> float:
        """The standard deviation of one weighted residual."""
        if self.robustness and self.dof:
            return self.robustness.noise
        if self.absolute:
            return 1.0
        return self.rmse * math.sqrt(self.n / self.dof) if self.dof else math.nan

    @property
    def error_scale(self) -> float:
        """What turns a unit covariance into the real one, as a factor on its root."""
        return (
            math.sqrt(self.robustness.variance)
            if self.robustness and self.dof
            else self.residual_sd
        )

    @cached_property
    def factored_covariance(self) -> Covariance:
        return self.unit_covariance.scaled(self.error_scale)

    @cached_property
    def interval_covariance(self) -> Covariance:
        """What intervals use, where `stderr` keeps to the textbook's."""
        return self.noise.widened(self.factored_covariance)

    @cached_property
    def undetermined(self) -> tuple[str, ...]:
        """The parameters that the data leave open, alone or in some combination."""
        unbounded = np.isnan(self.unit_covariance.stderr)
        if self.linear or not (collinear := self.unit_covariance.collinear).any():
            return self._named(unbounded)
        # A valley that is all but flat, or runs off to infinity, has no errors worth the name.
        with np.errstate(all="ignore"):
            vagueness = (
                collinear * self.factored_covariance.stderr / np.abs(list(self.params.values()))
            )
            flat = (vagueness > _FLAT_VALLEY).any()
        return self._named(unbounded | (flat & (vagueness > 1)))

    @cached_property
    def barely_determined(self) -> tuple[str, ...]:
        if self.linear or not self.converged:
            return ()
        loose = self.factored_covariance.stderr > np.abs(list(self.params.values()))
        loose &= self.unit_covariance.stderr / _TRADE_OFF > self.unit_covariance.units
        return self._named(loose) if loose.sum() > 1 else ()

    def _named(self, chosen: Mask) -> tuple[str, ...]:
        return tuple(name for name, is_chosen in zip(self.params, chosen, strict=True) if is_chosen)

    @cached_property
    def stderr(self) -> dict[str, float]:
        """Standard errors. One that does not exist is NaN, and a notice says why."""
        return self._errors(self.factored_covariance)

    @cached_property
    def interval_stderr(self) -> dict[str, float]:
        """The errors behind the intervals: `stderr`, with the noise's `allowance`."""
        if self.interval_covariance is self.factored_covariance:
            return self.stderr
        return self._errors(self.interval_covariance)

    @property
    def t_values(self) -> dict[str, float]:
        """Each value over its `interval_stderr`."""
        errors = self.interval_stderr
        return {name: value / (errors[name] or math.nan) for name, value in self.params.items()}

    @property
    def p_values(self) -> dict[str, float]:
        """The chance of so large a t, on either side, if the parameter is really 0."""
        dof, below = self.noise.effective_dof(self.dof), -np.abs([*self.t_values.values()])
        chances = 2 * (ndtr(below) if dof == np.inf else stdtr(dof, below))
        return dict(zip(self.params, chances.tolist(), strict=True))

    def _errors(self, covariance: Covariance) -> dict[str, float]:
        absent = {*self.fixed, *self.at_bounds, *self.edges, *self.undetermined}
        return {
            name: math.nan if name in absent or not self.converged else float(error)
            for name, error in zip(self.params, covariance.stderr, strict=True)
        }

    @cached_property
    def correlation(self) -> Floats:
        """In the order of `params`."""
        with np.errstate(all="ignore"):
            directions = self.unit_covariance.root / self.unit_covariance.stderr[:, None]
            directions[np.isnan(list(self.stderr.values()))] = np.nan
            return np.asarray(np.clip(directions @ directions.T, -1, 1))

    @property
    def covariance(self) -> Floats:
        errors = np.array(list(self.stderr.values()))
        with np.errstate(all="ignore"):
            return np.asarray(self.correlation * np.outer(errors, errors))

    def multiplier(self, level: float = 0.95) -> float:
        """Standard errors in half an interval: Student's t, or normal where the noise is known."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(
                f"The level is {level}. Give a fraction between 0 and 1, such as 0.95."
            )
        dof, share = self.noise.effective_dof(self.dof), (1 + level) / 2
        return float(ndtri(share) if dof == np.inf else stdtrit(dof, share))

    def linearised_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """The value plus and minus so many errors, cut off at its bounds."""
        reach, edges, found = self.multiplier(level), edges_at(self.edges, level), {}
        for name, value in self.params.items():
            arm = reach * self.interval_stderr[name]
            least, most = self.bounds.get(name, (-math.inf, math.inf))
            low, high = (float(min(max(end, least), most)) for end in (value - arm, value + arm))
            found[name] = edges.get(name) or (low, high)
        return found

    @cached_property
    def lopsided(self) -> dict[str, tuple[float, float]]:
        """The 95% profile intervals that are far longer on one side."""
        curve = self.profiled
        if not curve or not self.converged or self.edges or self.shrinkage or self.undetermined:
            return {}
        if not self.params.keys() >= set(curve.free) or not self.residual_sd > 0:
            return {}
        return Profile.of(self, curve).lopsided(_JUDGED_AT)

    def intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Linearised, but for those that are `lopsided`."""
        found = self.linearised_intervals(level)
        if level == _JUDGED_AT or not self.lopsided or not self.profiled:
            return found | self.lopsided
        profile = Profile.of(self, self.profiled)
        for name in self.lopsided:
            low, high = (profile.end(self.profiled.free.index(name), s, level) for s in (-1, 1))
            found[name] = low, high
        return found

    def rounded(self, name: str) -> str:
        """The value and its error as one would write them down."""
        if not isinstance(name, str) or name not in self.params:
            raise InputError(f"There is no parameter {name!r}. There are {listed(self.params)}.")
        if name in self.edges:
            low, high = self.edges[name]
            digits = math.log10(max(abs(low), abs(high), 1e-300) / (high - low or 1.0))
            digits = int(np.clip(digits + 3, 4, 16))
            return f"{low:.{digits}g} to {high:.{digits}g}"
        return with_error(self.params[name], self.interval_stderr[name])

    @property
    def reduced_chi_square(self) -> float:
        """NaN unless the errors are absolute."""
        return self.rss / self.dof if self.absolute and self.dof else math.nan

    @property
    def chi_square_p(self) -> float:
        """The chance of so large a χ², if the model and the error bars are right."""
        return float(chdtrc(self.dof, self.rss)) if self.absolute and self.dof else math.nan

    @property
    def aicc(self) -> float:
        return self.noise.criteria(self.deviance, self.fitted_count)[0]

    @property
    def bic(self) -> float:
        return self.noise.criteria(self.deviance, self.fitted_count)[1]

    @property
    def down_weighted(self) -> Mask:
        """The points to which a robust loss gave less than half their weight."""
        return (
            self.robustness.weights < DOWN_WEIGHTED if self.robustness else np.zeros(self.n, bool)
        )

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return warnings_first([*estimate_notices(self), *self.findings])
