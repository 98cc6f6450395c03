"""Gross outliers beside a polynomial of unknown degree.

One outlier can hide another, so suspects are peeled off first and judged afterwards, as in Rosner's
extreme Studentized deviate test. Callers set `np.errstate`.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from fitcore.arrays import Mask
from fitcore.dataset import Dataset
from fitcore.sampling import scattered_rows
from fitcore.solvers.linear import degree_sweep
from fitcore.solvers.linear.blocked_qr import householder
from fitcore.solvers.linear.least_squares import augmented, solve_linear
from fitcore.studies.degree.terms import FALSE_ALARMS, TERMS, basis_of, charged, rounding_floor

MOST_OUTLIERS = 10
SAMPLE_ROWS = 1000  # So many show the curve and the size of its noise.
APART = 2.0
"""An x may be a slip if it lies so many times further from the others than they stretch."""
# A gross outlier lies this many times further out than the points around it do.
_GROSS = 4.0
# In standard deviations, how near a curve must pass to meet a point.
_MET = 2.5
# Even among several outliers of one size, each lies about three deviations out.
_SUSPECT_CHI_SQUARE = 7.0
_FEWEST_FOR_OUTLIERS = 6
_AROUND = 8  # The neighbours that show the noise beside a suspect.
# A polynomial ends with a term of at least this χ², where the terms of other curves fade out.
_CLEAR_END = 80.0
_STEEPEST_END = 30  # In ranges of the other points: no curve's own end leaps so far.


def gross_outliers(points: Dataset, terms: int, lowest: int) -> Mask:
    rows, outliers = np.arange(len(points)), np.zeros(len(points), bool)
    if len(points) < _FEWEST_FOR_OUTLIERS:
        return outliers
    if len(points) > 2 * SAMPLE_ROWS:
        misses = np.abs(
            solve_linear(basis_of(points, terms // 2, lowest), points.y, None).residuals
        )
        misses *= 1.0 if points.inverse_sigma is None else points.inverse_sigma
        worst = np.argpartition(misses, -5 * MOST_OUTLIERS)[-5 * MOST_OUTLIERS :]
        ends = [points.x.argmin(), points.x.argmax()]
        rows = np.unique(np.concatenate([scattered_rows(len(points), SAMPLE_ROWS), worst, ends]))
    rows = rows[np.argsort(points.x[rows], kind="stable")]
    outliers[rows[_outliers(points.take(rows), len(points), terms, lowest)]] = True
    return outliers


def _outliers(data: Dataset, whole: int, terms: int, lowest: int) -> list[int]:
    """Among points at rising x, which are some of `whole`."""
    kept = ~_misplaced(data)
    suspects: list[int] = np.flatnonzero(~kept).tolist()
    most = min(MOST_OUTLIERS, len(data) // 6)
    while len(suspects) < most and (worst := _worst(data.take(kept), terms, lowest)) is not None:
        suspects.append(int(np.flatnonzero(kept)[worst]))
        kept[suspects[-1]] = False
    while suspects and not (gross := _are_gross(data, suspects, whole, terms, lowest)).all():
        del suspects[np.flatnonzero(~gross)[-1]]
    return suspects


def _worst(data: Dataset, terms: int, lowest: int) -> int | None:
    """The point without which some degree fits best, if it stands out at all."""
    count = len(data)
    block = augmented(basis_of(data, min(terms, count - 4), lowest), data.y, data.inverse_sigma)
    r_factor = householder(block(slice(0, count)))
    residuals, freedom = degree_sweep.residuals_and_freedom(block(slice(0, count)), r_factor)
    rss = np.vecdot(residuals, residuals)[:, None]
    gains = np.where(freedom > 1e-14, residuals**2 / freedom, 0)
    left = np.maximum(rss - gains, 1e-14 * rss + count * rounding_floor(data))
    if not left.size:
        return None
    best = np.argmin(charged(left.min(axis=1), count - 1))
    worst = int(np.argmax(gains[best]))
    return (
        worst
        if gains[best, worst] * (count - best - 2) > _SUSPECT_CHI_SQUARE * left[best, worst]
        else None
    )


def _are_gross(data: Dataset, suspects: list[int], whole: int, terms: int, lowest: int) -> Mask:
    """Against the best polynomial of the other points."""
    kept = np.delete(np.arange(len(data)), suspects)
    rest, count = data.take(kept), len(kept)
    basis = replace(basis_of(rest, min(terms, count - 3), lowest), x=data.x)
    columns = augmented(basis, data.y, data.inverse_sigma)(slice(0, len(data)))
    r_factor = householder(columns[:, kept])
    residuals, freedom = degree_sweep.residuals_and_freedom(columns, r_factor)
    rss = np.maximum(
        degree_sweep.own_squares(r_factor)[: len(residuals)], count * rounding_floor(rest)
    )
    if not rss.size:
        return np.zeros(len(suspects), bool)
    best = np.argmin(charged(rss, count))
    spare = count - best - 1
    misses, *higher = np.abs(residuals[best:, suspects]) / np.sqrt(2 - freedom[best:, suspects])
    noise = np.sqrt(rss[best] / spare)
    deviations = misses / noise
    # A point far along x may be the only one to show a bend, which a term or two more then meet.
    bends = np.min([misses, *higher[:2]], axis=0) < _MET * noise
    bends &= ~_misplaced(data)[suspects]
    # Beside a steep end or a narrow peak, or where the noise is wide, the neighbours miss too.
    around = np.clip(np.searchsorted(kept, suspects) - _AROUND // 2, 0, max(count - _AROUND, 0))[
        :, None
    ]
    around = kept[np.minimum(around + np.arange(_AROUND), count - 1)]
    local = np.sqrt(np.mean(residuals[best, around] ** 2 / freedom[best, around], axis=1))
    # Where no polynomial ends clearly, a miss may be the curve's own, unless it leaps out of line.
    clear = not best or (rss[best - 1] / rss[best] - 1) * spare > _CLEAR_END
    clear &= best < min(TERMS // 2 + 2, max(len(rss) - 2, 2))
    inside = (kept[0] < np.array(suspects)) & (np.array(suspects) < kept[-1])
    leap = np.where(inside, np.ptp(data.y[around], axis=1), np.ptp(rest.y))
    leaps = np.abs(residuals[best, suspects]) > leap * (
        1 if data.inverse_sigma is None else data.inverse_sigma[suspects]
    )
    # A steep end leaps too, but its neighbours already bend that way.
    for end, near in ((0, kept[:3]), (len(data) - 1, kept[:-4:-1])):
        slopes = (
            np.diff(data.y[near]) / np.abs(np.diff(data.x[near])) * -np.sign(residuals[best, end])
        )
        if end in suspects and slopes[0] > abs(slopes[1]):
            leaps[suspects.index(end)] &= abs(
                data.y[end] - data.y[near[0]]
            ) > _STEEPEST_END * np.ptp(rest.y)
    limit = -stdtrit(spare, FALSE_ALARMS / 2 / whole)
    # Among very many points, one must lie further out before it can sway a term.
    sways = deviations**2 * terms > whole
    return np.asarray(
        (deviations > limit) & (misses > _GROSS * local) & sways & ~bends & (clear | leaps)
    )


def _misplaced(data: Dataset) -> Mask:
    """An end that lies far from the other points, with a y among theirs."""
    x, y = data.x, data.y
    found = np.zeros(len(x), bool)
    for end, next_, rest in ((0, 1, slice(1, None)), (-1, -2, slice(-1))):
        apart = abs(x[end] - x[next_]) > APART * np.ptp(x[rest])
        slack = 0.1 * np.ptp(y[rest])
        found[end] = apart and y[rest].min() - slack <= y[end] <= y[rest].max() + slack
    return found
