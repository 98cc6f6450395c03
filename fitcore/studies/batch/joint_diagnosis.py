"""What the residuals of a joint fit show: that the noise is uneven, drifts, or differs by curve.

The noise of a point is its curve's scale times one variance function for all, with one first-order
autoregression along each curve. The rivals are those of `statistics.diagnosis`, and are weighed by
the restricted likelihood of the whole fit, from which each curve's own parameters are eliminated.
Curves that are too short to show anything alone thus show it together. Each of the three is judged
in turn with the others taken out, since each can pass for another. A smooth curve that the model
has missed can pass for them too, and is no noise. Callers set `np.errstate`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats, Ints, Mask
from fitcore.sampling import rows_by_leverage, scattered_rows
from fitcore.solvers.covariance import square_roots
from fitcore.solvers.linear.blocked_qr import norms
from fitcore.statistics import variance_function as rivals
from fitcore.statistics.autoregression import RHOS, innovations
from fitcore.statistics.diagnosis import (
    DECISIVE_MISFIT,
    DRIFTS,
    FEWEST_SPARE,
    LEAST_RATIO,
    LEAST_RHO,
    MOST_VARIABLES,
    Unevenness,
)
from fitcore.statistics.noise import EXTRA_SCATTER, allowance_for
from fitcore.statistics.restricted import QUANTILES, Posterior, effective_dof
from fitcore.statistics.smoothness import misfit_evidence
from fitcore.studies.batch.curves import Stack
from fitcore.studies.groups.contrasts import chance_of_unlike_noise

# 2 ln of a Bayes factor, and a chance. Plain noise passes these or drift's in about one fit of 100.
_UNEVEN, _UNLIKE_LEVEL = 5.5, 0.005
# The degrees of freedom that a curve needs to have its own scale.
_FEWEST_FOR_A_SCALE = 2.0
# The form of the noise is judged on a sample of the curves, and a variance function on fewer rows.
SAMPLE_CURVES, _SAMPLE_ROWS = 40, 1500
# A missed curve is looked for in so many curves, and must be decisive in each.
_MISFIT_CURVES = 4
_TURNS = 3
# Keeps a Gram matrix positive where its weights span many powers of ten.
_RIDGE = 1e-12


@dataclass(frozen=True, eq=False)
class Points:
    """The curves end to end, each in the order of its drift, with `counts` points.

    `rows` are the weighted Jacobian's in coordinates of unit error, of which each curve has the
    first so many as its `own`, and last the weighted residuals over their size, the `unit`.
    """

    rows: Floats
    own: int
    counts: Ints
    fitted: Floats
    weights: Floats
    variables: Floats
    unit: float

    @classmethod
    def of(
        cls,
        stacks: Sequence[Stack],
        matrices: Sequence[Floats],
        roots: Floats,
        own: int,
        dof: int,
        most: float,
    ) -> Self:
        """`matrices` are `linearised`, and `roots` the joint fit's. Residuals are cut at `most`."""
        parts, done = [], 0
        for stack, matrix in zip(stacks, matrices, strict=True):
            root, done = np.nan_to_num(roots[done : done + len(stack.y)]), done + len(stack.y)
            unit = (root.mT @ matrix[:-1].swapaxes(0, 1)).swapaxes(0, 1)
            fitted = stack.y - matrix[-1] / stack.weights
            variables = np.broadcast_arrays(stack.y, *stack.columns.values())[1:]
            cells = [*unit, matrix[-1], fitted, stack.weights, *variables[:MOST_VARIABLES]]
            present = stack.along_drift(stack.weights > 0)
            parts.append([stack.along_drift(each)[present] for each in cells])
        whole, width = np.concatenate(parts, axis=1), len(matrices[0])
        counts = np.concatenate([stack.counts for stack in stacks])
        rows, (fitted, weights) = whole[:width], whole[width : width + 2]
        rows[-1] = np.clip(rows[-1], -most, most)
        size = float(norms(rows[-1])) / np.sqrt(dof)
        rows[-1] /= size
        return cls(rows, own, counts, fitted, weights, whole[width + 2 :], size)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def first(self) -> Mask:
        first = np.zeros(len(self.fitted), bool)
        first[self.starts] = True
        return first

    def each(self, by_curve: Any) -> Any:
        """Its curve's entry for every point."""
        return np.repeat(by_curve, self.counts, axis=-1)

    def take(self, kept: Mask) -> "Points":
        counts = np.add.reduceat(kept, self.starts, dtype=np.intp)
        others = self.fitted[kept], self.weights[kept], self.variables[:, kept]
        return Points(self.rows[:, kept], self.own, counts[counts > 0], *others, self.unit)

    def grams(self, left: Floats, right: Floats) -> Floats:
        """The sums of products over each curve."""
        return np.stack([np.add.reduceat(row * right, self.starts, axis=1).T for row in left], 1)

    def innovations(self, rows: Floats, rho: float) -> Floats:
        if not rho:
            return rows
        found = innovations(rows, rho)
        found[:, self.starts] = rows[:, self.starts]
        return found


