"""Figures for print."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

import fitcore
from fitcore import InputError, Style
from fitcore.export.files import file_bytes
from fitcore.export.printing import figure
from fitcore.export.printing.labels import families_for, typed
from tests.export.samples import AWKWARD_NAMES, DECAY, X, decay
from tests.export.tools import tool
from tests.recipes.jobs import RECIPES, replay

FIT = fitcore.fit_formula(DECAY, X, decay())


def drawn(described, **style):
    source, style = described.charts[0].draw(), Style.of(**style)
    traces = [trace.to_plotly_json() for trace in source.data]
    return figure._figure(traces, source.layout.to_plotly_json(), described, style)


def test_sizes_are_in_mm_and_fonts_are_embedded(tmp_path):
    for suffix in ("pdf", "svg", "png"):
        fitcore.save(FIT, tmp_path / f"a.{suffix}", size="85x60", dpi=254)
    pdf = (tmp_path / "a.pdf").read_bytes()
    box = re.search(rb"MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups()
    assert [float(end) * 25.4 / 72 for end in box] == pytest.approx([85, 60])
    assert b"FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf
    assert imread(tmp_path / "a.png").shape[:2] == (600, 850)
    assert 'width="240.9' in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_it_shows_the_data_and_the_curve_within_the_limits():
    main, residuals = drawn(FIT.describe(), x_max=5, y_min="-1").axes
    points, curve = main.lines[:2]
    assert np.array_equal(points.get_xydata(), np.column_stack([X, decay()]))
    assert curve.get_ydata() == pytest.approx(FIT.predict(curve.get_xdata()))
    assert (main.get_xlim()[1], residuals.get_xlim()[1], main.get_ylim()[0]) == (5, 5, -1)
    (alone,) = drawn(FIT.describe().drawn_with(log_y=True), residuals=False, inset="both").axes
    assert alone.get_yscale() == "log"
    assert FIT.estimate.rounded("tau") in alone.artists[0].txt.get_text()


@pytest.mark.parametrize("kind", RECIPES)
def test_every_kind_of_result_is_printed(kind):
    described = replay().outcomes[kind].describe()
    picture = file_bytes(replace(described, style=replace(described.style, dpi=60)), ".png")
    assert imread(io.BytesIO(picture))[..., :3].std() > 0.05


@pytest.mark.parametrize(
    ("label", "text"),
    [
        (r"\tau (\mu s)", "τ (μ s)"),
        ("m^2", r"m$^{\mathregular{2}}$"),
        ("k_{cat} time_ns", r"k$_{\mathregular{cat}}$ time_ns"),
        ("$5 to $6", r"\$5 to \$6"),
        (r"$\nonsense$", r"\$\nonsense\$"),
    ],
)
def test_labels(label, text):
    assert typed(label) == text


@pytest.mark.parametrize("name", [*AWKWARD_NAMES[:-1], "a_1^2 $x$"])
def test_column_names_stay_text(name):
    table = fitcore.table_from_columns({"t": X, name: decay()})
    fit = fitcore.fit_polynomial(
        fitcore.select(table, fitcore.Selection({"x": "t"}, table.names[1]))
    )
    assert drawn(fit.describe()).axes[0].get_ylabel().replace(r"\$", "$") == fit.data.y_axis.label


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_is_set_in_a_font_that_has_it(tmp_path):
    tool("fc-list")
    assert len(families_for("温度")) > 1
    fitcore.save(FIT, tmp_path / "a.pdf", x_label="时间 t_1", title="温度")
    with pytest.raises(InputError, match="No font"):
        fitcore.save(FIT, tmp_path / "a.pdf", title="\U00030000")


@pytest.mark.parametrize(
    "style",
    [{"size": "big"}, {"dpi": 5}, {"marker": "star"}, {"x_min": "low"}, {"curve_colour": "nice"}],
)
def test_a_bad_style_is_refused(style, tmp_path):
    with pytest.raises(InputError):
        fitcore.save(FIT, tmp_path / "a.png", **style)
    assert not list(tmp_path.iterdir())


def test_the_residuals_ticks_hold_for_the_points_above_them():
    data = fitcore.select(
        fitcore.table_from_columns({"x": X, "y": decay()}),
        fitcore.Selection({"x": "x"}, "y", x_range=(4, None)),
    )
    main, residuals = drawn(fitcore.fit_formula(DECAY, data).describe()).axes
    assert main.get_xlim() == residuals.get_xlim() and main.get_xlim()[0] < X.min()


def test_the_break_beside_a_zero_dose_stays_small():
    x = np.repeat([0, 0.1, 1, 10, 100], 3)
    fit = fitcore.fit_formula("a/(1 + x/k)", x, np.random.default_rng(0).normal(9 / (1 + x), 0.2))
    described = fit.describe().drawn_with(log_x=True)
    main, _ = drawn(described).axes
    strokes = [line.get_xydata() for line in main.lines if len(line.get_xdata()) == 1]
    assert len(strokes) == 2 and all(0 < x < 0.1 and y == 0 for ((x, y),) in strokes)
    assert 100 < main.get_xlim()[1] < 300
    for limits in ({"x_min": 0}, {"y_min": 2, "y_max": 2}):
        with pytest.raises(InputError, match="ive"):
            drawn(described, **limits)


def test_two_groups_get_a_legend_and_one_curve_none():
    batch = fitcore.fit_many(DECAY, X, {"A": decay(), "B": 2 * decay()})
    legend = drawn(batch.describe()).axes[0].get_legend()
    assert [text.get_text() for text in legend.texts] == ["A", "B"]
    assert drawn(FIT.describe()).axes[0].get_legend() is None


def test_the_colours_of_a_residual_map_have_a_scale():
    described = replay().outcomes["surface"].describe().chosen({"view": "Residual map"})
    assert drawn(described).axes[-1].get_ylabel() == "Residual"


def test_an_option_that_the_chart_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no 'logx'.*log_y"):
        fitcore.save(FIT, tmp_path / "a.svg", logx=True)


@pytest.mark.parametrize("chart", [0, 1])
def test_without_a_font_chinese_is_refused_wherever_it_stands(chart, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    described = fitcore.fit_many(DECAY, X, {"对照": decay(), "B": 2 * decay()}).describe()
    with pytest.raises(InputError, match="No font on this computer has 对照"):
        file_bytes(replace(described, charts=described.charts[chart:]), ".pdf")


@pytest.mark.parametrize("title", ["温度", "温度 m^2"])
def test_a_letter_that_slips_past_the_choice_of_fonts_is_no_box(title, monkeypatch, tmp_path):
    monkeypatch.setattr("fitcore.export.printing.labels.families_for", lambda _: ["DejaVu Sans"])
    for _ in range(2):
        with pytest.raises(InputError, match="温 cannot be set"):
            fitcore.save(FIT, tmp_path / "a.pdf", title=title)


@pytest.mark.parametrize("seed", range(4))
def test_a_legend_covers_no_point(seed):
    rng = np.random.default_rng(seed)
    rows = {
        f"Treated with drug {at}": rng.normal(np.sin(seed * X / 3 + 2 * at) * X, 0.2 * (1 + seed))
        for at in range(3)
    }
    picture = drawn(fitcore.fit_many("a + b*x + c*x^2", X, rows).describe())
    picture.draw_without_rendering()
    axes = picture.axes[0]
    box = (axes.get_legend() or picture.legends[0]).get_window_extent()
    assert picture.bbox.count_contains(box.corners()) == 4
    for y in rows.values():
        assert not box.count_contains(axes.transData.transform(np.column_stack([X, y])))


def test_a_wave_of_too_many_cycles_to_draw_is_printed(tmp_path):
    x = np.linspace(0, 1000, 20_000)
    fit = fitcore.fit_waveform(x, np.random.default_rng(0).normal(np.sin(7 * x), 0.1), shape="sine")
    fitcore.save(fit, tmp_path / "wave.svg")
    assert fit.figure().data[1].name.startswith("Range of the fit")
    assert (tmp_path / "wave.svg").read_text().count("<use") > 500
