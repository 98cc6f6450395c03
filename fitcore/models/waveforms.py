"""Periodic signals: one period for all shapes, a fit of each, and the best of them."""

import math
import numbers
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError
from fitcore.formula import parse_formula
from fitcore.models.constraints import constrained_curve
from fitcore.models.finish import checked_loss, finish
from fitcore.models.formula import fit_formula
from fitcore.models.polynomial import single_variable
from fitcore.models.waves import (
    HARMONICS,
    MAX_HARMONICS,
    TITLES,
    WAVES,
    checked_shape,
    harmonic_formula,
)
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.results.curve import Curve
from fitcore.results.estimate import information_criteria
from fitcore.results.fit import Fit
from fitcore.solvers.harmonics import Signal, chosen_harmonics, find_frequencies, most_harmonics
from fitcore.solvers.local import scattered_rows
from fitcore.solvers.swarm import Swarm, improve, screen

FEWEST_POINTS = 6
COMPARED_ROWS = 20_000
_START_ROWS = 3000
_FOLLOWED = 6
_TIED_BIC = 2.0


@dataclass(frozen=True)
class Candidate:
    """A shape that was tried. `excess` is its BIC less that of the best."""

    shape: str
    parameters: int
    rmse: float
    excess: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WaveformFit(Fit):
    """The phase is that at x = `origin`. `candidates` are the shapes tried, best first.

    For a sum of harmonics, `validation` has the held-out RMSE with 1, 2, ... of them.
    """

    shape: str
    origin: float
    candidates: tuple[Candidate, ...]
    validation: tuple[float, ...] = ()

    @property
    def harmonics(self) -> int | None:
        return len(self.params) // 2 - 1 if self.shape == HARMONICS else None

    @property
    def frequency(self) -> float:
        """In cycles per unit of x."""
        return self.params["f"]

    @property
    def period(self) -> float:
        return 1 / self.frequency

    @property
    def measures(self) -> dict[str, Any]:
        """Amplitude, frequency, period, phase, offset and symmetry, with errors and units."""
        from fitcore.analysis.measures import wave_measures

        return wave_measures(self)


def fit_waveform(
    x: Any,
    y: Any = None,
    shape: str | None = None,
    *,
    period: float | None = None,
    harmonics: int | None = None,
    sigma: Any = None,
    weights: Any = None,
    x_sigma: Any = None,
    loss: str | None = None,
    progress: Progress = silent,
) -> WaveformFit:
    """Fit a periodic signal. With no `shape`, all are fitted, and the lowest BIC decides.

    The shapes are "sine", "triangle", "square", "sawtooth", "pulse", "trapezoid", "damped_sine" and
    "harmonics", whose number is chosen by validation unless it is given. A `period` is held fixed.
    """
    shape, loss = checked_shape(shape), checked_loss(loss)
    data = single_variable(make_dataset(x, y, sigma=sigma, weights=weights, x_sigma=x_sigma))
    _check(data, shape, period, harmonics)
    shapes = [shape] if shape else list(TITLES) if harmonics is None else [HARMONICS]
    steps = len(shapes) + 2
    with np.errstate(all="ignore"):
        bench = _Bench(data, period, harmonics, loss, part_of(progress, 0, steps))
        sample = _sample(data, COMPARED_ROWS) if len(shapes) > 1 else data
        fits = {
            name: bench.fit(name, sample, part_of(progress, done, steps))
            for done, name in enumerate(shapes, 1)
        }
        if len(fits) > 1 and len(fits[HARMONICS].params) == len(fits["sine"].params):
            del fits[HARMONICS]
        candidates = _ranked(fits)
        best, progress = candidates[0].shape, part_of(progress, steps - 1, steps)
        fit = fits[best] if sample is data else bench.fit(best, data, progress)
        if shape and shape != HARMONICS:
            fit = bench.searched(shape, fit, progress)
    findings = (*fit.estimate.findings, *_notices(fit, candidates))
    return WaveformFit(
        fit.formula,
        fit.data,
        fit.curve,
        fit.curve_unit_spread,
        replace(fit.estimate, findings=findings),
        shape=best,
        origin=bench.origin,
        candidates=candidates,
        validation=bench.validation if best == HARMONICS else (),
    )


