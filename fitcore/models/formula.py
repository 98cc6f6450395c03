"""Any typed formula, with or without start values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fitcore.dataset import Dataset, make_dataset, named_columns
from fitcore.errors import InputError
from fitcore.formula import Formula, parse_formula
from fitcore.formula.program import evaluate
from fitcore.formula.tree import ZERO, Node, factors, symbol, walk
from fitcore.models.constraints import Bounds, Values, constrained_curve
from fitcore.models.finish import checked_loss, finish
from fitcore.models.polynomial import MAX_DEGREE, PolynomialCurve
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, silent
from fitcore.results.curve import Curve, Solved
from fitcore.results.fit import Evidence, Fit, Minimum
from fitcore.solvers.local import Solution
from fitcore.solvers.robust import robust_noise
from fitcore.solvers.search.explore import Effort, ties
from fitcore.solvers.search.minimum import Found, find_minimum

THOROUGH = Effort()
QUICK = Effort(rounds=4, patience=1)
"""For trying many models, most of which will not suit the data."""

_CLEARLY_BETTER_CHI_SQUARE = 6.0


def fit_formula(
    formula: str,
    x: Any,
    y: Any = None,
    *,
    start: Values = None,
    bounds: Bounds = None,
    fixed: Values = None,
    sigma: Any = None,
    weights: Any = None,
    x_sigma: Any = None,
    loss: str | None = None,
    always_search: bool = False,
    effort: Effort = THOROUGH,
    progress: Progress = silent,
) -> Fit:
    """Fit a formula such as "a*exp(-x/tau) + c". Start values are optional.

    `x` is an array, a mapping of variable name to array, or a `Dataset`, which then holds y and the
    errors. `sigma` gives absolute standard deviations, and `weights` relative weights of the
    squared residuals. From a start, the search for a better minimum runs only if the fit looks
    wrong, or if `always_search` is set.
    """
    loss = checked_loss(loss)
    parsed, data = bind(formula, x, y, sigma=sigma, weights=weights, x_sigma=x_sigma)
    curve, given = constrained_curve(parsed, start, bounds, fixed)
    job = _Job(parsed, data, curve, loss, effort, progress)
    if not job.problem.structure.nonlinear:
        return job.direct()
    return job.from_start(given, always_search) if given else job.searched(job.search({}))


def start_curve(formula: str, data: Dataset, values: Mapping[str, float]) -> Curve:
    """The curve at the given values, for a preview; parameters without one are 1."""
    return constrained_curve(bind(formula, data)[0], values, None, None)[0]


def bind(text: str, x: Any, y: Any = None, **errors: Any) -> tuple[Formula, Dataset]:
    """The formula, and the checked data with its variables under the formula's names."""
    columns = x.variables if isinstance(x, Dataset) else named_columns(x)
    formula = parse_formula(text, None if columns is None else list(columns))
    if columns is None or (len(columns) == 1 and not formula.variables):
        formula = parse_formula(text)
        if len(formula.variables) > 1:
            raise InputError(
                f"The formula has the variables {listed(formula.variables)}, but there is one x "
                "column. Give a column for each, or call the one variable x."
            )
    if not formula.variables:
        wanted = "x" if columns is None or len(columns) == 1 else f"any of {listed(columns)}"
        raise InputError(
            f"The formula does not use {wanted}. Put it in, or name the variable as in f(T) = a*T + b."
        )
    if columns is not None and len(columns) > 1 and not isinstance(x, Dataset):
        x = {name: columns[name] for name in formula.variables}
    data = make_dataset(x, y, **errors)
    if tuple(data.variables) != formula.variables:
        only = next(iter(data.variables))
        data = data.renamed(
            {name: name if name in data.variables else only for name in formula.variables}
        )
    data.require_spread()
    return formula, data


