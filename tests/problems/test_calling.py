import numpy as np
import pandas as pd
import pytest

from elahpc.problems.calling import Signature
from elahpc.problems.outputs import Outputs
from elahpc.problems.space import Space

BEAM = Outputs(("cost", "sag"), ("stress",), ("gap",))
X = np.arange(12.0).reshape(6, 2)


def columns(x):
    return {"cost": x[..., 0], "sag": x[..., 1], "stress": x[..., 0] - 3, "gap": -x[..., 1]}


def stacked(x):
    return np.stack(list(columns(x).values()), axis=-1)


@pytest.mark.parametrize(
    "function",
    [
        stacked,
        lambda x: stacked(x).tolist(),
        lambda x: tuple(columns(x).values()),
        lambda x: (stacked(x)[..., :2], stacked(x)[..., 2:3], stacked(x)[..., 3]),
        lambda x: dict(reversed(columns(x).items())) | {"note": "more than was asked for"},
        lambda x: (pd.Series if x.ndim == 1 else pd.DataFrame)(columns(x))[["gap", "sag", "stress", "cost"]],
    ],
)
@pytest.mark.parametrize(("batch", "rows"), [(False, 1), (True, 1), (True, 4), (True, 6)])
def test_outputs_are_read_in_order_or_by_name(function, batch, rows):
    found = Signature(batch, None, BEAM).call(function, X[:rows])
    np.testing.assert_array_equal(found, stacked(X[:rows]))


@pytest.mark.parametrize("rows", [1, 2, 4, 6])
def test_a_transposed_table_is_refused_even_when_it_is_square(rows):
    with pytest.raises(TypeError, match=r"a tuple of columns or an array of shape \(\d, 4\): cost, sag"):
        Signature(True, None, BEAM).call(lambda x: stacked(x).T, X[:rows])


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (1.0, "must return 4 numbers: cost, sag, stress, gap"),
        ((1, 2, 3, 4, 5), "must return 4 numbers"),
        ((1.0, 2.0, True, 0.0), "not True or False"),
        ((1.0, 2.0, [0.5, False]), "not True or False"),
        ([1.0, 2.0, "3", 4.0], "must return 4 numbers"),
        (None, "must return 4 numbers"),
        ({"cost": 1, "sag": 2, "g1": 3}, "cost, sag, g1 by name, but not 'stress'"),
    ],
)
def test_what_cannot_be_read_is_refused(returned, message):
    with pytest.raises(TypeError, match=message):
        Signature(False, None, BEAM).call(lambda x: returned, X[:1])


def test_an_objective_may_be_missing_only_where_a_constraint_is_violated():
    returned = [(None, 1, 0.1, 0), (np.inf, 1, 0, -2e-4), (1, None, 0, 1e-4), (1, 1, None, 5), (1, 1, 0, 0)]
    values = np.vstack([Signature(False, None, BEAM).call(lambda x, r=r: r, X[:1]) for r in returned])
    assert BEAM.usable(values).tolist() == [True, True, False, False, True]


def test_a_function_of_declared_variables_receives_labels_and_integers():
    space = Space.of({"kind": {"choices": ["a", "b"]}, "k": {"low": 1, "high": 9, "integer": True}})
    seen = []
    Signature(False, space).call(lambda point: seen.append(point) or 0, np.array([[1.0, 4.0]]))
    Signature(True, space).call(lambda table: seen.append(table) or table["k"], np.array([[1.0, 4.0]]))
    assert seen[0] == seen[1].iloc[0].to_dict() == {"kind": "b", "k": 4} and type(seen[0]["k"]) is int


def test_results_that_come_back_by_groups_go_to_their_own_rows():
    def by_groups(table):
        return pd.concat(rows["k"] for _, rows in table.groupby("kind"))

    signature = Signature(True, Space.of({"kind": {"choices": ["a", "b"]}, "k": (0, 9)}))
    assert signature.call(by_groups, np.array([[1.0, 4], [0, 5], [1, 6]])).tolist() == [[4], [5], [6]]
