"""The cells of a column, as values of one kind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitcore.arrays import Floats, Ints, Mask
from fitcore.axis import Axis
from fitcore.errors import InputError
from fitcore.tables.grid import PERCENT, STORED_DATE, STORED_NUMBER, CellGrid, as_slice, grid_of
from fitcore.tables.options import ReadOptions
from fitcore.tables.table import Ambiguity, Column
from fitcore.tables.values.decimals import DecimalVotes, decimal_mark
from fitcore.tables.values.numbers import NumberShape
from fitcore.tables.values.shapes import DATE, DURATION, MISSING, NUMBER, TEXT, Group
from fitcore.tables.values.times import TimeShape
from fitcore.tables.values.units import MULTIPLIERS, common_unit


@dataclass(frozen=True, eq=False)
class Typed:
    """A column's values, what its cells said of their unit, and which could not be read.

    Where a clock of four parts is in doubt, `four_parts` has it as days:hours:minutes:seconds and
    as hours:minutes:seconds:hundredths. The `values` are the likelier.
    """

    values: NDArray[Any]
    unreadable: Ints
    unit: str = ""
    percent: bool = False
    two_part_clock: bool = False
    errors: Floats | None = None
    four_parts: tuple[NDArray[Any], NDArray[Any]] | None = None


class ColumnReader:
    """Types the columns of one table, which share their conventions unless they prove otherwise.

    `stored_mark` is the decimal mark with which the grid's stored numbers were read from text.
    """

    def __init__(
        self,
        grid: CellGrid,
        columns: Sequence[int],
        rows: Ints,
        options: ReadOptions,
        stored_mark: str | None = None,
    ) -> None:
        self._grid, self._options, self._stored_mark = grid, options, stored_mark
        self._rows = as_slice(rows)
        self._kinds = {column: _column_kind(grid.kinds[column, self._rows]) for column in columns}
        self._groups = {
            column: list(grid.texts.groups(grid.codes[column, self._rows]))
            for column, kind in self._kinds.items()
            if kind != TEXT
        }
        self._votes = DecimalVotes.of(group for groups in self._groups.values() for group in groups)
        self.decimal = options.decimal or self._votes.winner
        self.day_first = options.day_first
        self.ambiguities: dict[str, Ambiguity] = {}

    def read(self, column: int) -> Typed:
        kind = self._kinds[column]
        written = self._grid.kinds[column, self._rows] > MISSING
        if kind != TEXT:
            typed = (
                self._numbers(column, written)
                if kind == NUMBER
                else self._times(column, kind, written)
            )
            if 4 * len(typed.unreadable) <= 3 * np.count_nonzero(written):
                return typed
        return Typed(self._texts(column), np.empty(0, np.intp))

    def _texts(self, column: int) -> NDArray[np.object_]:
        codes = self._grid.codes[column, self._rows]
        values: NDArray[np.object_] = self._grid.texts.objects.take(codes, mode="clip")
        stored = np.flatnonzero(codes < 0)
        if stored.size:
            rows = np.arange(self._grid.codes.shape[1])[self._rows][stored]
            values[stored] = [self._grid.text(column, row) for row in rows.tolist()]
        return values

    def _numbers(self, column: int, written: Mask) -> Typed:
        grid = self._grid
        stored = grid.codes[column, self._rows] == STORED_NUMBER
        values: Floats = grid.numbers[column, self._rows].copy()
        values[~stored] = np.nan
        groups = [(g, g.shape.number) for g in self._groups[column] if g.shape.number]
        mark = self._decimal_mark(DecimalVotes.of(group for group, _ in groups), values)
        units = Counter({"": int(np.count_nonzero(stored))})
        for group, number in groups:
            units[number.unit] += len(group.positions)
        usual = max(units, key=lambda unit: (units[unit], bool(unit)))
        unit, sizes = common_unit(units) or (usual, {})
        shown_so = bool(grid.marked(PERCENT, column, self._rows).any())
        percent = shown_so or any(number.percent and number.unit == unit for _, number in groups)
        for group, number in groups:
            # A lone 2.5 among decimal commas can mean only one thing.
            own = mark if mark in number.places or self._options.decimal else min(number.places)
            if own not in number.places:
                continue
            read = number.values(group.letters, own, sizes.get(number.unit, 1))
            if number.unit and not (
                number.unit in (unit, *sizes)
                or (number.currency and not unit)
                or (number.percent and percent)
            ):
                continue
            if percent and not number.percent and not shown_so:
                # Among percentages, a bare 39 may be 39% or 3900%.
                read[read != 0] = np.nan
            values[group.positions] = read
        if unit in MULTIPLIERS or (unit and sizes):
            # Among 1.2K or among Hz and kHz, a bare 850 may be of either size.
            for bare in (stored, *(group.positions for group, n in groups if not n.unit)):
                values[bare] = np.where(values[bare] == 0, 0, np.nan)
        unreadable = np.flatnonzero(written & np.isnan(values))
        # A formula with no result is told of apart.
        uncalculated = stored[unreadable] & np.isnan(grid.numbers[column, self._rows][unreadable])
        unreadable = unreadable[~uncalculated]
        errors = _stated_errors(groups, len(values), mark, sizes)
        return Typed(values, unreadable, "" if percent else unit, percent, errors=errors)

    def _decimal_mark(self, votes: DecimalVotes, stored: Floats) -> str:
        if self._options.decimal:
            return self._options.decimal
        mark, doubt = decimal_mark(votes, self._votes, self._options.separator)
        if self._stored_mark not in (None, mark) and (stored[np.isfinite(stored)] % 1).any():
            # The cells that were read in bulk and those read here must agree.
            return str(self._stored_mark)
        if doubt:
            self.ambiguities.setdefault("decimal", doubt)
            self.decimal = mark
        return mark

    def _times(self, column: int, kind: int, written: Mask) -> Typed:
        groups = [
            (g, g.shape.time) for g in self._groups[column] if g.shape.time and g.shape.kind == kind
        ]

        seasons = [time.seasons(group.letters) for group, time in groups]
        if seasons and all(each is not None for each in seasons):
            years = np.full(len(written), np.nan)
            for (group, _), first in zip(groups, seasons, strict=True):
                years[group.positions] = first
            if np.nanmin(years) < np.nanmax(years):
                return Typed(years, np.flatnonzero(written & np.isnan(years)))

        widths = {time.colon_digits for _, time in groups} - {0}
        unpadded = len(widths) > 1 and max(widths) == 3

        def read(day_first: bool) -> NDArray[Any]:
            values = np.full(len(written), "NaT", "M8[us]" if kind == DATE else "m8[us]")
            if kind == DATE:
                stored = self._grid.codes[column, self._rows] == STORED_DATE
                np.copyto(
                    values, self._grid.numbers[column, self._rows].view("M8[us]"), where=stored
                )
            for group, time in groups:
                values[group.positions] = time.values(group.letters, day_first, unpadded)
            return values

        open_order = [group for group, time in groups if time.order_unknown]
        if open_order and self._options.day_first is None:
            readings = {order: read(order) for order in (True, False)}
            values = readings[self._day_order(readings, open_order[0])]
        else:
            values = read(bool(self.day_first))
        four_parts = None
        if kind == DURATION and widths == {2}:
            values, four_parts = _with_days(values, groups)
        if kind == DURATION:
            values = _with_minutes(values, [g for g, time in groups if time.two_part_clock])
        if self._grid.marks is not None:
            values = _unrounded(values, self._grid.numbers[column, self._rows])
        two_part = kind == DURATION and all(time.two_part_clock for _, time in groups)
        unreadable = np.flatnonzero(written & np.isnat(values))
        return Typed(values, unreadable, two_part_clock=two_part, four_parts=four_parts)

    def _day_order(self, readings: dict[bool, NDArray[Any]], sample: Group) -> bool:
        failures = {order: np.count_nonzero(np.isnat(dates)) for order, dates in readings.items()}
        if failures[True] != failures[False]:
            self.day_first = bool(failures[True] < failures[False])
        elif self.day_first is None:
            example = sample.letters[0].tobytes().decode()
            dotted = bool(sample.shape.time and "." in sample.shape.time.words["gap"])
            steps = {order: _unevenness(dates) for order, dates in readings.items()}
            usual = dotted or self._options.separator == ";" or self._votes.winner == ","
            guess = usual if dotted or steps[True] == steps[False] else steps[True] < steps[False]
            if not dotted and not np.array_equal(readings[True], readings[False], equal_nan=True):
                words = {True: "day first", False: "month first"}
                choices = tuple((words[order].capitalize(), order) for order in (guess, not guess))
                message = (
                    f"Dates such as {example} may have the day or the month first. "
                    f"They were read {words[guess]}."
                )
                self.ambiguities["day_first"] = Ambiguity("day_first", message, choices)
            self.day_first = guess
        return self.day_first


def _stated_errors(
    groups: list[tuple[Group, NumberShape]], count: int, mark: str, sizes: dict[str, Fraction]
) -> Floats | None:
    stated = [(group, number.error) for group, number in groups if number.error]
    if not stated:
        return None
    errors = np.full(count, np.nan)
    for group, error in stated:
        own = mark if mark in error.places else min(error.places)
        errors[group.positions] = error.values(group.letters, own, sizes.get(error.unit, 1))
    return errors


def _unrounded(times: NDArray[Any], serials: Floats) -> NDArray[Any]:
    """A sheet's times come rounded to the millisecond. Its counts of days restore the rest."""
    with np.errstate(invalid="ignore"):
        exact = np.round(serials % 1 * 86400e6)
        rest = (exact - times.view(np.int64) % 10**6 + 5e5) % 1e6 - 5e5
    rest[~(np.abs(rest) <= 1000) | (serials == 0) | np.isnat(times)] = 0
    return np.asarray(times + rest.astype("m8[us]"))


