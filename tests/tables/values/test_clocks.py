"""Clocks of four parts: days to seconds, or hours to hundredths."""

import numpy as np
import pytest

from fitcore import read_table

DAY, HOUR = 86_400, 3600


@pytest.mark.parametrize(
    ("header", "cells", "seconds", "doubted"),
    [
        ("t", "0:12:00:00 1:00:00:00 1:12:00:00", [DAY / 2, DAY, 1.5 * DAY], False),
        ("t", "0:00:30:00 0:06:00:00 1:00:00:00", [1800, 6 * HOUR, DAY], True),
        ("t", "01:00:00:00 02:00:00:00 03:00:00:00", [DAY, 2 * DAY, 3 * DAY], True),
        ("t", "1:00:00 23:00:00 1:00:00:05", [HOUR, 23 * HOUR, DAY + 5], False),
        ("t (d:hh:mm:ss)", "1:00:00:10 1:00:00:20 1:00:01:00", DAY + np.r_[10, 20, 60], False),
        ("t (hh:mm:ss:cc)", "1:00:00:00 2:00:00:00 4:00:00:00", HOUR * np.r_[1, 2, 4], False),
        ("t", "0:00:01:25 0:00:02:75 0:00:04:10", [1.25, 2.75, 4.1], False),
        ("t", "0:00:01:00 0:00:01:50 0:00:02:00", [1, 1.5, 2], False),
        ("t", "1:30:00:00 1:31:00:00 1:33:00:00", [5400, 5460, 5580], False),
        ("t", "10:00:01:25 10:00:02:05 10:00:04:10", 10 * HOUR + np.r_[1.25, 2.05, 4.1], True),
    ],
)
def test_four_parts(header, cells, seconds, doubted):
    rows = "".join(f"{cell},{at}.5\n" for at, cell in enumerate(cells.split()))
    table = read_table(f"{header},y\n{rows}".encode(), "run.csv")
    assert table.column("t").values / np.timedelta64(1, "s") == pytest.approx(seconds)
    assert any(notice.code == "clock_assumed" for notice in table.notices) == doubted
