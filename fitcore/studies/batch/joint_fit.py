"""A global fit: all curves at once, with some parameters in common. Callers set `np.errstate`.

The curves are fitted apart, and the shared parameters start from whichever of a few of those fits
serves all best. The textbook errors pool the noise, and under "auto" the intervals allow for what
`joint_diagnosis` finds. A robust loss reweights the points of all curves on one scale.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula import Formula
from fitcore.models.assemble import bounds_of
from fitcore.models.curve import Curve
from fitcore.models.fit import Fit
from fitcore.noise_choice import FOLLOW_THE_CURVE
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of
from fitcore.sampling import scattered_rows
from fitcore.solvers.covariance import Covariance, unit_covariance
from fitcore.solvers.linear.blocked_qr import norms
from fitcore.solvers.model import Solved
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import Members, minimise
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution
from fitcore.solvers.nonlinear.stacked import JointSolution, linearised, solve_jointly
from fitcore.solvers.nonlinear.twins import on_branch_of
from fitcore.solvers.robust import Robustness, resolution_of, reweight
from fitcore.statistics.checks import could_be_chance
from fitcore.statistics.criteria import f_test
from fitcore.statistics.findings import CHI_SQUARE_LEVEL, Finding
from fitcore.statistics.pooled import PooledEstimate, PooledNoise
from fitcore.statistics.residuals import are_exact
from fitcore.statistics.sandwich import CLIPPED
from fitcore.statistics.variance_models import DISPERSION_LEVEL, CurveNoise
from fitcore.studies.batch.curves import CurveSet, Stack
from fitcore.studies.batch.joint_diagnosis import (
    SAMPLE_CURVES,
    JointDiagnosis,
    Points,
    diagnose_jointly,
    plain_noise,
    sharing_inflation,
)
from fitcore.studies.batch.joint_noise import JointNoise, JointSandwich, followed
from fitcore.studies.batch.rows import BatchJob, Rows, are_ordinary, residual_findings
from fitcore.studies.batch.stack_fit import best_of
from fitcore.studies.batch.stack_starts import Starts

# Besides the median, so many curves' own values are tried for the shared parameters.
_SHARED_CANDIDATES = 5
# Curves that truly share a value are said not to in one fit of a thousand.
_SHARING_LEVEL = 0.001
# A joint fit is costly, and one that fails under so many sets of weights will not recover.
_MOST_FAILURES = 3


@dataclass(frozen=True, eq=False)
class Joint:
    """What the curves of a joint fit have in common, and each one's root, weights and noise."""

    shared: tuple[str, ...]
    rss: float
    dof: int
    absolute: bool
    notices: tuple[Notice, ...]
    roots: dict[int, Floats]
    robustness: dict[int, Robustness]
    noises: dict[int, CurveNoise]
    sandwich: Callable[[int, Dataset], JointSandwich] | None

    def fit(self, member: int, formula: Formula, data: Dataset, curve: Curve) -> Fit:
        """One curve at the joint values, with its block of the joint covariance."""
        noise = PooledNoise(replace(data, absolute=self.absolute))
        if own := self.noises.get(member):
            noise = JointNoise(data := replace(own.data, absolute=self.absolute), own)
        elif self.sandwich:
            noise = self.sandwich(member, noise.data)
        root, problem = self.roots[member], curve.problem(data)
        absent = np.isnan(root[:, 0])
        held = absent & ((curve.values <= curve.lower) | (curve.values >= curve.upper))
        lengths = norms(problem.weighted(curve.gradient(data.variables)))
        units = 1 / np.where(lengths > 0, lengths, 1.0)
        covariance = Covariance(np.nan_to_num(root), np.diag(units)[:, absent & ~held], units)
        params, jacobian = curve.parameters()
        estimate = PooledEstimate(
            params,
            covariance.mapped(jacobian),
            data.y - curve.value(data.variables),
            noise,
            fixed=tuple(curve.constants),
            at_bounds=tuple(curve.free[at] for at in np.flatnonzero(held)),
            robustness=self.robustness.get(member),
            findings=(*self.notices, *formula.notices, *data.notices),
            linear=curve.is_linear(data),
            bounds=bounds_of(curve),
            shared=self.shared,
            pooled_rss=self.rss,
            pooled_dof=self.dof,
        )
        return Fit(formula, data, curve, covariance, estimate)


