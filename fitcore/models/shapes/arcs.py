"""How well an arc fixes the size of its circle or ellipse.

A short arc measures the curvature, whose errors are even. The radius is its inverse, so its
interval is the inverse of the curvature's.
"""

import math
from dataclasses import replace
from functools import cached_property

from fitcore.models.estimated import recast
from fitcore.notices import Notice
from fitcore.results.description import USUAL_LEVEL
from fitcore.statistics.estimate import Estimate

# In sizes of the data. An ellipse that grows past this is on its way to a parabola.
_ENDLESS = 2000.0
# As `_relative_reach`. The true interval's two arms then differ by a fifth, and by nearly half.
_LOPSIDED, _LOOSE = 0.1, 0.3


class _ShortArc(Estimate):
    @cached_property
    def lopsided(self) -> dict[str, tuple[float, float]]:
        return {"r": self.intervals()["r"]}

    def intervals(self, level: float = USUAL_LEVEL) -> dict[str, tuple[float, float]]:
        radius, share = self.params["r"], _relative_reach(self, level)
        ends = radius / (1 + share), radius / (1 - share) if share < 1 else math.inf
        return self.linearised_intervals(level) | {"r": ends}


def _relative_reach(estimate: Estimate, level: float = USUAL_LEVEL) -> float:
    """Half the linearised interval of the size, over that size. At 1, the curvature may be zero."""
    name = "r" if "r" in estimate.params else "a"
    reach = estimate.multiplier(level) * estimate.stderr[name] if estimate.dof else 0.0
    return reach / estimate.params[name]


def has_size(estimate: Estimate) -> bool:
    """Whether the points are clearly not on a line."""
    return _relative_reach(estimate) < 1


def judged(kind: str, estimate: Estimate, data_size: float) -> Estimate:
    """With what the user must know of an arc that is too short or too straight."""
    share = _relative_reach(estimate)
    if kind == "circle":
        if share <= _LOPSIDED:
            return estimate
        if math.isfinite(share):
            estimate = recast(estimate, _ShortArc)
        notice = _SHORT_CIRCLE if has_size(estimate) else _COLLINEAR
    elif estimate.params["a"] > _ENDLESS * data_size or not estimate.converged:
        notice, estimate = _NO_ELLIPSE, replace(estimate, converged=False)
    elif share < _LOOSE:
        return estimate
    else:
        notice = _SHORT_ELLIPSE
    return replace(estimate, findings=(notice, *estimate.findings))


_SHORT_CIRCLE = Notice(
    "short_arc",
    "The points fix the curvature better than the radius, whose interval is therefore lopsided. "
    "A longer arc helps most.",
)
_COLLINEAR = Notice(
    "collinear",
    "The points are nearly collinear: a straight line fits about as well, so the radius has no "
    "upper limit and the centre may be on either side. Measure a longer arc.",
    "warning",
)
_SHORT_ELLIPSE = Notice(
    "short_arc",
    "The points fix the ellipse only loosely, so its errors are rough, and much larger ellipses "
    "may fit as well. Measure more of the way round, or fit a circle.",
    "warning",
)
_NO_ELLIPSE = Notice(
    "no_ellipse",
    "The ellipse grows without end: a parabola, a hyperbola or a line fits these points better "
    "than any ellipse. Try a circle, or the equation of a general conic.",
    "warning",
)
