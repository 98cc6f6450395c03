"""The figure for print: its style, a preview, and its files."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from fitcore.export.files import FIGURES, file_bytes
from fitcore.results.description import Chart, Description
from fitcore.results.style import CHOICES, LIMITS, SIZES, Style
from pages.parts import state
from pages.parts.export_files import download

_PREVIEW_PIXELS = 1200
_TEXTS = {
    "title": ("Title", "None"),
    "x_label": ("x axis", "As shown"),
    "y_label": ("y axis", "As shown"),
    "x_min": ("Lowest x", "Automatic"),
    "x_max": ("Highest x", "Automatic"),
    "y_min": ("Lowest y", "Automatic"),
    "y_max": ("Highest y", "Automatic"),
}
_NUMBERS = {
    "width": "Width (mm)",
    "height": "Height (mm)",
    "font_size": "Font size (pt; 0 suits the width)",
    "dpi": "PNG resolution (dpi)",
}


def _key(page: str, name: str) -> str:
    """Labels and limits belong to the data. The look outlasts it, and is the same on every page."""
    return f"data.picture.{page}.{name}" if name in _TEXTS else f"picture.{name}"


def current_style(page: str) -> Style:
    chosen = {name: state.recall(_key(page, name), usual) for name, usual in vars(Style()).items()}
    return Style.of(**chosen)


def use_style(style: Style, page: str) -> None:
    for name, value in vars(style).items():
        state.remember(_key(page, name), float(value) if name in _NUMBERS else value)


def picture_form(described: Description, page: str, stem: str) -> None:
    controls, preview = st.columns([1, 1], gap="medium")
    with controls:
        _style_form(page, described.charts[0])
    described = replace(described, style=(style := current_style(page)))
    sketch = replace(
        described, style=replace(style, dpi=max(_PREVIEW_PIXELS * 25.4 / style.width, 30))
    )
    with preview:
        st.image(file_bytes(sketch, ".png"), width="stretch", alt="The figure as it will be saved")
        with st.container(horizontal=True):
            for suffix in FIGURES:
                build, name = partial(file_bytes, described, suffix), f"{stem or 'figure'}{suffix}"
                download(f"Save {suffix[1:].upper()}", build, name, f"{page}{suffix}")
        st.caption(
            r"Labels take `m^2`, `k_{cat}` and `\alpha`. The report uses them too, as typed."
        )


def _style_form(page: str, chart: Chart) -> None:
    def ask(widget: Any, label: str, name: str, **more: Any) -> None:
        default = float(getattr(Style, name)) if name in _NUMBERS else getattr(Style, name)
        state.setting(widget, label, key=_key(page, name), default=default, **more)

    with st.container(horizontal=True, gap="xsmall"):
        for name, (width, height) in SIZES.items():
            size = {"width": width, "height": height}
            style = replace(current_style(page), **size)  # type: ignore[arg-type]
            st.button(name.capitalize(), key=f"size.{name}", on_click=use_style, args=(style, page))
    ask(st.text_input, "Title", "title", placeholder=_TEXTS["title"][1])
    with st.grid(2, min_column_width=120, gap="xsmall"):
        for name, (label, hint) in list(_TEXTS.items())[1:]:
            ask(st.text_input, label, name, placeholder=hint)
        for name, label in _NUMBERS.items():
            low, high = map(float, LIMITS[name])
            ask(st.number_input, label, name, min_value=low, max_value=high, step=1.0, format="%g")
        for name, choices in CHOICES.items():
            ask(st.selectbox, name.capitalize(), name, options=choices, format_func=str.capitalize)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ask(st.color_picker, "Points", "point_colour")
        ask(st.color_picker, "Curve", "curve_colour")
        if chart.key != "curves":
            ask(st.checkbox, "Residuals", "residuals")
        _log_switches(chart)


def _log_switches(chart: Chart) -> None:
    """They are the chart's own, so the screen and the figure always agree."""
    on = {option.name for option in chart.options if option.default is True}
    for option in chart.options:
        if option.name.startswith("log_"):
            st.checkbox(
                option.label,
                option.name in on,
                key=f"picture.{option.name}.{option.default}",
                on_change=state.remember,
                args=(f"view.chart.{chart.key}", sorted(on ^ {option.name})),
            )
