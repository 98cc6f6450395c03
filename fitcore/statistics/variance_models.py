"""Noise whose variance follows the curve: counts, successes, a percentage and a power of y.

The fit solves the quasi-likelihood equations, as a generalised linear model does, by Fisher scoring
from the least-squares fit. A model that jumps or has a solver of its own is instead refitted with
the variances at its last curve until they settle. So is one that has no deviance, because it lies
on the other side of zero from some point.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy.special import chdtrc

from fitcore.arrays import Floats, Ints
from fitcore.dataset import Dataset
from fitcore.notices import Notice
from fitcore.progress import Progress, silent
from fitcore.sampling import rows_that_show
from fitcore.solvers.bins import BinMeans
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.linear.blocked_qr import row_blocks
from fitcore.solvers.model import M, Model, Solved
from fitcore.solvers.nonlinear.levenberg_marquardt import (
    Solution,
    sample_rows,
    solution_at,
    well_seen,
)
from fitcore.solvers.nonlinear.objective import Objective
from fitcore.solvers.nonlinear.scoring import VERY_MANY_ROWS, score
from fitcore.statistics.error_bars import error_bar_at
from fitcore.statistics.findings import Finding, error_bar_notices
from fitcore.statistics.noise import EXTRA_SCATTER, Noise
from fitcore.statistics.restricted import effective_dof, uneven_posterior

if TYPE_CHECKING:
    from fitcore.statistics.estimate import Estimate

_MOST_REFITS = 60
# A curve that moves by less than this many standard deviations has settled.
_SETTLED = 1e-7
# Honest counts are called too scattered in one fit of 200.
DISPERSION_LEVEL = 0.005
# Bins that expect fewer counts would add only rare, huge terms to χ².
_LEAST_JUDGED = 0.1
# The variance of an empty bin that the curve all but touches.
_EMPTY = 1e-10
# A curve rests on zero if it is this near, and that makes some error so many times smaller.
_TOUCHING, _PINNED = 1e-5, 3.0
_POWERS = np.linspace(-0.5, 2.0, 126)
_POWER_ROWS, _MOST_COORDINATES = 4000, 16


def scores(solved: Solved[Model]) -> bool:
    """Whether plain steps reach this model's minimum."""
    return not (solved.solution.edges or solved.solution.shrinkage or solved.curve.has_own_solver)


