"""Long work, with progress, a time budget and a Stop button."""

import time
from collections.abc import Callable, Hashable
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fitcore.progress import Progress
from pages.parts import state
from pages.parts.frame import Halted

T = TypeVar("T")

BUDGET_SECONDS = 120.0
QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


class _OutOfTime(BaseException):
    """Like Streamlit's own stop, it passes through code that catches `Exception`."""


def run_job(
    key: Hashable, label: str, work: Callable[[Progress], T], budget: float = BUDGET_SECONDS
) -> T:
    """This user's result of `work(progress)`, computed once for `key`.

    `label` is fixed text such as "Fitting". Stopped work stays stopped until `key` changes or the
    user asks again; it says so here and raises `Halted`.
    """
    slot = st.empty()
    results = state.workspace().results
    ended = ("ended", key)
    button = f"job.{hash(key)}"

    def end(reason: str | None) -> None:
        state.workspace().results.put(ended, reason)

    # A Stop that came just as the work finished has nothing left to stop.
    if not results.get(ended) or results.get(key) is not None:
        watch = _Watch(slot, label, budget, button, lambda: end("You stopped this calculation."))
        try:
            return state.cached(key, lambda: work(watch))
        except _OutOfTime:
            end(f"This calculation was stopped after {budget:g} s. Use fewer rows or less detail.")
        finally:
            if watch.bar is not None:
                slot.empty()
    with slot.container():
        st.info(results.get(ended), icon=":material/stop_circle:")
        st.button("Run again", key=f"{button}.again", on_click=end, args=(None,))
    raise Halted


class _Watch:
    """The `progress` of a job. Quick work draws nothing."""

    def __init__(
        self, slot: DeltaGenerator, label: str, budget: float, key: str, on_stop: Callable[[], None]
    ) -> None:
        self.slot, self.label, self.budget, self.key = slot, label, budget, key
        self.on_stop = on_stop
        self.started = self.drawn = time.monotonic()
        self.bar: DeltaGenerator | None = None

    def __call__(self, share: float) -> None:
        now = time.monotonic()
        if now - self.drawn < _REDRAW_SECONDS:
            return
        self.drawn = now
        state.end_if_superseded()
        if now - self.started > self.budget:
            raise _OutOfTime
        if now - self.started < QUIET_SECONDS:
            return
        if self.bar is None:
            row = self.slot.container(horizontal=True, vertical_alignment="bottom")
            self.bar = row.empty()
            row.button("Stop", key=self.key, icon=":material/stop:", on_click=self.on_stop)
        self.bar.progress(min(1.0, max(0.0, share)), f"{self.label}…")
