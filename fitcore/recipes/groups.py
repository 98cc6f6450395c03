"""Replicates and groups, for any job.

Replicates are stacked, and every one is fitted. With groups, a job that chooses a model chooses one
for them all. Formulas and polynomials then go through `fit_many`, so that they can share
parameters, and any other job is done on each group by itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.recipes.batch import BatchModel
from fitcore.recipes.fits import FormulaModel, PolynomialModel, within
from fitcore.recipes.job import Job
from fitcore.recipes.studies import DegreeModel, LowestDegreeModel, RankingModel
from fitcore.tables import Selection, Table, select, with_computed
from fitcore.tables.selection.layouts import stacked

if TYPE_CHECKING:
    from fitcore.models.library import LibraryModel

# A ranking takes seconds, and a few groups are enough to choose by.
_MOST_RANKED = 4
_MOST_SEPARATE = 200


@dataclass(frozen=True)
class Groups:
    """A curve for each value of `column`, and for each named set of columns in `replicates`, which
    then stand in for y. Parameters in `shared` take one value for all the groups.
    """

    column: str = ""
    replicates: tuple[tuple[str, tuple[str, ...]], ...] = ()
    shared: tuple[str, ...] = ()

    @property
    def several(self) -> bool:
        return bool(self.column) or len(self.replicates) > 1

    def laid_out(self, table: Table, selection: Selection) -> tuple[Table, Selection, str]:
        """A table with one reading in a row, its selection, and the column of its groups."""
        if self.replicates:
            return stacked(table, selection, self.replicates, self.column)
        return table, selection, self.column

    def curves(self, table: Table, selection: Selection) -> list[Dataset]:
        """The points of each group that has some."""
        from fitcore.studies.batch.groups import curves_by_group

        table, selection, column = self.laid_out(table, selection)
        if not column:
            return [select(table, selection)]
        found = curves_by_group(table, selection, column).values()
        if not (curves := [data for data in found if isinstance(data, Dataset)]):
            raise next(each for each in found if isinstance(each, InputError))
        return curves

    def library_models(
        self, job: RankingModel, table: Table, selection: Selection, progress: Progress = silent
    ) -> list[LibraryModel]:
        """Those that suit the groups, best first."""
        from fitcore.studies.groups.choice import common_models

        curves = self.curves(table, selection)
        some = curves[:: -(-len(curves) // _MOST_RANKED)]
        return common_models(_each(job, some, progress), curves)

    def run(self, job: Job, table: Table, selection: Selection, progress: Progress = silent) -> Any:
        if self.shared and not self.several:
            raise InputError("Parameters are shared between groups, and there are none.")
        notices = list(self._layout_notices(with_computed(table, selection.computed)))
        if self.several and isinstance(job, RankingModel | DegreeModel | LowestDegreeModel):
            job, told = self._common(job, table, selection, part_of(progress, 0, 2))
            notices, progress = [Notice("common_model", told), *notices], part_of(progress, 1, 2)
        table, selection, column = self.laid_out(table, selection)
        if isinstance(job, PolynomialModel) and job.overlays and column:
            notices.append(Notice("no_overlays", "Other degrees are not drawn over groups."))
        if column and (batch := self._as_batch(job, selection, column)):
            job = batch
        elif column:
            return _separately(job, table, selection, column, progress).noted(*notices)
        return job.run(table, selection, progress).noted(*notices)

    def _layout_notices(self, table: Table) -> Iterator[Notice]:
        if self.replicates:
            sets = (f"{name} ({listed(columns, 4)})" for name, columns in self.replicates)
            yield Notice("replicates", f"Every replicate is fitted: {listed(sets)}.")
        if blank := [
            name for _, own in self.replicates for name in own if table.column(name).blank
        ]:
            yield Notice("replicates_blank", f"There are no values in {listed(blank)}.", "warning")

    def _common(
        self, job: Job, table: Table, selection: Selection, progress: Progress
    ) -> tuple[Job, str]:
        if isinstance(job, RankingModel):
            best, *others = self.library_models(job, table, selection, progress)
            told = f"Of the library, {best.name} suits the groups best."
            told += f" Next come {listed(m.name for m in others[:3])}." * bool(others)
            return FormulaModel(best.formula, within(best.bounds), job.keywords().get("loss")), told
        chosen = _each(job, self.curves(table, selection)[:_MOST_SEPARATE], progress)
        degree = max(each.best_degree for each in chosen)
        told = f"Degree {degree} is the highest that a group needs, and is fitted to them all."
        own = PolynomialModel(degree).keywords()
        settings = {name: value for name, value in job.keywords().items() if name in own}
        return PolynomialModel(degree, **settings), told

    def _as_batch(self, job: Job, selection: Selection, column: str) -> BatchModel | None:
        if formula := as_formula(job, next(iter(selection.variables))):
            job = BatchModel(**formula.keywords())
        if isinstance(job, BatchModel):
            return replace(job, shared=(*job.shared, *self.shared), by="group", group=column)
        if self.shared:
            raise InputError("Only a formula or a plain polynomial can share parameters.")
        return None


def as_formula(job: Job, x: str = "x") -> FormulaModel | None:
    """None if no formula does all that the job asks, as with a polynomial that must rise."""
    if isinstance(job, FormulaModel):
        return job
    if not isinstance(job, PolynomialModel):
        return None
    if job != PolynomialModel(job.degree, job.intercept, job.loss, job.overlays):
        return None
    terms = {0: "c0" if job.degree else f"c0 + 0*{x}", 1: f"c1*{x}"}
    powers = range(not job.intercept, job.degree + 1)
    if not powers:
        raise InputError("A polynomial through the origin needs a degree of 1 or more.")
    text = " + ".join(terms.get(power, f"c{power}*{x}^{power}") for power in powers)
    return FormulaModel(text, loss=job.loss)


def _each(job: Job, curves: list[Dataset], progress: Progress) -> list[Any]:
    """The results of those curves that allow one. If none does, the first one's refusal."""
    results = []
    for done, data in enumerate(curves):
        with suppress(InputError):
            results.append(job.fit(data, part_of(progress, done, len(curves))))
    return results or [job.fit(curves[0], progress)]


def _separately(
    job: Job, table: Table, selection: Selection, column: str, progress: Progress
) -> Any:
    from fitcore.studies.batch.groups import split
    from fitcore.studies.groups.separate import SeparateResults

    selection, tables = split(table, selection, column, _MOST_SEPARATE)
    results: dict[Any, Any] = {}
    for done, (label, own) in enumerate(tables):
        try:
            results[label] = job.run(own, selection, part_of(progress, done, len(tables)))
        except InputError as error:
            results[label] = error
    return SeparateResults(results)
