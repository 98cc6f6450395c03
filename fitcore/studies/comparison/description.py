"""The description of several fits side by side."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

from fitcore.models.estimated import Estimated
from fitcore.notices import listed
from fitcore.results.description import Cell, Chart, Description, Grid, Headline, Precise
from fitcore.studies.comparison.figure import comparison_figure, drawn_fits

if TYPE_CHECKING:
    from fitcore.studies.comparison.compare import Comparison, FTest

_SIGNIFICANT = 0.05
_HOW_TO_READ = "Lower AICc is better. A difference under 2 is a tie; over 10 is decisive."


def describe_comparison(comparison: Comparison) -> Description:
    several = len({standing.group for standing in comparison.standings.values()}) > 1
    headers = ["Fit", "Points", "Parameters", "RMSE", "R²", "AICc", "ΔAICc", "Weight", "Set"]
    headers = headers[: 5 + 3 * bool(comparison.standings) + several]
    rows = [_row(name, fit, comparison)[: len(headers)] for name, fit in comparison.fits.items()]
    # A system's RMSE leaves out the weights that it estimated itself.
    weighted = listed(
        name
        for name, fit in comparison.fits.items()
        if fit.estimate.inverse_sigma is not None and fit.rmse == fit.estimate.rmse
    )
    reading = _HOW_TO_READ * bool(comparison.standings)
    reading += f" RMSE is weighted by the errors in {weighted}." * bool(weighted)
    grids = [Grid("fits", "Fits", headers, rows, caption=reading.strip())]
    by_f = [test for test in comparison.tests if test.delta_chi_square is None]
    by_chi_square = [test for test in comparison.tests if test.delta_chi_square is not None]
    grids += [_test_grid(tests) for tests in (by_f, by_chi_square) if tests]
    used = ["the extra-sum-of-squares F-test"] * bool(by_f or not by_chi_square)
    used += ["the difference in χ², where the errors are absolute"] * bool(by_chi_square)
    method = (
        "Fits to the same points were ranked by the corrected Akaike information criterion. Nested "
        f"models were also compared by {' or '.join(used)}, at p < {_SIGNIFICANT}."
    )
    facts = [("Lowest AICc", comparison.best)] if comparison.best else []
    drawn = drawn_fits(comparison.fits)
    hidden = listed(name for name in comparison.fits if name not in drawn)
    caption = f"Not on this chart, because they failed or their axes differ: {hidden}." * bool(
        hidden
    )
    chart = Chart("fits", "The fits", partial(comparison_figure, drawn), caption=caption)
    remark, headlines = "", []
    if best := comparison.best:
        ties = listed(name for name in comparison.tied if name != best)
        remark = f"{best} has the lowest AICc{f', but {ties} cannot be told from it' * bool(ties)}."
        weight = comparison.standings[best].weight
        headlines.append(Headline(f"Akaike weight of {best}", weight, f"{weight:.3g}"))
    return Description(
        "Comparison of fits",
        facts,
        grids,
        comparison.notices,
        {"best": comparison.best},
        method if comparison.standings else "",
        headlines=headlines,
        remark=remark,
        charts=[chart] * bool(drawn),
    )


def _test_grid(tests: list[FTest]) -> Grid:
    """Of tests of one kind."""
    by_f = tests[0].delta_chi_square is None
    rows: list[list[Cell]] = [
        [
            test.simpler,
            test.fuller,
            Precise.to(4, test.f if test.delta_chi_square is None else test.delta_chi_square),
            test.extra_dof,
            *[test.dof] * by_f,
            Precise.beside(test.p, test.p, fewest=2),
            test.fuller if test.p < _SIGNIFICANT else test.simpler,
        ]
        for test in tests
    ]
    middle = (
        ("F", "Extra parameters", "Degrees of freedom") if by_f else ("Δχ²", "Extra parameters")
    )
    key, kind = ("f_tests", "F-tests") if by_f else ("chi_square_tests", "χ² tests")
    headers = ("Simpler", "Fuller", *middle, "p", "Keep")
    caption = "A small p says that the extra parameters are worth having."
    return Grid(key, f"{kind} of nested models", headers, rows, caption=caption)


def _row(name: str, fit: Estimated, comparison: Comparison) -> list[Cell]:
    row: list[Cell] = [name, fit.estimate.n, fit.estimate.fitted_count]
    if fit.failed:
        return row + [None] * 6
    r_squared = getattr(fit, "r_squared", math.nan)
    row += [Precise.to(4, fit.rmse), Precise.share(r_squared)]
    if not (standing := comparison.standings.get(name)):
        return row + [None] * 4
    criteria = (Precise.criterion(v) for v in (standing.aicc, standing.delta_aicc))
    weight = Precise.beside(standing.weight, 1, fewest=2)
    return [*row, *criteria, weight, standing.group]
