"""The cells of a column, as values of one kind."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitcore.arrays import Floats, Ints, Mask
from fitcore.axis import Axis
from fitcore.errors import InputError
from fitcore.tables.cells import DATE, DURATION, MISSING, NUMBER, Group
from fitcore.tables.grid import STORED_NUMBER, Grid, GridBuilder
from fitcore.tables.options import ReadOptions
from fitcore.tables.table import Ambiguity, Column


@dataclass
class DecimalVotes:
    """How many cells prove each decimal mark, and the cells such as 1,234 that prove neither."""

    proofs: Counter[str] = field(default_factory=Counter)
    ambiguous_marks: dict[str, str] = field(default_factory=dict)
    bare: bool = False

    @classmethod
    def of(cls, groups: Iterable[Group]) -> "DecimalVotes":
        votes = cls()
        for group in groups:
            number = group.shape.number
            if number is None:
                continue
            if len(number.places) == 1:
                votes.proofs[next(iter(number.places))] += len(group.positions)
            elif number.ambiguous:
                mark = max(number.places, key=number.places.__getitem__)
                # No count of thousands starts with 0.
                votes.proofs[mark] += int((group.letters[:, number.digits[0]] == ord("0")).sum())
                example = group.letters[0, number.digits[0] : number.digits[-1] + 1]
                votes.ambiguous_marks[mark] = example.tobytes().decode()
            else:
                votes.bare = True
        return votes

    @property
    def winner(self) -> str | None:
        return max(".,", key=self.proofs.__getitem__) if self.proofs.total() else None


@dataclass(frozen=True, eq=False)
class Typed:
    """A column's values, what its cells said of their unit, and which could not be read."""

    values: NDArray[Any]
    unreadable: Ints
    unit: str = ""
    percent: bool = False
    two_part_clock: bool = False


