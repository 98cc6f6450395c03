"""Which minimum of differential equations is reported, and what is said of the others."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.models.assemble import finish
from fitcore.models.fit import Evidence, Minimum
from fitcore.models.systems.descent import Reached
from fitcore.models.systems.integrator import Stop
from fitcore.models.systems.responses import deviations, response_of, thinned, weighted_like
from fitcore.models.systems.result import SystemFit
from fitcore.models.systems.search import Search
from fitcore.models.systems.task import Task
from fitcore.models.systems.trajectory import Trajectory
from fitcore.notices import Notice, Remedy, listed
from fitcore.solvers.model import Solved
from fitcore.solvers.nonlinear.multistart import SAME_ROUGHLY
from fitcore.statistics.findings import Finding

# A likelihood ratio of 20.
_CLEARLY_BETTER_CHI_SQUARE = 6.0
# Another answer lies this many standard errors away, and differs by this share.
_APART, _OTHER_VALUE = 3.0, 1e-3
# A fit that leaves a pattern with this share of a column's variance may be in the wrong minimum.
_POOR = 0.02
# As a share of the data's variation: the integrator's errors in a search.
_SAME_CURVE = 1e-4
# So many rows of each column tell the minima apart, and leave the last fit a step or two.
_SAMPLE_ROWS = 20_000
_REMEDIES = {
    "blows up": "Check the signs of the terms, or give start values or bounds.",
    "crawls": "It needs too many tiny steps, as at a pole, at a switch that chatters, or over very "
    "many oscillations. Smooth any switch, or fit a shorter time.",
    "is not defined": "Look for a division by a state that is 0, or the root or logarithm of a "
    "negative number.",
}


def fit_equations(task: Task, curve: Trajectory, always_search: bool) -> SystemFit:
    """The minimum near a full start, unless that is no fit at all; or else the search's best."""
    given = task.constrained[1]
    if len(given) < len(curve.free):
        return _searched(task, curve, given)
    near = _finished(task, *task.settled(curve.resized(task.data.x), task.first_weights))
    if not curve.free or not (always_search or near.failed or _is_suspect(near)):
        return near
    try:
        found = _searched(task, curve, {})
    except _NoSolution:
        if near.rss < np.inf:
            return near
        raise
    if found.failed:
        return near if near.rss < np.inf else found
    if near.failed:
        return _noted(found, found.evidence, Finding.START_ABANDONED())
    assert found.evidence
    evidence, noise = replace(found.evidence, rivals=()), near.estimate.noise
    least, here = noise.deviance(found.residuals), near.estimate.deviance
    margin = _CLEARLY_BETTER_CHI_SQUARE * here / max(near.dof, 1)
    if here - least <= margin + _SAME_CURVE**2 * near.total_squares:
        if task.loss or least > here + margin:
            return near
        others = [Reached(found.curve.values, least)]
        others += [
            Reached(np.array([r.params[n] for n in curve.free]), r.rss * least / found.rss)
            for r in found.evidence.rivals
        ]
        return _with_rivals(near, evidence, others)
    if task.loss and near.estimate.residual_sd <= found.estimate.residual_sd:
        return near
    better = Minimum(found.params, least)
    notice = Finding.BETTER_MINIMUM(
        Remedy("Use the better fit", start=better.params), minimum=better
    )
    return _noted(near, replace(evidence, better=better), notice)


class _NoSolution(InputError):
    pass


def _is_suspect(fit: SystemFit) -> bool:
    if fit.estimate.undetermined or fit.unseen:
        return True
    which = response_of(fit.data)
    left, total = (np.bincount(which, v**2) for v in (fit.residuals, deviations(fit.data, None)))
    return bool((left > _POOR * total).any()) and fit.checks.leaves_pattern


def _finished(task: Task, data: Dataset, solved: Solved[Trajectory]) -> SystemFit:
    data, solved = task.resistant(data, solved)
    stop = None if solved.solution.converged else solved.curve.stop(data.x)
    notices = _explained(task, stop, "At these values")
    return task.result(finish(task.formula, data, solved, task.loss, notices, task.progress))


