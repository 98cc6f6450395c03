import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitcore.errors import InputError
from fitcore.tables import (
    ROW_NUMBER,
    Computed,
    Errors,
    Filter,
    Selection,
    guess_selection,
    read_table,
    select,
)

TABLE = read_table(
    b"""Title
t (s),U (mV),s,group,day
1,4,0.5,A,2024-01-01
2,9,0,B,2024-01-02
3,OVER,1,A,2024-01-03
4,16,2,A,2024-01-04
5,,1,B,2024-01-05
6,25,4,,2024-01-06
"""
)
PLAIN = Selection({"x": "t"}, "U")


def points(**changes):
    return select(TABLE, replace(PLAIN, **changes))


def test_points_keep_their_rows_and_axes():
    data = points()
    assert (data.rows.tolist(), data.y.tolist()) == ([3, 4, 6, 8], [4, 9, 16, 25])
    assert (data.x_axis.label, data.y_axis.label) == ("t (s)", "U (mV)")
    assert [(g.code, g.rows.tolist()) for g in data.left_out] == [
        ("rows_unreadable", [5]),
        ("rows_missing", [7]),
    ]


@given(st.sets(st.integers(1, 9)), st.sampled_from([None, 2, 3.5]), st.booleans())
def test_each_row_is_used_or_accounted_for_once(excluded, low, filtered):
    filters = [Filter("group", "!=", "B")] * filtered
    data = points(excluded=excluded - {8}, x_range=(low, None), filters=filters)
    assert sorted(np.concatenate([data.rows, *(g.rows for g in data.left_out)])) == list(
        range(3, 9)
    )


@pytest.mark.parametrize(
    ("errors", "sigma", "absolute"),
    [
        (Errors("column", "s"), [0.5, 2, 4], True),
        (Errors("column", "s", absolute=False), [0.5, 2, 4], False),
        (Errors("constant", value=3), [3, 3, 3], True),
        (Errors("percent", value=50), [2, 8, 12.5], True),
        (Errors("sqrt"), [2, 4, 5], True),
        (Errors("weights", "s"), [2**0.5, 0.5**0.5, 0.5], False),
    ],
)
def test_errors(errors, sigma, absolute):
    data = points(errors=errors, excluded=[4])
    assert (data.sigma.tolist(), data.absolute) == (pytest.approx(sigma), absolute)


def test_a_zero_error_matters_only_in_a_wanted_row():
    errors = Errors("column", "s")
    with pytest.raises(InputError, match="zero or negative in row 4"):
        points(errors=errors)
    assert len(points(errors=errors, filters=[Filter("group", "==", "A")])) == 2
    assert len(points(errors=errors, x_range=(3, None))) == 2


@pytest.mark.parametrize(
    ("rule", "x"),
    [
        (Filter("group", "==", ("B", "")), [2, 6]),
        (Filter("s", ">", 0.5), [4, 6]),
        (Filter("s", "<=", "0,5"), [1, 2]),
        (Filter("day", ">=", "2024-01-04"), [4, 6]),
        (Filter(ROW_NUMBER, "!=", (1, 2)), [4, 6]),
    ],
)
def test_filters(rule, x):
    assert points(filters=[rule]).x.tolist() == x


def test_dates_count_from_an_origin_in_a_unit():
    assert points(variables={"x": "day"}).x_axis.label == "day (days since 2024-01-01)"
    data = points(variables={"x": "day"}, time_unit="h", time_origin="2023-12-31 12:00")
    assert (data.x[0], data.x_axis.origin) == (12, "2023-12-31T12:00")


def test_computed_columns_build_on_each_other():
    computed = [Computed("root U (V)", "sqrt(U)"), Computed("z", "`root U` + t")]
    assert points(computed=computed, y="z").y.tolist() == [3, 5, 8, 11]
    assert points(computed=computed, y="root U").y_axis.unit == "V"


def test_a_column_named_by_its_formula_has_no_unit():
    assert points(computed=[Computed("U/s", "U/s")], y="U/s").y_axis.label == "U/s"


def test_several_variables_and_swapping():
    assert list(points(variables={"a": "t", "b": "s"}).variables) == ["a", "b"]
    data = select(TABLE, replace(PLAIN, errors=Errors("constant", value=1)).swapped())
    assert (data.x[0], data.y[0], data.sigma, data.x_sigma[0]) == (4, 1, None, 1)


