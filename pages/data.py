"""Load a table and choose what to fit."""

import streamlit as st

from fitcore.examples import EXAMPLES, MAX_GENERATED_POINTS, as_csv, generate
from fitcore.figures import figure_for
from fitcore.tables import ReadOptions
from pages.parts import state
from pages.parts.charts import show_chart
from pages.parts.current import Current, require_data, table_of
from pages.parts.data_forms import columns_form, errors_form
from pages.parts.frame import controls_and_result, page, problems
from pages.parts.source import Source, current_source, load, load_example
from pages.parts.text import plain, show_notices
from pages.parts.uploads import uploaded_files


def load_if_readable(source: Source) -> None:
    """A file that cannot be read replaces nothing."""
    table_of(source, ReadOptions())
    load(source)


def upload() -> None:
    for name, content in uploaded_files("A spreadsheet or a text file", key="table"):
        load_if_readable(Source(name, content))


def examples() -> None:
    with st.container(horizontal=True):
        for name, example in EXAMPLES.items():
            if st.button(example.title, key=f"example.{name}", help=plain(example.description)):
                load_example(name)


def generator() -> None:
    formula = state.setting(st.text_input, "y =", key="generate.formula", default="3*exp(-x/2)")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        low, high, points, noise, seed = (
            state.setting(st.number_input, label, key=f"generate.{key}", default=default, **more)
            for key, label, default, more in (
                ("low", "x from", 0.0, {"format": "%g"}),
                ("high", "x to", 10.0, {"format": "%g"}),
                ("points", "Points", 100, {"min_value": 2, "max_value": MAX_GENERATED_POINTS}),
                ("noise", "Noise", 0.1, {"format": "%g", "min_value": 0.0}),
                ("seed", "Seed", 0, {"min_value": 0}),
            )
        )
        pressed = st.button("Generate", key="generate.go", type="primary")
    if pressed:
        load(Source("Generated.csv", as_csv(generate(formula, low, high, points, noise, seed))))


def show(current: Current) -> None:
    controls, result = controls_and_result()
    with controls:
        columns_form(current)
        errors_form(current)
    with result:
        st.caption(f"**{plain(current.source.name)}** · {plain(current.table.summary)}")
        points = current.points()
        show_notices([*current.table.notices, *points.notices])
        show_chart(figure_for(points), key="points_chart", alt="The chosen columns")


WAYS_IN = {"Upload": upload, "Examples": examples, "Generate": generator}

with page("Data", "Bring a table, and choose what to fit."):
    way, tab = state.tabs(list(WAYS_IN), key="source.way")
    with tab, problems():
        WAYS_IN[way]()
    if current_source():
        show(require_data("decay"))
