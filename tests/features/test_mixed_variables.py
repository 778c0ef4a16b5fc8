import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import TargetEncoder

import elahpc
from elahpc.features.batch import Batch
from elahpc.features.catalogue import SETS
from elahpc.features.encoding import mixed_sample
from elahpc.features.mixed_variables import target_codes
from elahpc.features.requests import select_features
from elahpc.problems.space import Space

pytestmark = pytest.mark.filterwarnings("ignore:NaN for")

TUNING = {
    "rate": {"low": 1e-5, "high": 1, "log": True},
    "layers": {"low": 1, "high": 8, "integer": True},
    "solver": {"choices": ["adam", "sgd", "rmsprop"]},
    "momentum": {"low": 0, "high": 1, "when": {"solver": "sgd"}},
}
OF_Y = ["fdc", "regression", "ela_meta", "nbc", "ic", "disp"]


def tuning(rows=240):
    x = elahpc.design(TUNING, rows)[list(TUNING)]
    effects = x["solver"].astype(object).map({"adam": 0.0, "sgd": 4.0, "rmsprop": 9.0})
    return x, (np.log10(x["rate"]) + 3) ** 2 + (x["layers"] - 5) ** 2 / 4 + effects


def test_codes_are_those_worked_out_by_hand_and_those_of_scikit_learn():
    by_hand = target_codes(np.array([0, 0, 1, 1, 1, 2]), np.array([0.0, 2, 3, 5, 7, 10]), np.ones(6))
    assert by_hand == pytest.approx([0, 0, 0.430563, 0.430563, 0.430563, 1], abs=1e-6)
    random = np.random.default_rng(0)
    levels, y, counts = random.integers(12, size=80), random.lognormal(size=80), random.integers(1, 4, 80)
    encoder = TargetEncoder(target_type="continuous").fit(levels.repeat(counts)[:, None], y.repeat(counts))
    codes = encoder.transform(levels[:, None])[:, 0]
    assert target_codes(levels, y, counts) == pytest.approx((codes - codes.min()) / np.ptp(codes), abs=1e-12)


def test_levels_that_y_does_not_tell_apart_are_evenly_spaced():
    levels = np.repeat([0, 1, 2], 2)
    for y in (np.ones(6), np.array([0.1, 0.5, 0.2, 0.4, 0.3, 0.3])):
        assert target_codes(levels, y, np.ones(6)).tolist() == [0, 0, 0.5, 0.5, 1, 1]


def test_a_smooth_tuning_objective_is_seen_to_be_smooth():
    x, y = tuning()
    found = elahpc.compute_features(x, y, variables=TUNING)
    assert found["r2_q"] > 0.999 and "discrete" in found.attrs["reasons"]["xi_d"]
    assert found[["mixed.discrete", "mixed.active", "mixed.leak"]].tolist() == [0.5, 5 / 6, 2 / 239]
    with pytest.raises(elahpc.InputError, match="X is not finite"):
        elahpc.compute_features(x, y)
    near = elahpc.profile(x, y, "r2_q", variables=TUNING, resamples=0)
    assert near["value"].item() == elahpc.compute_features(x, y, "r2_q", variables=TUNING).item()
    assert near.attrs["nearest"] == []


def test_every_form_of_x_and_of_a_declaration_gives_the_same_values():
    x, y = tuning()
    expected = elahpc.compute_features(x, y, OF_Y, variables=TUNING)
    texts = x.astype({"solver": object})
    records = [
        {key: value for key, value in row.items() if pd.notna(value)} for row in texts.to_dict("records")
    ]
    shorter = {name: keys for name, keys in TUNING.items() if name != "solver"}
    by_gaps = TUNING | {"momentum": {"low": 0, "high": 1, "conditional": True}}
    for points, declared in (
        (texts, TUNING),
        (texts.to_numpy(), TUNING),
        (records, TUNING),
        (x, shorter),
        (x, by_gaps),
    ):
        pd.testing.assert_series_equal(elahpc.compute_features(points, y, OF_Y, variables=declared), expected)


