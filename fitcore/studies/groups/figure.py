"""Groups in one chart or as small multiples, and one parameter across them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.doses import is_dilution_series
from fitcore.figures.base import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    Figure,
    Trace,
    axis_layout,
    band,
    line,
    literal,
    make_figure,
    markers,
    placed,
    translucent,
    wrapped,
)
from fitcore.figures.curves import Function, curve_grid, y_axis_around
from fitcore.figures.ranges import with_ranges
from fitcore.figures.replicates import EVERY_POINT, ZeroDose, replicate_options, replicate_points
from fitcore.figures.thinning import MAX_DRAWN
from fitcore.results.description import Chart, Option

FEW = 6
"""So many groups can be told apart by colour and symbol in one chart."""
PANELS = 12
_COLUMNS = 3
_PANEL_POINTS = 400
_TITLE_WIDTH = 26
_COLOURS = (BLUE, *PALETTE)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star")


@dataclass(frozen=True)
class Drawn:
    """One group: its points in one variable, and its curve and confidence band if it has them."""

    label: str
    data: Dataset | None
    function: Function | None = None
    band: Callable[[Floats], tuple[Floats, Floats]] | None = None

    def residuals(self) -> Drawn:
        """What its curve leaves of its points, about a line at 0."""
        if self.data is None or self.function is None:
            return Drawn(self.label, None)
        axis = replace(self.data.y_axis, name="Residual", origin=None)
        left = self.data.y - self.function(self.data.x)
        return Drawn(
            self.label, replace(self.data, y=left, y_axis=axis, left_out=()), np.zeros_like
        )


def groups_chart(count: int, drawn: Callable[[int], Drawn]) -> Chart:
    """`drawn` gives a group by its position."""
    some = [data for at in range(min(count, PANELS)) if (data := drawn(at).data) is not None]
    alike = len({(data.x_axis.label, data.y_axis.unit) for data in some}) == 1
    logs = 2 * sum(map(is_dilution_series, some)) > len(some)
    sheets = range(1, -(-count // PANELS) + 1)
    options = [Option("log_x", "Log x", logs), Option("log_y", "Log y")]
    options.append(Option("residual_plot", "Residuals"))
    if count <= FEW and alike:
        options += [Option("confidence", "Confidence bands"), Option("panels", "Apart")]
    elif alike:
        options.append(Option("common", "Common axes", True))
    options += replicate_options(some) if some else []
    options += [Option("sheet", "Sheet", 1, sheets)] * (len(sheets) > 1)
    panels = count > FEW or not alike
    draw = partial(groups_figure, count, drawn, log_x=logs, panels=panels, common=alike)
    return Chart("curves", "Each curve and its fit", draw, options)


def groups_figure(
    count: int,
    drawn: Callable[[int], Drawn],
    *,
    panels: bool,
    common: bool,
    log_x: bool,
    log_y: bool = False,
    confidence: bool = False,
    residual_plot: bool = False,
    points: str = EVERY_POINT,
    sheet: int = 1,
) -> Figure:
    """With `panels`, a sheet has one for each of `PANELS` curves. Sheets count from 1."""
    groups = [drawn(at) for at in range(count)[(sheet - 1) * PANELS : sheet * PANELS]]
    if residual_plot:
        groups, log_y = [group.residuals() for group in groups], False
    curves = [group.data for group in groups if group.data is not None]
    if not curves:
        return _small_multiples(groups, None, False, False, False)
    log_x, log_y = log_x and not curves[0].x_axis.origin, log_y and not curves[0].y_axis.origin
    traces_of = partial(_traces, points=points, confidence=confidence, log_x=log_x, log_y=log_y)
    if panels:
        return _small_multiples(groups, traces_of, common, log_x, log_y)
    zero, traces = ZeroDose(curves, log_x), list[Trace]()
    for group, colour, symbol in zip(groups, _COLOURS, _SYMBOLS, strict=False):
        traces += traces_of(group, zero, (colour, colour), symbol, MAX_DRAWN // len(groups))
    xaxis, yaxis = _axes(curves, traces, zero, log_x, log_y)
    return make_figure(traces, height=440, xaxis=xaxis, yaxis=yaxis, shapes=zero.marks())


def _traces(
    group: Drawn,
    zero: ZeroDose,
    colours: tuple[str, str],
    symbol: str,
    most: int,
    *,
    points: str,
    confidence: bool,
    log_x: bool,
    log_y: bool,
) -> list[Trace]:
    if (data := group.data) is None:
        return []
    more = {"symbol": symbol, "most": most, "log_x": log_x, "log_y": log_y}
    traces = zero.moved([replicate_points(data, points, group.label, colours[0], **more)])
    if group.function:
        x = curve_grid(group.function, data, log_x=log_x)
        across, y = placed(data.x_axis, x), placed(data.y_axis, group.function(x))
        curve = line(across, y, group.label, colours[1], showlegend=False)
        traces += [curve, *zero.level(curve, group.function)]
        if confidence and group.band:
            lower, upper = (placed(data.y_axis, end) for end in group.band(x))
            edges = band(across, lower, upper, group.label, translucent(colours[1], 0.18))
            traces = [*(edge | {"showlegend": False} for edge in edges), *traces]
    return [trace | {"legendgroup": literal(group.label)} for trace in traces]


def _axes(
    curves: Sequence[Dataset], traces: Sequence[Trace], zero: ZeroDose, log_x: bool, log_y: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    first = curves[0]
    x, y = (np.concatenate([getattr(data, side) for data in curves]) for side in "xy")
    named = len({data.y_axis.name for data in curves}) == 1
    y_axis = first.y_axis if named else replace(first.y_axis, name="y")
    whole = Dataset({"x": x}, y, {"x": first.x_axis}, y_axis)
    xaxis = axis_layout(first.x_axis, log=log_x, over=x) | zero.ticks
    return xaxis, y_axis_around(whole, traces, log=log_y)


def _small_multiples(
    groups: Sequence[Drawn], traces_of: Any, common: bool, log_x: bool, log_y: bool
) -> Figure:
    columns = min(_COLUMNS, len(groups)) or 1
    rows = -(-len(groups) // columns) or 1
    traces: list[Trace] = []
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    panels = _panels(groups, traces_of, common, log_x, log_y)
    for place, (group, (own, axes, zero)) in enumerate(zip(groups, panels, strict=True)):
        number = str(place + 1) if place else ""
        traces += [trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for trace in own]
        outer = {"x": place + columns >= len(groups), "y": place % columns == 0}
        for (side, titled), axis in zip(outer.items(), axes, strict=True):
            layout[f"{side}axis{number}"] = axis | {"nticks": 5} | ({} if titled else {"title": {}})
        layout["shapes"] += zero.marks(f"x{number}", f"y{number} domain")
        where = {"xref": f"x{number} domain", "yref": f"y{number} domain", "x": 0.5, "y": 1}
        title = wrapped(group.label, _TITLE_WIDTH)
        layout["annotations"].append(
            where | {"text": title, "yanchor": "bottom", "showarrow": False}
        )
    grid = {"rows": rows, "columns": columns, "pattern": "independent", "xgap": 0.2, "ygap": 0.35}
    return make_figure(traces, grid=grid, height=90 + 190 * rows, showlegend=False, **layout)


def _panels(
    groups: Sequence[Drawn], traces_of: Any, common: bool, log_x: bool, log_y: bool
) -> Iterator[tuple[list[Trace], Sequence[dict[str, Any]], ZeroDose]]:
    curves = [group.data for group in groups if group.data is not None]
    zeros = [ZeroDose(curves if common or not g.data else [g.data], log_x) for g in groups]
    traces: list[list[Trace]] = [
        traces_of(g, zero, (BLUE if g.function else GREY, ORANGE), "circle", _PANEL_POINTS)
        if g.data
        else []
        for g, zero in zip(groups, zeros, strict=True)
    ]
    every = [trace for own in traces for trace in own]
    for trace in every:
        trace.get("marker", {})["size"] = 4
    shared: Sequence[dict[str, Any]] = axis_layout(""), axis_layout("")
    if common:
        xaxis, yaxis = _axes(curves, every, zeros[0], log_x, log_y)
        shared = tuple(with_ranges({"xaxis": xaxis, "yaxis": yaxis}, every).values())
    for group, own, zero in zip(groups, traces, zeros, strict=True):
        axes = shared if common or not group.data else _axes([group.data], own, zero, log_x, log_y)
        yield own or [markers([], [], "No data")], axes, zero


def parameter_figure(batch: Any, parameter: str, across: str = "Curve") -> Figure:
    """A parameter with its standard error against the labels, as numbers where they all are."""
    try:
        places, kind = np.array(batch.labels, dtype=float), "linear"
    except (TypeError, ValueError):
        places, kind = [literal(label) for label in batch.labels], "category"  # type: ignore[assignment]
    bars = {"array": np.nan_to_num(batch.interval_stderr[parameter]), "thickness": 1, "width": 3}
    return make_figure(
        [markers(places, batch.params[parameter], parameter, error_y=bars)],
        xaxis=axis_layout(across, type=kind),
        yaxis=axis_layout(parameter),
        showlegend=False,
    )
