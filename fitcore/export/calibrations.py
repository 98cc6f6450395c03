"""The descriptions of calibration results, and a lookup table as C."""

import textwrap
from dataclasses import replace

import numpy as np

from fitcore.analysis.calibration import DegreeWithin, LookupTable
from fitcore.errors import InputError
from fitcore.export.description import Description, Grid, Precise, by_header, describe
from fitcore.export.dialects import c_dialect
from fitcore.export.fits import axis_column, data_facts, describe_fit


@describe.register
def describe_within(found: DegreeWithin, level: float) -> Description:
    base = describe_fit(found.fit, level)
    tried = Grid(
        "degrees", "Degrees tried", ("Degree", "Largest error"), [*found.max_errors.items()]
    )
    values = {"best_degree": found.best_degree, "max_error": found.max_errors[found.best_degree]}
    return replace(
        base,
        title=f"Lowest degree within {found.tolerance:g}: {found.best_degree}",
        grids=[tried, *base.grids],
        values={**values, **base.values},
    )


@describe.register
def describe_lookup(table: LookupTable, _level: float) -> Description:
    data = table.fit.data
    columns = by_header([*axis_column(data.x_axis, table.x), (data.y_axis.label, table.y)])
    shown = [
        (Precise.beside(x, (table.x[1] - table.x[0]) / 1e3), Precise.beside(y, table.worst_error))
        for x, y in zip(table.x, table.y, strict=True)
    ]
    return Description(
        f"Lookup table of {len(table.x):,} entries",
        [*data_facts(data), ("Worst error", f"{table.worst_error:.3g} with linear interpolation")],
        [Grid("entries", "Entries", list(columns)[-2:], shown)],
        values={"worst_error": table.worst_error},
        points=lambda: columns,
    )


def c_lookup(table: LookupTable, float32: bool = False) -> str:
    """A C function, model(x), that interpolates in the table and holds its end values outside."""
    kind, literal = "float" if float32 else "double", c_dialect(float32).literal
    last, (low, high) = len(table.x) - 1, table.x[[0, -1]].tolist()
    if float32 and np.spacing(np.float32(max(-low, high))) > 1e-3 * (high - low) / last:
        raise InputError("float32 is too coarse for x values so far from 0. Use full precision.")
    values = textwrap.indent(textwrap.fill(", ".join(map(literal, table.y.tolist())), 92), "    ")
    return f"""\
/* Linear interpolation in this table misses the fitted curve by up to {table.worst_error:.2g}. */
static const {kind} table[{last + 1}] = {{
{values}
}};

{kind} model({kind} x)
{{
    const {kind} place = (x - ({literal(low)}))*{literal(last / (high - low))};
    long at;
    if (!(place > 0)) return table[0];
    if (place >= {last}) return table[{last}];
    at = (long)place;
    return table[at] + (place - ({kind})at)*(table[at + 1] - table[at]);
}}
"""
