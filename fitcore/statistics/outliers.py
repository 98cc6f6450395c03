"""Gross outliers: rows that lie far beyond the scatter around them.

A smooth curve also misses steps, corners and sharp peaks. So from one of those, an outlier must
stand well outside both of its sound neighbours too. A model with parameters should miss nothing.
Its suspects are peeled off the linearised fit one by one, since one
can hide another (Rosner). Each must then pass a Bonferroni test against the rows that are left.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from fitcore.arrays import Floats, Ints, Mask
from fitcore.dataset import Dataset
from fitcore.notices import Notice, Remedy, listed
from fitcore.sampling import scattered_rows
from fitcore.solvers.robust import resolution_of, robust_noise

FEWEST_ROWS = 12
# Normal noise of a known size goes so far once in a million rows; its size here is a rough guess.
_GROSS = 5.0
_SAMPLE_ROWS = 20_000
# Each stretch gives its own size of the noise, from a median of about this many rows.
_STRETCH_ROWS = 25
# An outlier stands outside its neighbours by so many of the usual steps between rows there.
_ISOLATED = 2.5
# Past the last sound row the curve may only be steep, so an end row must stand twice as far out.
_ISOLATED_END = 2 * _ISOLATED
_NEAR = np.arange(-4, 4)
# How often clean data may have a row named: from a smooth curve, and from a model.
_SMOOTH_LEVEL, _MODEL_LEVEL = 1e-4, 1e-3
# More suspects than this number, or this share, are the noise's own tail or a fault of the model.
_MOST_SUSPECTS, _MOST_SHARE = 10, 0.15
# Fewer degrees of freedom than this say nothing of the noise.
_FEWEST_SPARE = 4
# A leverage this near 1 forces the curve through its point, which then has no residual to judge.
_FORCED = 1e-6
# Noise may be a share of y, up to this. A miss must then be gross as a share too.
_RELATIVE_NOISE = 0.4
# This share of normal errors lies within one standard deviation.
_ONE_SIGMA = 0.68


def outlier_warning(rows: Ints, harm: str) -> Notice:
    """For source rows that stay in the fit. `harm` follows the words "Gross outliers"."""
    rows = np.unique(rows)
    message = f"Gross outliers {harm}: row {listed(rows)}. Exclude them, or use a robust loss."
    remedy = Remedy("Exclude them", exclude=tuple(rows.tolist()))
    return Notice("gross_outliers", message, "warning", remedy)


def gross_outliers(data: Dataset, residuals: Floats) -> Mask:
    """From a smooth curve."""
    per_sigma = 1.0 if data.inverse_sigma is None else data.inverse_sigma
    sizes, sample = np.abs(residuals * per_sigma), scattered_rows(len(data), _SAMPLE_ROWS)
    reach = max(_GROSS, -float(ndtri(_SMOOTH_LEVEL / len(data))) * (len(data) > 1000))
    noise = max(robust_noise(sizes[sample], 2), float(data.absolute))
    found = sizes > reach * noise
    if not found.any():
        return found
    # Readings that are rounded, or are small counts, tie so often that their median shows no noise.
    found &= np.abs(residuals) > _GROSS * resolution_of(data.y) / 2
    sample = sample[np.argsort(data.x[sample])]
    stretches = np.array_split(sample, min(max(len(sample) // _STRETCH_ROWS, 1), 64))
    local = np.pad([robust_noise(sizes[rows], 0) for rows in stretches], 1, "edge")
    local = np.maximum(local[1:-1], (local[2:] + local[:-2]) / 2)
    middles = [data.x[rows[len(rows) // 2]] for rows in stretches]
    found[found] = sizes[found] > reach * np.interp(data.x[found], middles, local)
    if found.any():
        found[found] = _are_isolated(data, found)
    return found


def _are_isolated(data: Dataset, suspects: Mask) -> Mask:
    sound = data.take(~suspects)
    x, y = sound.x[sound.order], sound.y[sound.order]
    after, own = np.searchsorted(x, data.x[suspects]), data.y[suspects]
    beside = y[np.clip([after - 1, after], 0, len(y) - 1)]
    outside = np.maximum(own - beside.max(axis=0), beside.min(axis=0) - own)
    steps = np.abs(np.diff(y))[np.clip(after[:, None] + _NEAR, 0, len(y) - 2)]
    isolated = outside > _ISOLATED * np.median(steps, axis=1)
    isolated &= (x[0] <= data.x[suspects]) & (data.x[suspects] <= x[-1])
    rows = np.arange(len(data))[data.order]
    for end in (rows[:5], rows[:-6:-1]):
        if suspects[end[0]]:
            own_step, *others = np.abs(np.diff(data.y[end]))
            isolated[np.count_nonzero(suspects[: end[0]])] |= own_step > _ISOLATED_END * max(others)
    return np.asarray(isolated)


def stray_rows(data: Dataset, residuals: Floats, basis: Floats, own: Ints) -> Ints:
    """The gross outliers from a model, among the rows `own`, which are one measured column's.

    `residuals` are weighted, and the rows of `basis` are an orthonormal basis of the weighted
    Jacobian. Both cover all the data. Callers set `np.errstate`.
    """
    points = data.take(own)
    own, points = own[points.order], points.take(points.order)
    residuals, basis, suspects = residuals[own], basis[:, own], list[int]()
    sample = scattered_rows(count := len(own), _SAMPLE_ROWS)
    while len(suspects) < min(max(_MOST_SHARE * count, 1), _MOST_SUSPECTS):
        sizes = np.abs(_studentised(residuals, basis, suspects)[0])
        noise, sizes[suspects] = robust_noise(sizes[sample], 0), 0.0
        # The largest of so many normal errors is about this far out.
        if not sizes.max() > noise * np.sqrt(2 * np.log(count)):
            break
        suspects.append(int(np.argmax(sizes)))
    while suspects and not (gross := _are_gross(points, residuals, basis, suspects)).all():
        del suspects[np.flatnonzero(~gross)[-1]]
    return own[suspects]


def _studentised(residuals: Floats, basis: Floats, gone: list[int]) -> tuple[Floats, Floats]:
    """The residuals of the fit without some rows, over their standard deviations; and those.

    A row that is gone has the variance of a prediction.
    """
    inverse = np.linalg.pinv(np.eye(len(basis)) - basis[:, gone] @ basis[:, gone].T)
    residuals = residuals + (inverse @ basis[:, gone] @ residuals[gone]) @ basis
    variances = 1 - np.einsum("ij,ij->j", inverse @ basis, basis)
    variances[gone] = 2 - variances[gone]
    deviations = np.sqrt(np.maximum(variances, _FORCED))
    return np.where(variances > _FORCED, residuals / deviations, 0.0), deviations


def _are_gross(points: Dataset, residuals: Floats, basis: Floats, suspects: list[int]) -> Mask:
    sizes, deviations = _studentised(residuals, basis, suspects)
    kept, misses = np.delete(np.arange(len(points)), suspects), np.abs(sizes[suspects])
    if (spare := float(np.sum(deviations[kept] ** 2))) < _FEWEST_SPARE:
        return np.zeros(len(suspects), bool)
    residuals, weights = sizes * deviations, np.ones(len(points))
    weights = weights if points.inverse_sigma is None else points.inverse_sigma
    noise = max(float(np.sqrt(residuals[kept] @ residuals[kept] / spare)), float(points.absolute))
    gross = misses > noise * -stdtrit(spare, _MODEL_LEVEL / 2 / len(points))
    gross &= misses > _GROSS * resolution_of(points.y) / 2 * weights[suspects]
    # Where the noise is wide, or the model is wrong, the neighbours miss too.
    first = np.clip(np.searchsorted(kept, suspects) + _NEAR[0], 0, max(len(kept) - len(_NEAR), 0))
    around = kept[first[:, None] + np.arange(min(len(_NEAR), len(kept)))]
    gross &= misses > _GROSS * np.maximum(np.sqrt(np.mean(sizes[around] ** 2, axis=1)), noise)
    shares = np.nan_to_num(np.abs(sizes / (points.y * weights - residuals)))
    usual = np.quantile(shares[around], _ONE_SIGMA, axis=1)
    return np.asarray(gross & ((usual > _RELATIVE_NOISE) | (shares[suspects] > _GROSS * usual)))
