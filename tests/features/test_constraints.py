import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import elahpc

pytestmark = pytest.mark.filterwarnings("ignore:NaN for")

X = np.random.default_rng(0).random((2000, 2))
FEW = X[:200]


def con(x, y, g=None, **keys):
    found = elahpc.compute_features(x, y, "con", constraints=g, **keys)
    found.attrs["reasons"] = {name[4:]: why for name, why in found.attrs["reasons"].items()}
    return found.rename(lambda name: name[4:])


def test_six_rows_give_the_values_worked_out_by_hand():
    found = con([0, 0.1, 0.3, 0.6, 0.8, 0.95], np.arange(1, 7), [3, 1, -1, -2, 2, -1])
    expected = {"fsr": 1 / 2, "fvc": -0.51610023, "iz_25": 1 / 6, "iz_4": 0, "rfbx": 2 / 3, "price": 1 / 3}
    expected |= {"rfbx_ratio": 10 / 9, "cv_mdl_r2": -0.01786216, "dist_c_corr": 0.10425721}
    assert found[list(expected)].tolist() == pytest.approx(list(expected.values()), abs=1e-8)


@pytest.mark.parametrize(
    ("g", "expected"),
    [
        (X[:, 0] - 0.5, [0.5, 0.935, 0.5, 0.2, 0, 0, 0.8]),
        (0.5 - X[:, 0], [0.5, -0.935, 0, 0, 0.5, 0, 0.8]),
        (X[:, 1] - 0.7, [0.7, 0, 0.35, 0.14, 0, 0]),
        (np.random.default_rng(1).random(2000) - 0.5, [0.5, 0, 0.25, 0.1, 0, 1, 0]),
    ],
)
def test_half_planes_and_noise_give_their_limits(g, expected):
    names = ["fsr", "fvc", "iz_25", "iz_4", "price", "rfbx_ratio", "cv_mdl_r2"][: len(expected)]
    assert con(X, X[:, 0], g)[names].tolist() == pytest.approx(expected, abs=0.07)


def test_no_unit_of_a_constraint_matters():
    g = np.column_stack([FEW.sum(axis=1) - 1.2, np.sin(9 * FEW[:, 0]), FEW[:, 1] > 0.9])
    pd.testing.assert_series_equal(con(FEW, FEW[:, 0], g * [1e-200, 1e200, 7]), con(FEW, FEW[:, 0], g))


def test_an_equality_holds_within_the_tolerance():
    h = FEW[:, 0] - 0.5
    assert con(FEW, FEW[:, 1], equalities=h, tolerance=0.1)["fsr"] == np.mean(np.abs(h) <= 0.1)
    both = con(FEW, FEW[:, 1], FEW[:, 1] - 0.5, equalities=h, tolerance=0.1)
    assert both["fsr"] == np.mean((np.abs(h) <= 0.1) & (FEW[:, 1] <= 0.5))


def test_with_all_or_no_rows_feasible_the_undefined_say_so():
    every, none = (con(FEW, None, FEW[:, 0] + shift, objectives=FEW * [1, -1]) for shift in (-2, 2))
    assert every.attrs["reasons"] == dict.fromkeys(
        ["fvc", "rfbx_ratio", "cv_mdl_r2", "dist_c_corr"], "every row is feasible"
    )
    assert none.attrs["reasons"] == dict.fromkeys(
        ["rfbx_ratio", "price", "cpo_upo_n", "gd_cpo_upo"], "no row is feasible"
    )
    assert (
        every[["rfbx", "price", "hv_uhv_n"]].tolist() == [0, 0, 1] and none["hv_uhv_n"] == none["rfbx"] == 0
    )


