"""Multistart with partial restarts, on a sample of the points.

Each round draws starts, screens them, and races the best by Levenberg-Marquardt. The first draws
every parameter. Later ones also keep most of the best result and redraw one part of the formula
where the residuals point, which adds peaks and tones one at a time. The rounds end when several
bring nothing better: few if the residuals look like noise and many starts agree, and else more.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.formula.tree import walk
from fitcore.progress import Progress, part_of, silent
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import Members
from fitcore.solvers.nonlinear.multistart import SAME_ROUGHLY, Stage, distinct, ties
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.search.guide import Guide
from fitcore.solvers.search.phases import phase_problems, rates_of, winding_waves
from fitcore.solvers.search.sample import variation
from fitcore.solvers.search.spectrum import detrended, regular_step
from fitcore.solvers.search.stagewise import MANY_TERMS, Stagewise, has_level, separate_terms
from fitcore.solvers.search.start_rules import Draw
from fitcore.solvers.whiteness import pattern_chance

_RACE = Stage(60, 1e-8, racing=True, sound=True)
# Starts drawn in a round, and starts raced: so many for each parameter, and the most.
_DRAWS, _MOST_DRAWS, _RACED, _MOST_RACED = 96, 320, 8, 36
_BY_RATIO = 0.6  # The share of starts whose sizes move in their logarithm: neither way always wins.
_AGREED, _RIVAL = 1e-4, 1e-2  # Raced costs this near are one minimum; this far apart, surely two.
_NEAR_REACHES, _FAR_REACHES = (1.0, 4.0), (16.0, 128.0)  # In Nyquist frequencies of the usual gap.
_SUSPICION = 0.02  # The level of the test for a pattern; a false alarm costs only a few rounds.
_NEXT_TO_NOTHING = 1e-3  # A wave that leaves this share of the variation has the right phase.
_LITTLE_LEFT = 0.1  # ... and one that leaves this share is not an alias of a faster one.
_PROMISING = 1.5  # Terms of the other sign are worked on if they begin within this of the best.
_TOO_MANY_TO_DRAW = 8  # From so many terms on, blind draws do not beat adding them one by one.


@dataclass(frozen=True)
class Effort:
    """How many rounds in all, how many fruitless ones while the residuals show structure, and how
    far each round takes its starts.
    """

    rounds: int = 24
    patience: int = 8
    race: Stage = _RACE


class Explorer:
    def __init__(
        self, sample: Problem, whole: Problem, given: Mapping[str, float], seed: int
    ) -> None:
        self.sample, self.whole, self.given = sample, whole, given
        self.rng = np.random.default_rng(seed)
        structure = sample.structure
        self.names = [sample.free[at] for at in structure.nonlinear]
        self.searched = [name for name in self.names if name not in given]
        groups = (tuple(n for n in self.searched if n in group) for group in structure.groups)
        self.groups = [group for group in dict.fromkeys(groups) if group]
        self.guides = [Guide(sample, whole, reach=reach) for reach in _NEAR_REACHES]
        self.magnitudes: set[str] = set()
        self.positions: set[str] = set()
        self.screened = 0
        self.pool = Members.of(np.empty((0, len(sample.free))), np.empty(0))

    def run(self, effort: Effort, progress: Progress = silent) -> Members:
        """Every start that was refined, best first."""
        if self.searched and (terms := len(separate_terms(self.sample.structure))) >= MANY_TERMS:
            self._term_by_term(effort, progress)
            too_many = terms >= _TOO_MANY_TO_DRAW and self.pool.cost.size
            if too_many or self._is_explained(self.pool):
                return self.pool
            effort = replace(effort, patience=min(effort.patience, 3))
        fruitless = 0
        for count in range(effort.rounds):
            progress(count / (count + 4))
            before = self.least
            self._add(self._round(count, effort.race, lambda _, n=count: progress(n / (n + 4))))  # type: ignore[misc]
            if not self.searched or count + 1 == effort.rounds:
                break
            fruitless = fruitless + 1 if ties(before, self.least, self.sample, SAME_ROUGHLY) else 0
            if fruitless >= min(self._patience(), effort.patience):
                break
        if effort.patience > 1 and self.sample.structure.waves and self.searched:
            self._try_fast_waves(progress)
        return self.pool

    @property
    def least(self) -> float:
        return float(self.pool.cost.min(initial=np.inf))

    def _add(self, found: Members) -> None:
        self.pool = self.pool.joined(found).ranked()

    def _term_by_term(self, effort: Effort, progress: Progress) -> None:
        """Terms are mostly all peaks or all dips, and those are tried before a mixture."""
        sample, built = self.sample, []
        features = detrended(sample.x, sample.y, 1) if has_level(sample) else sample.y
        usual = 1 if (features**3).sum() > 0 else -1

        def tries(best: Members) -> int:
            return min(effort.patience, 2 if self._is_explained(best) else 6)

        for count, side in enumerate((usual, -usual, 0)[: effort.patience]):
            builder = Stagewise(sample, self.whole, self.given, self.rng, side)
            if first := builder.built(part_of(progress, 2 * count, 6)):
                built.append(first.cost[0])
                if first.cost[0] < _PROMISING * min(built) or not side:
                    best = builder.reworked(first, tries, part_of(progress, 2 * count + 1, 6))
                    self._add(replace(_RACE, racing=False).run(sample, best.values[:1]))
            self.screened += builder.screened
            self.positions |= builder.positions
            if self._is_explained(self.pool):
                break

    def _is_explained(self, ranked: Members) -> bool:
        """Whether the best result leaves what looks like noise."""
        sample = self.sample
        if not ranked.cost.size:
            return False
        residuals = sample.weighted(sample.residuals(ranked.values[0]))
        return bool(ties(ranked.cost[0], 0.0, sample)) or (
            pattern_chance(sample, ranked.values[0], residuals, _SUSPICION) > _SUSPICION
        )

    def _phase_matched(self, parent: Floats | None) -> Iterator[Floats]:
        """Starts whose waves follow the phase of the data, or of what `parent` leaves of them."""
        structure, whole = self.sample.structure, self.whole
        waves = winding_waves(structure)
        for wave in waves[: 1 if parent is None else None]:
            signal, kept = whole.y, dict(self.given)
            if parent is not None and len(waves) > 1:
                # The parent's other terms are taken away, and its try at this one is not.
                own = [at for at in structure.amplitudes if wave in walk(structure.slopes[at])]
                signal = whole.residuals(np.where(np.isin(np.arange(len(parent)), own), 0, parent))
                others = (name for name in self.names if name not in wave.symbols)
                kept |= {name: parent[whole.free.index(name)] for name in others}
            for problem in phase_problems(whole, wave, signal):
                given = {name: self.given[name] for name in problem.free if name in self.given}
                found = Explorer(problem, problem, given, self.screened)._round(0, _RACE, silent)
                for values in distinct(found, problem, SAME_ROUGHLY).values[:2]:
                    rates = {n: values[problem.free.index(n)] for n in rates_of(wave, structure)}
                    yield self._best_of(self.guides[0], 24, 2, kept | rates)

    def _try_fast_waves(self, progress: Progress) -> None:
        """Sparse, uneven points can show a wave far faster than their spacing.

        So many frequencies can also fit noise, so one counts only if it explains far more.
        """
        sample = self.sample
        if self.least == np.inf or regular_step(self.whole.x)[1]:
            return
        for reach in _FAR_REACHES:
            if self.least < _LITTLE_LEFT * variation(sample):
                break
            starts = self._best_of(Guide(sample, self.whole, reach=reach), 400, 16, self.given)
            found = replace(_RACE, sound=False).run(
                sample, starts, progress=lambda _: progress(0.9)
            )
            # The gain that the best of so many frequencies makes on noise once in a hundred times.
            luck = min(0.5, (100 * reach * len(sample)) ** (-2 / sample.spare))
            self._add(found.take(found.cost < luck * self.least))

    def _patience(self) -> float:
        """How many fruitless rounds it takes to believe the best result."""
        pool, sample, waves = self.pool, self.sample, len(self.sample.structure.waves)
        if not pool.cost.size:
            return np.inf
        if ties(self.least, 0.0, sample):
            return 0
        if not self._is_explained(pool):
            return 2 * len(self.searched) - 1 + 2 * waves
        agreed = ties(pool.cost, self.least, sample, _AGREED).sum()
        simple = len(self.groups) == 1 and len(self.searched) <= 3 and not waves
        doubt = (not simple) + int(agreed < 4) + int(agreed < 2) + (not pool.settled[0])
        # Few points cannot show structure, and are cheap to search; several waves hide one another.
        doubt += 3 * (not simple and len(sample) < 40 + 4 * len(sample.free))
        return doubt + 2 * (waves > 1) + (len(self.groups) > 3)

    def _round(self, count: int, race: Stage, progress: Progress) -> Members:
        pool, sample, size = self.pool, self.sample, len(self.searched)
        draws = min(_DRAWS * size, _MOST_DRAWS) * (2 if sample.structure.waves else 1) or 1
        places, guide = min(_RACED * (size + 1), _MOST_RACED), self.guides[count % 2]
        if not pool.cost.size or size < 2:
            starts = [self._best_of(guide, draws, places, self.given)]
        else:
            starts = [self._best_of(guide, draws // 2, places // 3, self.given)]
            starts += [*self._restarts(count, draws, places), pool.values[:1][~pool.settled[:1]]]
        winding = count % 3 == 1 and winding_waves(sample.structure)
        if winding and not self.least < _NEXT_TO_NOTHING * variation(sample):
            starts += self._phase_matched(pool.values[0] if pool.cost.size else None)
        values = np.concatenate(starts)
        chosen = self.rng.random((len(values), 1)) < _BY_RATIO
        by_ratio = np.isin(self.names, list(self.magnitudes)) & chosen
        return race.run(sample, values, by_ratio=by_ratio, progress=progress)

    def _restarts(self, count: int, draws: int, places: int) -> Iterator[Floats]:
        """The best result so far, or at times its nearest rival, with one part drawn anew."""
        pool, sample = self.pool, self.sample
        rivals = np.flatnonzero(~ties(pool.cost, self.least, sample, _RIVAL) & pool.settled)
        parent = pool.values[rivals[0] if count % 4 == 3 and rivals.size else 0]
        guide = Guide(sample, self.whole, lambda p: p.residuals(parent), _NEAR_REACHES[count % 2])
        groups = list(self.groups) if len(self.groups) > 1 else []
        if not groups or count > 2:
            for size in (1, 2, len(self.searched) - 1):
                groups.append(tuple(self.rng.permutation(self.searched)[:size]))
        guide = guide if len(self.groups) > 1 or count % 2 else self.guides[0]
        draws, places = max(_DRAWS // 2, draws // len(groups)), max(4, places // len(groups))
        for group in groups:
            kept = {n: parent[sample.free.index(n)] for n in self.names if n not in group}
            yield self._best_of(guide, draws, places, kept)

    def _best_of(self, guide: Guide, count: int, places: int, given: Mapping[str, float]) -> Floats:
        """The best few of many draws, and some from further down, which may be in other valleys."""
        draw = Draw(self.sample, guide, self.rng, count, given)
        self.magnitudes |= draw.magnitudes
        self.positions |= draw.positions
        self.screened += count
        ranked = Stage().run(self.sample, draw.array()).values
        if len(ranked) <= places:
            return ranked
        skipped = (np.arange(places) / places) ** 4 * (len(ranked) - places) * 0.6
        return ranked[np.arange(places) + skipped.astype(np.intp)]
