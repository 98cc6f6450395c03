"""The noise of a curve in a joint fit: one that the residuals show, or one that follows the curve.

The latter is fitted by iteratively reweighted least squares.
The variances are taken at the last curves until they settle, which solves the same equations as a
single fit's scoring. A power of y is one for all curves: the median of a few curves' own.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.models.assemble import NOISE_KINDS
from fitcore.progress import Progress
from fitcore.solvers.covariance import Covariance, square_roots
from fitcore.solvers.model import Model
from fitcore.solvers.nonlinear.stacked import JointSolution, solve_jointly
from fitcore.statistics.pooled import PooledNoise
from fitcore.statistics.variance_models import CurveNoise, Power
from fitcore.studies.batch.curves import Stack
from fitcore.studies.batch.joint_diagnosis import JointDiagnosis
from fitcore.studies.batch.rows import BatchJob
from fitcore.studies.groups.contrasts import OwnNoise

_MOST_TURNS, _SETTLED = 100, 1e-7
# After so many turns the weights move only half way, which ends a swing between two answers.
_UNDAMPED_TURNS = 10
_POWER_CURVES = 8


@dataclass(frozen=True, eq=False)
class JointNoise(PooledNoise):
    """`own` is the curve's noise model at the joint values."""

    own: CurveNoise

    @property
    def method(self) -> str:
        return self.own.method

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        return self.own.sigma_at(columns, model)

    def band(self, centre: Floats, reach: Floats, skew: float) -> tuple[Floats, Floats]:
        return self.own.band(centre, reach, skew)


@dataclass(frozen=True, eq=False)
class JointSandwich(PooledNoise):
    """The noise "auto" of the curve at this `place` in what was `found`.

    `root` is that of its unit covariance, and `error_scale` what the textbook multiplies that by.
    `size` is how many times larger the residuals are than the textbook takes them to be.
    """

    found: JointDiagnosis
    place: int
    root: Floats
    error_scale: float
    size: float

    @property
    def allowance(self) -> str:
        return self.found.allowance

    def widened(self, textbook: Covariance) -> Covariance:
        return replace(textbook, root=textbook.root @ self.found.factors[self.place] * self.size)

    def effective_dof(self, dof: int) -> float:
        return self.found.dof(self.place, self.found.has_own_scale(self.place))

    def sigma_at(self, columns: Mapping[str, Floats], model: Model) -> Floats | float:
        found, variance = self.found, self.found.scales[self.place]
        if found.uneven:
            step = self.root @ found.steps[self.place] * found.unit
            with np.errstate(all="ignore"):
                variance = variance * replace(found.uneven, step=step).at(columns, model)
        return np.asarray(super().sigma_at(columns, model) * np.sqrt(variance) * self.size)

    @property
    def own_noise(self) -> OwnNoise:
        found, at = self.found, self.place
        variance = found.variances[at] * (self.size * self.error_scale) ** 2
        dofs = found.dof(at, True), found.dof(at, False)
        return OwnNoise(square_roots(found.meats[at]), variance, *dofs)


@dataclass(frozen=True, eq=False)
class _CommonPower(Power):
    """The variance is 1 at the same `unit` of y in every curve."""

    unit: float = 1.0

    @property
    def _unit(self) -> float:
        return self.unit


def require_joint_noise(curves: Sequence[Dataset]) -> None:
    if len({data.noise for data in curves}) > 1:
        raise InputError("Curves that share parameters need one kind of noise. Give all the same.")
    if any(data.noise == "correlated" or data.bin_width for data in curves):
        raise InputError(
            "Parameters cannot be shared under drifting noise, or between histograms. Fit the "
            "curves apart."
        )


def followed(
    job: BatchJob, stacks: list[Stack], found: JointSolution, shared: Mask, progress: Progress
) -> tuple[JointSolution, list[Stack], dict[int, CurveNoise]]:
    """The solution, the stacks with its weights, and each member's noise."""
    datasets = {at: stack.datasets[at] for stack in stacks for at in stack.members.tolist()}
    first = next(iter(datasets.values()))
    kind: Any = NOISE_KINDS[first.noise]
    make = _common_power(job, list(datasets.values())) if kind is Power else kind
    noises, settled = {at: make(data) for at, data in datasets.items()}, False
    for turn in range(_MOST_TURNS):
        moved = 0.0
        for (at, noise), values in zip(noises.items(), found.values, strict=True):
            means, last = job.curve.moved(values).value(noise.data.variables), noise.data.sigma
            sigma = np.sqrt(noise.variance(means))
            moved = max(moved, float(np.abs(sigma - last).max() / sigma.max()))
            sigma = sigma if turn < _UNDAMPED_TURNS else np.sqrt(sigma * last)
            noises[at] = replace(noise, data=replace(noise.data, sigma=sigma))
        stacks = [_weighted(stack, noises) for stack in stacks]
        found = solve_jointly([*map(job.problem, stacks)], found.values, shared, progress)
        if settled := moved < _SETTLED:
            break
    for (at, noise), values in zip(noises.items(), found.values, strict=True):
        means = job.curve.moved(values).value(noise.data.variables)
        likeliest = kind is not Power and np.isfinite(noise.deviances(means, slice(None)).sum())
        noises[at] = replace(noise, likeliest=bool(likeliest))
    return replace(found, converged=found.converged and settled), stacks, noises


def _weighted(stack: Stack, noises: Mapping[int, Any]) -> Stack:
    cells = np.zeros(stack.y.shape)
    for row, member in enumerate(stack.members.tolist()):
        data = noises[member].data
        cells[row, : len(data)] = data.inverse_sigma[data.order]
    return replace(stack, inverse_sigma=cells)


def _common_power(job: BatchJob, curves: list[Dataset]) -> Callable[[Dataset], Power]:
    found: list[Any] = []
    for data in curves[:: -(-len(curves) // _POWER_CURVES)]:
        with suppress(InputError):
            found.append(job.fit(data, loss=None).estimate.noise)
    if not found:
        raise InputError("No curve has enough points to find the power of y. Choose another noise.")
    power, least = np.median([(noise.power, noise.least) for noise in found], axis=0).tolist()
    unit = max(float(np.abs(data.y).max()) for data in curves)
    return partial(_CommonPower, power=power, least=least, unit=unit)
