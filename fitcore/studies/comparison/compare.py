"""Several fits side by side: AICc among those on the same points, and tests where nested.

One model is nested in another if that can draw its fitted curve exactly, which is found by fitting.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula.tree import Node, fold
from fitcore.models.assemble import refit
from fitcore.models.curve import Curve
from fitcore.models.estimated import Estimated
from fitcore.models.fit import Fit
from fitcore.models.formula.fitting import QUICK
from fitcore.models.polynomial.constrained import ConstrainedCurve
from fitcore.noise_choice import FOLLOW_THE_CURVE
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.results.result import Result
from fitcore.sampling import strided_rows
from fitcore.solvers.model import Model, Solved
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import minimise
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.search.minimum import find_minimum
from fitcore.statistics.criteria import f_test, tied_with_lowest
from fitcore.statistics.estimate import Estimate
from fitcore.statistics.findings import CHI_SQUARE_LEVEL
from fitcore.statistics.noise import Noise
from fitcore.statistics.sandwich import Sandwich
from fitcore.studies.comparison.description import describe_comparison

# So many points tell whether one model can draw another's curve.
_NESTING_POINTS = 300
# As shares of the range of y: a curve that is drawn exactly, and one that may be after more steps.
_REPRODUCED, _NEARLY_DRAWN = 1e-9, 1e-4
# Of y's size, the rounding of a curve that is far from 0.
_ROUNDING = 1e-14
# A screening descent stops after so many steps, or when one gains less than this share.
_SCREENING = 30, 1e-6
# For each model, and shared among all: the time must not grow with the square of their number.
_MOST_REFITS, _SEARCHES_IN_ALL = 4, 80


@dataclass(frozen=True)
class Standing:
    """Fits on the same points share a `group`, from 1. `weight` is the Akaike weight within it.

    `aicc` is under the noise that they were compared by, which may not be the fit's own.
    """

    group: int
    delta_aicc: float
    weight: float
    aicc: float


@dataclass(frozen=True)
class FTest:
    """`p` is the chance that the fuller model would gain so much if the simpler one were true.

    Absolute errors leave no noise to estimate, so the test is then of the gain `delta_chi_square`.
    """

    simpler: str
    fuller: str
    f: float
    extra_dof: int
    dof: int
    p: float
    delta_chi_square: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """`standings` has the fits that have a rival on the same points."""

    fits: Mapping[str, Estimated]
    standings: dict[str, Standing]
    tests: tuple[FTest, ...]
    notices: tuple[Notice, ...]

    @property
    def best(self) -> str | None:
        """The name with the lowest AICc, if all the ranked fits share their points."""
        leaders = {s.group: name for name, s in self.standings.items() if s.delta_aicc == 0}
        return leaders[1] if leaders.keys() == {1} else None

    @property
    def tied(self) -> list[str]:
        """The fits whose AICc is too near the lowest of their group to count against them."""
        return [name for name, each in self.standings.items() if tied_with_lowest(each.delta_aicc)]

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_comparison(self)


def compare_fits(fits: Mapping[str, Estimated], progress: Progress = silent) -> Comparison:
    """Compare named fits. Each is tested against the largest fit that is a special case of it."""
    if not (isinstance(fits, Mapping) and fits) or not all(
        isinstance(fit, Estimated) for fit in fits.values()
    ):
        raise InputError('Give the fits by name, as in {"line": first, "decay": second}.')
    groups: list[dict[str, Fit[Model]]] = []
    notices = []
    for name, fit in fits.items():
        if reason := _not_ranked(fit):
            notices.append(Notice("not_ranked", f"{name} is not ranked by AICc: {reason}."))
        elif isinstance(fit, Fit):
            same = (group for group in groups if _same_points(fit, next(iter(group.values()))))
            if (group := next(same, None)) is None:
                groups.append(group := {})
            group[name] = fit
    if len(groups) > 1:
        parts = "; ".join(listed(group) for group in groups)
        message = (
            "AICc and F-tests hold only between fits to the same rows, y values and noise. "
            f"These sets differ in one of them, and are not ranked against each other: {parts}."
        )
        notices.insert(0, Notice("different_points", message, "warning"))
    rivals = [group for group in groups if len(group) > 1]
    standings: dict[str, Standing] = {}
    tests: list[FTest] = []
    for at, group in enumerate(rivals):
        if (shared := _under_one_noise(group)) is not group:
            message = (
                f"The noise is uneven or drifts, so AICc and the tests are of {listed(group)} "
                "refitted with one allowance for it."
            )
            notices.append(Notice("compared_under_noise", message))
        if (relative := _with_relative_errors(shared)) is not shared:
            message = (
                f"The scatter about {listed(group)} is more than the stated noise allows. So that "
                "this favours no extra parameters, AICc and the tests estimate its size."
            )
            notices.append(Notice("chi_square_unlikely", message, "warning"))
        standings |= _standings(relative, at + 1)
        tests += _tests(relative, part_of(progress, at, len(rivals)))
    return Comparison(dict(fits), standings, tuple(tests), tuple(notices))


def _not_ranked(fit: Estimated) -> str:
    if not isinstance(fit, Fit):
        return "it is not a fit of y against x"
    if fit.failed:
        return "the fit failed"
    if fit.estimate.robustness:
        return "a robust loss does not minimise the sum of squares"
    if isinstance(fit.curve, ConstrainedCurve) and fit.curve.conditions.minimax:
        return "minimax does not minimise the sum of squares"
    if fit.data.x_sigma is not None and not fit.data.absolute:
        return "its errors in y were estimated from its own scatter"
    return "" if math.isfinite(fit.estimate.aicc) else "it has too few points for its parameters"


def _same_points(one: Fit[Model], other: Fit[Model]) -> bool:
    parts = ["absolute", "y", "rows", "x_sigma", "stated", "trials"]
    # Errors that follow the curve differ with the model, but their rule does not.
    parts += ["sigma"] * (one.data.noise not in FOLLOW_THE_CURVE)
    kinds = {type(fit.estimate.noise) for fit in (one, other)}
    return (len(kinds) == 1 or kinds == {Noise, Sandwich}) and all(
        np.array_equal(getattr(one.data, part), getattr(other.data, part)) for part in parts
    )


def _under_one_noise(group: dict[str, Fit[Model]]) -> dict[str, Fit[Model]]:
    """Refitted, where need be, under the noise of the fullest model that leaves no pattern."""
    fits = sorted(group.values(), key=lambda fit: (fit.dof, fit.estimate.aicc))
    if any(fit.estimate.shrinkage or fit.data.bin_width for fit in fits):
        return group
    if not any(fit.estimate.noise.frozen() for fit in fits):
        return group
    sound = next((fit for fit in fits if not fit.checks.misses_something), None)
    if not sound or not (frozen := sound.estimate.noise.frozen()):
        return group
    shared = {name: getattr(frozen, name) for name in ("sigma", "absolute", "noise", "stated")}
    again = {name: refit(fit, replace(fit.data, **shared)) for name, fit in group.items()}
    return again if all(fit.estimate.converged for fit in again.values()) else group


def _with_relative_errors(group: dict[str, Fit[Model]]) -> dict[str, Fit[Model]]:
    """If no model comes within the error bars or the counting noise, its size is estimated."""
    if not all(fit.estimate.chi_square_p < CHI_SQUARE_LEVEL for fit in group.values()):
        return group

    def relative(estimate: Estimate) -> Estimate:
        noise = replace(estimate.noise, data=replace(estimate.noise.data, absolute=False))
        return replace(estimate, noise=noise)

    return {name: replace(fit, estimate=relative(fit.estimate)) for name, fit in group.items()}


def _standings(group: dict[str, Fit[Model]], number: int) -> dict[str, Standing]:
    criteria = np.array([fit.estimate.aicc for fit in group.values()])
    deltas = criteria - criteria.min()
    weights = np.exp(-deltas / 2) / np.exp(-deltas / 2).sum()
    return {
        name: Standing(number, *map(float, numbers))
        for name, *numbers in zip(group, deltas, weights, criteria, strict=True)
    }


def _tests(group: dict[str, Fit[Model]], progress: Progress) -> Iterator[FTest]:
    names = sorted(group, key=lambda name: group[name].dof)
    rows = strided_rows(len(group[names[0]].data), _NESTING_POINTS)
    drawn = {name: _Drawn.of(group[name], rows) for name in names}
    searches = max(_SEARCHES_IN_ALL // len(group), 1)
    for done, (name, fuller) in enumerate(group.items()):
        progress(done / len(group))
        # A high degree mimics any smooth curve to the last digit, without containing it.
        simpler = [
            other
            for other in names
            if group[other].dof > fuller.dof
            # A penalised model is not the best of its family, which the test takes it to be.
            and not (fuller.estimate.shrinkage or group[other].estimate.shrinkage)
            and not (fuller.curve.is_polynomial and fuller.curve.has_own_solver)
            and not group[other].curve.restriction
            and (drawn[other].is_polynomial or not fuller.curve.is_polynomial)
        ]
        data = replace(fuller.data.take(rows), sigma=None, x_sigma=None)
        with np.errstate(all="ignore"):
            at = _first_drawn(fuller.curve, data, [drawn[other] for other in simpler], searches)
        if at is not None:
            yield _tested(simpler[at], group[simpler[at]], name, fuller)


@dataclass(frozen=True, eq=False)
class _Drawn:
    """A fit's curve at some of the points."""

    curve: Floats
    params: Mapping[str, float]
    is_polynomial: bool

    @classmethod
    def of(cls, fit: Fit[Model], rows: slice) -> "_Drawn":
        return cls(fit.curve.value(fit.data.take(rows).variables), fit.params, _is_polynomial(fit))


