"""Which constraint binds, and whether objectives conflict."""

import numpy as np
import pandas as pd
import pytest

import elahpc

X = np.random.default_rng(0).random((150, 2))
BOWL = np.sum((X - 0.4) ** 2, axis=1)


def binding(y=BOWL, **arguments):
    return elahpc.explain(X, y, **arguments).loc["constraint_binds"]


def test_only_the_constraint_that_holds_the_best_point_back_is_named():
    limits = pd.DataFrame({"looser": 0.55 - X[:, 0], "tight": 1e6 * (0.7 - X[:, 0]), "idle": X[:, 1] - 0.6})
    answer, evidence = binding(constraints=limits)
    assert answer == "yes" and evidence.startswith("tight binds")
    assert f"costs {0.3**2 / BOWL.std():.2f} standard deviations" in evidence


def test_one_variable_at_a_time_is_not_advised_along_the_edge_of_a_constraint():
    for limit, is_advised in (1.2, False), (0.2, True):
        rules = elahpc.explain(X, BOWL, constraints=limit - X.sum(axis=1)).attrs["rules_of_thumb"]
        assert any(rule.startswith("Separable") for rule in rules) == is_advised


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"constraints": X[:, 0] - 0.5}, "no"),
        ({"constraints": np.abs(X[:, 0] - 0.4) ** 2 - 0.1**2}, "no"),
        ({"constraints": X[:, 0] - 2}, "no"),
        ({"constraints": X[:, 0] < 0.7}, "yes"),
        ({"constraints": np.maximum(0.7 - X[:, 0], 0)}, "yes"),
        ({"equalities": X.sum(axis=1) - 1.3}, "yes"),
        ({"equalities": X.sum(axis=1) - 0.8}, "no"),
        ({"constraints": X[:, 0] + 1}, "unknown"),
    ],
)
def test_it_binds_where_the_best_point_breaks_it(arguments, expected):
    assert binding(**arguments)["answer"] == expected


def test_results_that_end_at_the_constraint_do_not_clear_it():
    with pytest.warns(UserWarning, match="have no result"):
        assert binding(np.where(X[:, 0] < 0.6, np.nan, BOWL), constraints=0.6 - X[:, 0])["answer"] != "no"


def test_without_a_model_the_best_rows_tell():
    y = np.random.default_rng(1).normal(size=len(X))
    answer, evidence = binding(y, constraints=pd.DataFrame({"low": -1 - y, "high": y - 1}))
    assert answer == "yes" and evidence.endswith("what stops them is low.")
    assert binding(y, constraints=y - 1)["answer"] == "no"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (BOWL, np.sum((X - 0.55) ** 2, axis=1), "yes"),  # though they rise together
        (X[:, 0], X[:, 1] ** 2, "no"),  # though many rows are undominated
        (BOWL, np.sqrt(BOWL), "no"),
    ],
)
def test_objectives_conflict_if_no_point_is_best_in_both(first, second, expected):
    found = elahpc.explain(X, objectives=pd.DataFrame({"cost": first, "gain": -second}), maximize="gain")
    assert found.at["objectives_conflict", "answer"] == expected
    assert found.at["rugged@gain", "answer"] == "no" and len(found) == 13
