"""A penalised spline at every smoothness at once.

The basis is cubic B-splines, and the penalty is the integral of the squared second derivative
(O'Sullivan). One generalised eigendecomposition makes the Gram matrix and the penalty diagonal
(Demmler and Reinsch), so each λ then costs a few sums. λ minimises the restricted likelihood, which
varies less from sample to sample than cross-validation does. Knots are added until the curve uses
well under half their freedom. Noise that drifts is a first-order autoregression along x, judged by
the same likelihood (Krivobokova and Kauermann). The covariance is Wahba's Bayesian one, whose band
covers the true curve at the stated rate on average along x. Few points cannot tell drift from a
bend, so where drift is plausible the covariance is averaged over both accounts.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import eigh

from fitcore.arrays import Floats
from fitcore.models.smooth.curve import CUBIC, clamped
from fitcore.models.smooth.levels import Levels
from fitcore.progress import Progress
from fitcore.solvers.linear.blocked_qr import householder
from fitcore.solvers.robust import robust_noise
from fitcore.statistics.autoregression import whitened

MOST_PIECES = 400
_FIRST_PIECES = 32
# A curve that uses more of its basis than this is held back by the knots.
_USED_SHARE = 0.45
# Drift is believed once there are this many times the first pieces and the parameters in use.
_KNOT_SURPLUS = 4
_LAMBDAS = np.logspace(12, -16, 141)
# Where the knots' spacing varies so much, as over decades of x, bending is also tried as judged
# against the local spacing.
_UNEVEN = 100.0
# On fewer points the evidence for drift is hardly ever reached.
_FEWEST_FOR_DRIFT = 30
# The first is tried on any data, and the others only if it comes near independent noise.
_RHOS = (0.4, 0.2, 0.55, 0.7, 0.8, 0.87, 0.92, 0.96)
# In -2 ln of the likelihood: independent noise gains so much by chance once in 50 times.
_DRIFT_EVIDENCE = 4.2
# On few rows a real bend passes for drift, so this much more, over their number, is needed.
_FEW_ROWS_DOUBT = 120.0
# Stronger drift than leaves so many independent points cannot be told from the curve.
_FEWEST_INDEPENDENT = 3.0
# The band at a given flexibility rests on one rho, which costs about so many independent points.
_RHO_DOUBT = 8.0
# Before the data, drift has these odds. Higher ones widen the bands of plain noise on few rows.
_DRIFT_ODDS = 0.3
# Drift that is less likely leaves the band as it is. A rival below the second is left out.
_NOTABLE_CHANCE, _NEGLIGIBLE_CHANCE = 0.01, 1e-4
# Sums of squares below this share of y's own are rounding.
_ROUNDING = 1e-22


@dataclass(frozen=True, eq=False)
class Smoother:
    """The curve is `line` plus `directions` times the shrunken `along`.

    `gram` is each direction's weight in the data, and 1 less that its weight in the penalty. The
    last two are the straight lines. `rest` is the sum of squares that no direction reaches.
    `rivals` are this one without drift, and then with each rho that is plausible.
    """

    levels: Levels
    knots: Floats
    rho: float
    local: bool
    line: Floats
    directions: Floats
    gram: Floats
    along: Floats
    rest: float
    log_volume: float
    rivals: tuple["Smoother", ...] = ()

    def stiffness(self, penalty: Floats | float) -> Floats:
        return np.asarray(self.gram + np.multiply.outer(penalty, 1 - self.gram))

    def coefficients(self, penalty: float) -> Floats:
        return np.asarray(self.line + self.directions @ (self.along / self.stiffness(penalty)))

    def freedom(self, penalty: Floats | float) -> Floats:
        """The effective number of parameters: the trace of the hat matrix."""
        return np.asarray((self.gram / self.stiffness(penalty)).sum(axis=-1))

    def misfit(self, penalty: Floats | float, power: int = 1) -> Floats:
        """The penalised sum of squares; with a `power` of 2, that of the residuals alone."""
        explained = np.divide(self.along**2, self.gram, where=self.gram > 0, out=0 * self.gram)
        return np.asarray(
            self.rest + (1 - self.gram / self.stiffness(penalty)) ** power @ explained
        )

    def rss(self, penalty: Floats | float) -> Floats:
        return self.misfit(penalty, 2)

    def variance(self, penalty: float) -> float:
        """Of a whitened mean of unit weight."""
        dof = max(len(self.levels) - float(self.freedom(penalty)), 0.5)
        independent = len(self.levels) * (1 - self.rho) / (1 + self.rho)
        doubt = 1 + _RHO_DOUBT / independent if self.rho else 1.0
        return float(self.levels.noise(self.rss(penalty), dof)[0]) * doubt

    @cached_property
    def criteria(self) -> Floats:
        """-2 ln of the restricted likelihood at each λ. It compares across knots and drift too."""
        bent = self.gram[:-2]
        charge = np.log1p(np.multiply.outer(1 / _LAMBDAS, bent / (1 - bent + 1e-300))).sum(axis=1)
        misfit = self.levels.noise(self.misfit(_LAMBDAS), len(self.levels) - 2)[1]
        # A curve through every mean would leave nothing to judge the noise by.
        spent = self.freedom(_LAMBDAS) > len(self.levels) - 1 + self.levels.spare
        return np.where(spent, np.inf, misfit + charge + self.log_volume)

    @cached_property
    def penalty(self) -> float:
        return float(_LAMBDAS[np.argmin(self.criteria)])

    def penalty_for(self, freedom: float) -> float:
        return float(np.exp(np.interp(freedom, self.freedom(_LAMBDAS), np.log(_LAMBDAS))))

    def root(self, penalty: float) -> Floats:
        """Of the coefficients' covariance, for a variance of 1."""
        return np.asarray(self.directions / np.sqrt(self.stiffness(penalty)))

    def errors(self) -> dict[str, Floats]:
        """The error on the fitted points, and by generalised cross-validation, by flexibility."""
        count, most = len(self.levels), float(self.freedom(_LAMBDAS[-1]))
        freedom = np.geomspace(2, max(min(most, 0.9 * count), 2), 40)
        penalties = np.array([self.penalty_for(each) for each in freedom])
        training = np.sqrt(self.rss(penalties) / count)
        return {
            "flexibility": freedom,
            "train_rmse": training,
            "validation_rmse": training / (1 - freedom / count),
        }


