"""Several fits side by side: AICc among those on the same points, and F-tests where nested."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from fitcore.errors import InputError
from fitcore.formula.tree import Node, fold
from fitcore.models.formula import QUICK
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.results.display import Displayed, Estimated
from fitcore.results.fit import Fit
from fitcore.solvers.search.minimum import find_minimum

_NESTING_POINTS = 300
_TIE = 2.0
_REPRODUCED = 1e-9


@dataclass(frozen=True)
class Standing:
    """Fits on the same points share a `group`, from 1. `weight` is the Akaike weight within it."""

    group: int
    delta_aicc: float
    weight: float


@dataclass(frozen=True)
class FTest:
    """`p` is the chance that the fuller model would gain so much if the simpler one were true."""

    simpler: str
    fuller: str
    f: float
    extra_dof: int
    dof: int
    p: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """`standings` has the fits that have a rival on the same points."""

    fits: Mapping[str, Estimated]
    standings: dict[str, Standing]
    tests: tuple[FTest, ...]
    notices: tuple[Notice, ...]

    @property
    def best(self) -> str | None:
        """The name with the lowest AICc, if all the ranked fits share their points."""
        leaders = {s.group: name for name, s in self.standings.items() if s.delta_aicc == 0}
        return leaders[1] if leaders.keys() == {1} else None

    @property
    def tied(self) -> list[str]:
        """The fits whose AICc is too near the lowest of their group to count against them."""
        return [name for name, standing in self.standings.items() if standing.delta_aicc < _TIE]


def compare_fits(fits: Mapping[str, Estimated], progress: Progress = silent) -> Comparison:
    """Compare named fits. Each is F-tested against the largest fit that is a special case of it."""
    if not (isinstance(fits, Mapping) and fits) or not all(
        isinstance(fit, Estimated) for fit in fits.values()
    ):
        raise InputError('Give the fits by name, as in {"line": first, "decay": second}.')
    groups: list[dict[str, Fit]] = []
    notices = []
    for name, fit in fits.items():
        if reason := _not_ranked(fit):
            notices.append(Notice("not_ranked", f"{name} is not ranked by AICc: {reason}."))
        elif isinstance(fit, Fit):
            same = (group for group in groups if _same_points(fit, next(iter(group.values()))))
            if (group := next(same, None)) is None:
                groups.append(group := {})
            group[name] = fit
    if len(groups) > 1:
        parts = "; ".join(listed(group) for group in groups)
        message = (
            "AICc and F-tests hold only between fits to the same rows, y values and errors. "
            f"These sets differ in one of them, and are not ranked against each other: {parts}."
        )
        notices.insert(0, Notice("different_points", message, "warning"))
    rivals = [group for group in groups if len(group) > 1]
    standings: dict[str, Standing] = {}
    tests: list[FTest] = []
    for at, group in enumerate(rivals):
        standings |= _standings(group, at + 1)
        tests += _tests(group, part_of(progress, at, len(rivals)))
    return Comparison(dict(fits), standings, tuple(tests), tuple(notices))


def _not_ranked(fit: Estimated) -> str:
    if not isinstance(fit, Fit):
        return "it is not a fit of y against x"
    if fit.failed:
        return "the fit failed"
    if fit.estimate.robustness:
        return "a robust loss does not minimise the sum of squares"
    if fit.data.x_sigma is not None and not fit.data.absolute:
        return "its errors in y were estimated from its own scatter"
    return "" if math.isfinite(fit.estimate.aicc) else "it has too few points for its parameters"


def _same_points(one: Fit, other: Fit) -> bool:
    return one.data.absolute == other.data.absolute and all(
        np.array_equal(getattr(one.data, part), getattr(other.data, part))
        for part in ("y", "rows", "sigma", "x_sigma")
    )


def _standings(group: dict[str, Fit], number: int) -> dict[str, Standing]:
    criteria = np.array([fit.estimate.aicc for fit in group.values()])
    deltas = criteria - criteria.min()
    weights = np.exp(-deltas / 2) / np.exp(-deltas / 2).sum()
    return {
        name: Standing(number, float(delta), float(weight))
        for name, delta, weight in zip(group, deltas, weights, strict=True)
    }


def _tests(group: dict[str, Fit], progress: Progress) -> Iterator[FTest]:
    largest_first = sorted(group.items(), key=lambda item: item[1].dof)
    for done, (name, fuller) in enumerate(group.items()):
        for other, simpler in largest_first:
            progress(done / len(group))
            if simpler.dof > fuller.dof and is_nested(simpler, fuller):
                extra, gain = simpler.dof - fuller.dof, max(simpler.rss - fuller.rss, 0.0)
                f = gain / extra / max(fuller.rss / fuller.dof, 1e-300)
                yield FTest(other, name, f, extra, fuller.dof, float(fdtrc(extra, fuller.dof, f)))
                break


def is_nested(simpler: Fit, fuller: Fit) -> bool:
    """Whether the fuller model can draw the simpler one's curve exactly, however it is written."""
    if fuller.curve.is_polynomial and not _is_polynomial(simpler):
        # A high degree mimics any smooth curve to the last digit, without containing it.
        return False
    rows = slice(None, None, len(fuller.data) // _NESTING_POINTS + 1)
    target = simpler.curve.value(simpler.data.take(rows).variables)
    data = replace(fuller.data.take(rows), y=target, sigma=None, x_sigma=None)
    tolerance = _REPRODUCED * float(np.ptp(fuller.data.y)) + 1e-14 * float(np.abs(target).max())
    problem, solved = fuller.curve.problem(data), fuller.curve.refit(data)

    def reproduced() -> bool:
        return solved.solution.converged and bool(np.abs(solved.residuals).max() <= tolerance)

    searchable = problem.structure.nonlinear and not reproduced()
    if searchable and (found := find_minimum(problem, {}, QUICK, silent)):
        solved = fuller.curve.solved(problem, found.best)
    return reproduced()


def _is_polynomial(fit: Fit) -> bool:
    variables = set(fit.curve.variables)

    def check(node: Node, parts: list[bool]) -> bool:
        if not node.args or variables.isdisjoint(node.symbols):
            return True
        last = node.args[-1]
        allowed = {
            "div": variables.isdisjoint(last.symbols),
            "pow": last.op == "number" and last.value >= 0 and last.value % 1 == 0,
        }
        return all(parts) and allowed.get(node.op, node.op in ("add", "sub", "neg", "mul"))

    return fold(fit.curve.tree, check)
