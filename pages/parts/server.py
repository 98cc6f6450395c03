"""What surrounds the pages: response headers, housekeeping and the last word on a fault."""

import asyncio
import ctypes
import gc
import importlib
import platform
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pages.parts.state import STORE

SWEEP_SECONDS = 15

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8

# Users' text is escaped wherever it is shown. Should that ever fail, the browser still refuses
# to contact another host. Streamlit and Plotly need inline and evaluated scripts.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "object-src 'none'; base-uri 'self'; form-action 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return respond


MIDDLEWARE = [Middleware(_with_headers)]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    # Loaded now, the libraries delay no first click, and collections need not look through them.
    for module in ("pandas", "plotly.graph_objects", "scipy.optimize", "fitcore.figures"):
        importlib.import_module(module)
    gc.freeze()
    if _GLIBC:
        # Each thread would get its own heap, whose free top is never given back to the system.
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
    housekeeping = asyncio.create_task(_keep_house())
    try:
        yield
    finally:
        housekeeping.cancel()


async def _keep_house() -> None:
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        departed = STORE.sweep()
        for session in departed:
            _end_session(session)
        gc.collect()
        if departed and _GLIBC:
            # This allocator keeps freed memory from the system unless it is asked.
            _GLIBC.malloc_trim(0)


def _end_session(session: str) -> None:
    """Left alone, Streamlit keeps a departed user's widgets and files until others come by."""
    runtime = st.runtime.get_instance()
    if runtime.is_active_session(session):
        return
    # Even closed, the last session lives on in Streamlit's loop, with its widgets' callbacks and
    # the data that those hold. No public call drops them; a browser test watches over this one.
    with suppress(AttributeError):
        known: Any = runtime._session_mgr.get_session_info(session)
        known.session.session_state._new_widget_state.widget_metadata.clear()
    runtime.close_session(session)


def apologise(_fault: Exception) -> bool:
    """Streamlit has logged the traceback; the page gets plain words."""
    st.error(
        "Your data and settings are kept. Change the last setting back, or try another page. "
        "The details are in the server's log.",
        title="fitcore ran into a fault of its own",
        icon=":material/error:",
    )
    return True
