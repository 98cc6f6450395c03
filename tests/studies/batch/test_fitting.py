from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import curve_fit

from fitcore import InputError, fit_formula, fit_many, read_table
from fitcore.formula import evaluate_expression
from fitcore.studies.batch.groups import curves_by_column, curves_by_group, curves_by_table
from fitcore.studies.batch.rows import BatchJob
from fitcore.studies.groups.figure import parameter_figure
from fitcore.tables import Selection

X = np.linspace(0, 10, 60)
DECAY = "a*exp(-x/tau) + c"
RANGES = {
    DECAY: {"a": (-5, 5), "tau": (0.8, 4), "c": (-1, 1)},
    "a*exp(-(x - m)^2/(2*s^2)) + c": {"a": (1, 5), "m": (1, 9), "s": (0.3, 1), "c": (0, 1)},
    "a*sin(w*x + p) + c": {"a": (1, 2), "w": (1, 12), "p": (-3, 3), "c": (0, 1)},
    "a*exp(-x/s) + b*exp(-x/t)": {"a": (2, 4), "s": (0.3, 0.6), "b": (1, 2), "t": (4, 8)},
    "a + b*x": {"a": (1, 2), "b": (1, 2)},
    "exp(k*x)": {"k": (0.1, 0.2)},
}


def curves(formula=DECAY, count=40, noise=0.03, **same):
    rng = np.random.default_rng(count)
    truth = {name: rng.uniform(*ends, (count, 1)) for name, ends in RANGES[formula].items()}
    return rng.normal(evaluate_expression(formula, truth | same | {"x": X}), noise)


def assert_like_single_fits(batch, singles):
    for index, fit in enumerate(singles):
        row = batch.table.iloc[index]
        for name, value in fit.params.items():
            assert row[name] == pytest.approx(
                value, abs=1e-3 * np.nan_to_num(fit.stderr[name]) + 1e-12
            )
            assert row[f"{name}_stderr"] == pytest.approx(fit.stderr[name], rel=1e-3, nan_ok=True)
        assert (row.rss, row.r_squared) == pytest.approx((fit.rss, fit.r_squared))


@pytest.mark.parametrize("formula", RANGES)
def test_without_a_start_each_curve_gets_its_single_fit(formula):
    rows = curves(formula)
    assert_like_single_fits(fit_many(formula, X, rows), [fit_formula(formula, X, y) for y in rows])


@pytest.mark.parametrize(
    "options",
    [
        {"start": {"a": 1, "tau": 2, "c": 0}},
        {"sigma": 0.02 + 0.002 * X},
        {"weights": 1 + X},
        {"fixed": {"c": 0.0}},
        {"bounds": {"tau": (1.5, 3)}},
    ],
)
def test_options_act_as_in_a_single_fit(options):
    rows = curves(**({"c": 0.0} if "fixed" in options else {}))
    rows[3, 5:20] = np.nan
    options = {k: v[::-1] if isinstance(v, np.ndarray) else v for k, v in options.items()}
    singles = [fit_formula(DECAY, X[::-1], y[::-1], **options) for y in rows]
    assert_like_single_fits(fit_many(DECAY, X[::-1], rows[:, ::-1], **options), singles)


def test_curves_may_have_their_own_x_and_errors():
    xs, ys = zip(*((X[: 30 + i], y[: 30 + i]) for i, y in enumerate(curves(count=20))), strict=True)
    sigmas = [np.full(len(x), 0.03 + i / 100) for i, x in enumerate(xs)]
    singles = [fit_formula(DECAY, x, y, sigma=s) for x, y, s in zip(xs, ys, sigmas, strict=True)]
    assert_like_single_fits(fit_many(DECAY, xs, ys, sigma=sigmas), singles)


def test_a_failing_curve_gets_its_reason_and_stops_nothing():
    rows = curves()
    rows[0], rows[7, 2:], rows[9] = np.nan, np.nan, (-1.0) ** np.arange(60)
    batch = fit_many(DECAY, X, rows)
    assert np.flatnonzero(~batch.converged).tolist() == [0, 7, 9]
    assert "too few" in batch.notes[7] and batch.notes[9]
    assert batch.table.loc[[0, 7, 9], "tau"].isna().all()
    assert batch.fit(1).params["tau"] == pytest.approx(batch.params["tau"][1])
    assert "37 of 40" in repr(batch)
    with pytest.raises(InputError, match="too few"):
        batch.fit(7)


