"""How often the 90% band holds on the days that a forecast calls supported.

Run `python -m benchmarks.forecast_support [series per family] [days known ...]`.
"""

import sys

import numpy as np

from benchmarks.harness import print_table
from fitcore.arrays import Floats
from simulations.cohorts import HELD_OUT, TUNED, measure_supported


def _cell(results: Floats) -> str:
    days, held, at_last = results.reshape(-1, 3).T
    last = at_last[days > 0].mean()
    return f"{held.sum() / days.sum():.0%} ({last:.0%}, {np.median(days):.0f})"


def main(cohorts: int = 20, *known: int) -> None:
    known = known or (28, 79)
    for title, families in (("not used in tuning", HELD_OUT), ("used in tuning", TUNED)):
        results = np.array([measure_supported(families, cohorts, days) for days in known])
        rows = [[each[0], *map(_cell, results[:, at])] for at, each in enumerate(families)]
        print_table(
            f"Families {title}: supported days held (the last one held, median days supported)",
            ["Family", *(f"From {days} days" for days in known)],
            [*rows, ["All", *map(_cell, results)]],
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
