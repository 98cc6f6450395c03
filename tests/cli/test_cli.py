"""The command line, used as a user would."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fitcore
from fitcore.cli import main
from tests.export.samples import DECAY, X, decay, decay_csv, failed_fit
from tests.export.tools import in_python

ROOT = Path(__file__).resolve().parents[2]
FIT = f"fit run.csv --formula '{DECAY}'"


def write(name, **columns):
    rows = zip(*(np.asarray(values).astype(str) for values in columns.values()), strict=True)
    Path(name).write_text("\n".join(map(",".join, [columns, *rows])), "utf-8")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line beside run.csv, checks its exit code, and gives its two streams."""
    monkeypatch.chdir(tmp_path)
    Path("run.csv").write_text(decay_csv())

    def run(line, code=0):
        try:
            result = main(shlex.split(line))
        except SystemExit as stop:
            result = stop.code
        streams = capsys.readouterr()
        assert result == code, streams
        return streams

    return run


@pytest.fixture
def ask(cli):
    return lambda line, code=0: json.loads(
        cli(f"{line} --json", code).out, parse_constant=pytest.fail
    )


def test_json_has_the_numbers_of_the_library(ask):
    for line, fit in (
        (FIT, fitcore.fit_formula(DECAY, X, decay())),
        ("fit run.csv --degree 3 --origin", fitcore.fit_polynomial(X, decay(), 3, False)),
        ("fit run.csv --degree 1 --x 2 --y 'Time (s)'", fitcore.fit_polynomial(decay(), X, 1)),
        (f"{FIT} --to ''", fitcore.fit_formula(DECAY, X, decay())),
        (f"{FIT} --errors 0.02", fitcore.fit_formula(DECAY, X, decay(), sigma=0.02)),
        (f"{FIT} --loss huber", fitcore.fit_formula(DECAY, X, decay(), loss="huber")),
        (
            f"{FIT} --from -1e3 --to 5 --exclude 2-3",
            fitcore.fit_formula(DECAY, X[2:20], decay()[2:20]),
        ),
        ("fit run.csv --formula -a*x+b", fitcore.fit_formula("-a*x+b", X, decay())),
        ("fit run.csv --formula a*Time+b", fitcore.fit_formula("a*x+b", X, decay())),
        (
            "fit run.csv --degree 1 --compute L=ln(Voltage) --y L",
            fitcore.fit_polynomial(X, np.log(decay()), 1),
        ),
    ):
        found = ask(line)
        assert (found["params"], found["stderr"], found["rss"]) == (fit.params, fit.stderr, fit.rss)


def test_constraints_and_derived_quantities(ask):
    found = ask(f"{FIT} --start a=2,tau=1/2 --bounds tau=:1.5 --fixed c=1 --derive half=tau*ln(2)")
    assert (found["params"]["tau"], found["params"]["c"], found["stderr"]["c"]) == (1.5, 1, None)
    assert found["tables"]["derived"][0]["Value"] == pytest.approx(1.5 * np.log(2))


def test_several_variables(ask):
    write("plane.csv", T=X, p=np.cos(X), out=2 * X - 3 * np.cos(X))
    for model in ("a*T+b*p", "a*u+b*v --var u=1 --var v=p"):
        assert ask(f"fit plane.csv --formula {model}")["params"] == pytest.approx({"a": 2, "b": -3})
    hinted = ask("fit plane.csv --formula a*x+p --y out")
    assert "column_as_parameter" in [notice["code"] for notice in hinted["notices"]]


def test_dates_filters_and_reading_options(ask):
    lines = [f"{day:02}/01/2024|{'AB'[day % 2]}|{day},500" for day in range(1, 13)]
    Path("eu.txt").write_bytes("\n".join(["Tag|Gruppe|Größe", *lines]).encode("cp1252"))
    reading = "--separator bar --decimal comma --encoding cp1252 --day-first --header-row 1"
    found = ask(
        f"fit eu.txt --degree 1 {reading} --where Gruppe=A --from 2024-01-03 --time-unit days"
    )
    assert found["n"] == 5 and found["params"] == pytest.approx({"c0": 1.5, "c1": 1})


