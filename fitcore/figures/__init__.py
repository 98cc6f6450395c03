"""Results as Plotly figures, for pages and reports alike."""

from fitcore.figures.base import CHART_CONFIG, Figure, figure_for, literal
from fitcore.figures.batch import batch_figure
from fitcore.figures.comparison import comparison_figure
from fitcore.figures.degree import degree_figure
from fitcore.figures.fit import fit_figure
from fitcore.figures.forecast import forecast_figure
from fitcore.figures.points import data_figure
from fitcore.figures.ranking import ranking_figure
from fitcore.figures.shapes import shape_figure
from fitcore.figures.waveforms import folded_figure, spectrum_figure

__all__ = [
    "CHART_CONFIG",
    "Figure",
    "batch_figure",
    "comparison_figure",
    "data_figure",
    "degree_figure",
    "figure_for",
    "fit_figure",
    "folded_figure",
    "forecast_figure",
    "literal",
    "ranking_figure",
    "shape_figure",
    "spectrum_figure",
]
