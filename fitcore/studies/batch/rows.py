"""The job and the rows of a batch, with the findings of its curves. Callers set `np.errstate`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.dataset import Dataset
from fitcore.formula import Formula
from fitcore.models.assemble import finish
from fitcore.models.curve import Curve
from fitcore.models.fit import Fit
from fitcore.models.formula.fitting import fit_formula
from fitcore.notices import Notice
from fitcore.progress import Progress, silent
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.nonlinear.levenberg_marquardt import MANY_ROWS, Solution
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.nonlinear.stacked import TRUSTED_INFLATION
from fitcore.solvers.whiteness import STRUCTURE_LEVEL
from fitcore.statistics.checks import lose_digits, may_have_pole
from fitcore.statistics.findings import Finding, chi_square_notices
from fitcore.statistics.residuals import Residuals
from fitcore.studies.batch.allowances import SCORES
from fitcore.studies.batch.curves import Stack

# From this variance inflation on, errors larger than their values may be `barely_determined`.
_TRADING_OFF = 100


@dataclass(frozen=True, eq=False)
class BatchJob:
    """What all curves have in common. `options` are those of `fit_formula`."""

    text: str
    curve: Curve
    options: Mapping[str, Any]

    def problem(self, stack: Stack) -> Problem:
        return self.curve.problem_of(stack.columns, stack.y, stack.inverse_sigma)

    def fit(self, data: Dataset, progress: Progress = silent, **changes: Any) -> Fit:
        return fit_formula(self.text, data, **{**self.options, **changes}, progress=progress)

    def finds_noise(self, stack: Stack) -> bool:
        """Whether no noise is named for any of its curves."""
        named = {self.options["noise"], *(data.noise for data in stack.datasets.values())}
        return named == {"auto"}

    def fit_at(self, formula: Formula, data: Dataset, values: Floats, root: Floats) -> Fit:
        """The whole result at a minimum that is known, with the `root` of its unit covariance."""
        covariance = Covariance(root, root[:, :0], np.ones(len(values)))
        solution = Solution(values, 0.0, covariance, True, np.zeros(len(values), bool))
        return finish(formula, data, self.curve.solved(self.curve.problem(data), solution))

    def fit_alone(self, stack: Stack, row: int, progress: Progress) -> Fit:
        return self.fit(stack.data(row), lambda _: progress(row / len(stack.y)))


@dataclass(frozen=True, eq=False)
class Rows:
    """An entry for each curve, NaN on failure. The arrays follow the free parameters.

    `roots` are those of the covariances, and `total` is the rss of a constant. `widened` errors
    allow for what the noise shows. A curve with `scores` has not had that judged yet. `told` holds
    a curve's warnings, and `notes` their text or the reason for a failure. `alone` marks the curves
    that had a fit of their own.
    """

    values: Floats
    errors: Floats
    widened: Floats
    roots: Floats
    rss: Floats
    total: Floats
    dof: Floats
    scores: Floats
    allowances: Any
    notes: Any
    told: Any
    alone: Mask

    @classmethod
    def blank(cls, count: int, size: int) -> "Rows":
        shapes = [(size,)] * 3 + [(size, size), (), (), (), (SCORES,)]
        numbers = [np.full((count, *shape), np.nan) for shape in shapes]
        others = [np.full(count, "", object), np.full(count, "", object), np.full(count, None)]
        return cls(*numbers, *others, np.zeros(count, bool))  # type: ignore[call-arg]

    def tell(self, member: int, notices: Iterable[Notice]) -> None:
        """Twins belong to the formula, and are told once for all rows."""
        told = (n for n in notices if n.level == "warning" or n.code == Finding.HARD_EDGE)
        self.told[member] = [notice for notice in told if notice.code != Finding.TWIN_SOLUTION]
        self.notes[member] = " ".join(notice.message for notice in self.told[member])

    def widen(self, member: int, fit: Fit, free: tuple[str, ...]) -> None:
        self.widened[member] = [fit.estimate.interval_stderr[name] for name in free]
        self.allowances[member] = fit.estimate.noise.allowance

    @classmethod
    def of(cls, fit: Fit, free: tuple[str, ...]) -> "Rows":
        rows = cls.blank(1, len(free))
        rows.tell(0, fit.notices)
        rows.alone[0] = True
        if not fit.failed:
            chosen, root = np.isin([*fit.params], free), fit.estimate.factored_covariance.root
            rows.values[0] = [fit.params[name] for name in free]
            rows.errors[0] = [fit.stderr[name] for name in free]
            rows.roots[0] = root[chosen] @ np.eye(root.shape[1], len(free))
            rows.rss[0], rows.dof[0] = fit.rss, fit.dof
            rows.total[0] = total_of(fit)
            rows.widen(0, fit, free)
        return rows

    def take(self, members: Ints) -> "Rows":
        return Rows(*(getattr(self, field.name)[members] for field in fields(self)))

    def put(self, members: Any, other: "Rows") -> None:
        for field in fields(self):
            getattr(self, field.name)[members] = getattr(other, field.name)


def total_of(fit: Fit) -> float:
    """In the units of the rss, so that R² is the fit's own also where that compares deviances."""
    return fit.total_squares * (fit.rss / fit.estimate.deviance if fit.estimate.deviance else 1.0)