@dataclass(frozen=True, eq=False)
class JointDiagnosis:
    """Variances are shares of the square of the `unit`. The arrays have an entry for each curve.

    `steps` lead to the fit that is weighted by this noise, in the coordinates of `Points`, and
    `variances` are what that fit leaves of each curve, on so many `dofs`. `meats` are each curve's
    part of the sandwich for a variance of 1. `spread` is the doubt in the noise's form.
    """

    uneven: Unevenness | None
    rho: float
    unlike: bool
    steps: Floats
    variances: Floats
    dofs: Floats
    meats: Floats
    spread: float
    own: int
    unit: float

    @property
    def allowance(self) -> str:
        kinds = bool(self.uneven or self.unlike), bool(self.rho)
        return allowance_for(*kinds) if any(kinds) else EXTRA_SCATTER

    @cached_property
    def scales(self) -> Floats:
        return _scales(self.variances, self.dofs, self.unlike)

    @cached_property
    def factors(self) -> Floats:
        """What turns the root of each curve's textbook covariance into that of the sandwich."""
        meats, own = self.meats * self.scales[:, None, None], self.own
        meats[:, own:, own:] = meats[:, own:, own:].sum(axis=0)
        return square_roots(meats)

    def dof(self, curve: int, alone: bool) -> float:
        """Of the noise's size in one curve, as it shows `alone` or else as all the curves do."""
        return effective_dof(
            np.array([self.spread]), self.dofs[curve] if alone else self.dofs.sum()
        )

    def has_own_scale(self, curve: int) -> bool:
        return bool(self.unlike and self.dofs[curve] >= _FEWEST_FOR_A_SCALE)


def diagnose_jointly(points: Points) -> JointDiagnosis | None:
    """None where the noise may well be plain."""
    count = len(points.counts)
    sampled = points.each(np.isin(np.arange(count), scattered_rows(count, SAMPLE_CURVES)))
    sample, sizes, ones = points.take(sampled), points.fitted, np.ones(len(points.fitted))
    steps, variances, dofs = _refitted(points, points.rows)
    if dofs.sum() < FEWEST_SPARE or not np.isfinite(variances).all():
        return None
    scale, rhos, shape = ones, np.zeros(3), ones
    for turn in range(_TURNS):
        rows = sample.innovations(sample.rows / scale[sampled], rhos[1])
        uneven = _unevenness(replace(sample, rows=rows, fitted=sizes[sampled]))
        shape = np.sqrt(_variances(uneven, sizes, points.variables)) if uneven else ones
        rhos, evidence = _drift(replace(sample, rows=sample.rows / (scale * shape)[sampled]))
        evidence += float(uneven.posterior.evidence) if uneven else 0.0
        if not turn and evidence and _misfit(sample) > evidence:
            return None
        if uneven or rhos[1] or scale is not ones:
            rows = points.innovations(points.rows / (scale * shape), rhos[1])
            steps, variances, dofs = _refitted(points, rows)
            variances *= scale[points.starts] ** 2
        judged = dofs >= _FEWEST_FOR_A_SCALE
        unlike = chance_of_unlike_noise(variances[judged], dofs[judged]) < _UNLIKE_LEVEL
        if not (uneven or rhos[1] or unlike):
            return None
        scale = points.each(np.sqrt(_scales(variances, dofs, unlike))) if unlike else ones
        moved = np.einsum("in,in->n", points.each(steps.T), points.rows[:-1])
        sizes = points.fitted + moved * points.unit / points.weights
    # The variance of a mean of drifting errors grows as (1 + rho)/(1 - rho).
    spread = (np.arctanh(rhos[2]) - np.arctanh(rhos[0])) ** 2
    spread += np.nan_to_num(uneven.spread).mean() if uneven else 0.0
    meats = _meats(points, points.rows[:-1] * shape, rhos[1])
    if not np.isfinite(meats).all():
        return None
    return JointDiagnosis(
        uneven, rhos[1], unlike, steps, variances, dofs, meats, spread, points.own, points.unit
    )


