"""Do the groups differ? Against textbook tests, published values and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fitcore import InputError, fit_formula, fit_many, profile_intervals
from simulations.experiments import BOUNDS, DOSES, FOUR_PARAMETERS, TRUTH, dose_responses, response
from simulations.reference import SHARED
from tests.reference import needs_shared

MEAN = "m + 0*x"


def samples(seed, *groups):
    rng = np.random.default_rng(seed)
    ys = [rng.normal(mean, sd, count) for count, mean, sd in groups]
    return [np.arange(len(y)) for y in ys], ys


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", ["auto", "constant"])
def test_two_means_get_welchs_test_or_students(seed, noise):
    xs, ys = samples(seed, (5, 10, 3), (7, 12, 1))
    found = fit_many(MEAN, xs, ys, noise=noise).compare("m")
    wanted = stats.ttest_ind(*ys, equal_var=noise == "constant")
    assert (found.p_value, found.dof[1]) == pytest.approx((wanted.pvalue, wanted.df))
    ends = found.table[["difference_lower", "difference_upper"]].iloc[0].tolist()
    assert ends == pytest.approx(wanted.confidence_interval())


@pytest.mark.parametrize("noise", ["auto", "constant"])
def test_several_means_get_the_analysis_of_variance(noise):
    xs, ys = samples(1, (5, 10, 3), (7, 12, 1), (4, 9, 2), (6, 11, 1))
    found = fit_many(MEAN, xs, ys, noise=noise).compare()
    wanted = stats.f_oneway(*ys, equal_var=noise == "constant")
    assert (found.f, found.p_value) == pytest.approx((wanted.statistic, wanted.pvalue))


def test_pairs_are_corrected_for_their_number():
    xs, ys = samples(2, (5, 10, 1), (7, 14, 1), (6, 11, 1))
    batch = fit_many(MEAN, xs, ys, labels=["a", "b", "c"])
    pairs, against = batch.compare("m").table, batch.compare("m", control="a").table
    assert (len(pairs), against["first"].tolist(), {*against.second}) == (3, ["b", "c"], {"a"})
    alone = stats.ttest_ind(ys[0], ys[2], equal_var=False).pvalue
    assert pairs.p_value[1] == pytest.approx(1 - (1 - alone) ** 3)
    assert against.p_value[1] == pytest.approx(1 - (1 - alone) ** 2)
    apart = (pairs.difference_lower > 0) | (pairs.difference_upper < 0)
    assert apart.tolist() == (pairs.p_value < 0.05).tolist() and apart.any()


@pytest.mark.parametrize("noise", ["constant", "poisson"])
def test_a_ratios_interval_is_the_profile_of_one_fit_that_has_the_ratio(noise):
    rng, x = np.random.default_rng(5), np.repeat(DOSES, 3)
    ys = [rng.poisson(response(x, half)) for half in (6, 2)]
    options = {"noise": noise, "start": TRUTH, "bounds": BOUNDS}
    batch = fit_many(FOUR_PARAMETERS, x, ys, shared=["top", "bottom", "h"], **options)
    columns = {"x": np.tile(x, 2), "g": np.repeat([1, 0], len(x))}
    formula, options["start"] = FOUR_PARAMETERS.replace("EC50", "(EC50*r^g)"), TRUTH | {"r": 3}
    one = fit_formula(formula, columns, np.concatenate(ys), **options)
    row = batch.compare("EC50").table.iloc[0]
    wanted = one.params["r"], *profile_intervals(one)["r"]
    assert (row.ratio, row.ratio_lower, row.ratio_upper) == pytest.approx(wanted, rel=2e-3)


@needs_shared
def test_two_herbicides_differ_although_the_tied_fit_runs_to_a_limit():
    data = pd.read_csv(SHARED / "reference" / "experiments" / "salba.csv")
    groups = dict(list(data.groupby("Herbicide", sort=False)))
    x, y = (
        {name: g[column].to_numpy() for name, g in groups.items()} for column in data.columns[::2]
    )
    options = {"shared": ["top", "bottom"], "bounds": BOUNDS}
    found = fit_many(FOUR_PARAMETERS, x, y, noise="constant", **options).compare("EC50")
    row = found.table.iloc[0]
    assert found.f == pytest.approx(39.1, rel=0.003)
    ratios = row.ratio, row.ratio_lower, row.ratio_upper
    assert ratios == pytest.approx((2.337, 1.90, 2.87), rel=0.003)
    assert "Glyphosate / Bentazone is 2.34" in found.sentence
    # Its scatter grows with y, which would sharpen the test if an allowance could.
    batch = fit_many(FOUR_PARAMETERS, x, y, **options)
    assert batch.has_notice("noise_allowed_for")
    assert batch.compare("EC50").table.equals(found.table)


def test_groups_of_unlike_noise_are_not_called_different():
    """The usual F-test is wrong in a third of these."""
    rng, groups = np.random.default_rng(0), [(2, 8), (6, 2)]
    chances = [dose_responses(rng, groups, shared=["h"]).compare("EC50").p_value for _ in range(80)]
    assert stats.kstest(chances, "uniform").pvalue > 0.01 and np.less(chances, 0.05).sum() <= 8


def test_a_formula_is_compared_and_a_failed_group_is_named():
    x, rng = np.repeat(DOSES, 3), np.random.default_rng(1)
    ys = {"a": rng.normal(response(x, 9), 1), "b": rng.normal(response(x), 1), "c": x * np.nan}
    found = fit_many(FOUR_PARAMETERS, x, ys, start=TRUTH).compare("EC90 = EC50*9^(1/h)")
    row = found.table.iloc[0]
    assert found.subject == "EC90" and row.ratio_lower < 3 < row.ratio_upper < 4
    assert "leaves out c" in str(found.notices[0])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["h"], "shared or fixed"),
        (["K"], "K has no value"),
        (["EC50", 7], "control 7"),
        ([3], "What"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, words):
    batch = dose_responses(np.random.default_rng(0), [(2, 2)] * 2, shared=["h"])
    with pytest.raises(InputError, match=words):
        batch.compare(*arguments)
