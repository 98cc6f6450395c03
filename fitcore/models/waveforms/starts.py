"""Starts for the waveforms, from one shared frequency.

Each shape starts from a grid over its own parameters, at the phase of the fundamental. The grid is
screened on a sample, and the best few are refined there.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.formula import Formula, parse_formula
from fitcore.models.curve import Curve
from fitcore.models.formula.constraints import constrained_curve
from fitcore.models.waveforms.forms import HARMONICS, MAX_HARMONICS, WAVES, harmonic_formula
from fitcore.models.waveforms.harmonics import (
    MANY_ROWS,
    Signal,
    chosen_harmonics,
    find_frequencies,
    most_harmonics,
)
from fitcore.progress import Progress
from fitcore.sampling import scattered_rows
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import screen
from fitcore.solvers.nonlinear.multistart import Stage
from fitcore.solvers.search.sample import variation

_START_ROWS = 3000  # Enough to place a wave that is a fifth of its noise.
_SCREEN = Stage(keep=6)
# If the grid leaves this share of the variation, other frequencies are tried.
_WRONG_FREQUENCY = 0.2
_LAST_REACH = 0.05  # In cycles over the span: more harmonics move the best frequency no further.


def sampled(data: Dataset, size: int = _START_ROWS) -> Dataset:
    if len(data) <= size:
        return data
    return data.take(np.arange(len(data))[data.order][scattered_rows(len(data), size)])


def despiked(data: Dataset) -> Dataset:
    """With spikes cut down, so that they cannot capture the start of a robust fit."""
    low, high = np.quantile(data.y, [0.1, 0.9])
    margin = (high - low) / 2 or np.inf
    return replace(data, y=np.clip(data.y, low - margin, high + margin))


def _origin(low: float, high: float) -> float:
    """Zero, unless the data are so far from it that a phase there would mean nothing."""
    if max(low, -high) <= high - low:
        return 0.0
    return round(low, 2 - math.floor(math.log10(high - low)))


class Starts:
    """What all the shapes share: the origin of time, and the likely frequencies, best first.

    `clear_line` holds the strongest frequency in the spectrum, if that is more than noise.
    `validation` has the held-out RMSE behind the latest number of harmonics.
    """

    def __init__(
        self, data: Dataset, period: float | None, harmonics: int | None, progress: Progress
    ) -> None:
        self.harmonics, self.origin = harmonics, _origin(*data.x_range)
        sign = "-" if self.origin > 0 else "+"
        self.time = f"(x {sign} {abs(self.origin):.15g})" if self.origin else "x"
        self.fixed = {} if period is None else {"f": 1 / period}
        self.few, self.frequencies = sampled(data), list(self.fixed.values())
        self.clear_line: list[float] = []
        self.validation: tuple[float, ...] = ()
        if period is None:
            lines, clear = self._signal(data).lines()
            self.frequencies = find_frequencies(lines, self._signal(self.few), progress)
            self.clear_line = lines[: int(clear)].tolist()

    def _signal(self, data: Dataset) -> Signal:
        order, weights = data.order, data.inverse_sigma
        y = data.y[order] - data.y.mean()
        inverse_sigma = None if weights is None else weights[order] / weights.max()
        return Signal(data.x[order] - self.origin, y / (np.abs(y).max() or 1.0), inverse_sigma)

    def of(
        self, shape: str, data: Dataset, few: Dataset, frequencies: Sequence[float] = ()
    ) -> tuple[Formula, Curve]:
        """The shape, started on `few` of the points. All of them count the harmonics."""
        frequencies = frequencies or self.frequencies
        if shape != HARMONICS:
            formula = parse_formula(WAVES[shape].formula(self.time))
            curve = constrained_curve(formula, None, WAVES[shape].bounds, self.fixed)[0]
            return formula, curve.moved(self._from_grid(shape, curve, few, frequencies))
        count, frequency = self._harmonics(data, frequencies[0])
        formula = parse_formula(harmonic_formula(count, self.time))
        curve = constrained_curve(formula, None, None, self.fixed)[0]
        start = np.array([[frequency * (name == "f") for name in curve.free]])
        return formula, curve.moved(screen(curve.problem(few), start).values[0])

    def _harmonics(self, data: Dataset, frequency: float) -> tuple[int, float]:
        """Their number, and the frequency at which they fit best."""
        signal = self._signal(data)
        most = max(most_harmonics(len(data), MAX_HARMONICS), self.harmonics or 1)
        for again in (False, True):
            errors = signal.held_out_squares(frequency, most)
            count = self.harmonics or chosen_harmonics(errors, len(data))
            if self.fixed or again or len(data) > MANY_ROWS:
                break
            frequency = signal.refined(frequency, count, _LAST_REACH)
        size = np.abs(data.y - data.y.mean()).max()
        size *= 1 if data.inverse_sigma is None else data.inverse_sigma.max()
        self.validation = tuple((size * np.sqrt(errors[np.isfinite(errors)] / len(data))).tolist())
        return count, frequency

    def _from_grid(
        self, shape: str, curve: Curve, few: Dataset, frequencies: Sequence[float]
    ) -> Floats:
        wave, problem, signal = WAVES[shape], curve.problem(few), self._signal(few)

        def grid(frequency: float) -> Floats:
            trials = wave.trials(signal.phase(frequency), signal.span)
            return np.array(
                [[{"f": frequency, **t}.get(n, 0.0) for n in curve.free] for t in trials]
            )

        first, *others = frequencies
        best = _SCREEN.run(problem, starts := grid(first))
        if best.cost.min(initial=np.inf) > _WRONG_FREQUENCY * variation(problem):
            best = _SCREEN.run(problem, np.vstack([best.values, *map(grid, others)]))
        if not problem.structure.jumps:
            best = Stage(12, 1e-2 / len(problem)).run(problem, best.values)
        return np.asarray((best.values if best.cost.size else starts)[0])
