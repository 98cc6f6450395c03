"""Results as Plotly figures, for pages and reports alike."""

from fitcore.figures.base import CHART_CONFIG, Figure, figure_for, literal
from fitcore.figures.points import data_figure

__all__ = ["CHART_CONFIG", "Figure", "data_figure", "figure_for", "literal"]
