"""How readings scatter about the true curve: weights, deviance, new readings and simulation.

`Noise` is normal and independent, with weights that are even or follow the given errors: the
textbook's. The other kinds are subclasses, which `models.assemble.finish` picks by the dataset's
`noise`: those in `variance_models`, `correlated` and, for "auto", `sandwich`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.notices import Notice
from fitcore.progress import Progress, silent
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.linear.blocked_qr import row_blocks
from fitcore.solvers.model import M, Model, Solved, descend
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import minimise
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution
from fitcore.solvers.nonlinear.objective import Objective
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.statistics.criteria import information_criteria
from fitcore.statistics.error_bars import error_bar_at
from fitcore.statistics.findings import error_bar_notices

if TYPE_CHECKING:
    from fitcore.statistics.diagnosis import Diagnosis
    from fitcore.statistics.estimate import Estimate

EXTRA_SCATTER = "extra scatter"
"""The allowance for points that scatter more than their errors or their counting noise allow."""


def allowance_for(uneven: bool, drifting: bool) -> str:
    return " and ".join(["uneven"] * uneven + ["drifting"] * drifting) + " noise"


@dataclass(frozen=True, eq=False)
class Noise:
    """`data` has the errors that the fit ended with, which take in any errors in x."""

    data: Dataset

    reweights: ClassVar[bool] = False
    """Whether `fit` moves the curve, so that resamples too must go through it."""

    @classmethod
    def fit(cls, data: Dataset, solved: Solved[M], progress: Progress) -> tuple[Solved[M], Self]:
        """From the least-squares solution, the best one under this noise, and the noise there."""
        return solved, cls(data)

    def whitened(self, residuals: Floats) -> Floats:
        """Made independent and alike in size, along the last axis."""
        inverse_sigma = self.data.inverse_sigma
        return residuals if inverse_sigma is None else residuals * inverse_sigma

    def deviance(self, residuals: Floats) -> float:
        """-2 ln of the likelihood against an exact fit, for noise of size 1."""
        whitened = self.whitened(residuals)
        with np.errstate(over="ignore"):
            return float(whitened @ whitened)

    def total_deviance(self) -> float:
        """That of the best constant."""
        y, inverse_sigma = self.data.y, self.data.inverse_sigma
        with np.errstate(all="ignore"):
            weights = None if inverse_sigma is None else (inverse_sigma / inverse_sigma.max()) ** 2
            mean, total = (
                (y.sum() / len(y) if weights is None else y @ weights / weights.sum()),
                0.0,
            )
            for rows in row_blocks(len(y)):
                deviations = y[rows] - mean
                if inverse_sigma is not None:
                    deviations *= inverse_sigma[rows]
                total += float(deviations @ deviations)
        return total

    def objective(self, model: Model) -> Objective:
        """The problem that `cost` and `minimum` take, which a profile follows."""
        return model.problem(self.data)

    def cost(self, problem: Objective, values: Floats) -> float:
        """The deviance at other values. Callers set `np.errstate`, here and in `minimum`."""
        return problem.cost(values)

    def costs(self, problem: Objective, members: Floats) -> Floats:
        """The same for each row of values."""
        return np.array([self.cost(problem, values) for values in members])

    def minimum(self, problem: Objective, start: Floats, progress: Progress = silent) -> Solution:
        """The least deviance near a start."""
        if isinstance(problem, Problem) and problem.free and not problem.structure.jumps:
            nearer = minimise(problem, start[None], 10, 1e-6).values[0]
            start = np.where(np.isfinite(nearer), nearer, start)
        return descend(problem, start, progress)

    @property
    def log_volume(self) -> float:
        """The mean ln of the variances, where they were fitted and so differ between models."""
        return 0.0

    @property
    def fitted_count(self) -> int:
        """How many numbers were fitted to describe the noise, besides its size."""
        return 0

    def criteria(self, deviance: float, fitted: int) -> tuple[float, float]:
        """AICc and BIC."""
        data, deviance = self.data, deviance * np.exp(self.log_volume)
        return information_criteria(deviance, len(data), fitted + self.fitted_count, data.absolute)

    def frozen(self) -> Dataset | None:
        """The points with this noise held, if other models must share it to be compared."""
        return None

    @property
    def shown(self) -> Diagnosis | None:
        """What the residuals show that the weights leave out, where that is looked for."""
        return None

    @property
    def allowance(self) -> str:
        """What `widened` allows for, such as "uneven noise"; empty if it changes nothing."""
        return ""

    @property
    def method(self) -> str:
        """What completes "was fitted by"."""
        return f"{'ordinary' if self.data.sigma is None else 'weighted'} least squares"

    def notices(self, estimate: Estimate) -> Iterator[Notice]:
        """How the points were weighted, and whether their scatter agrees."""
        return error_bar_notices(estimate)

    def findings(self) -> Iterator[Notice]:
        """What was `shown`."""
        return iter(())

    def widened(self, textbook: Covariance) -> Covariance:
        """The covariance for intervals. A sandwich multiplies the root, in any coordinates."""
        return textbook

    def effective_dof(self, dof: int) -> float:
        """Those of Student's t in an interval; infinite if the size of the noise is known."""
        return np.inf if self.data.absolute else dof

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        """The standard deviation of a new reading, for noise of size 1."""
        data = self.data
        return 1.0 if data.sigma is None else error_bar_at(data, data.sigma, columns, model)

    def band(self, centre: Floats, reach: Floats, skew: float) -> tuple[Floats, Floats]:
        """`skew` is (z² - 1)/6 for new readings, as in Cornish and Fisher's series; else 0."""
        return centre - reach, centre + reach

    def simulate(self, estimate: Estimate, rng: np.random.Generator, count: int) -> Floats:
        """`count` rows of new errors for all the points: from the error bars, or reshuffled."""
        data = self.data
        if data.absolute and not estimate.robustness:
            errors = rng.standard_normal((count, len(data)))
        else:
            errors = reshuffled(estimate.weighted_residuals, estimate.dof, rng, count)
        return np.asarray(errors if data.sigma is None else errors * data.sigma)


def reshuffled(residuals: Floats, dof: float, rng: np.random.Generator, count: int) -> Floats:
    """Plain resamples are too narrow on few points, so each row is rescaled as Student's t is."""
    stretch = np.sqrt(len(residuals) / rng.chisquare(dof, (count, 1)))
    return np.asarray(rng.choice(residuals - residuals.mean(), (count, len(residuals))) * stretch)
