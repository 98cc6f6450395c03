"""The model of differential equations: quantities along the path of their states."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula.calculus import derivative, simplified, with_strong_zeros
from fitcore.formula.program import Program
from fitcore.formula.tree import ZERO, Node
from fitcore.models.systems.descent import Effort, Reached, Space, descend
from fitcore.models.systems.integrator import Inputs, Run, Stop, integrator_of
from fitcore.models.systems.system import RESPONSE, System
from fitcore.progress import Progress, silent
from fitcore.solvers.covariance import Covariance, unit_covariance
from fitcore.solvers.linear.blocked_qr import householder, norms
from fitcore.solvers.model import Model, Solved, _ModelObjective
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution
from fitcore.solvers.nonlinear.objective import Objective

TOLERANCE = 1e-10
ROUGH = 1e-6
"""The integrator's tolerance on the way to a minimum."""
# In operations of about 10 ns: the most for one integration and for one local fit, and the least.
_RUN_WORK, _FIT_WORK, _OVERHEAD = 1.5e8, 1e9, 2e4
# Shares of the tolerance, each tried for so many calls before the whole budget is spent on one.
_OTHER_STEPS, _BRIEF_CALLS = (1.0, 0.8, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2), 10_000
# Local errors add up to about this many times the tolerance.
_ERROR_GROWTH = 10.0
# Singular values below this share are the integrator's errors, as are such parts of null vectors.
_UNRESOLVED, _NO_PART = 1e-8, 1e-6
# In χ²: a valley that falls less in a hundred steps is level, and the errors then say so.
_NO_GAIN = 0.05
# A path that stops is tried again, so many times, up to this share of the way that it came.
_MOST_RETREATS, _RETREAT = 4, 0.999
# A fit first descends on cheap integrations, and then settles its digits. A profile needs fewer.
_APPROACH = Effort(ROUGH, steps=200, gain=1e-6, damping=1e-6)
_POLISH = Effort(TOLERANCE, steps=100, gain=1e-13, damping=1e-12)
_PROFILE = Effort(100 * TOLERANCE, steps=40, gain=1e-7, damping=1e-8)


class Outputs:
    """Trees in the states, with those of their derivatives that are not zero."""

    def __init__(self, system: System, trees: tuple[Node, ...], by: tuple[str, ...]) -> None:
        slopes = {
            (row, column): slope
            for row, tree in enumerate(trees)
            for column, name in enumerate((*system.states, *by))
            if (slope := derivative(tree, name)) is not ZERO
        }
        names = (*system.parameters, *system.states, system.time, *system.inputs)
        self.program = Program(names, trees, list(slopes.values()))
        self.careful = Program(names, trees, [*map(with_strong_zeros, slopes.values())])
        self.places = list(slopes)


outputs_of = lru_cache(maxsize=256)(Outputs)


@dataclass(frozen=True, eq=False)
class Places:
    """Points as positions among the distinct `times` and among the outputs."""

    times: Floats
    at: Ints
    output: Ints

    @classmethod
    def of(cls, time: Floats, output: Floats | None) -> Self:
        times, at = np.unique(time, return_inverse=True)
        return cls(times, at, np.zeros_like(at) if output is None else output.astype(np.intp))


