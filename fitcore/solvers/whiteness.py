"""Whether residuals look like noise.

Noise spreads its energy evenly over the cosines of the row order. A model that misses something
piles it into the slow ones, and the share there has a beta distribution to be tested against.
"""

import numpy as np
from scipy.special import betaincc

from fitcore.arrays import Floats
from fitcore.solvers.local import scattered_rows

_MOST_ROWS = 32768
_MOST_BINS = 1024
STRUCTURE_LEVEL = 0.002


def structure_p_value(x: Floats, residuals: Floats, fitted: int) -> float:
    """The chance that noise alone, after fitting so many parameters, shows this much trend."""
    if len(x) > _MOST_ROWS:
        rows = scattered_rows(len(x), _MOST_ROWS // 2)
        x, residuals = x[rows], residuals[rows]
    count, largest = len(x), np.abs(residuals).max()
    if count - fitted < 4 or not 0 < largest < np.inf:
        return 1.0
    residuals = residuals / largest
    energy = residuals @ residuals
    if not (x[1:] > x[:-1]).all():
        # Replicates have no order of their own, so each counts as their mean.
        _, group, sizes = np.unique(x, return_inverse=True, return_counts=True)
        residuals = np.repeat(np.bincount(group, residuals) / sizes, sizes)
        distinct = len(sizes)
    else:
        distinct = count
    if (width := count // _MOST_BINS) > 1:
        residuals = residuals[: count - count % width].reshape(-1, width).sum(axis=1) / width**0.5
    power = np.abs(np.fft.rfft(np.concatenate([residuals, residuals[::-1]]))[:-1]) ** 2
    power[0] /= 2
    shares = np.cumsum(power) / (2 * len(residuals) * energy)
    sizes = np.array([fitted + 2, 2 * fitted + 8, len(residuals) // 8, len(residuals) // 2])
    sizes = sizes[(sizes > fitted) & (sizes <= min(distinct, len(shares), count - 2))]
    if not sizes.size:
        return 1.0
    # The fit has already taken some of the slow cosines; counting half of them is on the safe side.
    slow = sizes - fitted / 2
    fast = np.maximum(count - fitted - slow, 1)
    chances = betaincc(slow / 2, fast / 2, np.minimum(shares[sizes - 1], 1.0))
    return min(1.0, float(chances.min()) * len(sizes))
