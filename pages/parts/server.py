"""What surrounds the pages: response headers, housekeeping and the last word on a fault."""

import asyncio
import gc
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pages.parts.state import STORE

SWEEP_SECONDS = 15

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
    housekeeping = asyncio.create_task(_keep_house())
    try:
        yield
    finally:
        housekeeping.cancel()


async def _keep_house() -> None:
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        # Left alone, Streamlit keeps a departed user's widgets and files until others come by.
        runtime = st.runtime.get_instance()
        for session in STORE.sweep():
            if not runtime.is_active_session(session):
                runtime.close_session(session)
        gc.collect()


def apologise(_fault: Exception) -> bool:
    """Streamlit has logged the traceback; the page gets plain words."""
    st.error(
        "Your data and settings are kept. Change the last setting back, or try another page. "
        "The details are in the server's log.",
        title="fitcore ran into a fault of its own",
        icon=":material/error:",
    )
    return True
