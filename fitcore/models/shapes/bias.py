"""The bias of a least-squares shape, and its removal by indirect inference.

Noise of variance v along a curve of radius r carries a point outwards by v/2r, however many points
there are. To find what that does to the parameters, each foot point is spread over the nodes of a
Gauss-Hermite rule, and the shape is fitted to those. That is done again from the corrected shape,
with the noise resized to leave the scatter that was seen.
"""

import math
from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.models.shapes.distances import errors_across
from fitcore.models.shapes.result import ShapeFit
from fitcore.notices import Notice, listed
from fitcore.sampling import scattered_rows
from fitcore.solvers.covariance import least_squares_step, unit_covariance
from fitcore.solvers.nonlinear.levenberg_marquardt import r_factor_at

# In standard errors. So small a bias takes under half a point from the coverage of a 95% interval.
_NEGLIGIBLE = 0.2
# In sizes of the noise. Beyond this the points are a blob, whose noise is half its radius.
_LARGEST_MOVE = 0.25
# A sample of this size misjudges the bias by far less than a standard error.
_FEWEST_ROWS, _SAMPLE_RATIO = 200, 50
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(3)


def without_bias(fit: ShapeFit) -> ShapeFit:
    """Moved back, where that matters beside the errors and the scatter is only noise."""
    estimate = fit.estimate
    # Unlike errors in x and y may be far larger along the curve than the scatter shows.
    least = _NEGLIGIBLE if fit.data.x_sigma is None else 0.0
    if not fit.curvature_bias[1] > least or estimate.at_bounds or estimate.undetermined:
        return fit
    with np.errstate(all="ignore"):
        values = _corrected(fit)
    shifts = dict(zip(fit.params, (fit.steps @ (values - fit.minimum)).tolist(), strict=True))
    moved = [name for name, by in shifts.items() if abs(by) >= _NEGLIGIBLE * fit.stderr[name]]
    if not moved or fit.leaves_pattern or not fit.problem.within_bounds(values):
        return fit
    with np.errstate(all="ignore"):
        residuals = fit.problem.residuals(values) * fit.frame.unit
    if not np.isfinite(residuals).all():
        return fit
    message = (
        "Noise in both x and y moves a least-squares curve outwards, and that has been corrected. "
        "If the scatter is only across the curve, take the plain result: "
        f"{listed(f'{name} = {estimate.rounded(name)}' for name in moved)}."
    )
    corrected = replace(
        estimate,
        params={name: value + shifts[name] for name, value in fit.params.items()},
        residuals=residuals,
        findings=(Notice("bias_corrected", message), *estimate.findings),
    )
    return replace(fit, estimate=corrected, locus=fit.problem.locus(values), bias_corrected=True)


def _corrected(fit: ShapeFit) -> Floats:
    """The values of the shape whose noisy points give this fit; the fit's own if none is near."""
    count = len(fit.data)
    sample = scattered_rows(count, max(_FEWEST_ROWS, count // _SAMPLE_RATIO))
    rows = np.repeat(sample, len(_NODES) ** 2)
    data, problem = fit.data.take(rows), fit.problem.take(rows)
    across, up = (np.tile(nodes.ravel(), len(sample)) for nodes in np.meshgrid(_NODES, _NODES))
    shares = np.tile(np.outer(_WEIGHTS, _WEIGHTS).ravel(), len(sample))
    y_sigma = next((each for each in (data.sigma, data.x_sigma) if each is not None), 1.0)
    x_sigma = y_sigma if data.x_sigma is None else data.x_sigma
    # The size of the noise comes from the scatter, which holds even if the error bars are wrong.
    robustness = fit.estimate.robustness
    scatter = robustness.noise if robustness else fit.rmse * math.sqrt(count / fit.dof)
    values, noise = fit.minimum, (scatter := scatter / fit.frame.unit)
    for _ in range(2):
        feet = fit.problem.locus(values).feet(*problem.columns.values())
        columns = {"x": feet.x + noise * x_sigma * across, "y": feet.y + noise * y_sigma * up}
        noisy = replace(problem, columns=columns)
        sigma = y_sigma if data.x_sigma is None else errors_across(noisy, data, values)
        noisy = replace(noisy, inverse_sigma=np.sqrt(shares / shares.sum()) / sigma)
        if not np.isfinite(r_factor := r_factor_at(noisy, values)).all():
            return fit.minimum
        bias, move = least_squares_step(r_factor, unit_covariance(r_factor[:-1, :-1]))
        if move > _LARGEST_MOVE * scatter:
            return fit.minimum
        values, noise = fit.minimum - bias, noise * scatter / abs(r_factor[-1, -1])
    return values
