"""Draw a good curve with no formula."""

from functools import partial
from typing import Any

import streamlit as st

from fitcore.export.files import file_bytes
from fitcore.models.polynomial.conditions import SHAPES
from fitcore.models.smooth.result import MAX_RESAMPLED
from fitcore.models.smooth.segments import MAX_SEGMENTS
from fitcore.recipes import Outcome, SmoothModel
from fitcore.results.description import Description
from pages.parts import state
from pages.parts.current import require_data
from pages.parts.data_forms import data_summary, points_form
from pages.parts.export_files import download
from pages.parts.fitting import outcome_of, recipe_of
from pages.parts.frame import controls_and_result, page, problems
from pages.parts.opening import field, field_key
from pages.parts.result_view import show_result

METHODS = {
    "spline": "A smooth curve",
    "segments": "Straight segments",
    "cubic": "Through every point",
    "pchip": "Through every point, with no overshoot",
}
FLEXIBILITIES = (0, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100, 200)


def ask(widget: Any, label: str, name: str, **more: Any) -> dict[str, Any]:
    return {name: field(widget, label, SmoothModel, name, **more)}


def from_the_data(value: float) -> str:
    return f"{value:g}" if value else "From the data"


def spline_form() -> dict[str, Any]:
    options = ask(
        st.select_slider,
        "Flexibility",
        "flexibility",
        options=sorted({*map(float, FLEXIBILITIES), state.recall("smooth.flexibility", 0.0)}),
        format_func=from_the_data,
    )
    return options | ask(
        st.multiselect,
        "The curve must be",
        "shapes",
        options=list(SHAPES),
        placeholder="Any shape",
        select_all=False,
    )


def table_form(outcome: Outcome) -> None:
    def table() -> Description:
        fit, level = outcome.result, outcome.recipe.report.level
        return Description("", points=partial(fit.at_even_steps, fit.table_rows, level))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        ask(st.number_input, "Rows", "rows", min_value=2, max_value=MAX_RESAMPLED, width=160)
        download("Table as CSV", lambda: file_bytes(table(), ".csv"), "curve.csv", "smooth.table")


with page("Smooth curve", "Get a good curve with no formula and nothing to tune."):
    current = require_data("sine")
    controls, result = controls_and_result()
    with controls:
        options = ask(
            st.selectbox, "Draw", "method", options=list(METHODS), format_func=METHODS.get
        )
        segments = options["method"] == "segments"
        if segments:
            counts = range(MAX_SEGMENTS + 1)
            options |= ask(
                st.selectbox, "Segments", "count", options=counts, format_func=from_the_data
            )
        else:
            options["rows"] = state.recall(field_key(SmoothModel, "rows"), SmoothModel.rows)
        if options["method"] == "spline":
            options |= spline_form()
        if options["method"] == "spline" or (segments and not options["count"]):
            hint = "Switch off to count every row as an independent point."
            options |= ask(st.toggle, "Allow for outliers and drift", "allowances", help=hint)
        model = SmoothModel(**options, loss=points_form(current, x_errors=False, loss=segments))
        data_summary(current)
    with result, problems():
        outcome = outcome_of(current, recipe_of(current, model, "smooth"))
        show_result(
            outcome, "smooth", more=None if segments else {"Table": partial(table_form, outcome)}
        )
