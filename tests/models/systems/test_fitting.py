from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fitcore
from fitcore import InputError
from fitcore.models.systems.fitting import fit_system
from simulations.reference import SHARED, cases
from simulations.systems import generate

T = np.linspace(0, 10, 30)
CHAIN = "A -> B -> C\nA(0) = a\nB(0) = 0"
TRUTH = {"k1": 1.0, "k2": 0.3, "a": 2.0}
B_FORMULA = "a*k1*(exp(-k1*t) - exp(-k2*t))/(k2 - k1)"


def noise(seed, size=0.02):
    return size * np.random.default_rng(seed).standard_normal(len(T))


def chain(t, k1, k2, a):
    first, second = a * np.exp(-k1 * t), a * k1 * (np.exp(-k1 * t) - np.exp(-k2 * t)) / (k2 - k1)
    return {"A": first, "B": second, "C": a - first - second}


def chain_data():
    clean = chain(T, **TRUTH)
    data = {"t": T, "A": clean["A"] + noise(0), "B": clean["B"] + noise(1, 0.005)}
    data["B"][[3, 7]] = np.nan
    return data


@cache
def chain_fit():
    return fit_system(CHAIN, chain_data())


@pytest.mark.parametrize("case", cases("systems"), ids=lambda case: case["name"])
def test_reference_systems_need_no_start(case):
    data = pd.read_csv(SHARED / "reference" / "systems" / case["file"])
    fit = fit_system(case["model"], data, bounds=case.get("bounds"), noise="constant")
    assert fit.rss == pytest.approx(case["rss"], rel=1e-6)
    assert fit.params == pytest.approx(case["params"], rel=2e-3, abs=1e-5 * ("bounds" in case))


@pytest.mark.parametrize("name", ["prey alone", "enzyme", "Goodwin", "general linear"])
def test_generated_systems_need_no_start_in_any_unit_of_time(name):
    problem = generate(name, 7)
    fit = fit_system(problem.text, problem.retimed, noise="constant")
    assert not fit.failed
    assert fit.rss < problem.best_rss() * (1 + 1e-5)


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"noise": "proportional"}])
def test_values_errors_and_bands_are_those_of_the_solved_formula(options):
    t, y = T[1:], (chain(T, **TRUTH)["B"] * (1 + noise(2)))[1:]
    fit = fit_system(CHAIN, {"t": t, "B": y}, start=TRUTH, **options)
    exact = fitcore.fit_formula(B_FORMULA, t, y, start=TRUTH, **options)
    assert fit.params == pytest.approx(exact.params, rel=1e-6)
    assert fit.stderr == pytest.approx(exact.stderr, rel=1e-5)
    np.testing.assert_allclose(fit.interval([-1, 12]), exact.interval([-1, 12]), rtol=1e-5)
    assert fitcore.slope_at(fit, 1).value == pytest.approx(fitcore.slope_at(exact, 1).value, 1e-5)
    if not options:
        ours, theirs = (fitcore.profile_intervals(each)["k2"] for each in (fit, exact))
        assert ours == pytest.approx(theirs, rel=1e-4)


def test_formulas_that_share_parameters_agree_with_the_equations():
    fit, ours = fit_system(f"A = a*exp(-k1*t)\nB = {B_FORMULA}", chain_data()), chain_fit()
    assert fit.params == pytest.approx(ours.params, rel=1e-5)
    assert fit.stderr == pytest.approx(ours.stderr, rel=1e-3)
    assert ours.estimate.n == 58


def test_a_hidden_state_has_the_band_of_its_formula():
    fit = chain_fit()
    formula = f"a - a*exp(-k1*t) - {B_FORMULA}".replace("*t", "*4")
    exact = fitcore.derive(fit, formula)
    assert fit["C"].interval(4.0) == pytest.approx((exact.lower, exact.upper), rel=1e-7)
    assert fit.predict(4.0)["B"] == pytest.approx(chain(4.0, **fit.params)["B"], rel=1e-8)
    names = [trace.name for trace in fit.figure().data if trace.fill == "tonexty"]
    assert names == ["A", "B", "C"]


def test_each_column_has_its_own_noise_whatever_its_units():
    data, fit = chain_data(), chain_fit()
    other = fit_system(f"{CHAIN}\ny = 1e6*B", {"t": T, "A": data["A"], "y": 1e6 * data["B"]})
    assert other.params == pytest.approx(fit.params, rel=1e-6)
    assert other.estimate.intervals()["k2"] == pytest.approx(fit.estimate.intervals()["k2"], 1e-5)
    lower, upper = fit.interval(9.0, "prediction")
    assert upper["A"] - lower["A"] == pytest.approx(4 * 0.02, rel=0.3)
    assert upper["B"] - lower["B"] == pytest.approx(4 * 0.005, rel=0.3)


