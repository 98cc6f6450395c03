"""How a table becomes the points of a fit, as plain data that can be saved and replayed."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from dataclasses import fields as dataclass_fields
from functools import partial
from typing import Any

from fitcore.axis import SECONDS_IN
from fitcore.errors import InputError
from fitcore.noise_choice import checked_noise
from fitcore.notices import listed

ERROR_KINDS = ("none", "column", "constant", "percent", "sqrt", "weights")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, which can be saved."""
    return value.tolist() if hasattr(value, "tolist") else value


@dataclass(frozen=True)
class Errors:
    """Standard deviations: a `column`, a constant `value`, `value` percent, or the square root.

    Errors that are not `absolute` only weigh the points against each other, as "weights" do.
    In y, the percentage and the root are those of the fitted curve, unless the selection's noise is
    "constant": then they are those of the measured y.
    """

    kind: str = "none"
    column: str | None = None
    value: float | None = None
    absolute: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _plain(self.value))
        if self.kind not in ERROR_KINDS:
            raise InputError(
                f"Errors cannot be {self.kind!r}. The kinds are {listed(ERROR_KINDS)}."
            )


@dataclass(frozen=True)
class Filter:
    """Keeps the rows that pass. "==" and "!=" take several values, and the others one."""

    column: str
    comparison: str
    values: tuple[str | float, ...]

    def __post_init__(self) -> None:
        given = _plain(self.values)
        values = given if isinstance(given, list | tuple | set) else [given]
        object.__setattr__(self, "values", tuple(map(_plain, values)))
        if not all(isinstance(value, str | int | float) for value in self.values):
            raise InputError(f"The filter on {self.column} is not valid. Give numbers or text.")
        if self.comparison not in COMPARISONS:
            raise InputError(
                f"A filter cannot compare by {self.comparison!r}. Use {', '.join(COMPARISONS)}."
            )
        if not values or (len(values) > 1 and self.comparison not in ("==", "!=")):
            raise InputError(f"The filter on {self.column} needs one value to compare with.")

    def __str__(self) -> str:
        values = (value if isinstance(value, str) else f"{value:.15g}" for value in self.values)
        return f"{self.column} {self.comparison.replace('==', '=')} {', '.join(values)}"


@dataclass(frozen=True)
class Computed:
    """A new column. The formula names other columns, in backticks where a name is awkward."""

    name: str
    formula: str

    @property
    def nameless(self) -> bool:
        return self.name.strip() == self.formula.replace("`", "").strip()

    def __str__(self) -> str:
        return self.name if self.nameless else f"{self.name} = {self.formula}"


def _range_end(end: float | str | None) -> float | str | None:
    if isinstance(end, str):
        return end.strip() or None
    return None if end is None or not math.isfinite(end) else float(end)


def _range(ends: Any) -> tuple[float | str | None, ...]:
    low, high = map(_range_end, _all_of(object, ends))
    return low, high


def _row_numbers(rows: Any) -> tuple[int, ...]:
    numbers = _all_of(object, _plain(rows))
    if any(int(row) != float(row) for row in numbers):
        raise ValueError
    return tuple(sorted(set(map(int, numbers))))


def _all_of(kind: type, items: Any) -> tuple[Any, ...]:
    """Text is no list of its letters."""
    found = tuple(items)
    if isinstance(items, str) or not all(isinstance(item, kind) for item in found):
        raise TypeError
    return found


# For the fields of a Selection: what makes each plain, or its types, and what to give instead.
_CONVERSIONS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "variables": (dict, 'each variable with its column, as in {"x": "Time"}'),
    "filters": (partial(_all_of, Filter), "a list of Filter"),
    "computed": (partial(_all_of, Computed), "a list of Computed"),
    "x_range": (_range, "a lowest and a highest x, either of which may be None"),
    "excluded": (_row_numbers, "a list of row numbers"),
}
_KINDS: dict[str, tuple[Any, str]] = {
    "errors": (Errors, 'an Errors, such as Errors("column", "SD")'),
    "x_errors": (Errors, 'an Errors, such as Errors("constant", value=0.1)'),
    "trials": (str | int | float | None, "a column or one number"),
    "bins": (int | float | None, "a number of bins, or 0 to have it chosen"),
}


