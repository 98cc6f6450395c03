"""A figure with the user's own title and labels, saved by the browser as SVG or PNG."""

from typing import Any

import streamlit as st

from fitcore.export.pictures import PICTURE_FORMATS, paper_figure
from fitcore.figures import CHART_CONFIG
from pages.parts import state

_LABELS = {"title": "Title", "x_label": "x axis", "y_label": "y axis"}
_WIDTH = 800

# Fixed text: nothing of the user's enters it. It draws the chart that stands above the buttons.
_BUTTONS = """
export default function ({parentElement, data}) {
  const row = parentElement.querySelector(".row")
  row.replaceChildren(...Object.entries(data.scales).map(([format, scale]) => {
    const button = document.createElement("button")
    button.textContent = `Save ${format.toUpperCase()}`
    button.onclick = () => {
      const chart = document.querySelector(".st-key-export_picture .js-plotly-plot")
      const size = {width: data.width, height: chart.clientHeight}
      window.Plotly.downloadImage(chart, {format, scale, ...size, filename: "figure"})
    }
    return button
  }))
}
"""
_STYLE = """
button { font: inherit; color: inherit; background: none; cursor: pointer; padding: 0.45em 0.9em;
  margin-right: 1em; border: 1px solid var(--st-border-color);
  border-radius: var(--st-button-radius) }
button:hover { background: var(--st-secondary-background-color) }
"""


def _key(page: str, name: str) -> str:
    return f"data.picture.{page}.{name}"


def picture_labels(page: str) -> dict[str, str]:
    return {name: state.recall(_key(page, name), "") for name in _LABELS}


def picture_form(result: Any, page: str, figure_options: dict[str, Any]) -> None:
    for column, (name, label) in zip(st.columns(3), _LABELS.items(), strict=True):
        hint = "None" if name == "title" else "As shown"
        state.setting(column.text_input, label, key=_key(page, name), default="", placeholder=hint)
    figure = paper_figure(result, **picture_labels(page), **figure_options)
    config = CHART_CONFIG | {"displayModeBar": False}
    st.plotly_chart(
        figure, key="export_picture", theme=None, config=config, alt="The figure to save"
    )
    buttons = st.components.v2.component(
        "save_picture", html='<div class="row"></div>', css=_STYLE, js=_BUTTONS
    )
    buttons(data={"scales": PICTURE_FORMATS, "width": _WIDTH})
    st.caption(
        "Zoom, or click the legend to hide a part, before saving. The report uses these labels too."
    )
