"""The description of a shape."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fitcore.models.description import describe_estimated, method_sentence
from fitcore.models.measures import with_measures
from fitcore.models.shapes.figure import shape_figure
from fitcore.results.columns import data_facts
from fitcore.results.description import Chart, Description, by_header, with_meanings

if TYPE_CHECKING:
    from fitcore.models.shapes.result import ShapeFit

_SUBJECTS = {"circle": "A circle", "ellipse": "An ellipse"}
_MEANINGS = {
    "xc": "x of the centre",
    "yc": "y of the centre",
    "r": "radius",
    "a": "half the long axis",
    "b": "half the short axis",
    "angle": "from the x axis to the long axis (radians)",
}


def describe_shape(fit: ShapeFit, level: float) -> Description:
    chart = Chart("shape", "The data with the fitted curve", partial(shape_figure, fit))
    base, text = describe_estimated(fit, level, chart), " ".join(fit.equation.text.split())
    base = replace(
        base,
        facts=[("Equation", text), *data_facts(fit.data)],
        values={"shape": fit.kind, "equation": fit.equation.text, **base.values},
    )
    if base.failed:
        return base
    base = replace(base, values={**base.values, "measures": {}})
    method = method_sentence(fit.estimate, _SUBJECTS.get(fit.kind, f"The curve {text}"), level)
    method += (
        " It was corrected for the bias σ²/2r that noise gives a curve of radius r."
        * fit.bias_corrected
    )
    if fit.kind != "implicit":
        base = with_measures(with_meanings(base, _MEANINGS), fit.measures_at(level))
    return replace(
        base,
        title=f"{fit.kind.capitalize()} fit",
        method=f"{method} The residuals are the points' orthogonal distances from the curve.",
        points=lambda: _distances(fit),
    )


def _distances(fit: ShapeFit) -> dict[str, Any]:
    data = fit.data
    columns = [("Row", data.rows), (data.x_axis.label, data.x), (data.y_axis.label, data.y)]
    columns.append(("Distance from the curve", fit.residuals))
    if fit.estimate.robustness:
        columns.append(("Robust weight", fit.estimate.robustness.weights))
    return by_header(columns)
