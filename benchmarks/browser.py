"""How long a changed setting takes to appear in Chromium."""

import shutil
import statistics
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.harness import print_table
from fitcore.examples import as_csv, generate
from tests.browser.driver import User, serving

# From the key press to the first frame after the chart has its new curve.
_WATCH = """key => {
  const curve = () => {
    const chart = document.querySelector(`.st-key-${key} .js-plotly-plot`)
    return chart?.querySelector('.point') && [...chart.querySelectorAll('.js-line')]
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


def redraw_seconds(user: User, chart: str, label: str, value: Any) -> float:
    user.field(label).fill(str(value))
    user.page.evaluate(_WATCH, chart)
    user.field(label).press("Enter")
    seconds = float(user.page.evaluate("window.redraw"))
    user.settle()
    return seconds


def main(sizes: tuple[int, ...] = (100, 10_000, 1_000_000)) -> None:
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder, "log.txt")) as (address, _),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for size in sizes:
            user = User(browser.new_context(viewport={"width": 1366, "height": 900}), address)
            user.page.set_default_timeout(120_000)
            user.open().upload("run.csv", as_csv(generate("4*exp(-x/3) + 1", 0, 10, size, 0.2)))
            for title, chart, label, values in CHANGES:
                user.go_to(title)
                times = [redraw_seconds(user, chart, label, value) for value in values]
                median, best = statistics.median(times), min(times)
                rows.append([f"{title}: {label}", f"{size:,}", f"{median:.2f}", f"{best:.2f}"])
            user.context.close()
    print_table(
        "From a key press to the redrawn chart",
        ["changed setting", "rows", "median (s)", "best (s)"],
        rows,
    )


if __name__ == "__main__":
    main()
