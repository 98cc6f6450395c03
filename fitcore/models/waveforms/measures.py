"""What an oscilloscope would show of a fitted wave."""

import math

from fitcore.models.fit import Fit
from fitcore.models.measures import DEGREES, PERCENT, RMSE, Measure, measured
from fitcore.results.units import frequency_unit, in_base_unit, time_unit
from fitcore.solvers.linear.blocked_qr import norms


def wave_measures(fit: Fit, shape: str, level: float) -> dict[str, Measure]:
    """The amplitude is half the height from trough to peak; for harmonics, of the first."""
    y_axis, time, names = fit.data.y_axis, time_unit(fit.data.x_axis), fit.params
    height = PERCENT if y_axis.percent else in_base_unit(y_axis.unit)
    summed = "a1" in names
    rows = {
        "amplitude": (
            ("Amplitude of the fundamental", "hypot(a1, b1)", height)
            if summed
            else ("Amplitude", "abs(A)", height)
        ),
        "frequency": ("Frequency", "f", frequency_unit(fit.data.x_axis)),
        "period": ("Period", "1/f", time),
        "phase": ("Phase", "arctan2(a1, b1)" if summed else "phi", DEGREES),
        "offset": ("Offset", "c", height),
    }
    if "d" in names:
        rows["symmetry"] = "Duty cycle", "d", PERCENT
    elif not summed:
        known = str(int(names["A"] > 0)) if shape == "sawtooth" else "0.5"
        rows["symmetry"] = "Symmetry", "s" if "s" in names else known, PERCENT
    if "r" in names:
        rows["rise_time"] = "Rise time", "r/f", time
    if "tau" in names:
        rows["decay_time"] = "Decay time", "tau", time
    if overtones := [f"{name}^2" for name in names if name[0] in "ab" and name[1:] != "1"]:
        distortion = f"sqrt(({' + '.join(overtones)})/(a1^2 + b1^2))"
        rows["distortion"] = "Harmonic distortion", distortion, PERCENT
    rmse = float(norms(fit.residuals)) / math.sqrt(len(fit.data)) * height[0]
    measures = measured(fit, rows, level)
    return measures | {"rmse": Measure(rmse, math.nan, math.nan, math.nan, RMSE, height[1])}
