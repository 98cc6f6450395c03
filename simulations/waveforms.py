"""Generated periodic traces.

A trace has 1 mHz to 10 GHz, 3 to 1,000 cycles of 5 to 100 points each, even or uneven sampling, and
normal noise of 10% of the amplitude. A fit reaches the floor if its RSS is at most that of the true
parameters plus one noise variance, so that even one point on the wrong side of an edge is a miss.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import fitcore
from fitcore.arrays import Floats

NOISE = 0.1
MOST_POINTS = 12_000


@dataclass(frozen=True)
class Trace:
    x: Floats
    y: Floats
    clean: Floats
    truth: dict[str, float]

    def reached_by(self, rss: float) -> bool:
        return bool(rss <= np.sum((self.y - self.clean) ** 2) * (1 + 1 / len(self.x)))


def _shape(name: str, turns: Floats, share: float, rise: float) -> Floats:
    """Written from the corners of each shape, apart from the formulas that are fitted."""
    if name in ("sine", "damped_sine"):
        return np.sin(2 * np.pi * turns)
    if name == "harmonics":
        angle = 2 * np.pi * turns
        return np.sin(angle) + share * np.cos(2 * angle + 1) + 2 * rise * np.sin(3 * angle)
    if name == "sawtooth":
        return 2 * ((turns + 0.5) % 1) - 1
    if name == "triangle":
        return np.interp(turns, [-share / 2, share / 2], [-1, 1], period=1)
    from_top = np.abs((turns + 0.25) % 1 - 0.5)
    if name == "trapezoid":
        return np.interp(from_top, [(share - rise) / 2, (share + rise) / 2], [1, -1])
    return np.where(from_top < share / 2, 1.0, -1.0)


def make_trace(name: str, seed: int, symmetric: bool = False, extra: str = "") -> Trace:
    """`extra` adds a "slope" or a "decay"."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    frequency, cycles, amplitude = between(1e-3, 1e10), between(3, 1000), between(1e-3, 1e3)
    count = int(np.clip(cycles * between(5, 100), 60, MOST_POINTS))
    even, jitter = np.linspace(0, 1, count), rng.uniform(-0.4, 0.4, count) / count
    along = (even, even, even + jitter, np.sort(rng.random(count)))[rng.integers(4)]
    x = (along + rng.choice([0, 0, -0.5, rng.uniform(0, 1)])) * cycles / frequency
    phase, offset = rng.uniform(-np.pi, np.pi), amplitude * rng.normal(0, 2)
    share = 0.5 if symmetric or name == "square" else rng.uniform(0.1, 0.9)
    rise = min(share, 1 - share) * rng.uniform(0.2, 0.8)
    wave = _shape(name, frequency * x + phase / (2 * np.pi), share, rise)
    if name == "damped_sine" or extra == "decay":
        wave *= np.exp(-along * rng.uniform(0.5, 4))
    if extra == "slope":
        wave += along * rng.normal(0, 3)
    clean = amplitude * wave + offset
    truth = {"amplitude": amplitude, "frequency": frequency, "phase": phase, "offset": offset}
    y = clean + rng.normal(0, NOISE * amplitude, count)
    return Trace(x, y, clean, truth | {"symmetry": share})


def long_trace(name: str, seed: int, count: int = 1_000_000) -> tuple[Floats, Floats]:
    """2 to 100,000 cycles, noise of 0.1% to 100%, and even, uneven or shuffled x.

    Besides the shapes there are "noise" and a random "walk".
    """
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 1, count) if seed % 3 == 0 else np.sort(rng.random(count))
    cycles, noise = np.exp(rng.uniform(np.log([2, 1e-3]), np.log([1e5, 1])))
    y, share = rng.normal(0, noise, count), 0.5 if name == "square" else rng.uniform(0.1, 0.9)
    if name == "walk":
        y = np.cumsum(y)
    elif name != "noise":
        wave = _shape(name, cycles * x + rng.random(), share, min(share, 1 - share) / 2)
        y += wave * np.exp(-2 * x * (name == "damped_sine"))
    order = rng.permutation(count) if seed % 3 == 2 else slice(None)
    return x[order], y[order]


FORMULAS = (
    ("a*{}(w*x + p) + c", ""),
    ("a*{}(2*pi*f*x + p) + c", ""),
    ("c + a*{}(2*pi*x/T - p)", ""),
    ("a*{}(2*pi*(x - t0)/T) + c", ""),
    ("a*{}(w*x + p) + b*x + c", "slope"),
    ("a*exp(-x/tau)*{}(2*pi*f*x + p) + c", "decay"),
)
SHAPES = (
    "sine",
    "triangle",
    "square",
    "sawtooth",
    "pulse",
    "trapezoid",
    "damped_sine",
    "harmonics",
)

Trial = Callable[[int], tuple[Trace, Any]]


def _named(shape: str) -> Trial:
    def trial(seed: int) -> tuple[Trace, Any]:
        trace = make_trace(shape, seed)
        return trace, fitcore.fit_waveform(trace.x, trace.y, shape)

    return trial


def _unnamed(seed: int) -> tuple[Trace, Any]:
    trace = make_trace(SHAPES[seed % len(SHAPES)], seed)
    return trace, fitcore.fit_waveform(trace.x, trace.y)


def _typed(shape: str) -> Trial:
    def trial(seed: int) -> tuple[Trace, Any]:
        formula, extra = FORMULAS[seed % len(FORMULAS)]
        trace = make_trace(shape, seed, True, extra)
        return trace, fitcore.fit_formula(formula.format(shape), trace.x, trace.y)

    return trial


def _started(seed: int) -> tuple[Trace, Any]:
    """A start as read off a chart: a tenth of a cycle out, at one end of the trace or both."""
    shape = ("triangle", "square", "sawtooth")[seed % 3]
    trace = make_trace(shape, seed, True)
    truth, off = trace.truth, np.random.default_rng([seed, 1]).uniform(-0.1, 0.1, 4)
    start = {
        "a": truth["amplitude"] * (1 + 3 * off[0]),
        "f": truth["frequency"] + off[1] / np.abs(trace.x).max(),
        "p": truth["phase"] + 2 * np.pi * off[2],
        "c": truth["offset"] + truth["amplitude"] * off[3],
    }
    return trace, fitcore.fit_formula(FORMULAS[1][0].format(shape), trace.x, trace.y, start=start)


TRIALS: dict[str, Trial] = {
    **{shape: _named(shape) for shape in SHAPES},
    "unnamed": _unnamed,
    **{f"typed_{shape}": _typed(shape) for shape in ("triangle", "square", "sawtooth")},
    "started": _started,
}


def study(name: str, seeds: range) -> Iterator[tuple[bool, float]]:
    """Whether each fit reached the floor, and its CPU seconds."""
    for seed in seeds:
        began = time.process_time()
        trace, fit = TRIALS[name](seed)
        yield trace.reached_by(fit.rss), time.process_time() - began
