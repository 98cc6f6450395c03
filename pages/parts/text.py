"""Users' text, shown as text. For LaTeX see `latex_name`; for charts, `fitcore.figures.literal`."""

import re
from collections.abc import Iterable

import streamlit as st

from fitcore.notices import Notice, warnings_first

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$&]|^[-+=]|(?<=\d)[.)](?= |$)")
# Links, emoji, icons and arrows are recognised after escapes are undone, so they are broken up
# with an invisible word joiner.
_PATTERNS = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=[-=]|\\>)", re.IGNORECASE)


def plain(text: object) -> str:
    """Markdown that shows `text` as it is, on one line: for labels, captions and alerts."""
    line = " ".join(str(text).split())

    def escape(mark: re.Match[str]) -> str:
        ends_a_sentence = mark[0] in ".)" and not line[: mark.start()].isdigit()
        return mark[0] if ends_a_sentence else "\\" + mark[0]

    return _PATTERNS.sub("\u2060", _MARKUP.sub(escape, line))


def show_notices(notices: Iterable[Notice]) -> None:
    """Warnings stand out; the rest is small print."""
    for notice in warnings_first(dict.fromkeys(notices)):
        if notice.level == "warning":
            st.warning(plain(notice), icon=":material/warning:")
        else:
            st.caption(f":material/info: {plain(notice)}")