def fit_jointly(
    job: BatchJob,
    curves: CurveSet,
    starts: Starts,
    names: tuple[str, ...],
    rows: Rows,
    progress: Progress,
) -> Joint | None:
    """Fill `rows`. None where there is no joint fit; their notes say why."""
    shared, absolute = np.isin(job.curve.free, names), all(s.absolute for s in curves.stacks)
    remarks = list[Notice]()
    apart, begun = _shared_start(
        job, curves.stacks, starts, shared, remarks, part_of(progress, 0, 2)
    )
    stacks, values, costs = [], [], []
    for stack, alone, swarm in zip(curves.stacks, apart, begun, strict=True):
        usable = np.isfinite(swarm.cost) & (stack.counts >= max((~shared).sum(), 1))
        reason = "It has too few points, or the formula is not defined at all of them."
        rows.notes[stack.members[~usable]] = reason
        if usable.any():
            stacks.append(replace(stack.take(usable), absolute=absolute))
            values.append(swarm.values[usable])
            costs.append(np.minimum(alone.cost, swarm.cost)[usable])
    if not stacks:
        return None
    members = np.concatenate([stack.members for stack in stacks])
    count = sum(int(stack.counts.sum()) for stack in stacks)
    fitted = int(shared.sum() + len(members) * (~shared).sum())
    dof, levels, progress = max(count - fitted, 0), len(members) - 1, part_of(progress, 1, 2)
    found = solve_jointly([*map(job.problem, stacks)], np.concatenate(values), shared, progress)
    noises = dict[int, CurveNoise]()
    if (first := curves.bound(int(members[0]))[1]).noise in FOLLOW_THE_CURVE:
        found, stacks, noises = followed(job, stacks, found, shared, progress)
        remarks.append(Finding.NOISE_MODEL(method=noises[members[0]].method))
        counted = first.noise in ("poisson", "binomial") and dof > 0
        if counted and chdtrc(dof, found.costs.sum()) < DISPERSION_LEVEL:
            kind, factor = (
                "counts" if first.trials is None else "successes",
                found.costs.sum() / dof,
            )
            remarks.append(Finding.OVERDISPERSED(kind=kind, factor=np.sqrt(factor)))
            absolute, stacks = False, [replace(stack, absolute=False) for stack in stacks]
    rss, rss_apart = float(found.costs.sum()), float(np.concatenate(costs).sum())
    scale = 1.0 if absolute else np.sqrt(np.divide(rss, dof or np.nan))
    judged, robustness = stacks, dict[int, Robustness]()
    if loss := job.options["loss"]:
        found, judged, robustness = _reweighted(job, stacks, found, shared, fitted, loss, progress)
        scale = np.sqrt(robustness[members[0]].variance) if dof else scale
    if loss or noises:
        begun_at = zip(judged, _parts(found.values, stacks), strict=True)
        rss_apart = sum(best_of(job.problem(each), [at]).cost.sum() for each, at in begun_at)
    # Against a constant for each curve, the comparison has that many fewer points and parameters.
    cost, total = found.costs.sum(), sum(stack.totals.sum() for stack in judged)
    pointless = (
        bool(starts.structure.nonlinear)
        and dof > 0
        and could_be_chance(cost, total, count - levels, max(fitted - levels, 1), starts.structure)
    )
    if pointless or not found.converged:
        reason = "is no better than constants" if pointless else "did not converge"
        advice = "Share fewer parameters, or try another model."
        rows.notes[members] = f"The joint fit {reason}. {advice}"
        return None

    matrices = [
        linearised(job.problem(stack), part)
        for stack, part in zip(stacks, _parts(found.values, stacks), strict=True)
    ]
    rows.values[members], rows.roots[members] = found.values, found.roots * scale
    rows.errors[members], rows.dof[members] = norms(found.roots) * scale, dof
    rows.rss[members] = np.concatenate([np.vecdot(each[-1], each[-1]) for each in matrices])
    rows.total[members] = np.concatenate([stack.totals for stack in stacks])
    rss, saved = float(rows.rss[members].sum()), int(shared.sum()) * levels
    rows.widened[members] = rows.errors[members]
    exact = all(are_exact(s.y, s.inverse_sigma, rows.rss[s.members]).all() for s in stacks)
    most = CLIPPED * robustness[members[0]].noise if robustness else np.inf
    shown = sandwich = None
    if first.noise == "auto" and dof and not exact:
        points = Points.of(stacks, matrices, found.roots, int((~shared).sum()), dof, most)
        refuted = absolute and not loss and chdtrc(dof, rss) < CHI_SQUARE_LEVEL
        shown = diagnose_jointly(points) or (plain_noise(points) if refuted else None)
    roots = dict(zip(members.tolist(), found.roots, strict=True))
    if shown:
        # Stated errors are never taken to be too large on the whole.
        size = max(shown.unit, 1.0) if absolute and not loss else 1.0
        places = {member: place for place, member in enumerate(roots)}
        sandwich = partial(_sandwich, shown, places, found.roots, scale, size)
        widened = norms(np.nan_to_num(found.roots) @ shown.factors) * scale * size
        rows.widened[members] = np.where(np.isnan(rows.errors[members]), np.nan, widened)
        rows.allowances[members] = shown.allowance
        remarks += [Finding.CORRELATED_NOISE(rho=shown.rho)] * bool(shown.rho)
    noise = "" if absolute or shown else ", and takes the noise to be alike in all curves"
    notices = [Finding.SHARED_PARAMETERS(names=listed(names), rss=rss, dof=dof, noise=noise)]
    notices += remarks
    if 0 < saved < dof and not exact:
        gain, spare = cost - rss_apart, dof - saved
        chance = f_test(gain, saved, rss_apart, spare, absolute).p
        if chance < _SHARING_LEVEL and shown:
            inflation, known = sharing_inflation(_freed(job, stacks, found, shared, most))
            test = f_test(gain / inflation, saved, rss_apart, spare)
            chance = test.p if known > spare else fdtrc(saved, known, test.f)
        if chance < _SHARING_LEVEL:
            notices.insert(0, Finding.SHARING_UNLIKELY(names=listed(names), rss=rss_apart))
    joint = Joint(names, rss, dof, absolute, tuple(notices), roots, robustness, noises, sandwich)
    for stack, matrix, part in zip(stacks, matrices, _parts(found.roots, stacks), strict=True):
        progress(1.0)
        _note_findings(job, curves, joint, stack, matrix, part, rows)
    return joint


