"""Choose a polynomial's degree by its error on points that it has not seen."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import streamlit as st

from fitcore.models.polynomial.curve import MAX_DEGREE
from fitcore.recipes import (
    DegreeModel,
    Job,
    LowestDegreeModel,
    Outcome,
    Recipe,
    RidgeModel,
    SmoothModel,
    SurfaceDegreeModel,
    SurfaceModel,
)
from pages.parts import state
from pages.parts.current import Current, require_data
from pages.parts.data_forms import data_summary, points_form
from pages.parts.fitting import outcome_of, recipe_of
from pages.parts.frame import Halted, controls_and_result, page, problems
from pages.parts.noise_forms import chosen_loss
from pages.parts.opening import field, intercept_form, open_model, open_recipe
from pages.parts.polynomial_forms import further_xs_form, highest_degree_form, with_surface
from pages.parts.result_view import show_result
from pages.parts.typed_boxes import typed_size

METHODS = {
    "holdout": ("Train / validation split", "Fits some of the points, and tests on the rest."),
    "kfold": ("k-fold", "Deals the points into groups, and tests on each group in turn."),
    "loo": ("Leave one out", "Tests on each point in turn, after fitting all the others."),
    "tail": ("Held-out tail", "Tests on the highest x. Use it if you mean to extrapolate."),
    "aicc": ("AICc", "Fits all the points, and charges for each coefficient."),
    "bic": ("BIC", "Like AICc, but with a higher charge when there are many points."),
    "tolerance": ("Within a tolerance", "The lowest degree that misses no point by more."),
}


CURES = {"degree": "Lower degree", "ridge": "Ridge penalty"}


def number(label: str, name: str, low: int, high: int) -> Any:
    return field(st.number_input, label, DegreeModel, name, min_value=low, max_value=high)


def method_form() -> dict[str, Any]:
    """The fields of the job."""
    label, more = "Against overfitting", {"format_func": CURES.get, "required": True}
    cure = state.setting(
        st.segmented_control,
        label,
        key="degree.cure",
        default="degree",
        options=list(CURES),
        **more,
    )
    if cure == "ridge":
        st.caption("Keeps a high degree, and finds the penalty on its coefficients that calms it.")
        degree = number("Degree", "max_degree", 1, MAX_DEGREE)
        return {
            "job": RidgeModel(
                degree,
                intercept_form(RidgeModel),
                allowances_form("Allow for outliers and repeats"),
            )
        }
    method = field(
        st.selectbox,
        "Method",
        DegreeModel,
        "method",
        options=list(METHODS),
        format_func=lambda name: METHODS[name][0],
    )
    st.caption(METHODS[method][1])
    options = {"method": method}
    if method in ("holdout", "tail"):
        limits = {"min_value": 0.05, "max_value": 0.6, "step": 0.05, "format": "percent"}
        label = "Held out for validation"
        options["fraction"] = field(st.slider, label, DegreeModel, "fraction", **limits)
    if method == "tolerance":
        label, more = "Largest error allowed", {"default": "", "placeholder": "such as 0.01"}
        options = {"tolerance": field(st.text_input, label, LowestDegreeModel, "tolerance", **more)}
        options["reading"] = st.container()
    with st.grid(2, min_column_width=130):
        if method == "kfold":
            options["folds"] = number("Folds", "folds", 2, 100)
        if method in ("holdout", "kfold"):
            options["seed"] = number("Seed of the split", "seed", 0, 2**31)
        options["max_degree"] = number("Highest degree", "max_degree", 1, MAX_DEGREE)
    options["intercept"] = intercept_form(DegreeModel)
    if method != "tolerance":
        options["allowances"] = allowances_form()
    else:
        hint = "The least largest error, in place of least squares. It may save a degree."
        options["minimax"] = field(st.toggle, "Minimax", LowestDegreeModel, "minimax", help=hint)
    return options


def allowances_form(label: str = "Allow for outliers, repeats and drift") -> Any:
    return field(
        st.toggle,
        label,
        DegreeModel,
        "allowances",
        help="Switch off to count every row as an independent point.",
    )


def job_of(current: Current, options: dict[str, Any]) -> Job:
    if job := options.get("job"):
        return cast(Job, job)
    if "tolerance" not in options:
        return DegreeModel(**options)
    typed, axis = options.pop("tolerance"), current.points().y_axis
    with options.pop("reading"):
        tolerance = typed_size(typed, "The largest error", axis, current.table.detected)
    if tolerance is None:
        st.info("Type the largest error that you allow.")
        raise Halted
    return LowestDegreeModel(tolerance, **options)


def open_button(outcome: Outcome) -> None:
    if getattr(outcome.result, "spline_offer", None) and st.button("Draw the spline"):
        open_model(SmoothModel())
    icon = ":material/arrow_forward:"
    if st.button("Open in Polynomial", key="open_degree", type="primary", icon=icon):
        recipe, fit = outcome.single_fit, outcome.result
        if isinstance(recipe.model, SurfaceDegreeModel):
            excluded = (*recipe.selection.excluded, *fit.excluded_rows)
            model = SurfaceModel((*fit.degrees.values(),), fit.total_degree)
            recipe = Recipe(replace(recipe.selection, excluded=excluded), model, recipe.report)
        # Minimax and ridge are ways of fitting in their own right, and take no loss.
        loss = (
            None if any(map(recipe.model.keywords().get, ("minimax", "ridge"))) else chosen_loss()
        )
        open_recipe(replace(recipe, model=replace(recipe.model, loss=loss)))  # type: ignore[type-var]


with page("Degree selection", "Find the degree that follows the signal and not the noise."):
    current = with_surface(require_data("sine"))
    controls, result = controls_and_result()
    with controls:
        surface = len(current.selection.variables) > 1
        options = (
            highest_degree_form() | {"allowances": allowances_form("Leave out gross outliers")}
            if surface
            else method_form()
        )
        further_xs_form(current)
        loss = points_form(current, x_errors=False, loss=surface)
        options = {"job": SurfaceDegreeModel(**options, loss=loss)} if surface else options
        data_summary(current)
    with result, problems():
        outcome = outcome_of(
            current, recipe_of(current, job_of(current, options), "degree"), "Trying degrees"
        )
        show_result(outcome, "degree", action=partial(open_button, outcome))
