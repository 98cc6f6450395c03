import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitcore import InputError, fit_waveform, read_table
from fitcore.axis import Axis
from fitcore.dataset import make_dataset
from fitcore.formula import evaluate_expression
from fitcore.solvers.search.spectrum import periodogram
from fitcore.tables import guess_selection, select
from simulations.reference import SHARED
from simulations.waveforms import SHAPES, TRIALS, make_trace, study
from tests.reference import needs_shared


def trace(formula, count=600, span=10.0, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, span, count))
    return x, rng.normal(evaluate_expression(formula, {"x": x}), noise)


@pytest.mark.parametrize("trial", TRIALS)
def test_generated_traces_reach_the_noise_floor(trial):
    assert all(reached for reached, _ in study(trial, range(6)))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_shape_is_recognised(shape):
    made = make_trace(shape, 3)
    fit = fit_waveform(made.x, made.y)
    assert fit.shape == fit.candidates[0].shape == shape
    assert fit.frequency == pytest.approx(made.truth["frequency"], rel=5e-3)


@needs_shared
def test_the_oscilloscope_file_is_a_4_ghz_triangle():
    table = read_table(SHARED / "files" / "scope_settings_beside.CSV")
    fit = fit_waveform(select(table, guess_selection(table)))
    assert (fit.shape, fit.frequency) == ("triangle", pytest.approx(4e9, rel=1e-3))
    assert str(fit.measures["frequency"]).endswith(" GHz")


def test_measures_have_units_and_prefixes():
    x, y = trace("800*ramp(2*pi*2.5*x + 0.7, 0.7) + 150", span=4, noise=5)
    data = make_dataset(x, y, axes={"x": Axis("time", "ms")}, y_axis=Axis("signal", "mV"))
    measures = fit_waveform(data).measures
    expected = {
        "amplitude": (0.8, "V", " mV"),
        "frequency": (2500, "Hz", " kHz"),
        "period": (4e-4, "s", " µs"),
        "phase": (np.degrees(0.7), "°", "°"),
        "offset": (0.15, "V", " mV"),
        "symmetry": (70, "%", "%"),
    }
    for name, (value, unit, ending) in expected.items():
        assert measures[name].value == pytest.approx(value, abs=4 * measures[name].stderr)
        assert measures[name].unit == unit
        assert str(measures[name]).endswith(ending)


@pytest.mark.parametrize(
    ("axis", "unit"), [(Axis("t", "days"), "per day"), (Axis("month"), "per unit of month")]
)
def test_only_seconds_give_hertz(axis, unit):
    data = make_dataset(*trace("sin(3*x)"), axes={"x": axis})
    assert fit_waveform(data, shape="sine").measures["frequency"].unit == unit


def test_hard_edges_give_intervals_for_all_that_follows_from_them():
    fit = fit_waveform(*trace("-2*pulse(2*pi*x/1.3 + 1, 0.3)"), "pulse")
    assert fit.params["A"] == pytest.approx(2, rel=0.01)
    for name, truth in (("period", 1.3), ("symmetry", 70), ("phase", np.degrees(1 - np.pi))):
        measure = fit.measures[name]
        assert measure.lower <= truth <= measure.upper < measure.lower + 0.1 * abs(truth)
        assert np.isnan(measure.stderr)
        assert " to " in str(measure)


def test_a_falling_sawtooth():
    measures = fit_waveform(*trace("-2*sawtooth(5*x)")).measures
    assert (measures["amplitude"].value, measures["symmetry"].value) == pytest.approx(
        (2, 0), abs=0.02
    )


