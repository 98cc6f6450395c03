"""The likely size of each parameter and hidden state, in whatever units the data have.

Every term of a state's rate should be about that state's size times a common rate, the terms of a
sum alike, and a function's argument about 1. In logarithms these are linear equations, which are
solved by least squares. Starts scatter about the solution, for common rates from the length of the
record to the spacing of its points, and most closely around the pace at which the data change.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.fft import dct

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.formula.program import evaluate
from fitcore.formula.tree import Node, symbol, terms, walk
from fitcore.models.systems.system import System

# A longer sum counts as its mean term, since products of sums multiply in length.
_MOST_TERMS = 24
# What the data say of a size outweighs what the form of the equations suggests.
_MEASURED, _STARTING, _UNKNOWN = 30.0, 0.7, 1e-3
_BASES = {"ln": np.e, "log10": 10.0, "log2": 2.0}
# A rate keeps moving by ratios down to this share of its typical size.
_UNIT_SHARE = 1e-2
# Orders of reactions and Hill coefficients, as they are usually met.
_POWERS = (1.0, 2.0, 0.7, 3.5, 1.5)
# Of the logarithm, between the starts.
_SPREADS = (0.7, 1.4, 2.5)
# Points crowd if a tenth of their gaps are below this share of the mean. Where they do not, no
# change is taken as faster than one of so many parts of the record.
_CROWDED, _MOST_PARTS = 0.01, 200
# Powers of the unit of time are the same within the first, and are not 0 past the second.
_SAME_ORDER, _SOME_ORDER = 0.3, 0.5


class Magnitudes:
    """`known` has the fixed parameters and the sizes of inputs. `measured` has trees and points."""

    def __init__(
        self,
        system: System,
        free: Sequence[str],
        known: Mapping[str, float],
        measured: Sequence[tuple[Node, Dataset]],
    ) -> None:
        self.system, self.free, self.known, self.measured = system, free, known, measured
        times = np.union1d(np.concatenate([each.x for _, each in measured]), [system.origin])
        span, gaps = np.ptp(times), np.diff(times)
        # Points that crowd in one place tell of fast changes there. Many even ones need not.
        crowded = np.quantile(gaps, 0.1) < _CROWDED * gaps.mean()
        step = max(np.quantile(gaps, 0.1), 0 if crowded else span / _MOST_PARTS)
        self.pace = max(3 / span, *(_pace(each) for _, each in measured))
        self.slowest, self.fastest = np.log([1 / span, max(1.5 / step, 3 * self.pace)])
        self.trees = (*system.written_rates, *system.initial, *(tree for tree, _ in measured))
        powers = {n for node in walk(*self.trees) if node.op == "pow" for n in node.args[1].symbols}
        self.is_power = np.array([name in powers for name in free], bool)
        self._solutions: dict[float, Floats] = {}

    def _solution(self, power: float) -> Floats:
        if power not in self._solutions:
            self._solutions[power] = self._solved(power)
        return self._solutions[power]

    def _solved(self, power: float) -> Floats:
        """The logarithm of each size: its factor on that of the common rate, and the rest."""
        system, names = self.system, (*self.free, *self.system.states)
        *own, rate, one = np.eye(len(names) + 2)
        forms = {symbol(name): row[None] for name, row in zip(names, own, strict=True)}
        forms[symbol(system.time)] = -rate[None]
        rows = [_UNKNOWN * row[None] for row in own]
        numbers = {**dict.fromkeys((*names, system.time), power), **self.known}

        def mean(parts: Floats) -> Floats:
            """Of terms that should be alike."""
            if len(parts) > 1:
                rows.append(parts - parts.mean(axis=0))
            return parts.mean(axis=0, keepdims=True) if len(parts) else parts

        for node in walk(*self.trees, skip=forms):
            args, op = [forms[arg] for arg in node.args], node.op
            if not args:
                size = abs(self.known.get(node.name, node.value))
                found = np.log(size) * one[None] if size else np.empty((0, len(one)))
            elif op in ("add", "sub", "max", "min", "where"):
                found = np.vstack(args[-2:])
            elif op in ("mul", "div"):
                other = args[1] if op == "mul" else -mean(args[1])
                found = (args[0][:, None] + other).reshape(-1, len(one))
            elif op in ("neg", "abs"):
                found = args[0]
            elif op in ("pow", "sqrt", "cbrt"):
                exponent = (
                    evaluate(node.args[1], numbers) if op == "pow" else 1 / (2 + (op == "cbrt"))
                )
                found = mean(args[0]) * np.nan_to_num(exponent, posinf=1, neginf=-1)
                rows += args[1:]
            else:
                found = 0 * one[None]
                if op in ("step", "sign"):
                    mean(args[0])
                else:
                    rows += [arg * (0.1 if op in _BASES else 1) for arg in args]
            forms[node] = mean(found) if len(found) > _MOST_TERMS else found
        for state, tree, first in zip(
            system.states, system.written_rates, system.initial, strict=True
        ):
            rows.append(forms[tree] - forms[symbol(state)] - rate)
            rows.append(_STARTING * (forms[first] - forms[symbol(state)]))
        for tree, points in self.measured:
            if tree.op in _BASES:
                form, size = forms[tree.args[0]], points.y.max() * np.log(_BASES[tree.op])
            elif points.y.any():
                form, size = forms[tree], np.log(np.abs(points.y).max())
            else:
                continue
            rows.append((_MEASURED if len(form) == 1 else 2.0) * (form - size * one))
        matrix = np.vstack(rows)
        return np.asarray(np.linalg.lstsq(matrix[:, :-2], -matrix[:, -2:])[0])

    def _sizes(self, rate: float, power: float = 1.0) -> Floats:
        sizes = np.exp(np.clip(self._solution(power) @ [rate, 1.0], -300, 300))
        sizes[: len(self.free)][self.is_power] = power
        return np.asarray(sizes)

    @cached_property
    def _usual(self) -> Floats:
        return self._sizes(np.log(self.pace))

    @property
    def parameters(self) -> Floats:
        return self._usual[: len(self.free)]

    @property
    def states(self) -> Floats:
        return self._usual[len(self.free) :]

    @cached_property
    def either_sign(self) -> Mask:
        """Offsets of what is measured, and the initial values of states that swing through zero."""
        system, rng = self.system, np.random.default_rng(0)
        names = (*self.free, *system.states, system.time)
        sizes = np.append(self._usual, 1 / self.pace)[:, None] * np.exp(
            rng.normal(0, 2, (len(names), 32))
        )
        values = {**self.known, **dict(zip(names, sizes, strict=True))}
        pairs = zip(system.states, system.written_rates, strict=True)
        swings = any(np.any(evaluate(rate, values | {state: 0.0}) < 0) for state, rate in pairs)
        loose = {term.name for tree, _ in self.measured for _, term in terms(tree)}
        loose.update(*(tree.symbols for tree in system.initial if swings))
        loose.difference_update(*(rate.symbols for rate in system.written_rates))
        return np.array([name in loose for name in self.free], bool)

    @property
    def units(self) -> Floats:
        """Down to which each parameter moves by ratios."""
        return self.parameters * np.where(self.either_sign, 1.0, _UNIT_SHARE)

    @cached_property
    def alike(self) -> Mask:
        """Which pairs of parameters change alike with the unit of time, and might be swapped."""
        order = self._solution(1.0)[: len(self.free), 0]
        same = np.abs(order[:, None] - order) < _SAME_ORDER
        return np.asarray(same & (np.abs(order) > _SOME_ORDER))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Rows of values, which are positive but for those of either sign."""
        rows = np.empty((count, len(self.free)))
        for row, share in zip(
            rows, (rng.permutation(count) + rng.random(count)) / count, strict=True
        ):
            rate = self.slowest + share * (self.fastest - self.slowest)
            spread = rng.choice(_SPREADS)
            if rng.random() < 0.5:
                rate, spread = np.log(self.pace) + share - 0.6, 0.6 * spread
            power = rng.choice(_POWERS) if self.is_power.any() else 1.0
            scatter = spread * rng.standard_normal(len(row)) * ~self.is_power
            row[:] = self._sizes(rate, power)[: len(row)] * np.exp(scatter)
        return np.where(self.either_sign & (rng.random(rows.shape) < 0.5), -rows, rows)


def _pace(data: Dataset) -> float:
    """The angular frequency below which half of a column's variance lies."""
    (low, high), count = data.x_range, 4 * min(len(data), 4096)
    if low == high:
        return 0.0
    even = np.interp(np.linspace(low, high, count), data.x[data.order], data.y[data.order])
    power = np.cumsum(dct(even)[1:] ** 2)
    return float((np.searchsorted(power, power[-1] / 2) + 1) * np.pi / (high - low))
