"""Fits and tables for the tests."""

from dataclasses import replace

import numpy as np

import fitcore
from fitcore.recipes import FormulaModel, PolynomialModel, Recipe
from fitcore.tables import Selection

DECAY = "a*exp(-x/tau) + c"
X = np.linspace(0, 10, 40)
AWKWARD_NAMES = [
    "=1+1",
    "<b>bold</b>",
    "![a](b)",
    "</script><img src=x onerror=alert(1)>",
    "*/ \"\"\" ''' ??/ \\",
    "<r>rich</r>",
    "@SUM(1);=2+2",
    "$x$ \x1b[31m 温度",
]


def decay(tau=2.0, seed=0):
    return 3 * np.exp(-X / tau) + 1 + np.random.default_rng(seed).normal(0, 0.02, len(X))


def decay_csv(tau=2.0, seed=0, header="Time (s),Voltage (V)"):
    rows = (f"{x!r},{y!r}" for x, y in zip(X.tolist(), decay(tau, seed).tolist(), strict=True))
    return "\n".join([header, *rows, ""])


def decay_table(name="run.csv", **options):
    return fitcore.read_table(decay_csv(**options).encode(), name)


def recipe(model=DECAY, **choices):
    if isinstance(model, int | str):
        model = FormulaModel(model) if isinstance(model, str) else PolynomialModel(model)
    return Recipe(Selection({"x": "Time"}, "Voltage", **choices), model)


def failed_fit():
    fit = fitcore.fit_formula(DECAY, X, decay())
    return replace(fit, estimate=replace(fit.estimate, converged=False))
