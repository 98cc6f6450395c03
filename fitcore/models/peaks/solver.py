"""Least squares for a sum of peaks.

Levenberg-Marquardt on the normal equations, which are summed over blocks of rows from only the
peaks that reach each block. A coordinate that presses on its bound is left out of the step. No step
moves a peak by more than its width, since the linearisation says nothing of what lies further off.
MINPACK works on the whole Jacobian, which is nearly all zeros, and takes several times as long.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats, Ints, Mask
from fitcore.models.peaks.spectrum import FORM, FWHM, HEIGHT, POSITION, Spectrum
from fitcore.progress import Progress, silent

# As shares of the range of x: how far outside it a top may lie, and the greatest FWHM.
_MARGIN, _WIDEST = 0.03, 0.75
# The most that one step moves a position or a width, in FWHM, and a form.
_LONGEST_STEP, _LONGEST_FORM_STEP = 0.6, 0.3
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-13, 1e10
# Local spacing is the mean of so many gaps on each side.
_GAPS = 2


@dataclass(frozen=True, eq=False)
class Rows:
    """Points in rising x. Each residual is multiplied by its `scale`."""

    x: Floats
    y: Floats
    scale: Floats
    _bases: dict[int, Floats] = field(default_factory=dict, init=False)

    def basis(self, spectrum: Spectrum) -> Floats:
        if (terms := len(spectrum.baseline)) not in self._bases:
            self._bases[terms] = spectrum.basis(self.x, terms)
        return self._bases[terms]

    @cached_property
    def _distinct(self) -> Floats:
        return np.asarray(self.x[np.append(True, self.x[1:] > self.x[:-1])])

    def spacing(self, position: Floats) -> Floats:
        """The usual gap between rows near each position."""
        x = self._distinct
        at = np.searchsorted(x, position)
        last = np.minimum(np.maximum(at + _GAPS - 1, 2 * _GAPS - 1), len(x) - 1)
        first = np.maximum(last - 2 * _GAPS + 1, 0)
        return np.asarray((x[last] - x[first]) / np.maximum(last - first, 1))


@dataclass(frozen=True, eq=False)
class Descent:
    """Where a descent ended. `gram` is that of the free coordinates' weighted Jacobian."""

    spectrum: Spectrum
    cost: float
    gram: Floats
    held: Mask
    converged: bool


def limits(spectrum: Spectrum, rows: Rows) -> tuple[Floats, Floats]:
    """Bounds on the full coordinates: heights are positive, and no peak hides between two rows."""
    low, high = spectrum.span
    length, (least, most) = high - low, spectrum.shape.form_range
    lower, upper = np.empty((2, 4, len(spectrum)))
    lower.T[:] = 0.0, low - _MARGIN * length, 0.0, least
    upper.T[:] = np.inf, high + _MARGIN * length, _WIDEST * length, most
    narrowest = np.minimum(rows.spacing(spectrum.peaks[:, POSITION]), _WIDEST * length / 2)
    lower[FWHM] = narrowest.min(initial=np.inf) if FWHM in spectrum.common else narrowest
    free, size = np.full(len(spectrum.baseline), np.inf), spectrum.peaks.size
    return np.append(lower.ravel()[:size], -free), np.append(upper.ravel()[:size], free)


def firsts_of(slots: Ints) -> Ints:
    """The first full coordinate of each free one."""
    return np.flatnonzero(np.diff(slots, prepend=-1))


def normal_equations(spectrum: Spectrum, rows: Rows) -> Floats:
    """The Gram matrix of the weighted [Jacobian, residual], in the free coordinates."""
    basis, size = rows.basis(spectrum), spectrum.peaks.size
    total = np.zeros((size + len(basis) + 1,) * 2)
    for part, near in spectrum.blocks(rows.x):
        x, everywhere = rows.x[part], isinstance(near, slice)
        own = size if everywhere else len(near) * spectrum.peaks.shape[1]
        block = np.empty((own + len(basis) + 1, len(x)))
        block[-1] = rows.y[part] - spectrum.slopes(x, near, block)
        if len(basis):
            block[own:-1] = basis[:, part]
            block[-1] -= spectrum.baseline @ block[own:-1]
        block *= rows.scale[part]
        if everywhere:
            total += block @ block.T
        else:
            places = np.append(spectrum.places(near), np.arange(size, len(total)))
            total[np.ix_(places, places)] += block @ block.T
    if not spectrum.common:
        return total
    groups = np.append(firsts_of(spectrum.slots()), len(total) - 1)
    return np.asarray(np.add.reduceat(np.add.reduceat(total, groups), groups, 1))