@dataclass(frozen=True, eq=False)
class Trajectory(Model):
    """`outputs` are trees in the states. With several, the variable `RESPONSE` chooses one.

    `sizes` are typical of the states and `typical` of the free parameters, which move by ratios
    down to their `units`. These only set the integrator's absolute tolerances and the steps.
    `meter` is told the work of each integration, and may raise.
    """

    system: System
    outputs: tuple[Node, ...]
    inputs: Inputs
    sizes: Floats
    typical: Floats
    units: Floats
    tolerance: float = TOLERANCE
    meter: Progress = silent

    @property
    def space(self) -> Space:
        return Space(self.units, self.lower, self.upper)

    def all_parameters(self, values: Floats) -> Floats:
        known = {**self.constants, **dict(zip(self.free, values, strict=True))}
        return np.array([known[name] for name in self.system.parameters], float)

    def known_at(self, times: Floats) -> list[Floats]:
        """Time and the inputs, as programs take them."""
        return [times, *(np.interp(times, *self.inputs[name]) for name in self.system.inputs)]

    def run(
        self, values: Floats, times: Floats, slopes: bool, tolerance: float, most_calls: int = 0
    ) -> Run:
        integrator = integrator_of(self.system, self.free if slopes else ())
        steps = np.hypot(values, self.units)[: len(integrator.by)]
        if slopes and self.free and integrator.moves_jumps:
            return self._differenced(values, times, steps, tolerance, most_calls)
        most = min(most_calls or np.inf, _RUN_WORK / integrator.code.cost)
        parameters = self.all_parameters(values)
        # Past a kink LSODA can be left with a tiny step for good. On other steps it seldom is.
        brief = min(most, _BRIEF_CALLS) if integrator.has_kinks and not most_calls else most
        tries = [(share, brief) for share in _OTHER_STEPS if brief < most] + [(1.0, most)]
        work = 0.0
        for share, calls in tries:
            run = integrator.run(
                parameters, times, self.inputs, self.sizes, steps, share * tolerance, int(calls)
            )
            work += run.work
            if not run.stop or run.stop.reason != "crawls":
                break
        self.meter(work + _OVERHEAD)
        return replace(run, work=work)

    def _differenced(
        self, values: Floats, times: Floats, steps: Floats, tolerance: float, most_calls: int
    ) -> Run:
        tolerance = tolerance / 100
        moves = np.diag(steps * tolerance ** (1 / 3))
        ends = np.clip([values + moves, values - moves], self.lower, self.upper)
        runs = [self.run(values, times, False, tolerance, 3 * most_calls)]
        for moved in ends.reshape(-1, len(values)) if not runs[0].stop else ():
            runs.append(self.run(moved, times, False, tolerance, 3 * most_calls))
        work, stop = sum(run.work for run in runs), next((r.stop for r in runs if r.stop), None)
        states = np.full((len(times), len(values) + 1, len(self.sizes)), np.nan)
        if not stop:
            up, down = np.split(np.hstack([run.states for run in runs[1:]]), 2, axis=1)
            states[:, :1], states[:, 1:] = runs[0].states, up - down
            states[:, 1:] /= np.diag(ends[0] - ends[1])[:, None]
        return Run(states, runs[0].calls, work, stop)

    def observed(self, values: Floats, run: Run, places: Places) -> Floats:
        """A row for the derivative by each free parameter, if the run has them; then the values."""
        (count, depth, size), states = run.states.shape, run.states
        outputs = outputs_of(self.system, self.outputs, self.free)
        known = (*self.all_parameters(values), *states[:, 0].T, *self.known_at(places.times))
        for program in (outputs.program, outputs.careful):
            registers = program.registers(*known)
            out = np.zeros((depth, len(self.outputs), count))
            for row, value in enumerate(program.run(registers)):
                out[-1, row] = value
            slopes = program.run(registers, 1) if depth > 1 else ()
            for (row, column), slope in zip(outputs.places, slopes, strict=False):
                if column < size:
                    out[:-1, row] += slope * states[:, 1:, column].T
                else:
                    out[column - size, row] += slope
            if run.stop or np.isfinite(out.sum()):
                break
        return np.asarray(out.reshape(depth, -1).take(places.output * count + places.at, axis=1))

    def _at(self, columns: Mapping[str, Floats], slopes: bool) -> Floats:
        """NaN from where the integration stops."""
        time, output = columns[self.variables[0]], columns.get(RESPONSE)
        if len(self.outputs) == 1 and output is not None:
            raise InputError("This needs the whole fit, and not one of its names.")
        if output is not None and not np.isin(output, range(len(self.outputs))).all():
            raise InputError(
                f"{RESPONSE} counts the measured names from 0 to {len(self.outputs) - 1}."
            )
        out, wanted = np.full((slopes * len(self.free) + 1, len(time)), np.nan), np.isfinite(time)
        with np.errstate(all="ignore"):
            for _ in range(_MOST_RETREATS):
                if not wanted.any():
                    break
                places = Places.of(time[wanted], None if output is None else output[wanted])
                run = self.run(self.values, places.times, slopes, self.tolerance)
                if not run.stop:
                    out[:, wanted] = self.observed(self.values, run, places)
                    break
                reached = run.stop.time - self.system.origin
                wanted &= (time - self.system.origin) / (reached or 1e-300) < _RETREAT
        return out

    def value(self, columns: Mapping[str, Floats]) -> Floats:
        return np.asarray(self._at(columns, False)[-1])

    def gradient(self, columns: Mapping[str, Floats]) -> Floats:
        return self._at(columns, True)[:-1]

    def stderr(self, columns: Mapping[str, Floats], covariance: Covariance) -> Floats:
        gradient = self.gradient(columns)
        with np.errstate(all="ignore"):
            # Integration errors are on the scale of the largest derivatives, not of each point's.
            along = np.abs(covariance.null_space.T @ gradient).max(axis=0, initial=0.0)
            usual = np.fmax.reduce(covariance.units @ np.abs(gradient), initial=0.0)
            return np.where(
                along > 10 * _NO_PART * usual, np.nan, norms(gradient.T @ covariance.root)
            )

    def slope(self, variable: str) -> Self:
        system = self.system
        if any(not tree.symbols.isdisjoint(system.inputs) for tree in self.outputs):
            raise InputError("A quantity that follows an input column has no slope in time.")

        def along(tree: Node) -> Node:
            total = derivative(tree, variable)
            for state, rate in zip(system.states, system.rates, strict=True):
                total = simplified("add", total, simplified("mul", derivative(tree, state), rate))
            return total

        return replace(self, outputs=tuple(map(along, self.outputs)))

    def stop(self, times: Floats) -> Stop | None:
        with np.errstate(all="ignore"):
            return self.run(self.values, np.unique(times), False, ROUGH).stop

    def resized(self, times: Floats) -> Self:
        """With the sizes that the states have on this path."""
        with np.errstate(all="ignore"):
            states = self.run(self.values, np.unique(times), False, ROUGH).states[:, 0]
        sizes = np.abs(states).max(axis=0)
        return replace(self, sizes=np.where(sizes > 0, sizes, self.sizes))

    def problem_of(
        self, columns: Mapping[str, Floats], y: Floats, inverse_sigma: Floats | None
    ) -> Objective:
        return _Objective(
            self.free, columns, self.constants, y, inverse_sigma, self.lower, self.upper, self
        )

    def refit(self, data: Dataset, progress: Progress = silent) -> Solved[Self]:
        shooting = Shooting(self, data, progress, most_work=_FIT_WORK)
        with np.errstate(all="ignore"):
            values = np.clip(self.values, self.lower, self.upper)
            rough = shooting.descend(values, _APPROACH)
            found = shooting.descend(rough.values, replace(_POLISH, tolerance=self.tolerance))
            if found.creeping and rough.cost - found.cost < _NO_GAIN * found.cost / len(data):
                found = replace(found, settled=True)
            held = (found.values <= self.lower) | (found.values >= self.upper)
            matrix = np.zeros((len(held) + 1, len(data))) if found.matrix is None else found.matrix
            steps = np.maximum(np.abs(found.values), self.typical)
            unseen = norms(matrix[:-1]) * steps < shooting.error(self.tolerance)
            covariance = _covariance(np.where(unseen[:, None], 0.0, matrix[:-1])[~held])
        residuals = matrix[-1] * (1.0 if data.sigma is None else data.sigma)
        solution = Solution(
            found.values, found.cost, covariance.with_held(held), found.settled, held
        )
        return Solved(self.moved(found.values), solution, residuals + 0 * found.cost)


