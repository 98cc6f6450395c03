"""Projects: the same numbers on reopening, and a clear refusal of anything damaged."""

import io
import json
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitcore
from fitcore import InputError, Project, open_project
from fitcore.project import file as project_file
from fitcore.recipes import (
    MODEL_KINDS,
    Constraint,
    FormulaModel,
    PolynomialModel,
    Recipe,
    ShapeModel,
    WaveformModel,
    run,
)
from fitcore.tables import Computed, Errors, Filter, Selection, table_from_columns
from tests.export.samples import DECAY, X, decay, decay_table, recipe

VERSION_1 = Path(__file__).with_name("version1.fitcore")


def mixed_table():
    lines = ["Day;Lap;Dose (mg);Share;Group;Error"]
    for at, (x, y) in enumerate(zip(X, decay(), strict=True)):
        share = "broken" if at == 9 else f"{20 * y:.3f}%"
        day = np.datetime64("2024-02-01") + np.timedelta64(3 * at, "D")
        lines.append(f"{day};{at}:30:00;{x:.4f};{share};{['甲', '=b', ''][at % 3]};0.004")
    return fitcore.read_table("\n".join(lines).encode(), "mixed.csv")


@cache
def sample():
    table = mixed_table()
    points = Selection({"x": "Dose"}, "Share", Errors("column", "Error"), excluded=(4,))
    prepared = Selection(
        {"t": "Day"},
        "Log",
        x_errors=Errors("constant", value=0.1),
        time_unit="days",
        filters=(Filter("Group", "!=", ("=b",)), Filter("Dose", "<", (9.0,))),
        computed=(Computed("Log", "ln(Share)"),),
        x_range=(2, None),
    )
    ring = table_from_columns({"t": X, "u": 5 + 2 * np.cos(X), "v": 2 * np.sin(X) + decay() / 99})
    constraints = (Constraint("tau", None, 0, np.inf), Constraint("c", 0.2, fixed=True))
    return (
        Project()
        .with_fit("decay", table, Recipe(points, FormulaModel(DECAY, constraints)))
        .with_fit("<b>cubic", table, Recipe(points, PolynomialModel(3, loss="huber")))
        .with_fit("dated", table, Recipe(prepared, FormulaModel("a*t^2 + b*t + c")))
        .with_fit("other file", decay_table(), recipe())
        .with_fit("circle", ring, Recipe(Selection({"x": "u"}, "v"), ShapeModel()))
        .with_fit("wave", ring, Recipe(Selection({"x": "t"}, "v"), WaveformModel("sine")))
    )


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edited(path, value, content=None):
    """The sample's file with one entry of its document replaced."""
    parts = members(content or sample().to_bytes())
    inner = document = json.loads(parts["project.json"])
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return zipped(parts | {"project.json": json.dumps(document)})


def test_reopening_gives_the_same_table_recipes_and_numbers(tmp_path):
    sample().save(tmp_path / "a.fitcore")
    opened = open_project(tmp_path / "a.fitcore")
    assert {saved.recipe.model.kind for saved in opened.fits} < MODEL_KINDS.keys()
    assert opened.fits[0].table is opened.fits[1].table
    for old, new in zip(sample().fits, opened.fits, strict=True):
        assert (new.name, new.recipe, new.table.digest) == (old.name, old.recipe, old.table.digest)
        assert set(new.table.notices) == set(old.table.notices)
        result = new.result()
        assert (result.params, result.rss) == (old.record.params, old.record.rss)
        assert result.notices == old.record.notices


def test_a_version_1_file_opens_whole():
    project = open_project(VERSION_1)
    replay = project.replay()
    assert list(replay.results) == project.names
    assert len(project.fits) == 6
    for saved in project.fits:
        result = replay.results[saved.name]
        assert result.params == pytest.approx(saved.record.params, rel=1e-5)
        assert result.stderr == pytest.approx(saved.record.stderr, rel=1e-3, nan_ok=True)
        assert not result.has_notice("differs_from_saved")
    assert replay.results["other file"].params["tau"] == pytest.approx(2, abs=0.05)


def test_the_saved_minimum_wins_over_a_later_search():
    table = table_from_columns(
        {"Time": X, "Voltage": np.exp(-((X - 2) ** 2)) + 1.3 * np.exp(-((X - 8) ** 2))}
    )
    plan = recipe("a*exp(-(x - m)^2)")
    smaller = fitcore.fit_formula(
        plan.model.formula, X, table.column("Voltage").values, start={"a": 1, "m": 2}
    )
    assert run(table, plan).params["m"] == pytest.approx(8, abs=0.01)
    again = open_project(Project().with_fit("a", table, plan, smaller).to_bytes())["a"].result()
    assert again.params == pytest.approx(smaller.params, rel=1e-7)
    assert again.has_notice("better_minimum")


def test_numbers_that_cannot_be_had_again_are_flagged():
    result = open_project(edited(("fits", 1, "result", "params", "c0"), 77.0)).fits[1].result()
    assert any(n.code == "differs_from_saved" and "c0 = 77" in n.message for n in result.notices)


def test_absurd_saved_values_are_no_start():
    result = open_project(edited(("fits", 5, "result", "params", "c"), 1e308)).fits[5].result()
    assert result.params == sample().fits[5].record.params


def test_a_fit_that_no_longer_runs_keeps_its_values_and_stops_nothing():
    replay = open_project(edited(("fits", 3, "model", "formula"), "a*(")).replay()
    assert list(replay.problems) == ["other file"] and len(replay.results) == 5
    assert f"{sample().fits[3].record.params['tau']:.6g}" in repr(replay)


