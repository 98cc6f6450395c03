import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression, linprog, lsq_linear, nnls

from fitcore.solvers.linear.inequalities import (
    farthest_within,
    nearest_within,
    solve_with_inequalities,
)


@pytest.mark.parametrize("seed", range(10))
def test_it_agrees_with_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    r, b = np.triu(rng.normal(size=(6, 6))) + 3 * np.eye(6), rng.normal(size=6) * 10.0**seed
    values, binding = solve_with_inequalities(r, b, np.eye(6), 0.1)
    expected = lsq_linear(r, b, (0.1, np.inf), method="bvls").x
    assert values == pytest.approx(expected, abs=1e-10 * 10.0**seed)
    assert np.array_equal(binding, np.isclose(expected, 0.1))


def test_it_gives_the_isotonic_regression():
    y = np.random.default_rng(0).normal(np.arange(40) / 10)
    values, _ = solve_with_inequalities(np.eye(40), y, np.diff(np.eye(40), axis=0))
    assert values == pytest.approx(isotonic_regression(y).x)


def test_constraints_that_contradict_have_no_answer():
    rows = np.array([[1.0, 0], [-1, 0]])
    assert solve_with_inequalities(np.eye(2), np.ones(2), rows, np.array([2.0, -1])) is None


@given(seed=st.integers(0, 999), size=st.integers(1, 4))
def test_corners_agree_with_linear_programming(seed, size):
    rng = np.random.default_rng(seed)
    normals = np.vstack([rng.normal(size=(20, size)), np.eye(size), -np.eye(size)])
    gaps, aim = rng.uniform(0.1, 2, len(normals)), rng.normal(size=size)
    corner = farthest_within(gaps, normals, aim, np.zeros(size))
    best = -linprog(-aim, -normals, gaps, bounds=(None, None)).fun
    assert corner @ aim == pytest.approx(best, abs=1e-3)
    assert nearest_within(-gaps, normals, np.zeros(size)) is None


@given(seed=st.integers(0, 999))
def test_the_nearest_point_heeds_walls_that_are_far_from_the_origin(seed):
    rng = np.random.default_rng(seed)
    behind = np.column_stack([np.ones(2000), rng.uniform(-0.1, 0.1, 2000)])
    gaps, normals = np.append(rng.uniform(1, 2, 2000), [5, 3]), np.vstack([behind, -np.eye(2)])
    assert nearest_within(gaps, normals, rng.uniform(6, 9, 2)) == pytest.approx([5, 3])


@given(seed=st.integers(0, 999), size=st.integers(1, 5), count=st.sampled_from([3, 40, 2000]))
def test_the_nearest_point_meets_the_karush_kuhn_tucker_conditions(seed, size, count):
    rng = np.random.default_rng(seed)
    normals, gaps = rng.normal(size=(count, size)), rng.uniform(0.1, 2, count)
    target = rng.normal(0, 10, size)
    point = nearest_within(gaps, normals, target)
    room = gaps + normals @ point
    assert room.min() > -1e-11
    walls = np.vstack([normals[room < 1e-11], np.zeros(size)])
    assert nnls(walls.T, point - target)[1] < 1e-10
    assert solve_with_inequalities(np.eye(size), target, normals, -gaps)[0] == pytest.approx(point)
