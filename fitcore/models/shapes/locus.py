"""The curve F(x, y) = 0: where it runs, and each point's orthogonal distance from it.

Foot points come from Newton's method along and across the curve. The curve is traced by marching
squares, with bisection on the grid's lines; that trace also restarts the feet that are in doubt.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, TypeAlias

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.formula.calculus import derivative
from fitcore.formula.program import Program, evaluate
from fitcore.formula.tree import Node, names_in_order
from fitcore.solvers.linear.blocked_qr import row_blocks
from fitcore.solvers.nonlinear.problem import Problem

Box: TypeAlias = tuple[float, float, float, float]
"""The lowest and highest x, and then y."""

PATIENCE = 25
"""Steps of a descent per parameter. Each is dear, and a curve that needs more is running away."""

_MOST_STEPS = 20
_LONGEST_TURN = 0.5  # In radians: a longer step along the tangent would fly off a sharp bend.
# Steps, in shares of a point's distance. After the first, Newton's method has eight digits of it;
# after the second, the foot is near enough to be trusted.
_SETTLED, _FOUND = 1e-4, 0.01
_PLAIN = 0.1  # If the first step gives the distance to this share, F is nearly linear on the way.
_ROUGH_GRID, _FINE_GRID = 80, 600


def box_around(x: Floats, y: Floats, margin: float) -> Box:
    width, height = (float(np.ptp(values)) for values in (x, y))
    across, up = margin * (width or height), margin * (height or width)
    return x.min() - across, x.max() + across, y.min() - up, y.max() + up


@lru_cache(maxsize=64)
def _with_slopes(tree: Node) -> tuple[tuple[str, ...], Program]:
    across, up = derivative(tree, "x"), derivative(tree, "y")
    second = [derivative(across, "x"), derivative(across, "y"), derivative(up, "y")]
    names = names_in_order(tree)
    return names, Program(names, [tree, across, up], second)


@dataclass(frozen=True, eq=False)
class Feet:
    """The nearest places on the curve. `distance` has the sign of F, and `steepness` is |∇F|."""

    x: Floats
    y: Floats
    distance: Floats
    steepness: Floats


@dataclass(frozen=True, eq=False)
class Locus:
    """`known` holds all symbols but x and y. Callers set `np.errstate`.

    Doubtful feet are sought again from a rough trace of the curve; if `thorough`, all are, from
    a fine one.
    """

    tree: Node
    known: Mapping[str, Any]
    box: Box
    thorough: bool = False

    def level(self, x: Any, y: Any) -> Floats:
        value = evaluate(self.tree, {**self.known, "x": x, "y": y})
        return np.broadcast_to(value, np.broadcast(value, x, y).shape)

    def slopes(self, x: Any, y: Any, second: bool = False) -> list[Any]:
        """F, and its derivatives by x and y; then perhaps those by xx, xy and yy."""
        names, program = _with_slopes(self.tree)
        known = {**self.known, "x": x, "y": y}
        registers = program.registers(*(np.asarray(known[name], float) for name in names))
        return program.run(registers) + (program.run(registers, 1) if second else [])

    def frame(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The unit normal, F/|∇F|, and how fast the normal turns along and across the curve."""
        level, across, up, xx, xy, yy = self.slopes(x, y, second=True)
        steepness = np.sqrt(across * across + up * up)
        # Not 1/steepness, which would be 0 after an overflow, and put the curve at every point.
        inverse = steepness / (steepness * steepness)
        nx, ny = across * inverse, up * inverse
        squared, both = nx * nx, nx * ny
        bend = (xx + (yy - xx) * squared - 2 * xy * both) * inverse
        shear = ((yy - xx) * both + xy * (2 * squared - 1)) * inverse
        return nx, ny, level * inverse, bend, shear

    def feet(self, x: Floats, y: Floats) -> Feet:
        u, v, found, plain = self._descend(x, y, x.copy(), y.copy())
        # Where F is far from linear, the way down may have led to a place that is not the nearest.
        if (doubted := np.flatnonzero(~(found & plain) | self.thorough)).size:
            u[~found] = np.nan
            self._try_from_trace(x[doubted], y[doubted], u, v, doubted)
        _, across, up = self.slopes(u, v)
        dx, dy, steepness = x - u, y - v, np.sqrt(across * across + up * up)
        distance = np.copysign(np.sqrt(dx * dx + dy * dy), dx * across + dy * up)
        return Feet(u, v, distance, steepness)

    def _descend(
        self, x: Floats, y: Floats, u: Floats, v: Floats, stride: float = np.inf
    ) -> tuple[Floats, Floats, Mask, Mask]:
        """Newton's method for the feet; also which were found, and which by one plain step.

        No step along the curve is longer than `stride`, in sizes of the box, which shrinks.
        """
        rounding = 1e-15 * max(map(abs, self.box))
        size = max(self.box[1] - self.box[0], self.box[3] - self.box[2])
        rows: Ints | slice = slice(None)
        moved, distances = np.empty(len(x)), np.empty(len(x))
        for count in range(_MOST_STEPS):
            nx, ny, height, bend, shear = self.frame(u[rows], v[rows])
            dx, dy = x[rows] - u[rows], y[rows] - v[rows]
            distance = nx * dx + ny * dy + height
            turn = np.clip(distance * shear, -1, 1) * height
            along = (nx * dy - ny * dx + turn) / np.maximum(1 + distance * bend, 0.2)
            reach = np.minimum(_LONGEST_TURN / np.abs(bend), stride * size * 0.7**count)
            along = np.clip(along, -reach, reach)
            u[rows] -= nx * height + ny * along
            v[rows] += nx * along - ny * height
            step = np.abs(along) + np.abs(height)
            going = step > _SETTLED * np.abs(distance) + rounding
            if not count:
                first = distance + np.zeros(len(x))
            elif count > 3:
                going &= (step < moved[rows]) | (step > 1e-6 * size)
            moved[rows], distances[rows] = step, distance
            if not going.any():
                break
            if count and going.mean() < 0.5:
                rows = np.arange(len(x))[rows][going]
        slack = 1e-6 * size
        found = moved <= _FOUND * np.abs(distances) + slack
        return u, v, found, np.abs(distances - first) <= _PLAIN * np.abs(distances) + slack

    def _try_from_trace(self, x: Floats, y: Floats, u: Floats, v: Floats, rows: Ints) -> None:
        if self._traced is None:
            return
        near = self._traced.data[self._traced.query(np.column_stack([x, y]))[1]].T
        stride = 1 / _FINE_GRID if self.thorough else np.inf
        again_u, again_v, found, _ = self._descend(x, y, near[0].copy(), near[1].copy(), stride)
        again_u[~found] = np.nan
        least = np.nan_to_num(np.hypot(x - u[rows], y - v[rows]), nan=np.inf)
        for new_u, new_v in ((again_u, again_v), near):
            distance = np.hypot(x - new_u, y - new_v)
            # A rough trace is only near the curve, so it serves just where Newton's method fails.
            serves = (
                distance < 0.9999 * least if self.thorough else ~found & (distance < 0.9 * least)
            )
            better = (distance < least) & (found if new_u is again_u else serves)
            u[rows[better]], v[rows[better]] = new_u[better], new_v[better]
            least = np.where(better, distance, least)

    @cached_property
    def _traced(self) -> Any:
        from scipy.spatial import KDTree

        places = self._crossings(*((_FINE_GRID, 20) if self.thorough else (_ROUGH_GRID, 3)))[0]
        return KDTree(places) if len(places) else None

    def _crossings(self, size: int, halvings: int) -> tuple[Floats, Ints, Ints]:
        """Where the curve cuts the lines of a grid, and the two cells that each cut joins."""
        xs, ys = np.linspace(*self.box[:2], size), np.linspace(*self.box[2:], size)
        levels = self.level(xs[:, None], ys)
        signs = np.where(np.isnan(levels), 0, np.where(levels > 0, 1, -1))
        across = np.argwhere(signs[1:] * signs[:-1] < 0)
        up = np.argwhere(signs[:, 1:] * signs[:, :-1] < 0)
        first = np.vstack([across, up])
        ways = np.repeat(np.eye(2, dtype=np.intp), [len(across), len(up)], axis=0)
        low, high = (np.array([xs[at[:, 0]], ys[at[:, 1]]]) for at in (first, first + ways))
        at_low, at_high = levels[*first.T], levels[*(first + ways).T]
        before = np.abs(at_low - at_high)
        for _ in range(halvings):
            middle = (low + high) / 2
            level = self.level(*middle)
            lower = (level > 0) == (at_low > 0)
            low, at_low = np.where(lower, middle, low), np.where(lower, level, at_low)
            high, at_high = np.where(lower, high, middle), np.where(lower, at_high, level)
        places = (low + (high - low) * (at_low / (at_low - at_high))).T
        # F also changes sign at a pole, where it grows as the bracket closes.
        kept = (np.abs(at_low - at_high) < before) & np.isfinite(places).all(axis=1)
        numbering = np.array([size + 1, 1])
        return places[kept], first[kept] @ numbering, (first - ways[:, ::-1])[kept] @ numbering

    def branches(self, size: int = 300) -> list[Floats]:
        """The unbroken pieces of the curve within the box, as rows of (x, y) in their order."""
        places, *sides = self._crossings(size, 12)
        waiting: dict[int, int] = {}
        links: list[list[int]] = [[] for _ in places]
        for cut, cells in enumerate(np.transpose(sides).tolist()):
            for cell in cells:
                if (other := waiting.pop(cell, None)) is None:
                    waiting[cell] = cut
                else:
                    links[cut].append(other)
                    links[other].append(cut)
        pieces = []
        for start in sorted(range(len(links)), key=lambda cut: len(links[cut])):
            path = [start]
            while links[path[-1]]:
                path.append(links[path[-1]].pop())
                links[path[-1]].remove(path[-2])
            if len(path) > 1:
                pieces.append(places[path])
        return pieces


