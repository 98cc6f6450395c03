"""A system with its points and options: the model to solve, and the steps that every fit shares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula import Formula
from fitcore.formula.tree import Node
from fitcore.models.curve import Curve
from fitcore.models.fit import Fit
from fitcore.models.formula.constraints import Bounds, Values, constrained_curve
from fitcore.models.systems.integrator import Inputs
from fitcore.models.systems.magnitudes import Magnitudes
from fitcore.models.systems.named import named_system
from fitcore.models.systems.responses import balanced, reweighted, robustly_reweighted, stacked
from fitcore.models.systems.result import SystemFit, with_outputs
from fitcore.models.systems.system import System, chooser
from fitcore.models.systems.trajectory import ROUGH, TOLERANCE, Trajectory
from fitcore.progress import Progress, silent
from fitcore.solvers.model import M, Model, Solved

# A looser tolerance is that of the search, and a tighter one is lost in rounding.
_LOOSEST, _TIGHTEST = ROUGH, 1e-13
MAX_SENSITIVITIES = 40_000_000
"""Times × states × (parameters + 1). A fit holds about 50 bytes for each."""


@dataclass(frozen=True, eq=False)
class Task:
    """A system with its points and options."""

    system: System
    measured: Mapping[str, Dataset]
    inputs: Mapping[str, Dataset]
    start: Values = None
    bounds: Bounds = None
    fixed: Values = None
    loss: str | None = None
    tolerance: float = TOLERANCE
    progress: Progress = silent

    @cached_property
    def data(self) -> Dataset:
        data = stacked(list(self.measured.values()))
        data.require_spread()
        return data

    @property
    def own_noises(self) -> bool:
        return len(self.measured) > 1 and self.data.sigma is None and self.data.noise != "constant"

    @cached_property
    def outputs(self) -> tuple[Node, ...]:
        return tuple(self.system.quantities[name] for name in self.measured)

    @cached_property
    def formula(self) -> Formula:
        tree, output = chooser(self.outputs), "y" if self.outputs[1:] else next(iter(self.measured))
        return self.system.formula(tree, tuple(self.data.variables), output)

    @cached_property
    def constrained(self) -> tuple[Curve, dict[str, float]]:
        """Rate constants and a named system's parameters are not negative, unless told so."""
        system, bounds = self.system, self.bounds
        positive = system.equations.written.scheme.constants
        if named := named_system(system.equations.text):
            positive = set(named.meanings)
        if isinstance(bounds, Mapping | None):
            # (None, None) says nothing, while infinite ends lift the default.
            told = {n: ends for n, ends in (bounds or {}).items() if not _is_blank(ends)}
            bounds = {name: (0, None) for name in system.parameters if name in positive} | told
        return constrained_curve(self.formula, self.start, bounds, self.fixed)

    @cached_property
    def _forcing(self) -> Inputs:
        return {n: (each.x[each.order], each.y[each.order]) for n, each in self.inputs.items()}

    @cached_property
    def magnitudes(self) -> Magnitudes:
        curve = self.constrained[0]
        sizes = {name: float(np.abs(each.y).max()) for name, each in self.inputs.items()}
        measured = list(zip(self.outputs, self.measured.values(), strict=True))
        return Magnitudes(self.system, curve.free, {**curve.constants, **sizes}, measured)

    @cached_property
    def curve(self) -> Model:
        """At the start values, where there are some."""
        curve, given = self.constrained
        if not self.system.states:
            return curve
        if not isinstance(self.tolerance, float) or not _TIGHTEST <= self.tolerance <= _LOOSEST:
            raise InputError(f"The tolerance must be a number from {_TIGHTEST:g} to {_LOOSEST:g}.")
        most = MAX_SENSITIVITIES // (len(self.system.states) * (len(curve.free) + 1))
        if len(self.data) > most and (times := len(np.unique(self.data.x))) > most:
            raise InputError(
                f"There are {times:,} different times, and a system of this size takes up to "
                f"{most:,}. Average neighbouring rows, or fit a shorter time."
            )
        typical = self.magnitudes.parameters
        values = np.array([given.get(n, size) for n, size in zip(curve.free, typical, strict=True)])
        values = np.clip(values, curve.lower, curve.upper)
        return Trajectory(
            *(curve.variables, curve.names, curve.free, values, curve.constants),
            *(curve.lower, curve.upper),
            system=self.system,
            outputs=self.outputs,
            inputs=self._forcing,
            sizes=self.magnitudes.states,
            typical=typical,
            units=self.magnitudes.units,
            tolerance=self.tolerance,
        )

    @property
    def first_weights(self) -> Dataset:
        return balanced(self.data) if self.own_noises else self.data

    def settled(self, curve: M, data: Dataset) -> tuple[Dataset, Solved[M]]:
        """The minimum near the curve's values, and the weights that it ends with."""
        solved = curve.refit(data, self.progress)
        return reweighted(data, solved, self.progress) if self.own_noises else (data, solved)

    def resistant(self, data: Dataset, solved: Solved[M]) -> tuple[Dataset, Solved[M]]:
        """Under a robust loss, with weights that no outlier has pulled on."""
        if self.own_noises and self.loss:
            return robustly_reweighted(data, solved, self.loss, self.progress)
        return data, solved

    def previews(self, others: Mapping[str, float]) -> dict[str, Callable[[Floats], Floats]]:
        """Each measured name along time, at the start values and else at the `others`."""
        curve, known = self.curve, {**others, **self.constrained[1]}
        if len(curve.variables) > 1 + (len(self.measured) > 1):
            return {}
        values = [known.get(name, own) for name, own in zip(curve.free, curve.values, strict=True)]
        curve = curve.moved(np.array(values))

        def along(tree: Node, x: Floats) -> Floats:
            return with_outputs(curve, [tree]).value({self.system.time: x})

        return {name: partial(along, self.system.quantities[name]) for name in self.measured}

    def result(self, fit: Fit[Any]) -> SystemFit:
        return SystemFit.of(fit, self.system, self.measured, self.own_noises)


def _is_blank(ends: Any) -> bool:
    return ends is None or (isinstance(ends, tuple | list) and all(end is None for end in ends))
