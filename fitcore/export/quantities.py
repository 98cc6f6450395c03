"""The table of the quantities that a user derives from a fit's parameters."""

from collections.abc import Mapping

from fitcore.export.description import Cell, Grid, Precise
from fitcore.results.display import Estimated
from fitcore.results.quantity import derive


def derived_grid(result: Estimated, formulas: Mapping[str, str]) -> Grid:
    rows: list[list[Cell]] = []
    for name, formula in formulas.items():
        found = derive(result, formula)
        value, *ends = (
            Precise.beside(v, found.stderr) for v in (found.value, found.lower, found.upper)
        )
        rows.append(
            [name if name == formula else f"{name} = {formula}", value, found.stderr, *ends]
        )
    headers = ("Quantity", "Value", "Std. error", "95% from", "95% to")
    return Grid("derived", "Derived quantities", headers, rows)
