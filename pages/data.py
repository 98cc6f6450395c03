"""Load a table and choose what to fit."""

import streamlit as st

from fitcore.figures.points import data_figure
from pages.parts import state
from pages.parts.charts import show_chart
from pages.parts.current import Current, require_data, swap_axes
from pages.parts.data_forms import columns_form, show_range, show_unused_scatter
from pages.parts.data_input import ways_in
from pages.parts.data_pairs import show_pairs
from pages.parts.data_preparation import preparation, time_form
from pages.parts.data_reading import how_it_was_read, sheet_form
from pages.parts.data_view import show_left_out, show_table
from pages.parts.exclusion import restore_button
from pages.parts.first_steps import show_examples, show_suggestions
from pages.parts.frame import controls_and_result, page, problems
from pages.parts.noise_forms import errors_form
from pages.parts.project_state import current_project
from pages.parts.source import current_source, load_example
from pages.parts.text import show_notices


def welcome() -> None:
    with st.container(border=True):
        st.markdown(
            "**Fit a curve to your data.** Bring a table as it is: titles, units and decimal "
            "commas are understood. Then pick a polynomial or type any formula, and get the best "
            "fit, its uncertainties and an equation to take away."
        )
        st.button(
            "Try an example",
            key="try_example",
            type="primary",
            on_click=load_example,
            args=("decay",),
        )


def forget_everything() -> None:
    # An uploader that started counting again would find its last file.
    turn = state.recall("upload.table", 0)
    state.forget("")
    state.remember("upload.table", turn)
    state.workspace().results.clear()


def settings(current: Current) -> None:
    with problems():
        sheet_form(current)
    with problems():
        columns_form(current)
        st.button(
            "Swap x and y",
            key="swap",
            icon=":material/swap_vert:",
            type="tertiary",
            on_click=swap_axes,
            args=(current.selection,),
        )
        time_form(current)
        errors_form(current)
        if current.selection.x_errors.kind != "none":
            errors_form(current, "x")
        show_unused_scatter(current)
    preparation(current)
    show_range(current)
    restore_button()
    with st.popover("Forget my data", icon=":material/delete:", type="tertiary"):
        kept = len(current_project().fits)
        fits = f", and the {kept:,} fit{'s' * (kept > 1)} that you have kept" * bool(kept)
        st.markdown(f"This removes your data and settings{fits}. **It cannot be undone.**")
        st.button("Forget everything", key="forget", type="primary", on_click=forget_everything)


def view(current: Current) -> None:
    how_it_was_read(current)
    show_pairs(current)
    points = None
    with problems():
        points = current.points()
        show_suggestions(current, points)
        show_chart(data_figure(points), key="points_chart", alt="The chosen columns")
        show_notices(points.notices)
    label, tab = state.tabs(["Table", "Left out"], key="data.view")
    with tab, problems():
        if label == "Table":
            show_table(current)
        else:
            show_left_out(current.whole_table, points)


with page("Data", "Bring a table, and choose what to fit."):
    ways_in()
    if current_source():
        current = require_data("decay")
        controls, result = controls_and_result()
        with controls:
            settings(current)
        with result:
            view(current)
    else:
        welcome()
        show_examples()
