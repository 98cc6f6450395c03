"""The answers to a report, added to the description of its result.

What cannot be worked out gets a warning, and takes nothing else with it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import fitcore
from fitcore.errors import InputError
from fitcore.notices import Notice, warnings_first
from fitcore.progress import Progress
from fitcore.recipes.job import Worker
from fitcore.recipes.questions import Question, Questions, definitions, entries
from fitcore.recipes.report import CALCULATE
from fitcore.recipes.unknowns import NO_COLUMN, rows_without_x
from fitcore.results.description import (
    STDERR,
    Cell,
    Description,
    Grid,
    interval_cells,
    interval_headers,
    with_meanings,
)

if TYPE_CHECKING:
    from fitcore.recipes.outcome import Outcome

# With more curves, nothing that needs their whole fits is worked out unasked.
_MOST_UNASKED = 100


class Answers:
    """If `strict`, a part that cannot be worked out raises."""

    def __init__(self, outcome: Outcome, work: Worker, strict: bool) -> None:
        self.outcome, self.report, self.work = outcome, outcome.recipe.report, work
        self.strict, self.problems = strict, list[Notice]()
        self.grouped = outcome.result if hasattr(outcome.result, "compare") else None

    def added_to(self, described: Description) -> Description:
        if described.failed:
            return described
        described = self._with_intervals(described)
        if self.report.meanings:
            meanings = "; ".join(map(": ".join, self.report.meanings))
            facts = [*described.facts, *[("Meanings", meanings)] * (self.grouped is not None)]
            described = replace(with_meanings(described, dict(self.report.meanings)), facts=facts)
        fits = self._fits(described)
        described = replace(described, grids=[*described.grids, *self._quantities(fits)])
        described = self._with_differences(self._with_unknowns(described, fits))
        if self.strict:
            in_table = any(notice.code == "unknowns" for notice in described.notices)
            self.report.unknowns.require_use(in_table)
        return replace(described, notices=warnings_first((*described.notices, *self.problems)))

    def _attempt(
        self, what: str, label: str, find: Callable[[Progress], Any], *key: Hashable
    ) -> Any:
        try:
            return self.work((what, self.report.level, *key), label, find)
        except InputError as error:
            if self.strict:
                raise
            self.problems.append(Notice("not_calculated", f"{what}: {_why(error)}", "warning"))

    def _fits(self, described: Description) -> dict[str, Any]:
        """By group. The one fit of a result without groups has no label."""
        if self.grouped is None:
            return {"": described.fit} if described.fit else {}
        report, grouped = self.report, self.grouped
        asked = report.derived, report.at, report.solve, report.areas, report.landmarks
        if not (any(asked) or report.unknowns.pasted or self._has_answers_unasked()):
            return {}
        fits = self._attempt("Each group's quantities", "Fitting", grouped.fits) or {}
        return {str(grouped.labels[at]): fit for at, fit in fits.items()}

    def _has_answers_unasked(self) -> bool:
        """Whether a batch's model names any quantities, or its table holds unknowns."""
        from fitcore.models.named_quantities import names_quantities

        batch: Any = self.grouped
        if not hasattr(batch, "formula") or len(batch) > _MOST_UNASKED:
            return False
        curves = (batch.data(at) for at in range(len(batch)) if batch.converged[at])
        return names_quantities(batch.formula.text) or any(map(rows_without_x, curves))

    def _with_intervals(self, described: Description) -> Description:
        def ends_by(method: str, progress: Progress) -> Any:
            if self.grouped is not None:
                raise InputError("They need one fit. Keep one group with a filter.")
            if not any(grid.key == "parameters" for grid in described.grids):
                raise InputError("They are for parameters, and this result shows none.")
            find = getattr(fitcore, f"{method}_intervals")
            return find(described.fit, self.report.level, progress=progress)

        for method in self.report.intervals if described.fit or self.grouped else ():
            name = method.capitalize()
            if ends := self._attempt(f"{name} intervals", name, partial(ends_by, method)):
                described = described.with_grid("parameters", partial(_with_ends, name, ends))
        return described

    def _quantities(self, fits: Mapping[str, Any]) -> Iterator[Grid]:
        questions, level = Questions(self.report, self.outcome.table.detected), self.report.level
        for key, title, ask in (
            ("derived", "Derived quantities", questions.derived),
            ("on_curve", "On the curve", questions.on_curve),
        ):
            curves = _curves_of(fits) if key == "on_curve" else {}
            asked = curves or fits
            rows = self._rows(ask(next(iter(asked.values()))) if asked else (), asked)
            if curves:
                rows = {"": [[f"{n}: {row[0] or ''}", *row[1:]] for n in rows for row in rows[n]]}
            if not any(rows.values()):
                continue
            if self.grouped is None:
                yield _quantity_grid(key, title, rows[""], level)
            else:
                from fitcore.studies.groups.summary import group_grids

                yield from group_grids(key, title, rows, level, CALCULATE)

    def _rows(
        self, questions: Iterable[Question], fits: Mapping[str, Any]
    ) -> dict[str, list[list[Cell]]]:
        rows: dict[str, list[list[Cell]]] = {label: [] for label in fits}
        for what, answer in questions:
            found = self._attempt(what, "Calculating", partial(_for_each, what, answer, fits))
            for label, own in (found or {}).items():
                rows[label] += own
        return rows

    def _with_unknowns(self, described: Description, fits: Mapping[str, Any]) -> Description:
        samples, recipe = self.report.unknowns, self.outcome.recipe
        unread = not _curves_of(fits) and any(rows_without_x(f.data) for f in fits.values())
        if not (samples.pasted.strip() or unread):
            return described
        if self.outcome.others:
            samples = replace(samples, names=NO_COLUMN, dilution=samples.dilution or NO_COLUMN)

        def read(progress: Progress) -> dict[str, Description]:
            found = {}
            for done, (label, fit) in enumerate(fits.items()):
                progress(done / len(fits))
                if own := samples.read(fit, self.outcome.table, recipe.used, self.report.level):
                    found[label] = own.describe()
            return found

        if not (parts := self._attempt("Unknowns", "Reading the unknowns", read, samples)):
            return described
        part = next(iter(parts.values()))
        if self.grouped is not None:
            from fitcore.studies.groups.summary import joined_parts

            part = joined_parts(parts)
        if groups := [group for fit in fits.values() if (group := rows_without_x(fit.data))]:
            read_off = [(group.y == group.y) & (group.x != group.x) for group in groups]
            count, reason = sum(int(each.sum()) for each in read_off), f"({groups[0].reason})"
            told = f"Rows with a reading and no x are read as unknowns: {count:,}."
            some_lost = not all(each.all() for each in read_off)
            kept = (n for n in described.notices if some_lost or reason not in n.message)
            described = replace(described, notices=[Notice("unknowns", told), *kept])
        return _with_part(described, part, part.values)

    def _with_differences(self, described: Description) -> Description:
        report = self.report

        def compare(subject: str, progress: Progress) -> Description:
            if self.grouped is None:
                raise InputError("There is one curve. Choose the groups to compare.")
            found = self.grouped.compare(subject, report.control or None, report.level, progress)
            found.pairs(progress)
            return found.describe()  # type: ignore[no-any-return]

        if not report.compare:
            return described
        taken = getattr(self.grouped and self.grouped.example, "params", ())
        derived = {n: f"{n} = {f}" for n, _, f in definitions(report, taken) if n not in taken}
        tests: list[Mapping[str, Any]] = []
        for subject in entries(report.compare):
            asked = derived.get(subject, subject)
            find, key = partial(compare, asked), (asked, report.control)
            if part := self._attempt(f"Comparing {subject}", "Comparing", find, key):
                tests.append(part.values)
                if (count := len(tests)) > 1:
                    grids = [replace(grid, key=f"{grid.key}_{count}") for grid in part.grids]
                    part = replace(part, grids=grids)
                described = _with_part(described, part, {"comparisons": tests})
        return described


