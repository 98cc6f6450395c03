"""Where the curves of a batch start. Callers set `np.errstate`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fitcore.analysis.curves import Stack
from fitcore.analysis.stack_fit import BatchJob, best_of
from fitcore.arrays import Floats, Mask
from fitcore.errors import InputError
from fitcore.progress import Progress
from fitcore.solvers.local import scattered_rows
from fitcore.solvers.search.catalogue import Catalogue
from fitcore.solvers.search.conventions import Conventions
from fitcore.solvers.swarm import Swarm, improve

_PILOTS = 6
_GRID_SIZE = 400
# Below this, searching each curve in full costs little and is the surest way.
_FEWEST_FOR_A_CATALOGUE = 12
_SHARED_CANDIDATES = 5


class Starts:
    """The user's start if it covers the nonlinear parameters, and otherwise a catalogue's."""

    def __init__(
        self, job: BatchJob, stacks: list[Stack], given: Mapping[str, float], progress: Progress
    ) -> None:
        self.job, self.structure = job, job.problem(stacks[0]).structure
        self.is_given = all(job.curve.free[at] in given for at in self.structure.nonlinear)
        self.catalogue: Catalogue | None = None
        self.conventions: Conventions | None = None
        many = sum(len(stack.y) for stack in stacks) >= _FEWEST_FOR_A_CATALOGUE
        if self.is_given or self.structure.jumps or not many or len(job.curve.variables) > 1:
            return
        ((name, columns),) = stacks[-1].columns.items()
        x = np.unique(columns if columns.ndim == 1 else columns[-1])
        self.grid = x if len(x) <= _GRID_SIZE else x[scattered_rows(len(x), _GRID_SIZE)]
        places = [
            (stack, row)
            for stack in stacks
            for row in np.flatnonzero(stack.counts > len(job.curve.free))
        ]
        chosen = (
            [places[at] for at in np.unique(np.linspace(0, len(places) - 1, _PILOTS).astype(int))]
            if places
            else []
        )
        pilots = [
            job.curve.problem_of({name: self.grid}, self._on_grid(stack.take([row]))[0], None)
            for stack, row in chosen
        ]
        if pilots and len(self.grid) > len(job.curve.free):
            self.catalogue = Catalogue(pilots, given, progress)
            self.conventions = self.catalogue.conventions

    def _on_grid(self, stack: Stack) -> Floats:
        (x,) = stack.columns.values()
        if np.array_equal(x, self.grid) and (stack.scale is None or stack.scale.all()):
            return stack.y
        present = np.broadcast_to(True if stack.scale is None else stack.scale > 0, stack.y.shape)
        rows = zip(np.broadcast_to(x, stack.y.shape), stack.y, present, strict=True)
        return np.array(
            [
                np.interp(self.grid, x[kept], y[kept]) if kept.any() else 0 * self.grid
                for x, y, kept in rows
            ]
        )

    def of(self, stack: Stack) -> list[Floats]:
        """Arrays with a start for each curve; none where each curve must be fitted alone."""
        if self.is_given and not self.structure.jumps:
            start = np.clip(self.job.curve.values, self.job.curve.lower, self.job.curve.upper)
            return [np.tile(start, (len(stack.y), 1))]
        if not self.catalogue:
            return []
        return self.catalogue.starts(self._on_grid(stack))[
            : 1 + (len(self.structure.nonlinear) > 1)
        ]


def shared_start(
    job: BatchJob, stacks: list[Stack], starts: Starts, shared: Mask, progress: Progress
) -> list[Swarm]:
    """Fit the curves apart; then, of several values for the shared parameters, keep the best."""
    apart = []
    for done, stack in enumerate(stacks):
        progress(done / len(stacks) / 2)
        swarm = best_of(job.problem(stack), starts.of(stack) or [_searched(job, stack, progress)])
        apart.append(
            replace(swarm, values=starts.conventions.tidy(swarm.values))
            if starts.conventions
            else swarm
        )
    values = np.concatenate([swarm.values[np.isfinite(swarm.cost)] for swarm in apart])
    if not len(values):
        raise InputError(
            "The formula could not be fitted to any of the curves. Try it on one first."
        )
    typical = np.quantile(values, 0.5, axis=0, method="nearest")
    candidates = [typical, *values[:: -(-len(values) // _SHARED_CANDIDATES)]]
    if starts.is_given:
        candidates.append(job.curve.values)

    def held_at(candidate: Floats) -> list[Swarm]:
        swarms = []
        for stack, own in zip(stacks, apart, strict=True):
            progress(0.75)
            full = np.where(shared | ~np.isfinite(own.values), candidate, own.values)
            problem = job.problem(stack).hold(shared, candidate)
            beginnings = [full[:, ~shared], np.tile(candidate[~shared], (len(full), 1))]
            swarm = (
                best_of(problem, beginnings)
                if problem.structure.nonlinear
                else improve(problem, beginnings[0], 0, 0)
            )
            full[:, ~shared] = swarm.values
            swarms.append(replace(swarm, values=full))
        return swarms

    def badness(swarms: list[Swarm]) -> tuple[int, float]:
        costs = np.concatenate([swarm.cost for swarm in swarms])
        return int(np.isinf(costs).sum()), float(costs[costs < np.inf].sum())

    return min(map(held_at, candidates), key=badness)


def _searched(job: BatchJob, stack: Stack, progress: Progress) -> Floats:
    """Each curve's own best values, even where it alone cannot determine them."""
    values = np.full((len(stack.y), len(job.curve.free)), np.nan)
    for row in np.flatnonzero(stack.counts > 1):
        with suppress(InputError):
            values[row] = job.fit_alone(stack, int(row), progress).curve.values
    return values
