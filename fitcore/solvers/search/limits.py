"""What a curve becomes where its parameters run off to infinity.

Either some feature grows sharper than the spacing of x, and its parameters then act on one or two
points alone; or the curve turns into a simpler one, which is found by fitting a short list of those
to it. Neither applies to a formula whose parameters merge at all values. Callers set `np.errstate`.
"""

from dataclasses import dataclass, replace

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.formula import parse_formula
from fitcore.formula.calculus import expanded
from fitcore.sampling import scattered_rows
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import minimise
from fitcore.solvers.nonlinear.levenberg_marquardt import rank_at
from fitcore.solvers.nonlinear.objective import Objective
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.search.guide import Guide
from fitcore.solvers.search.sample import in_order
from fitcore.solvers.search.start_rules import Draw

SIMPLER_CURVES = {
    "a*x": "a straight line through the origin",
    "a*x + b": "a straight line",
    "a*x^2": "a parabola through the origin",
    "a*x^3": "a cubic through the origin",
    "a*x^2 + c": "a parabola",
    "a*ln(x) + b": "a logarithm",
    "a*x^2 + b*x + c": "a parabola",
    "a*exp(k*x)": "an exponential",
    "a*x^k": "a power law",
    "a*exp(k*x) + c": "an exponential",
    "a*x^k + c": "a power law",
}
_ROWS = 200
_TRIAL_VALUES = 8
# Curves this far apart in χ² cannot be told from one another at 95%.
_ALIKE_CHI_SQUARE = 4.0
# A parameter acts on the points where it has this share of its largest effect.
_NOTICEABLE = 0.01


@dataclass(frozen=True)
class Limit:
    """`curve` names the limit, and `formula`, in x, draws it. A sharp one lies `near` some x."""

    curve: str
    formula: str = ""
    near: float | None = None


def limit_of(problem: Objective, values: Floats, loose: Mask, variance: float) -> Limit | None:
    """For a formula in one variable. `loose` marks the parameters that the data do not hold."""
    if not isinstance(problem, Problem):
        return None
    whole = in_order(problem)
    sample = whole.take(scattered_rows(len(whole), _ROWS))
    found = _sharp(whole, values, loose) or _simpler(
        sample, values, variance * len(sample) / len(whole)
    )
    return None if not found or _always_merge(sample) else found


def _always_merge(sample: Problem) -> bool:
    guide = Guide(sample, sample, lambda part: part.y, 1.0)
    trials = Draw(sample, guide, np.random.default_rng(0), _TRIAL_VALUES, {}).array()
    trials[:, sample.structure.linear] = 1.0 + np.arange(len(sample.structure.linear))
    return all(rank_at(sample, values) < len(values) for values in trials)


def _sharp(whole: Problem, values: Floats, loose: Mask) -> Limit | None:
    x, firsts = np.unique(whole.x, return_index=True)
    places, structure = whole.take(firsts), whole.structure
    effects = np.abs(np.nan_to_num(places.jacobians(values[None])[0], posinf=0))
    reach = (effects > _NOTICEABLE * effects.max(axis=1, keepdims=True)).sum(axis=1)
    narrow = [at for at in structure.nonlinear if loose[at] and reach[at] <= 2]
    if not narrow or len(x) < 4 or not values[structure.amplitudes].all():
        return None
    curve = places.values_of(values[None])[0]
    acted = effects[narrow].max(axis=0)
    at = int(np.argmax(acted if acted.any() else np.abs(np.diff(curve))))
    before, after = max(at - 2, 0), min(at + 2, len(x) - 1)
    around = curve[before : after + 1]
    if np.ptp(around) > 2 * abs(around[-1] - around[0]):
        return Limit("a spike", near=float(x[before + np.argmax(np.abs(around - around[0]))]))
    steepest = before + int(np.argmax(np.abs(np.diff(around))))
    flat = np.ptp(curve) < 1.01 * np.ptp(around) and 0 < steepest < len(x) - 2
    return Limit(
        "a step", "a + b*step(x - x0)" * bool(flat), float(x[steepest : steepest + 2].mean())
    )


def _simpler(sample: Problem, values: Floats, variance: float) -> Limit | None:
    curve = replace(sample, y=np.array(sample.values_of(values[None])[0]), constants={})
    allowed = _ALIKE_CHI_SQUARE * variance + (1e-5 * curve.size) ** 2
    for text, name in SIMPLER_CURVES.items():
        formula = parse_formula(text)
        if (size := len(formula.parameters)) >= len(values):
            continue
        simpler = replace(
            curve,
            tree=expanded(formula.tree),
            free=formula.parameters,
            columns={"x": sample.x},
            lower=np.full(size, -np.inf),
            upper=np.full(size, np.inf),
        )
        starts = np.outer([1, -1], np.full(size, 1 / np.ptp(sample.x) if "exp" in text else 1.5))
        if minimise(simpler, starts, 15, 1e-3).cost.min() <= allowed:
            return Limit(name, text)
    return None
