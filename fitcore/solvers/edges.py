"""Models that jump, such as steps and square waves.

The cost is flat until a jump passes a point, so derivatives cannot place it. The jumps are rounded
off, and sharpened by stages while the fit follows. What the data then fix is a cell in which no
point changes side; its extent along each parameter is reported in place of a standard error.
"""

from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.formula.calculus import SOFTNESS, apply_rule, derivative, softened
from fitcore.formula.functions import FUNCTIONS
from fitcore.formula.program import evaluate
from fitcore.progress import Progress, silent
from fitcore.solvers.local import Solution, scattered_rows, solve_holding, solve_local
from fitcore.solvers.problem import Problem
from fitcore.solvers.swarm import improve, screen

FIRST_SOFTNESS = 0.25
_NEAREST_ROWS = 600
_TIED_CHI_SQUARE = 6.0


def soft(problem: Problem, softness: float = FIRST_SOFTNESS) -> Problem:
    if not problem.structure.jumps:
        return problem
    tree = softened(problem.tree, problem.free)
    return replace(problem, tree=tree, constants={**problem.constants, SOFTNESS: softness})


def solve_near(problem: Problem, start: Floats, progress: Progress = silent) -> Solution:
    """The minimum near a start, whether or not the model jumps."""
    if not problem.structure.jumps:
        return solve_local(problem, start, progress)
    with np.errstate(all="ignore"):
        start = np.clip(start, problem.lower, problem.upper)
        return place_edges(problem, sharpen(problem, start[None], progress), progress)


def sharpen(problem: Problem, starts: Floats, progress: Progress) -> Floats:
    """The best of the starts, after following each as the jumps grow sharp."""
    stages = np.geomspace(FIRST_SOFTNESS, 0.3 / len(problem), 2 + int(np.log(len(problem))))
    trail, values = [starts[:1]], starts
    for stage, softness in enumerate(stages):
        progress(stage / len(stages))
        size = int(max(2000, 100 / softness))
        part = problem.take(scattered_rows(len(problem), size)) if size < len(problem) else problem
        swarm = improve(soft(part, softness), values, 12, 1e-3 / len(part)).ranked()
        if not swarm.cost.size:
            break
        # Sharper edges tell the starts apart, so the clearly worse ones drop out as it goes.
        distinct = np.diff(swarm.cost, prepend=0) > 1e-6 * swarm.cost
        values = swarm.values[distinct & (swarm.cost <= swarm.cost[0] * (1.1 + 4 * softness))]
        values = values if len(values) else swarm.values[:1]
        if stage >= len(stages) - 3:
            trail.append(values)
    outcome = screen(problem, np.concatenate(trail))
    return np.asarray(outcome.values[np.argmin(outcome.cost)])


class _Sides:
    """Which side of each jump the points are on, and how fast the parameters move them over."""

    def __init__(self, problem: Problem, values: Floats) -> None:
        edges = [apply_rule(FUNCTIONS[n.op].edge, *n.args) for n in problem.structure.jumps]
        known, shape = problem.environment(values), (len(problem),)

        def joined(name: str | None) -> Floats:
            trees = [derivative(edge, name) if name else edge for edge in edges]
            return np.concatenate([np.broadcast_to(evaluate(t, known), shape) for t in trees])

        self.moving = np.array([any(name in e.symbols for e in edges) for name in problem.free])
        self.gaps = np.nan_to_num(joined(None))
        self.rates = np.nan_to_num([joined(name) for name in np.array(problem.free)[self.moving]])

    def crossings(self, rates: Floats) -> Floats:
        """How far each point is from its jump, along a direction that moves them at `rates`."""
        distances = -self.gaps / rates
        return np.asarray(distances[np.isfinite(distances)])

    def directions(self) -> Floats:
        """Independent ways to move the jumps: a wave's frequency and phase are far from that."""
        near = self.rates[:, self.nearest()]
        lengths = np.linalg.norm(near, axis=1, keepdims=True)
        lengths[lengths == 0] = 1.0
        turns, sizes, _ = np.linalg.svd(near / lengths, full_matrices=False)
        kept = sizes > 1e-13 * sizes[0]
        return np.asarray((turns[:, kept] / sizes[kept] / lengths).T)

    def nearest(self) -> Mask:
        reach = np.abs(self.rates) / (np.abs(self.rates).max(axis=1, keepdims=True) + 1e-300)
        closeness = np.nan_to_num(np.abs(self.gaps) / reach.sum(axis=0), nan=np.inf)
        most = min(_NEAREST_ROWS, len(closeness)) - 1
        return np.asarray(closeness <= np.partition(closeness, most)[most]) & (closeness < np.inf)


