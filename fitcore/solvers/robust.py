"""Robust losses, by least squares that are reweighted until the weights settle.

The constants give 95% of the efficiency of least squares when the noise is normal.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fitcore.arrays import Floats

T = TypeVar("T")

LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "huber": lambda z: 1.345 / np.maximum(np.abs(z), 1.345),
    "soft_l1": lambda z: (1 + (z / 1.287) ** 2) ** -0.5,
    "cauchy": lambda z: 1 / (1 + (z / 2.385) ** 2),
    "tukey": lambda z: np.maximum(1 - (z / 4.685) ** 2, 0) ** 2,
}
"""The weight of a residual of z robust standard deviations."""

_LEAST_WEIGHT = 1e-30
_MOST_PASSES = 120
_SUBSETS = 300


@dataclass(frozen=True, eq=False)
class Robustness:
    """`variance` scales the unit spread of the last weighted fit; `noise` is that of a point."""

    loss: str
    weights: Floats
    noise: float
    variance: float
    converged: bool


def robust_noise(residuals: Floats, fitted: int) -> float:
    """A standard deviation from the median residual, past those that a fit can force to zero."""
    rank = min((len(residuals) + fitted) // 2, len(residuals) - 1)
    sizes = np.abs(residuals)
    return max(float(np.partition(sizes, rank)[rank]) / 0.6745, 1e-14 * float(sizes.max()), 1e-300)


def reweight(
    first: T,
    residuals: Callable[[T], Floats],
    solve: Callable[[T, Floats], T],
    loss: str,
    fitted: int,
    clean_start: bool = False,
) -> tuple[T, Robustness]:
    """`residuals` of a result are in units of its sigma; `solve` fits again with extra weights.

    `clean_start` says that no outlier has pulled on `first`.
    """
    result, weights, settled = first, np.ones_like(residuals(first)), False
    # A loss that lets go of far points altogether needs a start that they have not pulled away.
    for stage, tolerance in (("huber", 1e-2), (loss, 1e-7))[clean_start:]:
        for _ in range(_MOST_PASSES):
            noise = robust_noise(residuals(result), fitted)
            z = residuals(result) / noise
            previous, weights = weights, np.maximum(LOSSES[stage](z), _LEAST_WEIGHT)
            solved = result is not first or not clean_start
            if settled := solved and bool(np.abs(weights - previous).max() < tolerance):
                break
            result = solve(result, weights)
    variance = noise * noise * _huber_factor(z, LOSSES[loss], fitted) * float(weights.mean())
    return result, Robustness(loss, weights, noise, variance, settled)


def _huber_factor(z: Floats, weight: Callable[[Floats], Floats], fitted: int) -> float:
    """The variance of an M-estimate against least squares, with Huber's small-sample correction."""
    pull = z * weight(z)
    slope = ((z + 1e-5) * weight(z + 1e-5) - pull) / 1e-5
    mean = max(float(slope.mean()), 0.05)
    correction = 1 + fitted / len(z) * float(slope.var()) / mean**2
    return correction**2 * float(pull @ pull) / max(len(z) - fitted, 1) / mean**2


def misfits(residuals: Sequence[Floats], fitted: int) -> Floats:
    """For rival fits, about how many points each fails to explain, all judged on one scale.

    The robust noise alone would not do: a flat line that ignores a narrow peak has the same.
    """
    noise = min(robust_noise(each, fitted) for each in residuals)
    with np.errstate(over="ignore"):
        return np.array([np.sum(1 - LOSSES["tukey"](each / noise) ** 1.5) for each in residuals])


def resistant_step(design: Floats, residuals: Floats) -> Floats:
    """Of many exact fits of a linear model to a few rows, the one with the least median residual.

    Unlike any reweighting, it is not captured by outliers that lie far out in x.
    """
    count, size = design.shape
    rows = np.argsort(np.random.default_rng(0).random((_SUBSETS, count)), axis=1)[:, :size]
    lengths = np.abs(design).max(axis=0) + 1e-300
    steps = np.matvec(np.linalg.pinv(design[rows] / lengths), residuals[rows]) / lengths
    sizes = np.sort(np.abs(residuals - steps @ design.T), axis=1)
    return np.asarray(steps[np.argmin(sizes[:, min((count + size) // 2, count - 1)])])
