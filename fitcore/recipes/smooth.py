"""The job of drawing a curve that has no formula."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import fitcore
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.progress import Progress, silent
from fitcore.recipes.job import Job


@dataclass(frozen=True)
class SmoothModel(Job):
    """A `flexibility`, or a `count` of segments, of 0 is chosen from the data.

    `rows` is the length of a spline's table at even steps.
    """

    kind: ClassVar[str] = "smooth"

    method: Literal["spline", "cubic", "pchip", "segments"] = "spline"
    shapes: tuple[str, ...] = ()
    flexibility: float = 0.0
    allowances: bool = True
    count: int = 0
    loss: str | None = None
    rows: int = 101

    def fit(self, data: Dataset, progress: Progress = silent) -> Any:
        if self.method == "segments":
            if self.shapes or self.flexibility:
                raise InputError("Straight segments have no shape or flexibility to choose.")
            return fitcore.fit_segments(
                data,
                count=self.count or None,
                allowances=self.allowances,
                loss=self.loss,
                progress=progress,
            )
        if self.loss:
            raise InputError(
                "A spline takes no robust loss. It leaves gross outliers out by itself."
            )
        fit = fitcore.fit_spline(
            data,
            shape=self.shapes,
            flexibility=self.flexibility or None,
            interpolate=None if self.method == "spline" else self.method,
            allowances=self.allowances,
            progress=progress,
        )
        return replace(fit, table_rows=self.rows)
