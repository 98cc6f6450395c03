import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitcore import InputError, library_model, library_models, rank_models
from fitcore.export.strict_json import as_json
from fitcore.formula import evaluate_expression
from simulations.library import own_data

X = np.linspace(0.1, 10, 80)
FEW = ["Constant", "Straight line", "Quadratic", "Power law", "Exponential decay to a level"]


def noisy(clean, sigma=0.03, seed=0):
    return np.random.default_rng(seed).normal(clean, sigma)


def codes(ranking):
    return {notice.code for notice in ranking.notices}


def reasons(ranking):
    return {trial.model.name: trial.reason for trial in ranking.skipped}


@pytest.fixture(scope="module")
def decay():
    shares, x = [], X - 0.1
    return rank_models(x, noisy(3 * np.exp(-x / 2) + 1), progress=shares.append), shares


def test_the_table_has_every_model_and_a_reason_for_each_one_skipped(decay):
    table = decay[0].table.set_index("model")
    assert sorted(table.index) == sorted(model.name for model in library_models())
    skipped = table.status == "skipped"
    assert (table.reason[skipped] != "").all() and (table.reason[~skipped] == "").all()
    assert table["rank"][~skipped].tolist() == list(range(1, (~skipped).sum() + 1))
    assert table.reason["Power law"] == "Needs x > 0"
    assert table.reason["Langmuir isotherm"] == "Draws the same curves as Michaelis-Menten"
    assert table.behind[table.status == "worse"].is_monotonic_increasing


def test_the_true_model_leads_although_others_come_closer(decay):
    ranking = decay[0]
    first = ranking.table.iloc[0]
    assert first.model == "Exponential decay to a level"
    assert ranking.table.rmse.min() < first.rmse == pytest.approx(ranking.best.rmse)
    assert first.aicc == pytest.approx(ranking.best.estimate.aicc)
    assert ranking.best.params == pytest.approx({"a": 3, "tau": 2, "c": 1}, rel=0.03)
    assert "Stretched exponential to a level" in ranking.tied and "Quadratic" not in ranking.tied
    assert ranking.fit("cubic").rmse == pytest.approx(ranking.trial("Cubic").fit.rmse)


def test_progress_rises_and_the_result_is_shown(decay):
    ranking, shares = decay
    assert len(shares) > 100 and shares[:100] == sorted(shares[:100]) and max(shares) <= 1
    assert repr(ranking).startswith("Best model: Exponential decay to a level")
    assert json.loads(as_json(ranking.describe()))["tied"] == ranking.tied
    drawn = [trace.name for trace in ranking.figure(models=["Cubic"]).data]
    assert {"Cubic", "Exponential decay to a level"} <= set(drawn)


@pytest.mark.parametrize(
    "name", ["Hill equation", "Two Lorentzian peaks", "Damped sine", "Broken line", "Square wave"]
)
def test_a_model_wins_on_its_own_data(name):
    assert rank_models(*own_data(library_model(name), 120)[:2]).best_model.name == name


def test_cross_validation_is_a_real_refit():
    x, y = X[::8], noisy(2 * X[::8] ** 0.5, 0.1)
    model = library_model("Power law")
    errors = [
        y[at] - model.fit(np.delete(x, at), np.delete(y, at)).predict(x[at]) for at in range(1, 9)
    ]
    table = rank_models(x, y, models=model.name).table
    assert table.cv_rmse[0] == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.01)


def test_a_pole_inside_the_data_never_leads():
    ranking = rank_models(X, noisy(1 / (X - 5.02) + X), fields=["rational", "general"])
    assert reasons(ranking)["Quadratic over quadratic"].startswith("Has a pole inside the data")
    assert not ranking.best.has_notice("pole_in_range") and "pole_fits_better" in codes(ranking)


