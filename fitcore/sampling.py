"""A few rows that stand for many, the same ones every time."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from fitcore.arrays import Floats, Ints

# Of what a sample of its size should hold of each direction.
_LEAST_SEEN = 0.3


def strided_rows(count: int, most: int) -> slice:
    """Every so many of `count` rows, which takes no copy: at most `most`, or all of fewer."""
    return slice(None, None, count // most + 1)


@lru_cache(maxsize=8)
def scattered_rows(count: int, most: int) -> Ints:
    """One row at random from each of at `most` equal stretches, so that no wave is aliased."""
    size = min(count, most)
    places = np.arange(size) + np.random.default_rng(0).random(size)
    return (places * (count / size)).astype(np.intp)


def rows_by_leverage(leverages: Floats, most: int) -> Ints:
    """Half are scattered, and half go where the fit rests, so that it sees a narrow peak too."""
    if len(leverages) <= most:
        return np.arange(len(leverages))
    reached = np.cumsum(leverages)
    marks = (np.arange(most // 2) + 0.5) * (reached[-1] / (most // 2))
    return np.union1d(scattered_rows(len(leverages), most // 2), reached[:-1].searchsorted(marks))


def rows_that_show(count: int, most: int, basis: Callable[[Ints | slice], Floats]) -> Ints:
    """Scattered rows, unless they all but miss some direction of the orthonormal `basis`."""
    some = scattered_rows(count, most)
    if len(some) == count or not (seen := basis(some)).size or not np.isfinite(seen).all():
        return some
    if np.linalg.eigvalsh(seen @ seen.T)[0] > _LEAST_SEEN * len(some) / count:
        return some
    whole = basis(slice(None))
    return rows_by_leverage(np.einsum("ij,ij->j", whole, whole), most)