def descend(
    spectrum: Spectrum,
    rows: Rows,
    enough: float,
    steps: int = 40,
    bounds: tuple[Floats, Floats] | None = None,
    goal: float = np.inf,
    progress: Progress = silent,
) -> Descent:
    """Step until less than `enough` is left to gain, or the cost has no prospect of its `goal`."""
    slots = spectrum.slots()
    firsts = firsts_of(slots)
    lower, upper = (ends[firsts] for ends in bounds or limits(spectrum, rows))

    def linearised(values: Floats) -> tuple[Spectrum, Floats]:
        moved = spectrum.at(values[slots])
        return moved, normal_equations(moved, rows)

    values = np.clip(spectrum.full[firsts], lower, upper)
    spectrum, normal = linearised(values)
    damping, growth, converged = _FIRST_DAMPING, 2.0, not len(values)
    reach, count = np.full(len(slots), np.inf), len(spectrum)
    reach[FORM * count : spectrum.peaks.size] = _LONGEST_FORM_STEP
    for done in range(0 if converged else steps):
        progress(done / steps)
        gram, pull, cost = normal[:-1, :-1], normal[-1, :-1], normal[-1, -1]
        squares = gram.diagonal()
        moving = (squares > 0) & np.where(pull > 0, values < upper, values > lower)
        units = moving / np.sqrt(np.where(moving, squares, 1.0))
        system = gram * units * units[:, None]
        system.flat[:: len(system) + 1] = 1 + damping
        _, step, failed = lapack.dposv(system, pull * units, overwrite_a=True)
        step *= units
        hoped = step @ pull
        if not failed and hoped <= enough and damping > _LEAST_DAMPING and growth == 2:
            # Damping can hide a long, flat valley.
            damping = max(damping * 1e-3, _LEAST_DAMPING)
            converged = True
        elif not failed and hoped <= enough:
            converged = True
            break
        else:
            converged = False
        reach[count : 3 * count].reshape(2, count)[:] = _LONGEST_STEP * spectrum.peaks[:, FWHM]
        step /= max((np.abs(step) / reach[firsts]).max(), 1.0)
        tried = np.minimum(np.maximum(values + step, lower), upper)
        step = tried - values
        moved, after = (spectrum, normal) if failed else linearised(tried)
        if (gain := cost - after[-1, -1]) > 0:
            ratio = gain / max(step @ (2 * pull - gram @ step), gain / 2)
            damping = max(damping * max(0.1, 1 - (2 * ratio - 1) ** 3), _LEAST_DAMPING)
            values, spectrum, normal, growth = tried, moved, after, 2.0
            if done > 3 and cost - goal > (gain + hoped) * (steps - done):
                break
        elif converged or damping > _MOST_DAMPING:
            converged = True
            break
        else:
            damping, growth = max(damping * growth * 2, 1e-7), growth * 2
    held = (values <= lower) | (values >= upper)
    return Descent(spectrum, float(normal[-1, -1]), normal[:-1, :-1], held, converged)


def inverse_root(descent: Descent) -> Floats:
    """A root of the unit covariance, with nothing in the held coordinates.

    A slight ridge keeps it finite where two peaks have merged.
    """
    if not (squares := descent.gram.diagonal()).size:
        return descent.gram
    moving = ~descent.held & (squares > 0)
    units = moving / np.sqrt(np.where(moving, squares, 1.0))
    system = descent.gram * units * units[:, None]
    system.flat[:: len(system) + 1] = 1 + 1e-11
    return np.asarray(lapack.dtrtri(lapack.dpotrf(system)[0])[0] * units[:, None])


def alive(spectrum: Spectrum) -> Spectrum:
    """Without the peaks that have sunk to no height."""
    return spectrum.with_peaks(spectrum.peaks[spectrum.peaks[:, HEIGHT] > 0])
