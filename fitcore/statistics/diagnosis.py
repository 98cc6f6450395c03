"""What the residuals of a least-squares fit show: that its noise is uneven, or drifts.

Three accounts of the residuals are weighed by their restricted likelihood: a variance function,
a first-order autoregression, and a smooth curve that the model has missed. The stronger kind of
noise is taken out before the other is looked for, since each can pass for the other. A variance
function must not rest on one row. Many rows are judged on a sample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from fitcore.arrays import Floats, Ints
from fitcore.dataset import Dataset
from fitcore.sampling import rows_that_show, scattered_rows
from fitcore.solvers.covariance import square_roots
from fitcore.solvers.model import Model
from fitcore.statistics import variance_function as rivals
from fitcore.statistics.autoregression import (
    RHOS,
    coloured,
    drift_order,
    innovations,
    lag_correlation,
)
from fitcore.statistics.restricted import (
    QUANTILES,
    Posterior,
    drift_posterior,
    effective_dof,
    is_rarer_than,
    uneven_posterior,
)
from fitcore.statistics.smoothness import misfit_evidence

# 2 ln of Bayes factors. Plain noise reaches that for drift about once in 700 fits.
_UNEVEN, DRIFTS = 4.5, 7.5
# How often it reaches that for a variance function depends on the design. So on few rows, evidence
# in this range is judged by its chance in simulation.
_BORDERLINE, _UNEVEN_LEVEL, _MOST_SIMULATED = (3.0, 8.0), 0.004, 120
# Rough evidence is trusted from so many rows for each coordinate. In simulation, no borderline case
# brings it as low as the second number over that many rows.
_ROUGH_ROWS, _PLAINLY_EVEN = 12, -40.0
# Without the row that lies furthest out, this share of any surplus must be left, up to the first.
_WITHOUT_ONE_ROW = 0.5
# A missed curve must beat the noise by this much to leave the intervals as they are.
DECISIVE_MISFIT = 12.0
# Whole numbers whose variance is within this factor of their mean need only be likelier uneven.
_DISPERSION = 2.0
FEWEST_SPARE, _FEWEST_FOR_DRIFT = 5, 20
# Less than these changes no interval by a tenth: a ratio of variances, and a correlation.
LEAST_RATIO, LEAST_RHO = 1.6, 0.08
_SAMPLE_ROWS = 1000
# So many rows know their correlation better than the grid of rivals can tell it.
_FINER_THAN_GRID = 10_000
# The fit takes up next to none of the drift of so many rows, so their Jacobian is not needed.
_UNRESTRICTED = 100_000
# With more coordinates, or variables, the rivals cost more than allowing for them is worth.
_MOST_COORDINATES, MOST_VARIABLES = 16, 4
# The size of the curve comes from a fit weighted by the last variances, so many times over.
_REFINEMENTS = 2
# Stretches of so many rows correct the variance function, if they differ beyond this chance.
_STRETCH_ROWS, _MOST_STRETCHES, _STRETCH_LEVEL = 40, 24, 0.01


def _uneven(rows: Floats, logs: Floats, variables: int) -> Posterior:
    rows = rows if rows.shape[-2] <= _MOST_COORDINATES + 1 else rows[..., -1:, :]
    return uneven_posterior(rows, logs, rivals.prior(variables))


@dataclass(frozen=True, eq=False)
class Linearised:
    """A fit near its minimum. `root` is that of the curve's unit covariance, and `residuals` are
    weighted and of about that `size`. A `penalised` fit has not taken up all that its Jacobian
    could, and judges drift itself, along with its penalty.
    """

    data: Dataset
    curve: Model
    root: Floats
    residuals: Floats
    size: float
    unit: float
    penalised: bool

    def rows(self, points: Ints | slice) -> Floats:
        """The weighted Jacobian in coordinates of unit error, and the scaled residuals."""
        gradient = self.curve.gradient(self.columns(points))
        if self.data.inverse_sigma is not None:
            gradient = gradient * self.data.inverse_sigma[points]
        if not np.isfinite(gradient).all():
            gradient = np.nan_to_num(gradient)
        return np.concatenate([self.root.T @ gradient, self.residuals[None, points] / self.size])

    def judged(self, rows: Floats) -> Floats:
        return rows[-1:] if self.penalised else rows

    def columns(self, points: Ints | slice) -> dict[str, Floats]:
        return {name: x[points] for name, x in self.data.variables.items()}

    @cached_property
    def order(self) -> Ints | slice:
        return drift_order(self.data)

    @cached_property
    def sample(self) -> Ints:
        """On rows that miss a parameter, the restricted likelihood favours any large variance."""
        if self.penalised or self.curve.is_polynomial:
            return scattered_rows(len(self.data), _SAMPLE_ROWS)
        return rows_that_show(len(self.data), _SAMPLE_ROWS, lambda points: self.rows(points)[:-1])

    @cached_property
    def all_rows(self) -> Floats:
        return self.rows(slice(None))


@dataclass(frozen=True, eq=False)
class Unevenness:
    """The variance of a weighted residual, as the mean of the rivals.

    `step` leads from the fit to one that is weighted by it, whose curve has the truer size.
    `stretches` has places along x, and what the rivals must be multiplied by there. `spread` is the
    variance, over the rivals, of ln of each coordinate's variance. `counted` y is whole numbers
    that scatter as counts do.
    """

    features: rivals.Features
    posterior: Posterior
    step: Floats
    spread: Floats
    counted: bool
    stretches: tuple[Floats, Floats] | None = None

    def features_at(self, columns: Mapping[str, Floats], curve: Model) -> list[Floats]:
        sizes = curve.value(columns) + self.step @ np.nan_to_num(curve.gradient(columns))
        return self.features.at(sizes, [columns[n] for n in curve.variables[:MOST_VARIABLES]])

    def at(self, columns: Mapping[str, Floats], curve: Model) -> Floats:
        features = self.features_at(columns, curve)
        variances = rivals.mean_variance(self.posterior.weights * self.posterior.scale, features)
        return variances * np.interp(features[1], *self.stretches) if self.stretches else variances


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`rhos` are the `QUANTILES` of the correlation, and `scales` the variance with each.

    `missed` is the evidence for a curve that the model has missed, less that for the noise.
    """

    fit: Linearised
    uneven: Unevenness | None
    rhos: Floats
    scales: Floats
    missed: float = -np.inf

    @property
    def rho(self) -> float:
        return float(self.rhos[1])

    @cached_property
    def shape(self) -> Floats:
        """The standard deviation of each residual, but for the `scales`."""
        data, curve = self.fit.data, self.fit.curve
        return np.sqrt(self.uneven.at(data.variables, curve)) if self.uneven else np.ones(len(data))

    @property
    def sigma(self) -> Floats:
        """That of each weighted residual."""
        return np.asarray(self.shape * np.sqrt(self.scales[1]) * self.fit.unit)

    def sigma_at(self, columns: Mapping[str, Floats]) -> Any:
        variance = self.uneven.at(columns, self.fit.curve) if self.uneven else 1.0
        return np.sqrt(variance * self.scales[1]) * self.fit.unit

    def standardised(self, whitened: bool) -> tuple[Floats, Floats]:
        """An orthonormal Jacobian and the residuals, of the fit that is weighted by this noise."""
        rows, order = self.fit.all_rows / self.shape, self.fit.order
        if whitened and self.rho:
            rows[:, order] = innovations(rows[:, order], self.rho)
        return _refitted(self.fit.judged(rows))

    @cached_property
    def _meats(self) -> list[Floats]:
        basis = self.fit.all_rows[:-1]
        sizes, turns = np.linalg.eigh(basis @ basis.T)
        sizes = np.full(len(sizes), max(sizes[-1], 1.0)) if self.fit.penalised else sizes
        basis = (turns / np.sqrt(np.maximum(sizes, 1e-12))) @ turns.T @ basis
        # A penalty's share of the covariance is a prior's, which the noise only scales.
        rest = (np.eye(len(basis)) - basis @ basis.T) * np.mean(self.shape**2)
        basis = (basis * self.shape)[:, self.fit.order]
        halves = (coloured(basis, rho, True) for rho in self.rhos) if self.rho else [basis] * 3
        return [s * (half @ half.T + rest) for s, half in zip(self.scales, halves, strict=True)]

    @cached_property
    def factor(self) -> Floats:
        """What turns the root of the textbook covariance into that of the sandwich."""
        return square_roots(self._meats[1])

    def dof(self, spare: int) -> float:
        root = self.fit.root / (np.abs(self.fit.root).max(axis=1, keepdims=True) + 1e-300)
        low, _, high = (np.log(np.vecdot(root @ meat, root)) for meat in self._meats)
        spread = ((high - low) / 2) ** 2
        return effective_dof(spread + self.uneven.spread if self.uneven else spread, spare)


