"""Choosing which of very many points to draw. Fits always use them all."""

import numpy as np

from fitcore.arrays import Floats, Ints

# A browser takes about 50 µs for each point, every time that a setting changes.
MAX_DRAWN = 1200
_GRID_SIDE = 256


def thin(
    x: Floats, y: Floats, most: int = MAX_DRAWN, *, log_x: bool = False, log_y: bool = False
) -> Ints:
    """The indices, ascending, of at most `most` points that look like all of them.

    Every occupied cell of a grid keeps a point, and so every outlier and narrow peak shows. The
    extremes stay too. The rest is a random sample, which shows where the points are dense.
    """
    if len(x) <= most:
        return np.arange(len(x))
    with np.errstate(all="ignore"):
        x, y = np.log(x) if log_x else x, np.log(y) if log_y else y
    finite = np.isfinite(x) & np.isfinite(y)
    if not finite.all():
        drawable = np.flatnonzero(finite)
        return drawable[thin(x[drawable], y[drawable], most)]
    extremes = [x.argmin(), x.argmax(), y.argmin(), y.argmax()]
    rng = np.random.default_rng(0)
    grid = np.full((_GRID_SIDE, _GRID_SIDE), -1)
    grid.ravel()[_cells(x) * _GRID_SIDE + _cells(y)] = np.arange(len(x))
    while np.count_nonzero(grid >= 0) > most * 0.6:
        # Merge neighbours. Always keeping the same side would line the points up in stripes.
        one, other = grid.T[::2], grid.T[1::2]
        grid = np.where((one >= 0) & ((other < 0) | (rng.random(one.shape) < 0.5)), one, other)
    outline = np.union1d(extremes, grid[grid >= 0])
    sample = rng.choice(len(x), max(0, most - len(outline)), replace=False)
    return np.union1d(outline, sample)


def _cells(values: Floats) -> Ints:
    # Halved, so that the span of any two doubles is finite.
    shares = values / 2
    shares -= shares.min()
    shares /= shares.max() or 1.0
    shares *= _GRID_SIDE - 0.5
    return shares.astype(np.intp)