def _curves_of(fits: Mapping[str, Any]) -> dict[str, Any]:
    """Those of one system that has several, by name."""
    curves: dict[str, Any] = getattr(fits.get(""), "curves", {})
    return curves if len(curves) > 1 else {}


def _why(error: InputError) -> str:
    return str(getattr(error, "reason", error))


def _for_each(
    what: str, answer: Callable[[Any], Any], fits: Mapping[str, Any], progress: Progress
) -> dict[str, Sequence[Sequence[Cell]]]:
    """A group that has no answer gets a note. If none has one, that is an error."""
    rows: dict[str, Sequence[Sequence[Cell]]] = {}
    refusals = []
    for done, (label, fit) in enumerate(fits.items()):
        progress(done / len(fits))
        try:
            rows[label] = list(answer(fit))
        except InputError as error:
            refusals.append(error)
            rows[label] = [[*[None] * 6, f"{what}: {_why(error)}"]]
    if len(refusals) == len(fits):
        raise refusals[0]
    return rows


def _with_part(described: Description, part: Description, values: Mapping[str, Any]) -> Description:
    return replace(
        described,
        facts=[*described.facts, *part.facts],
        grids=[*described.grids, *part.grids],
        notices=[*dict.fromkeys((*described.notices, *part.notices))],
        values={**described.values, **values},
        method=described.method + f" {part.method}" * (part.method not in described.method),
        answers=[*described.answers, *part.answers],
        sheets={**described.sheets, **part.sheets},
    )


def _with_ends(name: str, ends: dict[str, tuple[float, float]], grid: Grid) -> Grid:
    cells = {parameter: interval_cells(*both) for parameter, both in ends.items()}
    at = len(grid.headers) - (grid.headers[-1] == "Note")
    return grid.with_columns(at, (f"{name} from", f"{name} to"), cells)


def _quantity_grid(key: str, title: str, rows: list[list[Cell]], level: float) -> Grid:
    """Units and notes get a column only if there are some."""
    headers = ["Quantity", "Value", STDERR, *interval_headers(level), "Unit", "Note"]
    kept = [at for at in range(len(headers)) if at < 5 or any(row[at] for row in rows)]
    shown = [[row[at] for at in kept] for row in rows]
    return Grid(key, title, [headers[at] for at in kept], shown, CALCULATE)