def _with_days(
    clocks: NDArray[Any], groups: list[tuple[Group, TimeShape]]
) -> tuple[NDArray[Any], tuple[NDArray[Any], NDArray[Any]] | None]:
    """1:00:00:00 is a day, or an hour to the hundredth. The likelier, and both if in doubt."""
    days = clocks.copy()
    for group, time in groups:
        if time.colon_digits:
            if not (counted := time.with_days(group.letters)):
                return clocks, None
            days[group.positions] = counted.values(group.letters, False)
    known = ~np.isnat(clocks)
    even_days, even_clock = (len(np.unique(np.diff(each[known]))) == 1 for each in (days, clocks))
    if even_days != even_clock:
        return days if even_days else clocks, None
    if not all(time.colon_digits for _, time in groups):
        # Beside 23:00:00, a fourth part is the days.
        return days, None
    hours, hundredths = clocks[known].astype("m8[h]"), clocks[known] % np.timedelta64(1, "s")
    time_of_day = hundredths.any() and len(np.unique(hours)) == 1 and hours.any()
    return clocks if time_of_day else days, (days, clocks)


def _with_minutes(durations: NDArray[Any], two_part: list[Group]) -> NDArray[Any]:
    """In 40:00, 1:00:00, the cells of two parts are minutes and seconds, as only that rises."""

    def rising(values: NDArray[Any]) -> bool:
        return not (values[1:] < values[:-1]).any()

    minutes = durations.copy()
    for group in two_part:
        minutes[group.positions] //= 60
    return minutes if two_part and rising(minutes) and not rising(durations) else durations


