"""How a polynomial's degree was chosen."""

from typing import Any

import numpy as np

from fitcore.analysis.degree import DegreeChoice
from fitcore.figures.base import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    Figure,
    Trace,
    axis_layout,
    figure_for,
    line,
    make_figure,
    markers,
)
from fitcore.figures.curves import curve_line, y_axis_around
from fitcore.figures.points import data_points
from fitcore.results.fit import Fit

_VALIDATION = PALETTE[1]
_MOST_DRAWN = 500


@figure_for.register
def degree_figure(choice: DegreeChoice) -> Figure:
    """The error, or the information criterion, of each degree."""
    degrees = choice.columns["degree"]
    by_criterion = choice.method in ("aicc", "bic")
    title = "AICc or BIC above the lowest" if by_criterion else "Error (RMSE)"
    marker = {"type": "line", "x0": choice.best_degree, "x1": choice.best_degree, "layer": "below"}
    marker |= {"yref": "paper", "y0": 0, "y1": 1, "line": {"color": ORANGE, "width": 2}}
    marker |= {"name": "Recommended", "showlegend": True}
    return make_figure(
        _criteria(choice) if by_criterion else _errors(choice),
        height=380,
        xaxis=axis_layout("Degree", tick0=0, dtick=len(degrees) // 18 + 1),
        yaxis=axis_layout(title, log=not by_criterion),
        shapes=[marker],
    )


def split_figure(choice: DegreeChoice, fit: Fit, *, small: bool = False) -> Figure:
    """A curve over the points that trained it and the points that judged it."""
    data, held = choice.fit.data, choice.held_out
    if held is None:
        traces = [data_points(data, most=_MOST_DRAWN)]
    else:
        traces = [
            data_points(data.take(~held), "Training", most=_MOST_DRAWN),
            data_points(data.take(held), "Validation", _VALIDATION, "diamond", most=_MOST_DRAWN),
        ]
    traces.append(curve_line(fit.predict, data, "Fit"))
    if small:
        for trace in traces[:-1]:
            trace["marker"]["size"] = 4
    return make_figure(
        traces,
        height=240 if small else 380,
        showlegend=not small,
        margin={"l": 10, "r": 10, "t": 5 if small else 30, "b": 10},
        xaxis=axis_layout(data.x_axis),
        yaxis=y_axis_around(data, traces),
    )


def _dotted_line(x: Any, y: Any, name: str, colour: str, symbol: str = "circle") -> Trace:
    return line(x, y, name, colour) | markers(x, y, name, colour, symbol, mode="lines+markers")


def _errors(choice: DegreeChoice) -> list[Trace]:
    columns = choice.columns
    degrees, validation = columns["degree"], columns["validation_rmse"]
    lowest = degrees == choice.lowest_degree
    ring = markers(degrees[lowest], validation[lowest], "Lowest", _VALIDATION, "circle-open")
    ring["marker"] |= {"size": 16, "line": {"width": 2}}
    traces = [
        _dotted_line(degrees, columns["train_rmse"], "Training", BLUE),
        _dotted_line(degrees, validation, "Validation", _VALIDATION, "diamond"),
    ]
    if choice.splits > 1:
        name = f"Mean of {choice.splits} splits"
        traces.append(line(degrees, columns["repeated_rmse"], name, GREY, "dash"))
    return [*traces, ring]


def _criteria(choice: DegreeChoice) -> list[Trace]:
    traces = []
    for name, colour, symbol in (("AICc", BLUE, "circle"), ("BIC", _VALIDATION, "diamond")):
        values = choice.columns[name.lower()]
        with np.errstate(invalid="ignore"):
            excess = values - values.min()
        traces.append(_dotted_line(choice.columns["degree"], excess, name, colour, symbol))
    return traces
