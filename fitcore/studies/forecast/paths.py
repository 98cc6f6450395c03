"""Many possible futures, by a parametric bootstrap: their middle is the forecast, and their
quantiles are its band.

A future is one candidate, drawn by weight, and refitted to the data with fresh noise. Every
candidate may be wrong, so each future also ages at a pace of its own, which strays further the
further it is from the data. A change of pace cannot take a curve out of its range or direction.

A cohort fades, and its activity wanders with the seasons. A whole business may also turn: each of
its futures changes its slope where the data end, leaning the way that the past has begun to bend.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fitcore.arrays import Floats
from fitcore.models.fit import Fit
from fitcore.progress import Progress
from fitcore.studies.forecast.assumptions import Assumptions
from fitcore.studies.forecast.candidates import Candidate
from fitcore.studies.forecast.history import History
from fitcore.studies.ranking.trials import curves_at, refits

FUTURES = 2000
PACE_DOUBT = 0.2  # The standard deviation of ln(pace), for each factor of e in age beyond the data.
_SLOWING = 0.5  # The skew of the pace: curves flatten out more often than they steepen.
# The standard deviation of a turn's effect after one span of the data: so many times the trend's
# own movement in that span, and so many times the scatter about it.
_TURN_BY_TREND, _TURN_BY_SCATTER = 0.75, 2.0
_BEND = 1.0  # Futures go from none to this share of the way towards the past's own parabola.
# The standard deviation of the change in ln(a cohort's activity) between opposite seasons.
_SEASONS, _HALF_YEAR = 0.15, 182.0
_KNOT_RATIO = 1.02  # Between ages so near, every candidate is as good as straight.
_MOST_CORRELATION = 0.9  # Few residuals cannot show more, and at 1 the band has no bounds.
_REFIT_STEPS, _LARGEST = 15, 1e150


@dataclass(frozen=True, eq=False)
class Spans:
    """The middle and the band's two ends, as rows, of each step's `amounts` and of their `sums`."""

    amounts: Floats
    sums: Floats


def is_cohort(history: History, candidates: Sequence[Candidate]) -> bool:
    """Retention, or an amount that has fallen by half, and twice as far early as late."""
    x, trend = history.series.x, _trend(candidates, history.series.x)
    first, middle, last = np.interp([x[0], (x[0] + x[-1]) / 2, x[-1]], x, trend)
    fades = 0 <= last < first / 2 and first - middle > 2 * (middle - last)
    return history.rules.kind == "retention" or (history.rules.direction == "declining" and fades)


def _trend(candidates: Sequence[Candidate], ages: Floats) -> Floats:
    return np.asarray(sum(c.weight * c.fit.predict(ages) for c in candidates if c.fit and c.weight))


def futures(
    history: History,
    candidates: list[Candidate],
    ahead: Floats,
    level: float,
    may_reverse: bool,
    progress: Progress,
) -> Spans:
    """`ahead` holds the x of each coming step. Callers set `np.errstate`.

    The band `may_reverse` a direction that was only read from the data.
    """
    knots = _knots(len(ahead))
    last = history.x[-1] - history.zero
    beyond = (knots - len(ahead)).clip(0) * history.timeline.step
    ages = ahead[np.minimum(knots, len(ahead)) - 1] + beyond - history.zero
    rng = np.random.default_rng(0)
    marks = np.round(np.cumsum([0.0, *(c.weight for c in candidates)]) * FUTURES).astype(int)
    parts = []
    for done, (candidate, count) in enumerate(zip(candidates, np.diff(marks), strict=True)):
        progress(done / len(candidates))
        if count and candidate.fit:
            pace = (ages / last) ** _pace_exponents(rng, count)
            parts.append(_paths(candidate.fit, history, last + (ages - last) * pace, rng))
    paths, noise, luck = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    rules, tails = history.rules, [(1 - level) / 2, (1 + level) / 2]
    middle = np.sort(paths, axis=0)[FUTURES * 2 // 5 : FUTURES * 3 // 5].mean(axis=0)
    if is_cohort(history, candidates):
        paths = _one_way(paths * _seasons(history, ages - last, rng), rules)
    else:
        paths = paths + _turns(history, candidates, ages, rng)
        paths = paths if may_reverse else _one_way(paths, rules)
    paths = np.clip(paths, rules.low, rules.high)
    observed = np.clip(paths + luck * noise, rules.low, rules.high)
    summed = _sums(paths, knots) + luck * np.sqrt(_sums(noise**2, knots))
    summed = np.clip(summed, rules.low * knots, rules.high * knots)
    steps = np.arange(1, len(ahead) + 1)
    middle = np.clip(np.interp(steps, knots, middle), rules.low, rules.high)

    def with_band(centre: Floats, draws: Floats) -> Floats:
        low, high = (np.interp(steps, knots, end) for end in np.quantile(draws, tails, axis=0))
        return np.array([centre, np.minimum(low, centre), np.maximum(high, centre)])

    amounts = np.clip(with_band(middle, observed) * history.weekly(ahead), rules.low, rules.high)
    return Spans(amounts, with_band(np.cumsum(middle), summed) + np.cumsum(amounts[0] - middle))


def _seasons(history: History, elapsed: Floats, rng: np.random.Generator) -> Floats:
    """For each future, a factor that wanders with the calendar. An undated step counts as a day."""
    days = elapsed if history.data.x_axis.unit == "days" else elapsed / history.timeline.step
    spread = _SEASONS * np.sqrt(np.minimum(days / _HALF_YEAR, 1))
    return np.asarray(np.exp(spread * _normals(rng, FUTURES)))


def _turns(
    history: History, candidates: Sequence[Candidate], ages: Floats, rng: np.random.Generator
) -> Floats:
    """For each future, how far a change of course has moved it by each age."""
    x, y, rules = history.series.x, history.series.y, history.rules
    last, span = history.x[-1] - history.zero, np.ptp(history.x)
    trend = _trend(candidates, x)
    size = _TURN_BY_TREND * np.ptp(trend) + _TURN_BY_SCATTER * np.std(y - trend)
    # Few candidates can turn, so a peak or a trough that has begun shows only in a parabola.
    near = np.minimum(ages, last + span)
    parabola = np.polynomial.Polynomial.fit(x, y, 2)(near)
    bend = np.nan_to_num(parabola - np.clip(_trend(candidates, near), rules.low, rules.high))
    slopes, shares = size / span * _normals(rng, FUTURES), _BEND * rng.random((FUTURES, 1))
    return np.asarray(slopes * (ages - last) + shares * bend)


def _knots(count: int) -> np.ndarray:
    """Every near step and ever fewer far ones: the same ones, whatever the horizon."""
    powers = np.arange(np.log(count + 1) / np.log(_KNOT_RATIO) + 2)
    return np.unique((_KNOT_RATIO**powers).astype(np.intp))


def _normals(rng: np.random.Generator, count: int) -> Floats:
    """A column of stratified normal values, in random order."""
    return np.asarray(ndtri((rng.permutation(count) + 0.5) / count)[:, None])


def _pace_exponents(rng: np.random.Generator, count: int) -> Floats:
    """Mostly near 0. At -1 a curve comes to rest, as when only a loyal core is left."""
    normals = _normals(rng, count)
    return np.asarray(PACE_DOUBT * (normals + _SLOWING * np.minimum(normals, 0) ** 3)).clip(-1)


def _paths(
    fit: Fit, history: History, ages: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """For each row of ages: the curve, the size of the noise on it, and one draw of that noise."""
    series, rules, count = history.series, history.rules, len(ages)
    sigma = _scatter(fit, rng, count)
    fresh = sigma * _persistence(fit) * rng.standard_normal((count, len(series))) * history.sigma
    values = refits(fit, series.y + fresh, np.ones(len(series), bool), _REFIT_STEPS)
    paths = curves_at(fit, values, ages)
    paths = np.where(np.isnan(paths), curves_at(fit, fit.curve.values[None], ages[:1]), paths)
    limits = max(rules.low, -_LARGEST), min(rules.high, _LARGEST)
    paths = np.clip(np.nan_to_num(paths), *limits)
    if rules.direction != "declining":
        # A level that is not dying away may wander: by one noise in each span of the data.
        elapsed = (ages - ages[:, :1]) / (history.x[-1] - history.x[0])
        wander = _persistence(fit) * _normals(rng, count) * np.sqrt(np.abs(elapsed))
        paths = paths + wander * sigma * history.noise(paths)
    paths = np.clip(_one_way(paths, rules), *limits)
    return paths, sigma * history.noise(paths), _normals(rng, count)


def _one_way(paths: Floats, rules: Assumptions) -> Floats:
    if rules.direction == "any":
        return paths
    return (np.minimum if rules.direction == "declining" else np.maximum).accumulate(paths, 1)


def _scatter(fit: Fit, rng: np.random.Generator, count: int) -> Floats:
    """Draws of the noise's size, which a few residuals leave uncertain."""
    dof = max(len(fit.data) - len(fit.curve.free), 1)
    if fit.data.absolute:
        return np.full((count, 1), max(fit.rss / dof, 1.0) ** 0.5)
    return np.sqrt(fit.rss / rng.chisquare(dof, (count, 1)))


def _persistence(fit: Fit) -> float:
    """The AR(1) inflation of errors: residuals that follow their neighbours tell less."""
    residuals = fit.estimate.weighted_residuals
    correlation = np.clip(residuals[1:] @ residuals[:-1] / (fit.rss or 1.0), 0.0, _MOST_CORRELATION)
    return float(np.sqrt((1 + correlation) / (1 - correlation)))


def _sums(values: Floats, knots: np.ndarray) -> Floats:
    """The sum over every step up to each knot, of values that are straight between knots."""
    left, right = values[:, :-1], values[:, 1:]
    pieces = (np.diff(knots) * (left + right) + right - left) / 2
    return np.cumsum(np.hstack([values[:, :1], pieces]), axis=1)
