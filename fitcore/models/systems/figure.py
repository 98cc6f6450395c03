"""Every state over its points, with its band. Very different sizes get their own panels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fitcore.arrays import Floats
from fitcore.axis import Axis
from fitcore.dataset import Dataset
from fitcore.figures.base import (
    BLUE,
    PALETTE,
    Figure,
    Trace,
    axis_layout,
    band,
    level_line,
    line,
    literal,
    make_figure,
    placed,
    translucent,
)
from fitcore.figures.curves import Function, curve_grid, y_axis_around
from fitcore.figures.fit import residual_axis
from fitcore.figures.points import data_points, left_out_points
from fitcore.figures.thinning import MAX_DRAWN
from fitcore.models.systems.responses import response_of

if TYPE_CHECKING:
    from fitcore.models.systems.result import SystemFit

_COLOURS = (BLUE, *PALETTE)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")
# A curve this many times smaller than another would lie flat on the axis beside it.
_SMALLER = 12.0
_MOST_PANELS = 4
_PANEL, _RESIDUALS, _GAP, _AROUND = 190, 75, 24, 100
_BAND_OPACITY = {"prediction": 0.08, "confidence": 0.22}


@dataclass(frozen=True, eq=False)
class _Series:
    name: str
    points: Dataset | None
    size: float
    traces: list[Trace]


def system_figure(
    fit: SystemFit,
    *,
    confidence: bool = True,
    prediction: bool = False,
    hidden: bool = True,
    level: float = 0.95,
    log_x: bool = False,
    log_y: bool = False,
    others: Mapping[str, Function] | None = None,
) -> Figure:
    """`hidden` draws the states that are not measured. `others` are start curves, by name."""
    data, names = fit.data, list(fit.curves if hidden else fit.measured)
    log_x = log_x and not data.x_axis.origin
    kinds = ["prediction"] * prediction + ["confidence"] * confidence
    origin = fit.system.origin if fit.system.states else np.inf
    series, residuals, which = [], [], response_of(data)
    for at, name in enumerate(names):
        own, colour, points = fit[name], _COLOURS[at % len(_COLOURS)], fit.measured.get(name)
        x = _grid(own.predict, data, origin, log_x)
        across, y, traces = placed(data.x_axis, x), own.predict(x), list[Trace]()
        for kind in kinds if not fit.failed else ():
            reach: Any = own.interval(x, kind, level) if points or kind == "confidence" else np.nan
            if np.isfinite(reach).any():
                lower, upper = (placed(own.data.y_axis, end) for end in reach)
                area = band(across, lower, upper, name, translucent(colour, _BAND_OPACITY[kind]))
                traces += [edge | {"showlegend": False} for edge in area]
        if points:
            traces += _points(points, name, at, len(fit.measured), log_x, log_y)
            left = replace(
                points, y=fit.estimate.weighted_residuals[which == at], sigma=None, left_out=()
            )
            residuals.append(_points(left, name, at, len(fit.measured), log_x, False)[0])
        label = name + (" (not a result)" if fit.failed else "" if points else " (not measured)")
        dash = "dot" if fit.failed else "solid" if points else "dash"
        traces.append(line(across, placed(own.data.y_axis, y), label, colour, dash))
        if start := (others or {}).get(name):
            traces.append(
                line(
                    across, placed(own.data.y_axis, start(x)), f"{name} at the start", colour, "dot"
                )
            )
        series.append(_series(name, points, y, traces))
    return _panels(series, data, log_x, log_y, residuals, residual_axis(cast(Any, fit)))


def start_figure(measured: Mapping[str, Dataset], curves: Mapping[str, Function]) -> Figure:
    """Curves that have not been fitted, over the data."""
    series = []
    for at, (name, points) in enumerate(measured.items()):
        traces = _points(points, name, at, len(measured), False, False)
        traces[0]["showlegend"] = name not in curves
        if name in curves and len(points.variables) == 1:
            x, colour = curve_grid(curves[name], points), _COLOURS[at % len(_COLOURS)]
            y = placed(points.y_axis, curves[name](x))
            traces.append(line(placed(points.x_axis, x), y, f"{name} at the start", colour, "dot"))
        series.append(_series(name, points, points.y, traces))
    return _panels(series, next(iter(measured.values())), False, False)


def _grid(function: Function, data: Dataset, origin: float, log_x: bool) -> Floats:
    """From the initial values on, if they lie near the points."""
    low, high = data.x_range
    first = origin if 0 < low - origin <= high - low else low
    x = np.append(data.x[:: len(data) // 200 + 1], [low, high, first])
    y = np.nan_to_num(function(x), posinf=0, neginf=0)
    return curve_grid(function, Dataset({"x": x}, y, data.axes), log_x=log_x)


def _points(data: Dataset, name: str, at: int, count: int, log_x: bool, log_y: bool) -> list[Trace]:
    style = _COLOURS[at % len(_COLOURS)], _SYMBOLS[at % len(_SYMBOLS)]
    points = data_points(data, name, *style, most=MAX_DRAWN // count, log_x=log_x, log_y=log_y)
    traces = [points, *left_out_points(data)]
    return [trace | {"showlegend": False, "legendgroup": literal(name)} for trace in traces]


def _series(name: str, points: Dataset | None, y: Floats, traces: list[Trace]) -> _Series:
    size = np.fmax.reduce(np.abs(points.y if points else y), initial=0.0)
    return _Series(name, points, float(size), [t | {"legendgroup": literal(name)} for t in traces])


def _groups(series: Sequence[_Series]) -> Iterator[list[_Series]]:
    """Those that share a panel: alike in size, and in unit where that is known."""
    left = list(series)
    for _ in range(_MOST_PANELS - 1):
        if left:
            first = left[0]
            group = [each for each in left if _alike(first, each)]
            left = [each for each in left if each not in group]
            yield group
    yield from [left] * bool(left)


def _alike(one: _Series, other: _Series) -> bool:
    axes = (each.points.y_axis for each in (one, other) if each.points)
    units = {(axis.unit, axis.percent) for axis in axes}
    return len(units) < 2 and max(one.size, other.size) <= _SMALLER * min(one.size, other.size)


def _y_axis(group: Sequence[_Series], log: bool) -> dict[str, Any]:
    axes = [each.points.y_axis if each.points else Axis(each.name) for each in group]
    names = ", ".join(each.name for each in group) if len(group) < 5 else "Value"
    axis = axes[0] if len(group) == 1 else Axis(names)
    if len(group) > 1 and len({(each.unit, each.percent) for each in axes}) == 1:
        axis = replace(axes[0], name=names)
    elif 1 < len(group) < 4:
        axis = Axis(
            ", ".join(replace(a, name=e.name).label for a, e in zip(axes, group, strict=True))
        )
    # The axis covers all points and hidden states, but no band or start that runs away.
    hidden = [each.traces[-1] | {"mode": "markers"} for each in group if not each.points]
    traces = [*hidden, *(trace for each in group for trace in each.traces)]
    y = np.concatenate([trace["y"] for trace in traces if trace["mode"] == "markers"])
    return y_axis_around(Dataset({}, y, {}, axis), traces, log=log)


def _panels(
    series: Sequence[_Series],
    data: Dataset,
    log_x: bool,
    log_y: bool,
    residuals: Sequence[Trace] = (),
    below: Axis | None = None,
) -> Figure:
    groups = list(_groups(series))
    axes = [_y_axis(group, log_y) for group in groups]
    rows = [[trace for each in group for trace in each.traces] for group in groups]
    heights = [_PANEL * (1.4 if len(groups) == 1 else 1)] * len(groups)
    layout: dict[str, Any] = {}
    if below:
        axes.append(axis_layout(below, nticks=5))
        axes[-1]["title"]["text"] = axes[-1]["title"]["text"].replace(" r", "<br>r")
        rows.append(list(residuals))
        heights.append(_RESIDUALS)
        layout["shapes"] = [level_line(0, f"y{len(rows)}")]
    top = total = sum(heights) + _GAP * (len(rows) - 1)
    traces = []
    for number, (axis, row, height) in enumerate(zip(axes, rows, heights, strict=True), 1):
        suffix = str(number) * (number > 1)
        layout[f"yaxis{suffix}"] = axis | {"domain": [max(top - height, 0) / total, top / total]}
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in row]
        top -= height + _GAP
    across = axis_layout(data.x_axis, log=log_x, over=data.x, anchor=f"y{suffix}")
    return make_figure(traces, height=int(total + _AROUND), xaxis=across, **layout)
