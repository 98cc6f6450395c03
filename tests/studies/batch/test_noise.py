"""Intervals keep their coverage in a batch and in a joint fit, with no noise named."""

import numpy as np
import pytest

from fitcore import fit_formula, fit_many
from fitcore.studies.batch.allowances import worth_judging
from simulations.experiments import DECAY, DECAY_NOISES, DECAY_TAU, decays, joint_verdicts

START = {"a": 8, "tau": 2, "c": 0}


def assert_as_alone(batch, x, rows, indexes):
    for index in indexes:
        alone = fit_formula(DECAY, x, rows[index], start=START).estimate
        row = batch.table.iloc[index]
        assert {name: row[f"{name}_interval_stderr"] for name in START} == pytest.approx(
            alone.interval_stderr, rel=1e-3
        )


@pytest.mark.parametrize("count", [6, 120])
@pytest.mark.parametrize("noise", ["5% of y", "drifting"])
def test_a_curve_has_the_same_errors_alone_and_in_a_batch(noise, count):
    x, rows, _ = decays(np.random.default_rng(0), noise, count, 50)
    batch = fit_many(DECAY, x, rows, start=START)
    assert np.median(batch.interval_stderr["a"] / batch.stderr["a"]) > 1.5
    assert batch.has_notice("noise_allowed_for")
    assert_as_alone(batch, x, rows, range(6))
    textbook = fit_many(DECAY, x, rows, start=START, noise="constant")
    np.testing.assert_allclose(textbook.table.a_stderr, batch.stderr["a"], rtol=1e-3)


def test_a_few_odd_curves_are_found_among_many_and_the_rest_cost_nothing():
    rng = np.random.default_rng(1)
    x, rows, _ = decays(rng, "even", 2000, 100)
    rows[[7, 900]] = decays(rng, "5% of y", 2, 100)[1][0], decays(rng, "drifting", 2, 100)[1][0]
    batch = fit_many(DECAY, x, rows, start=START)
    assert (batch.interval_stderr["a"] > 1.5 * batch.stderr["a"])[[7, 900]].all()
    assert_as_alone(batch, x, rows, [7, 900])
    assert worth_judging(batch.rows.scores[~batch.rows.alone]).sum() < 10


@pytest.mark.parametrize("points", [8, 30])
def test_plain_noise_with_gaps_and_replicates_is_not_judged_curve_by_curve(points):
    rng = np.random.default_rng(2)
    x = rng.permutation(np.repeat(np.linspace(0, 10, points), 2))
    rows = rng.normal(10 * np.exp(-x / DECAY_TAU), 0.1, (1000, len(x)))
    rows[rng.random(rows.shape) < 0.03] = np.nan
    scores = fit_many(DECAY, x, rows, start=START).rows.scores
    assert worth_judging(scores[~np.isnan(scores[:, 0])]).sum() < 10


@pytest.mark.parametrize("noise", [name for name in DECAY_NOISES if name != "even"])
def test_a_joint_fit_keeps_its_coverage_and_its_level(noise):
    rng = np.random.default_rng(3)
    tau, a, differ, doubted = np.mean([joint_verdicts(rng, noise, 3, 60) for _ in range(50)], 0)
    assert (tau + a) / 2 >= 0.85 and differ <= 0.14 and doubted <= 0.04


def test_curves_too_short_to_show_their_noise_show_it_together():
    x, rows, _ = decays(np.random.default_rng(4), "5% of y", 30, 8)
    fit = fit_many(DECAY, x, rows, shared=["tau", "c"], start=START).fit(0)
    places = np.array([0.0, 5.0])
    true = 0.05 * (10 * np.exp(-places / DECAY_TAU) + 0.2)
    assert fit.noise_at({"x": places}) == pytest.approx(true, rel=0.3)


def test_plain_noise_leaves_a_joint_fit_as_the_textbook_has_it():
    x, rows, _ = decays(np.random.default_rng(5), "even", 5, 30)
    batch = fit_many(DECAY, x, rows, shared=["tau"], start=START)
    np.testing.assert_array_equal(batch.table.a_stderr, batch.stderr["a"])


@pytest.mark.parametrize("noise", ["5% of y", "drifting"])
def test_a_parameter_that_differs_is_not_excused_as_noise(noise):
    rng = np.random.default_rng(6)
    x = np.linspace(0, 10, 60)
    clean = 10 * np.exp(-x / np.array([[1.5], [2.5], [3.5]])) + 0.2
    rows = clean + DECAY_NOISES[noise](rng, clean)
    assert fit_many(DECAY, x, rows, shared=["tau"], start=START).has_notice("sharing_unlikely")


def test_a_curve_that_the_model_misses_is_not_taken_for_drift():
    x, rows, _ = decays(np.random.default_rng(7), "even", 3, 30)
    batch = fit_many("a + b*x", x, rows, shared=["b"])
    assert batch.has_notice("residual_structure") and not batch.has_notice("noise_allowed_for")


def test_the_table_of_intervals_keeps_its_columns_where_only_some_curves_are_widened():
    rng = np.random.default_rng(8)
    (x, even, _), (_, uneven, _) = (decays(rng, noise, 2, 60) for noise in ("even", "5% of y"))
    batch = fit_many(DECAY, x, [even[0], uneven[0]], start=START)
    (grid,) = (grid for grid in batch.describe().grids if grid.key == "intervals")
    for at in (0, 1):
        row = dict(zip(grid.headers, grid.rows[3 * at], strict=True))
        assert (row["Textbook error"] is None) == (at == 0)
        assert (row["95% from"], row["95% to"]) == batch.fit(at).estimate.intervals()["a"]


@pytest.mark.parametrize(("shared", "count"), [((), 150), (("tau",), 3)])
def test_error_bars_that_are_too_small_give_way_to_the_scatter(shared, count):
    x, rows, _ = decays(np.random.default_rng(9), "even", count, 40)
    options = {"shared": shared, "start": START}
    batch = fit_many(DECAY, x, rows, sigma=0.02, **options)
    plain = fit_many(DECAY, x, rows, **options)
    np.testing.assert_allclose(batch.table.a_interval_stderr[:3], plain.stderr["a"][:3], rtol=1e-4)
    assert batch.fit(0).estimate.intervals()["a"] == pytest.approx(
        plain.fit(0).estimate.intervals()["a"], rel=1e-4
    )
    assert "allow for that" in batch.notes[0]
