"""The table on the page, and the rows and cells that a fit will not use."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fitcore.arrays import Ints
from fitcore.dataset import Dataset
from fitcore.tables import Column, Table

MOST_ROWS, MOST_COLUMNS = 2000, 60


def show_table(table: Table) -> None:
    """All of a short table; the start and the end of a long one."""
    half = MOST_ROWS // 2
    cut = len(table) > MOST_ROWS
    _show_rows(
        table, np.r_[:half, len(table) - half : len(table)] if cut else np.arange(len(table))
    )
    if cut:
        st.caption(f"These are the first and the last {half:,} rows. Fits use all {len(table):,}.")
    if len(table.columns) > MOST_COLUMNS:
        st.caption(f"These are the first {MOST_COLUMNS} of {len(table.columns):,} columns.")


def show_left_out(table: Table, points: Dataset | None) -> None:
    groups = points.left_out if points else ()
    if groups:
        rows = np.concatenate([group.rows[:MOST_ROWS] for group in groups])
        reasons = [group.reason for group in groups for _ in group.rows[:MOST_ROWS]]
        _show_rows(table, np.searchsorted(table.rows, rows), reasons)
        if (count := sum(len(group.rows) for group in groups)) > len(rows):
            st.caption(f"These are {len(rows):,} of the {count:,} rows that are left out.")
    elif points:
        st.caption("No row of the table is left out.")
    if table.unreadable:
        st.markdown("**Cells that could not be read**")
        cells = [
            {"Row": row, "Column": each.column, "Content": text}
            for each in table.unreadable[:MOST_COLUMNS]
            for row, text in zip(each.rows[:MOST_ROWS].tolist(), each.texts, strict=False)
        ]
        st.dataframe(cells, hide_index=True)


def _show_rows(table: Table, places: Ints, reasons: list[str] | None = None) -> None:
    # The frame's own names are positions, so that no name of the user's can clash with ours.
    shown: list[tuple[Any, Any]] = [
        (
            table.rows[places],
            st.column_config.NumberColumn("Row", format="%d", pinned=True, width=60),
        )
    ]
    if reasons:
        shown.append((reasons, st.column_config.TextColumn("Left out because")))
    shown += [_shown(column, places) for column in list(table.columns.values())[:MOST_COLUMNS]]
    st.dataframe(
        pd.DataFrame({str(at): values for at, (values, _) in enumerate(shown)}),
        column_config={str(at): config for at, (_, config) in enumerate(shown)},
        hide_index=True,
        placeholder="",
    )


def _shown(column: Column, places: Ints) -> tuple[Any, Any]:
    values, label = column.values[places], column.axis.label
    if column.kind == "number":
        style = "percent" if column.axis.percent else "%.12g"
        return values, st.column_config.NumberColumn(label, format=style)
    if column.kind != "text":
        texts = pd.Series(values).astype("str")
        values = texts.str.removeprefix("0 days ").to_numpy()
    return values, st.column_config.TextColumn(label)
