"""Numbers and dates as users type them into a box."""

import math
import re

import numpy as np

from fitcore.axis import Axis
from fitcore.errors import InputError
from fitcore.formula import evaluate_expression


def read_number(text: str, what: str, axis: Axis | None = None) -> float | None:
    """A number such as 1e-9, 2*pi or 43%, or a date if `axis` holds dates. None if blank."""
    text = text.strip()
    if not text:
        return None
    dated = axis is not None and axis.origin is not None
    try:
        if axis is not None and dated:
            # No formulas here, or 3/4/2024 would be a division.
            is_date = re.match(r"\d{4}(-|$)", text)
            value = float(axis.numbers(np.array([np.datetime64(text)]))[0] if is_date else text)
        elif text.endswith("%"):
            value = float(evaluate_expression(text[:-1], {})) / 100
        else:
            value = float(evaluate_expression(text, {}))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        wanted = (
            "a date such as 2024-03-31 or 2024-03-31 14:05" if dated else "a number such as 2.5"
        )
        raise InputError(f'{what} cannot be "{text[:40]}". Type {wanted}.')
    return value


def write_number(value: float, axis: Axis | None = None, digits: int = 6) -> str:
    """The inverse of `read_number`, to this many significant digits."""
    if not math.isfinite(value):
        return "–"
    if axis is not None and axis.origin:
        moment = axis.dates(np.array([value]))[0].astype("M8[ms]" if axis.unit == "s" else "M8[s]")
        return str(np.datetime_as_string(moment, unit="auto")).replace("T", " ")
    if axis is not None and axis.percent:
        return f"{100 * value:.{digits}g}%"
    return f"{value:.{digits}g}"
