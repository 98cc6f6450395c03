"""Where the table stands among the cells.

The richest run of similar rows tells which columns hold the values. Every row that fits those
columns then joins the table, across blank lines, remarks and repeated headers, until the header
of a different table stands in the way.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fitcore.arrays import Ints, Mask
from fitcore.tables.cells import COMMENT, EMPTY, MISSING, NUMBER, TEXT
from fitcore.tables.grid import Grid

_SUMMARY = re.compile(
    r"(?:grand |sub-?)?totals?\b.*|(?:sum|summe|gesamt|insgesamt|mean|average|avg|mittelwert|median"
    r"|moyenne|somme|promedio|std\.? ?dev\.?|stdev|standard deviation|合计|总计|小计|平均值?|合計)\W*",
    re.IGNORECASE,
)
_FEWEST_ROWS_APART = 3


@dataclass(frozen=True, eq=False)
class Block:
    """Indices into a grid. `main` are the columns that hold values in most rows.

    `breaks` are the positions in `rows` that follow a gap, and `strays` the rows outside the
    block that would have fitted into it.
    """

    rows: Ints
    columns: Ints
    main: Ints
    beside: Ints
    breaks: Ints
    strays: Ints
    labelled: bool


class _Cells:
    """The rows of a grid that are not blank, by kind."""

    def __init__(self, grid: Grid, start: int) -> None:
        self.grid = grid
        filled = (grid.kinds != EMPTY).any(axis=0)
        filled[:start] = False
        self.rows = np.flatnonzero(filled)
        self.kinds = grid.kinds if filled.all() else grid.kinds.compress(filled, axis=1)
        self.value = self.kinds >= NUMBER
        self.text = (self.kinds > MISSING) & ~self.value


def find_block(grid: Grid, start: int | None = None) -> Block | None:
    """The main table, or the one that begins at the row index `start`."""
    cells = _Cells(grid, start or 0)
    if not cells.value.any():
        return None
    seed = _seed(cells, first=start is not None)
    values, texts = (_count(mask[:, seed], axis=1) for mask in (cells.value, cells.text))
    beside = _settings_beside(values, texts)
    values[beside] = 0
    numeric = (values > 0) & (3 * values >= texts)
    main = np.flatnonzero(numeric & (2 * values >= values[numeric].max(initial=0)))
    if not main.size:
        return None
    labels = np.flatnonzero((2 * texts > seed.stop - seed.start) & ~numeric & ~beside)
    labels = labels[labels < main[0]]
    fits = _fitting_rows(cells, seed, main, numeric, labels)
    if not fits.any():
        return None
    first, last = _extent(cells, fits, seed, main, start is not None)
    inside = np.zeros(len(fits), bool)
    inside[first : last + 1] = True
    chosen = inside & fits
    for row in np.flatnonzero(inside & ~fits):
        chosen[row] = _is_damaged_row(cells, row, main, first)
    rows = cells.rows if chosen.all() else cells.rows[chosen]
    used = ((cells.kinds != EMPTY) & chosen).any(axis=1)
    return Block(
        rows,
        columns=np.flatnonzero(used & ~beside),
        main=main,
        beside=np.flatnonzero(used & beside),
        breaks=np.flatnonzero(np.diff(rows) > 1) + 1
        if rows[-1] - rows[0] >= len(rows)
        else rows[:0],
        strays=cells.rows[fits & ~inside & cells.value[main].all(axis=0)],
        labelled=bool(labels.size),
    )


def _count(mask: Mask, axis: int) -> Ints:
    if axis and mask.shape[1] > 1000:
        return np.array([np.count_nonzero(line) for line in mask])
    return np.asarray(mask.sum(axis=axis, dtype=np.int32))


def _leading(kinds: np.ndarray) -> np.ndarray:
    """The kind of each row's first cell that says something."""
    lead = kinds[0].copy()
    open_rows = np.flatnonzero(lead <= MISSING)
    rest = kinds[:, open_rows]
    lead[open_rows] = rest[(rest > MISSING).argmax(axis=0), np.arange(len(open_rows))]
    return lead


def _seed(cells: _Cells, first: bool) -> slice:
    """The run of rows that start alike and hold the most values; or the first such run."""
    count = _count(cells.value, axis=0)
    lead = _leading(cells.kinds)
    style = np.minimum(lead, NUMBER) * (count > 0)
    edges = np.concatenate([[0], np.flatnonzero(style[1:] != style[:-1]) + 1, [len(style)]])
    starts = edges[:-1]
    # A label and one number is how settings are written, so such rows count for little.
    rich = np.add.reduceat(count > 1, starts, dtype=np.int32)
    lengths = np.diff(edges)
    worth = np.zeros(NUMBER + 1)
    worth[[COMMENT, TEXT, NUMBER]] = 0.001, 0.5, 1
    poor = np.where(style[starts] == NUMBER, 0.4, 0.05)
    scores = worth[style[starts]] * (rich + poor * (lengths - rich)) * np.where(lengths > 1, 1, 0.5)
    if first:
        best = int(np.argmax(scores >= min(scores.max(), 1.0)))
    else:
        best = len(scores) - 1 - int(np.argmax(scores[::-1]))
    return slice(int(edges[best]), int(edges[best + 1]))


