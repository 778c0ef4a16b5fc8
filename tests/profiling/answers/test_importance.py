"""Shares of the variance, against those that follow from a formula."""

import numpy as np
import pandas as pd
import pytest

import elahpc
from tests.profiling.answers.test_explain import noisy, points, wing_weight


def holds(found, totals):
    return bool(np.all((found["low"] <= totals) & (totals <= found["high"])))


def test_ishigami_has_its_analytic_shares():
    x = np.pi * (2 * points(300, 3) - 1)
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    first, second, both = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    variance = first + second + both
    found = elahpc.importance(x, y)
    assert list(found.columns[:4]) == ["main", "total", "low", "high"]
    assert found["main"].to_numpy() == pytest.approx(np.array([first, second, 0]) / variance, abs=0.02)
    assert found["total"].to_numpy() == pytest.approx(
        totals := np.array([first + both, second, both]) / variance, abs=0.02
    )
    assert holds(found, totals) and (found["high"] - found["low"]).max() < 0.15
    other_units = elahpc.importance(x * [1e-6, 1, 1e6] + 3, 5 - 1e-9 * y)
    pd.testing.assert_frame_equal(other_units, found, atol=2e-3)


def test_the_interval_of_an_exact_model_allows_for_its_integration():
    """A quadratic form in centred uniform variables has its variance in closed form."""
    hessian = (root := np.random.default_rng(0).normal(size=(10, 10))) @ root.T
    parts = np.where(np.eye(10), hessian**2 / 180, 4 * hessian**2 / 144)
    z = points(2000, 10) - 0.5
    found = elahpc.importance(z, np.sum(z @ hessian * z, axis=1))
    totals = parts.sum(axis=0) / np.triu(parts).sum()
    assert np.sum((found["low"] <= totals) & (totals <= found["high"])) >= 9
    assert (found["high"] - found["low"]).max() < 0.04


def test_five_variables_of_the_wing_matter():
    found = elahpc.importance(*wing_weight())
    assert list(found.index[found["total"] > 0.01]) == ["Sw", "A", "tc", "Nz", "Wdg"]


def test_labels_and_integers_have_their_shares_even_where_only_an_interaction_shows_them():
    random = np.random.default_rng(0)
    x = pd.DataFrame(
        {"kind": pd.Categorical(random.choice(list("abc"), 240)), "count": random.integers(4, size=240)}
    )
    x["size"], x["fixed"] = random.uniform(-1, 1, 240), 1.0
    y = x["kind"].map({"a": 1, "b": -2, "c": 1}).astype(float) * x["size"] + x["count"]
    with pytest.warns(UserWarning, match="fixed has one value"):
        found = elahpc.importance(x, y, variables={"count": {"integer": True}})
    totals = np.array([2 / 3, 5 / 4, 2 / 3]) / (2 / 3 + 5 / 4)
    assert holds(found[:3], totals) and found["main"][:3].to_numpy() == pytest.approx(
        [0, totals[1], 0], abs=0.02
    )
    assert np.isnan(found.at["fixed", "total"])


def test_noise_belongs_to_no_variable_and_widens_the_interval():
    x = points(300, 3)
    exact, found = (elahpc.importance(x, noisy(x @ [2, 1, 0], share)) for share in (0, 0.3))
    assert holds(found, [0.8, 0.2, 0]) and found["total"].to_numpy() == pytest.approx([0.8, 0.2, 0], abs=0.04)
    assert (found["high"] - found["low"] > exact["high"] - exact["low"]).all()


@pytest.mark.filterwarnings("ignore:The rows fill little")
def test_variables_that_are_not_uniform_keep_their_distribution():
    x = np.column_stack([np.random.default_rng(1).normal(size=1000), points(1000)[:, 0] * np.sqrt(12)])
    assert elahpc.importance(x, x.sum(axis=1))["total"].to_numpy() == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.filterwarnings("ignore:The rows fill little")
@pytest.mark.parametrize("kind", ["noise", "correlated", "ring", "mixture", "few"])
def test_it_gives_a_reason_and_no_number(kind):
    x, angle = points(200, 8), 2 * np.pi * points(200, 1, seed=5)
    x, y, reason = {
        "noise": (x[:, :2], x[:, 2], "no model predicts"),
        "correlated": (x[:, :2] @ [[1, 1], [0, 1.5]], x[:, 0], "x1 and x2 are correlated"),
        "ring": (np.hstack([np.sin(angle), np.cos(angle)]), angle[:, 0], "correlated"),
        "mixture": (x / x.sum(axis=1, keepdims=True), x[:, 0], "determine one another"),
        "few": (x[:10, :2], x[:10, 0], "so few"),
    }[kind]
    with pytest.warns(UserWarning, match=reason):
        found = elahpc.importance(x, y)
    assert found[["main", "total", "low", "high"]].isna().all(axis=None) and reason in found["note"].iloc[0]


def test_each_objective_has_its_own():
    found = elahpc.importance(x := points(), objectives=pd.DataFrame({"f": x[:, 0], "g": x[:, 1] ** 2}))
    assert found["total"].round(2).to_dict() == {
        ("f", "x1"): 1,
        ("f", "x2"): 0,
        ("g", "x1"): 0,
        ("g", "x2"): 1,
    }
