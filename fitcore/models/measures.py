"""What people want to know of a waveform or a shape, with errors and units."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from fitcore.models.estimated import Estimated
from fitcore.models.quantity import Quantity, derive
from fitcore.results.description import Description, Headline
from fitcore.results.rounding import with_error
from fitcore.results.units import prefixed

Unit = tuple[float, str]
"""A factor, and the unit that a number has after it."""

Row = tuple[str, str, Unit]
"""A measure's label, its formula in the parameters, and its unit."""

RMSE = "RMSE"
PERCENT, DEGREES = (100.0, "%"), (180 / math.pi, "°")


@dataclass(frozen=True)
class Measure(Quantity):
    """The numbers are in `unit`. The text adds an SI prefix to a bare unit such as Hz.

    What follows from a hard edge has an interval but no standard error.
    """

    label: str
    unit: str

    @property
    def headline(self) -> Headline:
        return Headline(self.label, self.value, str(self), self.unit, self.stderr)

    def __str__(self) -> str:
        size = max(abs(self.value), self.stderr if self.stderr > 0 else 0)
        divisor, unit = prefixed(size, self.unit)
        text = with_error(self.value / divisor, self.stderr / divisor)
        if self.label == RMSE:
            text = f"{self.value / divisor:.4g}"
        elif math.isnan(self.stderr) and self.lower < self.upper:
            ends = self.lower / divisor, self.upper / divisor
            decimals = max(0, 1 - math.floor(math.log10(ends[1] - ends[0])))
            text = " to ".join(f"{end:.{decimals}f}" for end in ends)
        return text + unit if unit in ("", "°", "%") else f"{text} {unit}"


def measured(result: Estimated, rows: Mapping[str, Row], level: float) -> dict[str, Measure]:
    """With intervals at the confidence `level`."""

    def measure(label: str, formula: str, unit: Unit) -> Measure:
        found, (factor, name) = derive(result, formula, level), unit
        numbers = found.value, found.stderr or math.nan, found.lower, found.upper
        value, stderr, lower, upper = (number * factor for number in numbers)
        return Measure(value, stderr, lower, upper, label, name, at_bounds=found.at_bounds)

    return {key: measure(*row) for key, row in rows.items()}


def with_measures(described: Description, measures: Mapping[str, Measure]) -> Description:
    """The measures take the place of the parameters as the headlines."""
    return replace(
        described,
        headlines=[measure.headline for measure in measures.values()],
        values={**described.values, "measures": {key: asdict(m) for key, m in measures.items()}},
    )
