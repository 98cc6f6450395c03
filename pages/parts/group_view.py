"""Any page's job, fitted by group and shown."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from fitcore.formula import parse_formula
from fitcore.models.library import LibraryModel
from fitcore.recipes import FormulaModel, Outcome, RankingModel, Recipe
from fitcore.recipes.fits import within
from fitcore.recipes.groups import as_formula
from pages.parts import state
from pages.parts.current import Current
from pages.parts.experiment_forms import with_comparison
from pages.parts.group_forms import SHARED
from pages.parts.jobs import run_job
from pages.parts.opening import PAGES, open_model
from pages.parts.result_view import show_result, show_title
from pages.parts.text import plain

_MODELS_OFFERED = 12


def show_groups(current: Current, recipe: Recipe, outcome_of: Callable[[Recipe], Outcome]) -> None:
    page = PAGES[recipe.model.kind][1]
    if isinstance(recipe.model, RankingModel):
        recipe = _with_library_model(current, recipe, recipe.model)
    if job := as_formula(recipe.model, next(iter(recipe.selection.variables))):
        shared = _shared_form(job, list(recipe.selection.variables), page != "custom")
        recipe = replace(recipe, groups=replace(recipe.groups, shared=shared))
    show_result(with_comparison(outcome_of(recipe), page), page)


def _shared_form(job: FormulaModel, variables: list[str], with_formula: bool) -> tuple[str, ...]:
    """The formula stands beside its parameters, since no one equation holds for all groups."""
    formula = parse_formula(job.formula)
    if len(variables) > 1 or not formula.variables:
        formula = parse_formula(job.formula, variables)
    fixed = [constraint.name for constraint in job.constraints if constraint.fixed]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        shared = state.setting(
            st.pills,
            "Shared by all groups",
            key=SHARED,
            default=[],
            options=[name for name in formula.parameters if name not in fixed],
            format_func=plain,
            selection_mode="multi",
            help="A shared parameter has one value, found from all the groups together.",
        )
        if with_formula:
            st.latex(formula.latex, width="content")
    return tuple(shared)


def _with_library_model(current: Current, recipe: Recipe, ranking: RankingModel) -> Recipe:
    """The recipe of the model that suits the groups best, or of another that the user chooses."""
    selection, groups = recipe.selection, recipe.groups
    rank = partial(groups.library_models, ranking, current.table, selection)
    found = run_job((current.key, selection, ranking, groups), "Trying models", rank)
    models = {model.name: model for model in found[:_MODELS_OFFERED]}

    def job_of(model: LibraryModel) -> FormulaModel:
        return FormulaModel(model.formula, within(model.bounds), ranking.keywords().get("loss"))

    def choice() -> None:
        more = {"default": found[0].name, "options": list(models), "width": 260}
        state.setting(st.selectbox, "Models, best first", key="data.find.common", **more)
        if st.button("Open in Custom function", key="open_common", icon=":material/edit:"):
            open_model(job_of(model), model.meanings.items())

    model = models.get(state.recall("data.find.common"), found[0])
    show_title(model.name, model.about, choice)
    report = replace(recipe.report, meanings=tuple(model.meanings.items()))
    return replace(recipe, model=job_of(model), report=report)