def _freed(
    job: BatchJob, stacks: list[Stack], found: JointSolution, shared: Mask, most: float
) -> Points:
    """Some of the curves, each let go from the joint solution."""
    count = len(found.values)
    chosen = np.isin(np.arange(count), scattered_rows(count, SAMPLE_CURVES))
    some, matrices = [], []
    for stack, kept, values in zip(
        stacks, _parts(chosen, stacks), _parts(found.values, stacks), strict=True
    ):
        if kept.any():
            some.append(stack.take(kept))
            problem = job.problem(some[-1])
            matrices.append(linearised(problem, best_of(problem, [values[kept]]).values))
    size = sum(int(stack.counts.sum()) for stack in some)
    return Points.of(some, matrices, found.roots[chosen], int((~shared).sum()), size, most)


def _sandwich(
    shown: JointDiagnosis,
    places: dict[int, int],
    roots: Floats,
    scale: float,
    size: float,
    member: int,
    data: Dataset,
) -> JointSandwich:
    place = places[member]
    return JointSandwich(data, shown, place, np.nan_to_num(roots[place]), scale, size)


def _parts(array: Any, stacks: list[Stack]) -> list[Any]:
    return np.split(array, np.cumsum([len(stack.y) for stack in stacks])[:-1])


def _note_findings(
    job: BatchJob,
    curves: CurveSet,
    joint: Joint,
    stack: Stack,
    matrix: Floats,
    roots: Floats,
    rows: Rows,
) -> None:
    own, free = rows.take(stack.members), job.curve.free
    inflation = np.vecdot(roots, roots) * np.vecdot(matrix[:-1], matrix[:-1]).T
    ordinary = are_ordinary(job.problem(stack), own, inflation) & (
        not (joint.robustness or joint.noises)
    )
    rss, unshared = np.full(len(roots), joint.rss), ~np.isin(free, joint.shared)
    widened = np.full(len(roots), bool(joint.sandwich))
    notices, _ = residual_findings(
        stack,
        free,
        own.values,
        matrix,
        roots,
        rss,
        own.dof,
        unshared,
        ordinary,
        widened,
        joint.notices,
    )
    for row, told in notices.items():
        rows.tell(stack.members[row], told)
    for member in stack.members[~ordinary].tolist():
        fit = joint.fit(member, *curves.bound(member), job.curve.moved(rows.values[member]))
        rows.errors[member] = [fit.stderr[name] for name in free]
        rows.widen(member, fit, free)
        rows.tell(member, fit.notices)


