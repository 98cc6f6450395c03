import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitcore import derive, fit_formula
from fitcore.formula import evaluate_expression
from fitcore.solvers.discontinuities.intervals import edges_at

STEP = "a*step(x - x0) + c"
JUMPING = {
    STEP: {"a": 2, "x0": 4.321, "c": 1},
    "a*(x > x0)*exp(-(x - x0)/tau) + c": {"a": 3, "x0": 2.345, "tau": 2, "c": 1},
    "a*square(w*x + p) + c": {"a": 1, "w": 7.3, "p": 0.4, "c": 1},
    "a*sawtooth(w*x + p) + c": {"a": 1, "w": 7.3, "p": 0.4, "c": 1},
    "a*(mod(x - t0, T) < w) + c": {"a": 2, "t0": 0.2, "T": 1.37, "w": 0.5, "c": 1},
}


def noisy(formula, truth, noise, seed, count=200):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 10, count))
    return x, rng.normal(evaluate_expression(formula, {"x": x, **truth}), noise)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 999), noise=st.sampled_from([0.1, 1.0]), start=st.sampled_from([0, 1.7e9])
)
def test_a_step_is_at_the_best_of_all_splits_and_spans_its_gap(seed, noise, start):
    x, y = noisy(STEP, JUMPING[STEP], noise, seed, 100)
    x += start
    costs = [at * y[:at].var() + (100 - at) * y[at:].var() for at in range(1, 100)]
    fit, at = fit_formula(STEP, x, y), np.argmin(costs)
    low, high = fit.estimate.edges["x0"]
    assert fit.rss == pytest.approx(min(costs))
    assert low - 1e-6 <= x[at] < fit.params["x0"] <= x[at + 1] <= high + 1e-6
    if noise < 1:
        assert (low, high) == pytest.approx(x[at : at + 2], rel=0, abs=1e-6)


@pytest.mark.parametrize("formula", JUMPING)
@pytest.mark.parametrize("noise", [0.1, 0.6])
def test_intervals_cover_the_truth(formula, noise):
    truth, hits = JUMPING[formula], []
    for seed in range(20):
        fit = fit_formula(formula, *noisy(formula, truth, noise, seed), start=truth)
        intervals = fit.estimate.intervals()
        hits.append([intervals[name][0] <= truth[name] <= intervals[name][1] for name in truth])
        assert set(fit.estimate.edges) == set(truth) - {"a", "c", "tau"}
    assert np.mean(hits) >= 0.9
    assert np.mean(hits, axis=0).min() >= 0.8


def test_pieces_that_meet_have_a_standard_error():
    formula = "where(x < x0, c, c + a*(x - x0))"
    fit = fit_formula(formula, *noisy(formula, {"x0": 4, "c": 1, "a": 1}, 0.1, 0))
    assert not fit.estimate.edges
    assert abs(fit.params["x0"] - 4) < 3 * fit.stderr["x0"] < 0.1


def test_a_sawtooths_offset_is_as_unsure_as_its_phase():
    x = np.arange(2000) / 10
    y = evaluate_expression("sawtooth(2*pi*x + 0.1)", {"x": x})
    fit = fit_formula("a*sawtooth(2*pi*x + p) + c", x, np.random.default_rng(0).normal(y, 0.01))
    assert fit.estimate.edges["p"] == pytest.approx((0, np.pi / 5), abs=0.01)
    assert fit.estimate.intervals()["c"] == pytest.approx((-0.17, 0.03), abs=0.02)


def test_bounds_cut_an_edges_interval_and_derived_values_follow():
    x = np.arange(10.0)
    fit = fit_formula(STEP, x, (x > 4.5) + 0.01 * np.sin(9 * x), bounds={"x0": (4.6, 8)})
    assert fit.estimate.edges["x0"] == pytest.approx((4.6, 5))
    inverse = derive(fit, "1/x0")
    assert (inverse.lower, inverse.upper) == pytest.approx((1 / 5, 1 / 4.6))


@pytest.mark.parametrize("noise", [0.1, 1.0])
def test_a_step_among_many_rows_is_at_the_best_of_all_splits(noise):
    x, y = noisy(STEP, JUMPING[STEP], noise, 1, 40_000)
    below, counts = np.cumsum(y)[:-1], np.arange(1, len(y))
    costs = y @ y - below**2 / counts - (y.sum() - below) ** 2 / counts[::-1]
    fit, at = fit_formula(STEP, x, y, start={"a": 1, "x0": 4, "c": 0}), np.argmin(costs)
    assert x[at] < fit.params["x0"] <= x[at + 1]
    assert fit.rss == pytest.approx(costs[at], rel=1e-9)


@pytest.mark.parametrize("formula", JUMPING)
def test_jumps_among_many_rows_fit_as_well_as_the_truth(formula):
    truth = JUMPING[formula]
    x, y = noisy(formula, truth, 0.2, 2, 30_000)
    fit = fit_formula(formula, x, y, start={name: 1.001 * v for name, v in truth.items()})
    assert fit.rss <= np.sum((y - evaluate_expression(formula, {"x": x, **truth})) ** 2)


@pytest.mark.parametrize("count", [300, 20_000])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_a_steps_interval_holds_the_splits_within_siegmunds_limit(count, level):
    x, y = noisy(STEP, JUMPING[STEP], 1.5, 1, count)
    below, counts = np.cumsum(y)[:-1], np.arange(1, len(y))
    costs = y @ y - below**2 / counts - (y.sum() - below) ** 2 / counts[::-1]
    limit = -2 * np.log(1 - np.sqrt(level)) / (count - 3)
    tied = np.flatnonzero(costs <= costs.min() * (1 + limit))
    fit = fit_formula(STEP, x, y, start={"a": 1, "x0": x[costs.argmin()] + 1e-9, "c": 0})
    ends = edges_at(fit.estimate.edges, level)["x0"]
    assert ends == pytest.approx((x[tied[0]], x[tied[-1] + 1]))