@pytest.mark.parametrize("shared", [["tau"], ["tau", "c"], ["c"], ["a", "tau", "c"]])
@pytest.mark.parametrize("count", [4, 14])
def test_a_global_fit_has_the_errors_of_one_large_fit(shared, count):
    same = {
        name: value for name, value in {"a": 3.0, "tau": 2.0, "c": 0.5}.items() if name in shared
    }
    rows = np.broadcast_to(curves(count=count, noise=0, **same), (count, 60))
    rows = np.random.default_rng(0).normal(rows, 0.03)
    batch = fit_many(DECAY, X, rows, shared=shared)
    sizes = [1 if name in shared else count for name in batch.params]

    def everything(_, *flat):
        a, tau, c = (part[:, None] for part in np.split(np.array(flat), np.cumsum(sizes)[:-1]))
        return np.broadcast_to(a * np.exp(-X / tau) + c, rows.shape).ravel()

    ours, errors = (
        np.concatenate([v[:n] for v, n in zip(part.values(), sizes, strict=True)])
        for part in (batch.params, batch.stderr)
    )
    values, covariance = curve_fit(everything, None, rows.ravel(), ours * 1.02)
    np.testing.assert_allclose(ours, values, rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(errors, np.sqrt(covariance.diagonal()), rtol=1e-4)


def test_sharing_determines_what_no_single_curve_can():
    xs = [np.array([i, i + 1.5]) for i in range(8)]
    ys = [(i + 1) * np.exp(-x / 3) + 2 for i, x in enumerate(xs)]
    batch = fit_many(DECAY, xs, ys, shared=["tau"], fixed={"c": 2})
    np.testing.assert_allclose(batch.params["a"], np.arange(1, 9))


def test_threads_and_a_dask_cluster_give_the_same_table():
    distributed = pytest.importorskip("distributed")
    rows = curves(count=1200)
    alone = fit_many(DECAY, X, rows).table
    with ThreadPoolExecutor(2) as pool:
        assert fit_many(DECAY, X, rows, executor=pool).table.equals(alone)
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        remote = fit_many(DECAY, X, rows, executor=client.get_executor()).table
    np.testing.assert_allclose(remote[["a", "tau", "c"]], alone[["a", "tau", "c"]], rtol=1e-9)


def test_curves_from_columns_groups_and_files():
    table = read_table(b"t,u,v,who\n1,2,3,A\n2,4,6,A\n3,6,9,A\n1,5,1,B\n2,10,2,B\n3,15,3,B\n")
    selection = Selection(variables={"x": "t"}, y="u")
    grouped = fit_many("k*x", curves_by_group(table, selection, "who"))
    assert grouped.labels == ["A", "B"] and grouped.params["k"] == pytest.approx([2, 5])
    assert grouped.data(1).rows.tolist() == [5, 6, 7]
    assert list(parameter_figure(grouped, "k").data[0]["x"]) == ["A", "B"]
    columns = fit_many("k*x", curves_by_column(table, selection, ["u", "v", "who"]))
    assert columns.params["k"][:2] == pytest.approx([3.5, 2]) and "text column" in columns.notes[2]
    assert len(columns.figure(panels=True).layout["annotations"]) == 3
    other = read_table(b"t,w\n1,2\n2,3\n3,4\n")
    files = fit_many("k*x", curves_by_table({"one": table, "two": other}, selection))
    assert files.converged.tolist() == [True, False]


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (np.ones(60), {}, "each row"),
        (np.ones((3, 59)), {}, "lengths differ"),
        (np.ones((3, 60)), {"shared": ["q"]}, "cannot be shared"),
        (np.ones((3, 60)), {"labels": ["one"]}, "labels"),
    ],
)
def test_bad_input_names_its_cause(rows, options, words):
    with pytest.raises(InputError, match=words):
        fit_many(DECAY, X, rows, **options)


@pytest.mark.parametrize("offset", [2000, 1e4, 1e5])
def test_a_global_fit_does_not_depend_on_an_offset_in_x(offset):
    rows = np.random.default_rng(0).normal([2.5 * (X - 5) ** 2, 2.5 * (X - 4) ** 2], 0.5)
    near, far = (fit_many("a + b*x + c*x^2", X + by, rows, shared=["c"]) for by in (0, offset))
    assert far.params["c"] == pytest.approx(near.params["c"], rel=1e-5)
    assert far.stderr["c"] == pytest.approx(near.stderr["c"], rel=1e-4)