def plain_noise(points: Points) -> JointDiagnosis:
    """Even and independent, with the size that the residuals have."""
    meats, (steps, variances, dofs) = (
        _meats(points, points.rows[:-1], 0),
        _refitted(points, points.rows),
    )
    return JointDiagnosis(
        None, 0.0, False, steps, variances, dofs, meats, 0.0, points.own, points.unit
    )


def sharing_inflation(points: Points) -> tuple[float, float]:
    """How many times the textbook's share of the rss it costs to tie parameters that do agree, and
    the degrees of freedom of that cost.

    The `points` are those of the curves fitted apart, where a parameter that differs leaves no
    pattern.
    """
    own, slopes = points.own, points.rows[:-1]
    if not (found := diagnose_jointly(replace(points, own=len(slopes)))):
        return 1.0, np.inf
    plain = _refitted(replace(points, own=len(slopes)), points.rows)
    textbook = np.linalg.pinv(points.grams(slopes[own:], slopes[own:]), hermitian=True)
    ratios = textbook @ found.meats[:, own:, own:] * found.scales[:, None, None]
    noisiest = int(np.argmax(found.scales))
    total = np.einsum("cii->", ratios)
    mean = total / (len(ratios) * (len(slopes) - own)) / np.average(plain[1], weights=plain[2])
    return float(mean), found.dof(noisiest, found.has_own_scale(noisiest))


def _scales(variances: Floats, dofs: Floats, unlike: bool) -> Floats:
    own = unlike & (dofs >= _FEWEST_FOR_A_SCALE)
    return np.where(own, variances, np.average(variances, weights=dofs))


def _variances(uneven: Unevenness, sizes: Floats, variables: Floats) -> Floats:
    weights = uneven.posterior.weights * uneven.posterior.scale
    return rivals.mean_variance(weights, uneven.features.at(sizes, list(variables)))


def _eliminated(grams: Floats, own: int) -> tuple[Floats, Floats, Floats]:
    """The block of a curve's own coordinates, how they follow the others, and what is left."""
    diagonal = np.einsum("...ii->...i", grams[..., :own, :own])
    # A parameter that is held has a row of zeros.
    block = grams[..., :own, :own] + np.eye(own) * (_RIDGE * diagonal + (diagonal == 0))[..., None]
    response = np.linalg.solve(block, grams[..., :own, own:])
    return block, response, grams[..., own:, own:] - grams[..., own:, :own] @ response


def _own_counts(grams: Floats, own: int) -> Ints:
    return np.asarray((np.einsum("...ii->...i", grams)[..., :own] > 0).sum(axis=-1))