def _tested(other: str, simpler: Fit[Model], name: str, fuller: Fit[Model]) -> FTest:
    left, absolute = fuller.estimate.deviance, fuller.estimate.absolute
    extra, gain = simpler.dof - fuller.dof, max(simpler.estimate.deviance - left, 0.0)
    f, p = map(float, f_test(gain, extra, left, fuller.dof, absolute))
    return FTest(other, name, f, extra, fuller.dof, p, gain if absolute else None)


def _first_drawn(model: Model, data: Dataset, others: list[_Drawn], searches: int) -> int | None:
    """The first of the others that the model can draw exactly, however it is written.

    All are screened as one array, and only those that come nearest get a fit or a search.
    """
    if not others:
        return None
    starts, misses = _screened(model, data, others)
    span, nearest = float(np.ptp(data.y)), np.argsort(misses, kind="stable")
    exact = misses <= _REPRODUCED * span
    searched = [] if model.is_linear(data) else nearest[~exact[nearest]][:searches].tolist()
    hopeful = nearest[~exact[nearest] & (misses[nearest] <= _NEARLY_DRAWN * span)]
    for at in sorted({*searched, *hopeful[:_MOST_REFITS], *np.flatnonzero(exact)[:_MOST_REFITS]}):
        target = replace(data, y=others[at].curve)
        tolerance = _REPRODUCED * span + _ROUNDING * float(np.abs(target.y).max())
        for solved in _attempts(model, target, starts[at], at in searched):
            if solved.solution.converged and np.abs(solved.residuals).max() <= tolerance:
                return int(at)
    return None


