"""The description of a choice of degree."""

import math
from dataclasses import replace

import numpy as np

from fitcore.analysis.degree import DegreeChoice
from fitcore.export.description import Description, Grid, Precise, describe
from fitcore.export.fits import describe_fit

_DEGREE_METHODS = {
    "holdout": "the error on points held out at random",
    "kfold": "k-fold cross-validation",
    "loo": "leave-one-out cross-validation",
    "tail": "the error on the points with the highest x, held out",
    "aicc": "the corrected Akaike information criterion",
    "bic": "the Bayesian information criterion",
}
_DEGREE_HEADERS = {
    "degree": "Degree",
    "train_rmse": "Training RMSE",
    "validation_rmse": "Validation RMSE",
    "repeated_rmse": "Over all splits",
    "aicc": "AICc",
    "bic": "BIC",
}


@describe.register
def describe_choice(choice: DegreeChoice, level: float) -> Description:
    base, columns = describe_fit(choice.fit, level), choice.columns
    shown = {header: columns[key] for key, header in _DEGREE_HEADERS.items()}
    for header in ("AICc", "BIC"):
        shown[header] = [Precise.criterion(v) if math.isfinite(v) else None for v in shown[header]]
    tied = np.where(columns["tied"], "as good", "")
    shown["Verdict"] = np.where(columns["degree"] == choice.best_degree, "recommended", tied)
    basis = _DEGREE_METHODS[choice.method]
    return replace(
        base,
        title=f"Recommended degree: {choice.best_degree}",
        facts=[*base.facts, ("Chosen by", basis)],
        grids=[Grid.of_columns("degrees", "Degrees tried", shown), *base.grids],
        notices=(*choice.notices, *base.notices),
        values={"best_degree": choice.best_degree, **base.values},
        method=f"The degree was chosen by {basis}. {base.method}",
    )
