"""A forecast: its values, totals and thresholds, and how far the data support it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.models.fit import Fit
from fitcore.notices import Notice
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.results.result import Result
from fitcore.studies.forecast.assumptions import Assumptions
from fitcore.studies.forecast.candidates import Candidate
from fitcore.studies.forecast.description import describe_forecast
from fitcore.studies.forecast.history import History
from fitcore.studies.forecast.notices import forecast_notices
from fitcore.studies.forecast.paths import is_cohort
from fitcore.studies.forecast.timeline import position

if TYPE_CHECKING:
    import pandas as pd

MAX_SUPPORTED_AGE = 10.0
"""No forecast counts as supported beyond this many times the age of the last point."""
MAX_SUPPORTED_SPANS = 1.0
"""Nor, unless it is a cohort's, further ahead than this many times the span of the data."""
CREDIBLE_WEIGHT = 0.02  # A candidate with less hardly reaches into the band.
# A forecast below this share of the last values is not made useless by a band of twice itself.
_NEXT_TO_NOTHING = 0.2
_USUAL_DAYS = (14, 30, 60, 90, 180, 365, 730)


class Span(NamedTuple):
    """A forecast value and the two ends of its band."""

    value: float
    lower: float
    upper: float


class Crossing(NamedTuple):
    """The x at which a threshold is reached, by the forecast and by the two ends of its band.

    Each is None where that does not happen by the horizon. `observed` means within the data.
    """

    x: float | None
    earliest: float | None
    latest: float | None
    observed: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """`x` holds each coming step. `values`, `totals` and `amounts` each have three rows for them.

    The rows are the forecast and the two ends of its band. `values` continue the user's y: they are
    the `totals` of a running total, and otherwise the `amounts`. Totals include the past.
    `total_threshold` is in the units of `as_shown`. `unlisted` is the total of a cohort's steps
    from day 0 to the first row.
    """

    history: History
    assumed: Assumptions
    day_zero: str
    candidates: tuple[Candidate, ...]
    horizon: float
    level: float
    x: Floats
    amounts: Floats
    totals: Floats
    past_totals: Floats
    threshold: float | None = None
    total_threshold: float | None = None
    unlisted: float = 0.0

    @property
    def data(self) -> Dataset:
        return self.history.data

    @property
    def values(self) -> Floats:
        return self.totals if self.assumed.kind == "cumulative" else self.amounts

    def at(self, x: Any = None) -> Span:
        """The forecast at an x or a date; by default at the horizon."""
        return self._span(self.values, self.history.y[-1], x)

    def total(self, x: Any = None) -> Span:
        """The sum over every step from the first row to x; by default to the horizon."""
        return self._span(self.totals, self.past_totals[-1], x)

    def _span(self, rows: Floats, last: float, x: Any) -> Span:
        at = self.horizon if x is None else position(self.data.x_axis, x, "x")
        if not self.history.x[-1] < at <= max(self.x[-1], self.horizon):
            raise InputError(
                f"The forecast runs from {self.where(self.x[0])} to {self.where(self.horizon)}, "
                f"and {self.where(at)} is outside that."
            )
        steps = np.append(self.history.x[-1], self.x)
        return Span(*(float(np.interp(at, steps, np.append(last, row))) for row in rows))

    def reaches(self, threshold: float, *, total: bool = False) -> Crossing:
        """The first step at which the value, or else the total, is at or past `threshold`."""
        past, ahead = (self.past_totals, self.totals) if total else (self.history.y, self.values)
        direction = "rising" if total and self.assumed.low >= 0 else self.assumed.direction
        free = direction == "any" or (total and self.assumed.low < 0)
        sign = 1 if (threshold >= past[-1] if free else direction == "rising") else -1

        def first(x: Floats, row: Floats) -> float | None:
            beyond = sign * (row - threshold) >= 0
            return float(x[beyond.argmax()]) if beyond.any() else None

        if sign * (past[-1] - threshold) >= 0:
            when = first(self.history.x, past)
            return Crossing(when, when, when, observed=True)
        middle, lower, upper = (first(self.x, row) for row in ahead)
        return Crossing(middle, upper, lower) if sign > 0 else Crossing(middle, lower, upper)

    def crossing_words(self, threshold: float, *, total: bool = False) -> str:
        """When `threshold` is reached, as a sentence."""
        when, earliest, latest, observed = self.reaches(threshold, total=total)
        lead = "A lifetime of " if self.per_user else "A total of "
        subject = f"{lead * total}{self.written(threshold, total=total)}"
        end = self.where(self.x[-1])
        if when is not None and observed:
            return f"{subject} was already reached at {self.where(when)}."
        if earliest is None:
            return f"{subject} is not reached by {end}, even at the edge of the band."
        soonest = f"as early as {self.where(earliest)}"
        if when is None:
            return f"{subject} is not expected by {end}, but could come {soonest}."
        slowest = f"after {end}" if latest is None else f"as late as {self.where(latest)}"
        return f"{subject} is reached at {self.where(when)}. It could be {soonest}, or {slowest}."

    @cached_property
    def milestones(self) -> Ints:
        """The rows of `table` worth quoting: the usual days, or a few even steps, and the last."""
        usual = np.flatnonzero(np.isin(self.x, _USUAL_DAYS) & (self.history.timeline.step == 1))
        even = np.linspace(0, len(self.x) - 1, 6).round().astype(np.intp)
        return np.unique([0, *(usual if len(usual) else even), len(self.x) - 1])

    @cached_property
    def best(self) -> Fit:
        """The full fit of the candidate with the best backtests. The forecast is a blend."""
        first = self.candidates[0]
        return first.model.fit(self.history.series, fixed=first.fixed)

    def curve_of(self, candidate: Candidate, x: Floats) -> Floats:
        """One candidate's own forecast of y. One that was set aside is not kept in the range."""
        assert candidate.fit
        history, summed = self.history, self.assumed.kind == "cumulative"
        at = self.x if summed else x
        curve: Floats = candidate.fit.predict(at - history.zero) * history.weekly(at)
        if not candidate.reason:
            curve = np.clip(curve, history.rules.low, history.rules.high)
        if not summed:
            return curve
        with np.errstate(all="ignore"):
            totals = np.minimum(np.cumsum(np.append(history.y[-1], curve)), self.assumed.high)
            return np.asarray(np.interp(x, np.append(history.x[-1], self.x), totals, left=np.nan))

    @cached_property
    def supported_until(self) -> float:
        """The last x up to which the band stays between half and twice the forecast."""
        history, (middle, lower, upper) = self.history, self.values
        least = _NEXT_TO_NOTHING * np.abs(history.y[-3:]).max() + 1e-3 * np.ptp(history.y)
        size = np.maximum(np.abs(middle), least)
        too_far = self.x - history.zero > MAX_SUPPORTED_AGE * (history.x[-1] - history.zero)
        if not is_cohort(history, self.candidates):
            reach = MAX_SUPPORTED_SPANS * (np.ptp(history.x) + history.timeline.step)
            too_far |= self.x - history.x[-1] > reach + history.timeline.slack
        lost = too_far | (upper - middle > size) | (middle - lower > size / 2)
        return float(np.append(history.x[-1], self.x)[lost.argmax() if lost.any() else -1])

    @property
    def supported(self) -> bool:
        return self.supported_until >= self.horizon - self.history.timeline.slack

    @cached_property
    def columns(self) -> dict[str, Any]:
        axis = self.data.x_axis
        summed = self.values is self.totals
        name, extra = ("amount", self.amounts) if summed else ("total", self.totals)
        dates = (axis.dates(self.x) + np.timedelta64(500, "us")) if axis.origin else None
        return {
            "x": self.x,
            **({} if dates is None else {"date": dates.astype("M8[ms]")}),
            **dict(zip(("forecast", "lower", "upper"), self.values, strict=True)),
            **dict(zip((name, f"{name}_lower", f"{name}_upper"), extra, strict=True)),
            "supported": self.x <= self.supported_until,
        }

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each coming step."""
        import pandas as pd

        return pd.DataFrame(self.columns)

    @cached_property
    def model_rows(self) -> list[dict[str, Any]]:
        horizon = np.array([self.horizon])
        return [
            {
                "model": candidate.name,
                "backtest_rmse": candidate.backtest_rmse,
                "weight": float(candidate.weight),
                "at_horizon": self.curve_of(candidate, horizon)[0] if candidate.fit else math.nan,
                "reason": candidate.reason,
            }
            for candidate in self.candidates
        ]

    @cached_property
    def models(self) -> "pd.DataFrame":
        """A row for each candidate, best first, with its own value at the horizon."""
        import pandas as pd

        return pd.DataFrame(self.model_rows)

    def where(self, x: float) -> str:
        return self.history.timeline.worded(x)

    @property
    def per_user(self) -> float | None:
        """What a total of retention is divided by, to give the steps for which a user is active."""
        return self.assumed.full if self.assumed.kind == "retention" else None

    def as_shown(self, total: Any) -> Any:
        """A total as pages and files give it: that of retention as a lifetime, from day 0."""
        return np.add(total, self.unlisted) / (self.per_user or 1)

    def as_summed(self, shown: float) -> float:
        """The inverse of `as_shown`."""
        return shown * (self.per_user or 1) - self.unlisted

    @property
    def credible(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.weight >= CREDIBLE_WEIGHT]

    @property
    def total_name(self) -> str:
        axis = self.data.x_axis
        daily = self.history.timeline.step == 1 and "day" in axis.label.lower()
        if self.per_user:
            return f"Lifetime in active {'days' if daily else 'periods'} per user"
        return f"Total {self.data.y_axis.name}"

    def written(self, value: float, *, total: bool = False) -> str:
        """A value for a sentence. A total of retention is given in periods for each user."""
        axis, per_user = self.data.y_axis, total and self.per_user
        value = self.as_shown(value) if per_user else value * 100 if axis.percent else value
        # A series that barely moves needs more digits than three.
        y = self.history.y
        digits = 3 if total else 3 + int(np.log10(np.abs(y).max() / (np.ptp(y) or np.inf) + 1))
        whole = 10 ** (digits - 1) <= abs(value) < 1e15
        value = round(value, 4) + 0.0 if axis.percent and not total else value
        number = f"{value:,.0f}" if whole else f"{value:.{digits}g}"
        return number + "%" * (not per_user and (axis.percent or axis.unit == "%"))

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return forecast_notices(self)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        """The band is at the forecast's own `level`, since its futures are not kept."""
        return describe_forecast(self)
