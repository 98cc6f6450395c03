"""Where the curves of a batch start.

A few pilot curves are searched in full, and leave a catalogue of shapes on a common grid of x.
Every curve then starts from the entries that fit it best. Callers set `np.errstate`.
"""

from collections.abc import Mapping

import numpy as np

from fitcore.arrays import Floats
from fitcore.progress import Progress
from fitcore.sampling import scattered_rows
from fitcore.solvers.search.canonical_form import Conventions
from fitcore.solvers.search.catalogue import Catalogue
from fitcore.studies.batch.curves import Stack
from fitcore.studies.batch.rows import BatchJob

# Enough pilots to meet the kinds of curve in a batch, and a grid fine enough for a start.
_PILOTS = 6
_GRID_SIZE = 400
# Below this, searching each curve in full costs little and is the surest way.
_FEWEST_FOR_A_CATALOGUE = 12


class Starts:
    """The user's start if it covers the nonlinear parameters, and otherwise a catalogue's."""

    def __init__(
        self,
        job: BatchJob,
        stacks: list[Stack],
        given: Mapping[str, float],
        together: bool,
        progress: Progress,
    ) -> None:
        self.job, self.structure = job, job.problem(stacks[0]).structure
        self.is_given = all(job.curve.free[at] in given for at in self.structure.nonlinear)
        self.catalogue: Catalogue | None = None
        self.conventions: Conventions | None = None
        many = sum(len(stack.y) for stack in stacks) >= _FEWEST_FOR_A_CATALOGUE
        # A start is checked by searching each curve in full, as a single fit does.
        checked = bool(job.options["always_search"] and given and self.structure.nonlinear)
        self.one_by_one = bool(self.structure.jumps) or not together or checked
        if self.is_given or self.one_by_one or not many or len(job.curve.variables) > 1:
            return
        ((name, columns),) = stacks[-1].columns.items()
        x = np.unique(columns if columns.ndim == 1 else columns[np.argmax(stacks[-1].counts)])
        self.grid = x[scattered_rows(len(x), _GRID_SIZE)]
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
        if np.array_equal(x, self.grid) and (
            stack.inverse_sigma is None or stack.inverse_sigma.all()
        ):
            return stack.y
        rows = zip(np.broadcast_to(x, stack.y.shape), stack.y, stack.weights > 0, strict=True)
        return np.array(
            [
                np.interp(self.grid, x[kept], y[kept]) if kept.any() else 0 * self.grid
                for x, y, kept in rows
            ]
        )

    def of(self, stack: Stack) -> list[Floats]:
        """Arrays with a start for each curve; none where each curve must be fitted alone."""
        if self.is_given and not self.one_by_one:
            start = np.clip(self.job.curve.values, self.job.curve.lower, self.job.curve.upper)
            return [np.tile(start, (len(stack.y), 1))]
        if not self.catalogue:
            return []
        return self.catalogue.starts(self._on_grid(stack))[
            : 1 + (len(self.structure.nonlinear) > 1)
        ]
