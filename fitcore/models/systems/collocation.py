"""Starts from a path that follows the data and only roughly obeys the equations.

The states at the nodes of a grid are unknowns beside the parameters, and the defects of the
trapezoid rule are penalised. Under a light penalty this matches the rates to a smooth of the data,
hidden states included; it is then made heavier, towards a true solution. Nothing is integrated, so
nothing blows up, and an oscillation cannot get out of step with the data. Each Gauss-Newton step
solves a band matrix for the states and its Schur complement for the parameters.
Callers set `np.errstate`.
"""

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.formula.tree import Node
from fitcore.models.systems.descent import LONGEST_STEP, Space
from fitcore.models.systems.system import RESPONSE
from fitcore.models.systems.trajectory import Places, Trajectory, outputs_of

# In radians of the data's pace. The trapezoid rule then keeps a wave's period to about 1%.
_LONGEST_TURN = 0.35
# Enough for hidden states between few points; more cost time and give no better start.
_FEWEST_NODES, _MOST_NODES = 80, 400
# The weight of a defect against that of a point, each with the steps that it gets.
_PENALTIES = ((0.3, 10), (1.5, 10), (8.0, 8), (40.0, 8))
# A step that gains less than this share ends its stage.
_GAIN = 3e-3


class Collocation:
    """`data` has weights that make its spread about 1."""

    def __init__(self, curve: Trajectory, data: Dataset, pace: float) -> None:
        self.curve, origin = curve, curve.system.origin
        places = Places.of(data.x, data.variables.get(RESPONSE))
        knots = np.union1d(places.times, [origin])
        gaps = np.diff(knots)
        longest = min(_LONGEST_TURN / pace, gaps.sum() / 30)
        parts = np.ceil(gaps / max(longest, gaps.sum() / _MOST_NODES))
        parts = np.maximum(parts, _FEWEST_NODES // len(gaps))
        positions = np.append(0, np.cumsum(parts)).astype(np.intp)
        self.times = np.interp(np.arange(positions[-1] + 1), positions, knots)
        self.first = positions[np.searchsorted(knots, origin)]
        nodes = positions[np.searchsorted(knots, places.times)][places.at]
        assert data.inverse_sigma is not None
        total, sums = np.zeros((2, len(self.times), len(curve.outputs)))
        np.add.at(total, (nodes, places.output), data.inverse_sigma**2)
        np.add.at(sums, (nodes, places.output), data.inverse_sigma**2 * data.y)
        self.weights, self.y = np.sqrt(total), np.nan_to_num(sums / total)
        self.known, self.halves = curve.known_at(self.times), np.diff(self.times)[:, None] / 2
        self.trees: tuple[Node, ...] = (*curve.system.rates, *curve.outputs, *curve.system.initial)
        self.outputs = outputs_of(curve.system, self.trees, curve.free)
        self.work = 0.0

    def _first_path(self, values: Floats) -> tuple[Floats, Floats]:
        """Each state's data, or else its initial value; and how far each state varies."""
        curve, size = self.curve, len(self.curve.sizes)
        path = np.tile(curve.sizes, (len(self.times), 1))
        initial = self._evaluated(values, path)[0][self.first, -size:]
        path[:] = np.where(initial != 0, initial, 0.3 * curve.sizes)
        spreads = np.maximum(np.abs(path[0]), curve.sizes) / 3
        for output, tree in enumerate(curve.outputs):
            if tree.name in curve.system.states and (seen := self.weights[:, output] > 0).any():
                at = curve.system.states.index(tree.name)
                path[:, at] = np.interp(self.times, self.times[seen], self.y[seen, output])
                spreads[at] = np.std(path[:, at]) or spreads[at]
        return path, spreads

    def _evaluated(self, values: Floats, path: Floats) -> tuple[Floats, Floats]:
        """Every tree by node, and its derivatives by the states and then the parameters."""
        program = self.outputs.program
        registers = program.registers(*self.curve.all_parameters(values), *path.T, *self.known)
        out = np.empty((len(path), len(self.trees)))
        slopes = np.zeros((*out.shape, path.shape[1] + len(values)))
        for row, value in enumerate(program.run(registers)):
            out[:, row] = value
        for (row, column), slope in zip(
            self.outputs.places, program.run(registers, 1), strict=True
        ):
            slopes[:, row, column] = slope
        self.work += 3e4 + 3 * slopes.size
        if not np.isfinite(slopes.sum()):
            slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
        return out, slopes

    def _blocks(
        self, values: Floats, path: Floats, weight: Floats
    ) -> tuple[float, tuple[Floats, Floats]]:
        """The cost, and rows of [∂/∂ this node, ∂/∂ the next, ∂/∂ parameters, residual]: those of
        the defects by interval, and those of the points and initial values by node.
        """
        (count, size), (out, slopes) = path.shape, self._evaluated(values, path)
        rates, eye = slopes[:, :size], np.eye(size)
        halves = self.halves[:, :, None]
        defects = np.empty((count - 1, size, 2 * size + len(values) + 1))
        defects[..., :size] = -eye - halves * rates[:-1, :, :size]
        defects[..., size : 2 * size] = eye - halves * rates[1:, :, :size]
        defects[..., 2 * size : -1] = -halves * (rates[:-1, :, size:] + rates[1:, :, size:])
        defects[..., -1] = self.halves * (out[:-1, :size] + out[1:, :size]) - np.diff(path, axis=0)
        defects *= weight[:, None]
        points = np.concatenate([slopes[:, size:], -out[:, size:, None]], axis=2)
        points[:, :-size, -1] += self.y
        points[:, :-size] *= self.weights[:, :, None]
        initial = points[self.first, -size:].copy()
        initial[:, :size] -= eye
        initial[:, -1] += path[self.first]
        points[:, -size:] = 0.0
        points[self.first, -size:] = initial * weight[:, None]
        cost = float(np.sum(defects[..., -1] ** 2) + np.sum(points[..., -1] ** 2))
        return cost if cost < np.inf else np.inf, (defects, points)

    def start(self, values: Floats, space: Space) -> Floats:
        path, spreads = self._first_path(values)
        for stage, (penalty, steps) in enumerate(_PENALTIES):
            weight, damping = penalty / spreads, 1e-3
            cost, blocks = self._blocks(values, path, weight)
            for count in range(steps if cost < np.inf else 0):
                # At first the hidden states settle for the values as they are.
                held = not stage and not count
                moves = _step(*blocks, spreads, values, space, damping * cost, held)
                if moves is None:
                    damping *= 30
                    continue
                trial = space.moved(values, moves[1]), path + moves[0]
                new, found = self._blocks(*trial, weight)
                if not new < cost:
                    damping *= 10
                    continue
                gain, cost, (values, path), blocks = 1 - new / cost, new, trial, found
                damping /= 5
                if gain < _GAIN and not held:
                    break
        return values


def _step(
    defects: Floats,
    points: Floats,
    spreads: Floats,
    values: Floats,
    space: Space,
    damping: float,
    held: bool,
) -> tuple[Floats, Floats] | None:
    """The move of the path, and that of the parameters in their space."""
    count, size = len(points), len(spreads)
    across, own = defects.mT @ defects, points.mT @ points
    here, there, rest = slice(size), slice(size, 2 * size), slice(2 * size, None)
    columns = np.zeros((count, 3 * size, size))
    columns[:, here] = own[:, here, here] + np.diag(10 * damping / count / spreads**2)
    columns[:-1, : 2 * size] += across[:, : 2 * size, here]
    columns[1:, here] += across[:, there, there]
    within = np.arange(size)
    band = (
        columns[:, np.arange(2 * size) + within[:, None], within[:, None]].reshape(-1, 2 * size).T
    )
    border = own[:, here, size:].copy()
    border[:-1] += across[:, here, rest]
    border[1:] += across[:, there, rest]
    scales = np.append(space.scales(values), 1.0)
    border = border.reshape(count * size, -1) * scales
    corner = (own[:, size:, size:].sum(axis=0) + across[:, rest, rest].sum(axis=0)) * scales
    _, solved, failed = lapack.dpbsv(band, border, lower=1)
    schur = corner * scales[:, None] - border.T @ solved
    if failed or not np.isfinite(schur.sum()):
        return None
    step, moving = np.zeros(len(values)), ~space.held(values, schur[:-1, -1])
    if moving.any() and not held:
        sizes, directions = np.linalg.eigh(schur[:-1, :-1][moving][:, moving])
        along = directions.T @ schur[:-1, -1][moving]
        for extra in (damping + 1e-300) * 4.0 ** np.arange(40):
            step[moving] = directions @ (along / (np.abs(sizes) + extra))
            if np.abs(step).max() <= LONGEST_STEP:
                break
    return (solved[:, -1] - solved[:, :-1] @ step).reshape(count, size), step
