"""Side-by-side timing, and tables that paste into the docs."""

import time
from collections.abc import Callable, Iterable, Sequence


def best_times(*jobs: Callable[[], object], budget: float = 1.0) -> list[float]:
    """The best time of each job, in seconds. They take turns, so that noise hits all alike."""
    best = [float("inf")] * len(jobs)
    began, turns = time.perf_counter(), 0
    while turns < 3 or time.perf_counter() - began < budget:
        for at, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[at] = min(best[at], time.perf_counter() - start)
        turns += 1
    return best


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_race(title: str, races: Iterable[tuple[str, Callable[[], object], dict]]) -> None:
    """Each race is a name, our job, and the peers' jobs by name."""

    def row(name: str, ours: Callable[[], object], peers: dict) -> list[str]:
        own, *others = best_times(ours, *peers.values())
        fastest, peer = min(zip(others, peers, strict=True))
        return [
            name,
            duration(own),
            peer,
            duration(fastest),
            f"{fastest / own:.{1 + (fastest < own / 20)}f}×",
        ]

    print_table(
        title, ["job", "fitcore", "fastest peer", "its time", "ratio"], (row(*r) for r in races)
    )