def test_a_stray_point_is_no_peak_and_noise_is_no_wave():
    y = noisy(2 * X + 1, 0.3)
    y[33] += 10
    assert rank_models(X, y, fields=["general", "peaks"]).best_model.name == "Straight line"
    assert (
        rank_models(X, noisy(0 * X), fields=["general", "periodic"]).best_model.name == "Constant"
    )


def test_exact_data_go_to_the_simplest_exact_model():
    assert rank_models(X, 2 * X + 1, fields="general").best_model.name == "Straight line"
    assert rank_models(X, 0 * X, fields="general").best_model.name == "Constant"


def test_five_points_are_enough():
    x = np.arange(1.0, 6)
    line = rank_models(x, [2.1, 2.9, 4.2, 4.9, 6.1])
    assert line.best_model.name == "Straight line"
    assert reasons(line)["Cubic"] == "Needs at least 6 points"
    assert rank_models(x, x**2 - 4 * x + 7).best_model.name == "Quadratic"


def test_many_rows_are_compared_on_a_sample_and_fitted_whole():
    x = np.random.default_rng(1).uniform(0.1, 10, 60_000)
    ranking = rank_models(x, noisy(2 * x**0.7, 0.2), models=FEW)
    assert ranking.best_model.name == "Power law" and len(ranking.best.data) == 60_000
    assert "ranked_on_sample" in codes(ranking)


def test_errors_weigh_the_points():
    sigma = np.where(X > 8, 30.0, 0.05)
    y = noisy(1 + 2 * X, 0.05) + 20 * (X > 8)
    assert rank_models(X, y, sigma=sigma, models=FEW).best.params["b"] == pytest.approx(2, rel=0.01)
    assert "none_adequate" in codes(rank_models(X, y, models=FEW))


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(-9, 9), st.integers(-9, 9))
def test_units_and_row_order_change_nothing(seed, x_power, y_power):
    y, order = noisy(3 * np.exp(-X / 2) + 1, 0.2, seed), np.random.default_rng(seed).permutation(80)
    plain = rank_models(X, y, models=FEW).table
    other = rank_models(X[order] * 10.0**x_power, y[order] * 10.0**y_power, models=FEW).table
    assert other.model.tolist() == plain.model.tolist()
    assert other.behind.tolist() == pytest.approx(plain.behind.tolist(), abs=0.05)


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        ([1, 2, 3], [1, 2, 4], {}, "at least 4 points"),
        ([2] * 6, range(6), {}, "x is constant"),
        ({"a": X, "b": X**2}, X, {}, "one variable"),
        (X, X, {"models": []}, "no models"),
        (-X, X, {"models": "Logarithm"}, r"Logarithm \(Needs x > 0\)"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, cause):
    with pytest.raises(InputError, match=cause):
        rank_models(x, y, **options)


def test_a_decay_against_unix_time_is_counted_from_the_first_point():
    elapsed = np.linspace(0, 600, 100)
    y = np.random.default_rng(0).normal(3 * np.exp(-elapsed / 100) + 1, 0.02)
    ranking = rank_models(1.7e9 + elapsed, y, fields=["general", "growth"])
    assert ranking.best_model.name == "Exponential decay to a level"
    assert ranking.best.params == pytest.approx({"a": 3, "tau": 100, "c": 1}, rel=0.03)
    assert ranking.best.predict(1.7e9) == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize(
    ("name", "truth", "seed"), [("Power law", "2*x^1.4", 1), ("Straight line", "2*x + 3", 0)]
)
def test_noise_that_grows_with_y_does_not_favour_a_flexible_model(name, truth, seed):
    x = np.geomspace(1, 1000, 40)
    y = evaluate_expression(truth, {"x": x}) * noisy(np.ones(40), 0.05, seed)
    ranking = rank_models(x, y)
    assert ranking.best_model.name == name and ranking.has_notice("compared_under_noise")
    assert ranking.best.params == pytest.approx(library_model(name).fit(x, y).params)
    assert "Held-out weighted RMSE" in repr(ranking)
    assert rank_models(x, y, noise="constant").best_model.name != name
