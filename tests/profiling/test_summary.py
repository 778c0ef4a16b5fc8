import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import differential_evolution, minimize

import elahpc
from elahpc.profiling.crowding import CROWDED, crowded_share
from elahpc.sampling.designs import DESIGNS, draw_design

ROSENBROCK = elahpc.problem("bbob.f08", 3)
X = 10 * draw_design("lhs", 200, 3, 1) - 5
Y = ROSENBROCK(X)


def profile(x=X, y=Y, *arguments, **options):
    """Every caution is raised as a warning, and kept."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        found = elahpc.profile(x, y, *arguments, **{"resamples": 0, "nearest": False} | options)
    others = [str(item.message) for item in raised if "not finite" not in str(item.message)]
    assert others == found.attrs["warnings"]
    return found


def assert_values(found, *arguments, **options):
    np.testing.assert_allclose(found["value"], elahpc.compute_features(*arguments, **options), rtol=1e-9)


def cautions(*arguments, **options):
    return " ".join(profile(*arguments, **options).attrs["warnings"])


def test_values_are_raw_and_equal_compute_features():
    found = profile(X, Y, ["munoz2021", "lang2021"], seed=4)
    expected = elahpc.compute_features(X, Y, ["munoz2021", "lang2021"], seed=4)
    pd.testing.assert_series_equal(found["value"], expected, check_exact=True)
    assert list(found) == ["value", "standard_error", "low", "high", "note", "settled", "rows_needed"]
    assert found["standard_error"].isna().all() and not found.attrs["warnings"]


def test_error_bars_follow_the_seed():
    first, again, other = (profile(resamples=20, seed=seed)["standard_error"] for seed in (1, 1, 2))
    assert first.equals(again) and (first != other).all()


def test_settings_do_what_they_say_and_are_recorded():
    options = {"maximize": True, "scale_x": "minmax", "scale_y": "minmax"}
    found = profile(
        pd.DataFrame(X, columns=list("abc")), Y, bounds=dict.fromkeys("aBc", (-10, 10)), **options
    )
    assert_values(found, X / 20 + 0.5, -Y, bounds=(0, 1), scale_y="minmax")
    assert found.attrs.items() >= options.items() and found.attrs["bounds"]["b"] == [-10, 10]


def test_scaled_y_is_scaled_in_each_half_and_own_features_see_it():
    def top(x, y):
        return {"y": y.max(), "rows": len(y)}

    found = profile(X, Y, top, scale_y="minmax", resamples=20)
    assert found["value"].tolist() == [1, 200] and found["standard_error"].tolist() == [0, 0]
    assert "moves with the sample size: 100 on half the rows" in found.loc["top.rows", "note"]


def test_notes_name_exactly_the_features_that_units_change():
    found = profile()
    for unit, changed in (("X", profile(7 * X, Y)), ("y", profile(X, 7 * Y))):
        moved = ~np.isclose(found["value"], changed["value"], rtol=1e-7)
        assert found["note"].str.contains(f"units of.* {unit}").tolist() == moved.tolist()
    scaled = profile(scale_x="minmax", scale_y="minmax")["note"]
    assert list(scaled.index[scaled != ""]) == ["entropy", "xi_1", "xi_2", "xi_d"]


def test_a_value_that_cannot_be_computed_has_its_reason():
    def broken(x, y):
        raise KeyError("mesh")

    found = profile(X, np.ones(200), ["fdc", broken], resamples=20)
    assert found["value"].isna().all()
    assert found["note"].tolist() == ["y is constant", "KeyError: 'mesh'"]


def test_failed_runs_are_left_out_and_counted():
    x, y = X.copy(), Y.copy()
    y[:3], x[3, 1] = (np.nan, np.inf, -np.inf), np.nan
    with pytest.warns(UserWarning, match="not finite: 4"):
        found = elahpc.profile(x, y, resamples=0, nearest=False)
    assert_values(found, X[4:], Y[4:])
    assert (found.attrs["rows"], found.attrs["left_out"]) == (196, {"failed": 4})


@pytest.mark.parametrize("penalty", [1e30, -1e30, 1.7976931348623157e308, 999_999_999.0])
@pytest.mark.parametrize("count", [1, 9, 120])
def test_penalties_are_noticed_and_the_option_that_is_named_removes_them(penalty, count):
    y = np.where(np.arange(200) < count, penalty, Y)
    assert f"penalty={penalty!r} leaves them out" in cautions(X, y)
    found = profile(X, y, penalty=penalty)
    assert_values(found, X[count:], Y[count:])
    assert found.attrs["left_out"] == {"penalty": count} and not found.attrs["warnings"]


def test_penalties_that_grow_with_the_violation_are_noticed():
    assert "in 9 rows" in cautions(X, Y + 1e20 * (1 + X[:, 0] ** 2) * (np.arange(200) < 9))


@pytest.mark.parametrize("dim", [2, 5])
def test_no_bbob_function_is_taken_for_penalised(dim):
    x = 10 * draw_design("uniform", 50 * dim, dim, 1) - 5
    for number in range(1, 25):
        assert not cautions(x, elahpc.problem(f"bbob.f{number:02}", dim)(x), "skewness"), number


def test_repeats_are_noticed_and_merged_into_their_mean():
    x, y = np.vstack([X, X[:30]]), np.concatenate([Y[:30] + 5, Y[30:], Y[:30] - 5])
    assert "repeated in 30 rows" in cautions(x, y) and "merge_repeats=True" in cautions(x, y)
    assert_values(profile(x, y, merge_repeats=True), X, Y)


def trace(optimiser):
    visited = []

    def logged(point):
        visited.append(point.copy())
        return ROSENBROCK(point)

    if optimiser == "evolution":
        differential_evolution(logged, ROSENBROCK.bounds, maxiter=14, rng=1, polish=False, tol=0)
    else:
        minimize(logged, X[0], method="Nelder-Mead", options={"maxfev": 150})
    return np.array(visited) if optimiser == "evolution" else np.vstack([X, visited[1:]])


@pytest.mark.parametrize("optimiser", ["evolution", "simplex"])
def test_an_optimisers_trace_is_noticed_and_thinning_ends_it(optimiser):
    x = trace(optimiser)
    assert "optimiser's trace" in cautions(x, ROSENBROCK(x)) and "thin=True" in cautions(x, ROSENBROCK(x))
    thinned = profile(x, ROSENBROCK(x), thin=True)
    assert thinned.attrs["rows"] > 75 and not thinned.attrs["warnings"]


def test_no_feature_of_a_trace_is_called_settled():
    x = trace("evolution")
    found = profile(x, ROSENBROCK(x), resamples=20)
    assert found["settled"].isna().all() and found["rows_needed"].isna().all()
    assert found["note"].str.contains("trace, on which error bars do not hold").all()


def test_a_caution_stands_in_the_rows_that_it_concerns_and_in_no_others():
    names = ["dispersion_10", "r2_q", "fdc"]
    assert profile(X * [1, 1e3, 1], Y, names)["note"].str.contains("scale").tolist() == [True, False, True]
    penalised = profile(X, np.where(X[:, 0] > 4, 1e30, Y), names)
    assert penalised["note"].str.contains("penalty").tolist() == [False, True, True]


def test_thinning_leaves_a_design_whole():
    assert profile(thin=True).attrs["rows"] == 200


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("rows", "dim"), [(40, 1), (60, 2), (300, 5), (300, 20)])
def test_no_design_is_taken_for_a_trace(design, rows, dim):
    x = draw_design(design, rows, dim, 1)
    levels, logarithmic = x.copy(), x.copy()
    levels[:, 0], logarithmic[:, 0] = np.floor(3 * x[:, 0]), 1e-5 ** x[:, 0]
    assert max(map(crowded_share, (x, levels, logarithmic))) < CROWDED


@pytest.mark.parametrize(
    ("x", "y", "options", "words"),
    [
        (X * [1, 1e3, 1], Y, {}, "x2 spans 9.9"),
        (X, Y * 1e-9, {}, "which is negative"),
        (X, Y / np.exp(elahpc.compute_features(X, Y, "entropy").item() - 0.1), {}, "which is near 0"),
        (X, Y, {"bounds": (0, 5)}, "outside its bounds"),
        (X * [1, 0, 1], Y, {}, "x2 is constant"),
        (np.column_stack([X[:, :2], 10 ** (X[:, 2] / 2 - 2)]), Y, {}, "x3 seems drawn on a log scale"),
        (X[:40], Y[:40], {}, "40 rows are few"),
        (X, np.where(X[:, 0] > 2, np.nan, Y), {}, "60 of 200 rows have no result"),
    ],
)
def test_what_misleads_gets_a_warning(x, y, options, words):
    found = profile(x, y, **options)
    assert words in " ".join(found.attrs["warnings"])
    assert (found["note"] != profile()["note"]).any()


def test_scaling_x_ends_the_warning_about_scales():
    assert not cautions(X * [1, 1e3, 1], Y, scale_x="minmax")


@pytest.mark.parametrize("rows", [2, 3, 5, 12])
def test_a_tiny_sample_gives_numbers_or_reasons(rows):
    found = profile(X[:rows], Y[:rows], ["munoz2021", "lang2021"], resamples=20, nearest=True)
    assert (found["standard_error"].notna() | (found["note"] != "")).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": Y[:-1]}, "200 rows but y has 199"),
        ({"y": np.column_stack([Y, Y])}, "one column"),
        ({"y": Y * np.nan}, "0 of 200 have one"),
        ({"x": X * 1e200}, "too large"),
        ({"resamples": 5}, "resamples must be 0, or 20"),
        ({"seed": -1}, "seed"),
        ({"scale_x": "unit"}, "unknown scale_x"),
        ({"penalty": "high"}, "finite number"),
        ({"bounds": {"x4": (0, 1)}}, "unknown variable 'x4'"),
        ({"x": np.zeros((200, 1001))}, "over the limit of 1,000"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(elahpc.InputError, match=message):
        profile(**options)
