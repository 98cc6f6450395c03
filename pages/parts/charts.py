"""Figures on a page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from fitcore.figures import CHART_CONFIG, Figure
from pages.parts import state


def show_chart(
    figure: Figure, *, key: str, alt: str, on_select: Callable[[Any], None] | None = None
) -> None:
    """Draw a figure. `on_select` receives the clicked points and the dragged boxes."""
    if on_select is None:
        if "Mobi" in st.context.headers.get("User-Agent", ""):
            # A finger on the chart must scroll the page. The toolbar still has the zoom.
            figure.layout.dragmode = False
        st.plotly_chart(figure, key=key, alt=alt, config=CHART_CONFIG)
        return
    # Streamlit keeps the callback of every chart that it has ever drawn, so that holds no data.
    state.workspace().results.put(("on_select", key), on_select)
    st.plotly_chart(
        figure,
        key=key,
        alt=alt,
        config=CHART_CONFIG,
        on_select=partial(_selected, key),
        selection_mode=("points", "box"),
    )


def _selected(key: str) -> None:
    if on_select := state.workspace().results.get(("on_select", key)):
        on_select(state.widget_event(key)["selection"])
