"""The ranking of fitted shapes by BIC, and whether the best is more than chance."""

import numpy as np

from fitcore.models.fit import Fit
from fitcore.models.waveforms.result import TriedShape
from fitcore.statistics.criteria import information_criteria, tied_with_lowest

OUTLIER_SIGMAS = 4  # Noise is so far out in one point of 16,000.
_EXACT = 1e-20  # Fits that leave less than this share of the variation differ by rounding.
# The best of n frequencies gains 2 ln n on noise; this adds the best of the shapes and phases.
_CHOICE_OF_SHAPE = 4.0
_EVIDENT = 0.5  # A wave that leaves less than this share is believed, however few the points.


def ranked(fits: dict[str, Fit]) -> tuple[TriedShape, ...]:
    """By BIC. A fit that is no result, or is not fixed by the data, comes after those that are."""
    noise = min(fit.estimate.residual_sd for fit in fits.values())

    def bic(fit: Fit) -> float:
        estimate, count = fit.estimate, len(fit.data)
        size = len(fit.curve.free)
        if estimate.robustness:
            capped = np.minimum((estimate.weighted_residuals / noise) ** 2, OUTLIER_SIGMAS**2)
            return information_criteria(float(capped.sum()), count, size, True)[1]
        if estimate.noise.reweights:
            return estimate.bic
        return information_criteria(max(fit.rss / fit.total_squares, _EXACT), count, size, False)[1]

    scores = {name: float(np.nan_to_num(bic(fit), nan=np.inf)) for name, fit in fits.items()}
    order = sorted(fits, key=lambda name: (not fits[name].converged, scores[name]))
    behind = {name: scores[name] - scores[order[0]] for name in order}
    return tuple(TriedShape(n, len(fits[n].curve.free), fits[n].rmse, behind[n]) for n in order)


def better(fit: Fit, other: Fit) -> Fit:
    """The first, unless the other is clearly better."""
    best, second = ranked({"first": fit, "other": other})
    return other if best.shape == "other" and not tied_with_lowest(abs(second.excess)) else fit


def is_chance(fit: Fit) -> bool:
    """Whether a constant has the lower BIC, once a frequency that was searched for costs more."""
    if "f" not in fit.curve.free:
        return False
    kept, inverse_sigma = ~fit.estimate.down_weighted, fit.estimate.inverse_sigma
    weights = None if inverse_sigma is None else (inverse_sigma[kept] / inverse_sigma.max()) ** 2
    y, count = fit.data.y[kept], int(kept.sum())
    total = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    left = np.average(fit.residuals[kept] ** 2, weights=weights)
    charge = (len(fit.curve.free) + 1) * np.log(count) + _CHOICE_OF_SHAPE
    return bool(left > total * max(np.exp(-charge / count), _EVIDENT))
