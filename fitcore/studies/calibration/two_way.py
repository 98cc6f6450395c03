"""A lookup table for a fit in two variables, read by bilinear interpolation."""

import numbers
import textwrap
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.errors import InputError
from fitcore.export.dialects import c_dialect
from fitcore.figures.coverage import covered
from fitcore.models.fit import Fit
from fitcore.notices import Notice
from fitcore.results.columns import data_facts
from fitcore.results.description import USUAL_LEVEL, Description, Grid, Headline, Precise
from fitcore.results.result import Result

MAX_SIDE = 513
USUAL_SIDE = 17
# The error is checked at so many steps along each variable, and at least twice in each cell.
_CHECKED_STEPS = 256
# The errors along the two variables may cancel, so a table is tried once their sum is this near.
_WORTH_TRYING = 4
# In C, a variable must be known to this share of a step.
_FINEST_PLACE = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class TwoWayTable(Result):
    """`z[i, j]` is the fit at `x[i]` of the first variable and `y[j]` of the second.

    Interpolation misses the fit by up to `worst_error`. Entries that are not `covered` by data are
    extrapolated.
    """

    x: Floats
    y: Floats
    z: Floats
    worst_error: float
    covered: Mask
    fit: Fit

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        if self.covered.all():
            return ()
        message = (
            f"{np.count_nonzero(~self.covered):,} of the {self.z.size:,} entries lie where there "
            "are no data. They hold only if the model still does there."
        )
        return (Notice("entries_extrapolated", message, "warning"),)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        data = self.fit.data
        corner = "\\".join(axis.label.replace("\\", "/") for axis in data.axes.values())
        headers = [corner, *(f"{value:.15g}" for value in self.y)]
        rows = [
            [Precise.beside(x, (self.x[1] - self.x[0]) / 1e3)]
            + [Precise.beside(z, self.worst_error) for z in row]
            for x, row in zip(self.x, self.z, strict=True)
        ]
        unit = data.y_axis.unit
        worst = f"{self.worst_error:.3g} {unit}".rstrip()
        return Description(
            f"Lookup table of {len(self.x):,} by {len(self.y):,} entries",
            data_facts(data),
            [Grid("entries", data.y_axis.label, headers, rows)],
            self.notices,
            values={"worst_error": self.worst_error},
            headlines=[Headline("Worst error", self.worst_error, worst, unit, note="interpolated")],
            charts=self.fit.describe(level).charts[:1],
        )

    def as_c(self, float32: bool = False) -> str:
        """A C function, model(x1, x2), that interpolates, and holds the edge values outside."""
        kind, literal = "float" if float32 else "double", c_dialect(float32).literal
        places = []
        for at, steps in enumerate((self.x, self.y), 1):
            last, (low, high) = len(steps) - 1, steps[[0, -1]].tolist()
            if (
                float32
                and np.spacing(np.float32(max(-low, high))) > _FINEST_PLACE * (high - low) / last
            ):
                raise InputError(
                    "float32 is too coarse for values so far from 0. Use full precision."
                )
            places.append(f"(x{at} - ({literal(low)}))*{literal(last / (high - low))}, {last}")
        rows = (textwrap.fill(", ".join(map(literal, row)), 88) for row in self.z.tolist())
        values = textwrap.indent(",\n".join(f"{{{row}}}" for row in rows), "    ")
        remarks = "".join(f"\n   {notice}" for notice in self.notices)
        return f"""\
/* Bilinear interpolation in this table misses the fit by up to {self.worst_error:.2g}.{remarks} */
static const {kind} table[{len(self.x)}][{len(self.y)}] = {{
{values}
}};

static long cell({kind} place, long last, {kind} *share)
{{
    const long at = !(place > 0) ? 0 : place >= last ? last - 1 : (long)place;
    *share = !(place > 0) ? 0 : place >= last ? 1 : place - ({kind})at;
    return at;
}}

{kind} model({kind} x1, {kind} x2)
{{
    {kind} s, t;
    const long i = cell({places[0]}, &s);
    const long j = cell({places[1]}, &t);
    const {kind} low = table[i][j] + t*(table[i][j + 1] - table[i][j]);
    const {kind} high = table[i + 1][j] + t*(table[i + 1][j + 1] - table[i + 1][j]);
    return low + s*(high - low);
}}
"""


