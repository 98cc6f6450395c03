"""A spectrum as a `Model`, which brings intervals, losses and noise models with it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.models.peaks.solver import Descent, Rows, descend, firsts_of, limits
from fitcore.models.peaks.spectrum import FWHM, Spectrum
from fitcore.progress import Progress, silent
from fitcore.solvers.covariance import Covariance, unit_covariance
from fitcore.solvers.model import Model, Solved
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution, solution_at

# In variances of one residual: what may be left to gain. On few rows, digits come cheaply.
_SETTLED, _SETTLED_ON_MANY, _MANY_ROWS = 1e-12, 1e-5, 20_000
# A descent that crawls along a flat valley has arrived if it has no more than this left to gain.
_AT_REST = 0.01
_MOST_STEPS, _RESTART_STEPS, _MOST_RESTARTS = 300, 30, 30
# The normal equations square the Jacobian's condition. Up to this, errors keep six digits.
_WORST_CONDITION = 1e5
# In FWHM: a five-point difference with this step gives a slope to about eleven digits.
_SLOPE_STEP = 5e-4


def sorted_rows(data: Dataset) -> Rows:
    scale = np.ones(len(data)) if data.inverse_sigma is None else data.inverse_sigma
    return Rows(*(column[data.order] for column in (data.x, data.y, scale)))


@dataclass(frozen=True, eq=False)
class PeakModel(Model):
    """`layout` says what the values mean. With an `order`, it is that derivative by x."""

    layout: Spectrum
    order: int = 0

    @classmethod
    def of(cls, spectrum: Spectrum, data: Dataset, sign: float) -> Self:
        """`sign` is that of the heights."""
        lower, upper = limits(spectrum, sorted_rows(data))
        if sign < 0:
            lower[: len(spectrum)], upper[: len(spectrum)] = -np.inf, 0.0
        columns = ("height", "position", "fwhm", spectrum.shape.form)[: spectrum.peaks.shape[1]]
        names = [
            name if at in spectrum.common else f"{name}{peak + 1}"
            for at, name in enumerate(columns)
            for peak in range(len(spectrum))
        ]
        free = (*dict.fromkeys(names), *(f"b{at}" for at in range(len(spectrum.baseline))))
        firsts = firsts_of(spectrum.slots())
        values = np.clip(spectrum.full, lower, upper)[firsts]
        return cls(
            tuple(data.variables), free, free, values, {}, lower[firsts], upper[firsts], spectrum
        )

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.layout.at(self.values[self.layout.slots()])

    def tied(self, full: Floats) -> Floats:
        """Derivatives by the free coordinates, from those by the full ones."""
        if len(full) == len(self.free):
            return full
        return np.asarray(np.add.reduceat(full, firsts_of(self.layout.slots())))

    def _derivative(self, x: Floats, order: int, gradient: bool) -> Floats:
        spectrum = self.spectrum
        if not order:
            with np.errstate(all="ignore"):
                return self.tied(spectrum.jacobian(x)) if gradient else spectrum.value(x)
        width = np.abs(spectrum.peaks[:, FWHM]).min(initial=np.ptp(spectrum.span) / 10)
        step = 2 ** np.round(np.log2(_SLOPE_STEP * width))
        near, far = (
            self._derivative(x + n * step, order - 1, gradient)
            - self._derivative(x - n * step, order - 1, gradient)
            for n in (1, 2)
        )
        return np.asarray((8 * near - far) / (12 * step))

    def value(self, columns: Mapping[str, Floats]) -> Floats:
        return self._derivative(columns[self.variables[0]], self.order, False)

    def gradient(self, columns: Mapping[str, Floats]) -> Floats:
        return self._derivative(columns[self.variables[0]], self.order, True)

    def slope(self, variable: str) -> Self:
        return replace(self, order=self.order + 1)

    def enters_linearly(self, coordinate: str) -> bool:
        return coordinate.startswith(("height", "b"))

    def refit(self, data: Dataset, progress: Progress = silent) -> Solved[Self]:
        """A bound that is closed on a value holds it."""
        if not len(self.layout):
            return super().refit(data, progress)
        rows, slots = sorted_rows(data), self.layout.slots()
        bounds = self.lower[slots], self.upper[slots]
        with np.errstate(all="ignore"):
            cost = np.sum(((rows.y - self.spectrum.value(rows.x)) * rows.scale) ** 2)
            rounding = 1e-30 * np.sum((rows.y * rows.scale) ** 2)
            settled = _SETTLED if len(data) < _MANY_ROWS else _SETTLED_ON_MANY
            enough = settled * cost / len(data) + rounding
            descent = descend(self.spectrum, rows, enough, _MOST_STEPS, bounds, progress=progress)
            for _ in range(_MOST_RESTARTS):
                if descent.converged:
                    break
                progress(1.0)
                last = descend(descent.spectrum, rows, enough, _RESTART_STEPS, bounds)
                gain = (descent.cost - last.cost) * len(data)
                descent = replace(last, converged=last.converged or gain < _AT_REST * last.cost)
            values, problem = descent.spectrum.full[firsts_of(slots)], self.problem(data)
            if (covariance := _covariance(descent)) is None:
                return self.solved(problem, solution_at(problem, values, descent.converged))
        solution = Solution(values, descent.cost, covariance, descent.converged, descent.held)
        return self.solved(problem, solution)


def _covariance(descent: Descent) -> Covariance | None:
    """None where the normal equations have lost too many digits."""
    gram = descent.gram[np.ix_(~descent.held, ~descent.held)]
    lengths = np.sqrt(gram.diagonal())
    r_factor, failed = lapack.dpotrf(gram / lengths / lengths[:, None])
    if failed or not lapack.dtrcon(r_factor)[0] * _WORST_CONDITION > 1:
        return None
    return unit_covariance(r_factor * lengths).with_held(descent.held)
