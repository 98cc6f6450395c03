"""The best minimum of a system of differential equations, from no start.

Each round draws starts of the right sizes and takes them down by three roads, which fail on
different systems: straight down from the best screened; by collocation, which keeps oscillations
in step and fills in hidden states; and over ever longer stretches of time. Later rounds also jump
from the best so far, by swapping or redrawing parameters. The search ends when several descents
agree and leave only noise, when many agree and nothing improves, or when its work is used up. Where
the best curve leaps between points, the profile of its loosest parameter is traced first. Work
is counted in operations and not in seconds, so the answer is the same on any computer. The
multistart of formulas runs thousands of starts as one array, which an integrator cannot.
Callers set `np.errstate`.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.models.systems.collocation import Collocation
from fitcore.models.systems.descent import Effort, Reached
from fitcore.models.systems.integrator import Stop
from fitcore.models.systems.magnitudes import Magnitudes
from fitcore.models.systems.responses import balanced, response_of
from fitcore.models.systems.starts import Starts
from fitcore.models.systems.trajectory import ROUGH, Shooting, Trajectory
from fitcore.progress import Progress
from fitcore.sampling import strided_rows
from fitcore.solvers.nonlinear.multistart import SAME, SAME_ROUGHLY
from fitcore.solvers.whiteness import pattern_chances

# In operations of about 10 ns: the most for a search, and what it spends even on a plain case.
_MOST_WORK, _LEAST_WORK = 8e8, 1.5e7
# More parameters than these get more work, in proportion.
_FEW_PARAMETERS = 12
# The integrator's tolerance while starts are only sorted.
_SCREENING = 1e-3
# A draw costs one rough integration, and a jump or a finalist a whole descent.
_DRAWS, _JUMPS, _FINALISTS = 24, 3, 6
# So many times show any curve that a search can follow, and so many replicates their mean.
_MOST_TIMES, _MOST_REPLICATES = 160, 8
# Each stretch is a third of the next, so that its fit can foresee that one.
_STRETCH_DIVISORS = np.array([81, 27, 9, 3])
# So many descents that end alike settle a minimum.
_AGREEING = 3
# Rounds with no gain that end a search: if the best leaves only noise, if it leaves a pattern but
# one descent in three reaches it, if few do, and if no start could be integrated.
_IDLE_IF_NOISE, _IDLE_IF_USUAL, _IDLE_IF_RARE, _IDLE_IF_NOTHING = 4, 5, 30, 12
# Minima whose values agree to this share are one.
_SAME_VALUES = 0.03
# Calls of the rates that a start may take: a stiff system needs about a thousand.
_CALLS, _CALLS_PER_TIME = 2500, 8
# Residuals look like noise above this chance. It is high, as a doubt costs only time.
_WHITE = 0.02
# Residuals of this share of the spread are the errors of the search's own integrations.
_EXACT = 1e-3
# A curve leaps if it crosses this share of its range between two points.
_LEAP = 0.4
# A profile takes so many steps of this many powers of e, while the cost is within this factor.
_PROBE_STEPS, _PROBE_STEP, _PROBE_RISE = 5, 0.35, 10.0
# Descents that only find a basin: over a first stretch, and over the whole time.
_EARLY = Effort(tolerance=1e-4, steps=10, gain=1e-2, damping=1e-2)
_WHOLE = Effort(tolerance=1e-4, steps=30, gain=1e-3, damping=1e-2)
# Those that tell minima apart: under the fit's own weights, and on more of the points.
_TARGET = Effort(ROUGH, steps=40, gain=1e-5, damping=1e-5)
_FINAL = Effort(ROUGH / 10, steps=60, gain=1e-7, damping=1e-6)
# A start from collocation is already near its minimum.
_NEAR_DAMPING = 1e-5
# A descent is given up once it cannot come within these factors of the best cost: over the whole
# time, and under the fit's own weights. One that is past the third gets only so many steps there.
_WHOLE_RIVAL, _TARGET_RIVAL, _FAR_BEHIND, _GLANCE = 1.5, 1.03, 2.0, 4
# Other weights, or more points, could promote a minimum that is within this factor of the best.
_CONTENDER = 3.0
# Few points hide any pattern, so a fit must also leave less than this share of their variance.
_UNEXPLAINED = 0.2
# The share of the progress bar.
_SEARCH_SHARE = 0.9


class _Spent(Exception):
    pass


class Search:
    """`given` start values take the place of drawn ones."""

    def __init__(
        self,
        curve: Trajectory,
        data: Dataset,
        magnitudes: Magnitudes,
        given: Mapping[str, float],
        progress: Progress,
    ) -> None:
        self.curve, self.progress = curve, progress
        self.data = balanced(data)
        assert self.data.sigma is not None
        self.found: list[Reached] = []
        self.least = np.inf
        self.most_work = _MOST_WORK * max(1, len(curve.free) / _FEW_PARAMETERS)
        self.screened, self.shootings, self.collocations = 0, list[Shooting](), list[Collocation]()
        times = np.unique(data.x)
        self.times = times[np.argsort(np.abs(times - curve.system.origin), kind="stable")]
        # A stretch needs points enough to say something of every parameter.
        fewest = max(5, int(1.5 * len(curve.free) * len(times) / len(data)))
        lengths = [n for n in len(times) // _STRETCH_DIVISORS if n >= fewest]
        self.whole = self._shooting(points := self._first(len(times)))
        self.starts = Starts(curve, points, magnitudes, given)
        # Descents begin under balanced weights, where every column guides them, and end under the
        # fit's own. Those are scaled alike, so that a cost means the same.
        sigma = np.ones(len(data)) if data.sigma is None else data.sigma
        sigma = sigma * np.sqrt(np.mean((self.data.sigma / sigma) ** 2))
        self.target = self._shooting(self._first(len(times), replace(data, sigma=sigma)))
        self.stretches = [self._shooting(self._first(length)) for length in lengths]
        for length in dict.fromkeys([len(times), min(len(times), _MOST_TIMES), *lengths[-1:]]):
            self.collocations.append(Collocation(curve, self._first(length), magnitudes.pace))

    def _first(self, length: int, data: Dataset | None = None) -> Dataset:
        """The points of the first so many times, thinned within each column."""
        data, origin = data or self.data, self.curve.system.origin
        inside = np.abs(data.x - origin) <= abs(self.times[length - 1] - origin)
        which, kept = response_of(data), []
        for response in np.unique(which[inside]):
            rows = np.flatnonzero(inside & (which == response))
            times = np.unique(data.x[rows])
            rows = rows[np.isin(data.x[rows], times[strided_rows(len(times), _MOST_TIMES)])]
            kept.append(rows[strided_rows(len(rows), _MOST_REPLICATES * _MOST_TIMES)])
        return data.take(np.concatenate(kept))

    def _shooting(self, data: Dataset) -> Shooting:
        shooting = Shooting(self.curve, data, self._report)
        shooting.most_calls = _CALLS + _CALLS_PER_TIME * min(len(self.times), 5000)
        shooting.most_calls *= 1 + 2 * bool(self.curve.inputs)
        self.shootings.append(shooting)
        return shooting

    @property
    def work(self) -> float:
        shot = sum(each.work for each in self.shootings)
        return shot + sum(each.work for each in self.collocations)

    def _report(self, _share: float) -> None:
        share = self.work / self.most_work
        self.progress(_SEARCH_SHARE * math.sqrt(min(share, 1)))
        if share > (1 if self.found else 2):
            raise _Spent

    @property
    def best(self) -> Reached | None:
        return min(self.found, key=lambda each: each.cost, default=None)

    @property
    def agreed(self) -> int:
        least = min((each.cost for each in self.found), default=0.0)
        limit = least * (1 + SAME_ROUGHLY) + _EXACT**2 * len(self.whole.y)
        return sum(each.cost <= limit for each in self.found)

    @property
    def usual_stop(self) -> Stop | None:
        """How the integrations that failed mostly did, and how far the furthest of those came."""
        stops = self.whole.stops
        for reason, _ in Counter(stop.reason for stop in stops).most_common(1):
            alike = (stop for stop in stops if stop.reason == reason)
            return max(alike, key=lambda stop: abs(stop.time - self.curve.system.origin))
        return None

    def explore(self) -> None:
        with suppress(_Spent):
            self._rounds()

    def _rounds(self) -> None:
        idle = 0
        for turn in count():
            before = self.best.cost if self.best else np.inf
            self._round(turn)
            best = self.best
            idle = 0 if best and best.cost < before * (1 - SAME_ROUGHLY) else idle + 1
            if best is None:
                done = idle > _IDLE_IF_NOTHING
            elif self._leaves_noise(best):
                done = self.agreed >= _AGREEING - (idle > 1) and self.work > _LEAST_WORK
                done |= idle >= _IDLE_IF_NOISE
            else:
                usual = self.agreed * _AGREEING >= len(self.found)
                done = idle >= (_IDLE_IF_USUAL if usual else _IDLE_IF_RARE)
            if done and not (best and self._has_sharp_turns(best) and self._probe(best)):
                return

    def _has_sharp_turns(self, best: Reached) -> bool:
        """Whether a curve leaps between points. Each point that it can pass makes a minimum."""
        assert best.matrix is not None
        target, places = self.target, self.target.places
        fitted = target.y - best.matrix[-1] / target.weights
        for response in np.unique(places.output):
            own = places.output == response
            curve = fitted[own][np.argsort(places.at[own])]
            if np.abs(np.diff(curve)).max(initial=0) > _LEAP * np.ptp(curve):
                return True
        return False

    def _probe(self, best: Reached) -> bool:
        """Trace the profile of the loosest parameter, and descend from its lows. True on a gain."""
        assert best.matrix is not None
        space = self.starts.keeping_signs(best.values)
        slopes = best.matrix[:-1] * space.scales(best.values)[:, None]
        covariance = np.linalg.pinv(slopes @ slopes.T)
        loosest = np.argmax(covariance.diagonal() * self.starts.in_rates)
        held, valley = np.arange(len(slopes)) == loosest, covariance[loosest]
        for side in (1, -1) if valley.any() else ():
            here, step = best, side * _PROBE_STEP * valley / np.abs(valley).max()
            for _ in range(_PROBE_STEPS):
                values, last = space.moved(here.values, step), here
                here = self.target.descend(values, _EARLY, space.holding(held, values))
                if here.cost < last.cost:
                    self._follow(here.values, damping=_NEAR_DAMPING, counts=False)
                if not last.cost <= here.cost < _PROBE_RISE * best.cost:
                    break
        return min(each.cost for each in self.found) < best.cost * (1 - SAME_ROUGHLY)

    def _leaves_noise(self, best: Reached) -> bool:
        assert best.matrix is not None
        residuals, places = best.matrix[-1], self.whole.places
        if best.cost < _EXACT**2 * len(residuals):
            return True
        fitted, chances = len(self.curve.free), []
        for response in np.unique(places.output):
            own = places.output == response
            share = int(fitted * own.mean())
            chances.append(
                pattern_chances(places.times[places.at[own]], residuals[own][None], share)[0]
            )
        return bool(
            min(chances) * len(chances) > _WHITE and best.cost < _UNEXPLAINED * len(residuals)
        )

    def _round(self, turn: int) -> None:
        starts = self.starts.draw(turn, _DRAWS)
        costs = np.array([self.whole.cost(start, _SCREENING) for start in starts])
        self.screened += len(starts)
        ranked = starts[np.argsort(costs, kind="stable")]
        for start in (ranked[0], ranked[2], starts[0]):
            self._follow(start)
        for at, start in enumerate((ranked[1], starts[1], starts[2])):
            collocation = self.collocations[(turn * at) % len(self.collocations)]
            space = self.starts.keeping_signs(start) if at else self.curve.space
            stretches = self.stretches[-2:] if turn % 2 or len(self.times) > _MOST_TIMES else []
            self._follow(collocation.start(start, space), stretches, _NEAR_DAMPING)
        for start in (ranked[3], starts[3]):
            self._follow(start, self.stretches)
        for _ in range(_JUMPS):
            if best := self.best:
                self._follow(self.starts.jump(best.values, turn), counts=False)

    def _follow(
        self,
        values: Floats,
        stretches: Iterable[Shooting] = (),
        damping: float = _WHOLE.damping,
        counts: bool = True,
    ) -> None:
        """A descent that does not count is kept only if it finds something new."""
        space = self.starts.keeping_signs(values)
        for stretch in stretches:
            values = stretch.descend(values, replace(_EARLY, damping=damping), space).values
        effort = replace(_WHOLE, damping=damping)
        found = self.whole.descend(values, effort, space, _WHOLE_RIVAL * self.least)
        if found.cost == np.inf:
            return
        self.least = min(self.least, found.cost)
        for limits in (space, self.curve.space):
            best = self.best.cost if self.best else np.inf
            behind = not found.cost < _FAR_BEHIND * max(self.least, best)
            effort = replace(_TARGET, steps=_GLANCE) if behind else _TARGET
            found = self.target.descend(found.values, effort, limits, _TARGET_RIVAL * best)
            if found.cost < np.inf and (counts or not self._is_known(found)):
                self.found.append(found)
            edge = (found.values <= space.lower) | (found.values >= space.upper)
            if not (
                edge & (found.values != self.curve.lower) & (found.values != self.curve.upper)
            ).any():
                break
            counts = False

    def _is_known(self, found: Reached) -> bool:
        return any(
            self._same(each.values, found.values) and each.cost < found.cost * (1 + SAME)
            for each in self.found
        )

    def contenders(self) -> list[Floats]:
        """The best distinct minima, and the best with no negative rate."""
        found, starts = sorted(self.found, key=lambda each: each.cost), list[Floats]()
        positive = [each for each in found if not self.starts.negative(each.values).any()]
        for each in (*found[:1], *positive[:1], *found):
            near = each.cost < _CONTENDER * found[0].cost + _EXACT**2 * len(self.whole.y)
            if near and not any(self._same(each.values, start) for start in starts):
                starts.append(each.values)
        return starts[:_FINALISTS]

    def finalists(self, data: Dataset, starts: Iterable[Floats]) -> list[Reached]:
        """The distinct minima that the starts reach on these points, best first.

        Of equal ones, the first is that with the fewest negative and extreme values.
        """
        shooting = Shooting(
            self.curve, data, lambda _: self.progress(_SEARCH_SHARE), self.most_work / 2
        )
        reached = [shooting.descend(start, _FINAL) for start in starts]
        reached = [each for each in reached if each.cost < np.inf]
        least = min((each.cost for each in reached), default=0.0)
        tie = least * (1 + SAME) + shooting.error(ROUGH) ** 2

        def rank(each: Reached) -> tuple[float, int, float]:
            negative, oddness = self.starts.negative(each.values), self.starts.oddness(each.values)
            return max(each.cost, tie), int(negative.sum()), float(oddness.sum())

        distinct: list[Reached] = []
        for each in sorted(reached, key=rank):
            if not any(self._same(each.values, other.values) for other in distinct):
                distinct.append(each)
        return distinct

    def _same(self, one: Floats, other: Floats) -> bool:
        return bool((np.abs(one - other) <= _SAME_VALUES * self.curve.space.scales(one)).all())
