"""Choosing a degree for each variable, and a highest total, by leave-one-out cross-validation.

For given degrees, the terms by rising total are nested, so one R factor scores every total. The
degrees then move one variable at a time while that lowers the error, with a charge for each term.
Repeats of one place are judged as their mean, so that none can vouch for another. Many rows are
first judged by a sample, and then all by generalised cross-validation from one R factor.

On a grid, no point lies between the lines, so leaving points out cannot see a curve that swings
there. A degree that could swing far must also predict whole lines that are left out.

Noise that drifts along the rows would pass for higher terms. It is a first-order autoregression,
judged by the restricted likelihood beside the terms that suit it best, and the rows are whitened.
Callers set `np.errstate`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.models.surface.curve import windows_of
from fitcore.models.surface.terms import MAX_TERMS, ProductBasis, Term, term_counts, terms_within
from fitcore.progress import Progress, silent
from fitcore.sampling import scattered_rows
from fitcore.solvers.linear import degree_sweep
from fitcore.solvers.linear.blocked_qr import householder, norms, reduce_blocks
from fitcore.solvers.linear.least_squares import augmented
from fitcore.statistics.autoregression import DriftProfile, innovations, lag_correlation

_SAMPLE_ROWS = 1500
# Leaving one out charges a term about 2 in χ². With these, chance passes for one term in 200.
_FIRST_CHARGE, _CHARGE = 5.0, 1.0
# Terms of even or odd powers alone leave every other degree useless, so the search looks past it.
_AHEAD = 2
# Errors below this share of y, and of the effect of x's last digit, are rounding.
_ROUNDING = 1e-13
# A curve through the lines of a grid may swing if it magnifies their errors this much between them.
_SWING = 3.0
_MOST_LINES = 60
# On fewer rows drift cannot be told from a bend, and milder drift misleads no choice.
_FEWEST_FOR_DRIFT, _MILDEST_DRIFT = 25, 0.15
# 2 ln of the odds by which drift must beat independent noise, and the χ² that a term pays there.
_DRIFT_EVIDENCE, _DRIFT_TERM_CHARGE = 4.0, 8.0
# The correlation and the degrees are found in turn, until the first moves by less than this.
_DRIFT_TURNS, _DRIFT_SETTLED = 3, 0.02
# The best of many trials looks better than it is, by up to this factor in its mean square.
_AS_WELL = 1.3
# A leverage this near 1 forces the surface through its point, which it then cannot predict.
_FORCED = 1e-8


class Trial(NamedTuple):
    """The errors are mean squares, at the fitted points and at those left out."""

    degrees: Term
    total: int
    size: int
    training: float
    validation: float


@dataclass(frozen=True, eq=False)
class Search:
    """`limits` are the highest degrees allowed, and `held_down` the variables that could swing.

    `rho` is the correlation of neighbouring rows that the errors allow for.
    """

    best: Trial
    trials: tuple[Trial, ...]
    limits: Term
    held_down: tuple[int, ...] = ()
    rho: float = 0.0


def choose_degrees(data: Dataset, limits: Term, progress: Progress, rho: float = 0.0) -> Search:
    points = _pooled(data)
    held_down: list[int] = []
    while True:
        search = _search(points, limits, progress, rho)
        swings = (at for at in range(len(limits)) if _swings(points, search.best, at))
        if (at := next(swings, None)) is None:
            return replace(search, held_down=tuple(dict.fromkeys(held_down)))
        limits = _with(limits, at, search.best.degrees[at] - 1)
        held_down.append(at)


def under_drift(data: Dataset, plain: Search, residuals: Floats, progress: Progress) -> Search:
    """`plain` took the noise as independent, and left those weighted `residuals`."""
    # Each fitted term takes up to about 2/n off the correlation of the residuals.
    alike = lag_correlation(residuals)
    if not alike > _MILDEST_DRIFT - 2 * plain.best.size / len(residuals):
        return plain
    if (count := len(points := _pooled(data))) < _FEWEST_FOR_DRIFT:
        return plain

    def profile_of(trial: Trial) -> DriftProfile:
        terms = terms_within(trial.degrees, trial.total)[: count // 2]
        basis = ProductBasis(list(points.variables.values()), windows_of(points), terms)
        return DriftProfile.of(augmented(basis, points.y, points.inverse_sigma), count)

    profile, search = profile_of(plain.best), plain
    spare = count - np.arange(1, profile.rss.shape[1] + 1)
    white = count * (np.log(profile.rss[0]) + _DRIFT_TERM_CHARGE * np.cumsum(1 / spare))
    drifting = np.nan_to_num(white - profile.evidence, nan=np.inf, neginf=np.inf)
    if not (drifting.min() + _DRIFT_EVIDENCE < white.min() or data.noise == "correlated"):
        return plain
    rho = profile.rho(int(np.argmin(drifting)) + 1)
    for _ in range(_DRIFT_TURNS):
        if not (rho > _MILDEST_DRIFT and abs(rho - search.rho) > _DRIFT_SETTLED):
            break
        search = choose_degrees(data, plain.limits, progress, rho)
        profile = profile_of(search.best)
        rho = profile.rho(profile.rss.shape[1])
    # A smooth shape passes for drift too, but its terms then foresee a row better than drift does.
    innovation = search.best.validation * (1 - search.rho**2)
    return search if innovation < _AS_WELL * plain.best.validation else plain


def _with(degrees: Term, at: int, degree: int) -> Term:
    return (*degrees[:at], degree, *degrees[at + 1 :])


def _pooled(data: Dataset) -> Dataset:
    """With the weighted mean of the rows at each place, in the order of their first rows."""
    keys = sum(
        (x - window.centre) * (window.gain * math.sqrt(2 + at * math.pi))
        for at, (x, window) in enumerate(
            zip(data.variables.values(), windows_of(data), strict=True)
        )
    )
    if np.diff(np.sort(keys)).all():
        return data
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.ones(len(data)) if data.sigma is None else (data.sigma.min() / data.sigma) ** 2
    totals = np.bincount(place, weights)
    unit = np.sqrt(totals.mean() / weights.mean()) * (1 if data.sigma is None else data.sigma.min())
    means = np.bincount(place, weights * data.y) / totals
    return replace(data.take(first), y=means, sigma=unit * totals**-0.5).take(np.argsort(first))


def _search(points: Dataset, limits: Term, progress: Progress, rho: float) -> Search:
    sample = points.take(scattered_rows(len(points), _SAMPLE_ROWS))
    scorer = _Scorer(sample, progress, rho ** (len(points) / len(sample)))
    best = scorer.descend(scorer.even_start(limits), limits)
    while len(points) > len(sample):
        near = tuple(min(d + _AHEAD, limit) for d, limit in zip(best.degrees, limits, strict=True))
        total = min(best.total + _AHEAD, _highest_total(near, MAX_TERMS))
        within = {*terms_within(near, total), *terms_within(best.degrees, best.total)}
        scorer, before = _ManyRowsScorer(points, progress, rho, sorted(within, key=sum)), best
        best = scorer.descend(best.degrees, near)
        grew = best.total > before.total or any(np.greater(best.degrees, before.degrees))
        if not grew or best.size <= before.size:
            break
    return Search(best, tuple(scorer.trials()), limits, rho=rho)


def _highest_total(degrees: Term, most_terms: int) -> int:
    return max(sum(count <= most_terms for count in term_counts(degrees)) - 1, 0)


class _Scorer:
    def __init__(self, points: Dataset, progress: Progress, rho: float = 0.0) -> None:
        self.points, self.progress, self.rho = points, progress, rho
        self.windows = windows_of(points)
        self.swept: dict[Term, list[Trial]] = {}
        self.reach = 2 * _AHEAD
        self.most_terms = min(len(points) - 1, MAX_TERMS)
        weights = 1.0 if points.inverse_sigma is None else float(points.inverse_sigma.max())
        coarseness = max(abs(w.centre) * w.gain for w in self.windows if w.gain < 1e299)
        size = _ROUNDING * np.abs(points.y).max() + np.ptp(points.y) * np.spacing(coarseness)
        self.floor = max(float(size * weights) ** 2, 1e-300)

    def basis(self, terms: Sequence[Term]) -> ProductBasis:
        return ProductBasis(list(self.points.variables.values()), self.windows, terms)

    def columns(self, terms: Sequence[Term], rows: slice | None = None) -> Floats:
        """The weighted and whitened [terms, y], transposed."""
        points, rows = self.points, rows or slice(0, len(self.points))
        block = augmented(self.basis(terms), points.y, points.inverse_sigma)
        if not self.rho:
            return block(rows)
        before = min(rows.start, 1)
        return innovations(block(slice(rows.start - before, rows.stop)), self.rho)[:, before:]

    def errors(self, terms: tuple[Term, ...]) -> tuple[Floats, Floats]:
        """The training and validation errors with 1, 2, ... terms, as far as they can be fitted."""
        columns = self.columns(terms)
        r_factor = householder(columns.copy())
        residuals, freedom = degree_sweep.residuals_and_freedom(columns, r_factor)
        left_out = np.where(freedom > _FORCED, (residuals / freedom) ** 2, np.inf).mean(axis=1)
        return degree_sweep.own_squares(r_factor)[: len(left_out)] / len(self.points), left_out

    def sweep(self, degrees: Term) -> list[Trial]:
        """Each total that these degrees can have, up to a little past the best so far."""
        counts = term_counts(degrees)
        total = min(_highest_total(degrees, self.most_terms), max(self.reach, max(degrees)))
        known = self.swept.get(degrees)
        if known is None or (known and known[-1].total < total and known[-1].validation < math.inf):
            self.progress(len(self.swept) / (len(self.swept) + 30))
            totals = range(max(degrees), total + 1)
            errors = np.full((2, counts[total]), np.inf)
            if totals:
                found = self.errors(terms_within(degrees, total))
                errors[:, : len(found[0])] = found[0], np.maximum(found[1], self.floor)
            known = self.swept[degrees] = [
                Trial(degrees, each, counts[each], *errors[:, counts[each] - 1].tolist())
                for each in totals
            ]
        return known

    def trials(self) -> Iterator[Trial]:
        return (t for each in self.swept.values() for t in each if t.validation < math.inf)

    def charged(self, trial: Trial) -> float:
        return math.log(trial.validation) + _CHARGE * trial.size / len(self.points)

    def even_start(self, limits: Term) -> Term:
        """The best of the surfaces with one degree for all variables."""
        total = min(_highest_total(limits, self.most_terms), max(limits))
        self.sweep((0,) * len(limits))
        errors = np.maximum(self.errors(terms_within(limits, total))[1], self.floor)
        sizes = np.array([size for size in term_counts(limits) if size <= len(errors)])
        best = int(np.argmin(np.log(errors[sizes - 1]) + _CHARGE * sizes / len(self.points)))
        self.reach = max(self.reach, best + _AHEAD)
        return tuple(min(best, limit) for limit in limits)

    def descend(self, degrees: Term, limits: Term) -> Trial:
        """The simplest surface that cannot be told from the best that is found."""
        self.sweep(degrees)
        chosen = None
        while chosen != (chosen := self._choice()):
            self.reach = max(self.reach, chosen.total + _AHEAD)
            for at, (own, limit) in enumerate(zip(chosen.degrees, limits, strict=True)):
                around = self._choice().degrees
                for degree in range(max(own - 2 * _AHEAD, 0), min(own + _AHEAD, limit) + 1):
                    self.sweep(_with(around, at, degree))
            # An interaction such as x*y is seen only when both degrees rise.
            pairs = list(zip(chosen.degrees, limits, strict=True))
            for step in range(1, _AHEAD + 1):
                self.sweep(tuple(min(own + step, limit) for own, limit in pairs))
        return chosen

    def _choice(self) -> Trial:
        scores = {trial: self.charged(trial) for trial in self.trials()}
        best = min(scores, key=scores.__getitem__)
        chance = math.log1p(_FIRST_CHARGE / max(len(self.points) - best.size, 1))
        tied = (trial for trial, score in scores.items() if score <= scores[best] + chance)
        return min(tied, key=lambda trial: (trial.size, scores[trial]))


class _ManyRowsScorer(_Scorer):
    """Scores any part of the terms `within` from their one R factor."""

    def __init__(self, points: Dataset, progress: Progress, rho: float, within: list[Term]) -> None:
        super().__init__(points, progress, rho)
        self.places, self.reach = {term: at for at, term in enumerate(within)}, sum(within[-1])
        self.r_factor = (
            reduce_blocks(partial(self.columns, within), len(points), 0)
            if rho
            else degree_sweep.r_factor_of(self.basis(within), points.y, points.inverse_sigma)
        )
        self.sweep((0,) * len(self.windows))

    def errors(self, terms: tuple[Term, ...]) -> tuple[Floats, Floats]:
        known = np.logical_and.accumulate([term in self.places for term in terms]).sum()
        r_factor = householder(
            self.r_factor.T[[*(self.places[term] for term in terms[:known]), -1]]
        )
        size, count = degree_sweep.solvable_size(r_factor), len(self.points)
        training = degree_sweep.own_squares(r_factor)[:size] / count
        return training, training / (1 - np.arange(1, size + 1) / count) ** 2


def _swings(points: Dataset, trial: Trial, at: int) -> bool:
    """Whether a variable's degree may swing between its few values, and one lower does better."""
    sample = points.take(scattered_rows(len(points), _SAMPLE_ROWS))
    lines, line = np.unique(list(sample.variables.values())[at], return_inverse=True)
    degree = trial.degrees[at]
    if degree < 2 or len(lines) > min(len(sample) / 2, _MOST_LINES):
        return False
    u = np.interp(lines, lines[[0, -1]], [-1, 1])
    between = chebvander((u[1:] + u[:-1]) / 2, degree) @ np.linalg.pinv(chebvander(u, degree))
    if norms(between).max() <= _SWING:
        return False
    scorer = _Scorer(sample, silent)

    def error_on_lines_left_out(degree: int) -> float:
        columns = scorer.columns(terms_within(_with(trial.degrees, at, degree), trial.total))
        error = 0.0
        for left_out in (line == each for each in range(1, len(lines) - 1)):
            r_factors = householder(columns[:, ~left_out]), householder(columns[:, left_out])
            error += degree_sweep.held_out_squares(*r_factors)[-1]
        return error

    return error_on_lines_left_out(degree) >= error_on_lines_left_out(degree - 1)