def averaged_root(chosen: Smoother) -> Floats | None:
    """Of the coefficients' mean square error over the posterior of λ and rho, if drift may matter.

    The prior is even in the logarithm of the effective number of parameters.
    """
    rivals = chosen.rivals
    # Replicates show the noise directly, so only drift that was found counts beside them.
    if len(rivals) < 2 or (chosen.levels.spare >= len(chosen.levels) and not chosen.rho):
        return None
    least, centre = min(map(_criterion, rivals)), chosen.coefficients(chosen.penalty)
    weights = np.abs(np.gradient(np.log([each.freedom(_LAMBDAS) for each in rivals]), axis=1))
    weights *= np.exp((least - np.array([each.criteria for each in rivals])) / 2)
    weights[1:] *= _DRIFT_ODDS / len(_RHOS)
    weights /= weights.sum()
    if not (chosen.rho or weights[1:].sum() > _NOTABLE_CHANCE):
        return None
    columns = []
    for each, own in zip(rivals, weights, strict=True):
        if (likely := own > _NEGLIGIBLE_CHANCE).any():
            penalties, own = _LAMBDAS[likely], own[likely]
            stiffness = each.stiffness(penalties)
            variances = each.levels.noise(each.misfit(penalties), len(each.levels) - 2)[0]
            curves = each.line + (each.along / stiffness) @ each.directions.T
            columns.append(each.directions * np.sqrt((own * variances) @ (1 / stiffness)))
            columns.append((curves - centre).T * np.sqrt(own))
    return householder(np.hstack(columns)).T if columns else None


def best_smoother(
    levels: Levels, freedom: float, drifts: bool | None, progress: Progress
) -> Smoother:
    """With knots enough for the data, and for the `freedom` that the user may have asked for.

    `drifts` says whether the noise does. With None, the data must show it.
    """
    pieces, most = _FIRST_PIECES, min(len(levels) - 1, MOST_PIECES)
    while True:
        progress(pieces / MOST_PIECES / 2)
        knots = _knots(levels.x, min(pieces, most))
        gaps = np.diff(knots[CUBIC:-CUBIC])
        ways = (False, True)[: 1 + (gaps.max() > _UNEVEN * gaps.min())]
        best = min((_smoother(levels, knots, 0.0, way) for way in ways), key=_criterion)
        if drifts or (drifts is None and len(levels) >= _FEWEST_FOR_DRIFT):
            best = _with_drift(best, bool(drifts), progress)
        used = max(float(best.freedom(best.penalty)), freedom)
        # Signal that the knots cannot follow looks like drift, so drift is tried on more of them.
        enough = min(len(levels) / _FEWEST_INDEPENDENT, _KNOT_SURPLUS * (_FIRST_PIECES + used))
        suspect = best.rho and pieces < enough
        if pieces >= most or not (used > _USED_SHARE * len(knots) or suspect):
            return best
        pieces *= 2


def _criterion(smoother: Smoother) -> float:
    return float(smoother.criteria.min())


