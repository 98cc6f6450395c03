"""Starts for a wave whose phase is no straight line in one variable.

The cost has a minimum for every way of being out of step, so blind draws seldom find a modulated or
a plane wave. But the phase itself can be read from the data, and the wave's argument fitted to it
is a mild problem. In one variable the phase is that of the analytic signal; gaps are first filled
by a Wiener filter, whose spectrum is learnt from the data. In several, it is that of the strongest
plane wave in their periodogram.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.formula.calculus import derivative
from fitcore.formula.functions import FUNCTIONS, TURN
from fitcore.formula.tree import Node, call, symbol, walk
from fitcore.solvers.nonlinear.problem import Problem, Structure
from fitcore.solvers.search.sample import coarsened, stand_in
from fitcore.solvers.search.spectrum import detrended, regular_step

_LEVEL = "<level>"
_MOST_ROWS = 8192
_TARGET_ROWS = 200
_FILTER_PASSES = 3
# As shares of the peak power: the noise that the filter assumes, and what keeps every band open.
_NOISE_SHARE, _LEAST_POWER = 0.02, 1e-4
_PLANES = 3
# Cells in the periodogram of several variables.
_MOST_CELLS = 1 << 18


@lru_cache(maxsize=512)
def winding_waves(structure: Structure) -> list[Node]:
    """The outermost waves whose rate takes several parameters to say."""
    inner = {node for wave in structure.waves for node in walk(wave.args[0])}
    return [w for w in structure.waves if w not in inner and len(rates_of(w, structure)) > 1]


def rates_of(wave: Node, structure: Structure) -> tuple[str, ...]:
    """The parameters that set how a wave's phase moves, and not merely where it starts."""
    slopes = [derivative(wave.args[0], variable) for variable in structure.variables]
    return tuple(name for name in structure.free if any(name in s.symbols for s in slopes))


def phase_problems(whole: Problem, wave: Node, signal: Floats) -> Iterator[Problem]:
    """The wave's argument, plus any constant, against each reading of the phase of `signal`."""
    names = [name for name in whole.columns if name in wave.symbols]
    free = tuple(name for name in whole.free if name in wave.symbols)
    chosen = np.isin(whole.free, free)
    data = replace(
        whole,
        tree=call("add", symbol(_LEVEL), wave.args[0]),
        free=(_LEVEL, *free),
        columns={name: whole.columns[name] for name in names},
        y=np.nan_to_num(signal / (np.abs(signal).max() or 1.0)),
        inverse_sigma=None,
        lower=np.append(-np.inf, whole.lower[chosen]),
        upper=np.append(np.inf, whole.upper[chosen]),
    )
    for target in _plane_phases(data) if len(names) > 1 else _analytic_phases(data):
        target = replace(target, y=target.y * (FUNCTIONS[wave.op].period / TURN))
        yield stand_in(target, _TARGET_ROWS, np.zeros(len(target)))


def _analytic_phases(data: Problem) -> Iterator[Problem]:
    data = coarsened(data.take(np.argsort(data.x, kind="stable")), _MOST_ROWS)
    x, (step, regular) = data.x, regular_step(data.x)
    if not np.ptp(x):
        return
    cell = max(step if regular else step / 2, np.ptp(x) / (4 * _MOST_ROWS))
    cells = np.rint((x - x[0]) / cell).astype(np.intp)
    size = 1 << int(np.ceil(np.log2(1.3 * cells[-1] + 8)))
    counts, sums = np.bincount(cells, None, size), np.bincount(cells, detrended(x, data.y, 1), size)
    spectrum = np.fft.rfft(sums)
    for _ in range(_FILTER_PASSES):
        power = np.convolve(np.abs(spectrum) ** 2, np.hanning(9), "same")
        # Uneven points spread a floor of false power over all frequencies.
        power = np.maximum(power - 2 * np.median(power), 0) / (power.max() or 1.0) + _LEAST_POWER
        spectrum = _wiener_filtered(counts, sums, np.sqrt(power))
        analytic = np.fft.ifft(spectrum, size)
        phase = np.unwrap(np.angle(analytic[: cells[-1] + 1]))[cells]
        yield replace(data, y=phase, inverse_sigma=np.abs(analytic[cells]) ** 0.5)


def _wiener_filtered(counts: Any, sums: Any, amplitude: Floats) -> Any:
    """The likeliest spectrum of a signal that is known in some cells, by conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg

    def shaped(values: Floats) -> Floats:
        return np.fft.irfft(amplitude * np.fft.rfft(values))

    noise = _NOISE_SHARE * counts.mean()
    system = LinearOperator(
        (len(counts),) * 2, lambda u: shaped(counts * shaped(u)) + noise * u, dtype=np.float64
    )
    return np.asarray(amplitude * np.fft.rfft(cg(system, shaped(sums), rtol=1e-3, maxiter=40)[0]))


def _plane_phases(data: Problem) -> Iterator[Problem]:
    """The strongest plane waves, each running both ways."""
    columns = np.array(list(data.columns.values()))
    most = int(_MOST_CELLS ** (1 / len(columns)))
    if most < 8:
        return
    steps, indices = [], []
    for column in columns:
        step, regular = regular_step(np.sort(column))
        usual = np.ptp(column) / (4 * len(data) ** (1 / len(columns)))
        steps.append(max(step if regular else usual, 2 * np.ptp(column) / most) or 1.0)
        indices.append(np.rint((column - column.min()) / steps[-1]).astype(np.intp))
    shape = [min(most, 1 << int(np.ceil(np.log2(4 * index.max() + 4)))) for index in indices]
    cells = np.ravel_multi_index(indices, shape)
    grid = np.bincount(cells, data.y - data.y.mean(), int(np.prod(shape))).reshape(shape)
    power = np.abs(np.fft.rfftn(grid))
    is_top = np.ones(power.shape, bool)
    for axis in range(power.ndim):
        is_top &= (power >= np.roll(power, 1, axis)) & (power > np.roll(power, -1, axis))
    for top in np.argwhere(is_top)[np.argsort(-power[is_top])[:_PLANES]]:
        turns = (top / shape + 0.5) % 1 - 0.5
        for side in (1, -1):
            yield replace(data, y=side * TURN * (turns / steps) @ columns)
