"""Fitting a polynomial in two or more variables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError
from fitcore.models.assemble import checked_loss, finish
from fitcore.models.estimated import recast
from fitcore.models.fit import Fit
from fitcore.models.polynomial.fitting import checked_degree
from fitcore.models.surface.curve import SurfaceCurve
from fitcore.models.surface.outliers import are_gross, suspects
from fitcore.models.surface.result import OUTLIERS, SurfaceFit
from fitcore.models.surface.selection import Search, choose_degrees, under_drift
from fitcore.models.surface.terms import MAX_TERMS, MAX_VARIABLES, Term, term_counts, terms_within
from fitcore.noise_choice import FOLLOW_THE_CURVE
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.solvers.model import Solved
from fitcore.statistics.estimate import DOWN_WEIGHTED

MAX_SURFACE_DEGREE = 20
USUAL_MAX_DEGREE = 10
# With fewer points than this for each term of the next degree, validation cannot rule it out.
_POINTS_PER_TERM = 1.5
_GLANCE = 2000
_MOST_ROUNDS = 2


def fit_surface(
    x: Any,
    y: Any = None,
    degree: Any = None,
    *,
    total_degree: int | None = None,
    max_degree: int = USUAL_MAX_DEGREE,
    allowances: bool = True,
    sigma: Any = None,
    weights: Any = None,
    noise: str = "auto",
    trials: Any = None,
    loss: str | None = None,
    progress: Progress = silent,
) -> SurfaceFit:
    """Fit a polynomial in the columns of the mapping or DataFrame `x`.

    Without `degree`, each variable's is chosen by validation, up to `max_degree`, and with
    `allowances` gross outliers are left out and drift is allowed for. One number gives all terms up
    to that total. A degree for each variable, in order or by name, gives all their products, or
    those whose powers add up to at most `total_degree`.
    """
    data = make_dataset(_named(x), y, sigma=sigma, weights=weights, noise=noise, trials=trials)
    loss, data = checked_loss(loss), _checked(data)
    allowed = tuple(_distinct(values) - 1 for values in data.variables.values())

    def fitted(degrees: Term, total: int) -> Fit[SurfaceCurve]:
        curve = SurfaceCurve.over(data, terms_within(degrees, total))
        return finish(curve.formula(), data, curve.refit(data), loss, (), part_of(progress, 9, 10))

    if degree is not None:
        degrees, total = _given(data, degree, total_degree, allowed)
        notices = [*_lowered(data, degrees, total)] if _is_one_number(degree) else []
        return _with_notices(fitted(degrees, total), None, notices)
    if total_degree is not None:
        raise InputError("total_degree needs a degree. To limit the search, give max_degree.")
    highest = _checked_degree(max_degree, "The highest degree")
    limits, follows = tuple(min(highest, most) for most in allowed), data.noise in FOLLOW_THE_CURVE
    with np.errstate(all="ignore"):
        search, count = choose_degrees(data, limits, progress), len(data)
        if allowances and not loss:
            data, search = _without_outliers(data, search, limits, progress)
        fit = fitted(*search.best[:2])
        # The weights of a loss, or of noise that follows the surface, are known only from a fit.
        for _ in range(_MOST_ROUNDS if loss or follows else 0):
            last, search = search, choose_degrees(_as_weighed(fit), limits, progress)
            if search.best[:2] == last.best[:2]:
                break
            fit = fitted(*search.best[:2])
        if (allowances or data.noise == "correlated") and data.noise != "constant":
            points = _as_weighed(fit)
            misses = points.y - fit.curve.value(points.variables) if loss else fit.residuals
            misses = misses if points.sigma is None else misses / points.sigma
            if not fit.checks.is_exact:
                last, search = search, under_drift(points, search, misses, progress)
                fit = fit if search.best[:2] == last.best[:2] else fitted(*search.best[:2])
    notices = [*_search_notices(fit, search, highest, allowed)]
    if len(data) < count:
        message = (
            "The surface of the other points misses these rows by far, so they are left out: "
            f"{listed(data.left_out[-1].rows)}. Check them. To fit every point, give the degrees."
        )
        notices.append(Notice(OUTLIERS, message, "warning"))
    return _with_notices(fit, search, notices)


def _without_outliers(
    data: Dataset, search: Search, limits: Term, progress: Progress
) -> tuple[Dataset, Search]:
    def solve(points: Dataset, search: Search) -> Solved[SurfaceCurve]:
        return SurfaceCurve.over(points, terms_within(*search.best[:2])).refit(points)

    wild, rest, found = np.zeros(len(data), bool), data, search
    solved = solve(rest, found)
    for _ in range(_MOST_ROUNDS):
        if not (doubted := suspects(rest, solved)).any():
            break
        wild[np.flatnonzero(~wild)[doubted]] = True
        rest = data.take(~wild)
        solved = solve(rest, found := choose_degrees(rest, limits, progress))
    if not wild.any():
        return data, search
    wild[wild] = gross = are_gross(data, np.flatnonzero(wild), rest, solved)
    if not gross.any():
        return data, search
    data = data.without(wild, OUTLIERS, "a gross outlier")
    return data, found if gross.all() else choose_degrees(data, limits, progress)


def _with_notices(fit: Fit[SurfaceCurve], search: Search | None, notices: Any) -> SurfaceFit:
    others = (each for each in fit.estimate.findings if not (search and each.code == OUTLIERS))
    estimate = replace(fit.estimate, findings=(*notices, *others))
    return recast(fit, SurfaceFit, estimate=estimate, search=search)


def _as_weighed(fit: Fit[SurfaceCurve]) -> Dataset:
    """The points with the weights that the fit ended with, less those that its loss set aside."""
    points, robustness = fit.estimate.noise.data, fit.estimate.robustness
    return points.take(robustness.weights >= DOWN_WEIGHTED) if robustness else points


def _named(x: Any) -> Any:
    """The columns of a plain matrix are called x1, x2 and so on."""
    is_matrix = isinstance(x, np.ndarray) and x.ndim == 2
    return {f"x{at}": column for at, column in enumerate(x.T, 1)} if is_matrix else x


def _checked(data: Dataset) -> Dataset:
    if len(data.variables) < 2:
        raise InputError(
            'A surface needs two or more variables, as in {"T": t, "P": p}. For one, fit a '
            "polynomial."
        )
    if len(data.variables) > MAX_VARIABLES:
        raise InputError(
            f"There are {len(data.variables):,} variables, and the limit is {MAX_VARIABLES}. "
            "Give each variable as a column, and leave some out."
        )
    if data.x_sigma is not None:
        raise InputError("A surface cannot have errors in x. Leave them out.")
    for name, values in data.variables.items():
        if values.min() == values.max():
            raise InputError(
                f"{data.axes[name].name} is constant: every value is {values[0]:g}. Leave that "
                "variable out."
            )
    return data


def _distinct(values: Any) -> int:
    """How many different values there are, as far as any degree could need them."""
    count = len(np.unique(values[:: len(values) // _GLANCE + 1]))
    return count if count > MAX_SURFACE_DEGREE else len(np.unique(values))


def _checked_degree(degree: Any, name: str) -> int:
    if (whole := checked_degree(degree, name)) > MAX_SURFACE_DEGREE:
        raise InputError(f"{name} is {whole}. A surface's limit is {MAX_SURFACE_DEGREE}.")
    return whole


def _is_one_number(degree: Any) -> bool:
    return not isinstance(degree, Mapping | list | tuple) and not np.ndim(degree)


def _given(data: Dataset, degree: Any, total: Any, allowed: Term) -> tuple[Term, int]:
    names = list(data.variables)
    if _is_one_number(degree):
        whole = _checked_degree(degree, "The degree")
        degrees, total = (
            tuple(min(whole, most) for most in allowed),
            whole if total is None else total,
        )
    else:
        if isinstance(degree, Mapping):
            degree = [degree[name] for name in names] if {*degree} == {*names} else ()
        if len(degree) != len(names):
            raise InputError(f"Give one degree for each of {listed(names)}, or one number for all.")
        degrees = tuple(map(_checked_degree, degree, (f"The degree of {name}" for name in names)))
    for name, own, most in zip(names, degrees, allowed, strict=True):
        if own > most:
            raise InputError(
                f"{data.axes[name].name} has only {most + 1} different values, which cannot settle "
                f"degree {own}. Give it degree {most} or less."
            )
    total = sum(degrees) if total is None else checked_degree(total, "The total degree")
    if total < max(degrees):
        raise InputError(
            f"The total degree is {total}, which is below a variable's own, {max(degrees)}. "
            "Raise the one, or lower the other."
        )
    if (count := term_counts(degrees)[min(total, sum(degrees))]) > MAX_TERMS:
        raise InputError(
            f"These degrees make {count:,} terms, and the limit is {MAX_TERMS}. Lower them, or the "
            "total degree."
        )
    return degrees, total


def _lowered(data: Dataset, degrees: Term, total: int) -> Iterator[Notice]:
    for axis, own in zip(data.axes.values(), degrees, strict=True):
        if own < max(*degrees, min(total, own + 1)):
            message = f"{axis.name} has only {own + 1} different values, so its degree is {own}."
            yield Notice("degree_limited", message)


def _search_notices(
    fit: Fit[SurfaceCurve], search: Search, highest: int, allowed: Term
) -> Iterator[Notice]:
    best, exact = search.best, fit.checks.is_exact
    if search.rho:
        message = (
            f"The errors of neighbouring rows have a correlation of about {search.rho:.2g}, as "
            "where noise drifts. The choice of degrees allows for that."
        )
        yield Notice("drift_allowed_for", message)
    for at, (axis, own) in enumerate(zip(fit.data.axes.values(), best.degrees, strict=True)):
        if at in search.held_down and own == search.limits[at]:
            message = (
                f"The degree of {axis.name} is held at {own}: a higher one would come closer to "
                "the points, but swing between them. If its values are spread like 1, 10, 100, "
                "fit against its logarithm."
            )
            yield Notice("degree_held_down", message, "warning")
        elif own == allowed[at] and own:
            message = (
                f"{axis.name} has only {own + 1} different values, and degree {own} uses them all. "
                "Nothing checks the surface between them."
            )
            yield Notice("degree_limited", message)
        elif own == highest and own and not exact:
            message = (
                f"The error is still falling at degree {own} of {axis.name}, the highest tried. "
                "Try higher degrees, or a formula: the data may not be a polynomial."
            )
            yield Notice("degree_at_limit", message, "warning")
        elif not own and highest:
            message = (
                f"{axis.name} does not help to predict {fit.data.y_axis.name}, and is left out."
            )
            yield Notice("variable_unused", message)
    step = best.total + 1
    higher = tuple(min(own + 1, most) for own, most in zip(best.degrees, allowed, strict=True))
    if exact or higher == best.degrees:
        return
    size = term_counts(higher)[min(step, sum(higher))]
    if size > MAX_TERMS:
        message = f"Higher degrees were not all tried: they pass the limit of {MAX_TERMS} terms."
        yield Notice("degree_at_limit", message, "warning")
    elif len(fit.data) < _POINTS_PER_TERM * size:
        message = (
            f"With only {len(fit.data)} points, validation cannot judge higher degrees: the true "
            "ones may be higher. More points would settle it."
        )
        yield Notice("cannot_judge", message, "warning")
