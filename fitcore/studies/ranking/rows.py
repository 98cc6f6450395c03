"""The rows on which models are compared, and their folds."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitcore.arrays import Floats, Ints, Mask
from fitcore.dataset import Dataset
from fitcore.sampling import scattered_rows, strided_rows
from fitcore.solvers.robust import robust_noise

MAX_COMPARED_ROWS = 10_000
# Three neighbours are never all so far out by chance.
_FEATURE_SIGMAS, _MOST_FEATURE_ROWS = 4.0, 500
# Among many rows, a fit to three quarters of them is as good as one to all.
_FOLDS, _FOLDS_OF_MANY, _MANY_ROWS = 10, 4, 1000


def compared_rows(data: Dataset) -> Dataset:
    """The points in rising x, so that their order in the file plays no part."""
    order = np.arange(len(data))[data.order]
    if len(data) > MAX_COMPARED_ROWS:
        rows = scattered_rows(len(data), MAX_COMPARED_ROWS)
        order = order[np.union1d(rows, _rows_of_narrow_features(data.y[order], rows))]
    order = order[np.lexsort((data.y[order], data.x[order]))]
    return replace(data.take(order), x_sigma=None)


def _rows_of_narrow_features(y: Floats, sampled: Ints) -> Ints:
    """Runs of neighbours far from the line through the sampled rows, as in a peak between them."""
    sample = np.median(sliding_window_view(np.pad(y[sampled], 2, "edge"), 5), 1)
    detail = np.abs(y - np.interp(np.arange(len(y)), sampled, sample))
    far = detail > _FEATURE_SIGMAS * robust_noise(detail[sampled[:-1] + 1], 0)
    rows = np.flatnonzero(far[:-2] & far[1:-1] & far[2:]) + 1
    # The flanks give the feature its width.
    flanked = rows[strided_rows(len(rows), _MOST_FEATURE_ROWS), None] + np.arange(-2, 3)
    return np.unique(np.clip(flanked, 0, len(y) - 1))


def folds_of(data: Dataset) -> Mask:
    """Each run of neighbours is dealt out at random, a point to a fold.

    The first and last points are never held out: one extrapolation would outweigh all the rest.
    """
    inner = len(data) - 2
    count = min(inner, _FOLDS if inner < _MANY_ROWS else _FOLDS_OF_MANY)
    runs = np.tile(np.arange(count), (-(-inner // count), 1))
    fold = np.random.default_rng(0).permuted(runs, axis=1).ravel()[:inner]
    return np.asarray(np.pad(fold, 1, constant_values=-1) == np.arange(count)[:, None])
