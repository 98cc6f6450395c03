"""A fit of each waveform, and of the best one to all the points.

Many rows are compared on a sample, and there only the shapes that come near the best are solved in
full. The winner's values then start its fit to all the rows.
"""

from dataclasses import dataclass

import numpy as np

from fitcore.arrays import Mask
from fitcore.dataset import Dataset
from fitcore.models.assemble import finish
from fitcore.models.fit import Fit
from fitcore.models.formula.fitting import fit_formula
from fitcore.models.waveforms.descent import approached, descended, unmoved
from fitcore.models.waveforms.forms import HARMONICS, WAVES
from fitcore.models.waveforms.harmonics import FEWEST_CYCLES, MANY_ROWS
from fitcore.models.waveforms.ranking import OUTLIER_SIGMAS, better, is_chance
from fitcore.models.waveforms.starts import Starts, despiked, sampled
from fitcore.progress import Progress, part_of

FEWEST_POINTS = 6
_WRONG_START = 0.1  # If the fit leaves this share, the general search is tried.
# A rough fit is short of its minimum by less than this share of what the best one explains.
_IN_CONTENTION = 0.005
_FAINT_START_ROWS = 100_000  # Enough to place a wave that is a thirtieth of its noise.


@dataclass(frozen=True, eq=False)
class WaveFitter:
    starts: Starts
    loss: str | None

    def compared(self, shapes: list[str], data: Dataset, progress: Progress) -> dict[str, Fit]:
        """A fit of each shape. Among many rows, those that are far behind are left rough."""
        starts, choosing = self.starts, len(shapes) > 1
        if choosing and not starts.fixed and starts.frequencies[0] * np.ptp(data.x) < 1:
            # Harmonics of a period that is longer than the data can follow any curve at all.
            shapes = [shape for shape in shapes if shape != HARMONICS]
        rough = choosing and len(data) >= MANY_ROWS and not self.loss
        fits = {
            shape: self._fit(shape, data, part_of(progress, done, len(shapes) + 1), rough)
            for done, shape in enumerate(shapes)
        }
        if rough and not is_chance(leader := min(fits.values(), key=_deviance)):
            limit = _deviance(leader) + _IN_CONTENTION * (leader.total_squares - _deviance(leader))
            last = part_of(progress, len(shapes), len(shapes) + 1)
            for shape, fit in fits.items():
                if shape != HARMONICS and (fit is leader or _deviance(fit) < limit):
                    solved = descended(shape, fit.curve, starts.origin, data, last)
                    fits[shape] = finish(fit.formula, data, solved, progress=last)
        if "sine" in fits and HARMONICS in fits and "a2" not in fits[HARMONICS].params:
            del fits[HARMONICS]
        return fits

    def _fit(self, shape: str, data: Dataset, progress: Progress, rough: bool = False) -> Fit:
        def fitted(points: Dataset, few: Dataset) -> Fit:
            progress(0)
            formula, curve = self.starts.of(shape, points, few)
            if rough and shape != HARMONICS:
                solved = approached(shape, curve, points, progress)
            else:
                solved = descended(shape, curve, self.starts.origin, points, progress)
            if points is not data:
                solved = curve.solved(curve.problem(data), solved.solution)
            return finish(formula, data, solved, self.loss, progress=progress)

        if not self.loss:
            return fitted(data, self.starts.few)
        fit = fitted(cut := despiked(data), sampled(cut))
        # Even clipped spikes bend the start, and a loss then takes the misfit points for outliers.
        level = _within_levels(fit)
        if level.all() or level.sum() < FEWEST_POINTS or shape == HARMONICS:
            return fit
        return better(fitted(cut := data.take(level), sampled(cut)), fit)

    def searched(self, shape: str, fit: Fit, progress: Progress) -> Fit:
        """The fit or, if it leaves much unexplained, a better one from the general search."""
        weights = fit.estimate.robustness.weights if fit.estimate.robustness else 1.0
        left, explained = np.var(fit.residuals * weights), np.var(fit.data.y - fit.residuals)
        # Many rows over several cycles leave no doubt of the frequency or the phase.
        certain = len(fit.data) >= MANY_ROWS and cycles_of(fit) >= FEWEST_CYCLES
        if fit.converged and (certain or left < _WRONG_START * explained):
            return fit
        other = fit_formula(
            fit.formula.text,
            fit.data,
            bounds=WAVES[shape].bounds,
            fixed=self.starts.fixed,
            loss=self.loss,
            progress=progress,
        )
        return better(fit, other)

    def extended(self, shape: str, fit: Fit, data: Dataset, progress: Progress) -> Fit:
        """The fit of a sample, carried over to all the points."""
        if self.loss:
            return self._fit(shape, data, progress)
        starts, formula, curve, by_chance = self.starts, fit.formula, fit.curve, is_chance(fit)
        if faint := by_chance and bool(starts.clear_line):
            few = sampled(data, _FAINT_START_ROWS)
            formula, curve = starts.of(shape, data, few, starts.clear_line)
        elif by_chance or not (fit.converged or cycles_of(fit) >= FEWEST_CYCLES):
            # There is nothing to refine, and a descent would wander for minutes.
            return finish(formula, data, unmoved(curve, data, fit.converged), progress=progress)
        elif shape == HARMONICS:
            formula, curve = starts.of(shape, data, starts.few, [abs(fit.params["f"])])
        if faint and shape == "sine":
            # The usual descent begins on a sample, where this wave is lost in the noise.
            solved = approached(shape, curve, data, progress)
        else:
            solved = descended(shape, curve, starts.origin, data, progress)
        return finish(formula, data, solved, progress=progress)


def cycles_of(fit: Fit) -> float:
    low, high = fit.data.x_range
    return abs(fit.params["f"]) * (high - low)


def _deviance(fit: Fit) -> float:
    return float(np.nan_to_num(fit.estimate.deviance, nan=np.inf))


def _within_levels(fit: Fit) -> Mask:
    """The points that some part of the wave could explain."""
    y, fitted = fit.data.y, fit.data.y - fit.residuals
    margin = OUTLIER_SIGMAS * fit.noise_at({"x": fit.data.x})
    return np.asarray((fitted.min() - margin <= y) & (y <= fitted.max() + margin))