def test_shapes_waves_and_library_models(ask):
    write("ring.csv", t=X, u=5 + 2 * np.cos(2 * X), v=2 * np.sin(2 * X))
    assert ask("fit ring.csv --shape circle --x u --y v")["params"]["r"] == pytest.approx(2)
    assert ask("fit ring.csv --wave --x t --y v")["params"]["f"] == pytest.approx(1 / np.pi)
    implicit = ask("fit ring.csv --equation '(x - h)^2 + y^2 = s' --x u --y v")
    assert implicit["params"] == pytest.approx({"h": 5, "s": 4})
    name = ask("models michaelis")["tables"]["models"][0]["Name"]
    write("enzyme.csv", s=X, v=7 * X / (2 + X))
    assert [*ask(f"fit enzyme.csv --model '{name}'")["params"].values()] == pytest.approx([7, 2])


def test_degree_rank_and_forecast(ask, cli):
    write("cubic.csv", x=X, y=X**3 / 50 - X + decay() - 3 * np.exp(-X / 2))
    assert ask("degree cubic.csv --method kfold")["best_degree"] == 3
    assert ask("degree cubic.csv --tolerance 0.1")["max_error"] < 0.1
    best = cli("rank run.csv --field growth --export python").out
    assert in_python([best], [[X]])[0] == pytest.approx(3 * np.exp(-X / 2) + 1, abs=0.03)
    write("users.csv", day=np.arange(1, 15), active=0.5 * np.arange(1, 15) ** -0.4)
    cli("forecast users.csv --horizon 30 --limits 0:1 --save next.csv")
    last = Path("next.csv").read_text("utf-8-sig").splitlines()[-1].split(",")
    assert [float(cell) for cell in last[:2]] == pytest.approx([30, 0.5 * 30**-0.4], rel=0.02)


def test_batches_by_column_group_and_file(ask):
    model = f"--formula '{DECAY}'"
    write("wide.csv", t=X, A=decay(1), B=decay(3))
    write("long.csv", well=np.repeat([7, 9], 40), t=[*X, *X], v=[*decay(1), *decay(3)])
    for tau in (1, 3):
        Path(f"tau{tau}.csv").write_text(decay_csv(tau))
    for source in ("wide.csv", "long.csv --by well", "tau*.csv"):
        assert ask(f"batch {source} {model}")["params"]["tau"] == pytest.approx([1, 3], rel=0.05)
    assert len(set(ask(f"batch wide.csv {model} --shared a,c")["params"]["a"])) == 1
    partly = ask(f"batch gone.csv tau1.csv {model}", code=1)
    assert (
        partly["params"]["tau"][0] is None and "gone.csv" in partly["tables"]["curves"][0]["note"]
    )


def test_projects_are_kept_replayed_and_applied(ask, cli):
    first = ask(f"{FIT} --project p.fitcore --name decay")
    cli("fit run.csv --degree 2 --project p.fitcore")
    Path("run.csv").unlink()
    again = ask("replay p.fitcore")
    assert again["best"] == "decay" and again["fits"]["decay"]["params"] == first["params"]
    Path("week2.csv").write_text(decay_csv(tau=3))
    applied = ask("replay p.fitcore --data week2.csv --only decay --project q.fitcore")
    assert applied["params"]["tau"] == pytest.approx(3, rel=0.05)
    assert ask("replay q.fitcore --only decay")["params"] == applied["params"]
    write("other.csv", p=X, q=X)
    assert 'no column "Time"' in cli("replay p.fitcore --data other.csv", code=1).out
    assert "--only" in cli("replay p.fitcore --export c", code=2).err


def test_files_and_exports(cli):
    out, err = cli(
        f"{FIT} --export python --digits 3 --report r.html --save r.xlsx --title Décroissance"
    )
    real = np.abs(
        in_python([out], [[X]])[0] - fitcore.fit_formula(DECAY, X, decay()).predict(X)
    ).max()
    assert f"up to {real:.2g} " in err
    assert Path("r.xlsx").exists() and "croissance" in Path("r.html").read_text("utf-8")
    assert "table[9]" in cli(f"{FIT} --lookup 9 --export c").out


