"""The noise "auto": least-squares values, with intervals that allow for what the residuals show.

The covariance is the sandwich of `statistics.diagnosis`. Error bars that the scatter clearly
exceeds are scaled by the root of the reduced χ² (the Birge ratio). Nothing is worked out until an
interval or a notice is asked for.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.notices import Notice, Remedy
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.linear.blocked_qr import BLOCK_ROWS
from fitcore.solvers.model import Model
from fitcore.solvers.nonlinear.objective import Objective
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.statistics import variance_function as rivals
from fitcore.statistics.autoregression import coloured
from fitcore.statistics.diagnosis import Diagnosis, Linearised, diagnose
from fitcore.statistics.findings import CHI_SQUARE_LEVEL, Finding
from fitcore.statistics.noise import EXTRA_SCATTER, Noise, allowance_for, reshuffled
from fitcore.statistics.residuals import are_exact

if TYPE_CHECKING:
    from fitcore.statistics.estimate import Estimate

# Under a robust loss, a residual counts as at most so many standard deviations.
CLIPPED = 3.0
# A named noise is offered if its deviance is this near the best rival's.
_AS_LIKELY = 7.0


@dataclass(frozen=True, eq=False)
class Sandwich(Noise):
    """`textbook` is the estimate of `curve` under plain noise, with the unit covariance `root`."""

    curve: Model
    root: Floats
    textbook: Estimate

    @cached_property
    def shown(self) -> Diagnosis | None:
        data, estimate = self.data, self.textbook
        if not (estimate.converged and estimate.dof and self.root.size) or data.x_sigma is not None:
            return None
        with np.errstate(all="ignore"):
            exact = are_exact(data.y[None], data.inverse_sigma, estimate.rss)[0]
            if exact or not np.isfinite(self.root).all():
                return None
            unit = estimate.rmse * math.sqrt(estimate.n / estimate.dof)
            residuals, size = estimate.weighted_residuals, unit
            if estimate.robustness:
                unit = estimate.residual_sd
                residuals = np.clip(estimate.weighted_residuals / unit, -CLIPPED, CLIPPED)
                size = math.sqrt(residuals @ residuals / estimate.dof)
            # Stated errors are never taken to be too large on the whole.
            unit = max(unit, float(data.absolute))
            penalised = bool(estimate.shrinkage)
            fit = Linearised(data, self.curve, self.root, residuals, size, unit, penalised)
            return diagnose(fit, estimate.dof) if 0 < unit < np.inf else None

    @cached_property
    def _birge_ratio(self) -> float | None:
        """Only where nothing else is `shown`, which would take its size from the scatter too."""
        estimate = self.textbook
        refuted = estimate.chi_square_p < CHI_SQUARE_LEVEL and not estimate.robustness
        if not (refuted and estimate.converged) or self.shown:
            return None
        return math.sqrt(estimate.reduced_chi_square)

    @property
    def allowance(self) -> str:
        if not (shown := self.shown):
            return EXTRA_SCATTER if self._birge_ratio else ""
        return allowance_for(bool(shown.uneven), bool(shown.rho))

    def frozen(self) -> Dataset | None:
        if not (shown := self.shown):
            return None
        sigma = shown.shape * (1.0 if self.data.sigma is None else self.data.sigma)
        noise, stated = ("correlated", shown.rho) if shown.rho else ("constant", None)
        return replace(self.data, sigma=sigma, absolute=False, noise=noise, stated=stated)

    def widened(self, textbook: Covariance) -> Covariance:
        if not (shown := self.shown):
            return textbook.scaled(self._birge_ratio) if self._birge_ratio else textbook
        size = shown.fit.unit / self.textbook.residual_sd
        return replace(textbook, root=textbook.root @ shown.factor * size)

    @cached_property
    def _dof(self) -> float | None:
        with np.errstate(all="ignore"):
            return self.shown.dof(self.textbook.dof) if self.shown else None

    def costs(self, problem: Objective, members: Floats) -> Floats:
        if not isinstance(problem, Problem) or members.shape[0] * len(problem) > BLOCK_ROWS:
            return super().costs(problem, members)
        residuals = problem.weighted(problem.y - problem.values_of(members))
        return np.asarray(np.fmin(np.vecdot(residuals, residuals), np.inf))

    def effective_dof(self, dof: int) -> float:
        return dof if self._birge_ratio else self._dof or super().effective_dof(dof)

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        given = super().sigma_at(columns, model)
        if not self.shown:
            return given * (self._birge_ratio or 1.0)
        with np.errstate(all="ignore"):
            return np.asarray(given * self.shown.sigma_at(columns) / self.textbook.residual_sd)

    def simulate(self, estimate: Estimate, rng: np.random.Generator, count: int) -> Floats:
        if not (shown := self.shown):
            stated = self.data.absolute and not self._birge_ratio
            return Noise(replace(self.data, absolute=stated)).simulate(estimate, rng, count)
        pool, dof = shown.standardised(True)[1], self.effective_dof(estimate.dof)
        errors = reshuffled(pool / pool.std(), dof, rng, count) * math.sqrt(dof / len(pool))
        errors[:, shown.fit.order] = coloured(errors, shown.rho)
        return errors * shown.sigma * (1.0 if self.data.sigma is None else self.data.sigma)

    def findings(self) -> Iterator[Notice]:
        if not (shown := self.shown):
            return
        if shown.uneven:
            yield self._uneven_notice(shown)
        if shown.rho:
            offered = not (shown.uneven or self.textbook.robustness)
            remedy = Remedy("Fit with drifting noise", noise="correlated") if offered else None
            yield Finding.CORRELATED_NOISE(remedy, rho=shown.rho)

    def _uneven_notice(self, shown: Diagnosis) -> Notice:
        assert shown.uneven
        data, posterior, sigma = self.data, shown.uneven.posterior, shown.sigma
        ends = {"low": _figure(sigma.min()), "high": _figure(sigma.max())}
        if data.sigma is not None:
            return Finding.UNEVEN_NOISE(ratio=_figure(sigma.max() / sigma.min()))
        best = posterior.deviance.min()
        likely = posterior.deviance <= best + _AS_LIKELY
        # The rivals' variances are 1 where the curve is largest.
        largest = np.abs(shown.uneven.features.curve).max() + 1e-140
        tops = np.sqrt(posterior.scale * shown.scales[1]) * shown.fit.unit
        y, name = data.y, data.y_axis.name
        if shown.uneven.counted and likely[: rivals.OF_THE_CURVE].any():
            return Finding.UNEVEN_NOISE(Remedy("Fit as counts", noise="poisson"), counts=name)
        if likely[rivals.PERCENTAGE] and y.all():
            remedy = Remedy("Fit with noise as a percentage", noise="proportional")
            percent = _figure(100 * tops[rivals.PERCENTAGE] / largest)
            return Finding.UNEVEN_NOISE(remedy, percent=percent, y=name)
        if likely[: rivals.OF_THE_CURVE].any():
            remedy = Remedy("Fit with noise that grows with y", noise="power")
            return Finding.UNEVEN_NOISE(remedy, y=name, **ends)
        return Finding.UNEVEN_NOISE(**ends)


def _figure(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}"