def _refitted(rows: Floats) -> tuple[Floats, Floats]:
    basis = np.linalg.qr(rows[:-1].T)[0].T
    return basis, rows[-1] - (basis @ rows[-1]) @ basis


def diagnose(fit: Linearised, spare: int) -> Diagnosis | None:
    """None where the noise may well be even and independent. Callers set `np.errstate`."""
    some = fit.sample
    if spare < FEWEST_SPARE or not np.ptp(fit.data.y[some]):
        return None
    rows = fit.all_rows if len(some) == len(fit.data) else fit.rows(some)
    uneven, drift = _unevenness(fit, some, rows), _drift(fit)
    unevenly, drifting = (
        float(p.evidence) if p else -np.inf for p in (uneven and uneven.posterior, drift)
    )
    if not uneven and not drift:
        return None
    # Evidence grows with the rows, and only drift was judged on all of them.
    growth = len(fit.data) / len(some)
    if (missed := _misfit(fit) * growth - max(unevenly * growth, drifting)) > DECISIVE_MISFIT:
        return None
    if drift and drifting > unevenly:
        # The innovations share the errors' variance function.
        rows = fit.all_rows.copy()
        rho = float(drift.quantiles(RHOS[1:], (0.5,))[0])
        rows[:, fit.order] = innovations(rows[:, fit.order], rho)
        uneven = _unevenness(fit, some, rows[:, some])
    found = Diagnosis(fit, uneven, np.zeros(3), np.ones(3), missed)
    if uneven:
        drift = _drift(fit, found.shape)
    if not uneven and not drift:
        return None
    if drift:
        rhos = drift.quantiles(RHOS[1:], QUANTILES)
        if len(fit.data) > _FINER_THAN_GRID:
            alike = lag_correlation((fit.residuals / fit.size / found.shape)[fit.order])
            rhos = np.clip(rhos + alike - rhos[1], RHOS[1], RHOS[-1])
        found = replace(
            found, rhos=rhos, scales=np.exp(np.interp(rhos, RHOS[1:], np.log(drift.scale)))
        )
    return found


