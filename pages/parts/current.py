"""The table and the points that every page works on, put together from the "data." settings."""

import math
from collections.abc import Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.tables import (
    Computed,
    Errors,
    ReadOptions,
    Selection,
    Table,
    guess_selection,
    read_table,
    select,
    with_computed,
)
from pages.parts import state
from pages.parts.corrections import Correction, corrected
from pages.parts.jobs import run_job
from pages.parts.source import Source, current_source, require_source
from pages.parts.typed_boxes import as_typed

ONLY_FOR_Y = ("weights", "sqrt")
"""Kinds of errors that wait, unused, while their column is x."""

WAITING = "data.waiting"
"""The setting that holds a column which has become x, and what was said of its scatter as y."""

# Fields of a Selection that are settings under their own names, such as "data.filters".
_OWN_FORMS = ("variables", "y", "errors", "x_errors", "x_range")
_PLAIN_FIELDS = tuple(field.name for field in fields(Selection) if field.name not in _OWN_FORMS)


@dataclass(frozen=True, eq=False)
class Current:
    source: Source
    table: Table
    selection: Selection
    corrections: tuple[Correction, ...] = ()

    @property
    def key(self) -> Hashable:
        """Names the table in the keys of cached results."""
        return self.source.digest, self.table.options, self.corrections

    @property
    def whole_table(self) -> Table:
        """With the computed columns."""
        return _whole(self.key, self.table, self.selection.computed)

    @property
    def numeric_names(self) -> tuple[str, ...]:
        """The columns that can be fitted, even if a computed one cannot be worked out."""
        return _widest(self.key, self.table, self.selection.computed).numeric_names

    def points(self, selection: Selection | None = None) -> Dataset:
        chosen = selection or self.selection
        return state.cached(("points", self.key, chosen), lambda: select(self.table, chosen))


def require_data(example: str) -> Current:
    """The loaded data. With none, offer `example` in one click and raise `Halted`."""
    source = require_source(example)
    table = table_of(source, state.recall("data.options", ReadOptions()))
    corrections = state.recall("data.corrections", ())
    key = source.digest, table.options, corrections
    if corrections:
        table = state.cached(("corrected", key), partial(corrected, table, corrections))
    return Current(source, table, _selection(key, table), corrections)


def loaded_data() -> Current | None:
    with suppress(InputError):
        return require_data("") if current_source() else None
    return None


def guessed(key: Hashable, table: Table, x: str | None = None, y: str | None = None) -> Selection:
    return state.cached(("guess", key, x, y), partial(guess_selection, table, x, y))


def table_of(source: Source, options: ReadOptions) -> Table:
    if source.table is not None:
        return source.table
    return run_job(
        ("table", source.digest, source.name, options),
        "Reading",
        lambda progress: read_table(
            source.content, source.name, options=options, progress=progress
        ),
        budget=math.inf,
    )


def range_keys(x: str) -> tuple[str, str]:
    """Each x column has its own fit range."""
    return f"data.range.low.{x}", f"data.range.high.{x}"


def use_selection(selection: Selection) -> None:
    """Make every page work on `selection`, as when a saved fit is opened."""
    state.remember("data.x", selection.x)
    for name in ("y", *_PLAIN_FIELDS):
        state.remember(f"data.{name}", getattr(selection, name))
    for name in ("errors", "x_errors"):
        _use_errors(name, getattr(selection, name))
    for key, end in zip(range_keys(selection.x), selection.x_range, strict=True):
        state.remember(key, as_typed(end))


def swap_axes(selection: Selection) -> None:
    """The errors change sides too. Each column keeps its range, and weights wait for their y.

    So does all else that was said of y's scatter.
    """
    # Under bins, it is they that are excluded.
    names = "noise", "trials", "bins", *["excluded"] * (selection.bins is not None)
    scatter = {f"data.{name}": state.recall(f"data.{name}") for name in names}
    column, waited = state.recall(WAITING, ("", {}))
    for key in scatter:
        state.forget(key)
    state.remember_all(waited if column == selection.x else {})
    said = {key: value for key, value in scatter.items() if value not in (None, "auto")}
    state.remember(WAITING, (selection.y, said))
    for name in ("errors", "x_errors"):
        _use_errors(name, getattr(selection, name), state.recall_all(f"data.{name}."))
    of_y, of_x = (state.recall_all(f"data.{name}.") for name in ("errors", "x_errors"))
    state.remember_all({key.replace(".errors", ".x_errors"): v for key, v in of_y.items()})
    state.remember_all({key.replace(".x_errors", ".errors"): v for key, v in of_x.items()})
    state.remember_all({"data.x": selection.y, "data.y": selection.x})


def _use_errors(name: str, errors: Errors, but: Collection[str] = ()) -> None:
    settings = {f"data.{name}.{field}": value for field, value in vars(errors).items()}
    state.remember_all({key: value for key, value in settings.items() if key not in but})


def _whole(key: Hashable, table: Table, computed: tuple[Computed, ...]) -> Table:
    return state.cached(("computed", key, computed), partial(with_computed, table, computed))


def _widest(key: Hashable, table: Table, computed: tuple[Computed, ...]) -> Table:
    try:
        return _whole(key, table, computed)
    except InputError:
        return table


def _selection(key: Hashable, table: Table) -> Selection:
    """What the user chose, and a guess for the rest."""
    chosen = {name: state.recall(f"data.{name}") for name in _PLAIN_FIELDS}
    whole = _widest(key, table, computed := chosen["computed"] or ())
    names = whole.numeric_names
    x, y = (name if name in names else None for name in map(state.recall, ("data.x", "data.y")))
    # Adding a column must not change the guess, until that column is chosen.
    if {x, y} <= {None, *table.numeric_names}:
        guess = guessed(key, table, x, y)
    else:
        plain = guessed(key, table, *(n if n in table.numeric_names else None for n in (x, y)))
        guess = guessed((key, computed), whole, x or plain.x, y or plain.y)
    x_errors = _errors("data.x_errors", guess.x_errors, names)
    return replace(
        guess,
        variables={"x": x or guess.x},
        y=y or guess.y,
        x_range=tuple(map(state.recall, range_keys(x or guess.x))),
        errors=_errors("data.errors", guess.errors, names),
        x_errors=Errors() if x_errors.kind in ONLY_FOR_Y else x_errors,
        **{name: value for name, value in chosen.items() if value is not None},
    )


def _errors(key: str, guess: Errors, names: Collection[str]) -> Errors:
    """Errors count only once their column or their size has been given."""

    def chosen(name: str) -> Any:
        return state.recall(f"{key}.{name}", getattr(guess, name))

    kind, absolute = chosen("kind"), chosen("absolute")
    if kind in ("column", "weights") and chosen("column") in names:
        return Errors(kind, column=chosen("column"), absolute=absolute)
    if kind in ("constant", "percent") and chosen("value") is not None:
        return Errors(kind, value=chosen("value"), absolute=absolute)
    return Errors(kind, absolute=absolute) if kind == "sqrt" else Errors()
