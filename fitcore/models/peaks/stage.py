"""One round of the search: a spectrum fitted under fixed weights, and trials of changes to it.

Rows are pooled into cells that are narrow beside the peaks. A cell holds the present curve at its
middle plus its mean residual, so pooling broadens nothing. A trial refits only the peaks near the
change, on their own cells. Changes are judged by a penalised likelihood, in units of χ².
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.models.peaks.proposals import FWHM_PER_SIGMA, cell_starts
from fitcore.models.peaks.scatter import Scatter, scatter_of, smoothed_variance
from fitcore.models.peaks.solver import Descent, Rows, alive, descend, inverse_root, limits
from fitcore.models.peaks.spectrum import FORM, FWHM, HEIGHT, POSITION, Spectrum
from fitcore.progress import Progress, silent

# Noise gains more from a narrow peak, which has more places to be in. A peak's charge is the first
# number, plus the second times the log of the range over its width.
_PEAK_CHARGE, _PLACES_CHARGE = 9.0, 2.5
# That there is any peak at all. Pure noise then passes once in some 200 spectra.
_FIRST_CHARGE = 5.0
# For a term of the baseline, and for a peak's own form. Neither is searched for along x.
_TERM_CHARGE, _FORM_CHARGE = 6.0, 3.5
PLAIN_TERMS = 3
"""A quadratic. A baseline with more terms can take in a broad peak, or a crowd of peaks."""
# It mimics a peak once its terms pass this share of the range over the FWHM. Those cost more.
_MIMICS, _MIMIC_CHARGE = 0.7, 25.0
BROAD = 0.12
"""A peak wider than this share of the range may stand for a bend in the baseline."""
# If it is also so many times as wide as most, or is cut off, it is charged this much more.
_UNLIKE, _BEND_CHARGE = 3.0, 16.0
# Residuals below this share of y's range call for no further peak, even in points with no noise.
_ROUNDING = 1e-5
# In χ²: a descent ends when it has so little left to gain.
_SETTLED = 0.03
# In the sum of two FWHM: peaks this near a change are refitted with it.
_NEIGHBOURHOOD = 1.1
# A trial that takes in this share of the cells or the peaks is made on all of them.
_MOSTLY = 0.45
# In FWHM: a trial takes in the cells this near, for a Gaussian and for a shape with wings.
_TRIAL_REACH, _WINGS_REACH = 2.5, 4.0
# A peak within so many of its host's FWHM may be its other half. The halves start with these shares
# of its height and width, and this share of its width to each side, which keeps its outline.
_ON_HOST, _HALF_HEIGHT, _HALF_WIDTH, _HALF_OFFSET = 1.2, 0.6, 0.85, 0.22
# In the sum of two FWHM, and with unlike widths counted too: peaks this near may be one.
_MERGEABLE = 0.8
# Fewer cells than a peak has coordinates cannot place it.
_FEWEST_CELLS = 4
_KEPT_CURVES = 4

Start = tuple[list[int], Floats]
"""The peaks that go, and the rows that take their place."""


@dataclass(frozen=True, eq=False)
class Signal:
    """The points, turned so that peaks rise. With `uneven`, their weights are to be found.

    `known` says that the weights are true errors. `least_variance` is that of y's rounding.
    """

    rows: Rows
    uneven: bool
    known: bool
    least_variance: float
    progress: Progress = silent
    _curves: dict[Spectrum, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, rows: Rows, uneven: bool, known: bool, progress: Progress) -> "Signal":
        steps = np.diff(np.unique(rows.y))
        # Whole counts of 0, 1 and 2 are no more precise for being mostly equal.
        quantum = steps.min() if 0 < len(steps) < len(rows.y) / 4 else 0.0
        rounding = _ROUNDING * np.ptp(rows.y) + 1e-14 * np.abs(rows.y).max() or 1.0
        return cls(rows, uneven, known, max(quantum**2 / 4, rounding**2), progress)

    @cached_property
    def smoothed_cost(self) -> float:
        """What smoothed noise alone leaves, if it is that. The search must not fit it."""
        return smoothed_variance(self.rows.y * self.rows.scale) * len(self.rows.y)

    def flipped(self) -> "Signal":
        return replace(self, rows=replace(self.rows, y=-self.rows.y))

    def fitted(self, spectrum: Spectrum) -> Floats:
        """At every row. Rivals are compared again and again, so the last few are kept."""
        curve = self._curves.pop(spectrum, None)
        self._curves[spectrum] = spectrum.value(self.rows.x) if curve is None else curve
        if len(self._curves) > _KEPT_CURVES:
            del self._curves[next(iter(self._curves))]
        return self._curves[spectrum]

    def cost(self, spectrum: Spectrum, scale: Floats) -> float:
        residuals = (self.rows.y - self.fitted(spectrum)) * scale
        return float(residuals @ residuals)

    def scatter(self, spectrum: Spectrum) -> Scatter:
        rows, fitted = self.rows, self.fitted(spectrum)
        return scatter_of(rows.y - fitted, fitted, rows.scale, self.uneven, self.least_variance)


@dataclass(frozen=True, eq=False)
class Trial:
    spectrum: Spectrum
    cost: float


class Stage:
    """`best` is the spectrum so far. Its cost is that of the cells; `within` them lies the rest.

    If `strict`, the number of peaks is not in question, and they go free of charge.
    """

    def __init__(
        self,
        signal: Signal,
        spectrum: Spectrum,
        scatter: Scatter | None = None,
        strict: bool = False,
    ) -> None:
        x, fitted = signal.rows.x, signal.fitted(spectrum)
        self.signal, self.scatter = signal, scatter or signal.scatter(spectrum)
        scale, residuals = self.scatter.scale, signal.rows.y - fitted
        weights, even = scale**2, residuals * scale
        level = self.scatter.variance if self.scatter.memory == 1 else np.mean(even**2)
        starts = cell_starts(spectrum, x, even / (level * self.scatter.memory) ** 0.5)
        total = np.add.reduceat(weights, starts)
        middles = x[0] + np.add.reduceat(weights * (x - x[0]), starts) / total
        means = np.add.reduceat(weights * residuals, starts) / total
        self.cells = Rows(middles, spectrum.value(middles) + means, total**0.5)
        cost = float(total @ means**2)
        self.within = max(float(even @ even) - cost, 0.0)
        self.floor = signal.least_variance * float(np.median(weights)) * len(x)
        independent = len(x) / self.scatter.memory
        self.spare = max(independent - spectrum.size, independent / 3)
        if signal.known:
            self.floor = max(self.floor, self.spare)
        self.strict = strict
        self.length = spectrum.span[1] - spectrum.span[0]
        self.best, self.first_cost = Trial(spectrum, cost), cost
        self.needed: set[tuple[int, int]] = set()

    @property
    def unit(self) -> float:
        """The cost that amounts to 1 in χ²."""
        return max(self.best.cost + self.within, self.floor) / self.spare

    def misfit(self, cost: float) -> float:
        """-2 ln of the likelihood, for noise of unknown size that is not below the floor."""
        share = (cost + self.within) / self.floor
        return float(self.spare * (np.log(share) if share > 1 else share - 1))

    def peak_charge(self, fwhm: Any) -> Any:
        return _PEAK_CHARGE + _PLACES_CHARGE * np.log(np.maximum(self.length / fwhm, 4))

    def bends(self, spectrum: Spectrum) -> Mask:
        """Which peaks look like a bend in the baseline: far broader than most, or cut off."""
        position, fwhm = spectrum.peaks[:, POSITION], spectrum.peaks[:, FWHM]
        usual = np.sort(fwhm)[(len(fwhm) - 1) // 2] if len(fwhm) else 0.0
        low, high = spectrum.span
        cut = np.minimum(position - low, high - position) < fwhm / 2
        return np.asarray(cut | (fwhm > max(BROAD * self.length, _UNLIKE * usual)))

    def terms_charge(self, spectrum: Spectrum, terms: int) -> float:
        widest = spectrum.peaks[:, FWHM].max(initial=1e-9 * self.length)
        mimicking = max(terms - max(_MIMICS * self.length / widest, PLAIN_TERMS), 0)
        return float(_TERM_CHARGE * terms + _MIMIC_CHARGE * mimicking)

    def charge(self, spectrum: Spectrum) -> float:
        terms, widths = self.terms_charge(spectrum, len(spectrum.baseline)), spectrum.peaks[:, FWHM]
        if self.strict or not len(widths):
            return terms
        bends = np.count_nonzero(self.bends(spectrum))
        own_forms = bool(spectrum.shape.form) and FORM not in spectrum.common
        forms = len(spectrum) if own_forms else bool(spectrum.shape.form)
        peaks = _FIRST_CHARGE + self.peak_charge(widths).sum() + _BEND_CHARGE * bends
        return float(peaks + _FORM_CHARGE * forms + terms)

    def score(self, trial: Trial) -> float:
        return self.misfit(trial.cost) + self.charge(trial.spectrum)

    def trial_of(self, spectrum: Spectrum) -> Trial:
        """Any spectrum as it stands, however little the cells suit it."""
        return Trial(spectrum, self.signal.cost(spectrum, self.scatter.scale) - self.within)

    def gain(self, trial: Trial) -> float:
        """By how much a trial beats the best, all charges paid."""
        return self.score(self.best) - self.score(trial)

    def take(self, trial: Trial) -> bool:
        """Keep a trial if it is better."""
        if better := self.gain(trial) > 0:
            self.best = trial
        return better

    def solved(self, spectrum: Spectrum, steps: int = 40, goal: float = np.inf) -> Descent:
        self.signal.progress(0.0)
        return descend(spectrum, self.cells, _SETTLED * self.unit, steps, goal=goal)

    def whole(self, spectrum: Spectrum, goal: float = np.inf) -> Trial:
        """A trial that refits everything."""
        descent = self.solved(spectrum, goal=goal)
        return Trial(alive(descent.spectrum), descent.cost)

    def refit(self, steps: int = 40) -> Descent:
        """Bring the best to its minimum."""
        descent = self.solved(self.best.spectrum, steps)
        while len(left := alive(descent.spectrum)) < len(descent.spectrum):
            descent = self.solved(left, steps)
        self.best = Trial(descent.spectrum, descent.cost)
        return descent

    def changed(self, gone: list[int], new: Floats, goal: float) -> Trial:
        """A trial with `new` peaks for those `gone`. It ends if it cannot reach `goal`."""
        spectrum, cells = self.best.spectrum, self.cells
        peaks, stays = spectrum.peaks, np.ones(len(spectrum), bool)
        stays[gone] = False
        centres = np.vstack([peaks[gone], new])
        near = _neighbours(peaks, centres) | ~stays
        group = np.vstack([peaks[near], new])
        reach = (_WINGS_REACH if spectrum.shape.reach[1] > _WINGS_REACH else _TRIAL_REACH) * group[
            :, FWHM
        ]
        ends = (group[:, POSITION] - reach).min(), (group[:, POSITION] + reach).max()
        part = slice(*np.searchsorted(cells.x, ends))
        start, x = np.vstack([peaks[near & stays], new]), cells.x[part]
        mostly = len(x) > _MOSTLY * len(cells.x) and near.sum() >= _MOSTLY / 2 * len(near)
        if mostly or len(x) < _FEWEST_CELLS:
            return self.whole(spectrum.with_peaks(np.vstack([peaks[stays], new])), goal)
        self.signal.progress(0.0)
        others = spectrum.with_peaks(peaks[~near])
        rest = cells.y - others.signal(cells.x) - spectrum.baseline @ cells.basis(spectrum)
        local = Spectrum(spectrum.shape, start, np.empty(0), spectrum.span, spectrum.common)
        lower, upper = limits(local, cells)
        for column in spectrum.common if len(others) else ():
            held = slice(column * len(start), (column + 1) * len(start))
            lower[held] = upper[held] = peaks[0, column]
        outside = (rest - local.with_peaks(peaks[near]).signal(cells.x)) * cells.scale
        outside[part] = 0
        rows, goal = Rows(x, rest[part], cells.scale[part]), goal - float(outside @ outside)
        local = alive(descend(local, rows, _SETTLED * self.unit, 40, (lower, upper), goal).spectrum)
        residuals = (rest - local.signal(cells.x)) * cells.scale
        return Trial(others.plus(local.peaks), float(residuals @ residuals))

    def with_peak(self, height: float, position: float, fwhm: float) -> Iterator[Start]:
        """Ways to start a further peak: as it is, and by splitting the one that it lies on."""
        spectrum = self.best.spectrum
        peaks, at = spectrum.peaks, np.array([position])
        under = peaks[:, HEIGHT] * spectrum.profiles(at)[:, 0]
        near = np.abs(self.cells.x - position) <= max(fwhm, self.cells.spacing(at)[0])
        seen = np.abs(self.cells.y[near] - spectrum.value(self.cells.x[near])).max(initial=0.0)
        yield [], spectrum.new_peaks(min(height, max(2 * seen, under.sum() / 4)), position, fwhm)
        if (
            len(peaks)
            and abs(position - peaks[host := int(under.argmax()), POSITION])
            < _ON_HOST * peaks[host, FWHM]
        ):
            halves = np.tile(peaks[host], (2, 1))
            halves[:, HEIGHT] *= _HALF_HEIGHT
            halves[:, POSITION] += np.array([-_HALF_OFFSET, _HALF_OFFSET]) * peaks[host, FWHM]
            halves[:, FWHM] *= 1 if FWHM in spectrum.common else _HALF_WIDTH
            yield [host], halves

    def without_peak(self, at: int) -> Iterator[Start]:
        """Ways to start with one fewer: merged with the nearest, and simply left out."""
        spectrum = self.best.spectrum
        peaks = spectrum.peaks
        apart = np.abs(peaks[:, POSITION] - peaks[at, POSITION]) / (
            peaks[:, FWHM] + peaks[at, FWHM]
        )
        apart += np.abs(np.log(peaks[:, FWHM] / peaks[at, FWHM])) / 4
        apart[at] = np.inf
        if apart[other := int(apart.argmin())] < _MERGEABLE:
            pair = peaks[[at, other]]
            areas = pair[:, HEIGHT] * pair[:, FWHM] + 1e-300
            merged = areas / areas.sum() @ pair
            if FWHM not in spectrum.common:
                offsets = FWHM_PER_SIGMA * (pair[:, POSITION] - merged[POSITION])
                squares = pair[:, FWHM] ** 2 + offsets**2
                merged[FWHM] = (areas / areas.sum() @ squares) ** 0.5
            merged[HEIGHT] = areas.sum() / merged[FWHM]
            yield [at, other], merged[None]
        yield [at], peaks[:0]

    def clarities(self, descent: Descent) -> Floats:
        """Each height's square over its variance: Wald's estimate of what the peak is worth."""
        root = inverse_root(descent)[: len(descent.spectrum)]
        variances = np.vecdot(root, root) * self.unit
        return np.asarray(descent.spectrum.peaks[:, HEIGHT] ** 2 / (variances + 1e-300))


def _neighbours(peaks: Floats, centres: Floats) -> Mask:
    distances = np.abs(peaks[:, POSITION, None] - centres[:, POSITION])
    return np.asarray(
        (distances < _NEIGHBOURHOOD * (peaks[:, FWHM, None] + centres[:, FWHM])).any(1)
    )
