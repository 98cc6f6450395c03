import pytest

from fitcore.examples import as_csv, generate
from tests.pages.driver import go_to, open_part, parameters, run, start, table, words

CUBIC = as_csv(generate("x^3 - 2*x + 1", -2, 2, 120, noise=0.1, seed=1))


def test_every_method_finds_the_cubic():
    app = start("degree_selection", csv=CUBIC)
    assert app.selectbox(key="degree.method").value == "holdout"
    assert all(title in words(app.caption) for title in ("Too low", "Chosen: degree 3", "Too high"))
    for method in ("holdout", "kfold", "loo", "tail", "bic"):
        run(app.selectbox(key="degree.method").set_value(method))
        assert app.subheader[0].value == "Recommended degree: 3", method
    assert parameters(app)["c3"] == pytest.approx(1, abs=0.05)
    assert len(table(open_part(app, "degree.tab", "Every degree"), "Degree")) == 16


def test_one_click_takes_the_degree_to_the_polynomial_page():
    app = start("degree_selection", csv=CUBIC)
    refit = parameters(app)
    run(app.button(key="open_degree").click())
    assert app.title[0].value == "Polynomial"
    assert parameters(app) == refit


@pytest.mark.parametrize(
    ("csv", "cause"),
    [("x,y\n1,2\n2,3\n3,5\n", "at least 4 points"), ("x,y\n1,2\n1,3\n1,5\n1,6\n1,7\n", "constant")],
)
def test_data_that_cannot_choose_a_degree_say_why(csv, cause):
    app = start("degree_selection", csv=csv)
    run(app.selectbox(key="data.x").set_value("x"))
    assert cause in words(app.error)


def test_a_ridge_fit_takes_no_outlier_setting_to_the_polynomial_page():
    app = start("polynomial", csv=CUBIC)
    run(app.selectbox(key="data.loss").set_value("huber"))
    go_to(app, "degree_selection")
    chosen = parameters(run(app.segmented_control(key="degree.cure").set_value("ridge")))
    run(app.button(key="open_degree").click())
    assert not app.error and parameters(app) == chosen


def test_an_outlier_stays_out_on_the_polynomial_page():
    lines = CUBIC.splitlines() if isinstance(CUBIC, str) else CUBIC.decode().splitlines()
    lines[40] = lines[40].split(",")[0] + ",500"
    app = start("degree_selection", csv="\n".join(lines))
    assert app.subheader[0].value == "Recommended degree: 3"
    assert "Row 41 is a gross outlier" in words(app.warning)
    refit = parameters(app)
    run(app.button(key="open_degree").click())
    assert parameters(app) == refit
