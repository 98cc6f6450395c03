"""Recognises a browser tab after a refresh.

The secrets live in the browser's storage, which belongs to one host and port. An address would
leak them through a shared link, and a cookie to every other server on the same host.
"""

import re
from collections.abc import Callable

import streamlit as st

from pages.parts.store import Visitor

_SCRIPT = """
function secret(storage) {
  const bytes = crypto.getRandomValues(new Uint8Array(16))
  const fresh = Array.from(bytes, byte => byte.toString(16).padStart(2, "0")).join("")
  try {
    window[storage].fitcore ??= fresh
    return window[storage].fitcore
  } catch {
    return fresh  // Storage is switched off: all works, but a refresh starts anew.
  }
}
export default ({ setStateValue }) => {
  setStateValue("secrets", [secret("localStorage"), secret("sessionStorage")].join(" "))
}
"""


def ask_browser(on_answer: Callable[[Visitor | None], None]) -> None:
    """The answer arrives before the next run of the page."""

    def answered() -> None:
        match = re.fullmatch(r"(\w{32}) (\w{32})", str(st.session_state["_secrets"]["secrets"]))
        on_answer(Visitor(match[1], match[2]) if match else None)

    component = st.components.v2.component("visitor", js=_SCRIPT)
    component(key="_secrets", on_secrets_change=answered, height=0)
