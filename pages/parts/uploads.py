"""Uploads that the server holds no longer than the user's workspace does."""

from typing import Any

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.parts import state


def uploaded_files(
    label: str, *, key: str, several: bool = False, help: str | None = None
) -> list[tuple[str, bytes]]:
    """Draw an uploader. New files are returned once, by name and content; then it is empty again.

    Keep them with `state.remember` and call `st.rerun`, or show why they were refused.
    """
    turn = state.recall(f"upload.{key}", 0)
    slot = st.empty()

    def draw(turn: int) -> Any:
        return slot.file_uploader(
            label, accept_multiple_files=several, key=f"{key}.{turn}", help=help
        )

    chosen = draw(turn)
    if not chosen:
        return []
    files = chosen if several else [chosen]
    state.remember(f"upload.{key}", turn + 1)
    draw(turn + 1)
    # Streamlit would keep its own copy until some later visitor happens to expire the session.
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
    return [(file.name, file.getvalue()) for file in files]