def _misfit(fit: Linearised) -> float:
    data, some = fit.data, fit.sample
    rows, weights = fit.judged(fit.rows(some)), data.take(some).inverse_sigma
    varying = [x[some] for x in data.variables.values() if np.ptp(x[some])][:MOST_VARIABLES]
    if len(some) - len(rows) < FEWEST_SPARE - 1 or not varying:
        return -np.inf
    return max(misfit_evidence(x, rows, weights) for x in varying)


def _drift(fit: Linearised, shape: Floats | None = None) -> Posterior | None:
    def standardised(rows: Floats) -> Floats:
        return (rows if shape is None else rows / shape)[..., fit.order]

    # Scaling takes a copy, which only residuals whose squares leave the doubles need.
    residuals = standardised(
        fit.residuals if 1e-100 < fit.size < 1e100 else fit.residuals / fit.size
    )
    if (
        fit.penalised
        or len(residuals) < _FEWEST_FOR_DRIFT
        or not lag_correlation(residuals) > LEAST_RHO
    ):
        return None
    many = len(residuals) > _UNRESTRICTED
    rows = (fit.residuals / fit.size)[None] if many else fit.all_rows
    found = drift_posterior(standardised(rows), RHOS[1:])
    return found if found.evidence > DRIFTS else None


def _unevenness(fit: Linearised, some: Ints, rows: Floats) -> Unevenness | None:
    columns, curve = fit.columns(some), fit.curve
    variables = [columns[name] for name in curve.variables[:MOST_VARIABLES]]
    judged, fitted, step = fit.judged(rows), curve.value(columns), np.zeros(len(fit.root))
    sizes = fitted
    for turn in range(_REFINEMENTS + 1):
        features = rivals.Features(sizes, variables)
        at_points = features.at(sizes, variables)
        if not turn and _is_plainly_even(at_points, judged, fit.data.y[some]):
            return None
        logs = rivals.log_variances(at_points)
        posterior = _uneven(judged, logs, len(variables))
        if not np.isfinite(posterior.evidence):
            return None
        counted = _are_counts(fit, posterior, sizes)
        if not (turn or _is_uneven(posterior, judged, logs, len(variables), counted)):
            return None
        variances = rivals.mean_variance(posterior.weights * posterior.scale, at_points)
        if turn < _REFINEMENTS and not fit.penalised:
            weighted = rows / np.sqrt(variances)
            step = fit.root @ np.linalg.lstsq(weighted[:-1].T, weighted[-1])[0] * fit.unit
            sizes = fitted + step @ np.nan_to_num(curve.gradient(columns))
    if not variances.max() > LEAST_RATIO * variances.min():
        return None
    stretches = _stretches(at_points[1], _refitted(judged / np.sqrt(variances))[1])
    spread = posterior.spread(logs, fit.root @ rows[:-1])
    return Unevenness(features, posterior, step, spread, counted, stretches)