@dataclass(frozen=True, eq=False)
class _Objective(_ModelObjective):
    """It descends by itself, as MINPACK would chase the integrator's errors."""

    model: Trajectory

    def own_minimum(self, start: Floats, progress: Progress) -> Solution:
        curve, held = self.model, ~np.isin(self.model.free, self.free)
        values = np.array([self.constants.get(name, 0.0) for name in curve.free])
        values[~held] = np.clip(start, self.lower, self.upper)
        sigma = None if self.inverse_sigma is None else 1 / self.inverse_sigma
        shooting = Shooting(
            curve, Dataset(self.columns, self.y, {}, sigma=sigma), progress, _RUN_WORK
        )
        effort = replace(_PROFILE, tolerance=_PROFILE.tolerance * curve.tolerance / TOLERANCE)
        found = shooting.descend(values, effort, curve.space.holding(held, values))
        count = len(start)
        unknown = Covariance(np.empty((count, 0)), np.eye(count), np.ones(count))
        return Solution(
            found.values[~held], found.cost, unknown, found.settled, np.zeros(count, bool)
        )


def _covariance(slopes: Floats) -> Covariance:
    """As `unit_covariance`, with the rank judged by the integrator's errors and not by rounding."""
    if not len(slopes):
        return unit_covariance(np.empty((0, 0)))
    lengths = norms(slopes)
    units = 1 / np.where(lengths > 0, lengths, 1.0)
    _, singular, rotation = np.linalg.svd(householder(slopes * units[:, None]))
    kept = singular > _UNRESOLVED * singular[0]
    null = np.where(np.abs(rotation[~kept]) > _NO_PART, rotation[~kept], 0.0)
    return Covariance((rotation[kept] * units).T / singular[kept], (null * units).T, units)


