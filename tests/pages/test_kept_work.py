"""No step loses work, drops a setting or reads a box in secret."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitcore
from fitcore.recipes import PolynomialModel, Recipe
from fitcore.results.description import STDERR, Grid
from fitcore.tables import ReadOptions, Selection
from fitcore.tables.selection.typed import read_number
from pages.parts import history, result_view
from pages.parts.corrections import Correction, corrected
from pages.parts.frame import Halted
from pages.parts.grids import _as_read
from pages.parts.history import History, Step
from pages.parts.typed_boxes import as_typed
from tests.pages.driver import go_to, open_part, parameters, run, start, table, words
from tests.tables.formats.test_workbooks import workbook

LOG = "t,U,w\n1,2.1,1\n2,OVER,2\n3,6.2,1\n4,7.9,4\n5,10.3,1\n6,11.8,2\n"


def click(app, key):
    return run(app.button(key=key).click())


def choose(app, key, value):
    return run(app.selectbox(key=key).set_value(value))


def typed(app, key, text):
    return run(app.text_input(key=key).set_value(text))


def test_weights_and_the_range_come_back_after_two_swaps():
    app = go_to(start(csv=LOG), "polynomial")
    choose(choose(app, "data.scatter", "weights"), "data.errors.column", "w")
    before = parameters(typed(app, "data.range.high.t", "5"))
    assert "wait until you swap" in words(click(go_to(app, "data"), "swap").caption)
    assert parameters(go_to(click(app, "swap"), "polynomial")) == before


def test_a_reload_says_what_it_kept_and_what_it_could_not():
    app = go_to(start(csv=LOG), "polynomial")
    choose(choose(app, "data.scatter", "column"), "data.errors.column", "w")
    typed(app, "data.range.high.t", "5")
    run(go_to(app, "data").file_uploader[0].upload("new.csv", b"t,U\n1,1\n2,2\n3,3\n9,0\n"))
    said = words(app.caption)
    assert "last table: the fit range. Not kept, as this table differs: the errors." in said
    assert parameters(go_to(app, "polynomial"))["c1"] == 1
    assert parameters(go_to(click(go_to(app, "data"), "afresh"), "polynomial"))["c1"] < 0


def test_an_edit_that_is_not_yet_used_is_pointed_out_on_every_page():
    app = open_part(start(), "source.way", "Paste")
    app.text_area(key="paste.text").set_value("x,y\n1,2\n2,4\n3,6.5")
    assert not click(app, "paste.go").warning
    run(app.text_area(key="paste.text").set_value("x,y\n1,2\n2,4\n3,6"))
    assert "not used yet" in words(app.warning)
    assert "not used yet" in words(go_to(app, "polynomial").warning)


def test_a_wrong_decimal_mark_can_be_taken_back():
    app = start(csv="x;y\n0.5;1.25\n1.5;2.75\n2.5;4.5\n")
    choose(choose(app, "data.read.decimal", "Comma"), "data.read.decimal", "Detect")
    assert not app.error and app.dataframe[0].value.iloc[0].tolist() == [2, 0.5, 1.25]


def test_a_corrected_cell_is_read_and_named_in_a_saved_project():
    read = fitcore.read_table(LOG.encode())
    fixed = corrected(read, [Correction(3, "U", "number", 4.0), Correction(99, "U", "number", 1)])
    project = fitcore.Project().with_fit(
        "a", fixed, Recipe(Selection({"x": "t"}, "U"), PolynomialModel(1))
    )
    saved = fitcore.open_project(project.to_bytes())["a"].table
    assert saved.column("U").values[1] == 4 and np.isnan(read.column("U").values[1])
    assert [str(notice) for notice in saved.notices] == ["Corrected by hand: U in row 3."]


def test_forgetting_leaves_nothing_to_undo():
    app = start(csv=LOG)
    assert not app.button(key="undo").disabled
    assert click(app, "forget").button(key="undo").disabled


def test_history_lets_go_of_old_tables_but_never_of_the_last_step(monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 2500)
    past = History()
    for size in (1000, 1001, 1002, 1003):
        past = past.after(Step({"file": bytes(size)}, ""))
    assert [len(step.settings["file"]) for step in past.steps] == [1001, 1002, 1003]
    past = past.after(Step({"file": bytes(9000)}, "")).after(Step({}, ""))
    assert len(past.steps) == 2 and past.allows(-1) and not past.allows(1)


def test_a_stopped_bootstrap_is_switched_off_until_it_is_asked_for_again(monkeypatch):
    app, run_job, starts = start("polynomial", csv=LOG), result_view.run_job, []

    def stopped_once(key, label, work):
        starts.extend([label] * (label == "Bootstrap"))
        if starts == [label]:
            raise Halted
        return run_job(key, label, work)

    def ask():
        run(app.button_group(key="data.intervals.polynomial").set_value(["bootstrap"]))
        return "Bootstrap interval" in table(app, "Parameter")["c1"]

    monkeypatch.setattr(result_view, "run_job", stopped_once)
    assert not ask()
    run(app.number_input(key="polynomial.degree").set_value(2))
    assert len(starts) == 1 and ask()


def test_a_project_is_applied_to_the_sheet_that_is_chosen():
    def sheet(slope):
        return [["t", "U"], *([t, slope * t + t % 2] for t in range(6))]

    app = start("polynomial", csv=LOG)
    click(open_part(app, "polynomial.tab", "Export"), "polynomial.keep_it")
    run(go_to(app, "project").file_uploader[0].upload("new.xlsx", workbook(sheet(3), sheet(70))))
    choose(app, "project.other.sheet", "S2")
    assert parameters(open_part(app, "project.fit.0"))["c1"] == pytest.approx(70, abs=0.2)


def test_boxes_say_how_they_were_read():
    rows = "".join(f"2024-03-{day} 09:30;{day},25\n" for day in range(10, 20))
    app = typed(start("custom_function", csv=f"day;y\n{rows}"), "data.range.high.day", "2024-03-15")
    typed(typed(app, "data.constraint.upper.a", "0,500"), "data.constraint.lower.a", "-inf")
    assert "Fitted to the end of 15 March 2024" in words(app.caption)
    assert "Read as min no limit, max 0.5" in words(app.caption)
    assert parameters(app)["a"] == 0.5


def test_the_forecast_and_the_period_say_how_they_were_read():
    rows = "".join(f"{day},{round(2000 / (1 + day) ** 0.5)}\n" for day in range(15))
    app = typed(start("forecast", csv=f"day,users\n{rows}"), "data.forecast.threshold", "10%")
    assert "Read as 200" in words(app.caption)
    assert "Read as 100" in words(typed(app, "data.forecast.low", "5%").caption)
    rows = "".join(f"{t / 50},{np.sin(t / 50 * 8 * np.pi) + t % 3 / 99}\n" for t in range(60))
    app = typed(start("waveforms", csv=f"t (ns),U\n{rows}"), "data.waves.period", "250 ps")
    assert "Read as 0.25 ns" in words(app.caption) and not app.error


@given(st.integers(-(10**7), 10**7), st.integers(-9, 9), st.sampled_from([None, ".", ","]))
def test_a_number_put_into_a_box_is_read_back_under_any_decimal_mark(digits, power, mark):
    value = float(f"{digits}e{power}")
    assert read_number(as_typed(value), "It", None, ReadOptions(decimal=mark)) == value


def test_tables_print_no_nan_or_inf():
    rows = [["a", 1.0, np.inf, -np.inf], ["b", np.inf, np.nan, np.nan]]
    columns = dict(_as_read(Grid("g", "", ["Name", "Value", STDERR, "AICc"], rows)))
    assert [*columns.values()] == [["a", "b"], ["1 ± ∞", "∞"], ["-∞", ""]]


@pytest.mark.parametrize("answer", ["percent", "counts", "correlated", "bins", "trials"])
def test_the_scatter_of_y_waits_while_that_is_x(answer):
    csv = "t,U,n\n1,2,20\n2,5,20\n3,6,20\n4,9,20\n5,10,20\n6,14,20\n7,15,20\n"

    def loaded():
        return choose(choose(start(csv=csv), "data.x", "t"), "data.y", "U")

    plain = parameters(go_to(click(loaded(), "swap"), "polynomial"))
    app = choose(loaded(), "data.scatter", answer)
    if answer == "trials":
        choose(app, "data.trials", "n")
    assert "wait until you swap" in words(click(app, "swap").caption)
    assert app.selectbox(key="data.scatter").value == "auto"
    assert parameters(go_to(app, "polynomial")) == plain
    click(go_to(app, "data"), "swap")
    assert app.selectbox(key="data.scatter").value == answer
    assert "wait until" not in words(app.caption)


def test_every_sheet_keeps_its_settings_when_the_file_is_read_again():
    def book(slope, *more):
        rows = [
            ["t", "U", *more],
            *([t, slope * min(t, 4), *[t % 2] * len(more)] for t in range(9)),
        ]
        return workbook(rows, rows)

    app = start(csv=book(2), name="book.xlsx")
    typed(go_to(app, "polynomial"), "data.range.high.t", "4")
    choose(go_to(app, "data"), "data.sheet", "S2")
    typed(go_to(app, "polynomial"), "data.range.high.t", "")
    run(go_to(app, "data").file_uploader[0].upload("book.xlsx", book(3, "flag")))
    assert app.selectbox(key="data.sheet").value == "S2"
    assert parameters(go_to(app, "polynomial"))["c1"] < 2
    choose(go_to(app, "data"), "data.sheet", "S1")
    assert "Kept from the last table: the fit range" in words(app.caption)
    assert parameters(go_to(app, "polynomial"))["c1"] == pytest.approx(3)
