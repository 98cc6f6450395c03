import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitcore
from fitcore import InputError, forecast
from fitcore.export.strict_json import as_json
from fitcore.tables import guess_selection, read_table, select
from simulations.cohorts import HELD_OUT, measure, measure_supported
from simulations.reference import case_named, points
from tests.reference import needs_shared

DAYS = np.arange(1.0, 8)
WEEK = np.array([0.502, 0.351, 0.292, 0.249, 0.221, 0.206, 0.188])  # About 0.5/sqrt(day).


def codes(found):
    return {notice.code for notice in found.notices}


def holds(span, value):
    return span.lower <= value <= span.upper


@pytest.fixture(scope="module")
def year():
    return forecast(DAYS, WEEK, 365, threshold=0.12)


def test_a_week_gives_day_30_and_owns_up_to_day_365(year):
    assert year.at(30).value == pytest.approx(0.5 / 30**0.5, rel=0.1)
    assert holds(year.at(), 0.5 / 365**0.5)
    assert 30 <= year.supported_until <= 70 and not year.supported
    assert {"horizon_unsupported", "models_disagree", "day_zero"} <= codes(year)
    month = forecast(DAYS, WEEK, 30)
    assert month.at() == pytest.approx(year.at(30)) and month.supported


def test_candidates_are_ranked_by_backtests_and_impossible_ones_set_aside(year):
    models = year.models.set_index("model")
    used = models[models.reason == ""]
    assert used.backtest_rmse.is_monotonic_increasing and used.weight.sum() == pytest.approx(1)
    assert used.weight["Power law"] > 10 * used.weight["Exponential decay"]
    assert (
        models.reason["Logarithm"].startswith("Falls below zero") and not models.weight["Logarithm"]
    )
    assert year.best.predict(DAYS) == pytest.approx(WEEK, abs=0.01)


def test_totals_and_thresholds_agree_with_the_table(year):
    table = year.table
    assert table.x.tolist() == list(range(8, 366))
    assert table.total.to_numpy() == pytest.approx(WEEK.sum() + table.forecast.cumsum())
    assert holds(year.total(), np.sum(0.5 / np.arange(1, 366) ** 0.5))
    crossing = year.reaches(0.12)
    assert crossing.earliest < crossing.x == table.x[table.forecast <= 0.12].min()
    assert year.reaches(5, total=True).x == table.x[table.total >= 5].min()
    assert year.reaches(0.3) == (3, 3, 3, True) and year.reaches(1e-9).x is None


def test_the_forecast_is_shown(year):
    assert "0.12 is reached at x = " in " ".join(repr(year).split())
    assert json.loads(as_json(year.describe()))["forecast"]["value"] == year.at().value
    figure = year.figure()
    assert [shape.x0 for shape in figure.layout.shapes[:2]] == [7, year.supported_until]
    assert figure.data[-1].y[-1] == year.at().value
    assert year.figure(total=True).data[-1].y[-1] == year.as_shown(year.total().value)


@needs_shared
def test_the_retention_trap():
    case = case_named("traps", "retention_7d")
    found, truth = forecast(*points(case), 30), case["measured"]["true_day30"]
    assert found.at().value == pytest.approx(truth, rel=0.15) and holds(found.at(), truth)
    assert found.at().upper > 2 * found.at().lower > 0 and "models_disagree" in codes(found)


@pytest.mark.parametrize("full", [1, 100, 20_000])
def test_day_zero_is_no_measurement_on_any_scale(full, year):
    found = forecast(np.arange(8), np.append(full, (WEEK * full).round(6)), 30)
    assert found.at().value == pytest.approx(full * year.at(30).value, rel=0.01)
    assert found.total().value == pytest.approx(full * (1 + year.total(30).value), rel=0.01)
    assert "true by definition" in str(found.notices)


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4, 5, 6], [2, 3, 4, 6]])
def test_the_lifetime_is_the_same_whether_or_not_day_zero_is_listed(rows):
    x, y = DAYS[rows], WEEK[rows]
    without, listed = forecast(x, y, 30), forecast(np.append(0, x), np.append(1, y), 30)
    lifetimes = [found.describe().headlines[1] for found in (without, listed)]
    assert lifetimes[0].label.startswith("Lifetime") and lifetimes[0].label == lifetimes[1].label
    assert lifetimes[0].value == pytest.approx(lifetimes[1].value, rel=1e-12)
    assert lifetimes[1].value == listed.total().value
    assert without.total().value <= listed.total().value - 0.999


