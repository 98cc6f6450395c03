"""From a least-squares solution to a fit: robust losses, errors in x, and the estimate."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula import Formula
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, silent
from fitcore.results.curve import Solved
from fitcore.results.estimate import Estimate
from fitcore.results.fit import Fit
from fitcore.solvers.orthogonal import solve_orthogonal
from fitcore.solvers.robust import LOSSES, Robustness, reweight

_PLAIN_LOSSES = (None, "linear", "squares")


def checked_loss(loss: str | None) -> str | None:
    """The name of a robust loss, or None for plain least squares."""
    if loss in _PLAIN_LOSSES:
        return None
    name = "tukey" if loss == "bisquare" else loss
    if not isinstance(name, str) or name not in LOSSES:
        raise InputError(
            f"There is no loss called {loss!r}. The robust losses are {listed(LOSSES)}."
        )
    return name


def finish(
    formula: Formula,
    data: Dataset,
    solved: Solved,
    loss: str | None = None,
    findings: Iterable[Notice] = (),
    progress: Progress = silent,
) -> Fit:
    """`solved` is the ordinary least-squares solution, which any other kind starts from."""
    scale, absolute, robustness = data.scale, data.absolute, None
    findings = [*findings, *formula.notices, *data.notices]
    sigma = np.ones(len(data)) if data.sigma is None and loss else data.sigma
    if data.x_sigma is not None and solved.solution.cost < np.inf:
        if not absolute:
            sigma = _y_errors_from_scatter(data, solved)
            message = (
                "The size of the errors in y was estimated from the scatter that the errors in x "
                "leave."
            )
            findings.append(Notice("y_errors_estimated", message))
        assert sigma is not None
        solved, scale = _with_x_errors(data, solved, sigma, data.x_sigma, progress)
    if loss and solved.solution.cost < np.inf:
        assert sigma is not None
        solved, robustness = _with_loss(data, solved, sigma, scale, loss, progress)
    curve, solution = solved.curve, solved.solution
    params, jacobian = curve.parameters()
    held = [name for name, is_held in zip(curve.free, solution.held, strict=True) if is_held]
    estimate = Estimate(
        params,
        solution.spread if curve.free == curve.names else solution.spread.mapped(jacobian),
        solved.residuals,
        scale,
        absolute,
        solution.converged and (robustness is None or robustness.converged),
        fixed=tuple(name for name in params if name in curve.constants),
        at_bounds=tuple(name for name in held if name not in solution.edges),
        edges=solution.edges,
        robustness=robustness,
        findings=tuple(findings),
        linear=curve.is_linear(data),
    )
    return Fit(formula, data, curve, solution.spread, estimate)


def refit(fit: Fit, data: Dataset, progress: Progress = silent) -> Fit:
    """The same model and loss on other points, started from this fit's values."""
    loss = fit.estimate.robustness.loss if fit.estimate.robustness else None
    return finish(fit.formula, data, fit.curve.refit(data, progress), loss, progress=progress)


def _with_x_errors(
    data: Dataset, solved: Solved, sigma: Floats, x_sigma: Floats, progress: Progress
) -> tuple[Solved, Floats]:
    if len(data.variables) > 1:
        raise InputError("Errors in x need a formula with one variable.")
    # The first fit, weighted by both errors, sets the size of ODRPACK's steps.
    slope = np.nan_to_num(
        solved.curve.slope(solved.curve.variables[0]).value(data.variables), posinf=0, neginf=0
    )
    first = solved.curve.refit(replace(data, sigma=np.hypot(sigma, slope * x_sigma)), progress)
    if not first.solution.spread.rank:
        return first, 1 / np.hypot(sigma, slope * x_sigma)
    found = solve_orthogonal(first.curve.problem(data), first.solution, x_sigma, sigma, progress)
    return Solved(
        first.curve.moved(found.solution.values), found.solution, found.residuals
    ), 1 / found.sigma


def _y_errors_from_scatter(data: Dataset, solved: Solved) -> Floats:
    """Errors in y of the size that, with those in x, makes the reduced χ² about 1."""
    from scipy.optimize import brentq

    assert data.x_sigma is not None
    shape = np.ones(len(data)) if data.sigma is None else data.sigma
    slope = solved.curve.slope(solved.curve.variables[0]).value(data.variables)
    from_x = np.nan_to_num(slope * data.x_sigma, posinf=0, neginf=0)
    spare = max(len(data) - len(solved.curve.free), 1)
    most = (
        float(np.sqrt(np.sum((solved.residuals / shape) ** 2) / spare))
        or float(np.abs(from_x / shape).max())
        or 1.0
    )

    def excess(share: float) -> float:
        return (
            float(np.sum((solved.residuals / np.hypot(share * most * shape, from_x)) ** 2)) - spare
        )

    least = 1e-3
    most = max(most, 1e-12 * float(np.abs(data.y / shape).max()), 1e-140)
    return (
        shape
        * most
        * (brentq(excess, least, 1.001) if excess(least) > 0 > excess(1.001) else least)
    )


def _with_loss(
    data: Dataset,
    solved: Solved,
    sigma: Floats,
    scale: Floats | None,
    loss: str,
    progress: Progress,
) -> tuple[Solved, Robustness]:
    def solve(last: Solved, weights: Floats) -> Solved:
        progress(0.9)
        stretch = weights**-0.5
        if data.x_sigma is None:
            return last.curve.refit(replace(data, sigma=sigma * stretch), progress)
        return _with_x_errors(data, last, sigma * stretch, data.x_sigma * stretch, progress)[0]

    return reweight(
        solved,
        lambda result: result.residuals if scale is None else result.residuals * scale,
        solve,
        loss,
        solved.solution.spread.rank,
    )
