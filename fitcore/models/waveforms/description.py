"""The description of a waveform."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from fitcore.axis import seconds_assumed
from fitcore.figures.periodic import (
    folded_figure,
    spectrum_figure,
    validation_figure,
    waveform_figure,
)
from fitcore.models.description import describe_fit
from fitcore.models.measures import with_measures
from fitcore.models.waveforms.forms import TITLES, meanings
from fitcore.results.description import Cell, Chart, Description, Grid, Precise, with_meanings

if TYPE_CHECKING:
    from fitcore.models.waveforms.result import WaveformFit

_MOST_TYPESET_HARMONICS = 3


def describe_waveform(fit: WaveformFit, level: float) -> Description:
    base = describe_fit(fit, level, waveform_figure)
    if base.failed:
        return base
    base = with_measures(with_meanings(base, meanings(fit.params)), fit.measures_at(level))
    chosen = len(fit.candidates) > 1
    conventions = f"The phase is that of a sine at x = {fit.origin:.15g}."
    conventions += " x has no unit, and is taken as seconds." * seconds_assumed(fit.data.x_axis)
    return replace(
        base,
        title=_title(fit),
        remark=conventions,
        equation=base.equation if (fit.harmonics or 0) <= _MOST_TYPESET_HARMONICS else None,
        facts=[*base.facts, ("Conventions", conventions)],
        grids=[*base.grids, _tried(fit)] if chosen else base.grids,
        values={"shape": fit.shape, **base.values},
        method="The shape was chosen by the Bayesian information criterion. " * chosen
        + base.method,
        charts=[base.charts[0], *_charts(fit), *base.charts[1:]],
    )


def _title(fit: WaveformFit) -> str:
    if count := fit.harmonics:
        return f"Sum of {count} harmonics" if count > 1 else "One harmonic"
    falling = fit.shape == "sawtooth" and fit.params["A"] < 0
    return "Falling sawtooth wave" if falling else f"{TITLES[fit.shape]} wave"


def _tried(fit: WaveformFit) -> Grid:
    rows: list[list[Cell]] = [
        [TITLES[tried.shape], tried.parameters, Precise.to(4, tried.rmse), round(tried.excess, 1)]
        for tried in fit.candidates
    ]
    title, headers = "Shapes tried", ("Shape", "Parameters", "RMSE", "BIC over best")
    caption = "BIC charges for each parameter. Under 2 is a tie, and over 10 is decisive."
    return Grid("shapes", title, headers, rows, title, caption)


def _charts(fit: WaveformFit) -> Iterator[Chart]:
    folding = "Every cycle, laid over the first. A wrong period smears the points sideways."
    folding += " The decay is taken out." * ("tau" in fit.params)
    choice = "Unless you give their number, the fewest that predict as well as any are used."
    for title, draw, caption in [
        ("Spectrum", spectrum_figure, "The size of the sine at each frequency."),
        ("One period", folded_figure, folding),
        *[("Harmonics", validation_figure, choice)] * bool(fit.validation),
    ]:
        yield Chart(title, title, partial(draw, fit), tab=title, caption=caption)
