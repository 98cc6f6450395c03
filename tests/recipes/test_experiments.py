"""Whole experiments as recipes: in projects, scripts, files and the command line."""

import json

import numpy as np
import pytest

import fitcore
from fitcore import Groups, Recipe, Report, Samples, Selection
from fitcore.cli import main
from fitcore.examples import EXAMPLES
from fitcore.export.files import SUFFIXES, file_bytes
from fitcore.recipes import Outcome, run
from fitcore.recipes.script import repeat_script

SETS = tuple((name, tuple(f"{name} {n}" for n in (1, 2, 3))) for name in ("Parent", "Analogue"))


def example(name):
    table = fitcore.read_table(EXAMPLES[name].csv(), f"{name}.csv")
    return table, fitcore.guess_selection(table), fitcore.FormulaModel(EXAMPLES[name].formula)


def described(table, recipe):
    found = Outcome(table, recipe, run(table, recipe)).describe(strict=True)
    assert all(file_bytes(found, suffix) for suffix in SUFFIXES)
    return found, {grid.key: grid for grid in found.grids}


def test_both_layouts_give_one_fit_which_is_saved_and_scripted(monkeypatch):
    wide, selection, model = example("inhibitors")
    cells = np.concatenate([wide.column(name).values for _, own in SETS for name in own])
    columns = {"x": np.tile(wide.column("dose").values, 6), "y": cells}
    long = fitcore.table_from_columns(columns | {"drug": np.repeat(["P", "A"], 24)})
    wanted = Groups("drug", shared=("top",)).run(model, long, Selection({"x": "x"}, "y"))
    recipe = Recipe(selection, model, Report(compare="EC50; h"), Groups("", SETS, ("top",)))
    project = fitcore.open_project(fitcore.Project().with_fit("a", wide, recipe).to_bytes())
    assert project["a"].recipe == recipe
    monkeypatch.setattr(fitcore, "read_table", lambda *_, **__: wide)
    exec(repeat_script(wide, recipe), names := {})
    for batch in (project["a"].result(), names["fit"]):
        assert batch.params["EC50"] == pytest.approx(wanted.params["EC50"], rel=1e-6)
    found, grids = described(wide, recipe)
    assert found.values["comparisons"][0]["p_value"] < 1e-6 and "differences_2" in grids
    figure = found.charts[0].draw(points="Mean ± SEM")
    assert figure.layout.xaxis["type"] == "log" and figure.layout.xaxis["ticktext"][0] == "0"
    zeros = [wide.column(name).values[0] for name in SETS[0][1]]
    assert figure.data[1].error_y["array"][0] == pytest.approx(np.std(zeros, ddof=1) / 3**0.5)


def test_each_group_has_its_quantities_and_a_filtered_one_is_gone():
    table, selection, model = example("oral_dose")
    fewer = Selection(selection.variables, selection.y, filters=[fitcore.Filter("subject", "<", 5)])
    report = Report(landmarks=("maximum",), areas=(("0", "inf"),))
    found, grids = described(table, Recipe(fewer, model, report, Groups("subject")))
    a, ke, ka = found.values["params"].values()
    assert found.complete and [row[0] for row in grids["on_curve"].rows] == list("1234")
    assert [row[9] for row in grids["on_curve"].rows] == pytest.approx(a * (1 / ke - 1 / ka))
    assert grids["derived_summary"].rows[0][2] == pytest.approx(np.mean(np.log(2) / ke))


@pytest.mark.parametrize(
    "job",
    [
        fitcore.PolynomialModel(0),
        fitcore.DegreeModel(4),
        fitcore.ShapeModel(),
        fitcore.SmoothModel(),
    ],
)
def test_any_job_is_done_by_group(job):
    table, selection, _ = example("cooling")
    found, grids = described(table, Recipe(selection, job, groups=Groups("volume")))
    assert found.complete and len(grids["curves"].rows) == 6


@pytest.mark.parametrize(
    ("pasted", "wanted"),
    [
        ("OD\n0.5\n\n0.7", [("Line 2", 1, 0.5), ("Line 3", 1, 0.7)]),
        ("Well 1\t0.5\t\t0.7", [("Well 1", 2, 0.6)]),
        ("a,0.5,0.7; b c 1", [("a", 2, 0.6), ("b c", 1, 1.0)]),
        ("a 0,5 0,7", [("a", 2, 0.6)]),
    ],
)
def test_unknowns_come_from_the_table_and_from_a_paste(pasted, wanted):
    table, selection, model = example("elisa")
    found, grids = described(table, Recipe(selection, model, Report(unknowns=Samples(pasted))))
    rows = grids["unknowns"].rows
    assert [tuple(row[:3]) for row in rows[6:]] == wanted
    assert rows[5][:2] == ["Serum F", 2] and rows[5][6] < 1800 < rows[5][7]
    assert not any("Left out" in notice.message for notice in found.notices)


