"""Generated points on implicit curves.

A curve has a size from 1e-9 to 1e9, is up to 30 sizes from the origin where its equation allows,
and has 30 to 300 points on all or part of it, with noise of 0.2 to 2% of its size in x and y. A fit
reaches the floor if its RSS is at most that of the minimum next to the true parameters.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import fitcore

# From an angle t, a size s, a centre (h, k) and a ratio q: the points, and the true parameters.
Family = Callable[[Any, float, float, float, float], tuple[Any, dict[str, float]]]


def _signed_power(values: Any, power: float) -> Any:
    return np.sign(values) * np.abs(values) ** power


def _oval(t: Any, s: float, q: float) -> Any:
    return s * (np.cos(t) + 1j * q * np.sin(t))


def _cassini(t: Any, s: float, ratio: float) -> Any:
    return s * np.exp(1j * t) * np.sqrt(np.cos(2 * t) + np.sqrt(ratio**4 - np.sin(2 * t) ** 2))


FAMILIES: dict[str, tuple[str, Family]] = {
    "circle": (
        "(x - h)^2 + (y - k)^2 = r^2",
        lambda t, s, h, k, q: (h + 1j * k + _oval(t, s, 1), {"h": h, "k": k, "r": s}),
    ),
    "centred_ellipse": (
        "x^2/a^2 + y^2/b^2 = 1",
        lambda t, s, h, k, q: (_oval(t, s, q), {"a": s, "b": q * s}),
    ),
    "turned_ellipse": (
        "((x-h)*cos(u) + (y-k)*sin(u))^2/a^2 + ((y-k)*cos(u) - (x-h)*sin(u))^2/b^2 = 1",
        lambda t, s, h, k, q: (
            h + 1j * k + _oval(t, s, q) * np.exp(9j * q),
            {"h": h, "k": k, "u": 9 * q, "a": s, "b": q * s},
        ),
    ),
    "conic": (
        "a*x^2 + b*x*y + c*y^2 + d*x + e*y + f = 0",
        lambda t, s, h, k, q: (
            h + 1j * k + _oval(t, s, q),
            {"a": q * q, "b": 0, "c": 1, "d": -2 * h * q * q, "e": -2 * k}
            | {"f": q * q * (h * h - s * s) + k * k},
        ),
    ),
    "hyperbola": (
        "(x - h)^2/a^2 - (y - k)^2/b^2 = 1",
        lambda t, s, h, k, q: (
            h + 1j * k + s * (np.cosh(t / 2 - 1.5) + 1j * q * np.sinh(t / 2 - 1.5)),
            {"h": h, "k": k, "a": s, "b": q * s},
        ),
    ),
    "parabola": (
        "(y - k)^2 = 4*p*(x - h)",
        lambda t, s, h, k, q: (
            h + 1j * k + s * ((t / 2 - 1) ** 2 / (4 * q) + 1j * (t / 2 - 1)),
            {"h": h, "k": k, "p": q * s},
        ),
    ),
    "superellipse": (
        "abs((x - h)/a)^n + abs((y - k)/b)^n = 1",
        lambda t, s, h, k, q: (
            h + 1j * k + s * (_signed_power(np.cos(t), q) + 0.7j * _signed_power(np.sin(t), q)),
            {"h": h, "k": k, "a": s, "b": 0.7 * s, "n": 2 / q},
        ),
    ),
    "lemniscate": (
        "((x-h)^2 + (y-k)^2)^2 = a^2*((x-h)^2 - (y-k)^2)",
        lambda t, s, h, k, q: (
            h + 1j * k + s * np.cos(t) * (1 + 1j * np.sin(t)) / (1 + np.sin(t) ** 2),
            {"h": h, "k": k, "a": s},
        ),
    ),
    "cassini": (
        "((x - a)^2 + y^2)*((x + a)^2 + y^2) = b^4",
        lambda t, s, h, k, q: (_cassini(t, s, 1 + q / 2), {"a": s, "b": s * (1 + q / 2)}),
    ),
    "limacon": (
        "(x^2 + y^2 - a*x)^2 = b^2*(x^2 + y^2)",
        lambda t, s, h, k, q: (s * (1 + q * np.cos(t)) * np.exp(1j * t), {"a": q * s, "b": s}),
    ),
    "line": (
        "x*cos(u) + y*sin(u) = d",
        lambda t, s, h, k, q: ((h + 1j * s * t) * np.exp(9j * q), {"u": 9 * q, "d": h}),
    ),
    "asymptotes": (
        "(x - h)*(y - k) = c",
        lambda t, s, h, k, q: (
            h + 1j * k + s * (0.3 + t / 2 + 1j * q / (0.3 + t / 2)),
            {"h": h, "k": k, "c": q * s * s},
        ),
    ),
    "catenary": (
        "y = a*cosh((x - h)/a) + k",
        lambda t, s, h, k, q: (
            h + 1j * k + s * (t / 2 - 1 + 1j * np.cosh(t / 2 - 1)),
            {"a": s, "h": h, "k": k},
        ),
    ),
}


def make_points(name: str, seed: int) -> tuple[Any, Any, dict[str, float]]:
    rng = np.random.default_rng(seed)
    size, count = 10 ** rng.uniform(-9, 9), int(rng.integers(30, 300))
    h, k = size * rng.uniform(-1, 1, 2) * rng.choice([1, 30])
    angles = rng.uniform(0, 2 * np.pi * rng.choice([1, 0.7]), count)
    places, truth = FAMILIES[name][1](angles, size, h, k, rng.uniform(0.3, 0.9))
    noise = rng.normal(0, size * rng.uniform(0.002, 0.02), (2, count))
    return places.real + noise[0], places.imag + noise[1], truth


def study(name: str, seeds: range) -> Iterator[tuple[bool, float]]:
    """Whether each fit reached the floor, and its CPU seconds."""
    for seed in seeds:
        x, y, truth = make_points(name, seed)
        began = time.process_time()
        fit = fitcore.fit_implicit(FAMILIES[name][0], x, y, correct_bias=False)
        seconds = time.process_time() - began
        floor = fitcore.fit_implicit(FAMILIES[name][0], x, y, start=truth, correct_bias=False).rss
        yield fit.converged and fit.rss <= floor * (1 + 1e-4), seconds
