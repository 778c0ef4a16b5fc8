import numpy as np
import pytest
from scipy import stats

from elahpc import analysis
from tests.analysis.synthetic import planted, results


def test_summaries_equal_numpys_over_the_finite_replicates():
    values = planted(np.random.default_rng(1), noise=1, shape=(3, 2, 2, 2, 21))
    values[0, ..., 3], values[1, ..., 5] = np.nan, np.inf
    table = analysis.summaries(results({"a": values}).chunk(instance=1, replicate=8))
    rows = np.where(np.isfinite(values), values, np.nan).reshape(-1, 21)
    np.testing.assert_allclose(table["variance"], np.nanvar(rows, axis=1))
    np.testing.assert_allclose(table["q025"], np.nanquantile(rows, 0.025, axis=1))
    np.testing.assert_allclose(table["value"], np.nanmedian(rows, axis=1))
    assert list(table["finite"]) == [20] * 16 + [21] * 8


def test_volatility_is_the_interquartile_range_of_the_variances_over_their_median():
    generator = np.random.default_rng(1)
    values = generator.normal(size=(9, 3, 1, 1, 30)) * generator.lognormal(size=(9, 1, 1, 1, 1))
    spreads = values.var(axis=-1)
    assert analysis.evidence(results({"a": values}), "variances")["volatility"][0] == pytest.approx(
        stats.iqr(spreads) / np.median(spreads)
    )


def test_trends_give_the_power_of_n_and_name_the_function_on_which_variance_rises():
    sizes, powers = np.reshape([100, 200, 400], (3, 1)), np.reshape([-1, 0.5], (2, 1, 1, 1, 1))
    values = np.random.default_rng(1).normal(size=(2, 2, 1, 1, 30)) * sizes ** (powers / 2)
    table = analysis.evidence(results({"a": values}), "variance_trends")
    np.testing.assert_allclose(table["slope"], [-1, 0.5])
    assert list(table["function"][table["rises"]]) == ["g1"]


def test_variances_that_differ_only_by_rounding_are_not_volatile():
    generator = np.random.default_rng(1)
    values = generator.normal(size=30) * (1 + 1e-15 * generator.normal(size=(9, 3, 1, 1, 1)))
    assert list(analysis.evidence(results({"a": values}), "variances")["volatility"]) == [0]
