"""The result of fitting a shape by the distances of points from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from fitcore.alignment import aligned
from fitcore.arrays import Floats, Ints, as_floats
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula.equations import ImplicitEquation
from fitcore.models.estimated import Estimated
from fitcore.models.measures import DEGREES, Measure, measured
from fitcore.models.shapes.description import describe_shape
from fitcore.models.shapes.locus import DistanceProblem, Feet, Locus, box_around
from fitcore.notices import Notice, warnings_first
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.sampling import scattered_rows
from fitcore.solvers.linear.blocked_qr import row_blocks
from fitcore.solvers.whiteness import STRUCTURE_LEVEL, pattern_chances
from fitcore.statistics.estimate import Estimate
from fitcore.statistics.findings import Finding

Kind: TypeAlias = Literal["circle", "ellipse", "implicit"]

_CHECKED_ROWS = 4000
# Distances of this share of the coordinates are rounding.
_EXACT = 1e-11
# In standard errors. Such a bias leaves a 95% interval with a coverage of 88%.
_HARMFUL_BIAS = 0.75


@dataclass(frozen=True)
class Frame:
    """Coordinates that count `unit`s from the point (`x`, `y`)."""

    x: float = 0.0
    y: float = 0.0
    unit: float = 1.0

    def into(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return (x - self.x) / self.unit, (y - self.y) / self.unit


@dataclass(frozen=True, eq=False, repr=False)
class ShapeFit(Estimated):
    """The residuals are signed distances from the curve: positive outside a circle or an ellipse,
    and otherwise where the equation's left side is the larger. `locus` is the curve in `frame`,
    where `minimum` holds the values that solve `problem`, before any correction for bias.
    """

    kind: Kind
    equation: ImplicitEquation
    data: Dataset
    estimate: Estimate
    locus: Locus
    frame: Frame
    problem: DistanceProblem
    minimum: Floats
    bias_corrected: bool = False

    @property
    def steps(self) -> Floats:
        """How far each parameter (a row) moves with each of `problem`'s values (a column)."""
        chosen = np.array([[name == free for free in self.problem.free] for name in self.params])
        return np.asarray(
            chosen * [1.0 if n == "angle" else self.frame.unit for n in self.problem.free]
        )

    @property
    def weighted_problem(self) -> DistanceProblem:
        """`problem` with the final weights, and its cost in the units of `rss`."""
        weights = self.estimate.noise.whitened(np.full(len(self.data), self.frame.unit))
        return replace(self.problem, inverse_sigma=weights)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The place and size of a circle or an ellipse, with errors and units."""
        return self.measures_at(USUAL_LEVEL)

    def measures_at(self, level: float) -> dict[str, Measure]:
        """The `measures` at any confidence level. Lengths have a unit only if x and y share it."""
        data = self.data
        unit = data.x_axis.unit if data.x_axis.unit == data.y_axis.unit else ""
        length, area = (1.0, unit), (1.0, f"{unit}²" if unit else "")
        if self.kind == "implicit":
            return {}
        rows = {
            "xc": ("Centre x", "xc", (1.0, data.x_axis.unit)),
            "yc": ("Centre y", "yc", (1.0, data.y_axis.unit)),
        }
        if self.kind == "circle":
            rows |= {"radius": ("Radius", "r", length), "diameter": ("Diameter", "2*r", length)}
        else:
            rows |= {
                "long_axis": ("Half the long axis", "a", length),
                "short_axis": ("Half the short axis", "b", length),
                "tilt": ("Tilt", "angle", DEGREES),
                "eccentricity": ("Eccentricity", "sqrt(1 - (b/a)^2)", (1.0, "")),
                "area": ("Area", "pi*a*b", area),
            }
        return measured(self, rows, level)

    def unit_errors(self) -> Floats:
        problem, steps = replace(self.problem, inverse_sigma=None), self.steps
        inverse = np.where(steps, self.frame.unit / steps, 0).T
        covariance, blocks = self.estimate.unit_covariance.mapped(inverse), row_blocks(len(problem))
        slopes = (problem.linearised(self.minimum, rows, True)[:-1] for rows in blocks)
        return np.concatenate([covariance.propagate(block) for block in slopes])

    def distance(self, x: Any, y: Any) -> Any:
        """The signed distance of any points from the curve."""
        x, y = aligned({"x": x, "y": y}).values()
        x, y = as_floats(x, "x"), as_floats(y, "y")
        try:
            x, y = np.broadcast_arrays(x, y)
        except ValueError:
            raise InputError("x and y differ in length. Give one of each per point.") from None
        u, v = self.frame.into(x.ravel(), y.ravel())
        out = np.full(len(u), np.nan)
        with np.errstate(all="ignore"):
            known = np.flatnonzero(np.isfinite(u + v))
            for locus in self._traced_around(u[known], v[known]):
                for rows in (known[block] for block in row_blocks(len(known))):
                    found = locus.feet(u[rows], v[rows]).distance
                    out[rows] = np.where(
                        np.isnan(out[rows]) | (abs(found) < abs(out[rows])), found, out[rows]
                    )
        return (out * self.frame.unit).reshape(x.shape)[()]

    def _traced_around(self, u: Floats, v: Floats) -> Iterator[Locus]:
        """The curve traced finely near the data and, if these points lie beyond, near them too."""
        yield replace(self.locus, thorough=self.kind == "implicit")
        left, right, low, high = self.locus.box
        if self.kind == "implicit" and ((u < left) | (u > right) | (v < low) | (v > high)).any():
            box = box_around(np.append(u, [left, right]), np.append(v, [low, high]), 0.3)
            yield replace(self.locus, box=box, thorough=True)

    @cached_property
    def outline(self) -> list[Floats]:
        """Each unbroken piece of the curve as rows of (x, y); for an equation, near the points."""
        if self.kind == "implicit":
            with np.errstate(all="ignore"):
                return self.locus.branches()
        centre, a, b, turn = self._ellipse
        # The points' own angles keep a short arc of a large circle smooth.
        own = np.radians(self.positions(scattered_rows(len(self.data), 200)))
        if self.kind == "ellipse":
            own = np.angle(_squeezed(np.exp(1j * own) / turn, a, b))
        angles = np.union1d(np.linspace(0, 2 * np.pi, 361), own % (2 * np.pi))
        places = centre + turn * (a * np.cos(angles) + 1j * b * np.sin(angles))
        return [np.column_stack([places.real, places.imag])]

    @property
    def _ellipse(self) -> tuple[complex, float, float, complex]:
        params = self.params
        a, b = (params["r"],) * 2 if self.kind == "circle" else (params["a"], params["b"])
        return complex(params["xc"], params["yc"]), a, b, np.exp(1j * params.get("angle", 0.0))

    def positions(self, rows: Ints | slice = slice(None)) -> Floats:
        """Where points lie along the curve: degrees around the centre, or else length along it."""
        return self._along(self.data.x[rows], self.data.y[rows])

    def _along(self, x: Floats, y: Floats) -> Floats:
        if self.kind != "implicit":
            centre, _, size, _ = self._ellipse
            # The count starts opposite the middle of an arc, which so stays in one piece.
            middle = complex(self.data.x.mean(), self.data.y.mean()) - centre
            first = np.angle(1j * middle, deg=True) % 360 - 270 if abs(middle) > 0.1 * size else 0.0
            angles = np.degrees(np.arctan2(y - centre.imag, x - centre.real))
            return np.asarray((angles - first) % 360 + first)
        if not self.outline:
            return x
        from scipy.spatial import KDTree

        places = np.vstack(self.outline)
        steps = np.vstack([np.diff(piece, axis=0, prepend=piece[:1]) for piece in self.outline])
        lengths = np.cumsum(np.hypot(*steps.T))
        return np.asarray(lengths[KDTree(places).query(np.column_stack([x, y]))[1]])

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        notices = list(self.estimate.notices)
        if self.leaves_pattern:
            message = (
                "The distances are not just noise: they follow a pattern along the curve, so the "
                "errors are too small. Look at the residual plot, and try another shape."
            )
            notices.append(Notice(Finding.RESIDUAL_STRUCTURE.value, message, "warning"))
        shift, in_errors = self.curvature_bias
        if in_errors > _HARMFUL_BIAS and not self.bias_corrected:
            message = (
                "The scatter is large for so tight a curve. If it is noise in both x and y, it "
                f"moves the best fit outwards by about {shift:.2g}, which the errors do not cover."
            )
            notices.append(Notice("curvature_bias", message, "warning"))
        return warnings_first(notices)

    @cached_property
    def _scatter(self) -> tuple[Ints, Floats] | None:
        """The rows that are checked, and their robust weights; None if they show only rounding."""
        estimate, rows = self.estimate, np.unique(scattered_rows(len(self.data), _CHECKED_ROWS))
        weights = estimate.robustness.weights[rows] if estimate.robustness else np.ones(len(rows))
        rounding = _EXACT * max(map(abs, self.locus.box)) * self.frame.unit
        scattered = np.abs(estimate.residuals[rows] * weights).max() > rounding
        return (rows, weights) if scattered and self.dof and not self.failed else None

    @cached_property
    def _feet(self) -> Feet:
        """Those of the checked rows, in `frame`."""
        assert self._scatter
        rows = self._scatter[0]
        return self.locus.feet(*self.frame.into(self.data.x[rows], self.data.y[rows]))

    def _foot_angles(self) -> Floats:
        """A point's own angle moves with its distance from an ellipse, which feigns a pattern."""
        frame, feet = self.frame, self._feet
        return self._along(frame.x + frame.unit * feet.x, frame.y + frame.unit * feet.y)

    @cached_property
    def leaves_pattern(self) -> bool:
        if not self._scatter:
            return False
        (rows, weights), estimate = self._scatter, self.estimate
        with np.errstate(all="ignore"):
            along = self.positions(rows) if self.kind != "ellipse" else self._foot_angles()
            residuals = (estimate.weighted_residuals[rows] * weights)[np.argsort(along)]
            # Points that share a traced place are not replicates.
            places = np.arange(len(rows), dtype=np.float64)
            (chance,) = pattern_chances(places, residuals[None], estimate.fitted_count)
        return bool(chance < STRUCTURE_LEVEL)

    @cached_property
    def curvature_bias(self) -> tuple[float, float]:
        """About how far noise moves the curve outwards: as a length, and in standard errors."""
        if not self._scatter:
            return 0.0, 0.0
        (rows, weights), unit = self._scatter, self.frame.unit
        with np.errstate(all="ignore"):
            if self.kind == "circle":
                bend = unit / self.params["r"]
            else:
                feet = self._feet
                bend = np.nan_to_num(np.abs(self.locus.frame(feet.x, feet.y)[3]), posinf=0).mean()
            noise = np.sqrt(np.mean((self.residuals[rows] * weights / unit) ** 2))
        return float(bend * noise**2 / 2 * unit), float(bend * noise / 2 * np.sqrt(len(self.data)))

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_shape(self, level)


def _squeezed(places: Any, a: float, b: float) -> Any:
    return places.real / a + 1j * places.imag / b
