"""One stack of curves, fitted together; those that look wrong are then fitted alone.

The array-wide descent ends with one Gauss-Newton step from each curve's normal equations, which
also give its covariance.
"""

import numpy as np
from scipy.special import chdtrc

from fitcore.arrays import Floats, Mask
from fitcore.errors import InputError
from fitcore.progress import Progress, silent
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import Members, minimise, with_signs_of
from fitcore.solvers.nonlinear.cancellation import cancelling
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.nonlinear.stacked import covariance_roots, linearised
from fitcore.solvers.nonlinear.twins import on_branch_of
from fitcore.solvers.search.aliases import is_above_nyquist
from fitcore.solvers.search.canonical_form import Conventions
from fitcore.solvers.whiteness import STRUCTURE_LEVEL
from fitcore.statistics.checks import UNEXPLAINED_BY_WAVES, could_be_chance
from fitcore.statistics.findings import CHI_SQUARE_LEVEL, Finding
from fitcore.statistics.noise import EXTRA_SCATTER
from fitcore.statistics.residuals import are_exact
from fitcore.studies.batch.allowances import noise_scores
from fitcore.studies.batch.blanks import are_blank
from fitcore.studies.batch.curves import Stack
from fitcore.studies.batch.rows import BatchJob, Rows, are_ordinary, residual_findings

# The descent stops when a step promises less than this share of the cost; the last step finishes.
_MOST_STEPS, _TOLERANCE = 60, 1e-8
# Costs that differ by less than this share are those of one minimum.
_SAME_COST = 1e-6
# A nonlinear parameter whose error is this many times its value has been lost hold of.
_LOST = 10
# A search costs as much as 500 curves, so the few patterns that noise makes in a stack are not
# followed up: only those beyond this chance, or all if more than this share of curves shows one.
_SEARCH_LEVEL, _MORE_THAN_NOISE = 1e-5, 5 * STRUCTURE_LEVEL
# A missed feature shows as one residual of so many variances, as an amplitude within so many errors
# of 0, or as a variance about four of its own errors, sqrt(2/dof), above the usual one.
_SPIKE, _FAINT, _WORSE = 20, 3, 5.5
# Noise alone gains about 2 ln(n) variances somewhere, so below this a search may find a rival.
_UNRIVALLED = 25
# When a model misfits every curve alike, searching each one again would find nothing.
_FRUITLESS_SEARCHES = 3


def best_of(problem: Problem, starts: list[Floats]) -> Members:
    """For each curve, the best that its starts lead to."""
    best, *others = (minimise(problem, start, _MOST_STEPS, _TOLERANCE) for start in starts)
    for other in others:
        wins = other.cost < best.cost * (1 - 10 * _TOLERANCE)
        best.values[wins], best.cost[wins] = other.values[wins], other.cost[wins]
        best.settled[wins] = other.settled[wins]
    return best


def fit_stack(
    job: BatchJob,
    stack: Stack,
    starts: list[Floats],
    conventions: Conventions | None,
    progress: Progress = silent,
) -> Rows:
    size, structure = len(job.curve.free), job.problem(stack).structure
    rows = Rows.blank(len(stack.y), size)
    sound = suspect = blank = np.zeros(len(stack.y), bool)
    with np.errstate(all="ignore"):
        if starts:
            sound, suspect = _together(job, stack, starts, conventions, rows)
            if structure.nonlinear and len(stack.columns) == 1 and not sound.all():
                blank = ~sound & are_blank(stack, rows.rss, size, structure)
                rows.put(blank, Rows.blank(1, size))
                rows.notes[blank] = Finding.NO_BETTER_THAN_CONSTANT().message
        # Equal curves, such as wells that all read 0, are fitted once.
        fitted: dict[object, Rows] = {}
        for row in np.flatnonzero(~sound & ~blank).tolist():
            progress(row / len(sound))
            if (key := stack.identity(row)) not in fitted:
                fitted[key] = _alone(job, stack, row, progress)
            rows.put([row], fitted[key])
        fruitless, doubted = 0, np.flatnonzero(sound & suspect)
        for row in doubted[np.argsort(-(rows.rss / rows.dof)[doubted])]:
            again = _alone(job, stack, int(row), progress)
            lower = again.rss[0] < rows.rss[row] * (1 - _SAME_COST)
            fruitless = 0 if lower or again.notes[0] != rows.notes[row] else fruitless + 1
            if again.rss[0] <= rows.rss[row] * (1 + _SAME_COST):
                rows.put([row], again)
            if fruitless == _FRUITLESS_SEARCHES:
                break
    return rows