def _screened(model: Model, data: Dataset, others: list[_Drawn]) -> tuple[Floats, Floats]:
    """For each of the others, values that come near its curve, and by how much they miss."""
    problem, curves = model.problem(data), np.array([other.curve for other in others])
    own = np.tile(model.values, (len(others), 1))
    if model.is_linear(data):
        basis = np.linalg.qr(model.gradient(data.variables).T)[0]
        gaps = curves - model.value(data.variables)
        return own, np.sqrt(np.mean((gaps - gaps @ basis @ basis.T) ** 2, axis=1))
    if not isinstance(problem, Problem) or problem.structure.jumps:
        return own, curves.std(axis=1)
    # Nested models tend to share their names, or to number them, as in mu and mu1.
    borrowed = [
        [
            other.params.get(name, other.params.get(name.removesuffix("1"), value))
            for name, value in zip(model.free, model.values, strict=True)
        ]
        for other in others
    ]
    starts = [own, np.clip(borrowed, model.lower, model.upper)]
    members = minimise(
        replace(problem, y=np.vstack([curves, curves])), np.vstack(starts), *_SCREENING
    )
    best = members.cost.reshape(2, -1).argmin(axis=0) * len(others) + np.arange(len(others))
    return members.values[best], np.sqrt(members.cost[best] / len(data))


def _attempts(
    model: Model, target: Dataset, start: Floats, search: bool
) -> Iterator[Solved[Model]]:
    yield (model.moved(start) if np.isfinite(start).all() else model).refit(target)
    problem = model.problem(target)
    if (
        search
        and isinstance(problem, Problem)
        and (found := find_minimum(problem, {}, QUICK, silent))
    ):
        yield model.solved(problem, found.best)


def _is_polynomial(fit: Fit[Model]) -> bool:
    variables = set(fit.curve.variables)

    def check(node: Node, parts: list[bool]) -> bool:
        if not node.args or variables.isdisjoint(node.symbols):
            return True
        last = node.args[-1]
        allowed = {
            "div": variables.isdisjoint(last.symbols),
            "pow": last.op == "number" and last.value >= 0 and last.value % 1 == 0,
        }
        return all(parts) and allowed.get(node.op, node.op in ("add", "sub", "neg", "mul"))

    return isinstance(fit.curve, Curve) and fold(fit.curve.tree, check)
