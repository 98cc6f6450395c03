"""The past, in the form that the candidates are fitted to: an amount for each step, against age."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.studies.forecast.assumptions import Assumptions, trend
from fitcore.studies.forecast.timeline import Timeline, counted_from, position
from fitcore.studies.forecast.week import weekday, weekly_factors

FEWEST_POINTS = 3
MAX_FITTED_POINTS = 160
_OLDEST_START = 10  # In spans of the data: a first x beyond this is a year or a time stamp.
# Noise grows as this power of the level: as in counts, or between that and a fixed percentage.
_COUNT_POWER, _AMOUNT_POWER = 0.5, 0.75


@dataclass(frozen=True, eq=False)
class History:
    """`data` are the user's points; dates among them count from day 0.

    `x` and `y` are their means at each different x. `series` is what is fitted: its x is the age,
    x less `zero`, and it keeps to `rules`. `from_full` says that day 0 is in the data, at 100%.
    Any weekly pattern, `week`, has been divided out of it. `unlisted` counts the steps from day 0
    to the first row.
    """

    data: Dataset
    x: Floats
    y: Floats
    timeline: Timeline
    zero: float
    from_full: bool
    series: Dataset
    rules: Assumptions
    unit_noise: float
    noise_power: float
    week: Floats | None
    unlisted: int

    def weekly(self, x: Floats) -> Floats:
        """The weekly pattern's factor at each x."""
        return np.ones(len(x)) if self.week is None else self.week[weekday(x - self.zero)]

    @property
    def sigma(self) -> Floats:
        assert self.series.sigma is not None
        return self.series.sigma

    def noise(self, values: Floats) -> Floats:
        """The sigma that one new row at each of these values would have in `series`."""
        return np.asarray(self.unit_noise * np.abs(values) ** self.noise_power)


def read_history(data: Dataset, assumed: Assumptions, start: Any, weekly: bool) -> History:
    """`data` is in rising x. `weekly` allows a weekly pattern."""
    means = _means(data, np.flatnonzero(np.diff(data.x, prepend=-np.inf)))
    timeline = Timeline.of(data.x_axis, means.x)
    at_full = assumed.kind == "retention" and means.y[0] == assumed.full
    zero = _day_zero(means, timeline, at_full, start)
    from_full = bool(at_full and zero == means.x[0])
    # Months differ in length by up to a tenth.
    unlisted = int((means.x[0] - zero) / timeline.step + 0.1)
    if data.x_axis.origin:
        data, means = _aged(data, zero), _aged(means, zero)
        timeline, zero = replace(timeline, axis=data.x_axis, first=float(means.x[0])), 0.0
    series, rules = _aged(means, zero), assumed
    if from_full:
        series = series.without(series.x == 0, "day_zero", "day 0 is 100% by definition")
    if assumed.kind == "cumulative":
        series = _gains(series, timeline.step)
    elif series.x[0] == 0:
        # Power laws have no value at age 0, so the first period counts as the first.
        zero -= timeline.step
        series = _aged(series, -timeline.step)
    if len(series) < FEWEST_POINTS:
        raise InputError(too_few(len(means), FEWEST_POINTS + len(means) - len(series)))
    week = weekly_factors(series.x, series.y) if weekly and timeline.step == 1 else None
    if week is not None:
        series = replace(series, y=series.y / week[weekday(series.x)])
    if assumed.kind == "cumulative":
        low = 0.0 if assumed.direction == "rising" else -np.inf
        rules = Assumptions("amount", trend(series.y), low, np.inf, None)
    series, noise, power = _weighted(series, assumed.kind)
    if len(series) > MAX_FITTED_POINTS:
        # The runs are short at first, where a decay bends most.
        count, half = len(series), MAX_FITTED_POINTS // 2
        firsts = [np.geomspace(1, count, half, False) - 1, np.linspace(0, count, half, False)]
        series = _means(series, np.unique(np.array(firsts, np.intp)))
    return History(
        data,
        means.x,
        means.y,
        timeline,
        zero,
        from_full,
        series,
        rules,
        noise,
        power,
        week,
        unlisted,
    )


def too_few(count: int, needed: int) -> str:
    return f"This forecast needs values at {needed} or more different x, and there are {count}."


def _day_zero(data: Dataset, timeline: Timeline, at_full: bool, start: Any) -> float:
    first, last = data.x_range
    if start is not None:
        zero = position(data.x_axis, start, "The start")
        if zero > first:
            raise InputError(f"The start, day 0, is after row {data.rows[0]}. Give an earlier one.")
        return zero
    if at_full:
        return first
    # A column of dates begins on day 1.
    is_age = 0 <= first <= _OLDEST_START * (last - first) and not (
        data.x_axis.origin and first == 0
    )
    return 0.0 if is_age else timeline.before()


def _aged(data: Dataset, zero: float) -> Dataset:
    left_out = tuple(replace(group, x=group.x - zero) for group in data.left_out)
    axes = {"x": counted_from(data.x_axis, zero)}
    return replace(data, variables={"x": data.x - zero}, axes=axes, left_out=left_out)


def _means(data: Dataset, firsts: Ints) -> Dataset:
    """One point for each run of rows."""
    if len(firsts) == len(data):
        return data
    weights = np.ones(len(data)) if data.inverse_sigma is None else data.inverse_sigma**2
    totals = np.add.reduceat(weights, firsts)

    def mean(values: Floats) -> Floats:
        # Measured from each run's first value, so that equal values keep every digit.
        base = np.repeat(values[firsts], np.diff(firsts, append=len(data)))
        return np.asarray(
            values[firsts] + np.add.reduceat((values - base) * weights, firsts) / totals
        )

    sigma = None if data.sigma is None else totals**-0.5
    return replace(data.take(firsts), variables={"x": mean(data.x)}, y=mean(data.y), sigma=sigma)


def _gains(totals: Dataset, step: float) -> Dataset:
    """What a running total gains in a step. Its errors add up, but those of its gains do not."""
    x, gaps = totals.x, np.diff(totals.x)
    long = gaps > 1.5 * step
    # Where a falling rate, such as a power law's, equals its mean over a gap.
    middles = np.where(
        long, np.sqrt((x[:-1] + step) * x[1:]) / 2 + (x[:-1] + step + x[1:]) / 4, x[1:]
    )
    return replace(
        totals.take(slice(1, None)),
        variables={"x": middles},
        y=np.diff(totals.y) / np.where(long, gaps / step, 1.0),
        y_axis=replace(totals.y_axis, name=f"Gain in {totals.y_axis.name}"),
        sigma=None,
        absolute=False,
        left_out=(),
    )


def _weighted(series: Dataset, kind: str) -> tuple[Dataset, float, float]:
    """Unless errors are given, noise grows with the level, as it does for counts and money."""
    y, power, level = series.y, 0.0, np.ones(len(series))
    if y.min() >= 0 and y.max() > 0:
        power = _COUNT_POWER if kind == "retention" else _AMOUNT_POWER
        # A smooth level, since weights from the noisy values would favour the low ones.
        logs = np.log(np.maximum(y, max(y[y > 0].min() / 2, 1e-4 * y.max())))
        smooth = np.polynomial.Polynomial.fit(np.log(series.x), logs, min(2, len(y) - 2))
        level = np.exp(smooth(np.log(series.x)))
    if series.sigma is None:
        series = replace(series, sigma=(level / level.mean()) ** power)
    assert series.sigma is not None
    return series, float(series.sigma[-1] / level[-1] ** power), power
