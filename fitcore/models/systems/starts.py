"""Where a search's descents begin: draws of the right sizes, and jumps from a minimum."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.models.systems.descent import Space
from fitcore.models.systems.magnitudes import Magnitudes
from fitcore.models.systems.responses import response_of
from fitcore.models.systems.trajectory import Trajectory

# The share of negative values, round by round. People write their equations for positive ones.
_NEGATIVE = (0.0, 0.25, 0.0, 0.5)
# Below this share of a column, noise may hide the small seed from which all else grows.
_SEED, _SMALLEST_SEED = 0.05, 1e-4
# Of its unit: how near to zero a parameter comes while it keeps its sign.
_NEAREST = 1e-3
# In powers of e from its typical size: a parameter that is most likely drawn again in a jump.
_FAR_OFF = 8.0
# Of the logarithm: from moving a sharp turn past a point or two, to making it another turn.
_NUDGES = (0.03, 0.15, 0.8)
# The three kinds of jump are about equally likely. A redraw mostly leaves some parameter as it is.
_SWAPS, _NOT_NUDGES, _MOST_REDRAWN = 0.35, 0.7, 0.8


class Starts:
    """`given` start values take the place of drawn ones."""

    def __init__(
        self, curve: Trajectory, data: Dataset, magnitudes: Magnitudes, given: Mapping[str, float]
    ) -> None:
        self.curve, self.data, self.magnitudes = curve, data, magnitudes
        self.given = np.array([given.get(name, np.nan) for name in curve.free])
        self.rng = np.random.default_rng(0)
        used = {name for rate in curve.system.rates for name in rate.symbols}
        self.in_rates = np.array([name in used for name in curve.free], bool)

    def draw(self, turn: int, count: int) -> Floats:
        lower, upper, rng = self.curve.lower, self.curve.upper, self.rng
        rows = self.magnitudes.draw(rng, count)
        rows *= np.where(rng.random(rows.shape) < _NEGATIVE[turn % len(_NEGATIVE)], -1, 1)
        for at, value in self._first_readings():
            rows[:, at] = value
        within = lower + rng.random(rows.shape) * (upper - lower)
        beyond = np.where(np.isfinite(lower), lower + abs(rows), upper - abs(rows))
        mirrored = np.where((lower < -rows) & (-rows < upper), -rows, beyond)
        instead = np.where(np.isfinite(within), within, mirrored)
        rows = np.where((lower < rows) & (rows < upper), rows, instead)
        return np.where(np.isnan(self.given), rows, self.given)

    def _first_readings(self) -> Iterator[tuple[int, float]]:
        """Where a measured state starts at a parameter, that parameter and the nearest point."""
        curve, system, which = self.curve, self.curve.system, response_of(self.data)
        firsts = dict(zip(system.states, system.initial, strict=True))
        for response, tree in enumerate(curve.outputs):
            if tree.name in firsts and (name := firsts[tree.name].name) in curve.free:
                own, at = self.data.take(which == response), curve.free.index(name)
                reading, size = own.y[np.argmin(np.abs(own.x - system.origin))], np.abs(own.y).max()
                seed = size * np.exp(self.rng.uniform(*np.log([_SMALLEST_SEED, _SEED])))
                seen = abs(reading) > _SEED * size or self.magnitudes.either_sign[at]
                yield at, reading if seen else seed

    def jump(self, values: Floats, turn: int) -> Floats:
        """All nudged, two like ones swapped, or some drawn again: mostly those that ran off."""
        values, rng = values.copy(), self.rng
        pairs = np.argwhere(np.triu(self.magnitudes.alike, 1))
        if (kind := rng.random()) > _NOT_NUDGES:
            values *= np.exp(rng.choice(_NUDGES) * rng.standard_normal(len(values)))
        elif len(pairs) and kind < _SWAPS:
            pair = rng.choice(pairs)
            values[pair] = values[pair[::-1]]
        else:
            chances = self.oddness(values) / _FAR_OFF + self.negative(values) / 2
            again = rng.random(len(values)) < np.clip(chances, 1.5 / len(values), _MOST_REDRAWN)
            values = np.where(again, self.draw(turn, 1)[0], values)
        return np.clip(values, self.curve.lower, self.curve.upper)

    def keeping_signs(self, values: Floats) -> Space:
        """Of the parameters in the rates: across zero lie poles and growth without end."""
        space = self.curve.space
        edge = np.where(self.in_rates, _NEAREST * np.minimum(space.units, np.abs(values)), -np.inf)
        return replace(
            space,
            lower=np.where(values > 0, np.maximum(space.lower, edge), space.lower),
            upper=np.where(values < 0, np.minimum(space.upper, -edge), space.upper),
        )

    def negative(self, values: Floats) -> Mask:
        return (values < 0) & ~self.magnitudes.either_sign

    def oddness(self, values: Floats) -> Floats:
        """How many powers of e each value lies from its typical size."""
        return np.asarray(np.abs(np.log(np.abs(values) / self.curve.typical + np.exp(-_FAR_OFF))))