class Shooting:
    """The least-squares problem of a trajectory, which counts its `work` and stops at the most."""

    def __init__(
        self, curve: Trajectory, data: Dataset, progress: Progress, most_work: float = np.inf
    ) -> None:
        self.curve, self.y, self.progress, self.most_work = curve, data.y, progress, most_work
        self.weights = np.ones(len(data)) if data.inverse_sigma is None else data.inverse_sigma
        self.places = Places.of(data.x, data.variables.get(RESPONSE))
        self.size = float(norms(self.y * self.weights))
        self.work, self.most_calls, self.stops = 0.0, 0, list[Stop]()

    def error(self, tolerance: float) -> float:
        return _ERROR_GROWTH * tolerance * self.size

    def at(self, values: Floats, tolerance: float, slopes: bool = True) -> Floats | None:
        """The weighted [Jacobian, residual], transposed."""
        self.progress(self.work / (self.work + 1e8))
        if self.work > self.most_work:
            return None
        run = self.curve.run(values, self.places.times, slopes, tolerance, self.most_calls)
        self.work += run.work + _OVERHEAD + len(self.y) * len(values) * slopes * 5
        if run.stop:
            self.stops.append(run.stop)
            return None
        matrix = self.curve.observed(values, run, self.places)
        matrix[-1] = self.y - matrix[-1]
        matrix *= self.weights
        return matrix if np.abs(matrix[-1]).max() < 1e100 and np.isfinite(matrix.sum()) else None

    def cost(self, values: Floats, tolerance: float) -> float:
        matrix = self.at(values, tolerance, slopes=False)
        return np.inf if matrix is None else float(matrix[-1] @ matrix[-1])

    def descend(
        self, values: Floats, effort: Effort, space: Space | None = None, to_beat: float = np.inf
    ) -> Reached:
        at, error = partial(self.at, tolerance=effort.tolerance), self.error(effort.tolerance)
        return descend(at, values, space or self.curve.space, effort, error, to_beat)
