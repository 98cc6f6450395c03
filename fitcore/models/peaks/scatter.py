"""The noise against which a peak must stand out, judged from a fit's residuals.

Second differences of neighbouring rows are all but blind to any peak that the fit still lacks. They
show whether the variance follows the signal or x, whether single rows are spikes, and whether
neighbours are correlated, as in a smoothed or interpolated spectrum. In that case the rows count
only once per integrated autocorrelation time.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from fitcore.arrays import Floats, Mask
from fitcore.sampling import scattered_rows, strided_rows

# The median of χ² on one degree of freedom.
_MEDIAN_SQUARE = 0.455
# A square counts as at most so many variances, so that no stray row sets the noise.
_LARGEST_SQUARE = 12.0
# Even noise gains this much deviance from a variance function once in some hundreds of spectra.
_UNEVEN = 24.0
# No row's variance is taken as less than this share of the mean.
_QUIETEST = 1e-5
# A spike is so many standard deviations high, and its neighbours are below this share of it.
_SPIKE, _SPIKE_FOOT = 5.0, 0.2
# Not even heavy tails put a row so many standard deviations out.
_GROSS = 12.0
# Over √rows, about 2.5 standard deviations of the log of the ratio of two lags' variances.
_COLOURED, _LAG = 5.0, 3
# A fit takes up the slowest part of the noise, so that its residuals seem to forget sooner.
_ABSORBED = 1.4
# Fewer second differences show nothing, and more give the noise to under 1%.
_FEWEST_ROWS, _SAMPLE_ROWS = 30, 50_000
# The regression is reweighted so many times. A pass lowers a variance by at most this factor.
_PASSES, _STEEPEST_FALL = 5, 30.0
# The share of the curve's range above which a row belongs to a peak.
_HIGH = 0.3
# Smoothed noise is judged in the calmer half of so many stretches, alike within this share.
_STRETCHES, _FEWEST_STRETCH_ROWS, _ALIKE = 10, 15, 0.3
# The first and last rows of a spectrum are mostly baseline.
_END_ROWS = 10
# Second and fourth differences of white noise have correlations of -2/3 and -4/5 with their
# neighbours. Along a curve those are near 1.
_ROUGH, _CURVED = (-0.35, -0.72), 0.97
# Second differences have a greater skew for separate peaks, and a lower kurtosis for fringes.
_SYMMETRIC, _FRINGES = 0.4, 1.9


@dataclass(frozen=True, eq=False)
class Scatter:
    """Residuals times `scale` are alike in size, with the `variance` that neighbours show.

    A spike has a scale near 0, and `spikes` marks the gross ones. `memory` is the number of rows
    that count as one.
    """

    scale: Floats
    variance: float
    memory: float
    spikes: Mask


def scatter_of(
    residuals: Floats, fitted: Floats, scale: Floats, uneven: bool, least_variance: float
) -> Scatter:
    """With `uneven`, the variance may follow the `fitted` curve. Else it follows `scale`."""
    count = len(residuals)
    if count < _FEWEST_ROWS:
        variance = float(np.mean((residuals * scale) ** 2)) + least_variance
        return Scatter(scale, variance, 1.0, np.zeros(count, bool))
    if uneven:
        scale = _variance_function(_squares(residuals, 1), fitted, least_variance) ** -0.5
    even = residuals * scale
    variance = max(_typical(_squares(even, 1)), least_variance * float(scale.min()) ** 2)
    spikes = _spikes(even, variance)
    gross = spikes & (even**2 > _GROSS**2 * variance)
    if spikes.any():
        even, scale = np.where(spikes, 0.0, even), np.where(spikes, 1e-6 * scale, scale)
    coloured = _typical(_squares(even, _LAG)) > variance * np.exp(_COLOURED / count**0.5)
    return Scatter(scale, variance, _ABSORBED * _memory(even) if coloured else 1.0, gross)


def smoothed_variance(y: Floats) -> float:
    """That of noise which has been smoothed so well that neighbours hide its size; else 0.

    It looks like a crowd of small peaks. But it is normal, has no white noise under it, and is
    alike in all the calm stretches and at both ends.
    """
    if (length := min(len(y) // _STRETCHES, _SAMPLE_ROWS)) < _FEWEST_STRETCH_ROWS:
        return 0.0
    stretches = np.array([part[:length] for part in np.array_split(y, _STRETCHES)])
    bends = np.diff(stretches, 2)
    bends -= bends.mean(axis=1, keepdims=True)
    calm = np.argsort(sizes := bends.std(axis=1))[: _STRETCHES // 2]
    ends = np.diff([y[:_END_ROWS], y[-_END_ROWS:]], 2).std(axis=1).min()
    if not (sizes[calm[0]] > _ALIKE * sizes[calm[-1]] and ends > _ALIKE / 2 * sizes[calm[-1]]):
        return 0.0
    bends = bends[calm] / sizes[calm, None]
    second, fourth = (
        np.sum(v[:, 1:] * v[:, :-1]) / np.sum(v**2) for v in (bends, np.diff(bends, 2))
    )
    rough, curved = second < _ROUGH[0] or fourth < _ROUGH[1], second > _CURVED
    normal = abs(np.mean(bends**3)) < _SYMMETRIC and np.mean(bends**4) > _FRINGES
    if rough or curved or not normal:
        return 0.0
    u, rows = np.linspace(-1, 1, length), stretches[calm]
    return float(np.median(np.var(rows - np.outer(rows @ u / (u @ u), u), axis=1)))


def _squares(residuals: Floats, lag: int) -> Floats:
    return (residuals[2 * lag :] - 2 * residuals[lag:-lag] + residuals[: -2 * lag]) ** 2 / 6


def _typical(squares: Floats) -> float:
    some = squares[scattered_rows(len(squares), _SAMPLE_ROWS)]
    rough = np.median(some) / _MEDIAN_SQUARE or squares.mean()
    return float(np.minimum(squares, _LARGEST_SQUARE * rough).mean())


def _variance_function(squares: Floats, fitted: Floats, least: float) -> Floats:
    """A non-negative sum of terms in the signal and in x, by a gamma regression on the squares.

    It is relative to the mean variance, and even unless the squares show otherwise.
    """
    from scipy.optimize import nnls

    flat, mean = np.ones(len(fitted)), _typical(squares)
    if not mean > least:
        return flat
    squares, floor = np.pad(squares / mean, 1, "edge"), max(_QUIETEST, least / mean)
    level = (fitted - fitted.min()) / (np.ptp(fitted) or 1.0)
    along, some = np.linspace(0, 1, len(fitted)), scattered_rows(len(fitted), _SAMPLE_ROWS)
    if len(some) < len(fitted):
        # Narrow peaks have few rows, and those show how the noise follows the signal.
        high = np.flatnonzero(level > _HIGH)
        some = np.union1d(some, high[strided_rows(len(high), _SAMPLE_ROWS // 10)])
    terms, squares = _terms(level[some], along[some]), squares[some]
    variance, kept = flat[some], squares
    for done in range(_PASSES):
        kept = np.minimum(squares, _LARGEST_SQUARE * variance * (1 if done else 4))
        weighted = terms / variance
        root = np.linalg.cholesky(
            (gram := weighted @ weighted.T) + 1e-9 * np.diag(gram.diagonal() + 1)
        )
        sizes = nnls(root.T, np.linalg.solve(root, weighted @ (kept / variance)))[0]
        lowest = max(floor, _STEEPEST_FALL ** -(done + 1))
        variance = np.maximum(sizes @ terms, np.maximum(floor, variance / _STEEPEST_FALL))
        if (gain := _gain(kept, variance)) < _UNEVEN / 2 and done:
            break
    if not gain > _UNEVEN:
        return flat
    # Counts and percentages have one unknown, and so are far surer where the signal is weakest.
    for shape in (np.abs(fitted), fitted**2):
        shape = np.maximum(shape / shape.mean(), floor)
        plain = np.maximum(shape * np.mean(kept / shape[some]), floor)
        if _gain(kept, plain[some]) > gain - _UNEVEN / 2:
            return np.asarray(plain)
    if len(some) == len(fitted):
        return variance
    return np.asarray(np.maximum(sizes @ _terms(level, along), lowest))


def _terms(level: Floats, along: Floats) -> Floats:
    rising, falling = [level, level**2, along**2], [1 - level, (1 - level) ** 2, (1 - along) ** 2]
    return np.array([np.ones(len(level)), *rising, *falling])


def _gain(squares: Floats, variance: Floats) -> float:
    """In deviance, over an even variance."""
    even = len(squares) * (np.log(squares.mean()) + 1)
    return float(even - np.sum(np.log(variance) + squares / variance))


def _spikes(even: Floats, variance: float) -> Mask:
    padded = np.pad(even, 2, "reflect")
    foot = (padded[:-4] + padded[4:]) / 2
    own, before, after = even - foot, padded[1:-3] - foot, padded[3:-1] - foot
    beside = np.maximum(np.abs(before), np.abs(after))
    high = np.abs(own) > _SPIKE * (1.5 * variance) ** 0.5
    return np.asarray(high & (beside < _SPIKE_FOOT * np.abs(own) + variance**0.5))


def _memory(even: Floats) -> float:
    """1 + 2 Σ of the autocorrelations, as far as the first that is not positive."""
    even, length = even - even.mean(), next_fast_len(2 * len(even), real=True)
    products = irfft(np.abs(rfft(even / np.abs(even).max(), length)) ** 2, length)[: len(even)]
    return float(1 + 2 * products[1 : max(np.argmax(products <= 0), 1)].sum() / products[0])
