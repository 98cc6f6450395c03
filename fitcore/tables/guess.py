"""A first choice of x, y and errors, for the user to change."""

import re

import numpy as np

from fitcore.errors import InputError
from fitcore.tables.derived import counts_rows
from fitcore.tables.selection import Errors, Selection
from fitcore.tables.table import ROW_NUMBER, Column, Table

_ERROR_WORD = re.compile(
    r"(?<![a-z])(?:err(?:ors?)?|sigma|sd|se|sem|std|stdev|stddev|stderr"
    r"|standard deviation|unc(?:ertainty)?"
    r"|fehler|unsicherheit)(?![a-z])|σ|±|\+/-|误差|不确定度|标准差"
)
_BOOKKEEPING = re.compile(
    r"#|no\.?|nr\.?|id|index|idx|row|record|trial|run|obs|rownames|section|序号|编号", re.IGNORECASE
)
_GLANCE = 1000


def guess_selection(table: Table, x: str | None = None, y: str | None = None) -> Selection:
    """Guess whichever of x and y is not given, and the column of y's errors."""
    x, y = (None if name is None else _own_name(table, name) for name in (x, y))
    usable = [
        name
        for name, column in table.columns.items()
        if column.kind != "text" and _has_values(column)
    ]
    if not usable and y is None:
        raise InputError(
            "The table has no column of numbers. Check the separator and the decimal mark."
        )
    ranked = sorted(usable, key=lambda name: _drawbacks(table, name))
    if x is None:
        others = [name for name in ranked if name != y]
        measured = [name for name in others if not _is_error(name, usable)] or others
        if len(measured) < (2 if y is None else 1):
            x = ROW_NUMBER
        else:
            times = [name for name in measured if table.columns[name].kind != "number"]
            pair = sorted(measured[: 2 if y is None else 1], key=usable.index)
            x = (
                "x"
                if "x" in others
                else times[0]
                if times and times[0] in measured[:3]
                else pair[0]
            )
    if y is None:
        others = [name for name in ranked if name != x] or [x]
        y = "y" if "y" in others else min(others, key=lambda name: _drawbacks_as_y(table, name))
    return Selection({"x": x}, y, errors=_errors_of(table, y, x, usable))


def _own_name(table: Table, name: str) -> str:
    column = table.column(name)
    return next((own for own, other in table.columns.items() if other is column), ROW_NUMBER)


def _has_values(column: Column) -> bool:
    return bool((column.values == column.values).any())


def _drawbacks(table: Table, name: str) -> tuple[bool, ...]:
    column = table.columns[name]
    sample = column.values[:: len(table) // _GLANCE + 1]
    known = sample[sample == sample]
    return (
        len(table) > 1 and bool((known == known[:1]).all()) and len(table.columns) > 2,
        _is_error(name, table.names),
        bool(_BOOKKEEPING.fullmatch(name)) and (counts_rows(column) or name.lower() != "run"),
        10 * len(known) < len(sample),
    )


def _drawbacks_as_y(table: Table, name: str) -> tuple[bool, ...]:
    # A percentage beside counts was worked out from them, as the thing of interest.
    column = table.columns[name]
    return (
        column.kind != "number",
        *_drawbacks(table, name),
        not column.axis.percent or len(table.numeric_names) > 4,
    )


def _subject(name: str) -> str:
    return re.sub(r"[\W_]|\b(?:of|in)\b", "", _ERROR_WORD.sub("", name.lower()))


def _is_error(name: str, names: "list[str] | tuple[str, ...]") -> bool:
    if _ERROR_WORD.search(name.lower()):
        return True
    short = re.fullmatch(r"[dΔδsu][_ (]?(\w+)\)?|(\w+?)(?:err|error|sd|std)", name)
    return bool(short and (short[1] or short[2]) in names and (short[2] or len(short[1]) == 1))


def _errors_of(table: Table, y: str, x: str, usable: list[str]) -> Errors:
    """A column of errors that names y, or names nothing and follows it. All must be usable."""
    for name in usable:
        if name in (x, y) or table.columns[name].kind != "number" or not _is_error(name, usable):
            continue
        subject = _subject(name)
        short = re.sub(r"^[dΔδsu][_ (]?|\)|(?:err|error|sd|std)$", "", name)
        follows = y in usable and usable.index(name) == usable.index(y) + 1
        if (
            subject == _subject(y)
            or short == y
            or (subject in ("", "y") and (follows or len(usable) == 3))
        ):
            errors, measured = table.columns[name], table.column(y)
            known = errors.values[measured.values == measured.values]
            if (
                np.all(known > 0)
                and errors.axis.unit in ("", measured.axis.unit)
                and errors.axis.percent == measured.axis.percent
            ):
                return Errors("column", name)
    return Errors()
