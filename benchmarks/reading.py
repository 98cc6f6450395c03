"""Reading files, beside pandas. Run: python -m benchmarks.reading"""

import io
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import best_times, duration, print_race, print_table
from fitcore.tables import guess_selection, read_table, select

CSV_ROWS, SHEET_ROWS = 1_000_000, 100_000


def measurements(count):
    rng = np.random.default_rng(0)
    x = np.linspace(0, 100, count)
    return pd.DataFrame({"time": x, "signal": np.sin(x) + rng.normal(0, 0.1, count)})


def race(name, data, peer, **options):
    def theirs():
        return peer(io.BytesIO(data), **options)

    np.testing.assert_array_equal(read_table(data).frame["signal"], theirs()["signal"])
    return name, lambda: read_table(data).frame, {f"pandas.{peer.__name__}": theirs}


def races():
    frame = measurements(CSV_ROWS)
    dated = frame.assign(time=pd.date_range("2024", periods=CSV_ROWS, freq="s"))
    labelled = frame.assign(lot=np.random.default_rng(1).choice(["A", "B"], CSV_ROWS))
    german = {"sep": ";", "decimal": ","}
    for name, table, writing, reading in (
        ("every digit", frame, {}, {}),
        ("6 decimals", frame, {"float_format": "%.6f"}, {}),
        ("decimal commas", frame, {"float_format": "%.6f", **german}, german),
        ("ISO dates", dated, {}, {"parse_dates": ["time"]}),
        ("a text column", labelled, {}, {}),
    ):
        data = table.to_csv(index=False, **writing).encode()
        yield race(f"CSV of 1e6 rows, {name}", data, pd.read_csv, **reading)
    book = io.BytesIO()
    measurements(SHEET_ROWS).to_excel(book, index=False)
    yield race("xlsx of 1e5 rows", book.getvalue(), pd.read_excel, engine="openpyxl")


def read_and_select(data):
    table = read_table(data)
    return select(table, guess_selection(table))


def scaling():
    header, _, body = measurements(100).to_csv(index=False).encode().partition(b"\n")
    for count in (100, 10_000, 1_000_000, 10_000_000):
        data = header + b"\n" + body * (count // 100)
        (seconds,) = best_times(partial(read_and_select, data))
        yield f"{count:,}", f"{len(data) / 1e6:.3g} MB", duration(seconds)


def main():
    print_race("Reading a file", races())
    print_table("From CSV bytes to checked points", ["rows", "size", "time"], scaling())


if __name__ == "__main__":
    main()