def test_a_failed_fit_has_its_own_exit_code(cli, ask, monkeypatch):
    monkeypatch.setattr("fitcore.cli.commands.run", lambda *_: failed_fit())
    assert ask(f"{FIT} --project p.fitcore --save p.csv", code=1)["failed"]
    out, err = cli(f"{FIT} --export c", code=1)
    assert not out and "did not converge" in err
    assert [path.name for path in Path().iterdir()] == ["run.csv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit gone.csv --degree 1", "Cannot open gone.csv"),
        ("fit run.csv", "--formula"),
        ("fit run.csv --formula a*(x", "^"),
        ("fit run.csv --degree 1 --y Volts", "Time and Voltage"),
        ("fit run.csv --degree 1 --fixed c0=0", "needs --formula"),
        ("fit run.csv --degree 1 --exclude 1-999999999", "rows 2 to 41"),
        ("fit run.csv --degree 1 --from 9 --to 1", "No rows"),
        ("fit run.csv --degree 1 --where Time", "needs a test"),
        ("fit run.csv --degree 1 --errors -1", "above 0"),
        ("fit run.csv --degree 1 --save run.csv", "overwritten"),
        ("fit run.csv --degree 1 --project run.csv", "overwritten"),
        ("fit run.csv --degree 1 --report fit.pdf", "fit.html"),
        ("fit run.csv --degree 1 --save no/fit.csv", "does not exist"),
        ("fit run.csv --degree 1 --digits 3", "--export"),
        (f"{FIT} --start tau", "NAME=VALUE"),
        (f"{FIT} --start tau=fast", "Type a number"),
        (f"{FIT} --start k=1", "a, tau and c"),
        (f"{FIT} --bounds tau=1", "LOW:HIGH"),
        (f"{FIT} --start c=2 --fixed c=1 --var q=Time", "does not use"),
        ("fit run.csv --shape circle --export c", "y against x"),
        ("replay run.csv", "not a fitcore project"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(cli, line, message):
    out, err = cli(line, code=2)
    assert not out and message in err
    assert [path.read_text() for path in Path().iterdir()] == [decay_csv()]


def test_help_and_app(cli, monkeypatch):
    assert "exit codes" in cli("").out
    for command in ("app", "fit", "degree", "rank", "models", "forecast", "batch", "replay"):
        assert f"fitcore {command}" in cli(f"{command} --help").out
    calls = []
    monkeypatch.setattr("fitcore.launch.launch", lambda *options: calls.append(options))
    cli("app --port 9000 --no-browser")
    assert calls == [(9000, "localhost", False)]


def test_a_pipe_in_and_an_old_code_page_out():
    code = (
        "import sys; from fitcore.cli import main; main(['fit', '-', '--formula', 'a*x^b']);"
        "sys.exit(bool({'pandas', 'plotly', 'streamlit', 'pyarrow'} & set(sys.modules)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        input="x,温度\n1,2\n2,8.1\n3,18\n4,31.9\n".encode(),
        capture_output=True,
        cwd=ROOT,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        check=True,
    )
    assert "温度" in done.stdout.decode()


def test_the_documented_commands_work(cli):
    Path("run2.csv").write_text(decay_csv(tau=3))
    manual = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    outputs = [cli(line).out for line in re.findall(r"^fitcore (.+)", manual, re.MULTILINE)]
    assert len(outputs) > 5 and all(outputs)
    assert json.loads(outputs[-1])["params"]["tau"] == pytest.approx(3, rel=0.05)


def test_a_guessed_column_of_errors_is_named(cli, ask):
    write("bars.csv", x=X, y=decay(), sigma=0.02 + X / 100)
    assert "sigma is taken as the error" in cli("fit bars.csv --degree 1").out
    plain = fitcore.fit_polynomial(X, decay(), 1)
    assert ask("fit bars.csv --degree 1 --errors none")["params"] == plain.params


def test_values_beyond_the_data_are_marked(cli):
    out = cli(f"{FIT} --at 2,50 --solve 2 --area : --area 0:99 --json")[0]
    notes = {row["Quantity"]: row["Note"] for row in json.loads(out)["tables"]["on_curve"]}
    marked = [name for name, note in notes.items() if note == "extrapolated"]
    assert marked == ["y at 50", "a new measurement at 50", "slope at 50", "area from 0 to 99"]
    assert len(notes) == 9
    assert "shape" in cli("fit run.csv --shape circle --at 1", 2)[1]


def test_a_name_may_begin_with_a_tilde(cli):
    cli(f"{FIT} --save '~fit.csv' --report '~fit.html' --project '~fit.fitcore'")
    assert Path("~fit.csv").exists() and "tau" in cli("replay '~fit.fitcore'")[0]
    assert "~none.csv" in cli("degree '~none.csv'", 2)[1]


def test_a_falling_dose_response_has_its_top_above_its_bottom(cli):
    dose = np.geomspace(0.01, 100, 20)
    y = np.random.default_rng(0).normal(5 + 90 / (1 + dose), 1, (2, 20))
    write("dose.csv", dose=dose, one=y[0], two=y[1])
    for command in ("fit", "batch"):
        out = cli(f"{command} dose.csv --x dose --model 'Four-parameter logistic' --json")[0]
        assert np.all(np.array(json.loads(out)["params"]["top"]) > 90)


def test_a_saved_degree_leaves_out_what_the_choice_left_out(cli):
    y = np.random.default_rng(0).normal(X**2, 0.1)
    y[7] = 900
    write("spike.csv", x=X, y=y)
    assert "Row 9 is a gross outlier" in cli("degree spike.csv --save again.py")[0]
    assert "excluded=(9,)" in Path("again.py").read_text()
    assert "gross outlier, and is" not in cli("degree spike.csv --as-given")[0]


def test_style_takes_switches_and_the_charts_own_options(cli):
    cli(f"{FIT} --style residuals=False --style log-y=yes --project p.fitcore")
    report = fitcore.open_project("p.fitcore").fits[0].recipe.report
    assert (report.style.residuals, report.chart) == (False, (("log_y", True),))
    Path("other.csv").write_text(decay_csv())
    assert "takes one file" in cli("replay p.fitcore --data run.csv other.csv").out


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (f"{FIT} --style cls=1", "no 'cls'"),
        (f"{FIT} --style residuals=perhaps", "yes or no"),
        (f"{FIT} --style log_y=2", "cannot be '2'"),
        (f"{FIT} --export script --digits 3", "--digits needs"),
        (f"{FIT} --export c --lookup 9 --digits 3", "--digits does not"),
        (f"{FIT} --export c --cell B2", "--cell needs"),
        (f"{FIT} --time-unit h", "--time-unit needs"),
        (f"{FIT} --name mine", "--name needs"),
        (f"{FIT} --var x=1 --x 2", "leave out --x"),
        ("fit run.csv --spline --intervals profile", "shows none"),
        ("degree run.csv --folds 3", "--folds needs"),
        ("degree run.csv --tolerance 1 --seed 3", "--seed does not"),
        ("replay p.fitcore --decimal comma", "--decimal needs"),
    ],
)
def test_no_option_is_dropped_without_a_word(cli, line, told):
    assert told in cli(line, 2).err


def test_a_script_repeats_what_was_calculated(cli, capsys):
    printed = cli(f"{FIT} --level 0.8 --derive 'half=tau*ln(2)' --save again.py").out
    exec(Path("again.py").read_text(encoding="utf-8"), {})
    assert capsys.readouterr().out == printed and "half" in printed and "80% from" in printed


@pytest.mark.parametrize(
    "options",
    ["--dilution 10", "--samples ID", "--samples ID --unknown 2", "--dilution DF --unknown 2"],
)
def test_options_for_unknowns_are_refused_where_they_would_change_nothing(cli, options):
    write("run.csv", t=X, y=decay(), ID=X > 3, DF=1 + 0 * X)
    assert "rows with a reading and no x" in cli(f"{FIT} --x t --y y {options}", 2).err
