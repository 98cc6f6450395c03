"""A waveform's spectrum, and its points folded onto one period."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.axis import Axis
from fitcore.errors import InputError
from fitcore.figures.base import (
    BLUE,
    ORANGE,
    Figure,
    axis_layout,
    band,
    line,
    make_figure,
    markers,
    placed,
    translucent,
)
from fitcore.figures.curves import MAX_CURVE_POINTS, curve_line
from fitcore.figures.fit import fit_figure
from fitcore.figures.points import data_points
from fitcore.figures.thinning import MAX_DRAWN
from fitcore.results.units import frequency_unit, prefixed
from fitcore.solvers.search.spectrum import periodogram

if TYPE_CHECKING:
    from fitcore.models.waveforms.result import WaveformFit

_SHOWN_HARMONICS = 12
_FEW_CYCLES = 30
_MOST_DECAY = 3  # In decay times: past this, undoing the decay would only magnify noise.
# Each cycle needs about 24 points to look smooth when it is zoomed in on.
_MOST_DRAWN_CYCLES = MAX_CURVE_POINTS // 24


def waveform_figure(fit: WaveformFit, **options: Any) -> Figure:
    """As for any fit. Many cycles get a fine line, and too many the band that they sweep."""
    low, high = fit.data.x_range
    cycles = (high - low) * fit.frequency
    if fit.failed or not cycles > _FEW_CYCLES:
        return fit_figure(fit, **options)
    if cycles <= _MOST_DRAWN_CYCLES:
        figure = fit_figure(fit, **options)
        for trace in figure.data:
            if trace.mode == "lines" and trace.line.width:
                trace.line.width = 0.8
        return figure
    options |= {"confidence": False, "prediction": False}
    figure = fit_figure(fit, **options)
    x = np.linspace(low, high - fit.period, 60)
    swept = fit.predict(x[:, None] + np.linspace(0, fit.period, 500))
    lowest, highest = (placed(fit.data.y_axis, end) for end in (swept.min(1), swept.max(1)))
    name = f"Range of the fit ({cycles:,.0f} cycles)"
    sweep = band(placed(fit.data.x_axis, x), lowest, highest, name, translucent(ORANGE, 0.25))
    points = [trace.to_plotly_json() for trace in figure.data if trace.mode == "markers"]
    return make_figure([*sweep, *points], **figure.layout.to_plotly_json())


def spectrum_figure(fit: WaveformFit) -> Figure:
    """The amplitude at each frequency, with the fitted frequency and its multiples marked."""
    data, order = fit.data, fit.data.order
    spectrum = periodogram(data.x[order], data.y[order])
    cycles = spectrum.frequency / (2 * np.pi)
    most = max(_SHOWN_HARMONICS, fit.harmonics or 0)
    highest = max((most + 0.5) * fit.frequency, 2 * cycles[spectrum.amplitude.argmax()])
    drawn = _peaks_kept(spectrum.amplitude[: max(3, np.searchsorted(cycles, highest))])
    factor, unit = frequency_unit(data.x_axis)
    divisor, unit = prefixed(fit.frequency * factor, unit)
    traces = [line(cycles[drawn] * factor / divisor, spectrum.amplitude[drawn], "Data", BLUE)]
    traces[0]["line"]["width"] = 1.2
    if not fit.failed:
        lines = fit.frequency * np.arange(1, most + 1)
        lines = lines[lines <= cycles[-1]]
        heights = np.interp(lines, cycles, spectrum.amplitude)
        name = "Fitted frequency and its multiples"
        traces.append(markers(lines * factor / divisor, heights, name, ORANGE, "diamond"))
    return make_figure(
        traces,
        height=340,
        xaxis=axis_layout(Axis("Frequency", unit)),
        yaxis=axis_layout(replace(data.y_axis, name="Amplitude", origin=None), rangemode="tozero"),
    )


def _peaks_kept(amplitude: Floats) -> Ints:
    """The highest entry of each stretch."""
    width = -(-len(amplitude) // MAX_DRAWN)
    stretches = np.pad(amplitude, (0, -len(amplitude) % width)).reshape(-1, width)
    return np.asarray(stretches.argmax(axis=1) + width * np.arange(len(stretches)))


def folded_figure(fit: WaveformFit) -> Figure:
    """Every cycle over the first. A damped sine's points have their decay taken out."""
    data, params = fit.data, fit.params

    def undamped(x: Floats, y: Floats) -> Floats:
        if "tau" not in params:
            return y
        decay = np.clip((x - data.x_range[0]) / params["tau"], -50, 50)
        magnified = params["c"] + (y - params["c"]) * np.exp(decay)
        return np.where(decay - decay.min() < _MOST_DECAY, magnified, np.nan)

    first = np.floor((data.x_range[0] - fit.origin) * fit.frequency)

    def one_cycle(shares: Floats) -> Floats:
        x = fit.origin + (first + shares) * fit.period
        return undamped(x, fit.predict(x))

    axis = Axis("Share of the period", percent=True)
    shares = (data.x - fit.origin) * fit.frequency % 1
    folded = replace(
        data, variables={"x": shares}, y=undamped(data.x, data.y), axes={"x": axis}, x_sigma=None
    )
    folded = folded.take(np.isfinite(folded.y))
    if len(folded) < 2:
        raise InputError("This fit found no period to fold the points onto.")
    whole = replace(folded, variables={"x": np.linspace(0, 1, len(folded))})
    return make_figure(
        [data_points(folded), curve_line(one_cycle, whole, "Fit")],
        height=340,
        xaxis=axis_layout(axis),
        yaxis=axis_layout(data.y_axis),
    )


def validation_figure(fit: WaveformFit) -> Figure:
    """The held-out error against the number of harmonics."""
    errors = np.array(fit.validation)
    counts = np.arange(1, len(errors) + 1)
    used = counts == fit.harmonics
    return make_figure(
        [
            line(counts, errors, "Each point held out in turn", BLUE, mode="lines+markers"),
            markers(counts[used], errors[used], "Used", ORANGE, "diamond")
            | {"marker": {"color": ORANGE, "symbol": "diamond", "size": 13}},
        ],
        height=340,
        xaxis=axis_layout("Harmonics"),
        yaxis=axis_layout("Validation RMSE", log=True, over=errors),
    )
