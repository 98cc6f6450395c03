"""One model fitted to many curves, apart or with parameters in common."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, wait
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.errors import InputError, require_type
from fitcore.formula import Formula
from fitcore.models.assemble import checked_loss
from fitcore.models.curve import Curve
from fitcore.models.fit import Fit
from fitcore.models.formula.constraints import Bounds, Values, constrained_curve
from fitcore.noise_choice import FOLLOW_THE_CURVE, checked_noise
from fitcore.notices import Notice, listed, warnings_first
from fitcore.progress import Progress, part_of, silent
from fitcore.results.description import USUAL_LEVEL, WIDENED, Description
from fitcore.solvers.nonlinear.twins import swaps_of
from fitcore.statistics.findings import Finding, chi_square_notices
from fitcore.studies.batch.allowances import worth_judging
from fitcore.studies.batch.curves import CurveSet, Stack
from fitcore.studies.batch.description import describe_batch
from fitcore.studies.batch.joint_fit import Joint, fit_jointly
from fitcore.studies.batch.joint_noise import require_joint_noise
from fitcore.studies.batch.rows import BatchJob, Rows
from fitcore.studies.batch.stack_fit import fit_stack
from fitcore.studies.batch.stack_starts import Starts
from fitcore.studies.groups.grouped import Grouped
from fitcore.studies.groups.summary import warnings_by_kind

if TYPE_CHECKING:
    import pandas as pd

# A warning that fewer of the curves have is left to the table, since noise alone gives as many.
_NOTABLE_SHARE = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Grouped):
    """`params` and `stderr` hold an array for each parameter, with NaN for a failed curve.

    `stderr` is the textbook's, as in a single fit. `interval_stderr` allows
    for what the noise shows. `notes` gives the reason for each failure, or any warning. With
    `shared` parameters the errors are those of the joint fit.
    """

    curves: CurveSet
    job: BatchJob
    rows: Rows
    shared: tuple[str, ...]
    findings: tuple[Notice, ...]
    joint: Joint | None

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        told = [*self._warnings(), *self._allowance_notices()]
        return warnings_first([*self.findings, *told])

    def judged(self, progress: Progress = silent) -> Rows:
        """The rows with their noise judged. That is done once, when it is first wanted."""
        if "_judged" in vars(self):
            return vars(self)["_judged"]  # type: ignore[no-any-return]
        rows, free = self.rows.take(np.arange(len(self))), self.model.free
        waiting = np.flatnonzero(~np.isnan(rows.scores[:, 0]) & (self.noise == "auto"))
        chosen = waiting[worth_judging(rows.scores[waiting])].tolist()
        for done, index in enumerate(chosen):
            progress(done / len(chosen))
            formula, data = self.curves.bound(index)
            scale = 1.0 if data.absolute else np.sqrt(rows.rss[index] / rows.dof[index])
            fit = self.job.fit_at(formula, data, rows.values[index], rows.roots[index] / scale)
            if fit.estimate.noise.shown:
                rows.widen(index, fit, free)
                rows.tell(index, fit.notices)
        return vars(self).setdefault("_judged", rows)  # type: ignore[no-any-return]

    def _warnings(self) -> Iterator[Notice]:
        common = {notice.code for notice in self.findings}
        told, fitted = self.judged().told, np.flatnonzero(self.converged).tolist()
        own = {
            self.labels[at]: [notice for notice in told[at] if notice.code not in common]
            for at in fitted
            if told[at]
        }
        return warnings_by_kind(own, _NOTABLE_SHARE * len(fitted))

    def _allowance_notices(self) -> Iterator[Notice]:
        allowances = self.judged().allowances
        if not (chosen := np.flatnonzero(allowances != "").tolist()):
            return
        kinds = sorted({*allowances} - {""})
        every = len(chosen) == self.converged.sum()
        which = "all the curves" if every else listed([self.labels[at] for at in chosen], 4)
        message = f"The errors and intervals of {which} allow for {', or '.join(kinds)}."
        yield Notice("noise_allowed_for", message)

    @property
    def formula(self) -> Formula:
        return self.curves.formula

    @property
    def model(self) -> Curve:
        return self.job.curve

    @property
    def loss(self) -> str | None:
        return self.job.options["loss"]  # type: ignore[no-any-return]

    @property
    def noise(self) -> str:
        """The noise model of the curves that have a fit."""
        return self.data(int(np.argmax(self.converged))).noise if self.converged.any() else "auto"

    @property
    def labels(self) -> list[Any]:
        return self.curves.labels

    @cached_property
    def notes(self) -> list[str]:
        return list(self.judged().notes)

    @property
    def converged(self) -> Mask:
        return np.isfinite(self.rows.rss)

    @property
    def r_squared(self) -> Floats:
        return np.asarray(
            1 - self.rows.rss / np.where(self.rows.total > 0, self.rows.total, np.nan)
        )

    def _by_name(self, free: Floats, fixed: Mapping[str, float]) -> dict[str, Floats]:
        columns = dict(zip(self.model.free, free.T, strict=True))
        return {
            name: columns[name]
            if name in columns
            else np.where(self.converged, fixed.get(name, np.nan), np.nan)
            for name in self.model.names
        }

    @property
    def params(self) -> dict[str, Floats]:
        return self._by_name(self.rows.values, self.model.constants)

    @property
    def stderr(self) -> dict[str, Floats]:
        return self._by_name(self.rows.errors, {})

    @property
    def interval_stderr(self) -> dict[str, Floats]:
        return self._by_name(self.judged().widened, {})

    @cached_property
    def covariance(self) -> Floats:
        """Every curve's covariance matrix, in the order of `params`; NaN without an error."""
        return np.asarray(self._roots @ self._roots.mT)

    def covariance_between(self, one: int, other: int) -> Floats:
        """Of one curve's parameters, by row, with another's. Only shared parameters link curves."""
        for index in (one, other):
            self.curves.require_index(index)
        first = 0 if (one - other) % len(self) == 0 else len(self.model.free) - len(self.shared)
        return np.asarray(self._roots[one, :, first:] @ self._roots[other, :, first:].T)

    @cached_property
    def _roots(self) -> Floats:
        roots = np.full((len(self), len(self.model.names), len(self.model.free)), np.nan)
        has_error = ~np.isnan(self.rows.errors)[:, :, None]
        roots[:, np.isin(self.model.names, self.model.free)] = np.where(
            has_error, self.rows.roots, np.nan
        )
        return roots

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The table. Parameters keep their names, and other headers give way with an underscore."""

        def free_name(header: str) -> str:
            return free_name(header + "_") if header in self.model.names else header

        columns: dict[str, Any] = {free_name("curve"): self.labels}
        errors = self.stderr
        for name, values in self.params.items():
            columns |= {name: values, free_name(f"{name}_stderr"): errors[name]}
        others = {
            "rss": self.rows.rss,
            "r_squared": self.r_squared,
            "converged": self.converged,
            "note": self.notes,
        }
        if any(self.judged().allowances):
            others |= {name + WIDENED: errors for name, errors in self.interval_stderr.items()}
        return columns | {free_name(header): values for header, values in others.items()}

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    def data(self, index: int) -> Dataset:
        return self.curves.bound(index)[1]

    def curve(self, index: int) -> Curve:
        return self.model.moved(self.rows.values[index])

    def fit(self, index: int) -> Fit:
        """One curve as a full result. After a joint fit it has the joint errors and noise."""
        self.curves.require_index(index)
        if not self.converged[index]:
            raise InputError(f"Curve {self.labels[index]} has no fit. {self.notes[index]}")
        data, curve = self.data(index), self.curve(index)
        if self.joint:
            return self.joint.fit(index % len(self), self.formula, data, curve)
        if self.rows.alone[index]:
            return self.job.fit(data)
        search = any(told.code == Finding.TWIN_SOLUTION for told in self.findings)
        return self.job.fit(data, start=curve.parameters()[0], always_search=search)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_batch(self, level)


def fit_many(
    formula: str,
    x: Any,
    Y: Any = None,
    *,
    start: Values = None,
    bounds: Bounds = None,
    fixed: Values = None,
    shared: Sequence[str] = (),
    sigma: Any = None,
    weights: Any = None,
    x_sigma: Any = None,
    noise: str = "auto",
    trials: Any = None,
    loss: str | None = None,
    always_search: bool = False,
    labels: Sequence[Any] | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Batch:
    """Fit a formula to each row of `Y`; NaN marks a missing point. A failing curve stops nothing.

    The errors, `trials` and `x`, or each variable in a mapping, are common to all curves or have a
    row for each. `Y` may map labels to curves, or `x` alone may map labels to datasets. Parameters
    in `shared` take one value for all curves. An `executor` is given the curves in chunks.
    With `always_search`, every curve is searched for a better minimum than its start leads to.
    """
    constraints: dict[str, Any] = {"start": start, "bounds": bounds, "fixed": fixed}
    errors = {"sigma": sigma, "weights": weights, "x_sigma": x_sigma, "trials": trials}
    loss, noise = checked_loss(loss), checked_noise(noise)
    curves = CurveSet(formula, x, Y, errors, labels, noise, **constraints)
    model, given = constrained_curve(curves.formula, start, bounds, fixed)
    require_type(shared, Iterable | None, "shared", "a list of names")
    require_type(executor, Executor | None, "executor", "a concurrent.futures.Executor")
    shared = (shared,) if isinstance(shared, str) else tuple(dict.fromkeys(shared or ()))
    if not model.free:
        raise InputError("Every parameter is fixed, so there is nothing to fit.")
    if unknown := [name for name in shared if name not in model.free]:
        raise InputError(
            f"{unknown[0]} cannot be shared. The free parameters are {listed(model.free)}."
        )
    options = {"loss": loss, "noise": noise, "always_search": always_search}
    job = BatchJob(formula, model, constraints | options)
    stacks = curves.stacks
    datasets = [data for stack in stacks for data in stack.datasets.values()]
    x_errors = any(data.x_sigma is not None for data in datasets)
    reweighted = any(data.noise in (*FOLLOW_THE_CURVE, "correlated") for data in datasets)
    if shared:
        require_joint_noise(datasets)
    if shared and x_errors:
        raise InputError(
            "Parameters cannot be shared between curves with errors in x. Fit the curves apart, or "
            "leave those errors out."
        )
    if shared and job.problem(stacks[0]).structure.jumps:
        raise InputError(
            "Parameters cannot be shared in a formula with jumps. Use a smooth step such as tanh."
        )
    rows = Rows.blank(len(curves), len(model.free))
    rows.notes[[*curves.reasons]] = [*curves.reasons.values()]
    notices, joint = list(curves.formula.notices), None
    with np.errstate(all="ignore"):
        together = bool(shared) or not (loss or x_errors or reweighted)
        starts = Starts(job, stacks, given, together, part_of(progress, 0, 10))
        if not shared:
            for stack, part in _fit_apart(job, stacks, starts, executor, progress):
                rows.put(stack.members, part)
        elif joint := fit_jointly(job, curves, starts, shared, rows, progress):
            stated = joint.absolute and not (loss or reweighted)
            doubts = (
                chi_square_notices(joint.rss, joint.dof, bool(joint.sandwich)) if stated else ()
            )
            notices += warnings_first([*joint.notices, *doubts])
        notices += _twin_notices(job, curves, starts, rows)
    if failed := int(np.isnan(rows.rss).sum()):
        notices.insert(0, Finding.CURVES_FAILED(failed=failed, count=len(curves)))
    return Batch(curves, job, rows, shared, tuple(notices), joint)


def _twin_notices(job: BatchJob, curves: CurveSet, starts: Starts, rows: Rows) -> Iterator[Notice]:
    """Twins belong to the formula, so one curve speaks for all."""
    searched = starts.catalogue.has_twins if starts.catalogue else not starts.is_given
    if not (swaps_of(starts.structure) or (searched and len(starts.structure.nonlinear) > 1)):
        return
    for index in np.flatnonzero(np.isfinite(rows.errors).all(axis=1))[:1].tolist():
        start = dict(zip(job.curve.free, rows.values[index], strict=True))
        for told in job.fit(curves.bound(index)[1], start=start, always_search=searched).notices:
            if told.code == Finding.TWIN_SOLUTION and told.remedy:
                message = f"All curves are on one of several branches. For the first: {told}"
                remedy = replace(told.remedy, label="Move all curves there")
                yield replace(told, message=message, remedy=remedy)


def _fit_apart(
    job: BatchJob,
    stacks: list[Stack],
    starts: Starts,
    executor: Executor | None,
    progress: Progress,
) -> Iterator[tuple[Stack, Rows]]:
    if executor is None:
        for done, stack in enumerate(stacks):
            progress(done / len(stacks))
            part = part_of(progress, done, len(stacks))
            yield stack, fit_stack(job, stack, starts.of(stack), starts.conventions, part)
        return
    futures = [
        executor.submit(fit_stack, job, stack, starts.of(stack), starts.conventions)
        for stack in stacks
    ]
    try:
        while pending := wait(futures, timeout=0.2).not_done:
            progress(1 - len(pending) / len(futures))
        yield from zip(stacks, (future.result() for future in futures), strict=True)
    finally:
        for future in futures:
            future.cancel()
