"""Unknown samples read off a standard curve, with the checks that an assay reports."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.arrays import Floats, Ints, as_floats
from fitcore.errors import InputError
from fitcore.models.fit import Fit
from fitcore.notices import Notice
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.results.result import Result
from fitcore.solvers.model import Model
from fitcore.studies.calibration.inversion import Inverse
from fitcore.studies.calibration.unknowns_description import (
    DETECTION,
    QUANTITATION,
    describe_unknowns,
)
from fitcore.studies.quantities import in_one_variable

if TYPE_CHECKING:
    import pandas as pd

MAX_READINGS = 1_000_000
# As a share of the standards' range, an x this far outside them is only rounding.
_AT_THE_END = 1e-9
_FLAGS = (
    "no reading",
    "the curve has this reading twice",
    "below the standards",
    "above the standards",
    "below the limit of detection",
    "below the limit of quantitation",
)


@dataclass(frozen=True, eq=False, repr=False)
class Unknowns(Result):
    """`table` has a row for each reading, and `samples` one for each sample's mean reading.

    Each x and interval is multiplied by the dilution. The flag is about the diluted sample.
    """

    inverse: Inverse
    readings: Floats
    names: list[Any]
    members: Ints
    dilutions: Floats
    level: float

    @property
    def fit(self) -> Fit[Model]:
        return self.inverse.fit

    @property
    def failed(self) -> bool:
        return False

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        if self.inverse.is_one_way:
            return ()
        low, high = np.clip(self.inverse.reach, *self.fit.data.x_range)
        message = (
            "The curve turns back among the standards. Unknowns are read on its part from "
            f"{low:.4g} to {high:.4g}, and flagged where another x would do too."
        )
        return (Notice("standards_turn_back", message, "warning"),)

    def _read(self, y: Floats, counts: Ints, dilutions: Floats) -> dict[str, Any]:
        inverse, (lower, upper) = self.inverse, np.full((2, len(y)), np.nan)
        for count in np.unique(counts[counts > 0]).tolist():
            alike = counts == count
            lower[alike], upper[alike] = inverse.interval(y[alike], count, self.level)
        x, (low, high) = inverse.x_at(y), self.fit.data.x_range
        slack = _AT_THE_END * (high - low)
        too_low = inverse.sign * y < inverse.sign * np.median(self.fit.predict(self.fit.data.x))
        place = np.where(np.isnan(x), np.where(too_low, -np.inf, np.inf), x)
        cases = [np.isnan(y), inverse.has_other_x(y), place < low - slack, place > high + slack]
        flags = np.select([*cases, x < self.detection, x < self.quantitation], _FLAGS, "")
        ends = {"x": x, "lower": lower, "upper": upper}
        scaled = {name: values * dilutions for name, values in ends.items()}
        return {"dilution": dilutions, **scaled, "flag": flags}

    @cached_property
    def columns(self) -> dict[str, Any]:
        names = np.fromiter(self.names, object)[self.members]
        once, dilutions = np.ones(len(names), np.intp), self.dilutions[self.members]
        found = self._read(self.readings, once, dilutions)
        return {"sample": names, "reading": self.readings, **found}

    @cached_property
    def sample_columns(self) -> dict[str, Any]:
        summary = _summary(self.readings, self.members, len(self.names))
        found = self._read(summary["mean"], summary["replicates"], self.dilutions)
        return {"sample": self.names, **summary, **found}

    @cached_property
    def standard_columns(self) -> dict[str, Any]:
        known, members = np.unique(self.fit.data.x, return_inverse=True)
        summary = _summary(self.fit.data.y, members)
        x = self.inverse.x_at(summary["mean"])
        recovery = 100 * x / np.where(known == 0, np.nan, known)
        return {"standard": known, **summary, "x": x, "recovery": recovery}

    @property
    def table(self) -> pd.DataFrame:
        return _frame(self.columns)

    @property
    def samples(self) -> pd.DataFrame:
        """`cv` is that of the readings, in percent."""
        return _frame(self.sample_columns)

    @property
    def standards(self) -> pd.DataFrame:
        """Each standard read back from its mean, and that as a percentage of its known x."""
        return _frame(self.standard_columns)

    @cached_property
    def blank(self) -> float:
        """The x of a blank: 0, or the lowest standard where the curve does not come from 0."""
        start, lowest = self.inverse.reach[0], self.fit.data.x_range[0]
        return 0.0 if start <= 0 <= lowest else max(lowest, start)

    def _limit(self, deviations: float) -> float:
        with np.errstate(all="ignore"):
            noise = np.ravel(self.fit.noise_at(self.fit.columns(self.blank)[0]))
        if not 0 < noise[0] < math.inf:
            return math.nan
        y = self.fit.predict(self.blank) + self.inverse.sign * deviations * noise
        return float(self.inverse.x_at(y)[0])

    @cached_property
    def detection(self) -> float:
        """The x at which the curve is 3.3 standard deviations of a blank from the blank."""
        return self._limit(DETECTION)

    @cached_property
    def quantitation(self) -> float:
        """Likewise at 10 standard deviations."""
        return self._limit(QUANTITATION)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        """Its intervals keep the level that it was made with."""
        return describe_unknowns(self)


def _frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns)


def _summary(y: Floats, members: Ints, size: int = 0) -> dict[str, Any]:
    known = ~np.isnan(y)
    counts = np.bincount(members, known, size).astype(np.intp)
    with np.errstate(all="ignore"):
        mean = np.bincount(members, np.where(known, y, 0), size) / counts
        squares = np.bincount(members, np.where(known, y - mean[members], 0) ** 2, size)
        cv = 100 * np.sqrt(squares / (counts - 1)) / np.abs(mean)
    return {"replicates": counts, "mean": mean, "cv": np.where(np.isfinite(cv), cv, np.nan)}


def read_unknowns(
    fit: Fit[Model],
    readings: Any,
    *,
    samples: Any = None,
    dilution: Any = 1.0,
    level: float = USUAL_LEVEL,
) -> Unknowns:
    """The x of each reading, with an interval for the curve's error and the reading's own noise.

    Readings are replicates if they have the same name in `samples` and the same `dilution`, stand
    in one row of a 2-D array, or under one key of a mapping. `dilution` is one factor, or one for
    each reading, row or key.
    """
    fit, _ = in_one_variable(fit, "Reading unknowns")
    if fit.failed:
        raise InputError("The standard curve has no fit, so nothing can be read from it.")
    fit.estimate.multiplier(level)
    if isinstance(readings, Mapping):
        samples = list(readings) if samples is None else samples
        rows = [fit.data.y_axis.numbers(row).ravel() for row in readings.values()]
        y, counts = np.concatenate([[], *rows]), np.array([*map(len, rows)], np.intp)
    else:
        y = np.atleast_1d(fit.data.y_axis.numbers(readings))
        y, counts = y.ravel(), np.full(len(y), math.prod(y.shape[1:]))
    if not 0 < len(y) <= MAX_READINGS:
        raise InputError(f"There are {len(y):,} readings. Give from 1 to {MAX_READINGS:,}.")
    factors = as_floats(dilution, "dilution")
    names = np.arange(1, len(counts) + 1) if samples is None else np.asarray(samples, object)
    if names.shape != counts.shape or factors.shape not in ((), counts.shape):
        raise InputError(
            f"Give {len(counts):,} samples and dilutions, one for each reading or row."
        )
    if not (np.isfinite(factors) & (factors > 0)).all():
        raise InputError("A dilution must be a factor above 0, such as 10 for 1 in 10.")
    places: dict[tuple[Any, float], int] = {}
    keys = zip(names.tolist(), np.broadcast_to(factors, counts.shape).tolist(), strict=True)
    members = np.repeat([places.setdefault(key, len(places)) for key in keys], counts)
    names, factors = zip(*places, strict=True)
    y = np.where(np.isfinite(y), y, np.nan)
    return Unknowns(Inverse.of(fit), y, list(names), members, np.array(factors), level)