def _together(
    job: BatchJob, stack: Stack, starts: list[Floats], conventions: Conventions | None, rows: Rows
) -> tuple[Mask, Mask]:
    """Fill `rows`. Returns which curves can be trusted, and which may have a better minimum."""
    problem, free, total = job.problem(stack), job.curve.free, stack.totals
    swarm, structure = best_of(problem, starts), problem.structure
    if conventions:
        values = conventions.tidy(swarm.values)
    else:
        values = with_signs_of(job.curve.values, problem, swarm.values, swarm.cost)
    values = on_branch_of(starts[-1][0], problem, values)
    matrix = linearised(problem, values)
    grams = np.vecdot(matrix[:-1, None], matrix)
    roots, inflation = covariance_roots(grams[:, :-1])
    pulls = np.vecmat(grams[:, -1].T, roots)
    step = np.matvec(roots, pulls)
    matrix[-1] -= np.vecmat(step, matrix[:-1].swapaxes(0, 1))
    rows.values[:], rows.rss[:] = values + step, np.vecdot(matrix[-1], matrix[-1])
    rows.total[:], rows.dof[:] = total, stack.counts - len(free)
    scatter = rows.rss / rows.dof
    rows.roots[:] = roots if stack.absolute else roots * np.sqrt(scatter)[:, None, None]
    rows.errors[:] = rows.widened[:] = np.sqrt(np.vecdot(rows.roots, rows.roots))

    exact, sizes = are_exact(stack.y, stack.inverse_sigma, rows.rss), np.abs(rows.values)
    sound = swarm.settled & ((np.vecdot(pulls, pulls) <= _SAME_COST * rows.rss) | exact)
    sound &= are_ordinary(problem, rows, inflation)
    sound &= (rows.errors < _LOST * sizes)[:, structure.nonlinear].all(axis=1)
    if (weak := ~(rows.rss <= UNEXPLAINED_BY_WAVES * total)).any():
        sound &= ~(weak & could_be_chance(rows.rss, total, stack.counts, len(free), structure))
    if conventions and structure.nonlinear:
        sound &= total - rows.rss > _UNRIVALLED * (1.0 if stack.absolute else scatter)
    if conventions and structure.waves:
        sound &= ~is_above_nyquist(conventions.sample, conventions, rows.values)
    sound &= ~cancelling(problem, rows.values).any(axis=1)

    refuted = np.zeros(len(sound), bool)
    if job.finds_noise(stack) and stack.absolute:
        refuted = chdtrc(rows.dof, rows.rss) < CHI_SQUARE_LEVEL
        rows.widened[refuted] *= np.sqrt(scatter[refuted, None])
        rows.allowances[refuted] = EXTRA_SCATTER
    own = np.ones(len(free), bool)
    notices, chances = residual_findings(
        stack, free, rows.values, matrix, roots, rows.rss, rows.dof, own, sound, refuted
    )
    for row, told in notices.items():
        rows.tell(row, told)
    if job.options["noise"] == "auto":
        rows.scores[:] = np.where(exact[:, None], np.nan, noise_scores(stack, matrix, roots))
    many = np.mean(chances < STRUCTURE_LEVEL) > _MORE_THAN_NOISE
    suspect = (chances < (STRUCTURE_LEVEL if many else _SEARCH_LEVEL)) & bool(structure.nonlinear)
    if conventions and len(structure.nonlinear) > 1 and sound.any():
        # A catalogue's start can miss a small feature, which leaves no pattern to speak of.
        spiked = np.abs(matrix[-1]).max(axis=1) ** 2 > _SPIKE * scatter
        faint = (sizes < _FAINT * rows.errors)[:, structure.amplitudes].any(axis=1)
        worse = scatter > np.median(scatter[sound]) * (1 + _WORSE / np.sqrt(rows.dof))
        suspect |= ~exact & (spiked | faint | worse)
    return sound, suspect


def _alone(job: BatchJob, stack: Stack, row: int, progress: Progress) -> Rows:
    free, count = job.curve.free, stack.counts[row]
    try:
        if count < len(free):
            raise InputError(f"It has {count} usable points, too few for {len(free)} parameters.")
        return Rows.of(job.fit_alone(stack, row, progress), free)
    except InputError as error:
        rows = Rows.blank(1, len(free))
        rows.notes[0] = str(error)
        return rows
