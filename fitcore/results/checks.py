"""Signs that a curve does not describe its data."""

from typing import Any

import numpy as np
from scipy.special import fdtrc

from fitcore.dataset import Dataset
from fitcore.formula.program import evaluate
from fitcore.formula.tree import Node, walk
from fitcore.notices import Notice
from fitcore.results.curve import Curve
from fitcore.results.estimate import Estimate
from fitcore.solvers.problem import Structure
from fitcore.solvers.whiteness import STRUCTURE_LEVEL, structure_p_value

_POLE_GRID = 513
PATTERN = Notice(
    "residual_structure",
    "The residuals are not just noise: they follow a pattern along x, so the errors are too small. "
    "Look at the residual plot, and try another model or a narrower range.",
    "warning",
)


def curve_notices(data: Dataset, curve: Curve, estimate: Estimate, total: float) -> list[Notice]:
    notices = []
    if _no_better_than_constant(data, curve, estimate, total):
        message = (
            "The curve fits no better than a constant. Check that the right columns are chosen, "
            "or try another model."
        )
        notices.append(Notice("no_better_than_constant", message, "warning"))
    if _leaves_structure(data, curve, estimate):
        notices.append(PATTERN)
    if (
        estimate.converged
        and estimate.undetermined
        and not estimate.linear
        and data.is_far_from_zero
    ):
        name = curve.variables[0]
        message = (
            f"A phase or size at {name} = 0 lies far outside the data. Writing ({name} - "
            f"{data.x_range[0]:.12g}) for {name} may determine it."
        )
        notices.append(Notice("origin_far_away", message))
    if (pole := pole_inside(curve, *data.x_range)) is not None:
        message = (
            f"The curve runs off to infinity near x = {pole:.4g}, inside the data. Unless that is "
            "real, bound the parameters or try another model."
        )
        notices.append(Notice("pole_in_range", message, "warning"))
    return notices


def _no_better_than_constant(data: Dataset, curve: Curve, estimate: Estimate, total: float) -> bool:
    rss = estimate.rss
    if estimate.robustness:
        weights = estimate.robustness.weights * (
            1.0 if estimate.scale is None else estimate.scale**2
        )
        rss = float(weights @ estimate.residuals**2)
        total = float(weights @ (data.y - np.average(data.y, weights=weights)) ** 2)
    if not estimate.dof or not total:
        return False
    if rss >= total * (1 - 1e-9):
        if _is_one_feature_of_several(data, curve, estimate):
            return False
        return not curve.is_polynomial or len(curve.free) > 1 or rss > total * (1 + 1e-9)
    structure = None if estimate.linear else curve.problem(data).structure
    return bool(could_be_chance(rss, total, len(data), estimate.fitted_count, structure))


def could_be_chance(
    rss: Any, total: Any, count: Any, fitted: int, searched: Structure | None
) -> Any:
    """An F-test against a constant, for one curve or an array of them.

    A search over frequencies or positions finds something even in pure noise.
    """
    extra, dof = max(fitted - 1, 1), count - fitted
    tries, unexplained = 1.0, 0.5
    if searched and searched.nonlinear:
        roams = len(searched.nonlinear) > 1 or searched.waves or searched.jumps
        tries, unexplained = count / 2 if roams else 2, 0.1 if searched.waves else 0.5
    gain = np.maximum(total - rss, 0) / extra / np.maximum(rss / dof, 1e-100 * total + 1e-307)
    return (rss > total * unexplained) & (fdtrc(extra, dof, gain) * tries > 0.05)


def _is_one_feature_of_several(data: Dataset, curve: Curve, estimate: Estimate) -> bool:
    """One peak among others, with no baseline in the formula, loses to a constant but is real."""
    if estimate.linear or (structure := curve.problem(data).structure).waves:
        return False
    amplitudes = (curve.free[at] for at in structure.amplitudes)
    seen = any(abs(estimate.params[name]) > 2 * estimate.stderr[name] for name in amplitudes)
    return seen and bool(np.ptp(data.y - estimate.residuals) > 0.1 * np.ptp(data.y))


def _leaves_structure(data: Dataset, curve: Curve, estimate: Estimate) -> bool:
    residuals = estimate.weighted_residuals
    if estimate.robustness:
        residuals = residuals * estimate.robustness.weights
    typical = np.abs(data.y[:: len(data) // 64 + 1]).max()
    if np.abs(estimate.residuals[:: len(data) // 4096 + 1]).max() <= 1e-11 * typical:
        return False
    places = list(data.variables.values())
    if data.x_sigma is not None and estimate.scale is not None:
        # An error in x moves a point and its residual together, so its likeliest x sets the order.
        pull = curve.steepness(data) * (data.x_sigma * estimate.scale) ** 2
        places = [data.x + estimate.residuals * pull]
    chances = (structure_p_value(x, residuals, estimate.fitted_count) for x in places)
    return min(chances) * len(data.variables) < STRUCTURE_LEVEL


def pole_inside(curve: Curve, low: float, high: float) -> float | None:
    """An x between `low` and `high` where a divisor passes zero and the curve blows up."""
    if len(curve.variables) > 1 or curve.is_polynomial:
        return None
    (name,) = curve.variables
    known = {**curve.constants, **dict(zip(curve.free, curve.values, strict=True))}
    for divisor in divisors(curve.tree, name):
        x = np.linspace(low, high, _POLE_GRID)
        for zoom in range(4):
            signs = np.sign(evaluate(divisor, {**known, name: x}))
            flips = np.flatnonzero((signs[1:] * signs[:-1] <= 0) & (signs[1:] != signs[:-1]))
            if not zoom:
                flips = flips[signs[flips] != 0]
                usual = np.nanmedian(np.abs(np.nan_to_num(curve.value({name: x}))))
            if not flips.size:
                break
            x = np.linspace(x[flips[0]], x[flips[0] + 1], _POLE_GRID)
        else:
            # A zero above the line may cancel it, as in sin(x)/x.
            if np.fmax.reduce(np.abs(curve.value({name: x}))) / 1e4 > usual:
                return float(x[0])
    return None


def divisors(tree: Node, variable: str) -> list[Node]:
    found = []
    for node in walk(tree):
        inverse_power = node.op == "pow" and node.args[1].op == "number" and node.args[1].value < 0
        if node.op == "div" or inverse_power:
            divisor = node.args[0 if inverse_power else 1]
            while divisor.op in ("pow", "abs", "sqrt") and divisor.args[-1].op != "symbol":
                divisor = divisor.args[0]
            if variable in divisor.symbols:
                found.append(divisor)
    return found
