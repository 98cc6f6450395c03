"""Measures with their units, as a row of figures."""

from collections.abc import Mapping

import streamlit as st

from fitcore.analysis.measures import Measure
from pages.parts.text import plain


def show_measures(measures: Mapping[str, Measure]) -> None:
    with st.container(horizontal=True, gap="medium"):
        for measure in measures.values():
            text = f":small[:gray[{measure.label}]]  \n**{plain(measure)}**"
            st.markdown(text, width="content")
