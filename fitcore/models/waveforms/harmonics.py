"""The period of a signal of unknown shape, and how many harmonics it has: harmonic regression.

The strongest spectral line may be a harmonic, so its fractions are tried too. Each is judged by the
BIC of harmonics fitted to it: half the true frequency needs twice as many. The best are refined by
Brent's method, and the number of harmonics is chosen by leave-one-out validation.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from fitcore.arrays import Floats
from fitcore.progress import Progress
from fitcore.solvers.linear import degree_sweep
from fitcore.solvers.linear.blocked_qr import row_blocks
from fitcore.solvers.linear.least_squares import Basis
from fitcore.solvers.nonlinear.multistart import ROUNDING
from fitcore.solvers.nonlinear.objective import Objective
from fitcore.solvers.search.spectrum import periodogram

FEWEST_CYCLES = 1.5  # With fewer, nothing shows that a signal repeats.
MANY_ROWS = 20_000  # So many tell the shapes apart, and make each pass over them dear.
_PEAKS, _FRACTIONS, _SEARCH_HARMONICS = 3, 6, 12
_STRONG_LINE = 0.5  # A line below this share of the highest is no fundamental's strongest.
# A harmonic must lower the held-out χ² by this much to count: chance does so about once in 400.
_NOTICEABLE_CHI_SQUARE = 8.0


@dataclass(frozen=True, eq=False)
class HarmonicBasis(Basis):
    """1, and then the cosine and sine of each multiple of an angle."""

    angles: Floats
    harmonics: int

    @property
    def size(self) -> int:
        return 2 * self.harmonics + 1

    def fill(self, rows: slice, out: Floats) -> None:
        turn = power = np.exp(1j * self.angles[rows])
        out[0] = 1.0
        for at in range(1, self.size, 2):
            out[at], out[at + 1] = power.real, power.imag
            power = power * turn


@dataclass(frozen=True, eq=False)
class HarmonicSeries(Objective):
    """The problem of `harmonic_formula`, for one sine and cosine a row instead of dozens."""

    harmonics: int

    @classmethod
    def of(cls, problem: Objective, origin: float) -> Self:
        shared = {each.name: getattr(problem, each.name) for each in fields(Objective)}
        harmonics = (len(problem.free) + len(problem.constants)) // 2 - 1
        shared["columns"] = {"x": problem.x - origin}
        return cls(**shared, harmonics=harmonics)

    @cached_property
    def _names(self) -> list[str]:
        """The coefficients, in the order of the basis."""
        return ["c", *(f"{part}{k + 1}" for k in range(self.harmonics) for part in "ab")]

    def _split(self, values: Floats) -> tuple[float, Floats]:
        known = {**self.constants, **dict(zip(self.free, values, strict=True))}
        return known["f"], np.array([known[name] for name in self._names])

    def residuals(self, values: Floats) -> Floats:
        frequency, coefficients = self._split(values)
        out, amplitudes = self.y - coefficients[0], coefficients[1::2] - 1j * coefficients[2::2]
        for rows in row_blocks(len(self)):
            turn = np.exp(2j * np.pi * frequency * self.x[rows])
            out[rows] -= (np.polyval(amplitudes[::-1], turn) * turn).real
        return np.asarray(out)

    def linearised(self, values: Floats, rows: slice, careful: bool = False) -> Floats:
        (frequency, coefficients), x = self._split(values), self.x[rows]
        out = np.empty((len(coefficients) + 2, len(x)))
        HarmonicBasis(2 * np.pi * frequency * x, self.harmonics).fill(slice(None), out[:-2])
        rates = 2 * np.pi * np.arange(1, self.harmonics + 1)
        turned = np.column_stack([rates * coefficients[2::2], -rates * coefficients[1::2]])
        out[-2], out[-1] = x * (turned.ravel() @ out[1:-2]), self.y[rows] - coefficients @ out[:-2]
        names = [*self._names, "f"]
        out = out[[*map(names.index, self.free), -1]]
        return out if self.inverse_sigma is None else out * self.inverse_sigma[rows]


@dataclass(frozen=True, eq=False)
class Signal:
    """Points with rising x. Frequencies are in cycles per unit of x."""

    x: Floats
    y: Floats
    inverse_sigma: Floats | None

    @property
    def span(self) -> float:
        return float(self.x[-1] - self.x[0])

    def _reduced(self, frequency: float, harmonics: int) -> tuple[Basis, Floats]:
        basis = HarmonicBasis(2 * np.pi * frequency * self.x, harmonics)
        return basis, degree_sweep.r_factor_of(basis, self.y, self.inverse_sigma)

    def _floor(self) -> float:
        """Below this, squares are rounding."""
        y = self.y if self.inverse_sigma is None else self.y * self.inverse_sigma
        return max(ROUNDING**2 * float(y @ y), 1e-300)

    def squares(self, frequency: float, harmonics: int) -> Floats:
        """The rss with 1, 2, ... harmonics, as far as the points can tell them apart."""
        r_factor = self._reduced(frequency, harmonics)[1]
        squares = degree_sweep.own_squares(r_factor)[: max(degree_sweep.solvable_size(r_factor), 3)]
        return np.maximum(squares[2::2], self._floor())

    def held_out_squares(self, frequency: float, harmonics: int) -> Floats:
        """The same with each point held out in turn."""
        if len(self.x) >= MANY_ROWS:
            # The mean leverage then serves for each point (generalised cross-validation).
            squares = self.squares(frequency, harmonics)
            return squares / (1 - (2 * np.arange(len(squares)) + 3) / len(self.x)) ** 2
        basis, r_factor = self._reduced(frequency, harmonics)
        squares = degree_sweep.leave_one_out_squares(basis, self.y, self.inverse_sigma, r_factor)
        return np.maximum(squares[2::2], self._floor())

    def score(self, frequency: float, harmonics: int) -> tuple[float, int]:
        """The lowest BIC with up to so many harmonics, and the number that gives it."""
        squares, count = self.squares(frequency, harmonics), len(self.x)
        scores = count * np.log(squares) + 2 * np.log(max(count, 30)) * np.arange(len(squares))
        return float(scores.min()), int(scores.argmin()) + 1

    def refined(self, frequency: float, harmonics: int, reach: float = 0.25) -> float:
        """The best frequency within `reach` cycles, over the whole span, of the one given."""
        from scipy.optimize import minimize_scalar

        def cost(cycles: float) -> float:
            return float(self.squares(frequency + cycles / self.span, harmonics)[-1])

        grid = np.linspace(-reach, reach, 3 + 2 * int(2 * reach * harmonics))
        near, step = grid[np.argmin([cost(cycles) for cycles in grid])], grid[1] - grid[0]
        found = minimize_scalar(cost, bounds=(near - step, near + step), options={"xatol": 1e-4})
        return abs(frequency + float(found.x) / self.span)

    def lines(self) -> tuple[Floats, bool]:
        """The strongest frequencies in the spectrum, and whether the first is more than noise."""
        count = len(self.x)
        peaks, heights = periodogram(self.x, self.y, reach=4 if count < MANY_ROWS else 1).peaks(
            _PEAKS
        )
        top = heights.max(initial=0.0)
        # The highest line of noise lowers χ² by about 2 ln n, and all but never by twice that.
        stands_out = bool(count * top**2 / 2 > 4 * np.log(count) * self.y.var())
        return peaks[heights >= _STRONG_LINE * top] / (2 * np.pi), stands_out

    def phase(self, frequency: float) -> float:
        """Of the fundamental, as a sine."""
        turn = np.exp(-2j * np.pi * frequency * self.x)
        return float(np.angle(1j * (turn @ (self.y - self.y.mean()))))


def most_harmonics(count: int, limit: int) -> int:
    """Enough points must be left over to judge them by."""
    return int(np.clip((count - 2) // 3, 1, limit))


def find_frequencies(peaks: Floats, sample: Signal, progress: Progress) -> list[float]:
    """Candidates for the fundamental, best first; the strongest of the `peaks` is among them."""
    trials = (peaks[:, None] / np.arange(1, _FRACTIONS + 1)).ravel()
    # Harmonics of a period that is not seen to repeat can follow any curve at all.
    trials = np.concatenate([peaks[:1], trials[1:][trials[1:] * sample.span >= FEWEST_CYCLES]])
    if not trials.size:
        trials = np.array([0.6 / sample.span])
    most = most_harmonics(len(sample.x) // 2, _SEARCH_HARMONICS)
    scored: list[tuple[float, int, float]] = []
    for done, trial in enumerate(trials.tolist()):
        progress(0.5 * done / len(trials))
        scored.append((*sample.score(trial, most), trial))
    scored.sort(key=lambda entry: (entry[2] != trials[0], entry[0]))
    finals = []
    for done, (_, harmonics, trial) in enumerate(scored[:3]):
        progress(0.5 + done / 6)
        frequency = sample.refined(trial, harmonics if trial * sample.span >= FEWEST_CYCLES else 1)
        finals.append((sample.score(frequency, most)[0], frequency))
    return [frequency for _, frequency in sorted(finals)]


def chosen_harmonics(held_out: Floats, count: int) -> int:
    """The fewest harmonics whose held-out error cannot be told from the lowest."""
    return int(np.argmax(held_out <= held_out.min() * (1 + _NOTICEABLE_CHI_SQUARE / count))) + 1
