import numpy as np
import pandas as pd
import pytest

from elahpc import analysis
from elahpc.analysis.sample_size.robustness import point_distribution
from tests.analysis.synthetic import results

SIZES = [50, *range(100, 1001, 100)]


@pytest.mark.parametrize("resamples", [0, 200])
def test_the_point_ends_the_first_unbroken_run_of_rejections(resamples):
    falls = np.array([[0, 0, 0, 0, 0], [0, 1, 2, 2, 3], [0, 0, 0, 1, 1], [0, 1, 2, 3, 4], [np.nan] * 5])
    values = 0.1 ** falls[:, None, None, :, None] * np.random.default_rng(1).normal(size=30)
    points = analysis.points_of_robustness(results({"a": values}, sizes=SIZES[:5]), resamples=resamples)
    np.testing.assert_array_equal(points["point"], [50, 200, 300, 400, np.nan])


def test_a_variance_that_falls_for_ever_still_gets_the_percentiles_of_the_published_table():
    values = np.random.default_rng(1).normal(size=(3000, 1, 1, 11, 30)) / np.sqrt(SIZES)[:, None]
    table = analysis.evidence(results({"a": values}, sizes=SIZES), "robustness_percentiles")
    assert table.loc[0, "p10":"p95"].tolist() == [100, 100, 200, 200, 300, 400]


def test_the_negative_binomial_fits_points_drawn_from_one():
    ranks = np.random.default_rng(1).negative_binomial(3, 0.7, 20_000).clip(max=10)
    table = point_distribution(pd.Series(np.take(SIZES, ranks)), SIZES)
    np.testing.assert_allclose(table["negative_binomial"], table["share"], atol=0.01)
