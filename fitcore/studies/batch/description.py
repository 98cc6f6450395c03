"""The description of a batch."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.errors import InputError
from fitcore.models.description import PARAMETERS, fitted_points, parameter_grid
from fitcore.noise_choice import FOLLOW_THE_CURVE
from fitcore.notices import listed
from fitcore.results.description import Chart, Description, Grid, Headline, Option, Precise, shown
from fitcore.results.rounding import with_error
from fitcore.solvers.robust import LOSS_NAMES
from fitcore.studies.groups.figure import FEW, PANELS, Drawn, groups_chart, parameter_figure
from fitcore.studies.groups.summary import joined
from fitcore.studies.quantities import varying

if TYPE_CHECKING:
    from fitcore.studies.batch.fitting import Batch


_ALLOWED_FOR = ", which allow for the noise that the residuals show"


def describe_batch(batch: Batch, level: float) -> Description:
    text, fitted = " ".join(batch.formula.text.split()), int(batch.converged.sum())
    how = f"jointly, with {listed(batch.shared)} shared," if batch.shared else "separately"
    loss = f" with the robust {LOSS_NAMES[batch.loss]} loss" if batch.loss else ""
    method = "least squares"
    if (kind := batch.noise) in FOLLOW_THE_CURVE:
        method = batch.example.estimate.noise.method
    elif kind == "correlated":
        method = "generalised least squares, for noise that drifts"
    allowed_for = any(batch.judged().allowances)
    few = fitted and len(batch) <= PANELS
    count = Headline("Curves", fitted, f"{fitted:,} of {len(batch):,} fitted")
    return Description(
        f"{_kind(batch)} of {len(batch):,} curve{'s' * (len(batch) > 1)}",
        facts=[("Model", text)],
        grids=[
            Grid.of_columns("curves", PARAMETERS, batch.columns, tab=PARAMETERS),
            *_intervals(batch, level),
        ],
        notices=batch.notices,
        values={
            "labels": batch.labels,
            "params": batch.params,
            "stderr": batch.stderr,
            **({"interval_stderr": batch.interval_stderr} if allowed_for else {}),
            "rss": batch.rows.rss,
        },
        method=f"The model {text} was fitted {how} to {fitted:,} curves by {method}{loss}. "
        f"Uncertainties are standard errors{_ALLOWED_FOR * allowed_for}.",
        failed=not fitted,
        complete=fitted == len(batch),
        points=lambda: batch.columns,
        headlines=[count, *([*_headlines(batch), *_overall(batch)] if fitted else ())],
        charts=list(_charts(batch, level)),
        sheets={"Fitted points": partial(_points, batch, level)} if few else {},
    )


def _kind(batch: Batch) -> str:
    return "Joint fit" if batch.shared else "Fits"


def _overall(batch: Batch) -> Iterator[Headline]:
    """Over all the points. R² is against each curve's own mean."""
    rows, fitted = batch.rows.take(np.flatnonzero(batch.converged)), batch.converged
    count = sum(int(each.counts[fitted[each.members]].sum()) for each in batch.curves.stacks)
    data = batch.data(int(np.argmax(fitted)))
    weighted = data.sigma is not None or data.x_sigma is not None
    unit = data.y_axis.unit * (not weighted and not data.y_axis.percent)
    rmse = Precise.to(4, math.sqrt(rows.rss.sum() / count))
    yield Headline("Weighted " * weighted + "RMSE", rmse, f"{shown(rmse)} {unit}".rstrip(), unit)
    if (total := rows.total.sum()) > 0:
        share = Precise.share(1 - rows.rss.sum() / total)
        yield Headline("R²", share, shown(share))


def _intervals(batch: Batch, level: float) -> Iterator[Grid]:
    """For a few curves. Whole fits of thousands would take far longer than the batch did."""
    if len(batch) <= FEW and (fits := batch.fits()):
        grids = {str(batch.labels[at]): parameter_grid(f.estimate, level) for at, f in fits.items()}
        yield replace(joined(grids), key="intervals", title="Intervals", tab="Intervals")


def _points(batch: Batch, level: float) -> dict[str, Any]:
    parts = {batch.labels[at]: fitted_points(fit, level) for at, fit in batch.fits().items()}
    grids = {str(label): Grid.of_columns("", "", columns) for label, columns in parts.items()}
    whole = joined(grids)
    return dict(zip(whole.headers, np.array(whole.rows, object).T, strict=True))


def _headlines(batch: Batch) -> Iterator[Headline]:
    for name in batch.model.free:
        values, errors = (e[name][batch.converged] for e in (batch.params, batch.interval_stderr))
        if name in batch.shared:
            value, error = float(values[0]), float(errors[0])
            yield Headline(f"Shared {name}", value, with_error(value, error), stderr=error)
        elif name == "EC50" and len(batch) <= FEW:
            for at, fit in batch.fits().items():
                label, text = f"{name} of {batch.labels[at]}", fit.estimate.rounded(name)
                yield Headline(
                    label, fit.params[name], text, stderr=fit.estimate.interval_stderr[name]
                )
        elif len(values) > 2:
            median = float(np.median(values))
            yield Headline(f"Median {name}", median, f"{median:.4g}")


def _drawn(batch: Batch, level: float, index: int) -> Drawn:
    """A variable that does not move, such as a subject's dose, is held at its value."""
    label = str(batch.labels[index])
    try:
        data = batch.data(index)
    except InputError:
        return Drawn(f"{label} (no fit)", None)
    name, *others = varying(data) or list(data.variables)
    points = data.renamed({name: name})
    if not batch.converged[index]:
        return Drawn(f"{label} (no fit)", points)
    if others:
        fitted = {"x": batch.curve(index).value(data.variables)}
        axes = {"x": replace(data.y_axis, name=f"Fitted {data.y_axis.name}")}
        return Drawn(label, replace(data, variables=fitted, axes=axes), lambda x: x)

    def columns(x: Any) -> dict[str, Any]:
        return {each: np.full(len(x), own[0]) for each, own in data.variables.items()} | {name: x}

    # A whole fit keeps a polynomial in a basis that loses no digits.
    curve = batch.fit(index).curve if batch.model.is_linear(data) else batch.curve(index)
    return Drawn(
        label,
        points,
        lambda x: curve.value(columns(x)),
        lambda x: batch.fits()[index].interval(columns(x), "confidence", level),
    )


def _charts(batch: Batch, level: float) -> Iterator[Chart]:
    yield groups_chart(len(batch), cache(partial(_drawn, batch, level)))
    names = [name for name in batch.model.free if name not in batch.shared] or list(batch.shared)
    yield Chart(
        "parameter",
        "The parameter for each curve",
        partial(parameter_figure, batch, parameter=names[0]),
        [Option("parameter", "Parameter", names[0], names)],
        "Plot a parameter",
    )
