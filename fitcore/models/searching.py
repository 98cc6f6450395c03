"""Which minimum a nonlinear fit reports: the one near the start, or the one that a search finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula import Formula
from fitcore.formula.program import evaluate
from fitcore.formula.tree import walk
from fitcore.models.finish import finish
from fitcore.notices import Notice, listed
from fitcore.progress import Progress
from fitcore.results.curve import Curve, Solved
from fitcore.results.fit import Evidence, Fit, Minimum
from fitcore.solvers.edges import solve_near
from fitcore.solvers.local import Solution
from fitcore.solvers.problem import Problem
from fitcore.solvers.robust import misfits
from fitcore.solvers.search.explore import Effort, ties
from fitcore.solvers.search.minimum import Found, find_minimum
from fitcore.solvers.swarm import with_signs_of

_CLEARLY_BETTER_CHI_SQUARE = 6.0
_MISFIT = ("residual_structure", "pole_in_range", "barely_determined")


@dataclass(frozen=True, eq=False)
class Job:
    """`curve` holds the user's start values, bounds and fixed values."""

    formula: Formula
    data: Dataset
    curve: Curve
    loss: str | None
    effort: Effort
    progress: Progress

    @cached_property
    def problem(self) -> Problem:
        return self.curve.problem(self.data)

    def finished(self, solved: Solved, *findings: Notice, starts: Sequence[Floats] = ()) -> Fit:
        return finish(self.formula, self.data, solved, self.loss, findings, self.progress, starts)

    def _solved(self, solution: Solution) -> Solved:
        return self.curve.solved(self.problem, solution)

    def search(self, given: Mapping[str, float]) -> Found | None:
        return find_minimum(self.problem, given, self.effort, self.progress)

    def _clean_starts(self, given: Mapping[str, float]) -> list[Floats]:
        """Outliers can capture a search, so a robust fit also searches with them smoothed away."""
        if not self.loss or len(self.curve.variables) > 1:
            return []
        widths = (width for width in (5, 11) if len(self.data) >= 3 * width - 7)
        smoothed = (replace(self.problem, y=_running_median(self.data, width)) for width in widths)
        found = (find_minimum(each, given, self.effort, self.progress) for each in smoothed)
        return [each.best.values for each in found if each]

    def searched(self, found: Found | None, *findings: Notice) -> Fit:
        if not found:
            raise self.undefined()
        plain = not self.loss and self.data.x_sigma is None
        rivals = tuple(map(self._minimum, found.rivals)) if plain else ()
        if rivals:
            message = (
                f"Other values fit about as well ({_described(rivals[0])}), and the errors do not "
                "cover them. Add data, or use bounds to rule one answer out."
            )
            findings += (Notice("rival_minimum", message, "warning"),)
        fit = self.finished(self._solved(found.best), *findings, starts=self._clean_starts({}))
        return replace(fit, evidence=Evidence(found.screened, found.improved, found.agreed, rivals))

    def from_start(self, given: Mapping[str, float], always_search: bool) -> Fit:
        """The minimum near the start, unless that is no fit at all."""
        full = len(given) == len(self.curve.free)
        near = self._descend() if full else self._complete(given)
        abandoned = Notice(
            "start_abandoned",
            "The start values led nowhere useful, so this is the best fit that the search found.",
        )
        if not near or near.cost == np.inf:
            return self.searched(self.search({}), abandoned)
        starts = [self.curve.values] if full else self._clean_starts(given)
        fit = self.finished(self._solved(near), starts=starts)
        degenerate = _degenerate(fit)
        found = self.search({}) if degenerate or always_search or fit.has_notice(*_MISFIT) else None
        if not found:
            return fit
        evidence = Evidence(found.screened, found.improved, found.agreed)
        if self.loss:
            other = self.searched(found, abandoned)
            scores = misfits([each.estimate.weighted_residuals for each in (fit, other)], 0)
            beaten = scores[1] < scores[0] + (3 if fit.failed else -3)
            if other.failed or not beaten:
                return fit
            better = Minimum(other.params, other.rss)
        elif self._beats(found.best, near, fit, degenerate):
            better = self._minimum(found.best)
        else:
            agrees = ties(
                max(near.cost, found.best.cost), min(near.cost, found.best.cost), self.problem
            )
            return replace(fit, evidence=evidence) if agrees else fit
        if degenerate:
            return other if self.loss else self.searched(found, abandoned)
        message = (
            "This is the minimum near the start values, but a clearly better one exists "
            f"({_described(better)}). Remove the start values to get it."
        )
        findings = Notice("better_minimum", message, "warning"), *fit.estimate.findings
        estimate = replace(fit.estimate, findings=findings)
        return replace(fit, estimate=estimate, evidence=replace(evidence, better=better))

    def _descend(self) -> Solution:
        """From a full start. A width that crossed zero for no gain gets its sign back."""
        problem, start = self.problem, self.curve.values
        solution = solve_near(problem, start, self.progress)
        with np.errstate(all="ignore"):
            mirrored = with_signs_of(
                start, problem, solution.values[None], np.array([solution.cost])
            )[0]
        if np.array_equal(mirrored, solution.values):
            return solution
        return solve_near(problem, mirrored, self.progress)

    def _complete(self, given: Mapping[str, float]) -> Solution | None:
        """From a partial start: hold it while the rest is searched for, and then let it go.

        A search that merely begins there is preferred if it does better and strays no further.
        """
        problem, start = self.problem, self.curve.values
        held = np.isin(problem.free, list(given))
        held[problem.structure.linear] = False
        loose = self.search(given)
        rest = held.any() and find_minimum(
            problem.hold(held, start), {}, self.effort, self.progress
        )
        if not rest:
            return loose.best if loose else None
        values = start.copy()
        values[~held] = rest.best.values
        near = solve_near(problem, values, self.progress)
        if not loose or ties(near.cost, loose.best.cost, problem):
            return near
        errors = np.nan_to_num(near.spread.stderr) * np.sqrt(near.cost / len(problem))
        strays = np.abs(loose.best.values - start) > 3 * (np.abs(near.values - start) + errors)
        return near if near.converged and strays[held].any() else loose.best

    def _beats(self, other: Solution, near: Solution, fit: Fit, degenerate: bool) -> bool:
        if degenerate and other.converged and not fit.converged:
            return bool(ties(other.cost, near.cost, self.problem))
        margin = 1e-7 if degenerate else _CLEARLY_BETTER_CHI_SQUARE / max(fit.dof, 1)
        return not ties(near.cost, other.cost, self.problem, margin)

    def _minimum(self, solution: Solution) -> Minimum:
        return Minimum(self.curve.moved(solution.values).parameters()[0], solution.cost)

    def undefined(self) -> InputError:
        """Name the rows at which the formula cannot be worked out."""
        known = {**self.data.variables, **self.curve.constants}
        parts = [node for node in walk(self.curve.tree) if node.symbols <= known.keys()]
        bad = np.zeros(len(self.data), bool)
        for node in parts:
            bad |= ~np.isfinite(evaluate(node, known))
        if bad.any():
            return InputError(
                f"The formula cannot be worked out in row {listed(self.data.rows[bad])}, where "
                f"{self.curve.variables[0]} is {self.data.x[bad][0]:g}: it takes a logarithm, "
                "root or division that does not exist there. Exclude those rows, or change the "
                "formula."
            )
        return InputError(
            "No parameter values were found at which the formula is finite in every row. Look "
            "for a power or root of a negative x, or a division by zero, and check the bounds."
        )


def _degenerate(fit: Fit) -> bool:
    """Whether a descent stalled, lost hold of a parameter, or explains next to nothing."""
    errors = np.array([fit.stderr[name] for name in fit.curve.free])
    lost = (errors / 10 > np.abs(fit.curve.values))[fit.curve.problem(fit.data).structure.nonlinear]
    return fit.failed or bool(fit.estimate.undetermined or lost.any())


def _running_median(data: Dataset, width: int) -> Floats:
    padded = np.pad(data.y[data.order], width // 2, "reflect")
    smooth = np.empty(len(data))
    smooth[data.order] = np.median(np.lib.stride_tricks.sliding_window_view(padded, width), axis=1)
    return smooth


def _described(minimum: Minimum) -> str:
    values = listed(f"{name} = {value:.4g}" for name, value in minimum.params.items())
    return f"RSS {minimum.rss:.4g} at {values}"