def _is_plainly_even(features: Sequence[Floats], rows: Floats, y: Floats) -> bool:
    """Clears most plain noise at a fraction of the cost. Whole numbers have a lower bar to pass."""
    size, count = len(rows) - 1, len(y)
    if (each := count / (size + 1)) < _ROUGH_ROWS or (y == np.rint(y)).all():
        return False
    leverage = np.einsum("ij,ij->j", rows[:-1], rows[:-1])
    freedom = 1 - leverage * (size / (leverage.sum() or 1.0))
    if not (freedom.min() > 0 and np.isfinite(features[0]).all()):
        return False
    return rivals.rough_evidence(features, rows[-1] ** 2, freedom) < _PLAINLY_EVEN / each


def _are_counts(fit: Linearised, posterior: Posterior, sizes: Floats) -> bool:
    # The rivals' variances are 1 where the curve is largest.
    dispersion, y = posterior.scale[rivals.COUNTS] * fit.unit**2 / np.abs(sizes).max(), fit.data.y
    plausible = fit.data.sigma is None and 1 / _DISPERSION < dispersion < _DISPERSION
    return bool(plausible and y.min() >= 0 and not (y % 1).any())


def _is_uneven(
    posterior: Posterior, rows: Floats, logs: Floats, variables: int, counted: bool
) -> bool:
    evidence, (low, high) = float(posterior.evidence), _BORDERLINE
    if counted and evidence < high:
        return evidence > 0
    if (
        low < evidence < high
        and rows.shape[1] <= _MOST_SIMULATED
        and len(rows) <= _MOST_COORDINATES
    ):
        # Along x, so that the order of the rows does not deal the draws.
        order = np.argsort(logs[rivals.OF_THE_CURVE])
        design = rows[:-1, order], logs[:, order], posterior.prior
        if not is_rarer_than(_UNEVEN_LEVEL, evidence, *design):
            return False
    elif not evidence > _UNEVEN:
        return False
    freedom = np.maximum(1 - np.vecdot(rows[:-1].T, rows[:-1].T), 1e-9)
    rest = np.arange(rows.shape[1]) != np.argmax(rows[-1] ** 2 / freedom)
    needed = min(_WITHOUT_ONE_ROW * (evidence - _UNEVEN), _UNEVEN)
    return bool(_uneven(rows[:, rest], logs[:, rest], variables).evidence > needed)


def _stretches(places: Floats, standardised: Floats) -> tuple[Floats, Floats] | None:
    """Bartlett's test of what the rivals have left, along the first variable."""
    count = min(len(places) // _STRETCH_ROWS, _MOST_STRETCHES)
    if count < 3:
        return None
    member = np.minimum(((places + 1) / 2 * count).astype(np.intp), count - 1)
    member = np.unique(member, return_inverse=True)[1]
    sizes = np.bincount(member)
    squares = np.bincount(member, standardised**2) / sizes
    bartlett = sizes @ np.log(np.mean(standardised**2) / squares)
    differ = bartlett < np.inf and chdtrc(len(sizes) - 1, bartlett) < _STRETCH_LEVEL
    return (np.bincount(member, places) / sizes, squares) if differ else None
