"""The estimate that every kind of fit shares, and its statistics."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from fitcore.arrays import Floats, Mask
from fitcore.errors import InputError
from fitcore.notices import Notice, listed
from fitcore.results.rounding import with_error
from fitcore.solvers.blocks import norms
from fitcore.solvers.robust import Robustness
from fitcore.solvers.spread import Spread

DOWN_WEIGHTED = 0.5


@dataclass(frozen=True, eq=False)
class Estimate:
    """Parameter values, with all that is needed to judge them.

    `unit_spread` covers every parameter, for weighted residuals of unit variance. `residuals` are
    unweighted, and `scale` weights them. With `absolute`, the weights are true inverse errors, and
    otherwise the noise is estimated from the scatter. `edges` gives the range of each parameter
    that places a jump. `findings` are the notices that only the maker of the fit can give.
    """

    params: dict[str, float]
    unit_spread: Spread
    residuals: Floats
    scale: Floats | None = None
    absolute: bool = False
    converged: bool = True
    fixed: tuple[str, ...] = ()
    at_bounds: tuple[str, ...] = ()
    edges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    robustness: Robustness | None = None
    findings: tuple[Notice, ...] = ()

    @property
    def n(self) -> int:
        return len(self.residuals)

    @property
    def fitted_count(self) -> int:
        """How many independent numbers were fitted."""
        return self.unit_spread.rank + len(self.at_bounds) + len(self.edges)

    @property
    def dof(self) -> int:
        return max(self.n - self.fitted_count, 0)

    @cached_property
    def weighted_residuals(self) -> Floats:
        return self.residuals if self.scale is None else self.residuals * self.scale

    @cached_property
    def rss(self) -> float:
        """The weighted sum of squares, which is χ² where sigma is given."""
        with np.errstate(over="ignore"):
            return float(self.weighted_residuals @ self.weighted_residuals)

    @cached_property
    def rmse(self) -> float:
        """sqrt(rss / n)."""
        length = (
            math.sqrt(self.rss)
            if 1e-280 < self.rss < 1e280
            else float(norms(self.weighted_residuals))
        )
        return length / math.sqrt(self.n)

    @property
    def noise(self) -> float:
        """The standard deviation of one weighted residual."""
        if self.robustness and self.dof:
            return self.robustness.noise
        if self.absolute:
            return 1.0
        return self.rmse * math.sqrt(self.n / self.dof) if self.dof else math.nan

    @property
    def error_scale(self) -> float:
        """What turns a unit spread into the real one."""
        return math.sqrt(self.robustness.variance) if self.robustness and self.dof else self.noise

    @cached_property
    def spread(self) -> Spread:
        return self.unit_spread.scaled(self.error_scale)

    @cached_property
    def undetermined(self) -> tuple[str, ...]:
        """The parameters that the data leave open, alone or in some combination."""
        values, spread = np.array(list(self.params.values())), self.spread
        with np.errstate(all="ignore"):
            tangled = self.unit_spread.stderr > 1e5 * self.unit_spread.units
            vague = (
                tangled & (spread.stderr > 1e3 * np.abs(values)) & (self.rmse > 1e-12 * self._size)
            )
        return self._named(np.isnan(self.unit_spread.stderr) | vague)

    @property
    def _size(self) -> float:
        units = self.unit_spread.units
        moved = units > 0
        return float(np.abs(list(self.params.values()))[moved] @ (1 / units[moved])) / math.sqrt(
            self.n
        )

    def _named(self, chosen: Mask) -> tuple[str, ...]:
        return tuple(name for name, is_chosen in zip(self.params, chosen, strict=True) if is_chosen)

    @cached_property
    def stderr(self) -> dict[str, float]:
        """Standard errors. One that does not exist is NaN, and a notice says why."""
        absent = {*self.fixed, *self.at_bounds, *self.edges, *self.undetermined}
        return {
            name: math.nan if name in absent or not self.converged else float(error)
            for name, error in zip(self.params, self.spread.stderr, strict=True)
        }

    @cached_property
    def correlation(self) -> Floats:
        """In the order of `params`."""
        with np.errstate(all="ignore"):
            directions = self.unit_spread.root / self.unit_spread.stderr[:, None]
            directions[np.isnan(list(self.stderr.values()))] = np.nan
            return np.asarray(np.clip(directions @ directions.T, -1, 1))

    @property
    def covariance(self) -> Floats:
        errors = np.array(list(self.stderr.values()))
        with np.errstate(all="ignore"):
            return np.asarray(self.correlation * np.outer(errors, errors))

    def multiplier(self, level: float = 0.95) -> float:
        """Standard errors in half an interval: Student's t, or normal where the noise is known."""
        if not 0 < level < 1:
            raise InputError(
                f"The level is {level}. Give a fraction between 0 and 1, such as 0.95."
            )
        known = self.absolute and not self.robustness
        return float(ndtri((1 + level) / 2) if known else stdtrit(self.dof, (1 + level) / 2))

    def intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        reach = self.multiplier(level)
        return {
            name: self.edges.get(name)
            or (value - reach * self.stderr[name], value + reach * self.stderr[name])
            for name, value in self.params.items()
        }

    def rounded(self, name: str) -> str:
        """The value and its error as one would write them down."""
        if name in self.edges:
            low, high = self.edges[name]
            digits = math.log10(max(abs(low), abs(high), 1e-300) / (high - low or 1.0))
            digits = int(np.clip(digits + 3, 4, 16))
            return f"{low:.{digits}g} to {high:.{digits}g}"
        return with_error(self.params[name], self.stderr[name])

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
        return information_criteria(self.rss, self.n, self.fitted_count, self.absolute)[0]

    @property
    def bic(self) -> float:
        return information_criteria(self.rss, self.n, self.fitted_count, self.absolute)[1]

    @property
    def down_weighted(self) -> Mask:
        """The points to which a robust loss gave less than half their weight."""
        return (
            self.robustness.weights < DOWN_WEIGHTED if self.robustness else np.zeros(self.n, bool)
        )

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        """Warnings first."""
        notices = [*self._standing(), *self._about_noise(), *self.findings]
        return tuple(sorted(notices, key=lambda notice: notice.level != "warning"))

    def _standing(self) -> list[Notice]:
        notices = []

        def warn(code: str, message: str) -> None:
            notices.append(Notice(code, message, "warning"))

        if not self.converged:
            warn(
                "not_converged",
                "The fit did not converge, so these values are not a result. The best curve may lie "
                "at infinite parameter values: try a simpler formula, bounds or start values.",
            )
        if self.undetermined and not self.dof:
            warn(
                "not_unique",
                "The answer is not unique: there are too few distinct points for so many parameters. "
                "This is one of many curves that fit equally well. Add points or use fewer parameters.",
            )
        elif self.undetermined:
            one = len(self.undetermined) == 1
            warn(
                "redundant_parameters",
                f"{listed(self.undetermined)} "
                + (
                    "is not determined by these data"
                    if one
                    else "cannot be told apart by these data"
                )
                + f", so {'it has' if one else 'they have'} no error. Fix or remove "
                + ("it." if one else "one of them."),
            )
        for name in self.at_bounds:
            warn(
                "at_bound",
                f"{name} sits at its bound, {self.params[name]:g}, so it has no error, and the other "
                "errors take it as fixed. Widen the bound if it may go further.",
            )
        for name in self.edges:
            message = (
                f"{name} places a hard edge, which can lie anywhere between two points. It has no "
                f"standard error: the data allow {self.rounded(name)}."
            )
            notices.append(Notice("hard_edge", message))
        if self.fixed:
            notices.append(
                Notice("fixed", f"Held fixed, and so without an error: {listed(self.fixed)}.")
            )
        return notices

    def _about_noise(self) -> list[Notice]:
        if not self.dof and not self.absolute:
            message = (
                "The curve can pass through every point, so none is left to estimate errors from."
            )
            return [
                Notice(
                    "no_spare_points", message + " Add points or use fewer parameters.", "warning"
                )
            ]
        if self.robustness:
            message = (
                f"The {self.robustness.loss} loss gave {self.down_weighted.sum():,} of {self.n:,} points "
                "less than half their weight. Errors come from the scatter of the rest."
            )
            return [Notice("robust_loss", message)]
        if self.scale is None:
            return []
        if not self.absolute:
            message = "The errors count as relative: they weight the points, and the scatter sets the size of the uncertainties."
            return [Notice("errors_relative", message)]
        message = (
            "The errors count as absolute standard deviations: their size sets the uncertainties."
        )
        notices = [Notice("errors_absolute", message)]
        if min(self.chi_square_p, 1 - self.chi_square_p) < 0.001:
            size, effect = (
                ("more", "too small") if self.chi_square_p < 0.5 else ("less", "too large")
            )
            message = (
                f"The points scatter {size} than their error bars say (reduced χ² = "
                f"{self.reduced_chi_square:.3g}), so the uncertainties may be {effect}. "
                "Check the model and the error bars, or count them as relative."
            )
            notices.append(Notice("chi_square_unlikely", message, "warning"))
        return notices


def information_criteria(
    rss: float, count: int, fitted: int, absolute: bool
) -> tuple[float, float]:
    """AICc and BIC for normal noise, whose size counts as a parameter unless it is known."""
    size = fitted + (not absolute)
    deviance = rss if absolute else count * math.log(max(rss / count, 1e-300))
    correction = 2 * size * (size + 1) / (count - size - 1) if count > size + 1 else math.inf
    return deviance + 2 * size + correction, deviance + size * math.log(count)
