import numpy as np
import pandas as pd
import pytest

from fitcore import fit_formula
from fitcore.examples import as_csv
from simulations.experiments import DECAY, decays
from tests.pages.driver import open_part, run, start, table, value_in, words


def shown(app):
    rows = pd.DataFrame(table(app, "Curve").values())
    return rows.rename(columns=lambda name: name.removesuffix(" ± standard error"))


def test_the_example_is_grouped_and_fitted_with_no_setting_touched():
    app = run(start("many_curves").button(key="try_example").click())
    rows = shown(app)
    assert rows.iloc[:, 0].tolist() == ["100", "200", "300", "400", "500", "600"]
    assert value_in(rows["tau"][0]) == pytest.approx(4 * 100 ** (1 / 3), rel=0.08)
    assert rows["room"].nunique() > 1
    run(app.multiselect(key="many.shared").select("room"))
    assert shown(app)["room"].nunique() == 1
    assert value_in(shown(app)["room"][0]) == pytest.approx(21, abs=1)
    for tab in ("Plot a parameter", "Do they differ?", "Calculate", "Export"):
        open_part(app, "many.tab", tab)


def test_columns_are_curves_and_a_bad_one_gets_its_reason():
    rows = (f"{t},{2 * t + 1},{3 * t - 1},{'' if t > 1 else 5}" for t in range(1, 9))
    app = start("many_curves", csv="t,first,second,short\n" + "\n".join(rows))
    rows = shown(app)
    assert [value_in(text) for text in rows["a"][:2]] == pytest.approx([2, 3])
    assert rows["a"][2] == "" and rows["Note"][2]
    assert "1 of 3 curves could not be fitted" in words(app.warning)


def test_more_files_are_more_curves():
    app = start("many_curves", csv="t,y\n1,2\n2,4\n3,6\n4,8\n", name="monday.csv")
    run(app.segmented_control(key="data.many.by").set_value("file"))
    run(app.file_uploader[0].upload("tuesday.csv", b"t,y\n1,5\n2,10\n3,15\n4,20\n"))
    assert shown(app).iloc[:, 0].tolist() == ["monday.csv", "tuesday.csv"]
    assert [value_in(text) for text in shown(app)["a"]] == pytest.approx([2, 5])


def test_curves_have_their_own_errors_and_a_blank_one_its_reason():
    rows = (f"{t},{2 * t + 1},0.1,,,{3 * t - 1},0.4" for t in range(1, 9))
    app = start("many_curves", csv="t,A1,A1 SD,A2,A2 SD,A3,A3 SD\n" + "\n".join(rows))
    rows = shown(app)
    assert rows.iloc[:, 0].tolist() == ["A1", "A2", "A3"] and "no values" in rows["Note"][1]
    errors = [float(rows["a"][at].split("± ")[1]) for at in (0, 2)]
    assert errors == pytest.approx([0.1 / 42**0.5, 0.4 / 42**0.5], rel=0.05)
    assert "its own column of errors" in words(app.caption)


def test_the_page_shows_the_errors_that_allow_for_the_noise():
    x, rows, _ = decays(np.random.default_rng(0), "5% of y", 3, 50)
    csv = as_csv({"t": x, "first": rows[0], "second": rows[1], "third": rows[2]})
    app = start("many_curves", csv=csv)
    run(app.text_input(key="many.formula").set_value(DECAY))
    alone = fit_formula(DECAY, x, rows[0]).estimate
    assert alone.noise.allowance and shown(app)["a"][0] == alone.rounded("a")
    assert not any("stderr" in name for name in shown(app))
