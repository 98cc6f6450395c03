"""The restricted likelihood (REML) of rival noises, over a leading axis of curves.

Residuals are too small and too little alike where the fit has taken up the noise. The restricted
likelihood allows for that, exactly so for a linear model. It needs only the Gram matrix of the
`rows`: the weighted Jacobian's, best made orthonormal, and last the residuals'. Rivals lie on a
grid, and their `Posterior` gives the Bayes factor against even, independent noise. Callers set
`np.errstate`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitcore.arrays import Floats

# Keeps a Gram matrix positive where its weights span many powers of ten.
_RIDGE = 1e-13
# A count so many standard deviations from its limit ends a simulation early.
_DRAWS, _DRAWS_AT_ONCE, _SURE = 3000, 250, 2.0
# The whole spread would cover 97 to 99% in simulation, since it rises with the estimate itself.
_SPREAD_SHARE, _FEWEST_DOF = 0.4, 4.0
QUANTILES = (0.16, 0.5, 0.84)
"""The middle of a posterior, and one standard deviation to either side."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Rivals run along the last axis. `deviance` is -2 ln of the likelihood, less that of plain
    noise, and `scale` is the variance that each rival's is to be multiplied by.
    """

    deviance: Floats
    scale: Floats
    prior: Floats

    @classmethod
    def of(cls, grams: Floats, log_volume: Floats, count: int, prior: Floats) -> "Posterior":
        """The first of the whitened `grams` is that of plain noise, and is no rival.

        `log_volume` is ln det of each one's covariance. `grams` may be overwritten.
        """
        finite = np.isfinite(grams).all()
        pivots = _pivots(grams if finite else np.nan_to_num(grams, posinf=0, neginf=0))
        spare, logs = count - pivots.shape[-1] + 1, np.log(pivots)
        deviance = spare * logs[..., -1] + logs[..., :-1].sum(axis=-1) + log_volume
        return cls(deviance[..., 1:] - deviance[..., :1], pivots[..., 1:, -1] / spare, prior)

    @cached_property
    def evidence(self) -> Floats:
        """2 ln of the Bayes factor."""
        return np.asarray(2 * np.logaddexp.reduce(np.log(self.prior) - self.deviance / 2, axis=-1))

    @property
    def weights(self) -> Floats:
        return np.asarray(self.prior * np.exp(-(self.deviance + self.evidence[..., None]) / 2))

    def spread(self, log_variances: Floats, effects: Floats) -> Floats:
        """The variance, over one curve's rivals, of ln of the variance of each row of `effects`."""
        effects = effects / (np.abs(effects).max(axis=1, keepdims=True) + 1e-300)
        each = np.log((np.exp(log_variances) * self.scale[:, None]) @ (effects**2).T)
        return np.asarray(self.weights @ (each - self.weights @ each) ** 2)

    def quantiles(self, grid: Floats, shares: tuple[float, ...]) -> Floats:
        """Of the number that the rivals of one curve have on a rising `grid`."""
        weights = self.weights
        return np.asarray(np.interp(shares, np.cumsum(weights) - weights / 2, grid))


def _pivots(grams: Floats) -> Floats:
    """The squares on the diagonal of each Cholesky factor."""
    diagonal = np.einsum("...ii->...i", grams)
    diagonal += _RIDGE * diagonal.shape[-1] * diagonal + 1e-280
    try:
        return np.asarray(np.einsum("...ii->...i", np.linalg.cholesky(grams)) ** 2)
    except np.linalg.LinAlgError:
        # Rows that leave no digits show nothing for any rival.
        return np.full(diagonal.shape, np.nan)


def _weighted_grams(rows: Floats, weights: Floats) -> Floats:
    """A Gram matrix for each row of `weights`, by curve and then by rival."""
    *curves, width, count = rows.shape
    products = (rows[..., None, :] * rows[..., None, :, :]).reshape(*curves, width**2, count)
    return np.asarray(weights @ products.mT).reshape(*curves, -1, width, width)


def uneven_posterior(rows: Floats, log_variances: Floats, prior: Floats) -> Posterior:
    """`log_variances` has a row for each rival."""
    even = np.zeros_like(log_variances[..., :1, :])
    logs = np.concatenate([even, log_variances], axis=-2)
    log_volume = logs.sum(axis=-1)
    grams = _weighted_grams(rows, np.exp(np.negative(logs, out=logs), out=logs))
    return Posterior.of(grams, log_volume, rows.shape[-1], prior)


def is_rarer_than(
    level: float, evidence: float, jacobian: Floats, log_variances: Floats, prior: Floats
) -> bool:
    """Whether even noise gives so much evidence less often on this design, in a seeded simulation.

    It stops once the draws so far leave little doubt.
    """
    (size, count), logs = jacobian.shape, np.vstack([0 * log_variances[:1], log_variances])
    roots, rng = np.exp(-logs / 2), np.random.default_rng(0)
    units, r_factors = np.linalg.qr((jacobian * roots[:, None]).mT)
    units, reached = (units.mT * roots[:, None]).reshape(-1, count), 0
    volumes = 2 * np.log(np.abs(np.einsum("kii->ki", r_factors))).sum(axis=1) + logs.sum(axis=1)
    for drawn in range(_DRAWS_AT_ONCE, _DRAWS + 1, _DRAWS_AT_ONCE):
        noise = rng.standard_normal((count, _DRAWS_AT_ONCE))
        taken = (units @ noise).reshape(len(logs), size, _DRAWS_AT_ONCE)
        rss = roots**2 @ noise**2 - np.einsum("kid,kid->kd", taken, taken)
        deviance = (count - size) * np.log(rss) + volumes[:, None]
        reached += np.sum(
            ~(2 * np.log(prior @ np.exp((deviance[0] - deviance[1:]) / 2)) < evidence)
        )
        if abs(reached - level * drawn) > _SURE * np.sqrt(level * drawn):
            break
    return bool(reached < level * drawn)


def drift_posterior(rows: Floats, rhos: Floats) -> Posterior:
    """For the autoregressions of `statistics.autoregression`; `scale` is the errors' variance."""
    rho = np.append(0.0, rhos)[:, None, None]
    plain, stepped, ends = (
        (part @ part.mT)[..., None, :, :] for part in (rows, np.diff(rows), rows[..., [0, -1]])
    )
    grams = ((1 - rho) ** 2 * plain + rho * stepped + rho * (1 - rho) * ends) / (1 - rho**2)
    count = rows.shape[-1]
    log_volume = (count - 1) * np.log1p(-(rho.ravel() ** 2))
    return Posterior.of(grams, log_volume, count, np.full(len(rhos), 1 / len(rhos)))


def effective_dof(spread: Floats, dof: float) -> float:
    """Satterthwaite's, where the noise's form adds `spread` to the variances of ln variances."""
    spread = spread[np.isfinite(spread)]
    return max(
        1 / (1 / dof + float(spread.mean() if spread.size else 0) * _SPREAD_SHARE / 2),
        min(dof, _FEWEST_DOF),
    )
