"""A wave's way from its start to its minimum, with an effort that suits the number of rows."""

import math

import numpy as np

from fitcore.dataset import Dataset
from fitcore.models.curve import Curve
from fitcore.models.waveforms.forms import HARMONICS
from fitcore.models.waveforms.harmonics import MANY_ROWS, HarmonicSeries
from fitcore.progress import Progress
from fitcore.solvers.discontinuities.edges import sharpen
from fitcore.solvers.model import Solved
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import minimise
from fitcore.solvers.nonlinear.levenberg_marquardt import solution_at, solve_local

# Steps a parameter among many rows, where the start is close. More would only follow a runaway.
_PATIENCE = 20
_ROUGH_STEPS = 6  # Gauss-Newton needs two or three from a good start.
_NEGLIGIBLE_CHI_SQUARE = 1e-3


def descended(shape: str, curve: Curve, origin: float, data: Dataset, progress: Progress) -> Solved:
    """The minimum near the curve's values, in its conventional form."""

    def refitted(start: Curve) -> Solved:
        problem = start.problem(data)
        if len(data) < MANY_ROWS or (shape != HARMONICS and problem.structure.jumps):
            return start.refit(data, progress)
        quickest = HarmonicSeries.of(problem, origin) if shape == HARMONICS else problem
        return start.solved(quickest, solve_local(quickest, start.values, progress, _PATIENCE))

    solved = refitted(curve)
    tidied = _conventional(shape, solved.curve)
    return solved if tidied is solved.curve else refitted(tidied)


def approached(shape: str, curve: Curve, data: Dataset, progress: Progress) -> Solved:
    """A few steps towards the minimum, with any jumps near their places."""
    problem, start = curve.problem(data), curve.values[None]
    if problem.structure.jumps:
        values, settled = sharpen(problem, start, progress), True
    else:
        found = minimise(problem, start, _ROUGH_STEPS, _NEGLIGIBLE_CHI_SQUARE / len(data))
        values, settled = found.values[0], bool(found.settled[0])
    return unmoved(_conventional(shape, curve.moved(values)), data, settled)


def unmoved(curve: Curve, data: Dataset, converged: bool) -> Solved:
    problem = curve.problem(data)
    return curve.solved(problem, solution_at(problem, curve.values, converged))


def _conventional(shape: str, curve: Curve) -> Curve:
    """The same wave with A above 0 and its phase within ±π; itself if it has that form already.

    A falling sawtooth has no other form than a negative A.
    """
    now = dict(zip(curve.free, curve.values.tolist(), strict=True))
    if shape == HARMONICS or not np.isfinite(curve.values).all():
        return curve
    new = dict(now)
    if now["A"] < 0 and shape != "sawtooth":
        new |= {"A": -now["A"], "phi": now["phi"] + np.pi}
        new |= {share: 1 - now[share] for share in ("d", "s") if share in now}
    if "r" in new and (short := min(new["d"], 1 - new["d"])) < new["r"]:
        # Edges that meet before they reach their level belong to a lower trapezoid with no top.
        rise = (short + new["r"]) / 2
        side, height = math.copysign(1, 0.5 - new["d"]), new["A"] * rise / new["r"]
        new |= {"c": new["c"] - side * (new["A"] - height), "A": height}
        new |= {"d": 0.5 - side * (0.5 - rise), "r": 0.9 * rise}
    new["phi"] = math.remainder(new["phi"], 2 * np.pi)
    return curve if new == now else curve.moved(np.array(list(new.values())))
