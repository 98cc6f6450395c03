"""The cells of a file or sheet, before anything is known about the table in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitcore.arrays import Floats, Ints, Mask
from fitcore.errors import InputError
from fitcore.tables.cells import NUMBER, QUANTITY, TEXT, Texts

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 120_000_000
# A larger rectangle must be at least a twentieth full, so that a small file cannot cost much.
MAX_SPARSE_CELLS = 20_000_000

STORED_NUMBER = -1


@dataclass(frozen=True, eq=False)
class Grid:
    """Arrays are indexed [column, row].

    A code is 0 for an empty cell, STORED_NUMBER for one that is in `numbers`, or else the index
    of its text. `percent` marks the stored numbers that a sheet shows as percentages.
    """

    codes: NDArray[np.int32]
    numbers: Floats
    texts: Texts
    row_numbers: Ints
    column_numbers: Ints
    percent: Mask | None = None

    @cached_property
    def kinds(self) -> NDArray[np.int8]:
        """Each cell's kind. "5 mV" is a number among its like, and a label among bare numbers."""
        kinds = (self.codes == STORED_NUMBER).view(np.int8) * np.int8(NUMBER)
        written = self.codes > 0
        kinds[written] = self.texts.kinds[self.codes[written]]
        if (self.texts.kinds == QUANTITY).any():
            quantities = kinds == QUANTITY
            usual = quantities.sum(axis=1) > np.maximum((kinds >= NUMBER).sum(axis=1), 1)
            kinds = np.where(quantities, np.where(usual, NUMBER, TEXT)[:, None], kinds).astype(
                np.int8
            )
        return kinds

    def text(self, column: int, row: int) -> str:
        code = self.codes[column, row]
        if code == STORED_NUMBER:
            return repr(float(self.numbers[column, row])).removesuffix(".0")
        return self.texts.texts[code]

    def line(self, row: int, columns: Iterable[int] | None = None) -> list[str]:
        wanted = range(len(self.codes)) if columns is None else columns
        return [self.text(column, row) for column in wanted]

    def turned(self, rows: Ints) -> "Grid":
        """These rows, as columns."""
        return replace(
            self,
            codes=self.codes[:, rows].T.copy(),
            numbers=self.numbers[:, rows].T.copy(),
            row_numbers=self.column_numbers,
            column_numbers=self.row_numbers[rows],
            percent=None if self.percent is None else self.percent[:, rows].T,
        )


def check_size(width: int, height: int, filled: int) -> None:
    for count, most, things in (
        (height, MAX_ROWS, "rows"),
        (width, MAX_COLUMNS, "columns"),
        (width * height, MAX_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(
                f"The table spans more than the limit of {most:,} {things}. "
                "Save the part that you need as a new file."
            )
    if width * height > max(MAX_SPARSE_CELLS, 20 * filled):
        raise InputError(
            f"The cells are scattered over {height:,} rows and {width:,} columns that are nearly "
            "all empty. Copy the table alone into a new file."
        )


class GridBuilder:
    """Collects rows from top to bottom, as split text or as ready columns."""

    def __init__(self) -> None:
        self._texts = [""]
        self._patches: list[tuple[Any, Any, Any]] = []
        self.height = self._width = self._filled = 0

    def add_rows(self, rows: Sequence[Sequence[str]]) -> None:
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        codes = self._codes(list(chain.from_iterable(rows)))
        row = np.repeat(np.arange(len(rows)), lengths)
        column = np.arange(len(row)) - (np.cumsum(lengths) - lengths)[row]
        filled = codes > 0
        where = (column[filled].astype(np.int32), (row[filled] + self.height).astype(np.int32))
        self._patches.append((where, codes[filled], None))
        self._grow(int(where[0].max(initial=-1)) + 1, len(rows), len(where[0]))

    def add_columns(self, columns: Sequence[Floats | list[str]]) -> None:
        height = len(columns[0])
        for index, cells in enumerate(columns):
            where = (index, slice(self.height, self.height + height))
            if isinstance(cells, list):
                self._patches.append((where, self._codes(cells), None))
            else:
                blank = np.isnan(cells)
                codes = (
                    np.where(blank, 0, STORED_NUMBER).astype(np.int8)
                    if blank.any()
                    else STORED_NUMBER
                )
                self._patches.append((where, codes, cells))
        self._grow(len(columns), height, len(columns) * height)

    def _codes(self, cells: list[str]) -> NDArray[np.int32]:
        cells = list(map(str.strip, cells))
        distinct = dict.fromkeys(cells, 0)
        distinct.pop("", None)
        known = dict(zip(distinct, range(len(self._texts), 2**31), strict=False))
        self._texts.extend(distinct)
        known[""] = 0
        return np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))

    def _grow(self, width: int, height: int, filled: int) -> None:
        self._width = max(self._width, width)
        self.height += height
        self._filled += filled
        check_size(self._width, self.height, self._filled)

    def grid(self) -> Grid:
        codes = np.zeros((self._width, self.height), np.int32)
        numbers = np.zeros(codes.shape)
        while self._patches:
            where, patch_codes, patch_numbers = self._patches.pop()
            codes[where] = patch_codes
            if patch_numbers is not None:
                numbers[where] = patch_numbers
        rows, columns = np.arange(1, self.height + 1), np.arange(1, self._width + 1)
        return Grid(codes, numbers, Texts(self._texts), rows, columns)
