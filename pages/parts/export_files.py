"""The download button."""

from collections.abc import Callable

import streamlit as st


def download(
    label: str,
    build: Callable[[], bytes | str],
    name: str,
    key: str,
    icon: str = "download",
    hint: str | None = None,
    primary: bool = False,
) -> None:
    """`build` runs on the click, in another thread: it must not touch the page or its state."""
    st.download_button(
        label,
        build,
        file_name=name,
        mime="application/octet-stream",
        key=f"download.{key}",
        icon=f":material/{icon}:",
        help=hint,
        on_click="ignore",
        type="primary" if primary else "secondary",
    )
