"""The jobs that make one fit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import fitcore
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.progress import Progress, silent
from fitcore.recipes.given_points import given_points
from fitcore.recipes.job import Job, Worker
from fitcore.results.description import Cell, Description, Grid, Precise

if TYPE_CHECKING:
    from fitcore import Fit, ShapeFit, WaveformFit


@dataclass(frozen=True)
class PolynomialModel(Job):
    """`overlays` are other degrees, to draw over it and compare with it. `through` is typed."""

    kind: ClassVar[str] = "polynomial"

    degree: int
    intercept: bool = True
    loss: str | None = None
    overlays: tuple[int, ...] = ()
    through: str = ""
    shapes: tuple[str, ...] = ()
    minimax: bool = False
    ridge: float = 0.0

    def fit(self, data: Dataset, progress: Progress = silent) -> Fit:
        options, through = self.keywords("overlays", "shapes", "through"), self.through
        options.update(through=given_points(through, data), shape=self.shapes)
        return fitcore.fit_polynomial(data, **options, progress=progress)

    def extend(self, described: Description, result: Fit, work: Worker) -> Description:
        others = {
            degree: work(degree, "Fitting", partial(replace(self, degree=degree).fit, result.data))
            for degree in sorted({*self.overlays} - {self.degree})
        }
        curves = {f"Degree {degree}": fit.predict for degree, fit in others.items()}
        described = described.drawn_with(name=f"Degree {self.degree}", others=curves)
        if not others:
            return described
        title, rows = "Compare degrees", list(_side_by_side({self.degree: result, **others}))
        headers = ("Degree", "RMSE", "Adjusted R²", "AICc", "BIC")
        caption = "RMSE always falls with the degree. AICc and BIC are lowest where it is worth it."
        grid = Grid("overlays", title, headers, rows, title, caption)
        return replace(described, grids=[*described.grids, grid])


def _side_by_side(fits: Mapping[int, Fit]) -> Iterator[list[Cell]]:
    for degree, fit in sorted(fits.items()):
        criteria = map(Precise.criterion, (fit.estimate.aicc, fit.estimate.bic))
        yield [degree, Precise.to(5, fit.rmse), Precise.share(fit.adjusted_r_squared), *criteria]


@dataclass(frozen=True)
class Constraint:
    """What the user says of one parameter. A `fixed` one is held at `start`."""

    name: str
    start: float | None = None
    lower: float | None = None
    upper: float | None = None
    fixed: bool = False


def within(bounds: Mapping[str, tuple[float, float]]) -> tuple[Constraint, ...]:
    return tuple(
        Constraint(name, None, *(None if math.isinf(end) else end for end in ends))  # type: ignore[arg-type]
        for name, ends in bounds.items()
    )


def constraint_keywords(constraints: tuple[Constraint, ...]) -> dict[str, Any]:
    """As `start`, `fixed` and `bounds`."""
    for constraint in constraints:
        if constraint.fixed and constraint.start is None:
            raise InputError(f"{constraint.name} is fixed, but has no value. Give it one.")
    return {
        "start": {c.name: c.start for c in constraints if not c.fixed},
        "fixed": {c.name: c.start for c in constraints if c.fixed},
        "bounds": {c.name: (c.lower, c.upper) for c in constraints},
    }


@dataclass(frozen=True)
class FormulaModel(Job):
    kind: ClassVar[str] = "formula"

    formula: str
    constraints: tuple[Constraint, ...] = ()
    loss: str | None = None
    always_search: bool = False

    def fit(self, data: Dataset, progress: Progress = silent) -> Fit:
        options = self.keywords("constraints") | constraint_keywords(self.constraints)
        return fitcore.fit_formula(x=data, **options, progress=progress)


@dataclass(frozen=True)
class ShapeModel(Job):
    kind: ClassVar[str] = "shape"

    shape: Literal["circle", "ellipse", "implicit"] = "circle"
    equation: str = ""
    loss: str | None = None
    correct_bias: bool = True

    def fit(self, data: Dataset, progress: Progress = silent) -> ShapeFit:
        options = self.keywords("shape", "equation")
        if self.shape == "implicit":
            return fitcore.fit_implicit(self.equation, data, **options, progress=progress)
        fit = fitcore.fit_ellipse if self.shape == "ellipse" else fitcore.fit_circle
        return fit(data, **options, progress=progress)


@dataclass(frozen=True)
class WaveformModel(Job):
    kind: ClassVar[str] = "waveform"

    shape: str = "auto"
    period: float | None = None
    harmonics: int | None = None
    loss: str | None = None

    def fit(self, data: Dataset, progress: Progress = silent) -> WaveformFit:
        return fitcore.fit_waveform(data, **self.keywords(), progress=progress)