@dataclass(frozen=True, eq=False)
class Selection:
    """`variables` maps each variable of a formula to a column, the plotted one first.

    `time_unit` and `time_origin` (ISO) say how dates and durations are counted, and `excluded`
    holds source row numbers. An end of `x_range` is a number in that count, or text as it was
    typed, such as a date, which then means the same on any table.

    `noise` is as in any fit, and `trials` is a column or one number. With `bins`, the values of y
    are counted in so many bins, or with 0 in as many as suit them. `x_range` is then that of the
    bins, and `excluded` counts bins.
    """

    variables: Mapping[str, str]
    y: str
    errors: Errors = field(default=Errors())
    x_errors: Errors = field(default=Errors())
    time_unit: str | None = None
    time_origin: str | None = None
    filters: tuple[Filter, ...] = ()
    computed: tuple[Computed, ...] = ()
    x_range: tuple[float | str | None, float | str | None] = (None, None)
    excluded: tuple[int, ...] = ()
    noise: str = "auto"
    trials: str | float | None = None
    bins: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "noise", checked_noise(self.noise))
        for name, (convert, wanted) in _CONVERSIONS.items():
            try:
                plain = convert(given := getattr(self, name))
            except (TypeError, ValueError, OverflowError):
                raise InputError(f"{name} is {given!r:.60}. Give {wanted}.") from None
            object.__setattr__(self, name, plain)
        for name, (kinds, wanted) in _KINDS.items():
            object.__setattr__(self, name, given := _plain(getattr(self, name)))
            if not isinstance(given, kinds):
                raise InputError(f"{name} is {given!r:.60}. Give {wanted}.")
        if not self.variables:
            raise InputError("No x column is chosen. Choose one, or the row number.")
        if self.time_unit not in (None, *SECONDS_IN):
            raise InputError(
                f"Time cannot be counted in {self.time_unit!r}. The units are {listed(SECONDS_IN)}."
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Selection) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        # The order of the variables counts, as the first is the plotted one.
        values = vars(self) | {"variables": tuple(self.variables.items())}
        return tuple(values[each.name] for each in dataclass_fields(self))

    @property
    def x(self) -> str:
        """The column of the first variable."""
        return next(iter(self.variables.values()))

    def swapped(self) -> "Selection":
        """With x and y exchanged, and their errors with them. What told of y's scatter goes."""
        return replace(
            self,
            variables={**self.variables, next(iter(self.variables)): self.y},
            y=self.x,
            errors=self.x_errors,
            x_errors=Errors() if self.errors.kind == "weights" else self.errors,
            x_range=(None, None),
            excluded=self.excluded if self.bins is None else (),
            noise="constant" if self.noise == "constant" else "auto",
            trials=None,
            bins=None,
        )

    def _with_checked_types(self) -> "Selection":
        names = [self.y, self.time_origin or "", *self.variables, *self.variables.values()]
        names += [errors.column or "" for errors in (self.errors, self.x_errors)]
        names += [text for each in self.computed for text in (each.name, each.formula)]
        names += [each.column for each in self.filters]
        values = [value for each in self.filters for value in each.values]
        values += [self.trials or 0, self.bins or 0]
        values += [errors.value or 0 for errors in (self.errors, self.x_errors)]
        if not all(isinstance(name, str) for name in names):
            raise TypeError("a name is not text")
        if not all(isinstance(value, str) or math.isfinite(value) for value in values):
            raise TypeError("a value is not a finite number")
        if any(abs(row) > 2**62 for row in self.excluded):
            raise ValueError("a row number is too large")
        return self

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return fields

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Selection":
        try:
            parts: dict[str, Any] = {
                "errors": Errors(**fields.get("errors", {})),
                "x_errors": Errors(**fields.get("x_errors", {})),
                "filters": [Filter(**each) for each in fields.get("filters", ())],
                "computed": [Computed(**each) for each in fields.get("computed", ())],
            }
            return cls(**{**fields, **parts})._with_checked_types()
        except InputError:
            raise
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"The choice of columns and rows is not valid: {error}.") from None
