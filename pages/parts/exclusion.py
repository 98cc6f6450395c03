"""Leaving points out by clicking them, and bringing them back."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from fitcore.figures.picking import picked_rows
from pages.parts import state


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