@dataclass(frozen=True, eq=False)
class CurveNoise(Noise, ABC):
    """`data.sigma` is the noise at the fitted curve. Unless the fit is the `likeliest`, as with a
    robust loss it is not, the deviance is the sum of squares with those weights.
    """

    likeliest: bool = False

    reweights: ClassVar[bool] = True

    @abstractmethod
    def variance(self, means: Floats, rows: slice = slice(None)) -> Floats:
        """Above 0 wherever the mean is finite."""

    @abstractmethod
    def deviances(self, means: Floats, rows: slice) -> Floats:
        """Each point's part; not finite where it could not have been measured."""

    @classmethod
    def fit(cls, data: Dataset, solved: Solved[M], progress: Progress) -> tuple[Solved[M], Self]:
        noise = cls(data)
        with np.errstate(all="ignore"):
            for turn in range(_MOST_REFITS if solved.solution.cost < np.inf else 0):
                if scores(solved) and (found := noise._scored(solved, progress)):
                    return found
                last, solved = solved, noise._refitted(solved, turn, progress)
                if not solved.solution.cost < np.inf:
                    solved = last
                    break
                noise = noise.at(solved)
                moved = np.abs(noise.whitened(solved.residuals - last.residuals)).max()
                if moved <= _SETTLED * np.abs(noise.whitened(solved.residuals)).max():
                    return solved, noise
        return replace(solved, solution=replace(solved.solution, converged=False)), noise

    def estimated(self, solved: Solved[Model]) -> Self:
        """With any numbers of its own taken from those residuals."""
        return self

    def at(self, solved: Solved[Model]) -> Self:
        """With the variances at that curve."""
        sigma = np.empty(len(self.data))
        for rows in row_blocks(len(sigma)):
            means = self.data.y[rows] - solved.residuals[rows]
            np.sqrt(self.variance(means, rows), out=sigma[rows])
        return replace(self, data=self._with_sigma(sigma), likeliest=False)

    def _with_sigma(self, sigma: Floats) -> Dataset:
        return replace(self.data, sigma=sigma, absolute=self.data.stated is not None)

    def _refitted(self, solved: Solved[M], turn: int, progress: Progress) -> Solved[M]:
        data = self.at(solved).data
        assert data.sigma is not None
        if not turn and self.data.sigma is not None:
            # A curve that crosses zero would otherwise be pinned to the point at which it does.
            data = replace(data, sigma=np.sqrt(data.sigma * self.data.sigma))
        return solved.curve.refit(data, progress)

    def _scored(self, solved: Solved[M], progress: Progress) -> tuple[Solved[M], Self] | None:
        problem = self.objective(solved.curve, True)
        start = solved.curve.values
        if len(problem) > VERY_MANY_ROWS:
            sample = replace(self, data=self.data.take(sample_rows(len(problem))))
            if well_seen(part := sample.objective(solved.curve, True), start):
                rough = score(sample, part, start, progress)
                start = rough.values if rough.converged else start
        solution = score(self, problem, start, progress)
        if solution.cost == np.inf:
            return None
        solved = solved.curve.solved(problem, solution)
        return solved, replace(self.at(solved), likeliest=True)

    def objective(self, model: Model, likeliest: bool = False) -> Objective:
        data = self.data
        if not (likeliest or self.likeliest):
            return super().objective(model)
        model = BinMeans.of(model, data.bin_width) if data.bin_width else model
        return model.problem_of(data.variables, data.y, None)

    def standardised(
        self, problem: Objective, values: Floats, rows: slice, careful: bool
    ) -> Floats:
        block = problem.linearised(values, rows, careful)
        means = self.data.y[rows] - block[-1]
        if not self._are_possible(means, rows):
            block[-1] = np.nan
        block *= 1 / np.sqrt(self.variance(means, rows))
        return block

    def _are_possible(self, means: Floats, rows: slice) -> bool:
        return math.isfinite(self.deviances(means, rows).sum())

    def _summed(self, means: Floats) -> float:
        with np.errstate(all="ignore"):
            total = sum(self.deviances(means[rows], rows).sum() for rows in row_blocks(len(means)))
        return max(float(total), 0.0) if math.isfinite(total) else np.inf

    def cost(self, problem: Objective, values: Floats) -> float:
        if problem.inverse_sigma is not None:
            return problem.cost(values)
        return self._summed(self.data.y - problem.residuals(values))

    def minimum(self, problem: Objective, start: Floats, progress: Progress = silent) -> Solution:
        if not self.likeliest:
            return super().minimum(problem, start, progress)
        solution = score(self, problem, start, progress)
        return replace(solution, cost=self.cost(problem, solution.values))

    def deviance(self, residuals: Floats) -> float:
        return (
            self._summed(self.data.y - residuals) if self.likeliest else super().deviance(residuals)
        )

    def total_deviance(self) -> float:
        y = self.data.y
        total = self._summed(np.full(len(y), np.average(y, weights=self.data.trials)))
        return total if self.likeliest and total < np.inf else super().total_deviance()


