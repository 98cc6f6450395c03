"""Least-squares curve fitting with no start values and honest uncertainties.

Each name loads its module when it is first used, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": ("InputError",),
    "notices": ("Notice",),
    "tables": ("read_table",),
    "formula": ("parse_formula",),
    "results.fit": ("Fit",),
    "models.polynomial": ("fit_polynomial",),
    "models.formula": ("fit_formula",),
    "models.library": ("library_model", "library_models"),
    "analysis.ranking": ("rank_models",),
    "analysis.forecast": ("forecast",),
    "analysis.batch": ("fit_many",),
    "models.waveforms": ("fit_waveform",),
    "models.conics": ("fit_circle", "fit_ellipse"),
    "models.implicit": ("fit_implicit",),
    "analysis.calibration": ("lookup_table", "lowest_degree"),
    "analysis.compare": ("compare_fits",),
    "export.code": ("export_error",),
    "export.files": ("save",),
    "export.project": ("Project",),
    "export.project_file": ("open_project",),
    "analysis.degree": ("select_degree",),
    "analysis.influence": ("influence",),
    "analysis.intervals": ("bootstrap_intervals", "profile_intervals"),
    "analysis.quantities": ("area", "derive", "slope_at", "solve_for_x", "value_at"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'fitcore' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fitcore.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