class EllipseLocus(Locus):
    """Half axes `a` and `b` about (`xc`, `yc`), turned by `angle`. Its feet need no search.

    For a point (p, q) on axes with a ≥ b, the foot is (a²p / (s + a² - b²), b²q / s) at the one
    s > 0 that puts it on the curve (Eberly). Newton's method rises to that s from below.
    """

    def feet(self, x: Floats, y: Floats) -> Feet:
        a, b, turn = abs(self.known["a"]), abs(self.known["b"]), np.exp(1j * self.known["angle"])
        if a < b:
            a, b, turn = b, a, 1j * turn
        centre = self.known["xc"] + 1j * self.known["yc"]
        place = (x + 1j * y - centre) / turn
        # On the long axis two feet may be equally near, and a nudge picks one.
        p, q = place.real, np.copysign(np.maximum(np.abs(place.imag), 1e-30 * b), place.imag)
        gap = (a - b) * (a + b)
        s = np.maximum(b * np.abs(q), a * np.abs(p) - gap)
        for _ in range(10 * _MOST_STEPS):
            along, across = (a * p / (s + gap)) ** 2, (b * q / s) ** 2
            length = along + across
            step = length * (np.sqrt(length) - 1) / (along / (s + gap) + across / s)
            s += np.maximum(step, 0)
            if not ((step > 1e-9 * s) & (length > 1 + 1e-15)).any():
                break
        u, v = p / (s + gap), q / s
        foot, half_slope = centre + turn * (a * a * u + 1j * b * b * v), np.hypot(u, v)
        return Feet(foot.real, foot.imag, (s - b * b) * half_slope, 2 * half_slope)


