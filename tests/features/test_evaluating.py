"""What every family that calls the function must do."""

import pickle

import numpy as np
import pandas as pd
import pytest

import elahpc
from elahpc import InputError, RunError
from elahpc.features.catalogue import FAMILIES, FAMILY_OF, FEATURES, SETS, with_options
from elahpc.features.evaluating.evaluating_family import EvaluatingFamily
from tests.features.formulas import FORMULAS, SMALL_RUNS, Recorded, small

pytestmark = pytest.mark.filterwarnings("ignore:NaN for")

BOX = np.array([[-5, 5], [0, 1], [2, 2.7]])
CORNERS = np.array([[-5, 0, 2], [5, 1, 2.7], [5, 1e-6, 2]])
X = np.vstack([CORNERS, np.random.default_rng(0).uniform(*BOX.T, (9, 3))])
F = FORMULAS["rastrigin"]
WITH_EACH_OPTION = [
    small(name, **{key: value})
    for name in SMALL_RUNS
    for key, field in FAMILIES[name].options().items()
    for value in field.examples
    if key != "local_searches_factor"
]


def run(request, function=F, **more):
    arguments = {"function": function, "batch": True} | more
    return elahpc.compute_features(X, arguments.pop("y", F(X)), request, BOX, **arguments)


def test_these_are_all_the_evaluating_families():
    assert list(SMALL_RUNS) == [name for name, one in FAMILIES.items() if isinstance(one, EvaluatingFamily)]


@pytest.mark.parametrize("asked", WITH_EACH_OPTION, ids=str)
def test_a_run_stays_inside_the_bounds_and_counts_its_calls(asked):
    found, family = run(asked, recorded := Recorded(F)), with_options(asked)
    assert (recorded.points >= BOX[:, 0]).all() and (recorded.points <= BOX[:, 1]).all()
    least, expected = family.calls(*X.shape)
    assert found.filter(like="costs_fun_evals").item() == len(recorded.points) >= least
    assert len(recorded.points) == least or least < expected
    low, high = np.transpose([feature.range for feature in family.features()])
    assert not ((found < low) | (found > high)).any()
    assert not any("formula" in reason for reason in found.attrs["reasons"].values())
    assert pickle.loads(pickle.dumps(family)) == family == type(family)(**family.changed_keys())


@pytest.mark.parametrize("name", SMALL_RUNS)
def test_a_run_follows_the_seed_alone_and_sends_batches(name):
    asked = small(name, **{"ela_curv": {"sample_size_factor": 2}}.get(name, {}))
    found = run(asked, batched := Recorded(F))
    assert run(asked, singly := Recorded(F), batch=False).equals(found)
    assert len(singly.calls) == len(batched.points) > 4 * len(batched.calls)
    company = run([small("gradient" if name == "ela_conv" else "ela_conv"), "fdc", asked])
    assert company[found.index].equals(found)
    run(asked, other := Recorded(F), seed=2)
    assert not np.array_equal(other.calls[0], batched.calls[0])


@pytest.mark.parametrize("name", SMALL_RUNS)
def test_maximising_and_scaling_mean_what_they_do_for_a_sample(name):
    found = run(asked := small(name))
    assert run(asked, lambda x: -F(x), y=-F(X), maximize=True).equals(found)
    assert run(asked, scale_y="minmax").equals(found)
    low, widths = BOX[:, 0], np.ptp(BOX, axis=1)
    by_hand = elahpc.compute_features(
        (X - low) / widths, F(X), asked, (0, 1), function=lambda u: F(low + u * widths), batch=True
    )
    assert run(asked, scale_x="minmax").equals(by_hand)


@pytest.mark.parametrize("name", SMALL_RUNS)
def test_what_declares_no_unit_has_none(name):
    found, bounds = run(asked := small(name)), 4 * BOX
    by_unit = {
        "y": run(asked, lambda x: 8 * F(x) + 1, y=8 * F(X) + 1),
        "x": elahpc.compute_features(4 * X, F(X), asked, bounds, function=lambda x: F(x / 4)),
    }
    for unit, moved in by_unit.items():
        free = [key for key in found.index if unit not in FEATURES[key].units]
        np.testing.assert_allclose(moved[free], found[free], rtol=1e-9)


@pytest.mark.parametrize("name", SMALL_RUNS)
@pytest.mark.parametrize("value", [3.0, np.nan])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_constant_or_failing_function_gives_reasons(name, value):
    found = run(small(name), lambda x: np.full(len(x), value), y=np.full(len(X), 3.0))
    reasons = found.attrs["reasons"]
    assert not any("formula" in reason for reason in reasons.values()) and not np.isinf(found).any()
    assert value == 3 or (len(reasons) == len(found) - 1 and all("failed" in r for r in reasons.values()))