class _Job:
    def __init__(
        self,
        formula: Formula,
        data: Dataset,
        curve: Curve,
        loss: str | None,
        effort: Effort,
        progress: Progress,
    ) -> None:
        self.formula, self.data, self.curve = formula, data, curve
        self.loss, self.effort, self.progress = loss, effort, progress
        self.problem = curve.problem(data)

    def finished(self, solved: Solved, *findings: Notice) -> Fit:
        return finish(self.formula, self.data, solved, self.loss, findings, self.progress)

    def direct(self) -> Fit:
        """A formula that is linear in its parameters has one minimum, and needs no search."""
        solved = (self._as_polynomial() or self.curve).refit(self.data, self.progress)
        if not np.isfinite(solved.residuals).all():
            raise self._undefined()
        return self.finished(solved)

    def _as_polynomial(self) -> PolynomialCurve | None:
        """Consecutive powers of x keep far more digits in the polynomial basis."""
        structure, curve = self.problem.structure, self.curve
        if (
            self.problem.bounded
            or curve.constants
            or structure.offset is not ZERO
            or len(curve.variables) > 1
        ):
            return None
        monomials = [_monomial(slope, curve.variables[0]) for slope in structure.slopes]
        powers = tuple(power for power, _ in monomials)
        if (
            min(powers) < 0
            or max(powers) > MAX_DEGREE
            or sorted(powers) != list(range(min(powers), max(powers) + 1))
        ):
            return None
        return PolynomialCurve.over(
            self.data, curve.names, powers, tuple(factor for _, factor in monomials)
        )

    def search(self, given: Mapping[str, float]) -> Found | None:
        found = find_minimum(self.problem, given, self.effort, self.progress)
        if not self.loss or len(self.curve.variables) > 1 or len(self.data) < 8:
            return found
        # Outliers can capture the search, so it also runs with them smoothed away.
        smooth = find_minimum(
            replace(self.problem, y=_running_median(self.data)), given, self.effort, self.progress
        )
        return min(
            filter(None, (found, smooth)),
            key=lambda other: self._robust_size(other.best),
            default=None,
        )

    def _robust_size(self, solution: Solution) -> float:
        residuals = self.curve.solved(self.problem, solution).residuals
        return robust_noise(self.problem.weighted(residuals), len(solution.values))

    def searched(self, found: Found | None, *findings: Notice) -> Fit:
        if not found:
            raise self._undefined()
        rivals = (
            ()
            if self.loss or self.data.x_sigma is not None
            else tuple(map(self._minimum, found.rivals))
        )
        if rivals:
            message = (
                f"Other values fit about as well ({_described(rivals[0])}), and the errors do not "
                "cover them. Add data, or use bounds to rule one answer out."
            )
            findings += (Notice("rival_minimum", message, "warning"),)
        fit = self.finished(self.curve.solved(self.problem, found.best), *findings)
        return replace(fit, evidence=Evidence(found.screened, found.improved, found.agreed, rivals))

    def from_start(self, given: Mapping[str, float], always_search: bool) -> Fit:
        """The minimum near the start, unless that is no fit at all."""
        if len(given) == len(self.curve.free):
            solved = self.curve.refit(self.data, self.progress)
        elif near := self.search(given):
            solved = self.curve.solved(self.problem, near.best)
        else:
            solved = None
        fit = self.finished(solved) if solved and solved.solution.cost < np.inf else None
        degenerate = fit is None or _degenerate(fit)
        if fit and not (
            degenerate
            or always_search
            or fit.has_notice("residual_structure", "no_better_than_constant", "pole_in_range")
        ):
            return fit
        found = self.search({})
        if fit and solved and not (found and self._beats(found.best, fit, solved, degenerate)):
            agreed = found and ties(solved.solution.cost, found.best.cost, self.problem)
            return (
                replace(fit, evidence=Evidence(found.screened, found.improved, found.agreed))
                if found and agreed
                else fit
            )
        if degenerate or not fit or not solved or not found:
            message = "The start values led nowhere useful, so this is the best fit that the search found."
            return self.searched(found, Notice("start_abandoned", message))
        better = self._minimum(found.best)
        message = (
            f"This is the minimum near the start values, but a clearly better one exists "
            f"({_described(better)}). Remove the start values to get it."
        )
        estimate = replace(
            fit.estimate,
            findings=(Notice("better_minimum", message, "warning"), *fit.estimate.findings),
        )
        return replace(
            fit,
            estimate=estimate,
            evidence=Evidence(found.screened, found.improved, found.agreed, (), better),
        )

    def _beats(self, other: Solution, fit: Fit, solved: Solved, degenerate: bool) -> bool:
        if fit.estimate.robustness and not degenerate:
            return self._robust_size(other) < 0.7 * fit.estimate.robustness.noise
        cost = solved.solution.cost
        if degenerate and other.converged and not fit.converged:
            return bool(ties(other.cost, cost, self.problem))
        margin = 1e-7 if degenerate else _CLEARLY_BETTER_CHI_SQUARE / max(fit.dof, 1)
        return not ties(cost, other.cost, self.problem, margin)

    def _minimum(self, solution: Solution) -> Minimum:
        return Minimum(self.curve.moved(solution.values).parameters()[0], solution.cost)

    def _undefined(self) -> InputError:
        """Name the rows at which the formula cannot be worked out."""
        known = {**self.data.variables, **self.curve.constants}
        parts = [node for node in walk(self.curve.tree) if node.symbols <= known.keys()]
        bad = np.zeros(len(self.data), bool)
        for node in parts:
            bad |= ~np.isfinite(evaluate(node, known))
        if bad.any():
            return InputError(
                f"The formula cannot be worked out in row {listed(self.data.rows[bad])}, where "
                f"{self.curve.variables[0]} is {self.data.x[bad][0]:g}: it takes a logarithm, root or "
                "division that does not exist there. Exclude those rows, or change the formula."
            )
        return InputError(
            "No parameter values were found at which the formula is finite in every row. Look for a "
            "power or root of a negative x, or a division by zero, and check the bounds."
        )


