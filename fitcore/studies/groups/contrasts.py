"""How far a contrast between groups may stray by chance, when their noise need not be alike.

Tying parameters together raises the sum of squares by a gain. With V₀ the contrast's covariance
under the weights in that sum and V its real one, the gain is a sum of χ² terms weighted by the
eigenvalues of Λ = V₀⁻¹V. So F = gain / tr Λ, on (tr Λ)² / tr Λ² degrees of freedom (Box 1954).

Groups that were fitted apart are each weighted by their own noise. Estimating it raises the gain's
mean and variance, and F is scaled to match both to first order, as in Welch's (1951) analysis of
variance. A joint fit keeps its weights, and takes Satterthwaite's degrees of freedom unless its
groups' noise is plainly alike. For two means either is Welch's t-test, and with one noise for all
it is the usual F-test. Where the groups are alike, an allowance for uneven or drifting noise may
weaken that test, but an estimated form of noise is not trusted to sharpen it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

from fitcore.arrays import Floats, Ints
from fitcore.models.estimated import Estimated
from fitcore.solvers.linear.blocked_qr import norms

# Of rows of length 1, a singular value below this is rounding.
_RANK_TOLERANCE = 1e-12
# A group whose noise is below this share of another's is exact, and cannot be weighted by it.
_EXACT = 1e-6
# Bancroft's level for a test before pooling. With fewer degrees of freedom it would miss too much.
_POOLING_LEVEL, _FEWEST_TO_POOL = 0.25, 15


class Test(NamedTuple):
    """`dof` holds the degrees of freedom of the numerator and of the denominator."""

    f: float
    dof: tuple[float, float]
    p: float


@dataclass(frozen=True, eq=False)
class Yardstick:
    """What a gain is measured against. `gain` is the one that the linearised model predicts, and
    `step` leads, in the columns of `Spread.unit`, to where that model meets the contrast.
    """

    scale: float
    dof: tuple[float, float]
    gain: float
    step: Floats

    def test(self, gain: float) -> Test:
        top, bottom = self.dof
        f = max(gain, 0.0) / self.scale if self.scale else math.inf if gain > 0 else 0.0
        p = chdtrc(top, f * top) if bottom == math.inf else fdtrc(top, bottom, f)
        return Test(f, self.dof, float(p))

    def multiplier(self, level: float) -> float:
        share, dof = (1 + level) / 2, self.dof[1]
        return float(ndtri(share) if dof == math.inf else stdtrit(dof, share))


@dataclass(frozen=True, eq=False)
class Spread:
    """Roots of the covariance of all groups' parameters, by group, parameter and column.

    `unit` is for noise of the size in each group's `scales`, which may be `estimated`. Each column
    of `real` rests on the variance of one of the `owners`, which has its entry in `dofs`. No
    contrast is taken to be surer than in the `textbook`.
    """

    unit: Floats
    real: Floats
    owners: Ints
    dofs: Floats
    scales: Floats
    estimated: bool = False
    textbook: Self | None = None

    @classmethod
    def of(cls, fits: Sequence[Estimated], shared: int, pooled: bool) -> Self:
        """The last `shared` columns of each fit's root are common to all. With `pooled`, the
        noise is taken to be the same in every group.
        """
        estimates = [fit.estimate for fit in fits]
        unit = _side_by_side([each.unit_covariance.root for each in estimates], shared)
        dofs = np.array([each.noise.effective_dof(each.dof) for each in estimates], float)
        first, common = estimates[0], np.zeros(unit.shape[2], np.intp)
        scales, estimated = np.ones(len(fits)), False
        allowed_for = bool(first.noise.allowance)
        if shared and not allowed_for and (pooled or first.absolute or first.robustness):
            return cls(unit, unit * first.error_scale, common, dofs[:1], scales)
        if shared:
            parts = [_own_noise(fit, at, unit[at], shared) for at, fit in enumerate(fits)]
            variances, dofs = np.array([(part.variance, part.dof) for part in parts]).T
            alike = dofs.min() >= _FEWEST_TO_POOL and variances.min() > 0
            alike = alike and chance_of_unlike_noise(variances, dofs) > _POOLING_LEVEL
            if alike or dofs.min() < 1:
                if not allowed_for:
                    return cls.of(fits, shared, pooled=True)
                dof = np.array([np.inf if first.absolute else first.dof], float)
                textbook = cls(unit, unit * first.error_scale, common, dof, scales)
                real = unit @ np.hstack([part.root for part in parts])
                real *= math.sqrt(np.average(variances, weights=dofs))
                common = np.zeros(real.shape[2], np.intp)
                return cls(
                    unit, real, common, np.array([parts[0].pooled_dof]), scales, False, textbook
                )
            roots = [part.root * math.sqrt(part.variance) for part in parts]
            real = unit @ np.hstack(roots)
        elif (pooled or not dofs.all()) and not any(e.absolute for e in estimates):
            squares = sum(each.error_scale**2 * each.dof for each in estimates if each.dof)
            dof = np.array([sum(each.dof for each in estimates)], float)
            return cls(unit, unit * np.sqrt(squares / dof), common, dof, scales)
        else:
            roots = [each.interval_covariance.root for each in estimates]
            real, own = _side_by_side(roots, 0), np.array([e.error_scale for e in estimates])
            if estimated := bool(own.min() > _EXACT * own.max()):
                unit, scales = unit * own[:, None, None], own
        owners = np.repeat(np.arange(len(fits)), [root.shape[1] for root in roots])
        return cls(unit, real, owners, dofs, scales, estimated)

    def for_contrast(self, groups: Ints, contrast: Floats) -> Self:
        """This, or the textbook's if the contrast strays more in that."""
        if not self.textbook:
            return self
        none = np.zeros(len(contrast))
        return max(self, self.textbook, key=lambda s: s._yardstick(groups, contrast, none).scale)

    def yardstick(self, groups: Ints, contrast: Floats, miss: Floats) -> Yardstick:
        """`contrast` has rows of derivatives, by one of the `groups` and then by parameter. `miss`
        is each row's value, which the hypothesis takes to be 0.
        """
        return self.for_contrast(groups, contrast)._yardstick(groups, contrast, miss)

    def _yardstick(self, groups: Ints, contrast: Floats, miss: Floats) -> Yardstick:
        unit, real = (np.tensordot(contrast, each[groups], 2) for each in (self.unit, self.real))
        lengths = norms(unit)
        lengths[lengths == 0] = np.inf
        left, sizes, right = np.linalg.svd(unit / lengths[:, None], full_matrices=False)
        if not (kept := sizes > _RANK_TOLERANCE).any():
            # Every parameter in it is held at a bound, so only the noise itself is left to go by.
            variance = float(np.vdot(self.real, self.real) / np.vdot(self.unit, self.unit))
            return Yardstick(variance, (1, float(self.dofs.min())), 0.0, 0 * right[0])
        whiten = left[:, kept].T / sizes[kept, None] / lengths
        real, white = whiten @ real, whiten @ miss
        shares = np.bincount(self.owners, np.vecdot(real.T, real.T), len(self.dofs))
        if not (scale := float(shares.sum())):
            return Yardstick(0.0, (int(kept.sum()), math.inf), white @ white, -white @ right[kept])
        top = 1 / float(np.sum((real @ real.T / scale) ** 2))
        doubt = float(np.sum((shares / scale) ** 2 / self.dofs))
        if self.estimated and (count := len(real)) > 1:
            parts = (real[:, self.owners == at] for at in groups)
            squares = np.array([np.sum((part.T @ part / scale) ** 2) for part in parts])
            bias = count * float(np.sum(squares / self.dofs[groups]))
            doubt = (count * doubt + 2 * bias) / (count + 2)
            scale *= 1 + 2 * (bias - doubt)
        dof = top, 1 / doubt if doubt else math.inf
        return Yardstick(scale, dof, float(white @ white), -white @ right[kept])


