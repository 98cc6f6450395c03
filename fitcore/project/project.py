"""A project: named results, and their replay."""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, count
from typing import Any, TypeAlias

from fitcore.errors import InputError, require_type
from fitcore.export.files import write_whole
from fitcore.models.fit import Fit
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.project.file import MAX_DATA_BYTES, damaged, project_bytes, read_fits
from fitcore.project.saved import Record, SavedFit
from fitcore.recipes import Outcome, Recipe, run
from fitcore.results.description import USUAL_LEVEL, Description, Grid, Precise
from fitcore.results.result import Result
from fitcore.studies.comparison.compare import Comparison, compare_fits
from fitcore.tables import Table

MAX_FITS = 200
MAX_NAME_LENGTH = 200

Cache: TypeAlias = Callable[[Hashable, Callable[[], Any]], Any]
"""Gives the result for a key, doing the work only if it must."""


def _afresh(_key: Hashable, work: Callable[[], Any]) -> Any:
    return work()


def default_name(result: Result) -> str:
    if type(result) is Fit and not result.curve.is_polynomial:
        return " ".join(result.formula.text.split())
    title = result.describe().title
    if hasattr(result, "compare") and (formula := getattr(result, "formula", None)):
        return f"{title}: {' '.join(formula.text.split())}"
    return title


