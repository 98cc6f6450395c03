"""The result of fitting a model of several lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.axis import Axis
from fitcore.dataset import Dataset, named_columns
from fitcore.errors import InputError
from fitcore.formula.tree import Node, call, number
from fitcore.models.curve import Curve
from fitcore.models.estimated import recast
from fitcore.models.fit import Fit
from fitcore.models.systems.responses import deviations, response_of, spreads
from fitcore.models.systems.system import RESPONSE, System, chooser
from fitcore.models.systems.trajectory import Trajectory
from fitcore.notices import Notice, listed, warnings_first
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.linear.blocked_qr import norms
from fitcore.solvers.model import Model
from fitcore.statistics.checks import Checks
from fitcore.statistics.diagnosis import Diagnosis
from fitcore.statistics.estimate import Estimate
from fitcore.statistics.findings import Finding
from fitcore.statistics.noise import Noise
from fitcore.statistics.outliers import outlier_warning, stray_rows
from fitcore.statistics.profile import OverBudget
from fitcore.statistics.residuals import Residuals
from fitcore.statistics.sandwich import Sandwich
from fitcore.statistics.variance_models import CurveNoise

# In operations of about 10 ns.
_PROFILE_WORK = 1.5e8
# An error of this many times both the value and its typical size leaves nothing known.
_UNSEEN = 10.0
# In tolerances of the integrator.
_EXACT = 100.0


def with_outputs(curve: Model, trees: Sequence[Node]) -> Model:
    variables = tuple(name for name in curve.variables if trees[1:] or name != RESPONSE)
    if isinstance(curve, Trajectory):
        return replace(curve, variables=variables, outputs=tuple(trees))
    assert isinstance(curve, Curve)
    return replace(curve, variables=variables, tree=chooser(trees))


class _Estimate(Estimate):
    @cached_property
    def lopsided(self) -> dict[str, tuple[float, float]]:
        """Profiles that were not asked for are given up if they take long."""
        left = _PROFILE_WORK

        def meter(work: float) -> None:
            nonlocal left
            if (left := left - work) < 0:
                raise OverBudget

        assert isinstance(self.profiled, Trajectory)
        return recast(self, Estimate, profiled=replace(self.profiled, meter=meter)).lopsided


@dataclass(frozen=True, eq=False)
class _SandwichByColumn(Sandwich):
    """It looks at each column as a share of its size, so that no column's units count."""

    in_shares: Sandwich

    @cached_property
    def shown(self) -> Diagnosis | None:
        return self.in_shares.shown


def _by_column(noise: Sandwich, outputs: Sequence[Node]) -> Sandwich:
    data, sizes = noise.data, spreads(noise.data)
    each, trees = sizes[response_of(data)], zip(outputs, sizes, strict=True)
    shares = replace(data, y=data.y / each, sigma=(1 if data.sigma is None else data.sigma) / each)
    curve = with_outputs(noise.curve, [call("div", tree, number(size)) for tree, size in trees])
    return recast(noise, _SandwichByColumn, in_shares=replace(noise, data=shares, curve=curve))


def _is_exact(fit: Fit[Model]) -> bool:
    """Whether the residuals are the integrator's errors, and so no sample of noise."""
    if not isinstance(fit.curve, Trajectory):
        return False
    size = float(norms(fit.estimate.noise.whitened(fit.data.y)))
    return fit.rss <= (_EXACT * fit.curve.tolerance * size) ** 2


class _ChecksByColumn(Checks):
    @cached_property
    def residuals(self) -> Residuals:
        """With the columns end to end, as side by side their patterns would hide one another."""
        data = self.data
        places = np.unique(data.x, return_inverse=True)[1] + response_of(data) * len(data)
        ranks = np.unique(places, return_inverse=True)[1]
        return replace(super().residuals, columns={"x": ranks.astype(float)})