def test_declared_variables_reach_the_function_by_name():
    table, seen = pd.DataFrame({"rate": np.logspace(-4, 0, 9), "width": np.linspace(1, 2, 9) ** 2}), []
    declared = {"rate": {"low": 1e-4, "high": 1, "log": True}}

    def loss(point):
        seen.append(point["rate"])
        return np.log(point["rate"]) + point["width"]

    y = np.log(table["rate"]) + table["width"]
    found = elahpc.compute_features(table, y, "ela_conv", variables=declared, function=loss)
    assert found["ela_conv.lin_prob"] == 1 and 1e-4 <= min(seen) < max(seen) <= 1


def test_a_budget_refuses_what_is_sure_to_pass_it_and_stops_a_search():
    recorded = Recorded(F)
    with pytest.raises(
        InputError, match="need 1,300 calls of the function, which is over the budget of 1,299"
    ):
        run(["ela_conv", "gradient"], recorded, budget=1299)
    assert not recorded.calls
    assert run(["ela_conv", "gradient"], budget=1300).notna().all()
    with pytest.raises(RunError, match="'hill_climbing' was stopped"):
        run("hill_climbing", recorded, budget=900)
    assert 400 <= len(recorded.points) <= 900


def test_no_set_calls_the_function():
    assert not any(FAMILY_OF[name].needs == {"function"} for names in SETS.values() for name in names)
    with pytest.warns(UserWarning, match="`function` is not called"):
        found = run("all", recorded := Recorded(F))
    assert not recorded.calls and "bt.min.levels" in found


def test_a_run_that_is_too_large_or_lacks_rows_makes_no_call():
    found = run(["ela_local", small("length_scale", budget_factor_per_dim=100_000)], recorded := Recorded(F))
    assert not recorded.calls
    assert set(found.attrs["reasons"].values()) == {
        "too few rows",
        "the family's run is over its limit of size",
    }


@pytest.mark.parametrize(
    ("asked", "arguments", "error", "message"),
    [
        ("lon", {"function": None}, InputError, "needs the function, besides X and y; give it as `function`"),
        ("lon", {"function": 3}, InputError, "must be callable"),
        ("lon", {"budget": "many"}, InputError, "budget must be a number"),
        ("lon", {"y": X[:, :2]}, InputError, "one column of y"),
        (
            "lon",
            {
                "variables": {
                    "x1": {"choices": X[:, 0].tolist()[1:2] + X[:, 0].tolist()[3:] + [-5], "ordered": True}
                }
            },
            InputError,
            "only with real",
        ),
        (small("lon", solver_options={"max_iter": 3}), {}, InputError, "did you mean 'maxiter'"),
        (small("lon", solver_options={"maxcor": 0}), {}, InputError, "maxcor must be from 1"),
        ("gradient", {"function": np.sum}, RunError, "must return 300 numbers, one for each row"),
        ("gradient", {"function": lambda x: 1 / 0}, RunError, "the function raised ZeroDivisionError"),
    ],
)
def test_wrong_input_names_its_cause(asked, arguments, error, message):
    with pytest.raises(error, match=message):
        run(asked, **arguments)


@pytest.mark.parametrize("change", [lambda y: (y - y.min()) / np.ptp(y), lambda y: y - y.mean(), np.negative])
def test_convexity_is_not_taken_against_another_y(change):
    x = np.random.default_rng(0).uniform(-5, 5, (200, 10))
    sphere = elahpc.problem("bbob.f01", 10)
    found = elahpc.compute_features(x, change(sphere(x)), "ela_conv", function=sphere, batch=True)
    assert found.dropna().to_dict() == {"ela_conv.costs_fun_evals": 1000}
    assert "give y unscaled" in found.attrs["reasons"]["ela_conv.conv_prob"]


@pytest.mark.parametrize(("rows", "dim"), [(20, 2), (200, 5), (100, 40)])
def test_no_function_s_own_y_is_taken_for_another_even_if_it_is_noise_or_constant(rows, dim):
    x = (random := np.random.default_rng(0)).uniform(-5, 5, (rows, dim))
    functions = [elahpc.problem(f"bbob.f{number:02}", dim) for number in range(1, 25)]
    for f in [*functions, lambda x: random.normal(size=len(x)), lambda x: np.full(len(x), 0.1)]:
        assert elahpc.compute_features(x, f(x), "ela_conv", function=f, batch=True).notna().all()