@dataclass(frozen=True, eq=False, repr=False)
class Project:
    """Never changed in place: each method returns a new project."""

    fits: tuple[SavedFit, ...] = ()

    def __post_init__(self) -> None:
        if not (
            isinstance(self.fits, tuple | list) and all(isinstance(f, SavedFit) for f in self.fits)
        ):
            raise InputError("Begin with Project() and add fits by with_fit, or use open_project.")
        if len(self.fits) > MAX_FITS:
            raise InputError(f"A project holds up to {MAX_FITS} fits. Start another for more.")
        tables = {table.digest: table for saved in self.fits for table in saved.tables}.values()
        if sum(8 * len(table) * (len(table.columns) + 1) for table in tables) > MAX_DATA_BYTES:
            raise InputError(
                f"A project holds up to {MAX_DATA_BYTES // 8:,} cells of data. Start another, "
                "or load a file with fewer columns."
            )
        for at, name in enumerate(self.names):
            if not (isinstance(name, str) and name.strip() and len(name) <= MAX_NAME_LENGTH):
                raise InputError(f"A fit needs a name of 1 to {MAX_NAME_LENGTH} characters.")
            if name in self.names[:at]:
                raise InputError(
                    f'The project already has a fit called "{name}". Choose another name.'
                )

    def __repr__(self) -> str:
        return f"Project of {listed(map(repr, self.names), 20) or 'no fits'}"

    @property
    def names(self) -> list[str]:
        return [saved.name for saved in self.fits]

    def __iter__(self) -> Iterator[SavedFit]:
        return iter(self.fits)

    def __getitem__(self, name: str) -> SavedFit:
        if name not in self.names:
            raise InputError(f'The project has no fit "{name}". It has {listed(self.names, 20)}.')
        return self.fits[self.names.index(name)]

    def with_fit(
        self,
        name: str,
        table: Table,
        recipe: Recipe,
        result: Result | None = None,
        others: Sequence[Table] = (),
    ) -> "Project":
        """With one more job. Give the `result` of the recipe if it is at hand."""
        require_type(table, Table, "table", "a table from read_table")
        require_type(recipe, Recipe, "recipe", "a Recipe")
        result = run(table, recipe, others=others) if result is None else result
        require_type(result, Result, "result", "the result of the recipe")
        if result.failed:
            raise InputError(f"The fit failed. {next(iter(result.notices), '')}")
        return Project(
            (*self.fits, SavedFit(name, table, recipe, Record.of(result), tuple(others)))
        )

    def free_name(self, wanted: str) -> str:
        """The name, with a number after it if it is taken."""
        stem = wanted[: MAX_NAME_LENGTH - 10]
        names = chain([wanted[:MAX_NAME_LENGTH]], (f"{stem} ({number})" for number in count(2)))
        return next(name for name in names if name not in self.names)

    def joined(self, other: "Project") -> "Project":
        """With the other's fits too, except those that are here already."""
        project = self
        for saved in other.fits:
            if not any(saved.name == own.name and saved.key == own.key for own in self.fits):
                project = Project(
                    (*project.fits, replace(saved, name=project.free_name(saved.name)))
                )
        return project

    def without(self, name: str) -> "Project":
        return Project(tuple(saved for saved in self.fits if saved is not self[name]))

    def renamed(self, name: str, new: str) -> "Project":
        old = self[name]
        return Project(tuple(replace(old, name=new) if s is old else s for s in self.fits))

    def replay(
        self,
        table: Table | None = None,
        progress: Progress = silent,
        cached: Cache = _afresh,
        others: Sequence[Table] = (),
    ) -> "Replay":
        """Every job again: as it was saved, or on another table with the same columns.

        One that cannot be done gets its reason, and does not stop the rest. `others` are further
        files, for a batch of files.
        """
        require_type(table, Table | None, "table", "a table from read_table")
        tables = () if table is None else (table, *others)
        outcomes: dict[str, Outcome] = {}
        problems: dict[str, str] = {}
        steps = len(self.fits) + 1
        for at, saved in enumerate(self.fits):
            key = saved.key, *((each.digest, each.name) for each in tables)
            try:
                work = partial(saved.applied_to, tables, part_of(progress, at, steps))
                outcomes[saved.name] = cached(key, work)
            except InputError as error:
                problems[saved.name] = str(error)
        fits = {name: fit for name, o in outcomes.items() if (fit := o.result.describe().fit)}
        comparison = compare_fits(fits, part_of(progress, steps - 1, steps)) if fits else None
        return Replay(self, table, outcomes, problems, comparison)

    def to_bytes(self) -> bytes:
        return project_bytes(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(path, self.to_bytes())


def open_project(source: str | os.PathLike[str] | bytes) -> Project:
    """Read and check a whole project from a path or bytes. No job is run until it is asked for."""
    fits = read_fits(source)
    try:
        return Project(fits)
    except InputError as error:
        raise damaged(f'it holds what fitcore never saves ("{error}")') from None


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Result):
    """A project's jobs by name: in `results`, or in `problems` with the reason.

    `source` is the other table that they were applied to, if any.
    """

    project: Project
    source: Table | None
    outcomes: Mapping[str, Outcome]
    problems: Mapping[str, str]
    comparison: Comparison | None

    @property
    def results(self) -> dict[str, Any]:
        return {name: outcome.result for name, outcome in self.outcomes.items()}

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return self.comparison.notices if self.comparison else ()

    def as_project(self, suffix: str = "") -> Project:
        """The jobs that succeeded, as a project on the other table; `suffix` ends their names."""
        if self.source is None:
            return self.project
        project = Project()
        for name, outcome in self.outcomes.items():
            if outcome.table is self.project[name].table:
                project = Project((*project.fits, self.project[name]))
            elif not outcome.result.failed:
                project = project.with_fit(project.free_name(name + suffix), **vars(outcome))
        return project

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        """Each part has the level of its own recipe."""
        return replace(
            self.comparison.describe(level) if self.comparison else Description(""),
            title="Project" if self.source is None else f"Project applied to {self.source.name}",
            failed=any(part.failed for part in self._parts),
            parts=self._parts,
        )

    @cached_property
    def _parts(self) -> list[Description]:
        return [
            replace(self.outcomes[name].describe(), title=name)
            if name in self.outcomes
            else self._not_done(self.project[name])
            for name in self.project.names
        ]

    def _not_done(self, saved: SavedFit) -> Description:
        message = f"This fit could not be made. {self.problems[saved.name]}"
        rows = [
            (name, Precise.beside(value, error := saved.record.stderr.get(name, 0.0)), error)
            for name, value in saved.record.params.items()
        ]
        kept = Grid("saved", "As it was saved", ("Parameter", "Saved value", "Saved error"), rows)
        notices = [Notice("not_fitted", message, "warning")]
        return Description(saved.name, (), [kept] * (self.source is None), notices, failed=True)