@dataclass(frozen=True, eq=False, repr=False)
class SystemFit(Fit[Model]):
    """`data` has the `measured` columns end to end. With `own_noises`, its sigma is estimated."""

    system: System = field(kw_only=True)
    measured: Mapping[str, Dataset] = field(kw_only=True)
    own_noises: bool = field(kw_only=True)

    @classmethod
    def of(
        cls, fit: Fit[Model], system: System, measured: Mapping[str, Dataset], own_noises: bool
    ) -> Self:
        estimate = fit.estimate
        if isinstance(estimate.noise, Sandwich) and _is_exact(fit):
            estimate = replace(estimate, noise=Noise(estimate.noise.data), profiled=None)
        if len(measured) > 1 and isinstance(estimate.noise, Sandwich):
            outputs = [system.quantities[name] for name in measured]
            estimate = replace(estimate, noise=_by_column(estimate.noise, outputs))
        if isinstance(estimate.profiled, Trajectory):
            estimate = recast(estimate, _Estimate)
        return recast(
            fit, cls, estimate=estimate, system=system, measured=measured, own_noises=own_noises
        )

    @property
    def equations(self) -> list[str]:
        """What the lines mean, with schemes written out and every initial value."""
        return self.system.lines

    @property
    def names(self) -> tuple[str, ...]:
        """All that can be predicted: the states, measured or not, and the named parts."""
        return tuple(self.system.quantities)

    @property
    def rmse(self) -> float:
        """Weighted only by errors that were given. Columns in different units have none."""
        if not self.own_noises:
            return super().rmse
        alike = len({each.y_axis.unit for each in self.measured.values()}) == 1
        return float(norms(self.residuals)) / len(self.data) ** 0.5 if alike else np.nan

    @cached_property
    def total_squares(self) -> float:
        """The rss of the best constant for each column."""
        noise = self.estimate.noise
        if len(self.measured) == 1:
            return noise.total_deviance()
        return noise.deviance(
            deviations(self.data, None if noise.reweights else noise.data.inverse_sigma)
        )

    @cached_property
    def checks(self) -> Checks:
        kind = (
            Checks if len(self.measured) == 1 or len(self.data.variables) > 2 else _ChecksByColumn
        )
        covariance = self.curve_unit_covariance
        return kind(self.data, self.curve, self.estimate, covariance, self.total_squares)

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        # These offer a single formula as their remedy, or speak of weights that the user gave.
        unfit = {Finding.ORIGIN_FAR_AWAY, *[Finding.ERRORS_RELATIVE] * self.own_noises}
        if {*self.estimate.undetermined} <= {*self.unseen}:
            unfit.add(Finding.REDUNDANT_PARAMETERS)
        if _is_exact(self):
            unfit |= {Finding.RESIDUAL_STRUCTURE, Finding.INFLUENTIAL_ROW, Finding.RUNNING_TOTAL}
        notices = [*self._own_notices()]
        for notice in super().notices:
            if notice.code not in unfit:
                retyped = notice.remedy and notice.remedy.formula
                notices.append(replace(notice, remedy=None) if retyped else notice)
        told = {row for notice in notices if notice.remedy for row in notice.remedy.exclude}
        for name, rows in self._outliers():
            if not told.issuperset(rows.tolist()):
                notices.append(outlier_warning(rows, f"in {name} pull on the fit"))
        return warnings_first(notices)

    def _outliers(self) -> Iterator[tuple[str, Ints]]:
        """An outlier lowers its own column's weight, and so escapes the test of influence."""
        estimate, data = self.estimate, self.estimate.noise.data
        if not estimate.converged or estimate.robustness or _is_exact(self) or self.checks.is_exact:
            return
        # Drift is no excuse for one row, so the rows are weighted and not whitened.
        weights, which = estimate.inverse_sigma, response_of(data)
        data = replace(data, sigma=None if weights is None else 1 / weights)
        weights = np.ones(len(data)) if weights is None else weights
        with np.errstate(all="ignore"):
            basis = (
                self.curve_unit_covariance.root.T @ self.curve.gradient(data.variables) * weights
            )
            if data.noise == "correlated":
                basis = np.linalg.qr(basis.T)[0].T
            for at, name in enumerate(self.measured):
                own = np.flatnonzero(which == at)
                if (strays := stray_rows(data, self.residuals * weights, basis, own)).size:
                    yield name, data.rows[strays]

    def _own_notices(self) -> Iterator[Notice]:
        measured = listed(self.measured)
        if self.own_noises:
            yield Notice(
                "noise_by_column",
                f"Each of {measured} is weighted by its own scatter, so their units do not matter.",
            )
        if self.system.inputs and self.system.states:
            names = listed(self.system.inputs)
            yield Notice(
                "inputs", f"Taken from the data, in straight lines between points: {names}."
            )
        if (
            self.system.states
            and self.system.origin
            and self.system.equations.written.origin is None
        ):
            where = f"{self.system.time} = {self.system.origin:.12g}"
            yield Notice(
                "initial_time", f"The initial values are those at the first point, {where}."
            )
        if self.unseen:
            yield Notice(
                Finding.REDUNDANT_PARAMETERS,
                f"Measurements of {measured} at these times say next to nothing of "
                f"{listed(self.unseen)}. Fix or remove what is named, or measure more.",
                "warning",
            )

    @cached_property
    def unseen(self) -> tuple[str, ...]:
        """The parameters that hardly act on what is measured, even alone."""
        curve, estimate = self.curve, self.estimate
        if not isinstance(curve, Trajectory) or not estimate.converged:
            return ()
        effects = norms(estimate.noise.whitened(curve.gradient(self.data.variables)))
        effects *= np.maximum(np.abs(curve.values), curve.typical)
        small = zip(curve.free, effects * _UNSEEN <= estimate.residual_sd, strict=True)
        return tuple(
            name for name, is_small in small if is_small and name not in estimate.at_bounds
        )

    def __getitem__(self, name: str) -> Fit[Model]:
        """One state or named part as a fit of its own, for `predict`, `interval` or `area`."""
        if name not in self.names:
            raise InputError(f"The model has no {name}. It has {listed(self.names, 20)}.")
        if name not in self._quantities:
            self._quantities[name] = self._quantity(name)
        return self._quantities[name]

    @cached_property
    def _quantities(self) -> dict[str, Fit[Model]]:
        """A hidden state takes an integration at every point, so each is made once."""
        return {}

    def _quantity(self, name: str) -> Fit[Model]:
        curve = with_outputs(self.curve, [self.system.quantities[name]])
        data = self.data.renamed({variable: variable for variable in curve.variables})
        if points := self.measured.get(name):
            own = response_of(self.data) == list(self.measured).index(name)
            data = replace(data.take(own), y_axis=points.y_axis)
        else:
            y = curve.value(data.variables)
            data = replace(data, y=y, y_axis=Axis(name), sigma=None, left_out=())
        return _Quantity(
            replace(self.formula, output=name, variables=curve.variables),
            data,
            curve,
            self.curve_unit_covariance,
            self.estimate,
            whole=self,
            name=name,
        )

    @property
    def curves(self) -> dict[str, Fit[Model]]:
        """What is measured, and then the hidden states, without the speeds of a second order."""
        states = (state for state in self.system.states if "'" not in state)
        return {name: self[name] for name in (*self.measured, *states)}

    def _is_plain(self, x: Any) -> bool:
        return len(self.measured) > 1 and RESPONSE not in (named_columns(x) or ())

    def predict(self, x: Any) -> Any:
        """With several measured columns, a dict of them. `fit["B"].predict` gives any one name."""
        if self._is_plain(x):
            return {name: self[name].predict(x) for name in self.measured}
        return super().predict(x)

    def interval(
        self, x: Any, kind: str = "confidence", level: float = 0.95, sigma: Any = None
    ) -> tuple[Any, Any]:
        """With several measured columns, each end is a dict of them."""
        if not self._is_plain(x):
            return super().interval(x, kind, level, sigma)
        both = {name: self[name].interval(x, kind, level, sigma) for name in self.measured}
        return {n: ends[0] for n, ends in both.items()}, {n: ends[1] for n, ends in both.items()}

    def noise_at(self, columns: dict[str, Floats]) -> Floats | float:
        noise = self.estimate.noise.data
        if (
            RESPONSE not in columns
            or noise.sigma is None
            or isinstance(self.estimate.noise, CurveNoise)
        ):
            return super().noise_at(columns)
        out, which = np.empty(len(columns[RESPONSE])), response_of(noise)
        for at in range(len(self.measured)):
            own, wanted = noise.take(which == at), columns[RESPONSE] == at
            assert own.sigma is not None
            x = columns[self.curve.variables[0]][wanted]
            out[wanted] = np.interp(x, own.x[own.order], own.sigma[own.order])
        shown = self.estimate.noise.shown
        return out * (shown.sigma_at(columns) if shown else self.estimate.residual_sd)

    def export(self, language: str, **options: Any) -> str:
        """As "python", a "script" that repeats the fit, or the equations in "latex" or "text"."""
        from fitcore.models.systems.export import export_system

        return export_system(self, language, **options)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        from fitcore.models.systems.description import describe_system

        return describe_system(self, level)


@dataclass(frozen=True, eq=False, repr=False)
class _Quantity(Fit[Model]):
    """Its curve is that of one name, and all else is the `whole` fit's."""

    whole: SystemFit = field(kw_only=True)
    name: str = field(kw_only=True)

    @cached_property
    def checks(self) -> Checks:
        return self.whole.checks

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return self.whole.notices

    @cached_property
    def curve_covariance(self) -> Covariance:
        return self.whole.curve_covariance

    @cached_property
    def total_squares(self) -> float:
        return self.whole.total_squares

    def noise_at(self, columns: dict[str, Floats]) -> Floats | float:
        names = list(self.whole.measured)
        if self.name not in names:
            return np.nan
        which = np.full(len(columns[self.curve.variables[0]]), float(names.index(self.name)))
        return self.whole.noise_at(columns | {RESPONSE: which} if names[1:] else columns)

    def export(self, language: str, **options: Any) -> str:
        return self.whole.export(language, **options)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return self.whole.describe(level)
