"""One stack of curves, fitted together; those that look wrong are then fitted alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtrc

from fitcore.analysis.curves import Stack
from fitcore.arrays import Floats, Mask
from fitcore.errors import InputError
from fitcore.models.formula import fit_formula
from fitcore.progress import Progress, silent
from fitcore.results.curve import Curve
from fitcore.results.fit import Fit
from fitcore.solvers.problem import Problem
from fitcore.solvers.search.conventions import Conventions
from fitcore.solvers.stacked import TRUSTED_INFLATION, inverted, normal_equations
from fitcore.solvers.swarm import Swarm, improve

# When a model misfits every curve alike, searching each one again would find nothing.
_FRUITLESS_SEARCHES = 3
_PATTERN = "The residuals follow a pattern along x, so the errors are too small."


@dataclass(frozen=True, eq=False)
class BatchJob:
    """What all curves have in common. `options` are the start, bounds and fixed values."""

    text: str
    curve: Curve
    options: Mapping[str, Any]
    absolute: bool

    def problem(self, stack: Stack) -> Problem:
        return self.curve.problem_of(stack.columns, stack.y, stack.scale)

    def fit_alone(self, stack: Stack, row: int, progress: Progress) -> Fit:
        data, share = stack.points(row, self.absolute), row / len(stack.y)
        return fit_formula(self.text, data, **self.options, progress=lambda _: progress(share))


@dataclass(frozen=True, eq=False)
class Rows:
    """An entry for each curve. Values and errors are of the free parameters, and NaN on failure."""

    values: Floats
    errors: Floats
    rss: Floats
    dof: Floats
    notes: list[str]

    @classmethod
    def blank(cls, count: int, size: int) -> "Rows":
        values, errors = np.full((2, count, size), np.nan)
        return cls(values, errors, np.full(count, np.nan), np.full(count, np.nan), [""] * count)

    def put(self, members: Any, other: "Rows") -> None:
        self.values[members], self.errors[members] = other.values, other.errors
        self.rss[members], self.dof[members] = other.rss, other.dof
        for member, note in zip(members, other.notes, strict=True):
            self.notes[member] = note


def total_squares(stack: Stack) -> Floats:
    """Each curve's rss about its mean."""
    weights = np.ones(stack.y.shape[1]) if stack.scale is None else stack.scale**2
    deviations = stack.y - (np.vecdot(stack.y, weights) / weights.sum(axis=-1))[:, None]
    return np.asarray(
        np.vecdot(deviations, deviations if stack.scale is None else deviations * weights)
    )


def best_of(problem: Problem, starts: list[Floats]) -> Swarm:
    """For each curve, the best that its starts lead to."""
    best, *others = (improve(problem, start, 60, 1e-8) for start in starts)
    for other in others:
        wins = other.cost < best.cost * (1 - 1e-7)
        best.values[wins], best.cost[wins], best.settled[wins] = (
            other.values[wins],
            other.cost[wins],
            other.settled[wins],
        )
    return best


def fit_stack(
    job: BatchJob,
    stack: Stack,
    starts: list[Floats],
    conventions: Conventions | None,
    progress: Progress = silent,
) -> Rows:
    rows = Rows.blank(len(stack.y), len(job.curve.free))
    sound = patterned = np.zeros(len(stack.y), bool)
    with np.errstate(all="ignore"):
        total = total_squares(stack)
        if starts:
            sound, patterned = _together(job, stack, starts, conventions, total, rows)
        for row in np.flatnonzero(~sound):
            progress(row / len(sound))
            rows.put([row], _alone(job, stack, int(row), progress))
        fruitless = 0
        for row in sorted(
            np.flatnonzero(sound & patterned), key=lambda at: -rows.rss[at] / total[at]
        ):
            rows.notes[row] = _PATTERN
            if fruitless < _FRUITLESS_SEARCHES:
                again = _alone(job, stack, int(row), progress)
                fruitless = 0 if again.rss[0] < rows.rss[row] * (1 - 1e-6) else fruitless + 1
                if again.rss[0] <= rows.rss[row] * (1 + 1e-6):
                    rows.put([row], again)
    return rows


def _together(
    job: BatchJob,
    stack: Stack,
    starts: list[Floats],
    conventions: Conventions | None,
    total: Floats,
    rows: Rows,
) -> tuple[Mask, Mask]:
    """Fill `rows`, and say which can be trusted and which leave a pattern."""
    problem, size = job.problem(stack), len(job.curve.free)
    swarm = best_of(problem, starts)
    values = conventions.tidy(swarm.values) if conventions else swarm.values
    grams, residuals = normal_equations(problem, values)
    inverse, inflation = inverted(grams[:, :-1, :-1])
    step = np.matvec(inverse, grams[:, :-1, -1])
    gain = np.vecdot(step, grams[:, :-1, -1])
    rows.values[:], rows.rss[:] = values + step, np.maximum(grams[:, -1, -1] - gain, 0)
    rows.dof[:] = stack.counts - size
    variance = np.ones(len(values)) if job.absolute else rows.rss / rows.dof
    rows.errors[:] = np.sqrt(np.einsum("kii->ki", inverse) * variance[:, None])
    exact = rows.rss <= 1e-20 * total
    nonlinear = problem.structure.nonlinear
    sound = (
        swarm.settled & (rows.dof > 0) & np.isfinite(rows.rss) & ((gain <= 1e-6 * rows.rss) | exact)
    )
    sound &= (
        (inflation < TRUSTED_INFLATION)
        & (problem.lower < rows.values)
        & (rows.values < problem.upper)
    ).all(axis=1)
    sound &= (rows.errors[:, nonlinear] < 10 * np.abs(rows.values[:, nonlinear])).all(axis=1)
    weak = np.flatnonzero(sound & ~(rows.rss < total / 2))
    ratio = (total - rows.rss)[weak] / max(size - 1, 1) / (rows.rss / rows.dof)[weak]
    sound[weak] = fdtrc(max(size - 1, 1), rows.dof[weak], ratio) < 0.05 / stack.counts[weak]
    neighbours = np.vecdot(residuals[:, 1:], residuals[:, :-1]) / grams[:, -1, -1]
    return sound, ~exact & (
        neighbours * np.sqrt(stack.counts) > np.minimum(3.3, 0.55 * np.sqrt(stack.counts))
    )


def _alone(job: BatchJob, stack: Stack, row: int, progress: Progress) -> Rows:
    rows = Rows.blank(1, len(job.curve.free))
    try:
        if stack.counts[row] < len(job.curve.free):
            raise InputError(
                f"It has {stack.counts[row]} usable points, too few for {len(job.curve.free)} "
                "parameters."
            )
        fit = job.fit_alone(stack, row, progress)
    except InputError as error:
        rows.notes[0] = str(error)
        return rows
    told = (n for n in fit.notices if n.level == "warning" or n.code == "hard_edge")
    rows.notes[0] = " ".join(notice.message for notice in told)
    if not fit.failed:
        rows.values[0] = [fit.params[name] for name in job.curve.free]
        rows.errors[0] = [fit.stderr[name] for name in job.curve.free]
        rows.rss[0], rows.dof[0] = fit.rss, fit.dof
    return rows
