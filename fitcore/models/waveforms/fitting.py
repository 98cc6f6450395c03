"""Periodic signals: one period for all shapes, a fit of each, and the best of them."""

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError
from fitcore.models.assemble import checked_loss
from fitcore.models.fit import Fit
from fitcore.models.polynomial.fitting import single_variable
from fitcore.models.waveforms.candidates import FEWEST_POINTS, WaveFitter, cycles_of
from fitcore.models.waveforms.forms import HARMONICS, MAX_HARMONICS, TITLES, checked_shape
from fitcore.models.waveforms.harmonics import FEWEST_CYCLES, MANY_ROWS
from fitcore.models.waveforms.ranking import is_chance, ranked
from fitcore.models.waveforms.result import TriedShape, WaveformFit
from fitcore.models.waveforms.starts import Starts, despiked, sampled
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.statistics.criteria import tied_with_lowest
from fitcore.statistics.findings import Finding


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
    noise: str = "auto",
    trials: Any = None,
    loss: str | None = None,
    progress: Progress = silent,
) -> WaveformFit:
    """Fit a periodic signal. With no `shape`, all are fitted, and the lowest BIC decides.

    The shapes are "sine", "triangle", "square", "sawtooth", "pulse", "trapezoid", "damped_sine" and
    "harmonics", whose number is chosen by validation unless it is given. A `period` is held fixed.
    """
    shape, loss = checked_shape(shape), checked_loss(loss)
    data = single_variable(
        make_dataset(
            x, y, sigma=sigma, weights=weights, x_sigma=x_sigma, noise=noise, trials=trials
        )
    )
    _check(data, shape, period, harmonics)
    shapes = [shape] if shape else list(TITLES) if harmonics is None else [HARMONICS]
    sample, many = sampled(data, MANY_ROWS), len(data) >= MANY_ROWS
    searching, comparing, finishing = (part_of(progress, step, 3) for step in range(3))
    with np.errstate(all="ignore"):
        starts = Starts(despiked(data) if loss else data, period, harmonics, searching)
        fitter = WaveFitter(starts, loss)
        fits = fitter.compared(shapes, sample, comparing)
        candidates = ranked(fits)
        fit = fits[best := candidates[0].shape]
        if many and is_chance(fit):
            # The sample shows no shape, so the simplest goes on to all the points.
            fit = fits[best := shapes[0]]
            candidates = ranked({best: fit})
        elif shape and shape != HARMONICS:
            fit = fitter.searched(shape, fit, part_of(finishing, 0, 2))
        if many:
            fit = fitter.extended(best, fit, data, part_of(finishing, 1, 2))
        by_chance = is_chance(fit)
        findings = (*fit.estimate.findings, *_notices(fit, candidates[1:], by_chance))
    return WaveformFit(
        fit.formula,
        fit.data,
        fit.curve,
        fit.curve_unit_covariance,
        replace(fit.estimate, findings=findings),
        shape=best,
        origin=starts.origin,
        candidates=candidates,
        by_chance=by_chance,
        validation=starts.validation if best == HARMONICS else (),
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


def _notices(fit: Fit, others: Sequence[TriedShape], by_chance: bool) -> Iterator[Notice]:
    if tied := [TITLES[c.shape].lower() for c in others if tied_with_lowest(abs(c.excess))]:
        message = f"These data cannot tell this shape from: {listed(tied)}."
        yield Notice("shapes_tied", message)
    if by_chance and not fit.checks.no_better_than_constant:
        message = (
            "No wave stands out: among so many frequencies and shapes, one fits this well by "
            "chance. Check that the right columns are chosen, or give the period."
        )
        yield Notice(Finding.NO_BETTER_THAN_CONSTANT.value, message, "warning")
    if "f" in fit.curve.free and cycles_of(fit) < FEWEST_CYCLES:
        message = (
            "The data hold less than one and a half cycles, so nothing shows that they repeat. "
            "Record a longer trace, or give the period."
        )
        yield Notice("few_cycles", message, "warning")
