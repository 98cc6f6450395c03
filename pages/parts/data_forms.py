"""The settings that choose the points. They hold on every page."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from fitcore.errors import InputError
from fitcore.tables.selection.typed import how_read
from pages.parts import state
from pages.parts.current import ONLY_FOR_Y, WAITING, Current, range_keys
from pages.parts.exclusion import restore_button, typed_rows_form
from pages.parts.frame import folded
from pages.parts.group_forms import groups_form, what_is_fitted
from pages.parts.noise_forms import chosen_loss, noise_form
from pages.parts.source import unused_edit
from pages.parts.text import plain


def columns_form(current: Current) -> None:
    names = current.numeric_names
    for name, guess in (("x", current.selection.x), ("y", current.selection.y)):
        state.setting(st.selectbox, name, key=f"data.{name}", default=guess, options=names)


def range_form(current: Current) -> None:
    with st.grid(2, min_column_width=80):
        for label, key, blank in zip(
            ("Fit from x", "to x"), range_keys(current.selection.x), ("first", "last"), strict=True
        ):
            state.setting(st.text_input, label, key=key, default="", placeholder=blank)


def show_range(current: Current) -> None:
    """The range as it was read, in view even when its boxes are folded away."""
    ends = current.selection.x_range
    if ends == (None, None):
        return
    with suppress(InputError):
        data = current.points(replace(current.selection, x_range=(None, None)))
        read = partial(how_read, axis=data.x_axis, options=current.table.detected, values=data.x)
        words = (
            f"{word} {read(typed, end=end) or typed}"
            for word, typed, end in zip(("from", "to"), ends, (False, True), strict=True)
            if typed is not None
        )
        st.caption(f":material/fit_width: Fitted {plain(' '.join(words))}")


def data_summary(current: Current, groups: bool = True) -> None:
    """One line on what is being fitted, and the way to get excluded points back."""
    restore_button()
    if unused := unused_edit():
        st.warning(unused, icon=":material/edit_note:")
    selection = current.selection
    xs = ", ".join(selection.variables.values())
    y = what_is_fitted(current) if groups else f"**{plain(selection.y)}**"
    how = f"against **{plain(xs)}**" if selection.bins is None else "counted in bins,"
    st.caption(f":material/table_chart: {y} {how} from {plain(current.source.name)}")


def points_form(
    current: Current, *, x_errors: bool = True, loss: bool = False, groups: bool = True
) -> str | None:
    """The folded settings that every fitting page has. With `loss`, returns the robust loss."""
    if fold := folded("Columns and range", key="fold.columns", icon=":material/view_column:"):
        with fold:
            columns_form(current)
            range_form(current)
            show_range(current)
            typed_rows_form(current.table.rows)
    else:
        show_range(current)
    if groups:
        groups_form(current)
    chosen = noise_form(current, x_errors, loss)
    show_unused_scatter(current)
    if not loss and chosen_loss():
        st.caption(":material/info: Your setting for outliers does not apply on this page.")
    return chosen


def show_unused_scatter(current: Current) -> None:
    column, said = state.recall(WAITING, ("", {}))
    if state.recall("data.x_errors.kind") in ONLY_FOR_Y or (said and column == current.selection.x):
        st.caption(
            f":material/info: Your settings for the scatter of **{plain(current.selection.x)}** "
            "wait until you swap x and y back."
        )
