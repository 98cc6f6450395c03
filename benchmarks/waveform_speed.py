"""The processor time of `fit_waveform` on a million rows, with no shape named.

python -m benchmarks.waveform_speed [traces of each kind] [first seed]
"""

import sys
import time

import numpy as np

from benchmarks.harness import duration, print_table
from fitcore import fit_waveform
from simulations.waveforms import SHAPES, long_trace


def row(name: str, seeds: range) -> list[str]:
    seconds, named = [], 0
    for seed in seeds:
        x, y = long_trace(name, seed)
        began = time.process_time()
        named += fit_waveform(x, y).shape == name
        seconds.append(time.process_time() - began)
    recognised = f"{named} of {len(seeds)}" if name in SHAPES else ""
    return [name, duration(float(np.median(seconds))), duration(max(seconds)), recognised]


def main(count: int = 9, first: int = 0) -> None:
    fit_waveform(*long_trace("square", 0, 1000))
    rows = (
        row(name, range(first + at * count, first + (at + 1) * count))
        for at, name in enumerate((*SHAPES, "noise", "walk"))
    )
    print_table("A million rows", ["data", "median", "slowest", "shape recognised"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