@dataclass(frozen=True, eq=False)
class Counts(CurveNoise):
    """Poisson's noise. Where the counts scatter more, intervals are those of the quasi-likelihood.

    That is judged from the `solved` fit, when it is first asked for.
    """

    solved: Solved[Model] | None = None

    _KIND: ClassVar[str] = "counts"

    @classmethod
    def fit(cls, data: Dataset, solved: Solved[M], progress: Progress) -> tuple[Solved[M], Self]:
        solved, noise = super().fit(data, solved, progress)
        if not solved.solution.converged:
            return solved, noise
        with np.errstate(all="ignore"):
            solved, noise = noise._unpinned(solved)
            return solved, replace(noise, solved=solved)

    def variance(self, means: Floats, rows: slice = slice(None)) -> Floats:
        if means.min() > _EMPTY:
            return means
        return np.maximum(np.abs(means), np.where(self.data.y[rows] > 0, 1e-200, _EMPTY))

    def deviances(self, means: Floats, rows: slice) -> Floats:
        return 2 * _count_deviances(self.data.y[rows], means)

    def _are_possible(self, means: Floats, rows: slice) -> bool:
        return bool(means.min() > 0 or not self.data.y[rows][~(means > 0)].any())

    def _with_sigma(self, sigma: Floats) -> Dataset:
        return replace(self.data, sigma=sigma, absolute=self.data.noise != "1/y")

    @property
    def _counted(self) -> Floats | float:
        """What turns y into a count."""
        return 1.0

    def _unpinned(self, solved: Solved[M]) -> tuple[Solved[M], Self]:
        """A curve that touches zero in an empty bin has no variance there, yet is not known there.

        It is known to about one count in all the empty bins, which is then the least variance.
        """
        sigma = self.data.sigma
        assert sigma is not None
        if not self.likeliest or sigma.min() ** 2 > _TOUCHING:
            return solved, self
        variances = (sigma * self._counted) ** 2
        least = 1 / max(int((variances < 1).sum()), 1)
        data = replace(self.data, sigma=np.sqrt(np.maximum(variances, least)) / self._counted)
        problem = replace(self.objective(solved.curve), inverse_sigma=data.inverse_sigma)
        eased = solution_at(problem, solved.curve.values, True)
        if not (eased.covariance.stderr > _PINNED * solved.solution.covariance.stderr).any():
            return solved, self
        return replace(solved, solution=eased), replace(self, data=data)

    @cached_property
    def _excess(self) -> tuple[float, int] | None:
        """Pearson's χ² for each degree of freedom, and their number, if that is too large.

        Small counts give χ² a long tail, so it is matched in variance as well as in mean.
        """
        solved, sigma = self.solved, self.data.sigma
        if not solved or sigma is None or not self.data.absolute:
            return None
        variances = (sigma * self._counted) ** 2
        judged = variances > _LEAST_JUDGED
        spare = int(judged.sum()) - solved.solution.covariance.rank
        if spare < 1:
            return None
        pearson = self.whitened(solved.residuals)[judged]
        chi_square, stretch = float(pearson @ pearson), 1 + np.mean(1 / variances[judged]) / 2
        unlikely = chdtrc(spare / stretch, chi_square / stretch) < DISPERSION_LEVEL
        return (chi_square / spare, spare) if unlikely else None

    @property
    def dispersion(self) -> float:
        return self._excess[0] if self._excess else 1.0

    def at(self, solved: Solved[Model]) -> Self:
        return replace(super().at(solved), solved=None)

    @property
    def allowance(self) -> str:
        return EXTRA_SCATTER if self._excess else ""

    @property
    def method(self) -> str:
        if not self.data.absolute:
            return "least squares with weights 1/y, taken from the fitted curve"
        return "maximum likelihood for Poisson counts"

    def notices(self, estimate: Estimate) -> Iterator[Notice]:
        yield Finding.NOISE_MODEL(method=self.method)
        if self.data.bin_width:
            taken = "mean over" if self.likeliest else "value at the middle of"
            yield Finding.BINNED(width=self.data.bin_width, taken=taken)
        if self._excess:
            yield Finding.OVERDISPERSED(kind=self._KIND, factor=math.sqrt(self.dispersion))

    def frozen(self) -> Dataset | None:
        return replace(self.data, absolute=False, noise="constant") if self._excess else None

    def widened(self, textbook: Covariance) -> Covariance:
        return textbook.scaled(math.sqrt(self.dispersion)) if self._excess else textbook

    def effective_dof(self, dof: int) -> float:
        return self._excess[1] if self._excess else super().effective_dof(dof)

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        return np.sqrt(self.dispersion * np.abs(model.value(columns)))

    def band(self, centre: Floats, reach: Floats, skew: float) -> tuple[Floats, Floats]:
        if not self.data.absolute:
            return super().band(centre, reach, skew)
        upper = centre + reach + max(skew, 0) * self.dispersion
        return np.maximum(centre - reach, np.minimum(centre, 0)), upper

    def simulate(self, estimate: Estimate, rng: np.random.Generator, count: int) -> Floats:
        if not self.data.absolute:
            return super().simulate(estimate, rng, count)
        fitted = self.data.y - estimate.residuals
        means = np.maximum(fitted, 0) / self.dispersion
        return np.asarray(self.dispersion * rng.poisson(means, (count, len(means))) - fitted)


