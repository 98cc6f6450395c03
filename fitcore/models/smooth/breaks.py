"""Where straight segments meet, and how many there are.

A continuous broken line is a line plus a hinge max(x - b, 0) for each break. With the other hinges
projected out, the gain of every single candidate and of every pair has a closed form, so breaks are
added, and moved two at a time, to their best places on a grid. Muggeo's linearisation then frees
them from the grid. The number is chosen by BIC, with the heavier charge that a break needs because
it is sought everywhere. Noise that drifts would pass for breaks, so each number is credited with
the evidence that what it leaves is drift.
"""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma

import numpy as np

from fitcore.arrays import Floats
from fitcore.models.smooth.levels import Levels
from fitcore.progress import Progress
from fitcore.statistics.autoregression import DriftProfile, lag_correlation

_CANDIDATES = 120
# In units of ln n: BIC's 2 for the two parameters, and more for the search over places. That
# suits so few breaks. More are charged less, as k of them are one answer in any of k! orders.
_CHARGE, _FEW_BREAKS = 2.6, 2
# Two breaks can gain together what neither gains alone. A zigzag needs more, so the search also
# goes on while a line with this many even breaks, or one for so many levels, leaves it room.
_PATIENCE, _DENSE_BREAKS, _LEVELS_PER_BREAK = 2, 40, 4
_STEPS = 20
# Sums of squares below this share of y's own are rounding.
_ROUNDING = 1e-24
# Residuals below this share of y's squares, or with fewer degrees of freedom, show no drift.
_EXACT, _FEWEST_SPARE = 1e-16, 3
# Breaks that only follow drift cut its squares by up to this factor. Beyond it they are real.
_SWALLOWED = 20.0
# Breaks that follow drift leave some of it. Where they leave none, each counts so much against it.
_WHITE_DOUBT = 4.0
# A step that gains less than this share of the squares ends a refinement.
_SETTLED = 1e-6