def test_a_wave_with_a_missing_x_has_no_unknowns():
    x = np.arange(30.0)
    table = fitcore.table_from_columns({"x": np.where(x == 7, np.nan, x), "y": np.sin(x / 2)})
    recipe = Recipe(Selection({"x": "x"}, "y"), fitcore.FormulaModel("a*sin(w*x)"))
    assert "unknowns" not in described(table, recipe)[1]


@pytest.mark.parametrize("logs", [False, True])
def test_a_dose_response_leads_the_tied_models_on_doses(logs):
    dose = np.repeat(np.geomspace(1e-9, 1e-5, 9), 2)
    y = np.random.default_rng(0).normal(100 - 80 / (1 + (1e-7 / dose) ** 1.5), 5)
    best = fitcore.rank_models(np.log10(dose) if logs else dose, y, fields="sigmoid").best
    found = fitcore.derive(best, "EC50")
    assert found.lower < 1e-7 < found.upper and "EC50" in repr(best)


def test_the_command_line_compares_replicates_and_reads_unknowns(tmp_path, capsys):
    def answer(name, command, *options):
        (path := tmp_path / "data.csv").write_bytes(EXAMPLES[name].csv())
        assert (
            main([command, str(path), "--model", "Four-parameter logistic", "--json", *options])
            == 0
        )
        return json.loads(capsys.readouterr().out)

    for command in ("fit", "batch"):
        found = answer(
            "inhibitors", command, "--replicates", "--shared", "top", "--compare", "EC50"
        )
        (row,) = found["tables"]["differences"]
        assert row["Ratio from"] < 4 / 1.5 < row["Ratio to"]
    assert "--replicates" in str(answer("inhibitors", "fit")["notices"])
    rows = answer("elisa", "fit", "--unknown", "Z 1 1.1", "--dilution", "2")["tables"]["unknowns"]
    assert (rows[-1]["Sample"], {row["Dilution"] for row in rows}) == ("Z", {2})


def test_a_polynomials_conditions_hold_in_every_group():
    table, selection, _ = example("cooling")
    fits = (
        Groups("volume").run(fitcore.PolynomialModel(2, through="0, 90"), table, selection).fits()
    )
    assert [fit.predict(0) for fit in fits.values()] == pytest.approx([90] * 6)


def waves_by_run(shape=np.sin):
    rng = np.random.default_rng(0)
    x = np.arange(16.0) + rng.normal(0, 0.06, 16)
    y = np.ravel([rng.normal(size * shape(2 * x), 0.03) for size in (1, 1.2)])
    columns = {"x": np.tile(x, 2), "y": y, "run": np.repeat(["A", "B"], len(x))}
    return fitcore.table_from_columns(columns), Selection({"x": "x"}, "y")


def test_a_start_is_checked_in_every_group_as_in_a_single_fit():
    """The start leads to an alias, which looks like a sound fit."""
    table, selection = waves_by_run()
    start = tuple(fitcore.Constraint(*pair) for pair in {"a": -1, "w": 4.3, "c": 0}.items())

    def fitted(always_search, shared=()):
        model = fitcore.FormulaModel("a*sin(w*x) + c", start, always_search=always_search)
        return run(table, Recipe(selection, model, groups=Groups("run", shared=shared)))

    assert not fitted(False).has_notice("better_minimum")
    (told,) = (notice for notice in fitted(True).notices if notice.code == "better_minimum")
    assert told.remedy.start["w"] == pytest.approx(2, abs=0.01) and "of B" in told.message
    joint = fitted(True, ("w",))
    assert joint.params["w"] == pytest.approx([2, 2], abs=0.01)
    assert joint.has_notice("start_abandoned")


def test_groups_show_their_lack_of_fit_and_their_statistics_above_the_table():
    table, selection = waves_by_run(lambda x: (x / 20) ** 2)
    recipe = Recipe(selection, fitcore.PolynomialModel(1), groups=Groups("run"))
    found = described(table, recipe)[0]
    (told,) = (notice for notice in found.notices if notice.code == "residual_structure")
    assert told.level == "warning" and told.message.startswith("A and B: ")
    x, y = (table.column(name).values.reshape(2, -1) for name in "xy")
    rss = sum(np.polyfit(*pair, 1, full=True)[1][0] for pair in zip(x, y, strict=True))
    lines = {line.label: line.value for line in found.headlines}
    wanted = np.sqrt(rss / y.size), 1 - rss / (y.var(axis=1).sum() * y.shape[1])
    assert (lines["RMSE"], lines["R²"]) == pytest.approx(wanted)
    points = found.charts[0].draw(residual_plot=True, log_y=True).data[0]
    assert points.y == pytest.approx(y[0] - np.polyval(np.polyfit(x[0], y[0], 1), x[0]))
