"""The Schuster periodogram of evenly or unevenly spaced points, by binning and a padded FFT.

Peaks are placed between its frequencies by parabolic interpolation.
"""

from dataclasses import dataclass

import numpy as np

from fitcore.arrays import Floats
from fitcore.sampling import strided_rows

_MOST_CELLS = 1 << 22
# Gaps this coherent differ from whole steps by about 7% of one.
_GRID_COHERENCE = 0.9
_OFF_GRID = 0.1  # In cells: points that stray further from their grid get a finer one.


@dataclass(frozen=True, eq=False)
class Spectrum:
    """`amplitude` at angular frequencies that rise evenly from 0 to the highest worth trying."""

    frequency: Floats
    amplitude: Floats
    span: float

    def peaks(self, most: int) -> tuple[Floats, Floats]:
        """The frequencies and amplitudes of the highest local maxima, highest first."""
        left, middle, right = self.amplitude[:-2], self.amplitude[1:-1], self.amplitude[2:]
        tops = np.flatnonzero((middle > left) & (middle >= right))
        if len(tops) > most:
            tops = tops[np.argpartition(-middle[tops], most)[:most]]
        tops = tops[np.argsort(-middle[tops], kind="stable")]
        left, middle, right = left[tops], middle[tops], right[tops]
        shift = 0.5 * (left - right) / (left - 2 * middle + right)
        return self.frequency[tops + 1] + shift * self.frequency[1], middle


def detrended(x: Floats, y: Floats, degree: int) -> Floats:
    """y less a rough polynomial trend, whose leakage would bury a weak tone."""
    u = (x - x[0]) * (2 / (x[-1] - x[0] or 1.0)) - 1
    rows = strided_rows(len(x), 2000)
    trend = np.linalg.lstsq(np.vander(u[rows], degree + 1), y[rows])[0]
    return np.asarray(y - np.polyval(trend, u))


def regular_step(x: Floats) -> tuple[float, bool]:
    """The usual gap between sorted points, and whether they stand on a grid of it.

    Even steps that were rounded on saving count as a grid, and their mean restores the true step.
    """
    rows = strided_rows(len(x), 4096)
    gaps = x[1:][rows] - x[:-1][rows]
    if not (gaps > 0).all():
        gaps = np.diff(x)
        gaps = gaps[gaps > 0]
    if not gaps.size:
        return 1.0, True
    some = gaps[strided_rows(len(gaps), 4097)]
    step = float(np.partition(some, len(some) // 2)[len(some) // 2])
    if not np.cos(2 * np.pi / step * some).mean() > _GRID_COHERENCE:
        return step, False
    mean = (x[-1] - x[0]) / (len(x) - 1)
    if np.abs(some - step).max() < step / 2 and abs(mean - step) < np.ptp(some):
        return float(mean), True
    return float(gaps[np.abs(gaps - step) < step / 2].mean()), True


def periodogram(x: Floats, y: Floats, reach: float = 1.0) -> Spectrum:
    """The spectrum of y at sorted x, by an FFT of the points dropped on a fine grid.

    Points on a grid say nothing above its Nyquist frequency. Others do, and `reach` says how
    many times further to look.
    """
    span = float(x[-1] - x[0]) or 1.0
    step, regular = regular_step(x)
    gaps = span / step
    padding = 4 if len(x) < 100_000 else 2
    if regular:
        cell, highest = span / max(1, round(gaps)), np.pi / step
        if np.abs((x[strided_rows(len(x), 64)] - x[0]) / cell % 1 - 0.5).min() < 0.5 - _OFF_GRID:
            cell /= 4
    else:
        highest = np.pi / step * reach
        cell = np.pi / highest / 2
    cell = max(cell, span * padding / _MOST_CELLS)
    cells = np.rint((x - x[0]) / cell).astype(np.intp)
    size = 1 << int(np.ceil(np.log2(padding * max(cells[-1], 8))))
    amplitude = np.abs(np.fft.rfft(np.bincount(cells, y - y.mean()), size)) * (2 / len(x))
    frequency = np.arange(len(amplitude), dtype=np.float64) * (2 * np.pi / (size * cell))
    count = max(3, int(np.searchsorted(frequency, highest * (1 + 1e-9))))
    return Spectrum(frequency[:count], amplitude[:count], span)