def test_next_weeks_file():
    project = Project().with_fit("decay", decay_table(), recipe(excluded=(2, 3), x_range=(None, 9)))
    week = decay_table("week2.csv", tau=3, seed=5, header="Time (ms),Voltage (V)")
    replay = project.replay(week)
    result = replay.results["decay"]
    assert result.params == run(week, recipe(x_range=(None, 9))).params
    assert result.has_notice("exclusions_dropped") and result.has_notice("unit_changed")
    both = project.joined(replay.as_project())
    assert both.names == ["decay", "decay (2)"] and both.fits[1].result().params == result.params
    assert 'no column "Time"' in project.replay(decay_table(header="a,b")).problems["decay"]


def test_names():
    project = sample()
    assert project.joined(open_project(project.to_bytes())).names == project.names
    assert project.renamed("decay", "new").without("dated").names[:3] == [
        "new",
        "<b>cubic",
        "other file",
    ]
    for name, message in (("dated", "already"), (" ", "needs a name"), ("n" * 999, "needs a name")):
        with pytest.raises(InputError, match=message):
            project.renamed("decay", name)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("version",), 3, "newer fitcore"),
        (("fits", 0, "kind"), "os.system", "newer fitcore"),
        (("format",), "other", "not a fitcore project"),
        (("version",), "1", "damaged"),
        (("fits", 0, "table"), -1, "table is missing"),
        (("fits", 1, "model", "degree"), True, "model.degree"),
        (("fits", 1, "model", "__class__"), 1, "unknown entry"),
        (("fits", 0, "name"), "\ud800", "damaged"),
        (("fits", 0, "selection", "excluded"), [10**30], "excluded"),
        (("fits", 0, "selection", "errors", "kind"), "x", "damaged"),
        (("fits", 0, "name"), "dated", "damaged"),
        (("tables", 0, "columns", 4, "texts"), [], "texts"),
        (("tables", 0, "unreadable", 0, "rows"), [], "unreadable"),
    ],
)
def test_a_wrong_entry_is_named(path, value, message):
    with pytest.raises(InputError, match=message):
        open_project(edited(path, value))


def test_other_damage():
    whole = sample().to_bytes()
    parts = members(whole)
    for content, message in (
        (b"", "not a fitcore project"),
        (b"x,y\n1,2\n", "not a fitcore project"),
        (zipped({"xl/workbook.xml": ""}), "not a fitcore project"),
        (whole[:-30], "cut short"),
        (zipped(parts | {"tables/0/2": parts["tables/0/2"][:-8]}), "wrong length"),
        (zipped({"project.json": parts["project.json"]}), "missing"),
        (zipped({"project.json": "[" * 10**6}), "damaged"),
        (zipped(parts, zipfile.ZIP_BZIP2), "unknown method"),
    ):
        with pytest.raises(InputError, match=message):
            open_project(content)


def test_limits_hold_for_opening_and_keeping(monkeypatch):
    content = sample().to_bytes()
    with monkeypatch.context() as smaller:
        smaller.setattr("fitcore.project.project.MAX_DATA_BYTES", 800)
        with pytest.raises(InputError, match="100 cells"):
            Project().with_fit("a", decay_table(), recipe())
    monkeypatch.setattr(project_file, "MAX_JSON_BYTES", 1000)
    for attempt in (lambda: open_project(content), sample().to_bytes):
        with pytest.raises(InputError, match="limit"):
            attempt()


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(place, change):
    whole = VERSION_1.read_bytes()
    content = bytearray(whole)
    content[place % len(content)] ^= change
    with suppress(InputError):
        assert open_project(bytes(content)).to_bytes() == open_project(whole).to_bytes()


def paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths(value[key], (*path, key))


STRANGE = [
    None,
    True,
    -1,
    0,
    3,
    1e308,
    -0.5,
    "nan",
    "-inf",
    "",
    "x",
    "Day",
    "Group",
    "text",
    "date",
    [],
    [None, None],
    [1],
    {},
    {"x": "Lap"},
]


@given(st.data())
def test_any_edit_gives_a_project_or_a_clear_refusal(data):
    content = sample().to_bytes()
    places = list(paths(json.loads(members(content)["project.json"])))
    content = edited(data.draw(st.sampled_from(places)), data.draw(st.sampled_from(STRANGE)))
    with suppress(InputError):
        project = open_project(content)
        replay = project.replay()
        assert {*replay.results, *replay.problems} == set(project.names)
        assert repr(replay).startswith("Project")


def test_version_1_errors_from_the_measured_y_show_what_they_saved():
    results = open_project(VERSION_1.with_name("version1_errors.fitcore")).replay().results
    saved = {
        "root": (5.4461478067656754, 3.4463321837827414, 4.270145609821068),
        "percent": (3.7124479124424754, 3.8019362661837386, 4.368355312705915),
        "plain": (6.768038268226837, 3.459802516914822, 4.071183209304764),
    }
    for name, fit in results.items():
        assert (fit.params["c"], *fit.estimate.intervals()["tau"]) == pytest.approx(saved[name])
        assert not fit.has_notice("differs_from_saved")


def test_version_2_opens_with_every_kind_of_job_and_the_values_that_it_saved():
    replay = open_project(VERSION_1.with_name("version2.fitcore")).replay()
    assert not replay.problems and len({saved.recipe.model.kind for saved in replay.project}) == 15
    assert not any(result.has_notice("differs_from_saved") for result in replay.results.values())
    assert replay.results["formula"].params["tau"] == pytest.approx(2, rel=0.02)
    formula = next(saved.recipe for saved in replay.project if saved.name == "formula")
    assert (formula.report.style.title, formula.selection.excluded) == ("Mine", (7,))
    assert replay.results["grouped"].shared == ("tau",)