def _settings_beside(values: Ints, texts: Ints) -> Mask:
    """Columns of labels and their values that stand apart from the table and end before it."""
    filled = values + texts
    beside = np.zeros(len(values), bool)
    used = np.flatnonzero(filled)
    groups = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1)
    main = max(groups, key=lambda group: values[group].sum())
    for group in groups:
        labelled = texts[group[0]] > values[group[0]] and len(group) > 1
        if group is not main and labelled and filled[group].max() < filled[main].max():
            beside[group] = True
    # Settings on the left make their rows start with a label, so the seed has none of them.
    if used[0] > 1:
        beside[: used[0] - 1] = True
    return beside


def _fitting_rows(cells: _Cells, seed: slice, main: Ints, numeric: Mask, labels: Ints) -> Mask:
    """Rows whose first cell in the main columns is a value, and which are not totals."""
    fits = np.asarray(cells.value[numeric].any(axis=0))
    odd = np.flatnonzero(fits & (cells.text[main].any(axis=0) | ~cells.value[main[0]]))
    lead = _leading(cells.kinds[:, odd][main])
    fits[odd] = (lead >= NUMBER) | (lead <= MISSING)
    # Summary words can only stand in the columns before the values.
    for column in range(max(0, main[0] - 3), main[0]):
        rows = np.flatnonzero(fits & cells.text[column])
        codes = cells.grid.codes[column, cells.rows[rows]]
        words = [
            code
            for code in np.unique(codes).tolist()
            if _SUMMARY.fullmatch(cells.grid.texts.texts[code])
        ]
        totals = np.isin(codes, words)
        in_table = column in labels or column == main[0] - 1
        if in_table and 2 * totals.sum() < fits.sum():
            fits[rows[totals]] = False
        if column == main[0] - 1 and not labels.size:
            fits[rows[cells.kinds[column, rows] == COMMENT]] = False
    return fits


def _extent(cells: _Cells, fits: Mask, seed: slice, main: Ints, from_top: bool) -> tuple[int, int]:
    """The first and last of the fitting rows that belong with the seed."""
    edges = np.flatnonzero(np.diff(fits, prepend=False, append=False))
    runs = list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))
    top = bottom = max(
        range(len(runs)), key=lambda i: min(runs[i][1], seed.stop) - max(runs[i][0], seed.start)
    )
    typical = cells.kinds[main, runs[top][0] : runs[top][1]].max(axis=1)
    headed = [_header_in(cells, main, above[1], run[0]) for above, run in pairwise([(0, 0), *runs])]

    def alike(run: tuple[int, int]) -> bool:
        own = cells.kinds[main, run[0] : run[1]].max(axis=1)
        return bool(
            2 * np.count_nonzero(own == typical) > len(main)
            and (own == typical)[own >= NUMBER].all()
        )

    header = next((names for names in headed[top::-1] if names), None)
    while top and alike(runs[top - 1]):
        (start, stop), gap = runs[top - 1], runs[top][0] - runs[top - 1][1]
        if headed[top]:
            if headed[top] != next((names for names in headed[top - 1 :: -1] if names), None):
                break
        elif stop - start < _FEWEST_ROWS_APART and not (header or from_top or gap == 1):
            break
        top -= 1
    while (
        bottom + 1 < len(runs) and headed[bottom + 1] in (None, header) and alike(runs[bottom + 1])
    ):
        bottom += 1
    return _trimmed(cells, main, runs[top][0], runs[bottom][1] - 1, from_top)


def _header_in(cells: _Cells, main: Ints, start: int, stop: int) -> tuple[str, ...] | None:
    """The last row of a gap that names each main column, unless it says one thing in them all."""
    for row in range(stop - 1, max(start, stop - 4) - 1, -1):
        kinds = cells.kinds[main, row]
        if (kinds == TEXT)[1:].all() and kinds[0] in (TEXT, COMMENT if not start else TEXT):
            names = tuple(cells.grid.line(cells.rows[row], main))
            if len(set(names)) > 1 or not start:
                return names
    return None


def _trimmed(cells: _Cells, main: Ints, first: int, last: int, from_top: bool) -> tuple[int, int]:
    """Without a lone count above the table, or unlabelled totals set off below it."""
    if len(main) > 1 and last - first > 1:
        lone = np.count_nonzero(cells.kinds[:, first]) == 1 and not from_top
        if lone and not (first and cells.text[main, first - 1].all()):
            first += 1
        set_off = (
            cells.rows[last] - cells.rows[last - 1] > cells.rows[last - 1] - cells.rows[last - 2]
        )
        if set_off and cells.kinds[main[0], last] == EMPTY and cells.value[main[0], last - 1]:
            last -= 1
    return first, last


def _is_damaged_row(cells: _Cells, row: int, main: Ints, first: int) -> bool:
    """Whether a row inside the table that does not fit is still one of its rows."""
    kinds = cells.kinds[main, row]
    words = cells.grid.line(cells.rows[row], range(max(0, main[0] - 3), main[0] + 1))
    if COMMENT in cells.kinds[: main[0] + 1, row] or any(map(_SUMMARY.fullmatch, words)):
        return False
    if (kinds <= MISSING).all():
        return bool(kinds.any() or cells.text[: main[0], [row, first]].all(axis=1).any())
    return bool((kinds >= NUMBER).any() or len(main) == 1)
