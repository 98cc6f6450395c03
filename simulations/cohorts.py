"""Simulated cohorts, and how their forecasts turn out."""

from collections.abc import Callable, Iterator

import numpy as np

from fitcore import forecast
from fitcore.arrays import Floats

DAYS = np.arange(1.0, 366)
Random = np.random.Generator


def _size(rng: Random) -> int:
    return int(500 * 40 ** rng.random())


def _active(rng: Random, share: Floats) -> Floats:
    """Each day's users are drawn afresh, and some days are better than others."""
    size = _size(rng)
    return rng.binomial(size, np.clip(share * rng.normal(1, 0.01, len(share)), 0, 1)) / size


def _power(rng: Random) -> Floats:
    return rng.uniform(0.25, 0.6) * DAYS ** -rng.uniform(0.25, 0.7)


def _weibull(rng: Random) -> Floats:
    return _active(rng, rng.uniform(0.3, 0.7) ** (DAYS ** rng.uniform(0.2, 0.6)))


def _loyal_core(rng: Random) -> Floats:
    leaving = rng.uniform(0.3, 0.5) * np.exp(-DAYS / rng.uniform(2, 8))
    return _active(rng, leaving + rng.uniform(0.03, 0.15))


def _subscribers(rng: Random) -> Floats:
    """Each has a chance of leaving of their own, and none comes back."""
    churn = rng.beta(rng.uniform(0.4, 1.5), rng.uniform(1, 6), _size(rng))
    lifetimes = np.sort(rng.geometric(np.maximum(churn, 1e-9)))
    return 1 - np.searchsorted(lifetimes, DAYS, side="right") / len(lifetimes)


def _three_groups(rng: Random) -> Floats:
    shares = rng.dirichlet([5, 3, 2]) * rng.uniform(0.5, 0.9)
    lives = rng.uniform([0.7, 5, 60], [2, 20, 400])
    return _active(rng, shares @ np.exp(-DAYS / lives[:, None]))


def _log_logistic(rng: Random) -> Floats:
    return _active(rng, 1 / (1 + (DAYS / rng.uniform(0.4, 3)) ** rng.uniform(0.5, 1.1)))


def _week(rng: Random, most: float) -> Floats:
    return 1 + rng.uniform(0.2, 1) * most * np.sin(2 * np.pi * (DAYS / 7 + rng.random()))


def _later_turn(rng: Random) -> Floats:
    """The decline steepens on a day that the data do not reach."""
    after = np.maximum(DAYS / rng.uniform(15, 60), 1) ** -rng.uniform(0.1, 0.5)
    return _active(rng, _power(rng) * after)


def _revenue(rng: Random) -> Floats:
    return 5000 * _power(rng) * rng.lognormal(0, rng.uniform(0.03, 0.2), len(DAYS))


def _purchases(rng: Random) -> Floats:
    """A few active users pay, and a few of those pay a great deal."""
    payers = rng.poisson(_three_groups(rng) * rng.uniform(300, 3000))
    return np.array([rng.lognormal(1, 1, count).sum() for count in payers])


def _wandering(rng: Random) -> Floats:
    """A whole business and no cohort: its level is a random walk."""
    level = 1000 * np.exp(np.cumsum(rng.normal(0.001, 0.01, len(DAYS))))
    return level * rng.lognormal(0, 0.05, len(DAYS))


def _noisy(rng: Random, level: Floats) -> Floats:
    return level * rng.lognormal(0, rng.uniform(0.02, 0.12), len(DAYS))


def _wave(rng: Random, period: float) -> Floats:
    return 1 + rng.uniform(0.15, 0.6) * np.sin(2 * np.pi * (DAYS / period + rng.random()))


def _broken_trend(rng: Random) -> Floats:
    """The rate of growth changes about every three months."""
    rates = rng.normal(0, 0.005, len(DAYS))[np.cumsum(rng.random(len(DAYS)) < 1 / 90)]
    return _noisy(rng, 100 * np.exp(np.cumsum(rates)))


def _s_curve(rng: Random) -> Floats:
    return _noisy(rng, 20 + 200 / (1 + np.exp((rng.uniform(0, 150) - DAYS) / rng.uniform(10, 50))))


def _drifting_trend(rng: Random) -> Floats:
    rates = rng.normal(0, 0.003) + np.cumsum(rng.normal(0, 0.0004, len(DAYS)))
    return _noisy(rng, 100 * np.exp(np.cumsum(rates)))


def _life_cycle(rng: Random) -> Floats:
    """A product's sales rise to a peak and fade."""
    age = DAYS / rng.uniform(30, 200)
    return _noisy(rng, 5 + 100 * (age * np.exp(1 - age)) ** rng.uniform(1, 3))


def _returning(rng: Random) -> Floats:
    """Good and bad spells, which die away within weeks."""
    memory = np.exp(-DAYS / rng.uniform(5, 40))
    spells = np.convolve(rng.normal(0, 0.03, 2 * len(DAYS) - 1), memory, "valid")
    return _noisy(rng, 100 * np.exp(spells))


def _steps(rng: Random) -> Floats:
    jumps = rng.normal(0, 0.15, len(DAYS)) * (rng.random(len(DAYS)) < 1 / 60)
    return _noisy(rng, 100 * np.exp(np.cumsum(jumps)))


