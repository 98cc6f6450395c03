"""Leaving points out by clicking them, and bringing them back."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from fitcore.figures.picking import picked_rows
from pages.parts import state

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
