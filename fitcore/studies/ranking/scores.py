"""The order of models that were tried on the same rows, and which of them are tied.

n·ln(held-out mean square) estimates the same thing as AICc, so a model's score is the mean of the
two. Of a hundred models, some flexible one nearly always beats the true one by a little. So the
best is chosen with BIC's higher charge for each parameter, and the others are measured from it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitcore.arrays import Floats
from fitcore.models.fit import Fit
from fitcore.solvers.nonlinear.multistart import ROUNDING
from fitcore.statistics.criteria import information_criteria, tied_with_lowest
from fitcore.studies.ranking.doses import answers_doses
from fitcore.studies.ranking.trials import Trial

TIED_WITHIN = 6.0  # A likelihood ratio of 20: wider than usual, since so many models compete.
_SPECIALIST_CHARGE = 4.0  # Prior odds of about 7 to 1 against a model that few subjects use.
_LEAST_TURN = 0.1  # A peak that falls back by less of its height shows only one flank.


@dataclass(frozen=True, eq=False)
class Place:
    """`behind` is the score less the best's. It is negative if the gain is too small to count."""

    trial: Trial
    aicc: float
    behind: float

    @property
    def tied(self) -> bool:
        return bool(tied_with_lowest(self.behind, TIED_WITHIN))


def in_order_of_merit(trials: Sequence[Trial]) -> tuple[Place, ...]:
    """The tied models, simplest and commonest first, and then the rest by score."""
    fits = [trial.fit for trial in trials if trial.fit]
    if not fits:
        return ()
    sizes = np.array([len(trial.model.meanings) for trial in trials])
    aicc, score = _scores(fits, np.array([trial.cv_rmse for trial in trials]), sizes)
    charged = score + sizes * max(math.log(len(fits[0].data)) - 2, 0.0)
    charged += _SPECIALIST_CHARGE * np.array([_oddity(trial) for trial in trials])
    # Rounding lets the library's order decide between two forms of one curve.
    charged = (charged - charged.min()).round(1)
    behind = score - score[charged.argmin()]
    worse = ~tied_with_lowest(behind, TIED_WITHIN)
    later = [far or not answers_doses(trial) for trial, far in zip(trials, worse, strict=True)]
    # A binding curve that leads has its own name for the EC50.
    later[charged.argmin()] &= trials[charged.argmin()].model.fields[0] != "kinetics"
    order = np.lexsort((np.where(worse, behind, charged), later, worse))
    return tuple(Place(trials[at], float(aicc[at]), float(behind[at])) for at in order)


def _oddity(trial: Trial) -> int:
    """How many reasons there are to prefer another model that fits as well."""
    assert trial.fit
    model, data = trial.model, trial.fit.data
    curve = (data.y - trial.fit.residuals)[data.order]
    ends = curve[[0, -1]]
    turn = max(curve.max() - ends.max(), ends.min() - curve.min())
    only_a_flank = model.fields[0] == "peaks" and turn < np.ptp(curve) * _LEAST_TURN
    return (not model.common) + bool(only_a_flank)


def _scores(fits: Sequence[Fit], cv_rmse: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    data, count = fits[0].data, len(fits[0].data)
    floor = max(ROUNDING * np.abs(fits[0].estimate.noise.whitened(data.y)).max(), 1e-150)
    # Under another noise, what stands for the sum of squares is so many times as large.
    stretch = [_deviance_per_square(fit) for fit in fits]
    rss = np.maximum([fit.rmse for fit in fits], floor) ** 2 * count * stretch
    held_out = np.maximum(cv_rmse, floor) ** 2 * count * stretch
    criteria = (
        information_criteria(value, count, size, data.absolute)
        for value, size in zip(rss, sizes, strict=True)
    )
    aicc = np.array([value for value, _ in criteria])
    if data.absolute:
        # Error bars that are too small would make every gap look decisive.
        excess = max(float((rss / (count - sizes)).min()), 1.0)
        misfit, charged = (rss + held_out) / excess, sizes
    else:
        misfit, charged = count * (np.log(rss) + np.log(held_out)), sizes + 1
    # AICc's charge as if for one more point: its own prefers a constant to a clear line of five.
    charge = 2 * charged + 2 * charged * (charged + 1) / (count - charged)
    return aicc, (misfit + charge) / 2 + [_search_charge(fit) for fit in fits]


def _deviance_per_square(fit: Fit) -> float:
    noise = fit.estimate.noise
    if not noise.reweights or not fit.rss:
        return 1.0
    return max(fit.estimate.deviance / fit.rss * math.exp(noise.log_volume), 1e-300)


def _search_charge(fit: Fit) -> float:
    """A free frequency is picked from about n of them, which neither criterion knows."""
    waves = fit.curve.problem(fit.data).structure.waves
    frequencies = {wave.args[0].symbols & set(fit.curve.free) for wave in waves}
    return 2 * math.log(len(fit.data)) * len(frequencies)