def _yearly(rng: Random) -> Floats:
    return _noisy(rng, 100 * _wave(rng, 365))


def _growing_seasons(rng: Random) -> Floats:
    return _yearly(rng) * _week(rng, 0.2) * (1 + DAYS * rng.uniform(0, 0.004))


def _hyperbolic(rng: Random) -> Floats:
    return _active(rng, rng.uniform(0.3, 0.6) / (1 + rng.uniform(0.3, 1.5) * np.log(DAYS) ** 1.5))


def _seasonal_cohort(rng: Random) -> Floats:
    return _active(rng, _power(rng) * _wave(rng, 365) ** 0.4)


def _shrinking_seasons(rng: Random) -> Floats:
    return _noisy(rng, 100 * _wave(rng, 182.5) ** 0.7 * np.exp(-DAYS * rng.uniform(0, 0.003)))


def _moody_cohort(rng: Random) -> Floats:
    return _active(rng, _power(rng) * np.exp(np.cumsum(rng.normal(0, 0.01, len(DAYS)))))


Family = tuple[str, str, bool, Callable[[Random], Floats]]

# Each family's name, kind, whether a candidate has its shape, and its simulation.
FAMILIES: tuple[Family, ...] = (
    ("Power law", "retention", True, lambda rng: _active(rng, _power(rng))),
    ("Weibull", "retention", True, _weibull),
    ("Decay to a loyal core", "retention", True, _loyal_core),
    ("Subscribers (sBG)", "retention", True, _subscribers),
    ("Three groups of users", "retention", False, _three_groups),
    ("Log-logistic", "retention", False, _log_logistic),
    ("Weekly cycle", "retention", False, lambda rng: _active(rng, _power(rng) * _week(rng, 0.1))),
    ("Steeper after the data", "retention", False, _later_turn),
    ("Daily revenue, power law", "amount", True, _revenue),
    ("Daily revenue, big spenders", "amount", False, _purchases),
    ("Daily revenue, random walk", "amount", False, _wandering),
    ("Cumulative revenue, big spenders", "cumulative", False, _purchases),
)
# The constants for turns and seasons were chosen on these, and on the random walk above.
TUNED: tuple[Family, ...] = (
    ("Trend that breaks", "amount", False, _broken_trend),
    ("Trend that drifts", "amount", False, _drifting_trend),
    ("S-curve", "amount", False, _s_curve),
    ("Wave of 250 days", "amount", False, lambda rng: _noisy(rng, 100 * _wave(rng, 250))),
    ("Growth with seasons and weeks", "amount", False, _growing_seasons),
    ("Retention with seasons", "retention", False, _seasonal_cohort),
)
# No constant was chosen on these.
HELD_OUT: tuple[Family, ...] = (
    ("Yearly wave", "amount", False, _yearly),
    ("Decline with two seasons a year", "amount", False, _shrinking_seasons),
    ("A product's rise and fall", "amount", False, _life_cycle),
    ("Good and bad spells", "amount", False, _returning),
    ("Sudden steps", "amount", False, _steps),
    ("Running total of a yearly wave", "cumulative", False, _yearly),
    ("Retention, slower than a power", "retention", False, _hyperbolic),
    ("Retention with good and bad spells", "retention", False, _moody_cohort),
)


def checked_days(known: int) -> tuple[int, int]:
    return 30 if known <= 15 else 3 * known, 365


def outcomes(kind: str, daily: Floats, known: int) -> Iterator[tuple[bool, float, float]]:
    """For each checked day and then the year's total: whether it held, the error and the width."""
    y = np.cumsum(daily) if kind == "cumulative" else daily
    found = forecast(DAYS[:known], y[:known], DAYS[-1], kind=kind)
    pairs = [(found.at(day), y[day - 1]) for day in checked_days(known)] + [
        (found.total(), daily.sum())
    ]
    for span, actual in pairs:
        size = max(actual, y[0] / 100)
        held = span.lower <= actual <= span.upper
        yield held, abs(span.value - actual) / size, (span.upper - span.lower) / size


def measure(cohorts: int, known: int, seed: int = 3) -> Floats:
    """Outcomes by family, cohort, target and measure."""
    return np.array(
        [
            [
                list(outcomes(kind, simulate(np.random.default_rng([seed, at, cohort])), known))
                for cohort in range(cohorts)
            ]
            for at, (_, kind, _, simulate) in enumerate(FAMILIES)
        ]
    )


def supported_outcomes(kind: str, daily: Floats, known: int) -> tuple[int, int, bool]:
    """How many days are supported, how many of them the band held, and whether the last."""
    y = np.cumsum(daily) if kind == "cumulative" else daily
    found = forecast(DAYS[:known], y[:known], DAYS[-1], kind=kind)
    held = (found.values[1] <= y[known:]) & (y[known:] <= found.values[2])
    held = held[found.x <= found.supported_until]
    return len(held), int(held.sum()), bool(held[-1:].any())


def measure_supported(
    families: tuple[Family, ...], cohorts: int, known: int, seed: int = 5
) -> Floats:
    """`supported_outcomes` by family and cohort."""
    return np.array(
        [
            [
                supported_outcomes(kind, simulate(np.random.default_rng([seed, at, cohort])), known)
                for cohort in range(cohorts)
            ]
            for at, (_, kind, _, simulate) in enumerate(families)
        ]
    )