def _column_kind(kinds: NDArray[np.int8]) -> int:
    """Notes with an odd number among them are text; readings that often overflowed are not."""
    counts = {kind: int(np.count_nonzero(kinds == kind)) for kind in (NUMBER, DATE, DURATION)}
    kind = max(counts, key=counts.__getitem__)
    share = 0.25 if counts[kind] > 2 else 0.4
    return kind if counts[kind] >= share * np.count_nonzero(kinds > MISSING) else TEXT


def _unevenness(dates: NDArray[np.datetime64]) -> tuple[int, bool, bool]:
    """What the wrong order does more: turn back, leap, and keep to one odd day of the month."""
    dates = dates[~np.isnat(dates)]
    days = (dates - dates.astype("M8[M]")) // np.timedelta64(1, "D") + 1
    one_odd_day = bool(days.size and days.min() == days.max() > 1)
    steps = np.diff(dates) / np.timedelta64(1, "D")
    sizes = np.abs(steps[np.abs(steps) >= 1])
    leaps = bool(sizes.size and sizes.max() > 20 * np.median(sizes))
    return min(int((steps < 0).sum()), int((steps > 0).sum())), leaps, one_odd_day


def typed_value(
    value: str | float,
    kind: str,
    what: str,
    options: ReadOptions | None = None,
    decimal: str | None = None,
) -> Any:
    """One number, date or duration as a lone cell. `read_typed` also knows its column."""
    if kind == "number" and isinstance(value, int | float):
        return value
    grid = grid_of([[str(value).replace("\0", "").strip() or "?"]])
    conventions = ReadOptions(decimal=decimal, day_first=options.day_first if options else None)
    cell = ColumnReader(grid, [0], np.zeros(1, np.intp), conventions).read(0).values
    if Column(cell, Axis("")).kind != kind or cell[0] != cell[0]:
        raise wrong_kind(what, kind, value)
    return cell[0]


def wrong_kind(what: str, kind: str, value: str | float) -> InputError:
    example = {"number": "2.5", "date": "2024-01-31 12:00", "duration": "1:30:00"}[kind]
    return InputError(f'{what} needs a {kind} such as {example}, not "{str(value)[:40]}".')
