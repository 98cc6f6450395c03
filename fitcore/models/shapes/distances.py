"""What the fits of all shapes share: from a solution on a sample to the result on all points."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError
from fitcore.models.shapes.implicit_starts import rough_distances
from fitcore.models.shapes.locus import PATIENCE, DistanceProblem
from fitcore.noise_choice import FOLLOW_THE_CURVE
from fitcore.notices import Notice
from fitcore.progress import Progress
from fitcore.sampling import scattered_rows
from fitcore.solvers.model import Solved
from fitcore.solvers.nonlinear.levenberg_marquardt import solve_local
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.robust import LOSSES, reweight, robust_noise
from fitcore.statistics.estimate import Estimate
from fitcore.statistics.noise import Noise

P = TypeVar("P", bound=Problem)

SAMPLE_ROWS = 400


def plane_points(x: Any, y: Any, **errors: Any) -> Dataset:
    data = make_dataset(x, y, **errors)
    if len(data.variables) > 1:
        raise InputError("A shape is fitted to one x and one y. Give one column of each.")
    if data.noise in ("binomial", "correlated"):
        raise InputError(f"A shape cannot be fitted with {data.noise} noise. Choose another.")
    if not (np.ptp(data.x) or np.ptp(data.y)):
        raise InputError("All the points are at one place, so they have no shape.")
    return data.renamed({"x": next(iter(data.variables))})


def sample_of(problem: P) -> P:
    """A few of the points, the same in whatever order a small table has them."""
    count = len(problem)
    rows = np.arange(count) if count <= 50_000 else scattered_rows(count, 20_000)
    rows = rows[np.lexsort((problem.columns["y"][rows], problem.columns["x"][rows]))]
    return problem.take(rows[scattered_rows(len(rows), SAMPLE_ROWS)])


def without_outliers(problem: P, distances: Floats) -> P:
    """With weights that let go of the points whose weighted `distances` are far out."""
    weights = LOSSES["tukey"](distances / robust_noise(distances, len(problem.free)))
    return replace(problem, inverse_sigma=problem.weighted(np.sqrt(np.nan_to_num(weights)) + 1e-9))


def least_median(sample: DistanceProblem, trials: Floats) -> tuple[Floats, DistanceProblem]:
    """The trial that is nearest to half the points, and the sample without its outliers."""
    distances = rough_distances(sample, trials)
    sizes = [robust_noise(row, trials.shape[1]) for row in distances]
    best = np.argmin(np.nan_to_num(sizes, nan=np.inf))
    return trials[best], without_outliers(sample, distances[best])


def estimate_from(
    problem: DistanceProblem,
    data: Dataset,
    start: Floats,
    loss: str | None,
    findings: Iterable[Notice],
    progress: Progress,
) -> Estimate:
    """Solve on all the points. Values and residuals are in the problem's own coordinates."""
    points, robustness = data, None
    if data.x_sigma is not None:
        across = errors_across(problem, data, start)
        points = replace(data, sigma=across, absolute=data.absolute or data.sigma is None)
        problem = replace(problem, inverse_sigma=points.inverse_sigma)

    def solve(weighted: DistanceProblem, values: Floats) -> Solved[None]:
        solution = solve_local(weighted, values, progress, PATIENCE)
        return Solved(None, solution, problem.residuals(solution.values))

    def again(last: Solved[None], stretch: Floats) -> Solved[None]:
        inverse_sigma = problem.weighted(1 / stretch)
        return solve(replace(problem, inverse_sigma=inverse_sigma), last.solution.values)

    if loss:
        first = solve(without_outliers(problem, problem.weighted(problem.residuals(start))), start)
        # A shape that once runs off, as an ellipse does to a parabola, does not come back.
        solved, robustness = reweight(
            first, again, loss, problem.inverse_sigma, clean_start=True, most_failures=0
        )
    else:
        solved = solve(problem, start)
    params = dict(zip(problem.free, solved.solution.values.tolist(), strict=True))
    notices = [*findings, *data.notices]
    if data.noise in FOLLOW_THE_CURVE:
        message = "A shape has no fitted y, so the errors take their size from the measured y."
        notices.append(Notice("errors_from_y", message))
    return Estimate.of(
        solved, problem.free, params, Noise(points), robustness, findings=tuple(notices)
    )


def errors_across(problem: DistanceProblem, data: Dataset, values: Floats) -> Floats:
    """Each point's error at right angles to the curve, where x and y have errors of their own."""
    assert data.x_sigma is not None
    if data.sigma is None:
        return data.x_sigma
    if not data.absolute:
        raise InputError("Errors in x need absolute errors in y. Make them so, or remove one.")
    nx, ny, *_ = problem.locus(values).frame(*problem.columns.values())
    errors = np.hypot(nx * data.x_sigma, ny * data.sigma)
    return np.where(np.isfinite(errors), errors, data.sigma)
