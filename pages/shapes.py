"""Fit a circle, an ellipse or any equation in x and y."""

import streamlit as st

from fitcore.formula.equations import parse_equation
from fitcore.recipes import ShapeModel
from pages.parts.current import require_data
from pages.parts.data_forms import data_summary, points_form
from pages.parts.fitting import outcome_of, recipe_of
from pages.parts.frame import controls_and_result, page, problems
from pages.parts.opening import field
from pages.parts.result_view import show_result

SHAPES = {"circle": "Circle", "ellipse": "Ellipse", "implicit": "Equation"}
CONIC = "a*x^2 + b*x*y + c*y^2 + d*x + e*y + f = 0"


with page("Shapes", "Fit a circle, an ellipse or any equation, by each point's distance from it."):
    current = require_data("bore")
    controls, result = controls_and_result()
    with controls:
        more = {"options": list(SHAPES), "format_func": SHAPES.get, "required": True}
        shape, equation = field(st.segmented_control, "Shape", ShapeModel, "shape", **more), ""
        if shape == "implicit":
            equation = field(
                st.text_input,
                "Equation in x and y",
                ShapeModel,
                "equation",
                default=CONIC,
                help="Such as (x - h)^2/a^2 - (y - k)^2/b^2 = 1. Every name but x and y is fitted, "
                "and no start values are needed.",
            )
        correct = field(
            st.toggle,
            "Correct the size for noise",
            ShapeModel,
            "correct_bias",
            help="Noise in both x and y moves a least-squares curve of radius r outwards by σ²/2r.",
        )
        model = ShapeModel(shape, equation, points_form(current, loss=True), correct)
        data_summary(current)
    with result, problems():
        if shape == "implicit":
            st.latex(parse_equation(equation).latex)
        show_result(outcome_of(current, recipe_of(current, model, "shapes")), "shapes")
