"""What a series is, where it must stay and which way it goes: as stated, or as the data suggest."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.models.formula.constraints import checked_range
from fitcore.notices import listed
from fitcore.sampling import scattered_rows
from fitcore.tables.values.units import in_percent

KINDS = {
    "retention": "retention, the part of a cohort that is left",
    "amount": "an amount for each period, such as daily revenue",
    "cumulative": "a running total",
}
DIRECTIONS = ("declining", "rising", "any")

_RETENTION_WORDS = re.compile(r"retention|retain|surviv", re.IGNORECASE)
_TOTAL_WORDS = re.compile(r"\bcum|running|ltv|to.date|so.far", re.IGNORECASE)
_AMOUNT_WORDS = re.compile(r"daily|weekly|monthly|per.(day|week|month)", re.IGNORECASE)
_MONEY_WORDS = re.compile(r"revenue|sales|income|spend|arp|profit", re.IGNORECASE)
_CLEAR_TREND = 3.5  # Student's t of Spearman's ρ: noise passes it in one long series of 2,000.
_FALLING, _SLOWING = -0.5, -0.3  # Values of ρ that suffice where the other signs agree.
# A trend that so many rows cannot show is too faint to hold a forecast to.
_RANKED_ROWS = 10_000


@dataclass(frozen=True)
class Assumptions:
    """`full` is the value that stands for 100%, or None. `low` and `high` may be infinite."""

    kind: str
    direction: str
    low: float
    high: float
    full: float | None


def assume(data: Dataset, kind: str | None, bounds: Any, direction: str | None) -> Assumptions:
    """`data` is in rising x. Whatever is None is read from the data."""
    for name, value, known in (("kind", kind, KINDS), ("direction", direction, DIRECTIONS)):
        if value is not None and value not in tuple(known):
            raise InputError(f"The {name} is {value!r}. The choices are {listed(known)}.")
    y, seen = data.y, trend(data.y)
    low, high = checked_range((None, None) if bounds is None else bounds, "the forecast")
    full = _full_scale(data, kind == "retention" or high in (1, 100))
    kind = kind or _kind(data, full, direction)
    if kind == "retention" and y.min() < 0:
        raise InputError(f"Retention cannot be negative, as it is in row {data.rows[y.argmin()]}.")
    if kind == "cumulative" and direction == "declining":
        raise InputError("A running total cannot be declining. Choose another kind or direction.")
    stated = (None, None) if bounds is None else bounds
    if stated[0] is None and y.min() >= 0:
        low = 0.0
    if stated[1] is None and full and (kind == "retention" or in_percent(data.y_axis)):
        high = full
    if (outside := (y < low) | (y > high)).any():
        raise InputError(
            f"Row {data.rows[outside][0]} is {y[outside][0]:g}, outside the stated range of "
            f"{low:g} to {high:g}. Give it in the units of {data.y_axis.name}, or exclude that row."
        )
    usual = {"retention": "declining", "cumulative": "any" if (np.diff(y) < 0).any() else "rising"}
    return Assumptions(kind, direction or usual.get(kind, seen), low, high, full)


def trend(y: Floats) -> str:
    """The direction of values in order, if their ranks show it and the later half agrees."""
    y = _sample(y)
    whole, later = _rank_correlation(y), _rank_correlation(y[(len(y) - 1) // 2 :])
    clear = whole**2 * (len(y) - 2) >= _CLEAR_TREND**2 * (1 - whole**2)
    if not clear or not whole or later * math.copysign(1, whole) < _FALLING:
        return "any"
    return "rising" if whole > 0 else "declining"


def _rank_correlation(y: Floats) -> float:
    """Spearman's, against the order. scipy.stats takes longer to import than a forecast to make."""
    _, level, counts = np.unique(_sample(y), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[level]
    return float(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) if len(counts) > 1 else 0.0


def _sample(y: Floats) -> Floats:
    return y[scattered_rows(len(y), _RANKED_ROWS)]


def _full_scale(data: Dataset, share: bool) -> float | None:
    """1 or 100 for a share, and the size of the cohort for counts that start on day 0."""
    y, axis = data.y, data.y_axis
    share = share or bool(_RETENTION_WORDS.search(axis.name))
    if y.min() < 0:
        return None
    if axis.percent:
        return 1.0 if y.max() <= 1 else None
    if y.max() <= 1 and not (in_percent(data.y_axis) and y[0] != 1):
        return 1.0
    if y.max() <= 100 and (share or in_percent(data.y_axis) or y[0] == 100):
        return 100.0
    counts = share or (not data.x_axis.origin and not (y % 1).any())
    return float(y[0]) if counts and data.x[0] == 0 and y[0] == y.max() else None


def _kind(data: Dataset, full: float | None, direction: str | None) -> str:
    name, y = data.y_axis.name, data.y
    falls = direction == "declining" or (not direction and _rank_correlation(y) < _FALLING)
    rises = direction == "rising" or trend(y) == "rising"
    if not rises and y.min() >= 0 and y.max() <= (full or y[0]) and _RETENTION_WORDS.search(name):
        return "retention"
    if falls:
        return "retention" if full and not _MONEY_WORDS.search(name) else "amount"
    gains = np.diff(y)
    if gains.sum() <= 0 or (_AMOUNT_WORDS.search(name) and "cum" not in name.lower()):
        return "amount"
    if _TOTAL_WORDS.search(name):
        return "cumulative"
    # A cohort's revenue, summed: it never falls, and gains less and less.
    spaced = np.diff(data.x) > 0
    slowing = spaced.all() and _rank_correlation(gains / np.diff(data.x)) < _SLOWING
    return (
        "cumulative" if gains.min() >= 0 and slowing and not in_percent(data.y_axis) else "amount"
    )