def test_constant_noise_is_the_plain_sum_of_squares():
    data = chain_data()
    fit = fit_system(CHAIN, data, start=TRUTH, noise="constant")
    curves = chain(T, **fit.params)
    assert fit.rss == pytest.approx(sum(np.nansum((data[n] - curves[n]) ** 2) for n in "AB"), 1e-7)
    assert fit.rss < chain_fit().residuals @ chain_fit().residuals


def test_errors_do_not_depend_on_the_tolerance_or_on_other_threads():
    problem = generate("Robertson", 0)

    def errors(tolerance):
        return fit_system(
            problem.text, problem.data, start=problem.truth, tolerance=tolerance
        ).stderr

    tolerances = [1e-7, 1e-9, 1e-12]
    alone = [*map(errors, tolerances)]
    assert alone[0] == pytest.approx(alone[2], rel=1e-3)
    assert alone[1] == pytest.approx(alone[2], rel=1e-4)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(errors, tolerances)) == alone


@pytest.mark.parametrize(
    ("text", "y", "truth"),
    [
        ("y'' + c*y' + k*y = 0; y(0) = 1", np.exp(-T / 10) * np.cos(2 * T), {"c": 0.2, "k": 4.01}),
        ("y' = k*(step(t - lag) - y); y(0) = 0", -np.expm1(np.minimum(2.2 - T, 0)), {"lag": 2.2}),
        ("y' = D*(3 < t < 3.001) - k*y; y(0) = 0", (T > 3) * np.exp(3.0005 - T), {"D": 1000}),
        ("y' = -k*sqrt(y); y(0) = 4", np.maximum(2 - T / 4, 0) ** 2, {"k": 0.5}),
        ("y' = k*(u - y); y(0) = 0", T - 1 + np.exp(-T), {"k": 1}),
        ("y' = -k*y; y(5) = a", np.exp(5 - T), {"k": 1, "a": 1}),
    ],
)
def test_exact_data_give_their_values_and_no_warning(text, y, truth):
    fit = fit_system(text, {"t": T, "y": y, "u": T})
    assert {name: fit.params[name] for name in truth} == pytest.approx(truth, rel=1e-6)
    assert [notice.code for notice in fit.notices if notice.level == "warning"] == []
    exported = {}
    exec(fit.export("python"), exported)
    np.testing.assert_allclose(exported["model"](T)["y"], y, atol=1e-6 * y.max())


def test_what_the_measured_states_cannot_determine_is_named():
    data = chain_data()
    scaled = fit_system(f"{CHAIN}\ny = s*B", {"t": T, "y": data["B"]})
    assert set(scaled.estimate.undetermined) == {"a", "s"}
    assert np.isnan(scaled["A"].interval(T)[0]).all()
    assert np.isfinite(scaled.interval(T)).all()
    upstream = fit_system(CHAIN, {"t": T, "A": data["A"]})
    assert upstream.unseen == ("k2",)
    assert "next to nothing of k2" in str(upstream)


def test_swapped_rates_are_offered_as_a_twin():
    fit = fit_system("One compartment", {"t": T, "C": chain_data()["B"]})
    (twin,) = fit.evidence.rivals
    assert twin.twin
    assert twin.params["ka"] == pytest.approx(fit.params["ke"], rel=1e-3)


def test_a_start_in_the_wrong_minimum_is_not_left_there():
    data, text = {"t": T, "x": np.cos(3 * T) + noise(3)}, "x'' = -k*x; x(0) = 1; x'(0) = 0"
    fit = fit_system(text, data, start={"k": 1})
    assert fit.has_notice("start_abandoned")
    assert fit.params["k"] == pytest.approx(9, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("y' = y^2 + a^2; y(0) = 1", r"blows up near t = (1|0\.9)"),
        ("y' = -1000*sign(y) + tanh(a); y(0) = 1", "crawls near t = 0.001"),
        ("y' = k/y; y(0) = 0", "is not defined near t = 0"),
    ],
)
def test_a_system_that_cannot_be_followed_is_explained(text, told):
    with pytest.raises(InputError, match=told):
        fit_system(text, {"t": T, "y": np.exp(-T)})


