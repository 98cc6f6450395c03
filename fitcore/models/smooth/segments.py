"""Straight segments that meet at unknown breaks. The answer is an ordinary formula fit."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError
from fitcore.formula import parse_formula
from fitcore.models.assemble import checked_loss, finish
from fitcore.models.estimated import recast
from fitcore.models.fit import Fit
from fitcore.models.formula.constraints import constrained_curve
from fitcore.models.smooth.breaks import BreakSearch
from fitcore.models.smooth.levels import Levels, levels_of
from fitcore.models.smooth.spline import exclusion_notice, fit_spline, one_variable
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, silent
from fitcore.results.description import USUAL_LEVEL, Description, Grid, Headline, with_meanings
from fitcore.statistics.criteria import tied_with_lowest
from fitcore.statistics.outliers import FEWEST_ROWS, gross_outliers, outlier_warning

MAX_SEGMENTS = 20
# Eight cells or more lie between two of the places that are tried for a break.
_MOST_LEVELS = 1000
# Kass and Raftery's strong evidence: short of it, the fewer segments are kept.
_TIE = 6.0
# Two points make a segment, but always fit it. Unasked, a third must bear them out.
_FEWEST_ASKED, _FEWEST_CHOSEN = 2, 3
# On fewer x a missed break passes for drift. Independent noise has this evidence once in 700 fits.
_FEWEST_FOR_DRIFT, _DRIFT_EVIDENCE = 30, 7.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SegmentsFit(Fit):
    """`excess` has the criterion of 1, 2, ... segments, less the lowest."""

    count: int
    excess: tuple[float, ...]

    def _each(self, letter: str, count: int) -> Floats:
        return np.array([self.params[f"{letter}{at + 1}"] for at in range(count)])

    @property
    def breaks(self) -> Floats:
        return self._each("x", self.count - 1)

    @property
    def slopes(self) -> Floats:
        return self._each("m", self.count)

    def break_intervals(self, level: float = USUAL_LEVEL) -> list[tuple[float, float]]:
        intervals = self.estimate.intervals(level)
        return [intervals[f"x{at}"] for at in range(1, self.count)]

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        base = super().describe(level)
        if base.failed:
            return base
        meanings = {"y1": "y at the first break" if self.count > 1 else "y at x = 0"}
        meanings |= {f"m{at}": f"slope of segment {at}" for at in range(1, self.count + 1)}
        meanings |= {f"x{at}": f"break {at}" for at in range(1, self.count)}
        rows = [
            (at, round(excess, 1)) for at, excess in enumerate(self.excess, 1) if excess < np.inf
        ]
        caption = "The criterion is BIC, with more charged for a break. Up to 6 is a tie."
        tried = Grid(
            "segments", "Numbers tried", ("Segments", "Over the best"), rows, "Segments", caption
        )
        base = with_meanings(base, meanings)
        return replace(
            base,
            title=f"{self.count} straight segment{'s' * (self.count > 1)}",
            grids=[*base.grids, tried],
            values={"breaks": self.breaks, "slopes": self.slopes, **base.values},
            headlines=[
                Headline("Segments", self.count, str(self.count)),
                *self._headlines(),
                *base.headlines[-2:],
            ],
        )

    def _headlines(self) -> list[Headline]:
        unit, headlines = self.data.x_axis.unit, []
        for at, value in enumerate(self.breaks.tolist(), 1):
            text, note = f"{self.estimate.rounded(f'x{at}')} {unit}".rstrip(), ""
            if self.data.x_axis.origin:
                note = str(self.data.x_axis.dates(np.array(value)).astype("M8[m]")).replace(
                    "T", " "
                )
            headlines.append(
                Headline(
                    f"Break {at}", value, text, unit, self.estimate.interval_stderr[f"x{at}"], note
                )
            )
        return headlines


def fit_segments(
    x: Any,
    y: Any = None,
    count: int | None = None,
    *,
    allowances: bool = True,
    sigma: Any = None,
    weights: Any = None,
    noise: str = "auto",
    trials: Any = None,
    loss: str | None = None,
    progress: Progress = silent,
) -> SegmentsFit:
    """`count` straight segments that meet at `breaks`; by default as many as the data support.

    With `allowances`, that choice leaves gross outliers out, and allows for drift.
    """
    data = make_dataset(x, y, sigma=sigma, weights=weights, noise=noise, trials=trials)
    data, loss = one_variable(data), checked_loss(loss)
    if not (count is None or (isinstance(count, int | np.integer) and 1 <= count <= MAX_SEGMENTS)):
        raise InputError(f"There cannot be {count!r} segments. Give 1 to {MAX_SEGMENTS}.")
    allowances = allowances and data.noise != "constant"
    fit = _segments(data, count, loss, allowances, progress)
    if loss or fit.failed or len(data) < FEWEST_ROWS:
        return fit
    if not (found := gross_outliers(data, fit.residuals)).any():
        return fit
    notice = outlier_warning(data.rows[found], "pull on the segments, and can hide or fake a break")
    if allowances and not count and len(rest := _without_outliers(data)) < len(data):
        fit = _segments(rest, count, loss, allowances, progress)
        notice = exclusion_notice(rest.left_out[-1].rows)
    return fit.noted(notice)


def _segments(
    data: Dataset, count: int | None, loss: str | None, allowances: bool, progress: Progress
) -> SegmentsFit:
    levels = levels_of(_without_outliers(data) if loss else data, _MOST_LEVELS)
    search = BreakSearch(levels, _FEWEST_ASKED if count or len(levels) < 3 else _FEWEST_CHOSEN)
    most = max(min(len(levels) // search.fewest, MAX_SEGMENTS), 1)
    with np.errstate(all="ignore"):
        tried = search.tried(min(count or most, most) - 1, not count, progress)
        criteria = np.array([criterion for criterion, _ in tried])
        if data.noise == "correlated" or (allowances and len(levels) >= _FEWEST_FOR_DRIFT):
            doubt = 0.0 if data.noise == "correlated" else _DRIFT_EVIDENCE
            places = [breaks for _, breaks in tried[: np.argmin(criteria) + 1]]
            criteria[: len(places)] -= np.maximum(search.drift_evidence(places) - doubt, 0)
    tied = np.flatnonzero(tied_with_lowest(criteria - criteria.min(), _TIE)) + 1
    chosen = count or int(tied[0])
    if chosen > most or criteria[chosen - 1] == np.inf:
        raise InputError(
            f"{len(levels)} different x values are too few for {chosen} segments. Give fewer."
        )
    notices = []
    if not count and len(tied) > 1:
        message = f"{listed(tied[1:])} segments fit about as well as {chosen}. The fewest are kept."
        notices.append(Notice("count_uncertain", message))
    fit = _fitted(data, levels, tried[chosen - 1][1], loss, notices, progress)
    excess = tuple((criteria - criteria.min()).tolist())
    return recast(fit, SegmentsFit, count=chosen, excess=excess)


def _without_outliers(data: Dataset) -> Dataset:
    """The search is by least squares, so outliers would hide breaks from it, or pass for them."""
    with suppress(InputError):
        return fit_spline(data).data
    return data


def _fitted(
    data: Dataset,
    levels: Levels,
    breaks: Floats,
    loss: str | None,
    notices: list[Notice],
    progress: Progress,
) -> Fit:
    count = len(breaks)
    terms = [f"m{at + 1}*(clip(x, x{at}, x{at + 1}) - x{at})" for at in range(1, count)]
    terms = (
        ["m1*min(x - x1, 0)", *terms, f"m{count + 1}*max(x - x{count}, 0)"] if count else ["m1*x"]
    )
    formula = parse_formula(" + ".join(["y1", *terms]), ["x"])
    places = {f"x{at}": place for at, place in enumerate(breaks.tolist(), 1)}
    curve = constrained_curve(formula, places, None, None)[0]
    # Given the breaks, the rest is linear, and the means give it.
    linear, values = ~np.isin(curve.free, list(places)), curve.values.copy()
    root = np.sqrt(levels.weight)
    design = (curve.gradient({"x": levels.x})[linear] * root).T
    lengths = np.abs(design).max(axis=0)
    values[linear] = np.linalg.lstsq(design / lengths, levels.y * root)[0] / lengths
    solved = curve.moved(values).refit(data, progress)
    return finish(formula, data, solved, loss, notices, progress, [values])