def _with_drift(plain: Smoother, expected: bool, progress: Progress) -> Smoother:
    tried, count = [], len(plain.levels)
    for rho in _RHOS:
        if expected and count * (1 - rho) / (1 + rho) < _FEWEST_INDEPENDENT:
            break
        progress(0.5)
        tried.append(_smoother(plain.levels, plain.knots, rho, plain.local))
        if not expected and _criterion(tried[0]) > _criterion(plain) + count * _RHOS[0] ** 2 / 4:
            break
    needed = _criterion(plain) - (0 if expected else _DRIFT_EVIDENCE + _FEW_ROWS_DOUBT / count)
    tried = [s for s in sorted(tried, key=_criterion) if _is_plausible(s, plain)]
    likely = (s for s in tried if _criterion(s) < needed)
    chosen = next((s for s in likely if s.freedom(s.penalty) < _USED_SHARE * count), plain)
    return replace(chosen, rivals=(plain, *tried))


def _is_plausible(drifting: Smoother, plain: Smoother) -> bool:
    near = _criterion(drifting) < _criterion(plain) - 2 * np.log(_NEGLIGIBLE_CHANCE)
    return bool(near) and not _leaves_a_feature(drifting)


def _leaves_a_feature(smoother: Smoother) -> bool:
    """One peak in flat data is likelier as drift than as a curve that bends as much everywhere.

    But drift is normal, and never stands so far out for three points in a row.
    """
    levels = smoother.levels
    curve = BSpline.construct_fast(smoother.knots, smoother.coefficients(smoother.penalty), CUBIC)
    residuals = (levels.y - curve(levels.x)) * np.sqrt(levels.weight)
    residuals -= np.median(residuals)
    lasting = np.median([residuals[:-2], residuals[1:-1], residuals[2:]], axis=0)
    reach = np.sqrt(2 * np.log(len(levels))) + 0.3
    return bool(np.abs(lasting).max() > reach * robust_noise(residuals, 0))


def _knots(x: Floats, pieces: int) -> Floats:
    """At quantiles of x, so that every piece has points; rounded, so that exports are short."""
    breaks = np.interp(np.linspace(0, len(x) - 1, pieces + 1), np.arange(len(x)), x)
    if pieces < len(x) - 1:
        gaps = np.minimum(np.diff(breaks)[1:], np.diff(breaks)[:-1])
        places = (1 - np.floor(np.log10(gaps))).astype(int).tolist()
        breaks[1:-1] = [round(*pair) for pair in zip(breaks[1:-1].tolist(), places, strict=True)]
    return clamped(breaks)


def _smoother(levels: Levels, knots: Floats, rho: float, local: bool) -> Smoother:
    size, x = len(knots) - CUBIC - 1, levels.x
    basis = BSpline.construct_fast(knots, np.eye(size), CUBIC)
    # A straight line's coefficients are its values at the Greville points.
    ends = np.convolve(knots[1:-1] - x[0], np.ones(CUBIC) / CUBIC, "valid") / (x[-1] - x[0])
    lines = np.column_stack([np.ones(size), ends])
    rows = np.column_stack([basis(x), levels.y]).T * np.sqrt(levels.weight)
    if rho:
        rows = whitened(rows, np.roll(rows, 1, axis=1), np.arange(len(x)) == 0, rho)
    design, y = rows[:-1].T, rows[-1]
    # The straight lines are taken out exactly, which no rounding in the penalty can then bend.
    straight, r_factor = np.linalg.qr(design @ lines)
    lines = lines @ np.linalg.inv(r_factor)
    bends = np.eye(size)[:, 1:-1] - lines @ (straight.T @ design[:, 1:-1])
    bent, line = design @ bends, straight.T @ y
    floor, y = _ROUNDING * float(y @ y) + 1e-300, y - straight @ line
    gram, penalty = bent.T @ bent, _penalty(basis, knots, local)[1:-1, 1:-1]
    penalty *= np.exp(np.log(gram.diagonal() / penalty.diagonal()).mean())
    shares, vectors = eigh(gram, gram + penalty, check_finite=False)
    shares = np.where(shares > 1e-13, np.minimum(shares, 1 - 1e-15), 0.0)
    along = vectors.T @ (bent.T @ y) * (shares > 0)
    residuals = y - bent @ (vectors @ (along / np.where(shares > 0, shares, 1.0)))
    return Smoother(
        levels,
        knots,
        rho,
        local,
        lines @ line,
        np.column_stack([bends @ vectors, lines]),
        np.append(shares, [1.0, 1.0]),
        np.append(along, [0.0, 0.0]),
        float(residuals @ residuals) + floor,
        2 * float(np.log(np.abs(r_factor.diagonal())).sum()) - np.log1p(-(rho**2)),
    )


def _penalty(basis: BSpline, knots: Floats, local: bool) -> Floats:
    """Two Gauss points integrate each piece's squared second derivative exactly."""
    breaks = knots[CUBIC:-CUBIC]
    half, span = np.diff(breaks) / 2, breaks[-1] - breaks[0]
    nodes = (breaks[:-1] + half * (1 + np.array([[-1.0], [1.0]]) / np.sqrt(3))).ravel()
    weights = np.tile((half / span) ** (2 if local else 0.5), 2)
    rows = basis(nodes, 2) * span * span * weights[:, None]
    return np.asarray(rows.T @ rows)