class DistanceProblem(Problem):
    """Minimise the squared distances of the points, in the columns x and y, from `tree` = 0."""

    form: ClassVar[type[Locus]] = Locus

    @cached_property
    def _box(self) -> Box:
        return box_around(self.columns["x"], self.columns["y"], 0.3)

    @cached_property
    def size(self) -> float:
        """Rounding is judged against the coordinates, since every distance aims at zero."""
        return float(np.linalg.norm(self.weighted(np.hypot(*self.columns.values()))))

    def rounding(self, members: Floats) -> Floats:
        """That of F says nothing of a distance, whatever its size."""
        return np.zeros(len(members))

    def algebraic(self, tree: Node | None = None) -> Problem:
        """The plain problem of making F itself small, or another expression."""
        same = {field.name: getattr(self, field.name) for field in fields(Problem)}
        return replace(Problem(**same), tree=tree or self.tree)

    def locus(self, values: Any) -> Locus:
        return self.form(
            self.tree, {**self.constants, **dict(zip(self.free, values, strict=True))}, self._box
        )

    def residuals(self, values: Floats) -> Floats:
        locus, x, y = self.locus(values), self.columns["x"], self.columns["y"]
        return np.concatenate([locus.feet(x[at], y[at]).distance for at in row_blocks(len(self))])

    def linearised(self, values: Floats, rows: slice, careful: bool = False) -> Floats:
        """A foot slides along the curve at no cost, so a distance changes as F/|∇F| does there."""
        feet = self.locus(values).feet(self.columns["x"][rows], self.columns["y"][rows])
        on_curve = replace(
            self.algebraic(), columns={"x": feet.x, "y": feet.y}, y=self.y[rows], inverse_sigma=None
        )
        out = on_curve.linearised(values, slice(0, len(feet.x)), careful)
        out[:-1] /= -feet.steepness
        if careful:
            out[~np.isfinite(out)] = 0.0
        out[-1] = feet.distance
        return out if self.inverse_sigma is None else out * self.inverse_sigma[rows]
