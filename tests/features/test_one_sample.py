import numpy as np
import pandas as pd
import pytest

import elahpc
from benchmarks import plain_munoz
from elahpc import InputError, compute_features
from elahpc.features.catalogue import FAMILY_OF, FEATURES

X = np.random.default_rng(5).uniform(-5, 5, (200, 3))
Y = np.sum(X**2 * [1, 2, 3] + np.sin(3 * X), axis=1)


def test_lists_arrays_and_pandas_objects_give_the_same_series_and_stay_unchanged():
    frame, series, x, y = pd.DataFrame(X.copy()), pd.Series(Y.copy()), np.asfortranarray(X), Y.copy()
    for arguments in ((X.tolist(), Y.tolist()), (frame, series), (x, y)):
        found = compute_features(*arguments, bounds=(-5, 5))
        assert found.to_dict() == pytest.approx(plain_munoz.features(X, Y), rel=1e-9)
    compute_features(x, y, scale_y="minmax")
    assert (frame.values == X).all() and (x == X).all() and (series == Y).all() and (y == Y).all()


def test_several_y_give_one_row_each_equal_to_separate_calls():
    table = pd.DataFrame({"cost": Y, "mass": np.abs(X).sum(axis=1)})
    found = compute_features(X, table, ["munoz2021", "nbc"])
    assert list(found.index) == ["cost", "mass"]
    for name, y in table.items():
        np.testing.assert_allclose(found.loc[name], compute_features(X, y, ["munoz2021", "nbc"]), rtol=1e-10)


def test_minmax_scales_y_for_all_but_the_entropies():
    found, raw = compute_features(X, Y, scale_y="minmax"), compute_features(X, Y)
    by_hand = compute_features(X, (Y - Y.min()) / np.ptp(Y))
    information = ["entropy", "xi_1", "xi_2", "xi_d"]
    np.testing.assert_allclose(found[information], raw[information], rtol=1e-12)
    np.testing.assert_allclose(found.drop(information), by_hand.drop(information), rtol=1e-10)
    assert found["beta_max"] < raw["beta_max"] / 10
    assert found.attrs["scale_y"] == "minmax"


@pytest.mark.parametrize(
    ("x", "y", "missing", "reason"),
    [
        (
            X,
            np.full(200, 0.1),
            "fdc r2_l r2_li r2_q r2_qi cn entropy xi_1 xi_2 xi_d skewness kurtosis",
            "constant",
        ),
        (X[:8], Y[:8], "r2_qi", "too few rows"),
        (X[:, 0], Y, "xi_2", "two variables"),
        (X, X @ [1, 2, 3], "cn", "rounding noise"),
    ],
)
def test_what_cannot_be_computed_is_nan_with_a_reason_and_the_rest_has_values(x, y, missing, reason):
    with pytest.warns(UserWarning, match=reason):
        found = compute_features(x, y)
    assert set(found.index[found.isna()]) == set(found.attrs["reasons"]) == set(missing.split())
    assert all(reason in text for text in found.attrs["reasons"].values())


@pytest.mark.filterwarnings("ignore:NaN for")
@pytest.mark.parametrize("rows", [1, 2, 3, 5])
def test_every_nan_of_a_tiny_sample_has_a_reason(rows):
    found = compute_features(X[:rows], Y[:rows], ["munoz2021", "lang2021"])
    assert set(found.index[found.isna()]) == set(found.attrs["reasons"]) != set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, np.where(np.isin(np.arange(200), [3, 17]), np.nan, Y)), "y is not finite in rows 3, 17"),
        ((np.vstack([X[:-1], [0, np.inf, 0]]), Y), "X is not finite in row 199"),
        ((X, Y[:-1]), "200 rows but y has 199"),
        (([["a", "b"]], [1]), "X must be real numbers"),
        ((X, Y, "r2_ql"), "did you mean 'r2_"),
        ((X, Y, "fdc", (5, -5)), "low < high"),
        ((np.zeros((2, 1001)), [1, 2]), "over the limit of 1,000"),
        ((pd.DataFrame(X), pd.Series(Y)[::-1]), "different orders"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        compute_features(*arguments)


def test_own_features_may_return_a_number_or_a_dict_or_raise():
    def extremes(x, y):
        return {"low": y.min(), "high": y.max()}

    def broken(x, y):
        raise ZeroDivisionError("no slope")

    with pytest.warns(UserWarning, match="broken: ZeroDivisionError: no slope"):
        found = compute_features(X, Y, ["fdc", extremes, broken])
    assert list(found.index) == ["fdc", "extremes.low", "extremes.high", "broken"]
    np.testing.assert_array_equal(found[1:], [Y.min(), Y.max(), np.nan])


def test_every_public_name_can_be_had():
    assert all(getattr(elahpc, name) is not None for name in elahpc.__all__)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exponent", [-990, -540, 532, 990])
@pytest.mark.parametrize("scaled", ["x", "y"])
def test_huge_and_tiny_units_change_only_the_features_that_have_units(scaled, exponent):
    factor, names = 2.0**exponent, [name for name in FEATURES if not FAMILY_OF[name].needs]
    expected = compute_features(X, Y, names)
    found = compute_features(*((X * factor, Y) if scaled == "x" else (X, Y * factor)), names)
    free = [name for name in names if scaled not in FEATURES[name].units]
    np.testing.assert_allclose(found[free], expected[free], rtol=1e-9)
    assert found["beta_max"] * factor ** (1 if scaled == "x" else -1) == pytest.approx(expected["beta_max"])
    assert found["disp.diff_mean_10"] / factor ** (scaled == "x") == pytest.approx(
        expected["disp.diff_mean_10"]
    )


def test_one_huge_variable_leaves_the_fits_as_they_are():
    names = ["r2_l", "r2_li", "r2_q", "r2_qi"]
    np.testing.assert_allclose(
        compute_features(X * [1e160, 1, 1e-170], Y, names), compute_features(X, Y, names)
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_range_that_overflows_is_refused_for_x_and_nan_for_y():
    with pytest.raises(InputError, match=r"x2 runs .* another unit"):
        compute_features(X * [1, 3e307, 1], Y)
    with pytest.warns(UserWarning, match="NaN for entropy: the range of y is too wide"):
        found = compute_features(X, X[:, 0] * 3e307, ["entropy", "dispersion_10"])
    assert found["dispersion_10"] == compute_features(X, X[:, 0], "dispersion_10").item()


@pytest.mark.parametrize("function", [compute_features, elahpc.profile])
def test_whole_numbers_that_a_float_cannot_hold_get_a_warning(function):
    with pytest.warns(UserWarning, match="y lies near 1.15e.18, where floating-point numbers are 256 apart"):
        function(X, 2**60 + (100 * Y).astype(np.int64), "r2_q")


@pytest.mark.filterwarnings("error")
def test_large_numbers_that_lose_nothing_get_no_warning():
    assert compute_features(X, 1e20 * Y, "r2_q").item() == pytest.approx(
        compute_features(X, Y, "r2_q").item()
    )


def test_a_dict_feature_that_raises_on_the_made_up_sample_learns_its_keys_from_the_real_one():
    def positive(x, y):
        if x.min() < 0:
            raise ValueError("lengths cannot be negative")
        return {"low": y.min(), "high": y.max()}

    assert compute_features(X + 5, Y, positive).to_dict() == {
        "positive.low": Y.min(),
        "positive.high": Y.max(),
    }
