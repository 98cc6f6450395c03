"""Quantities of each group in one table, with their summary across the groups."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from fitcore.arrays import Floats
from fitcore.notices import Notice, listed
from fitcore.results.description import (
    Cell,
    Description,
    Grid,
    Precise,
    by_header,
    interval_cells,
    interval_headers,
)

_NAMED = 4

Row = Sequence[Cell]
"""A quantity's name, value, standard error, the ends of its interval, unit and note."""


def group_grids(
    key: str, title: str, rows: Mapping[str, Sequence[Row]], level: float, tab: str
) -> Iterator[Grid]:
    """A row for each group. From three groups on, also a row for each quantity across them."""
    named = [by_header((_name(row), row) for row in own if row[0]) for own in rows.values()]
    names = list(dict.fromkeys(name for own in named for name in own))
    columns: list[tuple[str, Sequence[Cell]]] = [("Group", list(rows))]
    for name in names:
        headers = [name, f"{name}_stderr", *(f"{name} {end}" for end in interval_headers(level))]
        cells = (own[name][1:5] if name in own else [None] * 4 for own in named)
        columns += zip(headers, zip(*cells, strict=True), strict=True)
    notes = [
        "; ".join(
            ": ".join(str(cell) for cell in (row[0], row[6]) if cell) for row in own if row[6]
        )
        for own in rows.values()
    ]
    columns += [("Note", notes)] * any(notes)
    labels = dict.fromkeys(str(row[0]) for own in named for row in own.values())
    formulas = "; ".join(
        label for label in labels if " = " in label and label.partition(" = ")[0] in names
    )
    yield Grid.of_columns(key, title, by_header(columns), tab=tab, caption=formulas)
    across = {name: [own[name][1] for own in named if name in own] for name in names}
    summary = [[name, *_summary(np.array(v), level)] for name, v in across.items() if len(v) > 2]
    if summary:
        headers = ["Quantity", "Groups", "Mean", *interval_headers(level), "SD", "CV (%)"]
        headers += ["Geometric mean", "Median", "Lowest", "Highest"]
        caption = "Each group counts once. The interval is that of the mean, from their scatter."
        yield Grid(f"{key}_summary", f"{title}, across groups", headers, summary, tab, caption)


def _name(row: Row) -> str:
    """Of "half = ln(2)/k", only the name heads a column."""
    name, _, _ = str(row[0]).partition(" = ")
    name = name if name.isidentifier() else str(row[0])
    return f"{name} ({row[5]})" if row[5] else name


def _summary(values: Floats, level: float) -> list[Cell]:
    mean, sd, positive = float(values.mean()), float(values.std(ddof=1)), (values > 0).all()
    reach = float(stdtrit(len(values) - 1, (1 + level) / 2)) * sd / math.sqrt(len(values))
    geometric = np.exp(np.log(values).mean()) if positive else math.nan
    others = geometric, np.median(values), values.min(), values.max()
    return [
        len(values),
        Precise.beside(mean, sd, 4),
        *interval_cells(mean - reach, mean + reach),
        Precise.to(3, sd),
        Precise.to(3, 100 * sd / mean if positive else math.nan),
        *(Precise.beside(float(value), sd, 4) for value in others),
    ]


def warnings_by_kind(told: Mapping[Any, Iterable[Notice]], fewest: float = 0) -> Iterator[Notice]:
    """One notice for each kind of warning that at least so many of the groups have.

    Of the remedies only a better start is kept, since the others suit one group alone.
    """
    kinds: dict[str, dict[Any, Notice]] = {}
    for label, notices in told.items():
        for notice in notices:
            if notice.level == "warning":
                kinds.setdefault(notice.code, {}).setdefault(label, notice)
    for own in (own for own in kinds.values() if len(own) >= fewest):
        (label, first), *others = own.items()
        message, remedy = f"{listed(own, _NAMED)}: {first}", first.remedy
        if any(other.message != first.message for _, other in others):
            rest = listed((name for name, _ in others), _NAMED)
            message = f"{label}: {first} The table says the like of {rest}."
        yield replace(first, message=message, remedy=remedy if remedy and remedy.start else None)


def joined(grids: Mapping[str, Grid]) -> Grid:
    """The groups' like tables as one, by their headers, with the group before each row."""
    widest = max(grids.values(), key=lambda grid: len(grid.headers))
    names: list[str] = []
    for grid in (widest, *grids.values()):
        names += [name for name in _distinct(grid.headers) if name not in names]
    rows = []
    for label, grid in grids.items():
        own = _distinct(grid.headers)
        places = [own.index(name) if name in own else None for name in names]
        rows += [[label, *(None if at is None else row[at] for at in places)] for row in grid.rows]
    headers = _distinct(("Group", *names))
    return replace(widest, headers=headers, rows=rows)


def _distinct(headers: Iterable[str]) -> list[str]:
    return list(by_header((header, None) for header in headers))


def joined_parts(parts: Mapping[str, Description]) -> Description:
    """The groups' like descriptions as one: their tables joined, and their notices named."""
    keys = dict.fromkeys(grid.key for part in parts.values() for grid in part.grids)
    return Description(
        "",
        grids=[
            joined({label: g for label, part in parts.items() for g in part.grids if g.key == key})
            for key in keys
        ],
        notices=[
            replace(notice, message=f"{label}: {notice}")
            for label, part in parts.items()
            for notice in part.notices
        ],
        method=next(iter(parts.values())).method,
    )
