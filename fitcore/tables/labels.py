"""Labels such as "Day 7" or "D30", which are one word and a number."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitcore.arrays import Floats

_LABEL = re.compile(
    r"(?:([^\W\d_]{1,12})[.:=]?[ _#-]?)?(-)?(\d{1,9}(?:\.\d+)?) ?([^\W\d_]{0,3})"
    r"(?P<code> ?\[\w+\])?"
)
_TIME_WORD = re.compile(
    r"(?:day|week|wk|month|year|yr|fy|hour|min|minute|time|cycle|period|tag|woche|monat|jahr|jour"
    r"|d[ií]a|semana)s?|第?(?:天|日|周|个?月|年)"
)
_GLANCE = 40


class Numbered(NamedTuple):
    """`timed` says that the numbers count days or the like, and are not just serial numbers."""

    word: str
    values: Floats
    timed: bool


def numbered(labels: Sequence[str] | NDArray[np.object_], name: str = "") -> Numbered | None:
    """The numbers of labels that share the commonest word. The others are NaN."""
    glanced = [_parts(label) for label in labels[:_GLANCE] if label]
    words = Counter(word for word, number in glanced if number == number)
    word, count = words.most_common(1)[0] if words else ("", 0)
    if count < 2 or 2 * count < len(glanced):
        return None
    parts = {label: _parts(label or "") for label in set(labels)}
    numbers = {label: number if own == word else np.nan for label, (own, number) in parts.items()}
    values = np.fromiter(map(numbers.__getitem__, labels), float, len(labels))
    steps = np.diff(values[np.isfinite(values)])
    if not steps.any():
        return None
    # D1, D2, D3 may be wells or diodes, but D1, D7, D30 are days.
    abbreviated = word in ("", "d", "w", "m", "y", "t") and bool((steps > 1).any() or not word)
    timed = abbreviated or any(_TIME_WORD.fullmatch(each) for each in (word, name.lower()))
    return Numbered(word, values, timed)


def _parts(label: str) -> tuple[str, float]:
    found = _LABEL.fullmatch(label)
    # Without a word before it, 5x or 2nd is no label; "2019 [YR2019]" and "7天" are.
    if not found or not (found[1] or found["code"] or _TIME_WORD.fullmatch(found[4])):
        return "", np.nan
    return ((found[1] or "") + found[4]).lower(), float((found[2] or "") + found[3])