def two_way_table(fit: Fit, entries: Any = None, tolerance: float | None = None) -> TwoWayTable:
    """`entries` is one count for both variables, or a pair. A `tolerance` sets them instead."""
    for name, values in fit.data.variables.items():
        if values.min() == values.max():
            raise InputError(f"{fit.data.axes[name].name} is constant, so it cannot be tabulated.")
    x, y, z, error = _tabulated(
        fit, _sides(entries) if tolerance is None else _within(fit, tolerance)
    )
    first, second = fit.data.variables.values()
    down, across = np.meshgrid(x, y, indexing="ij")
    return TwoWayTable(x, y, z, error, covered((first, second), (down, across)), fit)


def _sides(entries: Any) -> list[int]:
    sides = entries if isinstance(entries, list | tuple) else [entries or USUAL_SIDE] * 2
    whole = all(isinstance(n, numbers.Integral) and 2 <= int(n) <= MAX_SIDE for n in sides)
    if len(sides) != 2 or not whole or entries == 0:
        raise InputError(
            f"A two-way table cannot have {entries!r} entries. Give 2 to {MAX_SIDE} for each "
            "variable, as one number or a pair."
        )
    return [int(side) for side in sides]


def _within(fit: Fit, tolerance: float) -> list[int]:
    """Halves the steps of the variable that gains more by it, and then trims each side."""

    def error(sides: list[int]) -> float:
        return _tabulated(fit, sides)[-1]

    def along(at: int) -> float:
        return error([side if each == at else MAX_SIDE for each, side in enumerate(sides)])

    sides = [2, 2]
    errors = [along(0), along(1)]
    while sum(errors) > _WORTH_TRYING * tolerance or error(sides) > tolerance:
        at = int(np.argmax(errors))
        if sides[at] == MAX_SIDE:
            raise InputError(
                f"Even {MAX_SIDE} entries along a side miss the fit by {error(sides):.3g}. Widen "
                "the tolerance. A surface with a jump cannot be interpolated."
            )
        sides[at] = 2 * sides[at] - 1
        errors[at] = along(at)
    for at in (0, 1):

        def will_do(side: int, at: int = at) -> bool:
            return error([*sides[:at], side, *sides[at + 1 :]]) <= tolerance

        sides[at] = bisect_left(range(sides[at]), True, sides[at] // 2 + 1, key=will_do)
    return sides


def _tabulated(fit: Fit, sides: list[int]) -> tuple[Floats, Floats, Floats, float]:
    strides = [2 * -(-_CHECKED_STEPS // 2 // (side - 1)) for side in sides]
    x, y = (
        np.linspace(values.min(), values.max(), stride * (side - 1) + 1)
        for values, stride, side in zip(fit.data.variables.values(), strides, sides, strict=True)
    )
    fine = fit.predict(dict(zip(fit.data.variables, (x[:, None], y), strict=True)))
    if not np.isfinite(fine).all():
        i, j = np.argwhere(~np.isfinite(fine))[0]
        raise InputError(
            f"The fit is not finite at ({x[i]:g}, {y[j]:g}), so it cannot be tabulated. Fit a "
            "range without that place."
        )
    between = z = fine[:: strides[0], :: strides[1]]
    for stride in strides:
        shares = np.arange(stride)[:, None] / stride
        inner = between[:-1, None] + shares * np.diff(between, axis=0)[:, None]
        between = np.vstack([inner.reshape(-1, between.shape[1]), between[-1]]).T
    return x[:: strides[0]], y[:: strides[1]], z.copy(), float(np.abs(between - fine).max())