def test_a_selection_survives_json():
    full = replace(
        PLAIN,
        errors=Errors("percent", value=2),
        filters=[Filter("group", "==", ["A"])],
        computed=[Computed("z", "2t")],
        x_range=(np.float64(1), np.inf),
        excluded=np.array([4, 3]),
    )
    again = Selection.from_dict(json.loads(json.dumps(full.to_dict(), allow_nan=False)))
    assert again == full and hash(again) == hash(full)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y": "group"}, 'group is a text column: row 3 holds "A"'),
        ({"y": "V"}, 'no column "V"'),
        ({"errors": Errors("constant", value=0)}, "above 0"),
        ({"errors": Errors("column")}, "need a column"),
        ({"filters": [Filter("group", "<", "A")]}, "holds text"),
        ({"filters": [Filter("s", "<", "many")]}, "Type a number"),
        ({"filters": [Filter("group", "==", "C")]}, "No rows are left"),
        ({"computed": [Computed("t", "1")]}, "taken"),
        ({"variables": {"x": "day"}, "time_origin": "soon"}, "needs a date"),
        ({"time_unit": "weeks"}, "cannot be counted"),
    ],
)
def test_bad_choices(changes, cause):
    with pytest.raises(InputError, match=cause):
        points(**changes)


@pytest.mark.parametrize(
    "damage",
    [
        {"y": None},
        {"variables": {"x": []}},
        {"errors": 3},
        {"excluded": ["a"]},
        {"computed": [{"name": 1, "formula": 2}]},
        {"filters": [{"column": "s", "comparison": "<", "values": [[]]}]},
    ],
)
def test_a_damaged_saved_selection(damage):
    with pytest.raises(InputError, match=r"not valid|Give "):
        Selection.from_dict(PLAIN.to_dict() | damage)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a,b,c", ("a", "b", None)),
        ("y,c,x", ("x", "y", None)),
        ("ID,dose,response", ("dose", "response", None)),
        ("t,U,error", ("t", "U", "error")),
        ("t,U,dU", ("t", "U", "dU")),
        ("t,U,U_err", ("t", "U", "U_err")),
        ("t,t_err,U", ("t", "U", None)),
        ("t,U (V),SD (%)", ("t", "U", None)),
        ("n,Standard error,c", ("n", "c", None)),
    ],
)
def test_guesses(names, expected):
    chosen = guess_selection(read_table(f"{names}\n1,5,0.1\n2,7,0.3\n3,8,0.2".encode()))
    assert (chosen.x, chosen.y, chosen.errors.column) == expected


def test_one_column_is_fitted_against_the_row_number():
    table = read_table(b"v\n5\n7\n8")
    assert select(table, guess_selection(table)).x.tolist() == [1, 2, 3]


def test_a_blank_column_can_be_computed():
    chosen = Selection({"x": "t"}, "z", computed=(Computed("z", "2*y"),))
    assert select(read_table(b"t,y,z\n1,2,\n2,5,"), chosen).y.tolist() == [4, 10]


def test_a_given_column_guides_the_guess():
    assert guess_selection(TABLE, x="u (mv)").y == "t"


def test_thousands_of_columns_of_one_name():
    table = read_table(b"a," * 2000 + b"a\n" + b"1," * 2000 + b"1\n" + b"2," * 2000 + b"2")
    assert (len(table.names), guess_selection(table).y) == (2001, "a 2")


def test_the_order_of_variables_makes_a_difference():
    assert Selection({"a": "t", "b": "s"}, "U") != Selection({"b": "s", "a": "t"}, "U")


@pytest.mark.parametrize("name", ["U", "u", "U (mV)", 2, "2"])
def test_ways_to_name_a_column(name):
    assert TABLE.own_name(name) == "U"


@pytest.mark.parametrize(
    "change",
    [
        {"excluded": ("a",)},
        {"excluded": "12"},
        {"excluded": (1.5,)},
        {"excluded": (np.nan,)},
        {"excluded": 3},
        {"x_range": (1,)},
        {"x_range": 5},
        {"x_range": ([1], 2)},
        {"variables": "x"},
        {"filters": ["x > 1"]},
        {"computed": None},
        {"errors": "SD"},
        {"bins": "ten"},
        {"trials": [10, 20]},
    ],
)
def test_a_field_of_the_wrong_kind_is_named(change):
    with pytest.raises(InputError, match=f"^{next(iter(change))} is .* Give"):
        replace(PLAIN, **change)


def test_a_swap_leaves_behind_what_told_of_the_old_y():
    for change in ({"noise": "poisson"}, {"trials": 10}, {"bins": 5, "excluded": (1,)}):
        assert replace(PLAIN, **change).swapped() == PLAIN.swapped()
