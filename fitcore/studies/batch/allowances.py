"""Which curves of a batch have their noise judged as a single fit's is, under the noise "auto".

That takes many times as long as fitting a curve in a stack. So the curves are first given cheap
score tests: of the residuals' size against the curve's size and the place (Glejser), and of
neighbouring residuals. Those that stand out are judged, by the rule of Benjamini and Hochberg.
So is every curve of a small batch, or of one that as a whole shows more than plain noise would.
"""

import numpy as np
from scipy.special import ndtr

from fitcore.arrays import Floats, Mask
from fitcore.statistics.autoregression import lag_correlation
from fitcore.studies.batch.curves import Stack

SCORES = 4
# So many are judged in the time that a batch takes to begin. Of more, ever fewer are by chance.
_ALL_JUDGED = 12
# The share of those that stand out which may do so by chance.
_FALSE_DISCOVERIES = 0.1
# All are judged if this share stands out, or a mean score is this large and so many errors from 0.
_MANY, _LEAST_MEAN, _MEAN_ERRORS = 0.05, 0.25, 4.0


def noise_scores(stack: Stack, matrix: Floats, roots: Floats) -> Floats:
    """For each curve, scores that are about standard normal under plain noise. The last is drift's.

    `matrix` is `linearised` at the minimum, and `roots` are those of the unit covariances.
    """
    residuals, counts, weights = matrix[-1], stack.counts, stack.weights
    unit = roots.mT @ matrix[:-1].swapaxes(0, 1)
    sizes = np.abs(residuals) / np.sqrt(1 - np.einsum("kin,kin->kn", unit, unit))
    place, present = np.linspace(-1, 1, stack.y.shape[1]), weights > 0
    fitted = stack.y - residuals if stack.inverse_sigma is None else stack.y - residuals / weights
    if gaps := not present.all():
        place = (2 * np.cumsum(present, axis=1) - 1) / counts[:, None] - 1
        fitted, place = np.where(present, fitted, 0.0), place * present
    sizes -= (sizes.sum(axis=1) / counts)[:, None]
    sizes *= present if gaps else 1.0
    scatter, scores = np.vecdot(sizes, sizes) / counts, []
    for feature in (np.sqrt(np.abs(fitted)), place, place**2):
        spread = np.vecdot(feature, feature) - feature.sum(axis=-1) ** 2 / counts
        scores.append(np.vecdot(sizes, feature) / np.sqrt(spread * scatter))
    residuals, unit = stack.along_drift(residuals), stack.along_drift(unit.swapaxes(0, 1))
    alike = lag_correlation(residuals)
    # The fit takes up what neighbours have in common, which leaves plain residuals unlike.
    taken = np.vecdot(unit[..., 1:], unit[..., :-1]).sum(axis=0) / (counts - len(unit))
    scores.append((alike + taken) * np.sqrt(counts))
    return np.asarray(np.nan_to_num(np.transpose(scores), posinf=0, neginf=0))


def worth_judging(scores: Floats) -> Mask:
    count = len(scores)
    if count <= _ALL_JUDGED:
        return np.ones(count, bool)
    chances = (2 * SCORES - 1) * ndtr(-_one_sided(scores).max(axis=1))
    ranked = np.sort(chances)
    passed = ranked[ranked <= _FALSE_DISCOVERIES * np.arange(1, count + 1) / count]
    least = np.maximum(_LEAST_MEAN, _MEAN_ERRORS * scores.std(axis=0) / np.sqrt(count))
    if len(passed) > _MANY * count or (_one_sided(scores.mean(axis=0)) > least).any():
        return np.ones(count, bool)
    return np.asarray(chances <= passed.max(initial=(_ALL_JUDGED / count) ** 2))


def _one_sided(scores: Floats) -> Floats:
    """Residuals that alternate are no drift."""
    return np.concatenate([np.abs(scores[..., :-1]), scores[..., -1:]], axis=-1)
