"""A number that follows from the parameters, with its propagated error."""

import math
from dataclasses import dataclass

import numpy as np

from fitcore.errors import InputError
from fitcore.formula import parse_expression
from fitcore.formula.calculus import derivative, expanded
from fitcore.formula.program import evaluate
from fitcore.results.display import Estimated
from fitcore.results.rounding import with_error


@dataclass(frozen=True)
class Quantity:
    """A value with its standard error and interval. What does not exist is NaN.

    An infinite end means that the data set no limit on that side.
    """

    value: float
    stderr: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return with_error(self.value, self.stderr)


def with_interval(result: Estimated, value: float, stderr: float, level: float) -> Quantity:
    stderr = stderr if result.converged and math.isfinite(value) else math.nan
    reach = result.estimate.multiplier(level) * stderr
    return Quantity(value, stderr, value - reach, value + reach)


def derive(result: Estimated, formula: str, level: float = 0.95) -> Quantity:
    """A formula in the parameters, such as "tau*ln(2)", with their correlations counted.

    One that uses a hard edge has no standard error, and its interval takes in the edge's.
    """
    estimate = result.estimate
    tree = expanded(parse_expression(formula, estimate.params).tree)
    value = float(evaluate(tree, estimate.params))
    if not math.isfinite(value):
        raise InputError("This quantity has no finite value at the fitted parameters.")
    gradient = np.array(
        [[evaluate(derivative(tree, name), estimate.params)] for name in estimate.params]
    )
    stderr = float(estimate.spread.propagate(gradient)[0])
    if not tree.symbols.isdisjoint(estimate.at_bounds):
        stderr = math.nan
    found = with_interval(result, value, stderr, level)
    edges = {name: ends for name, ends in estimate.edges.items() if name in tree.symbols}
    if not edges:
        return found
    shifts = [
        evaluate(tree, estimate.params | {name: np.array(ends)}) - value
        for name, ends in edges.items()
    ]
    lower = found.lower + sum(min(float(shift.min()), 0) for shift in shifts)
    upper = found.upper + sum(max(float(shift.max()), 0) for shift in shifts)
    return Quantity(value, math.nan, lower, upper)