def _refitted(points: Points, rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The linear fit of these rows: each curve's step, variance, and points less leverage."""
    grams = points.grams(rows, rows)
    _, response, left = _eliminated(grams, points.own)
    inverse = np.linalg.pinv(left[:, :-1, :-1].sum(axis=0), hermitian=True)
    miss = np.append(-inverse @ left[:, :-1, -1].sum(axis=0), 1.0)
    steps = np.hstack([response @ miss, np.tile(-miss[:-1], (len(grams), 1))])
    taken = _own_counts(grams, points.own) + np.einsum("ij,cji->c", inverse, left[:, :-1, :-1])
    dofs = np.maximum(points.counts - taken, _RIDGE)
    return steps, np.maximum(left @ miss @ miss, _RIDGE * dofs) / dofs, dofs


def _posterior(points: Points, grams: Floats, log_volume: Floats, prior: Floats) -> Posterior:
    """`grams` run by curve and then by rival, of which the first is plain noise."""
    block, _, left = _eliminated(grams, points.own)
    count = int((points.counts - _own_counts(grams[:, 0], points.own)).sum())
    log_volume = log_volume + np.linalg.slogdet(block)[1].sum(axis=0)
    return Posterior.of(left.sum(axis=0), log_volume, count, prior)


def _unevenness(points: Points) -> Unevenness | None:
    count = len(points.fitted)
    some = rows_by_leverage(np.vecdot(points.rows[:-1].T, points.rows[:-1].T), _SAMPLE_ROWS)
    points = points.take(np.isin(np.arange(count), some))
    variables, rows = list(points.variables), points.rows
    features = rivals.Features(points.fitted, variables)
    logs = rivals.log_variances(features.at(points.fitted, variables))
    weights = np.exp(-np.vstack([0 * logs[:1], logs]))
    products = (rows[:, None] * rows).reshape(len(rows) ** 2, -1).T
    prior = rivals.prior(len(variables))

    def weighed(products: Floats) -> Posterior:
        spans = map(slice, points.starts, points.starts + points.counts)
        grams = np.array([weights[:, span] @ products[span] for span in spans])
        grams = grams.reshape(*grams.shape[:2], len(rows), len(rows))
        return _posterior(points, grams, np.append(0.0, logs.sum(axis=1)), prior)

    if not (posterior := weighed(products)).evidence > _UNEVEN:
        return None
    spread = posterior.spread(logs, rows[:-1])
    found = Unevenness(features, posterior, np.zeros(len(rows) - 1), spread, False)
    variances = _variances(found, points.fitted, points.variables)
    return found if variances.max() > LEAST_RATIO * variances.min() else None


def _misfit(points: Points) -> float:
    """The evidence for curves that the model has missed, less what it needs to be decisive."""
    count, rows, by_point = len(points.counts), points.rows, []
    for curve in scattered_rows(count, _MISFIT_CURVES).tolist():
        some = points.starts[curve] + scattered_rows(int(points.counts[curve]), _SAMPLE_ROWS)
        varying = [x for x in points.variables[:, some] if np.ptp(x)]
        if varying and len(some) - len(rows) >= FEWEST_SPARE - 1:
            each = (misfit_evidence(x, rows[:, some], points.weights[some]) for x in varying)
            by_point.append(max(each) / len(some))
    # One very precise curve shows the least flaw, and must not speak for all.
    usual = float(np.quantile(by_point or [0.0], 0.5, method="lower"))
    return usual * len(points.fitted) - DECISIVE_MISFIT * count


def _drift(points: Points) -> tuple[Floats, float]:
    """The correlation with one standard deviation to either side, and its evidence; or zeros."""
    rows, follows = points.rows, ~points.first
    before = np.roll(rows, 1, axis=1) * follows
    # Each parameter of a short curve takes up about two points' worth of its drift.
    least = LEAST_RHO - 2 * (len(rows) - 1) / points.counts.mean()
    if not rows[-1] @ before[-1] > least * rows[-1] @ rows[-1]:
        return np.zeros(3), 0.0
    pairs = (rows * points.first, rows), (rows * follows, rows), (rows, before), (before, before)
    first, later, lagged, earlier = (points.grams(*pair)[:, None] for pair in pairs)
    rho = RHOS[:, None, None]
    grams = first + (later - rho * (lagged + lagged.mT) + rho**2 * earlier) / (1 - rho**2)
    prior = np.full(len(RHOS) - 1, 1 / (len(RHOS) - 1))
    found = _posterior(points, grams, follows.sum() * np.log1p(-(RHOS**2)), prior)
    if not found.evidence > DRIFTS:
        return np.zeros(3), 0.0
    return found.quantiles(RHOS[1:], QUANTILES), float(found.evidence)


def _meats(points: Points, slopes: Floats, rho: float) -> Floats:
    """Each curve's AᵀRA, where R is the correlation of its errors: rho to the power of the lag."""
    plain = points.grams(slopes, slopes)
    if not rho:
        return plain
    bands = np.array([np.ones(len(points.first)), -rho * ~np.roll(points.first, -1)])
    half = points.grams(slopes, lapack.dtbtrs(bands, slopes.T, "L")[0].T)
    return np.asarray(half + half.mT - plain)
