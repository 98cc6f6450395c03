"""What the user must know of a forecast: its limits, and what it assumed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fitcore.notices import Notice
from fitcore.studies.forecast.assumptions import KINDS, trend

if TYPE_CHECKING:
    from fitcore.studies.forecast.result import Forecast

_DISAGREEMENT = 0.25  # Models that differ by this share of the forecast would change a decision.


def forecast_notices(found: Forecast) -> tuple[Notice, ...]:
    """Warnings first."""
    return (*_warnings(found), *_readings(found), *found.data.notices)


def _warnings(found: Forecast) -> Iterator[Notice]:
    if not found.supported:
        _, lower, upper = found.at()
        message = (
            f"The data cannot support a forecast to {found.where(found.horizon)}, where the band "
            f"runs from {found.written(lower)} to {found.written(upper)}. They support one to "
            f"{found.where(found.supported_until)}: treat later values as scenarios."
        )
        yield Notice("horizon_unsupported", message, "warning")
    if {trend(found.history.y), found.assumed.direction} == {"declining", "rising"}:
        message = f"The forecast is held to be {found.assumed.direction}, but the data are not."
        yield Notice("against_direction", message, "warning")
    fits = [candidate.fit for candidate in found.credible if candidate.fit]
    if all(fit.checks.leaves_pattern for fit in fits):
        message = (
            "No candidate follows the past closely: it may have seasons, or a change of "
            "course. If so, use totals over whole seasons, or the rows since the change."
        )
        yield Notice("poor_candidates", message, "warning")


def _readings(found: Forecast) -> Iterator[Notice]:
    assumed, history = found.assumed, found.history
    own = [found.curve_of(each, np.array([found.horizon]))[0] for each in found.credible]
    least, most = min(own), max(own)
    if most - least > _DISAGREEMENT * abs(found.at().value):
        message = (
            f"The credible models disagree: at {found.where(found.horizon)} they give from "
            f"{found.written(least)} to {found.written(most)}. The band allows for that."
        )
        yield Notice("models_disagree", message)
    limits = [
        f"never {side} {found.written(end)}"
        for side, end in (("below", assumed.low), ("above", assumed.high))
        if math.isfinite(end)
    ]
    limits += [assumed.direction] * (assumed.direction != "any")
    message = f"The values are read as {KINDS[assumed.kind]}"
    yield Notice("assumed", message + (f" ({', '.join(limits)})." if limits else "."))
    if assumed.kind == "retention" and assumed.full:
        yield Notice("day_zero", _day_zero(found))
    if history.week is not None:
        message = (
            f"The days of the week differ, from {history.week.min():.0%} to "
            f"{history.week.max():.0%} of the trend. The forecast repeats that pattern."
        )
        yield Notice("weekly_pattern", message)
    if len(history.series) < len(found.data) - 1:
        message = f"The models were fitted to {len(history.series)} means of neighbouring rows."
        yield Notice("rows_averaged", message)


def _day_zero(found: Forecast) -> str:
    start = found.where(found.history.zero)
    opening = (
        f"The 100% at {start} is true by definition, so it is not fitted as a measurement."
        if found.history.from_full
        else f"The cohort is taken to start, at 100%, at {start}."
    )
    rule = {
        "auto": "Curves that start from it compete with curves that need not.",
        "through": "Every curve starts from it.",
        "ignore": "No curve has to start from it.",
    }
    return f"{opening} {rule[found.day_zero]}"
