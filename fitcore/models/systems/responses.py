"""Several measured columns as the rows of one dataset, and the noise of each.

With no errors given, each column has a noise of its own unknown size. Weights and fit then
alternate until they agree, which is the restricted maximum of the likelihood: a column's variance
is its sum of squares over its points less their leverages. No change of one column's units can move
that answer.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.axis import Axis
from fitcore.dataset import Dataset, LeftOut
from fitcore.errors import InputError
from fitcore.models.refinements import with_loss
from fitcore.models.systems.system import RESPONSE
from fitcore.progress import Progress
from fitcore.sampling import scattered_rows
from fitcore.solvers.model import M, Solved
from fitcore.solvers.robust import robust_noise

# A column with fewer degrees of freedom borrows the rest from the others' relative noise. It could
# otherwise be fitted exactly, and get an infinite weight.
_FEWEST_DOF = 3.0
# Below this share of a column's size, residuals are the integrator's errors.
_LEAST_NOISE = 1e-7
_MOST_PASSES, _LEVERAGE_ROWS = 40, 5000
# Weights that change by this share move a value by about as much of its standard error.
_SETTLED = 1e-4
# A median needs so many points, and is too rough to be worth settling closer than this share.
_FEWEST_FOR_MEDIAN, _MEDIAN_SETTLED, _ROBUST_PASSES = 8, 0.05, 6


def stacked(columns: Sequence[Dataset]) -> Dataset:
    first = columns[0]
    if len(columns) == 1:
        return first
    if any(each.x_sigma is not None for each in columns):
        raise InputError("Errors in x can be used with one measured column only. Leave them out.")
    if len({(each.sigma is None, each.absolute) for each in columns}) > 1:
        raise InputError("Give errors for every measured column, or for none.")
    columns = [each.take(each.order) for each in columns]
    variables = {n: np.concatenate([c.variables[n] for c in columns]) for n in first.variables}
    variables[RESPONSE] = np.repeat(np.arange(len(columns), dtype=float), [*map(len, columns)])
    units = {each.y_axis.unit for each in columns}
    return replace(
        first,
        variables=variables,
        y=np.concatenate([each.y for each in columns]),
        axes={**first.axes, RESPONSE: Axis(RESPONSE)},
        y_axis=Axis("Measured", units.pop() if len(units) == 1 else ""),
        sigma=None if first.sigma is None else np.concatenate([c.sigma for c in columns]),
        trials=None if first.trials is None else np.concatenate([c.trials for c in columns]),
        source_rows=np.concatenate([each.rows for each in columns]),
        left_out=_left_out(columns),
    )


def _left_out(columns: Sequence[Dataset]) -> tuple[LeftOut, ...]:
    """What is left out of every column alike is told once."""
    groups = (group for each in columns for group in each.left_out)
    return tuple({(group.reason, group.rows.tobytes()): group for group in groups}.values())


def response_of(data: Dataset) -> Ints:
    return data.variables.get(RESPONSE, np.zeros(len(data))).astype(np.intp)


def deviations(data: Dataset, weights: Floats | None) -> Floats:
    """y less the weighted mean of its column."""
    which, squares = response_of(data), np.ones(len(data)) if weights is None else weights**2
    means = np.bincount(which, squares * data.y) / np.bincount(which, squares)
    return np.asarray(data.y - means[which])


def spreads(data: Dataset) -> Floats:
    """How far each column varies, or else its size, for weights that no unit can change."""
    which = response_of(data)
    counts = np.bincount(which)
    spread = np.sqrt(np.bincount(which, deviations(data, None) ** 2) / counts)
    size = np.bincount(which, np.abs(data.y)) / counts
    found = np.where(spread > 1e-6 * size, spread, size)
    return np.where(found > 0, found, found.max() or 1.0)


def balanced(data: Dataset) -> Dataset:
    return replace(data, sigma=spreads(data)[response_of(data)], absolute=False)


def thinned(data: Dataset, most: int) -> Dataset:
    """With at `most` so many rows of each column."""
    which = response_of(data)
    if np.bincount(which).max() <= most:
        return data
    columns = (np.flatnonzero(which == at) for at in range(which.max() + 1))
    return data.take(np.concatenate([rows[scattered_rows(len(rows), most)] for rows in columns]))


def weighted_like(data: Dataset, sample: Dataset) -> Dataset:
    """With the noise that each column has in the sample."""
    assert sample.sigma is not None
    firsts = np.unique(response_of(sample), return_index=True)[1]
    return replace(data, sigma=sample.sigma[firsts][response_of(data)])


def _leverages(data: Dataset, solved: Solved[M]) -> Floats:
    """The sum of each column's. A sample of many rows tells it well enough."""
    some = thinned(data, _LEVERAGE_ROWS)
    assert some.sigma is not None
    along = solved.solution.covariance.root.T @ solved.curve.gradient(some.variables)
    own, which = np.nan_to_num(along**2).sum(axis=0) / some.sigma**2, response_of(some)
    shares = np.bincount(response_of(data)) / np.bincount(which)
    return np.asarray(np.bincount(which, np.minimum(own, 1)) * shares)


def reweighted(data: Dataset, solved: Solved[M], progress: Progress) -> tuple[Dataset, Solved[M]]:
    """From the solution under the weights of `data`, which are even within each column."""
    which, sizes = response_of(data), spreads(data)
    counts = np.bincount(which)
    for _ in range(_MOST_PASSES):
        assert data.sigma is not None
        if not solved.solution.cost < np.inf:
            break
        spare = counts - _leverages(data, solved)
        squares = np.bincount(which, solved.residuals**2) / sizes**2
        borrowed = np.maximum(_FEWEST_DOF - spare, 0)
        usual = squares.sum() / max(spare.sum(), 1)
        noise = np.sqrt((squares + borrowed * usual) / (spare + borrowed))
        sigma = (np.maximum(noise, _LEAST_NOISE) * sizes)[which]
        if np.abs(sigma / data.sigma - 1).max() < _SETTLED:
            break
        data = replace(data, sigma=sigma)
        solved = solved.curve.refit(data, progress)
    return data, solved


def robustly_reweighted(
    data: Dataset, solved: Solved[M], loss: str, progress: Progress
) -> tuple[Dataset, Solved[M]]:
    """With each column's noise from its median residual, as outliers inflate a sum of squares."""
    which, least = response_of(data), _LEAST_NOISE * spreads(data)
    for _ in range(_ROBUST_PASSES if solved.solution.cost < np.inf else 0):
        assert data.sigma is not None
        solved = with_loss(data, solved, (), data.inverse_sigma, loss, progress)[0]
        sigma = data.sigma.copy()
        for at, fitted in enumerate(_leverages(data, solved)):
            if (own := which == at).sum() - fitted >= _FEWEST_FOR_MEDIAN:
                sigma[own] = max(robust_noise(solved.residuals[own], round(fitted)), least[at])
        if np.abs(sigma / data.sigma - 1).max() < _MEDIAN_SETTLED:
            break
        data = replace(data, sigma=sigma)
    return data, solved
