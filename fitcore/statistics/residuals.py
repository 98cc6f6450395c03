"""What residuals show, over a leading axis of curves: one fit is a batch of one.

A pattern is tested as in `solvers.whiteness`. A dominant row is found from the leverages, which
give the linearised fit without each point: its externally studentised residual must pass a
Bonferroni test, and its removal must move the curve (DFFITS) or shrink the errors. A running total
is told by its residuals, which are a random walk: alike in neighbours, but with uncorrelated
steps. Callers set `np.errstate`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtr

from fitcore.arrays import Floats, Ints, Mask
from fitcore.notices import Notice, Remedy
from fitcore.sampling import strided_rows
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import rows_of
from fitcore.solvers.nonlinear.levenberg_marquardt import MANY_ROWS
from fitcore.solvers.nonlinear.multistart import ROUNDING
from fitcore.solvers.robust import resolution_of
from fitcore.solvers.whiteness import STRUCTURE_LEVEL, pattern_chances
from fitcore.statistics.autoregression import lag_correlation
from fitcore.statistics.findings import Finding

EVERY_POINT = slice(None)
# So many rows tell the size of y, and whether it ever falls, before all are looked at.
_GLANCE = 32
# Each of more variables than this is only a small part of what the fit has absorbed.
_FEW_VARIABLES = 3
# Noise alone puts one row so far from the others' curve in one fit of a thousand.
_STRAY_LEVEL = 0.001
# No row within this many standard deviations can reach that level.
_STRAY_T = 4.0
# A leverage this near 1 forces the curve through its point, which then has no residual to judge.
_FORCED = 1e-12
# A row is named if it moves the curve by this many standard errors and this share of y's range.
_MOVED_ERRORS, _MOVED_SHARE = 2.0, 0.03
# Otherwise it must be so far out, and make the errors so many times as large.
_GROSS_T, _INFLATED = 8.0, 1.4
# Noise may be a share of y, up to this; the row's miss must then be so many times the usual share.
_RELATIVE_NOISE, _MOVED_RELATIVE = 0.15, 7.0
# Any precise, rising curve never falls, so its residuals must wander beyond this chance.
_WANDERING_LEVEL = 0.005
# A fit gives a walk's steps about this much correlation; from the second number on, it is a misfit.
_STEP_MEMORY, _MISFIT_MEMORY = 0.1, 0.5
_TOTAL = re.compile(r"\bcum|cumul|running (total|sum)|to date|累", re.IGNORECASE)


def are_exact(y: Floats, inverse_sigma: Floats | None, rss: Any) -> Mask:
    some = strided_rows(y.shape[-1], _GLANCE)
    sizes = y[:, some] if inverse_sigma is None else y[:, some] * inverse_sigma[..., some]
    return np.asarray(rss <= ROUNDING**2 * y.shape[-1] / sizes.shape[-1] * np.vecdot(sizes, sizes))


@dataclass(frozen=True, eq=False)
class Residuals:
    """Fits of one model to curves of one length; past `MANY_ROWS` points, to just one curve.

    `columns`, `inverse_sigma` and the source row `numbers` are common to the curves, or have a row
    for each, sorted by x. `rss` on `dof` degrees of freedom estimates the noise. `jacobians` gives
    the weighted derivatives at some points, by curve, coordinate and point, and `roots` are those
    of the coordinates' unit covariances. Each curve alone has `fitted` so many, its `own`.
    `parameters` gives one curve's parameters and their unit covariance.
    """

    columns: Mapping[str, Floats]
    y: Floats
    inverse_sigma: Floats | None
    absolute: bool
    numbers: Callable[[], Ints]
    y_names: Sequence[str]
    weighted: Floats
    rss: Floats
    dof: int
    fitted: int
    jacobians: Callable[[Any], Floats]
    roots: Floats
    parameters: Callable[[int], tuple[dict[str, float], Covariance]]
    own: Mask | slice

    @cached_property
    def exact(self) -> Mask:
        return are_exact(self.y, self.inverse_sigma, np.vecdot(self.weighted, self.weighted))

    @cached_property
    def pattern_chances(self) -> Floats:
        """The chance that noise shows so much pattern along some variable."""
        if self.exact.all():
            return np.ones(len(self.y))

        def jacobians(curves: Ints) -> Floats:
            return self.jacobians(EVERY_POINT)[curves][:, self.own]

        count = len(self.columns)
        known, level = jacobians if count <= _FEW_VARIABLES else None, STRUCTURE_LEVEL / count
        chances = [
            pattern_chances(x, self.weighted, self.fitted, known, level)
            for x in self.columns.values()
        ]
        return np.where(self.exact, 1.0, count * np.minimum.reduce(chances))

    def notices(self, patterned: Mask, least_squares: bool = True) -> dict[int, list[Notice]]:
        """For each curve that has any. Only at a `least_squares` minimum can a row dominate."""
        found = defaultdict(list)
        for curve, notice in self._dominant_rows() if least_squares and self.dof >= 3 else ():
            found[curve].append(notice)
        for curve in set(self._running_totals()) - set(found):
            found[curve].append(Finding.RUNNING_TOTAL(y=self.y_names[curve]))
        for curve in np.flatnonzero(patterned).tolist():
            found[curve].append(Finding.RESIDUAL_STRUCTURE())
        return found

    def _weights(self, curves: Ints) -> Floats:
        weights = 1.0 if self.inverse_sigma is None else rows_of(self.inverse_sigma, curves)
        return np.broadcast_to(weights, (len(curves), self.y.shape[1]))

    def _running_totals(self) -> list[int]:
        """The curves whose y never falls, and whose residuals wander as sums of noise do."""
        (x, *others), count = self.columns.values(), self.y.shape[1]
        if count < 5 or others:
            return []
        some = strided_rows(count, _GLANCE)
        falls = (np.diff(self.y[:, some]) * np.diff(x[..., some]) < 0).any(axis=1)
        if not (curves := np.flatnonzero(~falls & ~self.exact)).size:
            return []
        order = np.argsort(x) if x.ndim == 1 and (x[1:] < x[:-1]).any() else slice(None)
        rising = (np.diff(self.y[curves][:, order]) >= 0).all(axis=1)
        curves = curves[rising & np.diff(rows_of(x, curves)[..., order]).all(axis=-1)]
        residuals = (self.weighted[curves] / self._weights(curves))[:, order]
        alike, memory = lag_correlation(residuals), lag_correlation(np.diff(residuals))
        # The steps of independent noise alternate, those of a misfit persist, and these do neither.
        margin = count**-0.5
        wanders = alike > -ndtri(_WANDERING_LEVEL) * margin - self.fitted / count
        wanders &= memory > -_STEP_MEMORY - 2 * margin
        wanders &= memory < min(_STEP_MEMORY + 3 * margin, _MISFIT_MEMORY)
        pairs = zip(curves.tolist(), wanders, strict=True)
        return [curve for curve, does in pairs if does or _TOTAL.search(self.y_names[curve])]

    def _dominant_rows(self) -> Iterator[tuple[int, Notice]]:
        """A row far from the curve of the others, which pulls on it or inflates its errors."""
        count, dof = self.y.shape[1], self.dof
        points: Any = EVERY_POINT
        if count > MANY_ROWS:
            columns = (self.weighted, *self.columns.values())
            # argmin would copy a column that is read-only.
            points = np.array([(v == end).argmax() for v in columns for end in (v.min(), v.max())])
        along, residuals = self.roots.mT @ self.jacobians(points), self.weighted[:, points]
        leverage = np.einsum("kin,kin->kn", along, along)
        reach = self.rss[:, None] * _STRAY_T**2 / (dof + _STRAY_T**2)
        far = (residuals**2 / reach + leverage).max(axis=1) > 1
        if not (curves := np.flatnonzero(far & ~self.exact)).size:
            return
        residuals, leverage = residuals[curves], leverage[curves]
        missed = residuals / np.where(leverage < 1 - _FORCED, 1 - leverage, np.inf)
        others = np.maximum(self.rss[curves, None] - missed * residuals, 0) / (dof - 1)
        studentised = np.abs(missed) / np.maximum(others, self.absolute + 1e-300) ** 0.5
        at = np.argmax(np.nan_to_num(studentised * leverage**0.5), axis=1)
        each, index = np.arange(len(curves)), at if points is EVERY_POINT else points[at]
        size, leverage, missed = studentised[each, at], leverage[each, at], missed[each, at]
        t, moves = size * (1 - leverage) ** 0.5, size * leverage**0.5 > _MOVED_ERRORS
        inflation = np.sqrt((dof - 1 + t**2) / dof)
        inflates = (t > _GROSS_T) & (inflation > _INFLATED)
        named = (moves | inflates) & (2 * stdtr(dof - 1, -t) * count < _STRAY_LEVEL)
        if not named.any():
            return
        y, weights = self.y[curves], self._weights(curves)
        miss, rest = missed / weights[each, index], y.copy()
        rest[each, index] = y[each, index - 1]
        moves &= np.abs(miss) * leverage > _MOVED_SHARE * np.ptp(rest, axis=1)
        named &= moves | inflates
        if not named.any():
            return
        steps, some = -along[curves, :, at] * missed[:, None], strided_rows(count, MANY_ROWS)
        moved = np.vecmat(np.matvec(self.roots[curves], steps), self.jacobians(some)[curves])
        without = y[:, some] + (moved - self.weighted[curves, some]) / weights[:, some]
        # A point at 0 on a curve at 0 shows no share.
        shares = np.sort(np.abs(y[:, some] / without - 1), axis=1)
        usual = shares[each, (shares == shares).sum(axis=1) // 2]
        ordinary = np.abs(miss / (y[each, index] - miss)) < _MOVED_RELATIVE * usual
        for one in np.flatnonzero(named & ~(ordinary & (usual < _RELATIVE_NOISE))):
            # A stray count where hardly any is expected is many standard deviations out.
            if not moves[one] and abs(miss[one]) <= _STRAY_T * resolution_of(y[one]):
                continue
            curve = int(curves[one])
            number = int(rows_of(self.numbers(), curve)[index[one]])
            params, covariance = self.parameters(curve)
            shifts = covariance.root @ steps[one]
            chosen = int(np.argmax(np.nan_to_num(np.abs(shifts) / covariance.stderr)))
            name, value = list(params.items())[chosen]
            remedy = Remedy(f"Exclude row {number}", exclude=(number,))
            facts = {"name": name, "value": value, "without": value + shifts[chosen]}
            facts = facts if moves[one] else {"factor": inflation[one]}
            yield curve, Finding.INFLUENTIAL_ROW(remedy, number=number, **facts)