@pytest.mark.filterwarnings("ignore::scipy.integrate.ODEintWarning")
def test_a_prediction_ends_where_the_solution_does():
    fit = fit_system("y' = k*y^2; y(0) = 1", {"t": T, "y": 1 / (1 - T / 20)}, start={"k": 0.04})
    np.testing.assert_allclose(fit.predict([15, 25]), [4, np.nan], rtol=1e-6)


def test_progress_can_stop_the_search():
    def stop(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_system(CHAIN, chain_data(), progress=stop)


def test_the_script_repeats_the_fit_whatever_the_names():
    data = chain_data()
    text = r"np' = -lambda*np; y = np; B' = lambda*np - `μ \ 2`*B; B(0) = 0"
    fit = fit_system(text, {"t": T, "y": data["A"], "B": data["B"]})
    script, space = fit.export("script"), {}
    exec(script.replace(repr(fit.params["lambda"]), "0.8", 1), space)
    assert "fitcore" not in script
    assert space["params"] == pytest.approx(fit.params, rel=1e-5)


@pytest.mark.parametrize(
    "model",
    ["A' = -k*A\nB' = k*A\nA(0) = a\nB(0) = 0", "A = a*exp(-k*t)\nB = a*(1 - exp(-k*t))"],
)
def test_under_a_loss_outliers_do_not_set_a_columns_weight(model):
    left = np.exp(-0.5 * T)
    data = {"t": T, "A": left + noise(1, 0.002), "B": 1 - left + noise(2, 0.05)}
    data["A"][[4, 8, 20]] += 1
    fit = fit_system(model, data, loss="tukey")
    assert fit.params["k"] == pytest.approx(0.5, abs=0.005)
    assert fit.stderr["k"] < 0.003


def test_no_script_pretends_to_repeat_drifting_noise():
    data = {"t": T, "A": np.exp(-T / 2) + noise(1), "B": np.exp(-T / 2) / 2 + noise(2)}
    fit = fit_system("A = a*exp(-k*t)\nB = b*exp(-k*t)", data, noise="correlated")
    with pytest.raises(InputError, match="drifting noise"):
        fit.export("script")


@pytest.mark.parametrize("rows", [[2], [10], [28], [5, 20]])
@pytest.mark.parametrize("name", ["A", "B"])
def test_gross_outliers_in_one_of_two_columns_are_named(name, rows):
    data = chain_data()
    data[name][rows] += 50 * {"A": 0.02, "B": 0.005}[name]
    fit = fit_system(CHAIN, data, start=TRUTH)
    named = {row for n in fit.notices if n.level == "warning" for row in n.remedy.exclude}
    assert named == {row + 1 for row in rows}
    assert not fit_system(CHAIN, data, start=TRUTH, loss="tukey").has_notice("gross_outliers")


@pytest.mark.parametrize("seed", range(5))
def test_uneven_noise_has_no_outliers(seed):
    rng, clean = np.random.default_rng(seed), chain(T, **TRUTH)
    data = {"t": T, "A": rng.poisson(200 * clean["A"]), "B": clean["B"] * rng.normal(200, 10, 30)}
    assert not fit_system(CHAIN, data, start=TRUTH | {"a": 400}).has_notice("gross_outliers")


def test_a_leap_between_two_points_does_not_hide_the_best_minimum():
    problem = generate("stiff van der Pol", 101)
    fit = fit_system(problem.text, problem.retimed, noise="constant")
    assert fit.rss < problem.best_rss() * (1 + 1e-4)


def test_estimated_weights_do_not_enter_the_rmse():
    fit = chain_fit()
    assert fit.rmse == pytest.approx(np.sqrt(np.mean(fit.residuals**2)))
    assert fit.describe().values["rmse"] == fit.rmse < 0.03


def test_many_rows_are_all_fitted_though_a_sample_is_searched():
    t, rng = np.linspace(0, 10, 45_000), np.random.default_rng(0)
    clean = chain(t, **TRUTH)
    data = {"t": t, "A": rng.normal(clean["A"], 0.02), "B": rng.normal(clean["B"], 0.1)}
    fit, near = fit_system(CHAIN, data), fit_system(CHAIN, data, start=TRUTH)
    assert fit.params == pytest.approx(near.params, rel=1e-6)
    assert len(fit.data) == 2 * len(t) and not fit.evidence.rivals


def test_too_many_times_for_a_large_system_are_refused():
    t, scheme = np.arange(30_000.0), " -> ".join(f"S{at}" for at in range(40))
    with pytest.raises(InputError, match="30,000 different times"):
        fit_system(scheme, {"t": t, "S0": np.exp(-t / 1e4)})
