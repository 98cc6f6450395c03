"""Text, as a grid of cells."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import chardet
import numpy as np

from fitcore.arrays import Floats
from fitcore.errors import InputError
from fitcore.tables.columns import DecimalVotes
from fitcore.tables.dialect import MAX_LINES_IN_A_CELL, Dialect, detect_dialect
from fitcore.tables.grid import MAX_COLUMNS, Grid, GridBuilder, check_size
from fitcore.tables.options import NO_SEPARATOR, SPACES, ReadOptions
from fitcore.tables.table import Ambiguity

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
_ENCODING_WINDOW = 1 << 22
# Shorter texts are split in less time than pandas takes to import.
_BULK_FROM = 1 << 19
_HEAD_LETTERS = 1 << 15
_BULK_LETTERS = 1 << 21
_FEWEST_BULK_LINES = 200


@dataclass(frozen=True)
class SplitText:
    """`decimal` is the mark with which the grid's stored numbers were read, if it has any."""

    grid: Grid
    encoding: str
    separator: str
    decimal: str | None
    doubt: Ambiguity | None


def split_text(data: bytes, options: ReadOptions) -> SplitText:
    encoding = (
        options.encoding
        or chardet.detect(data, include_encodings=ENCODINGS, max_bytes=_ENCODING_WINDOW)["encoding"]
    )
    if encoding is None:
        raise InputError(
            "The file is damaged, or is neither text nor a workbook. Save the table as CSV or xlsx."
        )
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")
    head = _piece(stream, _HEAD_LETTERS if len(data) > _BULK_FROM else _BULK_FROM).lstrip("\ufeff")
    pieces = _pieces(stream)
    following = next(pieces, "")
    # A long preamble may fill the head, so the sample reaches past it.
    sample = _lines(head) + following[-_HEAD_LETTERS:].split("\n")[1:]
    dialect, doubt = detect_dialect(sample, options.separator, options.decimal)
    builder = GridBuilder()
    builder.add_rows(_rename_rows(head, _rows(head, dialect)))
    decimal = None
    if following:
        decimal = options.decimal or _clear_decimal_mark(
            dialect.rows(sample[:: len(sample) // 400 + 1])
        )
        _add(builder, following, dialect, decimal)
        for piece in pieces:
            _add(builder, piece, dialect, decimal)
    return SplitText(builder.grid(), encoding, dialect.separator, decimal, doubt)


def _piece(stream: io.TextIOWrapper, letters: int) -> str:
    """Whole lines, which do not end inside a quoted cell."""
    parts = [stream.read(letters), stream.readline()]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and len(parts) < MAX_LINES_IN_A_CELL:
        parts.append(stream.readline())
        quotes += parts[-1].count('"')
    return "".join(parts).replace("\0", "").replace("\x1a", "")


def _pieces(stream: io.TextIOWrapper) -> Iterator[str]:
    return iter(lambda: _piece(stream, _BULK_LETTERS), "")


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _rows(text: str, dialect: Dialect) -> list[list[str]]:
    lines = _lines(text)
    longest = max(lines, key=len)
    if len(longest) > MAX_COLUMNS:
        cells = longest.split(
            None if dialect.separator == SPACES else dialect.separator, MAX_COLUMNS
        )
        check_size(len(cells), 1, len(cells))
    return dialect.rows(lines)


def _rename_rows(text: str, rows: list[list[str]]) -> list[list[str]]:
    """Where each row starts with a quoted name, the header may have no cell above those names."""
    lines = text.split("\n", 2)
    if len(rows) > 1 and all(line.startswith('"') for line in lines[:2]):
        if len(rows[0]) + 1 == len(rows[1]) == len(rows[-1]) > 2 and rows[1][-1]:
            rows[0].insert(0, "")
    return rows


def _clear_decimal_mark(rows: list[list[str]]) -> str | None:
    """The mark that a sample shows, or None if it leaves that open."""
    builder = GridBuilder()
    builder.add_rows(rows)
    grid = builder.grid()
    votes = DecimalVotes.of(grid.texts.groups(grid.codes.ravel()))
    return votes.winner or (None if "," in votes.ambiguous_marks else ".")


def _add(builder: GridBuilder, text: str, dialect: Dialect, decimal: str | None) -> None:
    """Add lines in bulk. Halving confines the slow way to the neighbourhood of irregular lines."""
    columns = _regular_columns(text, dialect, decimal)
    if columns:
        builder.add_columns(columns)
        return
    middle = text.find("\n", len(text) // 2) + 1
    if (
        len(text) > 4 * _HEAD_LETTERS
        and 0 < middle < len(text)
        and not text.count('"', 0, middle) % 2
    ):
        _add(builder, text[:middle], dialect, decimal)
        _add(builder, text[middle:], dialect, decimal)
    else:
        builder.add_rows(_rows(text, dialect))


def _regular_columns(
    text: str, dialect: Dialect, decimal: str | None
) -> list[Floats | list[str]] | None:
    """The columns as pandas splits them, with plain numbers converted; None if it may differ."""
    import pandas as pd

    spaced = dialect.separator == SPACES
    separator = {SPACES: r"\s+", NO_SEPARATOR: "\x1a"}.get(dialect.separator, dialect.separator)
    first_line = text.find("\n")
    if not separator.isascii() or not 0 <= first_line < len(text) // _FEWEST_BULK_LINES:
        return None
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode(errors="replace")),
            sep=separator,
            header=None,
            decimal=decimal or ".",
            dtype=None if decimal and decimal != separator else str,
            keep_default_na=False,
            na_values=["", "NaN", "nan", "NA", "#N/A"],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except (ValueError, OverflowError):
        return None
    if '"' in text and len(frame) != text.count("\n") + (text[-1] != "\n"):
        return None
    if spaced and (
        frame.shape[1] != dialect.width or frame.iloc[:, -1].isna().any() or "#" in text
    ):
        return None
    return [
        cells.to_numpy(np.float64)
        if cells.dtype.kind in "fiu"
        else cells.astype("str").fillna("").tolist()
        for _, cells in frame.items()
    ]
