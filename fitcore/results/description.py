"""One neutral description of a result. Pages, the terminal and every file only render it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fitcore.errors import InputError
from fitcore.notices import Notice, listed
from fitcore.results.style import SWITCH, Style
from fitcore.version import VERSION

if TYPE_CHECKING:
    from fitcore.dataset import Dataset
    from fitcore.models.estimated import Estimated

Cell: TypeAlias = str | int | float | None
Choice: TypeAlias = bool | int | str
USUAL_LEVEL = 0.95
STDERR, WIDENED = "Std. error", "_interval_stderr"


class Precise(float):
    """A number that is shown with as many digits as its error calls for."""

    digits: int

    @classmethod
    def beside(cls, value: float, error: float, fewest: int = 6) -> "Precise":
        known = 0 < error < math.inf and 0 < abs(value) < math.inf
        needed = math.log10(abs(value)) - math.log10(error) + 3 if known else 0
        return cls.to(int(min(max(needed, fewest), 15)), value)

    @classmethod
    def to(cls, digits: int, value: float) -> "Precise":
        precise = cls(value)
        precise.digits = digits
        return precise

    @classmethod
    def criterion(cls, value: float) -> "Precise":
        """An AICc or a BIC, of which only differences above a tenth mean anything."""
        return cls.beside(value, 10, fewest=2)

    @classmethod
    def share(cls, value: float) -> "Precise":
        """An R², whose distance from 1 matters."""
        return cls.beside(value, max(1 - value, 1e-9), fewest=3)


def percent(level: float) -> str:
    return f"{100 * level:.6g}%"


def interval_headers(level: float) -> tuple[str, str]:
    return f"{percent(level)} from", f"{percent(level)} to"


def interval_cells(low: float, high: float) -> list[Cell]:
    return [Precise.beside(end, (high - low) / 4) for end in (low, high)]


@dataclass(frozen=True)
class Headline:
    """A number that answers the job, in `unit`. `text` is how it is read, error and unit included.

    `note` is small print, such as a band.
    """

    label: str
    value: float
    text: str
    unit: str = ""
    stderr: float = math.nan
    note: str = ""

    @property
    def fact(self) -> tuple[str, str]:
        return self.label, f"{self.text} ({self.note})" if self.note else self.text


@dataclass(frozen=True)
class Grid:
    """A table. None and NaN are empty cells. `key` names it in JSON, where rows become objects.

    A page shows it in the `tab` of that name, or else in the open, and joins a `STDERR` column,
    or one that ends in _stderr, to the value before it, and a "… from" to its "… to". A later
    column that ends in `WIDENED` is shown in place of that error.
    """

    key: str
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    tab: str = ""
    caption: str = ""

    @classmethod
    def of_columns(cls, key: str, title: str, columns: Any, **more: str) -> "Grid":
        """From a mapping of header to values, or a DataFrame."""
        lists = [np.asarray(columns[name], dtype=object).tolist() for name in columns]
        headers = [str(name) for name in columns]
        return cls(key, title, headers, list(zip(*lists, strict=True)), **more)

    def with_columns(self, at: int, headers: Sequence[str], cells: Mapping[Any, Any]) -> "Grid":
        """With more columns before the one `at`. `cells` has them by each row's first cell."""
        blank = [None] * len(headers)
        rows = [[*row[:at], *cells.get(row[0], blank), *row[at:]] for row in self.rows]
        return replace(self, headers=[*self.headers[:at], *headers, *self.headers[at:]], rows=rows)


@dataclass(frozen=True)
class Option:
    """A keyword of a chart's `draw`: a switch, or else one of `choices`.

    `hint` is said while a switch is on.
    """

    name: str
    label: str
    default: Choice = False
    choices: Sequence[Choice] = ()
    hint: str = ""


@dataclass(frozen=True)
class Chart:
    """`draw` makes the Plotly figure when it is wanted. Charts of one `tab` and `row` stand side
    by side.
    """

    key: str
    title: str
    draw: Callable[..., Any]
    options: Sequence[Option] = ()
    tab: str = ""
    caption: str = ""
    row: int = 0

    def chosen(self, choices: Mapping[str, Any]) -> "Chart":
        """With those of the choices that are its own, and still allowed, as its defaults."""
        options = [
            replace(option, default=value)
            if (value := choices.get(option.name, option.default))
            in (option.choices or (False, True))
            else option
            for option in self.options
        ]
        draw = partial(self.draw, **{option.name: option.default for option in options})
        return replace(self, options=options, draw=draw)


