"""What can be found about a fit, and the sentences that tell it.

To add a finding, name it in `Finding` and call it with its facts where it is found.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from string import Formatter
from typing import TYPE_CHECKING, Any, Literal, Self

from scipy.special import chdtrc

from fitcore.formula import Formula, shifted
from fitcore.notices import Notice, Remedy, listed, warnings_first
from fitcore.solvers.robust import LOSS_NAMES

if TYPE_CHECKING:
    from fitcore.dataset import Dataset
    from fitcore.statistics.checks import Checks
    from fitcore.statistics.estimate import Estimate

# Honest error bars are doubted, as too large or as too small, in one fit of a thousand each.
CHI_SQUARE_LEVEL = 0.001
_LIKE_ITS_LIMIT = (
    "These data cannot tell the curve from {limit.curve}, so they do not determine {names}. "
    "Fit {limit.formula}, or measure over a wider range."
)
_ALLOWED_FOR = " The errors and intervals allow for that."
_SHARPER = " A fit that is weighted for it is more precise."
_FAR_ROW = "Row {number} lies far from the curve of the others, and by itself "
_CHECK_ROW = " Check that row, exclude it, or use a robust loss."
_AT_INFINITY = "The minimum lies at infinity: no finite {names} reach it. In the limit the curve "


class Finding(StrEnum):
    """A kind of fact about a fit. It equals the code of its notices, and so asks any result:

    `fit.has_notice(Finding.POLE_IN_RANGE)`. Called with its facts, it gives the notice, in the one
    of its sentences that names just those facts.
    """

    level: Literal["info", "warning"]
    sentences: dict[frozenset[str], str]

    def __new__(cls, code: str, level: Any, *sentences: str) -> Self:
        finding = str.__new__(cls, code)
        finding._value_, finding.level = code, level
        finding.sentences = {
            frozenset(f.partition(".")[0] for _, f, *_ in Formatter().parse(text) if f): text
            for text in sentences
        }
        return finding

    def __call__(self, remedy: Remedy | None = None, /, **facts: Any) -> Notice:
        message = self.sentences[frozenset(facts)].format_map(facts)
        return Notice(self.value, message, self.level, remedy)

    # fmt: off
    NOT_CONVERGED = "not_converged", "warning", (
        "The fit did not converge, so these values are not a result. The best curve may lie at "
        "infinite parameter values: try a simpler formula, bounds or start values."
    )
    NOT_UNIQUE = "not_unique", "warning", (
        "The answer is not unique: there are too few distinct points for so many parameters. This "
        "is one of many curves that fit equally well. Add points or use fewer parameters."
    )
    NO_SPARE_POINTS = "no_spare_points", "warning", (
        "The curve can pass through every point, so none is left to estimate errors from. Add "
        "points or use fewer parameters."
    )
    REDUNDANT_PARAMETERS = (
        "redundant_parameters",
        "warning",
        "{name} is not determined by these data, so it has no error. Fix or remove it.",
        "{names} cannot be told apart by these data, so they have no error. Fix or remove one of "
        "them.",
        _LIKE_ITS_LIMIT,
    )
    BARELY_DETERMINED = (
        "barely_determined",
        "warning",
        "The data barely determine {names}: they trade off against one another, and their errors "
        "exceed their values. Fix one, measure over a wider range, or ask for profile intervals.",
        _LIKE_ITS_LIMIT,
    )
    MINIMUM_AT_INFINITY = (
        "minimum_at_infinity",
        "warning",
        _AT_INFINITY + "is {limit.curve}. Fit {limit.formula}, or measure over a wider range.",
        _AT_INFINITY + "has {limit.curve} near {x} = {limit.near:.4g}, sharper than the spacing of "
        "{x}. Measure more points there, or fix its width.",
    )
    AT_BOUND = "at_bound", "warning", (
        "{name} sits at the end of its allowed range, {value:g}, so it has no error, and the other "
        "errors take it as fixed. Widen any bound if it may go further."
    )
    HARD_EDGE = "hard_edge", "info", (
        "{name} places a hard edge, which can lie anywhere between two points. It has no standard "
        "error: the data allow {range}."
    )
    FIXED = "fixed", "info", "Held fixed, and so without an error: {names}."
    ROBUST_LOSS = "robust_loss", "info", (
        "The {loss} loss gave {down:,} of {count:,} points less than half their weight. Errors "
        "come from {source}."
    )
    ERRORS_RELATIVE = "errors_relative", "info", (
        "The errors count as relative: they weight the points, and the scatter sets the size of "
        "the uncertainties."
    )
    ERRORS_ABSOLUTE = "errors_absolute", "info", (
        "The errors count as absolute standard deviations: their size sets the uncertainties."
    )
    CHI_SQUARE_UNLIKELY = (
        "chi_square_unlikely",
        "warning",
        "The points scatter {more} than their error bars say (reduced χ² = {reduced:.3g}), so the "
        "uncertainties may be too {small}. Check the model and the error bars, or count them as "
        "relative.",
        "The points scatter more than their error bars say (reduced χ² = {reduced:.3g}). The "
        "errors and intervals allow for that, but check the model and the error bars.",
    )
    NOISE_MODEL = (
        "noise_model",
        "info",
        "The fit is by {method}.",
        "The noise is taken as a share of the fitted curve: {percent:.2g}%.",
        "The noise is taken as {size:.2g} times the fitted curve to the power {power:.2f}.",
    )
    BINNED = "binned", "info", (
        "The curve gives the counts in a bin of width {width:.6g}, and its {taken} each bin was "
        "fitted. Its area, divided by that width, is the number of values."
    )
    UNEVEN_NOISE = (
        "uneven_noise",
        "info",
        "The scatter is about {percent}% of {y}." + _ALLOWED_FOR + _SHARPER,
        "The scatter is about the square root of {counts}, as in counts." + _ALLOWED_FOR + _SHARPER,
        "The scatter grows with {y}, from about {low} to {high}." + _ALLOWED_FOR + _SHARPER,
        "The scatter is uneven, from about {low} to {high}." + _ALLOWED_FOR,
        "The scatter does not follow the given errors: against them, it changes by a factor of "
        "{ratio}." + _ALLOWED_FOR,
    )
    CORRELATED_NOISE = "correlated_noise", "warning", (
        "Neighbouring residuals are alike (correlation {rho:.2f}): the noise drifts, or the model "
        "misses something slow. The errors and intervals allow for drift."
    )
    OVERDISPERSED = "overdispersed", "warning", (
        "The {kind} scatter {factor:.2g} times as much as chance alone would make them. The errors "
        "and intervals allow for that, but check the model too."
    )
    NO_BETTER_THAN_CONSTANT = "no_better_than_constant", "warning", (
        "The curve fits no better than a constant. Check that the right columns are chosen, or "
        "try another model."
    )
    INFLUENTIAL_ROW = (
        "influential_row",
        "warning",
        _FAR_ROW + "moves {name} from about {without:.3g} to {value:.3g}." + _CHECK_ROW,
        _FAR_ROW + "makes the errors {factor:.3g} times as large." + _CHECK_ROW,
    )
    RUNNING_TOTAL = "running_total", "warning", (
        "{y} never falls, and looks like a running total. Each value of one carries the noise of "
        "all before it, so the errors are too small. Fit the increases."
    )
    RESIDUAL_STRUCTURE = "residual_structure", "warning", (
        "The residuals are not just noise: they follow a pattern along x, so the model misses "
        "something, and the errors do not cover that. Look at the residual plot, and try another "
        "model or a narrower range."
    )
    POLE_IN_RANGE = "pole_in_range", "warning", (
        "The curve runs off to infinity near x = {x:.4g}, inside the data. Unless that is real, "
        "bound the parameters or try another model."
    )
    DIGITS_LOST = "digits_lost", "warning", (
        "At these values parts of the formula cancel, and rounding errors reach the residuals. "
        "Rewrite it without the difference, as with expm1 or log1p, or use a simpler formula."
    )
    FAR_FROM_ZERO = "far_from_zero", "warning", (
        "{x} is too far from zero for this formula: its parameters overflow or lose their digits. "
        "Write {formula}."
    )
    ORIGIN_FAR_AWAY = "origin_far_away", "info", (
        "A phase or size at {x} = 0 lies far outside the data. Writing ({x} - {origin:.12g}) for "
        "{x} may determine it."
    )
    RIVAL_MINIMUM = "rival_minimum", "warning", (
        "Other values fit about as well ({minimum}), and the errors do not cover them. Add data, "
        "or use bounds to rule one answer out."
    )
    BETTER_MINIMUM = "better_minimum", "warning", (
        "This is the minimum near the start values, but a clearly better one exists ({minimum}). "
        "Remove the start values to get it."
    )
    TWIN_SOLUTION = "twin_solution", "warning", (
        "Other values draw the very same curve: {values}. No data can tell them apart, so choose "
        "by what you know of the subject."
    )
    TERMS_CANCEL = "terms_cancel", "warning", (
        "The terms with {sizes} largely cancel, so none of them is a feature of the data. {without}"
    )
    START_ABANDONED = "start_abandoned", "info", (
        "The start values led nowhere useful, so this is the best fit that the search found."
    )
    Y_ERRORS_ESTIMATED = "y_errors_estimated", "info", (
        "The size of the errors in y was estimated from the scatter that the errors in x leave."
    )
    SHARED_PARAMETERS = "shared_parameters", "info", (
        "One value of {names} serves all curves. The joint fit has an RSS of {rss:.6g} on {dof:,} "
        "degrees of freedom{noise}."
    )
    SHARING_UNLIKELY = "sharing_unlikely", "warning", (
        "The curves do not agree on {names}: fitted apart, their RSS is only {rss:.4g}. The errors "
        "here are too small. Share fewer parameters."
    )
    CURVES_FAILED = "curves_failed", "warning", (
        "{failed:,} of {count:,} curves could not be fitted. The table gives each reason."
    )
    # fmt: on


def estimate_notices(estimate: Estimate) -> Iterator[Notice]:
    """What an estimate says of itself, whatever was fitted."""
    names = estimate.undetermined
    if not estimate.converged:
        yield Finding.NOT_CONVERGED()
    if names and not estimate.dof:
        yield Finding.NOT_UNIQUE()
    elif names and estimate.converged:
        yield Finding.REDUNDANT_PARAMETERS(**{"names" if names[1:] else "name": listed(names)})
    elif estimate.barely_determined:
        yield Finding.BARELY_DETERMINED(names=listed(estimate.barely_determined))
    for name in estimate.at_bounds:
        yield Finding.AT_BOUND(name=name, value=estimate.params[name])
    for name in estimate.edges:
        yield Finding.HARD_EDGE(name=name, range=estimate.rounded(name))
    if estimate.fixed:
        yield Finding.FIXED(names=listed(estimate.fixed))
    if not estimate.dof and not estimate.absolute:
        yield Finding.NO_SPARE_POINTS()
    elif estimate.robustness:
        source = "the error bars" if estimate.absolute else "the scatter of the rest"
        down, loss = estimate.down_weighted, LOSS_NAMES[estimate.robustness.loss]
        yield Finding.ROBUST_LOSS(loss=loss, down=down.sum(), count=estimate.n, source=source)
    if estimate.dof or estimate.absolute:
        yield from estimate.noise.notices(estimate)


def error_bar_notices(estimate: Estimate) -> Iterator[Notice]:
    if estimate.robustness:
        if estimate.absolute:
            kept = estimate.weighted_residuals[~estimate.down_weighted]
            yield from chi_square_notices(float(kept @ kept), len(kept) - estimate.fitted_count)
    elif estimate.absolute and estimate.inverse_sigma is not None:
        if not (widened := bool(estimate.noise.allowance)):
            yield Finding.ERRORS_ABSOLUTE()
        # One curve of a joint fit has the χ² of them all.
        chi_square = estimate.reduced_chi_square * estimate.dof
        yield from chi_square_notices(chi_square, estimate.dof, widened)
    elif estimate.inverse_sigma is not None:
        yield Finding.ERRORS_RELATIVE()


def chi_square_notices(chi_square: float, dof: float, widened: bool = False) -> Iterator[Notice]:
    chance = float(chdtrc(dof, chi_square)) if dof > 0 else 0.5
    if widened and chance < CHI_SQUARE_LEVEL:
        yield Finding.CHI_SQUARE_UNLIKELY(reduced=chi_square / dof)
    elif min(chance, 1 - chance) < CHI_SQUARE_LEVEL:
        more, small = ("more", "small") if chance < 0.5 else ("less", "large")
        yield Finding.CHI_SQUARE_UNLIKELY(more=more, small=small, reduced=chi_square / dof)


def _shift_remedy(formula: Formula, data: Dataset) -> Remedy:
    name, origin = formula.variables[0], float(f"{data.x_range[0]:.12g}")
    return Remedy(f"Count {name} from {origin:.12g}", shifted(formula, name, origin))


def far_from_zero(formula: Formula, data: Dataset) -> Notice:
    remedy = _shift_remedy(formula, data)
    return Finding.FAR_FROM_ZERO(remedy, x=formula.variables[0], formula=remedy.formula)


def fit_notices(formula: Formula, checks: Checks) -> tuple[Notice, ...]:
    """All that a fit of y against x says of itself."""
    notices = list(checks.estimate.notices)
    if checks.estimate.origin_too_far:
        # Whatever else is wrong with the curve follows from this.
        return tuple(sorted(notices, key=lambda notice: notice.code != Finding.FAR_FROM_ZERO))
    notices += _curve_notices(formula, checks)
    if limit := _limit_notice(checks):
        vague = Finding.REDUNDANT_PARAMETERS, Finding.BARELY_DETERMINED
        notices = [limit, *(notice for notice in notices if notice.code not in vague)]
    return warnings_first(notices)


def _limit_notice(checks: Checks) -> Notice | None:
    if not (limit := checks.limit):
        return None
    remedy = Remedy(f"Fit {limit.curve}", limit.formula) if limit.formula else None
    finding, place = Finding.MINIMUM_AT_INFINITY, {}
    if limit.near is not None:
        place = {"x": checks.curve.variables[0]}
    elif not checks.runs_off:
        undetermined = checks.estimate.undetermined
        finding = Finding.REDUNDANT_PARAMETERS if undetermined else Finding.BARELY_DETERMINED
    return finding(remedy, limit=limit, names=listed(checks.loose), **place)


def _curve_notices(formula: Formula, checks: Checks) -> Iterator[Notice]:
    data, estimate = checks.data, checks.estimate
    if checks.no_better_than_constant:
        yield Finding.NO_BETTER_THAN_CONSTANT()
    yield from checks.residual_notices
    yield from estimate.noise.findings()
    lost = estimate.converged and estimate.undetermined and not estimate.linear
    if lost and data.is_far_from_zero:
        remedy = _shift_remedy(formula, data)
        yield Finding.ORIGIN_FAR_AWAY(remedy, x=formula.variables[0], origin=data.x_range[0])
    if checks.pole is not None:
        yield Finding.POLE_IN_RANGE(x=checks.pole)
    if estimate.converged and checks.loses_digits:
        yield Finding.DIGITS_LOST()