def test_a_log_scale_is_the_logarithm_and_two_labels_are_an_integer():
    random = np.random.default_rng(1)
    u, flag = random.random(150), random.integers(2, size=150)
    y = (u - 0.3) ** 2 + flag
    declared = pd.DataFrame({"a": 10 ** (4 * u), "b": pd.Categorical(np.array(["no", "yes"])[flag])})
    found = elahpc.compute_features(declared, y, OF_Y, variables={"a": {"low": 1, "high": 1e4, "log": True}})
    expected = elahpc.compute_features(pd.DataFrame({"a": u, "b": flag.astype(bool)}), y, OF_Y, (0, 1))
    pd.testing.assert_series_equal(found, expected, atol=1e-9)
    assert found["r2_q"] == pytest.approx(1) and found["cn"] == 1


def test_dependent_terms_cost_no_degrees_of_freedom():
    random = np.random.default_rng(2)
    x = np.column_stack([random.integers(2, size=90), random.integers(3, size=90), random.random(90)])
    y = x @ [1, 2, 3] + 5 * x[:, 1] ** 2 + 2 * x[:, 2] ** 2 + random.normal(size=90)
    found = elahpc.compute_features(
        x, y, "ela_meta", variables={"x1": {"integer": True}, "x2": {"integer": True}}
    )
    terms = np.column_stack([np.ones(90), x, x**2])
    products = np.column_stack(
        [terms[:, i] * terms[:, j] for i in range(7) for j in range(i)] + [np.ones(90)]
    )
    for name, matrix in (("quad_simple", terms), ("quad_w_interact", products)):
        residual = y - matrix @ np.linalg.lstsq(matrix, y)[0]
        expected = 1 - residual @ residual / (90 - np.linalg.matrix_rank(matrix)) / y.var(ddof=1)
        assert found[f"ela_meta.{name}.adj_r2"] == pytest.approx(expected, rel=1e-9)
    squares = np.linalg.lstsq(terms[:, [0, 1, 2, 3, 5, 6]], y)[0][-2:] * np.ptp(x[:, 1:], axis=0) ** 2
    assert found["ela_meta.quad_simple.cond"] == pytest.approx(np.abs(squares).max() / np.abs(squares).min())


def test_without_a_real_variable_neither_the_order_of_the_rows_nor_the_labels_matter():
    space = {name: {"low": 0, "high": 3, "integer": True} for name in "abcd"} | {
        "e": {"choices": list("pqr")}
    }
    x = elahpc.design(space, 250, design="uniform")[list(space)]
    y = (x[list("abcd")] - 1.2).pow(2).sum(axis=1) + 3 * x["e"].cat.codes
    expected, order = elahpc.compute_features(x, y, OF_Y, variables=space), y.sort_values().index
    renamed = x.assign(e=x["e"].cat.rename_categories(list("zyx"))).loc[order]
    found = elahpc.compute_features(renamed, y[order], OF_Y, variables=space | {"e": {}})
    pd.testing.assert_series_equal(found, expected, check_exact=True)


def test_the_codes_are_fitted_anew_for_each_replicate_and_each_y():
    space, random = Space.of(TUNING), np.random.default_rng(3)
    numbers, y = space.decode(random.random((80, 4))), random.random((2, 80))
    counts, selection = (
        random.integers(3, size=(3, 80), dtype=np.uint8),
        select_features(["fdc", "r2_li", "nbc"]),
    )
    found = selection.compute(Batch(mixed_sample(space, numbers, y), counts, range(3))).values
    for problem, replicate in np.ndindex(2, 3):
        x, own = space.encode(numbers).repeat(counts[replicate], 0), y[problem].repeat(counts[replicate])
        x[:, 2] = target_codes(x[:, 2], own, np.ones(len(own)))
        expected = elahpc.compute_features(x, own, selection.names)
        assert found[:, problem, replicate] == pytest.approx(expected.to_numpy(), rel=1e-8)


@pytest.mark.filterwarnings("ignore:The categorical variables have many labels")
@pytest.mark.parametrize("levels", [3, 20])
def test_the_leak_is_about_the_r2_that_the_codes_make_from_noise(levels):
    random, found = np.random.default_rng(levels), []
    for _ in range(30):
        x = (
            pd.DataFrame(random.integers(levels, size=(250, 3)))
            .astype("category")
            .assign(a=random.random(250))
        )
        found.append(elahpc.compute_features(x, random.normal(size=250), ["r2_l", "mixed.leak"]))
    r2, leak = np.mean(found, axis=0)
    assert 0.3 * leak < r2 < leak


