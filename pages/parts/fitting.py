"""Making a fit for a page, and taking a model to the page that edits it."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from fitcore.recipes import Constraint, FormulaModel, Model, PolynomialModel, Recipe
from fitcore.tables import Selection
from pages.parts import state
from pages.parts.current import Current
from pages.parts.jobs import run_job


@dataclass(frozen=True, eq=False)
class Fitted:
    """A result, which has an `estimate` and `data`, with all that it was made from."""

    current: Current
    recipe: Recipe
    result: Any

    @property
    def key(self) -> Hashable:
        """Names the result in the keys of what is computed from it."""
        return self.current.key, self.recipe


def fit_model(current: Current, model: Model, selection: Selection | None = None) -> Fitted:
    recipe = Recipe(selection or current.ranged(), model)
    # On a page it is worth looking for a better minimum than the one near the user's start.
    options: Any = {"always_search": True} if isinstance(model, FormulaModel) else {}
    work = partial(model.fit, current.points(recipe.selection), **options)
    return Fitted(current, recipe, run_job(("fit", current.key, recipe), "Fitting", work))


def constraint_key(name: str, part: str) -> str:
    """The setting for a parameter's "start", "lower", "upper" or "fixed"."""
    return f"data.constraint.{part}.{name}"


def use_constraints(constraints: Iterable[Constraint]) -> None:
    state.forget("data.constraint.")
    for constraint in constraints:
        state.remember(constraint_key(constraint.name, "fixed"), constraint.fixed)
        for part in ("start", "lower", "upper"):
            value = getattr(constraint, part)
            text = "" if value is None or math.isinf(value) else repr(float(value))
            state.remember(constraint_key(constraint.name, part), text.removesuffix(".0"))


def open_model(model: PolynomialModel | FormulaModel) -> None:
    """Switch to the page for this model, with its settings."""
    state.remember("data.loss", model.loss or "none")
    if isinstance(model, PolynomialModel):
        state.remember("polynomial.degree", model.degree)
        state.remember("polynomial.origin", not model.intercept)
        st.switch_page("pages/polynomial.py")
    state.remember("custom.formula", model.formula)
    state.forget("data.variables.")
    use_constraints(model.constraints)
    st.switch_page("pages/custom_function.py")
