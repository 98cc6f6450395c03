"""The descriptions of a choice of degree, and of a ridge penalty."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fitcore.results.description import Chart, Description, Grid, Headline, Precise
from fitcore.studies.degree.figure import degree_figure, small_figure, split_figure
from fitcore.studies.degree.ridge_figure import penalised_figure, penalty_figure

if TYPE_CHECKING:
    from fitcore.studies.degree.ridge import RidgeChoice
    from fitcore.studies.degree.selection import DegreeChoice

_EVERY_DEGREE, _EVERY_PENALTY = "Every degree", "Every penalty"
_HEADERS = {
    "degree": "Degree",
    "train_rmse": "Training RMSE",
    "validation_rmse": "Validation RMSE",
    "repeated_rmse": "Over all splits",
    "aicc": "AICc",
    "bic": "BIC",
}


def describe_choice(choice: DegreeChoice, level: float) -> Description:
    base, columns, best = choice.fit.describe(level), choice.columns, choice.best_degree
    shown = {header: columns[key] for key, header in _HEADERS.items()}
    for header in ("Validation RMSE", "Over all splits"):
        shown[header] = [v if math.isfinite(v) else None for v in shown[header].tolist()]
    for header in ("AICc", "BIC"):
        shown[header] = [Precise.criterion(v) if math.isfinite(v) else None for v in shown[header]]
    tied = np.where(columns["tied"], "as good", "")
    shown["Verdict"] = np.where(columns["degree"] == best, "recommended", tied)
    tried = Grid.of_columns("degrees", "Degrees tried", shown, tab=_EVERY_DEGREE)
    method = f"The degree was chosen by {choice.basis}."
    return replace(
        base,
        title=f"{'Recommended' if choice.judged else 'Tentative'} degree: {best}",
        remark=method + " Of degrees that do equally well, the lowest is taken.",
        facts=[*base.facts, ("Chosen by", choice.basis)],
        grids=[tried, *base.grids],
        notices=(*choice.notices, *choice.fit_notices),
        values={"best_degree": best, **base.values},
        method=f"{method} {base.method}",
        headlines=[Headline("Degree", best, str(best)), *base.headlines[-2:]],
        charts=list(_charts(choice)),
    )


def _charts(choice: DegreeChoice) -> Iterator[Chart]:
    yield Chart("degree", "The error of each degree", partial(degree_figure, choice))
    yield Chart("split", "The training and validation points", partial(split_figure, choice))
    best, degrees = choice.best_degree, choice.columns["degree"].tolist()
    shown = {"Too low": max(degrees[0], best // 2), "Chosen": best, "Too high": degrees[-1]}
    for role, degree in shown.items():
        if (degree == best) == (role == "Chosen"):
            title = f"{role}: degree {degree}"
            yield Chart(role, title, partial(small_figure, choice, degree), caption=title, row=1)


def describe_ridge(choice: RidgeChoice, level: float) -> Description:
    base, columns = choice.fit.describe(level), choice.columns
    if base.failed:
        return base
    method = "The ridge penalty was chosen by leave-one-out cross-validation."
    headers = (
        "Penalty",
        "Effective coefficients",
        "Training RMSE",
        "Validation RMSE",
        "Verdict",
    )
    rows = [
        [*(Precise.to(4, cell) for cell in row), "chosen" * (row[0] == choice.ridge)]
        for row in zip(*(values.tolist() for values in columns.values()), strict=True)
    ]
    errors = {
        "Validation RMSE": choice.validation_rmse,
        f"Degree {choice.plain_degree} with no penalty": choice.plain_rmse,
    }
    return replace(
        base,
        title=f"Ridge penalty {choice.ridge:.3g} at degree {choice.best_degree}",
        remark=f"{method} It calms a high degree, in place of lowering it.",
        method=f"{method} {base.method}",
        values={"ridge": choice.ridge, "validation_rmse": choice.validation_rmse, **base.values},
        notices=choice.notices,
        equation=None,
        headlines=[
            Headline("Penalty", choice.ridge, f"{choice.ridge:.3g}"),
            *(Headline(label, error, f"{error:.4g}") for label, error in errors.items()),
        ],
        grids=[
            Grid("penalties", "Penalties tried", headers, rows, _EVERY_PENALTY),
            *base.grids,
        ],
        charts=[
            Chart("penalty", "The error of each penalty", partial(penalty_figure, choice)),
            Chart(
                "ridge", "With and without the penalty", partial(penalised_figure, choice, level)
            ),
        ],
    )
