"""A nonlinear least-squares problem: a formula tree, data and bounds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.formula.calculus import (
    derivative,
    linear_names,
    simplified,
    with_strong_zeros,
)
from fitcore.formula.functions import FUNCTIONS
from fitcore.formula.program import Program
from fitcore.formula.tree import ZERO, Node, substitute, walk
from fitcore.solvers.blocks import row_blocks


@dataclass(frozen=True)
class Structure:
    """All that follows from an expanded tree alone, worked out once and on demand.

    The model is `offset` plus the sum of each linear parameter times its `bases` entry.
    """

    tree: Node
    free: tuple[str, ...]
    known: tuple[str, ...]

    @cached_property
    def slopes(self) -> list[Node]:
        return [derivative(self.tree, name) for name in self.free]

    @cached_property
    def program(self) -> Program:
        """The value; then the derivatives; then those again, safe from 0 times infinity."""
        careful = [with_strong_zeros(slope) for slope in self.slopes]
        return Program(self.free + self.known, [self.tree], self.slopes, careful)

    @cached_property
    def linear(self) -> list[int]:
        """Positions in `free`. Bases that hold no parameter, such as a constant, come first."""
        positions = [self.free.index(name) for name in linear_names(self.tree, self.free)]
        return sorted(positions, key=lambda at: not self.slopes[at].symbols.isdisjoint(self.free))

    @cached_property
    def nonlinear(self) -> list[int]:
        return [at for at in range(len(self.free)) if at not in self.linear]

    @cached_property
    def bases(self) -> list[Node]:
        return [self.slopes[at] for at in self.linear]

    @cached_property
    def offset(self) -> Node:
        return substitute(self.tree, {self.free[at]: ZERO for at in self.linear}, simplified)

    @cached_property
    def separated(self) -> Program:
        """The offset and bases; then the derivatives by the nonlinear parameters."""
        slopes = [self.slopes[at] for at in self.nonlinear]
        return Program(self.free + self.known, [self.offset, *self.bases], slopes)

    @cached_property
    def moving(self) -> list[Node]:
        """The calls that depend on a parameter."""
        return [n for n in walk(self.tree) if n.args and not n.symbols.isdisjoint(self.free)]

    @cached_property
    def waves(self) -> list[Node]:
        return [node for node in self.moving if FUNCTIONS[node.op].period]

    @cached_property
    def jumps(self) -> list[Node]:
        return [node for node in self.moving if FUNCTIONS[node.op].soft]


structure_of = lru_cache(maxsize=1024)(Structure)


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the squares of (y - tree) * scale over the `free` parameters, within bounds.

    `constants` holds the fixed parameters. For the array-wide solver, `y` and `scale` may have a
    row for each curve. Callers set `np.errstate`.
    """

    tree: Node
    free: tuple[str, ...]
    columns: Mapping[str, Floats]
    constants: Mapping[str, float]
    y: Floats
    scale: Floats | None
    lower: Floats
    upper: Floats

    def __len__(self) -> int:
        return int(self.y.shape[-1])

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.tree, self.free, (*self.columns, *self.constants))

    @cached_property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @cached_property
    def known(self) -> list[Any]:
        return [*self.columns.values(), *map(np.float64, self.constants.values())]

    @property
    def x(self) -> Floats:
        return next(iter(self.columns.values()))

    def within_bounds(self, values: Floats) -> bool:
        return not self.bounded or bool(((self.lower <= values) & (values <= self.upper)).all())

    def environment(self, values: Any) -> dict[str, Any]:
        """Every symbol's value, for evaluating a part of the tree."""
        return {**self.columns, **self.constants, **dict(zip(self.free, values, strict=True))}

    def take(self, rows: Ints | slice) -> "Problem":
        return replace(
            self,
            columns={name: column[rows] for name, column in self.columns.items()},
            y=self.y[..., rows],
            scale=None if self.scale is None else self.scale[..., rows],
        )

    def hold(self, held: Mask, values: Floats) -> "Problem":
        """The problem with some parameters fixed at their entries in `values`."""
        fixed = {self.free[at]: float(values[at]) for at in np.flatnonzero(held)}
        return replace(
            self,
            free=tuple(name for name in self.free if name not in fixed),
            constants={**self.constants, **fixed},
            lower=self.lower[~held],
            upper=self.upper[~held],
        )

    def registers(self, values: Floats, rows: slice) -> list[Any]:
        known = self.known
        if rows.stop - rows.start < len(self):
            known = [value[rows] if value.ndim else value for value in known]
        return self.structure.program.registers(*values, *known)

    def residuals(self, values: Floats) -> Floats:
        """y minus the model, unweighted."""
        out = np.empty(len(self))
        for rows in row_blocks(len(self)):
            model = self.structure.program.run(self.registers(values, rows))[0]
            np.subtract(self.y[rows], model, out=out[rows])
        return out

    def weighted(self, residuals: Floats) -> Floats:
        return residuals if self.scale is None else residuals * self.scale

    def cost(self, values: Floats) -> float:
        """The weighted sum of squares; infinite where the model is not defined."""
        residuals = self.weighted(self.residuals(values))
        total = float(residuals @ residuals)
        return total if total >= 0 else np.inf

    def linearised(self, values: Floats, rows: slice, careful: bool = False) -> Floats:
        """A block of the weighted [Jacobian, residual], transposed."""
        program, registers = self.structure.program, self.registers(values, rows)
        out = np.empty((len(self.free) + 1, rows.stop - rows.start))
        np.subtract(self.y[rows], program.run(registers)[0], out=out[-1])
        fill_slopes(program, registers, out[:-1], careful)
        if self.scale is not None:
            out *= self.scale[rows]
        return out


def fill_slopes(program: Program, registers: list[Any], out: Floats, careful: bool) -> None:
    """Write the derivatives, after the value has been run. `careful` leaves them all finite."""
    slopes = program.run(registers, 1)
    for row, slope in enumerate(program.run(registers, 2) if careful else slopes):
        out[row] = slope
    if careful:
        out[~np.isfinite(out)] = 0.0
