"""The description of a forecast."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.results.columns import axis_column, data_facts
from fitcore.results.description import Chart, Description, Grid, Headline, Option, by_header
from fitcore.studies.forecast.figure import forecast_figure

if TYPE_CHECKING:
    from fitcore.studies.forecast.result import Forecast, Span


def span_words(found: Forecast, span: Span, total: bool = False) -> str:
    return " to ".join(found.written(end, total=total) for end in span[1:])


def step_columns(found: Forecast) -> dict[str, Any]:
    """Every coming step, under headings for people."""
    level = f"{found.level:.0%}"
    summed = found.assumed.kind == "cumulative"
    other = ("Gain", found.amounts) if summed else ("Total", found.as_shown(found.totals))
    columns = axis_column(found.data.x_axis, found.x)
    for title, rows in (("Forecast", found.values), other):
        headings = (title, f"{title} {level} from", f"{title} {level} to")
        columns += zip(headings, rows, strict=True)
    columns.append(("Supported", np.where(found.columns["supported"], "yes", "no")))
    return by_header(columns)


def milestone_grid(found: Forecast) -> Grid:
    band = f"{found.level:.0%} band"
    summed = "Lifetime" if found.per_user else "Total"
    headers = ["When", "Forecast", band, summed, f"{band} of the {summed.lower()}", "Supported"]
    rows = []
    for x in found.x[found.milestones]:
        value, total = found.at(x), found.total(x)
        rows.append([found.where(x), found.written(value.value), span_words(found, value)])
        rows[-1] += [found.written(total.value, total=True), span_words(found, total, True)]
        rows[-1].append("yes" if x <= found.supported_until else "no")
    if found.assumed.kind == "cumulative":
        headers, *rows = (row[:3] + row[5:] for row in (headers, *rows))
    return Grid("milestones", "Forecast", headers, rows, "Summary")


def model_grid(found: Forecast) -> Grid:
    headers = ("Model", "Backtest RMSE", "Weight", f"At {found.where(found.horizon)}", "Set aside")
    rows = [
        (
            row["model"],
            float(f"{row['backtest_rmse']:.3g}"),
            "" if row["reason"] else f"{row['weight']:.1%}",
            found.written(row["at_horizon"]) if np.isfinite(row["at_horizon"]) else "",
            row["reason"],
        )
        for row in found.model_rows
    ]
    caption = (
        "Each model is fitted to the first rows alone, and judged by how well it predicts the "
        "rest. The forecast is the middle of the models' futures, drawn by these weights."
    )
    return Grid("models", "Candidate models", headers, rows, "Models", caption)


def _headlines(found: Forecast) -> Iterator[Headline]:
    value, total, axis = found.at(), found.total(), found.data.y_axis
    band, at = f"{found.level:.0%} band", f"At {found.where(found.horizon)}"
    note = f"{band}: {span_words(found, value)}"
    yield Headline(at, value.value, found.written(value.value), axis.unit, note=note)
    # Percentages other than retention do not add up to anything.
    if found.per_user or not (found.assumed.kind == "cumulative" or axis.percent):
        since = f"from {found.where(found.history.x[0])}"
        until = f"up to {found.where(found.horizon)}"
        label = f"{found.total_name}, {until if found.per_user else since}"
        text, unit = found.written(total.value, total=True), "" if found.per_user else axis.unit
        note = f"{band}: {span_words(found, total, True)}"
        yield Headline(label, float(found.as_shown(total.value)), text, unit, note=note)


def describe_forecast(found: Forecast) -> Description:
    value, total = found.at(), found.total()
    facts = data_facts(found.data)
    values = {"horizon": found.horizon, "level": found.level, "kind": found.assumed.kind}
    values |= {
        "forecast": value._asdict(),
        "total": dict(zip(total._fields, found.as_shown(total), strict=True)),
    }
    values |= {"supported": found.supported, "supported_until": found.supported_until}
    if found.threshold is not None:
        facts.append(("Threshold", found.crossing_words(found.threshold)))
        values["threshold"] = {"value": found.threshold, **found.reaches(found.threshold)._asdict()}
    if found.total_threshold is not None:
        target = found.as_summed(found.total_threshold)
        facts.append(("Total to reach", found.crossing_words(target, total=True)))
    answers = [text for label, text in facts if label in ("Threshold", "Total to reach")]
    options = [Option("models", "Candidate models", True), Option("log_y", "Log y")]
    options[1:1] = [Option("total", "Running total")] * (found.values is not found.totals)
    title = "The data, the forecast and its band"
    used = sum(not candidate.reason for candidate in found.candidates)
    return Description(
        f"Forecast at {found.where(found.horizon)}: {found.written(value.value)} "
        f"({found.level:.0%} band {span_words(found, value)})",
        facts,
        (milestone_grid(found), model_grid(found)),
        found.notices,
        values,
        f"The forecast blends {used} models, weighted by backtests on held-out tails. "
        f"Its {found.level:.0%} band allows for noise, the parameters' errors, the "
        "models' disagreement and a change of pace or course beyond the data.",
        points=partial(step_columns, found),
        headlines=list(_headlines(found)),
        charts=[Chart("forecast", title, partial(forecast_figure, found), options)],
        data=found.data,
        answers=answers,
    )
