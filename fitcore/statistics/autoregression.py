"""Noise that drifts, as a first-order autoregression: each error is rho times the last, plus news.

Whitening (Prais and Winsten) takes rho times the row before from every row, which leaves
independent errors. The plain correlation of residuals is too low, since the fitted terms take up
slow noise, so rho is judged by the restricted likelihood, which allows for them. The estimate
is its posterior mean: on few rows the maximum often lies at 1, where drift would swallow any trend.

Rows stand in the order of the drift. For M = [A, y] with first and last rows a and z, whitening
turns MᵀM into (1 - rho)² MᵀM + rho ΔMᵀΔM + rho (1 - rho) (aaᵀ + zzᵀ). Two passes over the rows
therefore serve every rho, and every number of leading columns of A.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats, Ints, Mask
from fitcore.dataset import Dataset
from fitcore.solvers.linear.blocked_qr import Block, reduce_blocks

# Even steps in this angle are even in the estimate's standard error.
_ANGLES = np.linspace(0, np.pi / 2, 40, endpoint=False)
RHOS = np.sin(_ANGLES)
# Noise that drifts at all mostly drifts strongly: the density is 3 rho².
_PRIOR = RHOS**2 * np.cos(_ANGLES) / (RHOS**2 @ np.cos(_ANGLES))
# More rows than this take longer to sort than to fit.
_MOST_SORTED = 65_536


def lag_correlation(rows: Floats) -> Floats:
    """The plain correlation of neighbours along the last axis, about zero."""
    return np.asarray(np.vecdot(rows[..., 1:], rows[..., :-1]) / np.vecdot(rows, rows))


def whitened(rows: Floats, before: Floats, first: Mask, rho: float) -> Floats:
    """`rows` run along the last axis, and `before` has the row before each but the `first`."""
    return np.where(first, np.sqrt(1 - rho**2) * rows, rows - rho * before)


def drift_order(data: Dataset) -> Ints | slice:
    """Rising x or, where x gives the rows no order of its own, the order in which they stand."""
    if len(data.variables) > 1 or len(data) > _MOST_SORTED or isinstance(data.order, slice):
        return slice(None)
    x = data.x[data.order]
    return data.order if (x[1:] > x[:-1]).all() else slice(None)


def innovations(rows: Floats, rho: float) -> Floats:
    """Whole rows whitened, and scaled to keep the variance of the errors."""
    out = rows.copy()
    out[..., 1:] = (rows[..., 1:] - rho * rows[..., :-1]) / np.sqrt(1 - rho**2)
    return out


def coloured(rows: Floats, rho: float, transposed: bool = False) -> Floats:
    """The inverse of `innovations`, or of its transpose, for a matrix of rows."""
    bands = np.outer([1, -rho], np.ones(rows.shape[1])) / np.sqrt(1 - rho**2)
    bands[0, 0] = 1.0
    return np.asarray(lapack.dtbtrs(bands, rows.T, "L", "T" if transposed else "N")[0].T)


@dataclass(frozen=True, eq=False)
class DriftProfile:
    """A row for each of `RHOS`, and a column for the fit with 1, 2, ... columns of A.

    `rss` is that of the whitened rows, and `log_volume` is ln det AᵀA for them.
    """

    count: int
    rss: Floats
    log_volume: Floats

    @classmethod
    def of(cls, block: Block, count: int) -> "DriftProfile":
        """`block` gives rows of the weighted [A, y]."""

        def steps(rows: slice) -> Floats:
            return np.diff(block(slice(rows.start, rows.stop + 1)))

        plain, stepped = reduce_blocks(block, count, 0), reduce_blocks(steps, count - 1, 0)
        ends = np.hstack([block(slice(at, at + 1)) for at in (0, count - 1)]).T
        rho = RHOS[:, None, None]
        parts = (1 - rho) * plain, np.sqrt(rho) * stepped, np.sqrt(rho * (1 - rho)) * ends
        r_factors = np.asarray(np.linalg.qr(np.concatenate(parts, axis=1), mode="r"))
        rss = np.cumsum(r_factors[:, ::-1, -1] ** 2, axis=1)[:, -2::-1]
        pivots = np.einsum("kii->ki", r_factors)[:, :-1]
        return cls(count, rss, 2 * np.cumsum(np.log(np.abs(pivots)), axis=1))

    @cached_property
    def deviance(self) -> Floats:
        """-2 ln of the restricted likelihood, less its value for independent noise."""
        spare = self.count - np.arange(1, self.rss.shape[1] + 1)
        whole = spare * np.log(self.rss) + self.log_volume - np.log1p(-(RHOS[:, None] ** 2))
        return np.asarray(whole - whole[0])

    @property
    def evidence(self) -> Floats:
        """2 ln of the Bayes factor for drift against independent noise, for each fit."""
        return np.asarray(2 * np.logaddexp.reduce(np.log(_PRIOR[1:, None]) - self.deviance[1:] / 2))

    def rho(self, size: int) -> float:
        """The estimate where the model is the first `size` columns."""
        deviance = self.deviance[1:, size - 1]
        return float(
            np.average(RHOS[1:], weights=_PRIOR[1:] * np.exp((deviance.min() - deviance) / 2))
        )