def test_many_labels_and_a_single_value_get_a_warning():
    x = pd.DataFrame({"a": np.arange(100.0), "b": pd.Categorical(np.arange(100) % 10), "c": 4})
    with pytest.warns(UserWarning) as caught:
        found = elahpc.compute_features(x, np.sin(x["a"]), ["r2_l", "mixed"])
    assert [str(warning.message)[:30] for warning in caught] == [
        "c has one value in all rows, a",
        "The categorical variables have",
    ]
    assert found["mixed.discrete"] == 0.5


@pytest.mark.parametrize("seed", range(6))
def test_no_change_of_units_moves_the_set_unitless(seed):
    random = np.random.default_rng(seed)
    x = random.random((216, 3)) if seed % 2 else np.indices((6, 6, 6)).reshape(3, -1).T / 5
    y = np.sum((x - [0.31, 0.47, 0.83]) ** 2 * [1, 4.1, 9.3], axis=1) + np.sin(7 * x[:, 0])
    y = np.maximum(y, np.median(y)) if seed > 3 else y
    expected = elahpc.compute_features(x, y, "unitless")
    other_x = (x + random.normal(0, 3, 3)) * 10 ** random.uniform(-9, 9, 3)
    found = elahpc.compute_features(
        other_x, (y + random.normal(0, 30)) * 10 ** random.uniform(-9, 9), "unitless"
    )
    assert len(expected) == len(SETS["unitless"]) == 28
    assert list(expected.attrs["reasons"]) == ([] if seed % 2 else ["scaled.nbc.nn_nb.cor"])
    pd.testing.assert_series_equal(found, expected, rtol=1e-7)


def test_scaled_features_are_the_usual_ones_on_the_unit_box_with_standardised_y():
    x = np.random.default_rng(4).random((300, 3))
    y = np.exp(3 * x[:, 0]) + x[:, 1]
    found = elahpc.compute_features(20 * x, y, "scaled", (0, 20))
    usual = elahpc.compute_features(x, y / y.std(), ["munoz2021", "ic", "nbc", "disp"], (0, 1))
    usual[["xi_1", "xi_2", "xi_d"]] *= usual["entropy"]
    assert found.tolist() == pytest.approx(usual[[n[7:].replace("mi_", "xi_") for n in found.index]].tolist())


def test_scale_x_and_maximize_are_what_a_user_would_do_by_hand():
    x = np.random.default_rng(5).random((100, 2))
    found = elahpc.compute_features(
        x * [1, 20], -(x[:, 0] ** 2), bounds=[(0, 1), (0, 20)], scale_x="minmax", maximize=True
    )
    pd.testing.assert_series_equal(found, elahpc.compute_features(x, x[:, 0] ** 2, bounds=(0, 1)), atol=1e-9)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"rat": {"log": True}}, "unknown variable 'rat'; did you mean 'rate'"),
        ({"rate": {"logs": True}}, "rate: unknown key 'logs'"),
        ({"rate": {"low": 0, "high": 1, "log": True}}, "must be above 0"),
        ({"rate": {"low": 1}}, "both low and high"),
        ({"rate": {"integer": True}}, "rate is declared an integer, but is .* in row 0"),
        ({"rate": {"choices": [1, 2], "log": True}}, "takes no low, high, log or integer"),
        ({"solver": {"choices": ["adam", "sgd"]}}, "solver is 'rmsprop' in row .* not among its choices"),
        ({"solver": {"choices": ["a", "a"]}}, "has 'a' twice"),
        ({"solver": {}}, "solver must be real numbers.* declare its choices"),
        ({"momentum": {"when": {"solver": "SGD"}}}, "solver has no choice 'SGD'"),
        ({"momentum": {"when": {"rate": 1}}}, "rate is real"),
        ({"momentum": {"when": {"solver": "adam"}}}, "X is not finite"),
        ({"layers": {"integer": True, "when": {"layers": 1}}}, "circle"),
    ],
)
def test_wrong_declarations_are_refused(declared, message):
    x, y = tuning(30)
    with pytest.raises(elahpc.InputError, match=message):
        elahpc.compute_features(x.astype({"solver": object}), y, variables=TUNING | declared)


def test_an_identifier_is_refused():
    with pytest.raises(elahpc.InputError, match="identifier"):
        elahpc.compute_features(pd.DataFrame({"run": pd.Categorical(list("abcdea"))}), np.arange(6))
