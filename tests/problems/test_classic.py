from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import elahpc
from elahpc.problems.catalogue import allows, members

TABLE = pd.read_csv(Path(__file__).parents[1] / "data/problems/classic_d10.csv", index_col="number")
A = (0.137, 0.862, 0.419, 0.703, 0.281, 0.947, 0.564, 0.073, 0.658, 0.326)
B = (0.4927, 0.5072, 0.4984, 0.5041, 0.4956, 0.5089, 0.5013, 0.4915, 0.5032, 0.4965)


@pytest.mark.parametrize("number", TABLE.index)
def test_domain_and_values_equal_the_reference(number):
    row = TABLE.loc[number]
    problem = elahpc.problem(members("classic", [number])[0][0], 10)
    np.testing.assert_array_equal(problem.bounds, [[row.low, row.high]] * 10)
    y = problem(row.low + np.array([A, B]) * (row.high - row.low))
    np.testing.assert_allclose(y, [row.at_a, row.at_b], rtol=1e-9)


@pytest.mark.parametrize("dim", [1, 2, 3, 40])
def test_values_are_finite_and_the_same_alone_or_in_a_batch(dim):
    unit = np.random.default_rng(dim).random((500, dim))
    for label in (label for label, _ in members("classic") if allows(label, dim)):
        problem = elahpc.problem(label, dim)
        x = problem.bounds[:, 0] + unit * np.ptp(problem.bounds, axis=1)
        y = problem(x)
        assert np.isfinite(y).all(), label
        assert problem(x[-1]) == pytest.approx(y[-1], rel=1e-8), label


@pytest.mark.parametrize(
    ("name", "point", "value"),
    [
        ("needle_eye", [0, 0, 0], 1),
        ("needle_eye", [0, 1, 2], 0),
        ("csendes", [0, 0.5, 0.5], 0),
        ("zero_sum", [1, 2, -3], 0),
        ("perm_1", [1, 2, 3], 0),
        ("weierstrass", [0, 0, 0], 6 * (2 - 0.5**20)),
    ],
)
def test_special_points(name, point, value):
    assert elahpc.problem(f"classic.{name}", 3)(point) == pytest.approx(value, abs=1e-10)


def test_the_chosen_suite_has_the_published_members_in_order():
    numbers = TABLE.place_in_suite.dropna().sort_values().index
    bbob = [("bbob.f02", 1), ("bbob.f06", 1), ("bbob.f16", 1), ("bbob.f17", 2)]
    assert members("lang2021_suite") == members("classic", numbers) + bbob