class ColumnReader:
    """Types the columns of one table, which share their conventions unless they prove otherwise."""

    def __init__(
        self,
        grid: Grid,
        columns: Sequence[int],
        rows: Ints,
        options: ReadOptions,
        stored_mark: str | None,
    ) -> None:
        self._grid, self._options, self._separator = grid, options, options.separator
        unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
        self._rows = slice(rows[0], rows[-1] + 1) if unbroken else rows
        self._groups = {
            column: list(grid.texts.groups(grid.codes[column, self._rows])) for column in columns
        }
        self._votes = DecimalVotes.of(group for groups in self._groups.values() for group in groups)
        self._stored_mark = stored_mark
        self.decimal = options.decimal or self._votes.winner
        self.day_first = options.day_first
        self.ambiguities: dict[str, Ambiguity] = {}

    def read(self, column: int) -> Typed:
        kinds = self._grid.kinds[column, self._rows]
        counts = {kind: np.count_nonzero(kinds == kind) for kind in (NUMBER, DATE, DURATION)}
        kind = max(counts, key=counts.__getitem__)
        written = kinds > MISSING
        # Notes with an odd number among them are text; readings that mostly overflowed are not.
        if 4 * counts[kind] >= np.count_nonzero(written):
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
        texts = self._grid.texts.texts
        values = np.array([texts[code] or None for code in codes.tolist()], object)
        stored = codes == STORED_NUMBER
        numbers = self._grid.numbers[column, self._rows][stored]
        values[stored] = [repr(number).removesuffix(".0") for number in numbers.tolist()]
        return values

    def _numbers(self, column: int, written: Mask) -> Typed:
        grid = self._grid
        stored = grid.codes[column, self._rows] == STORED_NUMBER
        values: Floats = np.where(stored, grid.numbers[column, self._rows], np.nan)
        groups = [(g, g.shape.number) for g in self._groups[column] if g.shape.number]
        mark = self._decimal_mark(DecimalVotes.of(group for group, _ in groups))
        units = Counter({"": np.count_nonzero(stored)})
        for group, number in groups:
            units[number.unit] += len(group.positions)
        unit = max(units, key=units.__getitem__)
        percent = grid.percent is not None and bool(grid.percent[column, self._rows].any())
        for group, number in groups:
            percent |= number.percent
            if number.quantity and number.unit != unit:
                continue
            # A lone 2.5 among decimal commas can mean only one thing.
            own = (
                mark
                if mark in number.places or self._options.decimal
                else next(iter(number.places))
            )
            if own in number.places:
                values[group.positions] = number.values(group.letters, own)
        unreadable = np.flatnonzero(written & np.isnan(values))
        return Typed(values, unreadable, "" if percent else unit, percent)

    def _decimal_mark(self, votes: DecimalVotes) -> str:
        settled = self._options.decimal or votes.winner or self._votes.winner
        if settled or not votes.ambiguous_marks:
            return settled or "."
        if self._stored_mark and "," not in votes.ambiguous_marks:
            return self._stored_mark
        marks = self._votes.ambiguous_marks
        # Semicolons go with decimal commas; but 1.250 beside no comma at all is rarely 1250.
        guess = "," if self._separator == ";" and "," in marks else "."
        if "," in marks or self._separator == ";" or votes.bare:
            mark, example = next(iter(votes.ambiguous_marks.items()))
            meanings = {m: example.replace(mark, "." if m == mark else "") for m in ".,"}
            choices = tuple(
                (f"{example} is {float(meanings[m]):g}", m)
                for m in sorted(".,", key=lambda m: m != guess)
            )
            message = f"{example} may have a decimal mark or a thousands separator. It was read as {float(meanings[guess]):g}."
            self.ambiguities.setdefault("decimal", Ambiguity("decimal", message, choices))
        self.decimal = guess
        return guess

    def _times(self, column: int, kind: int, written: Mask) -> Typed:
        groups = [
            (g, g.shape.time) for g in self._groups[column] if g.shape.time and g.shape.kind == kind
        ]

        def read(day_first: bool) -> NDArray[Any]:
            values = np.full(len(written), "NaT", "M8[us]" if kind == DATE else "m8[us]")
            for group, time in groups:
                values[group.positions] = time.values(group.letters, day_first)
            return values

        open_order = [group for group, time in groups if time.order_unknown]
        if open_order and self._options.day_first is None:
            readings = {order: read(order) for order in (True, False)}
            values = readings[self._day_order(readings, open_order[0])]
        else:
            values = read(bool(self.day_first))
        two_part = all(time.two_part_clock for _, time in groups)
        return Typed(values, np.flatnonzero(written & np.isnat(values)), two_part_clock=two_part)

    def _day_order(self, readings: dict[bool, NDArray[Any]], sample: Group) -> bool:
        failures = {order: np.count_nonzero(np.isnat(dates)) for order, dates in readings.items()}
        if failures[True] != failures[False]:
            self.day_first = bool(failures[True] < failures[False])
        elif self.day_first is None:
            example = sample.letters[0].tobytes().decode()
            dotted = bool(sample.shape.time and "." in sample.shape.time.words["gap"])
            steps = {order: _unevenness(dates) for order, dates in readings.items()}
            usual = dotted or self._separator == ";" or self._votes.winner == ","
            guess = usual if dotted or steps[True] == steps[False] else steps[True] < steps[False]
            if not dotted and not np.array_equal(*readings.values(), equal_nan=True):
                words = {True: "day first", False: "month first"}
                choices = tuple((words[order].capitalize(), order) for order in (guess, not guess))
                message = f"Dates such as {example} may have the day or the month first. They were read {words[guess]}."
                self.ambiguities["day_first"] = Ambiguity("day_first", message, choices)
            self.day_first = guess
        return self.day_first


def _unevenness(dates: NDArray[np.datetime64]) -> tuple[int, bool]:
    """How often the dates turn back, and whether they leap. The wrong order does more of both."""
    steps = np.diff(dates[~np.isnat(dates)]) / np.timedelta64(1, "D")
    sizes = np.abs(steps[np.abs(steps) >= 1])
    leaps = bool(sizes.size and sizes.max() > 20 * np.median(sizes))
    return min(int((steps < 0).sum()), int((steps > 0).sum())), leaps


def typed_value(
    value: str | float, kind: str, what: str, options: ReadOptions | None = None
) -> Any:
    """One number, date or duration that the user typed, read as a cell of the table would be."""
    if kind == "number" and isinstance(value, int | float):
        return value
    builder = GridBuilder()
    builder.add_rows([[str(value).replace("\0", "").strip() or "?"]])
    conventions = ReadOptions(day_first=options and options.day_first)
    cell = ColumnReader(builder.grid(), [0], np.zeros(1, np.intp), conventions, None).read(0).values
    if Column(cell, Axis("")).kind != kind or cell[0] != cell[0]:
        example = {"number": "2.5", "date": "2024-01-31 12:00", "duration": "1:30:00"}[kind]
        raise InputError(f'{what} needs a {kind} such as {example}, not "{str(value)[:40]}".')
    return cell[0]