def test_infeasible_rows_may_lack_their_result():
    g, y = FEW.sum(axis=1) - 1, np.cos(5 * FEW[:, 0])
    whole, gaps = con(FEW, y, g), np.where(g > 0.3, np.nan, y)
    with pytest.warns(UserWarning, match="are infeasible and have no result"):
        lacking = con(FEW, gaps, g)
        of_y = elahpc.compute_features(FEW, gaps, ["regression", "r2_q@violation"], constraints=g)
    assert {name for name, why in lacking.attrs["reasons"].items() if "no result" in why} == {
        *("fvc", "iz_25", "iz_4", "price")
    }
    pd.testing.assert_series_equal(lacking.dropna(), whole[lacking.dropna().index])
    assert of_y["r2_q"] == pytest.approx(elahpc.compute_features(FEW[g <= 0.3], y[g <= 0.3], "r2_q").item())
    assert of_y["r2_q@violation"] == pytest.approx(elahpc.compute_features(FEW, g.clip(0), "r2_q").item())
    with pytest.raises(elahpc.InputError, match="y is not finite"):
        con(FEW, np.where(g < -0.5, np.nan, y), g)


def test_the_violation_is_in_standard_deviations_of_each_constraint():
    g = np.column_stack([1000 * (FEW[:, 0] - 0.4), FEW[:, 1] ** 2 - 0.3])
    violation = (g.clip(0) / g.std(axis=0, ddof=1)).mean(axis=1)
    found = elahpc.compute_features(FEW, FEW[:, 0], "ela_meta@violation", constraints=g)
    assert found.tolist() == pytest.approx(elahpc.compute_features(FEW, violation, "ela_meta").tolist())


def test_several_y_share_the_constraints():
    g = FEW[:, 0] - 0.5
    found = elahpc.compute_features(FEW, FEW * [1, -1], constraints=g)
    for column, y in enumerate((FEW * [1, -1]).T):
        assert found.loc[column].tolist() == pytest.approx(
            elahpc.compute_features(FEW, y, constraints=g).tolist(), nan_ok=True
        )


def test_the_feasible_share_has_wilsons_interval_and_is_never_zero_give_or_take_zero():
    g = pd.DataFrame({"loose": FEW[:, 0] - 0.9, "tight": FEW[:, 1] - 0.1})
    found = elahpc.profile(FEW, FEW[:, 0], "con", constraints=g, resamples=20, nearest=False)
    expected = binomtest(int((g <= 0).all(axis=1).sum()), 200).proportion_ci(method="wilson")
    assert found.loc["con.fsr", ["low", "high"]].tolist() == pytest.approx(list(expected))
    assert [line["constraint"] for line in found.attrs["feasible"]] == ["tight", "loose", "all constraints"]
    with pytest.warns(UserWarning, match="No row is feasible, so under 1.50% of the box is"):
        none = elahpc.profile(FEW, FEW[:, 0], "con", constraints=g + 1, resamples=20, nearest=False)
    share = none.loc["con.fsr"]
    assert share["value"] == share["low"] == 0 < share["high"] and np.isnan(share["standard_error"])
    assert "under 0.015 of the box" in share["note"] and none["settled"].isna().all()


def test_a_column_that_says_feasible_is_not_taken_for_its_opposite_in_silence():
    with pytest.warns(UserWarning, match="counts as violated where it is True"):
        con(FEW, FEW[:, 0], pd.Series(FEW[:, 1] < 0.2, name="feasible"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"features": "con"}, "needs the constraints"),
        ({"features": "fdc@violation"}, "need the constraints"),
        ({"features": "fdc@"}, "lacks an objective"),
        ({"constraints": np.ones(199)}, "200 rows but constraints have 199"),
        ({"constraints": ["no"] * 200}, "constraints must be real numbers"),
        ({"equalities": np.full(200, np.nan)}, "a constraint is not finite"),
        ({"equalities": FEW, "tolerance": -1}, "tolerance must be"),
    ],
)
def test_wrong_constraints_are_refused(given, message):
    with pytest.raises(elahpc.InputError, match=message):
        elahpc.compute_features(FEW, FEW[:, 0], **given)
