"""What misleads a choice of degree, and the independent points left once it is allowed for.

Validation takes the errors of the rows as independent and alike. Four things break that, and are
looked for in this order: exact copies of rows, gross outliers, replicates that share their error,
and drift. The degree is not yet known, so each is judged beside the degree that suits it best, by
the likelihood with a charge for each term. Callers set `np.errstate`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.dataset import Dataset
from fitcore.models.fit import Fit
from fitcore.models.polynomial.fitting import fit_polynomial
from fitcore.notices import Notice, listed
from fitcore.sampling import strided_rows
from fitcore.solvers.linear import degree_sweep
from fitcore.solvers.linear.least_squares import augmented, solve_linear
from fitcore.statistics.autoregression import RHOS, DriftProfile
from fitcore.statistics.criteria import f_test
from fitcore.statistics.smoothness import falls_too_steeply, smooth_evidence
from fitcore.studies.degree.outliers import APART, MOST_OUTLIERS, SAMPLE_ROWS, gross_outliers
from fitcore.studies.degree.shared_errors import with_shared_errors
from fitcore.studies.degree.terms import FALSE_ALARMS, TERMS, basis_of, charged, rounding_floor

FEWEST_POINTS = 4
COPIES, OUTLIERS = "copied_rows", "outliers_excluded"
"""The codes of the rows that are left out."""

_FEWEST_LEVELS = 8
_FEWEST_FOR_DRIFT = 25
# Replicates that share less of their error than this, and milder drift, mislead no choice.
_SHARED_RATIO = 1.5
_MILDEST_DRIFT = 0.15
# Twice the log of the odds by which drift must beat independent noise, which reaches them about
# once in 150.
_DRIFT_EVIDENCE = 4.0
# A polynomial ends with a term of at least this χ², where the terms of other curves fade out.
_CLEAR_END = 25.0
# The same odds, for a smooth curve against drift: where the terms end clearly, and where they fade.
_SMOOTH_EVIDENCE = {True: 8.0, False: -3.0}


@dataclass(frozen=True, eq=False)
class Allowance:
    """`data` has the rows to fit, and `points` are judged for them, whitened by `rho`.

    `members` gives the point that stands for each row, where those are not the same.
    """

    data: Dataset
    points: Dataset
    members: Ints | None = None
    rho: float = 0.0
    notices: tuple[Notice, ...] = ()

    @property
    def pooled(self) -> bool:
        """Whether the points are the means of replicates."""
        return len(self.points) < len(self.data)

    def fit(self, **polynomial: Any) -> Fit:
        """Of all the rows. Unless the noise is stated, its intervals allow for shared errors."""
        fit = fit_polynomial(self.data, **polynomial)
        return with_shared_errors(fit) if self.pooled and self.data.noise == "auto" else fit

    def noting(self, code: str, message: str) -> "Allowance":
        return replace(self, notices=(*self.notices, Notice(code, message, "warning")))

    def without(self, points: Mask, code: str, reason: str) -> "Allowance":
        if self.members is None:
            data = self.data.without(points, code, reason)
            return replace(self, data=data, points=data)
        rows = points[self.members]
        members = (np.cumsum(~points) - 1)[self.members[~rows]]
        data = self.data.without(rows, code, reason)
        return replace(self, data=data, points=self.points.take(~points), members=members)


def allow_for(data: Dataset, terms: int, lowest: int) -> Allowance:
    """For polynomials of up to so many `terms`, from x to the power `lowest`."""
    terms = max(terms, TERMS)
    found = _without_outliers(_without_copies(Allowance(data, data)), terms, lowest)
    if (pooled := _with_replicates_pooled(found, terms, lowest)) is not found:
        found = _without_outliers(pooled, terms, lowest)
    return _with_drift(found, terms, lowest)


def looks_plain(fit: Fit) -> bool:
    """A quick look at a fit of many rows, which clears most data of needing any allowance."""
    data, residuals = fit.data, fit.estimate.weighted_residuals
    some = strided_rows(len(data), SAMPLE_ROWS)
    if max(residuals.max(), -residuals.min()) > _reach(len(data)) * np.abs(residuals[some]).mean():
        return False
    # Neighbours show copies, shared errors and drift alike, and the middle of x stands for all.
    places = np.sort(data.x[some])
    if np.ptp(data.x_range) > APART * (places[-2] - places[1]):
        return False
    middle, half = len(places) // 2, max(len(places) // some.step // 2, 2)
    low, high = places[np.clip([middle - half, middle + half], 0, len(places) - 1)]
    rows = np.flatnonzero((data.x >= low) & (data.x <= high))
    rows = rows[np.argsort(data.x[rows])]
    near = residuals[rows] - residuals[rows].mean()
    alike = near[1:] @ near[:-1] > _MILDEST_DRIFT * 2 / 3 * (near @ near)
    return not alike and _copies(data.x[rows], data.y[rows]) is None


def rows_left_out(data: Dataset) -> tuple[int, ...]:
    """The source rows that were taken for outliers or copies."""
    groups = (group for group in data.left_out if group.code in (COPIES, OUTLIERS))
    return tuple(sorted(row for group in groups for row in group.rows.tolist()))


def _reach(count: int) -> float:
    """In mean absolute residuals, about the furthest that normal noise goes."""
    return float(1.25 * np.sqrt(2 * np.log(count)) + 1)


def _copies(x: Floats, y: Floats) -> Mask | None:
    """The rows that repeat an earlier one, unless coarse readings would tie as often by chance."""
    places, level, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if len(places) == len(x):
        return None
    values, value = np.unique(y, return_inverse=True)
    _, first, times = np.unique(level * len(values) + value, return_index=True, return_counts=True)
    chance = 0.0
    if len(first) > len(places):
        within = y - (np.bincount(level, y) / sizes)[level]
        scatter = np.sqrt(within @ within / (len(x) - len(places)))
        # Two normal readings that are rounded to one step tie with this chance.
        chance = np.diff(values).min() / (2 * np.sqrt(np.pi) * scatter)
    if times @ (times - 1) / 2 <= 2 + 3 * chance * (sizes @ (sizes - 1) / 2):
        return None
    copies = np.ones(len(x), bool)
    copies[first] = False
    return copies


def _without_copies(found: Allowance) -> Allowance:
    copies = _copies(found.data.x, found.data.y)
    if copies is None or (~copies).sum() < FEWEST_POINTS:
        return found
    message = (
        f"{copies.sum():,} rows are exact copies of earlier ones, which would let a curve be "
        "tested on the very points that it was fitted to. The copies are left out of the scores "
        "and the fit."
    )
    return found.without(copies, COPIES, "copies of earlier rows").noting(
        "copies_left_out", message
    )


def _without_outliers(found: Allowance, terms: int, lowest: int) -> Allowance:
    points = found.points
    outliers = gross_outliers(points, terms, lowest)
    if not (outliers.any() and np.ptp(points.x[~outliers])):
        return found
    less = found.without(outliers, OUTLIERS, "gross outlier")
    named = less.data.left_out[-1].rows
    subject = f"Row {named[0]} is a gross outlier, and is"
    if len(named) > 1:
        subject = f"Rows {listed(named, MOST_OUTLIERS)} are gross outliers, and are"
    message = (
        f"{subject} left out of the scores and the fit. The cause may be a mistake, or a feature "
        "too sharp for a polynomial."
    )
    return less.noting("outliers_left_out", message)


def _with_replicates_pooled(found: Allowance, terms: int, lowest: int) -> Allowance:
    """By the lack-of-fit test of a polynomial with all the terms that there is room for."""
    data = found.data
    _, first, members = np.unique(data.x, return_index=True, return_inverse=True)
    if not _FEWEST_LEVELS <= len(first) < len(data):
        return found
    weights = np.ones(len(data)) if data.inverse_sigma is None else data.inverse_sigma**2
    totals = np.bincount(members, weights)
    sigma = None if data.sigma is None else np.sqrt(np.bincount(members) / totals)
    means = np.bincount(members, weights * data.y) / totals
    points = replace(data.take(first), y=means, sigma=sigma, absolute=False)
    terms = min(terms, len(points) - 2)
    r_factor = degree_sweep.r_factor_of(basis_of(points, terms, lowest), means, np.sqrt(totals))
    spare, repeats = len(points) - terms, len(data) - len(points)
    within = max(weights @ (data.y - means[members]) ** 2, repeats * rounding_floor(data))
    test = f_test(degree_sweep.own_squares(r_factor)[-1], spare, within, repeats)
    if not (test.f > _SHARED_RATIO and test.p < FALSE_ALARMS and repeats > 2):
        return found
    message = (
        "Rows at one x agree with each other far better than with any polynomial, so they share "
        f"their error. The scores are those of the {len(points):,} means. The fit is to all the "
        f"rows, and its intervals {'allow for that' if data.noise == 'auto' else 'are too narrow'}."
    )
    return replace(found, points=points, members=members).noting("replicates_pooled", message)


def _with_drift(found: Allowance, terms: int, lowest: int) -> Allowance:
    order, count = np.argsort(found.points.x, kind="stable"), len(found.points)
    if count < _FEWEST_FOR_DRIFT:
        return found
    points = found.points.take(order)
    basis = basis_of(points, min(terms, count // 2), lowest)
    profile = DriftProfile.of(augmented(basis, points.y, points.inverse_sigma), count)
    white = charged(profile.rss[0], count)
    drifting = np.nan_to_num(white - profile.evidence, nan=np.inf, neginf=np.inf)
    exact = profile.rss[0].min() <= count * rounding_floor(points)
    if exact or not drifting.min() + _DRIFT_EVIDENCE < white.min():
        return found
    # The restricted likelihood is lenient to terms that only follow the drift, so they go first.
    rss = profile.rss[np.searchsorted(RHOS[:-1], profile.rho(int(np.argmin(drifting)) + 1))]
    size = int(np.argmin(charged(rss, count))) + 1
    if (rho := profile.rho(size)) < _MILDEST_DRIFT:
        return found
    basis = replace(basis, size=size)
    residuals = solve_linear(basis, points.y, points.inverse_sigma).residuals
    weights = (
        np.ones(count)
        if points.inverse_sigma is None
        else (points.inverse_sigma / points.inverse_sigma.max()) ** 2
    )
    last = (rss[size - 2] / rss[size - 1] - 1) * (count - size)
    clear = size == 2 or (size > 2 and last > _CLEAR_END)
    smooth = smooth_evidence(basis, residuals, points.inverse_sigma) - profile.evidence[size - 1]
    if smooth > _SMOOTH_EVIDENCE[bool(clear)] or falls_too_steeply(points.x, residuals, weights):
        return found
    members = np.argsort(order)[slice(None) if found.members is None else found.members]
    message = (
        f"The noise drifts along x: neighbouring points have a correlation of about {rho:.2g}, and "
        "higher degrees would only follow the drift. The scores are of each error less that share "
        "of the one before."
    )
    found = replace(found, points=replace(points, absolute=False), members=members, rho=rho)
    return found.noting("drift_allowed_for", message)