def place_edges(problem: Problem, values: Floats, progress: Progress) -> Solution:
    """Finish a fit whose jumps are nearly in place."""
    for _ in range(12):
        progress(0.95)
        sides = _Sides(problem, values)
        if not sides.rates.any():
            return solve_local(problem, values, progress)
        trials, outcome = _neighbours(problem, values, sides)
        if not outcome.min() < outcome[0] * (1 - 1e-9):
            break
        values = trials[np.argmin(outcome)]
    hard = _hard(problem, values, sides)
    if not hard.any():
        return solve_local(problem, values, progress)
    strict = _cell(problem, values, sides, sides.nearest())
    solution = solve_holding(problem, values, hard, progress)
    centred = solve_holding(problem, strict.mean(axis=0), hard, progress)
    if centred.cost <= solution.cost * (1 + 1 / len(problem)):
        solution = centred
    tied = trials[
        outcome <= outcome[0] * (1 + _TIED_CHI_SQUARE / max(len(problem) - len(values), 1))
    ]
    moved = sides.gaps + (tied - values)[:, sides.moving] @ sides.rates
    firm = (moved * sides.gaps >= 0).all(axis=0)
    loose = strict if firm.all() else _cell(problem, values, sides, sides.nearest() & firm)
    reach = np.vstack([loose, tied, solution.values])
    edges = {
        problem.free[at]: (float(reach[:, at].min()), float(reach[:, at].max()))
        for at in np.flatnonzero(hard)
    }
    return replace(solution, edges=edges)


def _neighbours(problem: Problem, values: Floats, sides: _Sides) -> tuple[Floats, Floats]:
    """The present values, then one set inside each nearby cell; and their costs."""
    count = int(np.clip(400_000 // len(problem), 3, 40))
    moves = [np.zeros((1, len(sides.rates)))]
    for direction in sides.directions():
        crossings = np.unique(sides.crossings(direction @ sides.rates))
        here = int(np.searchsorted(crossings, 0))
        around = crossings[max(here - count, 0) : here + count]
        moves.append(np.outer((around[1:] + around[:-1]) / 2, direction))
    trials = np.repeat(values[None], sum(map(len, moves)), axis=0)
    trials[:, sides.moving] += np.concatenate(moves)
    outcome = screen(problem, np.clip(trials, problem.lower, problem.upper))
    return outcome.values, outcome.cost


def _hard(problem: Problem, values: Floats, sides: _Sides) -> Mask:
    """The parameters that move a real jump. Pieces that meet, as in a hinge, have none."""
    hard = np.zeros(len(values), bool)
    for at, rates in zip(np.flatnonzero(sides.moving), sides.rates, strict=True):
        crossings = sides.crossings(rates)
        if not crossings.size:
            continue
        nearest = crossings[np.argmin(np.abs(crossings))]
        nudge = 1e-3 * max(abs(nearest), np.median(np.abs(crossings)) / len(crossings))

        def model(move: float, at: int = int(at)) -> Floats:
            return problem.residuals(values + move * (np.arange(len(values)) == at))

        across = np.abs(model(nearest + nudge) - model(nearest - nudge)).max()
        beside = np.abs(model(nearest + 4 * nudge) - model(nearest + 2 * nudge)).max()
        before = np.abs(model(nearest - 4 * nudge) - model(nearest - 2 * nudge)).max()
        hard[at] = (
            across > 20 * min(beside, before)
            and across > 1e-3 * np.ptp(problem.y) / len(problem) ** 0.5
        )
    return hard


def _cell(problem: Problem, values: Floats, sides: _Sides, rows: Mask) -> Floats:
    """The ends, along each parameter, of the region in which `rows` keep their sides."""
    from scipy.optimize import linprog

    directions = sides.directions()
    gaps, rates = sides.gaps[rows], (directions @ sides.rates)[:, rows]
    unit = float(np.median(np.abs(sides.gaps[sides.nearest()]))) or 1.0
    side = np.where(gaps < 0, -1.0, 1.0)
    ends = np.repeat(values[None], 2 * len(sides.rates), axis=0)
    box = 10 * np.sqrt(_NEAREST_ROWS)
    for end, aim in zip(ends, np.vstack([directions.T, -directions.T]), strict=True):
        if aim.any():
            found = linprog(
                aim / np.abs(aim).max(), -(rates * side).T, np.abs(gaps) / unit, bounds=(-box, box)
            )
            if found.success:
                end[sides.moving] += unit * found.x @ directions
    return np.asarray(np.clip(ends, problem.lower, problem.upper))
