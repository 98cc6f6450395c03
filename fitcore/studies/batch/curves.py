"""The curves of a batch: checked one by one, so that a bad one stops nothing, and stacked."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitcore.alignment import indexes_differ, is_indexed
from fitcore.arrays import Floats, Ints, as_floats
from fitcore.dataset import Dataset, make_dataset, named_columns
from fitcore.errors import InputError, require_type
from fitcore.formula import Formula
from fitcore.models.formula.binding import bind
from fitcore.solvers.linear.blocked_qr import row_blocks
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import rows_of

MAX_CURVES = 100_000
# A stack's arrays stay in the processor's cache.
_STACK_CELLS = 32_000

Curves = Mapping[Any, Dataset | InputError]
"""Datasets by label. An error stands for a curve that could not be prepared."""


@dataclass(frozen=True, eq=False)
class Stack:
    """Curves sorted by x and padded to one length, with an inverse sigma of 0 in the gaps.

    `numbers` are the points' source rows. Like `columns` and `inverse_sigma` they may be common to
    all curves. `datasets` holds the members that came as such.
    """

    members: Ints
    columns: dict[str, Floats]
    y: Floats
    inverse_sigma: Floats | None
    numbers: Ints
    absolute: bool
    datasets: Mapping[int, Dataset]

    @property
    def weights(self) -> Floats:
        """The inverse sigma of every cell."""
        return np.broadcast_to(
            1.0 if self.inverse_sigma is None else self.inverse_sigma, self.y.shape
        )

    @cached_property
    def counts(self) -> Ints:
        count = self.y.shape[1] if self.inverse_sigma is None else (self.inverse_sigma > 0).sum(-1)
        return np.broadcast_to(count, len(self.y))

    @cached_property
    def totals(self) -> Floats:
        """Each curve's rss about its mean."""
        if self.inverse_sigma is None:
            deviations = self.y - self.y.mean(axis=1, keepdims=True)
        else:
            weights = self.inverse_sigma**2
            means = np.vecdot(self.y, weights) / weights.sum(axis=-1)
            deviations = (self.y - means[:, None]) * self.inverse_sigma
        return np.asarray(np.vecdot(deviations, deviations))

    @cached_property
    def _drift_order(self) -> Ints | None:
        """As `drift_order` has it for one curve. None if every curve already stands in it."""
        x, *others = self.columns.values()
        tied = np.ones(1, bool) if others else x[..., 1:] == x[..., :-1]
        if not tied.any() or (self.numbers[..., 1:] > self.numbers[..., :-1]).all():
            return None
        present = self.weights > 0
        unordered = (tied & present[:, 1:] & present[:, :-1]).any(axis=1, keepdims=True)
        return np.argsort(np.where(unordered, self.numbers, np.arange(self.y.shape[1])), axis=1)

    def along_drift(self, cells: Any) -> Any:
        """An entry for every cell, with each curve's in the order in which its noise may drift."""
        order = self._drift_order
        return (
            cells
            if order is None
            else np.take_along_axis(cells, np.broadcast_to(order, cells.shape), -1)
        )

    def mapped(self, change: Callable[[Any], Any], members: Ints) -> "Stack":
        """With the same `change` made to each array of points."""
        columns = {name: change(x) for name, x in self.columns.items()}
        weights = None if self.inverse_sigma is None else change(self.inverse_sigma)
        y, numbers = change(self.y), change(self.numbers)
        return Stack(members, columns, y, weights, numbers, self.absolute, self.datasets)

    def take(self, rows: Any) -> "Stack":
        return self.mapped(lambda array: rows_of(array, rows), self.members[rows])

    def identity(self, row: int) -> tuple[Any, ...]:
        """Equal for curves that would get the same fit, in the same words."""
        arrays: list[Any] = [*self.columns.values(), self.y, self.weights, self.numbers]
        name = "y"
        if self.datasets:
            arrays, name = [*arrays, self.data(row).x_sigma], self.data(row).y_axis.name
        return name, *(rows_of(array, row).tobytes() for array in arrays if array is not None)

    def data(self, row: int) -> Dataset:
        """One curve, in the order of its source."""
        if self.datasets:
            return self.datasets[self.members[row]]
        kept = np.flatnonzero(self.weights[row])
        kept = kept[np.argsort(self.numbers[kept])]
        one = self.mapped(lambda array: rows_of(array, row)[kept], self.members)
        sigma = None if one.inverse_sigma is None else 1 / one.inverse_sigma
        data = make_dataset(one.columns, one.y, sigma=sigma, rows=one.numbers)
        return replace(data, absolute=self.absolute)


