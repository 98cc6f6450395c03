"""Whole commands, start-up included, beside the bare script that a user would write."""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.fitting import MODELS, SIZES, model_data
from benchmarks.harness import best_times, duration, print_race, print_table

FORMULA, _, _, START = MODELS["peak on a decay"]
READ = "import sys, numpy as np, pandas as pd; x, y = pd.read_csv(sys.argv[1]).to_numpy().T\n"
SCRIPTS = {
    "formula": f"""from scipy.optimize import curve_fit
model = lambda x, a, m, s, b, t, c: a*np.exp(-(x - m)**2/(2*s**2)) + b*np.exp(-x/t) + c
values, covariance = curve_fit(model, x, y, {list(START.values())})
print(values, np.sqrt(covariance.diagonal()))""",
    "degree": "print(np.polyfit(x, y, 10, cov=True))",
}


def command(*arguments):
    line = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(line, check=True, capture_output=True)


def fitcore(*arguments):
    return command("-m", "fitcore", *arguments)


def write(folder, name, x, y):
    files = {}
    for count in SIZES:
        files[count] = Path(folder, f"{name}{count}.csv")
        np.savetxt(
            files[count],
            np.column_stack([x(count), y(count)]),
            "%.9g",
            ",",
            header="x,y",
            comments="",
        )
    return files


def races(files):
    for count, file in files.items():
        script = {
            "pandas and curve_fit, with a start": command("-c", READ + SCRIPTS["formula"], file)
        }
        yield (
            f"fit --formula, no start, {count:,} rows",
            fitcore("fit", file, "--formula", FORMULA),
            script,
        )
        script = {"pandas and polyfit": command("-c", READ + SCRIPTS["degree"], file)}
        yield f"fit --degree 10, {count:,} rows", fitcore("fit", file, "--degree", 10), script


def other_rows(folder):
    def noise(count):
        return np.random.default_rng(0).normal(0, 0.02, count)

    def turns(count):
        return np.linspace(0, 40, count)

    waves = write(folder, "wave", turns, lambda n: np.sign(np.sin(turns(n))) + noise(n))
    arcs = write(folder, "arc", lambda n: np.cos(turns(n)), lambda n: np.sin(turns(n)) + noise(n))
    decays = write(
        folder,
        "decay",
        lambda n: np.arange(1, n + 1),
        lambda n: np.arange(1, n + 1) ** -0.4 * (1 + noise(n)),
    )
    peaks = write(
        folder,
        "peaks",
        turns,
        lambda n: sum(np.exp(-((turns(n) - at) ** 2)) for at in (9, 12, 30)) + noise(n),
    )
    jobs = {
        "degree": lambda n: ("degree", decays[n]),
        "rank": lambda n: ("rank", decays[n]),
        "forecast": lambda n: ("forecast", decays[n], "--horizon", 2 * n),
        "fit --shape circle": lambda n: ("fit", arcs[n], "--shape", "circle"),
        "fit --wave": lambda n: ("fit", waves[n], "--wave"),
        "fit --spline": lambda n: ("fit", peaks[n], "--spline"),
        "fit --segments": lambda n: ("fit", decays[n], "--segments", 3),
        "fit --system": lambda n: ("fit", decays[n], "--system", "y' = -k*y^p"),
        "peaks": lambda n: ("peaks", peaks[n]),
        "fit --save figure.pdf": lambda n: (
            "fit",
            arcs[n],
            "--degree",
            2,
            "--save",
            Path(folder, "figure.pdf"),
        ),
        "fit --report": lambda n: (
            "fit",
            decays[n],
            "--formula",
            "a*x^b",
            "--report",
            Path(folder, "report.html"),
        ),
    }
    for name, arguments in jobs.items():
        yield name, *(duration(best_times(fitcore(*arguments(n)), budget=0)[0]) for n in SIZES)


def main():
    # An installed package has its bytecode, as the peers do.
    compileall.compile_dir(Path(__file__).resolve().parents[1] / "fitcore", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        files = write(
            folder,
            "peak",
            *(lambda n, at=at: model_data("peak on a decay", n)[at] for at in (0, 1)),
        )
        print_race("The command line", races(files))
        print_table(
            "Other commands, which have no peer",
            ["command", *(f"{n:,} rows" for n in SIZES)],
            other_rows(folder),
        )


if __name__ == "__main__":
    main()
