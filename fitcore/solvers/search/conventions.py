"""Among parameter sets that give the same curve, the one that people expect.

Signs are flipped, phases shifted, aliases folded and terms swapped. A change counts only if the
curve stays the same, which is checked in numbers, so no symmetry has to be known in advance.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.formula.calculus import derivative
from fitcore.formula.functions import FUNCTIONS
from fitcore.formula.program import evaluate
from fitcore.formula.tree import Node, names_in_order, terms
from fitcore.solvers.problem import Problem
from fitcore.solvers.search.spectrum import regular_step
from fitcore.solvers.swarm import screen

_MOST_FLIPPED = 4


class Conventions:
    """`positions` name places on the x axis, whose sign means nothing. `kept` must not change."""

    def __init__(
        self, sample: Problem, x: Floats, positions: Collection[str], kept: Collection[str]
    ) -> None:
        self.sample, self.x, structure = sample, x, sample.structure
        place = {sample.free[at]: at for at in structure.nonlinear if sample.free[at] not in kept}
        self.kept = [
            at for at, name in enumerate(sample.free) if name in kept and at in structure.linear
        ]
        parts = [*structure.bases, *(term for _, term in terms(structure.offset))]
        groups = (
            tuple(place[name] for name in names_in_order(part) if name in place) for part in parts
        )
        self.groups = [list(group) for group in dict.fromkeys(groups) if group]
        self.phases = {
            at: wave
            for wave in structure.waves
            for name, at in place.items()
            if name in wave.symbols
            and derivative(wave.args[0], name).symbols.isdisjoint([name, *sample.columns])
        }
        self.places = [
            at for name, at in place.items() if name in positions and at not in self.phases
        ]
        self.sizes = [
            at for at in place.values() if at not in self.places and at not in self.phases
        ]
        self.amplitudes = [
            at
            for at in structure.linear
            if not structure.slopes[at].symbols.isdisjoint(sample.free)
        ]

    def tidy(self, values: Floats) -> Floats:
        if not self.groups:
            return values
        sample = self.sample
        curve = replace(sample, y=sample.y - sample.residuals(values))
        level = sample.weighted(curve.y)
        variation = level - level.mean()
        allowed = 1e-12 * (variation @ variation) + 1e-26 * (level @ level)
        for _ in range(3 * len(self.groups) + 2):
            trials = np.array([values, *self._changes(values)])
            if self.phases:
                trials = np.vstack([trials, self._wrapped(trials)])
            outcome = screen(
                curve, trials[((trials >= sample.lower) & (trials <= sample.upper)).all(axis=1)]
            )
            same = outcome.values[outcome.cost <= allowed]
            same = same[(same[:, self.kept] * values[self.kept] >= 0).all(axis=1)]
            best = min(same, key=self.oddness, default=values)
            if not self.oddness(best) < self.oddness(values):
                break
            values = best
        return values

    def oddness(self, values: Floats) -> tuple[Any, ...]:
        """Lower is more conventional."""
        turns = sum(
            abs(values[at] - self._home(at, values)[0]) / self._home(at, values)[1]
            for at in self.phases
        )
        return (
            float(
                f"{sum(abs(self._pace(wave, values)) for wave in self.sample.structure.waves):.2e}"
            ),
            int((values[self.sizes] < 0).sum()),
            int((values[self.amplitudes] < 0).sum()),
            round(float(turns), 5),
            int((values[self.places] < 0).sum()),
            *values[self.places],
            *values[self.sizes],
        )

    def _changes(self, values: Floats) -> Iterator[Floats]:
        for group in self.groups:
            shifts = [np.zeros(len(values))]
            for at in set(group) & set(self.phases):
                one = (np.arange(len(values)) == at) * self._home(at, values)[1]
                shifts += [one / 4, one / 2, -one / 4]
            for count in range(_MOST_FLIPPED + 1 if len(group) < 9 else 2):
                for flipped in combinations(group, count):
                    signs = np.ones(len(values))
                    signs[list(flipped)] = -1
                    yield from (values * signs + shift for shift in shifts)
            yield from (_swapped(values, [a], [b]) for a, b in combinations(group[:8], 2))
        for first, second in combinations(self.groups, 2):
            own = [at for at in first if at not in second], [at for at in second if at not in first]
            if len(own[0]) == len(own[1]):
                yield _swapped(values, *own)
        for wave in self.sample.structure.waves:
            yield from self._unaliased(wave, values)

    def _argument(self, node: Node, values: Floats, row: int) -> Any:
        known = self.sample.environment(values.T)
        return evaluate(
            node, known | {name: column[row] for name, column in self.sample.columns.items()}
        )

    def _pace(self, wave: Node, values: Floats) -> float:
        """Cycles per unit of x."""
        first, last = (self._argument(wave.args[0], values, row) for row in (0, -1))
        return float((last - first) / FUNCTIONS[wave.op].period / np.ptp(self.sample.x))

    def _home(self, at: int, values: Floats) -> tuple[float, Any]:
        """Where a phase belongs, and its period. A delay belongs near the data, an angle near 0."""
        wave = self.phases[at]
        rate = derivative(wave.args[0], self.sample.free[at])
        home = float(np.clip(0, self.x[0], self.x[-1])) if rate.symbols else 0.0
        return home, FUNCTIONS[wave.op].period / np.abs(self._argument(rate, values, 0))

    def _wrapped(self, trials: Floats) -> Floats:
        wrapped = trials.copy()
        for at in self.phases:
            home, period = self._home(at, trials)
            wrapped[:, at] -= period * np.round((trials[:, at] - home) / period)
        return wrapped

    def _unaliased(self, wave: Node, values: Floats) -> Iterator[Floats]:
        step, regular = regular_step(self.x)
        step = np.ptp(self.x) / max(np.round(np.ptp(self.x) / step), 1)
        per_step = self._pace(wave, values) * step
        if not regular or not abs(per_step) > 0.5:
            return
        ratio = 1 - np.round(per_step) / per_step
        for at in self.sizes:
            for factor in (ratio, 1 / ratio):
                folded = values * np.where(np.arange(len(values)) == at, factor, 1.0)
                for phase in (phase for phase, owner in self.phases.items() if owner is wave):
                    lost = self._argument(wave.args[0], values, 0) - self._argument(
                        wave.args[0], folded, 0
                    )
                    folded[phase] += lost / self._argument(
                        derivative(wave.args[0], self.sample.free[phase]), folded, 0
                    )
                yield folded


def _swapped(values: Floats, first: list[int], second: list[int]) -> Floats:
    swapped = values.copy()
    swapped[first + second] = values[second + first]
    return swapped
