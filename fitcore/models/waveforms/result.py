"""The result of fitting a periodic signal."""

from dataclasses import dataclass
from functools import cached_property

from fitcore.models.fit import Fit
from fitcore.models.measures import Measure
from fitcore.models.waveforms.description import describe_waveform
from fitcore.models.waveforms.measures import wave_measures
from fitcore.results.description import USUAL_LEVEL, Description


@dataclass(frozen=True)
class TriedShape:
    """A shape that was tried. `excess` is its BIC less that of the best."""

    shape: str
    parameters: int
    rmse: float
    excess: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WaveformFit(Fit):
    """The phase is that at x = `origin`. `candidates` are the shapes tried, best first.

    `by_chance` says that one of so many frequencies would fit noise as well.
    For a sum of harmonics, `validation` has the held-out RMSE with 1, 2, ... of them.
    """

    shape: str
    origin: float
    candidates: tuple[TriedShape, ...]
    by_chance: bool = False
    validation: tuple[float, ...] = ()

    @property
    def failed(self) -> bool:
        return super().failed or self.by_chance or self.checks.no_better_than_constant

    @property
    def harmonics(self) -> int | None:
        return len(self.params) // 2 - 1 if "a1" in self.params else None

    @property
    def frequency(self) -> float:
        """In cycles per unit of x."""
        return self.params["f"]

    @property
    def period(self) -> float:
        return 1 / self.frequency

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """Amplitude, frequency, period, phase, offset and symmetry, with errors and units."""
        return self.measures_at(USUAL_LEVEL)

    def measures_at(self, level: float) -> dict[str, Measure]:
        """The `measures`, with intervals at another confidence level than 95%."""
        return wave_measures(self, self.shape, level)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_waveform(self, level)
