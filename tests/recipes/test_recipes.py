"""Every job can be saved, reopened, scripted and replayed on new data."""

import pytest

import fitcore
from fitcore import InputError, Report
from fitcore.recipes import Outcome
from fitcore.recipes.script import repeat_script
from tests.recipes.jobs import RECIPES, project, replay, table


def test_every_recipe_is_reopened_as_it_was():
    assert not replay().problems
    for old, new in zip(project(), replay().project, strict=True):
        assert (new.recipe, new.key) == (old.recipe, old.key)
    assert replay().results["files"].labels == ["run0.csv", "run1.csv", "run2.csv"]


def test_every_recipe_runs_on_new_data():
    again = project().replay(table(1), others=[table(2)])
    assert not again.problems and not again.failed
    assert again.results["formula"].params != replay().results["formula"].params
    assert again.results["files"].labels == ["run1.csv", "run2.csv"]
    assert again.as_project().names == project().names


def test_a_range_of_dates_means_the_same_dates_in_a_later_file():
    later = fitcore.table_from_columns(
        {name: table().column(name).values[5:] for name in ("Date", "V")}
    )
    data = fitcore.select(later, RECIPES["polynomial"].selection)
    assert str(data.x_axis.dates(data.x.min()))[:10] == "2024-03-05"


@pytest.mark.parametrize("kind", ["degree", "batch", "forecast"])
def test_a_script_repeats_any_job(kind, monkeypatch):
    monkeypatch.setattr(fitcore, "read_table", lambda *_, read=table(), **__: read)  # noqa: B008
    exec(repeat_script(table(), RECIPES[kind]), names := {})
    assert names["fit"].describe().headlines[0] == replay().results[kind].describe().headlines[0]


def outcome(**report):
    recipe = RECIPES["formula"]
    changed = fitcore.Recipe(recipe.selection, recipe.model, Report(**report))
    return Outcome(table(), changed, replay().results["formula"])


def test_a_quantity_that_cannot_be_worked_out_takes_no_other_with_it():
    asked = outcome(derived="half = tau*ln(2); bad = 1/nothing; 2*half", solve="0.5")
    described, tau = asked.describe(), asked.result.params["tau"]
    (grid,) = (grid for grid in described.grids if grid.key == "derived")
    assert [row[1] for row in grid.rows] == pytest.approx([tau * 0.693147, tau * 1.386294])
    assert sum(notice.code == "not_calculated" for notice in described.notices) == 2
    with pytest.raises(InputError):
        asked.describe(strict=True)


def test_other_intervals_join_the_parameters():
    asked = outcome(level=0.9, intervals=("profile",))
    grid = asked.describe().grids[0]
    assert grid.headers[-2:] == ["Profile from", "Profile to"]
    assert tuple(grid.rows[1][-2:]) == fitcore.profile_intervals(asked.result, 0.9)["tau"]