def test_day_zero_can_bind_every_curve_or_none():
    bound, free = (forecast(DAYS, WEEK, 30, day_zero=rule) for rule in ("through", "ignore"))
    assert [c.fit.predict(1e-30) for c in bound.candidates] == pytest.approx([1] * 5, abs=1e-6)
    assert not any(candidate.fixed for candidate in free.candidates)


def test_dated_percentages_from_a_file(year):
    cells = (f"2024-02-{20 + day},{share:.1%}\n" for day, share in enumerate([1, *WEEK]))
    table = read_table(("Date,Active\n" + "".join(cells)).encode(), name="cohort.csv")
    found = forecast(select(table, guess_selection(table)), horizon="2024-03-21")
    assert found.horizon == 30 and found.at() == pytest.approx(year.at(30), rel=0.01)
    assert found.table.date.iloc[0] == pd.Timestamp("2024-02-28")
    assert repr(found).startswith(f"Forecast at day 30 (2024-03-21): {100 * found.at().value:.3g}%")


def test_dates_begin_on_day_one_unless_a_start_is_given():
    dates = np.datetime64("2025-01-04") + np.arange(7).astype("m8[D]")
    assert forecast(dates, WEEK, 30).where(30) == "day 30 (2025-02-02)"
    assert forecast(dates, WEEK, 30, start="2025-01-01").where(30) == "day 30 (2025-01-31)"


@pytest.mark.parametrize("frequency", ["MS", "ME", "QS", "W", "h"])
def test_steps_follow_the_calendar(frequency):
    dates = pd.date_range("2023-11-30", periods=12, freq=frequency)
    assert forecast(dates[:7], WEEK, dates[-1]).table.date.tolist() == dates[7:].tolist()


def test_revenue_daily_summed_or_with_gaps():
    daily = 1000 * np.arange(1, 181) ** -0.5
    summed, days = np.cumsum(daily), np.array([1, 3, 7, 14, 30])
    each = forecast(np.arange(1, 31), daily[:30], 180)
    assert each.assumed.kind == "amount" and each.total().value == pytest.approx(
        summed[-1], rel=0.02
    )
    for x in (np.arange(1, 31), days):
        found = forecast(x, summed[x - 1], 180)
        assert found.assumed.kind == "cumulative" and found.at() == found.total()
        assert found.at().value == pytest.approx(summed[-1], rel=0.02)
    gaps = forecast(days, daily[days - 1], 180)
    assert gaps.total().value == pytest.approx(summed[-1], rel=0.02)


def test_a_weekly_pattern_is_carried_on():
    days = np.arange(1, 71)
    clean = 900 * days**-0.3 * np.where(days % 7 >= 5, 1.5, 1)
    y = clean * np.random.default_rng(0).lognormal(0, 0.02, 70)
    found = forecast(days[:35], y[:35], 70)
    assert found.table.forecast.to_numpy() == pytest.approx(clean[35:], rel=0.06)
    assert "weekly_pattern" in codes(found)
    assert (np.diff(forecast(days[:35], y[:35], 70, direction="declining").values[0]) <= 0).all()
    assert "weekly_pattern" not in codes(forecast(days[:35], (y / clean * 900)[:35], 70))


def test_stated_limits_hold():
    assert forecast(DAYS, WEEK, 365, bounds=(0.1, 1)).values.min() == 0.1
    assert forecast(DAYS, pd.Series(12 * DAYS, name="done (%)"), 60).values.max() == 100
    against = forecast(DAYS, WEEK, 30, direction="rising")
    assert (np.diff(against.values[0]) >= 0).all() and "against_direction" in codes(against)