def _side_by_side(roots: Sequence[Floats], shared: int) -> Floats:
    ends = np.cumsum([0, *(root.shape[1] - shared for root in roots)])
    whole = np.zeros((len(roots), len(roots[0]), ends[-1] + shared))
    for at, root in enumerate(roots):
        own = root.shape[1] - shared
        whole[at, :, ends[at] : ends[at + 1]] = root[:, :own]
        whole[at, :, ends[-1] :] = root[:, own:]
    return np.nan_to_num(whole)


def chance_of_unlike_noise(variances: Floats, dofs: Floats) -> float:
    """Bartlett's test: the chance of variances so far apart, if the noise is alike."""
    if (count := len(dofs)) < 2:
        return 1.0
    total = dofs.sum()
    statistic = total * np.log(dofs @ variances / total) - dofs @ np.log(variances)
    correction = 1 + (np.sum(1 / dofs) - 1 / total) / (3 * (count - 1))
    return float(chdtrc(count - 1, max(statistic, 0) / correction))


class OwnNoise(NamedTuple):
    """What one group of a joint fit adds to its covariance, in the columns of `Spread.unit`.

    `root` is for a `variance` of 1. That is estimated on `dof`, the points less their leverage, and
    on `pooled_dof` if all the groups have the same.
    """

    root: Floats
    variance: float
    dof: float
    pooled_dof: float


def _own_noise(fit: Any, index: int, unit: Floats, shared: int) -> OwnNoise:
    curve, estimate = fit.curve, fit.estimate
    if found := getattr(estimate.noise, "own_noise", None):
        # Its rows are the curve's own coordinates, and then the shared ones.
        own, root = len(curve.free) - shared, np.zeros((unit.shape[1], len(curve.free)))
        root[index * own : (index + 1) * own], root[-shared:] = np.split(found.root, [own])
        return found._replace(root=root)  # type: ignore[no-any-return]
    slopes = estimate.noise.whitened(curve.gradient(fit.data.variables))
    reach = np.linalg.qr(slopes.T, "r") @ unit[np.isin(curve.names, curve.free)]
    dof = estimate.n - float(np.vdot(reach, reach))
    return OwnNoise(reach.T, estimate.rss / max(dof, 1), dof, estimate.dof)
