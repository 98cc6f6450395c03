"""Which readings are unknowns: a table's rows with a y and no x, and any that were pasted."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitcore.axis import Axis
from fitcore.dataset import Dataset, LeftOut
from fitcore.errors import InputError
from fitcore.tables import Table
from fitcore.tables.selection.typed import read_number

if TYPE_CHECKING:
    from fitcore import Fit
    from fitcore.studies.calibration.unknowns import Unknowns

NO_COLUMN = "(none)"
# A standard curve may turn back at its last standard or two.
_ON_ONE_BRANCH = 0.7
_SAMPLE = re.compile(r"(?i)sample|specimen|patient|name|\bid\b|label")
_DILUTION = re.compile(r"(?i)dilut|^dil\b|^df$")
_FACTOR = re.compile(r"(?i)(?:1\s*(?::|/|in)\s*|[x×]\s*)?(.+?)\s*(?:[x×]|-?fold)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class Reading(NamedTuple):
    sample: str
    y: float
    dilution: float


def rows_without_x(data: Dataset) -> LeftOut | None:
    """The rows whose x is empty, and which were left out for that alone."""
    for group in data.left_out if len(data.variables) == 1 else ():
        if group.code == "rows_missing" and (np.isnan(group.x) & np.isfinite(group.y)).any():
            return group
    return None


@dataclass(frozen=True)
class Samples:
    """`pasted` has a sample on each line: any name, and then its readings. `names` is the column
    that names the samples of the table, and `dilution` a column or one factor for all. A blank
    column is guessed, and `NO_COLUMN` is none.
    """

    pasted: str = ""
    names: str = ""
    dilution: str = ""

    def columns(self, table: Table, besides: tuple[str, ...]) -> tuple[str, str]:
        """`names` and `dilution`, with the guesses made."""
        free = [name for name in table.columns if name not in besides]
        dilution = self.dilution or next(filter(_DILUTION.search, free), NO_COLUMN)
        free = [name for name in free if name != dilution]
        words = [name for name in free if table.columns[name].kind == "text"]
        likely = [*filter(_SAMPLE.search, words), *filter(_SAMPLE.search, free), *words, NO_COLUMN]
        return self.names or likely[0], dilution

    def require_use(self, in_table: bool) -> None:
        """Given whether the table has unknowns, refuse a setting that would change nothing."""
        rows = "rows with a reading and no x, on a curve that keeps its direction"
        if self.names not in ("", NO_COLUMN) and not in_table:
            raise InputError(f"{self.names} is to name the unknowns, but there are no {rows}.")
        if self.dilution not in ("", NO_COLUMN) and not in_table:
            if not self.pasted.strip():
                raise InputError(f"A dilution needs unknowns: readings that you give, or {rows}.")
            if math.isnan(_factor(self.dilution)):
                raise InputError(
                    f"The dilution {self.dilution} is no factor, and a column serves only {rows}."
                )

    def read(
        self, fit: Fit, table: Table, besides: tuple[str, ...], level: float
    ) -> Unknowns | None:
        """None if there are no unknowns. `besides` are the columns that have another use."""
        from fitcore.studies.calibration.unknowns import read_unknowns

        if not (self.pasted.strip() or _is_standard_curve(fit)):
            return None
        names, dilution = self.columns(table, besides)
        for_all = _factor(dilution) if dilution not in table.columns else math.nan
        readings = [
            *_of_table(rows_without_x(fit.data), table, names, dilution, for_all),
            *_of_text(self.pasted, fit.data.y_axis, table, 1.0 if math.isnan(for_all) else for_all),
        ]
        if not readings:
            return None
        samples, y, factors = zip(*readings, strict=True)
        return read_unknowns(fit, y, samples=samples, dilution=factors, level=level)


def _is_standard_curve(fit: Any) -> bool:
    """On a curve that goes up and down, or on dates, a row without x is merely incomplete."""
    from fitcore.studies.calibration.inversion import Inverse

    if hasattr(fit, "predict") and len(fit.data.variables) == 1 and not fit.data.x_axis.origin:
        with suppress(InputError):
            low, high = Inverse.of(fit).reach
            return bool(np.mean((low <= fit.data.x) & (fit.data.x <= high)) > _ON_ONE_BRANCH)
    return False


def _factor(cell: Any) -> float:
    """Of 10, "10x" or "1:10". NaN for anything else."""
    if cell in (None, NO_COLUMN) or cell != cell:
        return 1.0
    with suppress(InputError):
        found = _FACTOR.fullmatch(cell.strip()) if isinstance(cell, str) else None
        value = read_number(found[1], "") if found else cell
        return value if isinstance(value, float) and 0 < value < math.inf else math.nan
    return math.nan


def _of_table(
    group: LeftOut | None, table: Table, names: str, dilution: str, for_all: float
) -> Iterator[Reading]:
    def cells(column: str) -> list[Any]:
        return table.column(column).values[places].tolist()  # type: ignore[no-any-return]

    rows, y = np.empty(0, np.intp), np.empty(0)
    if group:
        wanted = np.isnan(group.x) & np.isfinite(group.y)
        rows, y = group.rows[wanted], group.y[wanted]
    places = np.searchsorted(table.rows, rows)
    labels = [None] * len(rows) if names == NO_COLUMN else cells(names)
    factors = cells(dilution) if math.isnan(for_all) else [for_all] * len(rows)
    for row, label, reading, cell in zip(rows.tolist(), labels, y.tolist(), factors, strict=True):
        if math.isnan(factor := _factor(cell)):
            raise InputError(
                f"The dilution in row {row} is no factor above 0. Write 10 for 1 in 10, or choose "
                "another column."
            )
        label = f"{label:.15g}" if isinstance(label, float) and label == label else label
        yield Reading(str(label) if label and label == label else f"Row {row}", reading, factor)


def _of_text(text: str, axis: Axis, table: Table, dilution: float) -> Iterator[Reading]:
    def number(cell: str) -> float | None:
        if _NUMBER.fullmatch(cell) and not axis.percent and table.detected.decimal != ",":
            return float(cell)
        with suppress(InputError):
            if re.match(r"[-+−]?[\d.,]", cell):
                return read_number(cell, "A reading", axis, table.detected)
        return None

    lines = [line.strip() for line in re.split(r"[\n;]", text) if line.strip()]
    for count, line in enumerate(lines, 1):
        # A comma between digits is a decimal mark, unless the line has points for that.
        commas = r"," if "." in line else r"(?<!\d),|,(?!\d)"
        cells = re.split(r"\t" if "\t" in line else rf"\s+|{commas}", line)
        cells = [cell.strip(" :") for cell in cells if cell.strip(" :")]
        values = [number(cell) for cell in cells]
        words = next((at for at, value in enumerate(values) if value is not None), len(cells))
        if words == len(cells) and count == 1 < len(lines):
            continue
        if words == len(cells) or None in values[words:]:
            raise InputError(
                f'"{line[:40]}" cannot be read. Give a sample on each line: any name, and then its '
                "readings."
            )
        name = " ".join(cells[:words]) or f"Line {count}"
        yield from (Reading(name, value, dilution) for value in values if value is not None)
