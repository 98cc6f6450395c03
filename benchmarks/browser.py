"""How long a changed setting takes to appear in Chromium, and how a shared server copes."""

import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.harness import print_table
from fitcore.examples import as_csv, generate
from pages.parts.server import SWEEP_SECONDS
from pages.parts.store import RESULTS_KEPT_SECONDS
from simulations.browser import User, serving

DECAY = "4*exp(-x/3) + 1"

# From the key press to the first frame after the chart has its new curve.
_WATCH = """key => {
  const curve = () => {
    const chart = document.querySelector(`[class*=st-key-${key}] .js-plotly-plot`)
    const drawn = chart?.querySelector('.point') && chart.style.visibility !== 'hidden'
    return drawn && [...chart.querySelectorAll('.js-line')]
      .map(line => line.getAttribute('d')).join()
  }
  const before = curve()
  window.redraw = new Promise(done => document.addEventListener('keydown', press => {
    const look = () => curve() && curve() !== before
      ? requestAnimationFrame(() => done((performance.now() - press.timeStamp) / 1000))
      : requestAnimationFrame(look)
    look()
  }, {once: true, capture: true}))
}"""

CHANGES: tuple[tuple[str, str, str, list[Any]], ...] = (
    ("Polynomial", "polynomial_chart", "Degree", [2, 3, 4, 5, 6]),
    (
        "Custom function",
        "custom_chart",
        "Formula",
        [
            "a*exp(-x/t) + c",
            "a/(x + b) + c",
            "a*exp(-x/t) + b*x",
            "a*(x + b)^n",
            "a*exp(-x^2/w) + c",
        ],
    ),
    ("Degree selection", "degree_chart", "Seed of the split", [1, 2, 3, 4, 5]),
)


# Each page's chart, and data that suit it, for x from 0 to 10.
PAGES: dict[str, tuple[str, str]] = {
    "Polynomial": ("polynomial_chart", DECAY),
    "Custom function": ("custom_chart", DECAY),
    "Degree selection": ("degree_chart", DECAY),
    "Smooth curve": ("smooth_chart", DECAY),
    "Find a model": ("find_chart", DECAY),
    "Forecast": ("forecast_chart", DECAY),
    "Many curves": ("many_chart", DECAY),
    "Peaks": ("peaks_chart", "9*exp(-(x - 2)^2*4) + 5*exp(-(x - 3.5)^2*3) + 7*exp(-(x - 6)^2*5)"),
    "Waveforms": ("waves_chart", "3*sign(sin(5*x))"),
    "Shapes": ("shapes_chart", "sqrt(36 - (x - 5)^2)"),
}


def redraw_seconds(user: User, chart: str, label: str, value: Any) -> float:
    user.field(label).fill(str(value))
    user.page.evaluate(_WATCH, chart)
    user.field(label).press("Enter")
    seconds = float(user.page.evaluate("window.redraw"))
    user.settle()
    return seconds


