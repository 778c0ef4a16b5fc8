import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elahpc
from elahpc.features.catalogue import FEATURES, SETS
from elahpc.features.requests import select_features
from elahpc.profiling.calibration import TABLE, calibration_of
from elahpc.sampling.designs import draw_design
from elahpc.sampling.halves import halves, three_quarters

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def valley(x):
    return 100 * (np.sum((x - 0.3) ** 2, axis=1) + x[:, 0] * x[:, 1] + 0.1 * np.sin(25 * x[:, 2]))


def average(x, y):
    return y.mean()


@settings(max_examples=30)
@given(rows=st.integers(2, 200), dim=st.integers(1, 6), design=st.sampled_from(["lhs", "uniform"]))
def test_subsamples_have_their_size_and_a_pair_holds_each_row_once(rows, dim, design):
    x = draw_design(design, rows, dim, 1)
    first, second = halves(x, 1, 0)
    assert first.sum() == rows // 2 and np.all(first + second == 1)
    assert next(three_quarters(x, 1, 0)).sum() == 3 * rows // 4


def test_the_error_of_a_mean_is_the_textbooks():
    x = draw_design("uniform", 400, 3, 1)
    found = elahpc.profile(x, valley(x), average, resamples=1000, nearest=False).loc["average"]
    assert found["standard_error"] == pytest.approx(valley(x).std(ddof=1) / 20, rel=0.1)
    assert found["high"] - found["value"] == pytest.approx(1.96 * found["standard_error"], rel=0.01)
    assert found["note"] == "error bar not checked against fresh samples"


def test_the_error_of_a_mean_shrinks_on_a_latin_hypercube_as_the_true_one_does():
    means = [valley(draw_design("lhs", 400, 3, seed)).mean() for seed in range(200)]
    x = draw_design("lhs", 400, 3, 1)
    error = elahpc.profile(x, valley(x), average, nearest=False)["standard_error"].item()
    assert 0.67 < error / np.std(means) < 1.5
    assert error < 0.4 * valley(x).std() / 20


@pytest.mark.parametrize("design", ["lhs", "uniform"])
def test_error_bars_match_the_spread_of_fresh_samples(design):
    names = ["munoz2021", "nbc", "ic.m0", "disp.ratio_mean_25", "ela_level.mmce_lda_25"]
    designs = [draw_design(design, 240, 3, seed) for seed in range(60)]
    fresh = pd.DataFrame([elahpc.compute_features(x, valley(x), names) for x in designs])
    found = pd.concat(elahpc.profile(x, valley(x), names, resamples=40, nearest=False) for x in designs[:6])
    ratios = found["standard_error"].groupby("feature").median() / fresh.std()
    means = fresh.mean()[found.index]
    assert ratios.between(0.67, 1.5).mean() >= 0.85, ratios
    assert means.between(found["low"], found["high"]).mean() >= 0.85


def test_a_feature_that_halves_are_too_small_for_gets_its_error_from_larger_subsamples():
    def needs_most(x, y):
        return y.mean() if len(y) > 250 else np.nan

    def needs_all(x, y):
        return y.mean() if len(y) == 400 else np.nan

    x = draw_design("uniform", 400, 3, 1)
    found = elahpc.profile(x, valley(x), [needs_most, needs_all], resamples=600, nearest=False)
    assert found.loc["needs_most", "standard_error"] == pytest.approx(valley(x).std() / 20, rel=0.1)
    assert found.loc["needs_all", ["standard_error", "low", "high", "settled"]].isna().all()
    assert "no error bar" in found.loc["needs_all", "note"]


def test_the_calibration_names_no_feature_that_is_gone():
    assert set(pd.read_csv(TABLE)["feature"].str.split("@").str[0]) <= set(FEATURES)


def test_xi_is_said_to_depend_on_the_units_of_x_only_where_y_has_ties():
    x = draw_design("lhs", 150, 3, 1)
    for y, units in ((valley(x), "y"), (np.maximum(valley(x), 60), "X and y")):
        assert (
            elahpc.profile(x, y, "xi_1", resamples=0, nearest=False)["note"].item()
            == f"depends on the units of {units}"
        )


def test_intervals_hold_the_value_and_just_the_features_that_missed_say_so():
    x = draw_design("lhs", 150, 3, 1)
    found = elahpc.profile(x, valley(x), list(SETS), resamples=20, nearest=False).dropna()
    assert (
        len(found) > 80 and (found["low"] <= found["value"]).all() and (found["value"] <= found["high"]).all()
    )
    assert found.loc["r2_qi", "high"] <= 1 and found.loc["ela_meta.quad_simple.cond", "low"] >= 1
    missed = calibration_of(select_features(found.index))["holds"].eq(False)
    assert missed.any() and found["note"].str.contains("unreliable").equals(missed)


def test_the_forecast_rows_bring_the_true_noise_to_a_tenth_of_the_value():
    def slope(rows, seed):
        x = draw_design("uniform", rows, 2, seed)
        return x, x[:, 0] + 3 * np.sin(40 * x[:, 1]) * np.cos(30 * x[:, 0]) + 0.5 * np.cos(
            2 * np.pi * x[:, 1]
        )

    found = pd.concat(elahpc.profile(*slope(600, seed), "beta_max", nearest=False) for seed in range(5))
    rows = int(found["rows_needed"].median())
    larger = [elahpc.compute_features(*slope(rows, seed), "beta_max").item() for seed in range(60)]
    assert not found["settled"].any() and rows > 1200
    assert 0.07 < np.std(larger) / np.mean(larger) < 0.14


def test_an_exact_fit_is_settled_at_the_rows_that_it_has():
    x = draw_design("lhs", 120, 2, 1)
    found = elahpc.profile(x, x @ [30, 50], ["r2_l", "beta_max"], nearest=False)
    assert found["settled"].all() and (found["rows_needed"] == 120).all()
    assert found["standard_error"].max() < 1e-9
