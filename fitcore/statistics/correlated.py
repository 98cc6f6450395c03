"""The noise "correlated": generalised least squares under a first-order autoregression.

The correlation is the median of its restricted posterior, and the fit and it are found in turn. Its
doubt lowers the degrees of freedom of the intervals.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.notices import Notice
from fitcore.progress import Progress, silent
from fitcore.solvers.model import M, Model, Solved
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution
from fitcore.solvers.nonlinear.objective import Objective
from fitcore.solvers.nonlinear.scoring import score
from fitcore.statistics.autoregression import coloured, drift_order, innovations
from fitcore.statistics.findings import Finding
from fitcore.statistics.noise import Noise, reshuffled
from fitcore.statistics.restricted import QUANTILES, drift_posterior, effective_dof

if TYPE_CHECKING:
    from fitcore.statistics.estimate import Estimate

# Even steps in the angle are even in the estimate's standard error.
_RHOS = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 401)[1:-1])
_MOST_TURNS, _SETTLED = 10, 1e-4
_FEWEST_SPARE = 3


@dataclass(frozen=True, eq=False)
class Correlated(Noise):
    """The doubt in `rho` adds `spread` to ln of each coordinate's variance."""

    rho: float = 0.0
    spread: Floats | None = None

    reweights: ClassVar[bool] = True

    @classmethod
    def fit(cls, data: Dataset, solved: Solved[M], progress: Progress) -> tuple[Solved[M], Self]:
        if len(data) < len(solved.curve.free) + _FEWEST_SPARE:
            raise InputError(
                f"Drifting noise needs at least {_FEWEST_SPARE} more points than parameters. Add "
                "points, or choose another noise."
            )
        noise, whole = cls(data, data.stated or 0.0), solved.curve.problem(data)
        problem = noise.objective(solved.curve)
        with np.errstate(all="ignore"):
            for _ in range(_MOST_TURNS if 0 < solved.solution.cost < np.inf else 0):
                last, noise = (
                    noise,
                    noise._estimated(problem, solved) if data.stated is None else noise,
                )
                solution = score(noise, problem, solved.curve.values, progress)
                solved = solved.curve.solved(whole, solution)
                if abs(noise.rho - last.rho) < _SETTLED or not solution.converged:
                    break
        return solved, noise

    def _estimated(self, problem: Objective, solved: Solved[Model]) -> Self:
        rows, root = (
            problem.linearised(solved.curve.values, slice(0, len(problem)), True),
            solved.solution.covariance.root,
        )
        if not (root.size and rows[-1].any() and np.isfinite(root).all()):
            return self
        rows = np.vstack([root.T @ rows[:-1], rows[-1] / np.abs(rows[-1]).max()])
        posterior = drift_posterior(rows, _RHOS)
        if not np.isfinite(posterior.evidence):
            return self
        low, rho, high = posterior.quantiles(_RHOS, QUANTILES).tolist()
        root = root / (np.abs(root).max(axis=1, keepdims=True) + 1e-300)

        def log_variances(rho: float) -> Floats:
            white = innovations(rows[:-1], rho)
            variances = np.vecdot(root @ np.linalg.pinv(white @ white.T), root)
            return np.asarray(np.log(variances) + np.interp(rho, _RHOS, np.log(posterior.scale)))

        return replace(self, rho=rho, spread=((log_variances(high) - log_variances(low)) / 2) ** 2)

    @cached_property
    def _order(self) -> Ints | slice:
        return drift_order(self.data)

    def objective(self, model: Model) -> Objective:
        return model.problem(self.data).take(self._order)

    def standardised(
        self, problem: Objective, values: Floats, rows: slice, careful: bool
    ) -> Floats:
        before = min(rows.start, 1)
        block = problem.linearised(values, slice(rows.start - before, rows.stop), careful)
        return innovations(block, self.rho)[:, before:]

    def cost(self, problem: Objective, values: Floats) -> float:
        white = innovations(problem.weighted(problem.residuals(values)), self.rho)
        total = float(white @ white)
        return total if total >= 0 else np.inf

    def minimum(self, problem: Objective, start: Floats, progress: Progress = silent) -> Solution:
        return score(self, problem, start, progress)

    def whitened(self, residuals: Floats) -> Floats:
        out = np.array(super().whitened(residuals))
        out[..., self._order] = innovations(out[..., self._order], self.rho)
        return out

    def total_deviance(self) -> float:
        y, level = self.whitened(
            np.array([self.data.y - self.data.y.mean(), np.ones(len(self.data))])
        )
        return float(y @ y - (y @ level) ** 2 / (level @ level))

    @property
    def log_volume(self) -> float:
        if self.data.absolute:
            return 0.0
        return float(np.log1p(-(self.rho**2))) * (1 - 1 / len(self.data))

    def frozen(self) -> Dataset:
        return replace(self.data, stated=self.rho)

    @property
    def fitted_count(self) -> int:
        return int(self.data.stated is None)

    @property
    def method(self) -> str:
        return f"generalised least squares, with a correlation of {self.rho:.2f} between neighbours"

    def notices(self, estimate: Estimate) -> Iterator[Notice]:
        yield Finding.NOISE_MODEL(method=self.method)
        yield from super().notices(estimate)

    def effective_dof(self, dof: int) -> float:
        plain = super().effective_dof(dof)
        return plain if self.spread is None else effective_dof(self.spread, min(plain, 1e9))

    def simulate(self, estimate: Estimate, rng: np.random.Generator, count: int) -> Floats:
        errors = reshuffled(estimate.weighted_residuals, estimate.dof, rng, count)
        errors[:, self._order] = coloured(errors, self.rho)
        return errors if self.data.sigma is None else errors * self.data.sigma
