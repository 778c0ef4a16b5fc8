import numpy as np
import pytest
from scipy import stats

from elahpc.analysis.statistics.rank_tests import rank_sum_pvalues, signed_rank_pvalues, superiorities

TESTS = [(signed_rank_pvalues, stats.wilcoxon), (rank_sum_pvalues, stats.mannwhitneyu)]
ONE_PAIR = np.array([0]), np.array([1])


@pytest.mark.parametrize("ours, scipys", TESTS)
@pytest.mark.parametrize("replicates", [3, 8, 9, 14, 50, 51, 700])
@pytest.mark.parametrize("kind", ["continuous", "ties and zeros", "gaps"])
def test_pvalues_equal_scipys(ours, scipys, replicates, kind):
    generator = np.random.default_rng(replicates)
    values = generator.normal(size=(4, replicates)) + 0.3 * np.arange(4)[:, None]
    if kind == "ties and zeros":
        values = np.round(2 * values)
    if kind == "gaps":
        values[1, 0] = values[2, 0] = np.nan
    first, second = np.array(np.triu_indices(4, 1))
    expected = [
        scipys(values[i], values[j], nan_policy="omit").pvalue for i, j in zip(first, second, strict=True)
    ]
    np.testing.assert_allclose(ours(values, first, second), expected, rtol=1e-9)


def test_thirteen_tied_pairs_get_the_exact_permutation_pvalue():
    differences = np.array([1, 1, 2, -2, 3, 3, 3, 0, -4, 5, 5, 6, 7.0])
    ranks = stats.rankdata(np.abs(differences[differences != 0]))
    signs = (np.arange(2**12)[:, None] >> np.arange(12)) & 1
    expected = 2 * np.mean(signs @ ranks <= ranks[differences[differences != 0] < 0].sum())
    assert signed_rank_pvalues(np.array([differences, np.zeros(13)]), *ONE_PAIR) == pytest.approx(expected)


@pytest.mark.parametrize("ours", [signed_rank_pvalues, rank_sum_pvalues])
@pytest.mark.parametrize("replicates", [5, 30, 500])
def test_differences_at_rounding_level_are_ties(ours, replicates):
    values = np.array([np.ones(replicates), 1 - 2e-16 * np.arange(1, replicates + 1)])
    assert ours(values, *ONE_PAIR) == 1


def test_equal_steps_tie_although_their_floats_differ():
    counts = np.random.default_rng(1).integers(20, size=(2, 80))
    assert signed_rank_pvalues(counts / 10, *ONE_PAIR) == pytest.approx(
        stats.wilcoxon(*counts).pvalue, rel=1e-12
    )


@pytest.mark.parametrize("ours", [signed_rank_pvalues, rank_sum_pvalues])
def test_a_test_without_values_is_undefined(ours):
    assert np.isnan(ours(np.array([np.arange(20.0), np.full(20, np.nan)]), *ONE_PAIR)).all()


def test_superiority_counts_wins_and_half_the_ties():
    left, right = values = np.random.default_rng(2).integers(6, size=(2, 40)).astype(float)
    expected = np.mean(left[:, None] > right) + np.mean(left[:, None] == right) / 2
    assert superiorities(values, *ONE_PAIR) == pytest.approx(expected)
