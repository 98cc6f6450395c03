"""Every library model that applies, ranked by AICc and cross-validated error on the same rows."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError, require_type
from fitcore.models.assemble import checked_loss
from fitcore.models.fit import Fit
from fitcore.models.formula.fitting import QUICK
from fitcore.models.library import LibraryModel, library_model, library_models
from fitcore.models.polynomial.fitting import single_variable
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.results.result import Result
from fitcore.solvers.nonlinear.multistart import Stage, ties
from fitcore.solvers.robust import LOSS_NAMES
from fitcore.solvers.search.explore import Effort
from fitcore.studies.ranking.description import describe_ranking
from fitcore.studies.ranking.doses import in_dose_forms
from fitcore.studies.ranking.notices import about_data, about_models
from fitcore.studies.ranking.outliers import far_from, spikes
from fitcore.studies.ranking.rows import compared_rows, folds_of
from fitcore.studies.ranking.scores import Place, in_order_of_merit
from fitcore.studies.ranking.trials import Trial, flaw, judged, try_model

if TYPE_CHECKING:
    import pandas as pd

FEWEST_POINTS = 4
# The race need only find the best valley: its winner is then followed to the bottom.
_FIRST_LOOK = Effort(1, 1, Stage(12, 1e-4, racing=True, sound=True))
_SECOND_LOOKS = 10
# So many models that follow the noisiest points may stand before the true one.
_MOST_DIAGNOSED = 12
_ROBUST_TURNS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """`places` are the ranked models, best first. `best` is the first one's fit to all `data`."""

    data: Dataset
    places: tuple[Place, ...]
    skipped: tuple[Trial, ...]
    best: Fit
    notices: tuple[Notice, ...]
    loss: str | None = None
    _fits: dict[str, Fit] = field(default_factory=dict)

    @property
    def best_model(self) -> LibraryModel:
        return self.places[0].trial.model

    @property
    def tied(self) -> list[str]:
        """The names of the models that these data cannot tell apart, starting with the best."""
        return [place.trial.model.name for place in self.places if place.tied]

    def trial(self, name: str) -> Trial:
        model = library_model(name)
        for trial in (*(place.trial for place in self.places), *self.skipped):
            if trial.model.name == model.name:
                return trial
        raise InputError(f"{model.name} was not among the models tried.")

    def fit(self, name: str, progress: Progress = silent) -> Fit:
        """The full fit of any model that was tried, to all the data."""
        trial = self.trial(name)
        if trial.model is self.best_model:
            return self.best
        if trial.model.name not in self._fits:
            self._fits[trial.model.name] = (
                _robust_fit(trial, self.data, self.loss, progress)
                if self.loss
                else _full_fit(trial, self.data, progress)
            )
        return self._fits[trial.model.name]

    def curves(self, names: Iterable[str]) -> dict[str, Callable[[Floats], Floats]]:
        """The curves of these models as they were ranked, for drawing."""
        trials = map(self.trial, names)
        return {trial.model.name: trial.fit.predict for trial in trials if trial.fit}

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """The table as plain records."""
        ranked = [
            _record(place.trial, "best" if rank == 1 else "tied" if place.tied else "worse")
            | {"rank": rank, "aicc": place.aicc, "behind": place.behind, "tied": place.tied}
            for rank, place in enumerate(self.places, 1)
        ]
        return ranked + [_record(trial, "skipped") for trial in self.skipped]

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each model: the ranked ones in order, then the skipped with their reasons."""
        import pandas as pd

        return pd.DataFrame(self.rows).astype({"rank": "Int64"})

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_ranking(self, level)


def _record(trial: Trial, status: str) -> dict[str, Any]:
    fit = None if trial.reason else trial.fit
    return {
        "rank": None,
        "model": trial.model.name,
        "status": status,
        "parameters": len(trial.model.meanings),
        "aicc": math.nan,
        "cv_rmse": trial.cv_rmse if fit else math.nan,
        "rmse": fit.rmse if fit else math.nan,
        "behind": math.nan,
        "tied": False,
        "reason": trial.reason,
        "formula": trial.model.formula,
    }


def rank_models(
    x: Any,
    y: Any = None,
    *,
    sigma: Any = None,
    weights: Any = None,
    noise: str = "auto",
    trials: Any = None,
    loss: str | None = None,
    models: str | Iterable[str | LibraryModel] | None = None,
    fields: str | Iterable[str] = (),
    progress: Progress = silent,
) -> Ranking:
    """Fit the library, or only the named `models` or `fields`, and rank the results.

    `x` is an array, or a `Dataset`, which then holds y and the errors. With a robust `loss`, all
    models are compared without the outliers of the best, and the full fits use that loss.
    """
    data = _checked(make_dataset(x, y, sigma=sigma, weights=weights, noise=noise, trials=trials))
    chosen = _chosen(models, fields)
    if loss := checked_loss(loss):
        return _robustly(data, chosen, loss, progress)
    return _ranked(data, chosen, progress)


def _robustly(data: Dataset, models: list[LibraryModel], loss: str, progress: Progress) -> Ranking:
    """Each model would take other rows for outliers, and scores hold only on the same rows."""
    outliers = spikes(data)
    for turn in range(_ROBUST_TURNS):
        part = part_of(progress, turn, _ROBUST_TURNS)
        ranking = _ranked(data.take(~outliers), models, part_of(part, 0, 2))
        best = _robust_fit(ranking.places[0].trial, data, loss, part_of(part, 1, 2))
        if turn + 1 == _ROBUST_TURNS or np.array_equal(found := far_from(best), outliers):
            break
        outliers = found
    rows = data.rows[outliers]
    message = f"The fit of each model uses the {LOSS_NAMES[loss]} loss. " + (
        f"The models were compared without the outliers in row {listed(rows)}."
        if rows.size
        else "No row was so far out as to be left out of the comparison."
    )
    notices = (*ranking.notices, Notice("ranked_without_outliers", message))
    return replace(ranking, data=data, best=best, notices=notices, loss=loss)


def _robust_fit(trial: Trial, data: Dataset, loss: str, progress: Progress) -> Fit:
    start = trial.fit.params if trial.fit and not trial.reason else None
    return trial.model.fit(data, start=start, loss=loss, progress=progress)


def _ranked(data: Dataset, models: list[LibraryModel], progress: Progress) -> Ranking:
    compared = compared_rows(data)
    folds = folds_of(compared)
    chosen = in_dose_forms([model.suited_to(compared) for model in models], data)
    if data.is_far_from_zero:
        chosen = [model.counted_from(data.x_range[0]) for model in chosen]
    compared, tried = _first_look(chosen, compared, folds, lambda share: progress(0.75 * share))
    doubtful = _worth_a_second_look(list(tried.values()))
    for done, model in enumerate(doubtful):
        progress(0.75 + 0.15 * done / len(doubtful))
        tried[model.name] = try_model(model, compared, folds, QUICK)
    places, best = _confirmed(tried, data, folds, part_of(progress, 9, 10))
    skipped = tuple(trial for trial in tried.values() if trial.reason)
    notices = (*about_models(places, skipped, best), *about_data(data, compared))
    return Ranking(data, places, skipped, best, notices)


def _first_look(
    models: list[LibraryModel], data: Dataset, folds: Mask, progress: Progress
) -> tuple[Dataset, dict[str, Trial]]:
    """The points as they were weighted, and each model's trial on them.

    Under uneven noise, least squares would favour whatever follows the noisiest points. All is then
    tried again with weights, so the common models go first: they mostly show it.
    """
    names, count = {model.name for model in models}, itertools.count()
    tried: dict[str, Trial] = {}
    for turn in ([model for model in models if model.common], models, models):
        for model in (new := [model for model in turn if model.name not in tried]):
            progress(min(next(count) / len(models), 1.0))
            tried[model.name] = (
                Trial(model, reason=f"Draws the same curves as {model.same_as}")
                if model.same_as in names
                else try_model(model, data, folds, _FIRST_LOOK)
            )
        if new and data.noise == "auto" and (weighted := _weighted_as_shown(tried.values())):
            data, tried = weighted, {}
    return data, {model.name: tried[model.name] for model in models}


def _by_merit(trials: Iterable[Trial]) -> list[Fit]:
    places = in_order_of_merit([trial for trial in trials if not trial.reason])
    return [place.trial.fit for place in places if place.trial.fit]


def _weighted_as_shown(trials: Iterable[Trial]) -> Dataset | None:
    """The points with any uneven noise of the best fit that leaves no pattern, and so no drift."""
    for fit in _by_merit(trials)[:_MOST_DIAGNOSED]:
        shown = fit.estimate.noise.shown
        if (shown and shown.rho) or fit.checks.misses_something:
            continue
        if not (shown and (frozen := fit.estimate.noise.frozen())):
            return None
        # Scaled so that the weighted errors keep about the size of the plain ones.
        return replace(frozen, sigma=frozen.sigma / np.sqrt(np.mean(shown.shape**2)))
    return None


def _checked(data: Dataset) -> Dataset:
    if len(data.variables) > 1:
        raise InputError("The library's models have one variable. Choose one column for x.")
    if len(data) < FEWEST_POINTS:
        raise InputError(
            f"Ranking models needs at least {FEWEST_POINTS} points, and there are {len(data)}."
        )
    data.require_spread()
    return single_variable(data)


def _chosen(
    models: str | Iterable[str | LibraryModel] | None, fields: str | Iterable[str]
) -> list[LibraryModel]:
    if models is None:
        return library_models(fields=fields)
    require_type(models, Iterable, "models", "a name or a list of names")
    named = [
        library_model(model.name if isinstance(model, LibraryModel) else model)
        for model in ([models] if isinstance(models, str) else models)
    ]
    chosen = list(dict.fromkeys(named + (library_models(fields=fields) if fields else [])))
    if not chosen:
        raise InputError("There are no models to rank. Name at least one, or a field.")
    return chosen


def _worth_a_second_look(trials: list[Trial]) -> list[LibraryModel]:
    """One round of search misses only the largest models, which matter if the rest fall short."""
    leader = next(iter(_by_merit(trials)), None)
    searched = [t.model for t in trials if t.fit and not t.fit.curve.is_polynomial]
    if leader and len(searched) > _SECOND_LOOKS and not leader.checks.leaves_pattern:
        return []
    return sorted(searched, key=lambda model: -len(model.meanings))[:_SECOND_LOOKS]


def _confirmed(
    trials: dict[str, Trial], data: Dataset, folds: Mask, progress: Progress
) -> tuple[tuple[Place, ...], Fit]:
    """The order, once the leader's full fit has proved sound. Updates `trials` as it learns."""
    full: dict[str, Fit] = {}
    while places := in_order_of_merit([trial for trial in trials.values() if not trial.reason]):
        leader = places[0].trial
        name = leader.model.name
        if name in full:
            return places, full[name]
        fit = full[name] = _full_fit(leader, data, progress)
        if fit.checks.runs_off:
            trials[name] = replace(leader, reason="Has its minimum at infinite parameter values")
        elif reason := flaw(fit):
            trials[name] = replace(leader, reason=reason)
        elif leader.fit and _are_alike(data, leader.fit.data):
            with np.errstate(all="ignore"):
                places_of_rows = np.argsort(np.lexsort((data.y, data.x)))
                trials[name] = judged(leader.model, fit, folds[:, places_of_rows])
    reasons = listed((f"{t.model.name} ({t.reason})" for t in trials.values()), 3)
    raise InputError(f"None of these models suits the data: {reasons}. Try more of the library.")


def _are_alike(data: Dataset, compared: Dataset) -> bool:
    return len(data) == len(compared) and data.x_sigma is None and data.noise == compared.noise


def _full_fit(trial: Trial, data: Dataset, progress: Progress) -> Fit:
    """The thorough search, unless the trial had already found a lower minimum."""
    fit = trial.model.fit(data, progress=progress)
    if trial.reason or not trial.fit or not fit.evidence:
        return fit
    with np.errstate(all="ignore"):
        problem = fit.estimate.noise.objective(trial.fit.curve)
        known = fit.estimate.noise.cost(problem, trial.fit.curve.values)
    if fit.converged and (
        ties(fit.estimate.deviance, known, problem, 1e-6) or data.x_sigma is not None
    ):
        return fit
    return trial.model.fit(data, start=trial.fit.params, progress=progress)
