import numpy as np
import pytest

import elahpc
from elahpc import analysis
from elahpc.sampling.designs import draw_design


def test_shifts_give_the_published_fits():
    fits = analysis.experiment("shift").groupby("shift").first()
    np.testing.assert_allclose(fits["r2_l"], [0.889, 0.660], atol=0.015)
    np.testing.assert_allclose(fits["r2_q"], [0.947, 0.841], atol=0.015)


def test_rotation_moves_the_ellipsoids_significance_between_variables_and_leaves_the_sphere():
    table = analysis.experiment("rotation", angles=5).set_index("function")
    assert np.ptp(table.loc["sphere", "xi_1"]) < 1e-6
    upright, _, turned = table.loc["ellipsoid", ["xi_x1", "xi_x2"]].to_numpy()[:3]
    assert upright[1] > 5 * abs(upright[0])
    assert turned[0] > 5 * abs(turned[1])


def test_single_significances_average_to_the_features():
    table = analysis.experiment("significances", dim=4, instances=[2], n=100)
    x = 10 * draw_design("lhs", 400, 4, 1) - 5
    expected = elahpc.compute_features(x, elahpc.problem("bbob.f10", 4, 2)(x), ["xi_1", "xi_2"])
    assert list(table.groupby("order").size()) == [4, 6]
    np.testing.assert_allclose(table.groupby("order")["mean"].first(), expected)


def test_a_latin_hypercube_is_as_uncorrelated_as_a_uniform_sample():
    table = analysis.experiment("autocorrelation")
    for design in ("lhs", "uniform"):
        assert table[design].std() == pytest.approx(1000**-0.5, rel=0.3)


def test_the_bootstrap_finds_the_variance_of_a_uniform_samples_mean():
    row = analysis.experiment("variance_of_the_mean", rows=[200], replicates=[1000]).iloc[0]
    np.testing.assert_allclose(
        row[["independent_uniform", "bootstrap_uniform", "bootstrap_lhs"]], 1 / 2400, rtol=0.25
    )
    assert row["independent_lhs"] == pytest.approx(1 / (12 * 200**3), rel=0.25)
