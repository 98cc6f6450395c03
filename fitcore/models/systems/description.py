"""The description of a fit of several lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.models.description import PARAMETERS, _log_axes, describe_fit, fitted_points
from fitcore.models.systems.figure import system_figure
from fitcore.models.systems.named import named_system
from fitcore.models.systems.responses import response_of
from fitcore.models.systems.system import RESPONSE
from fitcore.models.systems.trajectory import Trajectory
from fitcore.results.columns import axis_column
from fitcore.results.description import (
    Cell,
    Chart,
    Description,
    Grid,
    Option,
    Precise,
    by_header,
    percent,
    with_meanings,
)

if TYPE_CHECKING:
    from fitcore.models.systems.result import SystemFit

_CURVE_POINTS = 501


def describe_system(fit: SystemFit, level: float) -> Description:
    system, lines = fit.system, "; ".join(fit.equations)
    base, has_curves = describe_fit(fit, level), len(fit.data.variables.keys() - {RESPONSE}) == 1  # type: ignore[arg-type]
    columns = {**fit.data.axes, **{name: each.y_axis for name, each in fit.measured.items()}}
    facts = [("Model", lines), *(fact for fact in base.facts if fact[0] in ("Data", "Search"))]
    facts += [(name, axis.label) for name, axis in columns.items() if axis.label != name]
    described = replace(base, facts=facts, values={**base.values, "equations": fit.equations})
    if has_curves:
        draw, options = partial(system_figure, fit, level=level), [*_options(fit, level)]
        main = Chart(
            "fit", "The data with the fitted curves", draw, [*options, *_log_axes(fit.data)]
        )
        diagnostics = (chart for chart in base.charts if chart.tab == "Diagnostics")
        described = replace(described, charts=[main, *diagnostics])
    if base.failed:
        return described
    described = replace(described, values={**described.values, "rmse": fit.rmse})
    named, several = named_system(system.equations.text), len(fit.measured) > 1
    described = replace(
        described,
        title=named.name if named else "Differential equations" if system.states else "Joint fit",
        grids=[*described.grids, *[_columns_grid(fit)] * several],
        # The RMSE of several columns is in no one unit.
        headlines=[
            h for h in base.headlines if h.label in fit.params or not several or "R²" in h.label
        ],
        method=_method(fit, base.method.replace(" ".join(fit.formula.text.split()), lines)),
        equation=lambda: system.latex,
        points=partial(_points, fit, level),
        sheets={"Curves": partial(_curves, fit, level)} if has_curves else {},
    )
    return with_meanings(described, named.meanings) if named else described


def _options(fit: SystemFit, level: float) -> Iterator[Option]:
    if not fit.failed:
        hint = f"Each band shows where the true curve lies, with {percent(level)} confidence."
        yield Option("confidence", "Confidence bands", True, hint=hint)
        hint = f"The prediction bands show where {percent(level)} of new measurements should fall."
        yield Option("prediction", "Prediction bands", hint=hint)
    if len(fit.curves) > len(fit.measured):
        yield Option("hidden", "Unmeasured states", True)


def _method(fit: SystemFit, sentence: str) -> str:
    if fit.own_noises:
        sentence += " Each measured column was weighted by its own estimated variance."
    if isinstance(fit.curve, Trajectory):
        tolerance = f"{fit.curve.tolerance:g}"
        sentence += (
            f" The equations were integrated by LSODA at a relative tolerance of {tolerance}."
        )
    return sentence


def _columns_grid(fit: SystemFit) -> Grid:
    rows: list[list[Cell]] = []
    for at, (name, points) in enumerate(fit.measured.items()):
        squares = float(np.mean(fit.residuals[response_of(fit.data) == at] ** 2))
        share = Precise.share(1 - squares / points.y.var()) if np.ptp(points.y) else None
        rows.append([name, points.y_axis.label, len(points), Precise.to(4, squares**0.5), share])
    headers = ("Name", "Column", "Points", "RMSE", "R²")
    return Grid("columns", "Measured columns", headers, rows, PARAMETERS)


def _points(fit: SystemFit, level: float) -> dict[str, Any]:
    names = np.array(list(fit.measured), object)[response_of(fit.data)]
    columns = fitted_points(fit, level).items()  # type: ignore[arg-type]
    return by_header(
        ("Name", names) if header == RESPONSE else (header, x) for header, x in columns
    )


def _curves(fit: SystemFit, level: float) -> dict[str, Any]:
    """Every state and named part, with its bands, to draw from."""
    x = np.linspace(*fit.data.x_range, _CURVE_POINTS)
    columns = axis_column(fit.data.x_axis, x)
    for name in fit.names:
        columns.append((name, fit[name].predict(x)))
        ends = zip(("from", "to"), fit[name].interval(x, level=level), strict=True)
        columns += [(f"{name} {percent(level)} {end}", values) for end, values in ends]
    return by_header(columns)