def test_a_long_series_is_averaged():
    x = np.arange(1.0, 20_001)
    found = forecast(x, np.random.default_rng(0).normal(1, 0.05, 20_000) * 80 * x**-0.3, 30_000)
    assert found.at().value == pytest.approx(80 * 30_000**-0.3, rel=0.01)


@settings(max_examples=12)
@given(st.lists(st.integers(0, 1000), min_size=3, max_size=12), st.integers(13, 400))
def test_any_retention_stays_in_range_and_declines(counts, horizon):
    y = np.array(counts) / 1000
    found = forecast(np.arange(1, len(y) + 1), y, horizon, kind="retention", start=0)
    middle, lower, upper = found.values
    assert ((lower >= 0) & (lower <= middle) & (middle <= upper) & (upper <= 1)).all()
    assert (np.diff(middle) <= 1e-12).all() and np.isfinite(found.totals).all()


def test_the_band_holds_most_simulated_cohorts_without_being_useless():
    results = np.concatenate(measure(cohorts=3, known=7, seed=2))
    assert results[..., 0].mean() >= 0.85
    error, width = np.median(results[:, 0, 1:], axis=0)
    assert error < 0.3 and width < 2


def test_supported_days_hold_on_families_that_were_not_tuned_on():
    days, held, _ = measure_supported(HELD_OUT, cohorts=2, known=79).reshape(-1, 3).T
    assert held.sum() >= 0.85 * days.sum() and np.median(days) >= 30


def test_the_rise_of_a_yearly_wave_supports_no_forecast_past_its_turn():
    days = np.arange(1.0, 366)
    y = 100 + 35 * np.sin(2 * np.pi * days / 365) + np.random.default_rng(0).normal(0, 3, 365)
    found = forecast(days[:79], y[:79], 290)
    assert not found.supported and 93 <= found.supported_until <= 158
    assert holds(found.at(found.supported_until), y[int(found.supported_until) - 1])
    stated = forecast(days[:79], y[:79], 290, direction="rising")
    assert stated.values[1, -1] > y[60:79].min() > found.values[1, -1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"horizon": 5}, "not after the last row"),
        ({"horizon": "soon"}, 'The horizon cannot be "soon"'),
        ({"horizon": 1e9}, "the limit is"),
        ({"bounds": (0, 0.4)}, "Row 1 is 0.502"),
        ({"bounds": (1, 0)}, "leave no room"),
        ({"kind": "churn"}, "choices are retention"),
        ({"kind": "amount", "day_zero": "through"}, "Only retention"),
        ({"start": 3}, "after row 1"),
        ({"level": 90}, "such as 0.9"),
        ({"threshold": "low"}, "threshold"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        forecast(DAYS, WEEK, **options)


def test_too_few_points():
    with pytest.raises(InputError, match="4 or more different x, and there are 3"):
        forecast([0, 1, 2], [1, 0.4, 0.3], 30)


def test_a_chosen_noise_is_not_dropped_without_a_word():
    days = np.arange(1.0, 15)
    table = fitcore.table_from_columns({"day": days, "kept": 0.4 * days**-0.5})
    data = fitcore.select(table, fitcore.Selection({"x": "day"}, "kept", noise="correlated"))
    assert fitcore.forecast(data, horizon=20).has_notice("own_noise")


def test_the_band_leans_the_way_that_a_trough_has_begun_to_turn():
    days = np.arange(1.0, 106)
    y = (
        100
        - 40 * np.cos(2 * np.pi * (days - 58) / 365)
        + np.random.default_rng(0).normal(0, 1, 105)
    )
    value, lower, upper = forecast(days[:79], y[:79], 105).at()
    assert lower < y[-1] < upper and upper - value > 1.5 * (value - lower)


def test_the_band_of_a_precise_cohort_allows_for_a_slack_season():
    days = np.arange(1.0, 91)
    value, lower, _ = forecast(days, 0.5 / days**0.25, 180, kind="retention").at()
    assert value == pytest.approx(0.5 / 180**0.25, rel=0.03) and lower < 0.85 * value
