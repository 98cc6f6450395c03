"""False positives between groups that do not differ, and the coverage of joint fits and unknowns.

Run `python -m benchmarks.experiments [experiments for each row]`.
"""

import sys
from collections.abc import Iterator

import numpy as np

import fitcore
from benchmarks.harness import best_times, duration, print_table
from simulations.experiments import (
    DECAY_NOISES,
    DOSES,
    FOUR_PARAMETERS,
    dose_responses,
    joint_verdicts,
    read_unknowns,
    response,
    unknowns_covered,
)

DESIGNS = {
    "Two groups, alike in noise": ([(3, 4), (3, 4)], ()),
    "Four times the noise in a third of the points": ([(2, 8), (6, 2)], ()),
    "The same, with top and bottom shared": ([(2, 8), (6, 2)], ("top", "bottom")),
    "Twice the noise in half as many points, shared": ([(3, 4), (6, 2)], ("top", "bottom")),
    "A third more noise in half as many points, shared": ([(3, 4), (6, 3)], ("top", "bottom")),
    "Five groups, with noise from 1 to 8": ([(2, 8), (2, 2), (3, 4), (2, 1), (2, 3)], ()),
}
NOISES = {
    "Even noise": (lambda y: 2 + 0 * y, 1, "auto"),
    "Even noise, in triplicate": (lambda y: 2 + 0 * y, 3, "auto"),
    "5% noise": (lambda y: 0.05 * y, 1, "auto"),
    '5% noise, "proportional"': (lambda y: 0.05 * y, 1, "proportional"),
}
PLACES = np.array([0.1, 0.3, 1, 3, 10, 30, 100])


def _false_positives(groups: list, shared: tuple, count: int) -> list[str]:
    rng = np.random.default_rng(0)
    batches = (dose_responses(rng, groups, shared=shared) for _ in range(count))
    chances = [[batch.compare(name).p_value for name in ("EC50", None)] for batch in batches]
    return [f"{share:.1%}" for share in np.less(chances, 0.05).mean(axis=0)]


def _coverage(deviation: object, replicates: int, noise: str, count: int) -> list[str]:
    rng, places = np.random.default_rng(0), np.repeat(PLACES, 20)
    held = [unknowns_covered(rng, places, deviation, replicates, noise=noise) for _ in range(count)]
    return [f"{share:.1%}" for share in np.reshape(held, (count, -1, 20)).mean(axis=(0, 2))]


def _joint_rows(count: int) -> Iterator[list[str]]:
    for curves, points in ((3, 60), (3, 14), (20, 8)):
        for noise in DECAY_NOISES:
            rng = np.random.default_rng(0)
            shares = np.mean([joint_verdicts(rng, noise, curves, points) for _ in range(count)], 0)
            yield [f"{curves} of {points} points", noise, *(f"{share:.1%}" for share in shares)]


def main(count: int = 1000) -> None:
    headers = ["Curves", "Noise", "tau held", "a held", "a called different", "Sharing doubted"]
    print_table("Decays that share tau", headers, _joint_rows(2 * count // 5))
    rows = ([name, *_coverage(*noise, count // 2)] for name, noise in NOISES.items())
    print_table(
        "Unknowns inside their 95% interval, by dose", ["Standards", *map(str, PLACES)], rows
    )
    rng, x = np.random.default_rng(0), np.repeat(DOSES, 3)
    fit = fitcore.fit_formula(FOUR_PARAMETERS, x, rng.normal(response(x), 2))
    readings = rng.uniform(5, 105, 10_000)
    (seconds,) = best_times(lambda: read_unknowns(fit, readings).table)
    print(f"\n10,000 unknowns take {duration(seconds)}.")
    rows = ([name, *_false_positives(*design, count)] for name, design in DESIGNS.items())
    print_table("Called different at 5%", ["Design", "EC50", "Whole curve"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