@dataclass(frozen=True)
class Description:
    """All text is plain, and may be the user's own.

    facts: (label, text) lines under the title.
    values: the top level of the JSON.
    method: a sentence for a paper.
    points: a column per header, with a value per point, for CSV and the workbook. It runs only when
        one of those is asked for, as do the workbook's further `sheets` and the LaTeX `equation`.
    parts: the results of a project.
    charts: the main one first.
    answers: those of the facts that a page shows too.
    remark: a line on how to read the title. Without one, a page shows no title.
    complete: false if some of its curves failed.
    fit: the one fit that the result stands for, if there is one, and `data` its points.
    """

    title: str
    facts: Sequence[tuple[str, str]] = ()
    grids: Sequence[Grid] = ()
    notices: Sequence[Notice] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    method: str = ""
    failed: bool = False
    points: Callable[[], Mapping[str, Any]] | None = None
    parts: Sequence["Description"] = ()
    headlines: Sequence[Headline] = ()
    equation: Callable[[], str] | None = None
    answers: Sequence[str] = ()
    remark: str = ""
    complete: bool = True
    style: Style = field(default=Style())
    charts: Sequence[Chart] = ()
    sheets: Mapping[str, Callable[[], Mapping[str, Any]]] = field(default_factory=dict)
    fit: "Estimated | None" = None
    data: "Dataset | None" = None

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The facts and then the headlines, as (label, text). Parameters share one line."""
        names = self.fit.params if self.fit else {}
        values = "; ".join(" = ".join(line.fact) for line in self.headlines if line.label in names)
        others = (line.fact for line in self.headlines if line.label not in names)
        return [*self.facts, *[("Values", values)] * bool(values), *others]

    @property
    def citation(self) -> str:
        """The method, and the software that carried it out."""
        return self.method and f"{self.method} The software was fitcore {VERSION}."

    def with_grid(self, key: str, change: Callable[[Grid], Grid]) -> "Description":
        return replace(self, grids=[change(g) if g.key == key else g for g in self.grids])

    def with_main_chart(self, **changes: Any) -> "Description":
        charts = [replace(chart, **changes) for chart in self.charts[:1]]
        return replace(self, charts=[*charts, *self.charts[1:]])

    def drawn_with(self, **keywords: Any) -> "Description":
        """With further keywords for the main chart's `draw`."""
        return self.with_main_chart(draw=partial(self.charts[0].draw, **keywords))

    def chosen(self, choices: Mapping[str, Any]) -> "Description":
        return replace(self, charts=[chart.chosen(choices) for chart in self.charts])

    def choices_of(self, typed: Mapping[str, Any]) -> dict[str, Choice]:
        """Loose values of the charts' options, as `chosen` takes them. Others are refused."""
        options = {option.name: option for chart in self.charts for option in chart.options}
        choices: dict[str, Choice] = {}
        for name, value in typed.items():
            if name not in options:
                names = listed([*vars(self.style), *options], 40)
                raise InputError(f"This figure has no {name!r}. It has {names}.")
            known = {str(each).lower(): each for each in options[name].choices} or SWITCH
            if (word := str(value).lower()) not in known:
                raise InputError(f"The {name} cannot be {value!r}. Choose from {listed(known)}.")
            choices[name] = known[word]
        return choices


def with_meanings(described: Description, meanings: Mapping[str, str]) -> Description:
    cells = {name: [meaning] for name, meaning in meanings.items()}
    return described.with_grid("parameters", lambda grid: grid.with_columns(1, ["Meaning"], cells))


def shown(cell: Any) -> str:
    """A cell as people read it."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return f"{cell + 0.0:.{getattr(cell, 'digits', 6)}g}"
    return str(cell)


def numeric_columns(grid: Grid) -> list[bool]:
    """Which columns to align right."""
    return [
        not any(isinstance(row[at], str) and row[at] for row in grid.rows)
        for at in range(len(grid.headers))
    ]


def by_header(columns: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The columns by name, with a number after any name that repeats."""
    named: dict[str, Any] = {}
    for name, values in columns:
        candidate, count = name, 1
        while candidate in named:
            count += 1
            candidate = f"{name} ({count})"
        named[candidate] = values
    return named