def _explained(task: Task, stop: Stop | None, when: str) -> list[Notice]:
    if not stop:
        return []
    where = f"{task.system.time} = {stop.time:.4g}"
    message = f"{when}, the solution {stop.reason} near {where}. {_REMEDIES[stop.reason]}"
    return [Notice("integration_stopped", message, "warning")]


def _searched(task: Task, curve: Trajectory, given: Mapping[str, float]) -> SystemFit:
    whole = task.first_weights
    data = thinned(whole, _SAMPLE_ROWS)

    def settled(reached: Reached, data: Dataset) -> tuple[Dataset, Solved[Trajectory]]:
        return task.settled(curve.moved(reached.values).resized(times), data)

    with np.errstate(all="ignore"):
        search, times = Search(curve, data, task.magnitudes, given, task.progress), data.x
        search.explore()
        if not (finalists := search.finalists(data, search.contenders())):
            stop = search.usual_stop or curve.stop(data.x)
            reasons = _explained(task, stop, "With all the values that were tried")
            raise _NoSolution(
                str(*reasons)
                or "A measured name is not defined at some point. " + _REMEDIES["is not defined"]
            )
        data, solved = settled(finalists[0], data)
        if sampled := len(data) < len(whole):
            whole = weighted_like(whole, data) if task.own_noises else whole
            data, solved = task.settled(solved.curve, whole)
        # Other weights, or more points, may change which minimum is the best.
        if (task.own_noises or sampled) and len(finalists) > 1:
            starts = [solved.curve.values, *(each.values for each in finalists[1:])]
            finalists = search.finalists(data, starts)
            if finalists and finalists[0].cost < solved.solution.cost * (1 - SAME_ROUGHLY):
                data, solved = settled(finalists[0], data)
                finalists = search.finalists(data, (each.values for each in finalists))
    fit = _finished(task, data, solved)
    evidence = Evidence(search.screened, len(search.found), search.agreed)
    if fit.failed:
        often = len(search.whole.stops) > search.screened / 2
        stop = search.usual_stop if often and not fit.has_notice("integration_stopped") else None
        return _noted(
            fit, evidence, *_explained(task, stop, "With many of the values that were tried")
        )
    plain = not (task.loss or fit.estimate.noise.reweights or data.x_sigma is not None)
    return _with_rivals(fit, evidence, finalists if plain and len(finalists) > 1 else [])


def _noted(fit: SystemFit, evidence: Evidence | None, *notices: Notice) -> SystemFit:
    estimate = replace(fit.estimate, findings=(*fit.estimate.findings, *notices))
    return replace(fit, estimate=estimate, evidence=evidence)


def _with_rivals(fit: SystemFit, evidence: Evidence, others: list[Reached]) -> SystemFit:
    rivals = tuple(_rivals(fit, others))
    return _noted(fit, replace(evidence, rivals=rivals), *map(_rival_notice, rivals))


def _rivals(fit: SystemFit, others: list[Reached]) -> Iterator[Minimum]:
    """Other minima that fit about as well, and lie outside the errors of this one."""
    curve, seen = fit.curve, [fit.curve.values]
    errors = np.array([fit.stderr[name] for name in curve.free])
    reach = _APART * errors + _OTHER_VALUE * np.abs(curve.values)
    limit = fit.rss + _CLEARLY_BETTER_CHI_SQUARE * fit.estimate.residual_sd**2
    rounding = _SAME_CURVE**2 * fit.total_squares
    for other in others:
        apart = all((np.abs(other.values - values) > reach).any() for values in seen)
        # A rate that has gone negative is seldom an answer that anyone would choose.
        plausible = (other.values < 0).sum() <= (curve.values < 0).sum()
        if apart and plausible and other.cost < limit + rounding:
            seen.append(other.values)
            moved, x = curve.moved(other.values), fit.data.variables
            misses = fit.estimate.noise.whitened(moved.value(x) - curve.value(x))
            yield Minimum(moved.parameters()[0], other.cost, bool(misses @ misses < rounding))


def _rival_notice(rival: Minimum) -> Notice:
    remedy = Remedy("Use those values", start=rival.params)
    if not rival.twin:
        return Finding.RIVAL_MINIMUM(remedy, minimum=rival)
    values = listed(f"{name} = {value:.4g}" for name, value in rival.params.items())
    return Finding.TWIN_SOLUTION(remedy, values=values)