def _count_deviances(y: Floats, means: Floats) -> Floats:
    """Half of each. Below zero an empty bin is missed by as much as above it."""
    counted = y > 0
    if not counted.all():
        out = np.abs(means)
        out[counted] = _count_deviances(y[counted], means[counted])
        return out
    excess = (means - y) / y
    # The first form keeps the digits of large counts, and the second those of a mean near zero.
    logs = np.log1p(excess) if excess.min(initial=0) > -0.999 else np.log(means / y)
    return np.asarray(y * (excess - logs))


@dataclass(frozen=True, eq=False)
class Successes(Counts):
    """The binomial noise of the share of `data.trials` that succeed."""

    _KIND: ClassVar[str] = "successes"

    @property
    def _counted(self) -> Floats:
        assert self.data.trials is not None
        return self.data.trials

    def variance(self, means: Floats, rows: slice = slice(None)) -> Floats:
        least = np.where(self.data.y[rows] % 1 > 0, 1e-200, 1e-14)
        return np.maximum(np.abs(means * (1 - means)), least) / self._counted[rows]

    def deviances(self, means: Floats, rows: slice) -> Floats:
        y = self.data.y[rows]
        halves = _count_deviances(y, means) + _count_deviances(1 - y, 1 - means)
        return 2 * self._counted[rows] * halves

    def _are_possible(self, means: Floats, rows: slice) -> bool:
        y = self.data.y[rows]
        return bool((((means > 0) | (y == 0)) & ((means < 1) | (y == 1))).all())

    @property
    def method(self) -> str:
        return "maximum likelihood for binomial successes"

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        share = model.value(columns)
        per_trial = np.sqrt(self.dispersion * np.abs(share * (1 - share)))
        return per_trial * error_bar_at(self.data, self._counted**-0.5, columns, model)

    def band(self, centre: Floats, reach: Floats, skew: float) -> tuple[Floats, Floats]:
        lean = max(skew, 0) * self.dispersion * (1 - 2 * centre) / np.median(self._counted)
        lower, upper = centre - reach + np.minimum(lean, 0), centre + reach + np.maximum(lean, 0)
        return np.maximum(lower, np.minimum(centre, 0)), np.minimum(upper, np.maximum(centre, 1))

    def simulate(self, estimate: Estimate, rng: np.random.Generator, count: int) -> Floats:
        fitted = self.data.y - estimate.residuals
        trials = np.maximum(np.rint(self._counted / self.dispersion), 1).astype(np.int64)
        drawn = rng.binomial(trials, np.clip(fitted, 0, 1), (count, len(fitted)))
        return np.asarray(drawn / trials - fitted)


@dataclass(frozen=True, eq=False)
class Proportional(CurveNoise):
    """A share of the curve, with the deviance of the gamma distribution."""

    @property
    def _share(self) -> float:
        return self.data.stated or 1.0

    @cached_property
    def _least(self) -> float:
        return 1e-3 * float(np.abs(self.data.y).min())

    def variance(self, means: Floats, rows: slice = slice(None)) -> Floats:
        return (self._share * np.maximum(np.abs(means), self._least)) ** 2

    def deviances(self, means: Floats, rows: slice) -> Floats:
        excess = (self.data.y[rows] - means) / means
        return np.asarray(2 * (excess - np.log1p(excess)) / self._share**2)

    def _are_possible(self, means: Floats, rows: slice) -> bool:
        return bool((self.data.y[rows] / means).min() > 0)

    @property
    def log_volume(self) -> float:
        if self.data.absolute:
            return 0.0
        # The saddle-point form of the gamma likelihood has the variances at y itself.
        sizes = self.data.y if self.likeliest or self.data.sigma is None else self.data.sigma
        return 2 * float(np.log(np.abs(sizes) + 1e-300).mean())

    @property
    def method(self) -> str:
        return "quasi-likelihood, with noise that is a percentage of the fitted curve"

    def notices(self, estimate: Estimate) -> Iterator[Notice]:
        yield Finding.NOISE_MODEL(percent=100 * self._share * estimate.residual_sd)
        if self.data.absolute:
            yield from error_bar_notices(estimate)

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        return self._share * np.abs(model.value(columns))