def _check(data: Dataset, shape: str | None, period: Any, harmonics: Any) -> None:
    if len(data) < FEWEST_POINTS:
        raise InputError(
            f"A waveform needs at least {FEWEST_POINTS} points, and there are {len(data)}."
        )
    data.require_spread()
    if not np.ptp(data.y):
        raise InputError(f"{data.y_axis.name} is constant, so there is no wave. Check the columns.")
    if period is not None and not (isinstance(period, numbers.Real) and 0 < float(period) < np.inf):
        raise InputError(f"The period is {period!r}. Give a number above 0, in the units of x.")
    if harmonics is None:
        return
    if shape not in (None, HARMONICS):
        raise InputError(f"A number of harmonics goes with the shape 'harmonics', not {shape!r}.")
    most = min(MAX_HARMONICS, (len(data) - 2) // 2)
    if not (isinstance(harmonics, numbers.Integral) and 1 <= int(harmonics) <= most):
        raise InputError(
            f"The number of harmonics is {harmonics!r}. Give a whole number from 1 to {most}."
        )


def _sample(data: Dataset, size: int) -> Dataset:
    if len(data) <= size:
        return data
    return data.take(np.arange(len(data))[data.order][scattered_rows(len(data), size)])


def _origin(low: float, high: float) -> float:
    """Zero, unless the data are so far from it that a phase there would mean nothing."""
    if max(low, -high) <= high - low:
        return 0.0
    return round(low, 2 - math.floor(math.log10(high - low)))


def _tamed(y: Floats) -> Floats:
    """With spikes cut down, so that they cannot capture the start of a robust fit."""
    low, high = np.quantile(y, [0.1, 0.9])
    return np.clip(y, 1.5 * low - high / 2, 1.5 * high - low / 2) if low < high else y


class _Bench:
    """What the fits of all the shapes share: the origin of time and the frequency."""

    def __init__(
        self,
        data: Dataset,
        period: float | None,
        harmonics: int | None,
        loss: str | None,
        progress: Progress,
    ) -> None:
        self.harmonics, self.loss = harmonics, loss
        self.origin = _origin(*data.x_range)
        sign = "-" if self.origin > 0 else "+"
        self.time = f"(x {sign} {abs(self.origin):.15g})" if self.origin else "x"
        self.fixed = {} if period is None else {"f": 1 / period}
        self.few = self._calm(_sample(data, _START_ROWS))
        self.signal = self._signal(self.few)
        self.frequencies = list(self.fixed.values()) or find_frequencies(
            self._signal(self._calm(data)), self.signal, progress
        )
        self.validation: tuple[float, ...] = ()

    def _calm(self, data: Dataset) -> Dataset:
        return replace(data, y=_tamed(data.y)) if self.loss else data

    def _signal(self, data: Dataset) -> Signal:
        order, scale = data.order, data.scale
        y = data.y[order] - data.y.mean()
        scale = None if scale is None else scale[order] / scale.max()
        return Signal(data.x[order] - self.origin, y / (np.abs(y).max() or 1.0), scale)

    def fit(self, shape: str, data: Dataset, progress: Progress) -> Fit:
        progress(0)
        calm = self._calm(data)
        if shape == HARMONICS:
            count, frequency = self._harmonics(calm)
            formula = parse_formula(harmonic_formula(count, self.time))
            curve = constrained_curve(formula, None, None, self.fixed)[0]
            starts = np.array([[frequency * (name == "f") for name in curve.free]])
            start = screen(curve.problem(self.few), starts).values[0]
        else:
            formula = parse_formula(WAVES[shape].formula(self.time))
            curve = constrained_curve(formula, None, WAVES[shape].bounds, self.fixed)[0]
            start = self._start(shape, curve)
        solved = curve.moved(start).refit(calm, progress)
        if (values := _conventional(shape, solved.curve)) is not None:
            solved = curve.moved(values).refit(calm, progress)
        if self.loss:
            solved = curve.solved(curve.problem(data), solved.solution)
        return finish(formula, data, solved, self.loss, progress=progress)

    def _harmonics(self, data: Dataset) -> tuple[int, float]:
        """Their number, and the frequency at which they fit best."""
        signal, frequency = self._signal(data), self.frequencies[0]
        most = max(most_harmonics(len(data), MAX_HARMONICS), self.harmonics or 1)
        for again in (False, True):
            errors = signal.held_out_squares(frequency, most)
            count = self.harmonics or chosen_harmonics(errors, len(data))
            if self.fixed or again or len(data) > COMPARED_ROWS:
                break
            frequency = signal.refined(frequency, count, 0.05)
        size = np.abs(data.y - data.y.mean()).max() * (
            1 if data.scale is None else data.scale.max()
        )
        self.validation = tuple((size * np.sqrt(errors[np.isfinite(errors)] / len(data))).tolist())
        return count, frequency

    def _start(self, shape: str, curve: Curve) -> Floats:
        """The best of a grid over the shape's own parameters, at the fundamental's phase."""
        wave, problem = WAVES[shape], curve.problem(self.few)

        def screened(frequency: float) -> Swarm:
            phase = self.signal.phase(frequency)
            trials = [{"f": frequency, **trial} for trial in wave.trials(phase, self.signal.span)]
            starts = [[trial.get(name, 0.0) for name in curve.free] for trial in trials]
            return screen(problem, np.array(starts))

        first, *others = self.frequencies
        outcome = screened(first)
        if outcome.cost.min() > 0.2 * problem.weighted(problem.y - problem.y.mean()).var() * len(
            problem
        ):
            outcome = reduce(Swarm.joined, map(screened, others), outcome)
        outcome = outcome.take(np.argsort(outcome.cost)[:_FOLLOWED])
        if not problem.structure.jumps:
            outcome = improve(problem, outcome.values, 12, 1e-2 / len(problem))
        return np.asarray(outcome.values[np.argmin(outcome.cost)])

    def searched(self, shape: str, fit: Fit, progress: Progress) -> Fit:
        """The fit or, if it leaves much unexplained, a better one from the general search."""
        if fit.converged and fit.r_squared > 0.9:
            return fit
        other = fit_formula(
            fit.formula.text,
            fit.data,
            bounds=WAVES[shape].bounds,
            fixed=self.fixed,
            loss=self.loss,
            progress=progress,
        )
        ranked = _ranked({"first": fit, "other": other})
        return other if ranked[0].shape == "other" and ranked[1].excess > _TIED_BIC else fit


def _conventional(shape: str, curve: Curve) -> Floats | None:
    """The same wave with A above 0 and its phase within ±π; None if it has that form already.

    A falling sawtooth has no other form than a negative A.
    """
    now = dict(zip(curve.free, curve.values.tolist(), strict=True))
    if shape == HARMONICS or not np.isfinite(curve.values).all():
        return None
    new = dict(now)
    if now["A"] < 0 and shape != "sawtooth":
        new |= {"A": -now["A"], "phi": now["phi"] + np.pi}
        new |= {share: 1 - now[share] for share in ("d", "s") if share in now}
    if "r" in new and (short := min(new["d"], 1 - new["d"])) < new["r"]:
        # Edges that meet before they reach their level belong to a lower trapezoid with no top.
        rise = (short + new["r"]) / 2
        side, height = math.copysign(1, 0.5 - new["d"]), new["A"] * rise / new["r"]
        new |= {"c": new["c"] - side * (new["A"] - height), "A": height}
        new |= {"d": 0.5 - side * (0.5 - rise), "r": 0.9 * rise}
    new["phi"] = math.remainder(new["phi"], 2 * np.pi)
    return None if new == now else np.array(list(new.values()))


def _ranked(fits: dict[str, Fit]) -> tuple[Candidate, ...]:
    """By BIC. A fit that is no result, or is not fixed by the data, comes after those that are."""
    noise = min(fit.estimate.noise for fit in fits.values())

    def bic(fit: Fit) -> float:
        estimate, count = fit.estimate, len(fit.data)
        size = len(fit.curve.free)
        if estimate.robustness:
            capped = np.minimum((estimate.weighted_residuals / noise) ** 2, 16)
            return information_criteria(float(capped.sum()), count, size, True)[1]
        rss = max(fit.rss / fit.total_squares, 1e-20)
        return information_criteria(rss, count, size, False)[1]

    scores = {name: float(np.nan_to_num(bic(fit), nan=np.inf)) for name, fit in fits.items()}
    order = sorted(fits, key=lambda name: (not fits[name].converged, scores[name]))
    return tuple(
        Candidate(
            name, len(fits[name].curve.free), fits[name].rmse, scores[name] - scores[order[0]]
        )
        for name in order
    )


def _notices(fit: Fit, candidates: tuple[Candidate, ...]) -> list[Notice]:
    notices = []
    if tied := [TITLES[c.shape].lower() for c in candidates[1:] if abs(c.excess) < _TIED_BIC]:
        message = f"These data cannot tell this shape from: {listed(tied)}."
        notices.append(Notice("shapes_tied", message))
    low, high = fit.data.x_range
    if "f" in fit.curve.free and abs(fit.params["f"]) * (high - low) < 1.5:
        message = (
            "The data hold less than one and a half cycles, so nothing shows that they repeat. "
            "Record a longer trace, or give the period."
        )
        notices.append(Notice("few_cycles", message, "warning"))
    return notices
