"""Intervals where the rows at one x share their error.

Such rows tell no more than their mean. So the size of the noise comes from the scatter of the means
about the curve, on the degrees of freedom that the means leave, with Kish's factor for groups of
unequal size. For equal groups that is exactly the fit to the means.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.models.fit import Fit
from fitcore.progress import Progress
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.model import M, Solved
from fitcore.statistics.estimate import Estimate
from fitcore.statistics.noise import Noise, reshuffled


@dataclass(frozen=True, eq=False)
class SharedErrors(Noise):
    inflation: float
    spare_means: int

    @classmethod
    def of(cls, data: Dataset, residuals: Floats, fitted: int) -> Self:
        _, level, sizes = np.unique(data.x, return_inverse=True, return_counts=True)
        weighted, spare = Noise(data).whitened(residuals), max(len(sizes) - fitted, 1)
        between = np.sum(np.bincount(level, weighted) ** 2 / sizes) / spare
        usual = 1.0 if data.absolute else weighted @ weighted / max(len(data) - fitted, 1)
        unequal = sizes @ sizes * len(sizes) / len(data) ** 2
        return cls(data, math.sqrt(max(float(between * unequal / (usual or 1.0)), 1.0)), spare)

    @classmethod
    def fit(cls, data: Dataset, solved: Solved[M], progress: Progress) -> tuple[Solved[M], Self]:
        return solved, cls.of(data, solved.residuals, solved.solution.covariance.rank)

    @property
    def allowance(self) -> str:
        return "errors that replicates share"

    def widened(self, textbook: Covariance) -> Covariance:
        return textbook.scaled(self.inflation)

    def effective_dof(self, dof: int) -> float:
        return self.spare_means

    def simulate(self, estimate: Estimate, rng: np.random.Generator, count: int) -> Floats:
        _, level, sizes = np.unique(self.data.x, return_inverse=True, return_counts=True)
        means = np.bincount(level, estimate.weighted_residuals) / sizes
        errors = reshuffled(means, self.spare_means, rng, count)[:, level]
        return errors if self.data.sigma is None else errors * self.data.sigma


def with_shared_errors(fit: Fit) -> Fit:
    noise = SharedErrors.of(fit.data, fit.residuals, fit.estimate.fitted_count)
    return replace(fit, estimate=replace(fit.estimate, noise=noise))