@dataclass(frozen=True, eq=False)
class Power(CurveNoise):
    """A standard deviation that is a fitted `power` of the curve.

    The power is the median of its restricted posterior, and its doubt adds `spread` to ln of each
    coordinate's variance. Sizes count from `least` up: nearer to zero, the curve's own error hides
    its size.
    """

    power: float = 0.5
    least: float = 0.0
    spread: Floats | None = None

    @classmethod
    def fit(cls, data: Dataset, solved: Solved[M], progress: Progress) -> tuple[Solved[M], Self]:
        noise = cls(data)
        with np.errstate(all="ignore"):
            for _ in range(_MOST_REFITS):
                if not solved.solution.cost < np.inf:
                    break
                last, noise = solved, noise.estimated(solved).at(solved)
                solved = solved.curve.refit(noise.data, progress)
                moved = np.abs(noise.whitened(solved.residuals - last.residuals)).max()
                if moved <= 1e3 * _SETTLED * np.abs(noise.whitened(solved.residuals)).max():
                    break
        return solved, noise

    def estimated(self, solved: Solved[Model]) -> Self:
        covariance = solved.solution.covariance

        def slopes(data: Dataset) -> Floats:
            return np.nan_to_num(covariance.root.T @ solved.curve.gradient(data.variables))

        def basis(rows: Ints | slice) -> Floats:
            return Noise(part := self.data.take(rows)).whitened(slopes(part))

        some = rows_that_show(len(self.data), _POWER_ROWS, basis)
        data, residuals = self.data.take(some), solved.residuals[some]
        weights, gradient = 1.0 if data.inverse_sigma is None else data.inverse_sigma, slopes(data)
        sizes, noise = np.abs(data.y - residuals), np.std(residuals * weights)
        if not noise > 0 or len(data) <= len(gradient) + 1:
            return replace(self, power=0.0, least=1.0)
        errors = noise * np.sqrt(np.vecdot(gradient.T, gradient.T))
        least = max(float(errors[sizes < errors].max(initial=0.0)), 1e-9 * sizes.max(), 1e-140)
        logs = np.log(np.maximum(sizes, least)) * 2 * _POWERS[:, None] + 2 * np.log(weights)
        logs = np.maximum(logs - logs.max(axis=1, keepdims=True), -23)
        rows = np.vstack([gradient, residuals / noise]) * weights
        plain = len(gradient) <= _MOST_COORDINATES and not solved.solution.shrinkage
        flat = np.full(len(_POWERS), 1 / len(_POWERS))
        posterior = uneven_posterior(rows if plain else rows[-1:], logs, flat)
        if not np.isfinite(posterior.evidence):
            return replace(self, least=least)
        power = float(posterior.quantiles(_POWERS, (0.5,))[0])
        spread = posterior.spread(logs, covariance.root @ rows[:-1])
        return replace(self, power=power, least=least, spread=spread)

    def variance(self, means: Floats, rows: slice = slice(None)) -> Floats:
        return np.asarray((np.maximum(np.abs(means), self.least) / self._unit) ** (2 * self.power))

    @cached_property
    def _unit(self) -> float:
        return float(np.abs(self.data.y).max())

    def deviances(self, means: Floats, rows: slice) -> Floats:
        return (self.data.y[rows] - means) ** 2 / self.variance(means)

    @property
    def log_volume(self) -> float:
        return 0.0 if self.data.sigma is None else 2 * float(np.log(self.data.sigma).mean())

    def frozen(self) -> Dataset:
        return replace(self.data, noise="constant")

    @property
    def fitted_count(self) -> int:
        return 1

    @property
    def method(self) -> str:
        return f"weighted least squares, with noise as the curve to the power {self.power:.2f}"

    def notices(self, estimate: Estimate) -> Iterator[Notice]:
        yield Finding.NOISE_MODEL(
            size=estimate.residual_sd / self._unit**self.power, power=self.power
        )

    def effective_dof(self, dof: int) -> float:
        return dof if self.spread is None or not dof else effective_dof(self.spread, dof)

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        return np.sqrt(self.variance(model.value(columns)))
