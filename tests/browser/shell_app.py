"""A page made only of the shared parts, with a job that never ends."""

import os
import sys
import time
import weakref
from pathlib import Path

import streamlit as st
from starlette.responses import JSONResponse
from starlette.routing import Route

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from fitcore.figures.base import axis_layout, line, make_figure
from pages.parts import server, state, store
from pages.parts.charts import show_chart
from pages.parts.frame import page, problems
from pages.parts.jobs import run_job
from pages.parts.text import plain
from pages.parts.uploads import uploaded_files

store.RESULTS_KEPT_SECONDS = store.CLOSED_KEPT_SECONDS = float(os.environ.get("KEPT_SECONDS", 3600))
server.SWEEP_SECONDS = 0.5
ALIVE = weakref.WeakSet()


class Secret:
    """Stands for a user's data."""

    def __init__(self):
        ALIVE.add(self)


def endless(progress):
    while True:
        progress(0.5)
        time.sleep(0.01)


def main():
    with page("Shell", "The shared parts"):
        words = state.setting(st.text_input, "Words", key="shell.words", default="none")
        st.container(key="echo").markdown(plain(words))
        figure = make_figure(
            [line([0, 1], [0, 1], words)], xaxis=axis_layout(words), showlegend=True
        )
        show_chart(figure, key="chart", alt="A line")
        for name, content in uploaded_files("File", key="shell.file"):
            state.remember("shell.file", f"{name} has {len(content)} bytes")
        held = sum(map(len, st.runtime.get_instance()._uploaded_file_mgr.file_storage.values()))
        st.text(f"{state.recall('shell.file')}; Streamlit holds {held}")
        if state.setting(st.toggle, "Work", key="shell.work", default=False):
            with problems():
                run_job("endless", "Working", endless)
        secret = state.cached("secret", Secret)
        if st.button("Fail", on_click=lambda: secret):
            raise RuntimeError("secret detail")
        st.text("The end")


app = st.App(
    main,
    routes=[Route("/alive", lambda _: JSONResponse(len(ALIVE)))],
    lifespan=server.lifespan,
    middleware=server.MIDDLEWARE,
    on_script_error=server.apologise,
)
