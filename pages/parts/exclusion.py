"""Leaving points out by clicking them, and bringing them back."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import streamlit as st

from fitcore.arrays import Ints
from fitcore.errors import InputError
from fitcore.figures.picking import picked_rows
from pages.parts import state
from pages.parts.frame import problems

MAX_TYPED_SPANS = 1000

# By Plotly's drag mode. Streamlit reports either clicks or boxes, never both at once.
TOOLS = {
    "zoom": (
        "Click to exclude",
        "Click a point to leave it out, and click it again to restore it.",
    ),
    "select": ("Box to exclude", "Drag a box to leave points out. A box of crosses restores them."),
}


def picking_tool() -> str | None:
    """The tool in hand. There is none at first, so that a stray click changes no fit."""
    tool: str | None = state.setting(
        st.segmented_control,
        "Exclude points",
        key="data.picking",
        default=None,
        options=list(TOOLS),
        format_func=lambda name: TOOLS[name][0],
        label_visibility="collapsed",
    )
    return tool


def toggle_rows(result: Any, selection: Mapping[str, Any]) -> None:
    """Exclude the picked points or, if all of them are excluded already, restore them."""
    picked, excluded = picked_rows(result, selection), set(state.recall("data.excluded", ()))
    fitted = picked.intersection(result.data.rows.tolist())
    if picked:
        state.remember(
            "data.excluded", tuple(sorted(excluded | fitted if fitted else excluded - picked))
        )


def typed_rows_form(rows: Ints) -> None:
    """Exclude by number: for the keyboard, and for rows that keep a chart from being drawn."""

    def exclude() -> None:
        with suppress(InputError):
            typed = _named_rows(state.recall("data.typed_rows"), rows)
            state.remember(
                "data.excluded", tuple(sorted({*state.recall("data.excluded", ()), *typed}))
            )
            state.forget("data.typed_rows")

    text = state.setting(
        st.text_input,
        "Exclude rows by number",
        key="data.typed_rows",
        default="",
        placeholder="Such as 4, 10-12",
        help="Rows are numbered as in your file, and as the chart shows when you point at them.",
        on_change=exclude,
    )
    with problems():
        _named_rows(text, rows)


def _named_rows(text: str, rows: Ints) -> list[int]:
    found = np.zeros(len(rows), bool)
    parts = re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").replace(";", " ").split()
    if len(parts) > MAX_TYPED_SPANS:
        raise InputError(f"Type at most {MAX_TYPED_SPANS:,} rows or ranges at a time.")
    for part in parts:
        span = re.fullmatch(r"(\d{1,15})(?:-(\d{1,15}))?", part)
        ends = (
            np.searchsorted(rows, [int(span[1]), int(span[2] or span[1]) + 1]) if span else (0, 0)
        )
        if ends[0] >= ends[1]:
            raise InputError(
                f'"{part[:40]}" names no row. The data are in rows {rows[0]} to {rows[-1]}.'
            )
        found[ends[0] : ends[1]] = True
    named: list[int] = rows[found].tolist()
    return named


def restore_button() -> None:
    """Drawn with the settings, so that it is there even when no fit can be made."""
    if count := len(state.recall("data.excluded", ())):
        st.button(
            f"Restore {count:,} excluded point{'s' * (count > 1)}",
            key="restore_points",
            icon=":material/undo:",
            on_click=state.forget,
            args=("data.excluded",),
        )
