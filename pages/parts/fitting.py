"""Making a fit for a page, and taking a model to the page that edits it."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from fitcore.errors import InputError
from fitcore.models.library import LibraryModel
from fitcore.recipes import (
    Constraint,
    FormulaModel,
    Model,
    PolynomialModel,
    Recipe,
    ShapeModel,
    WaveformModel,
)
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
            state.remember(constraint_key(constraint.name, part), _typed(getattr(constraint, part)))


def open_model(
    model: Model, variables: Mapping[str, str] | None = None, origin: LibraryModel | None = None
) -> None:
    """Switch to the page for this model, with its settings. `variables` name columns."""
    settings: dict[str, Any]
    match model:
        case PolynomialModel(degree=degree, intercept=intercept):
            page = "polynomial"
            settings = {"polynomial.degree": degree, "polynomial.origin": not intercept}
        case FormulaModel(formula=formula, constraints=constraints):
            page = "custom_function"
            state.forget("data.variables.")
            use_constraints(constraints)
            state.remember("custom.origin", origin)
            settings = {"custom.formula": formula, "data.variables.saved": list(variables or ())}
            settings |= {
                f"data.column.{name}": column for name, column in (variables or {}).items()
            }
        case ShapeModel(shape=outline, equation=equation):
            page = "shapes"
            settings = {"shapes.shape": outline} | (
                {"shapes.equation": equation} if equation else {}
            )
        case WaveformModel(shape=shape, period=period, harmonics=harmonics):
            page = "waveforms"
            settings = {"waves.shape": shape, "waves.harmonics": harmonics}
            settings["data.period"] = _typed(period)
        case _:
            raise InputError(f"No page edits a {model.kind} fit.")
    for key, value in (settings | {"data.loss": model.loss or "none"}).items():
        state.remember(key, value)
    st.switch_page(f"pages/{page}.py")


def library_origin(formula: str) -> LibraryModel | None:
    """The library model that was opened, for as long as its formula is left as it was."""
    model: LibraryModel | None = state.recall("custom.origin")
    return model if model and model.formula == formula else None


def restore_bounds(model: LibraryModel) -> None:
    """New data clears all bounds, but these belong to the model. The user's own still win."""
    for name, ends in model.bounds.items():
        for part, end in zip(("lower", "upper"), ends, strict=True):
            if state.recall(constraint_key(name, part)) is None:
                state.remember(constraint_key(name, part), _typed(end))


def _typed(value: float | None) -> str:
    return "" if value is None or math.isinf(value) else repr(float(value)).removesuffix(".0")