@dataclass(frozen=True, eq=False)
class BreakSearch:
    """Works in u, which runs from 0 to 1. Each segment spans at least `fewest` levels."""

    levels: Levels
    fewest: int

    @cached_property
    def u(self) -> Floats:
        x = self.levels.x
        return np.asarray((x - x[0]) / (x[-1] - x[0]))

    @cached_property
    def root(self) -> Floats:
        return np.sqrt(self.levels.weight)

    @cached_property
    def y(self) -> Floats:
        return np.asarray((self.levels.y - self.levels.y.mean()) * self.root)

    @cached_property
    def grid(self) -> Floats:
        inner = len(self.u) - 2 * self.fewest + 1
        ranks = np.linspace(
            self.fewest - 1, len(self.u) - self.fewest, min(2 * inner + 1, _CANDIDATES)
        )
        return np.interp(ranks, np.arange(len(self.u)), self.u)

    def hinges(self, breaks: Floats) -> Floats:
        return np.asarray(np.maximum(self.u[:, None] - breaks, 0) * self.root[:, None])

    def design(self, breaks: Floats) -> Floats:
        return np.column_stack([self.root, self.u * self.root, self.hinges(breaks)])

    def rss(self, breaks: Floats) -> float:
        edges = np.concatenate([[0.0], breaks, [1.0]])
        inside = np.searchsorted(self.u, edges[1:], "right") - np.searchsorted(self.u, edges[:-1])
        if (inside < self.fewest).any():
            return np.inf
        residuals = self.residuals(breaks)
        return float(residuals @ residuals) + _ROUNDING * float(self.y @ self.y) + 1e-300

    def residuals(self, breaks: Floats) -> Floats:
        design = self.design(breaks)
        return np.asarray(self.y - design @ np.linalg.lstsq(design, self.y)[0])

    def criterion(self, rss: float, size: int) -> float:
        """Of so many breaks that leave this sum of squares."""
        count = len(self.levels) + self.levels.spare
        # The last factor keeps a few points from being joined up one by one.
        charge = _CHARGE * size * np.log(count) * count / max(count - 2 * size - 3, 1)
        orders = max(lgamma(size + 1) - lgamma(_FEW_BREAKS + 1), 0)
        return float(self.levels.noise(rss, len(self.levels))[1] + charge - 2 * orders)

    @cached_property
    def _dense_rss(self) -> float:
        """About the least that any number of breaks could leave."""
        count = min(_DENSE_BREAKS, len(self.u) // _LEVELS_PER_BREAK)
        return self.rss(np.quantile(self.u, np.arange(1, count + 1) / (count + 1)))

    def drift_evidence(self, places: list[Floats]) -> Floats:
        """2 ln of the Bayes factor for drift about the line with each of these sets of breaks in x.

        The last is the one that independent noise calls for. Drift could only speak for fewer.
        """
        lines = [(x - self.levels.x[0]) / np.ptp(self.levels.x) for x in places]
        evidence, most = np.zeros(len(lines)), _SWALLOWED * self.rss(lines[-1])
        near = [at for at, breaks in enumerate(lines) if self.rss(breaks) <= most]
        for at in near if len(near) > 1 else ():
            rows = np.vstack([self.design(lines[at]).T, self.y])
            if len(self.y) >= len(rows) + at + _FEWEST_SPARE and self._leaves_pattern(lines[at]):
                profile = DriftProfile.of(lambda part, r=rows: r[:, part].copy(), len(self.y))  # type: ignore[misc]
                evidence[at] = profile.evidence[-1]
        # Each fitted term takes about 1/n off the correlation.
        if self._correlation(lines[-1]) + 2 * len(lines) / len(self.y) < len(self.y) ** -0.5:
            evidence -= _WHITE_DOUBT * (len(lines) - 1)
        return np.nan_to_num(evidence, posinf=0, neginf=0)

    def _correlation(self, breaks: Floats) -> float:
        """Of neighbouring residuals, unless those are rounding."""
        left = self.residuals(breaks)
        inexact = left @ left > _EXACT * (self.y @ self.y)
        return float(lag_correlation(left)) if inexact else 0.0

    def _leaves_pattern(self, breaks: Floats) -> bool:
        """Whether neighbouring residuals are alike, by twice what chance allows."""
        return bool(self._correlation(breaks) > 2 / np.sqrt(len(self.y)))

    def with_more(self, breaks: Floats, added: int) -> Floats:
        """With one break more, or two, where they gain most."""
        ranks, taken = (np.searchsorted(self.u, each) for each in (self.grid, breaks))
        free = (np.abs(ranks[:, None] - taken) >= self.fewest).all(axis=1)
        if free.sum() < added:
            return np.append(breaks, [2.0] * added)
        basis, grid, ranks = np.linalg.qr(self.design(breaks))[0], self.grid[free], ranks[free]
        hinges = self.hinges(grid)
        hinges -= basis @ (basis.T @ hinges)
        hinges /= np.linalg.norm(hinges, axis=0) + 1e-300
        along = self.y @ hinges
        if added == 1:
            return np.sort(np.append(breaks, grid[np.argmax(along**2)]))
        cosines = hinges.T @ hinges
        gains = along**2 + (along[:, None] - cosines * along) ** 2 / (1 + 1e-12 - cosines**2)
        gains[ranks[:, None] - ranks < self.fewest] = -1.0
        return np.sort(np.append(breaks, grid[[*np.unravel_index(np.argmax(gains), gains.shape)]]))

    def refined(self, breaks: Floats) -> tuple[float, Floats]:
        """Gauss-Newton: a step of the hinge is its derivative by the break."""
        rss, count = self.rss(breaks), len(breaks)
        for _ in range(_STEPS * bool(count and rss < np.inf)):
            steps = (self.u[:, None] > breaks) * -self.root[:, None]
            found = np.linalg.lstsq(np.hstack([self.design(breaks), steps]), self.y)[0][2:]
            move = np.divide(found[count:], found[:count], where=found[:count] != 0, out=0 * breaks)
            for share in (1.0, 0.4, 0.1):
                if (lower := self.rss(moved := breaks + share * move)) < rss:
                    break
            if not lower < rss:
                break
            settled, rss, breaks = lower > rss * (1 - _SETTLED), lower, moved
            if settled:
                break
        return rss, breaks

    def improved(self, starts: list[Floats]) -> tuple[float, Floats]:
        best = min(map(self.refined, starts), key=lambda found: found[0])
        for at in range(len(best[1]) - 1 if len(best[1]) > 2 else 0):
            start = self.with_more(np.delete(best[1], [at, at + 1]), 2)
            if np.abs(start - best[1]).max() > 1.5 / _CANDIDATES:
                best = min(best, self.refined(start), key=lambda found: found[0])
        return best

    def tried(self, most: int, until_worse: bool, progress: Progress) -> list[tuple[float, Floats]]:
        """The criterion and the breaks in x, for 0, 1, ... breaks."""
        found, criteria = [self.refined(np.empty(0))], []
        for size in range(most + 1):
            progress(size / (most + 1))
            if size:
                adding = range(1, min(size, 2) + 1)
                found.append(self.improved([self.with_more(found[-n][1], n) for n in adding]))
            criteria.append(self.criterion(found[-1][0], size))
            if until_worse and size - (best := int(np.argmin(criteria))) >= _PATIENCE:
                room = self.criterion(self._dense_rss, size + 1) < criteria[best]
                if not (room and self._leaves_pattern(found[best][1])):
                    break
        low, high = self.levels.x[[0, -1]]
        return [(c, low + u * (high - low)) for c, (_, u) in zip(criteria, found, strict=True)]