@contextmanager
def workbench() -> Iterator[tuple[Callable[[], User], psutil.Process]]:
    """A fresh server: a maker of users, each in a browser of their own, and its process."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder, "log.txt")) as (address, process),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def new_user() -> User:
            context = browser.new_context(viewport={"width": 1366, "height": 900})
            context.set_default_timeout(180_000)
            return User(context, address).open()

        yield new_user, psutil.Process(process.pid)


def redraws(sizes: tuple[int, ...] = (100, 10_000, 1_000_000)) -> None:
    rows = []
    with workbench() as (new_user, _):
        for size in sizes:
            user = new_user().upload("run.csv", as_csv(generate(DECAY, 0, 10, size, 0.2)))
            for title, chart, label, values in CHANGES:
                user.go_to(title)
                times = [redraw_seconds(user, chart, label, value) for value in values]
                median, best = statistics.median(times), min(times)
                rows.append([f"{title}: {label}", f"{size:,}", f"{median:.2f}", f"{best:.2f}"])
            user.context.close()
    header = ["changed setting", "rows", "median (s)", "best (s)"]
    print_table("From a key press to the redrawn chart", header, rows)


def every_page(sizes: tuple[int, ...] = (100, 10_000, 1_000_000), titles: Any = PAGES) -> None:
    """A new range of x fits everything again. A range that was had before only draws."""

    def timed(user: User, title: str) -> str:
        user.go_to(title)
        if title in ("Custom function", "Many curves"):
            user.type("Formula", "a*exp(-x/t) + c")
        if not user.field("to x").is_visible():
            user.click("Columns and range")
        ends = 9.5, 9, 8.5, 9, 8.5, 9
        times = [redraw_seconds(user, PAGES[title][0], "to x", end) for end in ends]
        return " / ".join(f"{median:.2f}" for median in np.median(np.reshape(times, (2, 3)), 1))

    rows = {title: [title] for title in titles}
    with workbench() as (new_user, _), tempfile.TemporaryDirectory() as folder:
        for size, truth in product(sizes, dict.fromkeys(PAGES[title][1] for title in rows)):
            user = with_file(new_user(), Path(folder), generate(truth, 0, 10, size, 0.2))
            for title in (title for title in rows if PAGES[title][1] == truth):
                rows[title].append(timed(user, title))
            user.context.close()
    header = ["page", *(f"{size:,} rows" for size in sizes)]
    print_table("Seconds to fit and draw / to draw alone", header, rows.values())


def with_file(user: User, folder: Path, columns: Any) -> User:
    # From a path, as Playwright is slow to pass on a large buffer.
    (file := folder / "run.csv").write_bytes(as_csv(columns))
    user.page.locator("input[type=file]").set_input_files(file)
    user.page.get_by_text("Fit a formula").wait_for()
    return user.settle()


def shared_server(count: int = 20, size: int = 10_000) -> None:
    """Every user fits a decay of their own at the same moment."""
    with workbench() as (new_user, _):
        users = [new_user() for _ in range(count)]
        for tau, user in enumerate(users, 1):
            decay = generate(f"4*exp(-x/{tau}) + 1", 0, 60, size, 0.01, seed=tau)
            user.upload("run.csv", as_csv(decay)).go_to("Custom function")
            user.field("Formula").fill("a*exp(-x/tau) + c")
        for user in users:
            user.field("Formula").press("Enter")
        answers = [re.search(r"^tau\s+([\d.]+)\s±", user.settle().text, re.M) for user in users]
        right = sum(
            bool(answer and abs(float(answer[1]) - tau) < 0.05)
            for tau, answer in enumerate(answers, 1)
        )
        alone = redraw_seconds(users[0], "custom_chart", "Formula", "a/(x + b) + c")
        busy = users[1].click("Errors and outliers").choose("Outliers", "Count less (Huber)")
        busy.click("Confidence level and other intervals")
        busy.page.get_by_text("Bootstrap", exact=True).click()
        busy.page.get_by_text("Bootstrap…").wait_for()
        beside = redraw_seconds(users[0], "custom_chart", "Formula", "a/(x + b)^2 + c")
        rows = [
            ["Users who got their own answer", f"{right} of {count}"],
            ["A redraw", f"{alone:.2f} s"],
            ["A redraw during another user's bootstrap", f"{beside:.2f} s"],
        ]
    print_table(f"{count} users with {size:,} rows each", ["what", "measured"], rows)


def memory_returns(count: int = 4, size: int = 1_000_000) -> None:
    """Waves of users fit large files and leave. A leak would show as a step from wave to wave."""
    rows = []
    with workbench() as (new_user, server), tempfile.TemporaryDirectory() as folder:

        def memory() -> str:
            return f"{server.memory_info().rss / 2**20:.0f}"

        def visit(points: int, seed: int) -> User:
            user = with_file(
                new_user(), Path(folder), generate(DECAY, 0, 10, points, 0.2, seed=seed)
            )
            return user.go_to("Custom function").type("Formula", "a*exp(-x/t) + c")

        # A first small visit loads the code, which stays.
        visit(100, 0).context.close()
        for wave, forget in enumerate((True, True, False)):
            before = memory()
            users = [visit(size, wave * count + at) for at in range(count)]
            at_work = memory()
            for user in users:
                if forget:
                    user.go_to("Data").click("Forget my data").click("Forget everything")
                user.context.close()
            time.sleep(RESULTS_KEPT_SECONDS + 2 * SWEEP_SECONDS + 2)
            how = "Forget my data" if forget else "closing the tab (files stay for an hour)"
            rows.append([how, before, at_work, memory()])
    header = ["they leave by", "before (MB)", "at work (MB)", "after (MB)"]
    print_table(f"Waves of {count} users with {size:,} rows each", header, rows)


def main() -> None:
    redraws()
    every_page()
    shared_server()
    memory_returns()


if __name__ == "__main__":
    main()
