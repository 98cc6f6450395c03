"""A number that follows from the parameters, with its propagated error."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import SIZE_LIMIT
from fitcore.errors import InputError
from fitcore.formula import parse_expression
from fitcore.formula.calculus import derivative, expanded
from fitcore.formula.program import evaluate
from fitcore.formula.tree import Node
from fitcore.models.estimated import Estimated, require_kind
from fitcore.models.named_quantities import named_quantities, spelled_out
from fitcore.notices import listed
from fitcore.results.rounding import with_error
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.discontinuities.intervals import edges_at

_PROFILE_POINTS = 201


@dataclass(frozen=True)
class Quantity:
    """A value with its standard error and interval. What does not exist is NaN.

    An infinite end means that the data set no limit on that side. An `extrapolated` value
    rests on the curve outside the data. The error takes the parameters `at_bounds` as fixed.
    """

    value: float
    stderr: float
    lower: float
    upper: float
    extrapolated: bool = field(default=False, kw_only=True)
    at_bounds: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def caveat(self) -> str:
        """What must be read with the value, in brackets after a space; or nothing."""
        held = f"with {listed(self.at_bounds)} held at the bound"
        words = ["extrapolated"] * self.extrapolated + [held] * bool(self.at_bounds)
        return f" ({', '.join(words)})" if words else ""

    def __str__(self) -> str:
        return with_error(self.value, self.stderr) + self.caveat


def propagated(covariance: Covariance, gradient: Floats) -> float:
    """The standard error. What is held adds none, even at an edge where its slope is infinite."""
    moves = covariance.root.any(axis=1) | covariance.null_space.any(axis=1)
    return float(covariance.propagate(np.where(moves, gradient.ravel(), 0.0)[:, None])[0])


def with_interval(result: Estimated, value: float, stderr: float, level: float) -> Quantity:
    stderr = stderr if result.estimate.converged and math.isfinite(value) else math.nan
    reach = result.estimate.multiplier(level) * stderr
    return Quantity(value, stderr, value - reach, value + reach)


def linearised_quantity(params: dict[str, float], formula: str) -> tuple[float, Floats, Node]:
    """The value of a formula in the parameters, its derivatives by them, and its tree."""
    tree = expanded(parse_expression(formula, params).tree)
    value = float(evaluate(tree, params))
    if not math.isfinite(value):
        raise InputError("This quantity has no finite value at the fitted parameters.")
    return value, np.array([evaluate(derivative(tree, name), params) for name in params]), tree


def derive(result: Estimated, formula: str, level: float = 0.95) -> Quantity:
    """A formula in the parameters, such as "tau*ln(2)", with their correlations counted.

    One that uses a hard edge has no standard error, and its interval takes in the edge's.
    """
    require_kind(result, Estimated, "A derived quantity")
    estimate = result.estimate
    value, gradient, tree = linearised_quantity(estimate.params, spelled_out(result, formula))
    stderr = propagated(estimate.interval_covariance, gradient)
    held = tuple(name for name in estimate.at_bounds if name in tree.symbols)
    found = with_interval(result, value, stderr if stderr or not held else math.nan, level)
    found = replace(found, at_bounds=held)
    if tree.args and value > 0 and formula.strip() in named_quantities(result):
        # These are doses and times, whose errors are even on a log scale.
        with np.errstate(over="ignore"):
            factor = float(np.exp((found.upper - value) / value))
        found = replace(found, lower=value / factor, upper=value * factor)
    if len(used := tree.symbols & estimate.params.keys()) == 1 and used <= estimate.lopsided.keys():
        (name,) = used
        return _along_profile(found, tree, name, estimate.intervals(level)[name])
    if tree.symbols.isdisjoint(estimate.edges):
        return found
    edges = {n: ends for n, ends in edges_at(estimate.edges, level).items() if n in tree.symbols}
    shifts = [
        evaluate(tree, estimate.params | {name: np.array(ends)}) - value
        for name, ends in edges.items()
    ]
    lower = found.lower + sum(min(float(shift.min()), 0) for shift in shifts)
    upper = found.upper + sum(max(float(shift.max()), 0) for shift in shifts)
    return replace(found, stderr=math.nan, lower=lower, upper=upper)


def _along_profile(found: Quantity, tree: Node, name: str, ends: tuple[float, float]) -> Quantity:
    """A function of one parameter has the range that it takes over that one's interval."""
    low, high = max(ends[0], -SIZE_LIMIT), min(ends[1], SIZE_LIMIT)
    places = np.append(np.linspace(low, high, _PROFILE_POINTS), np.array(ends))
    with np.errstate(all="ignore"):
        values = np.append(evaluate(tree, {name: places}), found.value)
    return replace(found, lower=float(np.nanmin(values)), upper=float(np.nanmax(values)))
