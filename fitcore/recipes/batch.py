"""The job of fitting one model to many curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal

import fitcore
from fitcore.progress import Progress, part_of, silent
from fitcore.recipes.fits import Constraint, constraint_keywords
from fitcore.recipes.job import Job, Worker
from fitcore.results.description import Description
from fitcore.tables import Selection, Table

if TYPE_CHECKING:
    from fitcore import Batch


@dataclass(frozen=True)
class BatchModel(Job):
    """A curve for each of `columns` (by default the likely ones), value of `group`, or file."""

    kind: ClassVar[str] = "batch"

    formula: str
    constraints: tuple[Constraint, ...] = ()
    loss: str | None = None
    shared: tuple[str, ...] = ()
    by: Literal["column", "group", "file"] = "column"
    columns: tuple[str, ...] = ()
    group: str = ""
    always_search: bool = False

    def run(
        self,
        table: Table,
        selection: Selection,
        progress: Progress = silent,
        others: Sequence[Table] = (),
    ) -> Batch:
        from fitcore.studies.batch.sources import curves_of

        which = self.by, self.columns, self.group
        curves, notices = curves_of([table, *others], selection, *which, part_of(progress, 0, 3))
        options = self.keywords("constraints", "by", "columns", "group")
        options |= constraint_keywords(self.constraints)
        batch = fitcore.fit_many(x=curves, **options, progress=part_of(progress, 1, 3))
        batch.judged(part_of(progress, 2, 3))
        return batch.noted(*notices)

    def extend(self, described: Description, result: Batch, work: Worker) -> Description:
        curves, across = described.charts
        draw = partial(across.draw, across=self.group or self.by.capitalize())
        return replace(described, charts=[curves, replace(across, draw=draw)])
