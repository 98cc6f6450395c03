"""Tables and rows of numbers on a page."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from fitcore.notices import listed
from fitcore.results.description import STDERR, WIDENED, Grid, Headline, shown
from fitcore.results.rounding import with_error
from pages.parts import state
from pages.parts.text import plain

MAX_ROWS_SHOWN = 5000
_MOST_WITHOUT_SCROLLING = 20
_SHORT_NOTE = 80
_HEADINGS = {
    "curve": "Curve",
    "rss": "RSS",
    "r_squared": "R²",
    "converged": "Fitted",
    "note": "Note",
}
_STATISTICS = {
    "R²": "The share of the variation in y that the curve explains.",
    "Adjusted R²": "R², less a charge for each parameter.",
    "RMSE": "The typical size of a residual: the square root of RSS / points.",
    "RSS": "The sum of the squared residuals, each divided by its error if it has one.",
    "χ²": "The sum of the squared residuals, each divided by its error.",
    "Reduced χ²": "About 1 if the model and the error bars are right.",
    "p of χ²": "The chance of so large a χ² if the model and the error bars are right.",
    "AICc": "Between models of the same points, lower is better. Under 2 apart is a tie.",
    "BIC": "Like AICc, with a higher charge for each parameter.",
}


def show_table(rows: Sequence[Mapping[str, Any]], *, alt: str) -> None:
    """A small table in which every heading and cell is literal text."""
    cells = [{plain(name): plain(cell) for name, cell in row.items()} for row in rows]
    st.table(pd.DataFrame(cells), hide_index=True, border="horizontal", alt=alt)


def show_grid(grid: Grid) -> None:
    if grid.key == "statistics":
        _show_statistics(grid)
    elif len(grid.rows) <= _MOST_WITHOUT_SCROLLING:
        columns = dict(_as_read(grid))
        if "Note" in columns:
            columns["Note"] = list(_said_once(columns["Note"]))
        show_table(pd.DataFrame(columns).to_dict("records"), alt=grid.title)
    else:
        # The entry holds the grid, so that no other can take its identity.
        _, frame = state.cached(("grid", id(grid)), lambda: (grid, dict(_as_read(grid))))
        st.dataframe(frame, hide_index=True, height=390, alt=grid.title)
    if len(grid.rows) > MAX_ROWS_SHOWN:
        st.caption(f"These are the first {MAX_ROWS_SHOWN:,} rows. The downloads have them all.")
    if grid.caption:
        st.caption(plain(grid.caption))


def _as_read(grid: Grid) -> Iterator[tuple[str, list[str]]]:
    """The columns as text, each value with its error and each interval in one cell."""
    columns = list(zip(grid.headers, *grid.rows[:MAX_ROWS_SHOWN], strict=True))
    widened = {str(c[0]).removesuffix(WIDENED): c for c in columns if str(c[0]).endswith(WIDENED)}
    widened = {name: column for name, column in widened.items() if name in grid.headers}
    columns = [c for c in columns if not any(c is each for each in widened.values())]
    while columns:
        header, *cells = columns.pop(0)
        after = str(columns[0][0]) if columns else ""
        if after == STDERR or after.rstrip("_") == f"{header}_stderr":
            texts = list(map(_value_text, cells, widened.get(header, columns.pop(0))[1:]))
            header = f"{header} ± standard error"
        elif header.endswith(" from") and after == f"{header[:-5]} to":
            texts = list(map(interval_text, cells, columns.pop(0)[1:]))
            header = f"{header[:-5]} interval"
        else:
            texts = list(map(_cell_text, cells))
        if header == "converged" and all(cells):
            continue
        if any(texts) or not cells:
            yield _HEADINGS.get(header, header), texts


def _said_once(notes: Sequence[str]) -> Iterator[str]:
    for before, note in zip(["", *notes], notes, strict=False):
        yield "As above." if note == before and len(note) > _SHORT_NOTE else note


def _cell_text(cell: Any) -> str:
    return shown(cell).replace("inf", "∞") if isinstance(cell, float) else shown(cell)


def _value_text(value: float | None, error: float | None) -> str:
    if value is None or not math.isfinite(value):
        return _cell_text(value)
    return with_error(value, error or math.nan) + " ± ∞" * (error == math.inf)


def interval_text(low: float | None, high: float | None) -> str:
    """Both ends, to the digit that gives a quarter of the width, about one error, two digits."""
    if low is None or high is None or math.isnan(low) or math.isnan(high):
        return "–"
    if not 0 < high - low < math.inf:
        return f"{low:.6g} to {high:.6g}".replace("inf", "∞")
    last = math.floor(math.log10(high - low) - math.log10(4)) - 1
    first = math.floor(math.log10(max(abs(low), abs(high))))
    form = f".{max(-last, 0)}f" if -4 <= first < 7 else f".{min(first - last, 16)}e"
    return f"{low:{form}} to {high:{form}}"


def _numbers(entries: Iterable[tuple[Any, str, str]]) -> str:
    """One element: a metric for each number would slow every redraw."""
    cells = (
        f"<div><dt>{escape(label)}</dt><dd>{escape(text)}</dd><small>{escape(note)}</small></div>"
        for label, text, note in entries
    )
    return f"<dl>{''.join(cells)}</dl>"


def show_headlines(headlines: Sequence[Headline]) -> None:
    """A note that several values share is said once, below them."""
    noted: dict[str, list[str]] = {}
    for line in headlines:
        noted.setdefault(line.note, []).append(line.label)
    shared = {note: labels for note, labels in noted.items() if note and len(labels) > 1}
    numbers = _numbers((h.label, h.text, "" if h.note in shared else h.note) for h in headlines)
    for note, labels in shared.items():
        numbers += f"<small>{escape(f'{listed(labels, len(labels))}: {note}')}</small>"
    st.html(f'<div class="statistics headlines">{numbers}</div>')


def _show_statistics(grid: Grid) -> None:
    numbers = _numbers((label, _cell_text(value) or "–", "") for label, value in grid.rows)
    names = (str(label).removeprefix("Weighted ") for label, _ in grid.rows)
    meanings = "".join(f"<p><b>{n}:</b> {_STATISTICS[n]}</p>" for n in names if n in _STATISTICS)
    st.html(
        f'<div class="statistics">{numbers}'
        f"<details><summary>What these mean</summary>{meanings}</details></div>"
    )
