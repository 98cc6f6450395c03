"""Going from one table to another, with the settings whose columns are still there."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from fitcore.arrays import Mask
from fitcore.errors import InputError
from fitcore.notices import listed
from fitcore.tables import (
    ROW_NUMBER,
    Computed,
    ReadOptions,
    Selection,
    Table,
    likely_pairs,
    with_computed,
)
from pages.parts import state
from pages.parts.current import Current, guessed, loaded_data, table_of
from pages.parts.source import Source, load

CARRIED = "data.carried"
"""The setting that says, in words, what came from the last table."""

_SHEETS = "data.sheets"
# These belong to one file and the way that it is read.
_OF_THE_FILE = tuple(
    f"data.{name}"
    for name in ("source", "options", "read.", "sheet", "offered.", "opened_project", "carried")
)
# These name their columns, so they need neither x nor y to have stayed.
_BY_COLUMN = tuple(f"data.{name}" for name in ("filters", "computed", "range."))
_WORDS = {
    "errors": "the errors",
    "x_errors": "the errors",
    "noise": "the kind of scatter",
    "trials": "the trials",
    "bins": "the bins",
    "range": "the fit range",
    "filters": "the filters",
    "computed": "the added columns",
    "excluded": "the excluded rows",
    "corrections": "the corrected cells",
    "constraint": "the start values and bounds",
    "loss": "the outlier setting",
}


def fittable_table(source: Source, options: ReadOptions) -> Table:
    """The table, unless no two of its columns give points to fit."""
    table = table_of(source, options)
    guess = guessed((source.digest, options, ()), table)
    reason = "It has only one row of numbers."
    for x, y in [(guess.x, guess.y), *likely_pairs(table)]:
        try:
            if len(Current(source, table, Selection({"x": x}, y)).points()) > 1:
                return table
        except InputError as error:
            reason = str(error)
    raise InputError(f"Nothing in it can be fitted. {reason}")


def reload(source: Source, options: ReadOptions | None = None) -> None:
    """Replace the data. A new version of a file is read as the old one was."""
    old, reading = loaded_data(), {}
    if old and not options and old.source.name == source.name and old.source.table is None:
        with suppress(InputError):
            if old.table.sheets:
                # The sheet stays even if its columns have changed.
                fittable_table(source, same_sheet := ReadOptions(sheet=old.table.detected.sheet))
                options = same_sheet
            if fittable_table(source, old.table.options).names == old.table.names:
                options, reading = old.table.options, state.recall_all("data.read.")
    table = fittable_table(source, options or ReadOptions())
    carried = _carried(old, table) if old else {}
    left = {name: own for name, own in state.recall(_SHEETS, {}).items() if name in table.sheets}
    load(source)
    state.remember_all(carried | reading | {"data.options": table.options, _SHEETS: left})


def reread(old: Current, options: ReadOptions) -> None:
    """Read the loaded file in another way."""
    table = fittable_table(old.source, options)
    if options.orientation != old.table.options.orientation:
        carried = _carried(old, table)
        state.forget("data.", keep=_OF_THE_FILE)
        state.remember_all(carried)
    state.remember("data.options", options)


def switch_sheet(old: Current, sheet: str) -> None:
    """A sheet comes back as it was left. One not seen before starts from this one's settings."""
    left: dict[Any, dict[str, Any]] = state.recall(_SHEETS, {})
    options = ReadOptions(sheet=sheet)
    # Settings that were left on an earlier version of the file are carried over from that.
    outdated = sheet in left and left[sheet]["data.source"] is not old.source
    if outdated or sheet not in left:
        table = fittable_table(old.source, options)
    settings = left.get(sheet) or _carried(old, table) | {"data.options": options}
    state.forget("data.sheet")
    left = left | {old.table.detected.sheet: state.recall_all("data.")}
    load(old.source)
    state.remember_all(settings | {_SHEETS: left})
    if outdated:
        reload(old.source, None if settings["data.source"].name == old.source.name else options)


def start_afresh() -> None:
    state.forget(CARRIED)
    state.forget("data.", keep=_OF_THE_FILE)


def _carried(old: Current, table: Table) -> dict[str, Any]:
    before = {k: v for k, v in state.recall_all("data.").items() if not k.startswith(_OF_THE_FILE)}
    selection, computed = old.selection, list[Computed]()
    alike = set(table.names) == set(old.table.names)
    for column in selection.computed:
        with suppress(InputError):
            table = with_computed(table, [column])
            computed.append(column)
    names = {*table.names, ROW_NUMBER}
    gone = {*old.table.names, *old.numeric_names} - names
    axes = {"data.x": selection.x, "data.y": selection.y}
    # A guess is held too, since one corrected value could change it.
    held = axes if alike else {key: name for key, name in axes.items() if key in before}
    same = {*axes.values()} <= {*table.numeric_names}
    settings = {
        key: value
        for key, value in before.items()
        if (same or key.startswith(_BY_COLUMN))
        and not (isinstance(value, str) and value in gone)
        and not (key.startswith("data.range.") and key.split(".", 3)[3] in gone)
    }
    settings |= {key: name for key, name in held.items() if name in table.numeric_names}
    for errors in ("data.errors", "data.x_errors"):
        if before.get(f"{errors}.column") in gone:
            settings.pop(f"{errors}.kind", None)
    settings |= {
        "data.computed": tuple(computed),
        "data.filters": tuple(each for each in selection.filters if each.column in names),
        "data.excluded": _same_rows(old, table) if same else (),
        "data.corrections": (),
    }
    return settings | {CARRIED: _in_words(before, settings)}


def _same_rows(old: Current, table: Table) -> tuple[int, ...]:
    """An excluded row is known by its x and y, since rows may have come or gone above it."""
    selection, found = old.selection, set[int]()
    names = [name for name in (selection.x, selection.y) if name != ROW_NUMBER]
    if not (selection.excluded and names and {*names} <= {*old.numeric_names}):
        return ()

    def points(of: Table, mask: Mask) -> Iterator[tuple[int, str]]:
        # As text, so that a blank equals a blank.
        values = zip(*(of.column(name).values[mask].tolist() for name in names), strict=True)
        return zip(of.rows[mask].tolist(), map(repr, values), strict=True)

    was = old.whole_table if {*names} - {*old.table.names} else old.table
    excluded, near = np.isin(was.rows, selection.excluded), np.isin(table.rows, selection.excluded)
    earlier, later = was.column(names[-1]), table.column(names[-1])
    if earlier.kind == later.kind != "text":
        near |= np.isin(later.values, earlier.values[excluded])
    rows: dict[str, list[int]] = {}
    for row, point in points(table, near):
        rows.setdefault(point, []).append(row)
    for row, point in points(was, excluded):
        if equal := rows.get(point):
            found.add(equal.pop(int(np.abs(np.subtract(equal, row)).argmin())))
    return tuple(sorted(found))


def _in_words(before: dict[str, Any], after: dict[str, Any]) -> str:
    def size(value: Any) -> int:
        return (
            len(value)
            if isinstance(value, tuple)
            else value not in (None, "", "none", "auto", False)
        )

    kept, dropped = {}, {}
    for key, value in before.items():
        if not key.endswith(".absolute") and (words := _WORDS.get(key.split(".")[1])):
            left = size(after.get(key))
            if left:
                kept[words] = True
            if left < size(value):
                dropped[f"{size(value) - left:,} of {words}" if left else words] = True
    parts = (("Kept from the last table", kept), ("Not kept, as this table differs", dropped))
    return " ".join(f"{lead}: {listed(items, 10)}." for lead, items in parts if items)