def _degenerate(fit: Fit) -> bool:
    """Whether a descent stalled, lost hold of a parameter, or explains next to nothing."""
    if not fit.converged or fit.estimate.undetermined:
        return True
    structure = fit.curve.problem(fit.data).structure
    if any(
        fit.stderr[name] > 10 * abs(fit.params[name])
        for name in (fit.curve.free[at] for at in structure.nonlinear)
    ):
        return True
    if not fit.has_notice("no_better_than_constant"):
        return False
    # One peak among several, with no baseline in the formula, loses to a constant but is real.
    amplitudes = [fit.curve.free[at] for at in structure.amplitudes]
    seen = any(abs(fit.params[name]) > 2 * fit.stderr[name] for name in amplitudes)
    flat = np.ptp(fit.data.y - fit.residuals) < 0.1 * np.ptp(fit.data.y)
    return bool(structure.waves or flat or not seen)


def _monomial(node: Node, variable: str) -> tuple[int, float]:
    """The power and factor of a term such as x^2/2; the power is -1 for anything else."""
    power, factor = 0.0, 1.0
    for side, part in factors(node):
        base, exponent = part.args if part.op == "pow" else (part, None)
        if part.op == "number" and part.value:
            factor *= part.value**side
        elif base is symbol(variable) and (exponent is None or exponent.op == "number"):
            power += side * (exponent.value if exponent else 1)
        else:
            return -1, 1.0
    return (int(power), factor) if power % 1 == 0 else (-1, 1.0)


def _running_median(data: Dataset) -> Any:
    padded = np.pad(data.y[data.order], 2, "reflect")
    smooth = np.empty(len(data))
    smooth[data.order] = np.median(np.lib.stride_tricks.sliding_window_view(padded, 5), axis=1)
    return smooth


def _described(minimum: Minimum) -> str:
    values = listed(f"{name} = {value:.4g}" for name, value in minimum.params.items())
    return f"RSS {minimum.rss:.4g} at {values}"
