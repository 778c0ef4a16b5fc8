import numpy as np
import pytest
from scipy import stats

from elahpc import analysis
from tests.analysis.synthetic import planted, results

SHARES = ["function", "instance", "size", "noise"]


@pytest.mark.parametrize("scale", [1, 1e120])
def test_shares_are_the_nested_sums_of_squares_of_the_true_means(scale):
    generator = np.random.default_rng(1)
    truth = planted(generator, 2, 1, 0.5, 0, (30, 8, 1, 4, 1))
    values = truth + generator.normal(0, 0.7, (30, 8, 1, 4, 1)) + generator.normal(0, 0.7, (30, 8, 1, 4, 200))
    means = [truth.mean(axis=tuple(range(depth, 5)), keepdims=True) for depth in (0, 1, 2, 4)]
    expected = np.array([*(np.mean((means[level + 1] - means[level]) ** 2) for level in range(3)), 0.49])
    found = analysis.evidence(results({"a": scale * values}), "variance_shares")[SHARES].iloc[0]
    np.testing.assert_allclose(found, expected / expected.sum(), atol=0.015)


def test_a_source_with_one_level_has_no_share():
    shares = analysis.evidence(
        results({"a": planted(np.random.default_rng(1), shape=(5, 1, 1, 1, 9))}), "variance_shares"
    )
    assert shares[SHARES].isna().iloc[0].tolist() == [False, True, True, False]


def test_separation_of_two_normals_is_as_theory_says():
    values = np.random.default_rng(1).normal(size=(2, 5, 1, 1, 4000)) + np.reshape([0, 1], (2, 1, 1, 1, 1))
    row = analysis.evidence(results({"a": values}, scheme="independent"), "separation").iloc[0]
    assert row["separation"] == pytest.approx(stats.norm.cdf(2**-0.5), abs=0.01)
    assert row["percent_separated"] == 0


def test_correlations_equal_numpys_and_include_dim():
    generator = np.random.default_rng(1)
    dims = np.reshape([2, 5], (2, 1, 1))
    a, b = generator.normal(size=(2, 6, 3, 2, 2, 1)) + dims
    matrix = analysis.correlations(results({"a": a, "b": b, "one": 1 + 1e-16 * a}))
    expected = np.corrcoef([a.ravel(), b.ravel(), np.broadcast_to(dims, a.shape).ravel()])
    np.testing.assert_allclose(matrix.loc[["a", "b", "dim"], ["a", "b", "dim"]], expected)
    assert matrix["one"].isna().all()