def are_ordinary(problem: Problem, rows: Rows, inflation: Floats) -> Mask:
    """Whether only the residuals can have something to say. Any other curve needs a whole fit."""
    inside = (problem.lower < rows.values) & (rows.values < problem.upper)
    ordinary = (inside & (inflation < TRUSTED_INFLATION)).all(axis=1) & (rows.dof > 0)
    if problem.structure.nonlinear:
        loose = (rows.errors > np.abs(rows.values)) & (inflation > _TRADING_OFF)
        ordinary &= loose.sum(axis=1) < 2
    if problem.constants or not problem.structure.nonlinear:
        ordinary &= ~lose_digits(problem, rows.values, rows.rss)
    return np.asarray(ordinary & ~may_have_pole(problem, rows.values))


def residual_findings(
    stack: Stack,
    free: tuple[str, ...],
    values: Floats,
    matrix: Floats,
    roots: Floats,
    rss: Floats,
    dof: Floats,
    own: Mask,
    chosen: Mask,
    widened: Mask,
    common: Iterable[Notice] = (),
) -> tuple[dict[int, list[Notice]], Floats]:
    """The notices of the `chosen` curves, and each one's chance of so much pattern.

    `matrix` is `linearised`, `widened` marks the curves whose errors allow for their scatter, the
    `common` notices hold for every curve, and the others are as in `Residuals`.
    """

    def residuals_of(group: Ints) -> Residuals:
        part, cells = stack, matrix
        if len(group) < len(stack.y):
            part, cells = stack.take(group), matrix[:, group]
        if part.counts[0] < part.y.shape[1]:
            present, shape = part.weights > 0, (len(group), part.counts[0])
            cells = cells[:, present].reshape(-1, *shape)
            part = part.mapped(
                lambda array: np.broadcast_to(array, present.shape)[present].reshape(shape),
                part.members,
            )

        def parameters(curve: int) -> tuple[dict[str, float], Covariance]:
            root, named = roots[group[curve]], zip(free, values[group[curve]], strict=True)
            return dict(named), Covariance(root, root[:, :0], np.ones(len(free)))

        names = [part.datasets[at].y_axis.name for at in part.members] if part.datasets else []
        return Residuals(
            columns=part.columns,
            y=part.y,
            inverse_sigma=part.inverse_sigma,
            absolute=part.absolute,
            numbers=lambda: part.numbers,
            y_names=names or ["y"] * len(group),
            weighted=cells[-1],
            rss=rss[group],
            dof=int(dof[group[0]]),
            fitted=int(own.sum()),
            jacobians=lambda points: cells[:-1, :, points].swapaxes(0, 1),
            roots=roots[group],
            parameters=parameters,
            own=own,
        )

    notices: dict[int, list[Notice]] = {}
    chances = np.ones(len(stack.y))
    for count in np.unique(stack.counts[chosen]):
        alike = np.flatnonzero(chosen & (stack.counts == count))
        for group in alike[:, None] if count > MANY_ROWS else [alike]:
            residuals = residuals_of(group)
            chances[group] = residuals.pattern_chances
            found = residuals.notices(chances[group] < STRUCTURE_LEVEL)
            notices |= {int(group[curve]): told for curve, told in found.items()}
    for row in np.flatnonzero(chosen).tolist() if stack.absolute or common else ():
        doubts = chi_square_notices(rss[row], dof[row], widened[row]) if stack.absolute else ()
        notices[row] = [*doubts, *common, *notices.get(row, ())]
    return notices, chances