def test_parallel_lines_against_unix_time():
    rows = np.random.default_rng(0).normal([2 * X, 2 * X + 3], 0.5)
    near, far = (fit_many("a + b*x", X + by, rows, shared=["b"]) for by in (0, 1.7e9))
    assert far.params["b"] == pytest.approx(near.params["b"], rel=1e-5)
    assert far.stderr["b"] == pytest.approx(near.stderr["b"], rel=1e-4)


def test_sharing_what_differs_is_pointed_out():
    codes = [n.code for n in fit_many(DECAY, X, curves(count=5), shared=["tau"]).notices]
    assert "sharing_unlikely" in codes
    fair = fit_many(DECAY, X, curves(count=5, tau=2.0), shared=["tau"], sigma=0.03)
    assert [notice.code for notice in fair.notices] == ["shared_parameters"]
    noise = np.random.default_rng(0).normal(size=(3, 60))
    assert not fit_many(DECAY, X, noise, shared=["tau"]).converged.any()


def test_a_large_batch_keeps_the_warnings_of_single_fits():
    assert all("error bars" in note for note in fit_many(DECAY, X, curves(), sigma=0.003).notes)
    poles = 1 / (X - np.linspace(3.01, 6.02, 20)[:, None])
    assert all("infinity" in note for note in fit_many("a/(x - m)", X, poles).notes)


def test_a_small_second_peak_is_not_lost_in_a_batch():
    rng, formula = np.random.default_rng(1), "a*exp(-(x - m)^2/s^2) + b*exp(-(x - n)^2/u^2)"
    a, m, b, n = (rng.uniform(*ends, (60, 1)) for ends in ((1, 3), (1, 4), (0.3, 1), (6, 9)))
    rows = rng.normal(a * np.exp(-((X - m) ** 2) / 0.2) + b * np.exp(-((X - n) ** 2) / 0.05), 0.1)
    alone = np.array([fit_formula(formula, X, y).rss for y in rows])
    assert not (fit_many(formula, X, rows).rows.rss > 1.2 * alone).any()


def test_widths_keep_the_sign_of_their_start():
    rows = np.random.default_rng(0).normal(
        np.exp(-((X - np.linspace(4, 6, 40)[:, None]) ** 2) / 0.08), 0.1
    )
    batch = fit_many("a*exp(-(x - m)^2/(2*s^2)) + c", X, rows, start={"m": 5, "s": 1})
    assert not (batch.params["s"] < 0).any()


def test_a_missing_point_may_lie_where_the_formula_is_undefined():
    rows = np.outer([1, 2], np.ones(60)) + 3 * np.log(X + (X == 0))
    rows[:, 0] = np.nan
    assert fit_many("a + b*ln(x)", X, rows, shared=["b"]).params["a"] == pytest.approx([1, 2])


def test_labelled_x_rows_and_a_turned_table():
    batch = fit_many("k*x", {"one": X, "two": 2 * X}, {"one": X, "two": X})
    assert batch.params["k"] == pytest.approx([1, 0.5])
    with pytest.raises(InputError, match="each column"):
        fit_many(DECAY, X, curves().T)


@pytest.mark.parametrize("formula", list(RANGES)[:3])
def test_blank_curves_are_not_searched_and_faint_ones_are_not_lost(formula, monkeypatch):
    rng, clean = np.random.default_rng(5), curves(formula, 60, noise=0)
    strength = np.concatenate([np.zeros(30), rng.uniform(0, 1.5, 20), np.full(10, 30)])
    rows = rng.normal(clean * strength[:, None], 1)
    alone = [not fit_formula(formula, X, y).failed for y in rows]
    searches, search = [], BatchJob.fit_alone
    monkeypatch.setattr(BatchJob, "fit_alone", lambda *a: searches.append(a[2]) or search(*a))
    batch = fit_many(formula, X, rows)
    assert batch.converged[alone].all()
    assert sum(row < 30 for row in searches) <= 15
    assert sum("no better than a constant" in note for note in batch.notes[:30]) >= 24
    searches.clear()
    assert fit_many(formula, X, np.zeros((50, 60))).params["a"] == pytest.approx(np.zeros(50))
    assert len(searches) == 1


def test_too_many_curves_are_refused():
    with pytest.raises(InputError, match="limit is 100,000"):
        fit_many(DECAY, X[:5], np.ones((100_001, 5)))


def test_rounding_an_unknown_parameter_names_the_known_ones():
    with pytest.raises(InputError, match="a, tau and c"):
        fit_formula(DECAY, X, curves()[0]).estimate.rounded("zz")