class CurveSet:
    """Curves as `fit_many` takes them. `reasons` says why a curve is in no stack."""

    def __init__(
        self,
        text: str,
        x: Any,
        rows: Any,
        errors: dict[str, Any],
        labels: Any,
        noise: str,
        **constraints: Any,
    ) -> None:
        self.bind: Callable[..., tuple[Formula, Dataset]] = partial(
            bind, text, noise=noise, **constraints
        )
        self.x, self.errors, self.noise = x, errors, noise
        self.reasons: dict[int, str] = {}
        self.ready: list[Dataset | InputError] | None = None
        if rows is None:
            if not isinstance(x, Mapping) or not all(
                isinstance(c, Dataset | InputError) for c in x.values()
            ):
                raise InputError("Y is missing. Give an array with a curve in each row.")
            names, self.ready = list(x), list(x.values())
            if any(given is not None for given in errors.values()):
                raise InputError("Datasets already hold their errors. Pass them alone.")
        else:
            names, self.rows = _labelled_rows(rows)
            self.x = _by_label(x, names)
            self.errors = {
                name: _like(e, rows, names, name) if hasattr(e, "columns") else _by_label(e, names)
                for name, e in self.errors.items()
            }
            self._keep_indexes(rows)
            indexed = isinstance(self.rows, list) and any(map(is_indexed, self.rows))
            for name, table in self.errors.items():
                if hasattr(table, "columns"):
                    self.errors[name] = _series_of(table) if indexed else table.to_numpy()
            variables = self.x if isinstance(self.x, Mapping) else {"x": self.x}
            for name, values in (*variables.items(), *self.errors.items()):
                if _has_rows(values) and len(values) != len(names):
                    raise InputError(f"{name} has {len(values)} rows, and Y has {len(names)}.")
        if len(names) > MAX_CURVES:
            raise InputError(
                f"There are {len(names):,} curves, and the limit is {MAX_CURVES:,}. Fit them in "
                "parts."
            )
        require_type(labels, Iterable | None, "labels", "a list with one for each curve")
        self.labels = names if labels is None else list(labels)
        if not names or len(self.labels) != len(names):
            raise InputError(
                f"There are {len(names)} curves and {len(self.labels)} labels. Give at least one "
                "of each."
            )
        self.formula, self.stacks = self._as_matrix() or self._one_by_one()

    def _keep_indexes(self, rows: Any) -> None:
        """Where indexes differ, each curve keeps its own, to be aligned as a single fit is."""
        others = [
            column
            for values in (self.x, *self.errors.values())
            for part in (values if isinstance(values, list | tuple) else [values])
            for column in (part.values() if isinstance(part, Mapping) else [part])
            if is_indexed(column) and (values is self.x or not hasattr(column, "columns"))
        ]
        if not others:
            return
        if not hasattr(rows, "columns"):
            own = list(rows.values() if isinstance(rows, Mapping) else rows)
            self.rows = own if indexes_differ([*own, *others]) else self.rows
        elif _names_points(rows, others[0].index) and indexes_differ([rows.T, *others]):
            self.rows = _series_of(rows)
        elif indexes_differ(others):
            self.rows = list(self.rows)

    def __len__(self) -> int:
        return len(self.labels)

    def require_index(self, index: Any) -> None:
        if not (isinstance(index, int | np.integer) and -len(self) <= index < len(self)):
            raise InputError(
                f"There is no curve {index!r}. Give its position, from 0 to {len(self) - 1}."
            )

    def bound(self, index: int) -> tuple[Formula, Dataset]:
        """One curve, checked as a single fit would check it."""
        self.require_index(index)
        if self.ready is not None:
            if isinstance(curve := self.ready[index], InputError):
                raise curve
            return self.bind(curve)
        errors = {name: _own(values, index) for name, values in self.errors.items()}
        return self.bind(_own(self.x, index), self.rows[index], **errors)

    def _as_matrix(self) -> tuple[Formula, list[Stack]] | None:
        """The quick way, for equal rows over one x with nothing but y missing."""
        if self.ready is not None or not isinstance(self.rows, np.ndarray):
            return None
        variables = self.x.values() if isinstance(self.x, Mapping) else [self.x]
        if any(map(_has_rows, variables)) or self.noise not in ("auto", "constant"):
            return None
        if self.errors["x_sigma"] is not None or self.errors["trials"] is not None:
            return None
        y = self.rows
        if np.ndim(self.x) == 1 and len(y) == len(self.x) != y.shape[1]:
            raise InputError("Y has a curve in each column, and needs one in each row. Pass Y.T.")
        shared = {
            name: None if _has_rows(values) else values for name, values in self.errors.items()
        }
        own = [name for name, values in self.errors.items() if _has_rows(values)]
        formula, grid = self.bind(self.x, np.zeros(y.shape[1]), **shared)
        order = (grid.rows - 1)[grid.order]
        inverse_sigma = None if grid.inverse_sigma is None else grid.inverse_sigma[grid.order]
        if own:
            errors = as_floats(self.errors[own[0]], own[0])
            if (
                errors.shape != y.shape
                or not (errors > 0).all()
                or len(own) > 1
                or inverse_sigma is not None
            ):
                return None
            inverse_sigma = errors.take(order, axis=1) ** (-1 if own == ["sigma"] else 0.5)
        columns = {name: column[grid.order] for name, column in grid.variables.items()}
        stacks, absolute = [], self.errors["sigma"] is not None
        # Curves that lack as many points are checked together, and whole ones need no weights.
        ranked = np.argsort(np.isfinite(y).sum(axis=1), kind="stable")
        for block in row_blocks(len(y), max(1, _STACK_CELLS // len(order))):
            rows = ranked[block]
            part, weight = y[rows].take(order, axis=1), rows_of(inverse_sigma, rows)
            own_columns = columns
            if not (present := np.isfinite(part)).all():
                # The formula may be undefined where a point is missing, so that x is not used.
                spare = np.argmax(present, axis=1)[:, None]
                own_columns = {name: np.where(present, x, x[spare]) for name, x in columns.items()}
                part, weight = (
                    np.where(present, part, 0.0),
                    present * (1.0 if weight is None else weight),
                )
            stacks.append(Stack(rows, own_columns, part, weight, order + 1, absolute, {}))
        return formula, stacks

    def _one_by_one(self) -> tuple[Formula, list[Stack]]:
        usable: dict[int, Dataset] = {}
        for index in range(len(self)):
            try:
                formula, usable[index] = self.bound(index)
            except InputError as error:
                self.reasons[index] = str(error)
        if not usable:
            raise InputError(self.reasons[0])
        return formula, [_stacked({at: usable[at] for at in group}) for group in _alike(usable)]


def _labelled_rows(rows: Any) -> tuple[list[Any], Any]:
    if hasattr(rows, "columns"):
        return list(rows.index), _labelled_rows(rows.to_numpy())[1]
    if isinstance(rows, Mapping):
        return list(rows), _labelled_rows(list(rows.values()))[1]
    if not _has_rows(rows):
        raise InputError("Y must have a curve in each row, and at least one row.")
    try:
        return list(range(len(rows))), as_floats(rows, "Y").copy()
    except InputError:
        return list(range(len(rows))), list(rows)


def _series_of(table: Any) -> list[Any]:
    return [row for _, row in table.iterrows()]


def _by_label(values: Any, names: list[Any]) -> Any:
    """A mapping with an entry for each curve, as rows in the order of the curves."""
    labelled = isinstance(values, Mapping) and values.keys() == set(names)
    return [values[name] for name in names] if labelled else values


def _names_points(table: Any, labels: Any) -> bool:
    """Whether a table's headers are those labels, and not names of its own such as times."""
    shared = table.columns.isin(labels).sum()
    return bool(
        shared == min(len(labels), table.shape[1]) or (shared and len(labels) != table.shape[1])
    )


def _like(errors: Any, rows: Any, names: list[Any], name: str) -> Any:
    """A table of errors, in the order of the curves and of their points."""
    for axis, labels in enumerate((names, list(getattr(rows, "columns", ())))):
        own = list(errors.axes[axis])
        if own == labels or not (hasattr(rows, "columns") or isinstance(rows, Mapping)):
            continue
        if len(set(own)) == len(own) and set(labels) <= set(own) and labels:
            errors = errors.reindex(labels, axis=axis)
        elif not set(own).isdisjoint(labels) and own != list(range(len(own))):
            raise InputError(
                f"The labels of {name} match only some of Y's. Give both the same labels or, to "
                "pair them by position, pass .to_numpy()."
            )
    return errors


def _has_rows(values: Any) -> bool:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.ndim == 2
    listlike = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
    return (
        listlike
        and len(values) > 0
        and (np.ndim(values[0]) > 0 or named_columns(values[0]) is not None)
    )


def _own(values: Any, index: int) -> Any:
    if isinstance(values, Mapping):
        return {name: _own(column, index) for name, column in values.items()}
    return values[index] if _has_rows(values) else values


def _alike(curves: Mapping[int, Dataset]) -> Iterator[list[int]]:
    """Groups of curves with one kind of errors and of similar length, to save padding."""
    group: list[int] = []
    for index in sorted(curves, key=lambda at: (curves[at].absolute, len(curves[at]))):
        full = (len(group) + 1) * len(curves[index]) > _STACK_CELLS
        if group and (full or curves[index].absolute != curves[group[0]].absolute):
            yield group
            group = []
        group.append(index)
    yield group


def _stacked(datasets: dict[int, Dataset]) -> Stack:
    curves = list(datasets.values())
    shape = len(curves), len(curves[-1])
    columns = {name: np.empty(shape) for name in curves[0].variables}
    y, inverse_sigma, numbers = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.intp)
    for row, data in enumerate(curves):
        size = len(data)
        y[row, :size], numbers[row, :size] = data.y[data.order], data.rows[data.order]
        inverse_sigma[row, :size] = (
            1.0 if data.inverse_sigma is None else data.inverse_sigma[data.order]
        )
        for name, column in columns.items():
            column[row, :size] = data.variables[name][data.order]
            column[row, size:] = column[row, size - 1]
    return Stack(
        np.array([*datasets]), columns, y, inverse_sigma, numbers, curves[0].absolute, datasets
    )
