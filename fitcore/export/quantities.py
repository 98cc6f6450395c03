"""The table of the quantities that a user derives from a fit's parameters."""

from collections.abc import Mapping

from fitcore.export.description import USUAL_LEVEL, Cell, Grid, Precise, interval_headers
from fitcore.results.display import Estimated
from fitcore.results.quantity import derive


def derived_grid(
    result: Estimated, formulas: Mapping[str, str], level: float = USUAL_LEVEL
) -> Grid:
    rows: list[list[Cell]] = []
    for name, formula in formulas.items():
        found = derive(result, formula, level)
        value, *ends = (
            Precise.beside(v, found.stderr) for v in (found.value, found.lower, found.upper)
        )
        rows.append(
            [
                name if name == formula else f"{name} = {formula}",
                value,
                Precise.to(3, found.stderr),
                *ends,
            ]
        )
    headers = ("Quantity", "Value", "Std. error", *interval_headers(level))
    return Grid("derived", "Derived quantities", headers, rows)