@pytest.mark.parametrize("period", [None, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_harmonics_are_counted_even_where_the_fundamental_is_weak(period, seed):
    x, y = trace("0.2*sin(pi*x) + sin(2*pi*x + 1) + 0.4*cos(4*pi*x)", seed=seed)
    fit = fit_waveform(x, y, "harmonics", period=period)
    assert (fit.harmonics, fit.period) == (4, pytest.approx(2, rel=1e-3))
    assert ("f" in fit.estimate.fixed) == bool(period)
    assert fit.validation[3] == pytest.approx(0.05, rel=0.1)
    assert fit_waveform(x, y, harmonics=2, period=period).harmonics == 2


def test_monthly_values_with_a_known_year():
    months = np.arange(96.0)
    y = np.sin(np.pi * months / 6) + 0.5 * np.cos(np.pi * months / 2)
    fit = fit_waveform(months, np.random.default_rng(0).normal(y, 0.05), "harmonics", period=12)
    assert fit.harmonics == 3
    assert not fit.estimate.undetermined


@settings(max_examples=10)
@given(
    shape=st.sampled_from(["triangle", "square", "damped_sine"]),
    power=st.integers(-12, 6),
    start=st.sampled_from([0, 1.7e9]),
)
def test_units_origin_and_order_change_nothing(shape, power, start):
    wave = {"damped_sine": "exp(-x/5)*sin"}.get(shape, shape)
    x, y = trace(f"{wave}(4*x + 1)", 300)
    moved = (x[::-1] + start) * 10.0**power
    plain, other = fit_waveform(x, y, shape), fit_waveform(moved, y[::-1] / 1e5, shape)
    assert other.rss * 1e10 == pytest.approx(plain.rss, rel=1e-4)
    assert other.frequency * 10.0**power == pytest.approx(plain.frequency, rel=1e-3)


@pytest.mark.parametrize("shape", ["triangle", "square"])
def test_a_robust_loss_ignores_spikes(shape):
    x, y = trace(f"{shape}(4*x + 1)", 300)
    y[::23] += 30
    fit = fit_waveform(x, y, loss="tukey")
    assert (fit.shape, fit.params["A"]) == (shape, pytest.approx(1, rel=0.03))
    assert fit.estimate.down_weighted[::23].all()


def test_many_rows_are_compared_on_a_sample_but_all_fitted():
    x, y = trace("square(700*x + 1)", 60_000)
    fit = fit_waveform(x, y)
    assert (fit.shape, fit.estimate.n) == ("square", 60_000)
    assert fit.rmse == pytest.approx(0.05, rel=0.01)


def test_what_does_not_repeat_is_not_passed_off_as_a_wave():
    assert sum(fit_waveform(*trace("0*x", 200, seed=seed)).failed for seed in range(8)) >= 7
    assert fit_waveform(*trace("x^2/50")).has_notice("few_cycles", "not_converged")


@settings(max_examples=20)
@given(cycles=st.floats(3, 100), even=st.booleans(), start=st.sampled_from([0, -5, 1e6]))
def test_the_spectrum_shows_a_sine_at_its_frequency_and_size(cycles, even, start):
    x = start + (np.linspace(0, 1, 2000) if even else trace("x", 2000, 1.0)[0])
    frequencies, heights = periodogram(x, 7 + 2 * np.sin(2 * np.pi * cycles * x)).peaks(1)
    assert frequencies[0] / (2 * np.pi) == pytest.approx(cycles, abs=0.07)
    assert heights[0] == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": "zigzag"}, "no waveform called"),
        ({"period": 0}, "above 0"),
        ({"harmonics": 99}, "from 1 to 25"),
        ({"shape": "sine", "harmonics": 2}, "goes with"),
        ({"y": np.ones(600)}, "constant"),
        ({"x": [1, 2, 3], "y": [1, 2, 1]}, "at least 6"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(InputError, match=cause):
        fit_waveform(**dict(zip("xy", trace("sin(x)"), strict=True)) | options)


@pytest.mark.parametrize("period", [None, 0.5])
def test_many_rows_of_harmonics_reach_the_minimum_of_their_formula(period):
    x, y = trace("0.3 + sin(4*pi*x + 1) + 0.5*cos(8*pi*x) + 0.2*sin(20*pi*x)", 30_000)
    fit = fit_waveform(x + 1000, y, "harmonics", period=period, sigma=0.03 + x / 200)
    plain = fit.curve.refit(fit.data)
    assert fit.harmonics == 5
    assert fit.residuals == pytest.approx(plain.residuals, abs=1e-6)
    errors = plain.solution.covariance.stderr
    assert fit.curve_unit_covariance.stderr == pytest.approx(errors, rel=1e-4)


def test_a_wave_too_faint_for_a_sample_is_found_among_all_the_rows():
    fit = fit_waveform(*trace("0.035*sin(2*pi*31.7*x)", 200_000, noise=1.0))
    assert not fit.failed
    assert fit.frequency == pytest.approx(31.7, abs=4 * fit.stderr["f"])


@pytest.mark.parametrize("wander", [False, True])
def test_many_rows_with_no_wave_take_few_passes(wander):
    y, calls = np.random.default_rng(0).normal(size=100_000), []
    fit = fit_waveform(np.arange(len(y)), y.cumsum() if wander else y, progress=calls.append)
    assert fit.failed or fit.has_notice("few_cycles", "residual_structure")
    assert sum(share > 2 / 3 for share in calls) < 100


def test_measures_follow_the_chosen_level():
    fit = fit_waveform(*trace("sin(3*x)"), "sine")
    shown = fit.describe(0.68).values["measures"]["frequency"]
    assert (shown["lower"], shown["upper"]) == pytest.approx(fit.estimate.intervals(0.68)["f"])
    assert fit.measures["frequency"].upper == pytest.approx(fit.estimate.intervals(0.95)["f"][1])


def test_the_intervals_of_hard_edges_follow_the_chosen_level():
    fit = fit_waveform(*trace("square(3*x)", noise=0.8), "square")
    widths = []
    for level in (0.5, 0.95, 0.999):
        shown = fit.describe(level).values["measures"]["frequency"]
        assert (shown["lower"], shown["upper"]) == pytest.approx(fit.estimate.intervals(level)["f"])
        widths.append(shown["upper"] - shown["lower"])
    assert widths[0] < widths[1] < widths[2]
