"""What a column's name and values together say about how it is meant."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np

from fitcore.axis import Axis
from fitcore.notices import Notice
from fitcore.tables.table import Column
from fitcore.tables.values.columns import Typed
from fitcore.tables.values.names import header_axis
from fitcore.tables.values.times import calendar_dates
from fitcore.tables.values.units import base_and_size

_DATE_NAME = re.compile(r"date|datum|fecha|日期|yyyymmdd|^day$", re.IGNORECASE)
_SERIAL_NAME = re.compile(r"date(?:[ _/]?time)?|datum|fecha|日期", re.IGNORECASE)
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
_MINUTES = re.compile(r"(?<!h:)\bm+:s+|\bmin(?:utes?|s)?\b", re.IGNORECASE)
_HOURS = re.compile(r"\bh+:m|\b(?:h|hrs?|hours?|uhrzeit|clock|time of day)\b", re.IGNORECASE)
_DAYS = re.compile(r"\bd+:h|\b(?:d|days?)\b", re.IGNORECASE)
_WITH_HUNDREDTHS = re.compile(r"\bh+:m+:s+[:.]|\b(?:uhrzeit|clock|time of day)\b", re.IGNORECASE)
_REMARKS_NAME = re.compile(
    r"(?:comment|note|remark|notiz|bemerkung|kommentar)(?:s|en)?", re.IGNORECASE
)

# Each clock's period and first reading, in hours. A spreadsheet saves fine times as mm:ss.0.
_DIALS = (
    (24, 0, "midnight, so it counts on from 24:00"),
    (12, 1, "12:59 on a 12-hour clock, so it counts on from 13:00"),
    (1, 0, "a full hour, so it counts on from 60:00"),
)

Meant = tuple[Column, Notice | None]


def meaning(
    typed: Typed, label: str, unit: str, others: Container[str], beside_dates: bool
) -> Meant:
    """The column under its name and unit, and anything that was assumed about it."""
    axis = Axis(label, unit) if unit else header_axis(label, others)
    name, unit = axis.name, axis.unit
    if (
        _REMARKS_NAME.fullmatch(name)
        and typed.values.dtype.kind == "f"
        and np.isnan(typed.values).all()
    ):
        return Column(np.full(len(typed.values), None), axis), None
    in_hours = _HOURS.search(f"{label} {unit}")
    if typed.four_parts:
        in_days = _DAYS.search(f"{label} {unit}")
        if not (in_days or beside_dates or _WITH_HUNDREDTHS.search(f"{label} {unit}")):
            return _four_parts(typed, name)
        typed = replace(typed, values=typed.four_parts[not in_days])
    if typed.two_part_clock and _MINUTES.search(f"{label} {unit}") and not in_hours:
        return Column(typed.values // 60, Axis(name)), None
    if typed.values.dtype.kind == "m" and not beside_dates:
        column, stated = Column(typed.values, Axis(name)), in_hours or not typed.two_part_clock
        return (None if stated else _stopwatch(column)) or _past_midnight(column)
    if typed.values.dtype.kind in "Mm" or (typed.percent and unit == "%"):
        unit = ""
    if base_and_size(unit)[0] == base_and_size(typed.unit)[0]:
        unit = typed.unit
    column = Column(typed.values, Axis(name, unit or typed.unit, typed.percent))
    if column.kind != "number":
        return column, None
    if unit and typed.unit and typed.unit.casefold() not in label.casefold() + unit.casefold():
        told = f"{name} is headed {unit}, but its cells say {typed.unit}. Nothing is converted."
        return column, Notice("units_disagree", f"{told} Correct whichever is wrong.", "warning")
    return _numbered_dates(column) or (column, None)


def with_its_errors(column: Column, typed: Typed) -> list[Column]:
    """Cells such as 2.5 ± 0.1 give two columns."""
    if typed.errors is None:
        return [column]
    return [
        column,
        Column(typed.errors, replace(column.axis, name=f"{column.axis.name} error".strip())),
    ]


def _stopwatch(column: Column) -> Meant | None:
    """A clock of two parts that starts near zero may well count minutes and seconds."""
    if np.nanmin(column.values) >= np.timedelta64(2, "h"):
        return None
    message = (
        f"Times such as 1:30 in {column.axis.name or 'the table'} were read as hours and minutes. "
        "If they are minutes and seconds, add (mm:ss) to the column's name."
    )
    return _past_midnight(column)[0], Notice("clock_assumed", message, "warning")


def _four_parts(typed: Typed, name: str) -> Meant:
    assert typed.four_parts
    ways = ["d:hh:mm:ss", "hh:mm:ss:cc"]
    in_days = np.array_equal(typed.values, typed.four_parts[0], equal_nan=True)
    taken, other = ways if in_days else ways[::-1]
    message = (
        f"Times such as 1:02:03:04 in {name or 'the table'} may begin with days or end in "
        f"hundredths. They were read as {taken}. If that is wrong, add ({other}) to the column's "
        "name."
    )
    return Column(typed.values, Axis(name)), Notice("clock_assumed", message, "warning")


def _past_midnight(column: Column) -> Meant:
    """Times of day that run on through midnight, or round a smaller dial, keep counting."""
    known = np.flatnonzero(~np.isnat(column.values))
    hours = column.values[known] / np.timedelta64(1, "h")
    steps = np.diff(hours)
    for period, first, passed in _DIALS:
        wraps = steps < -period / 2
        on_dial = wraps.any() and first <= hours.min() and hours.max() < first + period
        if not on_dial or (steps[~wraps] < 0).any():
            continue
        # Runs of a stopwatch start again where they began, and a dial goes on at its pace.
        paced = (steps[wraps] + period).max() <= 2 * steps.max() and hours[0] > hours.min()
        if period == 24 or paced:
            values = column.values.copy()
            values[known[1:]] += (period * np.cumsum(wraps)).astype("m8[h]")
            message = f"{column.axis.name or 'The time'} passes {passed}."
            return Column(values, column.axis), Notice("past_midnight", message)
    return column, None


def _numbered_dates(column: Column) -> Meant | None:
    """Under a name that says date, 20240131 is one, and so is a spreadsheet's day 45322."""
    name = column.axis.name
    if not _DATE_NAME.search(name) or not (known := np.isfinite(column.values)).any():
        return None
    values = column.values[known]
    dates = np.full(len(known), "NaT", "M8[us]")
    # Hours, minutes and seconds may follow the day.
    scale = next((s for s in (1, 10**2, 10**4, 10**6) if 1.7e7 < values.min() / s < 2.3e7), None)
    if scale and values.max() < 2.3e7 * scale and not (values % 1).any():
        day, clock = np.divmod(values.astype(np.int64) * (10**6 // scale), 10**6)
        hour, minute, second = clock // 10000, clock // 100 % 100, clock % 100
        month = np.where((hour <= 24) & (minute < 60), day // 100 % 100, 0)
        seconds = (3600 * hour + 60 * minute + second).astype("m8[s]")
        dates[known] = calendar_dates(day // 10000, month, day % 100) + seconds
        return None if np.isnat(dates[known]).any() else (Column(dates, Axis(name)), None)
    if (
        _SERIAL_NAME.fullmatch(name)
        and not column.axis.unit
        and values.min() > 25000
        and values.max() < 51000
    ):
        dates[known] = _SPREADSHEET_EPOCH + np.round(values * 86400e3).astype("m8[ms]")
        message = f"The numbers in {name} were read as a spreadsheet's dates."
        return Column(dates, Axis(name)), Notice("serial_dates", message)
    return None
