"""Figures on a page."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from fitcore.figures import CHART_CONFIG, Figure
from pages.parts import state


def show_chart(
    figure: Figure, *, key: str, alt: str, on_select: Callable[[Any], None] | None = None
) -> None:
    """Draw a figure. `on_select` receives the clicked points and the dragged boxes."""
    if on_select is None:
        st.plotly_chart(figure, key=key, alt=alt, config=CHART_CONFIG)
        return
    st.plotly_chart(
        figure,
        key=key,
        alt=alt,
        config=CHART_CONFIG,
        on_select=lambda: on_select(state.widget_event(key)["selection"]),
        selection_mode=("points", "box"),
    )