def _reweighted(
    job: BatchJob,
    stacks: list[Stack],
    first: JointSolution,
    shared: Mask,
    fitted: int,
    loss: str,
    progress: Progress,
) -> tuple[JointSolution, list[Stack], dict[int, Robustness]]:
    """The robust solution, the stacks with its weights, and each member's share of those."""
    present = [stack.weights > 0 for stack in stacks]
    ends = np.cumsum([mask.sum() for mask in present])[:-1]

    def flat(arrays: Any) -> Floats:
        return np.concatenate([array[mask] for array, mask in zip(arrays, present, strict=True)])

    def solved(found: JointSolution) -> Solved[JointSolution]:
        """As one long fit, of which the reweighting needs only the size and the standing."""
        pairs = zip(stacks, _parts(found.values, stacks), strict=True)
        residuals = flat(s.y - job.problem(s).values_of(values) for s, values in pairs)
        values, nothing = np.zeros(fitted), unit_covariance(np.empty((0, 0)))
        solution = Solution(values, found.costs.sum(), nothing, found.converged, values > 0)
        return Solved(found, solution, residuals)

    def stretched(factors: Floats) -> list[Stack]:
        cells = [stack.weights.copy() for stack in stacks]
        for each, mask, part in zip(cells, present, np.split(factors, ends), strict=True):
            each[mask] /= part
        return [replace(s, inverse_sigma=each) for s, each in zip(stacks, cells, strict=True)]

    def solve(last: Solved[JointSolution], factors: Floats) -> Solved[JointSolution]:
        problems = [*map(job.problem, stretched(factors))]
        return solved(solve_jointly(problems, last.curve.values, shared, progress))

    last, whole = reweight(
        solved(first),
        solve,
        loss,
        flat(stack.weights for stack in stacks),
        clean_start=False,
        most_failures=_MOST_FAILURES,
        absolute=stacks[0].absolute,
        resolution=resolution_of(flat(stack.y for stack in stacks)),
    )
    cuts = np.cumsum(np.concatenate([stack.counts for stack in stacks]))[:-1]
    numbers = flat(np.broadcast_to(stack.numbers, stack.y.shape) for stack in stacks)
    members = np.concatenate([stack.members for stack in stacks]).tolist()
    each = zip(members, np.split(whole.weights, cuts), np.split(numbers, cuts), strict=True)
    return (
        replace(last.curve, converged=last.curve.converged and whole.converged),
        stretched(whole.weights**-0.5),
        {member: replace(whole, weights=w[np.argsort(at)]) for member, w, at in each},
    )


def _shared_start(
    job: BatchJob,
    stacks: list[Stack],
    starts: Starts,
    shared: Mask,
    remarks: list[Notice],
    progress: Progress,
) -> tuple[list[Members], list[Members]]:
    """The curves fitted apart, and with the best of several values for the shared parameters."""
    apart = []
    for done, stack in enumerate(stacks):
        progress(done / len(stacks) / 2)
        problem, first = (
            job.problem(stack),
            starts.of(stack) or [_searched(job, stack, remarks, progress)],
        )
        swarm = best_of(problem, first)
        tidy = starts.conventions.tidy(swarm.values) if starts.conventions else swarm.values
        apart.append(replace(swarm, values=on_branch_of(first[-1][0], problem, tidy)))
    values = np.concatenate([swarm.values[np.isfinite(swarm.cost)] for swarm in apart])
    if not len(values):
        raise InputError(
            "The formula could not be fitted to any of the curves. Try it on one first."
        )
    typical = np.quantile(values, 0.5, axis=0, method="nearest")
    candidates = [typical, *values[:: -(-len(values) // _SHARED_CANDIDATES)]]
    if starts.is_given:
        candidates.append(job.curve.values)

    def held_at(candidate: Floats) -> list[Members]:
        swarms = []
        for stack, own in zip(stacks, apart, strict=True):
            progress(0.75)
            full = np.where(shared | ~np.isfinite(own.values), candidate, own.values)
            problem = job.problem(stack).hold(shared, candidate)
            beginnings = [full[:, ~shared], np.tile(candidate[~shared], (len(full), 1))]
            swarm = (
                best_of(problem, beginnings)
                if problem.structure.nonlinear
                else minimise(problem, beginnings[0], 0, 0)
            )
            full[:, ~shared] = swarm.values
            swarms.append(replace(swarm, values=full))
        return swarms

    def badness(swarms: list[Members]) -> tuple[int, float]:
        costs = np.concatenate([swarm.cost for swarm in swarms])
        return int(np.isinf(costs).sum()), float(costs[costs < np.inf].sum())

    return apart, min(map(held_at, candidates), key=badness)


def _searched(job: BatchJob, stack: Stack, remarks: list[Notice], progress: Progress) -> Floats:
    """Each curve's own best values, even where it alone cannot determine them.

    If some are far from the user's start, the `remarks` say so.
    """
    values = np.full((len(stack.y), len(job.curve.free)), np.nan)
    for row in np.flatnonzero(stack.counts > 1):
        with suppress(InputError):
            fit = job.fit_alone(stack, int(row), progress)
            better = fit.evidence and fit.evidence.better
            if better and not remarks:
                remarks.append(Finding.START_ABANDONED())
            values[row] = [(better or fit).params[name] for name in job.curve.free]
    return values
