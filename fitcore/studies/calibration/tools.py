"""For calibrations: the lowest degree within a tolerance, lookup tables, and an export's error."""

import math
import numbers
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import make_dataset
from fitcore.errors import InputError, require_type
from fitcore.export.code import checked_equation
from fitcore.models.estimated import require_kind
from fitcore.models.fit import Fit
from fitcore.models.polynomial.fitting import checked_degree, fit_polynomial, single_variable
from fitcore.notices import Notice
from fitcore.progress import Progress, silent
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.results.result import Result
from fitcore.sampling import strided_rows
from fitcore.studies.calibration.description import describe_lookup, describe_within
from fitcore.studies.calibration.two_way import two_way_table

MAX_ENTRIES = 2**16 + 1
_USUAL_ENTRIES = 33
# The error is checked at so many points in all, and at least so many between two entries.
_CHECKED_POINTS, _FEWEST_STEPS = 2**14, 8


@dataclass(frozen=True, eq=False, repr=False)
class DegreeWithin(Result):
    """`max_errors` gives the largest residual of each degree up to `best_degree`."""

    tolerance: float
    best_degree: int
    max_errors: dict[int, float]
    fit: Fit
    minimax: bool = False

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return self.fit.notices

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_within(self, level)


def lowest_degree(
    x: Any,
    y: Any = None,
    *,
    tolerance: float,
    max_degree: int = 20,
    intercept: bool = True,
    minimax: bool = False,
    progress: Progress = silent,
) -> DegreeWithin:
    """The lowest least-squares or `minimax` polynomial that keeps within `tolerance` of each point.

    A degree that must pass through every point proves nothing, and is not tried.
    """
    require_type(intercept, int | np.bool_, "intercept", "True or False")
    _check_tolerance(tolerance)
    data = single_variable(make_dataset(x, y))
    highest = min(checked_degree(max_degree, "The highest degree"), len(data) - 1 - intercept)
    errors: dict[int, float] = {}
    for degree in range(not intercept, highest + 1):
        progress(degree / (highest + 1))
        fit = fit_polynomial(data, degree=degree, intercept=intercept, minimax=minimax)
        errors[degree] = float(np.abs(fit.residuals).max())
        if errors[degree] <= tolerance:
            return DegreeWithin(tolerance, degree, errors, fit, bool(minimax))
    if not errors:
        raise InputError("There is no degree to try. Add points, or raise the highest degree.")
    closest = min(errors, key=errors.__getitem__)
    raise InputError(
        f"No degree up to {highest} keeps within {tolerance:g}. The closest is degree {closest}, "
        f"which misses by up to {errors[closest]:.3g}. Widen the tolerance, narrow the range or "
        "look for outliers."
    )


@dataclass(frozen=True, eq=False, repr=False)
class LookupTable(Result):
    """The curve at evenly spaced x. Straight lines between them miss it by up to `worst_error`."""

    x: Floats
    y: Floats
    worst_error: float
    fit: Fit
    notices: tuple[Notice, ...] = ()

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_lookup(self, level)


def lookup_table(fit: Fit, entries: Any = None, *, tolerance: float | None = None) -> Any:
    """A table over the data range: of `entries` rows (33), or as short as `tolerance` allows.

    A fit in two variables gives a `TwoWayTable`, and takes a pair of `entries`.
    """
    require_kind(fit, Fit, "A lookup table")
    if fit.failed or len(fit.curve.variables) > 2:
        raise InputError("A lookup table needs a fit that succeeded, with one variable or two.")
    if tolerance is not None:
        if entries is not None:
            raise InputError("Give the number of entries or a tolerance, not both.")
        _check_tolerance(tolerance)
    if len(fit.curve.variables) == 2:
        return two_way_table(fit, entries, tolerance)
    fit.data.require_spread()
    if tolerance is None:
        entries = _USUAL_ENTRIES if entries is None else entries
        if not (isinstance(entries, numbers.Integral) and 2 <= int(entries) <= MAX_ENTRIES):
            raise InputError(f"A table cannot have {entries!r} entries. Give 2 to {MAX_ENTRIES:,}.")
        return _tabulated(fit, int(entries))
    too_few, table = 1, _tabulated(fit, 2)
    while table.worst_error > tolerance:
        if len(table.x) == MAX_ENTRIES:
            raise InputError(
                f"Even {MAX_ENTRIES:,} entries miss the curve by {table.worst_error:.3g}. "
                "Widen the tolerance. A curve with a jump cannot be interpolated."
            )
        too_few, table = len(table.x), _tabulated(fit, 2 * len(table.x) - 1)
    fewest = bisect_left(
        range(len(table.x)),
        True,
        too_few + 1,
        key=lambda entries: _tabulated(fit, entries).worst_error <= tolerance,
    )
    return table if fewest == len(table.x) else _tabulated(fit, fewest)


def _tabulated(fit: Fit, entries: int) -> LookupTable:
    x = np.linspace(*fit.data.x_range, entries)
    steps = _FEWEST_STEPS * math.ceil(_CHECKED_POINTS / _FEWEST_STEPS / (entries - 1))
    # The data's own x find a peak that is narrower than these steps.
    between = np.append(
        np.linspace(*fit.data.x_range, steps * (entries - 1) + 1),
        fit.data.x[strided_rows(len(fit.data), _CHECKED_POINTS)],
    )
    y, curve = fit.predict(x), fit.predict(between)
    if not np.isfinite(curve).all():
        raise InputError(
            f"The curve is not finite at {between[~np.isfinite(curve)][0]:g}, so it cannot be "
            "tabulated. Fit a range without that point."
        )
    return LookupTable(x, y, float(np.abs(np.interp(between, x, y) - curve).max()), fit)


def export_error(
    fit: Fit,
    language: str,
    *,
    digits: int | None = None,
    float32: bool = False,
    form: str | None = None,
) -> float:
    """How far that export strays from the fitted curve over the data range, in units of y."""
    require_kind(fit, Fit, "An export")
    fit = getattr(fit, "as_formula", fit)
    return checked_equation(fit, str(language).lower(), digits, float32, form).worst_error


def _check_tolerance(tolerance: Any) -> None:
    if not (isinstance(tolerance, numbers.Real) and 0 < float(tolerance) < math.inf):
        raise InputError(f"The tolerance is {tolerance!r}. Give a number above 0, in units of y.")
