"""A weekly pattern in a daily series, which no candidate curve can follow.

ln y is regressed on a smooth trend and the day of the week, and an F-test decides on the days.
"""

import numpy as np

from fitcore.arrays import Floats
from fitcore.statistics.criteria import f_test

WEEK = 7
_FEWEST_DAYS, _MOST_DAYS = 2 * WEEK, 104 * WEEK
_MOST_GAPS = 0.1  # A series with a larger share of longer steps is not a daily one.
_CHANCE = 0.002  # A false pattern would be repeated in every week ahead, so the test is strict.
_LEAST_VARIANCE = 1e-6  # Of ln y: on exact data, what the trend misses is no pattern.


def weekly_factors(age: Floats, y: Floats) -> Floats | None:
    """A factor for each age modulo 7, with a mean of 1, if the days of the week clearly differ."""
    age, y = age[-_MOST_DAYS:], y[-_MOST_DAYS:]
    if len(age) < _FEWEST_DAYS or (np.diff(age) != 1).mean() > _MOST_GAPS or y.min() <= 0:
        return None
    days = weekday(age)[:, None] == np.arange(WEEK)
    # The trend is a smooth curve on log-log axes, which bends less than once in two weeks.
    along = np.log(age / age[0]) / np.log(age[-1] / age[0])
    trend = np.polynomial.chebyshev.chebvander(2 * along - 1, min(2 + len(age) // 14, 10))
    logs = np.log(y)

    def solved(design: Floats) -> tuple[Floats, float]:
        values = np.linalg.lstsq(design, logs)[0]
        return np.asarray(values, np.float64), float(np.sum((logs - design @ values) ** 2))

    design = np.hstack([days, trend[:, 1:]])
    (values, left), (_, without) = solved(design), solved(trend)
    spare = len(age) - design.shape[1]
    test = f_test(without - left, WEEK - 1, left + _LEAST_VARIANCE * spare, spare)
    if not days.any(axis=0).all() or not test.p < _CHANCE:
        return None
    factors = np.exp(values[:WEEK] - values[:WEEK].mean())
    return np.asarray(factors / factors.mean())


def weekday(age: Floats) -> np.ndarray:
    return np.rint(age).astype(np.int64) % WEEK
